//! What each name means in each module.
//!
//! An import records only the module that it came from, so it follows that module through edits.

use crate::defs::{FunctionId, ModuleId, Origin, PackageId, TraitId, TypeDefId};
use crate::diagnostic::Diagnostic;
use crate::id::Table;
use crate::source::Span;
use crate::syntax::ast;
use crate::types::Type;
use crate::{Name, Program};
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

crate::ids! {
    AliasId;
}

/// The prelude is the first module of every program.
pub const PRELUDE: ModuleId = ModuleId(0);

#[derive(Default)]
pub struct Names {
    pub scopes: Table<ModuleId, Scope>,
    pub packages: Table<PackageId, BTreeMap<Name, ModuleId>>,
    pub prompts: HashMap<PackageId, ModuleId>,
    /// The library modules loaded so far.
    pub library: HashMap<Name, ModuleId>,
    /// What is wrong with their declarations.
    pub library_diagnostics: Vec<Diagnostic>,
    pub aliases: Table<AliasId, Alias>,
    /// The newest text of each function. A snippet has none.
    pub syntax: HashMap<FunctionId, Rc<ast::Function>>,
    /// The type parameters whose values lie inside those of their generic type.
    pub held_by_value: HashSet<(TypeDefId, u32)>,
    /// The prelude's associated functions that share their name with a method: `Duration.seconds`.
    pub namesakes: HashMap<(TypeDefId, Name), FunctionId>,
    /// The types whose names have gone to others.
    pub superseded: HashSet<TypeDefId>,
    /// See [`Program::unprivileged`].
    pub stand_ins: HashMap<ModuleId, ModuleId>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub declared: HashMap<Name, Declared>,
    /// Where each imported declaration is.
    pub imported: HashMap<Name, ModuleId>,
    pub qualifiers: HashMap<Name, Qualifier>,
    /// The host module of each imported operation.
    pub operations: HashMap<Name, Qualifier>,
}

#[derive(Clone, Copy)]
pub struct Declared {
    pub item: Item,
    pub exported: bool,
    /// The whole declaration.
    pub span: Span,
    pub name_span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Function(FunctionId),
    Type(TypeDefId),
    Trait(TraitId),
    Alias(AliasId),
    /// A function whose signature, and so whose id, is not known yet.
    Unsigned,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Qualifier {
    Module(ModuleId),
    /// A host module that the library does not declare.
    UnknownHost(Name),
}

pub struct Alias {
    pub module: ModuleId,
    pub doc: Option<String>,
    pub syntax: Rc<ast::Alias>,
    pub expansion: Expansion,
}

#[derive(Clone, Copy)]
pub enum Expansion {
    NotStarted,
    Started,
    Done(Type),
}

impl Item {
    pub fn is_type(self) -> bool {
        matches!(self, Item::Type(_) | Item::Alias(_))
    }
}

impl Program {
    pub(crate) fn module_origin(&self, module: ModuleId) -> Origin {
        self.defs.modules[module].origin
    }

    pub(crate) fn package_of(&self, module: ModuleId) -> Option<PackageId> {
        if let Origin::User(package) = self.module_origin(module) { Some(package) } else { None }
    }

    pub(crate) fn is_library(&self, module: ModuleId) -> bool {
        !matches!(self.module_origin(module), Origin::User(_))
    }

    /// The module itself or, for one of the library's, a stand-in that has its imports and its exports
    /// but none of its privileges.
    pub(crate) fn unprivileged(&mut self, module: ModuleId) -> ModuleId {
        if !self.is_library(module) {
            return module;
        } else if let Some(&known) = self.names.stand_ins.get(&module) {
            return known;
        }
        let mut scope = Scope { declared: HashMap::new(), ..self.names.scopes[module].clone() };
        scope.imported.extend(self.exported_names(module).map(|name| (name.clone(), module)));
        let package = self.names.packages.push(BTreeMap::new());
        let stand_in =
            self.add_module(self.defs.modules[module].name.clone(), Origin::User(package));
        self.names.scopes[stand_in] = scope;
        self.names.stand_ins.insert(module, stand_in);
        stand_in
    }

    pub(crate) fn declared(&self, module: ModuleId, name: &str) -> Option<Declared> {
        self.names.scopes[module].declared.get(name).copied()
    }

    pub(crate) fn exported(&self, module: ModuleId, name: &str) -> Option<Item> {
        self.declared(module, name).filter(|found| found.exported).map(|found| found.item)
    }

    /// What `module` declares or imports as `name`.
    pub(crate) fn own_item(&self, module: ModuleId, name: &str) -> Option<Item> {
        let imported = || self.exported(*self.names.scopes[module].imported.get(name)?, name);
        self.declared(module, name).map(|found| found.item).or_else(imported)
    }

    /// What the prelude offers to `module`. The library sees its private parts too.
    pub(crate) fn prelude_item(&self, module: ModuleId, name: &str) -> Option<Item> {
        let found = self.declared(PRELUDE, name)?;
        (found.exported || self.is_library(module)).then_some(found.item)
    }

    pub(crate) fn find_item(&self, module: ModuleId, name: &str) -> Option<Item> {
        self.own_item(module, name).or_else(|| self.prelude_item(module, name))
    }

    pub(crate) fn find_type(&self, module: ModuleId, name: &str) -> Option<Item> {
        let own = self.own_item(module, name).filter(|item| item.is_type());
        own.or_else(|| self.prelude_item(module, name).filter(|item| item.is_type()))
    }

    pub(crate) fn find_trait(&self, module: ModuleId, name: &str) -> Option<TraitId> {
        match self.find_item(module, name)? {
            Item::Trait(id) => Some(id),
            _ => None,
        }
    }

    /// The items that `module` can name without a qualifier, in no order.
    pub(crate) fn visible_items(&self, module: ModuleId) -> impl Iterator<Item = (&Name, Item)> {
        let (scope, prelude) = (&self.names.scopes[module], &self.names.scopes[PRELUDE]);
        let names = scope.declared.keys().chain(scope.imported.keys());
        let names = names.chain(prelude.declared.keys());
        names.filter_map(move |name| Some((name, self.find_item(module, name)?)))
    }

    /// The names that `module` exports, in no order.
    pub(crate) fn exported_names(&self, module: ModuleId) -> impl Iterator<Item = &Name> {
        let declared = self.names.scopes[module].declared.iter();
        declared.filter(|(_, found)| found.exported).map(|(name, _)| name)
    }

    /// A function of a type, unless it is one that the library keeps from `user`.
    pub(crate) fn member(&self, user: ModuleId, ty: TypeDefId, name: &str) -> Option<FunctionId> {
        let id = *self.defs.types[ty].functions.get(name)?;
        let function = &self.defs.functions[id];
        let is_hidden = !function.exported && self.is_library(function.module);
        (!is_hidden || self.is_library(user)).then_some(id)
    }

    pub(crate) fn trait_method(&self, id: TraitId, name: &str) -> Option<FunctionId> {
        self.defs.traits[id].by_name.get(name).copied()
    }

    /// A module of the same package as `user`, or of `std`.
    pub(crate) fn find_module(&mut self, user: ModuleId, name: &str) -> Option<ModuleId> {
        if let Origin::User(package) = self.module_origin(user)
            && let Some(module) = self.module(package, name)
        {
            return Some(module);
        }
        name.starts_with("std.").then(|| self.library_module(name))?
    }

    /// Whether `user` may read a struct's fields and call its constructor.
    pub(crate) fn sees_inside(&self, user: ModuleId, ty: TypeDefId) -> bool {
        let def = &self.defs.types[ty];
        !def.opaque || def.module == user || (def.module == PRELUDE && self.is_library(user))
    }

    pub(crate) fn has_receiver(&self, function: FunctionId) -> bool {
        self.defs.functions[function].params.first().is_some_and(|param| &*param.name == "self")
    }

    /// Whether a function takes `var self`.
    pub(crate) fn mutates_receiver(&self, function: FunctionId) -> bool {
        let receiver = self.names.syntax.get(&function).and_then(|syntax| syntax.receiver);
        receiver.is_some_and(|receiver| receiver.is_var)
    }

    /// Whether this is the prelude's `Snapshot`, whose method gives the conforming type.
    pub(crate) fn is_snapshot(&self, id: TraitId) -> bool {
        let def = &self.defs.traits[id];
        def.module == PRELUDE && &*def.name == "Snapshot"
    }
}
