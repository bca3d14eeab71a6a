//! Checkpoints: images of the heap and copies of the tasks, densest near where the run stands.
//!
//! An image grows as the run overwrites what it shares with the heap. So the heap is told which images it
//! may give up to stay within the budget, and their checkpoints are dropped here afterwards.
//!
//! Invariant: a pinned checkpoint goes only with all that come before it, and never while the run is in
//! its past.

use super::Log;
use super::log::Cursor;
use super::pace::{Pace, thread_time};
use super::thinning::{Candidate, Loss, losses};
use crate::address_space::share_for_history;
use crate::context::Context;
use crate::heap::{Allowance, Heap, Image};
use crate::inspect::Stop;
use crate::tasks::Tasks;
use cove_lang::defs::Version;
use std::io;
use std::time::Duration;

/// So many are kept even if the run has yet to earn their memory.
const FEWEST: usize = 3;

#[derive(Default)]
pub(crate) struct Checkpoints {
    /// In bytes, for these and the log together. `None` while nothing is recorded.
    budget: Option<usize>,
    /// By moment.
    all: Vec<Checkpoint>,
    /// In a side branch, the images that the real run can do without. They are given up first.
    trunk: Vec<Image>,
    pace: Pace,
    /// The run's time at the last full collection, and at the last that a checkpoint was kept through.
    last_full: Duration,
    last_kept: Duration,
    /// Set when a full collection has cost the run its latest checkpoint.
    is_urgent: bool,
    /// The furthest moment that the run had reached when it was last rewound.
    pub present: u64,
    is_truncated: bool,
}

struct Checkpoint {
    moment: u64,
    /// Whether a debugger changed the run here.
    is_pinned: bool,
    /// Whether it was taken since the last full collection or rewind.
    is_recent: bool,
    /// See [`Candidate`].
    garbage: f64,
    image: Image,
    tasks: Tasks,
    task_bytes: usize,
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
    /// In bytes, if anything is recorded.
    pub fn budget(&self) -> Option<usize> {
        self.budget
    }

    pub fn is_recording(&self) -> bool {
        self.budget.is_some()
    }

    /// At most about so many bytes, or what there is room for.
    pub fn set_budget(&mut self, bytes: usize) {
        self.budget = Some(share_for_history(bytes));
    }

    pub fn clear(&mut self) {
        let (trunk, has_gone_back) = (std::mem::take(&mut self.trunk), self.pace.has_gone_back);
        *self = Checkpoints { budget: self.budget, trunk, ..Checkpoints::default() };
        self.pace.has_gone_back = has_gone_back;
    }

    /// None yet, with the same budget, which they share with these.
    pub fn branch(&self) -> Checkpoints {
        let spare =
            self.losses(self.present).into_iter().map(|it| self.all[it.index].image.clone());
        let mut branch =
            Checkpoints { budget: self.budget, trunk: spare.collect(), ..Checkpoints::default() };
        branch.pace.has_gone_back = true;
        branch
    }

    /// The moment of the first.
    pub fn start(&self) -> Option<u64> {
        self.all.iter().find(|it| !it.image.is_lost()).map(|first| first.moment)
    }

    /// Whether some before that have been dropped.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated || self.all.first().is_some_and(|first| first.image.is_lost())
    }

    /// The index of the last that is earlier than `goal`, for a replay that is to end there.
    pub fn aim_at(&mut self, goal: u64) -> Option<usize> {
        self.drop_lost();
        (self.pace.goal, self.pace.has_gone_back) = (goal, true);
        self.all.partition_point(|it| it.moment < goal).checked_sub(1)
    }

    pub fn pinned_at(&self, moment: u64) -> Option<usize> {
        self.all.iter().position(|it| it.is_pinned && it.moment == moment)
    }

    pub fn restore(
        &mut self,
        index: usize,
        context: &mut Context,
        log: &mut Log,
    ) -> io::Result<Restored> {
        let Checkpoint { moment, version, cursor, stop, .. } = self.all[index];
        self.all.iter_mut().for_each(|it| it.is_recent = false);
        self.limit_images(moment, &mut context.heap, log);
        context.heap.restore(&self.all[index].image)?;
        context.tasks = self.all[index].tasks.clone();
        log.go_back_to(cursor);
        self.pace.note_checkpoint(moment, Duration::ZERO);
        let next_change = self.all[index + 1..].iter().find(|it| it.is_pinned).map(|it| it.moment);
        let stop = Stop { place: stop.place.after_edits(&context.program()), ..stop };
        Ok(Restored { moment, version, stop, next_change })
    }

    /// The run has a new future from `now` on.
    pub fn discard_after(&mut self, now: u64) {
        self.all.truncate(self.all.partition_point(|it| it.moment <= now));
        (self.present, self.pace.goal) = (0, 0);
    }

    /// Between turns, whether one should be taken at `moment`.
    pub fn is_due(&mut self, moment: u64, context: &Context, log: &Log) -> bool {
        let (Some(budget), Context { heap, tasks, .. }) = (self.budget, context) else {
            return false;
        };
        self.pace.note_turn();
        // What the last one took says little if the stacks have grown since.
        let task_bytes = 2048 * tasks.others.len() + 8 * tasks.current.frame;
        let pages = heap.pages_written + task_bytes / 1024;
        (self.is_urgent || heap.is_stressed() || self.pace.is_due(moment, pages))
            && (task_bytes <= budget / 2 || log.bytes() > budget)
            && self.all.binary_search_by_key(&moment, |it| it.moment).is_err()
    }

    /// `stop` is the last event that was delivered. A pinned one replaces any other of its moment.
    pub fn take(
        &mut self,
        (moment, is_pinned): (u64, bool),
        (image, stop): (Image, Stop),
        context: &mut Context,
        log: &mut Log,
    ) {
        let Some(budget) = self.budget else { return };
        self.drop_lost();
        self.all.pop_if(|last| is_pinned && last.moment == moment);
        let began = thread_time();
        let task_bytes = size_of::<Checkpoint>() + context.tasks.measure(&context.code);
        let over = |all: &Checkpoints, most: usize| all.bytes(&context.heap) + task_bytes > most;
        let useful = self.pace.useful_bytes(8 * context.heap.live_words);
        // Checkpoints are cheap beside a log that is itself too large, and forgetting needs them.
        let is_log_over = log.bytes() > budget / 2;
        for Loss { index, is_harmless } in self.losses(moment) {
            let count = self.all.iter().filter(|it| !it.image.is_lost()).count();
            let is_unearned = count > FEWEST && over(self, useful);
            if !is_harmless && !is_unearned && (is_log_over || !over(self, budget - log.bytes())) {
                break;
            }
            self.all[index].image.give_up();
            self.all[index].task_bytes = 0;
        }
        self.drop_lost();
        let (live, in_use) = (context.heap.live_words as f64, context.heap.words_in_use() as f64);
        let checkpoint = Checkpoint {
            moment,
            is_pinned,
            is_recent: true,
            garbage: ((in_use - live) / (live + 1.0)).clamp(0.0, 1.0),
            image,
            tasks: context.tasks.clone(),
            task_bytes,
            version: context.code.version(),
            cursor: log.cursor,
            stop,
        };
        self.all.insert(self.all.partition_point(|it| it.moment < moment), checkpoint);
        while self.bytes(&context.heap) + log.bytes() > budget && self.forget(moment, log) {}
        self.limit_images(moment, &mut context.heap, log);
        self.pace.note_checkpoint(moment, thread_time().saturating_sub(began));
        self.is_urgent = false;
    }

    /// A checkpoint that outlives a full collection costs a copy of all that moves, and of its garbage.
    /// If such collections come too often to pay for the garbage, at most the first checkpoint since the
    /// last one stays, which has none.
    pub fn expect_full_collection(&mut self) {
        let (pace, count) = (&self.pace, self.all.len());
        let mut sizes = self.all.iter().filter(|it| it.is_recent).map(|it| it.image.pages());
        let least = sizes.next().unwrap_or(0);
        let garbage = sizes.next_back().map_or(0, |most| most.saturating_sub(least));
        let keeps_first = pace.has_paid_since(self.last_kept, least);
        let keeps_all = keeps_first && pace.has_saved_since(self.last_full, garbage);
        let (start, mut keeps_next) = (self.start(), keeps_first);
        self.all.retain_mut(|it| {
            let is_spare =
                std::mem::take(&mut it.is_recent) && !it.is_pinned && Some(it.moment) != start;
            !is_spare || std::mem::replace(&mut keeps_next, keeps_all)
        });
        self.last_kept = if keeps_first { pace.time } else { self.last_kept };
        self.last_full = pace.time;
        self.is_urgent |= self.all.len() < count;
    }

    fn task_bytes(&self) -> usize {
        self.all.iter().map(|it| it.task_bytes).sum()
    }

    fn bytes(&self, heap: &Heap) -> usize {
        heap.image_bytes() + self.task_bytes()
    }

    fn drop_lost(&mut self) {
        self.is_truncated = self.is_truncated();
        self.all.retain(|it| !it.image.is_lost());
    }

    fn losses(&self, now: u64) -> Vec<Loss> {
        // It is the one that may outlive the next full collection.
        let favoured = self.all.iter().find(|it| it.is_recent).map(|it| it.moment);
        let candidate = |&Checkpoint { moment, is_pinned, garbage, .. }: &Checkpoint| Candidate {
            moment,
            is_spare: !is_pinned,
            is_favoured: favoured == Some(moment),
            garbage,
        };
        let all: Vec<_> = self.all.iter().map(candidate).collect();
        losses(&all, now.max(self.pace.goal.min(self.present)), now.max(self.present))
    }

    /// Tells the heap what its images may take, and which to give up first.
    fn limit_images(&self, now: u64, heap: &mut Heap, log: &Log) {
        // The next checkpoint should find room.
        let all =
            (self.budget.unwrap_or(0) / 16 * 15).saturating_sub(log.bytes() + self.task_bytes());
        let needed = self.all.iter().take(1).chain(self.all.iter().filter(|it| it.is_pinned));
        needed.clone().for_each(|it| it.image.mark_needed());
        let spare = self.losses(now).into_iter().map(|it| &self.all[it.index]);
        let expendable = spare.chain(needed.filter(|_| now >= self.present));
        heap.limit_images(
            Allowance { all, spare: self.pace.most_bytes() },
            self.trunk.iter().chain(expendable.map(|it| &it.image)),
        );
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
