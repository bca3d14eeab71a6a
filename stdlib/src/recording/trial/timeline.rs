//! The run that a session has now, out of a record that also holds the futures which it has discarded.

use crate::recording::blocks::Flaw;
use crate::recording::entries::{Entries, Entry};

pub(super) struct Timeline {
    entries: Entries,
    /// For each change still to come, last first: how many meetings outlive it and all later ones.
    limits: Vec<u64>,
    meetings: u64,
}

impl Timeline {
    pub fn new(entries: Entries) -> Timeline {
        let (mut scout, mut limits) = (entries.clone(), Vec::new());
        loop {
            match scout.next_regardless() {
                Entry::Changed(meetings) => limits.insert(0, meetings),
                Entry::Flaw(_) => break,
                _ => {}
            }
        }
        (1..limits.len()).for_each(|index| limits[index] = limits[index].min(limits[index - 1]));
        Timeline { entries, limits, meetings: 0 }
    }

    /// The answers of a discarded future stay, since a wait from before it may be owed one.
    pub fn next(&mut self) -> Entry {
        loop {
            let room = self.limits.last().map_or(u64::MAX, |it| it.saturating_sub(self.meetings));
            match self.entries.next_regardless() {
                Entry::Changed(_) => _ = self.limits.pop(),
                Entry::Flaw(Flaw::CutOff) => return Entry::Flaw(Flaw::Present),
                Entry::End(_) if !self.limits.is_empty() => {}
                Entry::Call(_) | Entry::Meetings { .. } | Entry::Polls { .. } if room == 0 => {}
                Entry::Meetings { task, count } => {
                    self.meetings += count.min(room);
                    return Entry::Meetings { task, count: count.min(room) };
                }
                entry => {
                    self.meetings += u64::from(matches!(entry, Entry::Call(_)));
                    return entry;
                }
            }
        }
    }
}
