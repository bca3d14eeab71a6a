//! Declarations to definitions: what each module declares and imports, the shapes of its types and
//! the signatures of its functions. Bodies are left to the checker.
//!
//! A batch of modules is resolved in passes, so the order of declarations never matters. A batch
//! may declare again what an earlier one did, which is how edits and prompts work. Every change to
//! what was there before is then logged, so that a batch that fails can be taken back.

mod cycles;
mod declare;
mod functions;
mod impls;
mod imports;
mod mentions;
mod scope;
mod shapes;
mod types;

pub(crate) use imports::dotted;
pub(crate) use scope::{Item, Names, PRELUDE, Qualifier};
pub(crate) use types::{TypeReader, count, too_large};

use crate::defs::{FunctionId, Module, ModuleId, Origin, TraitId, TypeDefId};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::{Dialect, ast, parse_file};
use crate::{Name, Program};
use hashbrown::{HashMap, HashSet};

/// Looking for a near name takes a pass over all names, so only the first errors get one.
pub(crate) const MAX_SUGGESTIONS: usize = 100;

/// A file, or an entry at a prompt, and the module that it belongs to.
pub(crate) type Unit = (ModuleId, ast::File);

/// How a batch relates to what its modules already hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode<'a> {
    /// They hold nothing.
    Fresh,
    /// It replaces all of that. These types are declared anew, and the others must keep their shapes.
    Reload(&'a HashSet<TypeDefId>),
    /// It adds to that, and the later of two declarations wins.
    Prompt,
}

type Undo = Box<dyn FnOnce(&mut Program)>;

/// What came of a batch.
#[derive(Default)]
pub(crate) struct Resolved {
    pub diagnostics: Vec<Diagnostic>,
    /// Every function that it declares.
    pub functions: Vec<FunctionId>,
    /// Those that kept the id of an earlier declaration, and where that one was.
    pub kept: HashMap<FunctionId, Span>,
    /// The earlier functions whose names now belong to others, with other signatures.
    pub replaced: Vec<FunctionId>,
    /// Each type and method of a trait that now lead to another function, with the one that they led to.
    pub redirected: Vec<(TypeDefId, FunctionId, FunctionId)>,
    /// The types that it was refused for changing.
    pub reshaped: Vec<TypeDefId>,
    undo: Vec<Undo>,
}

impl Resolved {
    /// Makes every name mean what it did before the batch, and gives its errors.
    pub fn take_back(self, program: &mut Program) -> Vec<Diagnostic> {
        self.undo.into_iter().rev().for_each(|undo| undo(program));
        self.diagnostics.into_iter().filter(Diagnostic::is_error).collect()
    }
}

struct Resolver<'p> {
    program: &'p mut Program,
    mode: Mode<'p>,
    out: Resolved,
    // What the batch has declared so far, to tell a duplicate from a redefinition.
    items: HashSet<(ModuleId, Name)>,
    members: HashMap<(TypeDefId, Name), Span>,
    conformances: HashMap<(TypeDefId, TraitId), Span>,
}

impl Resolver<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.out.diagnostics.push(diagnostic);
    }

    fn on_failure(&mut self, undo: impl FnOnce(&mut Program) + 'static) {
        if self.mode != Mode::Fresh {
            self.out.undo.push(Box::new(undo));
        }
    }

    /// Sets or clears one entry of one of the program's tables, in a way that can be taken back.
    fn put<K: Clone + Eq + std::hash::Hash + 'static, V: 'static>(
        &mut self,
        table: impl Fn(&mut Program) -> &mut HashMap<K, V> + 'static,
        key: K,
        value: Option<V>,
    ) {
        let swap = move |program: &mut Program, key: K, value| match value {
            Some(value) => table(program).insert(key, value),
            None => table(program).remove(&key),
        };
        let before = swap(self.program, key.clone(), value);
        self.on_failure(move |program| drop(swap(program, key, before)));
    }

    fn reader<'r>(
        &'r mut self,
        module: ModuleId,
        params: &'r [(Name, crate::types::Type)],
    ) -> TypeReader<'r> {
        TypeReader::new(self.program, module, params, &mut self.out.diagnostics)
    }

    fn require_doc(&mut self, module: ModuleId, header: &ast::Header, name: &ast::Ident) {
        if header.doc.is_none() && self.mode != Mode::Prompt && !self.program.is_library(module) {
            let message = format!("`{}` is exported but has no doc comment", name.name);
            let warning = Diagnostic::warning("cove::resolve::missing_doc", name.span, message);
            self.report(warning.help("say what it is for in a `///` comment above it"));
        }
    }
}

impl Program {
    pub(crate) fn resolve(&mut self, units: Vec<Unit>, mode: Mode) -> Resolved {
        let mut resolver = Resolver {
            program: self,
            mode,
            out: Resolved::default(),
            items: HashSet::new(),
            members: HashMap::new(),
            conformances: HashMap::new(),
        };
        let work = resolver.declare(units);
        resolver.import(&work.uses);
        for &alias in &work.aliases {
            resolver.reader(PRELUDE, &[]).expand(alias);
        }
        resolver.shape_types(&work.types);
        work.traits.into_iter().for_each(|(id, syntax)| resolver.sign_trait(id, syntax));
        work.functions.into_iter().for_each(|function| resolver.sign_function(function));
        work.impls.into_iter().for_each(|(module, syntax)| resolver.implement(module, syntax));
        if let Mode::Reload(_) = mode {
            work.types.iter().for_each(|(id, _)| resolver.drop_stale_members(*id));
        }
        resolver.mention_uses(&work.uses);
        resolver.out
    }

    pub(crate) fn add_module(&mut self, name: Name, origin: Origin) -> ModuleId {
        self.names.scopes.push(scope::Scope::default());
        self.defs.modules.push(Module { name, origin })
    }

    /// A `std.*` or host module, which is parsed and resolved if this is its first use.
    pub fn library_module(&mut self, name: &str) -> Option<ModuleId> {
        let loaded = self.names.library.get(name).copied();
        loaded.or_else(|| Some(self.load(self.library.origin(name)?, name)))
    }

    pub(crate) fn load(&mut self, origin: Origin, name: &str) -> ModuleId {
        let module = self.add_module(name.into(), origin);
        if origin != Origin::Builtin {
            self.names.library.insert(name.into(), module);
        }
        let mut units = Vec::new();
        for (path, text) in self.library.files(origin, name) {
            let source = self.sources.push(Source::of_library(path, text));
            let (text, errors) = (&self.sources[source].text, &mut self.names.library_diagnostics);
            units.push((module, parse_file(source, text, Dialect::Library, errors)));
        }
        let resolved = self.resolve(units, Mode::Fresh);
        self.names.library_diagnostics.extend(resolved.diagnostics);
        module
    }
}

fn duplicate(what: String, span: Span, first: Span) -> Diagnostic {
    let message = format!("{what} is declared twice");
    Diagnostic::error("cove::resolve::duplicate_declaration", span, message)
        .secondary(first, "first declared here")
}
