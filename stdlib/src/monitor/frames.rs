//! Frames, their variables and their code.

use super::{MOVED_ON, Target, bindings};
use cove_lang::Program;
use cove_lang::defs::Origin;
use cove_lang::ir::{Role, RoutineId};
use cove_vm::codec::CoveSpan;
use cove_vm::inspect::{Frame, FrameHandle, Local};
use cove_vm::{Call, Halt, Paused, cases, primitives};
use indexmap::IndexMap;

cases! { struct CoveRole(Role): Parameter, Capture, Local }

primitives! { FRAMES, call;
    "std.monitor.Target.frames"(target: Target, task: u64, from: i64, count: i64) {
        let inspector = target.machine(call)?.inspect();
        let frames = inspector.frames(task).skip(from as usize).take(count.max(0) as usize);
        frames.map(|frame| inspector.handle(target.number, Some(frame))).collect::<Vec<_>>()
    }
    "std.monitor.frameOf"(target: Target, epoch: u64, task: u64, at: usize) {
        let machine = target.machine(call)?;
        let frame = machine.inspect().frames(task).nth(at).filter(|_| machine.epoch() == epoch);
        frame.map(|frame| machine.inspect().handle(target.number, Some(frame)))
    }
    "std.monitor.frameAtDepth"(target: Target, task: u64, depth: u64) {
        let inspector = target.machine(call)?.inspect();
        inspector.frame_at_depth(task, depth).map(|frame| inspector.handle(target.number, Some(frame)))
    }
    "std.monitor.Target.topLevel"(target: Target) { target.machine(call)?.inspect().handle(target.number, None) }
    "std.monitor.Target.spawnSites"(target: Target, task: u64) {
        let inspector = target.machine(call)?.inspect();
        let handles = |frames: Vec<Frame>| Vec::from_iter(frames.into_iter().map(|it| inspector.handle(target.number, Some(it))));
        inspector.spawn_sites(task).into_iter().map(|(task, frames)| (task, handles(frames))).collect::<Vec<_>>()
    }

    "std.monitor.localsOf"(frame: FrameHandle, name: &str) {
        let (mut machine, frame) = live(frame, call)?.map_err(Halt::fault)?;
        let mut by_name: IndexMap<_, Vec<Local>> = IndexMap::new();
        for local in bindings::locals(&machine, frame, name).into_iter().rev() {
            by_name.entry(local.name.clone()).or_default().push(local);
        }
        let newest_first = by_name.into_values().flat_map(|namesakes| namesakes.into_iter().rev().enumerate());
        let mut mirrors = machine.mirrors();
        let describe = |(age, local): (usize, Local)| {
            let mirror = mirrors.variable(local.live)?.word();
            Some((local.name.to_string(), CoveRole(local.role), age > 0, CoveSpan::from(local.declared), mirror))
        };
        newest_first.filter_map(describe).collect::<Vec<_>>()
    }
    "std.monitor.Frame.isBuiltin"(frame: FrameHandle) {
        let program = call.machine().runtime.program.borrow();
        frame.frame.is_some_and(|it| program.origin(program.lowered.routines[it.routine].function) == Origin::Builtin)
    }
    "std.monitor.Frame.words"(frame: FrameHandle) {
        let (machine, frame) = live(frame, call)?.map_err(Halt::fault)?;
        frame.map(|frame| machine.inspect().frame_words(&frame).to_vec()).unwrap_or_default()
    }
    "std.monitor.Target.instructions"(target: Target, code: u64, first: i64, last: i64) {
        let machine = target.machine(call)?;
        let program = machine.runtime.program.borrow();
        let list = |code: &cove_lang::ir::Code| {
            let instruction = |pc: i64| {
                let span = program.current_span(code.positions[pc as usize].span);
                (pc, program.disassemble(code, pc as u32), CoveSpan::from(span))
            };
            (first.max(0)..=last.min(code.instrs.len() as i64 - 1)).map(instruction).collect::<Vec<_>>()
        };
        u32::try_from(code).ok().and_then(|code| machine.inspect().loaded_code(code)).map(list).unwrap_or_default()
    }
    "std.monitor.functionName"(id: u64) {
        let program = call.machine().runtime.program.borrow();
        routine_name(&program, id).unwrap_or_default()
    }
}

fn routine_name(program: &Program, id: u64) -> Option<String> {
    Some(program.lowered.routines.get(RoutineId(id.try_into().ok()?))?.name.to_string())
}

impl Target {
    pub(super) fn of(frame: FrameHandle) -> Target {
        Target { number: frame.target }
    }
}

/// A frame's machine and the frame, which the top level has not; or why its variables cannot be had.
pub(super) fn live<'a>(
    handle: FrameHandle,
    call: &'a mut Call,
) -> Result<Result<(Paused<'a>, Option<Frame>), String>, Halt> {
    let machine = Target::of(handle).paused(call)?;
    Ok(match handle.frame {
        Some(frame) if !machine.inspect().is_current(&frame) => Err(MOVED_ON.into()),
        Some(frame) if frame.is_remembered() => {
            Err("this frame is only remembered from when a task was spawned".into())
        }
        frame => Ok((machine, frame)),
    })
}
