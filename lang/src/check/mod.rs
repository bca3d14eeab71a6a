//! The type checker: one function body at a time, from syntax to [`hir`](crate::hir).
//!
//! It makes one pass in source order, hands expected types down, and unifies what is still open.
//!
//! Invariant: an expression that is in error has the type `Never`. That fits anywhere, so one
//! mistake gets one report, and checking always goes on to the end of the body.

mod arguments;
mod calls;
mod control;
mod convert;
mod coverage;
mod expr;
mod finish;
mod html;
mod infer;
mod lambda;
mod locals;
mod members;
mod mentions;
mod offers;
mod operators;
mod paths;
mod patterns;
mod signatures;
mod snippet;
mod tasks;
mod unique;

pub use snippet::{CheckedSnippet, Snippet, Variable};
pub(crate) use unique::Summaries;

use crate::defs::{FunctionId, Generic, ModuleId, TypeDefId};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::{Body, Expr, ExprKind, Lambda, LambdaId, LocalId, LocalKind};
use crate::id::Table;
use crate::resolve::{Item, PRELUDE, TypeReader};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::parse_body;
use crate::types::{Builtin, Type, TypeKind};
use crate::{Name, Program};

struct Checker<'a> {
    program: &'a mut Program,
    module: ModuleId,
    generics: Vec<Generic>,
    /// What each type parameter's name stands for.
    type_params: Vec<(Name, Type)>,
    diagnostics: Vec<Diagnostic>,
    inference: infer::Inference,
    locals: locals::Locals,
    lambdas: Table<LambdaId, Lambda>,
    /// The function, then each lambda that is open inside it.
    frames: Vec<Frame>,
    scopes: Vec<tasks::OpenScope>,
    obligations: Vec<finish::Obligation>,
    /// The `html` holes whose types were open where they stand, each with the id of `Html`.
    open_holes: hashbrown::HashMap<Span, TypeDefId>,
    /// Set while checking a snippet.
    snippet: Option<&'a Snippet<'a>>,
    /// Whether `clock.timeout` gives a box where nothing says what it should give.
    boxes_timeouts: bool,
    has_open_timeout: bool,
    /// How many mentions the index held before this body.
    earlier_mentions: usize,
}

/// A function or a lambda, as what `return`, `?` and `break` can leave.
struct Frame {
    result: Type,
    may_return: bool,
    loops: u32,
    captures: indexmap::IndexSet<LocalId, hashbrown::DefaultHashBuilder>,
    /// The ways out that wait for the body to decide the result.
    failures: Vec<control::Failure>,
}

impl Frame {
    fn new(result: Type, may_return: bool) -> Frame {
        Frame { result, may_return, loops: 0, captures: Default::default(), failures: Vec::new() }
    }
}

/// What an expression's surroundings ask of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    /// A value of any type.
    Value,
    /// Nothing: the value is thrown away.
    Effect,
    Type(Type),
}

impl Program {
    /// The body is of use only if no diagnostic is an error.
    pub(crate) fn check_function(&mut self, id: FunctionId) -> (Body, Vec<Diagnostic>) {
        let earlier_mentions = self.index.mentions.len();
        let mut check = |boxes_timeouts| {
            self.index.mentions.truncate(earlier_mentions);
            let function = &self.defs.functions[id];
            let (module, generics) = (function.module, function.generics.clone());
            let mut checker = Checker { boxes_timeouts, ..Checker::new(self, module, generics) };
            (checker.function(id), checker.diagnostics, checker.has_open_timeout)
        };
        // A timeout's own type serves more programs than the box does, but not all that it does.
        let (body, diagnostics, has_open_timeout) = check(false);
        if has_open_timeout && has_errors(&diagnostics) {
            let (body, diagnostics, _) = check(true);
            return (body, diagnostics);
        }
        (body, diagnostics)
    }
}

impl<'a> Checker<'a> {
    fn new(program: &'a mut Program, module: ModuleId, generics: Vec<Generic>) -> Self {
        Checker {
            type_params: program.type_params(generics.iter().map(|generic| generic.name.clone())),
            earlier_mentions: program.index.mentions.len(),
            program,
            module,
            generics,
            diagnostics: Vec::new(),
            inference: Default::default(),
            locals: Default::default(),
            lambdas: Table::default(),
            frames: Vec::new(),
            scopes: Vec::new(),
            obligations: Vec::new(),
            open_holes: Default::default(),
            snippet: None,
            boxes_timeouts: false,
            has_open_timeout: false,
        }
    }

    fn function(&mut self, id: FunctionId) -> Body {
        let syntax = self.program.names.syntax[&id].clone();
        let function = &self.program.defs.functions[id];
        let (declared, result, span) = (function.params.clone(), function.result, function.span);
        self.program.index.enter(function.owner, &syntax.generics);
        self.frames.push(Frame::new(result, true));
        let receiver = syntax.receiver.map(|it| (it.span, it.is_var, None));
        let written = syntax.params.iter().map(|it| (it.name.span, false, it.default.as_ref()));
        let (mut params, mut defaults) = (Vec::new(), Vec::new());
        for (param, (span, is_var, default)) in
            declared.iter().zip(receiver.into_iter().chain(written))
        {
            let default = default.filter(|_| param.has_default);
            defaults.push(default.map(|default| self.default_value(default, param.ty)));
            let kind = match (param.is_var, is_var) {
                (true, _) => LocalKind::VarParam,
                (false, true) => LocalKind::Var,
                (false, false) => LocalKind::Let,
            };
            params.push(self.bind(&param.name, param.ty, span, kind));
        }
        let is_library = self.program.is_library(self.module);
        let skipped = syntax.body.as_ref().filter(|body| is_library && body.statements.is_empty());
        let parsed = skipped.and_then(|body| {
            parse_body(body.span, &self.program.sources[span.source].text, &mut self.diagnostics)
        });
        let block = match parsed.as_ref().or(syntax.body.as_deref()) {
            Some(body) => self.checked_block(body, result),
            None => crate::hir::Block { statements: Vec::new(), has_tail: false, span },
        };
        self.finish(params, defaults, block)
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a body has a frame")
    }

    fn kind(&self, ty: Type) -> &TypeKind {
        self.program.types.kind(ty)
    }

    fn intern(&mut self, kind: TypeKind) -> Type {
        self.program.types.intern(kind)
    }

    fn builtin(&mut self, builtin: Builtin, args: &[Type]) -> Type {
        self.program.types.builtin(builtin, args)
    }

    /// Which builtin type `ty` is, as far as is known by now.
    fn as_builtin(&mut self, ty: Type) -> Option<(Builtin, Vec<Type>)> {
        let ty = self.shallow(ty);
        self.program.types.as_builtin(ty).map(|(builtin, args)| (builtin, args.to_vec()))
    }

    fn reader(&mut self) -> TypeReader<'_> {
        TypeReader::new(self.program, self.module, &self.type_params, &mut self.diagnostics)
    }

    /// One of the functions that the language is written in terms of.
    fn intrinsic(&self, module: ModuleId, name: &str) -> FunctionId {
        match self.program.declared(module, name).map(|declared| declared.item) {
            Some(Item::Function(id)) => id,
            _ => panic!("the library does not declare `{name}`"),
        }
    }

    /// A call of one of the prelude's, which no source spells out.
    fn call_prelude(
        &self,
        name: &str,
        generics: &[Type],
        args: Vec<Expr>,
        ty: Type,
        span: Span,
    ) -> Expr {
        Expr::call(self.intrinsic(PRELUDE, name), generics, args, ty, span)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Reports an error, and gives what stands in for the expression.
    fn fail(&mut self, error: Diagnostic) -> Expr {
        let span = error.span;
        self.report(error);
        Expr::never(Vec::new(), span)
    }

    fn error(&mut self, code: &'static str, span: Span, message: impl Into<String>) -> Expr {
        self.fail(Diagnostic::error(code, span, message))
    }

    fn infer(&mut self, expr: &ast::Expr) -> Expr {
        self.expr(expr, Want::Value)
    }

    fn check(&mut self, expr: &ast::Expr, ty: Type) -> Expr {
        let value = self.expr(expr, Want::Type(ty));
        self.coerce(value, ty)
    }

    /// The expected type, if it says anything about the value.
    fn firm(&mut self, want: Want) -> Option<Type> {
        let Want::Type(ty) = want else { return None };
        let head = self.shallow(ty);
        (!matches!(self.kind(head), TypeKind::Open(_) | TypeKind::Any)).then_some(ty)
    }
}

/// The forms that the checker makes up.
impl Expr {
    fn new(kind: ExprKind, ty: Type, span: Span) -> Expr {
        Expr { kind, ty, span }
    }

    fn call(id: FunctionId, generics: &[Type], args: Vec<Expr>, ty: Type, span: Span) -> Expr {
        let callee = crate::hir::Callee::Function(id, generics.to_vec());
        let args = args.into_iter().map(crate::hir::Argument::Value).collect();
        Expr::new(ExprKind::Call(callee, args), ty, span)
    }

    fn fault(operands: Vec<Expr>, message: impl Into<String>, ty: Type, span: Span) -> Expr {
        Expr::new(ExprKind::Fault(operands, message.into()), ty, span)
    }

    /// An operation that is in error, or that one of its operands keeps from happening.
    fn never(operands: Vec<Expr>, span: Span) -> Expr {
        Expr::fault(operands, "this cannot be reached", Type::NEVER, span)
    }

    /// An operation on a `Never`, or on an `Any`, which may be written but cannot be run.
    fn vague(operands: Vec<Expr>, ty: Type, doing: &str, span: Span) -> Expr {
        match ty {
            Type::NEVER => Expr::never(operands, span),
            _ => Expr::fault(operands, format!("cannot {doing} a value of type `Any`"), ty, span),
        }
    }

    /// Replaces this expression with one that holds it.
    fn wrap(&mut self, ty: Type, outer: impl FnOnce(Expr) -> ExprKind) {
        let inner = std::mem::replace(self, Expr::new(ExprKind::Unit, ty, self.span));
        self.kind = outer(inner);
    }

    /// The same value as a block, which adds no place to stop.
    fn into_block(self) -> crate::hir::Block {
        let span = self.span;
        match self.kind {
            ExprKind::Block(block) => block,
            _ => {
                let statement =
                    crate::hir::Statement { span: hidden(span), binds: None, value: self };
                crate::hir::Block { statements: vec![statement], has_tail: true, span }
            }
        }
    }
}

/// The span of something made up: it is at `span`, but is never a stop.
fn hidden(span: Span) -> Span {
    Span { end: span.start, ..span }
}
