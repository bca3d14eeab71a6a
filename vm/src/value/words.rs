//! A value of any type: its words, and the layout that says what they mean.

use crate::heap::{Array, Cell, DeepCopy, Object, Text, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::{Builtin, Type};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) words: &'a [u64],
}

impl<'a> Value<'a> {
    /// The field, payload or element of type `ty` that starts `offset` words into `words`.
    #[inline]
    pub(crate) fn within(
        layouts: &'a Layouts,
        ty: Type,
        words: &'a [u64],
        offset: usize,
    ) -> Value<'a> {
        let layout = layouts.get(ty);
        Value { layout, words: &words[offset..offset + layout.words as usize] }
    }

    /// What a box or a cell holds, or what a closure captured.
    pub(crate) fn inside(layouts: &'a Layouts, object: Object) -> Value<'a> {
        Value { layout: layouts.get(object.ty()), words: object.contents(layouts) }
    }

    pub(crate) fn of_copy(layouts: &'a Layouts, copy: &'a DeepCopy) -> Value<'a> {
        Value { layout: layouts.get(copy.ty), words: &copy.words }
    }

    /// The caller knows from the layout that it is a `T`.
    #[inline]
    pub(crate) fn get<T: FromWords>(self) -> T {
        T::from_words(self.words)
    }

    /// What a `dyn` or an `Any` holds. Any other value is itself.
    #[inline]
    pub(crate) fn unboxed(mut self, layouts: &'a Layouts) -> Value<'a> {
        while let Shape::Boxed = self.layout.shape {
            self = Value::inside(layouts, self.get());
        }
        self
    }

    /// What an `Err` holds, if this is one.
    pub(crate) fn error(self, layouts: &'a Layouts) -> Option<Value<'a>> {
        let Shape::Enum(choice) = &self.layout.shape else { return None };
        let builtin = layouts.program.borrow().types.as_builtin(self.layout.ty)?.0;
        let is_error = builtin == Builtin::Result && self.words[0] == 1;
        let error = is_error.then(|| &choice.cases[1].payload[0])?;
        Some(Value::within(layouts, error.ty, self.words, error.offset as usize))
    }

    /// Whether it is a mutable object, which has a serial.
    pub(crate) fn has_identity(layout: &Layout) -> bool {
        matches!(layout.shape, Shape::Vector(_) | Shape::Shared(_) | Shape::Task(_) | Shape::Bytes)
    }

    /// The identity of a mutable value.
    pub(crate) fn serial(self) -> Option<u64> {
        Value::has_identity(self.layout).then(|| self.get::<Object>().serial())?
    }
}

/// A Rust view of a value's words.
pub trait FromWords {
    fn from_words(words: &[u64]) -> Self;
}

macro_rules! from_words {
    ($words:ident; $($ty:ty => $view:expr;)*) => {$(
        impl FromWords for $ty {
            #[inline]
            fn from_words($words: &[u64]) -> Self {
                $view
            }
        }
    )*};
}

from_words! { words;
    u64 => words[0];
    i64 => words[0] as i64;
    usize => words[0] as usize;
    f64 => f64::from_bits(words[0]);
    bool => words[0] != 0;
    Object => Object::at(words[0]);
    Array => Array(Object::at(words[0]));
    Vector => Vector(Object::at(words[0]));
    Cell => Cell(Object::at(words[0]));
    Text => Text::read(words);
    &str => Text::read(words).as_str();
}
