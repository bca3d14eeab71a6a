//! What a name, or a chain of them, means.

use super::{Checker, Want};
use crate::Name;
use crate::defs::{FunctionId, ModuleId, Origin, TypeDefId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::hir::{Expr, ExprKind, UNKNOWN_HOST};
use crate::index::CURSOR;
use crate::resolve::{Item, MAX_SUGGESTIONS, Qualifier};
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::types::{Builtin, Type, TypeKind};

pub(super) enum Meaning<'s> {
    Value(Expr),
    /// A field or a method of a value.
    Member(Expr, &'s Ident),
    Function(FunctionId),
    /// A function that was reached through a type.
    Associated(Type, FunctionId),
    Case(TypeDefId, u32),
    Type(TypeDefId),
    TypeParameter(Type),
    Module(ModuleId),
    /// Anything that was reached through this host module, of which nothing is known.
    UnknownHost(Name),
    Assert,
    AssertEqual,
}

/// Where a path stands, which decides the order of lookup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Value,
    Callee,
    BeforeDot,
}

pub(super) fn is_capitalised(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}

impl Checker<'_> {
    pub(super) fn path_value(&mut self, path: &ast::Expr, want: Want) -> Expr {
        let meaning = self.meaning(path, Position::Value);
        self.offer_wanted_cases(path, want);
        self.value_of(meaning, want, path.span)
    }

    pub(super) fn meaning<'s>(&mut self, path: &'s ast::Expr, position: Position) -> Meaning<'s> {
        if position == Position::BeforeDot
            && let Some(module) = self.module_by_path(path)
        {
            return Meaning::Module(module);
        }
        match &path.kind {
            ast::ExprKind::Name(name) => self.name(name, position, path.span),
            ast::ExprKind::Member(owner, name) => {
                let before = match self.meaning(owner, Position::BeforeDot) {
                    it @ (Meaning::Module(_)
                    | Meaning::Type(_)
                    | Meaning::TypeParameter(_)
                    | Meaning::UnknownHost(_)) => it,
                    other => Meaning::Value(self.value_of(other, Want::Value, owner.span)),
                };
                self.offer_members(name, &before);
                let meaning = match before {
                    Meaning::Module(module) => self.module_member(module, name),
                    Meaning::Type(id) => self.type_member(id, name, position, path.span),
                    Meaning::TypeParameter(ty) => match self.method(ty, &name.name) {
                        Some(function) => Meaning::Associated(ty, function),
                        None => self.no_associated_function(ty, name),
                    },
                    Meaning::Value(value) => Meaning::Member(value, name),
                    host => host,
                };
                self.mention_meaning(&name.name, name.span, &meaning);
                meaning
            }
            _ => Meaning::Value(self.infer(path)),
        }
    }

    /// In a snippet, a module's full path names it without a `use`, unless its first word is a
    /// variable or an import.
    fn module_by_path(&mut self, path: &ast::Expr) -> Option<ModuleId> {
        let (snippet, mut names, mut rest) = (self.snippet?, Vec::new(), path);
        while let ast::ExprKind::Member(owner, name) = &rest.kind {
            names.insert(0, &*name.name);
            rest = owner;
        }
        let ast::ExprKind::Name(first) = &rest.kind else { return None };
        let is_import = self.program.names.scopes[self.module].qualifiers.contains_key(first);
        let is_variable =
            self.locals.names().any(|it| it == first) || (snippet.variables)(first).is_some();
        if is_variable || is_import && names.is_empty() {
            return None;
        }
        names.insert(0, first);
        self.program.find_module(self.module, &names.join("."))
    }

    fn name(&mut self, name: &Name, position: Position, span: Span) -> Meaning<'static> {
        self.offer_names(name);
        let Some(local) = self.find_local(name, span) else {
            let meaning = self.global_name(name, position, span);
            self.mention_meaning(name, span, &meaning);
            return meaning;
        };
        self.mention_local(local, span);
        let value = self.read(local, span);
        match self.locals.variadics.get(&local) {
            Some(&function) => Meaning::Function(function),
            None => Meaning::Value(value),
        }
    }

    fn global_name(&mut self, name: &Name, position: Position, span: Span) -> Meaning<'static> {
        let (program, module) = (&*self.program, self.module);
        let scope = &program.names.scopes[module];
        let qualifier = || match scope.qualifiers.get(name)? {
            Qualifier::Module(module) => Some(Meaning::Module(*module)),
            Qualifier::UnknownHost(host) => Some(Meaning::UnknownHost(host.clone())),
        };
        let own = qualifier().filter(|_| position == Position::BeforeDot);
        if let Some(meaning) = own.or_else(|| item_meaning(program.own_item(module, name)?)) {
            return meaning;
        }
        match (scope.operations.get(name), &**name, position) {
            (Some(&Qualifier::Module(host)), ..) => {
                self.module_member(host, &Ident { name: name.clone(), span })
            }
            (Some(Qualifier::UnknownHost(host)), ..) => Meaning::UnknownHost(host.clone()),
            (_, "None", _) => Meaning::Case(Builtin::Option.id(), 0),
            (_, "Some", Position::Callee) => Meaning::Case(Builtin::Option.id(), 1),
            (_, "Ok", Position::Callee) => Meaning::Case(Builtin::Result.id(), 0),
            (_, "Err", Position::Callee) => Meaning::Case(Builtin::Result.id(), 1),
            (_, "assert", Position::Callee) => Meaning::Assert,
            (_, "assertEqual", Position::Callee) => Meaning::AssertEqual,
            _ => {
                let param = self.type_params.iter().rev().find(|(param, _)| param == name);
                let found = param.map(|&(_, ty)| Meaning::TypeParameter(ty));
                let found = found.or_else(|| item_meaning(program.prelude_item(module, name)?));
                let found =
                    found.or_else(qualifier).or_else(|| self.name_at_prompt(name, position, span));
                found.unwrap_or_else(|| Meaning::Value(self.unknown_name(name, span)))
            }
        }
    }

    /// What a snippet's name means at the prompt of its package.
    fn name_at_prompt(
        &mut self,
        name: &Name,
        position: Position,
        span: Span,
    ) -> Option<Meaning<'static>> {
        let Origin::User(package) = self.program.module_origin(self.snippet?.module) else {
            return None;
        };
        let prompt = *self.program.names.prompts.get(&package).filter(|&&it| it != self.module)?;
        let scope = &self.program.names.scopes[prompt];
        let is_import = scope.qualifiers.contains_key(name) || scope.operations.contains_key(name);
        (is_import || self.program.own_item(prompt, name).is_some()).then(|| {
            let module = std::mem::replace(&mut self.module, prompt);
            let meaning = self.global_name(name, position, span);
            self.module = module;
            meaning
        })
    }

    fn unknown_name(&mut self, name: &Name, span: Span) -> Expr {
        let code = match is_capitalised(name) {
            true => "cove::type::unresolved_name",
            false => "cove::type::unknown_name",
        };
        let error = Diagnostic::error(code, span, format!("there is no `{name}` here"));
        if self.diagnostics.len() > MAX_SUGGESTIONS || &**name == CURSOR {
            return self.fail(error);
        }
        let (program, module) = (&*self.program, self.module);
        let library = program.library.modules();
        let importable = library.iter().find(|it| it.strip_prefix("std.").unwrap_or(it) == &**name);
        let error = match (&**name, program.find_item(module, name), importable) {
            (_, Some(_), _) => error.help(format!("`{name}` can be written only as a type")),
            ("Some" | "Ok" | "Err" | "assert" | "assertEqual", ..) => {
                error.help(format!("`{name}` can only be called"))
            }
            ("print" | "println" | "eprint" | "eprintln", ..) => {
                error.importing(&format!("console.{name}"))
            }
            (.., Some(path)) => error.importing(path),
            _ => match self.enums_with_case(name).first() {
                Some(&id) => {
                    let case = format!("{}.{name}", program.defs.types[id].name);
                    error.help(format!("write `{case}`")).replacing(name, &case)
                }
                None => {
                    let scope = &program.names.scopes[module];
                    let items = program.visible_items(module).map(|(name, _)| name);
                    let imports = scope.qualifiers.keys().chain(scope.operations.keys());
                    error.suggest(name, self.locals.names().chain(items).chain(imports))
                }
            },
        };
        self.fail(error)
    }

    fn module_member(&mut self, module: ModuleId, name: &Ident) -> Meaning<'static> {
        let declared = self.program.declared(module, &name.name);
        let visible = declared.filter(|it| it.exported || self.may_intrude(module));
        if let Some(meaning) = visible.and_then(|declared| item_meaning(declared.item)) {
            return meaning;
        }
        let (code, what) = match (self.program.module_origin(module), is_capitalised(&name.name)) {
            (Origin::Host, true) => ("cove::type::unknown_host_type", "type"),
            (Origin::Host, false) => ("cove::type::unknown_host_operation", "operation"),
            _ => ("cove::type::unknown_member", "function, struct or enum"),
        };
        Meaning::Value(self.fail(self.program.not_exported(code, module, name, what)))
    }

    fn type_member(
        &mut self,
        id: TypeDefId,
        name: &Ident,
        position: Position,
        span: Span,
    ) -> Meaning<'static> {
        let shape = &self.program.defs.types[id].shape;
        if let Some(case) = shape.case(&name.name) {
            return Meaning::Case(id, case);
        }
        let namesake = self.program.names.namesakes.get(&(id, name.name.clone())).copied();
        let function = namesake.or_else(|| self.program.member(self.module, id, &name.name));
        if let (TypeShape::Enum(cases), None) = (shape, function)
            && (position != Position::Callee || is_capitalised(&name.name))
        {
            let message =
                format!("`{}` has no case `{}`", self.program.defs.types[id].name, name.name);
            let error = Diagnostic::error("cove::type::unknown_case", name.span, message);
            return Meaning::Value(
                self.fail(error.suggest(&name.name, cases.iter().map(|it| &it.name))),
            );
        }
        let (ty, _) = self.instance(id, span);
        match function {
            Some(function) => Meaning::Associated(ty, function),
            None => self.no_associated_function(ty, name),
        }
    }

    fn no_associated_function(&mut self, ty: Type, name: &Ident) -> Meaning<'static> {
        let message = format!("`{}` has no associated function `{}`", self.blame(ty), name.name);
        let error =
            Diagnostic::error("cove::type::unknown_associated_function", name.span, message);
        Meaning::Value(self.fail(error.suggest(&name.name, self.method_names(ty))))
    }

    /// A declared type with all its arguments open, and those arguments.
    pub(super) fn instance(&mut self, id: TypeDefId, span: Span) -> (Type, Vec<Type>) {
        let count = self.program.defs.types[id].generics.len();
        let args: Vec<_> = (0..count).map(|_| self.fresh(span)).collect();
        (self.intern(TypeKind::Named(id, args.clone())), args)
    }

    pub(super) fn value_of(&mut self, meaning: Meaning, want: Want, span: Span) -> Expr {
        let what = match meaning {
            Meaning::Value(value) => return value,
            Meaning::Member(owner, name) => return self.field(owner, name, span),
            Meaning::Function(id) => return self.function_value(id, None, want, span),
            Meaning::Associated(owner, id) if !self.program.has_receiver(id) => {
                return self.function_value(id, Some(owner), want, span);
            }
            Meaning::Associated(owner, _) => {
                self.excuse(owner);
                "a method"
            }
            Meaning::Case(id, case) => {
                let (ty, _) = self.instance(id, span);
                return match self.require_payload(id, case, 0, span) {
                    true => Expr::new(ExprKind::Case(case, Vec::new()), ty, span),
                    false => self.coerce(Expr::new(ExprKind::Unit, ty, span), Type::NEVER),
                };
            }
            Meaning::UnknownHost(host) => return unknown_host(&host, span),
            Meaning::Type(_) | Meaning::TypeParameter(_) => "a type",
            Meaning::Module(_) => "a module",
            Meaning::Assert | Meaning::AssertEqual => "an assertion",
        };
        let message = format!("`{}` is {what}, not a value", self.program.sources.text(span));
        self.error("cove::type::not_a_value", span, message)
    }
}

fn item_meaning(item: Item) -> Option<Meaning<'static>> {
    match item {
        Item::Function(id) => Some(Meaning::Function(id)),
        Item::Type(id) => Some(Meaning::Type(id)),
        Item::Trait(_) | Item::Alias(_) | Item::Unsigned => None,
    }
}

pub(super) fn unknown_host(host: &str, span: Span) -> Expr {
    Expr::fault(Vec::new(), format!("{UNKNOWN_HOST} `{host}`"), Type::ANY, span)
}
