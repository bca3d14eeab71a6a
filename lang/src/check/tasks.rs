//! Scopes and `await`, and the rule that a child's `Err` must have somewhere to go.

use super::control::Failure;
use super::{Checker, Want};
use crate::Name;
use crate::defs::Owner;
use crate::diagnostic::Diagnostic;
use crate::hir::{Argument, Callee, Expr, ExprKind, LocalId, LocalKind};
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Builtin, Type};
use hashbrown::HashSet;

pub(super) struct OpenScope {
    local: LocalId,
    /// Those that are not awaited on the spot.
    spawns: Vec<Spawn>,
    awaited: HashSet<Name>,
}

struct Spawn {
    value: Type,
    span: Span,
    name: Option<Name>,
}

impl Checker<'_> {
    pub(super) fn scope(
        &mut self,
        name: &ast::Ident,
        body: &ast::Block,
        want: Want,
        span: Span,
    ) -> Expr {
        let ty = self.builtin(Builtin::Scope, &[]);
        let body = self.nested(|this| {
            let local = this.bind(&name.name, ty, name.span, LocalKind::Let);
            this.scopes.push(OpenScope { local, spawns: Vec::new(), awaited: HashSet::new() });
            this.block(body, want)
        });
        let OpenScope { local, spawns, awaited } = self.scopes.pop().expect("it was just pushed");
        for Spawn { value, span, name } in spawns {
            if let Some((Builtin::Result, args)) = self.as_builtin(value)
                && !name.is_some_and(|name| awaited.contains(&name))
            {
                self.may_fail(Failure { error: Some(args[1]), is_child: true, span });
            }
        }
        Expr { ty: body.ty, kind: ExprKind::Scope(local, body.into_block()), span }
    }

    pub(super) fn await_operator(&mut self, operand: &ast::Expr, span: Span) -> Expr {
        let mut task = self.infer(operand);
        let value = self.fresh(span);
        let (found, wanted) = (self.shallow(task.ty), self.builtin(Builtin::Task, &[value]));
        if found == Type::ANY || found == Type::NEVER || self.fit(&mut task, wanted).is_err() {
            self.excuse(value);
            let ty = self.unusable(&task, |ty| {
                let message = format!("`await` needs a `Task`, not `{ty}`");
                Diagnostic::error("cove::type::await_operand", span, message)
            });
            return Expr::vague(vec![task], ty, "await", span);
        }
        let call = self.awaited(task, value, span);
        self.track_task(&call);
        call
    }

    pub(super) fn awaited(&self, task: Expr, value: Type, span: Span) -> Expr {
        let method = self.program.defs.types[Builtin::Task.id()].functions["await"];
        Expr::call(method, &[value], vec![task], value, span)
    }

    /// Takes note of a method call, if it spawns a task or awaits one.
    pub(super) fn track_task(&mut self, call: &Expr) {
        let ExprKind::Call(Callee::Function(id, generics), args) = &call.kind else { return };
        let function = &self.program.defs.functions[*id];
        let (Owner::Type(owner), Some(Argument::Value(receiver))) = (function.owner, args.first())
        else {
            return;
        };
        match (Builtin::of(owner), &*function.name, &receiver.kind) {
            (Some(Builtin::Scope), "spawn", ExprKind::Local(local)) => {
                if let Some(scope) = self.scopes.iter_mut().find(|scope| scope.local == *local) {
                    scope.spawns.push(Spawn { value: generics[0], span: call.span, name: None });
                }
            }
            (Some(Builtin::Task), "await", ExprKind::Local(local)) => {
                let name = &self.locals.all[*local].name;
                self.scopes.iter_mut().for_each(|scope| _ = scope.awaited.insert(name.clone()));
            }
            (Some(Builtin::Task), "await", _) => {
                for scope in &mut self.scopes {
                    scope.spawns.pop_if(|spawn| spawn.span == receiver.span);
                }
            }
            _ => {}
        }
    }

    /// Takes note of a `let` or `var`, if its value is a spawn.
    pub(super) fn name_spawn(&mut self, value: &Expr, name: &Name) {
        let latest = self.scopes.iter_mut().filter_map(|scope| scope.spawns.last_mut());
        latest
            .filter(|spawn| spawn.span == value.span)
            .for_each(|spawn| spawn.name = Some(name.clone()));
    }
}
