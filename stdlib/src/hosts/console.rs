//! The `console` module: where a run's text goes.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use cove_vm::host::Reply;

use super::config::{Console, Stream};
use super::data::done;
use super::streams::{self, State};
use super::waits::Waits;

/// How long one turn may wait for a slow reader. Only after that do other tasks run meanwhile, so
/// the order of tasks does not depend on a reader that merely lags.
const PATIENCE: Duration = Duration::from_millis(100);
/// What a shell reports for a process that wrote to a closed pipe.
const BROKEN_PIPE_STATUS: i32 = 141;

pub(super) struct Output {
    destination: Console,
    captured: String,
    /// When this turn first had to wait for the reader.
    waiting_since: Option<Instant>,
}

impl Output {
    pub fn new(destination: Console) -> Output {
        Output { destination, captured: String::new(), waiting_since: None }
    }

    pub fn print(
        &mut self,
        waits: &mut Waits,
        stream: Stream,
        parts: Vec<String>,
        ending: &str,
    ) -> Reply {
        let mut text = match <[String; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => parts.join(" "),
        };
        text.push_str(ending);
        match &self.destination {
            Console::Streams => return self.write(waits, stream, &text),
            Console::StandardError => return self.write(waits, Stream::Error, &text),
            Console::Captured => self.captured.push_str(&text),
            Console::Discarded => {}
            Console::Callback(listener) => listener(stream, &text),
        }
        Reply::Now(done())
    }

    fn write(&mut self, waits: &mut Waits, stream: Stream, text: &str) -> Reply {
        match streams::write(stream, text) {
            State::Open => Reply::Now(done()),
            State::Broken(Some(complaint)) => Reply::Fault(complaint),
            State::Broken(None) => Reply::Exit(BROKEN_PIPE_STATUS),
            State::Full => {
                let since = self.waiting_since.get_or_insert_with(Instant::now);
                streams::wait_for_room(PATIENCE.saturating_sub(since.elapsed()));
                waits.perform(poll_fn(|_| match streams::wait_for_room(Duration::ZERO) {
                    true => Poll::Ready(done()),
                    false => Poll::Pending,
                }))
            }
        }
    }

    pub fn begin_turn(&mut self) {
        self.waiting_since = None;
        streams::send_if_stale();
    }

    pub fn captured(&self) -> &str {
        &self.captured
    }
}
