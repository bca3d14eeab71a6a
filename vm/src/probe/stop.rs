//! Stops: an event that has happened, and the record of the last one.

use super::Probe;
use super::charts::{Charts, DETOUR, Mark};
use cove_lang::Program;
use cove_lang::event::Event;
use cove_lang::source::{SourceId, Span};

/// An event that has happened.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub event: Event,
    pub moment: u64,
    pub(super) amount: u64,
    pub(super) place: Place,
    pub(super) depth: u64,
    /// An index into the sites of the code at `place`.
    pub(super) site: Option<u32>,
    /// Even for a mark that reports its own place, and odd for one that blames a caller.
    pub(super) site_id: u32,
}

/// For an event that the scheduler raises.
pub(super) const NO_SITE_ID: u32 = u32::MAX;

/// What is known of an event before the program runs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// As the source has it.
    pub routine: u32,
    /// The one whose code this is, and which loaded code.
    pub outer_routine: u32,
    pub code: u32,
    pub pc: u32,
    pub span: Span,
    pub line: u32,
    pub is_library: bool,
}

impl Place {
    /// For an event of a task that has no frames.
    pub const NOWHERE: Place = Place {
        routine: u32::MAX,
        outer_routine: u32::MAX,
        code: u32::MAX,
        pc: 0,
        span: Span { source: SourceId(u32::MAX), start: 0, end: 0 },
        line: 0,
        is_library: false,
    };
}

impl Stop {
    /// The same, at the place where its text is now.
    pub fn after_edits(mut self, program: &Program) -> Stop {
        self.place.span = program.current_span(self.place.span);
        if let Some(source) = program.sources.get(self.place.span.source) {
            self.place.line = source.line(self.place.span.start);
        }
        self
    }
}

impl Default for Stop {
    fn default() -> Stop {
        Stop {
            event: Event::Pause,
            moment: 0,
            amount: 0,
            place: Place::NOWHERE,
            depth: 0,
            site: None,
            site_id: NO_SITE_ID,
        }
    }
}

/// The last event that was delivered.
pub(super) struct LastStop {
    moment: u64,
    depth: u64,
    /// The mark that has the rest of it, or [`NO_MARK`]. Few stops are ever looked at, and to copy
    /// each would add an eighth to the cost of an event.
    mark: u32,
    /// All of it, if no mark has.
    whole: Stop,
}

const NO_MARK: u32 = u32::MAX;

impl Default for LastStop {
    fn default() -> LastStop {
        LastStop { moment: 0, depth: 0, mark: NO_MARK, whole: Stop::default() }
    }
}

impl Mark {
    /// Whether [`Charts::stop_at`] tells all of its event.
    #[inline(always)]
    pub fn is_self_contained(&self) -> bool {
        let detailed = DETOUR | Event::Allocation.bit() | Event::ErrMade.bit() | Event::Await.bit();
        !self.is_hidden && self.bit & detailed == 0
    }
}

impl Charts {
    /// What is known of the event at a mark without looking at the run.
    #[inline(always)]
    pub fn stop_at(&self, mark: u32, moment: u64, depth: u64) -> Stop {
        let Mark { event, place, site, amount, .. } = self.marks[mark as usize];
        Stop { event, moment, amount: amount.into(), place, depth, site, site_id: 2 * mark }
    }

    /// The site id of a hidden mark, when it is blamed on the caller at `place`.
    pub fn blame(&mut self, mark: u32, place: &Place) -> u32 {
        let next = 2 * self.blames.len() as u32 + 1;
        *self.blames.entry((mark, place.code, place.pc)).or_insert(next)
    }
}

impl Probe {
    /// The last event that was delivered.
    #[inline(always)]
    pub fn stop(&self) -> Stop {
        let LastStop { moment, depth, mark, whole } = self.last;
        if mark == NO_MARK { whole } else { self.charts.stop_at(mark, moment, depth) }
    }

    /// The moment of that event.
    #[inline(always)]
    pub fn moment(&self) -> u64 {
        self.last.moment
    }

    #[inline(always)]
    pub fn set_stop(&mut self, stop: Stop) {
        (self.last.moment, self.last.mark, self.last.whole) = (stop.moment, NO_MARK, stop);
    }

    #[inline(always)]
    pub(super) fn set_stop_at(&mut self, mark: u32, moment: u64, depth: u64) {
        (self.last.moment, self.last.depth, self.last.mark) = (moment, depth, mark);
    }
}
