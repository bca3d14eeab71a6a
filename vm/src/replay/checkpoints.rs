//! Checkpoints: copies of the heap and the tasks, which are densest near the present.

use super::Log;
use super::log::Cursor;
use crate::address_space::share_for_history;
use crate::context::Context;
use crate::heap::Image;
use crate::inspect::Stop;
use crate::tasks::Tasks;
use cove_lang::defs::Version;
use std::time::{Duration, Instant};

/// More than this many bring little, as they are spaced more widely the further off they are.
const MOST_CHECKPOINTS: usize = 64;

/// So a short rewind replays for about this long.
const LEAST_INTERVAL: Duration = Duration::from_millis(2);

/// The run gets this many times as long as a checkpoint took before the next, and at least so long
/// for each byte that the next will copy.
const THRIFT: u32 = 30;
const NANOSECONDS_PER_BYTE: u64 = 3;

#[derive(Default)]
pub(crate) struct Checkpoints {
    /// In bytes, for these and the log together. `None` while nothing is recorded.
    budget: Option<usize>,
    /// By moment.
    all: Vec<Checkpoint>,
    /// Copying into pages that have been used is many times faster than into fresh ones.
    spare: Option<Image>,
    last_taken: Option<Instant>,
    last_cost: Duration,
    /// When the run will have paid for the last copy into fresh pages.
    pages_paid_at: Option<Instant>,
    /// The furthest moment that the run had reached when it was last rewound.
    pub present: u64,
    is_truncated: bool,
}

struct Checkpoint {
    moment: u64,
    /// Whether a debugger changed the run here.
    is_pinned: bool,
    bytes: usize,
    image: Image,
    tasks: Tasks,
    version: Version,
    cursor: Cursor,
    stop: Stop,
}

/// What the machine must take up besides, once its heap and tasks have been restored.
pub(crate) struct Restored {
    pub moment: u64,
    pub version: Version,
    pub stop: Stop,
    /// The moment of the next pinned checkpoint.
    pub next_change: Option<u64>,
}

impl Checkpoints {
    pub fn is_recording(&self) -> bool {
        self.budget.is_some()
    }

    /// At most about so many bytes, or what there is room for.
    pub fn set_budget(&mut self, bytes: usize) {
        self.budget = Some(share_for_history(bytes));
    }

    pub fn clear(&mut self) {
        self.spare = self.all.pop().map(|checkpoint| checkpoint.image).or(self.spare.take());
        self.all.clear();
        (self.present, self.is_truncated) = (0, false);
    }

    /// The moment of the first.
    pub fn start(&self) -> Option<u64> {
        self.all.first().map(|first| first.moment)
    }

    /// Whether some before that have been dropped.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// The index of the last that is earlier than `moment`.
    pub fn before(&self, moment: u64) -> Option<usize> {
        self.all.partition_point(|it| it.moment < moment).checked_sub(1)
    }

    pub fn pinned_at(&self, moment: u64) -> Option<usize> {
        self.all.iter().position(|it| it.is_pinned && it.moment == moment)
    }

    pub fn restore(&mut self, index: usize, context: &mut Context, log: &mut Log) -> Restored {
        let Checkpoint { moment, version, cursor, stop, ref image, ref tasks, .. } =
            self.all[index];
        context.heap.restore(image);
        context.tasks = tasks.clone();
        log.go_back_to(cursor);
        // Checkpoints soon after this one make the next step back short.
        (self.last_taken, self.last_cost, self.pages_paid_at) =
            (Some(Instant::now()), Duration::ZERO, None);
        let next_change = self.all[index + 1..].iter().find(|it| it.is_pinned).map(|it| it.moment);
        let stop = Stop { place: stop.place.after_edits(&context.program()), ..stop };
        Restored { moment, version, stop, next_change }
    }

    /// The run has a new future from `now` on.
    pub fn discard_after(&mut self, now: u64) {
        self.all.truncate(self.all.partition_point(|it| it.moment <= now));
        self.present = 0;
    }

    /// Whether one should be taken at `moment`, as enough time has passed to pay for it.
    pub fn is_due(&mut self, moment: u64, context: &Context, log: &Log) -> bool {
        let (Some(budget), Some(last)) = (self.budget, self.last_taken) else { return false };
        let tasks = &context.tasks;
        let bytes =
            8 * context.heap.words_in_use() + 2048 * tasks.others.len() + 8 * tasks.current.frame;
        // What the last one took says little if the heap has grown since.
        let expected = Duration::from_nanos(NANOSECONDS_PER_BYTE * bytes as u64);
        last.elapsed() >= LEAST_INTERVAL.max(expected).max(self.last_cost * THRIFT)
            && (bytes <= budget / 2 || log.bytes > budget)
            && self.all.binary_search_by_key(&moment, |it| it.moment).is_err()
            && self.find_pages(moment)
    }

    /// `stop` is the last event that was delivered. A pinned one replaces any other of its moment.
    pub fn take(
        &mut self,
        moment: u64,
        is_pinned: bool,
        stop: Stop,
        context: &Context,
        log: &mut Log,
    ) {
        let Some(budget) = self.budget else { return };
        self.all.pop_if(|last| is_pinned && last.moment == moment);
        let (began, stacks) = (Instant::now(), context.tasks.measure(&context.code));
        let needed = stacks + 8 * context.heap.words_in_use();
        // Checkpoints are cheap beside a log that is itself too large, and forgetting needs them.
        let is_log_over = log.bytes > budget / 2;
        while (self.all.len() >= MOST_CHECKPOINTS
            || self.bytes() + log.bytes + needed > budget && !is_log_over)
            && self.thin(moment)
        {}
        let mut image = self.spare.take().unwrap_or_default();
        let used = image.bytes();
        while context.heap.save(&mut image).is_err() {
            if self.thin(moment) {
                self.spare = None;
                continue;
            }
            // With no memory for it, there is no going back past a change.
            self.all.retain(|_| !is_pinned);
            self.is_truncated |= self.all.is_empty();
            self.last_taken = Some(began);
            return;
        }
        let (is_fresh, bytes) = (image.bytes() > 2 * used, stacks + image.bytes());
        let (tasks, version, cursor) = (context.tasks.clone(), context.code.version(), log.cursor);
        let checkpoint =
            Checkpoint { moment, is_pinned, bytes, image, tasks, version, cursor, stop };
        self.all.insert(self.all.partition_point(|it| it.moment < moment), checkpoint);
        while self.bytes() + log.bytes > budget
            && (is_log_over || !self.thin(moment))
            && self.forget(moment, log)
        {}
        let (ended, cost) = (Instant::now(), began.elapsed());
        self.last_taken = Some(ended);
        if is_fresh {
            self.pages_paid_at = Some(ended + cost * THRIFT);
        } else {
            self.last_cost = cost;
        }
    }

    fn bytes(&self) -> usize {
        self.all.iter().map(|checkpoint| checkpoint.bytes).sum()
    }

    /// Drops the checkpoint whose loss matters least to someone at `now`.
    fn thin(&mut self, now: u64) -> bool {
        let moment =
            |index: usize| self.all.get(index).map_or(now.max(self.present), |it| it.moment);
        let loss = |index: usize| {
            let gap = moment(index + 1).saturating_sub(moment(index - 1)) as f64;
            gap / (moment(index).abs_diff(now) as f64 + 1.0)
        };
        let candidates = (1..self.all.len()).filter(|&index| !self.all[index].is_pinned);
        let Some(index) = candidates.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) else {
            return false;
        };
        self.spare = Some(self.all.remove(index).image);
        true
    }

    /// Whether a checkpoint at `now` can have pages. While fresh ones are too dear, the newest
    /// checkpoint gives up its own, so that there is always one close behind the present.
    fn find_pages(&mut self, now: u64) -> bool {
        if self.spare.is_some() || self.pages_paid_at.is_none_or(|time| time <= Instant::now()) {
            return true;
        }
        let can_move = now >= self.present && self.all.len() > 1;
        self.spare = self.all.pop_if(|it| can_move && !it.is_pinned).map(|it| it.image);
        self.spare.is_some()
    }

    /// Drops the oldest stretch of the run.
    fn forget(&mut self, now: u64, log: &mut Log) -> bool {
        let Some(next) = self.all.get(1).filter(|it| it.moment <= now) else { return false };
        log.forget_before(next.cursor);
        self.all.remove(0);
        self.is_truncated = true;
        true
    }
}
