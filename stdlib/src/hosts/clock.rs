//! The `clock` module. Times are nanoseconds, as in a Cove `Duration`.

use std::time::Duration;

use cove_vm::host::{Data, Reply};

use super::data::{Outcome, done, refusal};
use super::waits::Waits;

pub(super) enum Clock {
    Real,
    /// Virtual time, which only sleeping moves.
    Fake {
        now: i64,
    },
}

impl Clock {
    pub fn now(&self, waits: &Waits) -> i64 {
        match self {
            Clock::Real => waits.now().as_nanos().try_into().unwrap_or(i64::MAX),
            Clock::Fake { now } => *now,
        }
    }

    pub fn sleep(&mut self, waits: &mut Waits, span: i64) -> Reply {
        match (self, duration(span, "a sleep duration")) {
            (_, Err(message)) => refusal(message),
            (Clock::Real, Ok(span)) => {
                let ticket = waits.ticket();
                waits.answer_after(ticket, span, done());
                Reply::Later(ticket)
            }
            (Clock::Fake { now }, Ok(_)) => {
                *now = now.saturating_add(span);
                Reply::Now(done())
            }
        }
    }

    /// Gives an `Alarm`.
    pub fn set_alarm(&self, waits: &mut Waits, limit: i64) -> Outcome<Vec<i64>> {
        duration(limit, "a timeout")?;
        Ok(vec![waits.ticket().cast_signed(), self.now(waits).saturating_add(limit)])
    }

    /// A fake never rings it.
    pub fn start_alarm(&self, waits: &mut Waits, ticket: i64, due: i64) {
        if let Clock::Real = self {
            waits.answer_at(
                ticket.cast_unsigned(),
                Duration::from_nanos(due.cast_unsigned()),
                Data::Unit,
            );
        }
    }

    pub fn slept_past(&self, due: i64) -> bool {
        matches!(self, Clock::Fake { now } if *now > due)
    }

    /// Whether the timer repeats.
    pub fn start_timer(&self, period: i64) -> Outcome<bool> {
        duration(period, "a timer period").map(|_| matches!(self, Clock::Real))
    }
}

fn duration(nanos: i64, what: &str) -> Outcome<Duration> {
    let nanos = u64::try_from(nanos).map_err(|_| format!("clock: {what} must not be negative"))?;
    Ok(Duration::from_nanos(nanos))
}
