//! How types and functions are written for people.

use crate::defs::{FunctionId, Generic, ModuleId, Origin, Owner, TypeShape};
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

    /// A function's declaration without its body: `fn area(self, scale: Int = 1) -> Int`.
    pub fn signature(&self, id: FunctionId) -> String {
        let (function, syntax) = (&self.defs.functions[id], self.names.syntax.get(&id));
        let names = self.generic_names(id);
        let own = &function.generics[names.len() - syntax.map_or(0, |it| it.generics.len())..];
        let generic = |Generic { name, bounds }: &Generic| {
            let bounds: Vec<_> = bounds.iter().map(|&id| &*self.defs.traits[id].name).collect();
            if bounds.is_empty() {
                name.to_string()
            } else {
                format!("{name}: {}", bounds.join(" + "))
            }
        };
        let head = if function.is_async { "async fn" } else { "fn" };
        let (generics, params) =
            (angled(own.iter().map(generic)), self.parameter_texts(id).join(", "));
        let text = format!("{head} {}{generics}({params})", function.name);
        match function.result {
            Type::UNIT => text,
            result => format!("{text} -> {}", self.generic_type_name(result, &names)),
        }
    }

    /// Each parameter of a function as it is declared, the receiver included.
    pub(crate) fn parameter_texts(&self, id: FunctionId) -> Vec<String> {
        let (function, syntax) = (&self.defs.functions[id], self.names.syntax.get(&id));
        let (names, receivers) = (self.generic_names(id), usize::from(self.has_receiver(id)));
        let params = function.params.iter().enumerate().map(|(index, param)| {
            let Some(index) = index.checked_sub(receivers) else {
                return if self.mutates_receiver(id) { "var self" } else { "self" }.into();
            };
            let element = self.types.kind(param.ty).parts().next().filter(|_| param.variadic);
            let ty = self.generic_type_name(element.unwrap_or(param.ty), &names);
            let rest = match syntax.and_then(|syntax| syntax.params[index].default.as_ref()) {
                Some(default) => format!(" = {}", self.sources.text(default.span)),
                None => if param.variadic { "..." } else { "" }.into(),
            };
            format!("{}{}: {ty}{rest}", if param.is_var { "var " } else { "" }, param.name)
        });
        params.collect()
    }

    pub(crate) fn generic_names(&self, id: FunctionId) -> Vec<Name> {
        self.defs.functions[id].generics.iter().map(|generic| generic.name.clone()).collect()
    }

    /// Each field or case, as it is declared.
    pub(crate) fn shape_members(&self, shape: &TypeShape, generics: &[Name]) -> Vec<String> {
        let name = |ty: &Type| self.generic_type_name(*ty, generics);
        let fields =
            shape.fields().iter().map(|field| format!("{}: {}", field.name, name(&field.ty)));
        let cases = shape.cases().iter().map(|case| match &case.payload[..] {
            [] => case.name.to_string(),
            payload => format!(
                "{}({})",
                case.name,
                payload.iter().map(name).collect::<Vec<_>>().join(", ")
            ),
        });
        fields.chain(cases).collect()
    }

    fn qualified(&self, module: ModuleId, name: &str) -> String {
        match &self.defs.modules[module] {
            _ if self.is_prompt(module) => name.into(),
            module if module.origin == Origin::Builtin => name.into(),
            module => format!("{}.{name}", module.name),
        }
    }
}

/// `<A, B>`, or nothing if there are none.
pub(crate) fn angled(names: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = names.collect();
    if names.is_empty() { String::new() } else { format!("<{}>", names.join(", ")) }
}
