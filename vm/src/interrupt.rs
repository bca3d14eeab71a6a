//! How another thread asks the machines of a process to pause.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Machines look at it between time slices, and whoever acts on a signal clears it.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicU8>);

impl Interrupt {
    /// Ctrl-C, or an editor's pause button.
    pub const STOP: u8 = 1;
    /// The front end has a request that the watcher should serve before it lets the program go on.
    pub const REQUEST: u8 = 2;
    /// No thread raises this. It is the amount of a pause at which there are new samples.
    pub const SAMPLE: u8 = 4;
    /// The running program should show where its tasks are, and go on.
    pub const SHOW_TASKS: u8 = 8;

    pub fn raise(&self, signal: u8) {
        self.0.fetch_or(signal, Relaxed);
    }

    /// Those of `signals` that are raised.
    #[inline]
    pub fn peek(&self, signals: u8) -> u8 {
        self.0.load(Relaxed) & signals
    }

    /// Clears `signals`, and gives those of them that were raised.
    pub fn take(&self, signals: u8) -> u8 {
        self.0.fetch_and(!signals, Relaxed) & signals
    }

    /// Whether the process ignores this signal of the operating system. No safe library can ask.
    pub fn is_ignored(signal: std::ffi::c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }
}
