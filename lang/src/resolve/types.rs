//! Written types to interned ones.
//!
//! A type that is in error reads as `Never`. That fits anywhere, so one mistake gets one report.

use super::imports::dotted;
use super::scope::{AliasId, Expansion};
use super::{Item, MAX_SUGGESTIONS, Qualifier};
use crate::defs::{ModuleId, Origin, Owner, TraitId};
use crate::diagnostic::Diagnostic;
use crate::index::Symbol;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::types::{Builtin, Type, TypeKind};
use crate::{Name, Program};

/// How deep the reading of types may go, through any aliases that are not yet expanded.
const MAX_DEPTH: u32 = 500;

pub(crate) struct TypeReader<'a> {
    program: &'a mut Program,
    module: ModuleId,
    /// What the type parameters in scope stand for. The later of two wins.
    params: &'a [(Name, Type)],
    diagnostics: &'a mut Vec<Diagnostic>,
    depth: u32,
}

impl<'a> TypeReader<'a> {
    pub fn new(
        program: &'a mut Program,
        module: ModuleId,
        params: &'a [(Name, Type)],
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        TypeReader { program, module, params, diagnostics, depth: 0 }
    }

    pub fn read(&mut self, ty: &ast::Type) -> Type {
        if self.depth > MAX_DEPTH {
            return self.fail(too_large(ty.span));
        }
        self.depth += 1;
        let read = match &ty.kind {
            ast::TypeKind::Error => Type::NEVER,
            ast::TypeKind::Unit => Type::UNIT,
            ast::TypeKind::Dyn(name) => match self.bound(name) {
                Some(id) => self.program.types.intern(TypeKind::Dyn(id)),
                None => Type::NEVER,
            },
            ast::TypeKind::Function { is_async, params, result } => {
                let params = params.iter().map(|param| self.read(param)).collect();
                let result = self.result(result.as_deref());
                self.program.types.intern(TypeKind::Function {
                    params,
                    result,
                    is_async: *is_async,
                })
            }
            ast::TypeKind::Named(path, args) => {
                let args = args.iter().map(|arg| self.read(arg)).collect();
                self.named(path, args, ty.span).unwrap_or_else(|error| self.fail(*error))
            }
        };
        self.depth -= 1;
        match self.program.types.size(read) > Type::MAX_SIZE {
            true => self.fail(too_large(ty.span)),
            false => read,
        }
    }

    /// What follows `->`, if anything does.
    pub fn result(&mut self, ty: Option<&ast::Type>) -> Type {
        ty.map_or(Type::UNIT, |ty| self.read(ty))
    }

    /// The written type of a declared function's parameter.
    pub fn param(&mut self, param: &ast::Param) -> Type {
        let Some(ty) = &param.ty else {
            let name = &param.name.name;
            let message = format!("the parameter `{name}` needs a type");
            let error =
                Diagnostic::error("cove::type::missing_parameter_type", param.span, message);
            return self.fail(error.help(format!("write it as `{name}: Int`, for example")));
        };
        self.read(ty)
    }

    pub fn bound(&mut self, name: &Ident) -> Option<TraitId> {
        let found = self.program.find_trait(self.module, &name.name);
        if name.is_cursor() {
            self.program.index.offers = Some(self.program.types_on_offer(self.module, None));
        }
        match found {
            Some(id) => self.program.index.mention(name.span, Symbol::Item(Item::Trait(id))),
            None => {
                _ = self.fail(self.program.unknown_trait(
                    "cove::type::unknown_trait",
                    self.module,
                    name,
                ))
            }
        }
        found
    }

    fn named(
        &mut self,
        path: &[Ident],
        args: Vec<Type>,
        span: Span,
    ) -> Result<Type, Box<Diagnostic>> {
        let (last, leading) = path.split_last().expect("a path has a segment");
        let expect_arity = |wanted: usize| {
            if args.len() == wanted {
                return Ok(());
            }
            let (wanted, given) = (count(wanted, "type argument"), args.len());
            let message = format!("`{}` takes {wanted}, but is given {given}", last.name);
            Err(Box::new(Diagnostic::error("cove::type::type_arguments", span, message)))
        };
        let param = self.params.iter().rev().find(|(name, _)| *name == last.name);
        self.program.mention_qualifier(self.module, leading);
        if last.is_cursor() {
            let qualifier = leading.first().map(|it| &*it.name);
            self.program.index.offers = Some(self.program.types_on_offer(self.module, qualifier));
        }
        let item = match (leading, param) {
            ([], Some(&(_, ty))) => {
                self.program.index.mention_generic(&last.name, last.span);
                return expect_arity(0).map(|()| ty);
            }
            ([], None) if &*last.name == "Any" && self.program.is_library(self.module) => None,
            ([], None) => Some(self.unqualified(last)?),
            _ => self.qualified(leading, last, span)?,
        };
        if let Some(item) = item {
            self.program.index.mention(last.span, Symbol::Item(item));
        }
        match item {
            Some(Item::Type(id)) => {
                expect_arity(self.program.defs.types[id].generics.len())?;
                if id == Builtin::Shared.id() && !self.program.is_library(self.module) {
                    self.program.check_shareable(args[0], span)?;
                }
                Ok(self.program.types.intern(TypeKind::Named(id, args)))
            }
            Some(Item::Alias(id)) => {
                expect_arity(self.program.names.aliases[id].syntax.generics.len())?;
                let expansion = self.expand(id);
                Ok(self.program.types.substitute(expansion, &args))
            }
            _ => Ok(Type::ANY),
        }
    }

    fn unqualified(&self, name: &Ident) -> Result<Item, Box<Diagnostic>> {
        let Ident { name, span } = name;
        self.program.find_type(self.module, name).ok_or_else(|| {
            let message = format!("there is no type `{name}` here");
            let error = Diagnostic::error("cove::type::unknown_type", *span, message);
            if self.program.find_trait(self.module, name).is_some() {
                return error.help(format!("`{name}` is a trait: write `dyn {name}`")).into();
            }
            if self.diagnostics.len() > MAX_SUGGESTIONS {
                return error.into();
            }
            let types = self.program.visible_items(self.module).filter(|(_, item)| item.is_type());
            let known = types.map(|(name, _)| name).chain(self.params.iter().map(|(name, _)| name));
            error.suggest(name, known).into()
        })
    }

    /// Nothing, for a type of an unknown host.
    fn qualified(
        &mut self,
        leading: &[Ident],
        last: &Ident,
        span: Span,
    ) -> Result<Option<Item>, Box<Diagnostic>> {
        let (qualifiers, name) = (&self.program.names.scopes[self.module].qualifiers, &last.name);
        match (qualifiers.get(&leading[0].name), leading.len()) {
            (Some(Qualifier::UnknownHost(host)), _) => {
                let message = format!("nothing is known of `{host}.{name}`, so it is not checked");
                self.diagnostics.push(Diagnostic::warning("cove::type::host_type", span, message));
                Ok(None)
            }
            (Some(&Qualifier::Module(module)), 1) => {
                let found = self.program.exported(module, name).filter(|item| item.is_type());
                let code = match self.program.module_origin(module) {
                    Origin::Host => "cove::type::unknown_host_type",
                    _ => "cove::type::unknown_member",
                };
                let missing = || self.program.not_exported(code, module, last, "type").into();
                found.map(Some).ok_or_else(missing)
            }
            _ => {
                let module = dotted(leading);
                let message = format!("`{module}` is not an imported module");
                let error = Diagnostic::error("cove::type::unknown_type", span, message);
                Err(error.suggest(&module, qualifiers.keys()))?
            }
        }
    }

    /// What an alias stands for, in terms of its own type parameters.
    pub(super) fn expand(&mut self, id: AliasId) -> Type {
        let alias = &mut self.program.names.aliases[id];
        let (module, syntax) = (alias.module, alias.syntax.clone());
        match alias.expansion {
            Expansion::Done(ty) => return ty,
            Expansion::NotStarted => alias.expansion = Expansion::Started,
            Expansion::Started => {
                alias.expansion = Expansion::Done(Type::NEVER);
                let message = format!("the alias `{}` stands for itself", syntax.name.name);
                let error = Diagnostic::error("cove::type::alias_cycle", syntax.name.span, message);
                return self.fail(error.help("a recursive type must be a struct or an enum"));
            }
        }
        let params =
            self.program.type_params(syntax.generics.iter().map(|it| it.name.name.clone()));
        self.program.index.declare_generics(&syntax.generics);
        let outer = self.program.index.enter(Owner::Module, &syntax.generics);
        let reader = TypeReader::new(self.program, module, &params, self.diagnostics);
        let ty = TypeReader { depth: self.depth, ..reader }.read(&syntax.ty);
        self.program.index.generics = outer;
        self.program.names.aliases[id].expansion = Expansion::Done(ty);
        ty
    }

    fn fail(&mut self, error: Diagnostic) -> Type {
        self.diagnostics.push(error);
        Type::NEVER
    }
}

impl Program {
    /// Each name with the type parameter of its position.
    pub(crate) fn type_params(
        &mut self,
        names: impl IntoIterator<Item = Name>,
    ) -> Vec<(Name, Type)> {
        let param = |(name, index)| (name, self.types.intern(TypeKind::Param(index)));
        names.into_iter().zip(0..).map(param).collect()
    }

    /// Refuses `Shared<content>` if its type alone shows that the content cannot cross tasks.
    pub(crate) fn check_shareable(&self, content: Type, span: Span) -> Result<(), Box<Diagnostic>> {
        let TypeKind::Named(id, args) = self.types.kind(content) else { return Ok(()) };
        if let Some(Builtin::Vector | Builtin::Task | Builtin::Scope) = Builtin::of(*id) {
            let name = self.type_name(content);
            let message = format!("a `Shared` cannot hold a `{name}`, which belongs to one task");
            Err(Diagnostic::error("cove::type::task_safety", span, message).help(
                "share an immutable value, such as an `Array`, and replace it under `lock`",
            ))?;
        }
        args.iter().try_for_each(|&arg| self.check_shareable(arg, span))
    }

    pub(super) fn unknown_trait(
        &self,
        code: &'static str,
        module: ModuleId,
        name: &Ident,
    ) -> Diagnostic {
        let traits = self.visible_items(module).filter(|(_, item)| matches!(item, Item::Trait(_)));
        Diagnostic::error(code, name.span, format!("there is no trait `{}` here", name.name))
            .help("a trait of another module must be imported by name")
            .suggest(&name.name, traits.map(|(name, _)| name))
    }

    /// The error for `module.name`, where the module exports no such `what`.
    pub(crate) fn not_exported(
        &self,
        code: &'static str,
        module: ModuleId,
        name: &Ident,
        what: &str,
    ) -> Diagnostic {
        let owner = &self.defs.modules[module].name;
        let message = format!("`{owner}` exports no {what} `{}`", name.name);
        let error = Diagnostic::error(code, name.span, message);
        match self.declared(module, &name.name) {
            Some(private) if !private.exported && !self.is_library(module) => {
                error.secondary(private.name_span, "declared here without `export`")
            }
            _ => error.suggest(&name.name, self.exported_names(module)),
        }
    }
}

pub(crate) fn too_large(span: Span) -> Diagnostic {
    let message = format!("this type is too large: the limit is {} parts", Type::MAX_SIZE);
    Diagnostic::error("cove::type::too_large", span, message)
}

/// `1 argument`, `2 arguments`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
