//! Whether a `match` has an arm for each case, and no arm that an earlier one makes useless.
//!
//! The language asks little here. Sub-patterns do not count towards coverage, and nothing is
//! checked unless the arms, read without types, point at one enum.

use super::Checker;
use crate::defs::TypeDefId;
use crate::diagnostic::Diagnostic;
use crate::hir::{Expr, ExprKind, Pattern};
use crate::resolve::Item;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, PatternKind};
use crate::types::{Type, TypeKind};
use hashbrown::HashMap;

/// How many earlier arms of the same case an arm is compared with, which keeps the check linear.
const MAX_COMPARED: usize = 256;

impl Checker<'_> {
    pub(super) fn check_coverage(
        &mut self,
        subject: Type,
        arms: &[ast::Arm],
        patterns: &[Pattern],
        span: Span,
    ) {
        let catch_all =
            patterns.iter().position(|it| matches!(it, Pattern::Wildcard | Pattern::Bind(_)));
        for arm in catch_all.map_or(&[][..], |index| &arms[index + 1..]) {
            let message = "this arm is never reached: an earlier one matches everything";
            self.report(Diagnostic::warning(
                "cove::resolve::unreachable_match_arm",
                arm.pattern.span,
                message,
            ));
        }
        let mut errors = Vec::new();
        let mut by_case: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, pattern) in patterns[..catch_all.unwrap_or(patterns.len())].iter().enumerate() {
            let Some(case) = case_of(pattern) else { continue };
            let earlier = by_case.entry(case).or_default();
            if let Some(&first) = earlier.iter().find(|&&it| covers(&patterns[it], pattern)) {
                let message = "an earlier arm matches all that this one does";
                let error = Diagnostic::error(
                    "cove::resolve::duplicate_match_arm",
                    arms[index].pattern.span,
                    message,
                );
                errors.push(error.secondary(arms[first].pattern.span, "this arm"));
            }
            if earlier.len() < MAX_COMPARED {
                earlier.push(index);
            }
        }
        let (owner, cases): (_, Vec<&str>) = match self.kind(subject) {
            _ if subject == Type::BOOL => (None, vec!["false", "true"]),
            TypeKind::Named(id, _) => {
                let cases = self.program.defs.types[*id].shape.cases();
                (cases.first().and(Some(*id)), cases.iter().map(|case| &*case.name).collect())
            }
            _ => (None, Vec::new()),
        };
        let missing = cases.iter().zip(0..).filter(|(_, case)| !by_case.contains_key(case));
        let missing: Vec<_> = missing.map(|(name, _)| format!("`{name}`")).collect();
        let is_vague = subject == Type::NEVER || subject == Type::ANY;
        let is_open_ended = cases.is_empty() && by_case.is_empty() && !is_vague;
        if catch_all.is_none() && !arms.is_empty() && (is_open_ended || !missing.is_empty()) {
            let lack = if is_open_ended { "the other values".into() } else { missing.join(", ") };
            let message = format!("this `match` has no arm for {lack}");
            let error = Diagnostic::error("cove::resolve::non_exhaustive_match", span, message);
            errors.push(error.help("add what is missing, or end with a `_` arm"));
        }
        if !errors.is_empty() && owner.is_none_or(|id| self.arms_point_at(id, arms)) {
            self.diagnostics.extend(errors);
        }
    }

    fn arms_point_at(&self, id: TypeDefId, arms: &[ast::Arm]) -> bool {
        arms.iter().all(|arm| match &arm.pattern.kind {
            PatternKind::Case(path, _) => self.enum_named_by(path) == Some(id),
            _ => true,
        })
    }

    /// The one visible enum that a pattern's path can mean.
    pub(super) fn enum_named_by(&self, path: &[Ident]) -> Option<TypeDefId> {
        match path {
            [case] => <[_; 1]>::try_from(self.enums_with_case(&case.name)).ok().map(|[id]| id),
            [.., owner, _] => match self.program.find_type(self.module, &owner.name)? {
                Item::Type(id) => Some(id),
                _ => None,
            },
            [] => None,
        }
    }

    pub(super) fn enums_with_case(&self, name: &str) -> Vec<TypeDefId> {
        let has_case = |(_, item)| match item {
            Item::Type(id) => self.program.defs.types[id].shape.case(name).and(Some(id)),
            _ => None,
        };
        let mut found: Vec<_> =
            self.program.visible_items(self.module).filter_map(has_case).collect();
        found.sort();
        found.dedup();
        found
    }
}

/// The index of the case that a pattern names, where `false` and `true` are cases too.
fn case_of(pattern: &Pattern) -> Option<u64> {
    match pattern {
        Pattern::Case(case, _) => Some(u64::from(*case)),
        Pattern::Equals(Expr { kind: ExprKind::Scalar(bit), ty: Type::BOOL, .. }) => Some(*bit),
        _ => None,
    }
}

fn covers(earlier: &Pattern, later: &Pattern) -> bool {
    match (earlier, later) {
        (Pattern::Wildcard | Pattern::Bind(_), _) => true,
        (Pattern::Case(a, outer), Pattern::Case(b, inner)) => {
            a == b && outer.iter().zip(inner).all(|(earlier, later)| covers(earlier, later))
        }
        (Pattern::Equals(a), Pattern::Equals(b)) => match (&a.kind, &b.kind) {
            (ExprKind::Scalar(a), ExprKind::Scalar(b)) => a == b,
            (ExprKind::Text(a), ExprKind::Text(b)) => a == b,
            _ => false,
        },
        _ => false,
    }
}
