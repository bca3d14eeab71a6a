//! The `console` module, and the buffer in front of this process's standard streams.
//!
//! Invariant: the buffer holds text for one stream at a time, and every host in the process shares
//! it. So text comes out in the order it was written, whichever stream or program it belongs to.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cove_vm::host::Reply;

use super::config::{Console, Stream};
use super::data::done;

const CAPACITY: usize = 64 * 1024;
/// How long text may wait for more while a program computes.
const PATIENCE: Duration = Duration::from_millis(50);
/// What a shell reports for a process that wrote to a closed pipe.
const BROKEN_PIPE_STATUS: i32 = 141;

pub(super) struct Output {
    destination: Console,
    captured: String,
}

impl Output {
    pub fn new(destination: Console) -> Output {
        Output { destination, captured: String::new() }
    }

    pub fn print(&mut self, stream: Stream, parts: Vec<String>, ending: &str) -> Reply {
        let mut text = match <[String; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => parts.join(" "),
        };
        text.push_str(ending);
        match &self.destination {
            Console::Streams => return buffer(stream, &text),
            Console::StandardError => return buffer(Stream::Error, &text),
            Console::Captured => self.captured.push_str(&text),
            Console::Discarded => {}
            Console::Callback(listener) => listener(stream, &text),
        }
        Reply::Now(done())
    }

    pub fn captured(&self) -> &str {
        &self.captured
    }
}

fn buffer(stream: Stream, text: &str) -> Reply {
    let mut streams = streams();
    streams.write(stream, text);
    match &streams.failure {
        Some(failure) if stream == Stream::Output => match failure.complaint() {
            Some(complaint) => Reply::Fault(complaint),
            None => Reply::Exit(BROKEN_PIPE_STATUS),
        },
        _ => Reply::Now(done()),
    }
}

pub(super) fn flush() {
    streams().flush();
}

/// Whichever program is running does this, so a monitor's text does not wait for its next event.
pub(super) fn flush_if_stale() {
    let mut streams = streams();
    if streams.waiting_since.is_some_and(|since| since.elapsed() > PATIENCE) {
        streams.flush();
    }
}

/// Writes out what programs have printed, so that the caller can print after it.
///
/// # Errors
/// If standard output has lost text, other than because its reader left.
pub fn flush_console() -> Result<(), String> {
    let mut streams = streams();
    streams.flush();
    streams.failure.as_ref().and_then(Failure::complaint).map_or(Ok(()), Err)
}

/// Writes to standard output at once, after what programs have printed. False if it takes no more.
pub fn write_console(text: &str) -> bool {
    let mut streams = streams();
    streams.write(Stream::Output, text);
    streams.flush();
    streams.failure.is_none()
}

/// Whether the last text for a terminal left its line open. The caller deals with that line.
pub fn take_unfinished_line() -> bool {
    std::mem::take(&mut streams().is_mid_line)
}

struct Streams {
    text: Vec<u8>,
    /// Where `text` is going.
    stream: Stream,
    waiting_since: Option<Instant>,
    is_terminal: [bool; 2],
    is_mid_line: bool,
    failure: Option<Failure>,
}

/// Why standard output takes no more. A failure of standard error has nowhere to be told.
struct Failure(io::Error);

impl Failure {
    /// A reader that has seen enough, as `head` does, is nothing to complain of.
    fn complaint(&self) -> Option<String> {
        (self.0.kind() != ErrorKind::BrokenPipe)
            .then(|| format!("cannot write to standard output: {}", self.0))
    }
}

fn streams() -> MutexGuard<'static, Streams> {
    static STREAMS: LazyLock<Mutex<Streams>> = LazyLock::new(|| {
        let is_terminal = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        Mutex::new(Streams {
            text: Vec::new(),
            stream: Stream::Output,
            waiting_since: None,
            is_terminal,
            is_mid_line: false,
            failure: None,
        })
    });
    STREAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Streams {
    fn write(&mut self, stream: Stream, text: &str) {
        if stream != self.stream {
            self.flush();
            self.stream = stream;
        }
        self.waiting_since.get_or_insert_with(Instant::now);
        self.text.extend_from_slice(text.as_bytes());
        if self.is_terminal[stream as usize] && !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        if self.text.len() >= CAPACITY || self.is_terminal[stream as usize] {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.waiting_since.take().is_none() {
            return;
        }
        match self.stream {
            Stream::Output => {
                let mut output = io::stdout().lock();
                if let Err(error) = output.write_all(&self.text).and_then(|()| output.flush()) {
                    self.failure = Some(Failure(error));
                }
            }
            Stream::Error => drop(io::stderr().write_all(&self.text)),
        }
        self.text.clear();
    }
}
