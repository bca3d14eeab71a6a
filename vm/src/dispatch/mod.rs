//! The dispatch loop: each instruction is a [`Cell`] whose handler does its work and then jumps to
//! the handler of the next.
//!
//! The registers travel as arguments, so they stay in machine registers. Where the compiler cannot
//! be relied on to turn those calls into jumps (see `build.rs`) a handler returns to [`run`]
//! instead. Even a handler that is called for real is harmless, because every time slice ends by
//! returning.
//!
//! Invariants, on which the `unsafe` here rests:
//! - The code has been verified: slots lie inside the frame, and jumps inside the code.
//! - A call has checked that the callee's whole frame fits on the task's stack.
//! - A cell's handler is the one [`handler_for`] chose for its instruction, or [`trap`].
//! - Whoever leaves the loop, or calls something that looks at the task, saves the registers first.

mod arithmetic;
mod calls;
mod data;
mod natives;

pub(crate) use calls::BOTTOM;
pub(crate) use natives::{Format, finish_native};

use crate::Machine;
use crate::fault::Halt;
use cove_lang::ir::{Dst, Dsts, Instr, Src, Srcs, Target};

pub(crate) type Handler = unsafe fn(*const Cell, *mut u64, i64, u64, *mut Machine) -> Exit;

#[repr(C, align(32))]
pub(crate) struct Cell {
    pub handler: Handler,
    pub instr: Instr,
    /// Numbers the cells of a machine, across all its code.
    pub id: u32,
}

/// Why the loop has returned to the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Only to take the next instruction.
    Next,
    /// Something wants the scheduler's attention. The turn goes on afterwards.
    Attention,
    /// The slice ran out at a loop turn or a call, where a task may be cancelled or timed out.
    SliceAtSafePoint,
    /// The slice ran out anywhere else.
    Slice,
    /// The task's first frame has returned.
    Finished,
}

#[derive(Clone, Copy)]
struct Registers {
    ip: *const Cell,
    fp: *mut u64,
    /// How many instructions are left in this slice. Counting them down is also the exact count.
    fuel: i64,
    /// How many calls are live beneath this frame, inlined ones included.
    depth: u64,
    machine: *mut Machine,
}

/// Defines handlers. Each counts its instruction, then runs its body with the registers and operands.
macro_rules! handlers {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $(<$(const $constant:ident: $type:ty),*>)?
        ($registers:ident, $instr:pat) $body:block)*) => {$(
        $(#[$attribute])*
        $visibility unsafe fn $name $(<$(const $constant: $type),*>)? (
            ip: *const Cell,
            fp: *mut u64,
            fuel: i64,
            depth: u64,
            machine: *mut Machine,
        ) -> Exit {
            let $registers = Registers { ip, fp, fuel: fuel - 1, depth, machine };
            #[allow(irrefutable_let_patterns)]
            let $instr = $registers.cell().instr else {
                // SAFETY: a handler is only ever paired with its own instruction.
                unsafe { std::hint::unreachable_unchecked() }
            };
            $body
        }
    )*};
}
use handlers;

/// Chooses the instance of a handler that is specialised for a number of words.
macro_rules! by_width {
    ($width:expr, $module:ident::$handler:ident) => {
        match $width {
            0 => $module::$handler::<0>,
            1 => $module::$handler::<1>,
            2 => $module::$handler::<2>,
            3 => $module::$handler::<3>,
            4 => $module::$handler::<4>,
            _ => $module::$handler::<ANY_WIDTH>,
        }
    };
}

const ANY_WIDTH: usize = usize::MAX;

pub(crate) fn handler_for(instr: Instr) -> Handler {
    match instr {
        Instr::Nop => data::nop,
        Instr::Const { .. } => data::constant,
        Instr::Zero { dst } => by_width!(dst.len, data::zero),
        Instr::Copy { dst, .. } => by_width!(dst.len, data::copy),
        Instr::Literal { dst, .. } => by_width!(dst.len, data::literal),
        Instr::Arith { .. }
        | Instr::ArithImm { .. }
        | Instr::Unary { .. }
        | Instr::Jump { .. }
        | Instr::Branch { .. }
        | Instr::BranchImm { .. }
        | Instr::BranchText { .. }
        | Instr::Loop { .. } => arithmetic::handler_for(instr),
        Instr::Call { .. } => calls::direct,
        Instr::CallClosure { .. } => calls::closure,
        Instr::CallDyn { .. } => calls::dynamic,
        Instr::Return { src } => by_width!(src.len, calls::leave),
        Instr::Address { .. } => data::address,
        Instr::LoadVia { dst, .. } => by_width!(dst.len, data::load_via),
        Instr::StoreVia { src, .. } => by_width!(src.len, data::store_via),
        Instr::Load { dst, .. } => by_width!(dst.len, data::load),
        Instr::NewBox { src, .. } => by_width!(src.len, data::new_box),
        Instr::NewClosure { captures, .. } => by_width!(captures.len, data::new_closure),
        Instr::NewArray { elements, .. } => by_width!(elements.len, data::new_array),
        Instr::Get { dst, .. } => by_width!(dst.len, data::get),
        Instr::Set { src, .. } => by_width!(src.len, data::set),
        Instr::Push { src, .. } => by_width!(src.len, data::push),
        Instr::ByteAt { .. } => data::byte_at,
        Instr::Format { .. } => natives::format,
        Instr::Native { .. } => natives::native,
        Instr::Fault { .. } => natives::fault,
    }
}

/// Runs the current task until the scheduler is needed.
pub(crate) fn run(machine: &mut Machine) -> Exit {
    machine.find_stack();
    let machine: *mut Machine = machine;
    loop {
        let r = Registers::load(machine);
        match r.call(r.cell().handler) {
            Exit::Next => {}
            exit => return exit,
        }
    }
}

/// The handler of an armed instruction: raises its events, and then runs it.
pub(crate) unsafe fn trap(
    ip: *const Cell,
    fp: *mut u64,
    fuel: i64,
    depth: u64,
    machine: *mut Machine,
) -> Exit {
    let r = Registers { ip, fp, fuel, depth, machine };
    r.save();
    match r.machine().trap(r.cell().id) {
        Some(handler) => r.call(handler),
        // The watcher has moved the task, so these registers mean nothing now.
        None => Exit::Attention,
    }
}

impl Registers {
    fn load(machine: *mut Machine) -> Registers {
        // SAFETY: the caller owns the machine.
        let (stack, tasks) = unsafe { ((*machine).stack_start, &(*machine).state.tasks) };
        let task = &tasks.current;
        let fp = stack.wrapping_add(task.frame);
        Registers { ip: task.ip, fp, fuel: tasks.fuel, depth: task.depth, machine }
    }

    #[inline(always)]
    fn save(self) {
        let frame = (self.fp.addr() - self.machine().stack_start.addr()) / 8;
        let tasks = &mut self.machine().state.tasks;
        (tasks.current.ip, tasks.current.frame) = (self.ip, frame);
        (tasks.current.depth, tasks.fuel) = (self.depth, self.fuel);
    }

    #[inline(always)]
    fn machine<'a>(self) -> &'a mut Machine {
        // SAFETY: the loop has the machine to itself, and keeps no borrow of it across a handler.
        unsafe { &mut *self.machine }
    }

    #[inline(always)]
    fn cell<'a>(self) -> &'a Cell {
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
        // SAFETY: `handler` belongs to the cell at `ip`.
        unsafe { handler(self.ip, self.fp, self.fuel, self.depth, self.machine) }
    }

    /// Hands the same instruction to a slower handler, which counts it again.
    #[inline(always)]
    fn retry_with(self, handler: Handler) -> Exit {
        Registers { fuel: self.fuel + 1, ..self }.call(handler)
    }

    /// Runs the instruction at `ip`.
    #[inline(always)]
    fn dispatch(self) -> Exit {
        if cfg!(tail_calls) { self.call(self.cell().handler) } else { self.exit(Exit::Next) }
    }

    #[inline(always)]
    fn moved(self, by: i32) -> Registers {
        Registers { ip: self.ip.wrapping_offset(by as isize), ..self }
    }

    #[inline(always)]
    fn next(self) -> Exit {
        self.moved(1).dispatch()
    }

    /// A jump that goes `BACK` may close a loop, so it is where a slice can end.
    #[inline(always)]
    fn jump<const BACK: bool>(self, to: Target) -> Exit {
        if BACK && self.fuel < 0 {
            return self.exit_along(to.0, Exit::SliceAtSafePoint);
        }
        self.moved(to.0).dispatch()
    }

    /// Goes on after an instruction that has allocated.
    #[inline(always)]
    fn allocated(self) -> Exit {
        let heap = &mut self.machine().heap;
        heap.allocations += 1;
        if heap.collection_is_due() { self.exit_along(1, Exit::Attention) } else { self.next() }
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
        self.machine().cross_edge(distance, exit)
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
fn halt_with(machine: &mut Machine, halt: impl FnOnce() -> Halt) -> Exit {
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
        let mut words = [0; 4];
        (0..WIDTH).for_each(|index| words[index] = from.add(index).read_volatile());
        (0..WIDTH).for_each(|index| to.add(index).write_volatile(words[index]));
    }
}
