//! The requests that look at the stopped program: its tasks, stacks and variables.

use cove_stdlib::monitor::editor::{
    Handle, Item, Name, Page, Question, StackEntry, StackView, TaskState,
};
use cove_stdlib::monitor::front_end::Reason;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::dap::adapter::{Adapter, Phase};
use crate::dap::positions::address_of;
use crate::dap::wire::{Call, Failure};

/// A count of 0 is the same as none.
fn page(from: Option<u32>, count: Option<u32>) -> Page {
    Page { from: from.unwrap_or(0), count: count.filter(|&count| count > 0) }
}

pub fn threads(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    if matches!(adapter.phase, Phase::Idle | Phase::Ended) {
        return adapter.grant(call, json!({ "threads": [] }));
    }
    adapter.relay(call, Question::Tasks, |adapter, tasks: Vec<TaskState>| {
        let thread = |task: TaskState| {
            let is_main = task.id == cove_vm::MAIN_TASK as i64;
            let name = if is_main { "main".into() } else { format!("task {}", task.id) };
            let wait = task.waits_for.filter(|_| adapter.phase == Phase::Stopped);
            let wait = wait.map(|what| format!(" (waits for {what})")).unwrap_or_default();
            json!({ "id": task.id, "name": name + &wait })
        };
        json!({ "threads": tasks.into_iter().map(thread).collect::<Json>() })
    })
}

pub fn stack_trace(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Stack {
        thread_id: i64,
        start_frame: Option<u32>,
        levels: Option<u32>,
    }
    let Stack { thread_id, start_frame, levels } = call.read()?;
    adapter.needs_stop()?;
    adapter.relay(
        call,
        Question::Stack(thread_id, page(start_frame, levels)),
        |adapter, stack: StackView| {
            let rest = (stack.withheld > 0).then(|| {
                let name = format!("{} more call(s); `:backtrace` shows the last", stack.withheld);
                json!({ "id": 0, "name": name, "line": 0, "column": 0, "presentationHint": "label" })
            });
            let mut body = json!({ "totalFrames": stack.total });
            let frames = stack.frames.iter().map(|it| frame(adapter, it));
            body["stackFrames"] = frames.chain(rest).collect();
            body
        },
    )
}

fn frame(adapter: &mut Adapter, entry: &StackEntry) -> Json {
    let note = match entry.spawned {
        Some(task) => format!(" (spawned task {task})"),
        None if entry.is_outdated => " (old code)".into(),
        None => String::new(),
    };
    let frame = json!({
        "id": adapter.reference(entry.handle),
        "name": format!("{}{note}", entry.function),
        "instructionPointerReference": address_of(entry.code, entry.pc),
        "canRestart": entry.is_live,
        "presentationHint": (entry.is_library || !entry.is_live).then_some("subtle"),
    });
    // VS Code would select the text up to an end, and the next key typed would replace it.
    let mut frame = adapter.positions.with_place(frame, &entry.location);
    (frame["endLine"], frame["endColumn"]) = (Json::Null, Json::Null);
    frame
}

pub fn scopes(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let frame = adapter.frame_in(call)?;
    adapter.needs_stop()?;
    adapter.relay(call, Question::Scope(frame), |adapter, variables: Option<Handle>| {
        let name = if adapter.is_in_past { "Locals (in the past)" } else { "Locals" };
        let scope = variables.map(|handle| {
            json!({
                "name": name, "presentationHint": "locals", "expensive": false,
                "variablesReference": adapter.reference(handle),
            })
        });
        json!({ "scopes": scope.as_slice() })
    })
}

pub fn variables(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Variables {
        variables_reference: i64,
        filter: Option<String>,
        start: Option<u32>,
        count: Option<u32>,
    }
    let Variables { variables_reference, filter, start, count } = call.read()?;
    adapter.needs_stop()?;
    let are_numbered = filter.map(|filter| filter == "indexed");
    let question =
        Question::Children(adapter.handle(variables_reference), page(start, count), are_numbered);
    adapter.relay(call, question, |adapter, items: Vec<Item>| {
        let variable = |item: Item| {
            let mut variable = value(adapter, "value", &item);
            if item.place.is_empty() {
                let visibility = item.is_shadowed.then_some("internal");
                variable["presentationHint"] =
                    json!({ "attributes": ["readOnly"], "visibility": visibility });
            } else {
                variable["evaluateName"] = item.place.into();
            }
            variable["name"] = item.name.into();
            variable
        };
        let mut body = json!({});
        body["variables"] = items.into_iter().map(variable).collect();
        body
    })
}

/// The fields that variables and results have in common. Their text goes by different names.
pub fn value(adapter: &mut Adapter, text_name: &str, item: &Item) -> Json {
    json!({
        text_name: item.text,
        "type": Some(&item.type_name).filter(|name| !name.is_empty()),
        "variablesReference": adapter.reference(item.handle),
        "indexedVariables": Some(item.elements).filter(|&count| count > 0),
    })
}

pub fn set_variable(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Assignment {
        variables_reference: i64,
        name: String,
        value: String,
    }
    let Assignment { variables_reference, name, value } = call.read()?;
    assign(adapter, call, Name::Child(adapter.handle(variables_reference), name), value)
}

pub fn set_expression(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Assignment {
        frame_id: Option<i64>,
        expression: String,
        value: String,
    }
    let Assignment { frame_id, expression, value } = call.read()?;
    assign(adapter, call, Name::Written(frame_id.map(|id| adapter.handle(id)), expression), value)
}

fn assign(adapter: &mut Adapter, call: &Call, name: Name, text: String) -> Result<(), Failure> {
    adapter.needs_stop()?;
    let call = call.clone();
    adapter.ask(Question::Assign(name, text), move |adapter, answer: Result<Item, String>| {
        let body = answer.map(|item| value(adapter, "value", &item));
        let has_changed = body.is_ok();
        adapter.respond(&call, body.map_err(Failure::from));
        if has_changed {
            adapter.invalidate(&["variables"]);
        }
    });
    Ok(())
}

pub fn exception_info(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.needs_stop()?;
    let stop = adapter.stop.clone().ok_or("the run has ended")?;
    let mode = match stop.reason {
        Reason::Fault | Reason::Failure => "unhandled",
        _ if stop.kind.as_deref() == Some("catch") => "always",
        _ => {
            return Err("the program has not stopped at a fault, an error or a host call".into());
        }
    };
    adapter.relay(call, Question::Trouble, move |_, message: Option<String>| {
        let kind = match (stop.reason, &message) {
            (Reason::Fault, _) => "fault",
            (_, Some(_)) => "Err",
            (_, None) => "host call",
        };
        let description = message.unwrap_or_else(|| stop.details.join("\n"));
        json!({
            "exceptionId": kind, "description": description, "breakMode": mode,
            "details": { "message": description, "stackTrace": stop.report },
        })
    })
}
