//! A host that passes everything on to the real one, and writes down what crossed.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cove_lang::defs::{FunctionId, Origin};
use cove_lang::{PackageSources, Program};
use cove_vm::Outcome;
use cove_vm::host::{Data, Host, Operation, Progress, Reply, Ticket, WakeUp, is_evaluation};

use super::blocks::write_start;
use super::entries::{Encoder, Ending, Entries, Head, Header};
use super::tape::{Tape, create};
use crate::Plan;
use crate::hosts::{Hosts, declared_operations, fatal_signal};

/// How long an entry may wait in memory, and so about the most that a killed run loses.
const STALE: Duration = Duration::from_millis(250);

/// The record of one run, so far.
pub(crate) struct Take {
    subject: Subject,
    tape: Tape,
    /// A task, and how many meetings it has had since the last entry.
    meetings: (u64, u64),
    /// When the entries that have yet to be sent were first seen.
    unsent_since: Option<Instant>,
    /// Why the host has stopped the run, if it has.
    stop: Option<String>,
    /// Whether the last entry is an `End`.
    has_ended: bool,
    /// Whether a debugger changed the run before it first ended, if either has happened.
    stops_short: Option<bool>,
}

/// What is run.
struct Subject {
    entry: FunctionId,
    arguments: Vec<Data>,
    sources: PackageSources,
    max_tasks: Option<u64>,
    deadline: Option<Duration>,
    has_polls: bool,
}

impl Subject {
    /// What a file has before its entries.
    fn start(&self, program: &Program) -> io::Result<Vec<u8>> {
        let file = |&id| (program.sources[id].name.clone(), program.sources[id].text.to_string());
        let modules = self.sources.modules.iter();
        let function = &program.defs.functions[self.entry];
        let (mut header, mut start) = (Encoder::default(), Vec::new());
        header.put(&Header {
            modules: modules
                .map(|it| (it.name.to_string(), it.files.iter().map(file).collect()))
                .collect(),
            module: program.defs.modules[function.module].name.to_string(),
            function: function.name.to_string(),
            is_test: function.is_test,
            max_tasks: self.max_tasks,
            deadline: self.deadline,
            has_polls: self.has_polls,
            operations: declared_operations().map(String::from).collect(),
        });
        header.list(&self.arguments);
        write_start(&mut start, &header.0).map(|()| start)
    }
}

impl Take {
    /// It goes to `file`, or else is private. An entry of the library's cannot be recorded.
    pub fn begin(plan: &Plan, program: &mut Program, file: Option<&Path>) -> Option<Take> {
        let Origin::User(package) = program.origin(plan.entry) else { return None };
        let subject = Subject {
            entry: plan.entry,
            arguments: plan.arguments.clone(),
            sources: program.package_sources.get(&package)?.clone(),
            max_tasks: plan.options.max_tasks,
            deadline: plan.hosts.deadline,
            has_polls: program.has_polls(plan.entry),
        };
        let tape = match file {
            Some(file) => Tape::to_file(file, &subject.start(program).ok()?),
            None => Tape::private(),
        };
        Some(Take {
            subject,
            tape,
            meetings: (0, 0),
            unsent_since: None,
            stop: None,
            has_ended: false,
            stops_short: None,
        })
    }

    /// Writes the run so far to a file. Gives why that stops short of the present, if it does.
    pub fn save(&mut self, program: &Program, name: &Path) -> io::Result<Option<String>> {
        self.flush();
        self.write_meetings();
        let mut file = create(name)?;
        io::Write::write_all(&mut file, &self.subject.start(program)?)?;
        self.tape.copy_to(&mut file)?;
        let changed = || "the debugger changed the run".to_string();
        Ok(self.tape.failure().cloned().or((self.stops_short == Some(true)).then(changed)))
    }

    /// All that has been written so far, or why that is not the whole run.
    pub(super) fn entries(&mut self) -> Result<Entries, String> {
        self.write_meetings();
        Ok(Entries::new(self.tape.blocks()?, declared_operations().map(Some).collect()))
    }

    /// Starts an entry.
    #[inline]
    fn write(&mut self, head: Head) -> &mut Encoder {
        self.write_meetings();
        self.tape.send_if_full();
        self.tape.buffer.put(&head);
        &mut self.tape.buffer
    }

    #[inline]
    fn write_meetings(&mut self) {
        if let (task, count @ 1..) = self.meetings {
            self.meetings.1 = 0;
            self.write(Head::Meetings { task, count });
        }
    }

    /// Sends what has waited for `patience`.
    #[inline]
    fn send_after(&mut self, patience: Duration) {
        let has_news = self.meetings.1 > 0 || !self.tape.buffer.0.is_empty();
        if has_news
            && !self.tape.is_private()
            && self.unsent_since.get_or_insert_with(Instant::now).elapsed() >= patience
        {
            self.write_meetings();
            self.tape.send();
            self.unsent_since = None;
        }
    }

    fn end(&mut self, ending: Ending) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.write(Head::End(ending));
            self.stops_short.get_or_insert(false);
        }
        self.flush();
    }

    /// A debugger may never let a run finish that its host has stopped, so that ending is written here.
    fn flush(&mut self) {
        if let Some(message) = self.stop.take() {
            return self.end(Ending::Stopped(message));
        }
        if !self.tape.is_private() {
            self.send_after(Duration::ZERO);
            self.tape.wait();
        }
    }
}

pub(crate) struct Recorder {
    pub hosts: Hosts,
    pub take: Rc<RefCell<Take>>,
}

impl Host for Recorder {
    fn operation(&self, name: &str) -> Option<Operation> {
        self.hosts.operation(name)
    }

    fn call(&mut self, operation: u32, arguments: Vec<Data>, task: u64) -> Reply {
        if is_evaluation(task) {
            return self.hosts.call(operation, arguments, task);
        }
        let take = &mut *self.take.borrow_mut();
        let entry = take.write(Head::Call { task, operation });
        entry.list(&arguments);
        let reply = self.hosts.call(operation, arguments, task);
        entry.reply(&reply);
        reply
    }

    fn wake_ups(&mut self, idle: bool) -> Vec<WakeUp> {
        let (wake_ups, take) = (self.hosts.wake_ups(idle), &mut *self.take.borrow_mut());
        for wake_up in &wake_ups {
            match wake_up {
                WakeUp::Answer(ticket, answer) => take.write(Head::Answer(*ticket)).value(answer),
                WakeUp::Stop(message) => take.stop = Some(message.clone()),
                WakeUp::End(_) | WakeUp::Cue(..) => {}
            }
        }
        take.send_after(STALE);
        wake_ups
    }

    fn hear(&mut self, progress: Progress) {
        let take = &mut *self.take.borrow_mut();
        match progress {
            Progress::Meetings { task, count } => {
                if task != take.meetings.0 {
                    take.write_meetings();
                }
                take.meetings = (task, take.meetings.1 + count);
            }
            Progress::Polls { task, count } => _ = take.write(Head::Polls { task, count }),
            Progress::Changed { meetings } => {
                take.write(Head::Changed(meetings));
                take.has_ended = false;
                take.stops_short.get_or_insert(true);
            }
        }
    }

    fn abandon(&mut self, ticket: Ticket) {
        self.hosts.abandon(ticket);
    }

    fn is_timer(&self, ticket: Ticket) -> bool {
        self.hosts.is_timer(ticket)
    }

    fn pause(&mut self) {
        self.hosts.pause();
        self.take.borrow_mut().flush();
    }

    fn resume(&mut self) {
        self.hosts.resume();
    }

    fn finish(&mut self, outcome: Outcome) -> Outcome {
        let (settled, take) = (self.hosts.finish(outcome.clone()), &mut *self.take.borrow_mut());
        let ending = match (take.stop.take(), Ending::of(&outcome), Ending::of(&settled)) {
            (Some(message), ..) => Ending::Stopped(message),
            (_, Ending::Finished | Ending::Exited(_), Ending::Failed(loss)) => {
                Ending::Unsaved(loss)
            }
            (.., ending) => ending,
        };
        take.end(ending);
        settled
    }

    fn output(&self) -> String {
        self.hosts.output()
    }
}

impl Ending {
    pub fn of(outcome: &Outcome) -> Ending {
        match outcome {
            Outcome::Finished => Ending::Finished,
            Outcome::Failed(message) => Ending::Failed(message.clone()),
            Outcome::Faulted(fault) => Ending::Faulted(fault.message.clone()),
            Outcome::Exited(status) => Ending::Exited(*status),
            Outcome::Interrupted => Ending::Interrupted(fatal_signal().unwrap_or(0)),
        }
    }
}
