//! A host with no world. Its answers come from a recording, and all that it can do is print.

use std::time::{Duration, Instant};

use cove_vm::Outcome;
use cove_vm::host::{Cast, Data, Host, Operation, Progress, Reply, Ticket, WakeUp};

use super::entries::{Ending, Entries, Entry};
use super::exact::Exact;
use super::trial::Trial;
use super::{Replay, Take, describe};
use crate::hosts::{Config, Console, Hosts, deadline_fault, flush_console, operation_name};

pub(crate) struct Replayer {
    /// The record from its start, and the deadline of the run that it is of.
    entries: Entries,
    deadline: Option<Duration>,
    follower: Follower,
    screen: Screen,
    /// Since when a trial has been running on past the end of the record.
    overtime_since: Option<Instant>,
}

enum Follower {
    Exact(Exact),
    Trial(Trial),
}

/// The console, of a host that has been granted nothing else.
pub(super) struct Screen(Hosts);

impl Replayer {
    pub fn new(replay: &Replay, console: Console) -> Replayer {
        let (entries, deadline) = (replay.recording.entries(), replay.recording.header.deadline);
        let follower = match replay.is_trial {
            true => Follower::Trial(Trial::new(entries.clone())),
            false => Follower::Exact(Exact::new(replay)),
        };
        Replayer { entries, deadline, follower, screen: Screen::new(console), overtime_since: None }
    }

    /// For a what-if that starts after so many meetings of a live run, or else why there can be none.
    pub fn branching(take: &mut Take, meetings: u64, console: Console) -> Result<Replayer, String> {
        let entries = take.entries()?;
        let follower = Follower::Trial(Trial::branching(entries.clone(), meetings)?);
        Ok(Replayer {
            entries,
            deadline: None,
            follower,
            screen: Screen::new(console),
            overtime_since: None,
        })
    }

    /// Past the end of the record, a trial has as long as the whole recorded run was allowed.
    fn overdue(&mut self) -> Option<Vec<WakeUp>> {
        let is_past_the_end = matches!(&self.follower, Follower::Trial(trial) if trial.is_spent());
        let deadline = self.deadline.filter(|_| is_past_the_end)?;
        let is_overdue = self.overtime_since.get_or_insert_with(Instant::now).elapsed() > deadline;
        is_overdue.then(|| vec![WakeUp::Stop(deadline_fault(deadline))])
    }
}

impl Host for Replayer {
    fn operation(&self, name: &str) -> Option<Operation> {
        self.screen.0.operation(name)
    }

    fn call(&mut self, operation: u32, arguments: Vec<Data>, task: u64) -> Reply {
        let name = operation_name(operation);
        let reply = match &mut self.follower {
            Follower::Exact(exact) => exact.answer(task, name, &arguments),
            Follower::Trial(trial) => trial.answer(task, name, &arguments, &mut self.screen),
        };
        match reply {
            Reply::Now(_) | Reply::Later(_) if is_console(name) => {
                self.screen.write(operation, arguments).unwrap_or(reply)
            }
            _ => reply,
        }
    }

    fn wake_ups(&mut self, _idle: bool) -> Vec<WakeUp> {
        self.overdue().unwrap_or_else(|| self.screen.0.wake_ups(false))
    }

    fn directs(&self) -> bool {
        true
    }

    fn cues(&mut self, cast: &dyn Cast) -> Vec<WakeUp> {
        self.overdue().unwrap_or_else(|| match &mut self.follower {
            Follower::Exact(exact) => exact.cues(cast, &mut self.screen),
            Follower::Trial(trial) => trial.cues(cast),
        })
    }

    fn hear(&mut self, progress: Progress) {
        match (&mut self.follower, progress) {
            (_, Progress::Polls { .. }) => {}
            (Follower::Exact(exact), Progress::Meetings { task, count }) => exact.meet(task, count),
            (Follower::Trial(trial), Progress::Meetings { task, count }) => trial.meet(task, count),
            (Follower::Trial(trial), Progress::Changed { meetings }) => trial.go_back_to(meetings),
            (Follower::Exact(_), Progress::Changed { meetings }) => {
                self.follower = Follower::Trial(Trial::after(self.entries.clone(), meetings))
            }
        }
    }

    fn abandon(&mut self, _ticket: Ticket) {}

    /// Nothing is ever called off, since the record has its answer all the same.
    fn is_timer(&self, _ticket: Ticket) -> bool {
        true
    }

    fn pause(&mut self) {
        self.overtime_since = None;
    }

    fn resume(&mut self) {}

    fn finish(&mut self, outcome: Outcome) -> Outcome {
        match &mut self.follower {
            Follower::Exact(exact) => exact.finish(outcome),
            Follower::Trial(trial) => {
                trial.unasked().inspect(|it| self.screen.note(it));
                outcome
            }
        }
    }

    fn output(&self) -> String {
        self.screen.0.output()
    }
}

impl Screen {
    fn new(console: Console) -> Screen {
        Screen(Hosts::new(Config { granted: vec!["console".into()], console, ..Config::default() }))
    }

    /// Tells the user something of the replay itself.
    pub fn note(&mut self, text: &str) {
        if let Some(operation) = self.0.operation("console.eprintln") {
            self.write(operation.id, vec![Data::List(vec![Data::Text(format!("note: {text}"))])]);
        }
    }

    /// Gives a reply only if the text cannot be written.
    fn write(&mut self, operation: u32, arguments: Vec<Data>) -> Option<Reply> {
        match self.0.call(operation, arguments, 0) {
            Reply::Now(_) => None,
            // No other task may run meanwhile, so a slow reader is simply waited for.
            Reply::Later(ticket) => {
                self.0.abandon(ticket);
                flush_console().err().map(Reply::Stop)
            }
            Reply::Fault(complaint) => Some(Reply::Stop(complaint)),
            ending => Some(ending),
        }
    }
}

pub(super) fn is_console(operation: &str) -> bool {
    operation.starts_with("console.")
}

/// No host gives this ticket, so a task that has it waits for good.
pub(super) const NEVER: Reply = Reply::Later(Ticket::MAX);

/// How a replay is ended whose program would go on, at the last entry of its record.
pub(super) fn ending_at(last: &Entry) -> WakeUp {
    match last {
        Entry::End(Ending::Interrupted(signal)) => WakeUp::End(status_after(*signal)),
        Entry::End(Ending::Stopped(message)) => WakeUp::Stop(message.clone()),
        Entry::Changed(_) | Entry::Flaw(_) => WakeUp::Stop(describe::entry(last)),
        _ => WakeUp::Stop(format!("the recording ends here, where {}", describe::entry(last))),
    }
}

/// What a shell reports for a process that this signal has ended, unless that was Ctrl-C or none.
pub(super) fn status_after(signal: i32) -> Option<i32> {
    ((1..128).contains(&signal) && signal != rustix::process::Signal::INT.as_raw())
        .then(|| 128 + signal)
}
