//! What an editor asks of a `std.debug` session, and what it is answered.
//!
//! The types here mirror those of `std/editor/`, which document them.

use super::front_end::{Encoded, Location, front_end, to_json};
use cove_vm::native::Value;
use cove_vm::{Halt, primitives};
use serde::{Deserialize, Serialize};

primitives! { EDITOR, call;
    "std.editor.question"() {
        let question = front_end(call)?.borrow_mut().question();
        Encoded(serde_json::json!(question.ok_or_else(|| Halt::fault("nothing has been asked"))?))
    }
    "std.editor.answer"(result: Value) { front_end(call)?.borrow_mut().answer(to_json(call.layouts, result)) }
}

/// Names a frame, a value or a call until the next stop.
pub type Handle = i64;

#[derive(Clone, Debug, Serialize)]
pub enum Question {
    Begin(bool),
    Check(Handle),
    Select(i64),
    Move(String),
    Enter(Handle),
    RestartFrame(Handle),
    Run(Option<Handle>, String),
    Complete(Option<Handle>, String),
    Policies,
    Tasks,
    Stack(i64, Page),
    Scope(Handle),
    Calls(Handle),
    Trouble,
    Instructions(i64, i64, i64),
    Children(Handle, Page, Option<bool>),
    Evaluate(Option<Handle>, String, Purpose),
    Assign(Name, String),
    Watchable(Name),
    SetBreakpoints(String, Vec<Wish>),
    Statements(String, u32, u32),
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Page {
    pub from: u32,
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Purpose {
    Glance,
    Whole,
    Entered,
}

#[derive(Clone, Debug, Serialize)]
pub enum Name {
    Child(Handle, String),
    Written(Option<Handle>, String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub frame: Option<Handle>,
    pub place: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Wish {
    pub site: Site,
    pub condition: String,
    pub hits: String,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Site {
    At(String),
    Change(Address),
    Instruction(i64, i64),
    Errors,
    Host(String),
}

/// An `Error`.
#[derive(Debug, Deserialize)]
pub struct Refusal {
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyView {
    pub name: String,
    pub usage: String,
    pub doc: String,
    pub takes_arguments: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskState {
    pub id: i64,
    pub waits_for: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct StackView {
    pub frames: Vec<StackEntry>,
    pub total: i64,
    pub withheld: i64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackEntry {
    pub handle: Handle,
    pub function: String,
    pub location: Location,
    pub is_library: bool,
    pub is_outdated: bool,
    pub is_live: bool,
    pub spawned: Option<i64>,
    pub code: i64,
    pub pc: i64,
}

#[derive(Debug, Deserialize)]
pub struct CallView {
    pub handle: Handle,
    pub name: String,
    pub location: Location,
}

#[derive(Debug, Deserialize)]
pub struct InstructionView {
    pub pc: i64,
    pub text: String,
    pub location: Location,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub name: String,
    pub text: String,
    pub type_name: String,
    pub place: String,
    pub handle: Handle,
    pub elements: i64,
    pub is_shadowed: bool,
}
