//! The grammar of operators, calls and operands.

use super::ast::*;
use super::parser::{Failed, Mode, Parsed, Parser};
use super::token::{BRACKETS, Kind, PARENS};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    Range { inclusive: bool },
}

const RANGE_PRECEDENCE: u8 = 4;

/// The operator that a token stands for between two operands, and how tightly it binds.
fn infix(kind: Kind) -> Option<(Infix, u8)> {
    let (op, precedence) = match kind {
        Kind::Or => (BinaryOp::Or, 1),
        Kind::And => (BinaryOp::And, 2),
        Kind::Equal => (BinaryOp::Equal, 3),
        Kind::NotEqual => (BinaryOp::NotEqual, 3),
        Kind::Less => (BinaryOp::Less, 3),
        Kind::LessOrEqual => (BinaryOp::LessOrEqual, 3),
        Kind::Greater => (BinaryOp::Greater, 3),
        Kind::GreaterOrEqual => (BinaryOp::GreaterOrEqual, 3),
        Kind::Is => (BinaryOp::Is, 3),
        Kind::Through | Kind::UpTo => {
            return Some((Infix::Range { inclusive: kind == Kind::Through }, RANGE_PRECEDENCE));
        }
        Kind::Plus => (BinaryOp::Add, 5),
        Kind::Minus => (BinaryOp::Subtract, 5),
        Kind::Star => (BinaryOp::Multiply, 6),
        Kind::Slash => (BinaryOp::Divide, 6),
        Kind::Percent => (BinaryOp::Remainder, 6),
        _ => return None,
    };
    Some((Infix::Binary(op), precedence))
}

/// For an assignment operator, the operator that it applies first, if any.
fn assignment(kind: Kind) -> Option<Option<BinaryOp>> {
    Some(match kind {
        Kind::Assign => None,
        Kind::PlusAssign => Some(BinaryOp::Add),
        Kind::MinusAssign => Some(BinaryOp::Subtract),
        Kind::StarAssign => Some(BinaryOp::Multiply),
        Kind::SlashAssign => Some(BinaryOp::Divide),
        Kind::PercentAssign => Some(BinaryOp::Remainder),
        _ => return None,
    })
}

pub fn is_only_infix(kind: Kind) -> bool {
    kind != Kind::Minus && (infix(kind).is_some() || assignment(kind).is_some())
}

pub fn starts_expr(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Ident | SelfValue | Number | CodePoint | OpenQuote(_) | True | False)
        || matches!(kind, OpenParen | OpenBracket | OpenBrace | Not | Minus | Await | Async | Fn)
        || matches!(kind, If | Match | For | While | Scope | Return | Break | Continue)
}

/// Whether an expression is a name, or a chain of fields on one.
pub fn is_place(mut expr: &Expr) -> bool {
    while let ExprKind::Member(inner, _) = &expr.kind {
        expr = inner;
    }
    matches!(expr.kind, ExprKind::Name(_))
}

impl Parser<'_> {
    pub fn expr(&mut self) -> Parsed<Expr> {
        let target = self.operation(0)?;
        let Some(op) = assignment(self.kind()).filter(|_| !self.at_line_end()) else {
            return Ok(target);
        };
        if !is_place(&target) {
            let code = "cove::parse::invalid_assignment_target";
            let message = "only a variable, or a field of one, can be assigned";
            let mut error = Diagnostic::error(code, target.span, message);
            if let ExprKind::Array(_) = target.kind {
                error = error.help("Cove has no indexing: use `set(index, value)`");
            }
            self.report(error);
        }
        self.advance();
        let value = self.deeper(self.mode, Self::expr)?;
        let span = target.span.to(value.span);
        Ok(Expr { kind: ExprKind::Assign(Box::new(target), op, Box::new(value)), span })
    }

    /// Reads operands joined by operators that bind more tightly than `floor`.
    fn operation(&mut self, floor: u8) -> Parsed<Expr> {
        self.subtree(|p| {
            let (mut left, mut links) = (p.unary()?, 0);
            while let Some((op, precedence)) = infix(p.kind())
                && precedence > floor
                && !p.at_line_end()
            {
                p.advance();
                let right = Box::new(p.operation(precedence)?);
                p.link(&mut links)?;
                let span = left.span.to(right.span);
                let kind = match op {
                    Infix::Binary(op) => ExprKind::Binary(op, Box::new(left), right),
                    Infix::Range { .. } if matches!(p.kind(), Kind::Through | Kind::UpTo) => {
                        return p.expected("the end of the range");
                    }
                    Infix::Range { inclusive } => {
                        ExprKind::Range { start: Box::new(left), end: right, inclusive }
                    }
                };
                left = Expr { kind, span };
            }
            Ok(left)
        })
    }

    pub fn unary(&mut self) -> Parsed<Expr> {
        let op = match self.kind() {
            Kind::Not => Some(UnaryOp::Not),
            Kind::Minus => Some(UnaryOp::Negate),
            Kind::Await => None,
            _ => return self.postfix(),
        };
        let start = self.advance();
        let operand = self.deeper(self.mode, Self::unary)?;
        let span = self.since(start);
        let kind = match (op, operand) {
            (Some(op), operand) => ExprKind::Unary(op, Box::new(operand)),
            // `await load()?` is `(await load())?`.
            (None, Expr { kind: ExprKind::Try(task), .. })
                if self.previous().kind == Kind::Question =>
            {
                let span = start.to(task.span);
                ExprKind::Try(Box::new(Expr { kind: ExprKind::Await(task), span }))
            }
            (None, task) => ExprKind::Await(Box::new(task)),
        };
        Ok(Expr { kind, span })
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let (mut expr, mut links) = (self.primary(), 0);
        loop {
            let start = expr.span;
            // A method call is one link, which its `.` has counted.
            let is_member = matches!(expr.kind, ExprKind::Member(..));
            let is_named = is_member || matches!(expr.kind, ExprKind::Name(_));
            let kind = match self.kind() {
                Kind::Dot => match self.member() {
                    Ok(name) => ExprKind::Member(Box::new(expr), name),
                    Err(Failed) => return Ok(expr),
                },
                Kind::Question => {
                    self.advance();
                    ExprKind::Try(Box::new(expr))
                }
                _ if self.at_line_end() => return Ok(expr),
                Kind::OpenParen => self.call(expr, Vec::new())?,
                Kind::OpenBracket if self.previous().end == self.token().start => {
                    if self.dialect != super::Dialect::Debugger {
                        self.warn_of_indexing();
                        return Ok(expr);
                    }
                    self.index(expr)?
                }
                Kind::OpenBrace if is_named && self.at_trailing_closure() => {
                    self.call(expr, Vec::new())?
                }
                Kind::Less => match self.call_type_args()? {
                    Some(type_args) => self.call(expr, type_args)?,
                    None => return Ok(expr),
                },
                _ => return Ok(expr),
            };
            if !(is_member && matches!(kind, ExprKind::Call(_))) {
                self.link(&mut links)?;
            }
            expr = Expr { kind, span: self.since(start) };
        }
    }

    fn member(&mut self) -> Parsed<Ident> {
        self.advance();
        match self.kind() {
            Kind::True | Kind::False => self.ident(),
            kind if kind.is_reserved() => Ok(self.word()),
            _ => self.ident(),
        }
    }

    /// The grammar reads `v[1]` as `v` and then an array, which nobody means.
    fn warn_of_indexing(&mut self) {
        let message = "Cove has no indexing, so this starts an array of its own";
        let warning = Diagnostic::warning("cove::parse::indexing", self.span(), message);
        self.report(warning.help("an element is read with `.get(index)`"));
    }

    fn index(&mut self, owner: Expr) -> Parsed<ExprKind> {
        let method = Ident { name: INDEXING.into(), span: self.span() };
        let argument = |value: Expr| Argument {
            label: None,
            is_var: false,
            spread: false,
            span: value.span,
            value,
        };
        let args = self.list(BRACKETS, Self::expr)?.into_iter().map(argument).collect();
        let callee = Expr { span: owner.span, kind: ExprKind::Member(Box::new(owner), method) };
        Ok(ExprKind::Call(Box::new(Call { callee, type_args: Vec::new(), args, trailing: None })))
    }

    fn at_trailing_closure(&self) -> bool {
        self.at(Kind::OpenBrace) && !self.mode.in_head && !self.token().starts_line
    }

    fn call(&mut self, callee: Expr, type_args: Vec<Type>) -> Parsed<ExprKind> {
        let mut call = Box::new(Call { callee, type_args, args: Vec::new(), trailing: None });
        if self.at(Kind::OpenParen) {
            call.args = self.list(PARENS, Self::argument)?;
        }
        let mut after_labels = call.args.iter().skip_while(|argument| argument.label.is_none());
        if let Some(stray) = after_labels.find(|argument| argument.label.is_none()) {
            let code = "cove::parse::positional_after_label";
            let message = "this argument needs a label, because one before it has one";
            self.report(Diagnostic::error(code, stray.span, message));
        }
        if self.at_trailing_closure() {
            let lambda = Lambda { is_async: false, params: Vec::new(), body: self.block()? };
            let span = lambda.body.span;
            call.trailing = Some(Expr { kind: ExprKind::Lambda(Box::new(lambda)), span });
        }
        Ok(ExprKind::Call(call))
    }

    fn argument(&mut self) -> Parsed<Argument> {
        let start = self.span();
        let label = self.label();
        let (is_var, spread) = (self.eat(Kind::Var), self.eat(Kind::Ellipsis));
        Ok(Argument { label, is_var, spread, value: self.expr()?, span: self.since(start) })
    }

    /// Reads `name:` if it is next.
    pub fn label(&mut self) -> Option<Ident> {
        (self.at(Kind::Ident) && self.kind_ahead(1) == Kind::Colon).then(|| {
            let label = self.word();
            self.advance();
            label
        })
    }

    pub fn primary(&mut self) -> Expr {
        let start = self.span();
        let kind = self.operand(start).unwrap_or(ExprKind::Error);
        Expr { kind, span: self.since(start) }
    }

    fn operand(&mut self, start: Span) -> Parsed<ExprKind> {
        Ok(match self.kind() {
            Kind::Ident | Kind::SelfValue => {
                let may_tag = self.at(Kind::Ident);
                let name = self.word();
                match self.kind() {
                    Kind::OpenQuote(form) if may_tag && self.token().start == start.end => {
                        let pieces = self.string(form, &*name.name == "html")?;
                        ExprKind::Tagged(name, pieces)
                    }
                    _ => ExprKind::Name(name.name),
                }
            }
            Kind::Number => self.number(),
            Kind::CodePoint => self.code_point(),
            Kind::OpenQuote(form) => ExprKind::String(self.string(form, false)?),
            kind @ (Kind::True | Kind::False) => {
                self.advance();
                ExprKind::Bool(kind == Kind::True)
            }
            Kind::OpenParen => self.parenthesised()?,
            Kind::OpenBracket => ExprKind::Array(self.list(BRACKETS, Self::expr)?),
            Kind::OpenBrace => ExprKind::Block(self.block()?),
            Kind::If => self.conditional()?,
            Kind::Match => self.matching()?,
            Kind::For => self.for_loop()?,
            Kind::While => self.while_loop()?,
            Kind::Scope => self.scope()?,
            Kind::Return => ExprKind::Return(self.jump_operand()?),
            Kind::Break => ExprKind::Break(self.jump_operand()?),
            Kind::Continue => {
                self.advance();
                ExprKind::Continue
            }
            Kind::Async | Kind::Fn => self.lambda()?,
            _ => return self.expected("an expression"),
        })
    }

    fn parenthesised(&mut self) -> Parsed<ExprKind> {
        let opener = self.advance();
        if self.eat(Kind::CloseParen) {
            return Ok(ExprKind::Unit);
        }
        self.deeper(Mode::GROUP, |p| {
            let inner = p.expr()?;
            if p.at(Kind::Comma) {
                p.halt(p.unexpected("`)`").help("Cove has no tuples: declare a struct"));
            } else if !p.eat(Kind::CloseParen) {
                p.halt(p.unclosed(opener, "`)`"));
            }
            Ok(inner.kind)
        })
    }
}
