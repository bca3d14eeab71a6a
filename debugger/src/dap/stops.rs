//! What the session says, and the events that tell the client where the program has got to.
//!
//! Invariant: a stop is announced only when the session asks for its next request. So whatever a
//! command does on the way, the client hears of one stop, after the response and all the output.

use cove_stdlib::monitor::front_end::{EndView, Ending, Reason, Reply, StopView};
use serde_json::json;

use super::adapter::{Adapter, Arrival, Phase};
use super::groups::Group;
use super::positions::source_of;
use crate::render::Painter;
use crate::terminal::exit_status;

const PAINTER: Painter = Painter { colour: false, shows_context: false };

pub fn say(adapter: &mut Adapter, mut reply: Reply) {
    if let Reply::Frames(frames) = &mut reply {
        let (program, folder) = (adapter.runtime.program.borrow(), adapter.settings.folder());
        for at in frames.iter_mut().map(|frame| &mut frame.location) {
            let source = program.sources.get(source_of(at));
            at.name = source.map(|source| source.link(&folder)).unwrap_or_default();
        }
    }
    let text = PAINTER.reply(&reply);
    match reply {
        _ if adapter.entry.is_some() => adapter.client.borrow_mut().held += &text,
        Reply::Report(_) => adapter.output("stderr", &text),
        _ if adapter.settings.no_debug => {}
        _ => adapter.output("console", &text),
    }
}

/// The program is moving. If an entry in the console is why, the client has yet to be told.
pub fn note_motion(adapter: &mut Adapter) {
    let Some((entry, is_told)) = adapter.take_entry() else { return };
    adapter.client.borrow_mut().release();
    if !is_told {
        announce_motion(adapter);
    }
    // In this order, because VS Code forgets a `stopped` that comes straight after a `continued`.
    adapter.respond(&entry, Ok(json!({ "result": "", "variablesReference": 0 })));
    (adapter.phase, adapter.step_reason) = (Phase::Running, "step");
}

pub fn announce_motion(adapter: &mut Adapter) {
    adapter.event("continued", adapter.continued());
}

pub fn arrive(adapter: &mut Adapter, stop: StopView) {
    note_motion(adapter);
    let report = stop.report.iter().map(|report| ("stderr", Reply::Report(report.clone())));
    let details = stop.details.iter().map(|it| ("console", Reply::Message(it.clone())));
    let displays = ("console", Reply::Values(stop.displays.clone()));
    for (category, reply) in report.chain(details).chain([displays]) {
        adapter.output(category, &PAINTER.reply(&reply));
    }
    // The editor has nothing that explains these: a breakpoint from the console is in no margin.
    let is_unexplained = match stop.reason {
        Reason::Breakpoint(number) => adapter.breakpoints.find(number).is_none(),
        reason => reason == Reason::Beginning,
    };
    if is_unexplained {
        adapter.output("console", &PAINTER.reply(&Reply::Message(stop.headline.clone())));
    }
    if adapter.phase == Phase::Stopped {
        // An edit has restarted the frame that the client is looking at.
        adapter.step_reason = "restart";
    }
    adapter.arrival = Some(Arrival::Stop(Box::new(stop)));
}

pub fn end(adapter: &mut Adapter, end: EndView) {
    note_motion(adapter);
    let status = exit_status(&end.ending);
    let complaint = match end.ending {
        Ending::Finished | Ending::Exited(_) | Ending::Interrupted => None,
        Ending::Failed(error) => Some(error),
        // Without debugging there was no stop at the fault, so its report has only just been shown.
        Ending::Faulted(message) => Some(message).filter(|_| !adapter.settings.no_debug),
    };
    if let Some(complaint) = complaint {
        adapter.output("stderr", &PAINTER.reply(&Reply::Problem(complaint)));
    }
    adapter.arrival = Some(Arrival::Exit(status));
}

/// Tells the client where the program stands, if what the client thinks of that is out of date.
pub fn announce(adapter: &mut Adapter, is_in_past: bool) {
    let is_due = match adapter.phase {
        Phase::Idle | Phase::Configuring => false,
        Phase::Running => true,
        // A change to the past makes it the present, without a move.
        Phase::Stopped => adapter.arrival.is_some() || adapter.is_in_past != is_in_past,
        Phase::Ended => adapter.arrival.is_some(),
    };
    if !is_due {
        return;
    }
    adapter.is_in_past = is_in_past;
    let pauses = adapter.inbox.take_pauses();
    for pause in &pauses {
        _ = adapter.acknowledge(pause);
    }
    let has_paused_in_place = adapter.arrival.is_none() && !pauses.is_empty();
    match adapter.arrival.take() {
        Some(Arrival::Exit(status)) => return announce_exit(adapter, status),
        Some(Arrival::Stop(stop)) => adapter.stop = Some(*stop),
        None => {}
    }
    let Some(stop) = &adapter.stop else { return adapter.phase = Phase::Ended };
    let cause = if has_paused_in_place { Reason::Paused } else { stop.reason };
    let (reason, hit) = reason_of(adapter, cause, stop.kind.as_deref());
    let body = json!({
        "reason": reason, "description": description(cause, reason, is_in_past),
        "threadId": stop.task, "allThreadsStopped": true, "hitBreakpointIds": hit.map(|id| [id]),
        "text": Some(stop.details.join("\n")).filter(|text| !text.is_empty()),
    });
    adapter.phase = Phase::Stopped;
    adapter.event("stopped", body);
}

/// The protocol's reason for a stop, and the client's id for the breakpoint that was hit.
fn reason_of(adapter: &Adapter, cause: Reason, kind: Option<&str>) -> (&'static str, Option<i64>) {
    match cause {
        Reason::Start | Reason::Beginning => ("entry", None),
        Reason::Breakpoint(number) => {
            let (group, id) = adapter.breakpoints.find(number).unzip();
            let reason = match (kind, group) {
                (Some("watchpoint"), _) => "data breakpoint",
                (Some("catch"), _) => "exception",
                (_, Some(Group::Functions)) => "function breakpoint",
                (_, Some(Group::Instructions)) => "instruction breakpoint",
                _ => "breakpoint",
            };
            (reason, id)
        }
        Reason::Fault | Reason::Failure => ("exception", None),
        Reason::Paused => ("pause", None),
        _ => (adapter.step_reason, None),
    }
}

/// An editor shows this beside the task's name until the next stop. So it is short, and names no
/// line, which an edit would make wrong.
fn description(cause: Reason, reason: &'static str, is_in_past: bool) -> &'static str {
    match (cause, is_in_past) {
        (Reason::Beginning, _) => "start of the past",
        (Reason::Fault, false) => "fault",
        (Reason::Fault, true) => "fault, in the past",
        (Reason::Failure, false) => "error",
        (Reason::Failure, true) => "error, in the past",
        (_, false) => reason,
        (_, true) => "in the past",
    }
}

pub fn announce_exit(adapter: &mut Adapter, status: i32) {
    (adapter.phase, adapter.stop) = (Phase::Ended, None);
    adapter.event("exited", json!({ "exitCode": status }));
    adapter.event("terminated", json!(null));
}
