//! Types, interned so that equal types have equal ids.
//!
//! Builtin types are declared in the prelude like any other, so `Int` and `Array<T>` are both
//! [`TypeKind::Named`]. Their definitions have fixed ids, in the order of [`Builtin`].

use crate::Name;
use crate::defs::{TraitId, TypeDefId};
use indexmap::IndexSet;

crate::ids! {
    /// An interned [`TypeKind`].
    Type;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Named(TypeDefId, Vec<Type>),
    Function {
        params: Vec<Type>,
        result: Type,
        is_async: bool,
    },
    Dyn(TraitId),
    /// A box that can hold any value.
    Any,
    Never,
    /// A type parameter, by its place in [`Function::generics`](crate::defs::Function::generics)
    /// or in the parameters of a type definition.
    Param(u32),
    /// A type that the checker has yet to infer. None outlives the check of its body.
    Open(u32),
    /// What a closure captured. No expression has this type; closure objects are laid out by it.
    Captures(Vec<(Name, Type)>),
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $name:ident)*) => {
        /// The types that the compiler and the VM know by name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin { $($(#[$doc])* $name),* }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$name => stringify!($name)),* }
            }
        }
    };
}

builtins! {
    Unit Bool Int Float Duration String
    Array Vector Map Set Task Shared
    /// The name that `scope` binds. Only the library can write it.
    Scope
    /// Growable bytes, under `StringBuilder`. Only the library can write it.
    Bytes
    /// `struct Range { start: Int, end: Int, inclusive: Bool }`, with hidden fields.
    Range
    Error MapEntry
    /// `enum Option<T> { None, Some(T) }`: all zeros is `None`.
    Option
    /// `enum Result<T, E> { Ok(T), Err(E) }`.
    Result
}

impl Builtin {
    pub fn id(self) -> TypeDefId {
        TypeDefId(self as u32)
    }

    pub fn of(id: TypeDefId) -> Option<Builtin> {
        Builtin::ALL.get(id.0 as usize).copied()
    }
}

impl Type {
    /// The most names that a type may take to write out. Types that double reach it quickly.
    pub const MAX_SIZE: u32 = 1000;

    pub const UNIT: Type = Type(0);
    pub const BOOL: Type = Type(1);
    pub const INT: Type = Type(2);
    pub const FLOAT: Type = Type(3);
    pub const DURATION: Type = Type(4);
    pub const STRING: Type = Type(5);
    pub const ANY: Type = Type(6);
    pub const NEVER: Type = Type(7);
}

pub struct Types {
    kinds: IndexSet<TypeKind, hashbrown::DefaultHashBuilder>,
    measures: Vec<Measure>,
}

/// What would otherwise take a walk over the whole type to learn.
#[derive(Clone, Copy)]
struct Measure {
    size: u32,
    is_open: bool,
}

impl TypeKind {
    /// The types directly inside this one.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let (list, last): (&[Type], _) = match self {
            TypeKind::Named(_, args) => (args, None),
            TypeKind::Function { params, result, .. } => (params, Some(*result)),
            _ => (&[], None),
        };
        list.iter().copied().chain(last)
    }

    pub fn map_parts(mut self, mut map: impl FnMut(Type) -> Type) -> TypeKind {
        let (list, last): (&mut [Type], _) = match &mut self {
            TypeKind::Named(_, args) => (args, None),
            TypeKind::Function { params, result, .. } => (params, Some(result)),
            _ => (&mut [], None),
        };
        list.iter_mut().chain(last).for_each(|part| *part = map(*part));
        self
    }
}

impl Default for Types {
    fn default() -> Types {
        let simple = Builtin::ALL[..6].iter().map(|b| TypeKind::Named(b.id(), Vec::new()));
        let mut types = Types { kinds: IndexSet::default(), measures: Vec::new() };
        for kind in simple.chain([TypeKind::Any, TypeKind::Never]) {
            types.intern(kind);
        }
        types
    }
}

impl Types {
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        let (index, is_new) = self.kinds.insert_full(kind);
        if is_new {
            let kind = &self.kinds[index];
            let size = kind.parts().fold(1u32, |size, part| size.saturating_add(self.size(part)));
            let is_open =
                matches!(kind, TypeKind::Open(_)) || kind.parts().any(|part| self.is_open(part));
            self.measures.push(Measure { size, is_open });
        }
        Type(index as u32)
    }

    /// How many names it takes to write `ty` out.
    pub fn size(&self, ty: Type) -> u32 {
        self.measures[ty.0 as usize].size
    }

    pub(crate) fn is_open(&self, ty: Type) -> bool {
        self.measures[ty.0 as usize].is_open
    }

    pub fn kind(&self, ty: Type) -> &TypeKind {
        &self.kinds[ty.0 as usize]
    }

    pub fn builtin(&mut self, builtin: Builtin, args: &[Type]) -> Type {
        self.intern(TypeKind::Named(builtin.id(), args.to_vec()))
    }

    pub fn as_builtin(&self, ty: Type) -> Option<(Builtin, &[Type])> {
        match self.kind(ty) {
            TypeKind::Named(id, args) => Some((Builtin::of(*id)?, args)),
            _ => None,
        }
    }

    /// `ty` with each type parameter replaced by its argument.
    pub fn substitute(&mut self, ty: Type, args: &[Type]) -> Type {
        if args.is_empty() {
            return ty;
        }
        match self.kind(ty) {
            TypeKind::Param(index) => args[*index as usize],
            kind if kind.parts().next().is_none() => ty,
            kind => {
                let kind = kind.clone().map_parts(|part| self.substitute(part, args));
                self.intern(kind)
            }
        }
    }
}
