//! The program's side: it runs with history, and now and then under a debugger that a client drives.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError, channel};
use std::time::Duration;
use std::{io, thread};

use cove_stdlib::Plan;
use cove_stdlib::hosts::{Console, wake_idle_machine};
use cove_stdlib::monitor::front_end::{Debugger, FrontEnd, Prompt, Reply, Request};
use cove_stdlib::monitor::launch::run_until_paused;
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, PinnedMachine, Runtime};

use super::socket::{self, Connection, Visitor};
use super::{Downward, Upward};
use crate::{dap, signals};

/// A program that nobody may ever attach to should not be much the larger for it.
const HISTORY_BYTES: usize = 256 << 20;
/// How often a thread that waits for the session repeats its signal, which a prompt may have swallowed.
const NUDGE: Duration = Duration::from_millis(20);

/// Runs a program until it ends or a signal is to end it, and gives its machine.
pub fn run_attachable(
    runtime: &Rc<Runtime>,
    plan: Plan,
    has_budget: bool,
) -> Result<PinnedMachine, Error> {
    let mut plan = plan.for_debugging();
    plan.options.outlives_watcher = true;
    plan.history = if has_budget { plan.history } else { HISTORY_BYTES };
    let entry = runtime.program.borrow().function_name(plan.entry);
    let is_taken = Arc::<AtomicBool>::default();
    let visitors = admit(entry, is_taken.clone(), runtime.interrupt.clone())
        .map_err(|error| Error::Message(format!("cannot listen for debuggers: {error}")))?;
    let mut program = plan.start(runtime)?;
    loop {
        program = run_until_paused(program)?;
        if program.outcome().is_some() {
            return Ok(program);
        } else if signals::is_ending() {
            runtime.interrupt.raise(Interrupt::STOP);
            return Ok(program);
        }
        if let Ok((visitor, connection)) = visitors.try_recv() {
            let line = connection.output.try_clone();
            program = serve(runtime, program, visitor, connection);
            is_taken.store(false, Relaxed);
            _ = line.and_then(|it| it.shutdown(Shutdown::Both));
            if signals::is_ending() {
                runtime.interrupt.raise(Interrupt::STOP);
            }
        }
    }
}

/// Starts the thread that greets clients, and passes on one at a time.
fn admit(
    entry: String,
    is_taken: Arc<AtomicBool>,
    interrupt: Interrupt,
) -> io::Result<Receiver<(Visitor, Connection)>> {
    let (listener, (admitted, visitors)) = (socket::listen()?, channel());
    thread::Builder::new().spawn(move || {
        for stream in listener.incoming() {
            // With no descriptor to spare, accepting fails at once and for as long as that lasts.
            let Ok(stream) = stream else {
                thread::sleep(NUDGE);
                continue;
            };
            if let Ok(visitor) = Connection::greet(stream, &entry, is_taken.load(Relaxed))
                && !is_taken.swap(true, Relaxed)
            {
                _ = admitted.send(visitor);
                interrupt.raise(Interrupt::REQUEST);
                wake_idle_machine();
            }
        }
    })?;
    Ok(visitors)
}

/// Gives the program back when the client has left.
fn serve(
    runtime: &Rc<Runtime>,
    program: PinnedMachine,
    visitor: Visitor,
    connection: Connection,
) -> PinnedMachine {
    match visitor {
        Visitor::Editor { directory, client } => {
            dap::serve_attached(runtime, program, connection, directory, &client)
        }
        Visitor::Terminal { directory, policies, colour } => {
            let Ok(remote) = Remote::start(connection, runtime.interrupt.clone()) else {
                return program;
            };
            let (output, is_over) = (remote.output.clone(), remote.is_over.clone());
            let printed = output.clone();
            let debugger = Debugger {
                front_end: Rc::new(RefCell::new(remote)),
                editor_folder: None,
                policies,
                grants: Vec::new(),
                console: Console::Callback(Rc::new(move |_, text| {
                    _ = socket::send(&printed, &Downward::Text(text.into()))
                })),
                colour,
                directory: Some(directory),
            };
            let (program, failure) = debugger.visit(runtime, program);
            is_over.store(true, Relaxed);
            if let Some(failure) = failure {
                _ = socket::send(&output, &Downward::Reply(Reply::Problem(failure)));
            }
            program
        }
    }
}

/// A terminal in another process.
struct Remote {
    output: Rc<UnixStream>,
    heard: Receiver<Upward>,
    /// Those that came just as the program stopped.
    asides: VecDeque<Request>,
    has_left: bool,
    is_over: Arc<AtomicBool>,
}

impl Remote {
    fn start(
        Connection { mut input, output }: Connection,
        interrupt: Interrupt,
    ) -> io::Result<Remote> {
        let ((tell, heard), is_over) = (channel(), Arc::<AtomicBool>::default());
        let session_is_over = is_over.clone();
        thread::Builder::new().spawn(move || {
            while let Ok(message) = socket::receive(&mut input) {
                let signal = match message {
                    Upward::Interrupt => Interrupt::STOP,
                    Upward::Aside(_) => Interrupt::REQUEST,
                    Upward::Request(_) => 0,
                };
                _ = tell.send(message);
                interrupt.raise(signal);
            }
            drop(tell);
            while !session_is_over.load(Relaxed) {
                interrupt.raise(Interrupt::STOP | Interrupt::REQUEST);
                thread::sleep(NUDGE);
            }
        })?;
        Ok(Remote {
            output: Rc::new(output),
            heard,
            asides: VecDeque::new(),
            has_left: false,
            is_over,
        })
    }
}

impl FrontEnd for Remote {
    fn receive(&mut self, prompt: Prompt) -> Request {
        if let Some(aside) = self.asides.pop_front() {
            return aside;
        }
        _ = socket::send(&self.output, &Downward::Prompt(prompt));
        while !signals::is_ending() {
            match self.heard.recv_timeout(NUDGE) {
                Ok(Upward::Request(request)) => return request,
                Ok(Upward::Aside(request)) => self.asides.push_back(request),
                Ok(Upward::Interrupt) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Request::Quit
    }

    fn poll(&mut self) -> Option<Request> {
        loop {
            match self.heard.try_recv() {
                Ok(Upward::Aside(request)) => return Some(request),
                Ok(_) => {}
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => {
                    return (!std::mem::replace(&mut self.has_left, true)).then_some(Request::Quit);
                }
            }
        }
    }

    fn send(&mut self, reply: Reply) {
        _ = socket::send(&self.output, &Downward::Reply(reply));
    }
}
