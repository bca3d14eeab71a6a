//! Blocks, branches, loops, and the ways out of them.

use super::{Checker, Want};
use crate::diagnostic::Diagnostic;
use crate::hir::{Block, Expr, ExprKind, LocalKind, Part, Statement};
use crate::source::Span;
use crate::syntax::ast::{self, StatementKind};
use crate::types::{Builtin, Type};

/// A way in which a function may return a `None` or an `Err` that it did not make.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    /// Nothing, for an `Option`.
    pub error: Option<Type>,
    /// Whether it comes from a task that nobody awaits, rather than from `?`.
    pub is_child: bool,
    pub span: Span,
}

pub(super) fn tail(block: &ast::Block) -> Option<&ast::Expr> {
    if let StatementKind::Expr(tail) = &block.statements.last()?.kind { Some(tail) } else { None }
}

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &ast::Block, want: Want) -> Expr {
        let statements = self.nested(|this| this.statements(block, want));
        let has_tail = want != Want::Effect && tail(block).is_some();
        Expr::block(Block { statements, has_tail, span: block.span })
    }

    pub(super) fn checked_block(&mut self, block: &ast::Block, ty: Type) -> Block {
        let value = self.block(block, Want::Type(ty));
        self.coerce(value, ty).into_block()
    }

    pub(super) fn statements(&mut self, block: &ast::Block, want: Want) -> Vec<Statement> {
        let last = block.statements.len().saturating_sub(1);
        let statements = block.statements.iter().enumerate();
        statements
            .map(|(at, it)| self.statement(it, if at == last { want } else { Want::Effect }))
            .collect()
    }

    fn statement(&mut self, statement: &ast::Statement, want: Want) -> Statement {
        let span = statement.span;
        let (name, ty, kind, value) = match &statement.kind {
            StatementKind::Expr(value) => {
                return Statement { span, binds: None, value: self.expr(value, want) };
            }
            StatementKind::Function(function) => {
                let value = self.local_function(function, span);
                (&function.name, value.ty, LocalKind::Let, value)
            }
            StatementKind::Let { is_var, name, ty, value } => {
                let written = ty.as_ref().map(|ty| self.reader().read(ty));
                let value = match written {
                    Some(ty) => self.check(value, ty),
                    None => self.infer(value),
                };
                let kind = if *is_var { LocalKind::Var } else { LocalKind::Let };
                (name, written.unwrap_or(value.ty), kind, value)
            }
        };
        self.leave_to_uses(ty, &name.name);
        self.name_spawn(&value, &name.name);
        let local = self.bind(&name.name, ty, name.span, kind);
        if let (LocalKind::Let, Some(function)) = (kind, self.variadic_behind(&value)) {
            self.locals.variadics.insert(local, function);
        }
        if let StatementKind::Function(function) = &statement.kind {
            self.locals.signatures.insert(local, function.params.clone().into());
        }
        Statement { span, binds: Some(local), value }
    }

    fn condition(&mut self, test: &ast::Expr) -> Box<Expr> {
        let mut test = self.infer(test);
        if self.fit(&mut test, Type::BOOL).is_err() {
            let message = format!("a condition must be `Bool`, not `{}`", self.blame(test.ty));
            self.error("cove::type::condition", test.span, message);
        }
        test.into()
    }

    pub(super) fn if_else(
        &mut self,
        test: &ast::Expr,
        then: &ast::Block,
        otherwise: Option<&ast::Block>,
        want: Want,
        span: Span,
    ) -> Expr {
        let test = self.condition(test);
        let Some(otherwise) = otherwise else {
            let then = self.block(then, Want::Effect).into_block();
            return Expr::new(ExprKind::If(test, then, None), Type::UNIT, span);
        };
        let branches = [then, otherwise];
        let check = |this: &mut Self, index: usize, want| this.block(branches[index], want);
        let (values, ty) = self.siblings(&branches.map(tail), want, "cove::type::branches", check);
        self.advise_on_markup(branches, span);
        let mut blocks = values.into_iter().map(Expr::into_block);
        let then = blocks.next().expect("there are two branches");
        Expr::new(ExprKind::If(test, then, blocks.next()), ty, span)
    }

    pub(super) fn while_loop(&mut self, test: &ast::Expr, body: &ast::Block, span: Span) -> Expr {
        let test = self.in_loop(|this| this.condition(test));
        Expr::new(ExprKind::While(test, self.loop_body(body)), Type::UNIT, span)
    }

    pub(super) fn for_loop(
        &mut self,
        name: &ast::Ident,
        iterable: &ast::Expr,
        body: &ast::Block,
        span: Span,
    ) -> Expr {
        let iterable = self.infer(iterable);
        let ty = self.shallow(iterable.ty);
        let element = match self.as_builtin(ty) {
            Some((Builtin::Range, _)) => Some(Type::INT),
            Some((Builtin::Array | Builtin::Vector | Builtin::Set, args)) => Some(args[0]),
            Some((Builtin::Map, args)) => Some(self.builtin(Builtin::MapEntry, &args)),
            _ => None,
        };
        let bound = element.unwrap_or_else(|| {
            self.unusable(&iterable, |ty| {
                let message = format!("`for` cannot walk a value of type `{ty}`");
                let error = Diagnostic::error("cove::type::iterable", iterable.span, message);
                error.help(match ty {
                    "String" => "walk its `chars()`",
                    _ => "it walks a range, an array, a vector, a set or a map",
                })
            })
        });
        let (local, body) = self.nested(|this| {
            (this.bind(&name.name, bound, name.span, LocalKind::Let), this.loop_body(body))
        });
        match element {
            Some(_) => Expr::new(ExprKind::For(local, iterable.into(), body), Type::UNIT, span),
            None => {
                Expr { ty: Type::UNIT, ..Expr::vague(vec![iterable], bound, "loop over", span) }
            }
        }
    }

    /// For a value that an operation has no use for. Reports what `error` makes of its type's name,
    /// unless that is `Any` or `Never`, and gives whichever of those two the operation has.
    pub(super) fn unusable(
        &mut self,
        value: &Expr,
        error: impl FnOnce(&str) -> Diagnostic,
    ) -> Type {
        let ty = self.shallow(value.ty);
        if ty == Type::ANY || ty == Type::NEVER {
            return ty;
        }
        let name = self.blame(ty);
        let error = match self.is_unsolved(ty) {
            false => error(&name),
            true => {
                let message = "the type of this must be known by here";
                Diagnostic::error("cove::type::unconstrained", value.span, message)
                    .help("write the type where the value is declared")
            }
        };
        self.fail(error).ty
    }

    fn loop_body(&mut self, body: &ast::Block) -> Block {
        self.in_loop(|this| this.block(body, Want::Effect)).into_block()
    }

    fn in_loop<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.frame().loops += 1;
        let checked = check(self);
        self.frame().loops -= 1;
        checked
    }

    pub(super) fn break_from(&mut self, operand: Option<&ast::Expr>, span: Span) -> Expr {
        self.require_loop("cove::resolve::break_outside_loop", "break", span);
        let operand = operand.map(|operand| self.expr(operand, Want::Effect).into());
        Expr::new(ExprKind::Break(operand), Type::NEVER, span)
    }

    pub(super) fn continue_loop(&mut self, span: Span) -> Expr {
        self.require_loop("cove::resolve::continue_outside_loop", "continue", span);
        Expr::new(ExprKind::Continue, Type::NEVER, span)
    }

    fn require_loop(&mut self, code: &'static str, keyword: &str, span: Span) {
        if self.frame().loops == 0 {
            let mut error =
                Diagnostic::error(code, span, format!("this `{keyword}` is in no loop"));
            if self.frames.iter().any(|frame| frame.loops > 0) {
                error = error.help("it cannot reach a loop outside its closure");
            }
            self.report(error);
        }
    }

    pub(super) fn return_from(&mut self, operand: Option<&ast::Expr>, span: Span) -> Expr {
        if !self.frame().may_return {
            let message = match self.frames.len() {
                1 => "there is no function to return from here",
                _ => "`return` needs to know this closure's type: give its variable one",
            };
            self.error("cove::type::lambda_return", span, message);
        }
        let result = self.frame().result;
        let value = match operand {
            Some(operand) => self.check(operand, result),
            None => self.coerce(Expr::new(ExprKind::Unit, Type::UNIT, span), result),
        };
        let is_bare = operand.is_none() && matches!(value.kind, ExprKind::Unit);
        Expr::new(ExprKind::Return((!is_bare).then(|| value.into())), Type::NEVER, span)
    }

    /// Checks a default. It runs between the caller and the callee, so it can leave neither.
    pub(super) fn default_value(&mut self, default: &ast::Expr, ty: Type) -> Expr {
        let value = self.check(default, ty);
        Part::Expr(&value).walk(&mut |part| {
            let Part::Expr(Expr { kind, span, .. }) = part else { return };
            let (code, what) = match kind {
                ExprKind::Return(_) => ("cove::type::lambda_return", "`return`"),
                ExprKind::Try(_) => ("cove::type::try_return", "`?`"),
                _ => return,
            };
            let message = format!("{what} has no function to leave in a default argument");
            let help = "take an `Option`, and work out the value in the body";
            self.report(Diagnostic::error(code, *span, message).help(help));
        });
        value
    }

    pub(super) fn try_operator(&mut self, operand: &ast::Expr, span: Span) -> Expr {
        let operand = self.infer(operand);
        let result = self.frame().result;
        if self.is_unsolved(operand.ty)
            && let Some((builtin @ (Builtin::Option | Builtin::Result), mut args)) =
                self.as_builtin(result)
        {
            args[0] = self.fresh(span);
            let like_result = self.builtin(builtin, &args);
            _ = self.unify(operand.ty, like_result);
        }
        let Some((Builtin::Option | Builtin::Result, args)) = self.as_builtin(operand.ty) else {
            let ty = self.unusable(&operand, |ty| {
                let message = format!("`?` needs a `Result` or an `Option`, not `{ty}`");
                Diagnostic::error("cove::type::try_operand", span, message)
            });
            return Expr::vague(vec![operand], ty, "apply `?` to", span);
        };
        if let ExprKind::Case(..) = operand.kind {
            // `Err(reason)?` has no value for anything to settle.
            self.excuse(args[0]);
        }
        self.may_fail(Failure { error: args.get(1).copied(), is_child: false, span });
        Expr::new(ExprKind::Try(operand.into()), args[0], span)
    }

    /// Requires that the innermost function can return a failure, once its result is known.
    pub(super) fn may_fail(&mut self, failure: Failure) {
        let result = self.frame().result;
        match self.is_unsolved(result) {
            true => self.frame().failures.push(failure),
            false => self.require_returnable(failure, result),
        }
    }

    /// The `Option` or `Result` that holds a `value` or this failure.
    pub(super) fn failing(&mut self, failure: Failure, value: Type) -> Type {
        match failure.error {
            Some(error) => self.builtin(Builtin::Result, &[value, error]),
            None => self.builtin(Builtin::Option, &[value]),
        }
    }

    pub(super) fn require_returnable(&mut self, failure: Failure, result: Type) {
        let value = self.fresh(failure.span);
        let (is_decided, needed) = (!self.is_unsolved(result), self.failing(failure, value));
        if self.unify(needed, result).is_ok() {
            if !is_decided {
                self.excuse(value);
            }
            return;
        }
        let (needed, result) = (self.blame(needed), self.blame(result));
        let (code, source, help) = match (failure.is_child, failure.error) {
            (true, _) => {
                ("cove::type::scope_child_failure", "a task that is not awaited", "await the task")
            }
            (_, Some(_)) => {
                ("cove::type::try_return", "`?`", "use `match`, or `mapError` to change the error")
            }
            (_, None) => ("cove::type::try_return", "`?`", "use `match` or `unwrapOr`"),
        };
        let message = format!("{source} may return `{needed}`, but the function gives `{result}`");
        self.report(Diagnostic::error(code, failure.span, message).help(help));
    }
}

impl Expr {
    pub(super) fn block(block: Block) -> Expr {
        let ty = match block.statements.last() {
            Some(tail) if block.has_tail => tail.value.ty,
            _ if block.values().any(|value| value.ty == Type::NEVER) => Type::NEVER,
            _ => Type::UNIT,
        };
        Expr { span: block.span, kind: ExprKind::Block(block), ty }
    }
}
