//! `cove attach`: the usual prompt, for a session in another process.

use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use cove_stdlib::monitor::front_end::FrontEnd;
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, Runtime};

use super::socket::{self, Connection, Visitor};
use super::{Downward, Upward};
use crate::args::Attach;
use crate::prompt::Prompter;
use crate::terminal::Status;

/// How soon Ctrl-C, or a line typed while the program runs, is passed on.
const LATENCY: Duration = Duration::from_millis(10);
/// So many messages may wait to be shown.
const BACKLOG: usize = 64;

pub fn attach(runtime: &Rc<Runtime>, args: &Attach) -> Status {
    let mut prompter = Prompter::alone(runtime);
    let visitor = Visitor::Terminal {
        directory: std::env::current_dir().unwrap_or_default(),
        policies: args.load.iter().map(|path| path.display().to_string()).collect(),
        colour: prompter.screen().painter.colour,
    };
    let (program, Connection { mut input, output }) =
        Connection::open(args.pid, &visitor).map_err(Error::Message)?;
    let (version, entry, pid) = (env!("CARGO_PKG_VERSION"), program.entry, program.pid);
    prompter.screen().say(&format!(
        "cove {version}: attached to {entry} in process {pid}; `detach` lets it go on"
    ));

    let (tell, heard) = sync_channel(BACKLOG);
    let listen = move || while socket::receive(&mut input).is_ok_and(|it| tell.send(it).is_ok()) {};
    thread::Builder::new()
        .spawn(listen)
        .map_err(|error| Error::Message(format!("cannot start a thread: {error}")))?;
    let say = |message: Upward| _ = socket::send(&output, &message);
    while !prompter.screen().is_closed() {
        match heard.recv_timeout(LATENCY) {
            Ok(Downward::Prompt(prompt)) => {
                say(Upward::Request(prompter.receive(prompt)));
                runtime.interrupt.take(Interrupt::STOP);
            }
            Ok(Downward::Reply(reply)) => prompter.send(reply),
            Ok(Downward::Text(text)) => prompter.screen().write(&text),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if runtime.interrupt.take(Interrupt::REQUEST) != 0 {
            std::iter::from_fn(|| prompter.poll()).map(Upward::Aside).for_each(say);
        }
        if runtime.interrupt.take(Interrupt::STOP) != 0 {
            say(Upward::Interrupt);
        }
    }
    let mut screen = prompter.screen();
    screen.say(&format!("detached from process {pid}"));
    screen.close(0)
}
