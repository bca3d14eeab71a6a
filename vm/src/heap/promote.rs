//! Emptying the nursery: Cheney's breadth-first copy of what survives, to the top of the old space.
//!
//! Its cost is that of the roots, the open cards and the survivors, whatever the size of the old space.

use super::ahead::{Ahead, prefetch};
use super::barrier::CARD_BYTES;
use super::graph::Reference;
use super::{Heap, Object, Roots, Tracer};
use crate::layouts::Layouts;
use std::ops::Range;

/// What it took, in words.
pub(super) struct Work {
    pub roots: usize,
    pub survivors: usize,
}

struct Promotion<'a> {
    layouts: &'a Layouts,
    nursery: Range<u64>,
    /// Where the next survivor goes.
    top: u64,
}

impl Promotion<'_> {
    #[inline(always)]
    fn forward(&mut self, reference: Reference) {
        let young = reference.get();
        if !self.nursery.contains(&young.word()) {
            return;
        }
        if young.get(0) & 1 == 1 {
            let (copy, size) = (Object::at(self.top), young.size(self.layouts));
            copy.write(0, young.words(0, size));
            copy.settle();
            self.top += 8 * size as u64;
            young.set(0, copy.word());
        }
        reference.set(Object::at(young.get(0)));
    }
}

impl Heap {
    /// The caller then starts a new nursery.
    pub(super) fn promote(&mut self, layouts: &Layouts, roots: Roots) -> Work {
        let (nursery, start) = (self.base as u64..self.top as u64, self.old.top);
        self.old.prepare(start..start + (nursery.end - nursery.start));
        let mut promotion = Promotion { layouts, nursery, top: start };
        let roots = Tracer::show(layouts, roots, |root| promotion.forward(root));
        self.search_open_cards(&mut promotion);
        let mut next = self.old.scanned;
        while next < promotion.top {
            let object = Object::at(next);
            let size = object.size(layouts);
            self.old.note_start(object, size);
            object.each_reference(
                layouts,
                None,
                #[inline(always)]
                |it| promotion.forward(it),
            );
            next += 8 * size as u64;
        }
        self.cards.close(self.old.scanned..next);
        self.old.move_top(next);
        self.old.scanned = next;
        Work { roots, survivors: (next - start) as usize / 8 }
    }

    /// A card that has no room for a reference stays open, so a vector of numbers is searched only once.
    fn search_open_cards(&mut self, promotion: &mut Promotion) {
        let (layouts, mut ahead) = (promotion.layouts, Ahead::default());
        // The survivors will then lie in the order of the vector that holds them.
        let mut opened = std::mem::take(&mut self.cards.opened);
        opened.sort_unstable();
        for (index, &start) in opened.iter().enumerate() {
            if let Some(&soon) = opened.get(index + 4) {
                (soon..soon + CARD_BYTES).step_by(64).for_each(prefetch);
                self.old.prefetch_start(soon);
            }
            let card = start..self.old.scanned.min(start + CARD_BYTES);
            if card.is_empty() {
                continue;
            }
            let (mut object, mut has_references) = (self.old.object_before(start), false);
            while object.word() < card.end {
                object.each_reference(
                    layouts,
                    Some(&card),
                    #[inline(always)]
                    |reference| {
                        has_references = true;
                        if promotion.nursery.contains(&reference.get().word())
                            && let Some(oldest) = ahead.add(reference)
                        {
                            promotion.forward(oldest);
                        }
                    },
                );
                object = object.next(layouts);
            }
            if has_references {
                self.cards.close(card);
            }
        }
        std::iter::from_fn(|| ahead.take()).for_each(|it| promotion.forward(it));
        opened.clear();
        self.cards.opened = opened;
    }
}
