//! A call that a machine can be started on, any number of times.

use crate::hosts::{Config, Hosts};
use crate::monitor::Context;
use crate::package::{Error, Package, Target};
use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_vm::host::Data;
use cove_vm::{Machine, Options, Paused, PinnedMachine, Runtime, Switch};
use std::rc::Rc;

/// How much memory the history of a run may take, unless the user says: 1 GiB.
const DEFAULT_HISTORY: usize = 1 << 30;

#[derive(Clone)]
pub struct Plan {
    pub entry: FunctionId,
    /// One for each parameter of the entry.
    pub arguments: Vec<Data>,
    pub hosts: Config,
    pub options: Options,
    /// The only switches of tasks that depart from the usual order. It overrides a seed.
    pub schedule: Option<Vec<Switch>>,
    /// Where its source is on disk, if it is.
    pub package: Option<Package>,
    /// In bytes, if it is recorded.
    pub history: usize,
}

impl Plan {
    pub fn new(
        entry: FunctionId,
        hosts: Config,
        options: Options,
        package: Option<Package>,
    ) -> Plan {
        Plan {
            entry,
            arguments: Vec::new(),
            hosts,
            options,
            schedule: None,
            package,
            history: DEFAULT_HISTORY,
        }
    }

    /// Reads and checks a target's package. `adjust` has the last word on its hosts.
    pub fn of_target(
        program: &mut Program,
        target: &Target,
        arguments: &[String],
        options: Options,
        adjust: impl FnOnce(Config) -> Config,
    ) -> Result<Plan, Error> {
        let (_, entry) = target.load(program)?;
        let options = Options { max_tasks: options.max_tasks.or(target.run.max_tasks), ..options };
        let plan = Plan::new(
            entry,
            adjust(target.config(arguments.into())),
            options,
            Some(target.package.clone()),
        );
        Ok(plan.with_program_arguments(program))
    }

    /// Gives the entry what `process.args` gives, if it takes that.
    pub(crate) fn with_program_arguments(self, program: &Program) -> Plan {
        let list = Data::List(self.hosts.arguments.iter().cloned().map(Data::Text).collect());
        Plan { arguments: vec![list; program.defs.functions[self.entry].params.len()], ..self }
    }

    /// The same call, after edits that may have given the entry another signature.
    pub(crate) fn renewed(&self, program: &Program) -> Result<Plan, String> {
        let old = &program.defs.functions[self.entry];
        let gone =
            || format!("`{}` is no longer there to be run", program.function_name(self.entry));
        let entry = program.function_in(old.module, &old.name).ok_or_else(gone)?;
        let types = |id| Vec::from_iter(program.defs.functions[id].params.iter().map(|it| it.ty));
        match (Plan { entry, ..self.clone() }) {
            plan if types(entry) == types(self.entry) => Ok(plan),
            plan if !old.is_test => Ok(plan.with_program_arguments(program)),
            _ => Err(format!(
                "`{}` now takes other inputs; debug it afresh",
                program.function_name(entry)
            )),
        }
    }

    /// A new machine that is about to make the call.
    pub fn start(&self, runtime: &Rc<Runtime>) -> Result<PinnedMachine, Error> {
        let hosts = Box::new(Hosts::new(self.hosts.clone()));
        let mut machine =
            Machine::new(runtime, hosts, self.options, Rc::new(Context::new(self.clone())))
                .map_err(|error| {
                    Error::Message(format!("cannot reserve memory for a run: {error}"))
                })?;
        self.begin(&mut machine.paused());
        Ok(machine)
    }

    pub(crate) fn begin(&self, machine: &mut Paused) {
        self.schedule.iter().for_each(|switches| machine.follow_schedule(switches));
        machine.start(self.entry, self.arguments.clone());
    }
}
