//! Which request goes where.
//!
//! A handler that gives `Ok` has responded, or has seen to it that something will.

mod attach;
mod breakpoints;
mod code;
mod console;
mod inspect;
pub mod launch;
mod moves;

use super::adapter::Adapter;
use super::wire::{Call, Failure};

type Handler = fn(&mut Adapter, &Call) -> Result<(), Failure>;

pub fn serve(adapter: &mut Adapter, call: &Call) {
    adapter.positions.look_again();
    let outcome = match (&call.flaw, handler(&call.command)) {
        (Some(flaw), _) => Err(flaw.into()),
        _ if adapter.inbox.is_cancelled(call) => Err(Failure::Cancelled),
        (_, Some(handler)) => handler(adapter, call),
        (_, None) => Err(format!("`{}` is not a request that cove serves", call.command).into()),
    };
    if let Err(failure) = outcome {
        adapter.respond(call, Err(failure));
    }
}

fn handler(command: &str) -> Option<Handler> {
    Some(match command {
        "initialize" => launch::initialize,
        "targets" => launch::list_targets,
        "launch" => launch::launch,
        "attach" => attach::attach,
        "restart" => launch::restart,
        "configurationDone" => launch::configuration_done,
        "terminate" => launch::terminate,
        "disconnect" => launch::disconnect,
        "cancel" => Adapter::acknowledge,

        "setBreakpoints" => breakpoints::set_in_source,
        "setFunctionBreakpoints" => breakpoints::set_on_functions,
        "setDataBreakpoints" => breakpoints::set_on_data,
        "setInstructionBreakpoints" => breakpoints::set_on_instructions,
        "setExceptionBreakpoints" => breakpoints::set_on_exceptions,
        "dataBreakpointInfo" => breakpoints::data_info,
        "breakpointLocations" => breakpoints::locations,

        "continue" => moves::resume,
        "reverseContinue" => moves::reverse_resume,
        "next" => moves::next,
        "stepIn" => moves::step_in,
        "stepOut" => moves::step_out,
        "stepBack" => moves::step_back,
        "restartFrame" => moves::restart_frame,
        "pause" => moves::pause,

        "threads" => inspect::threads,
        "stackTrace" => inspect::stack_trace,
        "scopes" => inspect::scopes,
        "variables" => inspect::variables,
        "setVariable" => inspect::set_variable,
        "setExpression" => inspect::set_expression,
        "exceptionInfo" => inspect::exception_info,

        "stepInTargets" => code::step_in_targets,
        "disassemble" => code::disassemble,
        "source" => code::source,

        "evaluate" => console::evaluate,
        "completions" => console::completions,
        "policies" => console::policies,
        "listing" => console::listing,
        _ => return None,
    })
}
