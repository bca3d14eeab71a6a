//! The dispatch loop: each [`Instruction`] has a handler, which does its work and then jumps to the
//! handler of the next.
//!
//! The registers travel as arguments, so they stay in machine registers. Where the compiler cannot
//! be relied on to turn those calls into jumps (see `build.rs`) a handler returns to [`run`]
//! instead. Even a handler that is called for real is harmless, because every time slice ends by
//! returning.
//!
//! What an instruction does is written once, as a [`Step`]. A handler is one step, or a few: most of
//! the cost of a simple instruction is the jump to the next handler, so common neighbours share one.
//! That changes no count and no event, and they are parted before one that has a trap.
//!
//! Invariants, on which the `unsafe` here rests:
//! - The code has been verified: slots lie inside the frame, and jumps inside the code.
//! - The code is well typed, which the checker sees to and the verifier does not: a word that is used
//!   as a reference or a stack offset is one, and a call and its callee agree on how many words pass.
//! - A call has checked that the callee's whole frame fits on the task's stack.
//! - An instruction's handler is one that `choose.rs` chose for it, [`trap`], [`count`] or [`filter_writes`].
//! - A task's stack moves only in a step that loads the registers afresh, never under a primitive.
//! - Whoever leaves the loop, or calls something that looks at the task, saves the registers first.

mod arithmetic;
mod calls;
mod choose;
mod data;
mod natives;

pub(super) use natives::finish_primitive;

use super::Machine;
use super::fiber::Running;
use crate::code::{Exit, Handler, Handlers, Instruction};
use crate::context::Context;
use crate::fault::Halt;
use choose::handler_for;
use cove_lang::ir::{Dst, Dsts, Src, Srcs, Target};
use std::marker::PhantomData;

pub(super) static HANDLERS: Handlers = Handlers {
    for_run: choose::handler_for_run,
    longest_run: choose::LONGEST_RUN,
    for_one: handler_for,
    trap,
    count,
    filter_writes,
    bottom: &calls::BOTTOM,
};

#[derive(Clone, Copy)]
struct Registers {
    ip: *const Instruction,
    fp: *mut u64,
    /// How many instructions are left in this slice. Counting them down is also the exact count.
    fuel: i64,
    /// How many calls are live beneath this frame, inlined ones included.
    depth: u64,
    machine: *mut Machine,
    /// In the second step of a pair, what the first has just computed.
    last: u64,
}

/// The work of one kind of instruction.
trait Step {
    /// Runs the instruction at `ip`. If control falls through, `Then` runs the next.
    fn run<Then: Step>(r: Registers) -> Exit;
}

/// Stands for any instruction, by going to its handler.
struct Dispatch;

impl Step for Dispatch {
    #[inline(always)]
    fn run<Then: Step>(r: Registers) -> Exit {
        r.dispatch()
    }
}

/// Two steps, to follow a third.
struct Both<First, Second>(PhantomData<(First, Second)>);

impl<First: Step, Second: Step> Step for Both<First, Second> {
    #[inline(always)]
    fn run<Then: Step>(r: Registers) -> Exit {
        First::run::<Second>(r)
    }
}

/// Out of line, so that handing over to a slow step is a jump.
#[inline(never)]
unsafe fn handler<First: Step, Then: Step>(
    ip: *const Instruction,
    fp: *mut u64,
    fuel: i64,
    depth: u64,
    machine: *mut (),
) -> Exit {
    First::run::<Then>(Registers { ip, fp, fuel, depth, machine: machine.cast(), last: 0 })
}

const fn alone<S: Step>() -> Handler {
    handler::<S, Dispatch>
}

/// Defines steps. Each counts its instruction, then runs its body with the registers and operands.
macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident $(<$($constant:ident: $type:ty),*>)?
        ($registers:ident, $instr:pat) $body:block)*) => {$(
        $(#[$doc])*
        pub(super) struct $name $(<$(const $constant: $type),*>)?;

        impl $(<$(const $constant: $type),*>)? Step for $name $(<$($constant),*>)? {
            #[inline(always)]
            fn run<Then: Step>(registers: Registers) -> Exit {
                let $registers = Registers { fuel: registers.fuel - 1, ..registers };
                #[allow(irrefutable_let_patterns)]
                let $instr = $registers.instruction().instr else {
                    // SAFETY: a step is only ever chosen for its own instruction.
                    unsafe { std::hint::unreachable_unchecked() }
                };
                $body
            }
        }
    )*};
}
use steps;

/// For a step that is specialised by how many words it moves, the instance that moves any number.
const ANY_WIDTH: usize = usize::MAX;

/// Runs the current task until the scheduler is needed.
pub(super) fn run(machine: &mut Running) -> Exit {
    machine.context.find_stack();
    run_from(Registers::load(machine.as_ptr()))
}

/// Runs a function that makes no calls, in a frame outside any stack.
pub(super) fn run_apart(
    machine: &mut Running,
    ip: *const Instruction,
    fp: *mut u64,
    fuel: i64,
) -> Exit {
    run_from(Registers { ip, fp, fuel, depth: 0, machine: machine.as_ptr(), last: 0 })
}

/// Events are raised here, not in a handler, which would have to save and restore every machine
/// register round each switch to the watcher.
#[inline(never)]
fn run_from(r: Registers) -> Exit {
    let (machine, mut exit) = (r.machine, r.call(r.instruction().handler));
    loop {
        let handler = match exit {
            Exit::Trap => match r.machine().trap() {
                Some(handler) => handler,
                None => return Exit::Attention,
            },
            Exit::Next => Registers::load(machine).instruction().handler,
            _ => return exit,
        };
        exit = Registers::load(machine).call(handler);
    }
}

/// The handler of an armed instruction.
unsafe fn trap(
    ip: *const Instruction,
    fp: *mut u64,
    fuel: i64,
    depth: u64,
    machine: *mut (),
) -> Exit {
    Registers { ip, fp, fuel, depth, machine: machine.cast(), last: 0 }.exit(Exit::Trap)
}

/// The handler of an armed instruction that seldom needs more than to be counted.
unsafe fn count(
    ip: *const Instruction,
    fp: *mut u64,
    fuel: i64,
    depth: u64,
    machine: *mut (),
) -> Exit {
    let r = Registers { ip, fp, fuel, depth, machine: machine.cast(), last: 0 };
    let Machine { events, context, .. } = &mut *r.machine();
    r.call(events.count_quietly(context, r.instruction().id, depth).unwrap_or(trap))
}

/// The handler of an instruction that is armed for writes, most of which concern nobody.
unsafe fn filter_writes(
    ip: *const Instruction,
    fp: *mut u64,
    fuel: i64,
    depth: u64,
    machine: *mut (),
) -> Exit {
    let r = Registers { ip, fp, fuel, depth, machine: machine.cast(), last: 0 };
    let Machine { events, context, .. } = &mut *r.machine();
    context.tasks.fuel = fuel;
    let plain = events.pass_over_writes(context, r.instruction().id, move |slot| r.get(Src(slot)));
    r.call(plain.unwrap_or(trap))
}

impl Registers {
    fn load(machine: *mut Machine) -> Registers {
        // SAFETY: the caller owns the machine.
        let Context { stack_start, tasks, .. } = unsafe { &(*machine).context };
        let task = &tasks.current;
        let fp = stack_start.wrapping_add(task.frame);
        Registers { ip: task.ip, fp, fuel: tasks.fuel, depth: task.depth, machine, last: 0 }
    }

    #[inline(always)]
    fn save(self) {
        let frame = self.fp.addr().wrapping_sub(self.context().stack_start.addr()) / 8;
        let tasks = &mut self.context().tasks;
        (tasks.current.ip, tasks.current.frame) = (self.ip, frame);
        (tasks.current.depth, tasks.fuel) = (self.depth, self.fuel);
    }

    #[inline(always)]
    fn context<'a>(self) -> &'a mut Context {
        // SAFETY: the loop has the machine to itself, and a step has done with one borrow of it before it
        // takes the next. What it keeps (a binding, a layout, a frame's words) lies in an allocation of its own.
        unsafe { &mut (*self.machine).context }
    }

    /// For what takes more than the context.
    #[inline(always)]
    fn machine(self) -> Running {
        // SAFETY: as above; and the loop was entered with a `Running`.
        unsafe { Running::new(self.machine) }
    }

    #[inline(always)]
    fn instruction<'a>(self) -> &'a Instruction {
        // SAFETY: code is never freed or moved, and verified jumps stay inside it.
        unsafe { &*self.ip }
    }

    #[inline(always)]
    fn slot(self, index: u16) -> *mut u64 {
        self.fp.wrapping_add(index.into())
    }

    #[inline(always)]
    fn get(self, src: Src) -> u64 {
        // SAFETY: the slot lies inside the frame.
        unsafe { *self.slot(src.0) }
    }

    #[inline(always)]
    fn set(self, dst: Dst, word: u64) {
        // SAFETY: the slot lies inside the frame.
        unsafe { *self.slot(dst.0) = word }
    }

    #[inline(always)]
    fn words<'a, const WIDTH: usize>(self, src: Srcs) -> &'a [u64] {
        // SAFETY: the slots lie inside the frame.
        unsafe { std::slice::from_raw_parts(self.slot(src.start), width::<WIDTH>(src.len)) }
    }

    /// Fills `dst` from memory that may overlap it.
    #[inline(always)]
    fn fill<const WIDTH: usize>(self, dst: Dsts, from: *const u64) {
        transfer::<WIDTH>(self.slot(dst.start), from, dst.len);
    }

    #[inline(always)]
    fn call(self, handler: Handler) -> Exit {
        // SAFETY: `handler` belongs to the instruction at `ip`.
        unsafe { handler(self.ip, self.fp, self.fuel, self.depth, self.machine.cast()) }
    }

    /// Hands the same instruction to a slower handler, which counts it again.
    #[inline(always)]
    fn retry_with(self, handler: Handler) -> Exit {
        Registers { fuel: self.fuel + 1, ..self }.call(handler)
    }

    /// Runs the instruction at `ip`.
    #[inline(always)]
    fn dispatch(self) -> Exit {
        if cfg!(tail_calls) { self.call(self.instruction().handler) } else { self.exit(Exit::Next) }
    }

    #[inline(always)]
    fn moved(self, by: i32) -> Registers {
        Registers { ip: self.ip.wrapping_offset(by as isize), ..self }
    }

    #[inline(always)]
    fn next<Then: Step>(self) -> Exit {
        Then::run::<Dispatch>(self.moved(1))
    }

    #[inline(always)]
    fn give<Then: Step>(self, dst: Dst, word: u64) -> Exit {
        self.set(dst, word);
        Registers { last: word, ..self }.next::<Then>()
    }

    /// A jump that goes back may close a loop, so it is where a slice can end.
    #[inline(always)]
    fn jump(self, to: Target) -> Exit {
        if self.fuel < 0 {
            std::hint::cold_path();
            if to.0 <= 0 {
                return self.exit_along(to.0 / Instruction::BYTES, Exit::SliceAtSafePoint);
            }
        }
        Registers { ip: self.ip.wrapping_byte_offset(to.0 as isize), ..self }.dispatch()
    }

    /// Goes on after an instruction that has allocated.
    #[inline(always)]
    fn allocated(self) -> Exit {
        let heap = &mut self.context().heap;
        heap.allocations += 1;
        if heap.collection_is_due() {
            self.exit_along(1, Exit::Attention)
        } else {
            self.next::<Dispatch>()
        }
    }

    /// Goes on after an instruction that may have allocated, since the heap's top was at `before`.
    #[inline(always)]
    fn allocated_since<Then: Step>(self, before: usize) -> Exit {
        if self.context().heap.top_address() == before {
            self.next::<Then>()
        } else {
            self.allocated()
        }
    }

    #[inline(always)]
    fn exit(self, exit: Exit) -> Exit {
        std::hint::cold_path();
        self.save();
        exit
    }

    /// Leaves the loop between this instruction and the one `distance` away.
    #[inline(always)]
    fn exit_along(self, distance: i32, exit: Exit) -> Exit {
        std::hint::cold_path();
        self.save();
        self.context().exit_along(distance, exit)
    }

    #[inline(always)]
    fn halt(self, halt: impl FnOnce() -> Halt) -> Exit {
        std::hint::cold_path();
        self.save();
        halt_with(self.machine(), halt)
    }
}

/// Out of line, so that a handler's fast path needs no stack frame for its slow one.
#[cold]
#[inline(never)]
fn halt_with(mut machine: Running, halt: impl FnOnce() -> Halt) -> Exit {
    machine.halt(halt());
    std::hint::black_box(Exit::Attention)
}

#[inline(always)]
fn width<const WIDTH: usize>(len: u16) -> usize {
    if WIDTH == ANY_WIDTH { len.into() } else { WIDTH }
}

/// Copies words that may overlap. Both runs are in a frame, or in an object that has that many.
#[inline(always)]
fn transfer<const WIDTH: usize>(to: *mut u64, from: *const u64, len: u16) {
    // SAFETY: as above. The accesses are volatile only so that they stay word-sized: a wide load of
    // words that were just stored one by one would stall.
    unsafe {
        if WIDTH == ANY_WIDTH {
            return to.copy_from(from, len.into());
        }
        let mut words = [0; 8];
        (0..WIDTH).for_each(|index| words[index] = from.add(index).read_volatile());
        (0..WIDTH).for_each(|index| to.add(index).write_volatile(words[index]));
    }
}
