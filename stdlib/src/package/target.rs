//! From what a user calls a program to its package, its entry and its grants.

use std::path::Path;

use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::diagnostic::nearest;

use super::{Checked, Error, MANIFEST, Package, Policies, Run, files};
use crate::hosts::Config;

/// What a program is granted when no run says.
pub const DEFAULT_GRANTS: [&str; 2] = ["clock", "console"];

#[derive(Clone, Debug)]
pub struct Target {
    pub package: Package,
    /// For a file that no run names, one is made up.
    pub run: Run,
}

impl Target {
    /// `target` is a run of the package around `directory`, or the path of a `.cove` file from it.
    pub fn resolve(program: &mut Program, directory: &Path, target: &str) -> Result<Target, Error> {
        if !files::is_source(Path::new(target)) {
            let package = Package::open(program, directory);
            let run = package.and_then(|package| Ok((package.run(target)?.clone(), package)));
            return match run {
                Ok((run, package)) => Ok(Target { package, run }),
                Err(Error::Message(_)) if directory.join(target).is_file() => {
                    Err(files::misnamed(Path::new(target)))
                }
                Err(error) => Err(error),
            };
        }
        let file = super::absolute(&directory.join(target))?;
        let package = Package::of_file(program, &file, Policies::Excluded)?;
        let module = package.module_name(&file);
        let mut runs = package.manifest.runs.iter();
        let named = runs.find(|run| run.module == module && run.function == "main");
        let run = named.cloned().unwrap_or_else(|| Run {
            name: target.into(),
            module,
            function: "main".into(),
            allow: DEFAULT_GRANTS.map(String::from).into(),
            ..Run::default()
        });
        Ok(Target { package, run })
    }

    /// Reads and checks the whole package, and finds the entry in it.
    pub fn load(&self, program: &mut Program) -> Result<(Checked, FunctionId), Error> {
        let Run { module, function, .. } = &self.run;
        let mut sources = self.package.read(program, Policies::Excluded)?;
        if !sources.entries.contains(&self.run.entry()) {
            sources.entries.push(self.run.entry());
        }
        let checked = Checked::new(program, sources)?;
        if let Some(entry) = program.function(checked.id, module, function) {
            return Ok((checked, entry));
        }
        let missing = match program.module(checked.id, module) {
            Some(_) => format!("the module `{module}` has no function `{function}`"),
            None => format!("the package has no module `{module}`"),
        };
        Err(Error::Message(format!("cannot run `{}`: {missing}", self.run.name)))
    }

    /// The hosts that the run asks for, with the real console.
    pub fn config(&self, arguments: Vec<String>) -> Config {
        Config {
            granted: self.run.allow.clone(),
            max_host_calls: self.run.max_host_calls,
            deadline: self.run.deadline,
            package_root: self.package.root.clone(),
            arguments,
            ..Config::default()
        }
    }
}

impl Package {
    fn run(&self, name: &str) -> Result<&Run, Error> {
        let runs = &self.manifest.runs;
        runs.iter().find(|run| run.name == name).ok_or_else(|| {
            let names: Vec<_> = runs.iter().map(|run| run.name.as_str()).collect();
            let hint = match nearest(name, &names) {
                Some(near) => format!("did you mean `{near}`?"),
                None if names.is_empty() => "it has no runs at all".into(),
                None => format!("its runs are `{}`", names.join("`, `")),
            };
            let manifest = self.root.join(MANIFEST);
            Error::Message(format!("`{}` has no `[run.{name}]`; {hint}", manifest.display()))
        })
    }
}
