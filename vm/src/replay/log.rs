//! The log: it stands between a machine and its host, and in the past answers in the host's place.

use super::Refusal;
use super::entries::{Entry, Question};
use super::store::Store;
use crate::fault::Outcome;
use crate::host::{Data, Effect, Host, Operation, Progress, Reply, Ticket, WakeUp};
use crate::tasks::Tasks;
use std::collections::VecDeque;
use std::hash::{BuildHasher, Hasher};

pub(crate) struct Log {
    host: Box<dyn Host>,
    /// Whether the host's clock stands still.
    is_resting: bool,
    is_recording: bool,
    pub(super) cursor: Cursor,
    entries: Store,
    hasher: hashbrown::DefaultHashBuilder,
    /// The first turn that has not had its wake-ups from the host.
    live_turn: u64,
    /// Wake-ups that the host has given and the run has yet to see, each with the turn it is due.
    owed: VecDeque<(u64, WakeUp)>,
    /// The tickets that the host will never answer, each with the position at the time.
    abandoned: VecDeque<(usize, Ticket)>,
    /// Set once a replay has left its record, until the next rewind.
    has_diverged: bool,
    /// How many meetings the host has heard of.
    meetings_told: u64,
}

/// How far the run has come. A checkpoint has a copy.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// How many times the scheduler has chosen a task.
    turn: u64,
    position: usize,
    host_calls: u64,
}

impl Log {
    pub fn new(host: Box<dyn Host>) -> Log {
        Log {
            host,
            is_resting: false,
            is_recording: false,
            cursor: Cursor::default(),
            entries: Store::default(),
            hasher: Default::default(),
            live_turn: 0,
            owed: VecDeque::new(),
            abandoned: VecDeque::new(),
            has_diverged: false,
            meetings_told: 0,
        }
    }

    /// A log for another host, which takes over from here.
    pub fn branch(&mut self, host: Box<dyn Host>, tasks: &Tasks) -> Log {
        self.rest();
        Log { cursor: self.cursor, meetings_told: tasks.meetings.count, ..Log::new(host) }
    }

    /// For what a replay may ask of it too.
    pub fn host(&self) -> &dyn Host {
        &*self.host
    }

    pub fn host_calls(&self) -> u64 {
        self.cursor.host_calls
    }

    /// What it takes in memory.
    pub(super) fn bytes(&self) -> usize {
        self.entries.bytes
    }

    /// Makes this the start of the log. It records only if there is a budget for history.
    pub fn restart(&mut self, budget: Option<usize>) {
        self.entries = Store::starting_at(self.cursor.position, budget.unwrap_or(0));
        self.owed.clear();
        self.abandoned.clear();
        (self.live_turn, self.is_recording, self.has_diverged) =
            (self.cursor.turn, budget.is_some(), false);
    }

    pub(super) fn go_back_to(&mut self, cursor: Cursor) {
        (self.cursor, self.has_diverged) = (cursor, false);
    }

    pub(super) fn forget_before(&mut self, Cursor { position, .. }: Cursor) {
        self.entries.forget_before(position);
        self.abandoned.drain(..self.abandoned.partition_point(|&(at, _)| at < position));
    }

    /// Whether what the run has done from here on could be undone.
    pub fn check_discard(&self, tasks: &Tasks) -> Result<(), Refusal> {
        match self.entries.find_from(self.cursor.position, |it| it.lasting().map(String::from)) {
            Some(operation) => Err(Refusal::LastingEffect(operation)),
            None if self.abandoned.iter().any(|it| tasks.waits_for(it.1)) => {
                Err(Refusal::Abandoned)
            }
            None => Ok(()),
        }
    }

    /// Drops what the run has done from here on.
    pub fn discard_future(&mut self, tasks: &Tasks) {
        // What was awaited here, and came in the old future, will not come a second time.
        let mut awaited = VecDeque::new();
        self.entries.find_from(self.cursor.position, |entry| {
            let Entry::WakeUps(turn, wake_ups) = entry else { return None::<()> };
            awaited.extend(
                wake_ups.iter().filter(|it| is_for(tasks, it)).map(|it| (*turn, it.clone())),
            );
            None
        });
        awaited.append(&mut self.owed);
        self.owed = awaited;
        self.entries.truncate(self.cursor.position);
        (self.live_turn, self.has_diverged) = (self.cursor.turn, false);
        self.tell_meetings(tasks);
        self.meetings_told = tasks.meetings.count;
        self.host.hear(Progress::Changed { meetings: self.meetings_told });
        // A host that directs goes back too, and gives its answers again.
        self.owed.retain(|_| !tasks.meetings.is_directed);
    }

    #[inline]
    pub fn tell_meetings(&mut self, tasks: &Tasks) {
        if tasks.meetings.count > self.meetings_told {
            let (task, count) =
                (tasks.meetings.last_task, tasks.meetings.count - self.meetings_told);
            self.count_as_told(tasks);
            self.host.hear(Progress::Meetings { task, count });
        }
    }

    pub fn count_as_told(&mut self, tasks: &Tasks) {
        self.meetings_told = self.meetings_told.max(tasks.meetings.count);
    }

    pub fn tell(&mut self, progress: Progress) {
        self.host.hear(progress);
    }

    /// Stops the host's clock, until the run next needs the world.
    pub fn rest(&mut self) {
        if !std::mem::replace(&mut self.is_resting, true) {
            self.host.pause();
        }
    }

    /// See [`Host::finish`].
    pub fn finish(&mut self, outcome: Outcome) -> Outcome {
        self.host.finish(outcome)
    }

    /// Whether the log goes on from here, or the replay has left it.
    pub fn has_more(&self) -> bool {
        self.has_diverged
            || self.cursor.turn < self.live_turn
            || self.cursor.position < self.entries.end()
    }

    /// Makes a call for the current task. `name` gives the name that users know the operation by.
    pub fn call(
        &mut self,
        tasks: &Tasks,
        operation: &Operation,
        arguments: Vec<Data>,
        name: impl FnOnce() -> String,
    ) -> Reply {
        let question = self.count_call(tasks, operation, &arguments);
        let reply = self.live_host().call(operation.id, arguments, tasks.current.number);
        // A host that directs has only a record behind it.
        let lasts = operation.effect == Effect::Lasting && !tasks.meetings.is_directed;
        let name = || lasts.then(|| name().into());
        self.write(|| Entry::Reply(question, reply.clone(), name()));
        reply
    }

    /// The same, for a call that has been made before. `Err` says how the replay has left its record.
    pub fn replay_call(
        &mut self,
        tasks: &Tasks,
        operation: &Operation,
        arguments: &[Data],
        name: impl FnOnce() -> String,
    ) -> Result<Reply, String> {
        let question = self.count_call(tasks, operation, arguments);
        match self.entries.get(self.cursor.position) {
            Some(Entry::Reply(asked, reply, _)) if *asked == question => {
                let reply = reply.clone();
                self.cursor.position += 1;
                Ok(reply)
            }
            _ => Err(self.diverge(&format!("calls `{}`", name()))),
        }
    }

    /// A change in the past may have the run wait for the ticket again, so a timer is left to ring.
    pub fn abandon(&mut self, ticket: Ticket) {
        if !self.is_recording {
            self.host.abandon(ticket);
        } else if !self.host.is_timer(ticket) {
            self.host.abandon(ticket);
            self.abandoned.push_back((self.cursor.position, ticket));
        }
    }

    /// The wake-ups of this turn. If no task can run and there are none, the turn has not begun.
    /// An evaluation gets only its own, and the program's are kept for it.
    pub fn wake_ups(&mut self, tasks: &Tasks, is_evaluating: bool) -> Vec<WakeUp> {
        let (turn, idle) = (self.cursor.turn, tasks.is_idle());
        if turn < self.live_turn {
            return self.replay_turn();
        } else if self.has_more() {
            return vec![WakeUp::Stop(self.diverge("goes on without asking the host"))];
        }
        let owed = self.owed.pop_front_if(|(due, _)| !is_evaluating && (idle || *due <= turn));
        let mut wake_ups = match owed {
            Some((_, wake_up)) => vec![wake_up],
            None if tasks.needs_cue() => self.live_host().cues(tasks),
            None => self.live_host().wake_ups(idle),
        };
        if is_evaluating {
            self.owed.extend(wake_ups.extract_if(.., |it| !is_for(tasks, it)).map(|it| (0, it)));
        }
        if !wake_ups.is_empty() {
            self.write(|| Entry::WakeUps(turn, wake_ups.clone()));
        }
        self.cursor.turn += u64::from(!idle || !wake_ups.is_empty());
        self.live_turn = self.cursor.turn;
        wake_ups
    }

    fn replay_turn(&mut self) -> Vec<WakeUp> {
        let logged = match self.entries.get(self.cursor.position) {
            Some(Entry::WakeUps(due, wake_ups)) if *due == self.cursor.turn => wake_ups.clone(),
            _ => Vec::new(),
        };
        self.cursor.turn += 1;
        self.cursor.position += usize::from(!logged.is_empty());
        logged
    }

    fn count_call(&mut self, tasks: &Tasks, operation: &Operation, arguments: &[Data]) -> Question {
        self.cursor.host_calls += u64::from(operation.public_name.is_some());
        let mut hasher = self.hasher.build_hasher();
        if self.is_recording {
            arguments.iter().for_each(|argument| argument.digest(&mut hasher));
        }
        Question { operation: operation.id, arguments: hasher.finish(), clock: tasks.clock() }
    }

    fn write(&mut self, entry: impl FnOnce() -> Entry) {
        if self.is_recording {
            self.entries.push(entry());
            self.cursor.position += 1;
        }
    }

    fn live_host(&mut self) -> &mut dyn Host {
        if std::mem::take(&mut self.is_resting) {
            self.host.resume();
        }
        &mut *self.host
    }

    fn diverge(&mut self, how: &str) -> String {
        self.has_diverged = true;
        format!("the replay has diverged: it {how}, and the recorded run did not do that here")
    }
}

fn is_for(tasks: &Tasks, wake_up: &WakeUp) -> bool {
    matches!(wake_up, WakeUp::Answer(ticket, _) if tasks.waits_for(*ticket))
}
