//! The checked form of a function body: every name resolved, every expression typed.
//!
//! Invariants:
//! - Types are fully inferred, and generic only in the enclosing function's parameters.
//! - Sugar is gone: labels, variadics, trailing closures, `html` literals, `assert`, `await` and
//!   local functions are all written with the forms below. Every conversion is explicit, except
//!   that an expression of type `Never` may stand anywhere.
//! - Each [`Statement`] is a place where a person expects to stop. So the body of a match arm or a
//!   closure is always a [`Block`], and so is the `if` after an `else`.

use crate::Name;
use crate::defs::FunctionId;
use crate::id::Table;
use crate::source::Span;
use crate::types::Type;

crate::ids! {
    /// One binding. Lambdas share their function's table, so a capture keeps its id.
    LocalId;
    LambdaId;
}

/// How the message starts in the [`ExprKind::Fault`] that stands for a use of an unknown host module.
pub const UNKNOWN_HOST: &str = "there is no host module";

/// The case of a `Result` that is a failure.
pub const ERR: u32 = 1;

pub struct Body {
    pub locals: Table<LocalId, Local>,
    pub lambdas: Table<LambdaId, Lambda>,
    pub params: Vec<LocalId>,
    /// One for each parameter. A default may read the parameters before it.
    pub defaults: Vec<Option<Expr>>,
    pub block: Block,
}

pub struct Local {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
    pub kind: LocalKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Let,
    Var,
    /// A `var` parameter: the caller's place.
    VarParam,
}

pub struct Lambda {
    /// Set for a local `fn`.
    pub name: Option<Name>,
    pub span: Span,
    pub params: Vec<LocalId>,
    /// The outer locals that it, or a lambda inside it, mentions.
    pub captures: Vec<LocalId>,
    pub result: Type,
    pub is_async: bool,
    pub block: Block,
}

pub struct Block {
    pub statements: Vec<Statement>,
    /// Whether the last statement is an expression that gives the block's value. Otherwise the
    /// value is `()`, or the end is never reached.
    pub has_tail: bool,
    pub span: Span,
}

pub struct Statement {
    pub span: Span,
    /// The local that a `let` or `var` binds to the value.
    pub binds: Option<LocalId>,
    pub value: Expr,
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

pub enum ExprKind {
    Unit,
    /// The bits of a `Bool`, `Int`, `Float` or `Duration`.
    Scalar(u64),
    Text(Name),
    /// The renderings of the parts, joined.
    Interpolate(Vec<Expr>),
    Local(LocalId),
    Field(Box<Expr>, u32),
    /// All fields in order. A range is a struct too.
    Struct(Vec<Expr>),
    /// The index of an enum's case, and its payload.
    Case(u32, Vec<Expr>),
    Array(Vec<Element>),
    /// A declared function as a value.
    Function(FunctionId, Vec<Type>),
    Lambda(LambdaId),
    /// One argument for each parameter, a receiver first.
    Call(Callee, Vec<Argument>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The target is a chain of `Field`s on a `Local`. The operator is that of `+=` and its kin.
    Assign(Box<Expr>, Option<BinaryOp>, Box<Expr>),
    Block(Block),
    /// When the whole has type `()`, the values of the branches are dropped, whatever their types.
    If(Box<Expr>, Block, Option<Block>),
    /// As with `If`, the arms of a `()` match may have any types.
    Match(Box<Expr>, Vec<Arm>),
    While(Box<Expr>, Block),
    For(LocalId, Box<Expr>, Block),
    Scope(LocalId, Block),
    /// `?`, on an `Option` or a `Result`.
    Try(Box<Expr>),
    Return(Option<Box<Expr>>),
    Break(Option<Box<Expr>>),
    Continue,
    /// Boxes a value as the `dyn` or `Any` type of this expression.
    Box(Box<Expr>),
    /// Opens an `Any` as the type of this expression, or faults.
    Unbox(Box<Expr>),
    /// Evaluates the operands, then faults with the message.
    Fault(Vec<Expr>, String),
}

pub struct Element {
    pub value: Expr,
    /// `...xs`: the value is an array or a vector whose elements go here.
    pub spread: bool,
}

pub enum Callee {
    /// With all its type arguments. For a trait's method the one argument is the type of the
    /// receiver: a declared type, a type parameter or a `dyn`. Lowering finds the implementation.
    Function(FunctionId, Vec<Type>),
    Value(Box<Expr>),
}

pub enum Argument {
    Value(Expr),
    /// A place, as for `Assign`. The receiver of a builtin type's `var self` method is a `Value`
    /// instead, because it is a handle.
    Var(Expr),
    Default,
}

pub struct Arm {
    pub pattern: Pattern,
    pub span: Span,
    pub body: Block,
}

pub enum Pattern {
    Wildcard,
    Bind(LocalId),
    /// Matches what is `==` to the expression.
    Equals(Expr),
    Case(u32, Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Is,
    And,
    Or,
}

impl Body {
    /// What the function, each of its defaults and each of its lambdas runs.
    pub fn roots(&self) -> impl Iterator<Item = (Option<LambdaId>, Part<'_>)> {
        let defaults = self.defaults.iter().flatten().map(Part::Expr);
        let own = defaults.chain([Part::Block(&self.block)]).map(|root| (None, root));
        own.chain(self.lambdas.iter().map(|(id, lambda)| (Some(id), Part::Block(&lambda.block))))
    }

    /// Visits every expression, those of defaults and of lambdas included.
    pub fn each_expr<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        for (_, root) in self.roots() {
            root.walk(&mut |part| {
                if let Part::Expr(expr) = part {
                    visit(expr)
                }
            });
        }
    }
}

impl Block {
    /// The value of each statement.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        self.statements.iter().map(|statement| &statement.value)
    }
}

/// A direct part of an expression.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Expr(&'a Expr),
    Block(&'a Block),
}

impl Expr {
    /// Visits the direct parts in evaluation order. A lambda's body is not a part.
    pub fn parts<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        use ExprKind as E;
        match &self.kind {
            E::Unit | E::Scalar(_) | E::Text(_) | E::Local(_) => {}
            E::Function(..) | E::Lambda(_) | E::Continue => {}
            E::Interpolate(parts) | E::Struct(parts) | E::Case(_, parts) | E::Fault(parts, _) => {
                parts.iter().map(Part::Expr).for_each(visit);
            }
            E::Field(inner, _) | E::Unary(_, inner) | E::Try(inner) => visit(Part::Expr(inner)),
            E::Box(inner) | E::Unbox(inner) => visit(Part::Expr(inner)),
            E::Return(operand) | E::Break(operand) => {
                operand.as_deref().map(Part::Expr).into_iter().for_each(visit);
            }
            E::Array(elements) => elements.iter().for_each(|e| visit(Part::Expr(&e.value))),
            E::Call(callee, arguments) => {
                if let Callee::Value(value) = callee {
                    visit(Part::Expr(value));
                }
                for argument in arguments {
                    if let Argument::Value(value) | Argument::Var(value) = argument {
                        visit(Part::Expr(value));
                    }
                }
            }
            E::Binary(_, left, right) | E::Assign(left, _, right) => {
                visit(Part::Expr(left));
                visit(Part::Expr(right));
            }
            E::Block(block) | E::Scope(_, block) => visit(Part::Block(block)),
            E::If(condition, then, otherwise) => {
                visit(Part::Expr(condition));
                std::iter::once(then).chain(otherwise).map(Part::Block).for_each(visit);
            }
            E::Match(subject, arms) => {
                visit(Part::Expr(subject));
                for arm in arms {
                    arm.pattern.operands(visit);
                    visit(Part::Block(&arm.body));
                }
            }
            E::While(head, body) | E::For(_, head, body) => {
                visit(Part::Expr(head));
                visit(Part::Block(body));
            }
        }
    }
}

impl<'a> Part<'a> {
    /// For a root, the span and the value of each statement in it, outermost first. A default
    /// argument is a statement itself.
    pub fn statements(self) -> Vec<(Span, &'a Expr)> {
        let mut all = Vec::new();
        if let Part::Expr(default) = self {
            all.push((default.span, default));
        }
        self.walk(&mut |part| {
            if let Part::Block(block) = part {
                all.extend(block.statements.iter().map(|it| (it.span, &it.value)));
            }
        });
        all.retain(|(span, _)| span.start < span.end);
        all
    }

    /// Visits this part and everything inside it, outermost first.
    pub fn walk(self, visit: &mut impl FnMut(Part<'a>)) {
        visit(self);
        match self {
            Part::Expr(expr) => expr.parts(&mut |part| part.walk(visit)),
            Part::Block(block) => block.values().for_each(|value| Part::Expr(value).walk(visit)),
        }
    }
}

impl Pattern {
    fn operands<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        match self {
            Pattern::Wildcard | Pattern::Bind(_) => {}
            Pattern::Equals(value) => visit(Part::Expr(value)),
            Pattern::Case(_, payload) => payload.iter().for_each(|inner| inner.operands(visit)),
        }
    }
}
