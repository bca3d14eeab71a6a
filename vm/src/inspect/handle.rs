//! A frame as Cove holds it.

use super::{Frame, Inspector};
use crate::codec::{CoveSpan, Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::defs::Version;
use cove_lang::ir::{InstanceId, RoutineId, ScopeId};
use cove_lang::layout::Layout;

/// A `std.monitor.Frame`. Without a frame, it is the top level.
#[derive(Clone, Copy)]
pub struct FrameHandle {
    /// The number by which the watcher knows the machine.
    pub target: usize,
    pub frame: Option<Frame>,
    epoch: u64,
    is_outdated: bool,
}

crate::record! {
    /// A negative number stands for none.
    struct Fields {
        target: (usize,),
        epoch: u64,
        task: u64,
        depth: u64,
        code: i64,
        pc: u64,
        scope_id: u64,
        base: i64,
        instance: u64,
        version: u64,
        function_id: i64,
        is_library: bool,
        is_outdated: bool,
        span: CoveSpan,
    }
}

impl Inspector<'_> {
    pub fn handle(&self, target: usize, frame: Option<Frame>) -> FrameHandle {
        let program = self.context.program();
        let is_outdated = frame.is_some_and(|frame| {
            let function = program.lowered.routines[frame.routine].function;
            program.is_outdated(function, frame.version, self.context.code.version())
        });
        FrameHandle { target, frame, epoch: frame.map_or(self.epoch, |it| it.epoch), is_outdated }
    }
}

impl Fits for FrameHandle {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        Fields::fits(layouts, layout)
    }
}

impl Give for FrameHandle {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        let FrameHandle { target, frame, epoch, is_outdated } = self;
        let number = |field: fn(Frame) -> u64| frame.map_or(0, field);
        let fields = Fields {
            target: (target,),
            epoch: frame.map_or(epoch, |it| it.epoch),
            task: number(|it| it.task),
            depth: number(|it| it.depth),
            code: frame.map_or(-1, |it| it.code.into()),
            pc: number(|it| it.pc.into()),
            scope_id: number(|it| it.scope.0.into()),
            base: frame.and_then(|it| it.base).map_or(-1, |base| base as i64),
            instance: number(|it| it.instance.0.into()),
            version: number(|it| it.version.0.into()),
            function_id: frame.map_or(-1, |it| it.routine.0.into()),
            is_library: frame.is_some_and(|it| it.is_library),
            is_outdated,
            span: frame.map_or(CoveSpan::NOWHERE, |it| it.span.into()),
        };
        fields.give(out)
    }
}

impl<'a> Take<'a> for FrameHandle {
    fn take(layouts: &'a Layouts, value: Value<'a>) -> FrameHandle {
        let fields = Fields::take(layouts, value);
        let Fields { target: (target,), epoch, task, depth, is_library, is_outdated, .. } = fields;
        let frame = fields.span.span().map(|span| Frame {
            epoch,
            task,
            code: fields.code as u32,
            pc: fields.pc as u32,
            scope: ScopeId(fields.scope_id as u32),
            base: fields.base.try_into().ok(),
            depth,
            instance: InstanceId(fields.instance as u32),
            routine: RoutineId(fields.function_id as u32),
            version: Version(fields.version as u32),
            span,
            is_library,
        });
        FrameHandle { target, frame, epoch, is_outdated }
    }
}
