//! Default arguments. Each is a function of the parameters before it, and is always inlined.
//!
//! One of the user's is a frame with a statement, and has a detour like any other inlined call.

use super::builder::{Builder, Dest, Value};
use super::calls::Arg;
use super::frames::Frame;
use super::inline::MAX_DEPTH;
use super::places::Place;
use crate::defs::Origin;
use crate::event::Event;
use crate::ir::*;
use crate::types::Type;

impl Builder<'_> {
    /// Evaluates the default of the parameter that follows the `earlier` ones.
    pub fn default(&mut self, callee: InstanceId, earlier: &[Place], out: Value) {
        let function = self.program.routine(callee).function;
        let is_user = matches!(self.program.origin(function), Origin::User(_));
        let instance =
            if is_user { self.program.default_instance(callee, earlier.len()) } else { callee };
        let mut frame = match Frame::new(self.program, instance, self.version) {
            Ok(frame) => frame,
            Err(why) => return self.fault(&why),
        };
        if self.callers.len() > MAX_DEPTH * 2 {
            return self.fail("this default argument needs itself".into());
        }
        let call = self.position();
        if !is_user {
            (frame.visibility, frame.blame) = (Visibility::Hidden, Some(call.span));
            return self.in_frame(frame, |b| b.default_body(earlier, out));
        }
        let (exit, parameters) = (self.label(), frame.parameters(self.program));
        self.detour(function, exit, |b| {
            let args: Vec<_> = earlier.iter().map(|&place| Arg::Place(place)).collect();
            let arguments = b.arguments(None, &parameters, &args, 0);
            b.real_call(instance, &arguments, out);
        });
        self.in_frame(frame, |b| {
            b.open_frame(Some(call));
            b.default_body(earlier, out);
        });
        self.enter(exit);
        self.resume(out);
    }

    /// The code of a default that is called by its detour. Gives the type that it returns.
    pub fn default_by_itself(&mut self, earlier: &[Place]) -> Type {
        let ty = self.program.defs.functions[self.frame.routine.function].params[earlier.len()].ty;
        let ty = self.ty(ty);
        let out = self.temporary(ty);
        self.default_body(earlier, out);
        self.emit(Instr::Return { src: out.srcs() });
        ty
    }

    fn default_body(&mut self, earlier: &[Place], out: Value) {
        // So that a `scope` in a default returns no child's failure.
        self.frame.result = Type::NEVER;
        let body = self.frame.body.clone();
        let Some(Some(default)) = body.defaults.get(earlier.len()) else {
            return self.fault("this parameter no longer has a default");
        };
        for (&id, &place) in body.params.iter().zip(earlier) {
            self.declare(id, place, Role::Parameter);
        }
        self.at(default.span, |b| {
            b.site(Event::Call, None, None);
            b.statement_site();
            b.expr(default, Dest::Slot(out.slot));
            b.site(Event::Return, Some(out.subject()), None);
        });
    }
}
