//! Calls, by what is called: a function, a value, a constructor or a case.

use super::arguments::Parameters;
use super::finish::Obligation;
use super::paths::{Meaning, Position, unknown_host};
use super::{Checker, Want};
use crate::defs::{FunctionId, Origin, Owner, Param, TypeDefId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::hir::{Argument, Callee, Expr, ExprKind};
use crate::resolve::{PRELUDE, count};
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Builtin, Type, TypeKind};

/// A call as it is written, and what is expected of it.
#[derive(Clone, Copy)]
pub(super) struct Site<'s> {
    pub call: &'s ast::Call,
    pub want: Want,
    pub span: Span,
}

impl<'s> Site<'s> {
    fn operands(self) -> impl Iterator<Item = &'s ast::Expr> {
        self.call.args.iter().map(|argument| &argument.value).chain(&self.call.trailing)
    }
}

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &ast::Call, want: Want, span: Span) -> Expr {
        let site = Site { call, want, span };
        match self.meaning(&call.callee, Position::Callee) {
            Meaning::Member(receiver, name) => self.method_call(receiver, name, site),
            Meaning::Function(id) => self.call_function(id, None, None, site),
            Meaning::Associated(owner, id) if self.program.has_receiver(id) => {
                self.excuse(owner);
                let name = self.program.short_function_name(id);
                let message = format!("`{name}` takes `self`, so it is called on a value");
                let failed = self.error("cove::type::receiver", call.callee.span, message);
                self.vague_call(failed, site)
            }
            Meaning::Associated(owner, id) => self.call_function(id, Some(owner), None, site),
            Meaning::Case(id, case) => self.call_case(id, case, site),
            Meaning::Type(id) => self.construct(id, site),
            Meaning::Assert => self.assertion("assertion", site),
            Meaning::AssertEqual => self.assertion("assertionEqual", site),
            Meaning::UnknownHost(host) => self.vague_call(unknown_host(&host, span), site),
            other => {
                let callee = self.value_of(other, Want::Value, call.callee.span);
                self.call_value(callee, site)
            }
        }
    }

    /// A call that `outcome` stands for, since it is in error or cannot run. It takes any arguments.
    pub(super) fn vague_call(&mut self, outcome: Expr, site: Site) -> Expr {
        for operand in site.operands() {
            self.check(operand, outcome.ty);
        }
        outcome
    }

    /// The type arguments of a function: those of its `owner`, and its own, which are open.
    pub(super) fn instantiate(
        &mut self,
        id: FunctionId,
        owner: Option<Type>,
        span: Span,
    ) -> Vec<Type> {
        let function = &self.program.defs.functions[id];
        let mut args = match (function.owner, owner) {
            (Owner::Trait(_), Some(owner)) => vec![owner],
            (_, Some(owner)) => self.kind(owner).parts().collect(),
            (_, None) => Vec::new(),
        };
        for index in args.len()..function.generics.len() {
            let arg = self.fresh(span);
            let bounds = &self.program.defs.functions[id].generics[index].bounds;
            self.obligations
                .extend(bounds.iter().map(|&bound| Obligation::Bound(arg, bound, span)));
            args.push(arg);
        }
        args
    }

    /// Binds `open` type parameters from the left to those that the call writes out.
    fn explicit_type_arguments(&mut self, open: &[Type], site: Site) {
        let written = &site.call.type_args;
        if written.len() > open.len() {
            let (wanted, given) = (count(open.len(), "type argument"), written.len());
            let message = format!("this call takes {wanted}, but is given {given}");
            self.error("cove::type::type_arguments", site.span, message);
        }
        for (ty, &param) in written.iter().zip(open) {
            let ty = self.reader().read(ty);
            _ = self.unify(param, ty);
        }
    }

    /// Lets what is expected of a call guide its arguments. If the two cannot agree, that shows later.
    fn anticipate(&mut self, result: Type, want: Want) {
        let Some(wanted) = self.firm(want).filter(|_| self.program.types.is_open(result)) else {
            return;
        };
        let head = self.shallow(wanted);
        if !matches!(self.kind(head), TypeKind::Dyn(_)) {
            _ = self.unify(result, wanted);
        }
    }

    pub(super) fn call_function(
        &mut self,
        id: FunctionId,
        owner: Option<Type>,
        receiver: Option<Argument>,
        site: Site,
    ) -> Expr {
        self.mention_parameters(site, &self.program.names.syntax[&id].clone().params);
        let generics = self.instantiate(id, owner, site.span);
        let own = generics.len() - self.program.names.syntax[&id].generics.len();
        let (mut params, result) = self.signature_at(id, &generics);
        // Written type arguments go first to the type's parameters, if this call has to settle any.
        let settles_owner = receiver.is_none()
            && (self.excuse_unmentioned(&generics[..own], &params, result)
                || site.call.type_args.len() > generics.len() - own);
        self.explicit_type_arguments(&generics[if settles_owner { 0 } else { own }..], site);
        let function = &self.program.defs.functions[id];
        let is_host = self.program.module_origin(function.module) == Origin::Host
            && function.module != self.module;
        let has_labels = !is_host || (receiver.is_none() && owner.is_some());
        let (callee, result) = match function.owner {
            _ if function.is_async => (id, self.builtin(Builtin::Task, &[result])),
            Owner::Module if function.module == PRELUDE && &*function.name == "fault" => {
                (id, Type::NEVER)
            }
            Owner::Trait(owner) if self.program.is_snapshot(owner) => {
                (self.intrinsic(PRELUDE, "snapshotOf"), generics[0])
            }
            _ => (id, result),
        };
        self.anticipate(result, site.want);
        let is_untyped = is_host && self.note_host_result(id, result, site.span);
        params.drain(..usize::from(receiver.is_some()));
        let parameters = Parameters { list: params, has_labels, is_host, knows_var: true };
        let mut call = self.apply(&parameters, receiver, result, site, |args| {
            ExprKind::Call(Callee::Function(callee, generics.clone()), args)
        });
        if is_host {
            // A host takes whatever it is given, so nothing needs to settle what that is.
            generics.iter().for_each(|&ty| self.excuse(ty));
        }
        if is_untyped && self.boxes_timeouts {
            let boxed =
                self.program.types.substitute(self.program.defs.functions[id].result, &[Type::ANY]);
            call = self.coerce(call, boxed);
        }
        call
    }

    /// A function's parameters and its result, for these type arguments.
    pub(super) fn signature_at(&mut self, id: FunctionId, generics: &[Type]) -> (Vec<Param>, Type) {
        let crate::Program { defs, types, .. } = self.program;
        let function = &defs.functions[id];
        let param = |it: &Param| Param { ty: types.substitute(it.ty, generics), ..it.clone() };
        (function.params.iter().map(param).collect(), types.substitute(function.result, generics))
    }

    /// An associated function need not depend on all of its type's parameters. Tells whether this
    /// one depends on any.
    fn excuse_unmentioned(&mut self, owners: &[Type], params: &[Param], result: Type) -> bool {
        let mut depends = false;
        for variable in owners.iter().flat_map(|&ty| self.variables_in(ty)).collect::<Vec<_>>() {
            let mut types = params.iter().map(|param| param.ty).chain([result]);
            let is_mentioned = types.any(|ty| self.variables_in(ty).contains(&variable));
            self.inference.variables[variable].is_excused |= !is_mentioned;
            depends |= is_mentioned;
        }
        depends
    }

    /// Whether a host operation gives a value of any type, and nothing here says which.
    fn note_host_result(&mut self, id: FunctionId, result: Type, span: Span) -> bool {
        let declared = self.program.defs.functions[id].result;
        if !self.mentions(declared, span, |kind| matches!(kind, TypeKind::Param(_))) {
            return false;
        }
        let message = format!(
            "`{}` gives a value of whatever type its closure does",
            self.program.function_name(id)
        );
        self.note("cove::type::unconstrained_result", span, message);
        let is_untyped = self.mentions(result, span, |kind| matches!(kind, TypeKind::Open(_)));
        self.has_open_timeout |= is_untyped;
        is_untyped
    }

    pub(super) fn call_value(&mut self, callee: Expr, site: Site) -> Expr {
        let ty = self.shallow(callee.ty);
        let TypeKind::Function { params, mut result, is_async } = self.kind(ty).clone() else {
            let ty = self.unusable(&callee, |ty| {
                let message = format!("a value of type `{ty}` cannot be called");
                Diagnostic::error("cove::type::not_callable", callee.span, message)
            });
            return self.vague_call(Expr::vague(vec![callee], ty, "call", site.span), site);
        };
        self.explicit_type_arguments(&[], site);
        if is_async {
            result = self.builtin(Builtin::Task, &[result]);
        }
        let mut parameters = Parameters { knows_var: false, ..Parameters::unnamed(params) };
        let written = match callee.kind {
            ExprKind::Local(local) => self.locals.signatures.get(&local).cloned(),
            _ => None,
        };
        let written = written.as_deref().unwrap_or_default();
        self.mention_parameters(site, written);
        for (param, written) in parameters.list.iter_mut().zip(written) {
            (param.name, param.has_default) =
                (written.name.name.clone(), written.default.is_some());
            parameters.has_labels = true;
        }
        let mut call = self.apply(&parameters, None, result, site, |args| {
            ExprKind::Call(Callee::Value(callee.into()), args)
        });
        if let ExprKind::Call(_, args) = &mut call.kind {
            for ((argument, param), written) in args.iter_mut().zip(&parameters.list).zip(written) {
                if let (Argument::Default, Some(default)) = (&argument, &written.default) {
                    *argument =
                        Argument::Value(self.apart(|it| it.default_value(default, param.ty)));
                }
            }
        }
        call
    }

    fn call_case(&mut self, id: TypeDefId, case: u32, site: Site) -> Expr {
        let given = site.operands().count();
        if !self.require_payload(id, case, given, site.span) {
            return self.vague_call(Expr::never(Vec::new(), site.span), site);
        }
        let (ty, generics) = self.instance(id, site.span);
        self.explicit_type_arguments(&generics, site);
        self.anticipate(ty, site.want);
        let mut parameters = Parameters::unnamed(self.payload(id, case, &generics));
        if let (Some(builtin), [only]) = (Builtin::of(id), &mut parameters.list[..]) {
            only.name =
                if (builtin, case) == (Builtin::Result, 1) { "error" } else { "value" }.into();
            parameters.has_labels = true;
        }
        self.apply(&parameters, None, ty, site, |args| ExprKind::Case(case, values(args)))
    }

    /// Whether a case holds as many values as are `given`.
    pub(super) fn require_payload(
        &mut self,
        id: TypeDefId,
        case: u32,
        given: usize,
        span: Span,
    ) -> bool {
        let case = &self.program.defs.types[id].shape.cases()[case as usize];
        if case.payload.len() == given {
            return true;
        }
        let message =
            format!("`{}` holds {}, not {given}", case.name, count(case.payload.len(), "value"));
        self.error("cove::type::payload_arity", span, message);
        false
    }

    fn construct(&mut self, id: TypeDefId, site: Site) -> Expr {
        if id == Builtin::Shared.id() {
            let cell = self.call_function(self.intrinsic(PRELUDE, "share"), None, None, site);
            if site.want != Want::Type(Type::NEVER) && !self.program.is_library(self.module) {
                self.obligations.push(Obligation::Shareable(cell.ty, site.span));
            }
            return cell;
        }
        let (ty, generics) = self.instance(id, site.span);
        let def = &self.program.defs.types[id];
        let is_host = self.program.module_origin(def.module) == Origin::Host;
        if let (true, Some(&new)) = (is_host && def.module != self.module, def.functions.get("new"))
        {
            return self.call_function(new, Some(ty), None, site);
        }
        let is_builtin = Builtin::of(id).is_some();
        let is_hidden = !self.program.sees_inside(self.module, id) && !self.may_intrude(def.module);
        let (code, reason) = match &def.shape {
            TypeShape::Enum(_) => ("cove::type::not_callable", "an enum: name one of its cases"),
            _ if is_hidden && is_builtin => {
                ("cove::type::not_callable", "a builtin type without a constructor")
            }
            _ if is_hidden => {
                ("cove::type::opaque_construction", "opaque: only its module can construct it")
            }
            TypeShape::Struct(fields) => {
                let types = &mut self.program.types;
                let list = fields
                    .iter()
                    .map(|it| Param::plain(it.name.clone(), types.substitute(it.ty, &generics)));
                let parameters = Parameters {
                    list: list.collect(),
                    has_labels: true,
                    is_host: false,
                    knows_var: true,
                };
                self.mention_fields(site, ty);
                self.explicit_type_arguments(&generics, site);
                self.anticipate(ty, site.want);
                return self
                    .apply(&parameters, None, ty, site, |args| ExprKind::Struct(values(args)));
            }
        };
        let message = format!("`{}` is {reason}", def.name);
        self.excuse(ty);
        let is_struct =
            !is_builtin && matches!(self.program.defs.types[id].shape, TypeShape::Struct(_));
        let failed = self.error(code, site.call.callee.span, message);
        let failed = self.vague_call(failed, site);
        // What was meant is plain, so the uses of the value can still be checked.
        if is_struct { Expr { ty, ..failed } } else { failed }
    }

    /// `assert` or `assertEqual`: a call of `name` that also passes the first argument's text.
    fn assertion(&mut self, name: &str, site: Site) -> Expr {
        let id = self.intrinsic(PRELUDE, name);
        let generics = self.instantiate(id, None, site.span);
        self.explicit_type_arguments(&generics, site);
        let (mut list, result) = self.signature_at(id, &generics);
        list.pop();
        let source =
            site.operands().next().map_or("", |first| self.program.sources.text(first.span));
        let source = Argument::Value(Expr::text(source.into(), site.span));
        let parameters = Parameters { list, has_labels: true, is_host: false, knows_var: true };
        self.apply(&parameters, None, result, site, |mut args| {
            args.push(source);
            ExprKind::Call(Callee::Function(id, generics), args)
        })
    }
}

pub(super) fn values(arguments: Vec<Argument>) -> Vec<Expr> {
    let value = |argument| match argument {
        Argument::Value(value) | Argument::Var(value) => Some(value),
        Argument::Default => None,
    };
    arguments.into_iter().filter_map(value).collect()
}
