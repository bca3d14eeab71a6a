//! Changing a program that may be running: reloading a package, and entries at a prompt.
//!
//! Invariant: an edit is applied whole or not at all. A function that keeps its signature keeps its
//! id, so all its callers, and all values that hold it, reach its new body.

use crate::check::{CheckedSnippet, Snippet};
use crate::defs::{FunctionId, ModuleId, Origin, PackageId, Version};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::{Body, Callee, Expr, ExprKind};
use crate::package::{Bodies, in_stages};
use crate::resolve::{Mode, Resolved};
use crate::source::{SourceId, Span};
use crate::syntax::{ast, parse_entry};
use crate::types::Type;
use crate::{PackageSources, Program};
use std::collections::{BTreeMap, BTreeSet};

/// The functions that an edit moved without changing their text: from where, and to where.
pub(crate) type Moves = BTreeMap<(SourceId, u32), (Span, Span)>;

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
    /// Replaces all the sources of a package, or changes nothing and says why.
    pub fn reload(
        &mut self,
        package: PackageId,
        sources: &PackageSources,
    ) -> Result<Edit, Vec<Diagnostic>> {
        let before = std::mem::take(&mut self.names.packages[package]);
        let kept = sources.modules.iter().filter_map(|module| before.get_key_value(&module.name));
        self.names.packages[package].extend(kept.map(|(name, id)| (name.clone(), *id)));
        let (resolved, bodies) = self.check_package(package, sources, Mode::Reload);
        if has_errors(&resolved.diagnostics) {
            self.names.packages[package] = before;
            return Err(resolved.take_back(self));
        }
        Ok(self.commit(package, resolved, bodies))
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
        Ok(Entered { edit: self.commit(package, resolved, bodies), snippet: checked })
    }

    fn commit(&mut self, package: PackageId, resolved: Resolved, bodies: Bodies) -> Edit {
        let mut edit = Edit { warnings: resolved.diagnostics, ..Edit::default() };
        let (mut new_bodies, mut superseded) = (Vec::new(), BTreeSet::new());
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
                self.moves.insert((old.source, old.start), (old, new));
            }
            let meant = meaning(&body);
            let mut callees = meant.iter().filter_map(|(_, function)| *function);
            let is_redirected = callees.any(|(callee, _)| resolved.redirected.contains(&callee));
            if !has_same_text || is_redirected || meaning(current) != meant {
                edit.changed.push(id);
                new_bodies.push((id, body));
            }
        }
        if !edit.changed.is_empty() {
            self.version.0 += 1;
        }
        self.superseded.extend(superseded.into_iter().map(|source| (self.version, source)));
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

    /// The sources in which a function has been edited or moved away, oldest first, each with the
    /// version that the program then came to have.
    pub fn superseded(&self) -> &[(Version, SourceId)] {
        &self.superseded
    }

    /// Whether a function has another body at `newer` than it has at `older`.
    pub fn edited_between(&self, function: FunctionId, older: Version, newer: Version) -> bool {
        older != newer && self.edition(function, older) != self.edition(function, newer)
    }

    /// Where the text of `span` is in the newest source, if it lies in a function whose text has not
    /// changed. Any other span stays as it is.
    pub fn current_span(&self, mut span: Span) -> Span {
        while let Some((_, &(old, new))) =
            self.moves.range(..=(span.source, span.start)).next_back()
            && old.contains(span)
        {
            let moved = |offset| offset - old.start + new.start;
            span = Span { source: new.source, start: moved(span.start), end: moved(span.end) };
        }
        span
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
