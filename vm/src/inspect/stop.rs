//! Stops: an event that has happened, with its place and its moment.

use super::call_of;
use super::frames::routine_of;
use cove_lang::Program;
use cove_lang::event::Event;
use cove_lang::ir::{Code, Position, Visibility};
use cove_lang::source::{SourceId, Span};

/// A moment is `clock << TICK | ordinal`. Ordinals are even, which leaves room for an edit between two.
pub(crate) const TICK: u32 = 16;

/// The ordinal of the event at an instruction's first site.
pub(crate) const FIRST_SITE_ORDINAL: u16 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub event: Event,
    pub moment: u64,
    pub amount: u64,
    pub place: Place,
    pub depth: u64,
    /// An index into the compiler's sites of the code that the task is in.
    pub site: Option<u32>,
    /// Even for a site that reports its own place, and odd for one that reports a caller's.
    pub site_id: u32,
}

/// What is known of an event before the program runs.
#[derive(Clone, Copy)]
pub(crate) struct Place {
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

    /// `index` is that of `code` among the loaded code.
    pub fn of(program: &Program, code: &Code, index: u32, pc: u32, position: Position) -> Place {
        let (routine, visibility) = routine_of(program, call_of(code, position).0);
        let place = Place {
            routine: routine.0,
            outer_routine: routine_of(program, code.instance).0.0,
            code: index,
            pc,
            span: position.span,
            line: 0,
            is_library: visibility != Visibility::User,
        };
        place.after_edits(program)
    }

    /// The same, where its text is now.
    pub fn after_edits(self, program: &Program) -> Place {
        let span = program.current_span(self.span);
        let line = program.sources.get(span.source).map_or(0, |source| source.line(span.start));
        Place { span, line, ..self }
    }
}

impl Stop {
    /// The site id of an event that the scheduler raises.
    pub const NO_SITE_ID: u32 = u32::MAX;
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
            site_id: Stop::NO_SITE_ID,
        }
    }
}
