//! Standard input during a session: edited at a terminal, and otherwise read as it comes.

use std::io::{self, IsTerminal, Read};

use cove_lang::report::printable;
use cove_stdlib::monitor::front_end::Reply;
use cove_stdlib::package::{MAX_SOURCE_BYTES, foreign_form};
use cove_vm::Interrupt;

use super::Dialect;
use super::editor::Editor;
use super::screen::Screen;
use crate::render::Painter;

const LONG_ENTRY_BYTES: usize = 4_000;
const CLOSERS: [char; 3] = [')', ']', '}'];

pub enum Heard {
    /// A command, or all the lines of an entry.
    Text(String),
    /// The user wants this completed, and [`Input::complete`] gives the answer.
    Complete(String),
    End,
}

pub enum Input {
    Edited(Editor),
    Plain(Lines),
}

pub struct Lines {
    /// Unless a terminal does that itself.
    echoes: bool,
    /// A line that has been read, but belongs to the next entry.
    ahead: Option<Vec<u8>>,
    /// Whether the last line ended in CR, so that an LF now is part of that break.
    is_after_return: bool,
}

impl Input {
    pub fn new(painter: Painter, interrupt: &Interrupt) -> Input {
        let is_typed = io::stdin().is_terminal();
        let editor =
            (is_typed && io::stdout().is_terminal()).then(|| Editor::start(painter, interrupt));
        let lines = Lines { echoes: !is_typed, ahead: None, is_after_return: false };
        editor.map_or(Input::Plain(lines), Input::Edited)
    }

    pub fn read(&mut self, screen: &mut Screen, prompt: &str, dialect: Dialect) -> Heard {
        screen.prepare_prompt();
        match self {
            _ if screen.is_closed() => Heard::End,
            Input::Edited(editor) => match editor.next_pasted(dialect) {
                Some(text) => {
                    screen.write(&format!("{prompt}{}\n", screen.painter.source(&text)));
                    Heard::Text(text)
                }
                None => editor.read(prompt, dialect),
            },
            Input::Plain(lines) => match lines.entry(screen, prompt, dialect) {
                Ok(text) => text.map_or(Heard::End, Heard::Text),
                Err(problem) => {
                    screen.show(&Reply::Problem(problem));
                    Heard::End
                }
            },
        }
    }

    /// The next line that has been typed while the program runs, if it is `wanted` now. Commands from
    /// a pipe always wait their turn.
    pub fn typed_meanwhile(&mut self, wanted: impl Fn(&str) -> bool) -> Option<String> {
        let Input::Edited(editor) = self else { return None };
        editor.typed_meanwhile(wanted)
    }

    /// What could replace the text from byte `start` on.
    pub fn complete(&mut self, start: usize, candidates: Vec<String>) {
        if let Input::Edited(editor) = self {
            editor.complete(start, candidates);
        }
    }
}

impl Lines {
    /// Reads as many lines as one command or entry takes.
    fn entry(
        &mut self,
        screen: &mut Screen,
        prompt: &str,
        dialect: Dialect,
    ) -> Result<Option<String>, String> {
        let (mut entry, mut open_brackets) = (String::new(), 0);
        screen.write(prompt);
        loop {
            let line = self.next()?;
            if !entry.is_empty() {
                // An entry that is never finished does not swallow the commands after it.
                if line.as_ref().is_none_or(|line| line.starts_with(b":")) {
                    self.ahead = line;
                    return Ok(Some(entry));
                }
                screen.write(&" ".repeat(if self.echoes { prompt.len() } else { 0 }));
                entry.push('\n');
            }
            let Some(line) = line else {
                screen.write("\n");
                return Ok(None);
            };
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if self.echoes {
                screen.write(&format!("{}\n", printable(text)));
            }
            if str::from_utf8(&line).is_err() {
                screen.show(&Reply::Problem("this line is not UTF-8, so it is skipped".into()));
                screen.write(prompt);
                (entry, open_brackets) = (String::new(), 0);
                continue;
            }
            entry += text;
            open_brackets += text.matches(['(', '[', '{']).count() as isize;
            open_brackets -= text.matches(CLOSERS).count() as isize;
            // Parsing a long entry afresh after every line would take quadratic time.
            let is_long = entry.len() > LONG_ENTRY_BYTES + text.len();
            let may_end = !is_long || open_brackets <= 0 || text.starts_with(CLOSERS);
            if may_end && !dialect.wants_more(&entry) {
                return Ok(Some(entry));
            }
        }
    }

    /// A line ends in LF, CRLF or CR.
    fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        if let Some(line) = self.ahead.take() {
            return Ok(Some(line));
        }
        let mut line = Vec::new();
        for byte in io::stdin().lock().bytes() {
            let byte = byte.map_err(|error| format!("cannot read standard input: {error}"))?;
            if std::mem::replace(&mut self.is_after_return, byte == b'\r') && byte == b'\n' {
                continue;
            }
            line.push(byte);
            if matches!(byte, b'\r' | b'\n') {
                break;
            } else if line.len() >= MAX_SOURCE_BYTES as usize {
                return Err(format!("a line of input is longer than {} bytes", line.len()));
            }
        }
        match foreign_form(&line) {
            Some(why) => Err(format!("the input {why}")),
            None => Ok((!line.is_empty()).then_some(line)),
        }
    }
}
