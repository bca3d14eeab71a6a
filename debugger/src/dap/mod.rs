//! `cove dap`: the Debug Adapter Protocol, on standard input and output.
//!
//! The adapter is a front end like the terminal. It turns each request into a question for the
//! `std.debug` session, and the session's answers and replies into responses and events. It decides
//! nothing about where the program stops.

mod adapter;
mod breakpoints;
mod console;
mod inbox;
mod inspect;
mod launch;
mod moves;
mod positions;
mod wire;

use std::cell::RefCell;
use std::rc::Rc;

use cove_stdlib::package::Error;
use cove_vm::Runtime;

use crate::terminal::Status;
use adapter::Adapter;
use inbox::Inbox;

pub fn dap(runtime: &Rc<Runtime>) -> Status {
    let inbox = Inbox::open(runtime.interrupt.clone())
        .map_err(|error| Error::Message(format!("cannot start a thread: {error}")))?;
    let adapter = Rc::new(RefCell::new(Adapter::new(runtime.clone(), inbox.clone())));
    loop {
        let Some(call) = adapter.borrow_mut().wait_for_launch() else { return Ok(inbox.status()) };
        launch::debug(&adapter, &call);
    }
}
