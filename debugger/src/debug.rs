//! `cove debug`.

use std::cell::RefCell;
use std::io::BufRead;
use std::path::Path;
use std::rc::Rc;

use cove_stdlib::hosts::Console;
use cove_stdlib::monitor::front_end::{Debugger, FrontEnd, Prompt, Reply, Request};
use cove_vm::{Outcome, Runtime};

use crate::args::Debug;
use crate::launch::catch_interrupts;
use crate::render::Painter;
use crate::run::report;
use crate::terminal::{Status, out};

pub fn debug(runtime: &Rc<Runtime>, args: &Debug) -> Status {
    let target = args.target.as_deref().unwrap_or(".");
    let plan = args.launch.load(runtime, Path::new("."), target, &args.arguments)?.plan;
    let debugger = Debugger {
        front_end: Rc::new(RefCell::new(Pipe {
            painter: Painter { colour: false, shows_context: false },
            last: String::new(),
        })),
        policies: args.load.iter().map(|path| path.display().to_string()).collect(),
        grants: Vec::new(),
        console: Console::Streams,
        colour: false,
    };
    catch_interrupts(runtime)?;
    let mut machine = debugger.start(runtime, plan.start(runtime)?)?;
    let outcome = machine.run();
    let Some(program) = machine.release(0).filter(|_| matches!(outcome, Outcome::Finished)) else {
        return Ok(report(&runtime.program.borrow(), &outcome, None));
    };
    Ok(match program.outcome() {
        None => out(&format!(
            "the run was halted after {} instruction(s).\n",
            program.stats().instructions
        ))
        .map(|()| 0)?,
        Some(Outcome::Exited(status)) => *status,
        Some(outcome) => i32::from(!matches!(outcome, Outcome::Finished)),
    })
}

struct Pipe {
    painter: Painter,
    last: String,
}

impl FrontEnd for Pipe {
    fn receive(&mut self, prompt: Prompt) -> Request {
        let line = std::io::stdin().lock().lines().next().and_then(Result::ok);
        _ = out(&format!(
            "(cove{}) {}\n",
            if prompt.is_in_past { " past" } else { "" },
            line.as_deref().unwrap_or("")
        ));
        let Some(line) = line else { return Request::Quit };
        if !line.trim().is_empty() {
            self.last = line;
        }
        Request::Command(self.last.clone())
    }

    fn send(&mut self, reply: Reply) {
        _ = out(&self.painter.reply(&reply));
    }
}
