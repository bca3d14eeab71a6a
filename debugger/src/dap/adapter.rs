//! The front end that an editor is: which request goes where, and what the session's replies become.
//!
//! Invariant: a stop is announced only when the session asks for its next request. So whatever a
//! command does on the way, the client hears of one stop, after the response and all the output.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use cove_stdlib::monitor::editor::{Handle, Question};
use cove_stdlib::monitor::front_end::{FrontEnd, Prompt, Reply, Request, StopView};
use cove_vm::{Interrupt, Runtime};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::breakpoints::Breakpoints;
use super::inbox::Inbox;
use super::launch::Settings;
use super::moves::Arrival;
use super::positions::Positions;
use super::wire::{Answer, Call, Client, Failure};
use crate::render::Painter;

pub const PAINTER: Painter = Painter { colour: false, shows_context: false, full_paths: true };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// There is no session.
    Idle,
    /// The program is at its first statement, and the client is setting breakpoints.
    Configuring,
    Stopped,
    Running,
    Ended,
}

/// What to do with the answer to a question.
type Sequel = Box<dyn FnOnce(&mut Adapter, Json)>;

pub struct Adapter {
    pub runtime: Rc<Runtime>,
    pub inbox: Arc<Inbox>,
    /// Shared with the consoles of the program and of the policies.
    pub client: Rc<RefCell<Client>>,
    pub positions: Positions,
    pub breakpoints: Breakpoints,
    pub settings: Settings,
    pub phase: Phase,
    /// The directory that the process started in, which a relative `cwd` is taken from.
    pub home: PathBuf,
    pub takes_invalidations: bool,
    /// The `launch` or `restart` that is to be carried out, or is waiting for `configurationDone`.
    pub launch: Option<Call>,
    /// The `evaluate` whose command is running, until that ends or moves the program.
    pub entry: Option<Call>,
    /// Where the program has got to, until the client is told.
    pub arrival: Option<Arrival>,
    /// The stop that the client knows of.
    pub stop: Option<StopView>,
    /// What the next stop is called, if it is an ordinary one.
    pub step_reason: &'static str,
    /// Whether the session is to end.
    pub is_quitting: bool,
    pub is_disconnected: bool,
    /// The questions that have yet to be put.
    agenda: VecDeque<(Question, Sequel)>,
    /// The one that is being put.
    question: Option<Question>,
    /// For those that have been. One that is put while the program runs is answered first.
    sequels: Vec<Sequel>,
    /// Each session numbers its handles from 1, so those of one that has restarted are shifted.
    handle_shift: i64,
    last_reference: i64,
}

impl FrontEnd for Adapter {
    fn receive(&mut self, _: Prompt) -> Request {
        loop {
            if self.agenda.is_empty() && !self.is_quitting {
                match self.inbox.is_next(Call::ends_run) {
                    true => self.serve_next(),
                    false => self.announce(),
                }
            }
            if let Some(request) = self.next_request() {
                return request;
            }
            self.serve_next();
        }
    }

    fn poll(&mut self) -> Option<Request> {
        self.note_motion();
        while self.agenda.is_empty() {
            if self.inbox.is_next(Call::ends_run) {
                self.runtime.interrupt.raise(Interrupt::STOP);
                return None;
            }
            self.serve(&self.inbox.take()?);
        }
        self.next_request()
    }

    fn send(&mut self, reply: Reply) {
        match reply {
            Reply::Stopped(stop) => self.arrive(*stop),
            Reply::Ended(end) => self.end(end),
            Reply::Moved(ref view, _) => {
                self.breakpoint_moved(view);
                self.say(&reply);
            }
            Reply::Deleted(id, ref why) => {
                self.breakpoint_deleted(id);
                if !why.is_empty() {
                    self.say(&reply);
                }
            }
            _ => self.say(&reply),
        }
    }

    fn question(&mut self) -> Option<Question> {
        self.question.take()
    }

    fn answer(&mut self, answer: Json) {
        if let Some(sequel) = self.sequels.pop() {
            sequel(self, answer);
        }
    }
}

impl Adapter {
    pub fn new(runtime: Rc<Runtime>, inbox: Arc<Inbox>) -> Adapter {
        let closing = inbox.clone();
        let hang_up = move || drop(std::thread::Builder::new().spawn(move || closing.close()));
        Adapter {
            positions: Positions::new(runtime.clone()),
            runtime,
            inbox,
            client: Rc::new(RefCell::new(Client::new(hang_up))),
            breakpoints: Breakpoints::default(),
            settings: Settings::default(),
            phase: Phase::Idle,
            home: std::env::current_dir().unwrap_or_default(),
            takes_invalidations: false,
            launch: None,
            entry: None,
            arrival: None,
            stop: None,
            step_reason: "step",
            is_quitting: false,
            is_disconnected: false,
            agenda: VecDeque::new(),
            question: None,
            sequels: Vec::new(),
            handle_shift: 0,
            last_reference: 0,
        }
    }

    /// Serves requests with no session, until one asks for one. `None` means that the client has left.
    pub fn wait_for_launch(&mut self) -> Option<Call> {
        (self.phase, self.is_quitting, self.handle_shift) =
            (Phase::Idle, false, self.last_reference);
        while let Some(sequel) = self.sequels.pop().or_else(|| Some(self.agenda.pop_front()?.1)) {
            sequel(self, json!({ "Err": "the session has ended" }));
        }
        while !self.is_disconnected && self.launch.is_none() {
            self.serve_next();
        }
        self.launch.take().filter(|_| !self.is_disconnected)
    }

    fn serve_next(&mut self) {
        match self.inbox.wait() {
            Some(call) => self.serve(&call),
            None => self.is_disconnected = true,
        }
    }

    fn next_request(&mut self) -> Option<Request> {
        if self.is_quitting || self.is_disconnected {
            return Some(Request::Quit);
        }
        let (question, sequel) = self.agenda.pop_front()?;
        self.sequels.push(sequel);
        self.question = Some(question);
        Some(Request::Ask)
    }

    fn serve(&mut self, call: &Call) {
        if let Err(failure) = self.dispatch(call) {
            self.respond(call, Err(failure));
        }
    }

    /// A handler that gives `Ok` has responded, or has seen to it that something will.
    fn dispatch(&mut self, call: &Call) -> Result<(), Failure> {
        if let Some(flaw) = &call.flaw {
            return Err(flaw.into());
        } else if self.inbox.is_cancelled(call) {
            return Err(Failure::Cancelled);
        }
        match &*call.command {
            "initialize" => self.initialize(call),
            "launch" | "restart" => self.prepare_launch(call),
            "configurationDone" => self.configuration_done(call),
            "terminate" => self.terminate(call),
            "disconnect" => {
                self.is_disconnected = true;
                self.acknowledge(call)
            }
            "cancel" => self.acknowledge(call),

            "setBreakpoints" => self.set_source_breakpoints(call),
            "setFunctionBreakpoints" => self.set_function_breakpoints(call),
            "setDataBreakpoints" => self.set_data_breakpoints(call),
            "setInstructionBreakpoints" => self.set_instruction_breakpoints(call),
            "setExceptionBreakpoints" => self.set_exception_breakpoints(call),
            "dataBreakpointInfo" => self.data_breakpoint_info(call),
            "breakpointLocations" => self.breakpoint_locations(call),

            "continue" => self.resume(call, "continue"),
            "reverseContinue" => self.resume(call, "reverse-continue"),
            "next" => self.step(call, "next", "stepi"),
            "stepIn" => self.step(call, "step", "stepi"),
            "stepOut" => self.step(call, "finish", "finish"),
            "stepBack" => self.step(call, "reverse-next", "reverse-stepi"),
            "restartFrame" => self.restart_frame(call),
            "pause" => self.pause(call),

            "threads" => self.threads(call),
            "stackTrace" => self.stack_trace(call),
            "scopes" => self.scopes(call),
            "variables" => self.variables(call),
            "setVariable" => self.set_variable(call),
            "setExpression" => self.set_expression(call),
            "stepInTargets" => self.step_in_targets(call),
            "exceptionInfo" => self.exception_info(call),
            "disassemble" => self.disassemble(call),
            "source" => self.source(call),

            "evaluate" => self.evaluate(call),
            "completions" => self.completions(call),
            "policies" => self.policies(call),
            other => Err(format!("`{other}` is not a request that cove serves").into()),
        }
    }

    pub fn respond(&mut self, call: &Call, answer: Answer) {
        let was_cancelled = self.inbox.finish(call);
        let answer =
            answer.map_err(|failure| if was_cancelled { Failure::Cancelled } else { failure });
        self.client.borrow_mut().respond(call, answer);
    }

    /// Responds with this body.
    pub fn grant(&mut self, call: &Call, body: Json) -> Result<(), Failure> {
        self.respond(call, Ok(body));
        Ok(())
    }

    pub fn acknowledge(&mut self, call: &Call) -> Result<(), Failure> {
        self.grant(call, Json::Null)
    }

    pub fn event(&mut self, event: &str, body: Json) {
        self.client.borrow_mut().event(event, body);
    }

    pub fn output(&mut self, category: &str, text: &str) {
        self.client.borrow_mut().output(category, text);
    }

    /// Tells a client that listens for it to fetch these again.
    pub fn invalidate(&mut self, areas: &[&str]) {
        if self.takes_invalidations && self.phase == Phase::Stopped {
            self.event("invalidated", json!({ "areas": areas }));
        }
    }

    /// Puts a question to the session, after those that are already waiting.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        question: Question,
        sequel: impl FnOnce(&mut Adapter, Result<T, String>) + 'static,
    ) {
        let decoding = move |adapter: &mut Adapter, json| {
            let answer = serde_json::from_value(json);
            sequel(
                adapter,
                answer.unwrap_or_else(|error| Err(format!("cannot read an answer: {error}"))),
            )
        };
        self.agenda.push_back((question, Box::new(decoding)));
    }

    /// Responds to a request with what `translate` makes of the answer to a question.
    pub fn relay<T: DeserializeOwned>(
        &mut self,
        call: &Call,
        question: Question,
        translate: impl FnOnce(&mut Adapter, T) -> Json + 'static,
    ) -> Result<(), Failure> {
        self.needs_session()?;
        let call = call.clone();
        self.ask(question, move |adapter, answer| {
            let body = answer.map(|answer| translate(adapter, answer));
            adapter.respond(&call, body.map_err(Failure::from));
        });
        Ok(())
    }

    pub fn needs_session(&self) -> Result<(), Failure> {
        if self.phase == Phase::Idle { Err("no program is being debugged".into()) } else { Ok(()) }
    }

    /// The run may be over: its history is still there.
    pub fn needs_stop(&self) -> Result<(), Failure> {
        self.needs_session()?;
        if matches!(self.phase, Phase::Stopped | Phase::Ended) {
            Ok(())
        } else {
            Err(Failure::NotStopped)
        }
    }

    /// The client's number for a handle.
    pub fn reference(&mut self, handle: Handle) -> i64 {
        let reference = if handle == 0 { 0 } else { handle + self.handle_shift };
        self.last_reference = self.last_reference.max(reference);
        reference
    }

    /// The inverse of [`Adapter::reference`].
    pub fn handle(&self, reference: i64) -> Handle {
        reference.saturating_sub(self.handle_shift)
    }
}
