//! What each `use` binds.

use super::cycles::back_edges;
use super::{Mode, Qualifier, Resolver};
use crate::Name;
use crate::defs::{ModuleId, Origin};
use crate::diagnostic::{Diagnostic, UNCHECKED_HOST, UNKNOWN_USE};
use crate::syntax::ast::{Ident, Use};
use hashbrown::HashSet;

impl Resolver<'_> {
    pub(super) fn import(&mut self, uses: &[(ModuleId, Use)]) {
        let mut edges = Vec::new();
        let mut unknown_hosts = HashSet::new();
        for (module, path) in uses {
            match self.import_one(*module, path) {
                Ok(Qualifier::Module(target)) if !self.program.is_library(target) => {
                    edges.push((*module, target, path.span));
                }
                Ok(Qualifier::UnknownHost(name)) if unknown_hosts.insert(name.clone()) => {
                    let message =
                        format!("no host module `{name}` is known, so its uses go unchecked");
                    let warning = Diagnostic::warning(UNCHECKED_HOST, path.span, message);
                    self.report(warning.suggest(&name, self.module_names(*module)));
                }
                Ok(_) => {}
                Err(error) => self.report(*error),
            }
        }
        for &(from, to, span) in back_edges(&edges) {
            let [from, to] = [from, to].map(|module| &self.program.defs.modules[module].name);
            let message = match from == to {
                true => format!("`{from}` imports itself"),
                false => format!("`{from}` imports `{to}`, whose imports lead back to `{from}`"),
            };
            let error = Diagnostic::error("cove::resolve::import_cycle", span, message);
            self.report(error.help("move what they share into a module of its own"));
        }
    }

    /// Gives the module that the path leads into.
    fn import_one(&mut self, module: ModuleId, path: &Use) -> Result<Qualifier, Box<Diagnostic>> {
        let error = |code, message: String| Diagnostic::error(code, path.span, message);
        let (last, leading) = path.path.split_last().expect("a path has a segment");
        let (whole, parent) = (dotted(&path.path), dotted(leading));
        let (target, owner) =
            (self.program.find_module(module, &whole), self.program.find_module(module, &parent));
        let name = &last.name;
        let used = if target.is_some() { &whole } else { &parent };
        if target.or(owner).is_some() && self.program.library.origin(used) == Some(Origin::Host) {
            let message = format!("the module `{used}` has the name of a host module");
            Err(error("cove::resolve::module_shadows_host", message).help("rename its directory"))?;
        }
        let declared = owner.and_then(|owner| self.program.declared(owner, name));
        match (target, owner, declared) {
            (Some(_), _, Some(declared)) if declared.exported => {
                let message = format!("`{whole}` is both a module and a declaration of `{parent}`");
                Err(error("cove::resolve::ambiguous_use", message))?
            }
            (Some(target), ..) => {
                self.bind_qualifier(module, last, Qualifier::Module(target))?;
                Ok(Qualifier::Module(target))
            }
            (_, Some(_), Some(declared)) if !declared.exported => {
                let message = format!("`{parent}` does not export `{name}`");
                let error = error("cove::resolve::private_declaration", message);
                Err(error.secondary(declared.name_span, "declared here without `export`"))?
            }
            (_, Some(owner), Some(_)) => {
                self.bind_item(module, last, owner)?;
                Ok(Qualifier::Module(owner))
            }
            (_, Some(owner), None) => {
                let message = format!("`{parent}` declares no `{name}`");
                let error = error(UNKNOWN_USE, message);
                Err(error.suggest(name, self.program.exported_names(owner)))?
            }
            _ if path.path.len() <= 2 && parent != "std" => self.import_host(module, &path.path),
            _ => {
                let message = format!("`{whole}` is not a module, nor a declaration of one");
                let (error, known) = (error(UNKNOWN_USE, message), self.module_names(module));
                Err(error.suggest(&parent, &known).suggest(&whole, &known))?
            }
        }
    }

    fn import_host(
        &mut self,
        module: ModuleId,
        path: &[Ident],
    ) -> Result<Qualifier, Box<Diagnostic>> {
        let known = self.program.library_module(&path[0].name);
        let host =
            known.map_or_else(|| Qualifier::UnknownHost(path[0].name.clone()), Qualifier::Module);
        self.bind_qualifier(module, &path[0], host.clone())?;
        let Some(last) = path.get(1) else { return Ok(host) };
        let item = known.and_then(|known| self.program.exported(known, &last.name));
        if let Some(known) = known.filter(|_| item.is_some_and(|item| item.is_type())) {
            self.bind_item(module, last, known)?;
            return Ok(host);
        }
        let other = self.program.names.scopes[module].operations.get(&last.name);
        if other.is_some_and(|other| *other != host) && self.mode != Mode::Prompt {
            let message = format!("two host modules supply `{}`", last.name);
            let error = Diagnostic::error("cove::resolve::ambiguous_use", last.span, message);
            Err(error.help(format!("write `{}` where it is called", dotted(path))))?;
        }
        let name = last.name.clone();
        self.put(move |p| &mut p.names.scopes[module].operations, name, Some(host.clone()));
        Ok(host)
    }

    fn bind_qualifier(
        &mut self,
        module: ModuleId,
        name: &Ident,
        target: Qualifier,
    ) -> Result<(), Box<Diagnostic>> {
        let scope = &self.program.names.scopes[module];
        let taken = scope.qualifiers.get(&name.name).is_some_and(|other| *other != target);
        // `x.y` and `x(y)` never meet, so hosts and the library may use a name both ways.
        let shares = self.is_host(&target) || self.program.is_library(module);
        let is_item = self.program.own_item(module, &name.name).is_some();
        self.refuse_conflict(module, name, taken || (is_item && !shares))?;
        self.put(move |p| &mut p.names.scopes[module].qualifiers, name.name.clone(), Some(target));
        Ok(())
    }

    fn bind_item(
        &mut self,
        module: ModuleId,
        name: &Ident,
        owner: ModuleId,
    ) -> Result<(), Box<Diagnostic>> {
        let scope = &self.program.names.scopes[module];
        let is_module = scope.qualifiers.get(&name.name).is_some_and(|other| !self.is_host(other));
        let taken = scope.imported.get(&name.name).is_some_and(|other| *other != owner)
            || scope.declared.contains_key(&name.name)
            || (is_module && !self.program.is_library(module));
        self.refuse_conflict(module, name, taken)?;
        if !self.items.contains(&(module, name.name.clone())) {
            self.put(move |p| &mut p.names.scopes[module].declared, name.name.clone(), None);
        }
        self.put(move |p| &mut p.names.scopes[module].imported, name.name.clone(), Some(owner));
        Ok(())
    }

    fn refuse_conflict(
        &self,
        module: ModuleId,
        name: &Ident,
        taken: bool,
    ) -> Result<(), Box<Diagnostic>> {
        if !taken || self.mode == Mode::Prompt {
            return Ok(());
        }
        let message = format!("`{}` already means something else in this module", name.name);
        let error = Diagnostic::error("cove::resolve::import_conflict", name.span, message);
        Err(Box::new(match self.program.declared(module, &name.name) {
            Some(declared) => error.secondary(declared.name_span, "declared here"),
            None => error.help("the imports of all of a module's files share one namespace"),
        }))
    }

    fn is_host(&self, qualifier: &Qualifier) -> bool {
        match qualifier {
            Qualifier::Module(module) => self.program.module_origin(*module) == Origin::Host,
            Qualifier::UnknownHost(_) => true,
        }
    }

    fn module_names(&self, user: ModuleId) -> Vec<Name> {
        let mut names: Vec<Name> =
            self.program.library.modules().into_iter().map(Name::from).collect();
        if let Origin::User(package) = self.program.module_origin(user) {
            names.extend(self.program.names.packages[package].keys().cloned());
        }
        names
    }
}

pub(crate) fn dotted(path: &[Ident]) -> String {
    path.iter().map(|segment| &*segment.name).collect::<Vec<_>>().join(".")
}
