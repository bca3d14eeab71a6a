//! Entering and leaving a function, whether it has a frame of its own or is inlined.

use super::builder::{Builder, Dest, Value};
use super::calls::Arg;
use super::places::{Access, Place};
use super::{assemble, inline};
use crate::defs::{FunctionId, Version};
use crate::event::Event;
use crate::hir::{self, Body, Lambda, LambdaId, LocalId, LocalKind};
use crate::id::Table;
use crate::ir::graph::{BlockId, Graph, NodeKind};
use crate::ir::*;
use crate::layout::object;
use crate::source::Span;
use crate::types::{Builtin, Type, TypeKind};
use crate::{Program, optimise};
use hashbrown::HashMap;
use std::rc::Rc;

/// Polymorphic recursion that forks can ask for more than could ever be compiled.
const MAX_INSTANCES: u32 = 2_000;

/// One function or closure whose body is being walked.
pub(super) struct Frame {
    pub instance: InstanceId,
    pub routine: Routine,
    pub body: Rc<Body>,
    /// The version that gave the function this body.
    pub version: Version,
    /// Which closure of `body` it is. After an edit, that need not be the one that the routine names.
    pub closure: Option<LambdaId>,
    pub type_args: Vec<Type>,
    pub visibility: Visibility,
    /// For inlined hidden code, the span of the call that all of it is blamed on.
    pub blame: Option<Span>,
    pub locals: HashMap<LocalId, Place>,
    /// As written, so not yet a `Task`.
    pub result: Type,
    pub is_async: bool,
    /// For an inlined body, the slot of its result and the block after it.
    pub exit: Option<(u16, BlockId)>,
    pub loops: Vec<Loop>,
    pub cleanups: Vec<Cleanup>,
    /// Whether a loop has been lowered in it, or in what it has inlined.
    pub has_looped: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub again: BlockId,
    pub exit: BlockId,
    /// How many cleanups were pending when it began.
    pub cleanups: usize,
    pub loan: Option<Loan>,
}

/// That of the elements of a vector, to the loop that reads them.
#[derive(Clone, Copy)]
pub(super) struct Loan {
    /// The index of the cleanup that ends it.
    pub cleanup: usize,
    /// Where the loop is left once that has been done.
    pub ended: BlockId,
}

/// What must be undone when control leaves a construct early.
#[derive(Clone, Copy)]
pub(super) enum Cleanup {
    Scope(Value),
    Loan {
        vector: Value,
        elements: Value,
        element: Type,
    },
    /// A loan that has been ended ahead of time.
    Done,
}

impl Frame {
    /// A frame for `instance`, or what is wrong with the library's source for it.
    pub fn new(program: &mut Program, instance: InstanceId, now: Version) -> Result<Frame, String> {
        let routine = program.routine(instance).clone();
        let function = routine.function;
        let closure = routine.lambda.map(|made| program.closure_at(function, made, now));
        let wanted = closure.map_or(now, |(version, _)| version);
        let body = program.body(function, wanted).map_err(|errors| {
            let place = errors.first().map(|e| (program.sources.place(e.span), &e.message));
            place.map_or_else(String::new, |(place, message)| format!("{place}: {message}"))
        })?;
        let (version, _) = program.bodies[&function][program.edition(function, wanted)];
        Ok(Frame::with_body(program, instance, body, version, closure.map(|(_, id)| id)))
    }

    fn with_body(
        program: &mut Program,
        instance: InstanceId,
        body: Rc<Body>,
        version: Version,
        closure: Option<LambdaId>,
    ) -> Frame {
        let routine = program.routine(instance).clone();
        let function = &program.defs.functions[routine.function];
        let (result, is_async) = match closure.map(|id| &body.lambdas[id]) {
            Some(lambda) => (lambda.result, lambda.is_async),
            None => (function.result, function.is_async),
        };
        let type_args = program.lowered.instances[instance].type_args.clone();
        Frame {
            instance,
            visibility: routine.visibility,
            routine,
            body,
            version,
            closure,
            result: program.types.substitute(result, &type_args),
            type_args,
            blame: None,
            locals: HashMap::new(),
            is_async,
            exit: None,
            loops: Vec::new(),
            cleanups: Vec::new(),
            has_looped: false,
        }
    }

    pub fn lambda<'b>(&self, body: &'b Body) -> Option<&'b Lambda> {
        self.closure.map(|id| &body.lambdas[id])
    }

    pub fn block<'b>(&self, body: &'b Body) -> &'b hir::Block {
        self.lambda(body).map_or(&body.block, |lambda| &lambda.block)
    }

    /// The type of each parameter, and whether it is passed as a place.
    pub fn parameters(&self, program: &mut Program) -> Vec<(Type, bool)> {
        let Some(lambda) = self.lambda(&self.body) else {
            let mut all = program.parameters(self.routine.function, &self.type_args);
            all.truncate(self.routine.default.unwrap_or(usize::MAX));
            return all;
        };
        let locals = lambda.params.iter().map(|&id| &self.body.locals[id]);
        let concrete = |local: &hir::Local| {
            (program.types.substitute(local.ty, &self.type_args), local.kind == LocalKind::VarParam)
        };
        locals.map(concrete).collect()
    }
}

impl Program {
    pub(super) fn parameters(
        &mut self,
        function: FunctionId,
        type_args: &[Type],
    ) -> Vec<(Type, bool)> {
        let params = self.defs.functions[function].params.iter();
        params.map(|param| (self.types.substitute(param.ty, type_args), param.is_var)).collect()
    }
}

/// The last bit of a [`var_mask`], which stands for all the later parameters too.
pub(super) const LAST_VAR_BIT: u32 = 31;

/// Bit `i` is set if the `i`th is `var`.
pub(super) fn var_mask(marks: impl Iterator<Item = bool>) -> u32 {
    let bits = marks.zip(0..).map(|(is_var, index)| u32::from(is_var) << LAST_VAR_BIT.min(index));
    bits.fold(0, |mask, bit| mask | bit)
}

impl<'p> Builder<'p> {
    /// The code of an instance, and the bodies that went into it.
    pub fn compile(
        program: &'p mut Program,
        instance: InstanceId,
        version: Version,
    ) -> (Code, Vec<(FunctionId, Rc<Body>)>) {
        let mut builder = Builder::new(program, instance, version);
        let parameters = builder.frame.parameters(builder.program);
        let var_params = var_mask(parameters.iter().map(|&(_, is_var)| is_var));
        let (mut references, mut result) = (Vec::new(), Type::NEVER);
        if builder.frame.type_args.iter().any(|&ty| builder.program.types.size(ty) > Type::MAX_SIZE)
        {
            builder.fail("this generic function is called at ever larger types".into());
        } else if builder.program.count_instance(instance) > MAX_INSTANCES {
            builder.fail(format!("this generic function is called at over {MAX_INSTANCES} types"));
        } else if builder.failure.is_none() {
            result = builder.root(&parameters, &mut references);
        }
        if let Some((span, message)) = builder.failure.take() {
            builder.restart(span);
            builder.site(Event::Call, None, None);
            builder.fault(&message);
        }
        let Builder { program, mut graph, scopes, frame_size, bodies, span, .. } = builder;
        if program.lowered.optimise {
            optimise::optimise(&mut graph, frame_size);
        }
        let start = Position { span, scope: ScopeId(0) };
        let assemble::Assembly { instrs, positions, sites, written } =
            assemble::assemble(graph, start);
        let (frame_size, maps) = (frame_size.into(), StackMaps::new(references, written));
        let code = Code {
            instance,
            version,
            instrs,
            positions,
            sites,
            scopes,
            frame_size,
            var_params,
            result,
            maps,
        };
        (code, bodies)
    }

    fn new(program: &'p mut Program, instance: InstanceId, version: Version) -> Builder<'p> {
        let span = program.defs.functions[program.routine(instance).function].name_span;
        let (frame, failure) = match Frame::new(program, instance, version) {
            Ok(frame) => (frame, None),
            Err(why) => {
                let block = hir::Block { statements: Vec::new(), has_tail: false, span };
                let (locals, lambdas) = Default::default();
                let body =
                    Body { locals, lambdas, params: Vec::new(), defaults: Vec::new(), block };
                (
                    Frame::with_body(program, instance, Rc::new(body), version, None),
                    Some((span, why)),
                )
            }
        };
        // A task that has yet to start stands here, which for a closure is where it is written.
        let span = frame.lambda(&frame.body).map_or(span, |lambda| lambda.span);
        let mut builder = Builder {
            program,
            version,
            graph: Graph::default(),
            current: None,
            top: 0,
            frame_size: 0,
            scopes: Table::default(),
            scope: ScopeId(0),
            span,
            frame,
            callers: Vec::new(),
            inlined: 0,
            bodies: Vec::new(),
            failure,
        };
        builder.open_frame(None);
        builder.restart(span);
        builder
    }

    fn restart(&mut self, span: Span) {
        (self.graph, self.current, self.span, self.scope) =
            (Graph::default(), None, span, ScopeId(0));
        let entry = self.label();
        self.enter(entry);
    }

    /// Starts the scope of the current frame, which was inlined at `call` if that is set.
    pub fn open_frame(&mut self, call: Option<Position>) {
        let Frame { instance, version, visibility, .. } = self.frame;
        let below = call.map_or(0, |call| self.scopes[call.scope].depth);
        self.scope = self.scopes.push(Scope {
            kind: ScopeKind::Frame { instance, version, call },
            frame: ScopeId(self.scopes.len() as u32),
            depth: below + u16::from(visibility != Visibility::Hidden),
        });
        self.depend_on_frame();
    }

    /// Notes that an edit of the current frame's function outdates this code.
    pub fn depend_on_frame(&mut self) {
        let Routine { function, visibility, .. } = self.frame.routine;
        let known = self.bodies.iter().any(|&(id, _)| id == function);
        if visibility == Visibility::User && !known {
            self.bodies
                .extend(self.program.body(function, self.version).map(|body| (function, body)));
        }
    }

    /// Lowers the function that owns the frame, and gives the type that it returns. `references`
    /// gets the slots in which references arrive.
    fn root(&mut self, parameters: &[(Type, bool)], references: &mut Vec<u16>) -> Type {
        let boxed_self = self.program.lowered.instances[self.frame.instance].boxed_self;
        let mut arrive = |builder: &mut Self, ty| {
            let value = builder.temporary(ty);
            references.extend(builder.references(ty).iter().map(|offset| value.slot + offset));
            value
        };
        let mut places = Vec::new();
        for &(ty, by_reference) in &parameters[boxed_self as usize..] {
            places.push(match by_reference {
                true => Place::via(arrive(self, Type::INT).slot, ty),
                false => Place::of(arrive(self, ty), Access::Immutable),
            });
        }
        let object =
            (boxed_self || self.frame.routine.lambda.is_some()).then(|| arrive(self, Type::ANY));
        if let Some(object) = object.filter(|_| boxed_self) {
            let receiver = self.in_place_of(object, parameters[0].0);
            self.load(receiver, object, object::BOXED);
            places.insert(0, Place::of(receiver, Access::Immutable));
        }

        let function = self.frame.routine.function;
        if self.frame.routine.default.is_some() {
            return self.default_by_itself(&places);
        } else if self.program.defs.functions[function].has_body
            || self.frame.routine.lambda.is_some()
        {
            let captures = object.filter(|_| !boxed_self).map(|object| {
                let ty = self.frame_captures();
                let captures = self.in_place_of(object, ty);
                self.load(captures, object, object::CAPTURES);
                captures
            });
            self.poll(function);
            self.body(&places, captures);
            return self.as_returned(self.frame.result);
        }
        self.wrapper(function, &places, boxed_self)
    }

    /// Slots for what is loaded from an object that is on top, and is not needed afterwards.
    fn in_place_of(&mut self, object: Value, ty: Type) -> Value {
        self.top = object.slot;
        self.temporary(ty)
    }

    /// The type of what the current closure's object holds, which is what its first text captured.
    pub fn frame_captures(&mut self) -> Type {
        let Routine { function, lambda: Some((version, id)), .. } = self.frame.routine else {
            return Type::UNIT;
        };
        self.program
            .body(function, version)
            .map_or(Type::UNIT, |body| self.captures_type(&body, &body.lambdas[id]))
    }

    /// The code of a function without a body, for when it is a value or is called through a box.
    fn wrapper(&mut self, function: FunctionId, places: &[Place], boxed_self: bool) -> Type {
        let args: Vec<_> = places.iter().map(|&place| Arg::Place(place)).collect();
        let ty = self.as_returned(self.frame.result);
        let mut result = self.temporary(ty);
        self.invoke(function, self.frame.type_args.clone(), &args, Dest::Slot(result.slot));
        if boxed_self && &*self.frame.routine.name == "snapshotOf" {
            let boxed = self.temporary(Type::ANY);
            self.new_box(boxed, result);
            result = boxed;
        }
        self.emit(Instr::Return { src: result.srcs() });
        result.ty
    }

    fn as_returned(&mut self, result: Type) -> Type {
        if self.frame.is_async { self.builtin(Builtin::Task, &[result]) } else { result }
    }

    /// Binds the current frame's captures and parameters, and lowers its statements.
    pub fn body(&mut self, arguments: &[Place], captures: Option<Value>) {
        let body = self.frame.body.clone();
        let lambda = self.frame.lambda(&body);
        if let (Some(lambda), Some(captures)) = (lambda, captures) {
            for &id in &lambda.captures {
                let TypeKind::Captures(held) = self.program.types.kind(captures.ty) else { break };
                let index = held.iter().position(|(name, _)| *name == body.locals[id].name);
                let capture =
                    self.field_of(captures, index.expect("an edited closure must fit") as u32);
                self.declare(id, Place::of(capture, Access::Immutable), Role::Capture);
            }
        }
        for (&id, &place) in
            lambda.map_or(&body.params, |lambda| &lambda.params).iter().zip(arguments)
        {
            self.declare(id, place, Role::Parameter);
        }
        let name_span = self.program.defs.functions[self.frame.routine.function].name_span;
        self.at(lambda.map_or(name_span, |lambda| lambda.span), |b| {
            b.site(Event::Call, None, None)
        });
        self.block(self.frame.block(&body), Dest::Return);
    }

    /// Where to build the value that the current frame is about to return.
    pub fn result_slots(&mut self) -> Value {
        match self.frame.exit {
            Some((slot, _)) => self.value_at(slot, self.frame.result),
            None => self.temporary(self.frame.result),
        }
    }

    /// Returns `value` from the current frame.
    pub fn leave(&mut self, value: Value) {
        if value.ty == Type::NEVER && self.current.is_some() {
            return self.fault(inline::UNREACHABLE);
        }
        let value = if self.frame.result == Type::UNIT { Value::UNIT } else { value };
        self.clean_up(0);
        self.site(Event::Return, Some(value.subject()), None);
        if let Some((slot, exit)) = self.frame.exit {
            if self.frame.has_looped && self.frame.visibility != Visibility::Hidden {
                // `next` and `finish` watch this site for as long as the loop runs.
                self.push(NodeKind::Anchor);
            }
            self.copy(slot, value);
            return self.jump(exit);
        }
        let mut returned = value;
        if self.frame.is_async {
            returned = self.prelude("finishedTask", &[value.ty], &[value]);
        }
        self.emit(Instr::Return { src: returned.srcs() });
    }

    /// Runs the pending cleanups after the first `kept`, innermost first.
    pub fn clean_up(&mut self, kept: usize) {
        for index in (kept..self.frame.cleanups.len()).rev() {
            match self.frame.cleanups[index] {
                Cleanup::Scope(scope) => _ = self.prelude("abandonScope", &[], &[scope]),
                loan => self.end_loan(loan),
            }
        }
    }
}
