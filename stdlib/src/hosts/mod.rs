//! The host modules: all that a Cove program can reach outside itself.
//!
//! [`Hosts`] is built from a [`Config`] and stands behind the VM's [`Host`] seam. Every call goes
//! through [`Hosts::call`], which checks the capability and the limits before anything happens.
//! Nothing here blocks the machine's thread for a socket, a pipe, a timer or a child process: the
//! caller gets a ticket, which is answered through [`Host::wake_ups`].

mod cleanup;
mod clock;
mod config;
mod console;
mod data;
mod database;
mod files;
mod http;
mod operations;
mod process;
mod resources;
mod streams;
mod waits;
mod worker;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cove_vm::host::{Data, Host, Operation, Reply, Ticket, WakeUp};

pub use cleanup::{clean_up, end_for_signal, fatal_signal};
pub use config::{Config, Console, Listener, MODULES, Stream};
pub(crate) use operations::{declared_operations, operation_name, operation_names};
pub use streams::{flush_console, hurry_console, take_unfinished_line, write_console, write_error};
pub use waits::wake_idle_machine;

use clock::Clock;
use console::Output;
use data::Outcome;
use database::Database;
use files::Files;
use http::Http;
use operations::{Declaration, OPERATIONS};
use waits::Waits;

/// How the fault starts that ends a run at its deadline.
pub const DEADLINE_PASSED: &str = "execution stopped: deadline";

/// The longest that an idle machine is kept from noticing an interrupt.
const IDLE_PATIENCE: Duration = Duration::from_millis(100);

/// The host modules of one run. Dropping this saves its files, closes its sockets, and ends its
/// threads and child processes.
pub struct Hosts {
    config: Config,
    /// Whether each of [`OPERATIONS`] is granted.
    granted: Vec<bool>,
    calls: Cell<u64>,
    /// The number of the task that is calling.
    task: u64,
    /// Whether the last turn's input was left for this one.
    has_put_off: bool,
    console: Output,
    clock: Clock,
    files: Rc<Files>,
    http: Http,
    database: Database,
    /// Last, because dropping it waits for the threads that dropping the others has told to end.
    waits: Waits,
}

impl Hosts {
    /// The run's time, and so its deadline, starts here.
    pub fn new(config: Config) -> Hosts {
        let console = if config.fakes("console") { &Console::Discarded } else { &config.console };
        Hosts {
            granted: OPERATIONS.iter().map(|operation| config.grants(operation.module())).collect(),
            calls: Cell::new(0),
            task: 0,
            has_put_off: false,
            console: Output::new(console.clone()),
            clock: if config.fakes("clock") { Clock::Fake { now: 0 } } else { Clock::Real },
            files: Files::new(&config),
            http: Http::new(config.fakes("http")),
            database: Database::new(config.fakes("database")),
            waits: Waits::new(),
            config,
        }
    }

    /// Counts the call, or says why it may not happen.
    fn admit(&self, operation: &Declaration, granted: bool) -> Result<(), String> {
        let public_name = operation.public_name();
        if !granted {
            let (name, module) = (public_name.unwrap_or(operation.name), operation.module());
            return Err(format!(
                "`{name}` requires the `{module}` capability, which this run was not granted"
            ));
        }
        if public_name.is_none() {
            return Ok(());
        }
        self.time_left()?;
        if let Some(limit) = self.config.max_host_calls.filter(|limit| self.calls.get() >= *limit) {
            return Err(format!("execution stopped: host-call limit of {limit} exceeded"));
        }
        self.calls.update(|count| count + 1);
        Ok(())
    }

    fn collect(&mut self, wake_ups: &mut Vec<WakeUp>) {
        self.waits.collect(wake_ups);
        // A timeout that rings now may end a task's wait, and what was handed to it would be lost.
        // So input is put off, but never twice in a row.
        self.has_put_off = !wake_ups.is_empty() && !self.has_put_off;
        if !self.has_put_off {
            self.waits.retry(wake_ups);
            self.http.collect(wake_ups);
        }
    }

    /// The time until the deadline, or the fault for having passed it.
    fn time_left(&self) -> Result<Duration, String> {
        let Some(deadline) = self.config.deadline else { return Ok(Duration::MAX) };
        let left = deadline.checked_sub(self.waits.now());
        left.ok_or_else(|| {
            hurry_console();
            deadline_fault(deadline)
        })
    }
}

impl Host for Hosts {
    fn operation(&self, name: &str) -> Option<Operation> {
        let (id, found) = (0..).zip(OPERATIONS).find(|(_, operation)| operation.name == name)?;
        Some(Operation {
            id,
            public_name: found.public_name().map(Into::into),
            effect: found.effect,
        })
    }

    fn call(&mut self, id: u32, arguments: Vec<Data>, task: u64) -> Reply {
        self.task = task;
        let operation = &OPERATIONS[id as usize];
        if let Err(fault) = self.admit(operation, self.granted[id as usize]) {
            return Reply::Fault(fault);
        }
        (operation.run)(self, arguments).unwrap_or_else(|| {
            Reply::Fault(format!("`{}` was given a value of the wrong type", operation.name))
        })
    }

    fn wake_ups(&mut self, idle: bool) -> Vec<WakeUp> {
        let mut wake_ups = Vec::new();
        self.console.begin_turn();
        let time_left = match self.time_left() {
            Ok(time_left) => time_left,
            Err(fault) => {
                // A task that waits for a request first gets the chance to wind up by itself.
                self.http.release_all();
                self.http.collect(&mut wake_ups);
                return if wake_ups.is_empty() { vec![WakeUp::Stop(fault)] } else { wake_ups };
            }
        };
        self.collect(&mut wake_ups);
        if idle && wake_ups.is_empty() {
            streams::send();
            self.waits.wait(time_left.min(IDLE_PATIENCE), &mut wake_ups);
            self.collect(&mut wake_ups);
        }
        wake_ups
    }

    fn abandon(&mut self, ticket: Ticket) {
        self.waits.abandon(ticket);
        self.http.abandon(ticket);
    }

    fn is_timer(&self, ticket: Ticket) -> bool {
        self.waits.is_timer(ticket)
    }

    fn pause(&mut self) {
        self.waits.pause();
    }

    fn resume(&mut self) {
        self.waits.resume();
    }

    fn finish(&mut self, outcome: cove_vm::Outcome) -> cove_vm::Outcome {
        use cove_vm::Outcome::{Exited, Failed, Finished};
        match outcome {
            Finished | Exited(0) => self.files.save().map_or_else(Failed, |()| outcome),
            _ => outcome,
        }
    }

    fn output(&self) -> String {
        self.console.captured().to_owned()
    }
}

pub(crate) fn deadline_fault(deadline: Duration) -> String {
    format!("{DEADLINE_PASSED} of {deadline:?} exceeded")
}

/// `env.get`.
fn variable(config: &Config, name: &str) -> Option<String> {
    if config.fakes("env") { None } else { std::env::var(name).ok() }
}

/// `documents.read`.
fn document(config: &Config, name: &str) -> Outcome<String> {
    let missing = || format!("no document named `{name}`");
    let path = config.package_root.join(format!("documents/{name}.txt"));
    // Only a regular file is a document. Opening a named pipe would wait for a writer.
    if config.fakes("documents") || name.contains('/') || name.contains("..") || !path.is_file() {
        return Err(missing());
    }
    std::fs::read_to_string(path).map_err(|_| missing())
}
