//! Changing a program that may be running: reloading a package, and entries at a prompt.
//!
//! Invariant: an edit is applied whole or not at all. A function that keeps its signature keeps its
//! id, so all its callers, and all values that hold it, reach its new body. A type that changes is a new
//! type, so old code can go on running with the old one.

mod follow;
mod versions;

pub use follow::{Likeness, Successor, follow, runs};
pub(crate) use versions::Edits;

use crate::check::{CheckedSnippet, Snippet};
use crate::defs::{FunctionId, ModuleId, Origin, PackageId, TypeDefId};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::{Body, Callee, Expr, ExprKind};
use crate::package::{Bodies, in_stages};
use crate::resolve::{Mode, Resolved};
use crate::syntax::{ast, parse_entry};
use crate::types::{Type, TypeKind};
use crate::{PackageSources, Program};
use hashbrown::HashSet;
use std::collections::{BTreeMap, BTreeSet};
use versions::{Redirection, Retirement};

/// A declared function, and its type arguments.
type Mention<'a> = (FunctionId, &'a [Type]);

/// What an edit did.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// The functions that have a new body under their old id.
    pub changed: Vec<FunctionId>,
    /// Those that have a new name or a new signature.
    pub added: Vec<FunctionId>,
    /// Each function that lost its name to one with another signature, and those that still call it.
    pub replaced: Vec<(FunctionId, Vec<FunctionId>)>,
    pub warnings: Vec<Diagnostic>,
}

/// What came of an entry at a prompt.
#[derive(Clone, Debug)]
pub struct Entered {
    pub edit: Edit,
    /// Its statements, if it has any.
    pub snippet: Option<CheckedSnippet>,
}

impl Program {
    /// Replaces all the sources of a package, or changes nothing and says why. A struct or an enum may
    /// change unless there are values of one of the `live` types that could hold it.
    pub fn reload(
        &mut self,
        package: PackageId,
        sources: &PackageSources,
        live: impl IntoIterator<Item = Type>,
    ) -> Result<Edit, Vec<Diagnostic>> {
        let (live, functions) = (self.declared_in(live), self.package_functions(package));
        let mut renewed = HashSet::new();
        loop {
            let before = std::mem::take(&mut self.names.packages[package]);
            let kept =
                sources.modules.iter().filter_map(|module| before.get_key_value(&module.name));
            self.names.packages[package].extend(kept.map(|(name, id)| (name.clone(), *id)));
            let (resolved, bodies) = self.check_package(package, sources, Mode::Reload(&renewed));
            if !has_errors(&resolved.diagnostics) {
                let current: HashSet<_> = resolved.functions.iter().copied().collect();
                let gone = functions.into_iter().filter(|it| !current.contains(it)).collect();
                return Ok(self.commit(package, resolved, bodies, gone));
            }
            self.names.packages[package] = before;
            // A type that holds a renewed one has changed too, which the next round finds.
            let count = renewed.len();
            renewed.extend(resolved.reshaped.iter().filter(|it| !live.contains(*it)));
            let errors = resolved.take_back(self);
            if renewed.len() == count {
                return Err(errors);
            }
        }
    }

    /// The structs and enums that these types are made of.
    fn declared_in(&self, types: impl IntoIterator<Item = Type>) -> HashSet<TypeDefId> {
        let (mut pending, mut seen, mut found) =
            (Vec::from_iter(types), HashSet::new(), HashSet::new());
        while let Some(ty) = pending.pop() {
            let kind = self.types.kind(ty);
            pending.extend(kind.parts().filter(|&part| seen.insert(part)));
            if let &TypeKind::Named(id, _) = kind
                && found.insert(id)
            {
                pending.extend(self.defs.types[id].shape.parts());
            }
        }
        found
    }

    /// Those that it declares now.
    fn package_functions(&self, package: PackageId) -> Vec<FunctionId> {
        let all = self.modules(package).into_iter().flat_map(|module| self.functions(module));
        all.filter(|it| !self.edits.retired.contains_key(it)).collect()
    }

    /// The module that holds what is declared at a package's prompt. No module can import it, but
    /// a snippet anywhere in the package finds there the names that it finds nowhere else.
    pub fn prompt(&mut self, package: PackageId) -> ModuleId {
        if let Some(&module) = self.names.prompts.get(&package) {
            return module;
        }
        let module = self.add_module("prompt".into(), Origin::User(package));
        self.names.prompts.insert(package, module);
        module
    }

    pub fn is_prompt(&self, module: ModuleId) -> bool {
        matches!(self.module_origin(module), Origin::User(package) if self.names.prompts.get(&package) == Some(&module))
    }

    /// Takes what was typed at a prompt, or changes nothing and says why. Its imports and its
    /// declarations go into `home`, which is the [prompt](Program::prompt) or another module of a
    /// package. Its statements are checked as `snippet` says.
    pub fn enter(&mut self, home: ModuleId, snippet: &Snippet) -> Result<Entered, Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let text = &self.sources[snippet.source].text;
        let ast::Entry { uses, items, block } = parse_entry(snippet.source, text, &mut diagnostics);
        let Origin::User(package) = self.module_origin(home) else {
            let message = "the library cannot be changed";
            return Err(vec![Diagnostic::error("cove::edit::library", block.span, message)]);
        };
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        let mut resolved = self.resolve(vec![(home, ast::File { uses, items })], Mode::Prompt);
        let bodies = self.check_bodies(&mut resolved);
        let mut checked = None;
        if !block.statements.is_empty() && !has_errors(&resolved.diagnostics) {
            checked = self
                .add_snippet(snippet, &block)
                .map_err(|it| resolved.diagnostics.extend(it))
                .ok();
        }
        in_stages(&mut resolved.diagnostics);
        if has_errors(&resolved.diagnostics) {
            return Err(resolved.take_back(self));
        }
        let gone = resolved.replaced.clone();
        Ok(Entered { edit: self.commit(package, resolved, bodies, gone), snippet: checked })
    }

    /// `gone` are the functions that have lost their names.
    fn commit(
        &mut self,
        package: PackageId,
        resolved: Resolved,
        bodies: Bodies,
        gone: Vec<FunctionId>,
    ) -> Edit {
        let mut edit = Edit { warnings: resolved.diagnostics, ..Edit::default() };
        let (mut new_bodies, mut superseded, mut closures) =
            (Vec::new(), BTreeSet::new(), Vec::new());
        for (id, body) in bodies {
            let current = self.bodies.get(&id).and_then(|bodies| bodies.last());
            let (Some(&old), Some((_, current))) = (resolved.kept.get(&id), current) else {
                edit.added.push(id);
                new_bodies.push((id, body));
                continue;
            };
            superseded.insert(old.source);
            let new = self.defs.functions[id].span;
            let has_same_text = self.sources.text(old) == self.sources.text(new);
            if has_same_text && old.source < new.source {
                self.edits.moves.insert((old.source, old.start), (old, new));
            }
            let meant = meaning(&body);
            let mut callees = meant.iter().filter_map(|(_, function)| *function);
            let is_redirected =
                callees.any(|(callee, _)| resolved.redirected.iter().any(|it| it.1 == callee));
            if !has_same_text || is_redirected || meaning(current) != meant {
                edit.changed.push(id);
                closures.push((id, self.match_closures(current, &body)));
                new_bodies.push((id, body));
            }
        }
        if !(edit.changed.is_empty() && gone.is_empty() && resolved.redirected.is_empty()) {
            self.version.0 += 1;
        }
        let (since, edits) = (self.version, &mut self.edits);
        let retirement = Retirement { since, newcomers: edit.added[..].into() };
        edits.retired.extend(gone.into_iter().map(|id| (id, retirement.clone())));
        edits.superseded.extend(superseded);
        edits.closures.extend(closures.into_iter().map(|(id, matches)| ((id, since), matches)));
        let redirection = |(ty, method, before)| Redirection { since, ty, method, before };
        edits.redirections.extend(resolved.redirected.into_iter().map(redirection));
        new_bodies.into_iter().for_each(|(id, body)| self.add_body(id, body));
        edit.replaced = self.callers(package, &resolved.replaced);
        edit
    }

    /// Each of `callees`, with the functions of a package and of its prompt that mention it.
    fn callers(
        &self,
        package: PackageId,
        callees: &[FunctionId],
    ) -> Vec<(FunctionId, Vec<FunctionId>)> {
        if callees.is_empty() {
            return Vec::new();
        }
        let mut callers: BTreeMap<_, _> = callees.iter().map(|&id| (id, Vec::new())).collect();
        let modules =
            self.modules(package).into_iter().chain(self.names.prompts.get(&package).copied());
        for caller in modules.flat_map(|module| self.functions(module)) {
            let Some((_, body)) = self.bodies.get(&caller).and_then(|all| all.last()) else {
                continue;
            };
            body.each_expr(|expr| {
                if let Some(list) = expr.function().and_then(|(id, _)| callers.get_mut(&id))
                    && list.last() != Some(&caller)
                {
                    list.push(caller);
                }
            });
        }
        callers.into_iter().collect()
    }
}

/// What a body's text leaves to the rest of the program: its types, and the functions that it names.
fn meaning(body: &Body) -> Vec<(Type, Option<Mention<'_>>)> {
    let mut found: Vec<_> = body.locals.iter().map(|(_, local)| (local.ty, None)).collect();
    body.each_expr(|expr| found.push((expr.ty, expr.function())));
    found
}

impl Expr {
    /// The declared function that this calls or is.
    fn function(&self) -> Option<Mention<'_>> {
        match &self.kind {
            ExprKind::Function(id, args) | ExprKind::Call(Callee::Function(id, args), _) => {
                Some((*id, args))
            }
            _ => None,
        }
    }
}
