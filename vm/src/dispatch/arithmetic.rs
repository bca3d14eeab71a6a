//! Handlers that compute and compare. Each is written once, and instantiated for every operator.

use super::{ANY_WIDTH, Cell, Exit, Handler, Registers, handlers};
use crate::Machine;
use crate::fault::Halt;
use crate::heap::Text;
use cove_lang::ir::{Dst, Instr, Op, Test, UnaryOp};

/// Lists an operator's cases, so that each can be a const parameter and be told from one again.
macro_rules! operators {
    ($all:ident, $choose:ident, $kind:ident: $($case:ident)*) => {
        const $all: &[$kind] = &[$($kind::$case),*];
        $(const _: () = assert!($all[$kind::$case as usize] as u8 == $kind::$case as u8);)*

        macro_rules! $choose {
            ($operator:expr, $handler:ident, $flag:literal) => {
                match $operator { $($kind::$case => $handler::<{ $kind::$case as usize }, $flag>,)* }
            };
        }
    };
}

operators!(OPS, by_op, Op: Add Sub Mul Div Rem SubFrom And Or Xor ShiftLeft ShiftRight
    ShiftRightLogical Min Max FloatAdd FloatSub FloatMul FloatDiv FloatRem FloatSubFrom FloatDivInto);
operators!(UNARY_OPS, by_unary_op, UnaryOp: Negate Abs FloatNegate FloatAbs Sqrt ToFloat ByteLength);
operators!(TESTS, by_test, Test: Eq Ne Lt Le Gt Ge FloatEq FloatNe FloatLt FloatLe FloatGt FloatGe
    FloatNotLt FloatNotLe FloatNotGt FloatNotGe);

pub(super) fn handler_for(instr: Instr) -> Handler {
    let back = instr.target().is_some_and(|to| to.0 <= 0);
    match instr {
        Instr::ArithImm { op: Op::Div, b, .. } if is_power_of_two(b.0) => by_power_of_two::<true>,
        Instr::ArithImm { op: Op::Rem, b, .. } if is_power_of_two(b.0) => by_power_of_two::<false>,
        Instr::Arith { op, .. } => by_op!(op, arith, false),
        Instr::ArithImm { op, .. } => by_op!(op, arith, true),
        Instr::Unary { op, .. } => by_unary_op!(op, unary, false),
        Instr::Branch { test, .. } if back => by_test!(test, branch, true),
        Instr::Branch { test, .. } => by_test!(test, branch, false),
        Instr::BranchImm { test, .. } if back => by_test!(test, branch_imm, true),
        Instr::BranchImm { test, .. } => by_test!(test, branch_imm, false),
        Instr::BranchText { test, .. } if back => by_test!(test, branch_text, true),
        Instr::BranchText { test, .. } => by_test!(test, branch_text, false),
        Instr::Loop { inclusive: true, .. } => count::<true>,
        Instr::Loop { inclusive: false, .. } => count::<false>,
        _ if back => jump::<true>,
        _ => jump::<false>,
    }
}

fn is_power_of_two(word: u64) -> bool {
    word as i64 > 0 && word.is_power_of_two()
}

handlers! {
    fn arith<const OP: usize, const IMMEDIATE: bool>(r, instr) {
        let (dst, a, b) = match instr {
            Instr::ArithImm { dst, a, b, .. } if IMMEDIATE => (dst, r.get(a), b.0),
            Instr::Arith { dst, a, b, .. } if !IMMEDIATE => (dst, r.get(a), r.get(b)),
            // SAFETY: `handler_for` pairs these.
            _ => unsafe { std::hint::unreachable_unchecked() },
        };
        match apply(OPS[OP], a, b) {
            Some(result) => r.set(dst, result),
            None => return r.halt(move || arithmetic_fault(OPS[OP], b as i64)),
        }
        r.next()
    }

    fn by_power_of_two<const QUOTIENT: bool>(r, Instr::ArithImm { dst, a, b, .. }) {
        let (a, divisor) = (r.get(a) as i64, b.0 as i64);
        // A shift rounds down, and division rounds toward zero.
        let biased = a + (a >> 63 & (divisor - 1));
        let result = if QUOTIENT { biased >> divisor.trailing_zeros() } else { a - (biased & -divisor) };
        r.set(dst, result as u64);
        r.next()
    }

    fn unary<const OP: usize, const UNUSED: bool>(r, Instr::Unary { dst, a, .. }) {
        match apply_unary(UNARY_OPS[OP], r.get(a)) {
            Some(result) => r.set(dst, result),
            None => return r.halt(|| Halt::fault("`Int` negation overflowed")),
        }
        r.next()
    }

    fn jump<const BACK: bool>(r, Instr::Jump { to }) {
        r.jump::<BACK>(to)
    }

    fn branch<const TEST: usize, const BACK: bool>(r, Instr::Branch { a, b, to, .. }) {
        if holds(TESTS[TEST], r.get(a), r.get(b)) { r.jump::<BACK>(to) } else { fall_through(r) }
    }

    fn branch_imm<const TEST: usize, const BACK: bool>(r, Instr::BranchImm { a, b, to, .. }) {
        if holds(TESTS[TEST], r.get(a), b.0) { r.jump::<BACK>(to) } else { fall_through(r) }
    }

    fn branch_text<const TEST: usize, const BACK: bool>(r, Instr::BranchText { a, b, to, .. }) {
        let bytes = |text| Text::read(r.words::<ANY_WIDTH>(text)).bytes();
        let order = match (TESTS[TEST], bytes(a), bytes(b)) {
            (_, &[a], &[b]) => i64::from(a) - i64::from(b),
            (Test::Eq | Test::Ne, a, b) => (a != b).into(),
            (_, a, b) => a.cmp(b) as i64,
        };
        if holds(TESTS[TEST], order as u64, 0) { r.jump::<BACK>(to) } else { fall_through(r) }
    }

    fn count<const INCLUSIVE: bool>(r, Instr::Loop { counter, limit, to, .. }) {
        let (now, limit) = (r.get(cove_lang::ir::Src(counter.0)) as i64, r.get(limit) as i64);
        if now < limit && (INCLUSIVE || now + 1 < limit) {
            r.set(Dst(counter.0), (now + 1) as u64);
            return r.jump::<true>(to);
        }
        fall_through(r)
    }
}

/// Keeps a branch a branch. As a conditional move, the next dispatch would wait for the comparison.
#[inline(always)]
fn fall_through(r: Registers) -> Exit {
    // SAFETY: it is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
    r.next()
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
