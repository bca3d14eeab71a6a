//! The table that ties each name to its definition, which the resolver and the checker fill as they
//! look names up.
//!
//! It is off unless an editor or a prompt asks, and nothing that is compiled depends on it.

use crate::Name;
use crate::defs::{ModuleId, Owner, TypeDefId};
use crate::resolve::Item;
use crate::source::Span;
use crate::syntax::ast::{Generic, Ident, ItemKind};
use crate::types::Type;
use hashbrown::HashMap;

/// Written in place of the name that is being completed. Where it is looked up, the lookup says what
/// it could have found.
pub(crate) const CURSOR: &str = "__cursor__";

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symbol {
    Module(ModuleId),
    /// A word in the path of a module that may not have been read.
    Folder,
    Item(Item),
    /// A field or a case, by its index.
    Member(TypeDefId, u32),
    /// A variable or a parameter, by where its name is declared.
    Local(Span),
    TypeParameter(Span),
}

/// One place where a name is written. A declaration is a mention of what it declares.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub span: Span,
    pub symbol: Symbol,
    /// What a variable or a field holds here.
    pub ty: Option<Type>,
}

/// Something that could be written at the cursor.
pub(crate) struct Offer {
    pub name: Name,
    /// A keyword has none.
    pub symbol: Option<Symbol>,
    pub ty: Option<Type>,
}

#[derive(Default)]
pub(crate) struct Index {
    pub is_on: bool,
    pub mentions: Vec<Mention>,
    /// Set once the cursor has been met.
    pub offers: Option<Vec<Offer>>,
    /// Where each field and case is named, and its doc comment.
    pub members: HashMap<(TypeDefId, u32), (Span, Option<String>)>,
    /// For the name of a method or of its parameter, the name in a trait that it must agree with.
    pub models: HashMap<Span, Span>,
    /// The type parameters that are in scope. The later of two wins.
    pub generics: Vec<Ident>,
    type_generics: HashMap<TypeDefId, Vec<Ident>>,
}

impl Index {
    pub fn on() -> Index {
        Index { is_on: true, ..Index::default() }
    }

    pub fn mention(&mut self, span: Span, symbol: Symbol) {
        if self.is_on {
            self.mentions.push(Mention { span, symbol, ty: None });
        }
    }

    pub fn mention_typed(&mut self, span: Span, symbol: Symbol, ty: Type) {
        if self.is_on {
            self.mentions.push(Mention { span, symbol, ty: Some(ty) });
        }
    }

    pub fn mention_generic(&mut self, name: &str, span: Span) {
        if let Some(declared) = self.generics.iter().rfind(|it| *it.name == *name) {
            self.mention(span, Symbol::TypeParameter(declared.span));
        }
    }

    pub fn declare_generics(&mut self, generics: &[Generic]) {
        for Generic { name, .. } in generics {
            self.mention(name.span, Symbol::TypeParameter(name.span));
        }
    }

    /// Puts the type parameters of `owner` in scope, and then `own`. Gives those that were.
    pub fn enter(&mut self, owner: Owner, own: &[Generic]) -> Vec<Ident> {
        if !self.is_on {
            return Vec::new();
        }
        let owners = if let Owner::Type(id) = owner { self.type_generics.get(&id) } else { None };
        let all = owners.into_iter().flatten().chain(own.iter().map(|it| &it.name));
        std::mem::replace(&mut self.generics, all.cloned().collect())
    }

    /// Takes in the names that a struct or an enum declares, and enters it.
    pub fn declare_type(&mut self, id: TypeDefId, syntax: &ItemKind) {
        let (generics, members): (_, Vec<_>) = match syntax {
            _ if !self.is_on => return,
            ItemKind::Struct(it) => {
                (&it.generics, it.fields.iter().map(|it| (&it.name, &it.doc)).collect())
            }
            ItemKind::Enum(it) => {
                (&it.generics, it.cases.iter().map(|it| (&it.name, &it.doc)).collect())
            }
            _ => return,
        };
        self.declare_generics(generics);
        self.enter(Owner::Module, generics);
        if !generics.is_empty() {
            self.type_generics.insert(id, self.generics.clone());
        }
        for ((name, doc), index) in members.into_iter().zip(0..) {
            self.mention(name.span, Symbol::Member(id, index));
            self.members.insert((id, index), (name.span, doc.clone()));
        }
    }
}

impl Offer {
    pub fn of(name: &str, symbol: Symbol) -> Offer {
        Offer { name: name.into(), symbol: Some(symbol), ty: None }
    }

    pub fn item((name, item): (&Name, Item)) -> Offer {
        Offer { name: name.clone(), symbol: Some(Symbol::Item(item)), ty: None }
    }

    pub fn word(name: &str) -> Offer {
        Offer { name: name.into(), symbol: None, ty: None }
    }
}

impl Ident {
    pub(crate) fn is_cursor(&self) -> bool {
        &*self.name == CURSOR
    }
}
