//! Marking: one bit for each word of the old space, which is set in all that the roots reach.
//!
//! The bits lie outside the objects, so marking writes to no page that an image shares.

use super::ahead::Ahead;
use super::graph::Reference;
use super::old::OldSpace;
use super::slices::Slices;
use super::{Object, Roots, Tracer};
use crate::layouts::Layouts;
use std::ops::Range;

/// A long array is searched so many bytes at a time, which keeps the list of pending objects short.
const STRIDE: u64 = 1 << 14;

pub(super) struct Marks {
    space: Range<u64>,
    /// Those past the space are clear, and there is at least one.
    bits: Vec<u64>,
    /// How many are set.
    pub live_words: usize,
}

struct Marker<'a> {
    layouts: &'a Layouts,
    marks: Marks,
    slices: Slices,
    ahead: Ahead,
    /// Marked objects, each with the address up to which it has been searched.
    pending: Vec<(Object, u64)>,
}

impl Marker<'_> {
    fn finish(&mut self) {
        loop {
            if let Some((object, from)) = self.pending.pop() {
                self.search(object, from);
            } else if let Some(reference) = self.ahead.take() {
                self.follow(reference);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn search(&mut self, object: Object, from: u64) {
        let end = object.next(self.layouts).word();
        let part = (end - object.word() > STRIDE).then_some(from..from + STRIDE);
        if from + STRIDE < end {
            self.pending.push((object, from + STRIDE));
        }
        object.each_reference(
            self.layouts,
            part.as_ref(),
            #[inline(always)]
            |reference| {
                if self.marks.space.contains(&reference.get().word())
                    && let Some(oldest) = self.ahead.add(reference)
                {
                    self.follow(oldest);
                }
            },
        );
    }

    #[inline(always)]
    fn follow(&mut self, reference: Reference) {
        if self.marks.lacks(reference.get()) && !self.slices.sets_aside(reference) {
            self.mark(reference.get());
        }
    }

    #[inline(always)]
    fn mark(&mut self, object: Object) {
        self.marks.add(object, self.layouts);
        if object.may_refer(self.layouts) {
            self.pending.push((object, object.word()));
        }
    }
}

impl Marks {
    /// Marks what the roots reach, and squeezes the buffers of which they reach little. The nursery is empty.
    pub fn of(old: &mut OldSpace, slices: Slices, layouts: &Layouts, roots: Roots) -> Marks {
        let bits = vec![0; old.words() / 64 + 1];
        let marks = Marks { space: old.base..old.top, bits, live_words: 0 };
        let mut marker =
            Marker { layouts, marks, slices, ahead: Ahead::default(), pending: Vec::new() };
        Tracer::show(layouts, roots, |root| {
            if marker.marks.lacks(root.get()) {
                marker.mark(root.get());
            }
        });
        marker.finish();
        marker.slices.squeeze(old, &mut marker.marks, layouts);
        marker.marks
    }

    #[inline(always)]
    fn index(&self, address: u64) -> usize {
        (address - self.space.start) as usize / 8
    }

    /// Whether the object is in the old space, and not yet marked.
    #[inline(always)]
    pub fn lacks(&self, object: Object) -> bool {
        self.space.contains(&object.word()) && {
            let index = self.index(object.word());
            self.bits[index / 64] >> (index % 64) & 1 == 0
        }
    }

    #[inline(always)]
    pub fn add(&mut self, object: Object, layouts: &Layouts) {
        let (first, size) = (self.index(object.word()), object.size(layouts));
        let last = first + size - 1;
        let (head, tail) = (!0 << (first % 64), !0 >> (63 - last % 64));
        match &mut self.bits[first / 64..=last / 64] {
            [only] => *only |= head & tail,
            [first, between @ .., last] => {
                (*first, *last) = (*first | head, *last | tail);
                between.fill(!0);
            }
            [] => {}
        }
        self.live_words += size;
    }

    /// The first address from `from` on whose word is live, or else is dead.
    fn find(&self, from: u64, is_live: bool) -> Option<u64> {
        let (index, flip) = (self.index(from), if is_live { 0 } else { !0 });
        let (mut group, mut bits) =
            (index / 64, (self.bits[index / 64] ^ flip) & !0 << (index % 64));
        while bits == 0 {
            group += 1;
            bits = self.bits.get(group)? ^ flip;
        }
        Some(self.space.start + 8 * (64 * group as u64 + u64::from(bits.trailing_zeros())))
    }

    /// The runs of live objects, from an address on.
    pub fn runs(&self, from: u64) -> impl Iterator<Item = Range<u64>> {
        let after = |from| {
            let start = self.find(from, true)?;
            Some(start..self.find(start, false)?)
        };
        std::iter::successors(after(from), move |run| after(run.end))
    }

    /// A function that tells how many live bytes come before an address.
    pub fn counter(&self) -> impl Fn(u64) -> u64 {
        let running = |sum: &mut u64, bits: &u64| {
            Some(std::mem::replace(sum, *sum + u64::from(bits.count_ones())))
        };
        let sums: Vec<u64> = self.bits.iter().scan(0, running).collect();
        move |address| {
            let index = self.index(address);
            let below = self.bits[index / 64] & !(!0 << (index % 64));
            8 * (sums[index / 64] + u64::from(below.count_ones()))
        }
    }
}
