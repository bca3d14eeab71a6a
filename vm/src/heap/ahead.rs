//! A short queue of references, which gives their objects time to arrive from memory.
//!
//! Waiting for each object in turn would be most of the cost of a collection.

use super::graph::Reference;

const LENGTH: usize = 32;

/// Starts to bring in the memory at an address, which may be any number.
#[inline(always)]
pub(super) fn prefetch(_address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it has no effect but on time.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address as *const i8);
    }
}

#[derive(Default)]
pub(super) struct Ahead {
    references: [Option<Reference>; LENGTH],
    /// How many have been added, and how many taken.
    added: usize,
    taken: usize,
}

impl Ahead {
    /// Starts to fetch the object. If the queue was full, gives the reference that has waited longest.
    #[inline(always)]
    pub fn add(&mut self, reference: Reference) -> Option<Reference> {
        prefetch(reference.get().word());
        let oldest = if self.added - self.taken == LENGTH { self.take() } else { None };
        self.references[self.added % LENGTH] = Some(reference);
        self.added += 1;
        oldest
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<Reference> {
        let oldest = self.references[self.taken % LENGTH].take()?;
        self.taken += 1;
        Some(oldest)
    }
}
