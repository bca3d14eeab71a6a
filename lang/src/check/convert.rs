//! Making a value fit the type that is expected of it, and making siblings agree.

use super::infer::{Agreement, Clash};
use super::{Checker, Want, hidden};
use crate::defs::{TraitId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::hir::{Arm, Expr, ExprKind, Pattern};
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Builtin, Type, TypeKind};

impl Checker<'_> {
    /// Converts `value` to `wanted`, or reports that it cannot be.
    pub(super) fn coerce(&mut self, mut value: Expr, wanted: Type) -> Expr {
        match self.fit(&mut value, wanted) {
            Ok(()) => value,
            Err(clash) => self.mismatch(clash, value.ty, wanted, culprit(&value)),
        }
    }

    /// Converts `value` to `wanted`, or changes nothing.
    pub(super) fn fit(&mut self, value: &mut Expr, wanted: Type) -> Result<(), Clash> {
        let (found, wanted) = (self.shallow(value.ty), self.shallow(wanted));
        if let TypeKind::Dyn(id) = *self.kind(wanted)
            && self.conforms(found, id)
        {
            value.wrap(wanted, |inner| ExprKind::Box(inner.into()));
        } else if self.unify(found, wanted)? == Agreement::Loose {
            self.convert_loosely(value, found, wanted);
        } else if wanted == Type::NEVER && found != wanted {
            let span = value.span;
            value.wrap(wanted, |inner| Expr::never(vec![inner], span).kind);
        }
        Ok(())
    }

    /// Boxes and opens wherever one of the types has `Any`.
    fn convert_loosely(&mut self, value: &mut Expr, found: Type, wanted: Type) {
        match (self.as_builtin(found), self.as_builtin(wanted)) {
            _ if wanted == Type::ANY => value.wrap(wanted, |inner| ExprKind::Box(inner.into())),
            _ if found == Type::ANY => value.wrap(wanted, |inner| ExprKind::Unbox(inner.into())),
            (Some((builtin @ (Builtin::Option | Builtin::Result), from)), Some((_, to))) => {
                let span = hidden(value.span);
                let arm = |case| {
                    let [from, to] =
                        [&from, &to].map(|args| self.payload(builtin.id(), case, args));
                    let locals: Vec<_> = from.iter().map(|&ty| self.temporary(ty, span)).collect();
                    let payload = locals.iter().zip(to).map(|(&id, ty)| {
                        let held = self.read(id, span);
                        self.coerce(held, ty)
                    });
                    let body = Expr::new(ExprKind::Case(case, payload.collect()), wanted, span);
                    let pattern =
                        Pattern::Case(case, locals.into_iter().map(Pattern::Bind).collect());
                    Arm { pattern, span, body: body.into_block() }
                };
                let arms = (0..2).map(arm).collect();
                value.wrap(wanted, |inner| ExprKind::Match(inner.into(), arms));
            }
            _ => {
                let message =
                    format!("cannot use `{}` as `{}`", self.blame(found), self.blame(wanted));
                value.wrap(wanted, |inner| ExprKind::Fault(vec![inner], message));
            }
        }
    }

    /// The types that a case holds, for an enum with these type arguments.
    pub(super) fn payload(
        &mut self,
        id: crate::defs::TypeDefId,
        case: u32,
        args: &[Type],
    ) -> Vec<Type> {
        let crate::Program { defs, types, .. } = self.program;
        let TypeShape::Enum(cases) = &defs.types[id].shape else { return Vec::new() };
        cases[case as usize].payload.iter().map(|&ty| types.substitute(ty, args)).collect()
    }

    /// Whether a declared type or a type parameter is known to conform.
    pub(super) fn conforms(&self, ty: Type, id: TraitId) -> bool {
        match self.kind(ty) {
            TypeKind::Named(def, _) => self.program.defs.types[*def].conforms.contains(&id),
            TypeKind::Param(index) => self.generics[*index as usize].bounds.contains(&id),
            _ => false,
        }
    }

    pub(super) fn mismatch(&mut self, clash: Clash, found: Type, wanted: Type, span: Span) -> Expr {
        let settled = self.settled_otherwise(found, wanted);
        let (is, should_be) = (self.blame(found), self.blame(wanted));
        let message = format!("expected `{should_be}`, found `{is}`");
        let error = match (clash, settled) {
            (Clash::Recursive, _) => {
                let message = format!("a type would have to contain itself, as `{is}`");
                Diagnostic::error("cove::type::recursive_type", span, message)
            }
            (_, Some((name, origin))) => {
                Diagnostic::error("cove::type::inference_conflict", span, message).secondary(
                    origin,
                    format!("an earlier use of `{name}` settled the type of this"),
                )
            }
            _ => Diagnostic::error("cove::type::mismatch", span, message),
        };
        let help = self
            .mismatch_help(found, wanted, span)
            .or((is == should_be).then(|| "they are different types of the same name".into()));
        self.fail(Diagnostic { help, ..error })
    }

    pub(super) fn mismatch_help(
        &mut self,
        found: Type,
        wanted: Type,
        span: Span,
    ) -> Option<String> {
        let mut pending = vec![self.deep(found, span), self.deep(wanted, span)];
        let (found, wanted) = (pending[0], pending[1]);
        while let Some(ty) = pending.pop() {
            if let TypeKind::Named(id, _) = self.kind(ty)
                && self.program.names.superseded.contains(id)
            {
                let def = &self.program.defs.types[*id];
                let place = self.program.sources.place(def.span);
                return Some(format!("one `{}` is an earlier definition, from {place}", def.name));
            }
            pending.extend(self.kind(ty).parts());
        }
        let help = match (self.as_builtin(found), self.as_builtin(wanted)) {
            (Some((Builtin::Int, _)), Some((Builtin::Float, _))) => "convert it with `toFloat()`",
            (Some((Builtin::Vector, _)), Some((Builtin::Array, _))) => "copy it with `toArray()`",
            (Some((Builtin::Array, _)), Some((Builtin::Vector, _))) => "copy it with `toVector()`",
            (Some((Builtin::Task, args)), _) if args[0] == wanted => "wait for it with `await`",
            (Some((Builtin::Option | Builtin::Result, args)), _) if args[0] == wanted => {
                "take the value out with `?`, `match` or `unwrapOr`"
            }
            (_, Some((Builtin::Option, args))) if args[0] == found => "wrap it in `Some`",
            (_, Some((Builtin::Result, args))) if args[0] == found => "give it as `Ok(...)`",
            _ => return None,
        };
        Some(help.into())
    }

    /// What one sibling's type may ask of the next. Unification sees to all but these two kinds,
    /// and tells better what went wrong.
    pub(super) fn like(&mut self, ty: Type, span: Span) -> Want {
        let guides = |kind: &TypeKind| matches!(kind, TypeKind::Dyn(_) | TypeKind::Function { .. });
        if self.mentions(ty, span, guides) { Want::Type(ty) } else { Want::Value }
    }

    /// Whether a sibling's type is a better guide to the others than the one that they share so far.
    fn says_more(&mut self, ty: Type, shared: Type, span: Span) -> bool {
        let is_dyn = |ty| matches!(self.kind(ty), TypeKind::Dyn(_));
        if shared == Type::NEVER || is_dyn(ty) && !is_dyn(shared) {
            return true;
        }
        self.program.types.is_open(shared)
            && self.like(shared, span) == Want::Value
            && self.like(ty, span) != Want::Value
    }

    /// Checks branches, arms or elements, and gives their one type. `tails` are their values as
    /// written, and `check` checks the one at an index.
    pub(super) fn siblings(
        &mut self,
        tails: &[Option<&ast::Expr>],
        want: Want,
        code: &'static str,
        mut check: impl FnMut(&mut Self, usize, Want) -> Expr,
    ) -> (Vec<Expr>, Type) {
        let firm = self.firm(want);
        let mut order: Vec<_> = (0..tails.len()).collect();
        order.sort_by_key(|&index| tails[index].is_some_and(needs_expectation));
        let mut values = Vec::new();
        let (mut shared, mut next) = (Type::NEVER, want);
        for index in order {
            let mut value = check(self, index, next);
            let ty = self.shallow(value.ty);
            if let Some(wanted) = firm {
                value = self.coerce(value, wanted);
                shared = if value.ty == Type::NEVER { shared } else { wanted };
            } else if want == Want::Effect {
                self.excuse(discarded(&value).ty);
                shared = if ty == Type::NEVER { shared } else { Type::UNIT };
            } else if self.says_more(ty, shared, value.span) {
                (shared, next) = (ty, self.like(ty, value.span));
            }
            values.push((index, value));
        }
        values.sort_by_key(|(index, _)| *index);
        let mut values: Vec<_> = values.into_iter().map(|(_, value)| value).collect();
        if firm.is_none() && want != Want::Effect {
            for value in &mut values {
                if self.fit(value, shared).is_err() {
                    let (before, this) = (self.blame(shared), self.blame(value.ty));
                    let message =
                        format!("this has type `{this}`, but those beside it have `{before}`");
                    *value = self.error(code, culprit(value), message);
                    shared = Type::NEVER;
                }
            }
        }
        (values, shared)
    }
}

/// Whether this is, or holds, a lambda that cannot be checked until its type is known.
fn needs_expectation(expr: &ast::Expr) -> bool {
    let in_block = |block| super::control::tail(block).is_some_and(needs_expectation);
    match &expr.kind {
        ast::ExprKind::Lambda(lambda) => lambda.params.iter().any(|param| param.ty.is_none()),
        ast::ExprKind::Block(block) => in_block(block),
        ast::ExprKind::If(_, then, Some(otherwise)) => in_block(then) && in_block(otherwise),
        ast::ExprKind::Match(_, arms) => arms.iter().all(|arm| needs_expectation(&arm.body)),
        ast::ExprKind::Array(elements) => elements.first().is_some_and(needs_expectation),
        ast::ExprKind::Call(call) => {
            matches!(&call.callee.kind, ast::ExprKind::Name(name) if matches!(&**name, "Some" | "Ok"))
                && call.args.iter().any(|argument| needs_expectation(&argument.value))
        }
        _ => false,
    }
}

/// The value that a discarded branch throws away. Its siblings would have settled its type, had
/// they been made to agree.
fn discarded(branch: &Expr) -> &Expr {
    match &branch.kind {
        ExprKind::Block(block) => match block.statements.last() {
            Some(tail) if tail.binds.is_none() => discarded(&tail.value),
            _ => branch,
        },
        _ => branch,
    }
}

/// The part of an expression that gives its value.
fn culprit(value: &Expr) -> Span {
    match &value.kind {
        ExprKind::Block(block) | ExprKind::Scope(_, block) => match block.statements.last() {
            Some(tail) if block.has_tail => culprit(&tail.value),
            _ => block.span,
        },
        _ => value.span,
    }
}
