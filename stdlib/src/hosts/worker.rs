//! Threads that block on behalf of a task, and can be told to give up.
//!
//! A job never blocks for longer than [`TICK`] without looking at its [`StopFlag`].

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub(super) const TICK: Duration = Duration::from_millis(20);

/// Dropping one stops its job, and waits for its thread to end.
pub(super) struct Worker {
    flag: StopFlag,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn spawn(job: impl FnOnce(&StopFlag) + Send + 'static) -> io::Result<Worker> {
        let flag = StopFlag::default();
        let seen = flag.clone();
        Ok(Worker { flag, thread: Some(thread::Builder::new().spawn(move || job(&seen))?) })
    }

    pub fn stop(&self) {
        self.flag.0.store(true, Ordering::Relaxed);
    }

    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
        self.thread.take().map(JoinHandle::join);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct StopFlag(Arc<AtomicBool>);

impl StopFlag {
    /// Fails once the job has been told to stop.
    pub fn check(&self) -> io::Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(io::Error::other("nobody waits for this any more")),
            false => Ok(()),
        }
    }

    /// Blocks until `source` has something to read or accept, or has ended.
    pub fn readable(&self, source: impl AsFd, deadline: Option<Instant>) -> io::Result<()> {
        loop {
            self.check()?;
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            if becomes_ready(&source, PollFlags::IN)? {
                return Ok(());
            }
        }
    }
}

/// Whether `source` is ready within one tick.
pub(super) fn becomes_ready(source: impl AsFd, events: PollFlags) -> io::Result<bool> {
    let tick = Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
    let poll_once = || poll(&mut [PollFd::new(&source, events)], Some(&tick));
    Ok(rustix::io::retry_on_intr(poll_once)? > 0)
}
