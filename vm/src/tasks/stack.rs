//! A task's stack: growing it, walking its frames, and showing the collector its references.

use super::{Duty, Phase, Status, Task, Tasks};
use crate::code::{CodeTable, Entry, Instruction};
use crate::fault::Halt;
use crate::heap::Tracer;
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::ir::Home;
use cove_lang::layout::Shape;
use cove_lang::types::Type;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// 128 MiB for each task.
const STACK_LIMIT_WORDS: usize = 1 << 24;
/// 1 GiB for all the tasks of a run together.
const ALL_STACKS_LIMIT_WORDS: usize = 1 << 27;

#[derive(Default)]
pub(crate) struct Stack {
    words: Vec<u64>,
    /// How much a copy needs. Set just before one is made.
    pub in_use: std::cell::Cell<usize>,
}

impl Clone for Stack {
    /// Leaves out what a deep recursion has left behind: untouched zeros cost nothing.
    fn clone(&self) -> Stack {
        let (mut words, in_use) =
            (vec![0; self.words.len()], self.in_use.get().min(self.words.len()));
        words[..in_use].copy_from_slice(&self.words[..in_use]);
        Stack { words, in_use: self.in_use.clone() }
    }
}

impl Deref for Stack {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.words
    }
}

impl DerefMut for Stack {
    fn deref_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }
}

/// A variable, or a field of one: words in a task's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub task: u64,
    pub offset: usize,
    pub ty: Type,
}

/// A frame on the stack. It may stand for several calls, or none that can be seen.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub ip: *const Instruction,
    pub frame: usize,
    pub depth: u64,
}

/// Where a task was spawned.
pub(crate) struct Origin {
    pub task: u64,
    /// The instructions at which its parent stood, innermost first.
    pub instructions: Vec<u32>,
    pub outer: Option<Rc<Origin>>,
}

impl Activation {
    pub fn id(self) -> u32 {
        Instruction::at(self.ip).id
    }

    /// The frame that called this one. The bottom of the stack counts as one.
    pub fn caller(self, stack: &[u64]) -> Activation {
        let ip = stack[self.frame - 1] as *const Instruction;
        let call = Instruction::at(ip).call_site();
        Activation {
            ip,
            frame: self.frame - usize::from(call.args.start),
            depth: self.depth - u64::from(call.depth),
        }
    }

    pub fn is_bottom(self) -> bool {
        self.id() == Instruction::NO_ID
    }
}

impl Task {
    /// Makes the stack at least `words` long.
    pub fn reserve(&mut self, words: usize) -> Result<(), Halt> {
        if words > STACK_LIMIT_WORDS {
            return Err(Halt::fault(format!(
                "the call stack is exhausted, {} calls deep",
                self.depth
            )));
        }
        if words > self.stack.len() {
            let length = words.max(2 * self.stack.len()).min(STACK_LIMIT_WORDS);
            let more = length - self.stack.len();
            self.stack.words.try_reserve_exact(more).map_err(|_| Halt::out_of_memory())?;
            self.stack.words.resize(length, 0);
        }
        Ok(())
    }

    /// Where a variable of the frame at `base` lies in the stack.
    #[inline]
    pub fn offset_of(&self, base: usize, home: Home) -> usize {
        match home {
            Home::Slot(slot) => base + usize::from(slot),
            Home::Via { address, offset } => {
                self.stack[base + usize::from(address)] as usize + usize::from(offset)
            }
        }
    }

    /// Sets up the first frame.
    pub(super) fn begin(
        &mut self,
        code: &CodeTable,
        entry: Entry,
        arguments: &[u64],
    ) -> Result<(), Halt> {
        let frame = self.base + 1;
        self.reserve(frame + arguments.len().max(entry.frame_size as usize))?;
        self.stack[frame - 1] = code.handlers.bottom.as_ptr() as u64;
        self.stack[frame..frame + arguments.len()].copy_from_slice(arguments);
        (self.ip, self.frame, self.result_type, self.phase) =
            (entry.first, frame, code.compiled_at(entry).result, Phase::Running);
        Ok(())
    }

    pub fn top(&self) -> Activation {
        Activation { ip: self.ip, frame: self.frame, depth: self.depth }
    }

    /// Innermost first.
    pub fn activations(&self) -> impl Iterator<Item = Activation> {
        let real = |activation: Activation| (!activation.is_bottom()).then_some(activation);
        std::iter::successors(real(self.top()), move |it| real(it.caller(&self.stack)))
    }

    /// What the task returned, if it has.
    pub fn result<'a>(&'a self, layouts: &'a Layouts) -> Option<Value<'a>> {
        matches!(self.phase, Phase::Ended(Status::Finished))
            .then(|| Value::within(layouts, self.result_type, &self.stack, self.base))
    }

    /// The slots of a frame that hold references now. `executed` is this task's instruction count.
    pub fn references(
        &self,
        code: &CodeTable,
        at: Activation,
        executed: u64,
    ) -> (Rc<[u16]>, usize) {
        let (owner, pc) = code.locate(at.id());
        let loaded = &code.loaded[owner as usize];
        let callee_is_gone = matches!(&self.phase, Phase::Unwinding(progress) if progress.at_call);
        if at.frame != self.frame || callee_is_gone {
            // The call has destroyed its own arguments.
            let (slots, header) =
                (loaded.references(pc, None), Instruction::at(at.ip).call_site().args.start - 1);
            let count = slots.partition_point(|&slot| slot < header);
            return (slots, count);
        }
        let arrived = self.is_running() && self.edge.arrival == executed && executed > 0;
        let from = arrived.then(|| code.locate(self.edge.from)).filter(|&(other, from)| {
            let instr = loaded.code.instrs.get(from as usize).filter(|_| other == owner);
            instr.is_some_and(|it| {
                it.call().is_none() && (it.falls_through() || it.target().is_some())
            })
        });
        let slots = loaded.references(pc, from.map(|(_, from)| from));
        let count = slots.len();
        (slots, count)
    }

    fn each_root(
        &mut self,
        code: &CodeTable,
        layouts: &Layouts,
        executed: u64,
        visit: &mut impl FnMut(&mut u64),
    ) {
        let mut at = self.top();
        let mut last = None;
        while !at.is_bottom() {
            // A deep stack is mostly the same call over and over.
            let (slots, count) = match last.take() {
                Some((ip, known)) if ip == at.ip => known,
                _ => self.references(code, at, executed),
            };
            slots[..count]
                .iter()
                .for_each(|&slot| visit(&mut self.stack[at.frame + usize::from(slot)]));
            last = (at.frame != self.frame).then_some((at.ip, (slots, count)));
            at = at.caller(&self.stack);
        }
        let result = self.result(layouts).map(|_| (self.result_type, self.base));
        for (ty, offset) in self.outer_variables.iter().map(|it| (it.ty, it.offset)).chain(result) {
            layouts
                .get(ty)
                .references
                .iter()
                .for_each(|&at| visit(&mut self.stack[offset + at as usize]));
        }
        visit(&mut self.handle);
        visit(&mut self.unlocked);
        for cleanup in &mut self.cleanups {
            match &mut cleanup.duty {
                Duty::Scope(children) => children.handles.iter_mut().for_each(&mut *visit),
                Duty::Lock { cell, .. } => visit(cell),
                Duty::Guard(_) => {}
            }
        }
    }
}

impl Tasks {
    /// Refuses to let the stacks take so many more words, if that is too much for them all.
    pub fn check_stack_room(&self, more: usize) -> Result<(), Halt> {
        if more > 0 && self.others_words + self.current.stack.len() + more > ALL_STACKS_LIMIT_WORDS
        {
            let count = self.others.len() + 1;
            return Err(Halt::fault(format!(
                "the call stacks of {count} tasks have no memory left"
            )));
        }
        Ok(())
    }

    pub fn read<'a>(&'a self, layouts: &'a Layouts, variable: Variable) -> Option<Value<'a>> {
        Some(Value::within(layouts, variable.ty, &self.get(variable.task)?.stack, variable.offset))
    }

    /// What the current task has returned, if it has. An `async` entry's task has been opened.
    pub fn result<'a>(&'a self, layouts: &'a Layouts) -> Option<Value<'a>> {
        let value = self.current.result(layouts)?;
        Some(match value.layout.shape {
            Shape::Task(_) if self.current.is_async => Value::inside(layouts, value.get()),
            _ => value,
        })
    }

    /// Adds a task to the others.
    pub(super) fn set_aside(&mut self, task: Box<Task>) {
        self.others_words += task.stack.len();
        self.others.insert(task.number, task);
    }

    /// Removes one of the others.
    pub(super) fn take_up(&mut self, number: u64) -> Option<Box<Task>> {
        let task = self.others.remove(&number)?;
        // A debugger may have grown its stack meanwhile.
        self.others_words = self.others_words.saturating_sub(task.stack.len());
        Some(task)
    }

    /// How many instructions a task has run.
    pub fn executed_by(&self, task: &Task) -> u64 {
        if task.number == self.current.number {
            self.executed_by_current()
        } else {
            task.tally.instructions
        }
    }

    /// Visits every word of the tasks that is a reference.
    pub fn each_root(
        &mut self,
        code: &CodeTable,
        layouts: &Layouts,
        mut visit: impl FnMut(&mut u64),
    ) {
        let executed = self.executed_by_current();
        self.current.each_root(code, layouts, executed, &mut visit);
        for task in self.others.values_mut() {
            task.each_root(code, layouts, task.tally.instructions, &mut visit);
        }
    }

    pub fn trace(&mut self, code: &CodeTable, tracer: &mut Tracer) {
        self.each_root(code, tracer.layouts, |root| tracer.root(root));
        // A frame takes time to walk, even if it has no references.
        let others = self.others.values().map(|task| task.frame + size_of::<Task>() / 8);
        tracer.charge((self.current.frame + others.sum::<usize>()) / 2);
    }

    /// The part of each stack that holds frames or variables.
    pub fn stacks_in_use(&self, code: &CodeTable) -> impl Iterator<Item = &[u64]> {
        self.others.values().map(|task| &**task).chain([&self.current]).map(|task| {
            let width = task.activations().next().map_or(u16::MAX.into(), |top| {
                code.compiled(code.locate(top.id()).0).frame_size as usize
            });
            task.stack.in_use.set((task.frame + width).min(task.stack.len()));
            &task.stack[..task.stack.in_use.get()]
        })
    }

    /// Readies the stacks for being cloned, and gives about how many bytes that will take.
    pub fn measure(&self, code: &CodeTable) -> usize {
        self.stacks_in_use(code).map(|words| size_of::<Task>() + size_of_val(words)).sum()
    }
}
