//! The heap's own types as Cove values. Only the builtins can name them.

use super::plain::by_shape;
use super::{Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::heap::{Array, Cell, Object, Text, Vector, copy_words};
use crate::layouts::Layouts;
use crate::value::{Map, Value};
use cove_lang::layout::{Layout, Shape};

by_shape! {
    Text: [Shape::String] text => text.words();
    Array: [Shape::Array(_) | Shape::Vector(_)] array => [array.0.word()];
    Vector: [Shape::Vector(_)] vector => [vector.0.word()];
    Cell: [Shape::Task(_) | Shape::Shared(_) | Shape::Scope | Shape::Bytes] cell => [cell.0.word()];
    Object: [Shape::Function | Shape::Boxed];
}

impl Fits for Value<'_> {
    fn fits(_: &Layouts, _: &Layout) -> bool {
        true
    }
}

impl<'a> Take<'a> for Value<'a> {
    #[inline]
    fn take(_: &Layouts, value: Value<'a>) -> Value<'a> {
        value
    }
}

/// A result of whatever type a generic builtin has been called for.
pub(crate) struct Words<T>(pub T);

impl<T> Fits for Words<T> {
    fn fits(_: &Layouts, _: &Layout) -> bool {
        true
    }
}

impl<T: AsRef<[u64]>> Give for Words<T> {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        debug_assert_eq!(out.words.len(), self.0.as_ref().len());
        copy_words(out.words, self.0.as_ref());
        Ok(())
    }
}

impl Fits for Map<'_> {
    fn fits(_: &Layouts, layout: &Layout) -> bool {
        matches!(layout.shape, Shape::Map(..) | Shape::Set(_))
    }
}

impl Give for Map<'_> {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        self.word().give(out)
    }
}
