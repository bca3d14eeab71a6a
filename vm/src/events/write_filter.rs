//! Passing over the writes that cannot concern a watched location, without leaving the dispatch loop.
//!
//! Any write to a vector, or through a `var` parameter, might change a location, so all their sites are
//! armed. Nearly all turn out to be to something else. An instruction that is armed for nothing but such
//! sites gets a handler that looks at what is written, and traps only if that lies near a location.
//!
//! Invariant: a write that is passed over is one that [`Events::track`] would do nothing about.

use super::Events;
use super::cache::Entry;
use super::sites::Site;
use crate::code::Handler;
use crate::context::Context;
use crate::heap::{Object, Vector};
use crate::value::Value;
use cove_lang::event::Event;
use cove_lang::ir::{Home, SiteKind, SubjectWords, Word};

/// An instruction can have the site of the write before it, and that of its own on the edge after it.
#[derive(Clone, Copy)]
pub(super) struct WriteFilter {
    plain: Handler,
    first: Test,
    second: Test,
}

/// How to tell, before an instruction runs, whether one of its sites needs the trap.
#[derive(Clone, Copy)]
enum Test {
    Nothing,
    /// One element of a vector is replaced.
    Element {
        vector: u16,
        index: u16,
    },
    /// A vector or a builder is written in any other way.
    Object {
        slot: u16,
    },
    /// Words are assigned through a `var` parameter.
    Via {
        address: u16,
        offset: u16,
        width: u16,
    },
    /// The site is on an edge into the instruction. The one at its other end has made the real test, and
    /// has noted the edge if that held.
    Arrival {
        from: u32,
    },
}

impl Test {
    fn slots(self) -> impl Iterator<Item = u16> {
        let slots = match self {
            Test::Element { vector, index } => [Some(vector), Some(index)],
            Test::Object { slot } | Test::Via { address: slot, .. } => [Some(slot), None],
            Test::Nothing | Test::Arrival { .. } => [None, None],
        };
        slots.into_iter().flatten()
    }
}

impl Events {
    /// Gives an instruction a filter, if it is armed for nothing but writes that can be tested.
    pub(super) fn add_write_filter(&mut self, context: &Context, id: u32) -> bool {
        let filter = self.write_filter(context, id);
        filter.inspect(|&it| self.write_filters.set(id, self.masks.generation, it)).is_some()
    }

    fn write_filter(&self, context: &Context, id: u32) -> Option<WriteFilter> {
        let (here, (code, pc)) = (&self.sites.instructions[id as usize], context.code.locate(id));
        let written = context.code.compiled(code).instrs[pc as usize].writes();
        let site = |&number: &u32| &self.sites.all[number as usize];
        let own = here.covered.iter().map(site).map(|site| {
            let test = self.test_of(context, site)?;
            Some(site.from.map_or(test, |from| Test::Arrival { from }))
        });
        let outgoing =
            here.outgoing.iter().map(site).filter(|it| self.masks.covers(it)).map(|site| {
                let is_settled = |it: &Test| it.slots().all(|slot| !written.contains(&slot.into()));
                self.test_of(context, site).filter(is_settled)
            });
        let mut tests = own.chain(outgoing);
        let (first, second) = (tests.next()??, tests.next().unwrap_or(Some(Test::Nothing))?);
        tests.next().is_none().then_some(WriteFilter { plain: here.plain, first, second })
    }

    /// `None` unless the site is a write that is wanted only for what it may change.
    fn test_of(&self, context: &Context, site: &Site) -> Option<Test> {
        let compiled = &context.code.compiled(site.place.code).sites[site.index? as usize];
        let SiteKind::Event { subject: Some(subject), .. } = &compiled.kind else { return None };
        if !site.event.is_write() || self.masks.covering(site).any(|it| it.location < 0) {
            return None;
        }
        let layout = context.layouts.get(subject.ty);
        match &subject.words {
            &SubjectWords::At(Home::Via { address, offset }) => {
                Some(Test::Via { address, offset, width: layout.words as u16 })
            }
            SubjectWords::Scattered(words) if Value::has_identity(layout) => {
                match (site.event, &words[..]) {
                    (Event::VectorSet, &[Word::Slot(vector), Word::Slot(index)]) => {
                        Some(Test::Element { vector, index })
                    }
                    (_, &[Word::Slot(slot), ..]) => Some(Test::Object { slot }),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The handler that runs the instruction with this id, unless its trap is needed. `slot` reads its frame.
    #[inline(always)]
    pub fn pass_over_writes(
        &self,
        context: &Context,
        id: u32,
        slot: impl Fn(u16) -> u64 + Copy,
    ) -> Option<Handler> {
        let Entry { generation, value: filter } = self.write_filters.get(id)?;
        let is_far = self.is_unchanged_since(*generation, context)
            && !self.is_near(context, &filter.first, slot)
            && !self.is_near(context, &filter.second, slot);
        is_far.then_some(filter.plain)
    }

    #[inline(always)]
    fn is_near(&self, context: &Context, test: &Test, slot: impl Fn(u16) -> u64) -> bool {
        match *test {
            Test::Nothing => false,
            Test::Element { vector, index } => {
                let serial = Vector(Object::at(slot(vector))).serial();
                self.tracking.is_near(serial, Some(slot(index) as usize))
            }
            Test::Object { slot: object } => {
                Object::at(slot(object)).serial().is_none_or(|it| self.tracking.is_near(it, None))
            }
            Test::Via { address, offset, width } => {
                let start = slot(address) as usize + usize::from(offset);
                self.tracking
                    .is_near_words(&context.tasks.current, start..start + usize::from(width))
            }
            Test::Arrival { from } => context.tasks.came_from() == Some(from),
        }
    }
}
