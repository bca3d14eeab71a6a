//! How a value of each concrete type lies in 64-bit words.
//!
//! Words carry no tags, so the collector, equality, rendering and the debugger all read a layout.
//!
//! Invariants:
//! - Structs and enums are flat. An enum is its case's index, then the payload. No word is a
//!   reference in one case and a scalar in another, and the words that a case does not use are
//!   zero. So which words are references does not depend on the case.
//! - A reference is zero or the address of an object.

use crate::Name;
use crate::types::Type;

#[derive(Debug)]
pub struct Layout {
    pub ty: Type,
    /// As source would write it: `Array<Order>`.
    pub name: Name,
    pub words: u32,
    /// The offsets of the words that are references, ascending.
    pub references: Vec<u32>,
    pub shape: Shape,
}

/// Its tag is a plain byte, since every primitive that takes any type tests it.
#[derive(Debug)]
#[repr(u8)]
pub enum Shape {
    /// No words. `Never` has this shape too.
    Unit,
    Bool,
    Int,
    Float,
    Duration,
    /// Two words: a buffer, then the start (high half) and length (low half) of bytes in it.
    String,
    Struct(Record),
    Enum(Choice),
    // Each shape below is one reference.
    Array(Type),
    Vector(Type),
    Set(Type),
    Map(Type, Type),
    Task(Type),
    Shared(Type),
    Scope,
    Bytes,
    Function,
    /// A `dyn` or an `Any`.
    Boxed,
}

#[derive(Debug)]
pub struct Record {
    /// Without module or type arguments, as it renders.
    pub name: Name,
    /// With its module, as keys are ordered.
    pub qualified: Name,
    pub kind: RecordKind,
    pub fields: Vec<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Plain,
    Opaque,
    Error,
    Range,
    /// An opaque struct of a host module. Its one field is the number of the handle.
    Resource {
        task_safe: bool,
    },
    Captures,
}

#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub offset: u32,
}

#[derive(Debug)]
pub struct Choice {
    pub qualified: Name,
    pub cases: Vec<Variant>,
}

#[derive(Debug)]
pub struct Variant {
    pub name: Name,
    /// Each value is contiguous. Cases share words where references meet only references.
    pub payload: Vec<Payload>,
}

#[derive(Debug)]
pub struct Payload {
    pub ty: Type,
    pub offset: u32,
}

/// Where the fields that compiled code reads lie in heap objects, in words. Word 0 is the header.
pub mod object {
    /// The number of elements of an array or a vector.
    pub const LENGTH: u16 = 1;
    /// The value in a box.
    pub const BOXED: u16 = 1;
    /// The instance that a closure runs.
    pub const INSTANCE: u16 = 1;
    /// The first capture of a closure.
    pub const CAPTURES: u16 = 2;
}
