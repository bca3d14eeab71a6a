//! What host modules ask of a value whose type they leave to the caller.

use crate::codec::Words;
use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::machine::Call;
use crate::primitives;
use crate::value::{Parts, Value, render};
use cove_lang::layout::{Record, RecordKind, Shape};
use hashbrown::HashSet;
use std::fmt::Write;

primitives! { REFLECTION, call;
    "encodeJson"(value: Value) { encode_json(call, value)? }
    "failureOf"(value: Value) {
        result_payload(call.layouts, value, "Err").map(|error| text_of(call.layouts, error)).transpose()?
    }
    "successOf"(value: Value) {
        let value = result_payload(call.layouts, value, "Ok").unwrap_or(value).unboxed(call.layouts);
        if value.layout.ty != call.type_arg(1).ty {
            let (wanted, found) = (&call.type_arg(1).name, &value.layout.name);
            return Err(Halt::fault(format!("the host expected a `{wanted}`, but was given a `{found}`")));
        }
        Words(value.words)
    }
}

/// What `value` holds, if it is this case of a `Result`.
fn result_payload<'a>(layouts: &'a Layouts, value: Value<'a>, case: &str) -> Option<Value<'a>> {
    let value = value.unboxed(layouts);
    let Shape::Enum(choice) = &value.layout.shape else { return None };
    let is_wanted =
        &*choice.qualified == "Result" && &*choice.cases[value.get::<usize>()].name == case;
    Parts::of(layouts, value).next().filter(|_| is_wanted)
}

fn text_of(layouts: &Layouts, value: Value) -> Result<String, Halt> {
    let mut text = String::new();
    render(layouts, value, &mut text)?;
    Ok(text)
}

fn encode_json<'a>(call: &Call<'a>, value: Value<'a>) -> Result<String, Halt> {
    let vector =
        |value: Value| matches!(value.layout.shape, Shape::Vector(_)).then(|| value.words[0]);
    let (layouts, mut json) = (call.layouts, String::new());
    let (mut open, mut open_vectors) = (Vec::new(), HashSet::new());
    let mut next = Some(value);
    loop {
        call.machine.context.heap.check_room(json.len())?;
        if let Some(value) = next.map(|value| value.unboxed(layouts)) {
            if vector(value).is_some_and(|vector| !open_vectors.insert(vector)) {
                return Err(Halt::fault("a cyclic value cannot be written as JSON"));
            }
            let closer = begin(layouts, value, &mut json)?;
            open.extend(closer.map(|closer| (Parts::of(layouts, value), closer)));
        }
        let Some((parts, closer)) = open.last_mut() else { return Ok(json) };
        next = next_member(layouts, parts, &mut json)?;
        if next.is_none() {
            json += closer;
            if let Some(vector) = vector(parts.whole()) {
                open_vectors.remove(&vector);
            }
            open.pop();
        }
    }
}

/// Writes a value up to its first member. If members are to follow, gives what comes after them.
fn begin(layouts: &Layouts, value: Value, json: &mut String) -> Result<Option<&'static str>, Halt> {
    let (opener, closer) = match &value.layout.shape {
        Shape::Array(_) | Shape::Vector(_) => ("[", "]"),
        Shape::Map(..) => ("{", "}"),
        Shape::Struct(Record {
            kind: RecordKind::Plain | RecordKind::Opaque | RecordKind::Error,
            ..
        }) => ("{", "}"),
        Shape::Enum(choice) if Parts::of(layouts, value).len() > 0 => {
            json.push('{');
            quote(&choice.cases[value.get::<usize>()].name, json);
            (":[", "]}")
        }
        _ => return scalar(layouts, value, json).map(|()| None),
    };
    *json += opener;
    Ok(Some(closer))
}

fn scalar(layouts: &Layouts, value: Value, json: &mut String) -> Result<(), Halt> {
    match value.layout.shape {
        Shape::Unit => *json += "null",
        Shape::Bool | Shape::Int => render(layouts, value, json)?,
        Shape::Float if value.get::<f64>().is_finite() => {
            _ = write!(json, "{:?}", value.get::<f64>())
        }
        _ => quote(&text_of(layouts, value)?, json),
    }
    Ok(())
}

/// Writes what comes before the next member of an array or an object, and gives the member.
fn next_member<'a>(
    layouts: &Layouts,
    parts: &mut Parts<'a>,
    json: &mut String,
) -> Result<Option<Value<'a>>, Halt> {
    let index = parts.taken();
    let Some(part) = parts.next() else { return Ok(None) };
    if index > 0 {
        json.push(',');
    }
    let (name, member) = match &parts.whole().layout.shape {
        Shape::Struct(record) => (record.fields[index].name.to_string(), Some(part)),
        Shape::Map(..) => (text_of(layouts, part)?, parts.next()),
        _ => return Ok(Some(part)),
    };
    quote(&name, json);
    json.push(':');
    Ok(member)
}

fn quote(text: &str, json: &mut String) {
    json.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            '\n' => *json += "\\n",
            '\r' => *json += "\\r",
            '\t' => *json += "\\t",
            ..' ' => _ = write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json.push('"');
}
