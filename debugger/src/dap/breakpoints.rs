//! Breakpoints of every kind. Each request replaces one group of them.
//!
//! The client's ids are not the session's numbers: they outlast a restart, and a refused breakpoint has one.

use std::collections::BTreeMap;

use cove_stdlib::monitor::editor::{Address, Name, Question, Refusal, Site, Wish};
use cove_stdlib::monitor::front_end::{BreakpointView, Location};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::adapter::{Adapter, Phase};
use super::inspect::{address_of, instruction_at};
use super::positions::SourceName;
use super::wire::{Call, Failure};

// The groups besides those of files. Two of the names are also reasons for a stop.
const FUNCTIONS: &str = "function breakpoint";
const DATA: &str = "data";
const INSTRUCTIONS: &str = "instruction breakpoint";
const EXCEPTIONS: &str = "exceptions";

#[derive(Default)]
pub struct Breakpoints {
    groups: BTreeMap<String, Vec<Entry>>,
    last_id: i64,
}

#[derive(Clone)]
struct Entry {
    id: i64,
    wish: Wish,
    /// The session's, unless it has refused the wish.
    number: Option<i64>,
}

type Outcomes = Vec<Result<BreakpointView, Refusal>>;

/// What breakpoints of all kinds have in common, and `T`, which says where one is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wanted<T> {
    #[serde(flatten)]
    at: T,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Deserialize)]
struct Group<T> {
    breakpoints: Option<Vec<Wanted<T>>>,
}

impl<T> Group<T> {
    fn wishes(self, mut site: impl FnMut(T) -> Site) -> Vec<Wish> {
        let wish = |wanted: Wanted<T>| Wish {
            site: site(wanted.at),
            condition: wanted.condition.unwrap_or_default().trim().into(),
            hits: wanted.hit_condition.unwrap_or_default(),
            message: wanted.log_message.filter(|it| !it.is_empty()).map(|it| literal(&it)),
        };
        self.breakpoints.into_iter().flatten().map(wish).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InSource {
    source: SourceName,
    #[serde(default)]
    source_modified: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stretch {
    line: u32,
    column: Option<u32>,
    end_line: Option<u32>,
    end_column: Option<u32>,
}

impl Breakpoints {
    /// The reason for a stop at one of the session's breakpoints, and the client's id for that.
    pub fn hit(&self, number: i64) -> (&'static str, Option<i64>) {
        let owner = self.groups.iter().find_map(|(group, entries)| {
            Some((group, entries.iter().find(|it| it.number == Some(number))?.id))
        });
        let is_group = |reason: &&str| owner.is_some_and(|(group, _)| group == reason);
        let reason = [FUNCTIONS, INSTRUCTIONS].into_iter().find(is_group);
        (reason.unwrap_or("breakpoint"), owner.map(|(_, id)| id))
    }

    fn entry(&mut self, number: i64) -> Option<&mut Entry> {
        self.groups.values_mut().flatten().find(|it| it.number == Some(number))
    }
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

impl Adapter {
    pub fn set_source_breakpoints(&mut self, call: &Call) -> Result<(), Failure> {
        let InSource { source_modified, .. } = call.read()?;
        if !(source_modified && self.settings.reload_on_save && self.phase == Phase::Stopped) {
            return self.set_lines(call);
        }
        // The lines are those of the text that has just been saved.
        let call = call.clone();
        self.run_command(None, "reload", move |adapter, _| {
            adapter.set_lines(&call).unwrap_or_else(|failure| adapter.respond(&call, Err(failure)))
        });
        Ok(())
    }

    fn set_lines(&mut self, call: &Call) -> Result<(), Failure> {
        let file = self.positions.file(&call.read::<InSource>()?.source)?;
        let wishes = call.read::<Group<Stretch>>()?.wishes(|at| {
            let line = self.positions.line_in(at.line);
            let column =
                at.column.map(|it| format!(":{}", self.positions.column_in(&file, line, it)));
            Site::At(format!("{}:{line}{}", file.name, column.unwrap_or_default()))
        });
        let real = std::fs::canonicalize(&file.name).unwrap_or(file.name.into());
        self.set_group(call, &format!("file {}", real.display()), wishes)
    }

    pub fn set_function_breakpoints(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Function {
            name: String,
        }
        let wishes = call.read::<Group<Function>>()?.wishes(|at| Site::At(at.name));
        self.set_group(call, FUNCTIONS, wishes)
    }

    pub fn set_instruction_breakpoints(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Instruction {
            instruction_reference: String,
            offset: Option<i32>,
        }
        let wishes = call.read::<Group<Instruction>>()?.wishes(|at| {
            let (code, pc) = instruction_at(&at.instruction_reference).unwrap_or((-1, 0));
            Site::Instruction(code, pc + i64::from(at.offset.unwrap_or(0)))
        });
        self.set_group(call, INSTRUCTIONS, wishes)
    }

    pub fn set_exception_breakpoints(&mut self, call: &Call) -> Result<(), Failure> {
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
        let wish = |filter: Filter| {
            let text = filter.condition.unwrap_or_default().trim().to_string();
            let (site, condition) = match &*filter.filter_id {
                "err" => (Site::Errors, text),
                "host" => (Site::Host(text), String::new()),
                other => return Err(format!("there is no filter `{other}`; try `err` or `host`")),
            };
            Ok(Wish { site, condition, hits: String::new(), message: None })
        };
        let wishes: Result<_, _> =
            plain.chain(filter_options.into_iter().flatten()).map(wish).collect();
        self.set_group(call, EXCEPTIONS, wishes?)
    }

    /// A `dataId` is a frame's id, or nothing, then a colon and a place in that frame.
    pub fn data_breakpoint_info(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Subject {
            name: String,
            variables_reference: Option<i64>,
            frame_id: Option<i64>,
        }
        let Subject { name, variables_reference, frame_id } = call.read()?;
        let name = match variables_reference.filter(|&reference| reference != 0) {
            Some(reference) => Name::Child(self.handle(reference), name),
            None => Name::Written(frame_id.map(|id| self.handle(id)), name),
        };
        self.needs_stop()?;
        self.relay(call, Question::Watchable(name), |adapter, answer| match answer {
            Ok(Address { frame, place }) => {
                let frame = frame.map(|it| adapter.reference(it).to_string()).unwrap_or_default();
                json!({ "dataId": format!("{frame}:{place}"), "description": place, "accessTypes": ["write"] })
            }
            Err(Refusal { message }) => json!({ "dataId": null, "description": message }),
        })
    }

    pub fn set_data_breakpoints(&mut self, call: &Call) -> Result<(), Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Data {
            data_id: String,
        }
        let wishes = call.read::<Group<Data>>()?.wishes(|at| {
            let (frame, place) = at.data_id.split_once(':').unwrap_or(("", &at.data_id));
            Site::Change(Address {
                frame: frame.parse().ok().map(|id| self.handle(id)),
                place: place.into(),
            })
        });
        self.set_group(call, DATA, wishes)
    }

    fn set_group(&mut self, call: &Call, group: &str, wishes: Vec<Wish>) -> Result<(), Failure> {
        if self.settings.no_debug {
            let refusal =
                json!({ "verified": false, "message": "the program is run without debugging" });
            return self.grant(call, json!({ "breakpoints": vec![refusal; wishes.len()] }));
        }
        let group = group.to_string();
        let question = Question::SetBreakpoints(group.clone(), wishes.clone());
        self.relay(call, question, move |adapter, outcomes: Outcomes| {
            let (mut entries, mut described) = (Vec::new(), Vec::new());
            for (wish, outcome) in wishes.into_iter().zip(outcomes) {
                let number = outcome.as_ref().ok().map(|view| view.id);
                let kept = number.and_then(|number| Some(adapter.breakpoints.entry(number)?.id));
                adapter.breakpoints.last_id += i64::from(kept.is_none());
                let entry = Entry { id: kept.unwrap_or(adapter.breakpoints.last_id), wish, number };
                described.push(adapter.describe(&entry, outcome.as_ref()));
                entries.push(entry);
            }
            adapter.breakpoints.groups.insert(group, entries);
            json!({ "breakpoints": described })
        })
    }

    fn describe(&mut self, entry: &Entry, outcome: Result<&BreakpointView, &Refusal>) -> Json {
        let mut described = json!({ "id": entry.id, "verified": outcome.is_ok() });
        if let Site::Instruction(code, pc) = entry.wish.site {
            described["instructionReference"] = address_of(code, pc).into();
        }
        match outcome.map(|view| view.locations.first()) {
            Ok(Some(at)) => return self.positions.with_place(described, at),
            Ok(None) => {}
            Err(refusal) => described["message"] = refusal.message.as_str().into(),
        }
        described
    }

    /// Sets the client's breakpoints in a new session, except those that belonged to the old run.
    pub fn restore_breakpoints(&mut self) {
        for (group, mut entries) in std::mem::take(&mut self.breakpoints.groups) {
            if [DATA, INSTRUCTIONS].contains(&&*group) || self.settings.no_debug {
                entries.iter().for_each(|entry| self.announce_removal(entry.id));
                continue;
            }
            let wishes = entries.iter().map(|entry| entry.wish.clone()).collect();
            self.ask(Question::SetBreakpoints(group.clone(), wishes), |adapter, outcomes| {
                let outcomes: Outcomes = outcomes.unwrap_or_default();
                for (entry, outcome) in entries.iter_mut().zip(outcomes) {
                    entry.number = outcome.as_ref().ok().map(|view| view.id);
                    adapter.announce_change(entry, outcome.as_ref());
                }
                adapter.breakpoints.groups.insert(group, entries);
            });
        }
    }

    pub fn breakpoint_moved(&mut self, view: &BreakpointView) {
        let is_line = self.breakpoints.hit(view.id).0 == "breakpoint";
        let Some(entry) = self.breakpoints.entry(view.id) else { return };
        let at = view.locations.first();
        if let Some(Location { name, line, column, .. }) = at.filter(|_| is_line) {
            entry.wish.site = Site::At(format!("{name}:{line}:{column}"));
        }
        let (entry, gone) = (entry.clone(), Refusal { message: "its statement is gone".into() });
        self.announce_change(&entry, at.map(|_| view).ok_or(&gone));
    }

    pub fn breakpoint_deleted(&mut self, number: i64) {
        if let Some(id) = self.breakpoints.hit(number).1 {
            self.breakpoints.groups.values_mut().for_each(|all| all.retain(|it| it.id != id));
            self.announce_removal(id);
        }
    }

    fn announce_change(&mut self, entry: &Entry, outcome: Result<&BreakpointView, &Refusal>) {
        let breakpoint = self.describe(entry, outcome);
        self.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
    }

    fn announce_removal(&mut self, id: i64) {
        let breakpoint = json!({ "id": id, "verified": false });
        self.event("breakpoint", json!({ "reason": "removed", "breakpoint": breakpoint }));
    }

    pub fn breakpoint_locations(&mut self, call: &Call) -> Result<(), Failure> {
        let file = self.positions.file(&call.read::<InSource>()?.source)?;
        let Stretch { line, column, end_line, end_column } = call.read()?;
        let start = (line, column.unwrap_or(0));
        let end = (end_line.unwrap_or(line), end_column.unwrap_or(u32::MAX));
        let [first, last] = [start.0, end.0].map(|line| self.positions.line_in(line));
        self.relay(
            call,
            Question::Statements(file.name, first, last),
            move |adapter, all: Vec<Location>| {
                let number = |json: &Json| json.as_u64().unwrap_or(0) as u32;
                let ranges = all.iter().map(|at| adapter.positions.with_range(json!({}), at));
                let within = ranges.filter(|it| {
                    (start..=end).contains(&(number(&it["line"]), number(&it["column"])))
                });
                json!({ "breakpoints": within.collect::<Json>() })
            },
        )
    }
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
