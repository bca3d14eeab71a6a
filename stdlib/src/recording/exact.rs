//! Replays the recorded program, entry by entry.
//!
//! Invariants:
//! - Only the task that the next entry is about runs, so none can pass the point at which it was stopped.
//! - A run that does anything else than the record says is stopped there.

use std::mem::discriminant;

use cove_vm::host::{Cast, Data, Reply, Until, WakeUp};
use cove_vm::{MAIN_TASK, Outcome};

use super::entries::{Call, Ending, Entries, Entry};
use super::replayer::{NEVER, Screen, ending_at, status_after};
use super::{Replay, describe};

const DIVERGED: &str = "the replay has diverged from the recording";

pub(super) struct Exact {
    entries: Entries,
    has_polls: bool,
    /// Whether the last task has yet to be left to go on, past the end of the record.
    may_run_on: bool,
    last_task: u64,
    divergence: Option<String>,
    /// Whether the run has been told to end.
    is_over: bool,
}

impl Exact {
    pub fn new(replay: &Replay) -> Exact {
        Exact {
            entries: replay.recording.entries(),
            has_polls: replay.recording.header.has_polls,
            may_run_on: replay.runs_on,
            last_task: MAIN_TASK,
            divergence: None,
            is_over: false,
        }
    }

    pub fn cues(&mut self, cast: &dyn Cast, screen: &mut Screen) -> Vec<WakeUp> {
        let mut cues = Vec::new();
        while self.divergence.is_none() {
            let is_left_open = self.is_left_open();
            match *self.entries.peek() {
                Entry::Answer(ticket, ref mut answer) => {
                    cues.push(WakeUp::Answer(ticket, std::mem::replace(answer, Data::Unit)));
                    self.entries.next();
                    continue;
                }
                Entry::Polls { task, count } => {
                    self.entries.next();
                    cues.push(self.cue(task, Until::Polls(count)));
                }
                // An answer may be about to wake the task.
                Entry::Call(Call { task, .. }) | Entry::Meetings { task, .. }
                    if cast.can_run(task) || !cues.is_empty() =>
                {
                    cues.push(self.cue(task, Until::Meetings(self.stretch_of(task))));
                }
                ref last if last.is_last() && !cues.is_empty() => {}
                _ if is_left_open => cues.push(self.past_the_end(cast, screen)),
                _ => {
                    self.diverge("its tasks have not come as far");
                    continue;
                }
            }
            return cues;
        }
        self.is_over = true;
        vec![WakeUp::Stop(self.divergence.clone().unwrap_or_default())]
    }

    pub fn answer(&mut self, task: u64, operation: &str, arguments: &[Data]) -> Reply {
        let is_left_open = self.is_left_open();
        match self.entries.peek() {
            _ if self.divergence.is_some() => {}
            Entry::Call(it)
                if (it.task, it.operation) == (task, operation) && it.arguments == arguments =>
            {
                let reply = std::mem::replace(&mut it.reply, NEVER);
                self.entries.next();
                return reply;
            }
            _ if is_left_open => {
                self.is_over = true;
                return NEVER;
            }
            other => {
                let sides = describe::both_sides((operation, arguments), Some(other));
                self.divergence = Some(format!("{DIVERGED}, in task {task}{sides}"));
            }
        }
        self.is_over = true;
        Reply::Stop(self.divergence.clone().unwrap_or_default())
    }

    pub fn meet(&mut self, task: u64, mut count: u64) {
        while count > 0 && !self.is_left_open() {
            let left = match self.entries.peek() {
                Entry::Meetings { task: recorded, count } if *recorded == task => count,
                _ => return self.diverge(&format!("task {task} has gone on")),
            };
            let both = count.min(*left);
            (*left, count) = (*left - both, count - both);
            if *left == 0 {
                self.entries.next();
            }
        }
    }

    pub fn finish(&mut self, outcome: Outcome) -> Outcome {
        while let Entry::Polls { .. } = self.entries.peek() {
            self.entries.next();
        }
        let ending = Ending::of(&outcome);
        match self.entries.peek() {
            _ if self.is_over || matches!(outcome, Outcome::Interrupted) => return outcome,
            _ if self.divergence.is_some() => {}
            Entry::End(Ending::Unsaved(loss)) => return Outcome::Failed(loss.clone()),
            Entry::End(Ending::Interrupted(signal)) => {
                return status_after(*signal).map_or(Outcome::Interrupted, Outcome::Exited);
            }
            // A fault's words may differ from one release to the next.
            Entry::End(recorded) if discriminant(recorded) == discriminant(&ending) => {
                return outcome;
            }
            Entry::Changed(_) | Entry::Flaw(_) => return outcome,
            // A reader of the replay's own output may have left.
            _ if matches!(ending, Ending::Exited(_)) => return outcome,
            _ => self.diverge(&describe::entry(&Entry::End(ending))),
        }
        Outcome::Failed(self.divergence.clone().unwrap_or_default())
    }

    fn cue(&mut self, task: u64, until: Until) -> WakeUp {
        self.last_task = task;
        WakeUp::Cue(task, until)
    }

    /// How many meetings this task has in a row from here, as far as the file has been read.
    fn stretch_of(&self, task: u64) -> u64 {
        let meetings = self.entries.ahead.iter().map_while(|entry| match entry {
            Entry::Call(call) if call.task == task => Some(1),
            Entry::Meetings { task: recorded, count } if *recorded == task => Some(*count),
            _ => None,
        });
        meetings.fold(0, u64::saturating_add)
    }

    /// Whether the record is at its end, and the program did not end by itself.
    fn is_left_open(&mut self) -> bool {
        use Ending::{Interrupted, Stopped};
        matches!(
            self.entries.peek(),
            Entry::Changed(_) | Entry::Flaw(_) | Entry::End(Interrupted(_) | Stopped(_))
        )
    }

    fn past_the_end(&mut self, cast: &dyn Cast, screen: &mut Screen) -> WakeUp {
        let last = self.entries.peek();
        let is_place_known = self.has_polls
            && matches!(last, Entry::End(Ending::Interrupted(_) | Ending::Stopped(_)));
        if std::mem::take(&mut self.may_run_on) && !is_place_known && cast.can_run(self.last_task) {
            screen.note("the recording ends somewhere in the computation that starts here. If that never ends, Ctrl-C stops it.");
            return WakeUp::Cue(self.last_task, Until::Meetings(1));
        }
        self.is_over = true;
        ending_at(last)
    }

    fn diverge(&mut self, now: &str) {
        let recorded = describe::entry(self.entries.peek());
        self.divergence
            .get_or_insert(format!("{DIVERGED}\n  now:      {now}\n  recorded: {recorded}"));
    }
}
