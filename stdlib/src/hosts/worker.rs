//! Threads that block on behalf of a task, and can be told to give up.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

/// The longest that a job blocks without looking at its [`StopFlag`].
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// Dropping one stops its job.
pub(super) struct Worker {
    stop: Box<dyn Fn()>,
    /// If the job heeds a stop promptly, dropping also waits for this.
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// For a job that blocks only through the flag that it is given.
    pub fn spawn(job: impl FnOnce(&StopFlag) + Send + 'static) -> io::Result<Worker> {
        let flag = StopFlag::default();
        let raised = Arc::clone(&flag.0);
        let thread = thread::Builder::new().spawn(move || job(&flag))?;
        let stop = Box::new(move || raised.store(true, Ordering::Relaxed));
        Ok(Worker { stop, thread: Some(thread) })
    }

    /// For a job that has its own way to be stopped, and may be slow to heed it.
    pub fn spawn_detached(
        job: impl FnOnce() + Send + 'static,
        stop: impl Fn() + 'static,
    ) -> io::Result<Worker> {
        thread::Builder::new().spawn(job)?;
        Ok(Worker { stop: Box::new(stop), thread: None })
    }

    pub fn stop(&self) {
        (self.stop)();
    }

    /// Whether dropping this would have to wait.
    pub fn is_busy(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
        self.thread.take().map(JoinHandle::join);
    }
}

#[derive(Default)]
pub(super) struct StopFlag(Arc<AtomicBool>);

impl StopFlag {
    /// Fails once the job has been told to stop.
    pub fn check(&self) -> io::Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(io::Error::other("nobody waits for this any more")),
            false => Ok(()),
        }
    }

    /// Reads `source`, failing when the job is stopped.
    pub fn reader<S: AsFd + Read>(&self, source: S) -> impl Read {
        Stoppable { source, flag: self }
    }
}

struct Stoppable<'a, S> {
    source: S,
    flag: &'a StopFlag,
}

impl<S: AsFd + Read> Read for Stoppable<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.flag.check()?;
            let mut sources = [PollFd::new(&self.source, PollFlags::IN)];
            if retry_on_intr(|| poll(&mut sources, Some(&TICK)))? > 0 {
                return self.source.read(buffer);
            }
        }
    }
}
