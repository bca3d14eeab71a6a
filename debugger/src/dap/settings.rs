//! The arguments of `launch`, and the run that they ask for.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_stdlib::Plan;
use cove_stdlib::hosts::MODULES;
use cove_stdlib::package::{Error, is_source};
use cove_stdlib::recording::is_recording;
use cove_vm::Runtime;
use serde::Deserialize;

use super::targets::{Target, targets};
use crate::args::{Launch, RecordingOptions};
use crate::debug::test_plan;
use crate::test::parse_schedule;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub program: Option<String>,
    pub cwd: Option<PathBuf>,
    args: Vec<String>,
    allow: Vec<String>,
    allow_exec: Vec<PathBuf>,
    files_root: Option<PathBuf>,
    pub load: Vec<String>,
    test: Option<String>,
    record: Option<PathBuf>,
    replay: Option<PathBuf>,
    schedule_seed: Option<u64>,
    schedule: Option<String>,
    pub stop_on_entry: bool,
    pub no_debug: bool,
    pub reload_on_save: bool,
    pub workspace_folder: Option<PathBuf>,
}

impl Settings {
    /// The folder that links start from. VS Code in a browser opens no other kind of link. For any
    /// other editor this is empty, which makes them whole paths.
    pub fn folder(&self) -> PathBuf {
        self.workspace_folder.as_ref().and_then(|it| it.canonicalize().ok()).unwrap_or_default()
    }

    /// Reads and checks the program. The process moves to `cwd`, which is taken from `home`, unless
    /// that fails: a session that is still going on then keeps its directory.
    pub fn plan(&self, runtime: &Rc<Runtime>, home: &Path) -> Result<Plan, Error> {
        let before = std::env::current_dir();
        if let Some(directory) = self.cwd.as_ref().map(|cwd| home.join(cwd)) {
            std::env::set_current_dir(&directory).map_err(|error| {
                Error::Message(format!("cannot work in `{}`: {error}", directory.display()))
            })?;
        }
        self.plan_here(runtime).inspect_err(|_| _ = before.and_then(std::env::set_current_dir))
    }

    fn plan_here(&self, runtime: &Rc<Runtime>) -> Result<Plan, Error> {
        if let Some(unknown) = self.allow.iter().find(|name| !MODULES.contains(&name.as_str())) {
            let known = MODULES.join(", ");
            return Err(Error::Message(format!(
                "`{unknown}` cannot be allowed; these can: {known}"
            )));
        }
        let mut launch = Launch::default();
        (launch.allow, launch.engine.schedule_seed) = (self.allow.clone(), self.schedule_seed);
        (launch.allow_exec, launch.files_root) = (self.allow_exec.clone(), self.files_root.clone());
        launch.history = self.no_debug.then_some(0);
        let schedule = self.schedule.as_deref().map(parse_schedule).transpose();
        let schedule = schedule.map_err(|why| Error::Message(why.into()))?;
        let absolute =
            |file: &Option<PathBuf>| file.as_ref().and_then(|it| std::path::absolute(it).ok());
        let recording =
            RecordingOptions { record: absolute(&self.record), replay: absolute(&self.replay) };
        let load = |directory: &Path, target: Option<&str>| {
            launch
                .load_or_replay(runtime, directory, target, &self.args, &recording)
                .map(|it| it.plan)
        };
        let plan = match (&self.test, self.program.as_deref()) {
            (test, name) if self.replay.is_some() && (name.is_none() || test.is_some()) => {
                load(Path::new("."), name)
            }
            (Some(test), path) => {
                let plan = test_plan(
                    runtime,
                    Path::new(path.unwrap_or(".")),
                    test,
                    &launch,
                    None,
                    schedule,
                );
                plan.map(|plan| recording.applied_to(plan))
            }
            (None, Some(name)) if is_recording(Path::new(name)) => load(Path::new("."), Some(name)),
            (None, Some(name)) => {
                let Target { program, cwd } = only_target(runtime, name)?;
                load(&cwd, Some(&program))
            }
            (None, None) => {
                Err(Error::Message("`program` must name a run, or a file of a package".into()))
            }
        };
        plan.map(|plan| if self.no_debug { plan } else { plan.for_debugging() })
    }
}

fn only_target(runtime: &Runtime, name: &str) -> Result<Target, Error> {
    let here = Path::new(".");
    let mut found = targets(&mut runtime.program.borrow_mut(), here, name)?;
    if found.len() > 1 {
        let names = Vec::from_iter(found.iter().map(|it| &*it.program)).join("`, `");
        let advice = "give one of them as `program`";
        return Err(Error::Message(format!("`{name}` could mean any of `{names}`; {advice}")));
    } else if found.is_empty() && Path::new(name).exists() && !is_source(Path::new(name)) {
        let why = "it is in no package that has a run or a `main`";
        return Err(Error::Message(format!("cannot run `{name}`: {why}")));
    }
    // If it means nothing, loading it says best why.
    Ok(found.pop().unwrap_or_else(|| Target { program: name.into(), cwd: here.into() }))
}
