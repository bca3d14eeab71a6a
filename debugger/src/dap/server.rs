//! Runs one session after another, and is the front end of each.

use std::cell::RefCell;
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::rc::Rc;

use cove_stdlib::Plan;
use cove_stdlib::hosts::{Console, Stream};
use cove_stdlib::monitor::Context;
use cove_stdlib::monitor::editor::Question;
use cove_stdlib::monitor::front_end::{Debugger, FrontEnd, Prompt, Reply, Request};
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, PinnedMachine, Runtime};
use serde_json::Value as Json;

use super::adapter::{Adapter, Phase};
use super::inbox::Inbox;
use super::requests::{launch, serve};
use super::settings::Settings;
use super::stops;
use super::wire::Call;
use crate::attach::socket::Connection;
use crate::signals;
use crate::terminal::Status;

pub fn dap(runtime: &Rc<Runtime>) -> Status {
    let inbox = Inbox::open(BufReader::new(io::stdin()), runtime.interrupt.clone(), true)
        .map_err(|error| Error::Message(format!("cannot start a thread: {error}")))?;
    let adapter = Rc::new(RefCell::new(Adapter::new(runtime.clone(), inbox.clone(), io::stdout())));
    loop {
        let next = wait_for_launch(&mut adapter.borrow_mut());
        let Some((call, plan)) = next else { return Ok(inbox.status()) };
        debug(&adapter, &call, plan);
    }
}

/// Serves an editor that has attached to this process, and gives the program back when that leaves.
pub fn serve_attached(
    runtime: &Rc<Runtime>,
    program: PinnedMachine,
    Connection { input, output }: Connection,
    directory: PathBuf,
    client: &Json,
) -> PinnedMachine {
    let Ok(inbox) = Inbox::open(input, runtime.interrupt.clone(), false) else { return program };
    let mut adapter = Adapter::new(runtime.clone(), inbox.clone(), output);
    (adapter.home, adapter.is_attached) = (directory, true);
    launch::learn_traits(&mut adapter, client);
    let adapter = Rc::new(RefCell::new(adapter));
    let program = match inbox.wait() {
        Some(call) => visit(&adapter, &call, program),
        None => program,
    };
    inbox.retire();
    if adapter.borrow().ends_program {
        signals::end_as_if_terminated();
    }
    program
}

fn visit(adapter: &Rc<RefCell<Adapter>>, call: &Call, program: PinnedMachine) -> PinnedMachine {
    let stop_on_entry = call.arguments["stopOnEntry"].as_bool().unwrap_or(true);
    match call.read::<Settings>() {
        Ok(settings) => adapter.borrow_mut().settings = settings,
        Err(failure) => {
            adapter.borrow_mut().respond(call, Err(failure));
            return program;
        }
    }
    adapter.borrow_mut().settings.stop_on_entry = stop_on_entry;
    let debugger = debugger_for(adapter, &Context::of(&program).plan);
    launch::launched(&mut adapter.borrow_mut(), call);
    let (program, failure) = debugger.visit(&program.runtime.clone(), program);
    conclude(&mut adapter.borrow_mut(), failure);
    program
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
    let failure = Debugger::failure(&machine.run());
    conclude(&mut adapter.borrow_mut(), failure);
}

/// The session has ended.
fn conclude(adapter: &mut Adapter, failure: Option<String>) {
    if let Some(failure) = failure {
        adapter.output("important", &format!("{failure}\n"));
        if let Some(launch) = adapter.launch.take() {
            adapter.respond(&launch, Err(failure.into()));
        }
        stops::announce_exit(adapter, 1);
    } else if !adapter.is_quitting
        && !adapter.is_disconnected
        && adapter.phase != Phase::Ended
        && !adapter.is_attached
    {
        // A command has ended the session.
        stops::announce_exit(adapter, 0);
    }
}

fn start(adapter: &Rc<RefCell<Adapter>>, mut plan: Plan) -> Result<PinnedMachine, Error> {
    let runtime = adapter.borrow().runtime.clone();
    plan.hosts.console = console(&adapter.borrow(), "stdout");
    debugger_for(adapter, &plan).start(&runtime, plan.start(&runtime)?)
}

fn debugger_for(front_end: &Rc<RefCell<Adapter>>, plan: &Plan) -> Debugger {
    let adapter = &mut *front_end.borrow_mut();
    adapter.positions.begin(plan.package.clone(), &adapter.settings.load);
    Debugger {
        front_end: front_end.clone(),
        editor_folder: Some(adapter.settings.folder()),
        policies: adapter.settings.load.clone(),
        grants: Vec::new(),
        console: console(adapter, "console"),
        colour: false,
        directory: adapter.is_attached.then(|| adapter.home.clone()),
    }
}

/// `output` is the category for standard output.
fn console(adapter: &Adapter, output: &'static str) -> Console {
    let client = adapter.client.clone();
    Console::Callback(Rc::new(move |stream, text| {
        client.borrow_mut().output(if stream == Stream::Error { "stderr" } else { output }, text)
    }))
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
