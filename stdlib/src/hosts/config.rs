//! What a run may do, and where its console leads.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

/// The host modules. Each needs the capability of the same name.
pub const MODULES: [&str; 8] =
    ["clock", "console", "database", "documents", "env", "files", "http", "process"];

/// Everything that [`Hosts`](super::Hosts) is built from. The default grants nothing.
#[derive(Clone, Default)]
pub struct Config {
    /// The capabilities. A name that is no host module grants nothing.
    pub granted: Vec<String>,
    /// The modules that test fakes stand in for. A fake must still be granted.
    pub faked: Vec<String>,
    pub max_host_calls: Option<u64>,
    pub deadline: Option<Duration>,
    /// Holds `documents/`, and `files/` unless `files_root` is set.
    pub package_root: PathBuf,
    pub files_root: Option<PathBuf>,
    /// What `process.run` may start.
    pub executables: Vec<PathBuf>,
    /// What `process.args` gives.
    pub arguments: Vec<String>,
    pub console: Console,
}

impl Config {
    /// For a program that this one loads, and that asks for the capabilities `wanted`.
    ///
    /// It gets those that its loader has, under the same limits. It also gets the ones that reach
    /// nothing: its loader's fakes, and a console, which is captured.
    pub fn for_child(&self, wanted: &[String], arguments: Vec<String>) -> Config {
        let allowed = |name: &&String| *name == "console" || self.grants(name) || self.fakes(name);
        Config {
            granted: wanted.iter().filter(allowed).cloned().collect(),
            faked: self.faked.iter().filter(|name| *name != "console").cloned().collect(),
            arguments,
            console: Console::Captured,
            ..self.clone()
        }
    }

    /// Whether a run can be repeated without anything outside the process seeing that.
    pub fn reaches_nothing(&self) -> bool {
        let is_kept = !matches!(self.console, Console::Streams | Console::StandardError);
        self.granted.iter().all(|module| self.fakes(module) || module == "console" && is_kept)
    }

    pub(super) fn grants(&self, module: &str) -> bool {
        self.granted.iter().any(|name| name == module)
    }

    pub(super) fn fakes(&self, module: &str) -> bool {
        self.faked.iter().any(|name| name == module)
    }
}

/// Where the `console` module writes, unless it is faked.
#[derive(Clone, Default)]
pub enum Console {
    /// The standard output and standard error of this process.
    #[default]
    Streams,
    /// Both streams go to the standard error of this process.
    StandardError,
    /// Both streams are kept, in order, for [`Host::output`](cove_vm::host::Host::output).
    Captured,
    Discarded,
    /// Each write is handed over as it happens.
    Callback(Rc<Listener>),
}

pub type Listener = dyn Fn(Stream, &str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &[&str]) -> Vec<String> {
        list.iter().map(|name| name.to_string()).collect()
    }

    #[test]
    fn a_child_gets_nothing_real_that_its_loader_lacks() {
        let loader = Config {
            granted: names(&["clock", "env"]),
            faked: names(&["console", "files"]),
            max_host_calls: Some(7),
            ..Config::default()
        };
        let child = loader.for_child(&names(&["clock", "console", "files", "process"]), vec![]);
        assert_eq!(child.granted, ["clock", "console", "files"]);
        assert_eq!(child.faked, ["files"]);
        assert_eq!(child.max_host_calls, Some(7));
        assert!(matches!(child.console, Console::Captured));
    }
}
