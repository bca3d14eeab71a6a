//! A machine: it composes the parts below it, and runs them.
//!
//! A program and its debugger are two machines that share a [`Runtime`], so neither disturbs the
//! other's counts, allocations or collections, and only one of them is rewound.
//!
//! What may be done with a machine depends on how it is held:
//!
//! | Held as | Who holds it | May |
//! |---|---|---|
//! | `&Machine` | anybody | look |
//! | [`Paused`] | its owner or its watcher | evaluate, change, rewind |
//! | [`PinnedMachine`] | its owner | run it, and give it targets |
//! | [`Call`] | a primitive that it runs | reach its targets |
//! | `Running` | its own coroutine | pass control to another machine |

mod branch;
mod delivery;
mod dispatch;
mod edit;
mod fiber;
mod history;
mod host_call;
mod linking;
mod memory;
mod paused;
mod primitive;
mod quick;
mod sampling;
mod scheduler;
mod snippets;
mod targets;
mod traps;

pub use fiber::PinnedMachine;
pub use paused::Paused;
pub use primitive::{Call, FunctionValue, Primitive, Primitives};
pub use quick::QuickCondition;
pub use sampling::{Occupation, Spell};

use crate::codec::Take;
use crate::context::Context;
use crate::evaluation::Evaluator;
use crate::events::Events;
use crate::fault::{Fault, Outcome};
use crate::heap::Heap;
use crate::host::Host;
use crate::inspect::{Inspector, MirrorKey, Mirrored, Mirrors};
use crate::interrupt::Interrupt;
use crate::replay::{Checkpoints, Log};
use crate::tasks::{MAIN, Meetings, Tasks};
use cove_lang::defs::Version;
use cove_lang::{Name, Program};
use hashbrown::HashMap;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomPinned;
use std::rc::Rc;

/// What all the machines of a process share.
pub struct Runtime {
    pub program: Rc<RefCell<Program>>,
    pub interrupt: Interrupt,
    /// What answers [`Interrupt::SHOW_TASKS`].
    pub show_tasks: Cell<Option<fn(&Machine)>>,
    /// By the names of their declarations.
    pub(crate) primitives: HashMap<&'static str, Primitive>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Collect after every allocation, so that a missed root shows at once.
    pub stress_gc: bool,
    /// Lets tasks also switch at any spawn, lock, await or host call, the same way each time.
    pub schedule_seed: Option<u64>,
    pub max_tasks: Option<u64>,
    /// In bytes of live data.
    pub max_heap: Option<usize>,
    /// Whether the code that it will run has polls, so that a computation need be stopped nowhere else.
    pub has_polls: bool,
    /// While it is watched, Ctrl-C may pause it and never ends it.
    pub outlives_watcher: bool,
}

impl Options {
    fn tasks(&self, host: &dyn Host) -> Tasks {
        let mut tasks = Tasks::idle(MAIN, self.schedule_seed);
        (tasks.has_polls, tasks.meetings) = (self.has_polls, Meetings::new(host.directs()));
        tasks
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stats {
    pub instructions: u64,
    pub allocations: u64,
    pub allocated_words: u64,
    pub collections: u64,
    pub heap_words: u64,
    pub host_calls: u64,
    pub tasks_spawned: u64,
}

/// It never moves, because its coroutine and its watcher point at it.
#[repr(C)]
pub struct Machine {
    /// First, so that the address of a machine is that of its context.
    pub(crate) context: Context,
    events: Events,
    mirrors: Mirrors,
    fiber: fiber::Fiber,
    loaded: targets::Loaded,
    bindings: linking::Bindings,
    evaluator: Evaluator,
    log: Log,
    checkpoints: Checkpoints,
    /// Set in a side branch.
    trunk: Option<Box<branch::Trunk>>,
    sampler: Option<sampling::Sampler>,
    pub runtime: Rc<Runtime>,
    pub options: Options,
    /// What the library's primitives keep for this machine.
    pub library_state: Rc<dyn Any>,
    turns_ignoring_interrupt: u32,
    _pinned: PhantomPinned,
}

impl Machine {
    /// A machine with nothing to run until it is started.
    pub fn new(
        runtime: &Rc<Runtime>,
        host: Box<dyn Host>,
        options: Options,
        library_state: Rc<dyn Any>,
    ) -> std::io::Result<PinnedMachine> {
        let mut home = Box::new_uninit();
        let fiber = fiber::Fiber::new(home.as_mut_ptr())?;
        let mut context = Context::new(
            &runtime.program,
            &dispatch::HANDLERS,
            Heap::new(options.stress_gc, options.max_heap)?,
        );
        context.tasks = options.tasks(&*host);
        let machine = Machine {
            context,
            events: Events::new(),
            mirrors: Mirrors::default(),
            fiber,
            loaded: Default::default(),
            bindings: Default::default(),
            evaluator: Evaluator::new(),
            log: Log::new(host),
            checkpoints: Checkpoints::default(),
            trunk: None,
            sampler: None,
            runtime: runtime.clone(),
            options,
            library_state,
            turns_ignoring_interrupt: 0,
            _pinned: PhantomPinned,
        };
        Ok(Box::into_pin(Box::write(home, machine)))
    }

    #[inline]
    pub fn inspect(&self) -> Inspector<'_> {
        self.events.inspect(&self.context)
    }

    pub fn mirrored(&self, key: MirrorKey) -> Option<Mirrored<'_>> {
        self.mirrors.get(self.inspect(), key)
    }

    /// Changes whenever the machine moves.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.events.epoch()
    }

    /// The tags of the clauses that wanted the last event.
    pub fn matched(&self) -> &[i64] {
        self.events.matched()
    }

    /// How many events have been counted at a site.
    pub fn count_at(&self, site_id: usize) -> u64 {
        self.events.count_at(site_id)
    }

    /// The builtin, host operation or variable that the event of this stop concerns.
    pub fn subject_name(&self) -> Option<Name> {
        self.inspect().subject_name(self.log.host())
    }

    pub fn version(&self) -> Version {
        self.context.code.version()
    }

    #[inline]
    pub fn is_evaluating(&self) -> bool {
        self.context.is_evaluating
    }

    /// The order in which the tasks have run, if that was noted and has not departed too often.
    pub fn order(&self) -> Option<&crate::Order> {
        self.context.tasks.choices.noted.as_ref()
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.context.tasks.outcome.as_ref()
    }

    /// What the entry has returned, if it has and that is a `T`. An `async` entry's task has been opened.
    pub fn result<'a, T: Take<'a>>(&'a self) -> Option<T> {
        let layouts = &self.context.layouts;
        let value = self.context.tasks.result(layouts).filter(|it| T::fits(layouts, it.layout))?;
        Some(T::take(layouts, value))
    }

    /// The fault for which the current task is unwinding.
    pub fn fault(&self) -> Option<&Rc<Fault>> {
        self.context.tasks.fault()
    }

    /// The fault that a guard of the current task last caught.
    pub fn caught(&self) -> Option<&Rc<Fault>> {
        self.context.tasks.current.caught.as_ref()
    }

    pub fn stats(&self) -> Stats {
        let Context { tasks, heap, .. } = &self.context;
        Stats {
            instructions: tasks.executed(),
            allocations: heap.allocations,
            allocated_words: heap.words_allocated(),
            collections: heap.collections,
            heap_words: heap.words_in_use() as u64,
            host_calls: self.log.host_calls(),
            tasks_spawned: tasks.spawned(),
        }
    }

    /// What the program has written, if its console is captured.
    pub fn output(&self) -> String {
        self.log.host().output()
    }

    /// It is about to move, which ends the life of its frames and mirrors.
    #[inline(always)]
    fn move_on(&mut self) {
        self.events.next_epoch();
        self.mirrors.expire();
    }

    /// The watcher has written to it.
    fn note_change(&mut self) {
        self.fiber.forget_last_request();
        self.events.forget_values();
    }

    /// The watcher has put it somewhere else.
    fn note_jump(&mut self) {
        self.move_on();
        self.note_change();
        (self.events.is_displaced, self.events.is_stopped) = (true, false);
        self.context.tasks.has_switched = true;
    }

    /// The scheduler's events take ticks, so a recorded run has them even while nobody watches.
    fn update_announcing(&mut self) {
        self.context.tasks.is_announcing =
            self.fiber.is_watched() || self.checkpoints.is_recording();
    }
}
