//! Runs a changed program against a record.
//!
//! The turn goes to the task whose next entry is earliest, of those that can run. So a program that has
//! not changed is replayed exactly, and one that has keeps the recorded order wherever it can.
//!
//! Invariant: no answer is made up. A question gets the answer that the same task got to the same
//! question, in the same order, or the run stops.

mod queues;
mod roles;
mod timeline;

use cove_vm::host::{Cast, Data, Reply, Until, WakeUp, is_evaluation};

use super::describe::{self, both_sides};
use super::entries::{Call, Entries, Entry};
use super::replayer::{NEVER, Screen, ending_at};
use queues::{Position, Queues};
use roles::{Role, depends_on_files, usual_reply};
use timeline::Timeline;

/// How many entries an output is looked for in. Beyond that it counts as new.
const LOOKAHEAD: usize = 1_000;
/// After so many turns that use up no entry, the task may be spinning on another, so all get turns.
const PATIENCE: u32 = 1_000;

pub(super) struct Trial {
    queues: Queues,
    /// Whether to tell of what is written or sent just as it was recorded, too.
    shows_all_output: bool,
    idle_turns: u32,
    last_task: u64,
    /// The count of meetings at which the console's text first differed, and at which a file's did.
    printed_otherwise: Option<u64>,
    wrote_otherwise: Option<u64>,
    /// The first question that came after its task's last entry: when, from which task, and the fault.
    unanswered: Option<(u64, u64, String)>,
}

impl Trial {
    pub fn new(mut entries: Entries) -> Trial {
        Trial::of(Queues::new(|| entries.next(), 0))
    }

    /// For a what-if that starts after so many meetings of a session's own record.
    pub fn branching(entries: Entries, meetings: u64) -> Result<Trial, String> {
        let mut timeline = Timeline::new(entries);
        let queues = Queues::new(|| timeline.next(), meetings);
        match queues.meetings() == meetings {
            true => Ok(Trial { shows_all_output: true, ..Trial::of(queues) }),
            false => Err(describe::entry(&queues.last)),
        }
    }

    fn of(queues: Queues) -> Trial {
        Trial {
            queues,
            shows_all_output: false,
            idle_turns: 0,
            last_task: 0,
            printed_otherwise: None,
            wrote_otherwise: None,
            unanswered: None,
        }
    }

    /// For a run that has followed the record exactly through so many meetings.
    pub fn after(entries: Entries, meetings: u64) -> Trial {
        let mut trial = Trial::new(entries);
        while let left @ 1.. = meetings.saturating_sub(trial.queues.meetings()) {
            let Some(task) = trial.queues.tasks().next() else { break };
            match trial.head(task) {
                Some(&Entry::Meetings { count, .. }) => trial.meet(task, count.min(left)),
                head => trial.queues.pass(task, 1, matches!(head, Some(Entry::Call(_))).into()),
            }
        }
        trial.queues.pass(0, 0, meetings.saturating_sub(trial.queues.meetings()));
        trial
    }

    /// Whether every entry has been used up or passed over.
    pub fn is_spent(&self) -> bool {
        self.queues.tasks().next().is_none()
    }

    /// At the end of the run, says what the recorded one asked that this has not, if anything.
    pub fn unasked(&self) -> Option<String> {
        let is_question = |it: &&Entry| matches!(it, Entry::Call(call) if Role::of(call.operation) == Role::Question);
        let mut left = self.queues.unused().filter(is_question);
        let first = describe::entry(left.next()?);
        Some(format!(
            "{} recorded question(s) were never asked, as where {first}",
            1 + left.count()
        ))
    }

    pub fn go_back_to(&mut self, meetings: u64) {
        if let Some(task) = self.queues.undo_to(meetings) {
            self.meet(task, meetings.saturating_sub(self.queues.meetings()));
        }
        self.printed_otherwise.take_if(|at| *at >= meetings);
        self.wrote_otherwise.take_if(|at| *at >= meetings);
        self.unanswered.take_if(|(at, ..)| *at >= meetings);
    }

    pub fn cues(&mut self, cast: &dyn Cast) -> Vec<WakeUp> {
        self.idle_turns = self.idle_turns.saturating_add(1);
        loop {
            let is_due = |&task: &u64| match self.head(task) {
                Some(Entry::Answer(..)) => true,
                _ => cast.has_ended(task) || cast.can_run(task) && self.idle_turns < PATIENCE,
            };
            let due = self.queues.tasks().find(is_due);
            if let Some(task) = due {
                match self.cue(task, cast) {
                    Some(cue) => return vec![cue],
                    None => continue,
                }
            } else if let Some(task) = cast.next_ready(self.last_task) {
                self.last_task = task;
                return vec![WakeUp::Cue(task, Until::Meetings(1))];
            }
            // Every task waits. One of them may no longer do what stands before its answer.
            let is_stuck = |&task: &u64| !matches!(self.head(task), Some(Entry::Call(_)));
            let stuck = self.queues.tasks().find(is_stuck);
            match stuck {
                Some(task) => self.queues.pass(task, 1, 0),
                None => return vec![self.ending()],
            }
        }
    }

    /// What a task's next entry calls for, unless it has ended before that.
    fn cue(&mut self, task: u64, cast: &dyn Cast) -> Option<WakeUp> {
        let cue = match self.head(task)? {
            _ if cast.has_ended(task) => {
                self.queues.set_aside(task);
                return None;
            }
            Entry::Answer(ticket, answer) => WakeUp::Answer(*ticket, answer.clone()),
            Entry::Polls { count, .. } => WakeUp::Cue(task, Until::Polls(*count)),
            Entry::Meetings { count, .. } => {
                let left = count - self.queues.position(task).used;
                return Some(WakeUp::Cue(task, Until::Meetings(left)));
            }
            _ => return Some(WakeUp::Cue(task, Until::Meetings(1))),
        };
        self.pass(task, 1, 0);
        Some(cue)
    }

    /// Nothing can run, and the record has nothing more to say.
    fn ending(&mut self) -> WakeUp {
        match &self.unanswered {
            None => ending_at(&self.queues.last),
            // The fault belongs to whichever task has the turn.
            Some((_, task, _)) if *task != self.last_task => {
                self.last_task = *task;
                WakeUp::Cue(*task, Until::Polls(0))
            }
            Some((.., fault)) => WakeUp::Stop(fault.clone()),
        }
    }

    /// Uses up as many recorded meetings, if they come next or after lines that are no longer printed.
    pub fn meet(&mut self, task: u64, count: u64) {
        let (from, mut left) = (self.queues.position(task), count);
        let mut to = from;
        for (index, entry) in (from.index..).zip(self.queues.ahead(task)) {
            match entry {
                Entry::Meetings { count, .. } if left > 0 => {
                    let used = if index == from.index { from.used } else { 0 };
                    let both = left.min(count - used);
                    let is_spent = used + both == *count;
                    to = Position {
                        index: index + usize::from(is_spent),
                        used: if is_spent { 0 } else { used + both },
                    };
                    left -= both;
                }
                Entry::Call(call)
                    if left > 0
                        && index < to.index + LOOKAHEAD
                        && Role::of(call.operation) == Role::Print => {}
                _ => break,
            }
        }
        if left < count {
            self.idle_turns = 0;
        }
        self.queues.move_to(task, to, count);
    }

    pub fn answer(
        &mut self,
        task: u64,
        operation: &str,
        arguments: &[Data],
        screen: &mut Screen,
    ) -> Reply {
        let role = Role::of(operation);
        if is_evaluation(task) {
            return match role {
                Role::Print | Role::Formality => usual_reply(operation, arguments),
                _ => Reply::Fault(format!(
                    "a replay has no world, so `{operation}` cannot be called"
                )),
            };
        }
        let now = self.queues.meetings();
        let found = self.find(task, role, operation, arguments);
        let passed = found.as_ref().map_or(0, |(index, _)| index + 1);
        let is_same = found.as_ref().is_some_and(|(_, it)| it.arguments == arguments);
        self.note_outputs_passed(task, passed.saturating_sub(1), screen);
        let recorded = found.map(|(_, call)| call);
        let sides = |recorded: Option<Entry>| both_sides((operation, arguments), recorded.as_ref());
        let reply = match (role, recorded) {
            (Role::Question, Some(_))
                if self.wrote_otherwise.is_some() && depends_on_files(operation) =>
            {
                let call = describe::call(operation, arguments);
                Reply::Stop(format!(
                    "the recording cannot answer {call}, since files have been written differently"
                ))
            }
            (Role::Pause, Some(recorded)) => recorded.reply,
            (Role::Output, Some(recorded)) if is_same && self.shows_all_output => {
                let call = describe::call(operation, arguments);
                screen.note(&format!("task {task} would call {call}, as it did"));
                recorded.reply
            }
            (_, Some(recorded)) if is_same => recorded.reply,
            (Role::Question | Role::Pause, _) => {
                let next = self.next_call(task, |it| matches!(it, Role::Question | Role::Pause));
                let is_past_the_end = next.is_none();
                let fault = format!("the recording cannot answer task {task}{}", sides(next));
                if !is_past_the_end {
                    return Reply::Stop(fault);
                }
                // The other tasks may yet have something to show.
                self.unanswered.get_or_insert((now, task, fault));
                NEVER
            }
            (Role::Print, _) if self.printed_otherwise.is_none() => {
                self.printed_otherwise = Some(now);
                let next = self.next_call(task, |_| true);
                screen.note(&format!(
                    "from here on, the output differs from the recording{}",
                    sides(next)
                ));
                usual_reply(operation, arguments)
            }
            (Role::Output, recorded) => {
                self.note_output(operation, now);
                let next = recorded.map(Entry::Call).or_else(|| self.next_call(task, |_| true));
                screen.note(&format!(
                    "task {task} would write or send something else{}",
                    sides(next)
                ));
                usual_reply(operation, arguments)
            }
            _ => usual_reply(operation, arguments),
        };
        self.pass(task, passed, 1);
        reply
    }

    /// The recorded call that stands for this one, and how far ahead it is. No question is passed over.
    fn find(
        &self,
        task: u64,
        role: Role,
        operation: &str,
        arguments: &[Data],
    ) -> Option<(usize, Call)> {
        let must_find = matches!(role, Role::Question | Role::Pause);
        for (index, entry) in self.queues.ahead(task).enumerate() {
            match entry {
                _ if index > LOOKAHEAD && !must_find => break,
                Entry::Call(call) if call.operation == operation => {
                    if call.arguments == arguments || !matches!(role, Role::Print | Role::Question)
                    {
                        return Some((index, call.clone()));
                    } else if role == Role::Question {
                        break;
                    }
                }
                Entry::Call(call) => match (role, Role::of(call.operation)) {
                    (_, Role::Print) => {}
                    (Role::Print, _) | (_, Role::Question) => break,
                    (Role::Formality, Role::Output | Role::Pause) | (Role::Output, Role::Pause) => {
                        break;
                    }
                    _ => {}
                },
                // The same line may well be printed again later.
                _ if role == Role::Print => break,
                _ => {}
            }
        }
        None
    }

    fn note_outputs_passed(&mut self, task: u64, count: usize, screen: &mut Screen) {
        let output = |entry: &Entry| match entry {
            Entry::Call(it) if Role::of(it.operation) == Role::Output => {
                Some((it.operation, describe::call(it.operation, &it.arguments)))
            }
            _ => None,
        };
        for (operation, call) in
            Vec::from_iter(self.queues.ahead(task).take(count).filter_map(output))
        {
            self.note_output(operation, self.queues.meetings());
            screen.note(&format!("task {task} no longer calls {call}"));
        }
    }

    fn note_output(&mut self, operation: &str, now: u64) {
        if operation.starts_with("files.") {
            self.wrote_otherwise.get_or_insert(now);
        }
    }

    fn next_call(&self, task: u64, wanted: fn(Role) -> bool) -> Option<Entry> {
        let is_wanted =
            |it: &&Entry| matches!(it, Entry::Call(call) if wanted(Role::of(call.operation)));
        self.queues.ahead(task).find(is_wanted).cloned()
    }

    fn head(&self, task: u64) -> Option<&Entry> {
        self.queues.ahead(task).next()
    }

    fn pass(&mut self, task: u64, entries: usize, meetings: u64) {
        if entries > 0 {
            self.idle_turns = 0;
        }
        self.queues.pass(task, entries, meetings);
    }
}
