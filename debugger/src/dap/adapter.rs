//! What the handlers of requests share: the state of the conversation, and the ways to answer the
//! client and to question the session.
//!
//! The session calls the adapter, never the other way round. So a question waits in the agenda until
//! the session asks for a request, and what to do with its answer is a closure.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use cove_stdlib::Plan;
use cove_stdlib::monitor::editor::{Handle, Question};
use cove_stdlib::monitor::front_end::{Request, StopView};
use cove_vm::Runtime;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::clients::Editor;
use super::groups::Groups;
use super::inbox::Inbox;
use super::positions::Positions;
use super::settings::Settings;
use super::wire::{Answer, Call, Client, DelayedEvent, Failure};

/// An entry in the console that takes longer is shown as running, so that it can be paused.
const LONG_ENTRY: Duration = Duration::from_secs(1);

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

pub enum Arrival {
    Stop(Box<StopView>),
    Exit(i32),
}

/// What to do with the answer to a question.
type Sequel = Box<dyn FnOnce(&mut Adapter, Json)>;

pub struct Adapter {
    pub runtime: Rc<Runtime>,
    pub inbox: Arc<Inbox>,
    /// Shared with the consoles of the program and of the policies.
    pub client: Rc<RefCell<Client>>,
    pub positions: Positions,
    pub editor: Editor,
    pub breakpoints: Groups,
    pub settings: Settings,
    pub phase: Phase,
    /// The directory that the process started in, which a relative `cwd` is taken from.
    pub home: PathBuf,
    pub takes_invalidations: bool,
    /// The arguments of `initialize`.
    pub client_traits: Json,
    /// Set in the process of a program that the editor has attached to.
    pub is_attached: bool,
    /// Whether the editor has asked for that program to be ended.
    pub ends_program: bool,
    /// A `launch` or `restart` that has been compiled, and is waiting for its session.
    pub next_run: Option<(Call, Plan)>,
    /// One that has its session, and is waiting for `configurationDone`.
    pub launch: Option<Call>,
    /// The `evaluate` from the console that is running, until it ends or moves the program.
    pub entry: Option<(Call, Option<DelayedEvent>)>,
    /// Where the program has got to, until the client is told.
    pub arrival: Option<Arrival>,
    /// The stop that the client knows of.
    pub stop: Option<StopView>,
    /// Whether the client was told that it is in the past.
    pub is_in_past: bool,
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

impl Adapter {
    pub fn new(
        runtime: Rc<Runtime>,
        inbox: Arc<Inbox>,
        output: impl Write + Send + 'static,
    ) -> Adapter {
        let closing = inbox.clone();
        let hang_up = move || drop(std::thread::Builder::new().spawn(move || closing.close()));
        Adapter {
            positions: Positions::new(runtime.clone()),
            runtime,
            inbox,
            client: Rc::new(RefCell::new(Client::new(output, hang_up))),
            editor: Editor::Other,
            breakpoints: Groups::default(),
            settings: Settings::default(),
            phase: Phase::Idle,
            home: std::env::current_dir().unwrap_or_default(),
            takes_invalidations: false,
            client_traits: Json::Null,
            is_attached: false,
            ends_program: false,
            next_run: None,
            launch: None,
            entry: None,
            arrival: None,
            stop: None,
            is_in_past: false,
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

    /// Fails the questions that the session has left unanswered.
    pub fn close_session(&mut self) {
        while let Some(sequel) = self.sequels.pop().or_else(|| Some(self.agenda.pop_front()?.1)) {
            sequel(self, json!({ "Err": "the session has ended" }));
        }
        (self.phase, self.is_quitting, self.handle_shift) =
            (Phase::Idle, false, self.last_reference);
    }

    pub fn has_questions(&self) -> bool {
        !self.agenda.is_empty()
    }

    /// What the session is to do next, if anything.
    pub fn next_request(&mut self) -> Option<Request> {
        if self.is_quitting || self.is_disconnected {
            return Some(Request::Quit);
        }
        let (question, sequel) = self.agenda.pop_front()?;
        self.sequels.push(sequel);
        self.question = Some(question);
        Some(Request::Ask)
    }

    pub fn take_question(&mut self) -> Option<Question> {
        self.question.take()
    }

    pub fn take_answer(&mut self, answer: Json) {
        self.positions.look_again();
        if let Some(sequel) = self.sequels.pop() {
            sequel(self, answer);
        }
    }

    pub fn begin_entry(&mut self, call: &Call) {
        let motion = || self.client.borrow().event_after(LONG_ENTRY, "continued", self.continued());
        let motion = self.editor.pauses_only_when_running().then(motion).flatten();
        self.entry = Some((call.clone(), motion));
    }

    /// The entry that was running, and whether it has taken so long that the client was told so.
    pub fn take_entry(&mut self) -> Option<(Call, bool)> {
        let (call, motion) = self.entry.take()?;
        Some((call, motion.is_some_and(DelayedEvent::withdraw)))
    }

    /// The body of a `continued` event.
    pub fn continued(&self) -> Json {
        let task = self.stop.as_ref().map_or(cove_vm::MAIN_TASK as i64, |stop| stop.task);
        json!({ "threadId": task, "allThreadsContinued": true })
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
        if self.takes_invalidations && self.phase == Phase::Stopped && self.arrival.is_none() {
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

    /// The handle of the frame that a request names.
    pub fn frame_in(&self, call: &Call) -> Result<Handle, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct InFrame {
            frame_id: i64,
        }
        Ok(self.handle(call.read::<InFrame>()?.frame_id))
    }
}
