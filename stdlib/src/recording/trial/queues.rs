//! A record, dealt out into one queue for each task, so that each can go through its own at its own pace.
//!
//! Invariant: every move can be undone, back to any count of meetings.

use std::collections::{BTreeSet, HashMap};

use cove_vm::host::{Data, Reply};

use crate::recording::blocks::Flaw;
use crate::recording::entries::Entry;

/// They are all held in memory.
const MOST_ENTRIES: usize = 20_000_000;

pub(super) struct Queues {
    by_task: HashMap<u64, Queue>,
    /// For each task that has entries left: the place of the next in the whole record, and the task.
    heads: BTreeSet<(usize, u64)>,
    /// The entry that the record ends with.
    pub last: Entry,
    /// How many meetings the run has had.
    meetings: u64,
    journal: Vec<Move>,
}

#[derive(Default)]
struct Queue {
    /// Each with its place in the whole record.
    entries: Vec<(usize, Entry)>,
    position: Position,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub index: usize,
    /// How many of the meetings at `index` have been had.
    pub used: u64,
}

struct Move {
    task: u64,
    from: Position,
    meetings_before: u64,
}

impl Queues {
    /// Leaves out what comes before so many meetings are over. If the record is shorter, `meetings` is less.
    pub fn new(mut next: impl FnMut() -> Entry, from: u64) -> Queues {
        let (mut by_task, mut owners) = (HashMap::<u64, Queue>::new(), HashMap::new());
        let (mut last, mut meetings, mut place) = (Entry::Flaw(Flaw::TooLong), 0, 0);
        while place < MOST_ENTRIES {
            let (mut entry, mut is_over) = (next(), meetings < from);
            let task = match &mut entry {
                Entry::Call(call) => {
                    owners.extend(ticket_in(call.operation, &call.reply).map(|it| (it, call.task)));
                    meetings += u64::from(is_over);
                    call.task
                }
                Entry::Meetings { task, count } => {
                    let passed = (from - meetings).min(*count);
                    (meetings, *count) = (meetings + passed, *count - passed);
                    is_over = *count == 0;
                    *task
                }
                Entry::Polls { task, .. } => *task,
                Entry::Answer(ticket, _) if let Some(owner) = owners.remove(ticket) => owner,
                Entry::Answer(..) => continue,
                Entry::End(_) | Entry::Changed(_) | Entry::Flaw(_) => {
                    last = entry;
                    break;
                }
            };
            if !is_over {
                by_task.entry(task).or_default().entries.push((place, entry));
                place += 1;
            }
        }
        let heads = by_task.iter().map(|(&task, queue)| (queue.entries[0].0, task)).collect();
        Queues { by_task, heads, last, meetings, journal: Vec::new() }
    }

    pub fn meetings(&self) -> u64 {
        self.meetings
    }

    /// The tasks that have entries left, the one with the earliest first.
    pub fn tasks(&self) -> impl Iterator<Item = u64> {
        self.heads.iter().map(|&(_, task)| task)
    }

    pub fn position(&self, task: u64) -> Position {
        self.by_task.get(&task).map(|queue| queue.position).unwrap_or_default()
    }

    /// What is left of a task's queue.
    pub fn ahead(&self, task: u64) -> impl Iterator<Item = &Entry> {
        let rest = self.by_task.get(&task).map(|queue| &queue.entries[queue.position.index..]);
        rest.into_iter().flatten().map(|(_, entry)| entry)
    }

    /// What is left of all the queues, by task.
    pub fn unused(&self) -> impl Iterator<Item = &Entry> {
        BTreeSet::from_iter(self.by_task.keys().copied())
            .into_iter()
            .flat_map(|task| self.ahead(task))
    }

    /// Takes a task that has ended out of [`Queues::tasks`], with whatever entries it has left.
    pub fn set_aside(&mut self, task: u64) {
        let position = self.position(task);
        self.move_to(task, position, 0);
        self.heads.remove(&(self.by_task[&task].entries[position.index].0, task));
    }

    /// Passes so many of a task's entries, while the run has so many meetings.
    pub fn pass(&mut self, task: u64, entries: usize, meetings: u64) {
        let from = self.position(task);
        let to = Position { index: from.index + entries, used: 0 };
        self.move_to(task, if entries == 0 { from } else { to }, meetings);
    }

    pub fn move_to(&mut self, task: u64, to: Position, meetings: u64) {
        self.journal.push(Move { task, from: self.position(task), meetings_before: self.meetings });
        self.meetings += meetings;
        self.place(task, to);
    }

    /// Undoes moves until the run has had no more than so many meetings. Gives the task of the last.
    pub fn undo_to(&mut self, meetings: u64) -> Option<u64> {
        let mut task = None;
        while let Some(last) =
            self.journal.pop_if(|it| self.meetings > meetings || it.meetings_before == meetings)
        {
            (self.meetings, task) = (last.meetings_before, Some(last.task));
            self.place(last.task, last.from);
        }
        task
    }

    fn place(&mut self, task: u64, position: Position) {
        let Some(queue) = self.by_task.get_mut(&task) else { return };
        let head = |index: usize| queue.entries.get(index).map(|&(place, _)| (place, task));
        head(queue.position.index).map(|old| self.heads.remove(&old));
        self.heads.extend(head(position.index));
        queue.position = position;
    }
}

/// The ticket that a reply gives its task: one to wait for, or that of an alarm.
fn ticket_in(operation: &str, reply: &Reply) -> Option<u64> {
    match reply {
        Reply::Later(ticket) => Some(*ticket),
        Reply::Now(Data::Case(0, ok))
            if operation == "clock.setAlarm"
                && let [Data::List(alarm)] = &ok[..]
                && let [Data::Int(ticket), _] = alarm[..] =>
        {
            Some(ticket.cast_unsigned())
        }
        _ => None,
    }
}
