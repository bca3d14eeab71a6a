//! Puts the machine's record of a fault into words.

use std::borrow::Cow;

use cove_lang::report::{RUNTIME, Step, Trace};
use cove_vm::{Fault, MAIN_TASK};

pub fn fault_trace(fault: &Fault) -> Trace {
    let steps = fault.trace.iter().enumerate().map(|(index, frame)| {
        let note: Cow<str> = match frame.spawned {
            Some(task) => format!("task {task} was spawned here").into(),
            None if index > 0 => "called from here".into(),
            None if fault.task == MAIN_TASK => "here".into(),
            None => format!("task {} faulted here", fault.task).into(),
        };
        Step { omitted: frame.omitted, ..Step::new(frame.function.clone(), frame.span, note) }
    });
    Trace { code: RUNTIME, message: fault.message.clone(), steps: steps.collect(), help: None }
}
