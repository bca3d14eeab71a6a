//! A server as its program sees it: the requests that have arrived, and the tasks that wait for one.
//!
//! The sockets belong to a thread of the server's own, so clients are read from and written to
//! whatever the program is doing. A task that stops waiting leaves its request for the next.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc;

use cove_vm::host::{Data, Ticket};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::sync::oneshot;

use super::Response;
use super::listener::Listener;
use crate::hosts::data::IntoData;
use crate::hosts::waits::Waits;
use crate::hosts::worker::Worker;

/// Past so many, arrivals wait in their connections.
const QUEUED_ARRIVALS: usize = 1024;

pub(super) struct Server {
    pub port: u16,
    /// Each ticket with the number of its task.
    pub waiting: VecDeque<(Ticket, u64)>,
    /// A fake has none.
    link: Option<Link>,
}

struct Link {
    /// Dropping this tells the thread to send the responses that are due, and end.
    arrivals: Receiver<Arrival>,
    /// Disconnects once the port is free.
    listening: mpsc::Receiver<()>,
}

pub(super) enum Arrival {
    Received(Request, Responder),
    /// The host has told the client what was wrong.
    Refused,
}

/// If it is dropped unused, the client gets status 503.
pub(super) type Responder = oneshot::Sender<Response>;

pub(super) struct Request {
    pub is_post: bool,
    pub path: String,
    pub body: String,
}

impl IntoData for Request {
    fn into_data(self) -> Data {
        let method = Data::Case(self.is_post.into(), Vec::new());
        Data::List(vec![method, Data::Text(self.path), Data::Text(self.body)])
    }
}

/// The thread's way to the program.
pub(super) struct Inbox {
    arrivals: Sender<Arrival>,
    nudge: Box<dyn Fn() + Send>,
}

impl Inbox {
    pub async fn post(&self, arrival: Arrival) {
        _ = self.arrivals.send(arrival).await;
        (self.nudge)();
    }

    /// Waits until the program closes the server, or ends.
    pub async fn closed(&self) {
        self.arrivals.closed().await
    }
}

impl Server {
    pub fn fake(port: u16) -> Server {
        Server { port, waiting: VecDeque::new(), link: None }
    }

    pub fn bind(waits: &mut Waits, port: u16) -> io::Result<Server> {
        let (listener, port) = Listener::bind(port)?;
        let (sender, arrivals) = channel(QUEUED_ARRIVALS);
        let inbox = Inbox { arrivals: sender, nudge: Box::new(waits.nudger()) };
        let (is_listening, listening) = mpsc::channel();
        waits.dismiss(Worker::spawn(move |_| listener.serve(inbox, || drop(is_listening)))?);
        Ok(Server { port, waiting: VecDeque::new(), link: Some(Link { arrivals, listening }) })
    }

    /// Queues a task for the next request, unless none can ever come.
    pub fn wait(&mut self, waits: &mut Waits, task: u64) -> Option<Ticket> {
        let ticket = self.link.as_ref().map(|_| waits.ticket())?;
        self.waiting.push_back((ticket, task));
        Some(ticket)
    }

    /// Ends every wait, and gives the tickets.
    pub fn release(&mut self) -> impl Iterator<Item = Ticket> {
        self.waiting.drain(..).map(|(ticket, _)| ticket)
    }

    /// With the ticket and the task that it goes to.
    pub fn next_arrival(&mut self) -> Option<(Ticket, u64, Arrival)> {
        let (ticket, task) = *self.waiting.front()?;
        let arrival = self.link.as_mut()?.arrivals.try_recv().ok()?;
        self.waiting.pop_front();
        Some((ticket, task, arrival))
    }
}

impl Drop for Server {
    /// The program may listen on the same port next.
    fn drop(&mut self) {
        if let Some(Link { arrivals, listening }) = self.link.take() {
            drop(arrivals);
            _ = listening.recv();
        }
    }
}
