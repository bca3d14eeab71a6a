//! Names the code that a call runs: routines, their instances, and the implementations of traits.

use crate::Program;
use crate::defs::{FunctionId, Origin, Owner, Version};
use crate::event::Event;
use crate::hir::{Lambda, LambdaId};
use crate::ir::{Instance, InstanceId, Routine, RoutineId, Visibility};
use crate::types::{Type, TypeKind};

impl Program {
    pub fn instance_of(&mut self, function: FunctionId, type_args: &[Type]) -> InstanceId {
        let (routine, type_args) = (self.routine_of(function), type_args.to_vec());
        self.lowered.instances.intern(Instance { routine, type_args, boxed_self: false })
    }

    /// What `CallDyn` runs for `method` when the box holds a `boxed`.
    pub fn dyn_instance(
        &mut self,
        method: FunctionId,
        boxed: Type,
        version: Version,
    ) -> InstanceId {
        let (function, type_args) = self.implementation(method, vec![boxed], version);
        let routine = self.routine_of(function);
        self.lowered.instances.intern(Instance { routine, type_args, boxed_self: true })
    }

    pub fn routine_of(&mut self, function: FunctionId) -> RoutineId {
        if let Some(&routine) = self.lowered.routine_ids.get(&function) {
            return routine;
        }
        let (name, visibility) = (self.function_name(function).into(), self.visibility(function));
        let routine = self.lowered.routines.intern(Routine {
            function,
            lambda: None,
            default: None,
            name,
            visibility,
        });
        self.lowered.routine_ids.insert(function, routine);
        routine
    }

    /// A closure in the body that `function` was given at `version`.
    pub(super) fn closure_instance(
        &mut self,
        function: FunctionId,
        (version, id): (Version, LambdaId),
        lambda: &Lambda,
        type_args: &[Type],
    ) -> InstanceId {
        let outer = self.routine_of(function);
        let Routine { name, visibility, .. } = &self.lowered.routines[outer];
        let name = format!("{name}.{}", lambda.name.as_deref().unwrap_or("<closure>")).into();
        let routine = Routine {
            function,
            lambda: Some((version, id)),
            default: None,
            name,
            visibility: *visibility,
        };
        let (routine, type_args) = (self.lowered.routines.intern(routine), type_args.to_vec());
        self.lowered.instances.intern(Instance { routine, type_args, boxed_self: false })
    }

    /// The default argument of one of `callee`'s parameters, as a function.
    pub(super) fn default_instance(&mut self, callee: InstanceId, index: usize) -> InstanceId {
        let Routine { function, name, .. } = self.routine(callee);
        let (function, name) = (*function, format!("{name}.<default>").into());
        let routine = Routine {
            function,
            lambda: None,
            default: Some(index),
            name,
            visibility: Visibility::User,
        };
        let routine = self.lowered.routines.intern(routine);
        let type_args = self.lowered.instances[callee].type_args.clone();
        self.lowered.instances.intern(Instance { routine, type_args, boxed_self: false })
    }

    /// For an instance that is about to be compiled, how many of its routine have been, itself included.
    pub(super) fn count_instance(&mut self, instance: InstanceId) -> u32 {
        let lowered = &mut self.lowered;
        let count = lowered.instance_counts.entry(lowered.instances[instance].routine).or_default();
        *count += u32::from(!lowered.compiled.contains_key(&instance));
        *count
    }

    pub(super) fn routine(&self, instance: InstanceId) -> &Routine {
        &self.lowered.routines[self.lowered.instances[instance].routine]
    }

    /// For a trait's method on a declared type, that type's own. Anything else is itself.
    pub(super) fn implementation(
        &self,
        function: FunctionId,
        args: Vec<Type>,
        version: Version,
    ) -> (FunctionId, Vec<Type>) {
        if let Owner::Trait(_) = self.defs.functions[function].owner
            && let TypeKind::Named(id, own_args) = self.types.kind(args[0])
            && let Some(own) = self.implementation_at(*id, function, version)
            && own != function
        {
            return (own, own_args.clone());
        }
        (function, args)
    }

    pub fn origin(&self, function: FunctionId) -> Origin {
        self.defs.modules[self.defs.functions[function].module].origin
    }

    /// The event that a call of a builtin raises.
    pub(super) fn event_of(&mut self, function: FunctionId) -> Option<Event> {
        let routine =
            (self.origin(function) == Origin::Builtin).then(|| self.routine_of(function))?;
        Event::of_builtin(&self.lowered.routines[routine].name)
    }

    /// Whether this primitive leaves a record that unwinding ties to its caller's frame.
    pub(crate) fn marks_frame(&self, function: FunctionId) -> bool {
        let name = &*self.defs.functions[function].name;
        self.origin(function) == Origin::Builtin && (name.starts_with("guard") || name == "acquire")
    }

    /// Whether a builtin runs a function that the program hands it.
    pub(super) fn calls_back(&self, function: FunctionId) -> bool {
        let function = &self.defs.functions[function];
        let is_function = |ty| matches!(self.types.kind(ty), TypeKind::Function { .. });
        function.exported && function.params.iter().any(|param| is_function(param.ty))
    }

    pub fn visibility(&self, function: FunctionId) -> Visibility {
        match self.origin(function) {
            _ if !self.defs.functions[function].has_body => Visibility::Hidden,
            Origin::Builtin if !self.calls_back(function) => Visibility::Hidden,
            Origin::User(_) => Visibility::User,
            _ => Visibility::Library,
        }
    }
}
