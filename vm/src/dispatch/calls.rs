//! Steps that call and return.
//!
//! The word before a frame is the address of the cell that called it. That instruction says where
//! the caller's frame is and where the result goes, so nothing else is saved.

use super::{Cell, Exit, Registers, Step, alone, steps, transfer};
use crate::Machine;
use crate::code::Entry;
use crate::fault::Halt;
use crate::heap::Object;
use cove_lang::ir::{CallSite, Dsts, InstanceId, Instr, Src, Srcs};
use cove_lang::layout::object;

/// The call that every task's first frame seems to come from, and what that frame returns to.
pub(crate) static BOTTOM: [Cell; 2] = {
    let call =
        CallSite { dst: Dsts { start: 0, len: 0 }, args: Srcs { start: 1, len: 0 }, depth: 0 };
    let instr = Instr::CallClosure { call, var_args: 0 };
    [
        Cell { handler: alone::<Finish>(), instr, id: u32::MAX },
        Cell { handler: alone::<Finish>(), instr, id: u32::MAX },
    ]
};

impl Cell {
    /// This cell is a call.
    #[inline(always)]
    pub(crate) fn call_site(&self) -> CallSite {
        match self.instr {
            Instr::Call { call, .. }
            | Instr::CallClosure { call, .. }
            | Instr::CallDyn { call, .. } => call,
            // SAFETY: only calls leave their address before a frame.
            _ => unsafe { std::hint::unreachable_unchecked() },
        }
    }
}

steps! {
    Call(r, Instr::Call { call, callee }) {
        enter(r, call, r.machine().code.entry(callee), Exit::SliceAtSafePoint)
    }

    CallClosure(r, Instr::CallClosure { call, var_args }) {
        let entry = r.machine().code.entry(closure_instance(r, call));
        if entry.var_params != var_args {
            return r.retry_with(alone::<Prepare>());
        }
        enter(r, call, entry, Exit::Slice)
    }

    CallDyn(r, Instr::CallDyn { call, method }) {
        let code = &r.machine().code;
        match code.known_implementation(method, last_argument(r, call).ty()) {
            Some(callee) => enter(r, call, code.entry(callee), Exit::SliceAtSafePoint),
            None => r.retry_with(alone::<Prepare>()),
        }
    }

    /// Does whatever kept a call from its fast path: compiles the callee, or grows the stack.
    Prepare(r, instr) {
        r.save();
        let (machine, call) = (r.machine(), r.cell().call_site());
        let (callee, var_args) = match instr {
            Instr::Call { callee, .. } => (callee, None),
            Instr::CallDyn { method, .. } => {
                (machine.code.implementation(method, last_argument(r, call).ty(), machine.state.version), None)
            }
            Instr::CallClosure { var_args, .. } => (closure_instance(r, call), Some(var_args)),
            _ => unreachable!("only calls are prepared"),
        };
        if let Err(halt) = machine.prepare_call(callee, call, var_args) {
            return r.halt(|| halt);
        }
        Registers::load(r.machine).retry_with(super::handler_for(instr))
    }

    Return<WIDTH: usize>(r, Instr::Return { src }) {
        // SAFETY: every frame has its header.
        let ip = unsafe { *r.fp.sub(1) } as *const Cell;
        let call = Registers { ip, ..r }.cell().call_site();
        let fp = r.fp.wrapping_sub(call.args.start.into());
        let caller = Registers { ip: ip.wrapping_add(1), fp, depth: r.depth - u64::from(call.depth), ..r };
        transfer::<WIDTH>(caller.slot(call.dst.start), r.slot(src.start), src.len);
        if (r.fuel < 0 || caller.depth < r.machine().probe.wake_below) && ip != &raw const BOTTOM[0] {
            return caller.exit(if r.fuel < 0 { Exit::Slice } else { Exit::Attention });
        }
        caller.dispatch()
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
    InstanceId(last_argument(r, call).get(object::INSTANCE.into()) as u32)
}

#[inline(always)]
fn enter(r: Registers, call: CallSite, entry: Entry, out_of_fuel: Exit) -> Exit {
    let fp = r.slot(call.args.start);
    // What has not been compiled yet claims a frame that fits nowhere.
    if fp.wrapping_add(entry.frame_size as usize) > r.machine().stack_end {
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
        let tasks = &mut self.state.tasks;
        let words = tasks.current.frame + usize::from(call.args.start) + entry.frame_size as usize;
        tasks.check_stack_room(words.saturating_sub(tasks.current.stack.len()))?;
        tasks.current.reserve(words)?;
        self.find_stack();
        Ok(())
    }
}
