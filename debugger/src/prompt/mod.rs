//! The prompt that `cove debug` and `cove repl` share: a session's front end on the standard streams.
//!
//! It turns lines into requests and replies into text, and decides nothing about the program.

mod editor;
mod input;
mod screen;
mod typeahead;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use cove_lang::syntax::is_incomplete;
use cove_stdlib::hosts::Console;
use cove_stdlib::monitor::front_end::{
    Debugger, Ending, FrontEnd, Opening, Prompt, Reason, Reply, Request,
};
use cove_vm::{Outcome, PinnedMachine, Runtime};

use crate::args::PolicyOptions;
use crate::run::report;
use crate::terminal::{Status, exit_status};
use input::{Heard, Input};
use screen::Screen;

/// The commands that are sent at once if they are typed while the program runs. Others wait for a stop.
const ASIDES: [&str; 12] = [
    "break",
    "b",
    "tbreak",
    "log",
    "catch",
    "condition",
    "ignore",
    "enable",
    "disable",
    "delete",
    "d",
    "clear",
];

/// What is typed at a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Commands, and Cove where it is no command.
    Debugger,
    /// Cove, and commands after a `:`.
    Repl,
}

impl Dialect {
    /// Whether `text` is sure to be Cove, and so may take several lines.
    fn is_cove(self, text: &str) -> bool {
        match self {
            Dialect::Repl => !text.trim_start().starts_with(':'),
            Dialect::Debugger => Opening::of(text) != Opening::Doubtful,
        }
    }

    fn wants_more(self, text: &str) -> bool {
        // An entry that starts with a dot goes on from the last value.
        let value = if text.trim_start().starts_with('.') { "value" } else { "" };
        self.is_cove(text) && is_incomplete(&format!("{value}{text}"))
    }

    /// Splits the first command or entry off text that was pasted, and drops the blank lines around it.
    fn split_first(self, text: &str) -> (&str, &str) {
        let blank = text.split_inclusive('\n').take_while(|line| line.trim().is_empty());
        let text = &text[blank.map(str::len).sum()..];
        let mut cuts = text.match_indices('\n').map(|(end, _)| (&text[..end], &text[end..]));
        let cut = cuts.find(|(first, rest)| !self.goes_on(first, rest.trim_start()));
        cut.map_or((text, ""), |(first, rest)| {
            (first, if rest.trim().is_empty() { "" } else { rest })
        })
    }

    /// Whether `rest` starts with more of the entry `first`.
    fn goes_on(self, first: &str, rest: &str) -> bool {
        let is_tail =
            rest.starts_with(['.', '?']) || rest.split_whitespace().next() == Some("else");
        // Declarations stay together, since they may mention each other in any order.
        let are_declarations =
            [first, rest].iter().all(|it| Opening::of(it) == Opening::Declaration);
        self.is_cove(first) && (is_tail || are_declarations) || self.wants_more(first)
    }

    /// Whether the last of the entries in `text` is unfinished.
    fn is_unfinished(self, text: &str) -> bool {
        match self.split_first(text) {
            (last, "") => self.wants_more(last),
            (_, rest) => self.is_unfinished(rest),
        }
    }
}

/// The user's two streams. Nested sessions take turns at them.
struct Terminal {
    input: Input,
    screen: Screen,
}

impl Terminal {
    fn open(runtime: &Runtime) -> Rc<RefCell<Terminal>> {
        let screen = Screen::new(runtime);
        let input = Input::new(screen.painter, &runtime.interrupt);
        Rc::new(RefCell::new(Terminal { input, screen }))
    }
}

/// One session's side of the terminal.
pub struct Prompter {
    terminal: Rc<RefCell<Terminal>>,
    dialect: Dialect,
    /// Whether this session debugs another, which it ends with.
    is_outer: bool,
    /// What an empty line repeats.
    last_command: String,
    /// The exit status that the run ended with, if it has.
    ended_with: Option<i32>,
    /// Whether the last move met a fault, or an `Err` that is leaving the entry.
    is_failing: bool,
}

/// Serves a session on `target` until the user leaves, and gives the exit status.
pub fn converse(
    runtime: &Rc<Runtime>,
    target: PinnedMachine,
    dialect: Dialect,
    options: &PolicyOptions,
    banner: &str,
) -> Status {
    let terminal = Terminal::open(runtime);
    let colour = terminal.borrow().screen.painter.colour;
    terminal.borrow_mut().screen.say(&format!("cove {}: {banner}", env!("CARGO_PKG_VERSION")));

    if terminal.borrow().screen.is_closed() {
        return terminal.borrow_mut().screen.close(0);
    }

    let prompter = Rc::new(RefCell::new(Prompter::new(&terminal, dialect, false)));
    let mut debugger = Debugger {
        front_end: prompter.clone(),
        editor_folder: None,
        policies: options.load.iter().map(|path| path.display().to_string()).collect(),
        grants: options.allow_policy.clone(),
        console: Console::Streams,
        colour,
        directory: None,
    };
    let mut machine = debugger.start(runtime, target)?;
    if options.debug_policies {
        debugger.front_end =
            Rc::new(RefCell::new(Prompter::new(&terminal, Dialect::Debugger, true)));
        machine = debugger.start(runtime, machine)?;
    }
    let outcome = machine.run();
    if !matches!(outcome, Outcome::Finished) {
        return Ok(report(&runtime.program.borrow(), &outcome, None));
    }

    let mut program = &*machine;
    while let Some(inner) = program.target(0).filter(|_| Debugger::runs_on(program)) {
        program = inner;
    }
    let (prompter, screen) = (prompter.borrow(), &mut terminal.borrow_mut().screen);
    let status = match prompter.ended_with {
        _ if dialect == Dialect::Repl => 0,
        Some(status) => status,
        None if prompter.is_failing => 1,
        None => {
            let count = program.stats().instructions;
            screen.say(&format!("the run was halted after {count} instruction(s)."));
            0
        }
    };
    screen.close(status)
}

impl Prompter {
    fn new(terminal: &Rc<RefCell<Terminal>>, dialect: Dialect, is_outer: bool) -> Prompter {
        Prompter {
            terminal: terminal.clone(),
            dialect,
            is_outer,
            last_command: String::new(),
            ended_with: None,
            is_failing: false,
        }
    }

    /// For a session in another process.
    pub fn alone(runtime: &Runtime) -> Prompter {
        Prompter::new(&Terminal::open(runtime), Dialect::Debugger, false)
    }

    pub fn screen(&self) -> RefMut<'_, Screen> {
        RefMut::map(self.terminal.borrow_mut(), |terminal| &mut terminal.screen)
    }

    fn text_of(&self, prompt: Prompt) -> String {
        let state = match self.dialect {
            _ if self.is_outer => "[policy] ",
            _ if prompt.is_in_what_if => "[what-if] ",
            _ if prompt.is_in_past => "[past] ",
            Dialect::Repl if !prompt.has_ended => "[stopped] ",
            _ => "",
        };
        format!("{state}(cove) ")
    }

    /// An empty line means the last command, unless Cove has been typed since.
    fn or_repeat(&mut self, text: String, prompt: Prompt) -> String {
        if !text.trim().is_empty() {
            self.last_command = if self.dialect.is_cove(&text) { "" } else { &text }.into();
            return text;
        }
        let is_at_top_level = self.dialect == Dialect::Repl && prompt.has_ended;
        if is_at_top_level { text } else { self.last_command.clone() }
    }

    fn follow_run(&mut self, reply: &Reply) {
        match reply {
            Reply::Stopped(stop) => {
                self.is_failing = matches!(stop.reason, Reason::Fault | Reason::Failure);
            }
            Reply::Ended(end) => {
                self.ended_with = Some(match &end.ending {
                    // A run that the user has aborted is no failure of the session.
                    Ending::Interrupted => 0,
                    ending => exit_status(ending),
                })
            }
            _ => {}
        }
    }
}

impl FrontEnd for Prompter {
    fn receive(&mut self, prompt: Prompt) -> Request {
        if self.is_outer && prompt.has_ended {
            return Request::Quit;
        }
        if !prompt.has_ended && !prompt.is_in_past {
            // A restart, or a change of the past, has begun a run that has yet to end.
            self.ended_with = None;
        }
        let heard = {
            let Terminal { input, screen } = &mut *self.terminal.borrow_mut();
            input.read(screen, &self.text_of(prompt), self.dialect)
        };
        match heard {
            Heard::Text(text) => Request::Command(self.or_repeat(text, prompt)),
            Heard::Complete(text) => Request::Complete(text),
            Heard::End => Request::Quit,
        }
    }

    fn poll(&mut self) -> Option<Request> {
        let colon = if self.dialect == Dialect::Repl { ":" } else { "" };
        let is_aside = |line: &str| {
            let command =
                line.trim_start().strip_prefix(colon).and_then(|it| it.split_whitespace().next());
            !self.is_outer && command.is_some_and(|it| ASIDES.contains(&it))
        };
        let line = self.terminal.borrow_mut().input.typed_meanwhile(is_aside)?;
        Some(Request::Command(line.trim_start()[colon.len()..].into()))
    }

    fn send(&mut self, reply: Reply) {
        self.follow_run(&reply);
        let Terminal { input, screen } = &mut *self.terminal.borrow_mut();
        match reply {
            Reply::Completions(start, candidates) => input.complete(start, candidates),
            Reply::Ended(_) if self.is_outer => {}
            reply => screen.show(&reply),
        }
    }
}
