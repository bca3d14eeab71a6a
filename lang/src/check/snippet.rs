//! Text that is evaluated among variables that already exist: in a stopped frame, or at a prompt.
//!
//! It becomes a function that takes each variable it mentions by reference.
//!
//! Invariant: it never has the library's privileges, in whatever frame. It may read the library's opaque
//! types, but cannot make or assign them, since primitives trust what they hold.

use super::{Checker, Frame, Want, hidden};
use crate::defs::{Function, FunctionId, ModuleId, Owner, Param};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::{Block, Body, Expr, ExprKind, Local, LocalId, LocalKind, Statement};
use crate::source::SourceId;
use crate::syntax::{ast, parse_statements};
use crate::types::Type;
use crate::{Name, Program};

/// Where a snippet is evaluated, and how.
#[derive(Clone, Copy)]
pub struct Snippet<'a> {
    pub source: SourceId,
    /// Its imports are in scope, and its private names unless it is the library's.
    pub module: ModuleId,
    /// What the type parameters of the frame's function stand for.
    pub type_args: &'a [(Name, Type)],
    /// Asked about each name that the text does not bind itself.
    pub variables: &'a dyn Fn(&str) -> Option<Variable>,
    pub expected: Option<Type>,
    /// Whether it can read the fields of opaque types, and use all that the program's other modules hide.
    pub sees_through: bool,
    /// Whether its top-level `let`s and `var`s outlast it.
    pub keeps_bindings: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Writable(Type),
    ReadOnly(Type),
    /// It exists outside the closure that is running, but was not captured.
    NotCaptured,
}

#[derive(Clone, Debug)]
pub struct CheckedSnippet {
    /// Takes `variables` and then `bindings`, all as `var` parameters. After any bindings comes an `Int`,
    /// in which it counts those that it has assigned.
    pub function: FunctionId,
    /// Those that the text mentions.
    pub variables: Vec<(Name, Type)>,
    /// What it declares, in order, if it keeps its bindings. The function assigns each.
    pub bindings: Vec<(Name, Variable)>,
    /// The type of the text's value.
    pub value: Type,
    /// What the function returns. That is `value`, unless the text can fail by `?`: then it is a
    /// `Result` or an `Option` of `value`.
    pub result: Type,
}

impl Program {
    /// Adds a function that evaluates an expression, or several statements.
    pub fn check_snippet(&mut self, snippet: &Snippet) -> Result<CheckedSnippet, Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let block =
            parse_statements(snippet.source, &self.sources[snippet.source].text, &mut diagnostics);
        if has_errors(&diagnostics) { Err(diagnostics) } else { self.add_snippet(snippet, &block) }
    }

    pub(crate) fn add_snippet(
        &mut self,
        snippet: &Snippet,
        block: &ast::Block,
    ) -> Result<CheckedSnippet, Vec<Diagnostic>> {
        let mut checker = self.snippet_checker(snippet);
        let module = checker.module;
        let (mut body, value, result) = checker.snippet_body(snippet, block);
        if has_errors(&checker.diagnostics) {
            return Err(checker.diagnostics.into_iter().filter(Diagnostic::is_error).collect());
        }
        let describe = |&id: &LocalId| (body.locals[id].name.clone(), body.locals[id].ty);
        let variables = body.params.iter().map(describe).collect();
        let bindings = if snippet.keeps_bindings { keep_bindings(&mut body) } else { Vec::new() };
        let params = body.params.iter().map(|&id| &body.locals[id]);
        let function = self.defs.functions.push(Function {
            name: self.sources[snippet.source].name.as_str().into(),
            module,
            owner: Owner::Module,
            span: block.span,
            name_span: hidden(block.span),
            doc: None,
            generics: Vec::new(),
            params: params
                .map(|it| Param { is_var: true, ..Param::plain(it.name.clone(), it.ty) })
                .collect(),
            result,
            is_async: false,
            exported: false,
            is_test: false,
            has_body: true,
        });
        body.defaults.resize_with(body.params.len(), || None);
        self.add_body(function, body);
        Ok(CheckedSnippet { function, variables, bindings, value, result })
    }

    /// Checks a snippet, which may have syntax errors, only for what that adds to the index.
    pub(crate) fn index_snippet(&mut self, snippet: &Snippet) {
        let text = &self.sources[snippet.source].text;
        let block = parse_statements(snippet.source, text, &mut Vec::new());
        self.snippet_checker(snippet).snippet_body(snippet, &block);
    }

    fn snippet_checker<'a>(&'a mut self, snippet: &'a Snippet) -> Checker<'a> {
        let module = self.unprivileged(snippet.module);
        let (snippet, type_params) = (Some(snippet), snippet.type_args.to_vec());
        Checker { snippet, type_params, ..Checker::new(self, module, Vec::new()) }
    }
}

impl Checker<'_> {
    /// The body, the type of its value, and the type that it returns.
    fn snippet_body(&mut self, snippet: &Snippet, block: &ast::Block) -> (Body, Type, Type) {
        let open = self.fresh(block.span);
        self.excuse(open);
        self.frames.push(Frame::new(open, false));
        let mut value = self.block(block, snippet.expected.map_or(Want::Value, Want::Type));
        let failures = std::mem::take(&mut self.frame().failures);
        if let Some(expected) = snippet.expected {
            value = self.coerce(value, expected);
        }
        let mut ty =
            snippet.expected.unwrap_or(if value.ty == Type::NEVER { Type::UNIT } else { value.ty });
        if !snippet.keeps_bindings || self.locals.all.is_empty() {
            // `None` and `[]` are worth showing even though nothing says what they would hold.
            self.excuse(ty);
        }
        let (mut result, mut block) = (ty, value.into_block());
        match failures.first() {
            Some(failure) if snippet.expected.is_some() => {
                self.error(
                    "cove::type::try_return",
                    failure.span,
                    "there is no function for `?` to leave here",
                );
            }
            Some(&failure) => {
                result = self.failing(failure, ty);
                failures.into_iter().for_each(|failure| self.require_returnable(failure, result));
                succeed(&mut block, u32::from(failure.error.is_none()), result);
            }
            None => {}
        }
        let span = block.span;
        let body = self.finish(self.locals.borrowed.values().copied().collect(), Vec::new(), block);
        self.close(&mut ty, span);
        self.close(&mut result, span);
        (body, ty, result)
    }
}

/// Puts the value of a block in this case of `result`.
fn succeed(block: &mut Block, case: u32, result: Type) {
    if !std::mem::replace(&mut block.has_tail, true) {
        let value = Expr::new(ExprKind::Unit, Type::UNIT, block.span);
        block.statements.push(Statement { span: hidden(block.span), binds: None, value });
    }
    if let Some(tail) = block.statements.last_mut() {
        tail.value.wrap(result, |value| ExprKind::Case(case, vec![value]));
    }
}

/// Turns each top-level binding into a parameter, and its `let` into an assignment.
fn keep_bindings(body: &mut Body) -> Vec<(Name, Variable)> {
    if body.block.statements.iter().all(|statement| statement.binds.is_none()) {
        return Vec::new();
    }
    let (mut bindings, nowhere) = (Vec::new(), hidden(body.block.span));
    let count = Local { name: "_".into(), ty: Type::INT, span: nowhere, kind: LocalKind::VarParam };
    let count = body.locals.push(count);
    let assign = |value: &mut Expr, id, ty, span| {
        let target = Expr::new(ExprKind::Local(id), ty, span);
        value.wrap(Type::UNIT, |value| ExprKind::Assign(target.into(), None, value.into()));
    };
    for mut statement in std::mem::take(&mut body.block.statements) {
        let Some(id) = statement.binds.take() else {
            body.block.statements.push(statement);
            continue;
        };
        let Local { ref name, ty, span, ref mut kind } = body.locals[id];
        let variable =
            if *kind == LocalKind::Var { Variable::Writable } else { Variable::ReadOnly };
        bindings.push((name.clone(), variable(ty)));
        *kind = LocalKind::VarParam;
        body.params.push(id);
        assign(&mut statement.value, id, ty, span);

        let span = hidden(statement.span);
        let mut value = Expr::new(ExprKind::Scalar(bindings.len() as u64), Type::INT, span);
        assign(&mut value, count, Type::INT, span);
        body.block.statements.extend([statement, Statement { span, binds: None, value }]);
    }
    body.params.push(count);
    bindings
}
