//! Evaluation and the debug console, which takes Cove, or any command after a `:`.

use cove_lang::source::SourceId;
use cove_lang::syntax::ast::{Statement, StatementKind};
use cove_lang::syntax::parse_entry;
use cove_stdlib::monitor::editor::{Handle, Item, PolicyView, Purpose, Question, TableView};
use cove_stdlib::monitor::front_end::Reply;
use cove_vm::Interrupt;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::inspect::value;
use crate::dap::adapter::{Adapter, Phase};
use crate::dap::edits;
use crate::dap::positions::before_unit;
use crate::dap::wire::{Answer, Call, Failure};

pub fn evaluate(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Evaluation {
        expression: String,
        frame_id: Option<i64>,
        context: Option<String>,
    }
    let Evaluation { expression, frame_id, context } = call.read()?;
    let frame = frame_id.map(|id| adapter.handle(id));
    // Only a client's prompt, such as Helix's, gives no context.
    let purpose = match context.as_deref() {
        None | Some("repl") => Purpose::Entered,
        Some("clipboard") => Purpose::Whole,
        Some(_) => Purpose::Glance,
    };
    adapter.needs_stop()?;
    if purpose != Purpose::Entered {
        let question = Question::Evaluate(frame, expression, purpose);
        return adapter
            .relay(call, question, |adapter, item: Item| value(adapter, "result", &item));
    }
    match expression.trim_start().strip_prefix(':') {
        Some(command) => enter(adapter, call, frame, command, Question::Run(command.into())),
        None if declares(&expression) => {
            enter(adapter, call, frame, "", Question::Submit(expression))
        }
        None => enter_expression(adapter, call, frame, expression),
    }
    Ok(())
}

/// Whether an entry makes names that the following ones should know.
fn declares(text: &str) -> bool {
    let entry = parse_entry(SourceId(0), text, &mut Vec::new());
    let binds = |statement: &Statement| !matches!(statement.kind, StatementKind::Expr(_));
    !entry.uses.is_empty() || !entry.items.is_empty() || entry.block.statements.iter().any(binds)
}

/// Its result is a value that the user can open.
fn enter_expression(adapter: &mut Adapter, call: &Call, frame: Option<Handle>, text: String) {
    adapter.begin_entry(call);
    adapter.ask(Question::Evaluate(frame, text, Purpose::Entered), |adapter, item| {
        adapter.client.borrow_mut().release();
        let body = item.map(|item| value(adapter, "result", &item));
        conclude(adapter, body.map_err(Failure::from));
        adapter.invalidate(&["variables"]);
    });
}

/// Prepares the session for `command`, and then puts the question that runs the entry.
fn enter(adapter: &mut Adapter, call: &Call, frame: Option<Handle>, command: &str, work: Question) {
    let (call, edition) = (call.clone(), adapter.positions.files.edition);
    edits::load_policies(adapter);
    adapter.ask(
        Question::Focus(frame, command.into()),
        move |adapter, may_run_on| match may_run_on {
            Ok(true) => edits::apply(adapter, move |adapter| run(adapter, &call, work, edition)),
            Ok(false) => run(adapter, &call, work, edition),
            Err(problem) => adapter.respond(&call, Err(problem.into())),
        },
    );
}

/// What the session says is the result, unless the program moves: then it is printed as it comes.
/// `edition` is that of the files which the client's frames are from.
fn run(adapter: &mut Adapter, call: &Call, work: Question, edition: usize) {
    adapter.begin_entry(call);
    // A move begins by polling for this, which is how we come to know of it.
    adapter.runtime.interrupt.raise(Interrupt::REQUEST);
    let may_redefine = matches!(work, Question::Submit(_));
    adapter.ask(work, move |adapter, succeeded| {
        let held = std::mem::take(&mut adapter.client.borrow_mut().held);
        let said = held.trim_end();
        let answer = match succeeded {
            Ok(true) => Ok(json!({ "result": said, "variablesReference": 0 })),
            Ok(false) if said.is_empty() => Err("the command has failed".into()),
            Ok(false) => Err(said.strip_prefix("error: ").unwrap_or(said).into()),
            Err(problem) => Err(problem.into()),
        };
        conclude(adapter, answer);
        edits::follow_command(adapter, move |adapter| {
            let has_new_code = may_redefine || adapter.positions.files.edition != edition;
            adapter.invalidate(if has_new_code {
                &["stacks", "variables"]
            } else {
                &["variables"]
            });
        });
    });
}

/// Responds to an entry that has not moved the program. One that has is answered already.
fn conclude(adapter: &mut Adapter, answer: Answer) {
    let Some((call, seems_running)) = adapter.take_entry() else { return };
    adapter.respond(&call, answer);
    if seems_running || adapter.inbox.has_pause() {
        // The client is waiting for a stop, so it is told of this one again.
        adapter.phase = Phase::Running;
    }
}

pub fn completions(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Caret {
        text: String,
        line: Option<u32>,
        column: u32,
        frame_id: Option<i64>,
    }
    let Caret { text, line, column, frame_id } = call.read()?;
    let first_column = adapter.positions.first_column;
    let index = line.map_or(0, |line| adapter.positions.line_in(line).saturating_sub(1));
    let line = text.lines().nth(index).unwrap_or_default();
    let typed = before_unit(line, column.saturating_sub(first_column)).to_string();
    let command =
        typed.trim_start().strip_prefix(':').map_or(format!("print {typed}"), String::from);
    if adapter.phase == Phase::Running {
        return adapter.grant(call, json!({ "targets": [] }));
    }
    refresh_policies(adapter);
    let question = Question::Complete(frame_id.map(|id| adapter.handle(id)), command.clone());
    adapter.relay(call, question, move |adapter, reply| {
        let Reply::Completions(from, names) = reply else { return json!({ "targets": [] }) };
        let stem = command.get(from..).unwrap_or_default();
        let before = typed.strip_suffix(stem).unwrap_or_default();
        let start = adapter.editor.completion_start(before, first_column);
        let length = typed[before.len()..].encode_utf16().count();
        let target = |name| json!({ "label": name, "start": start, "length": length });
        json!({ "targets": names.into_iter().map(target).collect::<Json>() })
    })
}

/// A request of our own, for the commands that have been loaded from files.
pub fn policies(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    refresh_policies(adapter);
    adapter.relay(call, Question::Policies, |_, all: Vec<PolicyView>| json!({ "policies": all }))
}

/// A request of our own, for the rows of the latest question about the run.
pub fn listing(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.relay(
        call,
        Question::Listing,
        |_, table: Option<TableView>| json!({ "listing": table }),
    )
}

fn refresh_policies(adapter: &mut Adapter) {
    if adapter.phase == Phase::Stopped {
        edits::load_policies(adapter);
    }
}
