//! SIGINT, SIGTERM, SIGHUP and SIGQUIT, and the one way out of the process.
//!
//! Invariants:
//! - However the process ends, files are saved and child processes are killed first.
//! - A process that a signal has ended dies by that signal, so that a shell's loop stops too.
//! - A signal that would end it, and was ignored when it started, stays ignored, as `nohup` expects.

use std::ffi::c_int;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{process, thread};

use cove_lang::report::printable;
use cove_stdlib::hosts::{clean_up, end_for_signal, fatal_signal, hurry_console};
use cove_vm::Interrupt;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::terminal::err;

/// Signals this close together are one. `timeout` sends its own to the process, and to its group.
const ECHO: Duration = Duration::from_millis(250);
/// How long a run has to write its report after SIGTERM or SIGHUP, which may not come again.
const GRACE: Duration = Duration::from_secs(5);
/// Turns off bracketed paste, and leaves the prompt's line.
const LEAVE_PROMPT: &[u8] = b"\x1b[?2004l\n";

/// What a signal does.
enum Response {
    EndProcess,
    /// The command ends the process, once the machines have stopped.
    StopRun,
    /// Ctrl-C calls this, and the others end the process.
    Session(Box<dyn FnMut() + Send>),
}

static RESPONSE: Mutex<Response> = Mutex::new(Response::EndProcess);
static LEFTOVER: OnceLock<PathBuf> = OnceLock::new();
/// The terminal's modes from before a line editor changed them.
static TERMINAL: OnceLock<Termios> = OnceLock::new();

/// From now on a signal ends the process, unless a command chooses otherwise.
pub fn listen(interrupt: Interrupt) -> io::Result<()> {
    // Caught, it turns into an error of the write that passed the limit on a file's size.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| !Interrupt::is_ignored(it));
    // A shell ignores SIGQUIT for whatever it starts in the background, which is where it is most use.
    let mut signals = Signals::new(wanted.chain([SIGQUIT]))?;
    let mut last = None;
    let serve = move || signals.forever().for_each(|it| respond(it, &interrupt, &mut last));
    thread::Builder::new().spawn(serve).map(drop)
}

/// From now on a signal asks the machines to stop, so that a monitor can still report.
pub fn stop_runs() {
    *response() = Response::StopRun;
}

/// From now on Ctrl-C only calls `handler`, on another thread.
pub fn on_interrupt(handler: impl FnMut() + Send + 'static) {
    if let Ok(modes) = tcgetattr(io::stdin()) {
        _ = TERMINAL.set(modes);
    }
    *response() = Response::Session(Box::new(handler));
}

/// Whether a signal has asked the process to end.
pub fn is_ending() -> bool {
    fatal_signal().is_some()
}

/// Has the run ended as SIGTERM would.
pub fn end_as_if_terminated() {
    end_for_signal(SIGTERM);
}

/// Has this file deleted when the process ends.
pub fn delete_at_exit(path: PathBuf) {
    _ = LEFTOVER.set(path);
}

fn response() -> MutexGuard<'static, Response> {
    RESPONSE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `last` is when a run was last asked to stop.
fn respond(signal: c_int, interrupt: &Interrupt, last: &mut Option<Instant>) {
    let can_wait = match &mut *response() {
        _ if signal == SIGQUIT => return interrupt.raise(Interrupt::SHOW_TASKS),
        Response::Session(handler) if signal == SIGINT => return handler(),
        Response::StopRun if last.is_some_and(|last| last.elapsed() < ECHO) => return,
        // Machines that have not heard the last signal will not hear this one.
        Response::StopRun => interrupt.peek(Interrupt::STOP) == 0,
        _ => false,
    };
    end_for_signal(signal);
    *last = Some(Instant::now());
    hurry_console();
    interrupt.raise(Interrupt::STOP);
    if !can_wait || signal != SIGINT && exit_after(GRACE).is_err() {
        exit(1)
    }
}

fn exit_after(delay: Duration) -> io::Result<()> {
    let wait = move || {
        thread::sleep(delay);
        exit(1)
    };
    thread::Builder::new().spawn(wait).map(drop)
}

/// Ends the process, from any thread. The status is a failing one if a file has lost text.
pub fn exit(status: i32) -> ! {
    LEFTOVER.get().map(std::fs::remove_file);
    let losses = clean_up();
    for loss in &losses {
        err(&format!("error: {}\n", printable(loss)));
    }
    if let Some(signal) = fatal_signal() {
        restore_terminal();
        _ = emulate_default_handler(signal);
    }
    process::exit(if status == 0 && !losses.is_empty() { 1 } else { status })
}

fn restore_terminal() {
    if let (Some(before), Ok(now)) = (TERMINAL.get(), tcgetattr(io::stdin()))
        && before.local_modes != now.local_modes
    {
        _ = tcsetattr(io::stdin(), OptionalActions::Now, before);
        _ = io::stdout().write_all(LEAVE_PROMPT);
    }
}
