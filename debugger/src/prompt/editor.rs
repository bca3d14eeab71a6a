//! Line editing, on a thread of its own.
//!
//! The editor asks for completions from inside its reading of a line, but only the session knows
//! them, and that is waiting for the line. So the editor reports the question as if it were a line,
//! and waits for the answer while the session runs.
//!
//! Invariant: the terminal is in raw mode only while a line has been asked for and not given.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

use cove_vm::Interrupt;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Helper};

use super::Dialect;
use super::input::Heard;
use super::typeahead::Typeahead;
use crate::render::Painter;

const HISTORY_LINES: usize = 1_000;

/// As much as the parser needs, to see whether an entry is complete.
const STACK_BYTES: usize = 64 << 20;

type Completions = (usize, Vec<String>);

pub struct Editor {
    prompts: Sender<(String, Dialect)>,
    heard: Receiver<Heard>,
    completions: Sender<Completions>,
    /// Whether a line has been asked for and not given.
    is_reading: bool,
    /// What is left of several lines that were pasted at once.
    pasted: String,
    typeahead: Typeahead,
    /// The lines that were typed while the program ran, and wait for it to stop.
    waiting: VecDeque<String>,
}

/// The editor's side of the channels.
struct Assistant {
    heard: Sender<Heard>,
    completions: Receiver<Completions>,
    painter: Painter,
    dialect: Dialect,
}

impl Editor {
    /// If the terminal cannot be used, the input is at its end.
    pub fn start(painter: Painter, interrupt: &Interrupt) -> Editor {
        let (prompts, asked) = channel();
        let (tell, heard) = channel();
        let (completions, answers) = channel();
        let assistant =
            Assistant { heard: tell, completions: answers, painter, dialect: Dialect::Debugger };
        _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| edit(assistant, asked));
        let (pasted, typeahead) = (String::new(), Typeahead::start(interrupt.clone()));
        Editor {
            prompts,
            heard,
            completions,
            is_reading: false,
            pasted,
            typeahead,
            waiting: VecDeque::new(),
        }
    }

    /// One that is not `wanted` waits, and so do all that follow it.
    pub fn typed_meanwhile(&mut self, wanted: impl Fn(&str) -> bool) -> Option<String> {
        let line = self.typeahead.line()?;
        if self.waiting.is_empty() && self.pasted.is_empty() && wanted(&line) {
            return Some(line.trim_end().into());
        }
        self.waiting.push_back(line);
        None
    }

    /// The next command of those that were pasted, if one is left.
    pub fn next_pasted(&mut self, dialect: Dialect) -> Option<String> {
        let mut text = std::mem::take(&mut self.pasted);
        if text.is_empty() {
            // An empty line repeats the last command, so it is not dropped as a pasted one is.
            if self.waiting.pop_front_if(|line| line == "\n").is_some() {
                return Some(String::new());
            }
            while let Some(line) =
                self.waiting.pop_front_if(|_| text.is_empty() || dialect.is_unfinished(&text))
            {
                text += &line;
            }
        }
        let (first, rest) = dialect.split_first(&text);
        self.pasted = rest.into();
        (!first.is_empty()).then(|| first.into())
    }

    pub fn read(&mut self, prompt: &str, dialect: Dialect) -> Heard {
        self.typeahead.set_running(false);
        if !self.is_reading {
            _ = self.prompts.send((prompt.into(), dialect));
        }
        let heard = self.heard.recv().unwrap_or(Heard::End);
        self.is_reading = matches!(heard, Heard::Complete(_));
        let Heard::Text(text) = heard else { return heard };
        self.typeahead.set_running(true);
        self.pasted = text;
        Heard::Text(self.next_pasted(dialect).unwrap_or_default())
    }

    pub fn complete(&mut self, start: usize, candidates: Vec<String>) {
        _ = self.completions.send((start, candidates));
    }
}

fn edit(assistant: Assistant, prompts: Receiver<(String, Dialect)>) -> rustyline::Result<()> {
    let colour = if assistant.painter.colour { ColorMode::Forced } else { ColorMode::Disabled };
    let config = Config::builder()
        .max_history_size(HISTORY_LINES)?
        .auto_add_history(true)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .color_mode(colour)
        .build();
    let mut editor = rustyline::Editor::<Assistant, FileHistory>::with_config(config)?;
    let heard = assistant.heard.clone();
    editor.set_helper(Some(assistant));
    // History is a convenience: a session goes on without it.
    let history = history_file().inspect(|path| _ = editor.load_history(path));
    for (prompt, dialect) in prompts {
        editor.helper_mut().into_iter().for_each(|assistant| assistant.dialect = dialect);
        let line = loop {
            match editor.readline(&prompt) {
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error))
                    if error.kind() == std::io::ErrorKind::InvalidData => {}
                line => break line,
            }
        };
        history.iter().for_each(|path| _ = editor.append_history(path));
        _ = heard.send(Heard::Text(line?));
    }
    Ok(())
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let directory =
        state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("cove");
    std::fs::create_dir_all(&directory).ok()?;
    Some(directory.join("history"))
}

impl Helper for Assistant {}

impl Hinter for Assistant {
    type Hint = String;
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<Completions> {
        let start = line[..cursor].rfind('\n').map_or(0, |end| end + 1);
        let before = &line[start..cursor];
        if start > 0 && before.trim().is_empty() {
            return Ok((cursor, vec!["  ".into()]));
        }
        _ = self.heard.send(Heard::Complete(before.into()));
        let answer = self.completions.recv().ok().filter(|(at, _)| before.is_char_boundary(*at));
        Ok(answer.map(|(at, candidates)| (start + at, candidates)).unwrap_or_default())
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _cursor: usize) -> Cow<'l, str> {
        self.painter.source(line).into()
    }

    fn highlight_char(&self, _line: &str, _cursor: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match self.dialect.is_unfinished(context.input()) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Valid(None),
        })
    }
}
