//! Rust's own types as Cove values.

use super::{Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::value::{Parts, Value};
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::Type;

/// For types that fit by their shape alone, and that [`Value::get`] can read.
macro_rules! by_shape {
    ($($ty:ty: [$shape:pat] $($value:ident => $words:expr)?;)*) => {$(
        impl Fits for $ty {
            fn fits(_: &Layouts, layout: &Layout) -> bool {
                matches!(layout.shape, $shape)
            }
        }

        impl Take<'_> for $ty {
            #[inline]
            fn take(_: &Layouts, value: Value) -> $ty {
                value.get()
            }
        }

        $(impl Give for $ty {
            #[inline]
            fn give(self, out: &mut Out) -> Result<(), Halt> {
                let $value = self;
                crate::heap::copy_words(out.words, &$words);
                Ok(())
            }
        })?
    )*};
}
pub(super) use by_shape;

by_shape! {
    u64: [Shape::Int | Shape::Duration] value => [value];
    i64: [Shape::Int | Shape::Duration] value => [value as u64];
    usize: [Shape::Int | Shape::Duration] value => [value as u64];
    f64: [Shape::Float] value => [value.to_bits()];
    bool: [Shape::Bool] value => [value.into()];
}

impl Fits for () {
    fn fits(_: &Layouts, layout: &Layout) -> bool {
        matches!(layout.shape, Shape::Unit)
    }
}

impl Give for () {
    #[inline]
    fn give(self, _: &mut Out) -> Result<(), Halt> {
        Ok(())
    }
}

impl Fits for &str {
    fn fits(_: &Layouts, layout: &Layout) -> bool {
        matches!(layout.shape, Shape::String)
    }
}

impl<'a> Take<'a> for &'a str {
    #[inline]
    fn take(_: &Layouts, value: Value<'a>) -> &'a str {
        value.get()
    }
}

impl Give for &str {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        out.heap.new_text(self)?.give(out)
    }
}

impl Fits for String {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        <&str>::fits(layouts, layout)
    }
}

impl Take<'_> for String {
    fn take(_: &Layouts, value: Value) -> String {
        value.get::<&str>().into()
    }
}

impl Give for String {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        self.as_str().give(out)
    }
}

/// The types that the two cases of an enum hold, each of which has one payload or none.
fn two_cases(layout: &Layout, names: [&str; 2]) -> Option<[Option<Type>; 2]> {
    let Shape::Enum(choice) = &layout.shape else { return None };
    let [first, second] = &choice.cases[..] else { return None };
    let fits =
        [&*first.name, &*second.name] == names && first.payload.len().max(second.payload.len()) < 2;
    fits.then(|| [first, second].map(|case| case.payload.first().map(|it| it.ty)))
}

impl<T: Fits> Fits for Option<T> {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        matches!(two_cases(layout, ["None", "Some"]), Some([None, Some(ty)]) if T::fits(layouts, layouts.get(ty)))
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

impl<T: Fits> Fits for Result<T, String> {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        let Some([Some(ok), Some(error)]) = two_cases(layout, ["Ok", "Err"]) else { return false };
        T::fits(layouts, layouts.get(ok)) && <(String,)>::fits(layouts, layouts.get(error))
    }
}

impl<T: Give> Give for Result<T, String> {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        match self {
            Ok(value) => out.payload(0, 0, value),
            Err(message) => out.payload(1, 0, (message,)),
        }
    }
}

impl<T: Fits> Fits for Vec<T> {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        matches!(layout.shape, Shape::Array(element) if T::fits(layouts, layouts.get(element)))
    }
}

impl<'a, T: Take<'a>> Take<'a> for Vec<T> {
    fn take(layouts: &'a Layouts, value: Value<'a>) -> Vec<T> {
        Parts::of(layouts, value).map(|element| T::take(layouts, element)).collect()
    }
}

impl<T: Give> Give for Vec<T> {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        out.elements(self)
    }
}

#[inline(always)]
fn field<'a>(layouts: &'a Layouts, whole: Value<'a>, index: usize) -> Value<'a> {
    let Shape::Struct(record) = &whole.layout.shape else { unreachable!("a tuple fits a struct") };
    let field = &record.fields[index];
    Value::within(layouts, field.ty, whole.words, field.offset as usize)
}

/// Makes a struct of the tuple that has the bracketed fields, and of each that has more of the others.
macro_rules! tuples {
    ([$($index:tt $field:ident)+] $($next_index:tt $next:ident $($rest:tt)*)?) => {
        impl<$($field: Fits),+> Fits for ($($field,)+) {
            fn fits(layouts: &Layouts, layout: &Layout) -> bool {
                let Shape::Struct(record) = &layout.shape else { return false };
                record.fields.len() == [$($index),+].len()
                    $(&& $field::fits(layouts, layouts.get(record.fields[$index].ty)))+
            }
        }

        impl<'a, $($field: Take<'a>),+> Take<'a> for ($($field,)+) {
            #[inline]
            fn take(layouts: &'a Layouts, value: Value<'a>) -> Self {
                ($($field::take(layouts, field(layouts, value, $index)),)+)
            }
        }

        impl<$($field: Give),+> Give for ($($field,)+) {
            fn give(self, out: &mut Out) -> Result<(), Halt> {
                $(out.field($index, self.$index)?;)+
                Ok(())
            }
        }

        tuples! { @longer [$($index $field)+] $($next_index $next $($rest)*)? }
    };
    (@longer [$($done:tt)+]) => {};
    (@longer [$($done:tt)+] $index:tt $next:ident $($rest:tt)*) => {
        tuples! { [$($done)+ $index $next] $($rest)* }
    };
}

tuples! { [0 A] 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L 12 M 13 N }
