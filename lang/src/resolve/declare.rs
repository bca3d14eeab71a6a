//! The first pass: gives every declaration its name, and sorts out the work of the later passes.

use super::scope::{Alias, AliasId, Declared, Expansion};
use super::{Item, Mode, PRELUDE, Resolver, Unit, duplicate};
use crate::Program;
use crate::defs::{FunctionId, ModuleId, Trait, TraitId, TypeDef, TypeDefId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::index::Symbol;
use crate::source::{SourceId, Span};
use crate::syntax::ast::{self, ItemKind};
use crate::types::{Builtin, Type, TypeKind};
use hashbrown::HashMap;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Work {
    pub uses: Vec<(ModuleId, ast::Use)>,
    pub aliases: Vec<AliasId>,
    pub types: Vec<(TypeDefId, TypeWork)>,
    pub traits: Vec<(TraitId, ast::Trait)>,
    pub functions: Vec<FunctionWork>,
    pub impls: Vec<(ModuleId, ast::Impl)>,
}

pub(super) struct TypeWork {
    pub syntax: ItemKind,
    /// Whether values of it may exist, laid out by the shape that it has now.
    pub is_live: bool,
}

pub(super) struct FunctionWork {
    pub module: ModuleId,
    pub item: ast::Item,
    pub earlier: Option<FunctionId>,
}

impl Resolver<'_> {
    pub(super) fn declare(&mut self, units: Vec<Unit>) -> Work {
        let mut work = Work::default();
        let mut modules: Vec<_> = units.iter().map(|(module, _)| *module).collect();
        modules.dedup();
        for (module, file) in units {
            work.uses.extend(file.uses.into_iter().map(|path| (module, path)));
            file.items.into_iter().for_each(|item| self.declare_item(module, item, &mut work));
        }
        if let Mode::Reload(_) = self.mode {
            modules.into_iter().for_each(|module| self.drop_stale_names(module));
        }
        work
    }

    fn declare_item(&mut self, module: ModuleId, item: ast::Item, work: &mut Work) {
        let (name, generics) = match item.kind {
            ItemKind::Impl(syntax) => return work.impls.push((module, syntax)),
            ItemKind::Function(ref it) => (it.name.clone(), None),
            ItemKind::Trait(ref it) => (it.name.clone(), None),
            ItemKind::Struct(ref it) => (it.name.clone(), Some(&it.generics)),
            ItemKind::Enum(ref it) => (it.name.clone(), Some(&it.generics)),
            ItemKind::Alias(ref it) => (it.name.clone(), Some(&it.generics)),
        };
        let earlier = self.program.declared(module, &name.name);
        if let (false, Some(first)) = (self.items.insert((module, name.name.clone())), earlier) {
            return self.report(duplicate(format!("`{}`", name.name), name.span, first.name_span));
        }
        if let Some(generics) = generics {
            self.check_type_header(module, &name, generics);
        }
        if item.header.exported {
            self.require_doc(module, &item.header, &name);
        }
        if self.mode == Mode::Prompt && earlier.is_some_and(|it| self.repeats(it, item.span)) {
            return;
        }
        let (exported, span) = (item.header.exported, item.span);
        let earlier = earlier.map(|declared| declared.item);
        let declared = match item.kind {
            ItemKind::Function(_) => {
                let earlier = if let Some(Item::Function(id)) = earlier { Some(id) } else { None };
                work.functions.push(FunctionWork { module, item, earlier });
                Item::Unsigned
            }
            ItemKind::Trait(syntax) => {
                let (name, doc) = (name.name.clone(), item.header.doc);
                let id = self.add_trait(
                    Trait { name, module, span, doc, methods: vec![], by_name: Default::default() },
                    earlier,
                );
                work.traits.push((id, syntax));
                Item::Trait(id)
            }
            ItemKind::Alias(syntax) => {
                let (doc, syntax) = (item.header.doc, Rc::new(syntax));
                let alias = Alias { module, doc, syntax, expansion: Expansion::NotStarted };
                let id = self.program.names.aliases.push(alias);
                work.aliases.push(id);
                Item::Alias(id)
            }
            _ => {
                let def = TypeDef {
                    span,
                    doc: item.header.doc.clone(),
                    generics: generics.into_iter().flatten().map(|g| g.name.name.clone()).collect(),
                    opaque: item.header.opaque,
                    ..blank_type(&name.name, module)
                };
                let (id, is_live) = self.add_type(def, earlier);
                work.types.push((id, TypeWork { syntax: item.kind, is_live }));
                Item::Type(id)
            }
        };
        if declared != Item::Unsigned {
            self.program.index.mention(name.span, Symbol::Item(declared));
        }
        let declared = Declared { item: declared, exported, span, name_span: name.span };
        self.put(move |p| &mut p.names.scopes[module].declared, name.name, Some(declared));
    }

    fn check_type_header(&mut self, module: ModuleId, name: &ast::Ident, params: &[ast::Generic]) {
        let builtin = self.program.prelude_item(module, &name.name).is_some_and(Item::is_type);
        if builtin && !self.program.is_library(module) {
            let message = format!("`{}` is the name of a builtin type", name.name);
            self.report(Diagnostic::error("cove::resolve::builtin_type_name", name.span, message));
        }
        for bound in params.iter().filter_map(|param| param.bounds.first()) {
            let message = "only the type parameters of a function can have bounds";
            let error = Diagnostic::error("cove::type::unsupported_bound", bound.span, message);
            self.report(error.help("put the bound on the functions that need it"));
        }
    }

    /// Whether the declaration at `span` is a type or a trait that says just what `earlier` does.
    fn repeats(&self, earlier: Declared, span: Span) -> bool {
        let program = &*self.program;
        let is_current = match earlier.item {
            Item::Type(id) => program.defs.types[id].shape.parts().all(|ty| program.is_current(ty)),
            Item::Trait(_) => true,
            _ => false,
        };
        is_current && program.sources.text(earlier.span) == program.sources.text(span)
    }

    fn add_trait(&mut self, mut def: Trait, earlier: Option<Item>) -> TraitId {
        let (Mode::Reload(_), Some(Item::Trait(id))) = (self.mode, earlier) else {
            return self.program.defs.traits.push(def);
        };
        def.methods.clone_from(&self.program.defs.traits[id].methods);
        def.by_name.clone_from(&self.program.defs.traits[id].by_name);
        let before = std::mem::replace(&mut self.program.defs.traits[id], def);
        self.on_failure(move |program| program.defs.traits[id] = before);
        id
    }

    fn add_type(&mut self, def: TypeDef, earlier: Option<Item>) -> (TypeDefId, bool) {
        let types = &mut self.program.defs.types;
        let builtin =
            Builtin::ALL.iter().find(|it| def.module == PRELUDE && it.name() == &*def.name);
        if let Some(builtin) = builtin {
            types[builtin.id()] = def;
            return (builtin.id(), false);
        }
        let Some(Item::Type(id)) = earlier else { return (types.push(def), false) };
        let must_stay = matches!(self.mode, Mode::Reload(renewed) if !renewed.contains(&id));
        let change = match (
            types[id].generics.len() == def.generics.len(),
            types[id].opaque == def.opaque,
        ) {
            (false, _) => Some("it has another number of type parameters"),
            (_, false) => Some("it has become opaque, or is no longer"),
            _ => None,
        };
        if must_stay && change.is_none() {
            let before = types[id].clone();
            let TypeDef { shape, functions, conforms, .. } = before.clone();
            types[id] = TypeDef { shape, functions, conforms, ..def };
            self.on_failure(move |program| program.defs.types[id] = before);
            return (id, true);
        }
        let (span, new) = (def.span, types.push(def));
        if let Some(change) = change.filter(|_| must_stay) {
            self.refuse_layout(id, span, change.into());
        }
        self.program.names.superseded.insert(id);
        self.on_failure(move |program| _ = program.names.superseded.remove(&id));
        (new, false)
    }

    /// Forgets the imports of a reloaded module, and what it no longer declares.
    fn drop_stale_names(&mut self, module: ModuleId) {
        let mut before = std::mem::take(&mut self.program.names.scopes[module]);
        let mut declared = before.declared.clone();
        declared.retain(|name, _| self.items.contains(&(module, name.clone())));
        self.program.names.scopes[module].declared = declared;
        self.on_failure(move |p| std::mem::swap(&mut p.names.scopes[module], &mut before));
    }
}

impl Program {
    /// Sets the ids of the builtin types aside, for the prelude to fill in.
    pub(crate) fn reserve_builtins(&mut self) {
        for builtin in Builtin::ALL {
            self.defs.types.push(blank_type(builtin.name(), PRELUDE));
        }
    }

    /// Whether `ty` mentions no type that has since been defined again.
    fn is_current(&self, ty: Type) -> bool {
        match self.types.kind(ty) {
            TypeKind::Named(id, _) if self.names.superseded.contains(id) => false,
            kind => kind.parts().all(|part| self.is_current(part)),
        }
    }
}

fn blank_type(name: &str, module: ModuleId) -> TypeDef {
    TypeDef {
        name: name.into(),
        module,
        span: Span { source: SourceId(0), start: 0, end: 0 },
        doc: None,
        generics: Vec::new(),
        opaque: false,
        shape: TypeShape::Struct(Vec::new()),
        functions: HashMap::new(),
        conforms: Vec::new(),
    }
}
