//! What an editor asks of a `std.debug` session, and what it is answered.
//!
//! The types here mirror those of `std/editor/`, which document them.

use super::front_end::{BreakpointView, Location, encode, front_end};
use super::json::to_json;
use cove_vm::host::Data;
use cove_vm::{Halt, primitives};
use serde::{Deserialize, Serialize};

primitives! { EDITOR, call;
    "std.editor.question"() {
        let question = front_end(call)?.borrow_mut().question();
        encode(call, question.ok_or_else(|| Halt::fault("nothing has been asked"))?)
    }
    "std.editor.answer"(result: Data) { front_end(call)?.borrow_mut().answer(to_json(call.layouts(), call.param_layout(0), result)) }
}

/// Names a frame, a value or a call until the next stop.
pub type Handle = i64;

#[derive(Clone, Debug, Serialize)]
pub enum Question {
    Begin(bool),
    Aim(Goal),
    Move(String),
    Focus(Option<Handle>, String),
    Run(String),
    Submit(String),
    Reload,
    LoadPolicies(String),
    UnloadPolicies(String),
    Survey,
    Complete(Option<Handle>, String),
    Policies,
    Listing,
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
    SetBreakpoints(Vec<Granted>, Vec<Wish>),
    Statements(String, usize, usize),
}

#[derive(Clone, Debug, Serialize)]
pub enum Goal {
    InTask(i64, String),
    IntoCall(Handle),
    RestartFrame(Handle),
}

#[derive(Debug, Deserialize)]
pub struct Course {
    pub command: String,
    pub task: i64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    pub sources: Vec<u32>,
    pub policy_files: Vec<String>,
    pub breakpoints: Vec<BreakpointView>,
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

#[derive(Debug, Deserialize)]
pub struct Watchable {
    pub handle: Handle,
    pub text: String,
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
    Change(Handle),
    Instruction(i64, i64),
    Errors,
    Host(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Granted {
    pub wish: Wish,
    pub id: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub message: String,
    pub is_nowhere: bool,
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

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TableView {
    pub title: String,
    pub headings: Vec<String>,
    pub shows_tasks: bool,
    pub rows: Vec<Row>,
    pub omitted: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Row {
    /// As text, since a moment may be too large for JavaScript's numbers.
    pub moment: String,
    pub task: u64,
    pub cells: Vec<String>,
}
