//! What could be written where the checker meets the [`CURSOR`].

use super::paths::Meaning;
use super::{Checker, Want};
use crate::Name;
use crate::defs::{FunctionId, ModuleId, TypeDefId};
use crate::index::{CURSOR, Offer, Symbol};
use crate::resolve::{Item, Qualifier};
use crate::syntax::ast::{self, Ident, PatternKind};
use crate::types::{Builtin, Type, TypeKind};

/// The reserved words that can start a statement or an operand.
const KEYWORDS: [&str; 16] = [
    "async", "await", "break", "continue", "else", "false", "fn", "for", "if", "let", "match",
    "return", "scope", "true", "var", "while",
];

impl Checker<'_> {
    /// For a name that stands alone.
    pub(super) fn offer_names(&mut self, name: &str) {
        if name != CURSOR {
            return;
        }
        let local = |id| Offer {
            ty: Some(self.locals.all[id].ty),
            ..Offer::of(&self.locals.all[id].name, self.locals.symbol(id))
        };
        let mut offers: Vec<_> =
            self.locals.in_scope().map(local).filter(|it| &*it.name != "_").collect();
        offers.extend(self.globals(self.module));
        let prompt = self.snippet.and_then(|it| self.program.package_of(it.module));
        let prompt = prompt.and_then(|package| self.program.names.prompts.get(&package));
        offers.extend(prompt.into_iter().flat_map(|&module| self.globals(module)));
        offers.extend([Builtin::Option, Builtin::Result].iter().flat_map(|it| self.cases(it.id())));
        offers.push(Offer::of("assert", self.assertion_symbol("assertion")));
        offers.push(Offer::of("assertEqual", self.assertion_symbol("assertionEqual")));
        offers.extend(KEYWORDS.map(Offer::word));
        self.program.index.offers = Some(offers);
    }

    fn globals(&self, module: ModuleId) -> impl Iterator<Item = Offer> {
        let program = &*self.program;
        let items = program.visible_items(module);
        let items = items.filter(|&(_, item)| match item {
            Item::Function(id) => !program.defs.functions[id].is_test,
            item => matches!(item, Item::Type(_)),
        });
        let operations = program.names.scopes[module].operations.iter();
        let operations = operations.filter_map(|(name, host)| match host {
            Qualifier::Module(host) => Some((name, program.exported(*host, name)?)),
            Qualifier::UnknownHost(_) => None,
        });
        items.chain(operations).map(Offer::item).chain(program.modules_on_offer(module))
    }

    /// Adds `Enum.Case` for each case of the enum that is wanted where a name stands alone.
    pub(super) fn offer_wanted_cases(&mut self, path: &ast::Expr, want: Want) {
        let (ast::ExprKind::Name(name), Want::Type(wanted)) = (&path.kind, want) else { return };
        let wanted = self.shallow(wanted);
        if &**name == CURSOR
            && let TypeKind::Named(id, _) = *self.kind(wanted)
            && let owner = &self.program.defs.types[id].name
            && self.program.own_item(self.module, owner) == Some(Item::Type(id))
        {
            let qualified = |it: Offer| Offer { name: format!("{owner}.{}", it.name).into(), ..it };
            let cases: Vec<_> = self.cases(id).map(qualified).collect();
            self.program.index.offers.get_or_insert_default().extend(cases);
        }
    }

    /// For a name after a dot.
    pub(super) fn offer_members(&mut self, name: &Ident, owner: &Meaning) {
        if !name.is_cursor() {
            return;
        }
        let offers = match *owner {
            Meaning::Module(id) => self.program.exports_on_offer(id).collect(),
            Meaning::Type(id) => {
                let ty = self.intern(TypeKind::Named(id, Vec::new()));
                let namesakes = self.program.names.namesakes.iter().filter(|(key, _)| key.0 == id);
                let namesakes = namesakes.map(|((_, name), &id)| function(name, id));
                self.cases(id).chain(self.functions(ty, false)).chain(namesakes).collect()
            }
            Meaning::TypeParameter(ty) => self.functions(ty, false).collect(),
            Meaning::Value(ref value) => {
                let ty = self.shallow(value.ty);
                let fields = self.field_names(ty).into_iter().filter_map(|name| {
                    let (id, index, held) = self.find_field(ty, &name)?;
                    Some(Offer { ty: Some(held), ..Offer::of(&name, Symbol::Member(id, index)) })
                });
                let fields: Vec<_> = fields.collect();
                fields.into_iter().chain(self.functions(ty, true)).collect()
            }
            _ => Vec::new(),
        };
        self.program.index.offers = Some(offers);
    }

    /// For a pattern that is to match a `ty`.
    pub(super) fn offer_cases(&mut self, pattern: &ast::Pattern, ty: Type) {
        let is_cursor = match &pattern.kind {
            PatternKind::Bind(name) => &**name == CURSOR,
            PatternKind::Case(path, _) => path.last().is_some_and(Ident::is_cursor),
            _ => false,
        };
        if is_cursor {
            let ty = self.shallow(ty);
            self.program.index.offers = Some(match *self.kind(ty) {
                _ if ty == Type::BOOL => ["false", "true"].map(Offer::word).into(),
                TypeKind::Named(id, _) => self.cases(id).collect(),
                _ => Vec::new(),
            });
        }
    }

    fn cases(&self, id: TypeDefId) -> impl Iterator<Item = Offer> {
        let cases = self.program.defs.types[id].shape.cases().iter().zip(0..);
        cases.map(move |(case, index)| Offer::of(&case.name, Symbol::Member(id, index)))
    }

    /// The methods of a type, or else its associated functions.
    fn functions(&self, ty: Type, are_methods: bool) -> impl Iterator<Item = Offer> {
        self.method_names(ty).into_iter().filter_map(move |name| {
            let id = self.method(ty, &name)?;
            (self.program.has_receiver(id) == are_methods).then(|| function(&name, id))
        })
    }
}

fn function(name: &Name, id: FunctionId) -> Offer {
    Offer::item((name, Item::Function(id)))
}
