//! The requests that move the program.

use cove_stdlib::monitor::editor::{Course, Goal, Question};
use cove_stdlib::monitor::front_end::Reply;
use cove_vm::Interrupt;
use serde::Deserialize;
use serde_json::json;

use crate::dap::adapter::{Adapter, Phase};
use crate::dap::wire::{Call, Failure};
use crate::dap::{edits, stops};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Motion {
    Forwards,
    Backwards,
    RestartingFrame,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    thread_id: i64,
    granularity: Option<String>,
    target_id: Option<i64>,
}

/// The client has set its breakpoints.
pub fn begin(adapter: &mut Adapter) {
    // Helix selects no thread until it has heard of one. Other tasks are found at each stop.
    adapter.event("thread", json!({ "reason": "started", "threadId": cove_vm::MAIN_TASK }));
    (adapter.phase, adapter.step_reason) = (Phase::Running, "step");
    if adapter.settings.no_debug || !adapter.settings.stop_on_entry {
        travel(adapter, Question::Begin(!adapter.settings.no_debug));
    }
}

/// All tasks go on, so it does not matter which of them the client names.
pub fn resume(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.needs_stop()?;
    adapter.grant(call, json!({ "allThreadsContinued": true }))?;
    set_off(adapter, "continue".into(), Motion::Forwards);
    Ok(())
}

pub fn reverse_resume(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.needs_stop()?;
    leave_stop(adapter, call.arguments["threadId"].as_i64());
    adapter.acknowledge(call)?;
    set_off(adapter, "reverse-continue".into(), Motion::Backwards);
    Ok(())
}

pub fn next(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    step(adapter, call, ["next", "stepi"], Motion::Forwards)
}

pub fn step_in(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    step(adapter, call, ["step", "stepi"], Motion::Forwards)
}

pub fn step_out(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    step(adapter, call, ["finish", "finish"], Motion::Forwards)
}

pub fn step_back(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    step(adapter, call, ["reverse-next", "reverse-stepi"], Motion::Backwards)
}

fn step(
    adapter: &mut Adapter,
    call: &Call,
    [by_statement, by_instruction]: [&str; 2],
    motion: Motion,
) -> Result<(), Failure> {
    let Step { thread_id, granularity, target_id } = call.read()?;
    let goal = match (target_id, granularity.as_deref()) {
        (Some(id), _) => Goal::IntoCall(adapter.handle(id)),
        (None, Some("instruction")) => Goal::InTask(thread_id, by_instruction.into()),
        (None, _) => Goal::InTask(thread_id, by_statement.into()),
    };
    pursue(adapter, call, goal, motion)
}

pub fn restart_frame(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let goal = Goal::RestartFrame(adapter.frame_in(call)?);
    pursue(adapter, call, goal, Motion::RestartingFrame)
}

/// The response has to come before the move, so what the request names is checked first.
fn pursue(adapter: &mut Adapter, call: &Call, goal: Goal, motion: Motion) -> Result<(), Failure> {
    adapter.needs_stop()?;
    adapter.relay(call, Question::Aim(goal), move |adapter, Course { command, task }| {
        leave_stop(adapter, Some(task));
        set_off(adapter, command, motion);
        json!(null)
    })
}

/// A client takes only the task that it has named to be moving. If another one had stopped, it
/// would go on showing that stop.
fn leave_stop(adapter: &mut Adapter, moving: Option<i64>) {
    if adapter.stop.as_ref().zip(moving).is_some_and(|(stop, moving)| stop.task != moving) {
        stops::announce_motion(adapter);
    }
}

/// Going back runs no new code, and an edit in the past would cost the future. So edits wait.
fn set_off(adapter: &mut Adapter, command: String, motion: Motion) {
    adapter.phase = Phase::Running;
    adapter.step_reason = if motion == Motion::RestartingFrame { "restart" } else { "step" };
    edits::load_policies(adapter);
    let go = |adapter: &mut Adapter| travel(adapter, Question::Move(command));
    if motion == Motion::Backwards { go(adapter) } else { edits::apply(adapter, go) }
}

fn travel(adapter: &mut Adapter, question: Question) {
    adapter.ask(question, |adapter, answer: Result<(), _>| {
        answer.unwrap_or_else(|problem| stops::say(adapter, Reply::Problem(problem)));
        edits::follow_command(adapter, |_| {});
    });
}

pub fn pause(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.needs_session()?;
    if adapter.phase == Phase::Running {
        adapter.runtime.interrupt.raise(Interrupt::STOP);
    }
    adapter.acknowledge(call)
}
