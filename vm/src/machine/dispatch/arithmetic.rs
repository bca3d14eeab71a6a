//! Steps that compute and compare. Each is written once, and instantiated for every operator.

use super::{Dispatch, Exit, Registers, Step, alone, steps};
use crate::fault::Halt;
use crate::heap::Text;
use cove_lang::ir::{Dst, Instr, Op, Src, Target, Test, UnaryOp};

/// Where a step finds its two operands.
pub(super) mod form {
    pub const SLOTS: u8 = 0;
    /// The right one is in the instruction.
    pub const IMMEDIATE: u8 = 1;
    /// This one is the result of the step before, and need not make the trip through memory.
    pub const LEFT_IS_LAST: u8 = 2;
    pub const RIGHT_IS_LAST: u8 = 4;
}

steps! {
    Arith<OP: usize, FORM: u8>(r, (Instr::Arith { dst, .. } | Instr::ArithImm { dst, .. })) {
        let (a, b) = operands::<FORM>(r);
        match apply(Op::ALL[OP], a, b) {
            Some(result) => r.give::<Then>(dst, result),
            None => r.retry_with(alone::<Overflow>()),
        }
    }

    Overflow(r, instr @ (Instr::Arith { op, .. } | Instr::ArithImm { op, .. })) {
        let (_, right) = match instr {
            Instr::Arith { .. } => operands::<{ form::SLOTS }>(r),
            _ => operands::<{ form::IMMEDIATE }>(r),
        };
        r.halt(move || arithmetic_fault(op, right as i64))
    }

    ByPowerOfTwo<QUOTIENT: bool>(r, Instr::ArithImm { dst, a, b, .. }) {
        let (a, divisor) = (r.get(a) as i64, b.0 as i64);
        // A shift rounds down, and division rounds toward zero.
        let biased = a + (a >> 63 & (divisor - 1));
        let result = if QUOTIENT { biased >> divisor.trailing_zeros() } else { a - (biased & -divisor) };
        r.give::<Then>(dst, result as u64)
    }

    Unary<OP: usize>(r, Instr::Unary { dst, a, .. }) {
        match apply_unary(UnaryOp::ALL[OP], r.get(a)) {
            Some(result) => r.give::<Then>(dst, result),
            None => r.halt(|| Halt::fault("`Int` negation overflowed")),
        }
    }

    Jump(r, Instr::Jump { to }) {
        r.jump(to)
    }

    Branch<TEST: usize>(r, Instr::Branch { a, b, to, .. }) {
        jump_if::<Then>(r, holds(Test::ALL[TEST], r.get(a), r.get(b)), to)
    }

    BranchImm<TEST: usize>(r, Instr::BranchImm { a, b, to, .. }) {
        jump_if::<Then>(r, holds(Test::ALL[TEST], r.get(a), b.0), to)
    }

    /// Settles `==` or `!=` from the lengths and the first bytes, as it mostly can be.
    BranchOnSameText<SAME: bool>(r, Instr::BranchText { a, b, to, .. }) {
        let is_same = match [a, b].map(|text| Text::read(r.words::<2>(text)).bytes()) {
            [a, b] if a.len() != b.len() => false,
            [[a], [b]] => a == b,
            [[a, ..], [b, ..]] if a != b => false,
            _ => return r.retry_with(alone::<BranchText>()),
        };
        jump_if::<Then>(r, is_same == SAME, to)
    }

    BranchText(r, Instr::BranchText { test, a, b, to }) {
        let [a, b] = [a, b].map(|text| Text::read(r.words::<2>(text)));
        match a.order_by_prefix(b) {
            Some(order) => jump_if::<Dispatch>(r, holds(test, order as u64, 0), to),
            None => r.retry_with(alone::<BranchOnLongText>()),
        }
    }

    BranchOnLongText(r, Instr::BranchText { test, a, b, to }) {
        let [a, b] = [a, b].map(|text| Text::read(r.words::<2>(text)).bytes());
        jump_if::<Dispatch>(r, holds(test, a.cmp(b) as u64, 0), to)
    }

    Switch(r, Instr::Switch { a, low, count }) {
        r.moved(r.get(a).wrapping_sub(low.0).min(u64::from(count) - 1) as i32).next::<Dispatch>()
    }

    Loop(r, Instr::Loop { inclusive, counter, limit, to }) {
        let now = r.get(Src(counter.0)) as i64;
        if now >= (r.get(limit) as i64).wrapping_sub((!inclusive).into()) {
            return fall_through::<Then>(r);
        }
        r.set(Dst(counter.0), (now + 1) as u64);
        r.jump(to)
    }
}

#[inline(always)]
fn operands<const FORM: u8>(r: Registers) -> (u64, u64) {
    let read = |slot, flag| if FORM & flag == 0 { r.get(slot) } else { r.last };
    match r.instruction().instr {
        Instr::ArithImm { a, b, .. } if FORM & form::IMMEDIATE != 0 => {
            (read(a, form::LEFT_IS_LAST), b.0)
        }
        Instr::Arith { a, b, .. } if FORM & form::IMMEDIATE == 0 => {
            (read(a, form::LEFT_IS_LAST), read(b, form::RIGHT_IS_LAST))
        }
        // SAFETY: a step is only ever chosen for its own instruction.
        _ => unsafe { std::hint::unreachable_unchecked() },
    }
}

#[inline(always)]
fn jump_if<Then: Step>(r: Registers, jumps: bool, to: Target) -> Exit {
    if jumps { r.jump(to) } else { fall_through::<Then>(r) }
}

/// Keeps a branch a branch. As a conditional move, the next dispatch would wait for the comparison.
#[inline(always)]
fn fall_through<Then: Step>(r: Registers) -> Exit {
    // SAFETY: it is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
    r.next::<Then>()
}

/// `None` is a fault.
#[inline(always)]
fn apply(op: Op, a: u64, b: u64) -> Option<u64> {
    let (m, n) = (a as i64, b as i64);
    let (x, y) = (f64::from_bits(a), f64::from_bits(b));
    let shift = || (b < 64).then_some(b as u32);
    Some(match op {
        Op::Add => m.checked_add(n)? as u64,
        Op::Sub => m.checked_sub(n)? as u64,
        Op::Mul => m.checked_mul(n)? as u64,
        Op::Div => m.checked_div(n)? as u64,
        Op::Rem => m.checked_rem(n)? as u64,
        Op::SubFrom => n.checked_sub(m)? as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::ShiftLeft => a << shift()?,
        Op::ShiftRight => (m >> shift()?) as u64,
        Op::ShiftRightLogical => a >> shift()?,
        Op::Min => m.min(n) as u64,
        Op::Max => m.max(n) as u64,
        Op::FloatAdd => (x + y).to_bits(),
        Op::FloatSub => (x - y).to_bits(),
        Op::FloatMul => (x * y).to_bits(),
        Op::FloatDiv => (x / y).to_bits(),
        Op::FloatRem => (x % y).to_bits(),
        Op::FloatSubFrom => (y - x).to_bits(),
        Op::FloatDivInto => (y / x).to_bits(),
    })
}

#[inline(always)]
fn apply_unary(op: UnaryOp, a: u64) -> Option<u64> {
    let (n, x) = (a as i64, f64::from_bits(a));
    Some(match op {
        UnaryOp::Negate => n.checked_neg()? as u64,
        UnaryOp::Abs => n.checked_abs()? as u64,
        UnaryOp::FloatNegate => (-x).to_bits(),
        UnaryOp::FloatAbs => x.abs().to_bits(),
        UnaryOp::Sqrt => x.sqrt().to_bits(),
        UnaryOp::ToFloat => (n as f64).to_bits(),
        UnaryOp::ByteLength => (a as u32).into(),
    })
}

#[inline(always)]
#[allow(clippy::neg_cmp_op_on_partial_ord)]
fn holds(test: Test, a: u64, b: u64) -> bool {
    let (m, n) = (a as i64, b as i64);
    let (x, y) = (f64::from_bits(a), f64::from_bits(b));
    match test {
        Test::Eq => m == n,
        Test::Ne => m != n,
        Test::Lt => m < n,
        Test::Le => m <= n,
        Test::Gt => m > n,
        Test::Ge => m >= n,
        Test::FloatEq => x == y,
        Test::FloatNe => x != y,
        Test::FloatLt => x < y,
        Test::FloatLe => x <= y,
        Test::FloatGt => x > y,
        Test::FloatGe => x >= y,
        Test::FloatNotLt => !(x < y),
        Test::FloatNotLe => !(x <= y),
        Test::FloatNotGt => !(x > y),
        Test::FloatNotGe => !(x >= y),
    }
}

fn arithmetic_fault(op: Op, right: i64) -> Halt {
    let operation = match op {
        Op::Add => "addition",
        Op::Sub | Op::SubFrom => "subtraction",
        Op::Mul => "multiplication",
        Op::Div => "division",
        Op::Rem => "remainder",
        _ => return Halt::fault(format!("a shift count must be between 0 and 63, got {right}")),
    };
    let by_zero = matches!(op, Op::Div | Op::Rem) && right == 0;
    Halt::fault(format!("`Int` {operation} {}", if by_zero { "by zero" } else { "overflowed" }))
}
