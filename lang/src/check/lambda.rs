//! Functions as values: lambdas, local functions, and the names of declared ones.

use super::{Checker, Frame, Want, hidden};
use crate::defs::{FunctionId, Origin};
use crate::diagnostic::Diagnostic;
use crate::hir::{Block, Callee, Element, Expr, ExprKind, Lambda, LocalKind, Statement};
use crate::resolve::count;
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Builtin, Type, TypeKind};

/// A lambda or a local function, with the types of its parameters decided.
struct Closure<'s> {
    name: Option<&'s ast::Ident>,
    is_async: bool,
    params: Vec<(&'s ast::Param, Type)>,
    body: &'s ast::Block,
    span: Span,
}

impl Checker<'_> {
    pub(super) fn lambda(&mut self, lambda: &ast::Lambda, want: Want, span: Span) -> Expr {
        let wanted = if let Want::Type(ty) = want { Some(self.shallow(ty)) } else { None };
        let (arity, mut is_wrong) = (lambda.params.len(), false);
        let (expected, result) = match wanted.map(|ty| (ty, self.kind(ty).clone())) {
            Some((_, TypeKind::Function { params, result, .. })) if params.len() == arity => {
                (params, result)
            }
            Some((ty, TypeKind::Function { params, .. })) => {
                let (wanted, ty) = (count(params.len(), "parameter"), self.blame(ty));
                self.error(
                    "cove::type::arity",
                    span,
                    format!("`{ty}` takes {wanted}, but this takes {arity}"),
                );
                is_wrong = true;
                (vec![Type::NEVER; arity], Type::NEVER)
            }
            Some((ty @ (Type::ANY | Type::NEVER), _)) => (vec![ty; arity], self.fresh(span)),
            _ => (Vec::new(), self.fresh(span)),
        };
        let params = lambda.params.iter().enumerate();
        let params =
            params.map(|(at, param)| (param, self.lambda_param(param, expected.get(at).copied())));
        let (is_async, body) = (lambda.is_async, &lambda.body);
        let closure = Closure { name: None, is_async, params: params.collect(), body, span };
        let value = self.closure(closure, Frame::new(result, wanted.is_some()));
        if is_wrong { self.coerce(value, Type::NEVER) } else { value }
    }

    fn lambda_param(&mut self, param: &ast::Param, expected: Option<Type>) -> Type {
        match (&param.ty, expected) {
            (Some(written), _) => {
                let written = self.reader().read(written);
                _ = expected.map(|expected| self.unify(written, expected));
                written
            }
            (None, Some(expected)) => expected,
            (None, None) => {
                let name = &param.name.name;
                let message = format!("nothing here says what type `{name}` has");
                let error = Diagnostic::error("cove::type::unconstrained", param.span, message);
                self.fail(error.help(format!("write it, as in `{name}: Int`"))).ty
            }
        }
    }

    pub(super) fn local_function(&mut self, function: &ast::Function, span: Span) -> Expr {
        let Some(body) = &function.body else { return Expr::never(Vec::new(), span) };
        if let Some(generic) = function.generics.first() {
            let message = "a local function cannot be generic";
            let error = Diagnostic::error("cove::type::type_arguments", generic.name.span, message);
            return self.fail(error.help("declare it at the top level"));
        }
        let mut reader = self.reader();
        let params = function.params.iter().map(|param| (param, reader.param(param))).collect();
        let result = reader.result(function.result.as_ref());
        let (name, is_async) = (Some(&function.name), function.is_async);
        self.closure(Closure { name, is_async, params, body, span }, Frame::new(result, true))
    }

    fn closure(&mut self, closure: Closure, frame: Frame) -> Expr {
        let Closure { name, is_async, mut params, body, span } = closure;
        for (param, ty) in params.iter_mut().filter(|(param, _)| param.variadic) {
            let message = "only a declared function can have a variadic parameter";
            *ty = self.error("cove::type::variadic_lambda", param.span, message).ty;
        }
        let result = frame.result;
        self.frames.push(frame);
        let mut itself = None;
        let (params, block) = self.nested(|this| {
            if let Some(name) = name.filter(|it| this.is_free(&it.name)) {
                let params = params.iter().map(|(_, ty)| *ty).collect();
                let ty = this.intern(TypeKind::Function { params, result, is_async });
                let local = this.bind(&name.name, ty, hidden(span), LocalKind::Let);
                this.locals.alias(local, name.span);
                itself = Some(local);
            }
            let params = params.iter().map(|(param, ty)| {
                let kind = if param.is_var { LocalKind::VarParam } else { LocalKind::Let };
                this.bind(&param.name.name, *ty, param.name.span, kind)
            });
            (params.collect(), this.checked_block(body, result))
        });
        let frame = self.frames.pop().expect("it was just pushed");
        frame.failures.into_iter().for_each(|failure| self.require_returnable(failure, result));
        let (name, captures) =
            (name.map(|it| it.name.clone()), frame.captures.into_iter().collect());
        let closure =
            self.add_lambda(Lambda { name, span, params, captures, result, is_async, block });
        if let (Some(local), &ExprKind::Lambda(id)) =
            (itself.filter(|&it| self.locals.is_read(it)), &closure.kind)
        {
            // A local function that calls itself has all its captures at hand to make itself again.
            let value = Expr::new(ExprKind::Lambda(id), closure.ty, hidden(span));
            let binding = Statement { span: value.span, binds: Some(local), value };
            self.lambdas[id].block.statements.insert(0, binding);
        }
        closure
    }

    fn add_lambda(&mut self, lambda: Lambda) -> Expr {
        let Lambda { result, is_async, span, .. } = lambda;
        let params = lambda.params.iter().map(|&param| self.locals.all[param].ty).collect();
        let ty = self.intern(TypeKind::Function { params, result, is_async });
        Expr::new(ExprKind::Lambda(self.lambdas.push(lambda)), ty, span)
    }

    pub(super) fn function_value(
        &mut self,
        id: FunctionId,
        owner: Option<Type>,
        want: Want,
        span: Span,
    ) -> Expr {
        let generics = self.instantiate(id, owner, span);
        let (params, result) = self.signature_at(id, &generics);
        let function = &self.program.defs.functions[id];
        let (module, is_async) = (function.module, function.is_async);
        let is_variadic = params.last().is_some_and(|last| last.variadic);
        let params: Vec<_> = params.iter().map(|param| param.ty).collect();
        let ty = self.intern(TypeKind::Function { params: params.clone(), result, is_async });
        let value = Expr::new(ExprKind::Function(id, generics), ty, span);
        if !is_variadic {
            return value;
        }
        let is_alias = self.program.sources.text(span).rsplit('.').next()
            != Some(&self.program.defs.functions[id].name);
        if self.program.module_origin(module) == Origin::Host && !is_alias {
            let name = self.program.function_name(id);
            let message =
                format!("`{name}` takes any number of arguments, which no function type can say");
            self.note("cove::type::variadic_as_value", span, message);
        }
        match self.firm(want).map(|wanted| self.shallow(wanted)) {
            Some(wanted) if self.unify(ty, wanted).is_ok() => value,
            wanted => {
                let arity = wanted.map_or(0, |wanted| self.kind(wanted).parts().count());
                self.gathering(value, params, arity.checked_sub(1))
            }
        }
    }

    /// A variadic `function` as a value of `arity` parameters, or else with one for the variadic.
    fn gathering(&mut self, function: Expr, mut types: Vec<Type>, arity: Option<usize>) -> Expr {
        let (
            ExprKind::Function(id, generics),
            TypeKind::Function { result, is_async, .. },
            Some(array),
        ) = (function.kind, self.kind(function.ty).clone(), types.pop())
        else {
            unreachable!("this is a variadic function")
        };
        let (fixed, span) = (types.len(), function.span);
        let element = self.kind(array).parts().next().expect("a variadic is an array");
        types.resize(arity.unwrap_or(fixed + 1).max(fixed), element);
        let params: Vec<_> = types.iter().map(|&ty| self.temporary(ty, span)).collect();
        let mut args: Vec<_> = params.iter().map(|&param| self.read(param, span)).collect();
        let rest = args.drain(fixed..).map(|value| Element { value, spread: false }).collect();
        args.push(Expr::new(ExprKind::Array(rest), array, span));
        let result = if is_async { self.builtin(Builtin::Task, &[result]) } else { result };
        let mut call = Expr::call(id, &generics, args, result, span);
        let result =
            self.as_builtin(result).filter(|_| is_async).map_or(result, |(_, args)| args[0]);
        if is_async {
            call = self.awaited(call, result, span);
        }
        let block = Block { span: hidden(span), ..call.into_block() };
        self.add_lambda(Lambda {
            name: None,
            span,
            params,
            captures: Vec::new(),
            result,
            is_async,
            block,
        })
    }

    /// The variadic function that `value` was made from, if it was made from one.
    pub(super) fn variadic_behind(&self, value: &Expr) -> Option<FunctionId> {
        let ExprKind::Lambda(id) = value.kind else { return None };
        let block = &self.lambdas[id].block;
        match block.values().next()?.kind {
            ExprKind::Call(Callee::Function(id, ref generics), _)
                if block.span == hidden(value.span) && generics.is_empty() =>
            {
                Some(id)
            }
            _ => None,
        }
    }
}
