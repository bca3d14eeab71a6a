//! The `process` module.
//!
//! A child shares nothing with the terminal: it has no standard input, its output comes only to us,
//! and it leads its own process group, which a Ctrl-C meant for a debugger does not reach.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use cove_vm::host::{Data, Reply};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Config;
use super::cleanup::{Cleanup, lock, register};
use super::data::{IntoData, MAX_TEXT, Outcome, refusal};
use super::waits::Waits;
use super::worker::{StopFlag, Worker};

pub(super) fn arguments(config: &Config) -> Vec<String> {
    if config.fakes("process") { Vec::new() } else { config.arguments.clone() }
}

pub(super) fn exit(config: &Config, status: i64) -> Reply {
    match config.fakes("process") {
        true => Reply::Now(Data::Unit),
        false => Reply::Exit(status.try_into().unwrap_or(1)),
    }
}

pub(super) fn run(
    config: &Config,
    waits: &mut Waits,
    program: String,
    words: Vec<String>,
) -> Reply {
    let Some(executable) = allowed(config, Path::new(&program)) else {
        return refusal(format!("process: `{program}` is not an executable this host allows"));
    };
    let mut command = Command::new(executable);
    command.arg0(&program).args(words).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (ticket, answer) = waits.promise();
    let worker = Worker::spawn(move |stop| answer(output_of(command, &program, stop).into_data()));
    waits.entrust(ticket, worker)
}

/// The file that `program` resolves to. That is what starts, so a link cannot be switched meanwhile.
fn allowed(config: &Config, program: &Path) -> Option<PathBuf> {
    if config.fakes("process") || !program.is_absolute() {
        return None;
    }
    let resolved = program.canonicalize().ok()?;
    let mut executables = config.executables.iter().filter_map(|path| path.canonicalize().ok());
    executables.find(|executable| *executable == resolved)
}

fn output_of(mut command: Command, program: &str, stop: &StopFlag) -> Outcome<String> {
    let child = register(|| Ok(Running(Mutex::new(Some(command.spawn()?)))))
        .map_err(|error| format!("process: cannot start `{program}`: {error}"))?;
    let (status, output) = child.supervise(stop).map_err(|error| {
        _ = child.clean_up();
        format!("process: cannot read from `{program}`: {error}")
    })?;
    match status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output).into_owned()),
        Some(code) => Err(format!("process: `{program}` exited with status {code}")),
        None => Err(format!("process: `{program}` was ended by a signal")),
    }
}

/// A child until it is reaped, after which its number may pass to another process.
struct Running(Mutex<Option<Child>>);

impl Running {
    fn supervise(&self, stop: &StopFlag) -> io::Result<(ExitStatus, Vec<u8>)> {
        let mut output = Vec::new();
        let pipe = lock(&self.0).as_mut().and_then(|child| child.stdout.take());
        if let Some(pipe) = pipe {
            stop.reader(pipe).take(MAX_TEXT + 1).read_to_end(&mut output)?;
        }
        if output.len() as u64 > MAX_TEXT {
            return Err(io::Error::other(format!("it wrote more than {MAX_TEXT} bytes")));
        }
        loop {
            if let Some(status) = self.try_reap()? {
                return Ok((status, output));
            }
            stop.check()?;
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn try_reap(&self) -> io::Result<Option<ExitStatus>> {
        let mut child = lock(&self.0);
        let status = child.as_mut().ok_or_else(|| io::Error::other("it was killed"))?.try_wait()?;
        child.take_if(|_| status.is_some());
        Ok(status)
    }
}

impl Cleanup for Running {
    fn clean_up(&self) -> Outcome<()> {
        if let Some(mut child) = lock(&self.0).take() {
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            _ = child.kill().and_then(|()| child.wait());
        }
        Ok(())
    }
}
