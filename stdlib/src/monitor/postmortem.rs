//! Has `std.debug` trace the `Err` that a run has ended with.

use super::sources::trace_steps;
use super::{Context, Target};
use crate::Plan;
use crate::hosts::Config;
use cove_lang::report::Step;
use cove_vm::host::Data;
use cove_vm::{Options, PinnedMachine};

/// Where the `Err` was made, and each `?` that it passed; or nothing, if that cannot be found.
///
/// [`Paused::record`](cove_vm::Paused::record) was called before the run, so it is replayed and has no effect a second time.
pub fn trace_error(failed: PinnedMachine) -> Vec<Step> {
    let (runtime, hosts) = (failed.runtime.clone(), &Context::of(&failed).plan.hosts);
    let may_repeat = hosts.reaches_nothing();
    let entry = runtime.program.borrow_mut().library_function("std.debug.postmortem");
    let entry = entry.expect("the library has a debugger");
    let plan = Plan {
        arguments: vec![Target::first(), Data::Bool(may_repeat)],
        ..Plan::new(entry, Config::default(), Options::default(), None)
    };
    let Ok(mut watcher) = plan.start(&runtime) else { return Vec::new() };
    watcher.adopt(failed);
    watcher.run();
    watcher.result().map(trace_steps).unwrap_or_default()
}
