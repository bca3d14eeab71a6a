//! Coroutines, and how control passes between a program and its watcher.
//!
//! A machine has one coroutine, which the task whose turn it is borrows. Frames live in VM memory,
//! so a task that waits holds no native stack, and a checkpoint need not copy one.
//!
//! ```text
//!  program (dispatch loop)                   watcher (Cove code)
//!    reaches an armed instruction              target.next(mask)
//!    fills the slots ──────── resume ───────▶  ...decides, looks, prompts...
//!    runs the instruction ◀── suspend ───────  target.next(mask)
//! ```
//!
//! A coroutine suspends with the machine that should run next. Nearly always that is the one that
//! resumed it, which goes straight on. If not, that one suspends with the same request, and so on
//! down to the driver in [`Machine::run`].
//!
//! Invariants: a watcher owns its targets, so the pointers between them never dangle; and a machine
//! that has resumed another holds no borrow of itself, and reads its state afresh afterwards.

use crate::{Machine, Outcome};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null, null_mut};

/// Address space only. The compiler runs on this stack too, at a function's first call.
const STACK_BYTES: usize = 128 << 20;

/// The machine to run next, or null when the one that the driver was given has ended.
type Request = *mut Machine;

pub(crate) struct Fiber {
    coroutine: ManuallyDrop<UnsafeCell<Coroutine<(), Request, ()>>>,
    yielder: *const Yielder<(), Request>,
    watcher: *mut Machine,
    targets: Vec<Option<NonNull<Machine>>>,
}

impl Fiber {
    /// For the machine that is being built at this address.
    pub fn new(machine: *mut Machine) -> std::io::Result<Fiber> {
        let coroutine =
            Coroutine::with_stack(DefaultStack::new(STACK_BYTES)?, move |yielder, ()| {
                // SAFETY: nothing can resume a machine before it has been built.
                let machine = unsafe { &mut *machine };
                machine.fiber.yielder = yielder;
                loop {
                    machine.schedule();
                    machine.finish_host();
                    machine.rest();
                    if machine.is_watched() {
                        machine.notify_end()
                    } else {
                        machine.suspend(null_mut())
                    }
                }
            });
        let coroutine = ManuallyDrop::new(UnsafeCell::new(coroutine));
        Ok(Fiber { coroutine, yielder: null(), watcher: null_mut(), targets: Vec::new() })
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: the targets came from boxes, and none is running while its owner is dropped.
        unsafe {
            ManuallyDrop::drop(&mut self.coroutine);
            self.targets
                .drain(..)
                .flatten()
                .for_each(|target| drop(Box::from_raw(target.as_ptr())));
        }
    }
}

/// Tells the compiler that others reach this machine too, by pointers of their own.
#[inline(always)]
fn escape(machine: *mut Machine) -> *mut Machine {
    // SAFETY: it is empty.
    unsafe { std::arch::asm!("/* {} */", in(reg) machine, options(nostack, preserves_flags)) };
    machine
}

/// Runs a machine until it asks for another.
#[inline(always)]
fn resume(machine: *mut Machine) -> Request {
    // SAFETY: only a suspended machine is ever asked for: those that are active lie between the
    // one that asks and the driver, and each catches a request for itself on the way down.
    let coroutine = unsafe { &mut *(*machine).fiber.coroutine.get() };
    coroutine.resume(()).as_yield().unwrap_or(null_mut())
}

impl Machine {
    /// Runs until the main task has ended.
    pub fn run(&mut self) -> Outcome {
        let mut next: Request = self;
        while !next.is_null() {
            next = resume(next);
        }
        self.outcome().cloned().unwrap_or(Outcome::Interrupted)
    }

    /// Takes `target` to watch, and gives its number.
    pub fn adopt(&mut self, mut target: Box<Machine>) -> usize {
        target.fiber.watcher = self;
        self.fiber.targets.push(Some(NonNull::from(Box::leak(target))));
        self.fiber.targets.len() - 1
    }

    /// Gives a target back, unwatched, so that it can run on by itself. This machine has ended.
    pub fn release(&mut self, number: usize) -> Option<Box<Machine>> {
        // SAFETY: it came from a box, and nothing is running.
        let mut target =
            unsafe { Box::from_raw(self.fiber.targets.get_mut(number)?.take()?.as_ptr()) };
        target.fiber.watcher = null_mut();
        target.unwatch();
        Some(target)
    }

    /// A target is stopped whenever its watcher runs.
    #[inline]
    pub fn target<'a>(&mut self, number: usize) -> Option<&'a mut Machine> {
        // SAFETY: the module's invariants.
        Some(unsafe { (*self.fiber.targets.get(number)?)?.as_mut() })
    }

    pub(crate) fn target_count(&self) -> usize {
        self.fiber.targets.len()
    }

    #[inline]
    pub(crate) fn is_watched(&self) -> bool {
        !self.fiber.watcher.is_null()
    }

    /// Whether the watcher is the machine that a front end talks to.
    pub(crate) fn is_watched_from_the_top(&self) -> bool {
        // SAFETY: the module's invariants.
        self.is_watched() && !unsafe { &*self.fiber.watcher }.is_watched()
    }

    /// Lets the watcher run, until it asks for this machine again.
    #[inline(always)]
    pub(crate) fn resume_watcher(&mut self) {
        let this = escape(self);
        let request = resume(self.fiber.watcher);
        if request != this {
            std::hint::cold_path();
            self.suspend(request);
        }
    }

    /// Lets `target` run, until it resumes this machine.
    #[inline(always)]
    pub(crate) fn suspend(&mut self, target: Request) {
        // SAFETY: this runs on the machine's own coroutine, whose yielder that is.
        unsafe { &*(*escape(self)).fiber.yielder }.suspend(escape(target));
    }
}
