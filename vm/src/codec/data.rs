//! [`Data`] as Cove values: for types that are known only when a value passes, as those of hosts are.

use super::{Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::host::Data;
use crate::layouts::Layouts;
use crate::value::{Parts, Value};
use cove_lang::layout::{Layout, Shape};

impl Fits for Data {
    fn fits(_: &Layouts, _: &Layout) -> bool {
        true
    }
}

impl<'a> Take<'a> for Data {
    /// What is not plain data, such as a closure or a map, becomes [`Data::Unit`].
    fn take(layouts: &'a Layouts, value: Value<'a>) -> Data {
        let parts = || Parts::of(layouts, value).map(|part| Data::take(layouts, part)).collect();
        match &value.layout.shape {
            Shape::Bool => Data::Bool(value.get()),
            Shape::Int | Shape::Duration => Data::Int(value.get()),
            Shape::Float => Data::Float(value.get()),
            Shape::String => Data::Text(value.get::<&str>().into()),
            Shape::Struct(_) | Shape::Array(_) | Shape::Vector(_) => Data::List(parts()),
            Shape::Enum(_) => Data::Case(value.words[0] as u32, parts()),
            _ => Data::Unit,
        }
    }
}

impl Give for Data {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        match (self, &out.layout.shape) {
            (Data::Unit, Shape::Unit) => Ok(()),
            (Data::Bool(value), Shape::Bool) => value.give(out),
            (Data::Int(value), Shape::Int | Shape::Duration) => value.give(out),
            (Data::Float(value), Shape::Float) => value.give(out),
            (Data::Text(text), Shape::String) => text.give(out),
            (Data::List(elements), Shape::Array(_)) => elements.give(out),
            (Data::List(fields), Shape::Struct(record)) if fields.len() == record.fields.len() => {
                fields
                    .into_iter()
                    .enumerate()
                    .try_for_each(|(index, field)| out.field(index, field))
            }
            (Data::Case(case, payload), Shape::Enum(choice))
                if choice
                    .cases
                    .get(case as usize)
                    .is_some_and(|it| it.payload.len() == payload.len()) =>
            {
                out.words[0] = case.into();
                let mut payload = payload.into_iter().enumerate();
                payload.try_for_each(|(index, value)| out.payload(case as usize, index, value))
            }
            _ => Err(out.misfit()),
        }
    }
}
