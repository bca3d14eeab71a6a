//! Steps that call, return and poll.
//!
//! The word before a frame is the address of the instruction that called it. That says where
//! the caller's frame is and where the result goes, so nothing else is saved.

use super::{Exit, Instruction, Registers, Step, alone, steps, transfer};
use crate::code::Entry;
use crate::fault::Halt;
use crate::heap::Object;
use crate::machine::Machine;
use cove_lang::ir::{CallSite, Dsts, InstanceId, Instr, Src, Srcs};

/// See [`Handlers::bottom`](crate::code::Handlers::bottom).
pub(super) static BOTTOM: [Instruction; 2] = {
    let call =
        CallSite { dst: Dsts { start: 0, len: 0 }, args: Srcs { start: 1, len: 0 }, depth: 0 };
    let instr = Instr::CallClosure { call, var_args: 0 };
    [
        Instruction { handler: alone::<Finish>(), instr, id: Instruction::NO_ID },
        Instruction { handler: alone::<Finish>(), instr, id: Instruction::NO_ID },
    ]
};

steps! {
    Call(r, Instr::Call { call, callee }) {
        enter(r, call, r.context().code.entry(callee), Exit::SliceAtSafePoint)
    }

    CallClosure(r, Instr::CallClosure { call, var_args }) {
        let entry = r.context().code.entry(closure_instance(r, call));
        if entry.var_params != var_args {
            return r.retry_with(alone::<Prepare>());
        }
        enter(r, call, entry, Exit::Slice)
    }

    CallDyn(r, Instr::CallDyn { call, method }) {
        let code = &r.context().code;
        match code.known_implementation(method, last_argument(r, call).ty()) {
            Some(callee) => enter(r, call, code.entry(callee), Exit::SliceAtSafePoint),
            None => r.retry_with(alone::<Prepare>()),
        }
    }

    /// Does whatever kept a call from its fast path: compiles the callee, or grows the stack.
    Prepare(r, instr) {
        r.save();
        let call = r.instruction().call_site();
        let (callee, var_args) = match instr {
            Instr::Call { callee, .. } => (callee, None),
            Instr::CallDyn { method, .. } => (r.context().code.implementation(method, last_argument(r, call).ty()), None),
            Instr::CallClosure { var_args, .. } => (closure_instance(r, call), Some(var_args)),
            _ => unreachable!("only calls are prepared"),
        };
        if let Err(halt) = r.machine().prepare_call(callee, call, var_args) {
            return r.halt(|| halt);
        }
        Registers::load(r.machine).retry_with(super::handler_for(instr))
    }

    Return<WIDTH: usize>(r, Instr::Return { src }) {
        // SAFETY: every frame has its header.
        let ip = unsafe { *r.fp.sub(1) } as *const Instruction;
        let call = Registers { ip, ..r }.instruction().call_site();
        let fp = r.fp.wrapping_sub(call.args.start.into());
        let caller = Registers { ip: ip.wrapping_add(1), fp, depth: r.depth - u64::from(call.depth), ..r };
        transfer::<WIDTH>(caller.slot(call.dst.start), r.slot(src.start), src.len);
        if (r.fuel < 0 || caller.depth < r.context().wake_below) && ip != &raw const BOTTOM[0] {
            return caller.exit(if r.fuel < 0 { Exit::Slice } else { Exit::Attention });
        }
        caller.dispatch()
    }

    Poll(r, _) {
        let task = &mut r.context().tasks.current;
        task.polls += 1;
        if task.polls < task.poll_limit { r.next::<Then>() } else { r.exit_along(1, Exit::Poll) }
    }

    /// Not an instruction of the program, so it takes back its count.
    Finish(r, _) {
        Registers { fuel: r.fuel + 1, ..r }.exit(Exit::Finished)
    }
}

#[inline(always)]
fn last_argument(r: Registers, call: CallSite) -> Object {
    Object::at(r.get(Src(call.args.start + call.args.len - 1)))
}

#[inline(always)]
fn closure_instance(r: Registers, call: CallSite) -> InstanceId {
    last_argument(r, call).instance()
}

#[inline(always)]
fn enter(r: Registers, call: CallSite, entry: Entry, out_of_fuel: Exit) -> Exit {
    let fp = r.slot(call.args.start);
    // What has not been compiled yet claims a frame that fits nowhere.
    if fp.wrapping_add(entry.frame_size as usize) > r.context().stack_end {
        std::hint::cold_path();
        return r.retry_with(alone::<Prepare>());
    }
    // SAFETY: the verifier has seen that the arguments do not start the caller's frame.
    unsafe { *fp.sub(1) = r.ip as u64 };
    let callee = Registers { ip: entry.first, fp, depth: r.depth + u64::from(call.depth), ..r };
    if r.fuel < 0 { callee.exit(out_of_fuel) } else { callee.dispatch() }
}

impl Machine {
    #[inline(never)]
    fn prepare_call(
        &mut self,
        callee: InstanceId,
        call: CallSite,
        var_args: Option<u32>,
    ) -> Result<(), Halt> {
        let entry = self.load(callee);
        if var_args.is_some_and(|var_args| var_args != entry.var_params) {
            return Err(Halt::fault(
                "`var` must mark an argument exactly where the function has it",
            ));
        }
        let tasks = &mut self.context.tasks;
        let words = tasks.current.frame + usize::from(call.args.start) + entry.frame_size as usize;
        tasks.check_stack_room(words.saturating_sub(tasks.current.stack.len()))?;
        tasks.current.reserve(words)?;
        self.context.find_stack();
        Ok(())
    }
}
