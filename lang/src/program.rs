//! The one compiled program that every machine draws on.
//!
//! Invariant: it only grows. Entries at a prompt, evaluated expressions, policies and edits all
//! extend it, and no id is ever reused.

use crate::defs::{Defs, FunctionId, ModuleId, PackageId, Version};
use crate::diagnostic::Diagnostic;
use crate::lower::Lowered;
use crate::source::{SourceId, Sources};
use crate::types::Types;
use crate::{Library, Name, hir};
use std::rc::Rc;

pub struct Program {
    pub sources: Sources,
    pub types: Types,
    pub defs: Defs,
    pub lowered: Lowered,
    pub library: Library,
    pub(crate) version: Version,
}

/// The files of a package, which must already be in [`Program::sources`].
#[derive(Clone, Debug, Default)]
pub struct PackageSources {
    pub modules: Vec<ModuleSources>,
    /// Each is `module.function`. Those that exist have their signatures checked.
    pub entries: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ModuleSources {
    pub name: Name,
    pub files: Vec<SourceId>,
}

impl Program {
    /// A program that holds only the prelude.
    pub fn new(library: Library) -> Program {
        Program {
            sources: Sources::default(),
            types: Types::default(),
            defs: Defs::default(),
            lowered: Lowered::default(),
            library,
            version: Version(0),
        }
    }

    /// Checks a whole package. It may run only if no diagnostic is an error.
    pub fn add_package(&mut self, _package: &PackageSources) -> (PackageId, Vec<Diagnostic>) {
        unimplemented!()
    }

    /// How many edits have been applied.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The body of a function as it was at `version`. That of a library function is checked now,
    /// if this is its first use. A function declared without a body has an empty one.
    pub fn body(
        &mut self,
        _function: FunctionId,
        _version: Version,
    ) -> Result<Rc<hir::Body>, Vec<Diagnostic>> {
        unimplemented!()
    }

    /// A module of a package, by its dotted name.
    pub fn module(&self, _package: PackageId, _name: &str) -> Option<ModuleId> {
        unimplemented!()
    }

    /// A function that a module declares, exported or not. `name` may be `Type.method`.
    pub fn function(&self, _package: PackageId, _module: &str, _name: &str) -> Option<FunctionId> {
        unimplemented!()
    }

    /// A library function by the name that [`Program::function_name`] gives it: `equal`,
    /// `Vector.push`, `console.println`, `std.debug.main`. Loads its module if need be.
    pub fn library_function(&mut self, _name: &str) -> Option<FunctionId> {
        unimplemented!()
    }

    /// The `test fn`s of a package, by module and then by name.
    pub fn tests(&self, _package: PackageId) -> Vec<FunctionId> {
        unimplemented!()
    }

    /// Loads every library module and checks every body in it.
    pub fn check_library(&mut self) -> Vec<Diagnostic> {
        unimplemented!()
    }
}
