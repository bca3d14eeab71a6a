//! Structs and enums that are declared in both languages, and are checked by their names too.

use super::{Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::event::Event;
use cove_lang::layout::{Layout, Shape};
use cove_lang::source::{SourceId, Span};

/// A Rust type that crosses as another does, to a Cove type whose fields or cases have given names.
/// [`record!`](crate::record) and [`cases!`](crate::cases) implement it.
pub trait Named {
    /// A tuple for a struct, or a [`CaseIndex`] for an enum.
    type As;

    fn names() -> impl Iterator<Item = &'static str>;

    fn encode(self) -> Self::As;

    fn decode(parts: Self::As) -> Self;
}

/// Whether Cove's `isLibrary` is Rust's `is_library`.
fn is_same_name(cove: &str, rust: &str) -> bool {
    let letters = rust.bytes().filter(|&it| it != b'_').map(|it| it.to_ascii_lowercase());
    cove.bytes().map(|it| it.to_ascii_lowercase()).eq(letters)
}

impl<T: Named<As: Fits>> Fits for T {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        let declared: Vec<&str> = match &layout.shape {
            Shape::Struct(record) => record.fields.iter().map(|it| &*it.name).collect(),
            Shape::Enum(choice) => choice.cases.iter().map(|it| &*it.name).collect(),
            _ => return false,
        };
        declared.len() == T::names().count()
            && declared.iter().zip(T::names()).all(|(cove, rust)| is_same_name(cove, rust))
            && T::As::fits(layouts, layout)
    }
}

impl<'a, T: Named<As: Take<'a>>> Take<'a> for T {
    #[inline]
    fn take(layouts: &'a Layouts, value: Value<'a>) -> T {
        T::decode(T::As::take(layouts, value))
    }
}

impl<T: Named<As: Give>> Give for T {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        self.encode().give(out)
    }
}

/// Declares a struct that stands for the Cove struct with the same fields.
#[macro_export]
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $ty:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $ty),+ }

        impl $crate::codec::Named for $name {
            type As = ($($ty,)+);

            fn names() -> impl Iterator<Item = &'static str> {
                [$(stringify!($field)),+].into_iter()
            }

            #[inline]
            fn encode(self) -> Self::As {
                ($(self.$field,)+)
            }

            #[inline]
            fn decode(($($field,)+): Self::As) -> Self {
                $name { $($field),+ }
            }
        }
    };
}

/// Declares a wrapper by which an enum without payloads stands for the Cove enum with the same cases.
#[macro_export]
macro_rules! cases {
    ($(#[$meta:meta])* $vis:vis struct $name:ident($ty:ident): $($case:ident),+ $(,)?) => {
        $(#[$meta])*
        $vis struct $name(pub $ty);

        impl $crate::codec::Named for $name {
            type As = $crate::codec::CaseIndex;

            fn names() -> impl Iterator<Item = &'static str> {
                [$(stringify!($case)),+].into_iter()
            }

            fn encode(self) -> Self::As {
                enum Order { $($case),+ }
                $crate::codec::CaseIndex(match self.0 { $($ty::$case => Order::$case as usize),+ })
            }

            fn decode(index: Self::As) -> Self {
                $name([$($ty::$case),+][index.0])
            }
        }
    };
}

/// A case of an enum that has no payloads.
pub struct CaseIndex(pub usize);

impl Fits for CaseIndex {
    fn fits(_: &Layouts, layout: &Layout) -> bool {
        matches!(&layout.shape, Shape::Enum(it) if it.cases.iter().all(|it| it.payload.is_empty()))
    }
}

impl Take<'_> for CaseIndex {
    fn take(_: &Layouts, value: Value) -> CaseIndex {
        CaseIndex(value.get())
    }
}

impl Give for CaseIndex {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        match &out.layout.shape {
            Shape::Enum(choice) if self.0 < choice.cases.len() => self.0.give(out),
            _ => Err(out.misfit()),
        }
    }
}

impl Named for Event {
    type As = CaseIndex;

    fn names() -> impl Iterator<Item = &'static str> {
        Event::ALL.iter().map(|event| event.name())
    }

    fn encode(self) -> CaseIndex {
        CaseIndex(self as usize)
    }

    fn decode(index: CaseIndex) -> Event {
        Event::ALL[index.0]
    }
}

crate::record! {
    /// A `std.monitor.Span`, which may be nowhere.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct CoveSpan {
        source: i64,
        range: u64,
    }
}

impl CoveSpan {
    pub const NOWHERE: CoveSpan = CoveSpan { source: -1, range: 0 };

    pub fn span(self) -> Option<Span> {
        let source = SourceId(self.source.try_into().ok()?);
        Some(Span { source, start: (self.range >> 32) as u32, end: self.range as u32 })
    }
}

impl From<Span> for CoveSpan {
    #[inline(always)]
    fn from(span: Span) -> CoveSpan {
        let range = u64::from(span.start) << 32 | u64::from(span.end);
        CoveSpan { source: (span.source.0 as i32).into(), range }
    }
}

/// A struct of scalars that is read or written where it lies in Cove's memory. [`flat!`] implements it.
pub(crate) trait Flat {
    /// Each with its offset in words.
    const FIELDS: &[(&str, usize)];

    /// Whether a Cove struct has these fields from `offset` words on, for as far as this one reaches.
    fn lies_in(layout: &Layout, offset: usize) -> bool
    where
        Self: Sized,
    {
        let Shape::Struct(record) = &layout.shape else { return false };
        let words = offset..offset + size_of::<Self>() / 8;
        let fields: Vec<_> =
            record.fields.iter().filter(|it| words.contains(&(it.offset as usize))).collect();
        layout.references.is_empty()
            && words.end <= layout.words as usize
            && fields.len() == Self::FIELDS.len()
            && fields.iter().zip(Self::FIELDS).all(|(field, &(name, at))| {
                is_same_name(&field.name, name) && field.offset as usize == offset + at
            })
    }
}

macro_rules! flat {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $ty:ty,)+
    }) => {
        $(#[$meta])*
        #[repr(C)]
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $ty),+ }

        impl $crate::codec::Flat for $name {
            const FIELDS: &[(&str, usize)] =
                &[$((stringify!($field), std::mem::offset_of!($name, $field) / 8)),+];
        }
    };
}
pub(crate) use flat;
