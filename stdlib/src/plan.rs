//! A call that a machine can be started on, any number of times.

use crate::hosts::{Config, Hosts};
use crate::monitor::Context;
use crate::package::{Error, Package, Target};
use crate::recording::{Recorder, Replayer, Take, World};
use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_vm::host::{Data, Host};
use cove_vm::{Machine, Options, Paused, PinnedMachine, Runtime, Switch};
use std::cell::RefCell;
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
    pub world: World,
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
            world: World::Live,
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
        let context = Rc::new(Context::new(self.clone()));
        let host = self.host(&mut runtime.program.borrow_mut(), &context);
        let has_polls = runtime.program.borrow_mut().has_polls(self.entry);
        let mut machine =
            Machine::new(runtime, host, Options { has_polls, ..self.options }, context).map_err(
                |error| Error::Message(format!("cannot reserve memory for a run: {error}")),
            )?;
        self.begin(&mut machine.paused());
        Ok(machine)
    }

    /// The host of one run. `context` is given the record of that, if it is kept.
    pub(crate) fn host(&self, program: &mut Program, context: &Context) -> Box<dyn Host> {
        let take = match &self.world {
            World::Live => None,
            World::Kept => Take::begin(self, program, None),
            World::Recorded(file) => {
                // A deadline may strike in any computation, and the recording should say where.
                self.hosts.deadline.inspect(|_| program.ask_for_polls(self.entry));
                Take::begin(self, program, Some(file))
            }
            World::Replayed(replay) => {
                return Box::new(Replayer::new(replay, self.hosts.console.clone()));
            }
        };
        let (hosts, take) = (Hosts::new(self.hosts.clone()), take.map(RefCell::new).map(Rc::new));
        context.take.replace(take.clone());
        match take {
            Some(take) => Box::new(Recorder { hosts, take }),
            None => Box::new(hosts),
        }
    }

    /// The same, for a debugger: one that can be saved, or that goes on to where its recording ended.
    pub fn for_debugging(mut self) -> Plan {
        match &mut self.world {
            World::Live => self.world = World::Kept,
            World::Replayed(replay) => replay.runs_on = true,
            World::Kept | World::Recorded(_) => {}
        }
        self
    }

    pub(crate) fn begin(&self, machine: &mut Paused) {
        self.schedule.iter().for_each(|switches| machine.follow_schedule(switches));
        machine.start(self.entry, self.arguments.clone());
    }
}
