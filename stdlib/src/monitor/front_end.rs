//! The conversation between a `std.debug` session and whatever the user sits at.
//!
//! The types here mirror those of `replies.cove` and `front_end.cove` in `std/debug/shell/`, which
//! document them.
//! Values cross by the names of their fields and cases.

use super::json::{from_json, to_json};
use super::{Context, Target};
use crate::Plan;
use crate::hosts::{Config, Console, flush_console};
use crate::package::Error;
use cove_lang::syntax::RESERVED_WORDS;
use cove_vm::host::Data;
use cove_vm::{
    Call, Halt, Interrupt, Machine, Options, Outcome, PinnedMachine, Runtime, primitives,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

pub trait FrontEnd {
    /// Waits for the next request. The program is stopped, and all its output has been written.
    fn receive(&mut self, prompt: Prompt) -> Request;

    /// A request that has come while the program runs. Raising [`Interrupt::REQUEST`] gets this asked.
    fn poll(&mut self) -> Option<Request> {
        None
    }

    fn send(&mut self, reply: Reply);

    /// The question of the latest [`Request::Ask`].
    fn question(&mut self) -> Option<super::editor::Question> {
        None
    }

    /// The `Result` that answers the latest [`Request::Ask`] which has had none.
    fn answer(&mut self, _answer: Json) {}
}

/// What the first words of some input at a debugger's prompt show it to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Declaration,
    /// Any other Cove.
    Statement,
    /// A command, or Cove that only the session can tell from one.
    Doubtful,
}

impl Opening {
    pub fn of(text: &str) -> Opening {
        let mut words = text.split_whitespace();
        match words.next().unwrap_or_default() {
            "fn" | "async" | "export" | "opaque" | "struct" | "enum" | "trait" | "impl" | "use"
            | "let" | "var" => Opening::Declaration,
            "type" if words.nth(1) == Some("=") => Opening::Declaration,
            "break" | "continue" | "type" => Opening::Doubtful,
            first if first.starts_with("///") => Opening::Declaration,
            first if RESERVED_WORDS.contains(&first) => Opening::Statement,
            _ => Opening::Doubtful,
        }
    }
}

/// How a debugger is to be set up.
pub struct Debugger {
    pub front_end: Rc<RefCell<dyn FrontEnd>>,
    /// Set if the front end is an editor, which has questions as well as commands. The links in
    /// reports start from this folder.
    pub editor_folder: Option<PathBuf>,
    /// The files to load policies from, besides those in the package's `.cove/`.
    pub policies: Vec<String>,
    /// What policies may use besides `console`.
    pub grants: Vec<String>,
    /// Where what they print goes.
    pub console: Console,
    pub colour: bool,
    /// Where the user is, if that is not this process's directory. Paths that they type start there.
    pub directory: Option<PathBuf>,
}

impl Debugger {
    /// A machine that will serve the front end with a session on `target`, which becomes its target 0.
    pub fn start(
        &self,
        runtime: &Rc<Runtime>,
        target: PinnedMachine,
    ) -> Result<PinnedMachine, Error> {
        let mut machine = self.machine_for(runtime, &target)?;
        machine.adopt(target);
        Ok(machine)
    }

    /// Serves a session on a program that is running, and gives that back. Also says why the session
    /// failed, if it did.
    pub fn visit(
        &self,
        runtime: &Rc<Runtime>,
        program: PinnedMachine,
    ) -> (PinnedMachine, Option<String>) {
        let mut machine = match self.machine_for(runtime, &program) {
            Ok(machine) => machine,
            Err(error) => {
                let why = Context::of(&program).explain(&runtime.program.borrow(), &error);
                return (program, Some(why));
            }
        };
        let number = machine.adopt(program);
        // The session's first stop is the pause that this asks for.
        runtime.interrupt.take(Interrupt::STOP);
        runtime.interrupt.raise(Interrupt::REQUEST);
        let failure = Debugger::failure(&machine.run());
        (machine.release(number).expect("it has just been adopted"), failure)
    }

    /// What to tell the user, if a debugger's own machine has ended badly.
    pub fn failure(outcome: &Outcome) -> Option<String> {
        let Outcome::Faulted(fault) = outcome else { return None };
        Some(format!("the debugger has failed: {}", fault.message))
    }

    fn machine_for(&self, runtime: &Rc<Runtime>, target: &Machine) -> Result<PinnedMachine, Error> {
        let debugged = &Context::of(target).plan;
        let own = debugged
            .package
            .as_ref()
            .map(|package| package.policy_files())
            .transpose()?
            .unwrap_or_default();
        let files =
            own.iter().map(|path| path.display().to_string()).chain(self.policies.iter().cloned());
        let server = match target {
            target if Debugger::runs_on(target) => "std.debug.serveDebugger",
            target if super::entries::takes_entries(target) => "std.debug.serveRepl",
            _ if self.editor_folder.is_some() => "std.editor.serve",
            _ => "std.debug.serve",
        };
        let mut program = runtime.program.borrow_mut();
        let is_test = program.defs.functions[debugged.entry].is_test;
        let entry = program.library_function(server).expect("the library has a debugger");
        drop(program);
        let hosts = Config {
            granted: self.grants.iter().cloned().chain(["console".into()]).collect(),
            console: self.console.clone(),
            package_root: debugged.hosts.package_root.clone(),
            ..Config::default()
        };
        let arguments =
            vec![Target::first(), Data::List(files.map(Data::Text).collect()), Data::Bool(is_test)];
        let plan = Plan {
            arguments,
            history: debugged.history,
            ..Plan::new(entry, hosts, Options::default(), debugged.package.clone())
        };
        let machine = plan.start(runtime)?;
        let context = Context::of(&machine);
        context.colour.set(self.colour);
        if let Some(folder) = &self.editor_folder {
            context.links_from.get_or_init(|| folder.clone());
        }
        context.directory.replace(self.directory.clone().unwrap_or_default());
        context.front_end.replace(Some(self.front_end.clone()));
        Ok(machine)
    }

    /// Whether `machine` is one that [`Debugger::start`] gave.
    pub fn runs_on(machine: &Machine) -> bool {
        Context::of(machine).front_end.borrow().is_some()
    }
}

primitives! { FRONT_END, call;
    "std.debug.receive"(prompt: Data) {
        let request = front_end(call)?.borrow_mut().receive(decode(call, prompt)?);
        // A Ctrl-C at the prompt was not meant for the command that follows it.
        call.machine().runtime.interrupt.take(Interrupt::STOP);
        encode(call, request)
    }
    "std.monitor.isDeclaration"(text: &str) { Opening::of(text) == Opening::Declaration }
    "std.debug.poll"() {
        let request = front_end(call)?.borrow_mut().poll();
        encode(call, request)
    }
    "std.debug.send"(reply: Data) { front_end(call)?.borrow_mut().send(decode(call, reply)?) }
}

/// Whatever passes now takes none of the program's time, and comes after all that it has written.
pub(super) fn front_end(call: &mut Call) -> Result<Rc<RefCell<dyn FrontEnd>>, Halt> {
    let front_end = Context::of(call.machine()).front_end.borrow().clone();
    let front_end = front_end
        .filter(|_| !call.machine().is_evaluating())
        .ok_or_else(|| Halt::fault("there is no front end here"))?;
    call.rest_targets();
    _ = flush_console();
    Ok(front_end)
}

/// The first argument.
fn decode<T: DeserializeOwned>(call: &Call, data: Data) -> Result<T, Halt> {
    serde_json::from_value(to_json(call.layouts(), call.param_layout(0), data))
        .map_err(|error| Halt::fault(format!("the front end cannot read this: {error}")))
}

/// The result. One that does not fit its declared type faults as it is given.
pub(super) fn encode(call: &Call, result: impl Serialize) -> Data {
    from_json(call.layouts(), call.result_layout(), serde_json::json!(result)).unwrap_or(Data::Unit)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Command(String),
    Complete(String),
    Ask,
    Quit,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub is_in_past: bool,
    pub has_ended: bool,
    pub is_in_what_if: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Message(String),
    Notice(String),
    Problem(String),
    Report(String),
    Log(String),
    Progress(String),
    Stopped(Box<StopView>),
    Ended(EndView),
    Frames(Vec<FrameView>),
    Listing(Listing),
    Values(Vec<NamedValue>),
    Rows(Vec<Vec<String>>),
    Moved(BreakpointView, String),
    Deleted(i64, String),
    Completions(usize, Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Start,
    Step,
    Returned,
    Breakpoint(i64),
    Fault,
    Failure,
    Paused,
    Ended,
    Beginning,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    Failed(String),
    Faulted(String),
    Exited(i32),
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub source: i64,
    pub name: String,
    pub path: Option<String>,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StopView {
    pub reason: Reason,
    pub kind: Option<String>,
    pub headline: String,
    pub task: i64,
    pub listing: Option<Listing>,
    pub details: Vec<String>,
    pub report: Option<String>,
    pub displays: Vec<NamedValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndView {
    pub ending: Ending,
    pub instructions: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameView {
    pub index: i64,
    pub function: String,
    pub location: Location,
    pub is_selected: bool,
    pub is_library: bool,
    pub is_outdated: bool,
    pub spawned: Option<i64>,
    pub omitted: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub location: Location,
    pub first_line: usize,
    pub lines: Vec<String>,
    pub marked: Vec<usize>,
    pub is_outdated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NamedValue {
    pub name: String,
    pub text: String,
    pub type_name: String,
    pub note: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BreakpointView {
    pub id: i64,
    pub kind: String,
    pub locations: Vec<Location>,
}
