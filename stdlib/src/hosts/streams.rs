//! The queue in front of this process's standard output and standard error.
//!
//! Invariants:
//! - Every host in the process shares the queue, and one thread at a time writes from it. So text
//!   comes out in the order it was written, whichever stream or program it belongs to.
//! - A host call never writes, since a reader may stop reading. It leaves that to another thread.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::cleanup::lock;
use super::config::Stream;

/// So many bytes are worth a write, and twice as many are all that may wait.
const BATCH: usize = 64 * 1024;
/// How long text may wait for more while a program computes.
const STALE: Duration = Duration::from_millis(50);
/// How long a flush waits for the reader, once there is a hurry.
const LAST_CHANCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Queue {
    pieces: Vec<(Stream, String)>,
    bytes: usize,
    /// When the oldest text came that no thread has been asked to write.
    unsent_since: Option<Instant>,
    has_thread: bool,
    /// Whether the thread has been asked to write.
    is_due: bool,
    /// Whether some text has left the queue, and has yet to be written.
    is_writing: bool,
    is_hurried: bool,
    /// Whether the reader has missed its last chance.
    is_given_up: bool,
    is_terminal: [bool; 2],
    is_mid_line: bool,
    /// Why standard output takes no more. A failure of standard error has nowhere to be told.
    failure: Option<io::Error>,
}

type Locked = MutexGuard<'static, Queue>;

static QUEUE: LazyLock<Mutex<Queue>> = LazyLock::new(|| {
    let is_terminal = [io::stdout().is_terminal(), io::stderr().is_terminal()];
    Mutex::new(Queue { is_terminal, ..Queue::default() })
});
static CHANGED: Condvar = Condvar::new();

/// How a stream stands after a write.
pub(super) enum State {
    Open,
    /// The text is queued, but the writer should wait before it adds more.
    Full,
    /// With a complaint, unless the reader has just seen enough, as `head` does.
    Broken(Option<String>),
}

pub(super) fn write(stream: Stream, text: &str) -> State {
    let mut queue = lock(&QUEUE);
    queue.push(stream, text);
    if queue.bytes >= BATCH || queue.is_terminal[stream as usize] {
        queue.send();
    }
    match queue.failure {
        Some(_) if stream == Stream::Output => State::Broken(queue.complaint()),
        _ if queue.is_full() => State::Full,
        _ => State::Open,
    }
}

/// False if there is none after `patience`.
pub(super) fn wait_for_room(patience: Duration) -> bool {
    !wait_while(lock(&QUEUE), patience, |queue| queue.is_full()).is_full()
}

/// Has the queue written, and does not wait for that.
pub(super) fn send() {
    lock(&QUEUE).send();
}

/// Whichever program is running does this, so a monitor's text does not wait for its next event.
pub(super) fn send_if_stale() {
    let mut queue = lock(&QUEUE);
    if queue.unsent_since.is_some_and(|since| since.elapsed() > STALE) {
        queue.send();
    }
}

/// From now on, a reader that has stopped reading cannot keep the process from ending.
pub fn hurry_console() {
    lock(&QUEUE).is_hurried = true;
    CHANGED.notify_all();
}

/// Writes out what programs have printed, so that the caller can print after it.
///
/// # Errors
/// If standard output has lost text, other than because its reader left.
pub fn flush_console() -> Result<(), String> {
    flush(lock(&QUEUE)).complaint().map_or(Ok(()), Err)
}

/// Writes to standard output at once, after what programs have printed. False if it takes no more.
pub fn write_console(text: &str) -> bool {
    let mut queue = lock(&QUEUE);
    queue.push(Stream::Output, text);
    flush(queue).failure.is_none()
}

/// Writes to standard error at once, after what programs have printed.
pub fn write_error(text: &str) {
    let (is_given_up, mut errors) = (flush(lock(&QUEUE)).is_given_up, io::stderr());
    // It may lead to the same reader, who has stopped reading.
    let now = Timespec::default();
    if !is_given_up || poll(&mut [PollFd::new(&errors, PollFlags::OUT)], Some(&now)) == Ok(1) {
        _ = errors.write_all(text.as_bytes());
    }
}

/// Whether the last text for a terminal left its line open. The caller deals with that line.
pub fn take_unfinished_line() -> bool {
    std::mem::take(&mut lock(&QUEUE).is_mid_line)
}

impl Queue {
    fn push(&mut self, stream: Stream, text: &str) {
        match self.pieces.last_mut() {
            _ if text.is_empty() => return,
            Some((last, piece)) if *last == stream => piece.push_str(text),
            _ => self.pieces.push((stream, text.into())),
        }
        self.bytes += text.len();
        self.unsent_since.get_or_insert_with(Instant::now);
        if self.is_terminal[stream as usize] {
            self.is_mid_line = !text.ends_with('\n');
        }
    }

    fn send(&mut self) {
        if self.unsent_since.take().is_none() || std::mem::replace(&mut self.is_due, true) {
            return;
        }
        if !self.has_thread {
            match thread::Builder::new().spawn(write_when_due) {
                Ok(_) => self.has_thread = true,
                Err(error) => self.failure = Some(error),
            }
        }
        CHANGED.notify_all();
    }

    fn is_full(&self) -> bool {
        self.has_thread && self.bytes >= 2 * BATCH
    }

    fn has_text(&self) -> bool {
        self.is_writing || self.bytes > 0
    }

    fn complaint(&self) -> Option<String> {
        let failure = self.failure.as_ref().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        failure.map(|error| format!("cannot write to standard output: {error}"))
    }
}

fn flush(queue: Locked) -> Locked {
    let mut queue = wait_while(queue, Duration::MAX, |it| it.is_writing && !it.is_hurried);
    if !queue.has_text() || queue.is_given_up {
        return queue;
    }
    if !queue.is_hurried {
        return write_out(queue);
    }
    queue.send();
    queue = wait_while(queue, LAST_CHANCE, |queue| queue.has_text());
    if queue.has_text() {
        queue.is_given_up = true;
        queue.failure.get_or_insert_with(|| io::Error::other("its reader has stopped reading"));
    }
    queue
}

fn write_when_due() {
    let mut queue = lock(&QUEUE);
    loop {
        queue = write_out(wait_while(queue, Duration::MAX, |it| !it.is_due || it.is_writing));
    }
}

/// Empties the queue, which others may add to meanwhile.
fn write_out(mut queue: Locked) -> Locked {
    let pieces = std::mem::take(&mut queue.pieces);
    (queue.bytes, queue.unsent_since, queue.is_due, queue.is_writing) = (0, None, false, true);
    drop(queue);
    CHANGED.notify_all();
    let mut failure = None;
    for (stream, text) in pieces {
        match stream {
            Stream::Output => {
                let mut output = io::stdout().lock();
                let written = output.write_all(text.as_bytes()).and_then(|()| output.flush());
                failure = failure.or(written.err());
            }
            Stream::Error => _ = io::stderr().write_all(text.as_bytes()),
        }
    }
    let mut queue = lock(&QUEUE);
    (queue.is_writing, queue.failure) = (false, queue.failure.take().or(failure));
    CHANGED.notify_all();
    queue
}

fn wait_while(queue: Locked, patience: Duration, must_wait: fn(&mut Queue) -> bool) -> Locked {
    let waited = CHANGED.wait_timeout_while(queue, patience, must_wait);
    waited.unwrap_or_else(PoisonError::into_inner).0
}
