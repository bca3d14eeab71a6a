//! Tickets, and the three things that answer them: timers, worker threads, and jobs that are tried
//! again until they can finish without blocking.
//!
//! Invariants:
//! - Time here is the run's own, which stands still while the run is paused.
//! - A ticket is answered at most once, and never after it was abandoned.
//! - Dropping this stops every worker.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use cove_vm::host::{Data, Reply, Ticket, WakeUp};
use hashbrown::HashMap;

use super::cleanup::lock;
use super::data::IntoData;
use super::worker::Worker;

/// How often unfinished jobs are tried. Nothing could wake them: no system call waits for a named
/// pipe to get a reader, and can also be called off.
const RETRY: Duration = Duration::from_millis(1);

type Job = Pin<Box<dyn Future<Output = Data>>>;

pub(super) struct Waits {
    /// The run's time when it last paused.
    banked: Duration,
    running_since: Option<Instant>,
    last_ticket: Ticket,
    /// The answers that timers will give, soonest first.
    timers: BTreeMap<(Duration, Ticket), Data>,
    due: HashMap<Ticket, Duration>,
    /// Those that are still awaited.
    workers: HashMap<Ticket, Worker>,
    /// Those that are finishing by themselves.
    dismissed: Vec<Worker>,
    jobs: BTreeMap<Ticket, Job>,
    last_retry: Duration,
    post: Sender<Message>,
    inbox: Receiver<Message>,
}

/// What a thread has to tell the machine's.
enum Message {
    Answer(Ticket, Data),
    /// Only ends an idle wait: the news itself is elsewhere.
    Nudge,
}

/// The way to whichever host last had to wait.
static IDLE: Mutex<Option<Sender<Message>>> = Mutex::new(None);

/// From another thread, has a machine that is idle look at its interrupt now.
pub fn wake_idle_machine() {
    lock(&IDLE).as_ref().map(|post| post.send(Message::Nudge));
}

impl Waits {
    pub fn new() -> Waits {
        let (post, inbox) = channel();
        Waits {
            banked: Duration::ZERO,
            running_since: Some(Instant::now()),
            last_ticket: 0,
            timers: BTreeMap::new(),
            due: HashMap::new(),
            workers: HashMap::new(),
            dismissed: Vec::new(),
            jobs: BTreeMap::new(),
            last_retry: Duration::ZERO,
            post,
            inbox,
        }
    }

    pub fn now(&self) -> Duration {
        self.banked + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn pause(&mut self) {
        self.banked = self.now();
        self.running_since = None;
    }

    pub fn resume(&mut self) {
        self.running_since.get_or_insert_with(Instant::now);
    }

    pub fn ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        self.last_ticket
    }

    /// Gives this answer after `delay`, unless a worker answers first.
    pub fn answer_after(&mut self, ticket: Ticket, delay: Duration, answer: Data) {
        self.answer_at(ticket, self.now() + delay, answer);
    }

    pub fn answer_at(&mut self, ticket: Ticket, due: Duration, answer: Data) {
        self.due.insert(ticket, due);
        self.timers.insert((due, ticket), answer);
    }

    /// Does a job at once if it can be, and otherwise makes the calling task wait for it.
    pub fn perform(&mut self, mut job: impl Future<Output: IntoData> + Unpin + 'static) -> Reply {
        if let Poll::Ready(answer) = attempt(&mut job) {
            return Reply::Now(answer.into_data());
        }
        let ticket = self.ticket();
        self.jobs.insert(ticket, Box::pin(async { job.await.into_data() }));
        Reply::Later(ticket)
    }

    /// A new ticket, and the way for another thread to answer it.
    pub fn promise(&mut self) -> (Ticket, impl FnOnce(Data) + Send + use<>) {
        let (ticket, post) = (self.ticket(), self.post.clone());
        (ticket, move |answer| drop(post.send(Message::Answer(ticket, answer))))
    }

    /// Makes the calling task wait for the worker that holds the promise of `ticket`.
    pub fn entrust(&mut self, ticket: Ticket, worker: io::Result<Worker>) -> Reply {
        match worker {
            Ok(worker) => {
                self.workers.insert(ticket, worker);
                Reply::Later(ticket)
            }
            Err(error) => Reply::Fault(format!("the host cannot start another thread: {error}")),
        }
    }

    /// The way for another thread to end an idle [`Waits::wait`].
    pub fn nudger(&self) -> impl Fn() + Send + use<> {
        let post = self.post.clone();
        move || drop(post.send(Message::Nudge))
    }

    /// Keeps a worker that nobody waits for, until it ends.
    pub fn dismiss(&mut self, worker: Worker) {
        self.dismissed.retain(Worker::is_busy);
        self.dismissed.push(worker);
    }

    pub fn is_timer(&self, ticket: Ticket) -> bool {
        self.due.contains_key(&ticket) && !self.workers.contains_key(&ticket)
    }

    pub fn abandon(&mut self, ticket: Ticket) {
        self.jobs.remove(&ticket);
        if let Some(due) = self.due.remove(&ticket) {
            self.timers.remove(&(due, ticket));
        }
        if let Some(worker) = self.workers.remove(&ticket) {
            worker.stop();
            self.dismiss(worker);
        }
    }

    /// Blocks until a timer is due, a message comes or `patience` runs out.
    pub fn wait(&mut self, patience: Duration, wake_ups: &mut Vec<WakeUp>) {
        *lock(&IDLE) = Some(self.post.clone());
        let patience = if self.jobs.is_empty() { patience } else { patience.min(RETRY) };
        let next_timer = self.timers.keys().next().map(|(due, _)| due.saturating_sub(self.now()));
        if let Ok(message) = self.inbox.recv_timeout(patience.min(next_timer.unwrap_or(patience))) {
            self.deliver(message, wake_ups);
        }
    }

    /// Adds the answers that are ready. It reads the clock only if a timer is set.
    pub fn collect(&mut self, wake_ups: &mut Vec<WakeUp>) {
        while let Ok(message) = self.inbox.try_recv() {
            self.deliver(message, wake_ups);
        }
        if self.timers.is_empty() {
            return;
        }
        let now = self.now();
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let ((_, ticket), answer) = timer.remove_entry();
            self.abandon(ticket);
            wake_ups.push(WakeUp::Answer(ticket, answer));
        }
    }

    /// Tries the jobs again, and adds the answers of those that finish.
    pub fn retry(&mut self, wake_ups: &mut Vec<WakeUp>) {
        if self.jobs.is_empty() || self.now() < self.last_retry + RETRY {
            return;
        }
        self.last_retry = self.now();
        self.jobs.retain(|&ticket, job| {
            let Poll::Ready(answer) = attempt(job) else { return true };
            wake_ups.push(WakeUp::Answer(ticket, answer));
            false
        });
    }

    fn deliver(&mut self, message: Message, wake_ups: &mut Vec<WakeUp>) {
        if let Message::Answer(ticket, answer) = message
            && self.workers.contains_key(&ticket)
        {
            self.abandon(ticket);
            wake_ups.push(WakeUp::Answer(ticket, answer));
        }
    }
}

fn attempt<T>(job: &mut (impl Future<Output = T> + Unpin)) -> Poll<T> {
    Pin::new(job).poll(&mut Context::from_waker(Waker::noop()))
}

/// For a job: what would block is tried again later.
pub(super) fn unless_blocked<T>(result: io::Result<T>) -> Poll<io::Result<T>> {
    match result.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => Poll::Pending,
        _ => Poll::Ready(result),
    }
}

impl Drop for Waits {
    /// Dropping a worker waits for it, so all are told first and they stop side by side.
    fn drop(&mut self) {
        self.workers.values().chain(&self.dismissed).for_each(Worker::stop);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tickets that are answered within a few milliseconds.
    fn answered(waits: &mut Waits) -> Vec<Ticket> {
        std::thread::sleep(Duration::from_millis(5));
        let mut wake_ups = Vec::new();
        waits.collect(&mut wake_ups);
        let ticket =
            |wake_up| if let WakeUp::Answer(ticket, _) = wake_up { Some(ticket) } else { None };
        wake_ups.into_iter().filter_map(ticket).collect()
    }

    #[test]
    fn timers_ring_in_order_unless_paused_or_abandoned() {
        let mut waits = Waits::new();
        waits.pause();
        for (ticket, micros) in [(1, 30), (2, 10), (3, 20), (4, 10)] {
            waits.answer_after(ticket, Duration::from_micros(micros), Data::Unit);
        }
        waits.abandon(3);
        assert_eq!(answered(&mut waits), [0; 0]);
        waits.resume();
        assert_eq!(answered(&mut waits), [2, 4, 1]);
        assert!(waits.timers.is_empty() && waits.due.is_empty());
    }
}
