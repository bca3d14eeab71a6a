//! Data flow within one function: for each expression, which others its value is taken from.
//!
//! This is what the source alone can say. A debugger joins it to the events of a run, which tell the
//! branch that was taken, the function that was called and the last write of a variable.
//!
//! Invariant: an expression comes after its operands, so of those that share a span the last is the
//! outermost.

use crate::Program;
use crate::defs::{FunctionId, Owner, Version};
use crate::hir::{self, Argument, Block, Body, Callee, Expr, ExprKind, LocalId, LocalKind, Part};
use crate::hir::{Lambda, Pattern};
use crate::ir::Visibility;
use crate::source::Span;
use crate::types::{Builtin, Type, TypeKind};
use hashbrown::HashMap;

/// As `std.monitor.Expression`, which documents it.
pub struct Expression {
    pub form: Form,
    pub span: Span,
    pub statement: Span,
    pub operands: Vec<usize>,
    pub index: usize,
    pub name: String,
}

/// As `std.monitor.Form`, which documents the cases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Computed,
    Unknown,
    Same,
    Whole,
    Err,
    Part,
    Caught,
    Try,
    Choice,
    Scope,
    Binding,
    Assignment,
    Variable,
    Parameter,
    Closure,
    Call,
    Builtin,
    Guard,
    Get,
    Elements,
    Item,
    Default,
    Spread,
}

impl Program {
    /// The expressions of a function as it was at `version`, with those of its closures and defaults.
    pub fn flow(&mut self, function: FunctionId, version: Version) -> Vec<Expression> {
        let Ok(body) = self.body(function, version) else { return Vec::new() };
        let mut graph = Graph {
            program: self,
            body: &body,
            expressions: Vec::new(),
            bindings: HashMap::new(),
            statement: body.block.span,
            writes: Vec::new(),
        };
        graph.parameters(&body.params);
        body.defaults.iter().flatten().for_each(|it| _ = graph.statement(it.span, it));
        graph.block(&body.block);
        body.lambdas.iter().for_each(|(_, lambda)| graph.lambda(lambda));
        graph.expressions
    }
}

struct Graph<'a> {
    program: &'a mut Program,
    body: &'a Body,
    expressions: Vec<Expression>,
    /// What each variable in scope was bound to, and whether it can have changed since.
    bindings: HashMap<LocalId, (usize, bool)>,
    statement: Span,
    /// The assignments, and the calls with `var` arguments, that the statement may have made by now.
    writes: Vec<usize>,
}

impl Graph<'_> {
    fn add(&mut self, form: Form, span: Span, operands: Vec<usize>) -> usize {
        self.add_indexed(form, span, operands, 0)
    }

    fn add_indexed(&mut self, form: Form, span: Span, operands: Vec<usize>, index: usize) -> usize {
        let [span, statement] = [span, self.statement].map(|it| self.program.current_span(it));
        let name = String::new();
        self.expressions.push(Expression { form, span, statement, operands, index, name });
        self.expressions.len() - 1
    }

    fn named(&mut self, expression: usize, name: &str) -> usize {
        self.expressions[expression].name = name.into();
        expression
    }

    fn bind(&mut self, id: LocalId, value: usize) {
        let local = &self.body.locals[id];
        let is_var = local.kind != LocalKind::Let;
        let binding = self.add_indexed(Form::Binding, local.span, vec![value], is_var.into());
        self.named(binding, &local.name);
        self.bindings.insert(id, (binding, is_var));
    }

    fn parameters(&mut self, params: &[LocalId]) {
        for (index, &id) in params.iter().enumerate() {
            let value = self.add_indexed(Form::Parameter, self.body.locals[id].span, vec![], index);
            self.named(value, &self.body.locals[id].name);
            self.bind(id, value);
        }
    }

    fn lambda(&mut self, lambda: &Lambda) {
        (self.statement, self.writes) = (lambda.span, Vec::new());
        let nowhere = Span { end: lambda.span.start, ..lambda.span };
        let closure = self.add(Form::Closure, nowhere, vec![]);
        for (index, &id) in lambda.captures.iter().enumerate() {
            let capture = self.add_indexed(Form::Part, nowhere, vec![closure], index);
            self.named(capture, &self.body.locals[id].name);
            self.bindings.insert(id, (capture, false));
        }
        self.parameters(&lambda.params);
        self.block(&lambda.block);
    }

    fn statement(&mut self, span: Span, value: &Expr) -> usize {
        let outer = std::mem::replace(&mut self.statement, span);
        let mut earlier = std::mem::take(&mut self.writes);
        let value = self.expr(value);
        earlier.append(&mut self.writes);
        (self.statement, self.writes) = (outer, earlier);
        value
    }

    /// Gives its tail, if it has one.
    fn block(&mut self, block: &Block) -> Option<usize> {
        let mut last = None;
        for statement in &block.statements {
            let value = self.statement(statement.span, &statement.value);
            statement.binds.inspect(|&id| self.bind(id, value));
            last = Some(value);
        }
        last.filter(|_| block.has_tail)
    }

    fn read(&mut self, id: LocalId, span: Span) -> usize {
        let read = match self.bindings.get(&id) {
            Some(&(binding, false)) => self.add(Form::Same, span, vec![binding]),
            // Reading raises no event, so it sees what the statement began with or has last written.
            Some(&(binding, true)) if is_stop(self.statement) => {
                self.add(Form::Variable, span, [&[binding], &self.writes[..]].concat())
            }
            _ => self.add(Form::Unknown, span, vec![]),
        };
        self.named(read, &self.body.locals[id].name)
    }

    fn expr(&mut self, expr: &Expr) -> usize {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Local(id) => self.read(*id, span),
            ExprKind::Lambda(id) => {
                let captures = self.body.lambdas[*id].captures.iter();
                let captures = captures.map(|&id| self.read(id, span)).collect();
                self.add(Form::Whole, span, captures)
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Assign(target, op, value) => {
                let old = op.map(|_| self.expr(target));
                let mut value = self.expr(value);
                if let Some(old) = old {
                    value = self.add(Form::Computed, span, vec![old, value]);
                }
                let assignment = self.add(Form::Assignment, span, vec![value]);
                self.writes.push(assignment);
                assignment
            }
            ExprKind::If(condition, then, otherwise) => {
                self.expr(condition);
                let tails = std::iter::once(then).chain(otherwise).flat_map(|it| self.block(it));
                let tails = tails.collect();
                self.choice(span, tails)
            }
            ExprKind::Match(subject, arms) => {
                let value = self.expr(subject);
                let tails = arms.iter().flat_map(|arm| {
                    self.pattern(&arm.pattern, value, subject.ty, arm.span);
                    self.block(&arm.body)
                });
                let tails = tails.collect();
                self.choice(span, tails)
            }
            ExprKind::For(id, iterable, body) => {
                let sequence = self.expr(iterable);
                let builtin = self.program.types.as_builtin(iterable.ty).map(|(it, _)| it);
                let item = self.add(Form::Item, self.body.locals[*id].span, vec![sequence]);
                self.named(item, builtin.map_or("", Builtin::name));
                self.bind(*id, item);
                self.block(body);
                self.add(Form::Computed, span, vec![])
            }
            ExprKind::Scope(id, block) => {
                let scope = self.add(Form::Computed, self.body.locals[*id].span, vec![]);
                self.bind(*id, scope);
                let (binding, tail) = (self.bindings[id].0, self.block(block));
                self.add_indexed(Form::Scope, span, Vec::from_iter(tail), binding)
            }
            _ => {
                let mut operands = Vec::new();
                expr.parts(&mut |part| match part {
                    Part::Expr(inner) => operands.push(self.expr(inner)),
                    Part::Block(block) => operands.extend(self.block(block)),
                });
                let (form, index) = self.form_of(expr);
                self.add_indexed(form, span, operands, index)
            }
        }
    }

    /// For an expression whose operands are simply its parts.
    fn form_of(&self, expr: &Expr) -> (Form, usize) {
        let form = match expr.kind {
            ExprKind::Field(_, index) => return (Form::Part, index as usize),
            ExprKind::Case(case, _) if self.is_err(expr.ty, case) => Form::Err,
            ExprKind::Struct(_) | ExprKind::Case(..) => Form::Whole,
            ExprKind::Array(ref all) if all.iter().all(|it| !it.spread) => Form::Whole,
            ExprKind::Array(ref all) if all.len() < 63 => {
                return (
                    Form::Spread,
                    all.iter().rev().fold(0, |bits, it| bits << 1 | usize::from(it.spread)),
                );
            }
            ExprKind::Try(_) => Form::Try,
            ExprKind::Block(_) | ExprKind::Return(_) | ExprKind::Box(_) | ExprKind::Unbox(_) => {
                Form::Same
            }
            _ => Form::Computed,
        };
        (form, 0)
    }

    fn is_err(&self, ty: Type, case: u32) -> bool {
        case == hir::ERR && matches!(self.program.types.as_builtin(ty), Some((Builtin::Result, _)))
    }

    fn choice(&mut self, span: Span, tails: Vec<usize>) -> usize {
        let are_stops = tails.iter().all(|&tail| is_stop(self.expressions[tail].statement));
        self.add(if are_stops { Form::Choice } else { Form::Unknown }, span, tails)
    }

    fn pattern(&mut self, pattern: &Pattern, value: usize, ty: Type, span: Span) {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Equals(expected) => _ = self.expr(expected),
            Pattern::Bind(id) => self.bind(*id, value),
            Pattern::Case(case, payload) => {
                for (index, inner) in payload.iter().enumerate() {
                    let (form, at) = match *inner {
                        Pattern::Bind(id) if self.is_err(ty, *case) => {
                            (Form::Caught, self.body.locals[id].span)
                        }
                        _ => (Form::Part, span),
                    };
                    let part = self.add_indexed(form, at, vec![value], index);
                    let ty = self.payload_type(ty, *case, index).unwrap_or(Type::NEVER);
                    self.pattern(inner, part, ty, span);
                }
            }
        }
    }

    fn payload_type(&mut self, ty: Type, case: u32, index: usize) -> Option<Type> {
        let TypeKind::Named(id, arguments) = self.program.types.kind(ty).clone() else {
            return None;
        };
        let declared = self.program.defs.types[id].shape.cases().get(case as usize)?.payload[index];
        Some(self.program.types.substitute(declared, &arguments))
    }

    fn call(&mut self, callee: &Callee, arguments: &[Argument], span: Span) -> usize {
        let (form, closure) = match callee {
            Callee::Value(value) => (Form::Call, Some(self.expr(value))),
            &Callee::Function(id, _) => (self.form_of_call(id), None),
        };
        let operands = arguments.iter().map(|argument| match argument {
            Argument::Value(value) | Argument::Var(value) => self.expr(value),
            Argument::Default => self.add(Form::Default, span, vec![]),
        });
        let operands = operands.chain(closure).collect();
        let call = self.add(form, span, operands);
        if arguments.iter().any(|it| matches!(it, Argument::Var(_))) {
            self.writes.push(call);
        }
        match callee {
            &Callee::Function(id, _) => self.named(call, &self.program.function_name(id)),
            Callee::Value(_) => call,
        }
    }

    fn form_of_call(&mut self, function: FunctionId) -> Form {
        let is_method = matches!(self.program.defs.functions[function].owner, Owner::Trait(_));
        if is_method || self.program.visibility(function) != Visibility::Hidden {
            return Form::Call;
        }
        match &*self.program.function_name(function) {
            "Array.get" | "Vector.get" => return Form::Get,
            "Vector.toArray" | "Vector.freeze" => return Form::Elements,
            _ => {}
        }
        let mut guards = false;
        if self.program.defs.functions[function].has_body
            && let Ok(body) = self.program.body(function, self.program.version())
        {
            body.each_expr(|expr| {
                guards |= matches!(expr.kind, ExprKind::Call(Callee::Function(id, _), _) if self.program.marks_frame(id));
            });
        }
        if guards { Form::Guard } else { Form::Builtin }
    }
}

/// A statement that the compiler has made up raises no event.
fn is_stop(statement: Span) -> bool {
    statement.start < statement.end
}
