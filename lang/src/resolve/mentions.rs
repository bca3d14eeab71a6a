//! What the names in `use`s and in the heads of `impl`s add to the [index](crate::index), and the
//! types that it offers.

use super::{Item, Qualifier, Resolver};
use crate::Program;
use crate::defs::{FunctionId, ModuleId, Owner, TraitId, TypeDefId};
use crate::index::{Offer, Symbol};
use crate::syntax::ast::{self, Ident};

impl Resolver<'_> {
    /// This comes last, when every function has its id.
    pub(super) fn mention_uses(&mut self, uses: &[(ModuleId, ast::Use)]) {
        let program = &mut *self.program;
        if !program.index.is_on {
            return;
        }
        for (user, ast::Use { path, .. }) in uses {
            let mut owner = None;
            for (index, name) in path.iter().enumerate() {
                let module = program.loaded_module(*user, &super::dotted(&path[..=index]));
                let item = || Some(Symbol::Item(program.declared(owner?, &name.name)?.item));
                if let Some(symbol) = module.map(Symbol::Module).or_else(item) {
                    program.index.mention(name.span, symbol);
                }
                owner = module;
            }
        }
    }

    pub(super) fn mention_impl(&mut self, syntax: &ast::Impl, ty: TypeDefId, id: Option<TraitId>) {
        let index = &mut self.program.index;
        index.mention(syntax.type_name.span, Symbol::Item(Item::Type(ty)));
        if let (Some(name), Some(id)) = (&syntax.trait_name, id) {
            index.mention(name.span, Symbol::Item(Item::Trait(id)));
        }
        index.enter(Owner::Type(ty), &[]);
        syntax.generics.iter().for_each(|it| index.mention_generic(&it.name.name, it.name.span));
    }

    /// Notes that a function and its parameters must be named as the trait's `method` and its are.
    pub(super) fn pair_names(&mut self, method: FunctionId, own: FunctionId) {
        let Program { index, names, .. } = self.program;
        let spans = |id| {
            let ast::Function { name, params, .. } = &*names.syntax[&id];
            std::iter::once(name.span).chain(params.iter().map(|param| param.name.span))
        };
        if index.is_on {
            index.models.extend(spans(own).zip(spans(method)));
        }
    }
}

impl Program {
    /// A module that `user` could import, if nothing more has to be read for it.
    fn loaded_module(&self, user: ModuleId, name: &str) -> Option<ModuleId> {
        let own = self.package_of(user).and_then(|package| self.module(package, name));
        own.or_else(|| self.names.library.get(name).copied())
    }

    pub(crate) fn qualifier(&self, user: ModuleId, name: &str) -> Option<ModuleId> {
        match self.names.scopes[user].qualifiers.get(name)? {
            Qualifier::Module(id) => Some(*id),
            Qualifier::UnknownHost(_) => None,
        }
    }

    /// `path` is what stands before the name of a type.
    pub(crate) fn mention_qualifier(&mut self, user: ModuleId, path: &[Ident]) {
        if let [name] = path
            && let Some(module) = self.qualifier(user, &name.name)
        {
            self.index.mention(name.span, Symbol::Module(module));
        }
    }

    pub(crate) fn modules_on_offer(&self, user: ModuleId) -> impl Iterator<Item = Offer> {
        let offer =
            move |name: &str| Some(Offer::of(name, Symbol::Module(self.qualifier(user, name)?)));
        self.names.scopes[user].qualifiers.keys().filter_map(move |name| offer(name))
    }

    pub(crate) fn exports_on_offer(&self, module: ModuleId) -> impl Iterator<Item = Offer> {
        let item = move |name| Some(Offer::item((name, self.exported(module, name)?)));
        self.exported_names(module).filter_map(item)
    }

    /// What can be written where a type or a trait is due, perhaps after a qualifier.
    pub(crate) fn types_on_offer(&self, user: ModuleId, qualifier: Option<&str>) -> Vec<Offer> {
        let mut offers: Vec<_> = match qualifier.map(|name| self.qualifier(user, name)) {
            Some(module) => module.into_iter().flat_map(|it| self.exports_on_offer(it)).collect(),
            None => {
                let generics = self.index.generics.iter();
                let generics =
                    generics.map(|it| Offer::of(&it.name, Symbol::TypeParameter(it.span)));
                let items = self.visible_items(user).map(Offer::item);
                items.chain(generics).chain(self.modules_on_offer(user)).collect()
            }
        };
        offers.retain(|offer| !matches!(offer.symbol, Some(Symbol::Item(Item::Function(_)))));
        offers
    }
}
