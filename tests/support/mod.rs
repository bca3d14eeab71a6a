//! Runs the real `cove` binary, for the tests beside this directory.

// Each test file uses its own share of this.
#![allow(dead_code)]

pub mod case;
pub mod dialogue;
pub mod editor;
pub mod grammar;
mod protocol;
pub mod seeds;

use std::ffi::OsStr;
use std::fmt;
use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Once};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_default;
use wait_timeout::ChildExt;

/// Far more than any test needs: it only turns a hang into a failure.
pub const TIMEOUT: Duration = Duration::from_secs(120);

pub const BINARY: &str = env!("CARGO_BIN_EXE_cove");

/// A path from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What is directly in a directory, in name order.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Every `.cove` file at or below `path`.
pub fn sources(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return entries(path).iter().flat_map(|entry| sources(entry)).collect();
    }
    path.extension().is_some_and(|end| end == "cove").then(|| path.into()).into_iter().collect()
}

/// Every package and one-file program at or below `path`.
pub fn programs(path: &Path) -> Vec<PathBuf> {
    if path.join("cove.toml").is_file() {
        vec![path.into()]
    } else if path.is_dir() {
        entries(path).iter().flat_map(|entry| programs(entry)).collect()
    } else {
        sources(path)
    }
}

#[derive(Debug)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
}

/// All three parts, for a snapshot or a failure message.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{text}")?;
            }
        }
        write!(f, "--- status {}", self.status)
    }
}

/// Tests that run in the background or under `nohup` ignore some signals, and so would `cove`. A
/// signal that has a handler is back to its default in a child.
pub fn restore_signals() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            register_conditional_default(signal, Arc::new(true.into())).unwrap();
        }
    });
}

/// `cove` with these arguments, to be run in `directory` without colour.
pub fn command(directory: &Path, args: &[impl AsRef<OsStr>]) -> Command {
    restore_signals();
    let mut command = Command::new(BINARY);
    command.current_dir(directory).args(args).env_remove("CLICOLOR_FORCE").env("NO_COLOR", "1");
    command
}

/// Runs a command to its end, with `input` on its standard input.
pub fn finish(command: &mut Command, input: &str) -> Output {
    // Files, unlike pipes, never fill up while nobody reads them.
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let share = |file: &fs::File| Stdio::from(file.try_clone().unwrap());
    let mut child =
        command.stdin(stdin).stdout(share(&stdout)).stderr(share(&stderr)).spawn().unwrap();
    let ended = child.wait_timeout(TIMEOUT).unwrap();
    if ended.is_none() {
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut text = String::new();
        file.rewind().unwrap();
        file.read_to_string(&mut text).unwrap();
        text
    });
    assert!(ended.is_some(), "{command:?} did not end\n{input}\n{stderr}");
    let status =
        status.code().unwrap_or_else(|| panic!("{command:?} died: {status}\n{input}\n{stderr}"));
    Output { stdout, stderr, status }
}

pub fn cove(directory: &Path, args: &[impl AsRef<OsStr>]) -> Output {
    finish(&mut command(directory, args), "")
}

/// Files in a temporary directory, which goes when this does, unless the test has failed.
pub struct Project(tempfile::TempDir);

impl Drop for Project {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the files are kept in {}", self.root().display());
            self.0.disable_cleanup(true);
        }
    }
}

impl Project {
    /// Each file is a relative path and a text.
    pub fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::Builder::new().prefix("cove").tempdir().unwrap());
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A one-file program, `main.cove`.
    pub fn file(text: &str) -> Project {
        Project::new(&[("main.cove", text)])
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Runs `cove` here. `line` is split as a shell would split it.
    pub fn cove(&self, line: &str) -> Output {
        self.cove_with_input(line, "")
    }

    /// In the output, this directory's own path reads `ROOT`.
    pub fn cove_with_input(&self, line: &str, input: &str) -> Output {
        let output = finish(&mut command(self.root(), &shlex::split(line).unwrap()), input);
        let root = self.root().canonicalize().unwrap().display().to_string();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|t| t.replace(&root, "ROOT"));
        Output { stdout, stderr, status: output.status }
    }
}
