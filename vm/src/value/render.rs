//! The text that a hole gives for a value.

use super::Parts;
use super::Value;
use crate::fault::Halt;
use crate::heap::{Array, Cell, LIVE_LIMIT_WORDS, Text};
use crate::layouts::Layouts;
use cove_lang::layout::{RecordKind, Shape};
use cove_lang::syntax::DURATION_UNITS;
use hashbrown::HashSet;
use std::fmt::Write;

/// Appends the text that a hole gives for `value`.
pub fn render(layouts: &Layouts, value: Value, out: &mut String) -> Result<(), Halt> {
    let value = value.unboxed(layouts);
    match begin(value, out) {
        Some(closer) => render_parts(layouts, value, closer, out),
        None => Ok(()),
    }
}

fn render_parts(
    layouts: &Layouts,
    value: Value,
    closer: char,
    out: &mut String,
) -> Result<(), Halt> {
    let mut open = vec![(Parts::of(layouts, value), closer)];
    let mut open_vectors: HashSet<u64> = possible_cycle(layouts, value).into_iter().collect();
    while let Some((parts, closer)) = open.last_mut() {
        // A value that shares its parts can have far more text than would fit.
        if out.len() / 8 > LIVE_LIMIT_WORDS {
            return Err(Halt::out_of_memory());
        }
        let Some(part) = parts.next() else {
            out.push(*closer);
            if let Some(vector) = possible_cycle(layouts, parts.whole()) {
                open_vectors.remove(&vector);
            }
            open.pop();
            continue;
        };
        introduce(parts, out);
        let part = part.unboxed(layouts);
        if possible_cycle(layouts, part).is_some_and(|vector| !open_vectors.insert(vector)) {
            out.push_str("[…]");
        } else if let Some(closer) = begin(part, out) {
            open.push((Parts::of(layouts, part), closer));
        }
    }
    Ok(())
}

/// The address of `value`, if it is a vector that might hold itself.
fn possible_cycle(layouts: &Layouts, value: Value) -> Option<u64> {
    let Shape::Vector(element) = value.layout.shape else { return None };
    let is_flat = layouts.get(element).references.is_empty() || value.get::<Array>().is_empty();
    (!is_flat).then(|| value.words[0])
}

/// Writes a value up to its first part. If parts are to follow, gives what comes after them.
#[inline]
fn begin(value: Value, out: &mut String) -> Option<char> {
    let mut open = |name: &str, opener, closer| {
        out.push_str(name);
        out.push(opener);
        Some(closer)
    };
    match &value.layout.shape {
        Shape::Unit => out.push_str("()"),
        Shape::Bool => out.push_str(if value.get() { "true" } else { "false" }),
        Shape::Int => write_int(value.get(), out),
        Shape::Float => write_float(value.get(), out),
        Shape::Duration => write_duration(value.get(), out),
        Shape::String => out.push_str(value.get()),
        Shape::Struct(record) => match record.kind {
            RecordKind::Plain | RecordKind::Captures => return open(&record.name, '(', ')'),
            RecordKind::Opaque => out.push_str(&record.name),
            RecordKind::Error => out.push_str(value.get()),
            RecordKind::Range => {
                write_int(value.words[0] as i64, out);
                out.push_str(if value.words[2] == 0 { "..<" } else { ".." });
                write_int(value.words[1] as i64, out);
            }
            RecordKind::Resource { .. } => {
                _ = write!(out, "<{}#{}>", record.qualified, value.words[0])
            }
        },
        Shape::Enum(choice) => match &choice.cases[value.get::<usize>()] {
            case if case.payload.is_empty() => out.push_str(&case.name),
            case => return open(&case.name, '(', ')'),
        },
        Shape::Array(_) | Shape::Vector(_) => return open("", '[', ']'),
        Shape::Set(_) | Shape::Map(..) => return open("", '{', '}'),
        Shape::Task(_) => out.push_str("<task>"),
        Shape::Shared(_) => out.push_str("<shared>"),
        Shape::Scope => {
            out.extend(["<task scope ", Text::read(value.get::<Cell>().value(2)).as_str(), ">"]);
        }
        Shape::Bytes => out.push_str("<bytes>"),
        Shape::Function => out.push_str("<fn>"),
        Shape::Boxed => unreachable!("boxes are opened first"),
    }
    None
}

/// Writes what comes before the part that was taken last.
fn introduce(parts: &Parts, out: &mut String) {
    let (shape, index) = (&parts.whole().layout.shape, parts.taken() - 1);
    match shape {
        Shape::Map(..) if index % 2 == 1 => out.push_str(": "),
        _ if index > 0 => out.push_str(", "),
        _ => {}
    }
    if let Shape::Struct(record) = shape {
        out.extend([&record.fields[index].name, ": "]);
    }
}

#[inline]
fn write_int(value: i64, out: &mut String) {
    out.push_str(itoa::Buffer::new().format(value));
}

fn write_float(value: f64, out: &mut String) {
    if value.fract() != 0.0 {
        _ = write!(out, "{value}");
    } else if (1.0..1e18).contains(&value.abs()) {
        write_int(value as i64, out);
        out.push_str(".0");
    } else {
        _ = write!(out, "{value:.1}");
    }
}

fn write_duration(nanos: i64, out: &mut String) {
    let largest = DURATION_UNITS.into_iter().rfind(|(_, size)| nanos != 0 && nanos % size == 0);
    let (unit, size) = largest.unwrap_or(DURATION_UNITS[0]);
    write_int(nanos / size, out);
    out.push_str(unit);
}
