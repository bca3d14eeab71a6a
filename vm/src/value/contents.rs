//! What a key, and a value that crosses between tasks, must not hold; and what can change in place.
//!
//! The first two rules are about values, not types: `None` is a good key of type `Option<Float>`. But most
//! types have no value that could break them, and those are never walked.

use super::Parts;
use super::Value;
use crate::fault::Halt;
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Record, RecordKind, Shape};
use cove_lang::types::Type;
use hashbrown::HashSet;

/// A generic type can lead to ever larger ones. Past this many, we leave it to the value.
const MAX_TYPES_SEARCHED: usize = 1000;

/// Faults unless `key` can be one. `operation` is such as `Map.get`, and `role` such as `map key`.
#[inline(always)]
pub fn check_key(layouts: &Layouts, key: Value, operation: &str, role: &str) -> Result<(), Halt> {
    if matches!(key.layout.shape, Shape::Int | Shape::String)
        || !Rule::Key.suspects(layouts, key.layout)
    {
        return Ok(());
    }
    Rule::Key
        .enforce(layouts, key, &|offence| format!("`{operation}` cannot use {offence} as a {role}"))
}

/// Faults if `value` holds something that cannot cross between tasks. `crossing` completes the
/// sentence "a `Vector` cannot ...", as "be captured by a spawned task" does. Called at every
/// `spawn` and `lock`, so it is O(1) for a type that cannot hold such a thing.
pub fn check_task_safe(layouts: &Layouts, value: Value, crossing: &str) -> Result<(), Halt> {
    Rule::TaskSafety.enforce(layouts, value, &|offence| format!("{offence} cannot {crossing}"))
}

/// Whether some value of this type could reach a vector or a cell.
pub fn may_hold_mutable(layouts: &Layouts, layout: &Layout) -> bool {
    !layout.references.is_empty() && Rule::Constancy.suspects(layouts, layout)
}

#[derive(Clone, Copy)]
enum Rule {
    Key,
    TaskSafety,
    Constancy,
}

impl Rule {
    fn forbids(self, layout: &Layout) -> bool {
        match (self, &layout.shape) {
            (_, Shape::Vector(_) | Shape::Bytes | Shape::Task(_) | Shape::Scope) => true,
            (Rule::Constancy, shape) => matches!(shape, Shape::Shared(_)),
            (Rule::Key, Shape::Float | Shape::Function | Shape::Shared(_)) => true,
            (_, Shape::Struct(Record { kind: RecordKind::Resource { task_safe }, .. })) => {
                matches!(self, Rule::Key) || !task_safe
            }
            _ => false,
        }
    }

    fn enforce(
        self,
        layouts: &Layouts,
        value: Value,
        word: &dyn Fn(String) -> String,
    ) -> Result<(), Halt> {
        // Only the message needs a map to be in order.
        let offence = self.offence(layouts, value, Parts::in_any_order);
        let first = offence.and_then(|_| self.offence(layouts, value, Parts::of));
        first.map_or(Ok(()), |offence| Err(Halt::fault(word(offence))))
    }

    /// The first part of `value` that breaks the rule, in words: "a `Float` inside `[2].width`".
    fn offence<'a>(
        self,
        layouts: &'a Layouts,
        mut value: Value<'a>,
        parts_of: fn(&'a Layouts, Value<'a>) -> Parts<'a>,
    ) -> Option<String> {
        let mut path: Vec<Parts> = Vec::new();
        loop {
            if self.suspects(layouts, value.layout) {
                if self.forbids(value.layout) {
                    return Some(describe(self, value.layout, &path));
                }
                path.push(parts_of(layouts, value));
            }
            value = loop {
                match path.last_mut()?.next() {
                    Some(part) => break part,
                    None => path.pop(),
                };
            };
        }
    }

    #[inline(always)]
    fn suspects(self, layouts: &Layouts, layout: &Layout) -> bool {
        let known = layouts.suspects.borrow().get(layout.ty.0 as usize).map(|it| it[self as usize]);
        known.flatten().unwrap_or_else(|| self.learn(layouts, layout.ty))
    }

    #[cold]
    fn learn(self, layouts: &Layouts, ty: Type) -> bool {
        let (mut known, index) = (layouts.suspects.borrow_mut(), ty.0 as usize);
        if known.len() <= index {
            known.resize(index + 1, [None; 3]);
        }
        *known[index][self as usize].insert(self.search_types(layouts, ty))
    }

    fn search_types(self, layouts: &Layouts, start: Type) -> bool {
        let (mut waiting, mut seen) = (vec![start], HashSet::new());
        while let Some(ty) = waiting.pop() {
            let layout = layouts.get(ty);
            match &layout.shape {
                _ if !seen.insert(ty) => {}
                _ if self.forbids(layout) || seen.len() > MAX_TYPES_SEARCHED => return true,
                Shape::Boxed | Shape::Function => return true,
                Shape::Struct(record) => waiting.extend(record.fields.iter().map(|field| field.ty)),
                Shape::Enum(choice) => {
                    let payloads = choice.cases.iter().flat_map(|case| &case.payload);
                    waiting.extend(payloads.map(|payload| payload.ty));
                }
                // The keys of a map or a set were checked as they went in.
                Shape::Array(part) | Shape::Map(_, part) => waiting.push(*part),
                _ => {}
            }
        }
        false
    }
}

fn describe(rule: Rule, culprit: &Layout, mut path: &[Parts]) -> String {
    let name = match culprit.shape {
        Shape::Function => &culprit.name,
        Shape::Scope if matches!(rule, Rule::Key) => "TaskScope",
        // Users know these bytes only as the struct around them.
        Shape::Bytes => {
            path.split_off_last().map_or(&culprit.name, |parts| &parts.whole().layout.name)
        }
        _ => bare_name(culprit),
    };
    // A path into a key starts with the name of the struct or the enum that the key is.
    let root = path.first().map(|parts| parts.whole().layout).filter(|root| {
        matches!((rule, &root.shape), (Rule::Key, Shape::Struct(_) | Shape::Enum(_)))
    });
    let steps: String = path.iter().map(step).collect();
    match format!("{}{steps}", root.map_or("", bare_name)).trim_start_matches('.') {
        "" => format!("a `{name}`"),
        path => format!("a `{name}` inside `{path}`"),
    }
}

fn bare_name(layout: &Layout) -> &str {
    layout.name.split('<').next().unwrap_or_default()
}

/// How the part that was taken last is reached from the whole.
fn step(parts: &Parts) -> String {
    let (whole, index) = (parts.whole(), parts.taken() - 1);
    match &whole.layout.shape {
        Shape::Struct(record) => format!(".{}", record.fields[index].name),
        Shape::Enum(choice) => format!(".{}({index})", choice.cases[whole.get::<usize>()].name),
        Shape::Array(_) => format!("[{index}]"),
        Shape::Map(..) => format!(".values()[{}]", index / 2),
        _ => String::new(),
    }
}
