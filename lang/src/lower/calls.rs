//! Calls: evaluating arguments, and choosing between an instruction, an inlined body and a real call.

use super::builder::{Builder, Dest, Value};
use super::frames::{LAST_VAR_BIT, var_mask};
use super::places::{Access, Place, tolerance};
use crate::defs::{FunctionId, Origin, Owner};
use crate::event::Event;
use crate::hir::{Argument, Callee, Expr};
use crate::ir::*;
use crate::types::{Builtin, Type, TypeKind};

/// An argument, from the source or made up by lowering.
#[derive(Clone, Copy)]
pub(super) enum Arg<'a> {
    Value(&'a Expr),
    Var(&'a Expr),
    Default,
    /// Already evaluated. It suits a `var` parameter too.
    Place(Place),
}

impl From<Value> for Arg<'_> {
    fn from(value: Value) -> Self {
        Arg::Place(Place::of(value, Access::Immutable))
    }
}

/// How variable the place of one of these arguments may be, if it is to be read in place.
fn tolerance_among(args: &[Arg]) -> Access {
    let tolerated = |arg: &Arg| match arg {
        Arg::Value(expr) => tolerance([*expr]),
        Arg::Place(place) if place.access < Access::Mutable => Access::Mutable,
        _ => Access::Immutable,
    };
    args.iter().map(tolerated).min().unwrap_or(Access::Mutable)
}

/// A collection as the subject of an event. The words of an index or a key follow its own.
fn with_key(collection: Value, key: Option<Value>) -> Subject {
    let slots =
        [Some(collection), key].into_iter().flatten().flat_map(|it| it.slot..it.slot + it.words);
    Subject { ty: collection.ty, words: SubjectWords::Scattered(slots.map(Word::Slot).collect()) }
}

/// Evaluated arguments. The first few may have been left in place; the others lie in a row, after a
/// free slot for the return address.
pub(super) struct Arguments {
    /// Where each value is, or the place that a `var` argument names.
    pub places: Vec<Place>,
    pub row: Srcs,
    /// The slots of the row that are still to be given the address of a place.
    addresses: Vec<(u16, Place)>,
}

impl Builder<'_> {
    pub fn call(&mut self, callee: &Callee, arguments: &[Argument], ty: Type, dest: Dest) {
        let args = arguments.iter().map(|argument| match argument {
            Argument::Value(value) => Arg::Value(value),
            Argument::Var(place) => Arg::Var(place),
            Argument::Default => Arg::Default,
        });
        let mut args: Vec<_> = args.collect();
        match callee {
            Callee::Value(closure) => self.call_value(closure, &args, ty, dest),
            Callee::Function(function, type_args) => {
                let named: Vec<_> = type_args.iter().map(|&ty| self.ty(ty)).collect();
                let (own, type_args) =
                    self.program.implementation(*function, named.clone(), self.version);
                if own != *function && args.iter().any(|arg| matches!(arg, Arg::Default)) {
                    self.fill_defaults(*function, &named, &mut args);
                }
                if self.program.mutates_receiver(own) != self.program.mutates_receiver(*function) {
                    args[0] = self.adapt_receiver(args[0]);
                }
                let function = own;
                let in_prelude =
                    self.program.origin(self.frame.routine.function) == Origin::Builtin;
                match self.program.event_of(function).filter(|_| !in_prelude) {
                    Some(event) => self.call_builtin(function, type_args, args, dest, event),
                    None => self.invoke(function, type_args, &args, dest),
                }
            }
        }
    }

    /// For a conformance that differs from its trait over `var self`. One that adds the `var`
    /// changes a copy, as it does behind a `dyn`.
    fn adapt_receiver<'a>(&mut self, receiver: Arg<'a>) -> Arg<'a> {
        match receiver {
            Arg::Var(place) => Arg::Value(place),
            _ => Arg::Place(Place {
                access: Access::Mutable,
                ..self.settle(receiver, Access::Owned)
            }),
        }
    }

    /// Evaluates the arguments of a trait's method with its defaults, which a conformance may lack.
    fn fill_defaults(&mut self, method: FunctionId, type_args: &[Type], args: &mut [Arg]) {
        let instance = self.program.instance_of(method, type_args);
        let parameters = self.program.parameters(method, type_args);
        let places = self.arguments(Some(instance), &parameters, args, args.len()).places;
        for (arg, place) in args.iter_mut().zip(places) {
            if !matches!(arg, Arg::Var(_)) {
                *arg = Arg::Place(place);
            }
        }
    }

    /// Calls a function of the prelude on behalf of some construct of the language.
    pub fn call_prelude(&mut self, name: &str, type_args: &[Type], args: &[Arg], dest: Dest) {
        let function = self.prelude_function(name);
        self.within(self.span, |b| b.invoke(function, type_args.to_vec(), args, dest));
    }

    /// The same, with the result in a new temporary.
    pub fn prelude(&mut self, name: &str, type_args: &[Type], values: &[Value]) -> Value {
        let function = self.prelude_function(name);
        let ty = self.result_of(function, type_args);
        let out = self.temporary(ty);
        let args: Vec<_> = values.iter().map(|&value| value.into()).collect();
        self.call_prelude(name, type_args, &args, Dest::Slot(out.slot));
        out
    }

    pub fn prelude_function(&mut self, name: &str) -> FunctionId {
        self.program.library_function(name).unwrap_or_else(|| panic!("the prelude lacks `{name}`"))
    }

    fn call_builtin(
        &mut self,
        function: FunctionId,
        type_args: Vec<Type>,
        mut args: Vec<Arg>,
        dest: Dest,
        event: Event,
    ) {
        use Event::*;
        let routine = self.program.routine_of(function);
        let name = Some(self.program.lowered.routines[routine].name.clone());
        let reads = matches!(event, ArrayRead | VectorRead | MapRead | SetRead | StringRead);
        let is_keyed = matches!(event, VectorSet | VectorRemove | MapInsert)
            || &*self.program.defs.functions[function].name == "get";
        if reads || event.is_write() || is_keyed {
            let tolerated = tolerance_among(&args);
            // The value that a map is given can go straight to where the call wants it.
            for arg in args.iter_mut().take(if event == MapInsert { 2 } else { usize::MAX }) {
                *arg = Arg::Place(self.settle(*arg, tolerated));
            }
        }
        let key = match args.get(1) {
            Some(&Arg::Place(key)) if is_keyed => Some(self.read(key, Access::Immutable)),
            _ => None,
        };
        if !reads && !event.is_write() {
            let ty = self.result_of(function, &type_args);
            let out = self.destination(dest, ty);
            self.invoke(function, type_args, &args, Dest::Slot(out.slot));
            return self.site(event, Some(with_key(out, key)), name);
        }
        let Arg::Place(receiver) = args[0] else { return };
        let subject = Some(with_key(self.read(receiver, Access::Immutable), key));
        if reads {
            self.site(event, subject, name);
            self.invoke(function, type_args, &args, dest);
        } else {
            self.invoke(function, type_args, &args, dest);
            self.site(event, subject, name);
        }
    }

    /// Evaluates an argument that is passed by value, to slots that will not change during the call.
    fn settle(&mut self, arg: Arg, tolerated: Access) -> Place {
        let place = match arg {
            Arg::Value(expr) | Arg::Var(expr) => self.locate(expr),
            Arg::Place(place) => place,
            Arg::Default => Place::of(Value::UNIT, Access::Owned),
        };
        Place {
            function: place.function,
            ..Place::of(self.read(place, tolerated), Access::Immutable)
        }
    }

    /// The type of a call of `function`.
    pub fn result_of(&mut self, function: FunctionId, type_args: &[Type]) -> Type {
        let function = &self.program.defs.functions[function];
        let is_async = function.is_async;
        let result = self.program.types.substitute(function.result, type_args);
        if is_async { self.builtin(Builtin::Task, &[result]) } else { result }
    }

    pub fn destination(&mut self, dest: Dest, ty: Type) -> Value {
        match dest {
            Dest::Slot(slot) => self.value_at(slot, ty),
            _ => self.temporary(ty),
        }
    }

    /// Calls a declared function. `dest` is never `Return`.
    pub fn invoke(&mut self, function: FunctionId, type_args: Vec<Type>, args: &[Arg], dest: Dest) {
        let declared = &self.program.defs.functions[function];
        let (has_body, of_trait) = (declared.has_body, matches!(declared.owner, Owner::Trait(_)));
        if of_trait && self.program.origin(function) == Origin::Builtin {
            return self.call_prelude("snapshotOf", &type_args, args, dest);
        }
        let instance = self.program.instance_of(function, &type_args);
        let parameters = self.program.parameters(function, &type_args);
        if !self.marks_agree(&parameters, args) {
            return self.refuse_marks(function, args);
        }
        let ty = self.result_of(function, &type_args);
        if of_trait && matches!(self.program.types.kind(type_args[0]), TypeKind::Dyn(_)) {
            let out = self.destination(dest, ty);
            let arguments = self.arguments(Some(instance), &parameters, args, 1);
            let receiver = self.read(arguments.places[0], Access::Immutable);
            let call = self.pass(&arguments, Some(receiver), out);
            self.write(Instr::CallDyn { call, method: function }, ty);
            return self.resume(out);
        }
        if !has_body {
            return self.primitive(instance, &parameters, args, ty, dest);
        }
        let out = self.destination(dest, ty);
        match self.worth_inlining(instance, args) {
            Some(frame) => self.inline(frame, &parameters, args, None, out),
            None => {
                let arguments = self.arguments(Some(instance), &parameters, args, 0);
                self.real_call(instance, &arguments, out);
            }
        }
        if self.program.routine(instance).visibility != Visibility::Hidden {
            self.resume(out);
        }
    }

    /// Marks where control is back from a call that a debugger can see.
    pub fn resume(&mut self, result: Value) {
        self.site(Event::Resume, Some(result.subject()), None);
    }

    pub fn real_call(&mut self, callee: InstanceId, arguments: &Arguments, out: Value) {
        let call = self.pass(arguments, None, out);
        self.write(Instr::Call { call, callee }, out.ty);
    }

    fn marks_agree(&self, parameters: &[(Type, bool)], args: &[Arg]) -> bool {
        parameters.iter().zip(args).all(|(&(_, by_reference), arg)| match arg {
            Arg::Value(_) | Arg::Default => !by_reference,
            Arg::Var(_) => by_reference,
            Arg::Place(_) => true,
        })
    }

    fn refuse_marks(&mut self, function: FunctionId, args: &[Arg]) {
        for arg in args {
            if let Arg::Value(value) = arg {
                self.expr(value, Dest::Discard);
            }
        }
        let name = self.program.function_name(function);
        self.fault(&format!("this call and `{name}` disagree about which arguments are `var`"));
    }

    fn call_value(&mut self, closure: &Expr, args: &[Arg], ty: Type, dest: Dest) {
        let place = self.locate(closure);
        let closure = self.read(place, Access::Immutable);
        let out = self.destination(dest, ty);
        let TypeKind::Function { params, .. } = self.program.types.kind(closure.ty) else { return };
        let parameters = params.iter().zip(args).map(|(&ty, arg)| (ty, matches!(arg, Arg::Var(_))));
        let parameters: Vec<_> = parameters.collect();
        if let Some(frame) = place.function.and_then(|known| self.worth_inlining_callback(known))
            && frame.parameters(self.program) == parameters
        {
            self.inline(frame, &parameters, args, Some(closure), out);
            return self.resume(out);
        }
        let arguments = self.arguments(None, &parameters, args, 0);
        let call = self.pass(&arguments, Some(closure), out);
        let var_args = var_mask(parameters.iter().map(|&(_, is_var)| is_var));
        if var_args >> LAST_VAR_BIT != 0 {
            self.fault("only the first 31 arguments of a function value can be `var`");
        }
        self.write(Instr::CallClosure { call, var_args }, ty);
        self.resume(out);
    }

    /// Evaluates arguments from left to right, and then defaults. The first `in_place` may stay
    /// where they are, and if they are `var` they get no address.
    pub fn arguments(
        &mut self,
        callee: Option<InstanceId>,
        parameters: &[(Type, bool)],
        args: &[Arg],
        in_place: usize,
    ) -> Arguments {
        let (mut places, mut addresses) = (Vec::new(), Vec::new());
        let tolerated = if in_place > 0 { tolerance_among(args) } else { Access::Immutable };
        let mut start = None;
        for (index, (&(ty, by_reference), &arg)) in parameters.iter().zip(args).enumerate() {
            let in_row = index >= in_place;
            if in_row {
                start.get_or_insert_with(|| self.reserve(1) + 1);
            }
            places.push(match arg {
                Arg::Var(expr) => self.target(expr).0,
                Arg::Place(place) if by_reference => place,
                Arg::Default => Place::of(self.temporary(ty), Access::Immutable),
                _ if !in_row => match self.settle(arg, tolerated) {
                    place if place.ty == ty => place,
                    _never => Place::of(self.temporary(ty), Access::Immutable),
                },
                Arg::Value(expr) => {
                    let value = self.temporary(ty);
                    self.expr(expr, Dest::Slot(value.slot));
                    Place::of(value, Access::Immutable)
                }
                Arg::Place(place) => {
                    let value = self.temporary(ty);
                    self.fetch(value.slot, place);
                    Place::of(value, Access::Immutable)
                }
            });
            if by_reference && in_row {
                addresses.push((self.reserve(1), places[index]));
            }
        }
        let start = start.unwrap_or_else(|| self.reserve(1) + 1);
        let row = Srcs { start, len: self.top.saturating_sub(start) };
        for (index, (arg, place)) in args.iter().zip(&places).enumerate() {
            if let (Arg::Default, Some(callee), Home::Slot(slot)) = (arg, callee, place.home) {
                let out = self.value_at(slot, place.ty);
                self.default(callee, &places[..index], out);
            }
        }
        Arguments { places, row, addresses }
    }

    /// Completes the row of arguments, with the addresses of places and then `object`.
    pub fn pass(&mut self, arguments: &Arguments, object: Option<Value>, out: Value) -> CallSite {
        arguments.addresses.iter().for_each(|&(slot, place)| self.address(slot, place));
        let mut args = arguments.row;
        if let Some(object) = object {
            let slot = self.reserve(1);
            self.copy(slot, object);
            args.len = self.top.saturating_sub(args.start);
        }
        CallSite { dst: out.dsts(), args, depth: self.scopes[self.scope].depth }
    }
}
