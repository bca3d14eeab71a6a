//! A listening socket, and the tasks that wait on it.
//!
//! A connection is accepted only because a task asked for one, so clients cannot make the host grow.
//! If that task stops waiting, its request is kept for the next.
//!
//! Invariant: `expected` is at least the number of waiting tasks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use cove_vm::host::Ticket;

use super::wire::{self, Request};
use crate::hosts::waits::Waits;
use crate::hosts::worker::{StopFlag, Worker};

pub(super) struct Server {
    pub port: u16,
    pub waiting: VecDeque<Ticket>,
    /// A fake has none.
    listener: Option<Arc<TcpListener>>,
    /// Each brings one arrival.
    acceptors: Vec<Worker>,
    /// How many arrivals have been sent for, and not yet taken.
    expected: usize,
    post: Sender<Arrival>,
    arrivals: Receiver<Arrival>,
}

pub(super) enum Arrival {
    Received(TcpStream, Request),
    /// The client has already been told what was wrong.
    Refused,
    Failed(io::Error),
}

impl Server {
    pub fn fake(port: u16) -> Server {
        Server::new(port, None)
    }

    pub fn bind(port: u16) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // Several acceptors may wake for one client, and the losers must not block.
        listener.set_nonblocking(true)?;
        Ok(Server::new(listener.local_addr()?.port(), Some(Arc::new(listener))))
    }

    fn new(port: u16, listener: Option<Arc<TcpListener>>) -> Server {
        let (post, arrivals) = channel();
        let (waiting, acceptors) = Default::default();
        Server { port, waiting, listener, acceptors, expected: 0, post, arrivals }
    }

    /// Queues a task for the next request, unless none can ever come.
    pub fn wait(&mut self, waits: &mut Waits) -> io::Result<Option<Ticket>> {
        let Some(listener) = self.listener.clone() else { return Ok(None) };
        if self.expected == self.waiting.len() {
            let (post, nudge) = (self.post.clone(), waits.nudger());
            self.acceptors.retain(Worker::is_busy);
            self.acceptors.push(Worker::spawn(move |stop| {
                let _ = post.send(accept(&listener, stop).unwrap_or_else(Arrival::Failed));
                nudge();
            })?);
            self.expected += 1;
        }
        let ticket = waits.ticket();
        self.waiting.push_back(ticket);
        Ok(Some(ticket))
    }

    pub fn next_arrival(&mut self) -> Option<(Ticket, Arrival)> {
        let ticket = *self.waiting.front()?;
        let arrival = self.arrivals.try_recv().ok()?;
        self.waiting.pop_front();
        self.expected -= 1;
        Some((ticket, arrival))
    }

    pub fn cannot_accept(&self, error: &io::Error) -> String {
        format!("http: cannot accept on 127.0.0.1:{}: {error}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.acceptors.iter().for_each(Worker::stop);
    }
}

fn accept(listener: &TcpListener, stop: &StopFlag) -> io::Result<Arrival> {
    let client = loop {
        stop.wait_for(listener, None)?;
        match listener.accept() {
            Ok((client, _)) => break client,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => {
            }
            Err(error) => return Err(error),
        }
    };
    Ok(match wire::receive(&client, stop) {
        Some(request) => Arrival::Received(client, request),
        None => Arrival::Refused,
    })
}
