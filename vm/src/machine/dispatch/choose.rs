//! Chooses the handler of an instruction, or of a few in a row.

use super::arithmetic::form::{IMMEDIATE, LEFT_IS_LAST, RIGHT_IS_LAST, SLOTS};
use super::arithmetic::*;
use super::calls::{Call, CallClosure, CallDyn, Poll, Return};
use super::data::*;
use super::natives::{Advance, Fault, Interpolate, Native};
use super::{ANY_WIDTH, Both, Handler, Step, alone, handler};
use cove_lang::ir::{Dsts, Imm, Instr as I, Op, Src, Srcs, Test, UnaryOp};

/// The handler of the instance of `$step` whose first parameter is `$index`, or else `$otherwise`.
macro_rules! instance {
    ($step:ident $(, $form:ident)?; $index:expr; $($known:literal)*; $otherwise:expr) => {{
        const fn of<const N: usize>() -> Handler {
            alone::<$step<N $(, $form)?>>()
        }
        match $index as usize { $($known => of::<$known>(),)* _ => of::<{ $otherwise }>() }
    }};
}

macro_rules! by_width {
    ($step:ident, $run:expr) => { instance!($step; $run.len; 0 1 2 3 4 5 6 7 8; ANY_WIDTH) };
}

macro_rules! by_op {
    ($form:ident, $op:expr) => {
        instance!(Arith, $form; $op; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19; 20)
    };
}

macro_rules! by_test {
    ($step:ident, $test:expr) => { instance!($step; $test; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14; 15) };
}

const _: () = assert!(Op::ALL.len() == 21 && Test::ALL.len() == 16 && UnaryOp::ALL.len() == 7);

pub(super) fn handler_for(instr: I) -> Handler {
    match instr {
        I::Nop => alone::<Nop>(),
        I::Const { .. } => alone::<Constant>(),
        I::Zero { dst } => by_width!(Zero, dst),
        I::Copy { dst, .. } => by_width!(Move, dst),
        I::Literal { dst, .. } => instance!(Literal; dst.len; 1; 2),
        I::ArithImm { op: Op::Div, b, .. } if is_power_of_two(b) => alone::<ByPowerOfTwo<true>>(),
        I::ArithImm { op: Op::Rem, b, .. } if is_power_of_two(b) => alone::<ByPowerOfTwo<false>>(),
        I::Arith { op, .. } => by_op!(SLOTS, op),
        I::ArithImm { op, .. } => by_op!(IMMEDIATE, op),
        I::Unary { op, .. } => instance!(Unary; op; 0 1 2 3 4 5; 6),
        I::Jump { .. } => alone::<Jump>(),
        I::Branch { test, .. } => by_test!(Branch, test),
        I::BranchImm { test, .. } => by_test!(BranchImm, test),
        I::BranchText { test: Test::Eq, .. } => alone::<BranchOnSameText<true>>(),
        I::BranchText { test: Test::Ne, .. } => alone::<BranchOnSameText<false>>(),
        I::BranchText { .. } => alone::<BranchText>(),
        I::Switch { .. } => alone::<Switch>(),
        I::Loop { .. } => alone::<Loop>(),
        I::Poll => alone::<Poll>(),
        I::Call { .. } => alone::<Call>(),
        I::CallClosure { .. } => alone::<CallClosure>(),
        I::CallDyn { .. } => alone::<CallDyn>(),
        I::Return { src } => by_width!(Return, src),
        I::Address { .. } => alone::<Address>(),
        I::LoadVia { dst, .. } => by_width!(LoadVia, dst),
        I::StoreVia { src, .. } => by_width!(StoreVia, src),
        I::Load { dst, .. } => by_width!(Load, dst),
        I::NewBox { src, .. } => by_width!(NewBox, src),
        I::NewClosure { captures, .. } => by_width!(NewClosure, captures),
        I::NewArray { elements, .. } => by_width!(NewArray, elements),
        I::Get { dst, .. } => by_width!(Get, dst),
        I::Set { src, .. } => by_width!(Set, src),
        I::Push { src, .. } => by_width!(Push, src),
        I::Pop { dst, .. } => by_width!(Pop, dst),
        I::ByteAt { .. } => alone::<ByteAt>(),
        I::Format { .. } => alone::<Interpolate>(),
        I::Native { .. } => alone::<Native>(),
        I::Advance { .. } => alone::<Advance>(),
        I::Fault { .. } => alone::<Fault>(),
    }
}

/// The most instructions that share a handler.
pub(super) const LONGEST_RUN: usize = 3;

/// A handler for the first instruction, which may run others too for as long as control falls through.
pub(super) fn handler_for_run(run: &[I]) -> Handler {
    let [first, second, ..] = *run else { return handler_for(run[0]) };
    let result = Src(first.writes().start as u16);
    chained(first, second, result)
        .or_else(|| floats(first, second, result))
        .or_else(|| common(first, second, result))
        .or_else(|| records(first, second, result))
        .or_else(|| watching(run))
        .unwrap_or_else(|| handler_for(first))
}

fn is_power_of_two(Imm(word): Imm) -> bool {
    word as i64 > 0 && word.is_power_of_two()
}

/// Defines a function that finds the handler for any pair from the two lists. In the guards,
/// `$result` is the slot that the first writes.
macro_rules! pairs {
    (fn $name:ident($result:pat);
     first { $($first:pat $(if $first_if:expr)? => $first_step:ty,)* }
     second { $($second:pat $(if $second_if:expr)? => $second_step:ty,)* }) => {
        fn $name(first: I, second: I, $result: Src) -> Option<Handler> {
            const SECONDS: usize = [$(stringify!($second)),*].len();
            const fn row<First: Step>() -> [Handler; SECONDS] {
                [$(handler::<First, $second_step>),*]
            }
            let row: &[Handler; SECONDS] = match first {
                $($first $(if $first_if)? => const { &row::<$first_step>() },)*
                _ => return None,
            };
            let suits = [$(matches!(second, $second $(if $second_if)?)),*];
            Some(row[suits.iter().position(|&suits| suits)?])
        }
    };
    (fn $name:ident; either { $($either:tt)* } second { $($second:tt)* }) => {
        pairs! { fn $name(_); first { $($either)* } second { $($either)* $($second)* } }
    };
}

macro_rules! arith {
    ($op:ident, $form:expr) => { Arith<{ Op::$op as usize }, { $form }> };
}

macro_rules! tested {
    ($step:ident, $test:ident) => { $step<{ Test::$test as usize }> };
}

pairs! {
    fn common;
    either {
        I::Const { .. } => Constant,
        I::Copy { dst: Dsts { len: 1, .. }, .. } => Move<1>,
        I::Copy { dst: Dsts { len: 2, .. }, .. } => Move<2>,
        I::Literal { dst: Dsts { len: 2, .. }, .. } => Literal<2>,
        I::Arith { op: Op::Add, .. } => arith!(Add, SLOTS),
        I::Arith { op: Op::Sub, .. } => arith!(Sub, SLOTS),
        I::Arith { op: Op::Mul, .. } => arith!(Mul, SLOTS),
        I::ArithImm { op: Op::Add, .. } => arith!(Add, IMMEDIATE),
        I::ArithImm { op: Op::Sub, .. } => arith!(Sub, IMMEDIATE),
        I::ArithImm { op: Op::Mul, .. } => arith!(Mul, IMMEDIATE),
        I::ArithImm { op: Op::Rem, b, .. } if is_power_of_two(b) => ByPowerOfTwo<false>,
        I::Unary { op: UnaryOp::ByteLength, .. } => Unary<{ UnaryOp::ByteLength as usize }>,
        I::Branch { test: Test::Eq, .. } => tested!(Branch, Eq),
        I::Branch { test: Test::Ne, .. } => tested!(Branch, Ne),
        I::Branch { test: Test::Lt, .. } => tested!(Branch, Lt),
        I::Branch { test: Test::Le, .. } => tested!(Branch, Le),
        I::Branch { test: Test::Gt, .. } => tested!(Branch, Gt),
        I::Branch { test: Test::Ge, .. } => tested!(Branch, Ge),
        I::BranchImm { test: Test::Eq, .. } => tested!(BranchImm, Eq),
        I::BranchImm { test: Test::Ne, .. } => tested!(BranchImm, Ne),
        I::BranchImm { test: Test::Lt, .. } => tested!(BranchImm, Lt),
        I::BranchImm { test: Test::Le, .. } => tested!(BranchImm, Le),
        I::BranchImm { test: Test::Gt, .. } => tested!(BranchImm, Gt),
        I::BranchImm { test: Test::Ge, .. } => tested!(BranchImm, Ge),
        I::LoadVia { dst: Dsts { len: 1, .. }, .. } => LoadVia<1>,
        I::StoreVia { src: Srcs { len: 1, .. }, .. } => StoreVia<1>,
        I::Load { dst: Dsts { len: 1, .. }, .. } => Load<1>,
        I::Get { dst: Dsts { len: 1, .. }, .. } => Get<1>,
        I::Get { dst: Dsts { len: 2, .. }, .. } => Get<2>,
        I::Set { src: Srcs { len: 1, .. }, .. } => Set<1>,
        I::Push { src: Srcs { len: 1, .. }, .. } => Push<1>,
        I::ByteAt { .. } => ByteAt,
        I::Poll => Poll,
    }
    second {
        I::BranchText { test: Test::Eq, .. } => BranchOnSameText<true>,
        I::BranchText { test: Test::Ne, .. } => BranchOnSameText<false>,
        I::Jump { .. } => Jump,
        I::Loop { .. } => Loop,
        I::Call { .. } => Call,
        I::Return { src: Srcs { len: 1, .. } } => Return<1>,
    }
}

pairs! {
    fn floats;
    either {
        I::Arith { op: Op::FloatAdd, .. } => arith!(FloatAdd, SLOTS),
        I::Arith { op: Op::FloatSub, .. } => arith!(FloatSub, SLOTS),
        I::Arith { op: Op::FloatMul, .. } => arith!(FloatMul, SLOTS),
        I::ArithImm { op: Op::FloatMul, .. } => arith!(FloatMul, IMMEDIATE),
        I::Get { dst: Dsts { len: 1, .. }, .. } => Get<1>,
    }
    second {
        I::Set { src: Srcs { len: 1, .. }, .. } => Set<1>,
        I::Loop { .. } => Loop,
    }
}

// Structs and enums are built word by word, and then passed or returned whole.
pairs! {
    fn records;
    either {
        I::Const { .. } => Constant,
        I::Zero { dst: Dsts { len: 1, .. } } => Zero<1>,
        I::Zero { dst: Dsts { len: 2, .. } } => Zero<2>,
        I::Copy { dst: Dsts { len: 1, .. }, .. } => Move<1>,
        I::Copy { dst: Dsts { len: 2, .. }, .. } => Move<2>,
        I::Copy { dst: Dsts { len: 3, .. }, .. } => Move<3>,
        I::Copy { dst: Dsts { len: 4, .. }, .. } => Move<4>,
        I::Copy { dst: Dsts { len: 5, .. }, .. } => Move<5>,
        I::Get { dst: Dsts { len: 3, .. }, .. } => Get<3>,
        I::Get { dst: Dsts { len: 4, .. }, .. } => Get<4>,
        I::BranchImm { test: Test::Ne, .. } => tested!(BranchImm, Ne),
    }
    second {
        I::Call { .. } => Call,
        I::CallClosure { .. } => CallClosure,
        I::CallDyn { .. } => CallDyn,
        I::Return { src: Srcs { len: 2, .. } } => Return<2>,
        I::Return { src: Srcs { len: 3, .. } } => Return<3>,
        I::Return { src: Srcs { len: 4, .. } } => Return<4>,
    }
}

/// What `match target.next(mask)` comes to. A monitor goes round it at every event.
fn watching(run: &[I]) -> Option<Handler> {
    fn ending_in<Branch: Step>(run: &[I]) -> Option<Handler> {
        match run {
            [I::Advance { .. }] => Some(handler::<Advance, Branch>),
            [I::LoadVia { dst: Dsts { len: 1, .. }, .. }, I::Advance { .. }] => {
                Some(handler::<LoadVia<1>, Both<Advance, Branch>>)
            }
            _ => None,
        }
    }
    let end = run.iter().position(|it| matches!(it, I::Advance { .. }))? + 1;
    match run.get(end)? {
        I::BranchImm { test: Test::Eq, .. } => ending_in::<tested!(BranchImm, Eq)>(&run[..end]),
        I::BranchImm { test: Test::Ne, .. } => ending_in::<tested!(BranchImm, Ne)>(&run[..end]),
        _ => None,
    }
}

// A float takes several times longer to pass through memory than to be added.
pairs! {
    fn chained(result);
    first {
        I::Arith { op: Op::FloatAdd, .. } => arith!(FloatAdd, SLOTS),
        I::Arith { op: Op::FloatSub, .. } => arith!(FloatSub, SLOTS),
        I::Arith { op: Op::FloatMul, .. } => arith!(FloatMul, SLOTS),
        I::Arith { op: Op::FloatDiv, .. } => arith!(FloatDiv, SLOTS),
        I::ArithImm { op: Op::FloatAdd, .. } => arith!(FloatAdd, IMMEDIATE),
        I::ArithImm { op: Op::FloatMul, .. } => arith!(FloatMul, IMMEDIATE),
        I::Unary { op: UnaryOp::Sqrt, .. } => Unary<{ UnaryOp::Sqrt as usize }>,
        I::Unary { op: UnaryOp::ToFloat, .. } => Unary<{ UnaryOp::ToFloat as usize }>,
    }
    second {
        I::Arith { op: Op::FloatAdd, a, .. } if a == result => arith!(FloatAdd, LEFT_IS_LAST),
        I::Arith { op: Op::FloatAdd, b, .. } if b == result => arith!(FloatAdd, RIGHT_IS_LAST),
        I::Arith { op: Op::FloatSub, a, .. } if a == result => arith!(FloatSub, LEFT_IS_LAST),
        I::Arith { op: Op::FloatSub, b, .. } if b == result => arith!(FloatSub, RIGHT_IS_LAST),
        I::Arith { op: Op::FloatMul, a, .. } if a == result => arith!(FloatMul, LEFT_IS_LAST),
        I::Arith { op: Op::FloatMul, b, .. } if b == result => arith!(FloatMul, RIGHT_IS_LAST),
        I::Arith { op: Op::FloatDiv, a, .. } if a == result => arith!(FloatDiv, LEFT_IS_LAST),
        I::Arith { op: Op::FloatDiv, b, .. } if b == result => arith!(FloatDiv, RIGHT_IS_LAST),
        I::ArithImm { op: Op::FloatAdd, a, .. } if a == result => arith!(FloatAdd, IMMEDIATE | LEFT_IS_LAST),
        I::ArithImm { op: Op::FloatMul, a, .. } if a == result => arith!(FloatMul, IMMEDIATE | LEFT_IS_LAST),
    }
}
