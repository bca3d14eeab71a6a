//! A machine: a heap, its tasks, and its own copy of the code.
//!
//! A program and its debugger are two machines that share a [`Runtime`], so neither disturbs the
//! other's counts, allocations or collections, and only one of them is rewound.

use crate::code::CodeTable;
use crate::fault::{Fault, Halt};
use crate::fiber::Fiber;
use crate::heap::{Heap, Object};
use crate::history::History;
use crate::host::{Data, Host};
use crate::interrupt::Interrupt;
use crate::layouts::Layouts;
use crate::native::{Give, Out, Primitive, Primitives, Value};
use crate::probe::Probe;
use crate::tasks::{self, Tasks};
use cove_lang::Program;
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::InstanceId;
use cove_lang::layout::Shape;
use cove_lang::types::{Builtin, Type};
use hashbrown::HashMap;
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

/// What all the machines of a process share.
pub struct Runtime {
    pub program: Rc<RefCell<Program>>,
    pub interrupt: Interrupt,
    primitives: HashMap<&'static str, Primitive>,
}

impl Runtime {
    /// `primitives` are the library's. The VM adds those of tasks.
    pub fn new(program: Program, primitives: &[Primitives]) -> Rc<Runtime> {
        let tables = primitives.iter().chain([&tasks::PRIMITIVES]);
        Rc::new(Runtime {
            program: Rc::new(RefCell::new(program)),
            interrupt: Interrupt::default(),
            primitives: tables.flat_map(|table| table.iter().copied()).collect(),
        })
    }

    pub fn primitive(&self, name: &str) -> Option<Primitive> {
        self.primitives.get(name).copied()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Collect after every allocation, so that a missed root shows at once.
    pub stress_gc: bool,
    /// Lets tasks also switch at any spawn, lock, await or host call, the same way each time.
    pub schedule_seed: Option<u64>,
    pub max_tasks: Option<u64>,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The entry returned anything but an `Err`.
    Finished,
    /// The entry returned an `Err`, which renders as this; or a write failed as the run ended.
    Failed(String),
    Faulted(Rc<Fault>),
    Exited(i32),
    /// By Ctrl-C, with no debugger to stop in; or by [`Machine::abort`].
    Interrupted,
}

#[derive(Clone, Copy, Debug)]
pub struct Stats {
    pub instructions: u64,
    pub allocations: u64,
    pub allocated_words: u64,
    pub collections: u64,
    pub heap_words: u64,
    pub host_calls: u64,
    pub tasks_spawned: u64,
}

/// All of a machine that a checkpoint copies, besides the heap.
#[derive(Clone)]
pub(crate) struct State {
    pub tasks: Tasks,
    pub version: Version,
    /// How many times the scheduler has chosen a task. Wake-ups are logged by it.
    pub turn: u64,
    pub log_position: usize,
    pub host_calls: u64,
    pub random: u64,
}

impl State {
    fn new(runtime: &Runtime, options: Options) -> State {
        State {
            tasks: Tasks::idle(tasks::MAIN),
            version: runtime.program.borrow().version(),
            turn: 0,
            log_position: 0,
            host_calls: 0,
            random: options.schedule_seed.unwrap_or(0),
        }
    }
}

/// It lives in a `Box` and must stay there, because its coroutine and its watcher point at it.
pub struct Machine {
    /// First, so that a suspended coroutine unwinds while the rest is whole.
    pub(crate) fiber: Fiber,
    pub heap: Heap,
    /// Not inline, because a primitive is lent both these and, mutably, the machine.
    pub layouts: Rc<Layouts>,
    pub runtime: Rc<Runtime>,
    pub options: Options,
    /// The runtime's, kept where every event can look at it cheaply.
    pub(crate) interrupt: Interrupt,
    /// For the library's primitives to keep what they need.
    pub context: Option<Rc<dyn Any>>,
    pub(crate) host: Box<dyn Host>,
    pub(crate) code: CodeTable,
    pub(crate) state: State,
    /// The current task's stack, where the dispatch loop can reach it quickly.
    pub(crate) stack_start: *mut u64,
    pub(crate) stack_end: *mut u64,
    pub(crate) probe: Probe,
    pub(crate) history: History,
    /// Where an interpolated string is put together.
    pub(crate) scratch: String,
    pub(crate) collections: u64,
}

impl Machine {
    /// A machine with nothing to run until it is started.
    pub fn new(
        runtime: &Rc<Runtime>,
        host: Box<dyn Host>,
        options: Options,
    ) -> std::io::Result<Box<Machine>> {
        let mut home = Box::new_uninit();
        let machine = Machine {
            fiber: Fiber::new(home.as_mut_ptr())?,
            heap: Heap::new(options.stress_gc)?,
            layouts: Rc::new(Layouts::new(runtime.program.clone())),
            runtime: runtime.clone(),
            options,
            interrupt: runtime.interrupt.clone(),
            context: None,
            host,
            code: CodeTable::new(runtime.program.clone()),
            state: State::new(runtime, options),
            stack_start: std::ptr::null_mut(),
            stack_end: std::ptr::null_mut(),
            probe: Probe::default(),
            history: History::default(),
            scratch: String::new(),
            collections: 0,
        };
        Ok(Box::write(home, machine))
    }

    /// Makes a call of `entry` the main task, once the last run has ended. Nothing runs yet.
    /// Each argument comes with the type of its parameter.
    pub fn start(&mut self, entry: InstanceId, arguments: Vec<(Type, Data)>) {
        let mut words = Vec::new();
        let give = |(ty, data): (Type, Data)| {
            let (layout, start) = (self.layouts.get(ty), words.len());
            words.resize(start + layout.words as usize, 0);
            data.give(&mut Out {
                heap: &mut self.heap,
                layouts: &self.layouts,
                layout,
                words: &mut words[start..],
            })
        };
        let built: Result<(), Halt> = arguments.into_iter().try_for_each(give);
        self.start_with_words(entry, &words);
        if let Err(halt) = built {
            self.state.tasks.current.clear_frames();
            self.halt(halt);
        }
    }

    pub(crate) fn start_with_words(&mut self, entry: InstanceId, arguments: &[u64]) {
        self.state.tasks.reset();
        self.leave_room_for_variables();
        self.begin_main(entry, arguments);
        let program = self.runtime.program.borrow();
        let routine = &program.lowered.routines[program.lowered.instances[entry].routine];
        self.state.tasks.current.is_async = program.defs.functions[routine.function].is_async;
        drop(program);
        self.probe.moved();
        self.restart_history();
    }

    /// Makes the machine as it was when new, but with the latest version of the program.
    pub fn reset(&mut self, host: Box<dyn Host>) {
        self.rest();
        (self.host, self.state) = (host, State::new(&self.runtime, self.options));
        self.probe.moved();
        self.probe.start_again();
        self.heap.collect(&self.layouts, |_| {});
        self.heap.set_counts(Default::default());
        self.history.is_resting = false;
        self.adopt_version();
    }

    /// An instance as a value of a function type.
    pub fn function_value(&mut self, instance: InstanceId) -> Result<Object, Halt> {
        self.load(instance);
        self.heap.new_closure(Type::UNIT, instance.0, &[])
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.state.tasks.outcome.as_ref()
    }

    /// A run that would end well fails if its host cannot save what it wrote.
    pub(crate) fn finish_host(&mut self) {
        if let Some(Outcome::Finished | Outcome::Exited(0)) = self.outcome()
            && let Err(loss) = self.host.finish()
        {
            self.state.tasks.outcome = Some(Outcome::Failed(loss));
        }
    }

    /// What the entry returned, once it has. An `async` entry's task has been opened.
    pub fn result(&self) -> Option<Value<'_>> {
        let value = self.state.tasks.current.result(&self.layouts)?;
        Some(match value.layout.shape {
            Shape::Task(_) if self.state.tasks.current.is_async => {
                Value::inside(&self.layouts, value.get())
            }
            _ => value,
        })
    }

    /// What an `Err` holds, if `value` is one.
    pub fn error_in<'a>(&'a self, value: Value<'a>) -> Option<Value<'a>> {
        let Shape::Enum(choice) = &value.layout.shape else { return None };
        let builtin = self.runtime.program.borrow().types.as_builtin(value.layout.ty)?.0;
        let error = (builtin == Builtin::Result && value.words[0] == 1)
            .then(|| &choice.cases[1].payload[0])?;
        Some(Value::within(&self.layouts, error.ty, value.words, error.offset as usize))
    }

    pub fn stats(&self) -> Stats {
        Stats {
            instructions: self.state.tasks.executed(),
            allocations: self.heap.allocations,
            allocated_words: self.heap.words_allocated(),
            collections: self.collections,
            heap_words: self.heap.words_in_use() as u64,
            host_calls: self.state.host_calls,
            tasks_spawned: self.state.tasks.spawned(),
        }
    }

    /// What the program has written, if its console is captured.
    pub fn output(&self) -> String {
        self.host.output()
    }

    pub(crate) fn find_stack(&mut self) {
        let stack = self.state.tasks.current.stack.as_mut_ptr_range();
        (self.stack_start, self.stack_end) = (stack.start, stack.end);
    }

    pub(crate) fn collect(&mut self) {
        self.collections += 1;
        self.probe.forget_last_errand();
        let Machine { heap, layouts, code, state, probe, .. } = self;
        let fits = heap.collect(layouts, |tracer| {
            state.tasks.trace(code, tracer);
            probe.trace(code, tracer);
        });
        if !fits && self.state.tasks.current.is_running() {
            self.halt(Halt::out_of_memory());
        }
        self.notify_between(Event::Collection, self.heap.words_in_use() as u64);
    }
}
