//! Frames and their variables, between the VM's form and Cove's.

use super::sources::SpanWords;
use super::{MOVED_ON, Target};
use cove_lang::Program;
use cove_lang::defs::Origin;
use cove_lang::ir::{InstanceId, RoutineId, ScopeId};
use cove_vm::native::{Call, Give, Out, Take, Value};
use cove_vm::probe::{Frame, Local};
use cove_vm::{Halt, Machine, primitives};
use indexmap::IndexMap;

primitives! { FRAMES, call;
    "std.monitor.Target.frames"(target: Target, task: u64, from: i64, count: i64) {
        let machine = target.machine(call)?;
        let frames = machine.frames(task).skip(from as usize).take(count.max(0) as usize);
        frames.map(|frame| FrameWords::of(target, machine, Some(frame))).collect::<Vec<_>>()
    }
    "std.monitor.frameOf"(target: Target, epoch: u64, task: u64, at: usize) {
        let machine = target.machine(call)?;
        let frame = machine.frames(task).nth(at).filter(|_| machine.epoch() == epoch);
        frame.map(|frame| FrameWords::of(target, machine, Some(frame)))
    }
    "std.monitor.frameAtDepth"(target: Target, task: u64, depth: u64) {
        let machine = target.machine(call)?;
        machine.frame_at_depth(task, depth).map(|frame| FrameWords::of(target, machine, Some(frame)))
    }
    "std.monitor.Target.topLevel"(target: Target) { FrameWords::of(target, target.machine(call)?, None) }
    "std.monitor.Target.spawnSites"(target: Target, task: u64) {
        let machine = target.machine(call)?;
        let words = |frames: Vec<Frame>| frames.into_iter().map(|it| FrameWords::of(target, machine, Some(it))).collect::<Vec<_>>();
        machine.spawn_sites(task).into_iter().map(|(task, frames)| (task, words(frames))).collect::<Vec<_>>()
    }

    "std.monitor.localsOf"(frame: FrameWords, name: &str) {
        let (machine, frame) = frame.live(call)?.map_err(Halt::fault)?;
        let locals = super::bindings::locals(machine, frame, name);
        let mut by_name: IndexMap<_, Vec<Local>> = IndexMap::new();
        for local in locals.into_iter().rev() {
            by_name.entry(local.name.clone()).or_default().push(local);
        }
        let newest_first = by_name.into_values().flat_map(|namesakes| namesakes.into_iter().rev().enumerate());
        let describe = |(age, local): (usize, Local)| {
            let mirror = machine.mirror_variable(local.variable).word();
            (local.name.to_string(), local.role as u64, age > 0, SpanWords::from(local.declared), mirror)
        };
        newest_first.map(describe).collect::<Vec<_>>()
    }
    "std.monitor.Frame.isBuiltin"(frame: FrameWords) {
        let program = call.machine.runtime.program.borrow();
        frame.frame.is_some_and(|it| program.origin(program.lowered.routines[it.routine].function) == Origin::Builtin)
    }
    "std.monitor.Frame.words"(frame: FrameWords) {
        let (machine, frame) = frame.live(call)?.map_err(Halt::fault)?;
        frame.map(|frame| machine.frame_words(&frame).to_vec()).unwrap_or_default()
    }
    "std.monitor.Target.instructions"(target: Target, code: u64, first: i64, last: i64) {
        let machine = target.machine(call)?;
        let program = machine.runtime.program.borrow();
        let list = |code: &cove_lang::ir::Code| {
            let instruction = |pc: i64| {
                let span = program.current_span(code.positions[pc as usize].span);
                (pc, program.disassemble(code, pc as u32), SpanWords::from(span))
            };
            (first.max(0)..=last.min(code.instrs.len() as i64 - 1)).map(instruction).collect::<Vec<_>>()
        };
        u32::try_from(code).ok().and_then(|code| machine.loaded_code(code)).map(|code| list(code)).unwrap_or_default()
    }
    "std.monitor.functionName"(id: u64) {
        let program = call.machine.runtime.program.borrow();
        routine_name(&program, id).unwrap_or_default()
    }
}

fn routine_name(program: &Program, id: u64) -> Option<String> {
    Some(program.lowered.routines.get(RoutineId(id.try_into().ok()?))?.name.to_string())
}

/// A `std.monitor.Frame`. With no frame of the VM's, it is the top level.
#[derive(Clone, Copy)]
pub(super) struct FrameWords {
    pub target: Target,
    epoch: u64,
    pub frame: Option<Frame>,
    is_outdated: bool,
}

impl FrameWords {
    pub fn of(target: Target, machine: &Machine, frame: Option<Frame>) -> FrameWords {
        let program = machine.runtime.program.borrow();
        let is_outdated = frame.is_some_and(|frame| {
            let function = program.lowered.routines[frame.routine].function;
            program.is_outdated(function, frame.version, machine.version())
        });
        FrameWords { target, epoch: machine.epoch(), frame, is_outdated }
    }

    /// Or why its variables cannot be had.
    pub fn live<'a>(
        self,
        call: &mut Call,
    ) -> Result<Result<(&'a mut Machine, Option<Frame>), String>, Halt> {
        let machine = self.target.machine(call)?;
        Ok(match self.frame {
            Some(_) if machine.epoch() != self.epoch => Err(MOVED_ON.into()),
            Some(frame) if frame.base.is_none() => {
                Err("this frame is only remembered from when a task was spawned".into())
            }
            frame => Ok((machine, frame)),
        })
    }
}

impl Give for FrameWords {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        let none = !0;
        out.words[..2].copy_from_slice(&[self.target.0 as u64, self.epoch]);
        out.words[2..].copy_from_slice(&match self.frame {
            None => [0, 0, none, 0, 0, none, 0, 0, none, 0, 0, none, 0],
            Some(frame) => {
                let [source, range] = SpanWords::from(frame.span).0;
                [
                    frame.task,
                    frame.depth,
                    frame.code.into(),
                    frame.pc.into(),
                    frame.scope.0.into(),
                    frame.base.map_or(none, |base| base as u64),
                    frame.instance.0.into(),
                    frame.version.0.into(),
                    frame.routine.0.into(),
                    frame.is_library.into(),
                    self.is_outdated.into(),
                    source,
                    range,
                ]
            }
        });
        Ok(())
    }
}

impl Take<'_> for FrameWords {
    fn take(value: Value) -> FrameWords {
        let &[
            target,
            epoch,
            task,
            depth,
            code,
            pc,
            scope,
            base,
            instance,
            version,
            routine,
            is_library,
            is_outdated,
            source,
            range,
        ] = value.words
        else {
            unreachable!("this follows the declaration of `Frame`")
        };
        let frame = SpanWords([source, range]).span().map(|span| Frame {
            task,
            code: code as u32,
            pc: pc as u32,
            scope: ScopeId(scope as u32),
            base: (base != !0).then_some(base as usize),
            depth,
            instance: InstanceId(instance as u32),
            routine: RoutineId(routine as u32),
            version: cove_lang::defs::Version(version as u32),
            span,
            is_library: is_library != 0,
        });
        FrameWords { target: Target(target as usize), epoch, frame, is_outdated: is_outdated != 0 }
    }
}
