//! A queue of tasks that any of them can leave, as one does that is cancelled while it waits.

use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Queue {
    /// Task numbers by place, and places by task number.
    tasks: BTreeMap<u64, u64>,
    places: BTreeMap<u64, u64>,
}

impl Queue {
    pub fn push_back(&mut self, task: u64) {
        let place = self.tasks.last_key_value().map_or(0, |(last, _)| last + 1);
        self.tasks.insert(place, task);
        self.places.insert(task, place);
    }

    pub fn front(&self) -> Option<&u64> {
        self.tasks.values().next()
    }

    pub fn remove(&mut self, task: u64) {
        if let Some(place) = self.places.remove(&task) {
            self.tasks.remove(&place);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}
