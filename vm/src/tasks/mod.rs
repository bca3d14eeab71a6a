//! Tasks, which take turns on one thread.
//!
//! Invariants:
//! - A task between two instructions is plain data: its frames are in [`Task::stack`], what it waits
//!   for is a [`Wait`], and what it must do on the way out is a list of [`Cleanup`]s.
//! - Turns end by instruction count, so the order of turns depends only on what the host answers.

mod choices;
mod locks;
mod meetings;
mod outer;
mod queue;
mod scope;
mod stack;
mod turns;
mod unwind;
mod waits;

pub use choices::{Order, Switch};
pub(crate) use meetings::Meetings;
pub(crate) use scope::{Handle, Status};
pub use stack::Variable;
pub(crate) use stack::{Activation, Origin, Stack};
pub(crate) use unwind::Progress;

use crate::code::Instruction;
use crate::fault::{Fault, Outcome, Wait};
use crate::host::{Data, Ticket};
use cove_lang::event::Event;
use cove_lang::types::Type;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// The number of the task that runs the entry.
pub const MAIN: u64 = 1;

/// The most tasks that may be alive at once, unless the run sets a lower limit.
const TASK_LIMIT: u64 = 1_000_000;

/// How many instructions a task runs before another gets a turn.
const SLICE: i64 = 10_000;

/// A main task and its descendants. An evaluation has a set of its own.
#[derive(Clone)]
pub(crate) struct Tasks {
    pub current: Task,
    pub others: BTreeMap<u64, Box<Task>>,
    /// The size of their stacks.
    others_words: usize,
    ready: VecDeque<u64>,
    /// Who waits for each ticket, or has a guard on it.
    tickets: BTreeMap<Ticket, u64>,
    /// Who waits for each `Shared`, by its serial.
    lock_queues: BTreeMap<u64, LockQueue>,
    /// Why each task that faulted did.
    faults: BTreeMap<u64, Rc<Fault>>,
    main: u64,
    newest: u64,
    /// Spawned, and neither awaited nor left behind by their scope.
    alive: u64,
    pub fuel: i64,
    /// The count of instructions at which the fuel runs out.
    horizon: u64,
    /// How many events have happened that no instruction accounts for.
    pub ticks: u64,
    /// Such events, about the current task, that have yet to be raised; each with its amount.
    pub announcements: VecDeque<(Event, u64)>,
    /// Whether such events are queued at all. They take ticks, so it holds for a whole recording.
    pub is_announcing: bool,
    /// The tickets that nobody waits for any more, of which the host has yet to be told.
    pub abandoned: Vec<Ticket>,
    /// Set whenever another task becomes the current one.
    pub has_switched: bool,
    pub choices: choices::Choices,
    /// Set by a primitive that needs the scheduler before the next instruction.
    pub attention: bool,
    pub turn_is_over: bool,
    pub outcome: Option<Outcome>,
    pub meetings: Meetings,
    /// Whether the code has polls. If so, a computation is stopped nowhere else.
    pub has_polls: bool,
}

#[derive(Clone, Default)]
struct LockQueue {
    holder: u64,
    waiters: queue::Queue,
}

#[derive(Clone)]
pub(crate) struct Task {
    pub number: u64,
    pub parent: u64,
    pub stack: Stack,
    /// The instruction that is next, or that waits or has faulted. Past the bottom once the task has ended.
    pub ip: *const Instruction,
    /// Where the innermost frame starts in the stack.
    pub frame: usize,
    pub depth: u64,
    pub edge: Edge,
    /// While this is the current task, the machine's counts less its own; otherwise its own.
    tally: Tally,
    /// The `Task<T>` that stands for it, or zero for a main task.
    handle: u64,
    /// Variables that lie beneath the first frame.
    outer_variables: Vec<outer::OuterVariable>,
    /// The offset just past them, where the first frame's header is and its result will be.
    base: usize,
    result_type: Type,
    pub is_async: bool,
    pub phase: Phase,
    /// Whether it stands where a cancellation or a timeout may stop it.
    pub at_safe_point: bool,
    has_started: bool,
    /// How many polls it has passed since its last meeting, and the count at which it leaves the loop.
    pub polls: u64,
    pub poll_limit: u64,
    cancel_requested: bool,
    /// The outermost guard whose ticket has been answered.
    rung: Option<Ticket>,
    pub wait: Option<Wait>,
    /// The host's answer to the call that waited.
    pub answer: Option<Data>,
    pub cleanups: Vec<Cleanup>,
    /// The `Shared` that unwinding last gave back, or zero.
    pub unlocked: u64,
    /// The fault that a guard last caught.
    pub caught: Option<Rc<Fault>>,
    pub origin: Option<Rc<Origin>>,
}

#[derive(Clone)]
pub(crate) enum Phase {
    Running,
    /// In a primitive that had to wait, and is to be called again.
    InPrimitive,
    Unwinding(Progress),
    Ended(Status),
}

/// The last step from one instruction to another that anybody took note of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Edge {
    /// The id of the instruction.
    pub from: u32,
    /// The task's instruction count just after that. At any other count this record is stale.
    pub arrival: u64,
    /// The words that the task had allocated before it.
    pub words_before: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub instructions: u64,
    pub allocations: u64,
    pub words: u64,
}

#[derive(Clone)]
pub(crate) struct Cleanup {
    /// The frame that it belongs to.
    frame: usize,
    pub duty: Duty,
}

#[derive(Clone)]
pub(crate) enum Duty {
    Scope(scope::Children),
    /// The cell, and the offset of the variable that has its value meanwhile.
    Lock {
        cell: u64,
        variable: Option<usize>,
    },
    Guard(Guard),
}

/// Where unwinding ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    Until(Ticket),
    Faults,
    Cancellation,
}

impl Tally {
    #[inline]
    fn less(self, other: Tally) -> Tally {
        Tally {
            instructions: self.instructions.wrapping_sub(other.instructions),
            allocations: self.allocations.wrapping_sub(other.allocations),
            words: self.words.wrapping_sub(other.words),
        }
    }
}

impl Tasks {
    /// With a main task that has yet to be given something to do.
    pub fn idle(main: u64, schedule_seed: Option<u64>) -> Tasks {
        Tasks {
            current: Task::new(main, 0),
            others: BTreeMap::new(),
            others_words: 0,
            ready: VecDeque::new(),
            tickets: BTreeMap::new(),
            lock_queues: BTreeMap::new(),
            faults: BTreeMap::new(),
            main,
            newest: main,
            alive: 0,
            fuel: 0,
            horizon: 0,
            ticks: 0,
            announcements: VecDeque::new(),
            is_announcing: false,
            abandoned: Vec::new(),
            has_switched: false,
            choices: choices::Choices::seeded(schedule_seed),
            attention: false,
            turn_is_over: false,
            outcome: Some(Outcome::Finished),
            meetings: Meetings::new(false),
            has_polls: false,
        }
    }

    /// Forgets the last run, but for its counts and the main task's outer variables.
    pub fn reset(&mut self) {
        if let Some(main) = self.others.remove(&self.main) {
            self.current = *main;
        }
        self.others.clear();
        self.others_words = 0;
        self.ready.clear();
        self.tickets.clear();
        self.lock_queues.clear();
        self.announcements.clear();
        self.current.clear_frames();
        (self.alive, self.turn_is_over, self.outcome) = (0, self.meetings.is_directed, None);
        self.refuel(SLICE);
    }

    /// How many instructions have run.
    #[inline]
    pub fn executed(&self) -> u64 {
        self.horizon.wrapping_sub(self.fuel as u64)
    }

    /// How many instructions the current task has run.
    #[inline]
    pub fn executed_by_current(&self) -> u64 {
        self.executed().wrapping_sub(self.current.tally.instructions)
    }

    /// Moves on with every instruction, and with every event that lies between instructions.
    #[inline]
    pub fn clock(&self) -> u64 {
        self.executed() + self.ticks
    }

    fn refuel(&mut self, fuel: i64) {
        (self.horizon, self.fuel) = (self.executed() + fuel as u64, fuel);
    }

    /// Has the scheduler raise an event about the current task, before anything else happens.
    pub fn announce(&mut self, event: Event, amount: u64) {
        if self.is_announcing {
            self.announcements.push_back((event, amount));
            self.attention = true;
        }
    }

    pub fn spawned(&self) -> u64 {
        self.newest - self.main
    }

    pub fn get(&self, number: u64) -> Option<&Task> {
        if number == self.current.number {
            Some(&self.current)
        } else {
            self.others.get(&number).map(|it| &**it)
        }
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut Task> {
        if number == self.current.number {
            return Some(&mut self.current);
        }
        self.others.get_mut(&number).map(|it| &mut **it)
    }

    /// In ascending order.
    pub fn numbers(&self) -> Vec<u64> {
        let mut numbers: Vec<u64> = self.others.keys().copied().collect();
        numbers
            .insert(numbers.partition_point(|&it| it < self.current.number), self.current.number);
        numbers
    }

    /// In ascending order.
    pub fn all(&self) -> impl Iterator<Item = &Task> {
        self.numbers().into_iter().filter_map(|number| self.get(number))
    }

    /// The id of the instruction that the current task has just come from, if that was noted.
    #[inline(always)]
    pub fn came_from(&self) -> Option<u32> {
        let edge = &self.current.edge;
        (edge.arrival == self.executed_by_current()).then_some(edge.from)
    }
}

impl Task {
    fn new(number: u64, parent: u64) -> Task {
        Task {
            number,
            parent,
            stack: Stack::default(),
            ip: Instruction::NOWHERE,
            frame: 0,
            depth: 0,
            edge: Edge::default(),
            tally: Tally::default(),
            handle: 0,
            outer_variables: Vec::new(),
            base: 0,
            result_type: Type::UNIT,
            is_async: false,
            phase: Phase::Ended(Status::Cancelled),
            at_safe_point: parent != 0,
            has_started: parent == 0,
            polls: 0,
            poll_limit: u64::MAX,
            cancel_requested: false,
            rung: None,
            wait: None,
            answer: None,
            cleanups: Vec::new(),
            unlocked: 0,
            caught: None,
            origin: None,
        }
    }

    pub fn clear_frames(&mut self) {
        (self.ip, self.frame, self.depth) = (Instruction::NOWHERE, self.base, 0);
        (self.cancel_requested, self.rung, self.wait, self.answer) = (false, None, None, None);
        self.edge = Edge::default();
        self.cleanups.clear();
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running)
    }

    pub fn can_run(&self) -> bool {
        self.wait.is_none() && !matches!(self.phase, Phase::Ended(_))
    }
}
