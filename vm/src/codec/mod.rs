//! The boundary between Rust and Cove: how a value of one becomes a value of the other.
//!
//! A primitive takes its arguments as [`Take`] types and gives back a [`Give`] type. Each says which
//! Cove types it [`Fits`], and that is checked once, when the primitive is bound to its declaration.
//!
//! | Rust | Cove |
//! |---|---|
//! | `i64`, `u64`, `usize` | `Int` or `Duration` |
//! | `f64`, `bool`, `()` | `Float`, `Bool`, `Unit` |
//! | `&str`, `String` | `String` |
//! | `Option<T>`, `Vec<T>` | `Option<T>`, `Array<T>` |
//! | `Result<T, String>` | `Result<T, Error>` |
//! | a tuple | a struct with fields of those types |
//! | [`record!`](crate::record), [`cases!`](crate::cases) | a struct or an enum with the same names |
//! | [`Data`](crate::host::Data) | any plain data, checked as it passes |
//!
//! Invariant: `take` and `give` are called only with a layout that the type fits. Other crates can
//! neither call nor implement them, since they cannot name or make a `Value` or an `Out`.

mod data;
mod named;
mod out;
mod plain;
mod raw;

pub use named::{CaseIndex, CoveSpan, Named};
pub(crate) use named::{Flat, flat};
pub(crate) use out::Out;
pub(crate) use raw::Words;

use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::layout::Layout;

/// A Rust type that stands for some Cove types.
pub trait Fits {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool;
}

/// A Rust type that can be read from a Cove value.
pub trait Take<'a>: Fits {
    fn take(layouts: &'a Layouts, value: Value<'a>) -> Self;
}

/// A Rust type that can be written as a Cove value.
pub trait Give: Fits {
    fn give(self, out: &mut Out) -> Result<(), Halt>;
}
