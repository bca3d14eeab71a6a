//! The one compiled program that every machine draws on.
//!
//! Invariant: it only grows. Entries at a prompt, evaluated expressions, policies and edits all
//! extend it, and no id is ever reused.

use crate::defs::{Defs, FunctionId, ModuleId, Origin, PackageId, Version};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::edit::Edits;
use crate::index::Index;
use crate::lower::Lowered;
use crate::resolve::{Item, Names, PRELUDE};
use crate::source::Sources;
use crate::types::Types;
use crate::{Library, hir, library};
use hashbrown::HashMap;
use std::rc::Rc;

pub struct Program {
    pub sources: Sources,
    pub types: Types,
    pub defs: Defs,
    pub lowered: Lowered,
    pub library: Library,
    /// The files of each package, as they are after the last edit.
    pub package_sources: HashMap<PackageId, crate::PackageSources>,
    pub(crate) names: Names,
    pub(crate) index: Index,
    /// Each body that a function has had, oldest first, and the version that gave it.
    pub(crate) bodies: HashMap<FunctionId, Vec<(Version, Rc<hir::Body>)>>,
    pub(crate) edits: Edits,
    pub(crate) version: Version,
}

impl Program {
    /// A program that holds only the prelude.
    pub fn new(library: Library) -> Program {
        Program::with_index(library, Index::default())
    }

    pub(crate) fn with_index(library: Library, index: Index) -> Program {
        let mut program = Program {
            sources: Sources::default(),
            types: Types::default(),
            defs: Defs::default(),
            lowered: Lowered::default(),
            library,
            package_sources: HashMap::new(),
            names: Names::default(),
            index,
            bodies: HashMap::new(),
            edits: Edits::default(),
            version: Version(0),
        };
        program.reserve_builtins();
        program.load(Origin::Builtin, library::PRELUDE);
        program
    }

    /// How many edits have been applied.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The body of a function as it was at `version`. That of a library function is checked now,
    /// if this is its first use. A function declared without a body has an empty one.
    pub fn body(
        &mut self,
        function: FunctionId,
        version: Version,
    ) -> Result<Rc<hir::Body>, Vec<Diagnostic>> {
        if !self.bodies.contains_key(&function) {
            let (body, diagnostics) = self.check_function(function);
            if has_errors(&diagnostics) {
                return Err(diagnostics);
            }
            self.add_body(function, body);
        }
        Ok(self.bodies[&function][self.edition(function, version)].1.clone())
    }

    /// Which of a function's bodies it has at `version`. The first serves for all earlier ones.
    pub(crate) fn edition(&self, function: FunctionId, version: Version) -> usize {
        let bodies = self.bodies.get(&function).map_or(&[][..], Vec::as_slice);
        bodies.partition_point(|(since, _)| *since <= version).saturating_sub(1)
    }

    pub(crate) fn add_body(&mut self, function: FunctionId, body: hir::Body) {
        self.bodies.entry(function).or_default().push((self.version, Rc::new(body)));
    }

    /// A module of a package, by its dotted name.
    pub fn module(&self, package: PackageId, name: &str) -> Option<ModuleId> {
        self.names.packages[package].get(name).copied()
    }

    /// The modules of a package, by name.
    pub fn modules(&self, package: PackageId) -> Vec<ModuleId> {
        self.names.packages[package].values().copied().collect()
    }

    /// A function that a module declares, exported or not. `name` may be `Type.method`.
    pub fn function(&self, package: PackageId, module: &str, name: &str) -> Option<FunctionId> {
        self.function_in(self.module(package, module)?, name)
    }

    /// The same, for any module.
    pub fn function_in(&self, module: ModuleId, name: &str) -> Option<FunctionId> {
        let (head, member) = name.split_once('.').map_or((name, None), |(a, b)| (a, Some(b)));
        match (self.declared(module, head)?.item, member) {
            (Item::Function(id), None) => Some(id),
            (Item::Type(id), Some(member)) => self.defs.types[id].functions.get(member).copied(),
            (Item::Trait(id), Some(member)) => self.trait_method(id, member),
            _ => None,
        }
    }

    /// A library function by the name that [`Program::function_name`] gives it: `equal`,
    /// `Vector.push`, `console.println`, `std.debug.serve`. Loads its module if need be.
    pub fn library_function(&mut self, name: &str) -> Option<FunctionId> {
        self.function_in(PRELUDE, name).or_else(|| {
            let (dot, _) = name.match_indices('.').nth(usize::from(name.starts_with("std.")))?;
            let module = self.library_module(&name[..dot])?;
            self.function_in(module, &name[dot + 1..])
        })
    }

    /// The functions that a module declares now, methods included, in source order.
    pub fn functions(&self, module: ModuleId) -> Vec<FunctionId> {
        let declared = self.names.scopes[module].declared.values();
        let mut found = Vec::new();
        for item in declared.map(|declared| declared.item) {
            match item {
                Item::Function(id) => found.push(id),
                Item::Trait(id) => found.extend(&self.defs.traits[id].methods),
                _ => {}
            }
        }
        // A conformance may add methods to a type of another module.
        let current = self.defs.types.iter().filter(|(id, _)| !self.names.superseded.contains(id));
        found.extend(current.flat_map(|(_, def)| def.functions.values()));
        found.extend(self.names.namesakes.values());
        found.retain(|&id| self.defs.functions[id].module == module);
        found.sort_by_key(|&id| self.defs.functions[id].span);
        found.dedup();
        found
    }

    /// The `test fn`s of a package, by module and then by name.
    pub fn tests(&self, package: PackageId) -> Vec<FunctionId> {
        let scopes = self.modules(package).into_iter().map(|module| &self.names.scopes[module]);
        let test = |item| match item {
            Item::Function(id) if self.defs.functions[id].is_test => Some(id),
            _ => None,
        };
        let declared = scopes.flat_map(|scope| scope.declared.values());
        let mut tests: Vec<_> = declared.filter_map(|declared| test(declared.item)).collect();
        let functions = &self.defs.functions;
        tests.sort_by_key(|&id| {
            (&self.defs.modules[functions[id].module].name, &functions[id].name)
        });
        tests
    }

    /// Loads every library module and checks every body in it.
    pub fn check_library(&mut self) -> Vec<Diagnostic> {
        let names = self.library.modules();
        let modules: Vec<_> = names.iter().filter_map(|name| self.library_module(name)).collect();
        let mut diagnostics = self.names.library_diagnostics.clone();
        if !has_errors(&diagnostics) {
            for module in std::iter::once(PRELUDE).chain(modules) {
                for id in self.functions(module) {
                    diagnostics.extend(self.check_function(id).1);
                }
            }
        }
        diagnostics
    }
}
