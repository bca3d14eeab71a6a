//! Reads the dialogues of a scenario.
//!
//! ```text
//! fn main() {
//!   let n = two()  // @call
//!   print(n)       // @after
//! }
//!
//! //= next does not enter a call
//! //> break @call => bound @call
//! //> next        => at @after
//! //> print n     => is 2
//! ```
//!
//! `// @name` labels its line. In a command `@name` stands for `file:line`, so `@name:7` is a column.
//! `//= TITLE` begins a dialogue, which launches the program afresh. `//> COMMAND => A; B` is one step
//! with what is expected of it, and a line of `//> => C` expects more of the step before, or of the launch.
//! A command that starts with `:` is typed at a console, even where there is a request for it.
//! `//> edit OLD ~> NEW` changes the program's file, and may have `\n` in either text.
//!
//! Within a dialogue, `// load: FILE`, `// allow: NAMES` and `// args: WORDS` adjust the launch.
//! `// flags: WORDS` does so for the terminal alone, and implies `// terminal only`.
//! `// skip: DRIVER` leaves one driver out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::expect::Expectation;
use crate::support::sources;

// Each driver uses its own share of these.
#[allow(dead_code)]
#[derive(Clone, Default)]
pub struct Dialogue {
    pub title: String,
    /// Where to launch. Every file is named by its path from here.
    pub directory: PathBuf,
    pub target: String,
    pub load: Vec<String>,
    pub allow: Vec<String>,
    pub args: Vec<String>,
    pub flags: Vec<String>,
    pub is_terminal_only: bool,
    pub skipped: Vec<String>,
    /// The first is the launch.
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Step {
    /// As typed at a prompt.
    pub command: String,
    /// The same, for a driver that has a request of its own for it.
    pub action: Action,
    pub expectations: Vec<Expectation>,
    /// Where the step is written.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Stops at the first statement.
    Launch,
    Continue,
    Step,
    Next,
    Finish,
    ReverseNext,
    ReverseContinue,
    RestartFrame,
    /// With a message, it is a log point. The message has no quotes.
    Break {
        at: Line,
        column: Option<u32>,
        condition: Option<String>,
        message: Option<String>,
    },
    BreakFunction {
        name: String,
        condition: Option<String>,
    },
    /// `delete`, with no numbers.
    DeleteAll,
    Print(String),
    Set {
        place: String,
        value: String,
    },
    Locals,
    Backtrace,
    /// Selects a frame of the selected task, until the next stop.
    Frame(usize),
    /// Selects a task, until the next stop.
    Task(u64),
    /// Replaces text in the program's file, which is then a copy.
    Edit {
        old: String,
        new: String,
    },
    /// Anything else, which an editor sends through its console as `:command`.
    Command,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub file: String,
    pub number: u32,
}

impl Line {
    /// From `file:line` or `file:line:column`.
    pub fn parse(text: &str) -> Option<(Line, Option<u32>)> {
        let mut parts = text.split(':');
        let line = Line { file: parts.next()?.into(), number: parts.next()?.parse().ok()? };
        Some((line, parts.next().and_then(|column| column.parse().ok())))
    }
}

/// `path` is a file or a package.
pub fn read(path: &Path) -> Vec<Dialogue> {
    let (directory, target) = match path.is_dir() {
        true => (path, "main"),
        false => (path.parent().unwrap(), path.file_name().unwrap().to_str().unwrap()),
    };
    let mut lines = Vec::new();
    for file in sources(path) {
        let name = file.strip_prefix(directory).unwrap().display().to_string();
        let text = std::fs::read_to_string(&file).unwrap();
        lines.extend(
            text.lines().zip(1..).map(|(text, n)| (format!("{name}:{n}"), text.to_owned())),
        );
    }
    let labels: BTreeMap<&str, &str> = lines
        .iter()
        .filter_map(|(place, text)| Some((text.split_once("// @")?.1.trim(), &**place)))
        .collect();

    let mut dialogues: Vec<Dialogue> = Vec::new();
    for (origin, text) in &lines {
        let step = |command: &str, action| Step {
            command: command.into(),
            action,
            expectations: Vec::new(),
            origin: origin.clone(),
        };
        if let Some(title) = text.strip_prefix("//= ") {
            dialogues.push(Dialogue {
                title: title.into(),
                directory: directory.into(),
                target: target.into(),
                steps: vec![step("", Action::Launch)],
                ..Dialogue::default()
            });
        }
        let Some(dialogue) = dialogues.last_mut() else { continue };
        let Some(text) = text.strip_prefix("//>").map(|text| resolve(text, &labels)) else {
            dialogue.adjust(text);
            continue;
        };
        let (command, expected) = text.split_once(" => ").unwrap_or((&text, ""));
        if !command.trim().is_empty() {
            let command = command.trim();
            dialogue.steps.push(match command.strip_prefix(':') {
                Some(typed) => step(typed, Action::Command),
                None => step(command, Action::of(command)),
            });
        }
        let parse =
            |text| Expectation::parse(text).unwrap_or_else(|| panic!("{origin}: `{text}`?"));
        let expected = expected.split("; ").filter(|text| !text.is_empty()).map(parse);
        dialogue.steps.last_mut().unwrap().expectations.extend(expected);
    }
    dialogues
}

fn resolve(text: &str, labels: &BTreeMap<&str, &str>) -> String {
    let mut pieces = text.split('@');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |done, piece| {
        let rest = piece.trim_start_matches(|it: char| it.is_alphanumeric());
        let label = &piece[..piece.len() - rest.len()];
        done + labels.get(label).unwrap_or_else(|| panic!("no line is labelled @{label}")) + rest
    })
}

impl Dialogue {
    pub fn has_edits(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Edit { .. }))
    }

    /// Leaves the dialogues in the file as they are.
    pub fn edit(&self, old: &str, new: &str) {
        let path = self.directory.join(&self.target);
        let text = std::fs::read_to_string(&path).unwrap();
        let (program, dialogues) = text.split_at(text.find("//= ").unwrap());
        assert!(program.contains(old), "the program has no `{old}`");
        std::fs::write(path, program.replace(old, new) + dialogues).unwrap();
    }

    fn adjust(&mut self, line: &str) {
        self.is_terminal_only |= line == "// terminal only" || line.starts_with("// flags: ");
        let Some((marker, words)) = line.split_once(": ") else { return };
        let list = match marker {
            "// load" => &mut self.load,
            "// allow" => &mut self.allow,
            "// args" => &mut self.args,
            "// flags" => &mut self.flags,
            "// skip" => &mut self.skipped,
            _ => return,
        };
        list.extend(shlex::split(words).unwrap());
    }
}

impl Action {
    fn of(command: &str) -> Action {
        let (name, rest) = command.split_once(' ').unwrap_or((command, ""));
        let action = match (name, rest) {
            ("continue", "") => Some(Action::Continue),
            ("step", "") => Some(Action::Step),
            ("next", "") => Some(Action::Next),
            ("finish", "") => Some(Action::Finish),
            ("reverse-next", "") => Some(Action::ReverseNext),
            ("reverse-continue", "") => Some(Action::ReverseContinue),
            ("restart-frame", "") => Some(Action::RestartFrame),
            ("delete", "") => Some(Action::DeleteAll),
            ("locals", "") => Some(Action::Locals),
            ("backtrace", "") => Some(Action::Backtrace),
            (_, "") => None,
            ("break" | "log", _) => Action::breakpoint(rest),
            ("edit", _) => rest
                .replace("\\n", "\n")
                .split_once(" ~> ")
                .map(|(old, new)| Action::Edit { old: old.into(), new: new.into() }),
            ("print", _) => Some(Action::Print(rest.into())),
            ("set", _) => rest
                .split_once(" = ")
                .map(|(place, value)| Action::Set { place: place.into(), value: value.into() }),
            ("frame", _) => rest.parse().ok().map(Action::Frame),
            ("task", _) => rest.parse().ok().map(Action::Task),
            _ => None,
        };
        action.unwrap_or(Action::Command)
    }

    fn breakpoint(text: &str) -> Option<Action> {
        let (text, condition) =
            text.split_once(" if ").map_or((text, None), |(text, it)| (text, Some(it.into())));
        let (location, message) = text
            .split_once(" \"")
            .map_or((text, None), |(text, it)| (text, it.strip_suffix('"').map(String::from)));
        match Line::parse(location) {
            Some((at, column)) => Some(Action::Break { at, column, condition, message }),
            None if message.is_some() || location.starts_with(|it: char| it.is_ascii_digit()) => {
                None
            }
            None => Some(Action::BreakFunction { name: location.into(), condition }),
        }
    }
}
