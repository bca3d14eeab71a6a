//! An instruction as the dispatch loop runs it: with the function that does its work.

use cove_lang::ir::{CallSite, Instr, Operand};

/// Takes the instruction, its frame, the fuel, the depth and the machine.
pub(crate) type Handler = unsafe fn(*const Instruction, *mut u64, i64, u64, *mut ()) -> Exit;

#[repr(C, align(32))]
pub(crate) struct Instruction {
    pub handler: Handler,
    /// Its target is in bytes, which shortens the wait for the next instruction after a jump.
    pub instr: Instr,
    /// Numbers the instructions of a machine, across all its code.
    pub id: u32,
}

/// Why the dispatch loop has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Only to take the next instruction.
    Next,
    /// Only to raise the events of an armed instruction, and then run it.
    Trap,
    /// Something wants the scheduler's attention. The turn goes on afterwards.
    Attention,
    /// The task has passed as many polls as it was to.
    Poll,
    /// The slice ran out at a loop turn or a call, where code without polls may be cancelled or timed out.
    SliceAtSafePoint,
    /// The slice ran out anywhere else.
    Slice,
    /// The task's first frame has returned.
    Finished,
}

/// The handlers that the dispatch loop supplies.
pub(crate) struct Handlers {
    /// For the first of some instructions. It may run a few of the others too.
    pub for_run: fn(&[Instr]) -> Handler,
    /// The most instructions that one handler runs.
    pub longest_run: usize,
    /// For one instruction alone.
    pub for_one: fn(Instr) -> Handler,
    pub trap: Handler,
    pub count: Handler,
    pub filter_writes: Handler,
    /// The call that every task's first frame seems to come from, and what that frame returns to.
    pub bottom: &'static [Instruction; 2],
}

impl Instruction {
    pub const BYTES: i32 = size_of::<Instruction>() as i32;

    /// The id of an instruction that is part of no function.
    pub const NO_ID: u32 = u32::MAX;

    /// Where a task stands that has no frames.
    pub const NOWHERE: &Instruction = &Instruction {
        handler: |_, _, _, _, _| Exit::Finished,
        instr: Instr::Nop,
        id: Instruction::NO_ID,
    };

    pub(super) fn new(handler: Handler, mut instr: Instr, id: u32) -> Instruction {
        instr.operands(&mut |operand| {
            if let Operand::Target(to) = operand {
                to.0 *= Instruction::BYTES;
            }
        });
        Instruction { handler, instr, id }
    }

    /// The one at an address that came from a task or its stack.
    #[inline(always)]
    pub fn at<'a>(address: *const Instruction) -> &'a Instruction {
        // SAFETY: loaded code is never freed or moved.
        unsafe { &*address }
    }

    /// This one is a call.
    #[inline(always)]
    pub fn call_site(&self) -> CallSite {
        match self.instr {
            Instr::Call { call, .. }
            | Instr::CallClosure { call, .. }
            | Instr::CallDyn { call, .. } => call,
            // SAFETY: only calls leave their address before a frame.
            _ => unsafe { std::hint::unreachable_unchecked() },
        }
    }
}
