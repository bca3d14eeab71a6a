//! Local variables: which are in scope, which a lambda captures, and which can be written.

use super::{Checker, Variable};
use crate::Name;
use crate::defs::FunctionId;
use crate::defs::TypeDefId;
use crate::diagnostic::Diagnostic;
use crate::hir::{Expr, ExprKind, Local, LocalId, LocalKind};
use crate::id::Table;
use crate::index::Symbol;
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Type, TypeKind};
use hashbrown::HashMap;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Locals {
    pub all: Table<LocalId, Local>,
    facts: Table<LocalId, Facts>,
    visible: HashMap<Name, LocalId>,
    /// Each binding in the open blocks, and the one that it hides.
    hidden: Vec<(Name, Option<LocalId>)>,
    /// The variables from outside that a snippet has mentioned.
    pub borrowed: indexmap::IndexMap<Name, LocalId, hashbrown::DefaultHashBuilder>,
    /// The `let`s that name a variadic function, and so can be called as it can.
    pub variadics: HashMap<LocalId, FunctionId>,
    /// The parameters of each local function, for calls with labels or defaults.
    pub signatures: HashMap<LocalId, Rc<[ast::Param]>>,
}

struct Facts {
    /// The index of the frame that declares it.
    frame: usize,
    is_writable: bool,
    is_read: bool,
    /// Where its name is written in its declaration.
    name_span: Span,
}

impl Locals {
    fn push(&mut self, local: Local, frame: usize, is_writable: bool) -> LocalId {
        self.facts.push(Facts { frame, is_writable, is_read: false, name_span: local.span });
        self.all.push(local)
    }

    pub fn is_read(&self, id: LocalId) -> bool {
        self.facts[id].is_read
    }

    pub fn symbol(&self, id: LocalId) -> Symbol {
        Symbol::Local(self.facts[id].name_span)
    }

    /// Makes a local another view of the one that is declared at `name_span`.
    pub fn alias(&mut self, id: LocalId, name_span: Span) {
        self.facts[id].name_span = name_span;
    }

    pub fn in_scope(&self) -> impl Iterator<Item = LocalId> {
        self.visible.values().copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.visible.keys()
    }
}

impl Checker<'_> {
    /// Declares a local in the innermost block.
    pub(super) fn bind(&mut self, name: &Name, ty: Type, span: Span, kind: LocalKind) -> LocalId {
        let local = Local { name: name.clone(), ty, span, kind };
        let id = self.locals.push(local, self.frames.len() - 1, kind != LocalKind::Let);
        self.mention_local(id, span);
        self.locals.hidden.push((name.clone(), self.locals.visible.insert(name.clone(), id)));
        id
    }

    /// A local that no source can name.
    pub(super) fn temporary(&mut self, ty: Type, span: Span) -> LocalId {
        let local = Local { name: "_".into(), ty, span: super::hidden(span), kind: LocalKind::Let };
        self.locals.push(local, self.frames.len() - 1, false)
    }

    /// Runs `inside`, and then forgets the names that it bound.
    pub(super) fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.locals.hidden.len();
        let outcome = inside(self);
        for (name, outer) in self.locals.hidden.drain(start..).rev() {
            match outer {
                Some(outer) => self.locals.visible.insert(name, outer),
                None => self.locals.visible.remove(&name),
            };
        }
        outcome
    }

    /// Runs `inside` where no local is in scope.
    pub(super) fn apart<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let visible = std::mem::take(&mut self.locals.visible);
        let outcome = inside(self);
        self.locals.visible = visible;
        outcome
    }

    /// Whether `name` means nothing here.
    pub(super) fn is_free(&self, name: &Name) -> bool {
        let scope = &self.program.names.scopes[self.module];
        !self.locals.visible.contains_key(name)
            && !scope.qualifiers.contains_key(name)
            && !scope.operations.contains_key(name)
            && self.program.find_item(self.module, name).is_none()
    }

    pub(super) fn find_local(&mut self, name: &Name, span: Span) -> Option<LocalId> {
        if let Some(&id) = self.locals.visible.get(name).or(self.locals.borrowed.get(name)) {
            return Some(id);
        }
        let (ty, is_writable) = match (self.snippet?.variables)(name)? {
            Variable::Writable(ty) => (ty, true),
            Variable::ReadOnly(ty) => (ty, false),
            Variable::NotCaptured => {
                let message = format!("`{name}` is outside this closure, which did not capture it");
                (self.error("cove::type::not_captured", span, message).ty, true)
            }
        };
        let local = Local { name: name.clone(), ty, span, kind: LocalKind::VarParam };
        let id = self.locals.push(local, 0, is_writable);
        self.locals.borrowed.insert(name.clone(), id);
        Some(id)
    }

    /// A mention of a local, which each lambda between here and its declaration captures.
    pub(super) fn read(&mut self, id: LocalId, span: Span) -> Expr {
        self.locals.facts[id].is_read = true;
        for frame in &mut self.frames[self.locals.facts[id].frame + 1..] {
            frame.captures.insert(id);
        }
        Expr::new(ExprKind::Local(id), self.locals.all[id].ty, span)
    }

    /// Reports it unless `place` can be written. `doing` says what would write it.
    pub(super) fn require_writable(&mut self, place: &Expr, doing: &str) {
        if let Some(id) = self.snippet.and_then(|_| self.opaque_owner(place)) {
            let name = &self.program.defs.types[id].name;
            let message =
                format!("{doing} would change a field of `{name}`, which only the library may do");
            return self.report(Diagnostic::error("cove::type::opaque_field", place.span, message));
        }
        let root = place.root();
        let id = match root.kind {
            ExprKind::Local(id) => id,
            ExprKind::Fault(..) => return,
            _ => {
                let message =
                    format!("{doing} needs a variable or a field of one, not a temporary");
                let error = Diagnostic::error("cove::type::not_a_place", place.span, message);
                return self.report(error.help("bind the value with `var` first"));
            }
        };
        let (local, facts) = (&self.locals.all[id], &self.locals.facts[id]);
        let name = &local.name;
        let (why, help) = match facts.frame + 1 < self.frames.len() {
            true => ("a closure's copy", "keep state that a closure changes in a `Shared`".into()),
            false if facts.is_writable => return,
            false if &**name == "self" => {
                ("read-only", "declare the method with `var self`".into())
            }
            false => {
                ("read-only", format!("declare it with `var`, or write `var {name} = {name}`"))
            }
        };
        let message = format!("{doing} would change `{name}`, which is {why}");
        let mut error =
            Diagnostic::error("cove::type::read_only_place", place.span, message).help(help);
        if local.span != root.span {
            error = error.secondary(local.span, "declared here");
        }
        self.report(error);
    }

    /// An opaque type of the library's that a place lies in.
    fn opaque_owner(&mut self, place: &Expr) -> Option<TypeDefId> {
        let ExprKind::Field(owner, _) = &place.kind else { return None };
        let ty = self.shallow(owner.ty);
        let TypeKind::Named(id, _) = *self.kind(ty) else { return None };
        let is_open = self.program.sees_inside(self.module, id)
            || self.may_intrude(self.program.defs.types[id].module);
        if is_open { self.opaque_owner(owner) } else { Some(id) }
    }
}

impl Expr {
    /// What is under a chain of fields.
    pub(super) fn root(&self) -> &Expr {
        match &self.kind {
            ExprKind::Field(owner, _) => owner.root(),
            _ => self,
        }
    }
}
