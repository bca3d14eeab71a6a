//! Notices the lines that are typed at a terminal while the program runs.
//!
//! Invariant: the thread here only looks. Lines are read on the session's thread, when no line editor is.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::Duration;

use cove_vm::Interrupt;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// How often the terminal is looked at. A command that takes less is never disturbed.
const INTERVAL: Duration = Duration::from_millis(50);
/// A terminal gives no longer line.
const LONGEST_LINE: usize = 4096;

pub struct Typeahead {
    is_running: Arc<AtomicBool>,
    lookout: Option<Thread>,
}

impl Typeahead {
    pub fn start(interrupt: Interrupt) -> Typeahead {
        let is_running = Arc::<AtomicBool>::default();
        let should_look = is_running.clone();
        let look = move || {
            loop {
                thread::sleep(INTERVAL);
                if !should_look.load(Relaxed) {
                    thread::park();
                } else if has_line() {
                    interrupt.raise(Interrupt::REQUEST);
                }
            }
        };
        let lookout = thread::Builder::new().spawn(look).ok().map(|it| it.thread().clone());
        Typeahead { is_running, lookout }
    }

    pub fn set_running(&self, is_running: bool) {
        self.is_running.store(is_running, Relaxed);
        self.lookout.iter().filter(|_| is_running).for_each(Thread::unpark);
    }

    /// The next whole line, with its break. At the end of the input that is empty.
    pub fn line(&self) -> Option<String> {
        let mut line = [0; LONGEST_LINE];
        let length = has_line().then(|| rustix::io::read(io::stdin(), &mut line).ok())??;
        Some(String::from_utf8_lossy(&line[..length]).into())
    }
}

fn has_line() -> bool {
    let input = io::stdin();
    let mut wanted = [PollFd::new(&input, PollFlags::IN)];
    poll(&mut wanted, Some(&Timespec::default())) == Ok(1) && wanted[0].revents() == PollFlags::IN
}
