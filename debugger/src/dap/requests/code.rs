//! The requests that look at the program's code.

use cove_stdlib::monitor::editor::{CallView, InstructionView, Question};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::dap::adapter::Adapter;
use crate::dap::positions::{SourceName, address_of, instruction_at};
use crate::dap::wire::{Call, Failure};

const MOST_INSTRUCTIONS: u32 = 100_000;

pub fn step_in_targets(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let frame = adapter.frame_in(call)?;
    adapter.needs_stop()?;
    adapter.relay(call, Question::Calls(frame), |adapter, calls: Vec<CallView>| {
        let target = |call: CallView| {
            let target = json!({ "id": adapter.reference(call.handle), "label": call.name });
            let mut target = adapter.positions.with_place(target, &call.location);
            target["source"].take();
            target
        };
        json!({ "targets": calls.into_iter().map(target).collect::<Json>() })
    })
}

pub fn disassemble(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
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
    let first = pc + [offset, instruction_offset].into_iter().flatten().map(i64::from).sum::<i64>();
    let end = first + i64::from(instruction_count);
    let question = Question::Instructions(code, first, end - 1);
    adapter.relay(call, question, move |adapter, found: Vec<InstructionView>| {
        let mut found = found.into_iter().peekable();
        let instruction = |pc| {
            let address = address_of(code, pc);
            let Some(InstructionView { text, location, .. }) = found.next_if(|it| it.pc == pc) else {
                return json!({ "address": address, "instruction": "", "presentationHint": "invalid" });
            };
            let instruction = json!({ "address": address, "instruction": text });
            let mut instruction = adapter.positions.with_place(instruction, &location);
            instruction["location"] = instruction["source"].take();
            instruction
        };
        json!({ "instructions": (first..end).map(instruction).collect::<Json>() })
    })
}

pub fn source(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let outer = call.read::<SourceName>()?.source_reference;
    let reference = call.arguments["source"]["sourceReference"].as_i64().unwrap_or(outer);
    let content = adapter.positions.text_of(adapter.positions.offered(reference)?);
    adapter.grant(call, json!({ "content": *content, "mimeType": "text/x-cove" }))
}
