//! The fields and methods of values.

use super::calls::Site;
use super::{Checker, Want};
use crate::Name;
use crate::defs::{FunctionId, ModuleId, Origin, TraitId, TypeDefId};
use crate::diagnostic::Diagnostic;
use crate::hir::{Argument, Expr, ExprKind};
use crate::index::Symbol;
use crate::resolve::Item;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::types::{Builtin, Type, TypeKind};

impl Checker<'_> {
    /// Whether this is a debugger's snippet, which can read any field.
    fn sees_through(&self) -> bool {
        self.snippet.is_some_and(|snippet| snippet.sees_through)
    }

    /// Whether it is one that may also call, construct and assign what `module` hides.
    pub(super) fn may_intrude(&self, module: ModuleId) -> bool {
        self.sees_through() && !self.program.is_library(module)
    }

    pub(super) fn sees_inside(&self, id: TypeDefId) -> bool {
        self.program.sees_inside(self.module, id) || self.sees_through()
    }

    /// The struct that has this field, the field's index, and its type.
    pub(super) fn find_field(&mut self, ty: Type, name: &str) -> Option<(TypeDefId, u32, Type)> {
        let TypeKind::Named(id, args) = self.kind(ty).clone() else { return None };
        let mut fields = self.program.defs.types[id].shape.fields().iter().zip(0..);
        let (field, index) = fields.find(|(field, _)| &*field.name == name)?;
        let is_hidden = Builtin::of(id).is_some() && !self.sees_inside(id);
        (!is_hidden).then_some((id, index, self.program.types.substitute(field.ty, &args)))
    }

    /// To a debugger a `Shared` is what it holds, unless it has a method of this name itself.
    fn through_shared(&mut self, owner: Expr, method: Option<&str>) -> Expr {
        match self.as_builtin(owner.ty).filter(|_| self.sees_through()) {
            Some((Builtin::Shared, held)) => {
                let (ty, span) = (self.shallow(owner.ty), owner.span);
                let is_own = method.is_some_and(|name| self.method(ty, name).is_some());
                let Some(contents) = self.method(ty, "contents").filter(|_| !is_own) else {
                    return owner;
                };
                let contents = Expr::call(contents, &held, vec![owner], held[0], span);
                self.through_shared(contents, method)
            }
            _ => owner,
        }
    }

    pub(super) fn field(&mut self, owner: Expr, field: &Ident, span: Span) -> Expr {
        let owner = self.through_shared(owner, None);
        let (ty, name) = (self.shallow(owner.ty), &field.name);
        let Some((id, index, held)) = self.find_field(ty, name) else {
            let (is_method, fields) = (self.method(ty, name).is_some(), self.field_names(ty));
            let ty = self.unusable(&owner, |ty| {
                let message = format!("`{ty}` has no field `{name}`");
                let error = Diagnostic::error("cove::type::unknown_field", field.span, message);
                if is_method {
                    error.help(format!("it is a method: write `{name}()`"))
                } else {
                    error.suggest(name, fields)
                }
            });
            return Expr::vague(vec![owner], ty, "read a field of", span);
        };
        self.program.index.mention_typed(field.span, Symbol::Member(id, index), held);
        let def = &self.program.defs.types[id];
        if !self.sees_inside(id) {
            let module = &self.program.defs.modules[def.module].name;
            let message = format!("`{}` is opaque: only `{module}` can use its fields", def.name);
            return self.error("cove::type::opaque_field", field.span, message);
        }
        let is_host = self.program.module_origin(def.module) == Origin::Host;
        if is_host && matches!(self.kind(held), TypeKind::Function { .. } | TypeKind::Any) {
            let message = format!("the host takes a value of any type for `{name}`");
            self.note("cove::type::unconstrained_field", field.span, message);
        }
        Expr::new(ExprKind::Field(owner.into(), index), held, span)
    }

    /// Says something of a program's use of a host. The library needs no telling.
    pub(super) fn note(&mut self, code: &'static str, span: Span, message: String) {
        if !self.program.is_library(self.module) {
            self.report(Diagnostic::note(code, span, message));
        }
    }

    pub(super) fn field_names(&self, ty: Type) -> Vec<Name> {
        match self.kind(ty) {
            TypeKind::Named(id, _) if self.sees_inside(*id) => self.program.defs.types[*id]
                .shape
                .fields()
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Those through which a `dyn` or a type parameter is known.
    fn traits(&self, ty: Type) -> &[TraitId] {
        match self.kind(ty) {
            TypeKind::Dyn(id) => std::slice::from_ref(id),
            TypeKind::Param(index) => &self.generics[*index as usize].bounds,
            _ => &[],
        }
    }

    fn trait_methods(&self, ty: Type) -> impl Iterator<Item = FunctionId> {
        self.traits(ty).iter().flat_map(|&id| self.program.defs.traits[id].methods.iter().copied())
    }

    /// A method or an associated function.
    pub(super) fn method(&self, ty: Type, name: &str) -> Option<FunctionId> {
        match self.kind(ty) {
            TypeKind::Named(id, _) if name == ast::INDEXING => {
                Builtin::of(*id).and(self.program.defs.types[*id].functions.get("indexed").copied())
            }
            TypeKind::Named(id, _)
                if Builtin::of(*id) == Some(Builtin::Shared) && self.sees_through() =>
            {
                self.program.defs.types[*id].functions.get(name).copied()
            }
            TypeKind::Named(id, _) => self.program.member(self.module, *id, name),
            _ => self.traits(ty).iter().find_map(|&id| self.program.trait_method(id, name)),
        }
    }

    pub(super) fn method_names(&self, ty: Type) -> Vec<Name> {
        let name = |id| self.program.defs.functions[id].name.clone();
        match self.kind(ty) {
            TypeKind::Named(id, _) => {
                let all = self.program.defs.types[*id].functions.keys();
                all.filter_map(|name| self.method(ty, name)).map(name).collect()
            }
            _ => self.trait_methods(ty).map(name).collect(),
        }
    }

    pub(super) fn method_call(&mut self, receiver: Expr, method: &Ident, site: Site) -> Expr {
        let receiver = self.through_shared(receiver, Some(&method.name));
        let (ty, name) = (self.shallow(receiver.ty), &method.name);
        // `(value.name)(x)` calls the field, even beside a method of that name.
        let is_bracketed = method.span.end < site.call.callee.span.end;
        let id = self.method(ty, name);
        if (id.is_none() || is_bracketed) && self.has_callable_field(ty, name) {
            let callee = self.field(receiver, method, site.call.callee.span);
            return self.call_value(callee, Site { want: Want::Value, ..site });
        }
        let Some(id) = id else { return self.no_method(receiver, method, site) };
        self.program.index.mention(method.span, Symbol::Item(Item::Function(id)));
        let (is_dyn, mutates) =
            (matches!(self.kind(ty), TypeKind::Dyn(_)), self.program.mutates_receiver(id));
        let refusal = match (self.program.has_receiver(id), is_dyn) {
            (false, true) => Some(("cove::type::dyn_associated_function", "takes no `self`")),
            (false, false) => Some(("cove::type::receiver", "takes no `self`")),
            (true, true) if mutates => {
                Some(("cove::type::dyn_mutating_method", "takes `var self`"))
            }
            _ => None,
        };
        if let Some((code, reason)) = refusal {
            let (function, ty) = (self.program.short_function_name(id), self.blame(ty));
            let message =
                format!("`{function}` {reason}, so it cannot be called on a value of type `{ty}`");
            let failed = self.error(code, method.span, message);
            return self.vague_call(failed, site);
        }
        let is_builtin = self.program.types.as_builtin(ty).is_some();
        let is_temporary = !matches!(receiver.root().kind, ExprKind::Local(_));
        if mutates && !(is_builtin && is_temporary && &**name == "freeze") {
            self.require_writable(&receiver, &format!("`{name}`"));
        }
        let receiver = match mutates && !is_builtin {
            true => Argument::Var(receiver),
            false => Argument::Value(receiver),
        };
        let call = self.call_function(id, Some(ty), Some(receiver), site);
        self.track_task(&call);
        call
    }

    fn has_callable_field(&mut self, ty: Type, name: &str) -> bool {
        let held = self.find_field(ty, name).map(|(.., held)| self.shallow(held));
        held.is_some_and(|held| {
            matches!(self.kind(held), TypeKind::Function { .. } | TypeKind::Any)
        })
    }

    fn no_method(&mut self, receiver: Expr, method: &Ident, site: Site) -> Expr {
        let (ty, name) = (self.shallow(receiver.ty), &method.name);
        let field = self.find_field(ty, name);
        let is_unbounded = matches!(*self.kind(ty), TypeKind::Param(index) if self.generics[index as usize].bounds.is_empty());
        let methods = self.method_names(ty);
        let ty = self.unusable(&receiver, |ty| {
            let message = format!("`{ty}` has no method `{name}`");
            let error = Diagnostic::error("cove::type::unknown_method", method.span, message);
            match field {
                _ if is_unbounded => {
                    Diagnostic { code: "cove::type::unbounded_parameter", ..error }
                        .help(format!("give `{ty}` a bound, as in `<{ty}: SomeTrait>`"))
                }
                Some(_) => error.help("it is a field: leave out the parentheses"),
                None => error.suggest(name, methods),
            }
        });
        self.vague_call(Expr::vague(vec![receiver], ty, "call a method of", site.span), site)
    }
}
