//! Names the code that a call runs: routines, their instances, and the implementations of traits.

use crate::Program;
use crate::defs::{FunctionId, Origin, Owner};
use crate::ir::{Instance, InstanceId, Routine, RoutineId, Visibility};
use crate::types::{Type, TypeKind};

impl Program {
    pub fn instance_of(&mut self, function: FunctionId, type_args: &[Type]) -> InstanceId {
        self.instance(function, type_args.to_vec(), false)
    }

    /// What `CallDyn` runs for `method` when the box holds a `boxed`.
    pub fn dyn_instance(&mut self, method: FunctionId, boxed: Type) -> InstanceId {
        let (function, type_args) = self.implementation(method, vec![boxed]);
        self.instance(function, type_args, true)
    }

    fn instance(
        &mut self,
        function: FunctionId,
        type_args: Vec<Type>,
        boxed_self: bool,
    ) -> InstanceId {
        let routine = self.routine_of(function);
        self.lowered.instances.intern(Instance { routine, type_args, boxed_self })
    }

    pub fn routine_of(&mut self, function: FunctionId) -> RoutineId {
        let (name, visibility) = (self.qualified_name(function).into(), self.visibility(function));
        self.lowered.routines.intern(Routine { function, lambda: None, name, visibility })
    }

    /// For a trait's method on a declared type, that type's own. Anything else is itself.
    pub(super) fn implementation(
        &self,
        function: FunctionId,
        args: Vec<Type>,
    ) -> (FunctionId, Vec<Type>) {
        let declared = &self.defs.functions[function];
        if let Owner::Trait(_) = declared.owner
            && let TypeKind::Named(id, own_args) = self.types.kind(args[0])
            && let Some(&own) = self.defs.types[*id].functions.get(&declared.name)
            && let Owner::Type(_) = self.defs.functions[own].owner
        {
            return (own, own_args.clone());
        }
        (function, args)
    }

    pub(super) fn origin(&self, function: FunctionId) -> Origin {
        self.defs.modules[self.defs.functions[function].module].origin
    }

    /// A builtin is a frame only if a program can hand it a function, which then has a caller.
    fn visibility(&self, id: FunctionId) -> Visibility {
        let function = &self.defs.functions[id];
        let is_function = |ty| matches!(self.types.kind(ty), TypeKind::Function { .. });
        let calls_back = function.exported && function.params.iter().any(|p| is_function(p.ty));
        match self.origin(id) {
            _ if !function.has_body => Visibility::Hidden,
            Origin::Builtin if !calls_back => Visibility::Hidden,
            Origin::User(_) => Visibility::User,
            _ => Visibility::Library,
        }
    }

    /// `module.name` or `module.Type.method`. The prelude's names have no module.
    pub(crate) fn qualified_name(&self, id: FunctionId) -> String {
        let function = &self.defs.functions[id];
        let module = &self.defs.modules[function.module];
        let owner = match function.owner {
            Owner::Module => None,
            Owner::Type(owner) => Some(&*self.defs.types[owner].name),
            Owner::Trait(owner) => Some(&*self.defs.traits[owner].name),
        };
        let module = (module.origin != Origin::Builtin).then_some(&*module.name);
        [module, owner, Some(&function.name)].into_iter().flatten().collect::<Vec<_>>().join(".")
    }
}
