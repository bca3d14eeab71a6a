//! `cove.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::{Component, Path};
use std::time::Duration;

use cove_lang::diagnostic::Diagnostic;
use cove_lang::source::{SourceId, Span};
use cove_lang::syntax::DURATION_UNITS;
use serde::Deserialize;
use toml::Spanned;

/// What to tell someone who asks for fuel.
pub const NO_FUEL: &str = "there is no fuel: to bound a run, set a deadline";

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// In the order of the file.
    pub runs: Vec<Run>,
    pub check: CheckSettings,
    pub test: TestSettings,
}

/// A `[run.<name>]`: what to call, and what it may do.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub name: String,
    pub module: String,
    pub function: String,
    /// Where the manifest has the entry, with its quotes.
    pub entry_bytes: Range<usize>,
    pub allow: Vec<String>,
    pub deadline: Option<Duration>,
    pub max_host_calls: Option<u64>,
    pub max_tasks: Option<u64>,
    /// About a key that is accepted and has no effect.
    pub warning: Option<Diagnostic>,
}

impl Run {
    /// `module.function`.
    pub fn entry(&self) -> String {
        format!("{}.{}", self.module, self.function)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct CheckSettings {
    pub deny_warnings: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TestSettings {
    /// The host modules that are not faked.
    pub allow_real: Vec<String>,
    /// How many inputs each property is tried on.
    pub cases: NonZeroU32,
}

impl Default for TestSettings {
    fn default() -> Self {
        TestSettings { allow_real: Vec::new(), cases: const { NonZeroU32::new(100).unwrap() } }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tables {
    run: BTreeMap<String, RunTable>,
    check: CheckSettings,
    test: TestSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as `[run.main]`")]
struct RunTable {
    entry: Spanned<String>,
    #[serde(default)]
    allow: Vec<String>,
    deadline: Option<Spanned<String>>,
    max_host_calls: Option<u64>,
    max_tasks: Option<u64>,
    trace: Option<Spanned<String>>,
    generates: Option<Spanned<String>>,
    #[serde(rename = "manual")]
    _manual: Option<bool>,
}

/// A mistake, and the bytes that hold it.
type Mistake = (Range<usize>, String);

impl Manifest {
    pub(super) fn parse(source: SourceId, text: &str) -> Result<Manifest, super::Error> {
        Manifest::read(source, text).map_err(|(range, message)| {
            let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
            let is_odd_space = |it: char| it.is_whitespace() && !it.is_ascii();
            let help = text[range.start..]
                .starts_with(is_odd_space)
                .then(|| "this character only looks like a space: write a plain one".into());
            let error = Diagnostic::error("cove::package::manifest", span(source, range), message);
            Diagnostic { help, ..error }.into()
        })
    }

    fn read(source: SourceId, text: &str) -> Result<Manifest, Mistake> {
        let Tables { run, check, test } = toml::from_str(text).map_err(|error| {
            let message = match error.message() {
                unknown if unknown.starts_with("unknown field `fuel`") => NO_FUEL.into(),
                message => reworded(message),
            };
            (error.span().unwrap_or_default(), message)
        })?;
        let mut tables: Vec<_> = run.into_iter().collect();
        tables.sort_by_key(|(_, table)| table.entry.span().start);
        let runs = tables.into_iter().map(|(name, table)| table.into_run(name, source));
        Ok(Manifest { runs: runs.collect::<Result<_, _>>()?, check, test })
    }
}

impl RunTable {
    fn into_run(self, name: String, source: SourceId) -> Result<Run, Mistake> {
        let (module, function) = checked(&self.entry, split_entry)?;
        self.generates.map(|path| checked(&path, check_generated)).transpose()?;
        let warning = self.trace.map(|trace| {
            let (span, message) = (span(source, trace.span()), "`trace` has no effect");
            Diagnostic::warning("cove::package::trace", span, message)
                .help("to watch a run, use `cove monitor` or `cove debug`")
        });
        Ok(Run {
            name,
            module,
            function,
            entry_bytes: self.entry.span(),
            allow: self.allow,
            deadline: self.deadline.map(|text| checked(&text, parse_duration)).transpose()?,
            max_host_calls: self.max_host_calls,
            max_tasks: self.max_tasks,
            warning,
        })
    }
}

fn span(source: SourceId, range: Range<usize>) -> Span {
    Span { source, start: range.start as u32, end: range.end as u32 }
}

/// serde speaks of Rust's types, and the reader knows TOML's.
fn reworded(message: &str) -> String {
    let words = [
        (" field `", " key `"),
        ("expected u64", "expected a whole number, 0 or more"),
        ("expected a nonzero u32", "expected a whole number, 1 or more"),
        ("expected a sequence", "expected an array"),
        ("expected a map", "expected a table"),
    ];
    words.iter().fold(message.into(), |message, (theirs, ours)| message.replace(theirs, ours))
}

fn checked<T>(text: &Spanned<String>, read: fn(&str) -> Result<T, String>) -> Result<T, Mistake> {
    read(text.get_ref()).map_err(|message| (text.span(), message))
}

fn split_entry(entry: &str) -> Result<(String, String), String> {
    match entry.rsplit_once('.') {
        Some(("", _) | (_, "")) | None => Err("an entry is written `module.function`".into()),
        Some((module, function)) => Ok((module.into(), function.into())),
    }
}

fn check_generated(path: &str) -> Result<(), String> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if path.ends_with(".cove") && Path::new(path).components().all(stays_inside) {
        return Ok(());
    }
    Err("`generates` must be the relative path of a `.cove` file, without `..`".into())
}

/// Reads a deadline, such as `250ms`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let found = DURATION_UNITS.iter().find(|(name, _)| *name == unit && !digits.is_empty());
    let (_, nanoseconds) =
        found.ok_or("a duration is digits, then `ns`, `us`, `ms`, `s`, `m` or `h`")?;
    let total = digits.parse().ok().and_then(|count| (*nanoseconds as u64).checked_mul(count));
    Ok(Duration::from_nanos(total.ok_or("this duration is too long")?))
}

/// Writes a deadline in the largest unit that divides it.
pub fn show_duration(duration: Duration) -> String {
    let total = duration.as_nanos();
    let divides = |&(_, length): &(&str, i64)| total.is_multiple_of(length as u128);
    let (unit, length) = DURATION_UNITS.into_iter().rfind(divides).unwrap_or(DURATION_UNITS[0]);
    format!("{}{unit}", total / length as u128)
}
