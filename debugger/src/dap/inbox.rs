//! The thread that reads requests, and the queue in which they wait their turn.
//!
//! Every request is answered by the session's thread, in order. This one only gets its attention:
//! for any request while the program runs, and by force for `pause`, `cancel` and the client's leaving.

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use cove_vm::Interrupt;

use super::wire::{Call, read_call};
use crate::signals;
use crate::terminal::err;

/// A signal is lost if it is raised just as a request is taken up, so it is raised again this often.
const NUDGE: Duration = Duration::from_millis(20);
/// How many nudges the session gets.
const NUDGES: usize = 100;
/// How soon a session that is waiting notices that a signal is ending the process.
const LONGEST_NAP: Duration = Duration::from_millis(500);

pub struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    interrupt: Interrupt,
    /// Whether the process is the editor's, and so ends when that leaves.
    owns_process: bool,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Call>,
    /// The `seq` of the request that is being served.
    current: Option<i64>,
    cancelled: Vec<i64>,
    is_closed: bool,
    /// Whether the session has ended, in a process that goes on.
    is_done: bool,
    /// The exit status of the process.
    status: i32,
}

impl Queue {
    fn has_pause(&self) -> bool {
        self.waiting.iter().any(|call| call.command == "pause")
    }
}

impl Inbox {
    /// Starts to read requests.
    pub fn open(
        input: impl BufRead + Send + 'static,
        interrupt: Interrupt,
        owns_process: bool,
    ) -> io::Result<Arc<Inbox>> {
        let (queue, changed) = Default::default();
        let inbox = Arc::new(Inbox { queue, changed, interrupt, owns_process });
        let reader = inbox.clone();
        thread::Builder::new().spawn(move || reader.read(input))?;
        Ok(inbox)
    }

    fn read(&self, mut input: impl BufRead) {
        loop {
            match read_call(&mut input) {
                Ok(Some(call)) if call.command == "disconnect" => break self.post(call),
                Ok(Some(call)) => self.post(call),
                Ok(None) => break,
                Err(_) if !self.owns_process => break,
                Err(error) => {
                    self.queue().status = 1;
                    break err(&format!("error: cannot read from the editor: {error}\n"));
                }
            }
        }
        self.close();
    }

    fn post(&self, call: Call) {
        let unwanted = call.arguments["requestId"].as_i64().filter(|_| call.command == "cancel");
        let stops = matches!(&*call.command, "pause" | "terminate" | "restart");
        let is_pause = call.command == "pause";
        let mut queue = self.queue();
        queue.waiting.push_back(call);
        self.interrupt.raise(Interrupt::REQUEST | if stops { Interrupt::STOP } else { 0 });
        self.changed.notify_all();
        if let Some(seq) = unwanted
            && (queue.current == unwanted || queue.waiting.iter().any(|it| it.seq == seq))
        {
            queue.cancelled.push(seq);
            self.nudge_while(queue, |queue| queue.current == unwanted);
        } else if is_pause {
            self.nudge_while(queue, Queue::has_pause);
        }
    }

    fn nudge_while(&self, mut queue: MutexGuard<Queue>, is_unheard: impl Fn(&Queue) -> bool) {
        for _ in 0..NUDGES {
            if !is_unheard(&queue) {
                break;
            }
            self.interrupt.raise(Interrupt::STOP);
            let waited = self.changed.wait_timeout(queue, NUDGE);
            queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Lets the session finish what it was asked, and end. Failing that, ends the process, if that is ours.
    pub fn close(&self) {
        self.queue().is_closed = true;
        self.changed.notify_all();
        for nudge in 0.. {
            thread::sleep(NUDGE);
            if self.queue().is_done {
                return;
            } else if self.owns_process && nudge == NUDGES {
                signals::exit(self.status())
            }
            self.interrupt.raise(Interrupt::STOP | Interrupt::REQUEST);
        }
    }

    /// The session has ended, so nothing need interrupt the program any more.
    pub fn retire(&self) {
        let mut queue = self.queue();
        (queue.is_done, queue.current) = (true, None);
        queue.waiting.clear();
    }

    /// The next request, or `None` once the client has left.
    pub fn wait(&self) -> Option<Call> {
        let mut queue = self.queue();
        while queue.waiting.is_empty() && !queue.is_closed && !signals::is_ending() {
            queue = self
                .changed
                .wait_timeout(queue, LONGEST_NAP)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        drop(queue);
        self.take()
    }

    pub fn is_next(&self, wanted: fn(&Call) -> bool) -> bool {
        self.queue().waiting.front().is_some_and(wanted)
    }

    /// The next request, if it has come.
    pub fn take(&self) -> Option<Call> {
        let mut queue = self.queue();
        let call = queue.waiting.pop_front()?;
        queue.current = Some(call.seq);
        if queue.waiting.is_empty() {
            self.interrupt.take(Interrupt::REQUEST);
        }
        self.changed.notify_all();
        Some(call)
    }

    pub fn has_pause(&self) -> bool {
        self.queue().has_pause()
    }

    /// The requests to pause that are waiting.
    pub fn take_pauses(&self) -> VecDeque<Call> {
        let mut queue = self.queue();
        let pauses;
        (pauses, queue.waiting) = queue.waiting.drain(..).partition(|it| it.command == "pause");
        self.changed.notify_all();
        pauses
    }

    pub fn is_cancelled(&self, call: &Call) -> bool {
        self.queue().cancelled.contains(&call.seq)
    }

    /// After this a request can no longer be cancelled. Gives whether it was.
    pub fn finish(&self, call: &Call) -> bool {
        let mut queue = self.queue();
        queue.current = queue.current.filter(|&seq| seq != call.seq);
        let was_cancelled = queue.cancelled.extract_if(.., |seq| *seq == call.seq).count() > 0;
        if was_cancelled {
            self.changed.notify_all();
        }
        was_cancelled
    }

    pub fn status(&self) -> i32 {
        self.queue().status
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
