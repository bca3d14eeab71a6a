//! The requests that look at the stopped program: its tasks, stacks, variables and code.

use cove_stdlib::monitor::editor::{
    CallView, Handle, InstructionView, Item, Name, Page, Question, StackEntry, StackView, TaskState,
};
use cove_stdlib::monitor::front_end::Reason;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::adapter::{Adapter, Phase};
use super::moves::InFrame;
use super::positions::SourceName;
use super::wire::{Call, Failure};

const MOST_INSTRUCTIONS: u32 = 100_000;

/// Each piece of code has addresses of its own, with room on both sides for a client to scroll into.
const CODE_SPAN: i64 = 1 << 32;

/// An instruction is one unit of address long.
pub fn address_of(code: i64, pc: i64) -> String {
    format!("{:#x}", (code + 1) * CODE_SPAN + pc)
}

/// The inverse of [`address_of`].
pub fn instruction_at(address: &str) -> Option<(i64, i64)> {
    let address = match address.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => address.parse(),
    };
    let address = address.ok().filter(|address| (0..CODE_SPAN << 24).contains(address))?;
    let code = (address + CODE_SPAN / 2) / CODE_SPAN - 1;
    Some((code, address - (code + 1) * CODE_SPAN))
}

/// A count of 0 is the same as none.
fn page(from: Option<u32>, count: Option<u32>) -> Page {
    Page { from: from.unwrap_or(0), count: count.filter(|&count| count > 0) }
}

impl Adapter {
    pub fn threads(&mut self, call: &Call) -> Result<(), Failure> {
        if matches!(self.phase, Phase::Idle | Phase::Ended) {
            return self.grant(call, json!({ "threads": [] }));
        }
        self.relay(call, Question::Tasks, |adapter, tasks: Vec<TaskState>| {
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

    pub fn stack_trace(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stack {
            thread_id: i64,
            start_frame: Option<u32>,
            levels: Option<u32>,
        }
        let Stack { thread_id, start_frame, levels } = call.read()?;
        self.needs_stop()?;
        self.relay(
            call,
            Question::Stack(thread_id, page(start_frame, levels)),
            |adapter, stack: StackView| {
                let rest = (stack.withheld > 0).then(|| {
                    let name = format!("{} more call(s); `:backtrace` shows the last", stack.withheld);
                    json!({ "id": 0, "name": name, "line": 0, "column": 0, "presentationHint": "label" })
                });
                let mut body = json!({ "totalFrames": stack.total });
                let frames = stack.frames.iter().map(|it| adapter.frame(it));
                body["stackFrames"] = frames.chain(rest).collect();
                body
            },
        )
    }

    fn frame(&mut self, entry: &StackEntry) -> Json {
        let note = match entry.spawned {
            Some(task) => format!(" (spawned task {task})"),
            None if entry.is_outdated => " (old code)".into(),
            None => String::new(),
        };
        let frame = json!({
            "id": self.reference(entry.handle),
            "name": format!("{}{note}", entry.function),
            "instructionPointerReference": address_of(entry.code, entry.pc),
            "canRestart": entry.is_live,
            "presentationHint": (entry.is_library || !entry.is_live).then_some("subtle"),
        });
        // VS Code would select the text up to an end, and the next key typed would replace it.
        let mut frame = self.positions.with_place(frame, &entry.location);
        (frame["endLine"], frame["endColumn"]) = (Json::Null, Json::Null);
        frame
    }

    pub fn scopes(&mut self, call: &Call) -> Result<(), Failure> {
        let frame = self.handle(call.read::<InFrame>()?.frame_id);
        self.needs_stop()?;
        self.relay(call, Question::Scope(frame), |adapter, variables: Option<Handle>| {
            let scope = variables.map(|handle| {
                json!({
                    "name": "Locals", "presentationHint": "locals", "expensive": false,
                    "variablesReference": adapter.reference(handle),
                })
            });
            json!({ "scopes": scope.as_slice() })
        })
    }

    pub fn variables(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Variables {
            variables_reference: i64,
            filter: Option<String>,
            start: Option<u32>,
            count: Option<u32>,
        }
        let Variables { variables_reference, filter, start, count } = call.read()?;
        self.needs_stop()?;
        let are_numbered = filter.map(|filter| filter == "indexed");
        let question =
            Question::Children(self.handle(variables_reference), page(start, count), are_numbered);
        self.relay(call, question, |adapter, items: Vec<Item>| {
            let variable = |item: Item| {
                let mut variable = adapter.value("value", &item);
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
    pub fn value(&mut self, text_name: &str, item: &Item) -> Json {
        json!({
            text_name: item.text,
            "type": Some(&item.type_name).filter(|name| !name.is_empty()),
            "variablesReference": self.reference(item.handle),
            "indexedVariables": Some(item.elements).filter(|&count| count > 0),
        })
    }

    pub fn set_variable(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Assignment {
            variables_reference: i64,
            name: String,
            value: String,
        }
        let Assignment { variables_reference, name, value } = call.read()?;
        self.assign(call, Name::Child(self.handle(variables_reference), name), value)
    }

    pub fn set_expression(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Assignment {
            frame_id: Option<i64>,
            expression: String,
            value: String,
        }
        let Assignment { frame_id, expression, value } = call.read()?;
        self.assign(call, Name::Written(frame_id.map(|id| self.handle(id)), expression), value)
    }

    fn assign(&mut self, call: &Call, name: Name, value: String) -> Result<(), Failure> {
        self.needs_stop()?;
        self.relay_change(call, Question::Assign(name, value), "value");
        Ok(())
    }

    /// Responds with a value whose making may have changed any variable.
    pub fn relay_change(&mut self, call: &Call, question: Question, text_name: &'static str) {
        let call = call.clone();
        self.ask(question, move |adapter, answer: Result<Item, String>| {
            let body = answer.map(|item| adapter.value(text_name, &item));
            let has_changed = body.is_ok();
            adapter.respond(&call, body.map_err(Failure::from));
            if has_changed {
                adapter.invalidate(&["variables"]);
            }
        });
    }

    pub fn step_in_targets(&mut self, call: &Call) -> Result<(), Failure> {
        let frame = self.handle(call.read::<InFrame>()?.frame_id);
        self.needs_stop()?;
        self.relay(call, Question::Calls(frame), |adapter, calls: Vec<CallView>| {
            let target = |call: CallView| {
                let target = json!({ "id": adapter.reference(call.handle), "label": call.name });
                adapter.positions.with_range(target, &call.location)
            };
            json!({ "targets": calls.into_iter().map(target).collect::<Json>() })
        })
    }

    pub fn exception_info(&mut self, call: &Call) -> Result<(), Failure> {
        self.needs_stop()?;
        let stop = self.stop.clone().ok_or("the run has ended")?;
        let mode = match stop.reason {
            Reason::Fault | Reason::Failure => "unhandled",
            _ if stop.kind.as_deref() == Some("catch") => "always",
            _ => {
                return Err(
                    "the program has not stopped at a fault, an error or a host call".into()
                );
            }
        };
        self.relay(call, Question::Trouble, move |_, message: Option<String>| {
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

    pub fn disassemble(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stretch {
            memory_reference: String,
            offset: Option<i32>,
            instruction_offset: Option<i32>,
            instruction_count: u32,
        }
        let Stretch { memory_reference, offset, instruction_offset, instruction_count } =
            call.read()?;
        let (code, pc) = instruction_at(&memory_reference)
            .ok_or_else(|| format!("`{memory_reference}` is not the address of an instruction"))?;
        if instruction_count > MOST_INSTRUCTIONS {
            return Err(
                format!("at most {MOST_INSTRUCTIONS} instructions can be listed at once").into()
            );
        }
        let first =
            pc + [offset, instruction_offset].into_iter().flatten().map(i64::from).sum::<i64>();
        let end = first + i64::from(instruction_count);
        self.relay(call, Question::Instructions(code, first, end - 1), move |adapter, found: Vec<InstructionView>| {
            let mut found = found.into_iter().peekable();
            let instruction = |pc| match found.next_if(|it| it.pc == pc) {
                Some(InstructionView { text, location, .. }) => {
                    let source = adapter.positions.source(&location);
                    let instruction = json!({ "address": address_of(code, pc), "instruction": text, "location": source });
                    adapter.positions.with_range(instruction, &location)
                }
                None => json!({ "address": address_of(code, pc), "instruction": "", "presentationHint": "invalid" }),
            };
            json!({ "instructions": (first..end).map(instruction).collect::<Json>() })
        })
    }

    pub fn source(&mut self, call: &Call) -> Result<(), Failure> {
        let outer = call.read::<SourceName>()?.source_reference;
        let reference = call.arguments["source"]["sourceReference"].as_i64().unwrap_or(outer);
        let content = self.positions.text(reference)?;
        self.grant(call, json!({ "content": content, "mimeType": "text/x-cove" }))
    }
}
