//! Checking a whole package, stage by stage: parsing, resolution, types, then uniqueness.

use crate::defs::{FunctionId, ModuleId, Origin, PackageId};
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::Body;
use crate::resolve::{Mode, Resolved};
use crate::source::SourceId;
use crate::syntax::{Dialect, parse_file};
use crate::{Name, Program};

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

/// Checking stops once this many functions have errors.
const MAX_FAILURES: usize = 200;

pub(crate) type Bodies = Vec<(FunctionId, Body)>;

impl Program {
    /// Checks a whole package. It may run only if no diagnostic is an error.
    pub fn add_package(&mut self, sources: &PackageSources) -> (PackageId, Vec<Diagnostic>) {
        let package = self.names.packages.push(Default::default());
        let (resolved, bodies) = self.check_package(package, sources, Mode::Fresh);
        if !has_errors(&resolved.diagnostics) {
            bodies.into_iter().for_each(|(id, body)| self.add_body(id, body));
        }
        (package, resolved.diagnostics)
    }

    pub(crate) fn check_package(
        &mut self,
        package: PackageId,
        sources: &PackageSources,
        mode: Mode,
    ) -> (Resolved, Bodies) {
        let mut unparsed = Resolved::default();
        let mut units = Vec::new();
        for ModuleSources { name, files } in &sources.modules {
            let module = self.package_module(package, name);
            for &file in files {
                let text = &self.sources[file].text;
                units.push((
                    module,
                    parse_file(file, text, Dialect::User, &mut unparsed.diagnostics),
                ));
            }
        }
        if has_errors(&unparsed.diagnostics) {
            return (unparsed, Vec::new());
        }
        let mut resolved = self.resolve(units, mode);
        resolved.diagnostics.append(&mut unparsed.diagnostics);
        let bodies = self.check_bodies(&mut resolved);
        let entries = self.entries(package, &sources.entries);
        resolved.diagnostics.extend(entries.into_iter().filter_map(|id| self.check_entry(id)));
        if !has_errors(&resolved.diagnostics) {
            resolved.diagnostics.extend(self.check_uniqueness(&bodies));
        }
        in_stages(&mut resolved.diagnostics);
        (resolved, bodies)
    }

    /// A module of a package, which is added if it is new.
    pub(crate) fn package_module(&mut self, package: PackageId, name: &Name) -> ModuleId {
        let known = self.module(package, name);
        let module = known.unwrap_or_else(|| self.add_module(name.clone(), Origin::User(package)));
        self.names.packages[package].insert(name.clone(), module);
        module
    }

    /// The functions that exist among `names`, each of which is `module.function`.
    pub(crate) fn entries(&self, package: PackageId, names: &[String]) -> Vec<FunctionId> {
        let names = names.iter().filter_map(|entry| entry.rsplit_once('.'));
        let mut entries: Vec<_> =
            names.filter_map(|(module, name)| self.function(package, module, name)).collect();
        entries.sort();
        entries.dedup();
        entries
    }

    /// Checks every function of a batch, and adds what is wrong to its diagnostics.
    pub(crate) fn check_bodies(&mut self, resolved: &mut Resolved) -> Bodies {
        let Resolved { diagnostics, functions, .. } = resolved;
        diagnostics
            .extend(self.names.library_diagnostics.iter().filter(|it| it.is_error()).cloned());
        let (mut bodies, mut failures) = (Vec::new(), 0);
        for &id in functions.iter() {
            let (body, found) = self.check_function(id);
            failures += usize::from(has_errors(&found));
            diagnostics.extend(found.into_iter().chain(self.check_test(id)));
            bodies.push((id, body));
            if failures == MAX_FAILURES {
                break;
            }
        }
        bodies
    }
}

/// Puts diagnostics in source order. Some errors of resolution are found only beside those of
/// types, which are dropped here if there are any, since they may well follow from them.
pub(crate) fn in_stages(diagnostics: &mut Vec<Diagnostic>) {
    let is_early = |diagnostic: &Diagnostic| {
        !["cove::type::", "cove::unique::"].iter().any(|late| diagnostic.code.starts_with(late))
    };
    if diagnostics.iter().any(|diagnostic| diagnostic.is_error() && is_early(diagnostic)) {
        diagnostics.retain(is_early);
    }
    diagnostics.sort_by_key(|diagnostic| (diagnostic.span.source, diagnostic.span.start));
}
