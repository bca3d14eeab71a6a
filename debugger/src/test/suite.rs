//! Runs the tests of a package, each case on a machine of its own with fresh fakes.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cove_lang::defs::FunctionId;
use cove_lang::diagnostic::nearest;
use cove_lang::report::Step;
use cove_stdlib::Plan;
use cove_stdlib::hosts::{Config, Console, DEADLINE_PASSED, MODULES};
use cove_stdlib::monitor::launch::{Coverage, Monitor};
use cove_stdlib::package::{Error, Package, Policies, absolute};
use cove_stdlib::recording::World;
use cove_vm::{Interrupt, Options, Order, Outcome, PinnedMachine, Runtime, Switch};

use super::inputs::{self, Generator};
use super::printed::Printed;
use super::reach::{CallGraph, Reach};
use super::schedule::{self, Schedule};
use crate::args::Engine;

/// How many runs may be spent on making a failing input smaller.
const SHRINKING_RUNS: usize = 2_000;

/// How many instructions may be spent on making a failing schedule simpler.
const SHRINKING_INSTRUCTIONS: u64 = 2_000_000_000;

/// How much of a run is kept, for tracing an `Err` after the event. A small budget costs little,
/// since a heap that outgrows it is not copied.
const HISTORY_BYTES: usize = 32 << 20;

pub struct Suite {
    pub runtime: Rc<Runtime>,
    pub package: Package,
    /// By module, then by name.
    pub tests: Vec<FunctionId>,
    /// Any function of the package, which stands for it in a report of coverage.
    pub any_function: Option<FunctionId>,
    /// If set, it watches every run.
    pub coverage: Option<Coverage>,
    /// Whether each run is kept, so that one which fails can be saved.
    pub keeps_runs: bool,
    /// How long a test may take under one schedule, for all its inputs.
    pub deadline: Option<Duration>,
    /// When that time began.
    began: Instant,
    printed: Printed,
    graph: CallGraph,
    options: Options,
    seed: Option<u64>,
    /// Whether the test being run has spawned a task.
    spawned: bool,
}

pub enum Verdict {
    /// `cases` is set for a property.
    Passed {
        cases: Option<u32>,
    },
    Failed(Box<Failure>),
    /// The test reaches this use of a host module that has no schema.
    NoHost(Step),
    /// Its time ran out, though no run was cut short.
    Overdue,
    /// With what it had printed.
    Interrupted(String),
}

pub struct Failure {
    /// Starting this repeats the failure.
    pub plan: Plan,
    pub outcome: Outcome,
    /// The run has ended, and was recorded.
    pub machine: PinnedMachine,
    pub printed: String,
    /// The deadline has ended it.
    pub is_overdue: bool,
}

impl Suite {
    /// The tests of the package around `path` or, if that is a source file, those in the file.
    pub fn load(
        runtime: &Rc<Runtime>,
        path: &Path,
        engine: &Engine,
        seed: Option<u64>,
    ) -> Result<Suite, Error> {
        let options = engine.apply(runtime);
        let program = &mut runtime.program.borrow_mut();
        let package = Package::open(program, path)?;
        let checked = package.check(program, Policies::Included)?;
        let mut tests = program.tests(checked.id);
        let file = Some(absolute(path)?);
        let mut files = checked.sources.modules.iter().flat_map(|module| &module.files);
        if let Some(&only) = files.find(|&&id| program.sources[id].path == file) {
            tests.retain(|&test| program.defs.functions[test].span.source == only);
        }
        let mut functions =
            program.modules(checked.id).into_iter().flat_map(|it| program.functions(it));
        let any_function = functions.find(|&it| program.defs.functions[it].generics.is_empty());
        let (runtime, graph) = (runtime.clone(), CallGraph::default());
        Ok(Suite {
            runtime,
            package,
            tests,
            any_function,
            coverage: None,
            keeps_runs: false,
            deadline: None,
            began: Instant::now(),
            printed: Printed::default(),
            graph,
            options,
            seed,
            spawned: false,
        })
    }

    /// `module.name`.
    pub fn name(&self, test: FunctionId) -> String {
        self.runtime.program.borrow().function_name(test)
    }

    /// What the inputs of a property are generated from.
    pub fn seed(&self, test: FunctionId) -> u64 {
        self.seed.unwrap_or_else(|| inputs::default_seed(&self.name(test)))
    }

    /// The call of a test, without arguments as yet.
    ///
    /// It is granted each real module that it can be seen to call. A fake reaches nothing, so all
    /// of those are granted, and a call that the graph cannot show still works. In place of a fake
    /// console it has one that keeps what is printed.
    pub fn plan(&mut self, test: FunctionId) -> Plan {
        let needed = self.reach(test).hosts;
        let real = &self.package.manifest.test.allow_real;
        let (real, faked): (Vec<_>, Vec<_>) =
            MODULES.map(String::from).into_iter().partition(|module| real.contains(module));
        let granted = real.into_iter().filter(|module| needed.contains(module.as_str()));
        let is_heard = faked.iter().any(|module| module == "console");
        let hosts = Config {
            granted: granted.chain(faked.clone()).collect(),
            faked: faked.into_iter().filter(|module| module != "console").collect(),
            console: if is_heard { self.printed.console() } else { Console::Streams },
            package_root: self.package.root.clone(),
            ..Config::default()
        };
        let world = if self.keeps_runs { World::Kept } else { World::Live };
        Plan { world, ..Plan::new(test, hosts, self.options, Some(self.package.clone())) }
    }

    /// Runs a test and then, if it spawns, runs it under `schedules` seeds as well.
    pub fn run(&mut self, test: FunctionId, schedules: u64) -> Result<Verdict, Error> {
        if let Some(step) = self.reach(test).unknown_host {
            return Ok(Verdict::NoHost(step));
        }
        let mut plan = self.plan(test);
        self.spawned = false;
        let mut verdict = self.run_cases(&plan)?;
        for seed in 1..=schedules {
            if !self.spawned || !matches!(verdict, Verdict::Passed { .. }) {
                break;
            }
            plan.options.schedule_seed = Some(seed);
            verdict = self.run_cases(&plan)?;
        }
        Ok(verdict)
    }

    fn run_cases(&mut self, plan: &Plan) -> Result<Verdict, Error> {
        let (cases, mut generator) = (self.cases(plan.entry), self.generator(plan.entry));
        self.began = Instant::now();
        for case in 0..cases.unwrap_or(1) {
            let plan = Plan { arguments: generator.input(case), ..plan.clone() };
            match self.run_once(plan)? {
                Verdict::Passed { .. } => {}
                Verdict::Failed(failure) if !failure.is_overdue => return self.shrink(failure),
                other => return Ok(other),
            }
        }
        Ok(Verdict::Passed { cases })
    }

    /// How many inputs it is tried on, if it is a property.
    fn cases(&self, test: FunctionId) -> Option<u32> {
        let is_property = !self.runtime.program.borrow().defs.functions[test].params.is_empty();
        is_property.then(|| self.package.manifest.test.cases.get())
    }

    fn generator(&mut self, test: FunctionId) -> Generator {
        let (constants, cases) = (self.reach(test).constants, self.cases(test).unwrap_or(1));
        Generator::new(&self.runtime.program.borrow(), test, &constants, self.seed(test), cases)
    }

    /// Moves to a simpler input that also fails, for as long as there is one.
    fn shrink(&mut self, mut failure: Box<Failure>) -> Result<Verdict, Error> {
        let mut budget = 0..SHRINKING_RUNS;
        'simpler: loop {
            let input = failure.plan.arguments.clone();
            for (arguments, _) in inputs::with_one_simpler(&input).zip(&mut budget) {
                let plan = Plan { arguments, ..failure.plan.clone() };
                match self.run_once(plan)? {
                    Verdict::Passed { .. } => {}
                    Verdict::Failed(simpler) if !simpler.is_overdue => {
                        failure = simpler;
                        continue 'simpler;
                    }
                    Verdict::Failed(_) | Verdict::Overdue => break,
                    other => return Ok(other),
                }
            }
            return Ok(Verdict::Failed(failure));
        }
    }

    fn run_once(&mut self, plan: Plan) -> Result<Verdict, Error> {
        // A short run ends before its machine looks.
        if self.runtime.interrupt.take(Interrupt::STOP) != 0 {
            return Ok(Verdict::Interrupted(String::new()));
        }
        let mut machine = self.start(&plan)?;
        machine.paused().record(HISTORY_BYTES);
        if let Some(coverage) = &mut self.coverage {
            machine = coverage.watch(machine)?;
        }
        let outcome = machine.run();
        self.spawned |= machine.stats().tasks_spawned > 0;
        let (printed, is_overdue) = (self.printed.take(), is_overdue(&outcome));
        Ok(match outcome {
            Outcome::Finished if self.time_left() == Some(Duration::ZERO) => Verdict::Overdue,
            Outcome::Finished => Verdict::Passed { cases: None },
            Outcome::Interrupted => Verdict::Interrupted(printed),
            outcome => {
                Verdict::Failed(Box::new(Failure { plan, outcome, machine, printed, is_overdue }))
            }
        })
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_sub(self.began.elapsed()))
    }

    fn start(&self, plan: &Plan) -> Result<PinnedMachine, Error> {
        // Tracing a failure may run a test again, and so print.
        self.printed.take();
        let hosts = Config { deadline: self.time_left(), ..plan.hosts.clone() };
        Plan { hosts, ..plan.clone() }.start(&self.runtime)
    }

    /// For a plan that fails under a seed: as few switches as can be found with which it still fails,
    /// how it then ends, and the lines that its tasks run.
    pub fn simplest_schedule(
        &mut self,
        plan: &Plan,
    ) -> Result<Option<(Schedule, Outcome, String)>, Error> {
        let scripted =
            |switches: &[Switch]| Plan { schedule: Some(switches.into()), ..plan.clone() };
        let mut budget = SHRINKING_INSTRUCTIONS;
        let Some(all) = self.failing_order(plan, &mut budget)? else { return Ok(None) };
        let few =
            schedule::shrink(all, |switches| self.failing_order(&scripted(switches), &mut budget))?;
        let (monitor, lines) = (
            Monitor::load(&mut self.runtime.program.borrow_mut(), "interleaving")?,
            Printed::default(),
        );
        self.began = Instant::now();
        let watched = monitor.watch(self.start(&scripted(&few))?, &[], lines.console())?;
        let ending = watched.program.outcome().filter(|it| has_failed(it)).cloned();
        Ok(ending.map(|ending| (few, ending, lines.take())))
    }

    /// The order that a run has, if it fails. Its instructions are taken from `budget`.
    fn failing_order(&mut self, plan: &Plan, budget: &mut u64) -> Result<Option<Order>, Error> {
        // Ctrl-C is left for the next test to find.
        if *budget == 0 || self.runtime.interrupt.peek(Interrupt::STOP) != 0 {
            return Ok(None);
        }
        self.began = Instant::now();
        let mut machine = self.start(plan)?;
        machine.paused().note_order();
        let outcome = machine.run();
        *budget = budget.saturating_sub(machine.stats().instructions);
        if let Outcome::Interrupted = outcome {
            self.runtime.interrupt.raise(Interrupt::STOP);
        }
        Ok(machine.order().filter(|_| has_failed(&outcome)).cloned())
    }

    /// The call of the test with this `name` or `module.name`. A property is first run to find the
    /// input that `cove test` reports, and gets its first input if none fails.
    pub fn plan_to_debug(&mut self, name: &str, schedule: Option<Schedule>) -> Result<Plan, Error> {
        let test = self.test_called(name)?;
        let plan = Plan { schedule, ..self.plan(test) };
        let verdict = self.cases(test).map(|_| self.run_cases(&plan)).transpose()?;
        let mut plan = match verdict {
            Some(Verdict::Failed(failure)) => failure.plan,
            _ => Plan { arguments: self.generator(test).input(0), ..plan },
        };
        if let Console::Callback(_) = plan.hosts.console {
            plan.hosts.console = Console::StandardError;
        }
        Ok(plan)
    }

    pub fn test_called(&self, name: &str) -> Result<FunctionId, Error> {
        let names: Vec<_> = self.tests.iter().map(|&test| self.name(test)).collect();
        let is_exact = names.iter().any(|it| it == name);
        let fits = |it: &String| it == name || !is_exact && it.ends_with(&format!(".{name}"));
        let (tests, found): (Vec<_>, Vec<_>) =
            self.tests.iter().zip(names.clone()).filter(|(_, it)| fits(it)).unzip();
        let spellings = names.iter().flat_map(|it| [&**it, it.rsplit('.').next().unwrap_or(it)]);
        Err(Error::Message(match (&*tests, nearest(name, spellings)) {
            (&[test], _) => return Ok(test),
            ([], Some(near)) => format!("there is no test `{name}`; did you mean `{near}`?"),
            ([], None) => format!("there is no test `{name}`"),
            _ => format!("`{name}` could be `{}`", found.join("` or `")),
        }))
    }

    fn reach(&mut self, test: FunctionId) -> Reach {
        self.graph.reach(&mut self.runtime.program.borrow_mut(), test)
    }

    /// The arguments of a property, as a call would label them.
    pub fn show_input(&self, plan: &Plan) -> String {
        let program = self.runtime.program.borrow();
        let params = program.defs.functions[plan.entry].params.iter().zip(&plan.arguments);
        let shown = params.map(|(param, value)| format!("{}: {}", param.name, inputs::show(value)));
        format!("({})", shown.collect::<Vec<_>>().join(", "))
    }
}

fn is_overdue(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Faulted(fault) if fault.message.starts_with(DEADLINE_PASSED))
}

/// By itself, and not for lack of time.
fn has_failed(outcome: &Outcome) -> bool {
    !matches!(outcome, Outcome::Finished | Outcome::Interrupted) && !is_overdue(outcome)
}
