//! How primitives are written: Rust functions that a library declares in Cove without a body.
//!
//! A primitive never calls back into Cove, and nothing is collected while it runs. It takes its
//! arguments as any [`Take`] type and gives back any [`Give`] type; the Cove declaration decides
//! which words those are, and the two must agree.
//!
//! ```text
//! primitives! { TEXT, call;
//!     "String.trim"(text: Text) { text.part(text.as_str().trim()) }
//!     "Int.parse"(text: &str) { text.parse::<i64>().map_err(|_| format!("`{text}` is not an Int")) }
//! }
//! ```

use crate::Machine;
use crate::fault::Halt;
use crate::heap::{Array, Cell, Heap, Object, Text, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Shape};
use std::ops::Range;
use std::rc::Rc;

pub type Primitive = fn(&mut Call) -> Result<(), Halt>;

/// Primitives by the names of their declarations.
pub type Primitives = &'static [(&'static str, Primitive)];

/// Declares a table of primitives. In each body `call` is the [`Call`], and `?` halts.
#[macro_export]
macro_rules! primitives {
    ($table:ident, $call:ident; $($name:literal ($($arg:ident: $ty:ty),*) $body:block)*) => {
        pub(crate) const $table: $crate::native::Primitives = &[$(($name, |$call| {
            let mut _index = 0..;
            $(let $arg: $ty = $call.take(_index.next().unwrap_or_default());)*
            let result = $body;
            $call.give(result)
        })),*];
    };
}

/// A declaration's types, as one call site has them.
pub struct Signature {
    pub name: cove_lang::Name,
    pub type_args: Vec<Rc<Layout>>,
    /// Each but the first with where its words lie among those of the rest.
    pub params: Vec<(Rc<Layout>, Range<usize>)>,
    pub result: Rc<Layout>,
    /// Set for a host call.
    pub(crate) operation: Option<crate::host::Operation>,
}

/// One call of a primitive.
pub struct Call<'a> {
    pub machine: &'a mut Machine,
    pub layouts: &'a Layouts,
    pub signature: &'a Signature,
    pub(crate) first: &'a [u64],
    pub(crate) rest: &'a [u64],
    /// May overlap the arguments, so it is written last and all at once.
    pub(crate) result: *mut u64,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn heap(&mut self) -> &mut Heap {
        &mut self.machine.heap
    }

    /// The layout of a type argument: the owner's come first, then the function's own.
    #[inline]
    pub fn type_arg(&self, index: usize) -> &'a Layout {
        &self.signature.type_args[index]
    }

    #[inline]
    pub fn take<T: Take<'a>>(&self, index: usize) -> T {
        let (layout, words) = &self.signature.params[index];
        let words = if index == 0 { self.first } else { &self.rest[words.clone()] };
        T::take(Value { layout, words })
    }

    #[inline(always)]
    pub fn give(&mut self, result: impl Give) -> Result<(), Halt> {
        let layout = &*self.signature.result;
        let (mut small, mut large) = ([0; 6], None);
        let words = match small.get_mut(..layout.words as usize) {
            Some(words) => words,
            None => large.insert(vec![0; layout.words as usize]),
        };
        let heap = &mut self.machine.heap;
        result.give(&mut Out { heap, layouts: self.layouts, layout, words })?;
        for (slot, word) in self.result_words().iter_mut().zip(words) {
            // Volatile keeps the words apart: a wider load of fresh one-word stores would stall.
            // SAFETY: it is a reference.
            *slot = unsafe { std::ptr::read_volatile(word) };
        }
        Ok(())
    }

    /// The result's own slots, for a primitive that has done with its arguments and cannot fail.
    #[inline]
    pub fn result_words(&mut self) -> &mut [u64] {
        // SAFETY: verified code has this many slots there.
        unsafe { std::slice::from_raw_parts_mut(self.result, self.signature.result.words as usize) }
    }
}

/// A value of any type.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub layout: &'a Layout,
    pub words: &'a [u64],
}

impl<'a> Value<'a> {
    /// The field, payload or element of type `ty` that starts `offset` words into `words`.
    #[inline]
    pub fn within(
        layouts: &'a Layouts,
        ty: cove_lang::types::Type,
        words: &'a [u64],
        offset: usize,
    ) -> Value<'a> {
        let layout = layouts.get(ty);
        Value { layout, words: &words[offset..offset + layout.words as usize] }
    }

    /// What a box or a cell holds, or what a closure captured.
    pub fn inside(layouts: &'a Layouts, object: Object) -> Value<'a> {
        Value { layout: layouts.get(object.ty()), words: object.contents(layouts) }
    }

    #[inline]
    pub fn get<T: Take<'a>>(self) -> T {
        T::take(self)
    }
}

/// A Rust view of an argument.
pub trait Take<'a> {
    fn take(value: Value<'a>) -> Self;
}

/// Where a result goes. The words start as zeros.
pub struct Out<'a> {
    pub heap: &'a mut Heap,
    pub layouts: &'a Layouts,
    pub layout: &'a Layout,
    pub words: &'a mut [u64],
}

impl Out<'_> {
    /// Writes a field or a payload.
    #[inline(always)]
    fn part(
        &mut self,
        ty: cove_lang::types::Type,
        offset: u32,
        value: impl Give,
    ) -> Result<(), Halt> {
        let layout = self.layouts.get(ty);
        let words = &mut self.words[offset as usize..][..layout.words as usize];
        value.give(&mut Out { heap: self.heap, layouts: self.layouts, layout, words })
    }

    /// Writes a field of a struct.
    #[inline]
    pub fn field(&mut self, index: usize, value: impl Give) -> Result<(), Halt> {
        let Shape::Struct(record) = &self.layout.shape else { return Err(self.misfit()) };
        let field = record.fields.get(index).ok_or_else(|| self.misfit())?;
        self.part(field.ty, field.offset, value)
    }

    /// Chooses a case of an enum, and writes one value of its payload.
    #[inline(always)]
    pub fn payload(&mut self, case: usize, index: usize, value: impl Give) -> Result<(), Halt> {
        let Shape::Enum(choice) = &self.layout.shape else { return Err(self.misfit()) };
        let payload = choice.cases.get(case).and_then(|case| case.payload.get(index));
        let payload = payload.ok_or_else(|| self.misfit())?;
        self.words[0] = case as u64;
        self.part(payload.ty, payload.offset, value)
    }

    /// Writes a new array.
    pub fn elements<T: Give>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
    ) -> Result<(), Halt> {
        let Shape::Array(element) = self.layout.shape else { return Err(self.misfit()) };
        let layout = self.layouts.get(element);
        let (array, width) = (self.heap.blank_array(layout, items.len())?, layout.words as usize);
        for (index, item) in items.enumerate() {
            let words = &mut array.elements_mut(width)[index * width..][..width];
            item.give(&mut Out { heap: self.heap, layouts: self.layouts, layout, words })?;
        }
        self.words[0] = array.0.word();
        Ok(())
    }

    #[cold]
    pub fn misfit(&self) -> Halt {
        Halt::fault(format!("an answer does not fit its declared type `{}`", self.layout.name))
    }
}

/// A Rust value that can be a result.
pub trait Give {
    fn give(self, out: &mut Out) -> Result<(), Halt>;
}

macro_rules! one_word {
    ($($ty:ty: $word:ident => $take:expr, $value:ident => $give:expr;)*) => {$(
        impl Take<'_> for $ty {
            #[inline]
            fn take(value: Value) -> $ty {
                let $word = value.words[0];
                $take
            }
        }

        impl Give for $ty {
            #[inline]
            fn give(self, out: &mut Out) -> Result<(), Halt> {
                let $value = self;
                out.words[0] = $give;
                Ok(())
            }
        }
    )*};
}

one_word! {
    u64: word => word, value => value;
    i64: word => word as i64, value => value as u64;
    usize: word => word as usize, value => value as u64;
    f64: word => f64::from_bits(word), value => value.to_bits();
    bool: word => word != 0, value => value.into();
    Object: word => Object::at(word), value => value.word();
    Array: word => Array(Object::at(word)), value => value.0.word();
    Vector: word => Vector(Object::at(word)), value => value.0.word();
    Cell: word => Cell(Object::at(word)), value => value.0.word();
}

impl<'a> Take<'a> for Value<'a> {
    #[inline]
    fn take(value: Value<'a>) -> Value<'a> {
        value
    }
}

impl Take<'_> for Text {
    #[inline]
    fn take(value: Value) -> Text {
        Text::read(value.words)
    }
}

impl<'a> Take<'a> for &'a str {
    #[inline]
    fn take(value: Value<'a>) -> &'a str {
        Text::read(value.words).as_str()
    }
}

impl Give for () {
    #[inline]
    fn give(self, _: &mut Out) -> Result<(), Halt> {
        Ok(())
    }
}

/// The words of a value of any type.
impl Give for &[u64] {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        crate::copy_words(out.words, self);
        Ok(())
    }
}

impl Give for Text {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        self.words()[..].give(out)
    }
}

impl Give for &str {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        out.heap.new_text(self)?.give(out)
    }
}

impl Give for String {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        self.as_str().give(out)
    }
}

impl<T: Give> Give for Option<T> {
    #[inline(always)]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        match self {
            Some(value) => out.payload(1, 0, value),
            None => Ok(()),
        }
    }
}

/// A `Result<T, Error>`, with the error's message.
impl<T: Give> Give for Result<T, String> {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        match self {
            Ok(value) => out.payload(0, 0, value),
            Err(message) => out.payload(1, 0, (message,)),
        }
    }
}

/// An array.
impl<T: Give> Give for Vec<T> {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        out.elements(self.into_iter())
    }
}

/// A tuple is a struct, field by field.
macro_rules! structs {
    ($(($($index:tt $field:ident),*))*) => {$(
        impl<$($field: Give),*> Give for ($($field,)*) {
            fn give(self, out: &mut Out) -> Result<(), Halt> {
                $(out.field($index, self.$index)?;)*
                Ok(())
            }
        }
    )*};
}

structs! {
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
