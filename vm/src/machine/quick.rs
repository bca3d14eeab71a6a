//! The quick way to test a condition that makes no calls, as nearly all do.
//!
//! It runs in a small frame of its own and reads the program's variables where they are, so no task
//! is set aside and nothing is copied. If it does anything but finish, it has changed nothing, and the
//! caller then [evaluates](Paused::evaluate) it in full.

use super::fiber::Running;
use super::{Machine, Paused, dispatch};
use crate::code::{Entry, Exit};
use crate::inspect::Frame;
use cove_lang::CheckedSnippet;
use cove_lang::event::Event;
use cove_lang::ir::{Home, InstanceId, Instr, ScopeId};
use cove_lang::types::Type;
use std::mem::MaybeUninit;

const FRAME_WORDS: usize = 64;
const FUEL: i64 = 10_000;

/// A condition that is ready to be tested at one point of one machine's code.
pub struct QuickCondition {
    point: Point,
    function: InstanceId,
    entry: Entry,
    /// Where its arguments are in the frame.
    homes: Vec<Home>,
}

/// The machine; then the instruction, the site and the call within the frame. It is the same wherever
/// the same variables are in the same slots.
type Point = (u64, u64);

impl QuickCondition {
    pub fn is_for_same_point(&self, other: &QuickCondition) -> bool {
        self.point == other.point
    }
}

impl Machine {
    /// That of a live call, and where its frame starts. It asks the compiler nothing.
    #[inline]
    fn point_of(&self, task: u64, depth: u64) -> Option<(Point, usize)> {
        let tasks = &self.context.tasks;
        let owner = tasks.get(task).filter(|owner| owner.is_running())?;
        let at = owner.activations().find(|at| at.depth < depth)?;
        let is_here =
            self.events.is_stopped && task == tasks.current.number && at.frame == owner.frame;
        let stop = is_here.then(|| self.events.stop());
        let (site, level) =
            (stop.and_then(|it| it.site).map_or(0, |site| site + 1), depth - at.depth);
        // These have the variables of the instruction before, which a point does not tell apart.
        let is_late = stop.is_some_and(|it| matches!(it.event, Event::Spawn | Event::Cancel));
        let point = u64::from(at.id()) << 32 | u64::from(site) << 8 | level;
        (site < 1 << 24 && level < 256 && !is_late)
            .then_some(((self.events.machine_id(), point), at.frame))
    }

    /// Whether some code does no more than read and compute.
    fn is_harmless(&self, entry: Entry) -> bool {
        let is_harmless = |instr: &Instr| match *instr {
            Instr::Native { native, .. } => self.bindings.get(native).is_pure,
            Instr::StoreVia { .. } | Instr::Address { .. } | Instr::Advance { .. } => false,
            other => other.call().is_none(),
        };
        let code = self.context.code.compiled_at(entry);
        (code.frame_size as usize) < FRAME_WORDS && code.instrs.iter().all(is_harmless)
    }
}

impl Paused<'_> {
    /// Readies a condition whose variables a frame declares at `scopes`, if it is simple enough.
    pub fn quick_condition(
        &mut self,
        snippet: &CheckedSnippet,
        frame: &Frame,
        scopes: &[ScopeId],
    ) -> Option<QuickCondition> {
        let (function, params, result) = self.callable(snippet.function).ok()?;
        let (inspector, (point, _)) = (self.inspect(), self.point_of(frame.task, frame.depth)?);
        let declared = |&scope: &ScopeId| {
            inspector.resolve(inspector.local(frame, scope)?)?;
            self.context.code.compiled(frame.code).variable(scope)
        };
        let variables: Vec<_> = scopes.iter().map(declared).collect::<Option<_>>()?;
        let fits = result == Type::BOOL && variables.iter().map(|it| (it.ty, true)).eq(params);
        let homes = fits.then(|| variables.iter().map(|it| it.home).collect())?;
        let entry = self.0.load(function);
        self.is_harmless(entry).then_some(QuickCondition { point, function, entry, homes })
    }

    /// Tests the one of `conditions` that is for the point at which a call stands, if there is one.
    #[inline]
    pub fn test_quickly(
        &mut self,
        conditions: &[QuickCondition],
        task: u64,
        depth: u64,
    ) -> Option<bool> {
        let (point, base) = self.point_of(task, depth)?;
        let condition = conditions.iter().find(|it| it.point == point)?;
        let context = &mut self.0.context;
        let entry = context
            .code
            .known_entry(condition.function)
            .filter(|it| it.first == condition.entry.first)?;
        let owner = context.tasks.get_mut(task)?;
        let mut frame = [MaybeUninit::<u64>::uninit(); FRAME_WORDS];
        frame[0].write(context.code.handlers.bottom.as_ptr() as u64);
        for (index, &home) in condition.homes.iter().enumerate() {
            frame[1 + index].write(owner.offset_of(base, home) as u64);
        }
        let stack = std::mem::replace(&mut context.stack_start, owner.stack.as_mut_ptr());
        let (tasks, counts) = (&context.tasks, context.heap.counts());
        let registers = (tasks.current.top(), tasks.current.edge, tasks.fuel, tasks.ticks);
        let polls = tasks.current.polls;
        context.heap.seal_all();
        context.is_evaluating = true;

        // From the whole array, since a return reaches back to the header.
        let fp = frame.as_mut_ptr().wrapping_add(1).cast();
        // SAFETY: it is evaluating, and `self` is not used meanwhile.
        let exit = dispatch::run_apart(&mut unsafe { Running::new(self.0) }, entry.first, fp, FUEL);

        let context = &mut self.0.context;
        (context.is_evaluating, context.heap.seal, context.stack_start) = (false, 0, stack);
        context.heap.set_counts(counts);
        let tasks = &mut context.tasks;
        let top;
        (top, tasks.current.edge, tasks.fuel, tasks.ticks) = registers;
        tasks.current.polls = polls;
        (tasks.current.ip, tasks.current.frame, tasks.current.depth) =
            (top.ip, top.frame, top.depth);
        // SAFETY: the function has returned its result into the slot of its header.
        (exit == Exit::Finished).then(|| unsafe { frame[0].assume_init() } != 0)
    }
}
