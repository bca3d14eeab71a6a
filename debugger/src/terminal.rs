//! What the commands themselves write, and how they end.
//!
//! It comes after what programs have printed. Nothing here panics when a stream is closed or full,
//! as `println!` would.

use std::io::{self, ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use cove_lang::Program;
use cove_lang::report::Renderer;
use cove_stdlib::hosts::{flush_console, write_error};
use cove_stdlib::monitor::front_end::Ending;
use cove_stdlib::package::Error;

/// The exit status of a command, unless it could not do its job.
pub type Status = Result<i32, Error>;

/// What a shell reports for a process that Ctrl-C ended.
pub const INTERRUPTED: i32 = 130;

/// The exit status of a run that ended in this way.
pub fn exit_status(ending: &Ending) -> i32 {
    match ending {
        Ending::Finished => 0,
        Ending::Failed(_) | Ending::Faulted(_) => 1,
        Ending::Exited(status) => *status,
        Ending::Interrupted => INTERRUPTED,
    }
}

/// Writes to standard output. A reader that has left, as `head` does, is no error.
pub fn out(text: &str) -> Result<(), Error> {
    _ = flush_console();
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Message(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, whose own failure has nowhere to be told.
pub fn err(text: &str) {
    write_error(text);
}

/// Draws for standard error, in colour if that is a terminal and `NO_COLOR` is not set.
pub fn renderer(program: &Program) -> Renderer<'_> {
    let colour = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    Renderer { sources: &program.sources, colour, links_from: None }
}

/// Offers `cove debug` with these words, quoted so that a POSIX shell takes them as they are.
pub fn debug_hint(words: &[String]) -> String {
    let quoted = words.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into()));
    format!("to debug it, run: cove debug {}", quoted.collect::<Vec<_>>().join(" "))
}
