//! Runs one session after another, and is the front end of each.

use std::cell::RefCell;
use std::rc::Rc;

use cove_stdlib::Plan;
use cove_stdlib::hosts::{Console, Stream};
use cove_stdlib::monitor::editor::Question;
use cove_stdlib::monitor::front_end::{Debugger, FrontEnd, Prompt, Reply, Request};
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, Outcome, PinnedMachine, Runtime};
use serde_json::Value as Json;

use super::adapter::{Adapter, Phase};
use super::inbox::Inbox;
use super::requests::{launch, serve};
use super::stops;
use super::wire::Call;
use crate::terminal::Status;

pub fn dap(runtime: &Rc<Runtime>) -> Status {
    let inbox = Inbox::open(runtime.interrupt.clone())
        .map_err(|error| Error::Message(format!("cannot start a thread: {error}")))?;
    let adapter = Rc::new(RefCell::new(Adapter::new(runtime.clone(), inbox.clone())));
    loop {
        let next = wait_for_launch(&mut adapter.borrow_mut());
        let Some((call, plan)) = next else { return Ok(inbox.status()) };
        debug(&adapter, &call, plan);
    }
}

/// Serves requests with no session, until one asks for one. `None` means that the client has left.
fn wait_for_launch(adapter: &mut Adapter) -> Option<(Call, Plan)> {
    adapter.close_session();
    while !adapter.is_disconnected && adapter.next_run.is_none() {
        serve_next(adapter);
    }
    adapter.next_run.take().filter(|_| !adapter.is_disconnected)
}

fn serve_next(adapter: &mut Adapter) {
    match adapter.inbox.wait() {
        Some(call) => serve(adapter, &call),
        None => adapter.is_disconnected = true,
    }
}

/// Runs one session, for as long as the client wants it.
fn debug(adapter: &Rc<RefCell<Adapter>>, call: &Call, plan: Plan) {
    let mut machine = match start(adapter, plan) {
        Ok(machine) => machine,
        Err(error) => return launch::refuse(&mut adapter.borrow_mut(), call, &error),
    };
    launch::launched(&mut adapter.borrow_mut(), call);
    adapter.borrow().runtime.interrupt.take(Interrupt::STOP);
    let outcome = machine.run();
    let adapter = &mut *adapter.borrow_mut();
    if let Outcome::Faulted(fault) = outcome {
        adapter.output("important", &format!("the debugger has failed: {}\n", fault.message));
        if let Some(launch) = adapter.launch.take() {
            adapter.respond(&launch, Err(fault.message.as_str().into()));
        }
        stops::announce_exit(adapter, 1);
    } else if !adapter.is_quitting && !adapter.is_disconnected && adapter.phase != Phase::Ended {
        // A command has ended the session.
        stops::announce_exit(adapter, 0);
    }
}

fn start(front_end: &Rc<RefCell<Adapter>>, mut plan: Plan) -> Result<PinnedMachine, Error> {
    let adapter = &mut *front_end.borrow_mut();
    adapter.positions.begin(plan.package.clone(), &adapter.settings.load);
    let console = |output: &'static str| {
        let client = adapter.client.clone();
        Console::Callback(Rc::new(move |stream, text| {
            client
                .borrow_mut()
                .output(if stream == Stream::Error { "stderr" } else { output }, text)
        }))
    };
    plan.hosts.console = console("stdout");
    let debugger = Debugger {
        front_end: front_end.clone(),
        editor_folder: Some(adapter.settings.folder()),
        policies: adapter.settings.load.clone(),
        grants: Vec::new(),
        console: console("console"),
        colour: false,
    };
    debugger.start(&adapter.runtime, plan.start(&adapter.runtime)?)
}

impl FrontEnd for Adapter {
    fn receive(&mut self, prompt: Prompt) -> Request {
        loop {
            if let Some(request) = self.next_request() {
                return request;
            }
            if !self.inbox.is_next(Call::ends_run) {
                stops::announce(self, prompt.is_in_past);
            }
            serve_next(self);
        }
    }

    fn poll(&mut self) -> Option<Request> {
        stops::note_motion(self);
        while !self.has_questions() {
            if self.inbox.is_next(Call::ends_run) {
                self.runtime.interrupt.raise(Interrupt::STOP);
                return None;
            }
            let call = self.inbox.take()?;
            serve(self, &call);
        }
        self.next_request()
    }

    fn send(&mut self, reply: Reply) {
        match reply {
            Reply::Stopped(stop) => stops::arrive(self, *stop),
            Reply::Ended(end) => stops::end(self, end),
            _ => stops::say(self, reply),
        }
    }

    fn question(&mut self) -> Option<Question> {
        self.take_question()
    }

    fn answer(&mut self, answer: Json) {
        self.take_answer(answer);
    }
}
