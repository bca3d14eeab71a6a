//! The one primitive behind every host operation, and the conversion of values to and from [`Data`].

use crate::fault::{Cause, Halt};
use crate::heap::Array;
use crate::host::{Data, Reply};
use crate::layouts::Layouts;
use crate::native::{Call, Give, Out, Value};
use crate::tasks::Wait;
use cove_lang::layout::Shape;

pub(crate) fn call(call: &mut Call) -> Result<(), Halt> {
    if let Some(answer) = call.machine.state.tasks.current.answer.take() {
        return call.give(answer);
    }
    let signature = call.signature;
    let operation = signature.operation.as_ref().expect("only host operations are bound to this");
    let name = operation.public_name.as_deref().unwrap_or(&signature.name);
    if call.machine.heap.seal != 0 {
        return Err(Halt::effect(format!("call `{name}`")));
    }
    call.machine.obey_pending()?;
    let arguments =
        (0..signature.params.len()).map(|index| Data::of(call.layouts, call.take(index)));
    let arguments = arguments.collect();
    match call.machine.ask_host(operation, arguments).map_err(Cause::Stop)? {
        Reply::Now(answer) => {
            call.machine.may_switch();
            call.give(answer)
        }
        Reply::Later(ticket) => Err(Cause::Wait(Wait::Host(ticket, name.into())).into()),
        Reply::Fault(message) => Err(Halt::fault(message)),
        Reply::Exit(status) => Err(Cause::Exit(status).into()),
    }
}

impl Data {
    /// What is not plain data, such as a closure or a map, has no place in a host's signature.
    pub fn of(layouts: &Layouts, value: Value) -> Data {
        let part = |ty, words, offset| Data::of(layouts, Value::within(layouts, ty, words, offset));
        match &value.layout.shape {
            Shape::Bool => Data::Bool(value.get()),
            Shape::Int | Shape::Duration => Data::Int(value.get()),
            Shape::Float => Data::Float(value.get()),
            Shape::String => Data::Text(value.get::<&str>().into()),
            Shape::Struct(record) => Data::List(
                record
                    .fields
                    .iter()
                    .map(|it| part(it.ty, value.words, it.offset as usize))
                    .collect(),
            ),
            Shape::Enum(choice) => {
                let payload = choice.cases[value.words[0] as usize].payload.iter();
                let payload = payload.map(|it| part(it.ty, value.words, it.offset as usize));
                Data::Case(value.words[0] as u32, payload.collect())
            }
            &Shape::Array(element) | &Shape::Vector(element) => {
                let (array, width) = (value.get::<Array>(), layouts.get(element).words as usize);
                let elements = (0..array.len())
                    .map(|index| part(element, array.elements(width), index * width));
                Data::List(elements.collect())
            }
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
