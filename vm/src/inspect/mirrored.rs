//! What can be asked of a mirrored value.

use super::{Comparison, Variable, View};
use crate::fault::Halt;
use crate::heap::{Object, Text};
use crate::tasks::Handle;
use crate::value::{Value, render};
use cove_lang::layout::{RecordKind, Shape};

/// A value of a machine that stands still.
#[derive(Clone, Copy)]
pub struct Mirrored<'a> {
    pub(super) view: View<'a>,
    pub(crate) value: Value<'a>,
    /// Where it lies, if that is in a variable.
    pub variable: Option<Variable>,
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unit, Bool, Int, Float, Duration, String, Range, Error, Struct, Enum,
    Array, Vector, Set, Map, Task, Shared, Function, Scope, Bytes,
}

impl<'a> Mirrored<'a> {
    pub fn kind(self) -> Kind {
        match &self.value.layout.shape {
            Shape::Unit | Shape::Boxed => Kind::Unit,
            Shape::Bool => Kind::Bool,
            Shape::Int => Kind::Int,
            Shape::Float => Kind::Float,
            Shape::Duration => Kind::Duration,
            Shape::String => Kind::String,
            Shape::Struct(record) if record.kind == RecordKind::Range => Kind::Range,
            Shape::Struct(record) if record.kind == RecordKind::Error => Kind::Error,
            Shape::Struct(_) => Kind::Struct,
            Shape::Enum(_) => Kind::Enum,
            Shape::Array(_) => Kind::Array,
            Shape::Vector(_) => Kind::Vector,
            Shape::Set(_) => Kind::Set,
            Shape::Map(..) => Kind::Map,
            Shape::Task(_) => Kind::Task,
            Shape::Shared(_) => Kind::Shared,
            Shape::Function => Kind::Function,
            Shape::Scope => Kind::Scope,
            Shape::Bytes => Kind::Bytes,
        }
    }

    pub fn ty(self) -> cove_lang::types::Type {
        self.value.layout.ty
    }

    pub fn type_name(self) -> &'a str {
        &self.value.layout.name
    }

    /// Its raw words.
    pub fn words(self) -> &'a [u64] {
        self.value.words
    }

    /// Its text, if it is a string.
    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.value.get())
    }

    /// The bytes of a string, or the parts of anything else.
    pub fn size(self) -> usize {
        self.as_str().map_or_else(|| self.view.part_count(self.value), str::len)
    }

    /// The identity of a mutable value.
    pub fn serial(self) -> Option<u64> {
        self.value.serial()
    }

    /// Whether it is an `Ok` or a `Some`, if it is a `Result` or an `Option`.
    pub fn is_success(self) -> bool {
        self.value.error(self.view.layouts).is_none() && self.size() > 0
    }

    /// As the program would print it.
    pub fn render(self) -> Result<String, Halt> {
        let mut text = String::new();
        render(self.view.layouts, self.value, &mut text).map(|()| text)
    }

    /// The name of a struct, a case or a function; the state of a task, a lock or a scope; or the text
    /// of a scalar.
    pub fn label(self) -> Result<String, Halt> {
        match self.kind() {
            Kind::Unit | Kind::Bool | Kind::Int | Kind::Float | Kind::Duration | Kind::Range => {
                self.render()
            }
            _ => Ok(self.view.label(self.value)),
        }
    }

    /// Whether nothing that a debugger can show tells it from another value of the same machine.
    pub fn is_same_as(self, other: Mirrored<'a>) -> bool {
        self.is_beside(other) && Comparison::new(self.view).are_same(self.value, other.value)
    }

    /// How many parts of two such values are the same, counting from an index in each. A part that leads
    /// back to its own whole does not differ on that account.
    pub fn parts_alike(self, from: usize, other: Mirrored<'a>, other_from: usize) -> usize {
        let (view, a, b) = (self.view, self.value, other.value);
        let pairs = (0..).take_while(|_| self.is_beside(other)).map_while(|count| {
            view.part(a, from.checked_add(count)?).zip(view.part(b, other_from.checked_add(count)?))
        });
        let mut comparison = Comparison::inside(view, a, b);
        let mut are_same = |a, b| comparison.are_same(a, b);
        let is_alike = |&(a, b): &((Option<_>, _), (Option<_>, _))| {
            a.0.zip(b.0).is_none_or(|(a, b)| are_same(a, b)) && are_same(a.1, b.1)
        };
        pairs.take_while(is_alike).count()
    }

    fn is_beside(self, other: Mirrored) -> bool {
        std::ptr::eq(self.view.tasks, other.view.tasks)
    }
}

impl<'a> View<'a> {
    pub(super) fn label(self, value: Value<'a>) -> String {
        let inside = || Value::inside(self.layouts, value.get());
        match &value.layout.shape {
            Shape::Struct(record) => record.name.to_string(),
            Shape::Enum(choice) => choice.cases[value.words[0] as usize].name.to_string(),
            Shape::Function => {
                let lowered = &self.layouts.program.borrow().lowered;
                let routine = lowered.instances[value.get::<Object>().instance()].routine;
                lowered.routines[routine].name.to_string()
            }
            Shape::Task(_) => {
                let task = Handle(value.get());
                let status = format!("{:?}", task.status()).to_lowercase();
                if task.number() == 0 { status } else { format!("{} {status}", task.number()) }
            }
            Shape::Shared(_) => match self.holder(value.get()) {
                Some(task) => format!("held by task {}", task.number),
                None => String::new(),
            },
            Shape::Bytes => String::from_utf8_lossy(inside().get::<Text>().bytes()).into(),
            Shape::Scope => inside().get::<&str>().into(),
            _ => String::new(),
        }
    }
}
