//! The instruction set.
//!
//! The set is small and regular. The VM chooses a specialised handler for each instruction by its
//! operator and widths, so there is no `Add` or `Copy2` here.
//!
//! Invariant: an instruction reads all its sources before it writes, so they may overlap its
//! destination; one that faults, or that takes an `otherwise` jump, writes nothing.

use super::listing::Show;
use super::operand::{Field, Operand};
use super::{InstanceId, LiteralId, NativeId, TemplateId};
use crate::defs::FunctionId;
use crate::types::Type;

/// A slot that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Src(pub u16);

/// A slot that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dst(pub u16);

/// A slot that is read, then written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InOut(pub u16);

/// A run of slots that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Srcs {
    pub start: u16,
    pub len: u16,
}

/// A run of slots that are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dsts {
    pub start: u16,
    pub len: u16,
}

/// Where a jump goes: in finished code, the distance in instructions from the jump itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(pub i32);

/// A constant word. Packed, so that an instruction fits in 20 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Imm(pub u64);

/// What every kind of call has. The slot before `args` is left free for the return address, and
/// the callee's frame starts at `args`, so the call destroys every slot from there up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub dst: Dsts,
    pub args: Srcs,
    /// The [`Scope::depth`](super::Scope::depth) of the call, by which the VM keeps count of depth.
    pub depth: u16,
}

macro_rules! operators {
    ($($kind:ident { $($(#[$doc:meta])* $case:ident,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($(#[$doc])* $case,)* }

        impl $kind {
            /// In order, so that a case can be told from its number.
            pub const ALL: &[$kind] = &[$($kind::$case),*];
        }
    )*};
}

operators! {
    Op {
        // These fault on overflow, or on a zero divisor.
        Add,
        Sub,
        Mul,
        Div,
        Rem,
        /// `b - a`, for a constant on the left.
        SubFrom,
        And,
        Or,
        Xor,
        // These fault on a count outside 0 to 63.
        ShiftLeft,
        ShiftRight,
        ShiftRightLogical,
        Min,
        Max,
        FloatAdd,
        FloatSub,
        FloatMul,
        FloatDiv,
        FloatRem,
        FloatSubFrom,
        FloatDivInto,
    }

    UnaryOp {
        Negate,
        Abs,
        FloatNegate,
        FloatAbs,
        Sqrt,
        ToFloat,
        /// The length in bytes, from the second word of a string.
        ByteLength,
    }

    Test {
        Eq,
        Ne,
        Lt,
        Le,
        Gt,
        Ge,
        FloatEq,
        FloatNe,
        FloatLt,
        FloatLe,
        FloatGt,
        FloatGe,
        // A NaN makes these differ from the opposite comparisons.
        FloatNotLt,
        FloatNotLe,
        FloatNotGt,
        FloatNotGe,
    }
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $type:ty),* })?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Instr { $($(#[$doc])* $name $({ $($field: $type),* })?,)* }

        impl Instr {
            pub fn name(&self) -> &'static str {
                match self { $(Instr::$name { .. } => stringify!($name),)* }
            }

            /// A small number that only instructions of this name have.
            pub fn opcode(&self) -> u8 {
                enum Opcode { $($name,)* }
                match self { $(Instr::$name { .. } => Opcode::$name as u8,)* }
            }

            /// Visits each slot and target that the instruction names.
            pub fn operands(&mut self, visit: &mut impl FnMut(Operand<'_>)) {
                match self {
                    $(Instr::$name $({ $($field),* })? => { $($($field.operands(visit);)*)? })*
                }
            }

            pub(super) fn fields(&self) -> Vec<(&'static str, &dyn Show)> {
                match self {
                    $(Instr::$name $({ $($field),* })? => {
                        vec![$($((stringify!($field), $field as &dyn Show)),*)?]
                    })*
                }
            }
        }
    };
}

instructions! {
    /// Carries sites that have no other instruction to hang on.
    Nop;
    Const { dst: Dst, value: Imm };
    Zero { dst: Dsts };
    Copy { dst: Dsts, src: Srcs };
    Literal { dst: Dsts, literal: LiteralId };

    Arith { op: Op, dst: Dst, a: Src, b: Src };
    ArithImm { op: Op, dst: Dst, a: Src, b: Imm };
    Unary { op: UnaryOp, dst: Dst, a: Src };

    Jump { to: Target };
    Branch { test: Test, a: Src, b: Src, to: Target };
    BranchImm { test: Test, a: Src, b: Imm, to: Target };
    /// Compares two strings by their bytes, with one of the six integer tests.
    BranchText { test: Test, a: Srcs, b: Srcs, to: Target };
    /// Comes before `count` branches that test `a` for `low`, `low + 1` and so on. Skips to the one
    /// that can jump, or else to the last. So it changes nothing but the time that they take.
    Switch { a: Src, low: Imm, count: u16 };
    /// If `counter + 1 < limit` (or `<=`, if inclusive), adds one to it and jumps.
    Loop { inclusive: bool, counter: InOut, limit: Src, to: Target };
    /// Counts a loop turn or a call of the user's code, and stops the task if it has been cancelled or timed out.
    Poll;

    Call { call: CallSite, callee: InstanceId };
    /// The last argument is the closure. Faults unless its `var` parameters are `var_args`.
    CallClosure { call: CallSite, var_args: u32 };
    /// The last argument is the box, whose type chooses the implementation of the trait's `method`.
    CallDyn { call: CallSite, method: FunctionId };
    Return { src: Srcs };

    /// The stack offset of a slot, for a `var` argument.
    Address { dst: Dst, slot: u16 };
    LoadVia { dst: Dsts, address: Src, offset: u16 };
    StoreVia { address: Src, offset: u16, src: Srcs };

    /// Reads words of a heap object, at an offset from [`object`](crate::layout::object).
    Load { dst: Dsts, object: Src, offset: u16 };
    NewBox { dst: Dst, src: Srcs, ty: Type };
    NewClosure { dst: Dst, captures: Srcs, ty: Type, instance: InstanceId };
    NewArray { dst: Dst, elements: Srcs, length: u16, element: Type };
    /// Reads an element of an array or a vector, or jumps if there is none.
    Get { dst: Dsts, sequence: Src, index: Src, otherwise: Target };
    /// Writes an element of a vector, or jumps if there is none. May allocate.
    Set { vector: Src, index: Src, src: Srcs, otherwise: Target };
    /// May allocate.
    Push { vector: Src, src: Srcs };
    /// Takes the last element of a vector, or jumps if there is none. May allocate.
    Pop { dst: Dsts, vector: Src, otherwise: Target };
    ByteAt { dst: Dst, text: Srcs, index: Src };

    /// Builds a string. The template's first value is in `first` and the others lie in `rest`.
    Format { dst: Dsts, first: Srcs, rest: Srcs, template: TemplateId };
    /// Calls Rust. The first argument is in `first` and the others lie in `rest`. It may allocate,
    /// wait or fault.
    Native { dst: Dsts, first: Srcs, rest: Srcs, native: NativeId };
    /// Runs a watched program to the next event that a mask wants, and gives the slots of that event.
    Advance { dst: Dsts, target: Src, mask: Src };
    /// The message is a text literal.
    Fault { message: LiteralId };
}

const _: () = assert!(size_of::<Instr>() <= 20);
