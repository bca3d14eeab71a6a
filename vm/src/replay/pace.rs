//! How often to take checkpoints, and how much memory they have a use for.
//!
//! Both go by the processor time that the run has taken, so that recording costs a few percent of it at most.

use std::time::{Duration, Instant};

/// So a short rewind replays for about this long.
const LEAST_INTERVAL: Duration = Duration::from_millis(4);

/// The run gets this many times as long as is spent on its checkpoints.
const THRIFT: u32 = 25;

/// To copy a page of the heap, or as much of the stacks.
const PAGE_TIME: Duration = Duration::from_nanos(300);

/// Asking for the processor's time takes a system call, so it is asked for only this often.
const PRECISION: Duration = Duration::from_millis(1);

/// How fast the memory of checkpoints may grow. Memory that is used for the first time is slow, and a
/// short run is quickly replayed.
const BYTES_FOR_A_SECOND: f64 = (32 << 20) as f64;

/// The closest that a checkpoint on the way to a goal comes to the last: 100,000 instructions.
const LEAST_APPROACH: u64 = 100_000 << crate::inspect::TICK;

#[derive(Default)]
pub(super) struct Pace {
    /// When the processor's time was last asked for, and what it was.
    last_asked: Option<(Instant, Duration)>,
    /// The time that the run has taken, replays included.
    pub time: Duration,
    /// That time, and the moment, when a checkpoint was last taken or restored.
    last: (Duration, u64),
    /// How long it took to copy the tasks.
    last_cost: Duration,
    /// The moment that the last rewind was for, or zero.
    pub goal: u64,
    pub has_gone_back: bool,
}

impl Pace {
    pub fn note_turn(&mut self) {
        if self.last_asked.is_none_or(|(at, _)| at.elapsed() >= PRECISION) {
            let time = thread_time();
            let last = self.last_asked.replace((Instant::now(), time));
            self.time += last.map_or(Duration::ZERO, |(_, last)| time.saturating_sub(last));
        }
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

    /// Whether it has earned the memory for them too.
    pub fn has_saved_since(&self, time: Duration, pages: usize) -> bool {
        (self.time - time).as_secs_f64() * BYTES_FOR_A_SECOND >= 4096.0 * pages as f64
    }

    /// What the checkpoints that are kept may take: enough for about one copy of the heap a second.
    pub fn useful_bytes(&self, heap_bytes: usize) -> usize {
        let rate = (1.25 * heap_bytes as f64).clamp(BYTES_FOR_A_SECOND / 4.0, BYTES_FOR_A_SECOND);
        self.earned(rate, 0.5)
    }

    /// What they may take while the latest grows.
    pub fn most_bytes(&self) -> usize {
        self.earned(2.0 * BYTES_FOR_A_SECOND, 0.1)
    }

    /// Once somebody has gone back, checkpoints are worth any amount.
    fn earned(&self, rate: f64, seconds_ahead: f64) -> usize {
        let bytes = rate * (self.time.as_secs_f64() + seconds_ahead);
        if self.has_gone_back { usize::MAX } else { bytes as usize }
    }
}

/// It leaves out waiting: for the host, at a prompt, or for a busy processor.
pub(super) fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
