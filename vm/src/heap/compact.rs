//! Compacting the old space: what is marked slides down over what is not, and keeps its order.
//!
//! It needs no second space. Long-lived data sinks to the bottom and then stays where it is, so images
//! go on sharing it.

use super::graph::Reference;
use super::marks::Marks;
use super::old::OldSpace;
use super::{Object, Roots, Tracer};
use crate::layouts::Layouts;
use std::ops::Range;

/// Where the objects that move go.
struct Slide<F> {
    from: Range<u64>,
    /// Where an object would go that had no live bytes before it.
    origin: u64,
    live_before: F,
}

impl<F: Fn(u64) -> u64> Slide<F> {
    #[inline(always)]
    fn destination(&self, reference: Reference) -> Option<Object> {
        let address = reference.get().word();
        self.from.contains(&address).then(|| Object::at(self.origin + (self.live_before)(address)))
    }

    #[inline(always)]
    fn follow(&self, reference: Reference) {
        if let Some(to) = self.destination(reference) {
            reference.set(to);
        }
    }
}

impl OldSpace {
    /// Leaves up to `spared` dead words among the oldest objects, rather than move all that follows them.
    pub fn compact(&mut self, marks: &Marks, spared: usize, layouts: &Layouts, roots: Roots) {
        let (moving, live_before) = (self.end_of_fixed(marks, spared, layouts), marks.counter());
        let (from, origin) = (moving..self.top, moving - live_before(moving));
        let slide = Slide { from, origin, live_before };
        self.top = origin + 8 * marks.live_words as u64;
        self.scanned = self.top;
        if self.top == moving {
            return;
        }
        Tracer::show(layouts, roots, |root| slide.follow(root));
        for object in objects_in(self.base..moving, layouts) {
            object.each_reference(
                layouts,
                None,
                #[inline(always)]
                |reference| {
                    if let Some(to) = slide.destination(reference) {
                        self.prepare(reference.address()..reference.address() + 8);
                        reference.set(to);
                    }
                },
            );
        }
        self.prepare(moving..self.top);
        let mut next = moving;
        for run in marks.runs(moving) {
            let (words, start) = ((run.end - run.start) as usize / 8, next);
            let distance = (run.start - start) as usize / 8;
            Object::at(start).words_mut(0, distance + words).copy_within(distance.., 0);
            next += run.end - run.start;
            for object in objects_in(start..next, layouts) {
                object.settle();
                self.note_start(object, object.size(layouts));
                object.each_reference(
                    layouts,
                    None,
                    #[inline(always)]
                    |it| slide.follow(it),
                );
            }
        }
    }

    /// The end of the objects that stay where they are. The gaps between them are filled.
    fn end_of_fixed(&mut self, marks: &Marks, spared: usize, layouts: &Layouts) -> u64 {
        let (mut end, mut dead) = (self.base, 0);
        for run in marks.runs(self.base) {
            dead += (run.start - end) as usize / 8;
            if dead > spared {
                break;
            }
            self.fill_gap(end..run.start, layouts);
            end = run.end;
        }
        end
    }
}

/// The objects that lie end to end at these addresses.
#[inline(always)]
pub(super) fn objects_in(addresses: Range<u64>, layouts: &Layouts) -> impl Iterator<Item = Object> {
    let mut next = addresses.start;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let object = (next < addresses.end).then(|| Object::at(next))?;
            next = object.next(layouts).word();
            Some(object)
        },
    )
}
