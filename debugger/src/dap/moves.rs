//! The requests that move the program, and the events that tell where it has got to.

use cove_stdlib::monitor::editor::Question;
use cove_stdlib::monitor::front_end::{EndView, Ending, Reason, Reply, StopView};
use cove_vm::Interrupt;
use serde::Deserialize;
use serde_json::json;

use super::adapter::{Adapter, PAINTER, Phase};
use super::wire::{Call, Failure};
use crate::terminal::INTERRUPTED;

pub enum Arrival {
    Stop(Box<StopView>),
    Exit(i32),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    thread_id: i64,
    granularity: Option<String>,
    target_id: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InFrame {
    pub frame_id: i64,
}

impl Adapter {
    /// The client has set its breakpoints.
    pub fn begin(&mut self) {
        // Helix selects no thread until it has heard of one. Other tasks are found at each stop.
        self.event("thread", json!({ "reason": "started", "threadId": cove_vm::MAIN_TASK }));
        if self.settings.stop_on_entry && !self.settings.no_debug {
            self.phase = Phase::Running;
        } else {
            self.set_off(Question::Begin(!self.settings.no_debug), "step");
        }
    }

    /// All tasks go on, so it does not matter which of them the client names.
    pub fn resume(&mut self, call: &Call, command: &str) -> Result<(), Failure> {
        self.needs_stop()?;
        let body = (call.command == "continue").then(|| json!({ "allThreadsContinued": true }));
        self.grant(call, body.into())?;
        self.set_off(Question::Move(command.into()), "step");
        Ok(())
    }

    pub fn step(
        &mut self,
        call: &Call,
        command: &str,
        by_instruction: &str,
    ) -> Result<(), Failure> {
        let Step { thread_id, granularity, target_id } = call.read()?;
        let command =
            if granularity.as_deref() == Some("instruction") { by_instruction } else { command };
        match target_id.map(|id| self.handle(id)) {
            Some(target) => {
                self.set_off_if(call, Question::Check(target), Question::Enter(target), "step")
            }
            None => {
                let question = Question::Move(command.into());
                self.set_off_if(call, Question::Select(thread_id), question, "step")
            }
        }
    }

    pub fn restart_frame(&mut self, call: &Call) -> Result<(), Failure> {
        let frame = self.handle(call.read::<InFrame>()?.frame_id);
        self.set_off_if(call, Question::Check(frame), Question::RestartFrame(frame), "restart")
    }

    /// The response has to come before the move, so what the request names is checked first.
    fn set_off_if(
        &mut self,
        call: &Call,
        check: Question,
        question: Question,
        reason: &'static str,
    ) -> Result<(), Failure> {
        self.needs_stop()?;
        self.relay(call, check, move |adapter, ()| {
            adapter.set_off(question, reason);
            json!(null)
        })
    }

    fn set_off(&mut self, question: Question, reason: &'static str) {
        (self.phase, self.step_reason) = (Phase::Running, reason);
        self.ask(question, |adapter, answer: Result<(), _>| {
            answer.unwrap_or_else(|problem| adapter.say(&Reply::Problem(problem)))
        });
    }

    pub fn pause(&mut self, call: &Call) -> Result<(), Failure> {
        self.needs_session()?;
        if self.phase == Phase::Running {
            self.runtime.interrupt.raise(Interrupt::STOP);
        }
        self.acknowledge(call)
    }

    /// The program is moving. If a command in the console is why, the client has yet to be told.
    pub fn note_motion(&mut self) {
        let Some(entry) = self.entry.take() else { return };
        self.client.borrow_mut().release();
        let task = self.stop.as_ref().map_or(cove_vm::MAIN_TASK as i64, |stop| stop.task);
        self.event("continued", json!({ "threadId": task, "allThreadsContinued": true }));
        // In this order, because VS Code forgets a `stopped` that comes straight after a `continued`.
        self.respond(&entry, Ok(json!({ "result": "", "variablesReference": 0 })));
        (self.phase, self.step_reason) = (Phase::Running, "step");
    }

    pub fn arrive(&mut self, stop: StopView) {
        self.note_motion();
        if !self.settings.no_debug {
            let report = stop.report.iter().map(|report| ("stderr", Reply::Report(report.clone())));
            let details = stop.details.iter().map(|it| ("console", Reply::Message(it.clone())));
            let displays = ("console", Reply::Values(stop.displays.clone()));
            for (category, reply) in report.chain(details).chain([displays]) {
                self.output(category, &PAINTER.reply(&reply));
            }
            if stop.reason == Reason::Beginning {
                self.output("console", &PAINTER.reply(&Reply::Message(stop.headline.clone())));
            }
        }
        if self.phase == Phase::Stopped {
            // An edit has restarted the frame that the client is looking at.
            self.step_reason = "restart";
        }
        self.arrival = Some(Arrival::Stop(Box::new(stop)));
    }

    pub fn end(&mut self, end: EndView) {
        self.note_motion();
        let (status, complaint) = match end.ending {
            Ending::Finished => (0, None),
            Ending::Exited(status) => (status, None),
            Ending::Interrupted => (INTERRUPTED, None),
            Ending::Failed(error) => (1, Some(Reply::Problem(error))),
            Ending::Faulted(message) => {
                let unseen = self
                    .stop
                    .take()
                    .and_then(|stop| stop.report)
                    .filter(|_| self.settings.no_debug);
                (1, Some(unseen.map_or(Reply::Problem(message), Reply::Report)))
            }
        };
        self.output("stderr", &complaint.map(|it| PAINTER.reply(&it)).unwrap_or_default());
        self.arrival = Some(Arrival::Exit(status));
    }

    /// Tells the client where the program stands, if it has moved or the client thinks so.
    pub fn announce(&mut self) {
        if self.phase == Phase::Configuring
            || self.phase != Phase::Running && self.arrival.is_none()
        {
            return;
        }
        for pause in self.inbox.take_pauses() {
            _ = self.acknowledge(&pause);
        }
        match self.arrival.take() {
            Some(Arrival::Exit(status)) => return self.announce_exit(status),
            Some(Arrival::Stop(stop)) => self.stop = Some(*stop),
            None => {}
        }
        let Some(stop) = &self.stop else { return self.phase = Phase::Ended };
        if self.settings.no_debug && stop.reason != Reason::Paused {
            return self.set_off(Question::Begin(false), "step");
        }
        let (reason, hit) = match stop.reason {
            Reason::Start | Reason::Beginning => ("entry", None),
            Reason::Breakpoint(number) => {
                let (reason, id) = self.breakpoints.hit(number);
                match stop.kind.as_deref() {
                    Some("watchpoint") => ("data breakpoint", id),
                    Some("catch") => ("exception", id),
                    _ => (reason, id),
                }
            }
            Reason::Fault | Reason::Failure => ("exception", None),
            Reason::Paused => ("pause", None),
            _ => (self.step_reason, None),
        };
        let body = json!({
            "reason": reason, "description": stop.headline, "threadId": stop.task,
            "allThreadsStopped": true, "hitBreakpointIds": hit.map(|id| [id]),
            "text": Some(stop.details.join("\n")).filter(|text| !text.is_empty()),
        });
        self.phase = Phase::Stopped;
        self.event("stopped", body);
    }

    pub fn announce_exit(&mut self, status: i32) {
        (self.phase, self.stop) = (Phase::Ended, None);
        self.event("exited", json!({ "exitCode": status }));
        self.event("terminated", json!(null));
    }
}
