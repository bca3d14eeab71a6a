//! What an instruction reads, writes and jumps to, derived from the types of its fields.

use super::*;
use std::ops::Range;

/// A slot or a target in an instruction. A run of slots is its first slot and its length.
pub enum Operand<'a> {
    Read(&'a mut u16, u16),
    Write(&'a mut u16, u16),
    /// Slots that are read, and that no others could stand for: a call's arguments.
    Arguments(Srcs),
    Update(u16),
    Target(&'a mut Target),
}

pub(super) trait Field {
    fn operands(&mut self, _visit: &mut impl FnMut(Operand<'_>)) {}
}

macro_rules! fields {
    ($($type:ty $(: $this:ident => $($operand:expr),+)?;)*) => {$(
        impl Field for $type {$(
            fn operands(&mut self, visit: &mut impl FnMut(Operand<'_>)) {
                let $this = self;
                $(visit($operand);)+
            }
        )?}
    )*};
}

fields! {
    Src: slot => Operand::Read(&mut slot.0, 1);
    Dst: slot => Operand::Write(&mut slot.0, 1);
    InOut: slot => Operand::Update(slot.0);
    Srcs: run => Operand::Read(&mut run.start, run.len);
    Dsts: run => Operand::Write(&mut run.start, run.len);
    CallSite: call => Operand::Write(&mut call.dst.start, call.dst.len), Operand::Arguments(call.args);
    Target: target => Operand::Target(target);
    Imm; Op; UnaryOp; Test; bool; u16; u32;
    Type; FunctionId; InstanceId; LiteralId; NativeId; TemplateId;
}

/// The slots of a run. They are wider than a slot so that the end cannot overflow.
pub(crate) fn run(start: u16, len: u16) -> Range<u32> {
    start as u32..start as u32 + len as u32
}

/// In a set that has a bit for each slot, the index and the mask of each word that `slots` lie in.
pub(crate) fn masks(slots: Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    (slots.start / 64..slots.end.div_ceil(64)).map(move |word| {
        let below = |slot: u32| !u64::MAX.unbounded_shl(slot.saturating_sub(word * 64));
        (word as usize, below(slots.end) & !below(slots.start))
    })
}

impl Instr {
    /// Visits each run of slots that is read.
    pub fn reads(mut self, mut visit: impl FnMut(Range<u32>)) {
        self.operands(&mut |operand| match operand {
            Operand::Read(start, len) => visit(run(*start, len)),
            Operand::Arguments(args) => visit(run(args.start, args.len)),
            Operand::Update(slot) => visit(run(slot, 1)),
            Operand::Write(..) | Operand::Target(_) => {}
        });
    }

    /// The slots that receive the result. An instruction that jumps leaves them alone.
    pub fn writes(mut self) -> Range<u32> {
        let mut written = 0..0;
        self.operands(&mut |operand| {
            if let Operand::Write(start, len) = operand {
                written = run(*start, len);
            }
        });
        written
    }

    pub fn target(mut self) -> Option<Target> {
        let mut found = None;
        self.operands(&mut |operand| {
            if let Operand::Target(target) = operand {
                found = Some(*target);
            }
        });
        found
    }

    pub fn call(self) -> Option<CallSite> {
        match self {
            Instr::Call { call, .. }
            | Instr::CallClosure { call, .. }
            | Instr::CallDyn { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Whether control can go on to the next instruction.
    pub fn falls_through(self) -> bool {
        !matches!(self, Instr::Jump { .. } | Instr::Return { .. } | Instr::Fault { .. })
    }
}

impl CallSite {
    /// The slot of the return address, which is the first that the call destroys.
    pub fn header(self) -> u32 {
        self.args.start as u32 - 1
    }
}

impl Test {
    /// The test that holds exactly when this one does not.
    pub fn negated(self) -> Test {
        use Test::*;
        self.partner(&[
            (Eq, Ne),
            (Lt, Ge),
            (Le, Gt),
            (FloatEq, FloatNe),
            (FloatLt, FloatNotLt),
            (FloatLe, FloatNotLe),
            (FloatGt, FloatNotGt),
            (FloatGe, FloatNotGe),
        ])
    }

    /// The same test, with its operands in the other order.
    pub fn swapped(self) -> Test {
        use Test::*;
        self.partner(&[
            (Lt, Gt),
            (Le, Ge),
            (FloatLt, FloatGt),
            (FloatLe, FloatGe),
            (FloatNotLt, FloatNotGt),
            (FloatNotLe, FloatNotGe),
        ])
    }

    fn partner(self, pairs: &[(Test, Test)]) -> Test {
        let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        both_ways.find(|&(test, _)| test == self).map_or(self, |(_, partner)| partner)
    }
}
