//! Freeing the targets that a machine has loaded, once it has no more use for them.
//!
//! Cove holds a target as a number, which the collector cannot tell from any other. So that number is
//! one that a program is unlikely to have by chance, and a target stays for as long as some live word
//! equals it. A mistake can only keep a target.

use super::{Machine, PinnedMachine};
use crate::heap::Heap;
use hashbrown::HashSet;

/// The high half of a loaded target's number. The low half is its index.
const LOADED: usize = 0x7A26_E7C5 << 32;

/// About what a target takes besides its heap.
const BYTES_OF_A_MACHINE: usize = 1 << 18;

/// Targets may take this much more before they are worth a search.
const SLACK_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Loaded {
    numbers: Vec<usize>,
    /// What those that survived the last search took.
    bytes_kept: usize,
}

impl Machine {
    /// Takes `target` to watch for as long as the program has the number that this gives.
    pub(super) fn add_loaded_target(&mut self, target: PinnedMachine) -> usize {
        let is_cramped = target.context.heap.is_cramped;
        let (number, heap_bytes) =
            (self.add_target(target) | LOADED, 8 * self.context.heap.words_in_use());
        self.loaded.numbers.push(number);
        let worth_a_search = 2 * self.loaded.bytes_kept + heap_bytes + SLACK_BYTES;
        if self.weigh_loaded_targets() > worth_a_search || is_cramped {
            self.context.heap.demand_full_collection();
        }
        number
    }

    /// In bytes, after those that have ended have given back what they can.
    fn weigh_loaded_targets(&mut self) -> usize {
        let weigh = |&number: &usize| {
            let target = self.fiber.target(number)?;
            let is_over = target.outcome().is_some() && !target.checkpoints.is_recording();
            if is_over && !target.context.heap.is_shrunk() {
                target.with_roots(Heap::shrink);
            }
            let heap = &target.context.heap;
            Some(BYTES_OF_A_MACHINE + 8 * heap.words_in_use() + heap.image_bytes())
        };
        self.loaded.numbers.iter().filter_map(weigh).sum()
    }

    /// The heap has just been collected in full.
    pub(super) fn free_unreachable_targets(&mut self) {
        if self.loaded.numbers.is_empty() || self.is_evaluating() {
            return;
        }
        let (context, mut held) = (&self.context, HashSet::new());
        for words in context.tasks.stacks_in_use(&context.code).chain([context.heap.old_words()]) {
            held.extend(words.iter().map(|&it| it as usize).filter(|it| it >> 32 == LOADED >> 32));
        }
        self.loaded.numbers.retain(|number| held.contains(number) || !self.fiber.free(*number));
        self.loaded.bytes_kept = self.weigh_loaded_targets();
    }
}
