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
//! down to the loop in [`Machine::run`].
//!
//! Invariants:
//! - A watcher owns its targets, so the pointers between them never dangle.
//! - No borrow of a machine lasts across a switch. Only a [`Running`] can switch, and it lends the
//!   machine out for less long than that, so the compiler sees to this.

use super::{Machine, Paused};
use crate::events::{Clause, Request};
use crate::fault::Outcome;
use crate::heap::{Array, Object};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::ptr::{NonNull, null, null_mut};

/// Address space only. The compiler runs on this stack too, at a function's first call.
const STACK_BYTES: usize = 128 << 20;

pub type PinnedMachine = Pin<Box<Machine>>;

/// The machine to run next, or null when the one that [`Machine::run`] was called on has ended.
type Next = *mut Machine;

pub(super) struct Fiber {
    /// In a box of its own, since it is borrowed for as long as the machine runs.
    coroutine: NonNull<Coroutine<(), Next, ()>>,
    yielder: *const Yielder<(), Next>,
    watcher: *mut Machine,
    /// By the low halves of their numbers.
    targets: Vec<Option<PinnedMachine>>,
    /// The target that has run last. Its coroutine may be the one that resumed this machine's.
    last_moved: Next,
    /// What this machine last asked, and of which target; unless something has happened since that
    /// would make the same request mean something else.
    last_request: (Request, *mut Machine),
}

impl Fiber {
    /// For the machine that is being built at this address.
    pub fn new(machine: *mut Machine) -> std::io::Result<Fiber> {
        let coroutine =
            Coroutine::with_stack(DefaultStack::new(STACK_BYTES)?, move |yielder, ()| {
                // SAFETY: nothing can resume a machine before it has been built.
                let mut machine = unsafe { Running::new(machine) };
                machine.fiber.yielder = yielder;
                loop {
                    machine.schedule();
                    machine.finish_host();
                    if machine.fiber.is_watched() {
                        machine.notify_end()
                    } else {
                        machine.suspend(null_mut())
                    }
                }
            });
        Ok(Fiber {
            coroutine: Box::leak(Box::new(coroutine)).into(),
            yielder: null(),
            watcher: null_mut(),
            targets: Vec::new(),
            last_moved: null_mut(),
            last_request: Default::default(),
        })
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        !self.watcher.is_null()
    }

    /// Whether the watcher is the machine that a front end talks to.
    pub fn is_watched_from_the_top(&self) -> bool {
        // SAFETY: the module's invariants.
        self.is_watched() && !unsafe { &*self.watcher }.fiber.is_watched()
    }

    /// How many it has ever had.
    pub fn target_count(&self) -> usize {
        self.targets.len()
    }

    /// A target is stopped whenever its watcher runs.
    #[inline]
    pub fn target(&mut self, number: usize) -> Option<&mut Machine> {
        self.targets.get_mut(number as u32 as usize)?.as_mut().map(unpinned)
    }

    /// Drops a target, unless it has run last. Tells whether it has.
    pub fn free(&mut self, number: usize) -> bool {
        let last_moved = self.last_moved;
        self.targets[number as u32 as usize]
            .take_if(|it| !std::ptr::eq(&**it, last_moved))
            .is_some()
    }

    pub fn forget_last_request(&mut self) {
        self.last_request = Default::default();
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no coroutine is running while its machine's owner is dropped.
        drop(unsafe { Box::from_raw(self.coroutine.as_ptr()) });
    }
}

fn unpinned(machine: &mut PinnedMachine) -> &mut Machine {
    // SAFETY: no `&mut Machine` leaves this crate, and nothing in it moves a machine.
    unsafe { machine.as_mut().get_unchecked_mut() }
}

/// Runs a machine until it asks for another.
#[inline(always)]
fn resume(machine: *mut Machine) -> Next {
    // SAFETY: only a suspended machine is ever asked for: those that are active lie between the
    // one that asks and `run`, and each catches a request for itself on the way down.
    let coroutine = unsafe { &mut *(*machine).fiber.coroutine.as_ptr() };
    coroutine.resume(()).as_yield().unwrap_or(null_mut())
}

impl Machine {
    /// Runs until the main task has ended.
    pub fn run(self: &mut PinnedMachine) -> Outcome {
        let mut next: Next = unpinned(self);
        while !next.is_null() {
            next = resume(next);
        }
        self.outcome().cloned().unwrap_or(Outcome::Interrupted)
    }

    pub fn paused<'a>(self: &'a mut PinnedMachine) -> Paused<'a> {
        Paused(unpinned(self))
    }

    /// Takes `target` to watch, and gives its number.
    pub fn adopt(self: &mut PinnedMachine, target: PinnedMachine) -> usize {
        unpinned(self).add_target(target)
    }

    /// Gives a target back, unwatched, so that it can run on by itself.
    pub fn release(self: &mut PinnedMachine, number: usize) -> Option<PinnedMachine> {
        let fiber = &mut unpinned(self).fiber;
        fiber.forget_last_request();
        let mut released = fiber.targets.get_mut(number)?.take()?;
        let target = unpinned(&mut released);
        Paused(target).leave_branch();
        target.fiber.watcher = null_mut();
        target.events.watch_for(&target.context, &[]);
        target.update_announcing();
        Some(released)
    }

    pub fn target(&self, number: usize) -> Option<&Machine> {
        self.fiber.targets.get(number as u32 as usize)?.as_deref()
    }

    pub(super) fn add_target(&mut self, mut adopted: PinnedMachine) -> usize {
        let target = unpinned(&mut adopted);
        target.fiber.watcher = self;
        target.events.arm_new_code(&target.context, target.log.host());
        target.update_announcing();
        self.fiber.targets.push(Some(adopted));
        self.fiber.targets.len() - 1
    }
}

/// A machine, to the code that runs it. It is no reference, since the watcher borrows the machine at
/// every stop.
pub(super) struct Running(*mut Machine);

impl Deref for Running {
    type Target = Machine;

    #[inline(always)]
    fn deref(&self) -> &Machine {
        // SAFETY: see `new`.
        unsafe { &*self.0 }
    }
}

impl DerefMut for Running {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Machine {
        // SAFETY: see `new`.
        unsafe { &mut *self.0 }
    }
}

impl Running {
    /// # Safety
    ///
    /// The machine is not borrowed while this is in use. Unless it is evaluating, and so never switches,
    /// the caller runs on its coroutine.
    #[inline(always)]
    pub unsafe fn new(machine: *mut Machine) -> Running {
        Running(machine)
    }

    #[inline(always)]
    pub fn as_ptr(&mut self) -> *mut Machine {
        self.0
    }

    /// Lets the watcher run, until it asks for this machine again.
    #[inline(always)]
    pub fn resume_watcher(&mut self) {
        let next = resume(self.fiber.watcher);
        if next != self.0 {
            std::hint::cold_path();
            self.suspend(next);
        }
    }

    /// Runs a target until it raises an event that the mask wants, or ends, and has it fill the slots.
    /// False if it cannot be moved now.
    #[inline(always)]
    pub fn advance(&mut self, request: Request) -> bool {
        let Machine { fiber, context, runtime, .. } = &mut **self;
        let Some(target) = fiber.target(request.target as usize).filter(|_| !context.is_evaluating)
        else {
            return false;
        };
        let mask = Clause::from_words(Array(Object::at(request.mask)).elements(Clause::WORDS));
        target.events.request = request;
        target.move_on();
        target.events.watch_for(&target.context, mask);
        let has_paused = runtime.interrupt.peek(!0) != 0 && target.pause_at_once();
        let target: Next = target;
        fiber.forget_last_request();
        if !has_paused {
            (fiber.last_request, fiber.last_moved) = ((request, target), target);
            self.suspend(target);
        }
        true
    }

    /// Does as [`Running::advance`] if the request is the last one again, as it is in a monitor's loop.
    /// A signal then waits for the end of either machine's turn.
    #[inline(always)]
    pub fn advance_as_before(&mut self, request: Request) -> bool {
        let (last, target) = self.fiber.last_request;
        if request != last {
            std::hint::cold_path();
            return false;
        }
        // SAFETY: no mask is at zero, so this is one of the machine's targets.
        unsafe { &mut *target }.move_on();
        self.suspend(target);
        true
    }

    /// Lets another machine run, until it resumes this one.
    #[inline(always)]
    fn suspend(&mut self, next: Next) {
        // SAFETY: this runs on the machine's own coroutine, whose yielder that is.
        unsafe { &*self.fiber.yielder }.suspend(next);
    }
}
