//! What all the commands that run a program share: from a target and options to a started machine.

use std::path::Path;

use cove_lang::diagnostic::Diagnostic;
use cove_stdlib::Plan;
use cove_stdlib::hosts::Config;
use cove_stdlib::package::{Error, Target, show_duration};
use cove_stdlib::recording::{Recording, World, is_recording};
use cove_vm::{Options, Runtime};

use crate::args::{Engine, Launch, RecordingOptions};

/// A program that has been read and checked.
pub struct Loaded {
    /// About its run in `cove.toml`.
    pub warning: Option<Diagnostic>,
    pub plan: Plan,
}

impl Engine {
    /// Sets up the compiler, which must not have made any code yet, and gives the machine's share.
    pub fn apply(&self, runtime: &Runtime) -> Options {
        runtime.program.borrow_mut().lowered.optimise = !self.no_optimise;
        let max_heap = self.max_heap.map(|mebibytes| (mebibytes as usize) << 20);
        Options {
            stress_gc: self.stress_gc,
            schedule_seed: self.schedule_seed,
            max_heap,
            ..Options::default()
        }
    }
}

impl RecordingOptions {
    pub fn applied_to(&self, plan: Plan) -> Plan {
        Plan { world: self.record.clone().map_or(World::Live, World::Recorded), ..plan }
    }
}

impl Launch {
    /// A live run of `target`, which may be recorded, or else a replay. A `target` may be a recording too.
    pub fn load_or_replay(
        &self,
        runtime: &Runtime,
        directory: &Path,
        target: Option<&str>,
        arguments: &[String],
        recording: &RecordingOptions,
    ) -> Result<Loaded, Error> {
        let (file, target) = match (&recording.replay, target) {
            (Some(file), _) => (&**file, target),
            (None, Some(file)) if is_recording(Path::new(file)) && recording.record.is_none() => {
                (Path::new(file), None)
            }
            (None, _) => {
                let loaded = self.load(runtime, directory, target.unwrap_or("."), arguments)?;
                return Ok(Loaded { plan: recording.applied_to(loaded.plan), ..loaded });
            }
        };
        // The size of the heap is the replay's own affair.
        let mut recorded = self.clone();
        recorded.engine.max_heap = None;
        if let Some(word) = recorded.words().first().or(arguments.first()) {
            return Err(Error::Message(format!(
                "`{word}` cannot be given to a replay: its arguments, grants, limits and schedule are those of the recording"
            )));
        }
        let recording = Recording::open(file)?;
        let (options, program) = (self.engine.apply(runtime), &mut runtime.program.borrow_mut());
        let plan = match target {
            Some(target) => recording.plan_trial(program, directory, target, options),
            None => recording.plan(program, options),
        };
        Ok(Loaded { warning: None, plan: self.budgeted(plan?) })
    }

    /// Finds `target` from `directory`, and checks its package.
    pub fn load(
        &self,
        runtime: &Runtime,
        directory: &Path,
        target: &str,
        arguments: &[String],
    ) -> Result<Loaded, Error> {
        let options = self.engine.apply(runtime);
        let program = &mut runtime.program.borrow_mut();
        let target = Target::resolve(program, directory, target)?;
        let options = Options { max_tasks: self.max_tasks, ..options };
        let plan =
            Plan::of_target(program, &target, arguments, options, |hosts| self.adjust(hosts))?;
        Ok(Loaded { warning: target.run.warning, plan: self.budgeted(plan) })
    }

    /// `plan` with the command line's budget for history.
    pub fn budgeted(&self, plan: Plan) -> Plan {
        Plan {
            history: self.history.map_or(plan.history, |mebibytes| (mebibytes as usize) << 20),
            ..plan
        }
    }

    /// `hosts` with the grants and limits of the command line.
    pub fn adjust(&self, mut hosts: Config) -> Config {
        hosts.granted.extend_from_slice(&self.allow);
        hosts.executables.extend_from_slice(&self.allow_exec);
        hosts.files_root = self.files_root.clone().or(hosts.files_root);
        hosts.deadline = self.deadline.or(hosts.deadline);
        hosts.max_host_calls = self.max_host_calls.or(hosts.max_host_calls);
        hosts
    }

    /// The words that give another command the same grants, limits and schedule. The deadline is
    /// among them, because time stands still at a prompt.
    pub fn words(&self) -> Vec<String> {
        let path = |path: &Path| path.display().to_string();
        let number = |number: Option<u64>| number.map(|number| number.to_string());
        let options = [
            ("--allow", Some(self.allow.join(",")).filter(|names| !names.is_empty())),
            ("--files-root", self.files_root.as_deref().map(path)),
            ("--deadline", self.deadline.map(show_duration)),
            ("--max-host-calls", number(self.max_host_calls)),
            ("--max-tasks", number(self.max_tasks)),
            ("--max-heap", number(self.engine.max_heap)),
            ("--schedule-seed", number(self.engine.schedule_seed)),
        ];
        let executables = self.allow_exec.iter().map(|one| ("--allow-exec", Some(path(one))));
        let given = options.into_iter().chain(executables);
        given.filter_map(|(name, value)| Some([name.into(), value?])).flatten().collect()
    }
}
