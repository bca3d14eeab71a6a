//! Inference variables, and unification.
//!
//! Types share their parts, so a short program can describe a vast one. Every walk here therefore
//! gives up after about [`Type::MAX_SIZE`] steps.

use super::Checker;
use crate::Name;
use crate::resolve::too_large;
use crate::source::Span;
use crate::types::{Type, TypeKind};

#[derive(Default)]
pub(super) struct Inference {
    pub variables: Vec<Variable>,
    /// What the current unification has overwritten, in case it fails.
    trail: Vec<(usize, Option<Type>)>,
    steps: u32,
    pub is_too_large: bool,
}

pub(super) struct Variable {
    pub solution: Option<Type>,
    /// The expression that left it open.
    pub span: Span,
    /// The local whose later uses are to settle it.
    pub binding: Option<Name>,
    /// It met `Never` or `Any`, so staying open is no mistake.
    pub is_excused: bool,
}

/// How two types that unify agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Agreement {
    Exact,
    /// One has `Any` where the other has not, so their values differ in form.
    Loose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clash {
    Different,
    /// A type would have to contain itself.
    Recursive,
}

impl Checker<'_> {
    pub(super) fn fresh(&mut self, span: Span) -> Type {
        let variables = &mut self.inference.variables;
        variables.push(Variable { solution: None, span, binding: None, is_excused: false });
        let index = variables.len() as u32 - 1;
        self.intern(TypeKind::Open(index))
    }

    fn variable(&self, ty: Type) -> Option<usize> {
        if let TypeKind::Open(index) = *self.kind(ty) { Some(index as usize) } else { None }
    }

    fn solution(&self, ty: Type) -> Option<Type> {
        self.inference.variables[self.variable(ty)?].solution
    }

    fn solve(&mut self, variable: usize, ty: Type) {
        let before = self.inference.variables[variable].solution.replace(ty);
        self.inference.trail.push((variable, before));
    }

    /// `ty`, or what it has been solved as. Its parts are left as they are.
    pub(super) fn shallow(&mut self, mut ty: Type) -> Type {
        while let Some(next) = self.solution(ty) {
            // Halving the path keeps chains of variables short.
            if let (Some(variable), Some(further)) = (self.variable(ty), self.solution(next)) {
                self.solve(variable, further);
            }
            ty = next;
        }
        ty
    }

    pub(super) fn is_unsolved(&mut self, ty: Type) -> bool {
        let ty = self.shallow(ty);
        self.variable(ty).is_some()
    }

    /// `ty` with all that is known by now filled in.
    pub(super) fn deep(&mut self, ty: Type, span: Span) -> Type {
        let mut size = 0;
        let filled = self.fill(ty, &mut size);
        if size <= Type::MAX_SIZE { filled } else { self.refuse_size(span) }
    }

    pub(super) fn fill(&mut self, ty: Type, size: &mut u32) -> Type {
        let ty = self.shallow(ty);
        if !self.program.types.is_open(ty) || *size > Type::MAX_SIZE {
            *size = size.saturating_add(self.program.types.size(ty));
            return ty;
        }
        *size += 1;
        let kind = self.kind(ty).clone().map_parts(|part| self.fill(part, size));
        self.intern(kind)
    }

    pub(super) fn refuse_size(&mut self, span: Span) -> Type {
        if !std::mem::replace(&mut self.inference.is_too_large, true) {
            self.report(too_large(span));
        }
        Type::NEVER
    }

    /// The variables in `ty`, and in the solutions of those that have one.
    pub(super) fn variables_in(&self, ty: Type) -> Vec<usize> {
        let mut found = Vec::new();
        if self.program.types.is_open(ty) {
            let mut pending = vec![ty];
            for _ in 0..4 * Type::MAX_SIZE {
                let Some(ty) = pending.pop() else { break };
                found.extend(self.variable(ty));
                pending.extend(self.solution(ty).into_iter().chain(self.kind(ty).parts()));
            }
        }
        found
    }

    /// Lets whatever is open in `ty` stay so without an error.
    pub(super) fn excuse(&mut self, ty: Type) {
        for variable in self.variables_in(ty) {
            self.inference.variables[variable].is_excused = true;
        }
    }

    /// Notes that what is open in `ty` waits for the uses of the local `name`.
    pub(super) fn leave_to_uses(&mut self, ty: Type, name: &Name) {
        for variable in self.variables_in(ty) {
            let variable = &mut self.inference.variables[variable];
            if variable.solution.is_none() {
                variable.binding.get_or_insert_with(|| name.clone());
            }
        }
    }

    /// The local, and where its value was made, if two types clash only over what its uses settled.
    pub(super) fn settled_otherwise(&mut self, a: Type, b: Type) -> Option<(Name, Span)> {
        let mut settled = [self.variables_in(a), self.variables_in(b)].concat();
        let variables = &mut self.inference.variables;
        settled.retain(|&index| {
            variables[index].binding.is_some() && variables[index].solution.is_some()
        });
        let first = &variables[*settled.first()?];
        let cause = (first.binding.clone()?, first.span);
        self.inference.trail =
            settled.iter().map(|&index| (index, variables[index].solution.take())).collect();
        self.inference.steps = 0;
        let agree = self.unify_parts(a, b).is_ok();
        self.roll_back();
        agree.then_some(cause)
    }

    /// Whether `ty` or any part of it is of a kind that `wanted` picks.
    pub(super) fn mentions(&mut self, ty: Type, span: Span, wanted: fn(&TypeKind) -> bool) -> bool {
        let mut pending = vec![self.deep(ty, span)];
        while let Some(ty) = pending.pop() {
            if wanted(self.kind(ty)) {
                return true;
            }
            pending.extend(self.kind(ty).parts());
        }
        false
    }

    /// Makes two types the same, or changes nothing.
    pub(super) fn unify(&mut self, a: Type, b: Type) -> Result<Agreement, Clash> {
        self.inference.trail.clear();
        self.inference.steps = 0;
        let outcome = self.unify_parts(a, b);
        if outcome.is_err() {
            self.roll_back();
        }
        outcome
    }

    fn roll_back(&mut self) {
        for (variable, before) in self.inference.trail.drain(..).rev() {
            self.inference.variables[variable].solution = before;
        }
    }

    fn unify_parts(&mut self, a: Type, b: Type) -> Result<Agreement, Clash> {
        let (a, b) = (self.shallow(a), self.shallow(b));
        self.inference.steps += 1;
        if a == b {
            return Ok(Agreement::Exact);
        }
        match (self.variable(a), self.variable(b)) {
            _ if a == Type::NEVER || b == Type::NEVER => self.waive(a, b, Agreement::Exact),
            // The older variable stays, since it is where the question arose.
            (Some(first), Some(second)) if first < second => self.settle(second, a),
            (Some(variable), _) => self.settle(variable, b),
            (_, Some(variable)) => self.settle(variable, a),
            _ if a == Type::ANY || b == Type::ANY => self.waive(a, b, Agreement::Loose),
            _ if self.inference.steps > 2 * Type::MAX_SIZE => Err(Clash::Different),
            _ => {
                let (a, b) = (self.kind(a), self.kind(b));
                if !same_head(a, b) {
                    return Err(Clash::Different);
                }
                let pairs: Vec<_> = a.parts().zip(b.parts()).collect();
                let unify = |so_far: Agreement, (a, b)| Ok(so_far.max(self.unify_parts(a, b)?));
                pairs.into_iter().try_fold(Agreement::Exact, unify)
            }
        }
    }

    fn waive(&mut self, a: Type, b: Type, agreement: Agreement) -> Result<Agreement, Clash> {
        self.excuse(a);
        self.excuse(b);
        Ok(agreement)
    }

    fn settle(&mut self, variable: usize, ty: Type) -> Result<Agreement, Clash> {
        let ty = self.deep(ty, self.inference.variables[variable].span);
        if self.variables_in(ty).contains(&variable) {
            return Err(Clash::Recursive);
        }
        self.solve(variable, ty);
        if self.inference.variables[variable].is_excused {
            self.excuse(ty);
        }
        Ok(Agreement::Exact)
    }

    /// A type as an error message writes it. What is open in it will not be reported as well.
    pub(super) fn blame(&mut self, ty: Type) -> String {
        self.excuse(ty);
        let ty = self.fill(ty, &mut 0);
        let names: Vec<_> = self.generics.iter().map(|generic| generic.name.clone()).collect();
        self.program.generic_type_name(ty, &names)
    }
}

fn same_head(a: &TypeKind, b: &TypeKind) -> bool {
    use TypeKind::{Function, Named};
    match (a, b) {
        (Named(a, _), Named(b, _)) => a == b,
        (Function { params: a, is_async: x, .. }, Function { params: b, is_async: y, .. }) => {
            a.len() == b.len() && x == y
        }
        _ => false,
    }
}
