//! `==`, and the order of keys.
//!
//! Both walk two values side by side, depth first, and stop at the first difference. Inside a `dyn`
//! or an `Any` the two sides may have different types, so each has its own layout.

use super::Value;
use super::{Parts, map_len};
use crate::fault::Halt;
use crate::heap::{Array, Cell, Text};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Record, RecordKind, Shape};
use cove_lang::types::Type;
use hashbrown::HashSet;
use std::cmp::Ordering::{self, Equal, Greater};

/// How deep a walk goes before it first asks whether it is going round in circles.
const FIRST_CYCLE_CHECK: usize = 16;

/// `a == b`. Faults if that would never end, as it can for vectors that hold themselves.
#[inline]
pub fn equal(layouts: &Layouts, a: Value, b: Value) -> Result<bool, Halt> {
    let order = compare::<Equality>(layouts, a, b);
    order
        .map(Ordering::is_eq)
        .ok_or_else(|| Halt::fault("`==` cannot compare cyclic values, which contain themselves"))
}

/// The order of two valid keys.
#[inline]
pub fn order(layouts: &Layouts, a: Value, b: Value) -> Ordering {
    compare::<KeyOrder>(layouts, a, b).expect("a key holds no vector, so it has no cycle")
}

/// What can be told of two values without looking at their parts.
enum Verdict {
    Decided(Ordering),
    CompareParts,
}

use Verdict::{CompareParts, Decided};

trait Judge {
    /// `boxed` says that the values lie inside a `dyn` or an `Any`.
    fn verdict(a: Value, b: Value, boxed: bool) -> Verdict;

    fn parts<'a>(layouts: &'a Layouts, a: Value<'a>, b: Value<'a>) -> [Parts<'a>; 2];
}

/// Two values whose parts are being compared.
struct Pair<'a> {
    a: Parts<'a>,
    b: Parts<'a>,
    /// Whether they lie inside a `dyn` or an `Any`.
    boxed: bool,
}

impl Pair<'_> {
    fn vectors(&self) -> Option<(u64, u64)> {
        let (a, b) = (self.a.whole(), self.b.whole());
        matches!(a.layout.shape, Shape::Vector(_)).then(|| (a.words[0], b.words[0]))
    }

    /// Whether coming back to this pair could tell us anything.
    fn matters(&self) -> bool {
        self.a.len() + self.b.len() > 0 || self.vectors().is_some()
    }
}

/// The first difference that `J` finds in two values of one type, or `None` if the search would
/// never end.
#[inline(always)]
fn compare<J: Judge>(layouts: &Layouts, a: Value, b: Value) -> Option<Ordering> {
    match a.layout.shape {
        Shape::Boxed => walk::<J>(layouts, a, b),
        _ => match J::verdict(a, b, false) {
            Decided(order) => Some(order),
            CompareParts => compare_parts::<J>(layouts, a, b),
        },
    }
}

/// Recurses through structs and enums, whose depth their type bounds, and walks anything else.
fn compare_parts<J: Judge>(layouts: &Layouts, a: Value, b: Value) -> Option<Ordering> {
    let difference = |ty, offset: u32| {
        let part = |whole| Value::within(layouts, ty, whole, offset as usize);
        Some(compare::<J>(layouts, part(a.words), part(b.words))).filter(|&it| it != Some(Equal))
    };
    let first = match &a.layout.shape {
        Shape::Struct(record) => record.fields.iter().find_map(|it| difference(it.ty, it.offset)),
        Shape::Enum(choice) => choice.cases[a.get::<usize>()]
            .payload
            .iter()
            .find_map(|it| difference(it.ty, it.offset)),
        _ => return walk::<J>(layouts, a, b),
    };
    first.unwrap_or(Some(Equal))
}

/// As [`compare`], but with a stack of its own, and for values of any two types.
#[inline(never)]
fn walk<'a, J: Judge>(layouts: &'a Layouts, a: Value<'a>, b: Value<'a>) -> Option<Ordering> {
    let is_box = |value: Value| matches!(value.layout.shape, Shape::Boxed);
    let open = |a: Value<'a>, b: Value<'a>, boxed: bool| {
        let boxed = boxed || is_box(a);
        (a.unboxed(layouts), b.unboxed(layouts), boxed)
    };
    let enter = |a, b, boxed| {
        let [a, b] = J::parts(layouts, a, b);
        Pair { a, b, boxed }
    };

    let (a, b, boxed) = open(a, b, false);
    if let Decided(order) = J::verdict(a, b, boxed) {
        return Some(order);
    }
    // The innermost pair is kept out of the stack, so that shallow values allocate nothing.
    let (mut pair, mut outer) = (enter(a, b, boxed), Vec::new());
    let mut cycle_check = FIRST_CYCLE_CHECK;
    loop {
        let (a, b, boxed) = match (pair.a.next(), pair.b.next()) {
            (Some(a), Some(b)) => open(a, b, pair.boxed),
            (None, None) => {
                let Some(next) = outer.pop() else { return Some(Equal) };
                pair = next;
                continue;
            }
            (a, b) => return Some(a.is_some().cmp(&b.is_some())),
        };
        match J::verdict(a, b, boxed) {
            Decided(Equal) => continue,
            Decided(order) => return Some(order),
            CompareParts if pair.matters() => outer.push(pair),
            CompareParts => {}
        }
        pair = enter(a, b, boxed);
        // A walk that meets a pair of vectors from within will do so for ever, ever deeper.
        if outer.len() == cycle_check {
            let mut seen = HashSet::new();
            if !outer.iter().filter_map(Pair::vectors).all(|vectors| seen.insert(vectors)) {
                return None;
            }
            cycle_check *= 2;
        }
    }
}

/// Any difference is `Greater`.
struct Equality;

impl Judge for Equality {
    fn parts<'a>(layouts: &'a Layouts, a: Value<'a>, b: Value<'a>) -> [Parts<'a>; 2] {
        Parts::paired(layouts, a, b)
    }

    #[inline(always)]
    fn verdict(a: Value, b: Value, boxed: bool) -> Verdict {
        let decided = |equal| Decided(if equal { Equal } else { Greater });
        if type_order(a.layout, b.layout).is_ne() {
            return decided(false);
        }
        match &a.layout.shape {
            Shape::Bool | Shape::Int | Shape::Duration => decided(a.words[0] == b.words[0]),
            Shape::Float => decided(a.get::<f64>() == b.get::<f64>()),
            Shape::String => decided(a.get::<&str>() == b.get::<&str>()),
            Shape::Bytes => {
                let bytes = |cell: Cell| Text::read(cell.value(2)).bytes();
                decided(bytes(a.get()) == bytes(b.get()))
            }
            Shape::Function | Shape::Task(_) | Shape::Shared(_) | Shape::Scope => decided(false),
            Shape::Struct(Record { kind: RecordKind::Resource { .. }, .. }) if boxed => {
                decided(false)
            }
            Shape::Enum(_) if a.words[0] != b.words[0] => decided(false),
            Shape::Array(_) | Shape::Vector(_)
                if a.get::<Array>().len() != b.get::<Array>().len() =>
            {
                decided(false)
            }
            Shape::Array(Type::INT) | Shape::Vector(Type::INT) if a.layout.ty == b.layout.ty => {
                decided(a.get::<Array>().elements(1) == b.get::<Array>().elements(1))
            }
            Shape::Array(Type::STRING) | Shape::Vector(Type::STRING)
                if a.layout.ty == b.layout.ty =>
            {
                let texts =
                    |all: Array| all.elements(2).chunks_exact(2).map(|it| Text::read(it).bytes());
                decided(texts(a.get()).eq(texts(b.get())))
            }
            Shape::Set(_) | Shape::Map(..) if map_len(a) != map_len(b) => decided(false),
            _ => by_parts(a),
        }
    }
}

struct KeyOrder;

impl Judge for KeyOrder {
    fn parts<'a>(layouts: &'a Layouts, a: Value<'a>, b: Value<'a>) -> [Parts<'a>; 2] {
        [Parts::of(layouts, a), Parts::of(layouts, b)]
    }

    #[inline(always)]
    fn verdict(a: Value, b: Value, _boxed: bool) -> Verdict {
        let types = type_order(a.layout, b.layout);
        match (&a.layout.shape, &b.layout.shape) {
            _ if types.is_ne() => Decided(types),
            (Shape::Bool | Shape::Int | Shape::Duration, _) => {
                Decided(a.get::<i64>().cmp(&b.get()))
            }
            (Shape::String, _) => Decided(a.get::<&str>().cmp(b.get())),
            (Shape::Enum(left), Shape::Enum(right)) if a.words[0] != b.words[0] => {
                Decided(left.cases[a.get::<usize>()].name.cmp(&right.cases[b.get::<usize>()].name))
            }
            _ => by_parts(a),
        }
    }
}

/// Spares the walk for a value that has no parts, when the other is of the same kind and case.
#[inline]
fn by_parts(value: Value) -> Verdict {
    match &value.layout.shape {
        Shape::Unit => Decided(Equal),
        Shape::Enum(choice) if choice.cases[value.get::<usize>()].payload.is_empty() => {
            Decided(Equal)
        }
        _ => CompareParts,
    }
}

/// By kind, and then by declared name. Type arguments play no part.
#[inline(always)]
fn type_order(a: &Layout, b: &Layout) -> Ordering {
    if a.ty == b.ty { Equal } else { rank(a).cmp(&rank(b)) }
}

#[inline(never)]
fn rank(layout: &Layout) -> (u8, &str) {
    match &layout.shape {
        Shape::Unit => (0, ""),
        Shape::Bool => (1, ""),
        Shape::Int => (2, ""),
        Shape::Duration => (3, ""),
        Shape::String => (4, ""),
        Shape::Enum(choice) => (5, &choice.qualified),
        Shape::Struct(record) if record.kind != RecordKind::Range => (6, &record.qualified),
        Shape::Array(_) => (7, ""),
        Shape::Set(_) => (8, ""),
        Shape::Map(..) => (9, ""),
        Shape::Struct(_) => (10, ""),
        // The rest are never keys, and need only differ from each other.
        Shape::Vector(_) => (11, ""),
        _ => (12, &layout.name),
    }
}
