//! Simplifies one instruction, given what is known of its operands.

use super::facts::Facts;
use crate::ir::*;

/// The instruction, reading originals instead of copies and immediates instead of constants.
pub fn simplified(mut instr: Instr, facts: &Facts) -> Instr {
    instr.operands(&mut |operand| {
        if let Operand::Read(start, len) = operand {
            *start = facts.original(*start, len);
        }
    });
    let known = |slot: Src| facts.constant(slot.0).map(Imm);
    match instr {
        Instr::Copy { dst, src: Srcs { start, len: 1 } } if let Some(value) = known(Src(start)) => {
            Instr::Const { dst: Dst(dst.start), value }
        }
        Instr::Arith { op, dst, a, b } if let Some(b) = known(b) => {
            simplified(Instr::ArithImm { op, dst, a, b }, facts)
        }
        Instr::Arith { op, dst, a, b } if let (Some(a), Some(op)) = (known(a), reversed(op)) => {
            Instr::ArithImm { op, dst, a: b, b: a }
        }
        Instr::ArithImm { op, dst, a, b }
            if let Some(value) = known(a).and_then(|a| arithmetic(op, a, b)) =>
        {
            Instr::Const { dst, value }
        }
        Instr::ArithImm { op: Op::Add, dst, a, b: Imm(0) } => {
            Instr::Copy { dst: Dsts { start: dst.0, len: 1 }, src: Srcs { start: a.0, len: 1 } }
        }
        Instr::Unary { op, dst, a } if let Some(value) = known(a).and_then(|a| unary(op, a)) => {
            Instr::Const { dst, value }
        }
        Instr::Branch { test, a, b, to } if let Some(b) = known(b) => {
            Instr::BranchImm { test, a, b, to }
        }
        Instr::Branch { test, a, b, to } if let Some(a) = known(a) => {
            Instr::BranchImm { test: test.swapped(), a: b, b: a, to }
        }
        _ => instr,
    }
}

/// Whether a simplified branch jumps, if that is known.
pub fn outcome(instr: Instr, facts: &Facts) -> Option<bool> {
    let Instr::BranchImm { test, a, b, .. } = instr else { return None };
    let (a, b) = (facts.constant(a.0)? as i64, b.0 as i64);
    match test {
        Test::Eq => Some(a == b),
        Test::Ne => Some(a != b),
        Test::Lt => Some(a < b),
        Test::Le => Some(a <= b),
        Test::Gt => Some(a > b),
        Test::Ge => Some(a >= b),
        _ => None,
    }
}

/// The operator that gives the same with its operands in the other order.
fn reversed(op: Op) -> Option<Op> {
    match op {
        Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max => Some(op),
        Op::FloatAdd | Op::FloatMul => Some(op),
        Op::Sub => Some(Op::SubFrom),
        Op::FloatSub => Some(Op::FloatSubFrom),
        Op::FloatDiv => Some(Op::FloatDivInto),
        _ => None,
    }
}

/// Leaves to the machine whatever would fault.
fn arithmetic(op: Op, Imm(a): Imm, Imm(b): Imm) -> Option<Imm> {
    let ints =
        |op: fn(i64, i64) -> Option<i64>| op(a as i64, b as i64).map(|value| Imm(value as u64));
    let floats =
        |op: fn(f64, f64) -> f64| Some(Imm(op(f64::from_bits(a), f64::from_bits(b)).to_bits()));
    match op {
        Op::Add => ints(i64::checked_add),
        Op::Sub => ints(i64::checked_sub),
        Op::Mul => ints(i64::checked_mul),
        Op::Div => ints(i64::checked_div),
        Op::Xor => Some(Imm(a ^ b)),
        Op::ShiftLeft if b < 64 => Some(Imm(a << b)),
        Op::FloatAdd => floats(|a, b| a + b),
        Op::FloatSub => floats(|a, b| a - b),
        Op::FloatMul => floats(|a, b| a * b),
        Op::FloatDiv => floats(|a, b| a / b),
        _ => None,
    }
}

fn unary(op: UnaryOp, Imm(a): Imm) -> Option<Imm> {
    match op {
        UnaryOp::Negate => (a as i64).checked_neg().map(|value| Imm(value as u64)),
        UnaryOp::FloatNegate => Some(Imm((-f64::from_bits(a)).to_bits())),
        UnaryOp::ToFloat => Some(Imm((a as i64 as f64).to_bits())),
        _ => None,
    }
}
