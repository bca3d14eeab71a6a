//! How types and functions are written for people.

use crate::defs::{FunctionId, ModuleId, Origin, Owner};
use crate::types::{Type, TypeKind};
use crate::{Name, Program};

impl Program {
    /// As source would write it: `Array<Order>`, `files.Reader`, `fn(Int) -> Bool`.
    pub fn type_name(&self, ty: Type) -> String {
        self.generic_type_name(ty, &[])
    }

    /// The same, for a type that may mention these type parameters.
    pub fn generic_type_name(&self, ty: Type, generics: &[Name]) -> String {
        if self.types.size(ty) > Type::MAX_SIZE {
            return "…".into();
        }
        let name = |ty: &Type| self.generic_type_name(*ty, generics);
        let list = |types: &[Type]| types.iter().map(name).collect::<Vec<_>>().join(", ");
        match self.types.kind(ty) {
            TypeKind::Named(id, args) => {
                let def = &self.defs.types[*id];
                let head = match self.defs.modules[def.module].origin {
                    Origin::Host => self.qualified(def.module, &def.name),
                    _ => def.name.to_string(),
                };
                if args.is_empty() { head } else { format!("{head}<{}>", list(args)) }
            }
            TypeKind::Function { params, result, is_async } => {
                let head = format!("{}fn({})", if *is_async { "async " } else { "" }, list(params));
                if *result == Type::UNIT { head } else { format!("{head} -> {}", name(result)) }
            }
            TypeKind::Dyn(id) => format!("dyn {}", self.defs.traits[*id].name),
            TypeKind::Any => "Any".into(),
            TypeKind::Never => "Never".into(),
            TypeKind::Param(index) => generics.get(*index as usize).map_or("_", |name| name).into(),
            TypeKind::Open(_) => "_".into(),
            TypeKind::Captures(_) => "<captures>".into(),
        }
    }

    /// `module.name` or `module.Type.method`. Builtins have no module.
    pub fn function_name(&self, id: FunctionId) -> String {
        self.qualified(self.defs.functions[id].module, &self.short_function_name(id))
    }

    /// `name` or `Type.method`.
    pub fn short_function_name(&self, id: FunctionId) -> String {
        let function = &self.defs.functions[id];
        match function.owner {
            Owner::Module => function.name.to_string(),
            Owner::Type(owner) => format!("{}.{}", self.defs.types[owner].name, function.name),
            Owner::Trait(owner) => format!("{}.{}", self.defs.traits[owner].name, function.name),
        }
    }

    fn qualified(&self, module: ModuleId, name: &str) -> String {
        match &self.defs.modules[module] {
            module if module.origin == Origin::Builtin => name.into(),
            module => format!("{}.{name}", module.name),
        }
    }
}
