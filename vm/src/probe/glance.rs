//! The quick way to evaluate a condition that makes no calls, as nearly all do.
//!
//! It runs in a small frame of its own and reads the program's variables where they are, so no task
//! is set aside and nothing is copied. If it does anything but finish, the glance is off and has
//! changed nothing; the caller then evaluates it [in full](Machine::evaluate).

use crate::Machine;
use crate::code::cell_at;
use crate::dispatch::{self, BOTTOM, Exit};
use cove_lang::event::Event;
use cove_lang::ir::{Home, InstanceId, Instr};
use cove_lang::types::Type;
use std::mem::MaybeUninit;

const FRAME_WORDS: usize = 64;
const FUEL: i64 = 10_000;

/// A live call, found without asking the compiler anything.
#[derive(Clone, Copy)]
pub struct Footing {
    /// The same wherever the same variables are in the same slots.
    pub point: u64,
    task: u64,
    base: usize,
}

impl Machine {
    #[inline]
    pub fn footing(&self, task: u64, depth: u64) -> Option<Footing> {
        let owner = self.state.tasks.get(task).filter(|owner| owner.is_running())?;
        let mut at = owner.top();
        while at.depth >= depth && !at.is_bottom() {
            at = at.caller(&owner.stack);
        }
        let is_here =
            self.probe.is_stopped && task == self.current_task() && at.frame == owner.frame;
        let site = self.probe.stop().site.filter(|_| is_here).map_or(0, |site| site + 1);
        let level = depth.checked_sub(at.depth).filter(|&level| level < 256 && !at.is_bottom())?;
        let point = u64::from(at.id()) << 32 | u64::from(site) << 8 | level;
        // These have the variables of the instruction before, which `point` does not tell apart.
        let is_late = is_here && matches!(self.probe.stop().event, Event::Spawn | Event::Cancel);
        let is_known = site < 1 << 24 && !is_late;
        is_known.then_some(Footing { point, task, base: at.frame })
    }

    /// Whether a function's code does no more than read and compute.
    pub fn can_glance(&mut self, function: InstanceId) -> bool {
        let entry = self.load(function);
        let code = &self.code.loaded[self.code.locate(cell_at(entry.first).id).0 as usize].code;
        let is_harmless = |instr: &Instr| match *instr {
            Instr::Native { native, .. } => {
                let signature = &self.code.binding(native).signature;
                let is_of_tasks =
                    crate::tasks::PRIMITIVES.iter().any(|(name, _)| **name == *signature.name);
                signature.operation.is_none() && !is_of_tasks && !signature.name.starts_with("std.")
            }
            Instr::StoreVia { .. } | Instr::Address { .. } | Instr::Advance { .. } => false,
            other => other.call().is_none(),
        };
        (code.frame_size as usize) < FRAME_WORDS && code.instrs.iter().all(is_harmless)
    }

    /// The one word that `function` gives. It has passed [`Machine::can_glance`] at this version,
    /// and takes the variables at `homes` as `var` parameters.
    #[inline]
    pub fn glance(
        &mut self,
        function: InstanceId,
        at: Footing,
        homes: &[(Home, Type)],
    ) -> Option<u64> {
        let entry = self.code.entry(function);
        if entry.frame_size as usize >= FRAME_WORDS {
            return None;
        }
        let owner = self.state.tasks.get_mut(at.task)?;
        let mut frame = [MaybeUninit::<u64>::uninit(); FRAME_WORDS];
        frame[0].write(&raw const BOTTOM[0] as u64);
        for (index, &(home, _)) in homes.iter().enumerate() {
            frame[1 + index].write(owner.offset_of(at.base, home) as u64);
        }
        let stack = std::mem::replace(&mut self.stack_start, owner.stack.as_mut_ptr());
        let (tasks, counts) = (&self.state.tasks, self.heap.counts());
        let registers = (tasks.current.top(), tasks.current.edge, tasks.fuel, tasks.ticks);
        self.heap.seal_all();
        self.probe.is_evaluating = true;

        // From the whole array, since a return reaches back to the header.
        let fp = frame.as_mut_ptr().wrapping_add(1).cast();
        let exit = dispatch::run_apart(self, entry.first, fp, FUEL);

        (self.probe.is_evaluating, self.heap.seal, self.stack_start) = (false, 0, stack);
        self.heap.set_counts(counts);
        let tasks = &mut self.state.tasks;
        let top;
        (top, tasks.current.edge, tasks.fuel, tasks.ticks) = registers;
        (tasks.current.ip, tasks.current.frame, tasks.current.depth) =
            (top.cell, top.frame, top.depth);
        // SAFETY: the function has returned its result into the slot of its header.
        (exit == Exit::Finished).then(|| unsafe { frame[0].assume_init() })
    }

    pub(crate) fn is_glancing(&self) -> bool {
        self.probe.is_evaluating && self.probe.evaluation.is_none()
    }
}
