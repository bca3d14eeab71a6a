//! Plain data with the names of its Cove type, in the shapes that serde gives to structs, options and enums.

use cove_lang::layout::{Choice, Layout, Shape};
use cove_vm::Layouts;
use cove_vm::host::Data;
use serde_json::{Value as Json, json};

fn is_option(choice: &Choice) -> bool {
    &*choice.qualified == "Option"
}

pub(super) fn to_json(layouts: &Layouts, layout: &Layout, data: Data) -> Json {
    let part = |ty, data| to_json(layouts, layouts.get(ty), data);
    match (data, &layout.shape) {
        (Data::Bool(value), _) => value.into(),
        (Data::Int(value), _) => value.into(),
        (Data::Text(text), _) => text.into(),
        (Data::List(values), Shape::Struct(record)) => record
            .fields
            .iter()
            .zip(values)
            .map(|(field, it)| (&*field.name, part(field.ty, it)))
            .collect(),
        (Data::List(elements), &Shape::Array(ty)) => {
            elements.into_iter().map(|it| part(ty, it)).collect()
        }
        (Data::Case(case, values), Shape::Enum(choice)) => {
            let case = &choice.cases[case as usize];
            let mut payload: Vec<_> =
                case.payload.iter().zip(values).map(|(at, it)| part(at.ty, it)).collect();
            match (is_option(choice), payload.len()) {
                (true, _) => payload.pop().unwrap_or_default(),
                (_, 0) => (*case.name).into(),
                (_, 1) => json!({ &*case.name: payload[0] }),
                _ => json!({ &*case.name: payload }),
            }
        }
        _ => Json::Null,
    }
}

/// The inverse of [`to_json`].
pub(super) fn from_json(layouts: &Layouts, layout: &Layout, json: Json) -> Option<Data> {
    let part = |ty, json| from_json(layouts, layouts.get(ty), json);
    Some(match (json, &layout.shape) {
        (Json::Null, Shape::Enum(choice)) if is_option(choice) => Data::option(None),
        (json, Shape::Enum(choice)) if is_option(choice) => {
            Data::option(Some(part(choice.cases[1].payload[0].ty, json)?))
        }
        (Json::Bool(value), _) => Data::Bool(value),
        (Json::Number(value), _) => Data::Int(value.as_i64().unwrap_or(i64::MAX)),
        (Json::String(text), Shape::String) => Data::Text(text),
        (Json::Array(elements), &Shape::Array(ty)) => {
            Data::List(elements.into_iter().map(|it| part(ty, it)).collect::<Option<_>>()?)
        }
        (Json::Object(mut fields), Shape::Struct(record)) => {
            let values = record
                .fields
                .iter()
                .map(|it| part(it.ty, fields.remove(&*it.name).unwrap_or_default()));
            Data::List(values.collect::<Option<_>>()?)
        }
        (json, Shape::Enum(choice)) => {
            let (name, payload) = match json {
                Json::String(name) => (name, json!([])),
                Json::Object(one) => one.into_iter().next()?,
                _ => return None,
            };
            let (case, index) =
                choice.cases.iter().zip(0..).find(|(case, _)| *case.name == name)?;
            let values = match payload {
                Json::Array(values) if case.payload.len() != 1 => values,
                only => vec![only],
            };
            Data::Case(
                index,
                case.payload
                    .iter()
                    .zip(values)
                    .map(|(at, it)| part(at.ty, it))
                    .collect::<Option<_>>()?,
            )
        }
        _ => return None,
    })
}
