//! Inlining: which bodies are worth it, and walking one in place of a call.
//!
//! An inlined body keeps its own scope, sites and variables, so a debugger sees it as a frame.

use super::builder::{Builder, Value};
use super::calls::Arg;
use super::frames::Frame;
use crate::defs::FunctionId;
use crate::hir::{Callee, Expr, ExprKind, Part};
use crate::ir::graph::{BlockId, NodeKind};
use crate::ir::*;
use crate::layout::object;
use crate::types::Type;

/// The fault after an expression of type `Never`.
pub(super) const UNREACHABLE: &str = "control reached code that cannot run";

/// How many bodies may lie inside one another.
pub(super) const MAX_DEPTH: usize = 8;

// Sizes count expressions.
/// No larger than the call itself.
const TINY: u32 = 16;
const SMALL: u32 = 32;
/// For a call in a loop, and for a builtin.
const MEDIUM: u32 = 64;
/// For a function that takes a known function, and for that function.
const LARGE: u32 = 250;
/// How much one piece of code may inline before only tiny bodies are, and then none.
const USER_BUDGET: u32 = 1500;
const LIBRARY_BUDGET: u32 = 300;
const HARD_BUDGET: u32 = 100_000;

/// A library function is checked at its first use, so its length in bytes is the first guess at its size.
const BYTES_PER_EXPRESSION: u32 = 24;

impl Builder<'_> {
    pub fn worth_inlining(&mut self, instance: InstanceId, args: &[Arg]) -> Option<Frame> {
        let is_function = |arg: &Arg| match arg {
            Arg::Value(Expr { kind: ExprKind::Local(id), .. }) => {
                self.frame.locals[id].function.is_some()
            }
            Arg::Value(value) => matches!(value.kind, ExprKind::Lambda(_) | ExprKind::Function(..)),
            Arg::Place(place) => place.function.is_some(),
            _ => false,
        };
        let in_loop = self.frames().any(|frame| !frame.loops.is_empty());
        let limit = match self.program.routine(instance).visibility {
            Visibility::Library if args.iter().any(is_function) => LARGE,
            Visibility::Hidden => MEDIUM,
            _ if in_loop => MEDIUM,
            // Most of a library's code runs once or twice, so compiling it is what takes the time.
            Visibility::Library => TINY,
            Visibility::User => SMALL,
        };
        self.candidate(instance, limit)
    }

    pub fn worth_inlining_callback(&mut self, instance: InstanceId) -> Option<Frame> {
        self.candidate(instance, LARGE)
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.callers.iter().chain([&self.frame])
    }

    /// Whether this is the program's own code, or is inlined into that.
    pub fn is_in_user_code(&self) -> bool {
        self.frames().any(|frame| frame.visibility == Visibility::User)
    }

    fn candidate(&mut self, instance: InstanceId, limit: u32) -> Option<Frame> {
        let budget = if self.is_in_user_code() { USER_BUDGET } else { LIBRARY_BUDGET };
        let limit = if self.inlined < budget { limit } else { TINY };
        let routine = self.program.routine(instance);
        let function = &self.program.defs.functions[routine.function];
        let allowed = self.program.lowered.optimise || routine.visibility == Visibility::Hidden;
        let is_library = routine.lambda.is_none() && routine.visibility == Visibility::Library;
        let short =
            !is_library || function.span.end - function.span.start <= limit * BYTES_PER_EXPRESSION;
        let room =
            self.callers.len() < MAX_DEPTH && self.inlined < HARD_BUDGET && self.top < u16::MAX / 2;
        // A function is inlined into itself once.
        let recursive = self.frames().skip(1).any(|frame| frame.instance == instance);
        if !(allowed && short && room && function.has_body) || recursive {
            return None;
        }
        let frame = Frame::new(self.program, instance, self.version).ok()?;
        let size = self.size(&frame);
        (size <= limit && !frame.is_async).then(|| {
            self.inlined += size;
            frame
        })
    }

    /// Counts the expressions of a body. One that needs a real frame is endless.
    fn size(&mut self, frame: &Frame) -> u32 {
        let key = (frame.routine.function, frame.version, frame.closure);
        if let Some(&size) = self.program.lowered.sizes.get(&key) {
            return size;
        }
        let mut size = 0u32;
        Part::Block(frame.block(&frame.body)).walk(&mut |part| {
            let Part::Expr(expr) = part else { return };
            let unwinds = matches!(expr.kind, ExprKind::Call(Callee::Function(id, _), _) if self.program.marks_frame(id));
            size = if unwinds { u32::MAX } else { size.saturating_add(1) };
        });
        self.program.lowered.sizes.insert(key, size);
        size
    }

    /// Lowers the body of `frame` as a call. `closure` is the function as a value, if it is one.
    pub fn inline(
        &mut self,
        mut frame: Frame,
        parameters: &[(Type, bool)],
        args: &[Arg],
        closure: Option<Value>,
        out: Value,
    ) {
        // A debugger may write the parameters of the user's code, so those are copies.
        let is_user = frame.visibility == Visibility::User;
        let in_place = if is_user { 0 } else { args.len() };
        let arguments = self.arguments(Some(frame.instance), parameters, args, in_place);
        let (call, exit) = (self.position(), self.label());
        if is_user {
            self.poll(frame.routine.function);
            let (instance, closure) =
                (frame.instance, closure.filter(|_| frame.routine.lambda.is_some()));
            self.detour(frame.routine.function, exit, |b| {
                let call = b.pass(&arguments, closure, out);
                b.write(Instr::Call { call, callee: instance }, out.ty);
            });
        }
        frame.exit = Some((out.slot, exit));
        frame.blame = (frame.visibility == Visibility::Hidden).then_some(call.span);
        self.in_frame(frame, |b| {
            let captures = closure.filter(|_| b.frame.routine.lambda.is_some()).map(|closure| {
                let ty = b.frame_captures();
                let captures = b.temporary(ty);
                b.at(call.span, |b| b.load(captures, closure, object::CAPTURES));
                captures
            });
            if b.frame.visibility != Visibility::Hidden {
                b.open_frame(Some(call));
            }
            b.body(&arguments.places, captures);
        });
        self.enter(exit);
    }

    /// Starts inlined text of `callee`. Once that has been edited, control makes the real `call` instead,
    /// and goes on at `exit`.
    pub fn detour(&mut self, callee: FunctionId, exit: BlockId, call: impl FnOnce(&mut Self)) {
        let (stub, hot) = (self.cold_label(), self.current.take());
        self.enter(stub);
        self.within(self.span, call);
        self.jump(exit);
        self.graph.blocks[exit].rejoins = true;
        self.current = hot;
        self.push(NodeKind::Detour { callee, stub });
    }

    /// Lowers something in the context of another function.
    pub fn in_frame(&mut self, frame: Frame, lower: impl FnOnce(&mut Self)) {
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.within(self.span, lower);
        self.frame = self.callers.pop().expect("pushed above");
    }
}
