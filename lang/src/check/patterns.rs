//! `match`, and the types of its patterns.

use super::{Checker, Want};
use crate::defs::{TypeDefId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::hir::{Arm, Block, Expr, ExprKind, LocalKind, Pattern, Statement};
use crate::source::Span;
use crate::syntax::ast::{self, Ident, PatternKind};
use crate::types::{Type, TypeKind};

impl Checker<'_> {
    pub(super) fn match_arms(
        &mut self,
        subject: &ast::Expr,
        arms: &[ast::Arm],
        want: Want,
        span: Span,
    ) -> Expr {
        let subject = self.infer(subject);
        let mut patterns = Vec::from_iter(arms.iter().map(|_| Pattern::Wildcard));
        let mut are_sound = true;
        let tails: Vec<_> = arms.iter().map(|arm| Some(&arm.body)).collect();
        let (bodies, ty) =
            self.siblings(&tails, want, "cove::type::branches", |this, index, want| {
                this.nested(|this| {
                    let mut is_sound = true;
                    patterns[index] = this.pattern(&arms[index].pattern, subject.ty, &mut is_sound);
                    are_sound &= is_sound;
                    let body = this.arm_body(&arms[index].body, want);
                    // What such a pattern binds has no value, so the body must not be compiled.
                    if is_sound {
                        body
                    } else {
                        Expr { ty: body.ty, ..Expr::never(Vec::new(), body.span) }
                    }
                })
            });
        let subject_type = self.shallow(subject.ty);
        if are_sound {
            self.check_coverage(subject_type, arms, &patterns, span);
        }
        if subject_type == Type::NEVER {
            return Expr { ty, ..Expr::never(vec![subject], span) };
        }
        let arms = arms.iter().zip(patterns).zip(bodies);
        let arms = arms.map(|((arm, pattern), body)| Arm {
            pattern,
            span: arm.pattern.span,
            body: body.into_block(),
        });
        Expr::new(ExprKind::Match(subject.into(), arms.collect()), ty, span)
    }

    /// The body as a block, so that it is a place to stop with or without braces.
    fn arm_body(&mut self, body: &ast::Expr, want: Want) -> Expr {
        let (value, span) = (self.expr(body, want), body.span);
        if let ast::ExprKind::Block(_) = body.kind {
            return value;
        }
        let statements = vec![Statement { span, binds: None, value }];
        Expr::block(Block { statements, has_tail: want != Want::Effect, span })
    }

    /// Clears `is_sound` if the pattern is in error, or looks for a case in an `Any`.
    fn pattern(&mut self, pattern: &ast::Pattern, ty: Type, is_sound: &mut bool) -> Pattern {
        let span = pattern.span;
        self.offer_cases(pattern, ty);
        match &pattern.kind {
            PatternKind::Wildcard => Pattern::Wildcard,
            PatternKind::Bind(name) => Pattern::Bind(self.bind(name, ty, span, LocalKind::Let)),
            PatternKind::Equals(value) => {
                let mut value = self.infer(value);
                if self.fit(&mut value, ty).is_err() {
                    let (found, ty) = (self.blame(value.ty), self.blame(ty));
                    self.error(
                        "cove::type::pattern",
                        span,
                        format!("this pattern has type `{found}`, but the value has `{ty}`"),
                    );
                    *is_sound = false;
                }
                Pattern::Equals(value)
            }
            PatternKind::Case(path, inner) => {
                match self.pattern_case(path, inner.len(), ty, span) {
                    Ok((case, types)) => {
                        let inner = inner
                            .iter()
                            .zip(types)
                            .map(|(inner, ty)| self.pattern(inner, ty, is_sound));
                        Pattern::Case(case, inner.collect())
                    }
                    Err(vague) => {
                        *is_sound = false;
                        inner.iter().for_each(|inner| drop(self.pattern(inner, vague, is_sound)));
                        Pattern::Equals(Expr::vague(
                            Vec::new(),
                            vague,
                            "match a case against",
                            span,
                        ))
                    }
                }
            }
        }
    }

    /// The case that `path` names and the types that it holds, or else `Any` or `Never`.
    fn pattern_case(
        &mut self,
        path: &[Ident],
        given: usize,
        ty: Type,
        span: Span,
    ) -> Result<(u32, Vec<Type>), Type> {
        if self.is_unsolved(ty)
            && let Some(id) = self.enum_named_by(path)
        {
            let (named, _) = self.instance(id, span);
            _ = self.unify(ty, named);
        }
        let ty = self.shallow(ty);
        let (last, leading) = path.split_last().expect("a path has a segment");
        if let TypeKind::Named(id, args) = self.kind(ty).clone()
            && let def = &self.program.defs.types[id]
            && let TypeShape::Enum(_) = def.shape
            && leading.last().is_none_or(|owner| owner.name == def.name)
        {
            let case = def.shape.case(&last.name);
            self.mention_case(path, id, case);
            match case {
                Some(case) if self.require_payload(id, case, given, span) => {
                    return Ok((case, self.payload(id, case, &args)));
                }
                Some(_) => return Err(Type::NEVER),
                None if !leading.is_empty() || self.enums_with_case(&last.name).is_empty() => {
                    return Err(self.unknown_case(id, last));
                }
                None => {}
            }
        }
        Err(self.unusable(&Expr::new(ExprKind::Unit, ty, span), |ty| {
            let message = format!("`{}` is not a case of `{ty}`", crate::resolve::dotted(path));
            Diagnostic::error("cove::type::pattern", span, message)
        }))
    }

    fn unknown_case(&mut self, id: TypeDefId, name: &Ident) -> Type {
        let def = &self.program.defs.types[id];
        let message = format!("`{}` has no case `{}`", def.name, name.name);
        let error = Diagnostic::error("cove::resolve::unknown_enum_case", name.span, message);
        self.fail(error.suggest(&name.name, def.shape.cases().iter().map(|case| &case.name))).ty
    }
}
