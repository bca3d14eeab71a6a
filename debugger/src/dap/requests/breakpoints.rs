//! The requests that set breakpoints. Each replaces one group of them.

use cove_stdlib::monitor::editor::{Name, Question, Site, Watchable};
use cove_stdlib::monitor::front_end::Location;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::dap::adapter::Adapter;
use crate::dap::breakpoints;
use crate::dap::groups::{Anchor, Group, Wanted, Where};
use crate::dap::positions::{SourceName, instruction_at};
use crate::dap::wire::{Call, Failure};

/// What breakpoints of all kinds have in common, and `T`, which says where one is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent<T> {
    #[serde(flatten)]
    at: T,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Deserialize)]
struct Batch<T> {
    breakpoints: Option<Vec<Sent<T>>>,
}

impl<T> Batch<T> {
    fn wanted(self, mut place: impl FnMut(T) -> Where) -> Vec<Wanted> {
        let wanted = |sent: Sent<T>| Wanted {
            at: place(sent.at),
            condition: sent.condition.unwrap_or_default().trim().into(),
            hits: sent.hit_condition.unwrap_or_default(),
            message: sent.log_message.filter(|it| !it.is_empty()).map(|it| literal(&it)),
        };
        self.breakpoints.into_iter().flatten().map(wanted).collect()
    }
}

#[derive(Deserialize)]
struct InSource {
    source: SourceName,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stretch {
    line: u32,
    column: Option<u32>,
    end_line: Option<u32>,
    end_column: Option<u32>,
}

pub fn exception_filters() -> Json {
    json!([
        {
            "filter": "err", "label": "Errors", "supportsCondition": true,
            "description": "Stop wherever an Err is made. Faults always stop the program.",
            "conditionDescription": "A Cove expression",
        },
        {
            "filter": "host", "label": "Host calls", "supportsCondition": true,
            "description": "Stop before each call of a host module.",
            "conditionDescription": "A module or an operation, such as files or println",
        },
    ])
}

pub fn set_in_source(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let positions = &mut adapter.positions;
    let document = positions.document(&call.read::<InSource>()?.source)?;
    let wanted = call.read::<Batch<Stretch>>()?.wanted(|at| {
        let line = positions.line_in(at.line);
        let column = at.column.map(|column| positions.column_in(&document.text, line, column));
        Where::Line(Anchor {
            path: document.path.clone(),
            text: document.text.clone(),
            line,
            column,
        })
    });
    let group = match document.listing {
        Some(id) => Group::Listing(id),
        None => Group::File(document.path.canonicalize().unwrap_or(document.path)),
    };
    set(adapter, call, group, wanted)
}

pub fn set_on_functions(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Function {
        name: String,
    }
    let wanted = call.read::<Batch<Function>>()?.wanted(|at| Where::Site(Site::At(at.name)));
    set(adapter, call, Group::Functions, wanted)
}

pub fn set_on_instructions(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Instruction {
        instruction_reference: String,
        offset: Option<i32>,
    }
    let wanted = call.read::<Batch<Instruction>>()?.wanted(|at| {
        let (code, pc) = instruction_at(&at.instruction_reference).unwrap_or((-1, 0));
        Where::Site(Site::Instruction(code, pc + i64::from(at.offset.unwrap_or(0))))
    });
    set(adapter, call, Group::Instructions, wanted)
}

pub fn set_on_exceptions(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Filters {
        filters: Option<Vec<String>>,
        filter_options: Option<Vec<Filter>>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Filter {
        filter_id: String,
        condition: Option<String>,
    }
    let Filters { filters, filter_options } = call.read()?;
    let plain =
        filters.into_iter().flatten().map(|filter_id| Filter { filter_id, condition: None });
    let want = |filter: Filter| {
        let text = filter.condition.unwrap_or_default().trim().to_string();
        let (site, condition) = match &*filter.filter_id {
            "err" => (Site::Errors, text),
            "host" => (Site::Host(text), String::new()),
            other => return Err(format!("there is no filter `{other}`; try `err` or `host`")),
        };
        Ok(Wanted { at: Where::Site(site), condition, hits: String::new(), message: None })
    };
    let wanted: Result<_, _> =
        plain.chain(filter_options.into_iter().flatten()).map(want).collect();
    set(adapter, call, Group::Exceptions, wanted?)
}

/// A `dataId` is the reference of a place. It is good at any stop of the same run.
pub fn data_info(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Subject {
        name: String,
        variables_reference: Option<i64>,
        frame_id: Option<i64>,
    }
    let Subject { name, variables_reference, frame_id } = call.read()?;
    let name = match variables_reference.filter(|&reference| reference != 0) {
        Some(reference) => Name::Child(adapter.handle(reference), name),
        None => Name::Written(frame_id.map(|id| adapter.handle(id)), name),
    };
    adapter.needs_stop()?;
    adapter.relay(call, Question::Watchable(name), |adapter, answer| match answer {
        Ok(Watchable { handle, text }) => {
            let id = adapter.reference(handle).to_string();
            json!({ "dataId": id, "description": text, "accessTypes": ["write"] })
        }
        Err::<_, String>(why) => json!({ "dataId": null, "description": why }),
    })
}

pub fn set_on_data(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Data {
        data_id: String,
    }
    let place =
        |at: Data| Where::Site(Site::Change(adapter.handle(at.data_id.parse().unwrap_or(0))));
    let wanted = call.read::<Batch<Data>>()?.wanted(place);
    set(adapter, call, Group::Data, wanted)
}

fn set(
    adapter: &mut Adapter,
    call: &Call,
    group: Group,
    wanted: Vec<Wanted>,
) -> Result<(), Failure> {
    adapter.needs_session()?;
    // An editor pops up what is important, which it must not do because a file was saved.
    let category = if call.arguments["sourceModified"] == true { "console" } else { "important" };
    let call = call.clone();
    breakpoints::replace(adapter, group, wanted, category, move |adapter, described| {
        let body = described.map(|described| json!({ "breakpoints": described }));
        adapter.respond(&call, body.map_err(Failure::from));
    });
    Ok(())
}

pub fn locations(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let positions = &mut adapter.positions;
    let document = positions.document(&call.read::<InSource>()?.source)?;
    let Stretch { line, column, end_line, end_column } = call.read()?;
    let start = (line, column.unwrap_or(0));
    let end = (end_line.unwrap_or(line), end_column.unwrap_or(u32::MAX));
    let compiled = positions.files.compiled(&document.path).map(|id| positions.text_of(id));
    // In an edited file, any statement may have come to be on these lines.
    let [first, last] = match compiled.is_some_and(|compiled| compiled != document.text) {
        true => [1, i32::MAX as usize],
        false => [start.0, end.0].map(|line| positions.line_in(line)),
    };
    let question = Question::Statements(document.path.display().to_string(), first, last);
    adapter.relay(call, question, move |adapter, all: Vec<Location>| {
        let range = |at: &Location| {
            let mut range = match document.listing {
                None => adapter.positions.with_marked_place(json!({}), at),
                Some(id) if i64::from(id.0) == at.source => {
                    adapter.positions.with_listed_place(json!({}), at)
                }
                Some(_) => return None,
            };
            range["source"].take();
            let point = (range["line"].as_u64()? as u32, range["column"].as_u64()? as u32);
            (start..=end).contains(&point).then_some(range)
        };
        json!({ "breakpoints": all.iter().filter_map(range).collect::<Json>() })
    })
}

/// A log message as a Cove string. Its holes are Cove already, and the rest is plain text in which
/// `\{` and `\}` are braces.
fn literal(message: &str) -> String {
    let (mut literal, mut depth) = (String::from('"'), 0_usize);
    let mut characters = message.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if depth == 0 && matches!(characters.peek(), Some('{' | '}')) => {
                literal.push('\\');
                literal.extend(characters.next());
                continue;
            }
            '\\' | '"' if depth == 0 => literal.push('\\'),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        literal.push(character);
    }
    literal + "\""
}
