//! `cove debug`.

use std::path::Path;
use std::rc::Rc;

use cove_stdlib::Plan;
use cove_stdlib::package::Error;
use cove_vm::Runtime;

use crate::args::{Debug, Launch};
use crate::prompt::{Dialect, converse};
use crate::terminal::Status;
use crate::test::{Schedule, Suite};

pub fn debug(runtime: &Rc<Runtime>, args: &Debug) -> Status {
    let Debug { launch, arguments, recording, .. } = args;
    let target = args.target.as_deref();
    let plan = match &args.test {
        Some(name) => {
            let path = Path::new(target.unwrap_or("."));
            recording.applied_to(test_plan(
                runtime,
                path,
                name,
                launch,
                args.seed,
                args.schedule.clone(),
            )?)
        }
        None => launch.load_or_replay(runtime, Path::new("."), target, arguments, recording)?.plan,
    };
    let plan = plan.for_debugging();
    let entry = runtime.program.borrow().function_name(plan.entry);
    let banner = format!("debugging {entry}; `help` lists the commands");
    converse(runtime, plan.start(runtime)?, Dialect::Debugger, &args.policies, &banner)
}

/// The call of a test of the package around `path`.
pub fn test_plan(
    runtime: &Rc<Runtime>,
    path: &Path,
    name: &str,
    launch: &Launch,
    seed: Option<u64>,
    schedule: Option<Schedule>,
) -> Result<Plan, Error> {
    let mut suite = Suite::load(runtime, path, &launch.engine, seed)?;
    suite.deadline = launch.deadline;
    let plan = suite.plan_to_debug(name, schedule)?;
    Ok(launch.budgeted(Plan { hosts: launch.adjust(plan.hosts.clone()), ..plan }))
}
