//! How often to take checkpoints, and how much memory they have a use for.
//!
//! Both go by the time that the run has taken, so that recording costs a few percent of it at most.

use std::time::{Duration, Instant};

/// So a short rewind replays for about this long.
const LEAST_INTERVAL: Duration = Duration::from_millis(4);

/// The run gets this many times as long as is spent on its checkpoints.
const THRIFT: u32 = 25;

/// To copy a page of the heap, or as much of the stacks.
const PAGE_TIME: Duration = Duration::from_nanos(300);

/// A turn that seems longer has most likely waited, for the host or at a prompt.
const LONGEST_TURN: Duration = Duration::from_millis(50);

/// What checkpoints may take at the start, and how much more for each second of the run. Memory that
/// is used for the first time is slow, and a short run is quickly replayed.
const BYTES_FOR_A_SECOND: f64 = (32 << 20) as f64;

/// The closest that a checkpoint on the way to a goal comes to the last: 100,000 instructions.
const LEAST_APPROACH: u64 = 100_000 << crate::inspect::TICK;

#[derive(Default)]
pub(super) struct Pace {
    last_turn: Option<Instant>,
    /// The time that the run has taken, replays included.
    pub time: Duration,
    /// That time, and the moment, when a checkpoint was last taken or restored.
    last: (Duration, u64),
    /// How long it took to copy the tasks.
    last_cost: Duration,
    /// The moment that the last rewind was for.
    pub goal: u64,
}

impl Pace {
    pub fn note_turn(&mut self) {
        let now = Instant::now();
        let last = self.last_turn.replace(now).unwrap_or(now);
        self.time += (now - last).min(LONGEST_TURN);
    }

    pub fn note_checkpoint(&mut self, moment: u64, cost: Duration) {
        (self.last, self.last_cost) = ((self.time, moment), cost);
    }

    /// Whether the run has paid for the last checkpoint, which has cost it so many pages, or is closing
    /// in on its goal. A checkpoint there makes the next step back short.
    pub fn is_due(&self, moment: u64, pages: usize) -> bool {
        let (time, distance) = (self.last.0, moment.saturating_sub(self.last.1));
        let has_paid = self.time >= time + LEAST_INTERVAL.max(self.last_cost * THRIFT)
            && self.has_paid_since(time, pages);
        let left = self.goal.checked_sub(moment);
        has_paid || left.is_some_and(|left| distance / 32 >= left && distance >= LEAST_APPROACH)
    }

    /// Whether the run has earned the copying of so many pages since that time.
    pub fn has_paid_since(&self, time: Duration, pages: usize) -> bool {
        self.time >= time + PAGE_TIME * THRIFT * pages as u32
    }

    pub fn useful_bytes(&self) -> usize {
        (BYTES_FOR_A_SECOND * (1.0 + self.time.as_secs_f64())) as usize
    }
}
