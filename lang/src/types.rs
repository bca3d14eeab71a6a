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
}

impl Default for Types {
    fn default() -> Types {
        let simple = Builtin::ALL[..6].iter().map(|b| TypeKind::Named(b.id(), Vec::new()));
        Types { kinds: simple.chain([TypeKind::Any, TypeKind::Never]).collect() }
    }
}

impl Types {
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        Type(self.kinds.insert_full(kind).0 as u32)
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
        let mut kind = self.kind(ty).clone();
        match &mut kind {
            TypeKind::Param(index) => return args[*index as usize],
            TypeKind::Named(_, parts) => self.substitute_all(parts, args),
            TypeKind::Function { params, result, .. } => {
                self.substitute_all(params, args);
                *result = self.substitute(*result, args);
            }
            _ => return ty,
        }
        self.intern(kind)
    }

    fn substitute_all(&mut self, types: &mut [Type], args: &[Type]) {
        for ty in types {
            *ty = self.substitute(*ty, args);
        }
    }
}
