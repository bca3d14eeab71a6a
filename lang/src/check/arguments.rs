//! Matching a call's arguments to parameters: labels, defaults, variadics and `var`.

use super::calls::{Site, values};
use super::infer::Agreement;
use super::{Checker, Want};
use crate::Name;
use crate::defs::Param;
use crate::diagnostic::Diagnostic;
use crate::hir::{Argument, Element, Expr, ExprKind};
use crate::resolve::count;
use crate::syntax::ast;
use crate::types::{Builtin, Type, TypeKind};

/// What a call has to fill.
pub(super) struct Parameters {
    pub list: Vec<Param>,
    pub has_labels: bool,
    pub is_host: bool,
    /// False for a function value, whose type does not say which parameters are `var`.
    pub knows_var: bool,
}

impl Parameters {
    pub fn unnamed(types: Vec<Type>) -> Parameters {
        let name = Name::from("");
        let list = types.into_iter().map(|ty| Param::plain(name.clone(), ty)).collect();
        Parameters { list, has_labels: false, is_host: false, knows_var: true }
    }
}

/// An argument, or a trailing closure.
#[derive(Clone, Copy)]
struct Given<'s> {
    value: &'s ast::Expr,
    is_var: bool,
    spread: bool,
}

impl Checker<'_> {
    /// Checks a call's arguments, and has `build` make the call of them.
    pub(super) fn apply(
        &mut self,
        parameters: &Parameters,
        receiver: Option<Argument>,
        result: Type,
        site: Site,
        build: impl FnOnce(Vec<Argument>) -> ExprKind,
    ) -> Expr {
        let Some(given) = self.distribute(parameters, site) else {
            parameters.list.iter().for_each(|param| self.excuse(param.ty));
            self.excuse(result);
            return self.vague_call(Expr::never(Vec::new(), site.span), site);
        };
        let mut arguments = Vec::from_iter(receiver);
        let mut fault = None;
        for (param, given) in parameters.list.iter().zip(given) {
            if parameters.knows_var && given.iter().any(|it| it.is_var != param.is_var) {
                let (callee, name) = (self.callee_name(site), &param.name);
                fault = Some(match param.is_var {
                    true => format!(
                        "{callee} takes `{name}` as `var`, but this call does not say `var`"
                    ),
                    false => format!(
                        "this call says `var` for a parameter of {callee} that is not `var`"
                    ),
                });
            }
            arguments.push(match given[..] {
                _ if param.variadic => Argument::Value(self.variadic(&given, param.ty, site)),
                [given] => self.argument(given, param.ty, parameters.is_host, &mut fault),
                _ => Argument::Default,
            });
        }
        match fault {
            Some(message) => Expr::fault(values(arguments), message, result, site.span),
            None => Expr::new(build(arguments), result, site.span),
        }
    }

    /// The arguments of each parameter, unless they do not match up.
    fn distribute<'s>(
        &mut self,
        parameters: &Parameters,
        site: Site<'s>,
    ) -> Option<Vec<Vec<Given<'s>>>> {
        let list = &parameters.list;
        // A variadic that is not last has had its error, and no call can tell where it ends.
        if list.iter().rev().skip(1).any(|param| param.variadic) {
            return None;
        }
        let mut given = vec![Vec::new(); list.len()];
        let mut next = 0;
        let mut place = || {
            let too_many = |span| {
                let (callee, wanted) = (self.callee_name(site), count(list.len(), "argument"));
                let passed = site.call.args.len() + usize::from(site.call.trailing.is_some());
                let message = format!("{callee} takes {wanted}, but is given {passed}");
                Box::new(Diagnostic::error("cove::type::arity", span, message))
            };
            for ast::Argument { label, is_var, spread, value, span } in &site.call.args {
                let index = label
                    .as_ref()
                    .map_or(Ok(next), |it| self.labelled(parameters, it, next, site))?;
                let param = list.get(index).ok_or_else(|| too_many(*span))?;
                if *spread && !param.variadic {
                    let message = "`...` can only fill a variadic parameter";
                    Err(Diagnostic::error("cove::type::mismatch", *span, message))?;
                }
                given[index].push(Given { value, is_var: *is_var, spread: *spread });
                next = index + usize::from(!param.variadic);
            }
            if let Some(value) = &site.call.trailing {
                let mut open = list
                    .iter()
                    .zip(&mut given)
                    .filter(|(param, it)| it.is_empty() || param.variadic);
                let (_, given) = open.next().ok_or_else(|| too_many(value.span))?;
                given.push(Given { value, is_var: false, spread: false });
            }
            self.require_all(parameters, &given, site)
        };
        place().map_err(|error| self.report(*error)).ok().map(|()| given)
    }

    /// The index of the parameter that a label names, which may not be before `next`.
    fn labelled(
        &self,
        parameters: &Parameters,
        label: &ast::Ident,
        next: usize,
        site: Site,
    ) -> Result<usize, Box<Diagnostic>> {
        let names = || parameters.list.iter().map(|param| &param.name);
        let (name, error) =
            (&label.name, |code, message| Diagnostic::error(code, label.span, message));
        let ahead = parameters.list[next.min(parameters.list.len())..]
            .iter()
            .position(|it| it.name == *name);
        match ahead {
            _ if !parameters.has_labels => {
                let message = format!("{} takes no labels", self.callee_name(site));
                Err(error("cove::type::unknown_label", message))?
            }
            Some(skipped) => Ok(next + skipped),
            None if names().any(|it| it == name) => {
                let order = names().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
                let message = format!("`{name}` is out of order, or is given twice");
                Err(error("cove::type::label_order", message).help(format!("the order is {order}")))?
            }
            None => {
                let message = format!("{} has no parameter `{name}`", self.callee_name(site));
                Err(error("cove::type::unknown_label", message).suggest(name, names()))?
            }
        }
    }

    fn require_all(
        &self,
        parameters: &Parameters,
        given: &[Vec<Given>],
        site: Site,
    ) -> Result<(), Box<Diagnostic>> {
        let unfilled = parameters.list.iter().zip(given).enumerate();
        let unfilled = unfilled
            .filter(|(_, (param, it))| it.is_empty() && !param.has_default && !param.variadic);
        let missing: Vec<_> = unfilled
            .map(|(index, (param, _))| match parameters.has_labels {
                true => format!("`{}`", param.name),
                false => format!("argument {}", index + 1),
            })
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let message =
            format!("this call of {} lacks {}", self.callee_name(site), missing.join(", "));
        Err(Diagnostic::error("cove::type::missing_argument", site.span, message))?
    }

    fn callee_name(&self, site: Site) -> String {
        match &site.call.callee.kind {
            ast::ExprKind::Name(name) | ast::ExprKind::Member(_, ast::Ident { name, .. }) => {
                format!("`{name}`")
            }
            _ => "the function".into(),
        }
    }

    fn argument(
        &mut self,
        given: Given,
        ty: Type,
        is_host: bool,
        fault: &mut Option<String>,
    ) -> Argument {
        let mut value = self.expr(given.value, Want::Type(ty));
        if !given.is_var {
            if is_host {
                self.await_callback(&mut value, ty);
            }
            return Argument::Value(self.coerce(value, ty));
        }
        self.require_writable(&value, "passing it as `var`");
        let is_place = matches!(value.root().kind, ExprKind::Local(_));
        match self.unify(value.ty, ty) {
            Ok(Agreement::Exact) if is_place => {}
            Ok(_) => *fault = Some("cannot pass a value of type `Any` as `var`".into()),
            Err(clash) => value = self.mismatch(clash, value.ty, ty, value.span),
        }
        Argument::Var(value)
    }

    /// A host takes an `async` function for a plain one, and waits for its value.
    fn await_callback(&mut self, callback: &mut Expr, wanted: Type) {
        let found = self.shallow(callback.ty);
        let (
            TypeKind::Function { params, result, is_async: true },
            TypeKind::Function { is_async: false, .. },
        ) = (self.kind(found).clone(), self.kind(wanted))
        else {
            return;
        };
        let Some(wrapper) = ["awaiting", "awaitingWith"].get(params.len()) else { return };
        let generics: Vec<_> = params.iter().copied().chain([result]).collect();
        let (ty, span) =
            (self.intern(TypeKind::Function { params, result, is_async: false }), callback.span);
        callback
            .wrap(ty, |inner| self.call_prelude(wrapper, &generics, vec![inner], ty, span).kind);
    }

    fn variadic(&mut self, given: &[Given], array: Type, site: Site) -> Expr {
        let element = self.kind(array).parts().next().expect("a variadic is an array");
        let check = |given: &Given| {
            let want = match (given.spread, &given.value.kind) {
                (false, _) => Want::Type(element),
                (true, ast::ExprKind::Array(_)) => Want::Type(array),
                (true, _) => Want::Value,
            };
            let mut value = self.expr(given.value, want);
            let wanted = match self.as_builtin(value.ty) {
                _ if !given.spread => element,
                Some((Builtin::Vector, _)) => self.builtin(Builtin::Vector, &[element]),
                _ => array,
            };
            value = self.coerce(value, wanted);
            Element { spread: given.spread && value.ty != Type::NEVER, value }
        };
        Expr::new(ExprKind::Array(given.iter().map(check).collect()), array, site.span)
    }
}
