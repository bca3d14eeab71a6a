//! Meetings: the only steps of a task whose order among other tasks' steps can matter.
//!
//! A task has one when it:
//! - starts, ends, faults, or is stopped by a cancellation or a timeout;
//! - asks for a lock, or releases one;
//! - tries to spawn a child, cancels one that runs, starts to wait for one, or is done with one;
//! - enters or leaves a timeout;
//! - calls the host.
//!
//! Invariant: the order of the meetings, the host's answers, and the poll at which each task could first
//! notice a cancellation or a timeout together fix a run, whatever compiled it. Recordings hold just
//! that, so the list above is part of their format.

use super::{Phase, Task, Tasks};
use crate::host::{Cast, Until};

#[derive(Clone)]
pub(crate) struct Meetings {
    /// Of all tasks, so far.
    pub count: u64,
    /// The task that had the last.
    pub last_task: u64,
    /// The turn ends when `count` reaches this.
    limit: u64,
    /// The task that a directing host has given the turn to, until that runs out.
    pub(super) cue: Option<(u64, Until)>,
    pub is_directed: bool,
}

impl Meetings {
    pub fn new(is_directed: bool) -> Meetings {
        let limit = if is_directed { 0 } else { u64::MAX };
        Meetings { count: 0, last_task: 0, limit, cue: None, is_directed }
    }

    /// From now on, a host says whose turn it is.
    pub fn direct(&mut self) {
        (self.is_directed, self.limit) = (true, 0);
    }
}

impl Tasks {
    /// The current task has a meeting.
    #[inline]
    pub fn meet(&mut self) {
        let meetings = &mut self.meetings;
        (meetings.count, meetings.last_task) = (meetings.count + 1, self.current.number);
        self.current.polls = 0;
        if meetings.count >= meetings.limit {
            (meetings.cue, self.turn_is_over, self.attention) = (None, true, true);
        }
    }

    pub fn cue(&mut self, task: u64, until: Until) {
        let count = if let Until::Meetings(count) = until { count } else { 1 };
        self.meetings.limit = self.meetings.count.saturating_add(count);
        (self.meetings.cue, self.turn_is_over) = (Some((task, until)), true);
    }

    /// Whether a directing host must say what happens next.
    pub fn needs_cue(&self) -> bool {
        self.meetings.is_directed && self.meetings.cue.is_none_or(|(task, _)| !self.can_run(task))
    }

    /// The current task has come to its limit of polls.
    pub fn stop_at_poll(&mut self) {
        if self.meetings.cue.take_if(|(_, until)| matches!(until, Until::Polls(_))).is_some() {
            self.turn_is_over = true;
        } else if self.current.pending().is_some() {
            (self.current.at_safe_point, self.turn_is_over) = (true, true);
        } else {
            self.current.poll_limit = u64::MAX;
        }
    }
}

impl Task {
    /// How far it had come, if its turn starts in mid-computation with a reason to stop.
    pub fn polls_before_stop(&self) -> Option<u64> {
        Some(self.polls).filter(|&it| it > 0 && !self.at_safe_point && self.pending().is_some())
    }
}

impl Cast for Tasks {
    fn can_run(&self, task: u64) -> bool {
        self.get(task).is_some_and(Task::can_run)
    }

    fn next_ready(&self, after: u64) -> Option<u64> {
        let current = self.current.can_run().then_some(self.current.number);
        self.ready.iter().copied().chain(current).min_by_key(|&it| (it <= after, it))
    }

    fn has_ended(&self, task: u64) -> bool {
        task <= self.newest && self.get(task).is_none_or(|it| matches!(it.phase, Phase::Ended(_)))
    }
}
