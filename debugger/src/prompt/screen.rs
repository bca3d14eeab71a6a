//! Standard output during a session, which the program and Ctrl-C write to as well.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anstream::{AutoStream, ColorChoice};
use cove_lang::report::printable;
use cove_stdlib::hosts::{flush_console, take_unfinished_line, write_console};
use cove_stdlib::monitor::front_end::Reply;
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, Runtime};

use crate::render::Painter;
use crate::signals::on_interrupt;
use crate::terminal::Status;

pub struct Screen {
    pub painter: Painter,
    is_terminal: bool,
    interrupt: Interrupt,
    /// Whether the terminal has echoed a `^C` since the last line was ended.
    has_echoed_interrupt: Arc<AtomicBool>,
    /// Before the first prompt, there is nowhere for Ctrl-C to stop.
    has_prompted: Arc<AtomicBool>,
    /// How wide the line of progress is that the next text replaces.
    progress_width: usize,
    is_closed: bool,
}

impl Screen {
    /// From now on Ctrl-C asks the machines to stop, and never ends the process.
    pub fn new(runtime: &Runtime) -> Screen {
        let [has_echoed_interrupt, has_prompted] = [(); 2].map(|()| Arc::<AtomicBool>::default());
        let (has_echoed, can_stop) = (has_echoed_interrupt.clone(), has_prompted.clone());
        let interrupt = runtime.interrupt.clone();
        on_interrupt(move || {
            has_echoed.store(true, Relaxed);
            if can_stop.load(Relaxed) {
                interrupt.raise(Interrupt::STOP);
            }
        });
        let is_terminal = io::stdout().is_terminal();
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Screen {
            painter: Painter { colour, shows_context: is_terminal },
            is_terminal,
            interrupt: runtime.interrupt.clone(),
            has_echoed_interrupt,
            has_prompted,
            progress_width: 0,
            is_closed: false,
        }
    }

    pub fn show(&mut self, reply: &Reply) {
        self.start_line();
        match reply {
            Reply::Progress(text) if self.is_terminal => {
                self.write(&printable(text));
                take_unfinished_line();
                self.progress_width = text.chars().count();
            }
            _ => self.write(&self.painter.reply(reply)),
        }
    }

    pub fn say(&mut self, line: &str) {
        self.show(&Reply::Message(line.into()));
    }

    pub fn prepare_prompt(&mut self) {
        self.has_prompted.store(true, Relaxed);
        self.start_line();
    }

    /// At a terminal, goes to the start of an empty line. A pipe gets the program's output as it is.
    fn start_line(&mut self) {
        if self.progress_width > 0 {
            let blank = " ".repeat(std::mem::take(&mut self.progress_width));
            self.write(&format!("\r{blank}\r"));
            take_unfinished_line();
        }
        let has_echoed = self.has_echoed_interrupt.swap(false, Relaxed);
        if self.is_terminal && (take_unfinished_line() || has_echoed) {
            self.write("\n");
        }
    }

    /// Once nothing more can be shown, whatever is running is stopped.
    pub fn write(&mut self, text: &str) {
        if !write_console(text) {
            self.is_closed = true;
            self.interrupt.raise(Interrupt::STOP);
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Gives `status`, but fails if text has been lost, other than because its reader left.
    pub fn close(&mut self, status: i32) -> Status {
        self.start_line();
        flush_console().map(|()| status).map_err(Error::Message)
    }
}
