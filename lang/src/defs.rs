//! What a program declares: packages, modules, types, traits and function signatures.
//!
//! Invariant: definitions are only added. An edit that keeps a function's signature keeps its id
//! and gives it a new body at a new [`Version`].

use crate::Name;
use crate::id::Table;
use crate::source::Span;
use crate::types::Type;
use hashbrown::HashMap;

crate::ids! {
    /// A set of modules that can import each other, and the library.
    PackageId;
    ModuleId;
    TypeDefId;
    TraitId;
    FunctionId;
    /// How many edits have been applied to the program.
    Version;
}

#[derive(Default)]
pub struct Defs {
    pub modules: Table<ModuleId, Module>,
    pub types: Table<TypeDefId, TypeDef>,
    pub traits: Table<TraitId, Trait>,
    pub functions: Table<FunctionId, Function>,
    pub(crate) implementations: HashMap<(TypeDefId, FunctionId), FunctionId>,
}

impl Defs {
    /// What a call of a trait's `method` runs for a type: its own function, or `method` itself if
    /// it keeps the default. Unlike a lookup by name, this stays right across edits.
    pub fn implementation(&self, ty: TypeDefId, method: FunctionId) -> Option<FunctionId> {
        self.implementations.get(&(ty, method)).copied()
    }
}

/// Where a module's source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The prelude, which every module sees without a `use`.
    Builtin,
    /// A `std.*` module.
    Std,
    /// A host module: a function without a body is a host call.
    Host,
    User(PackageId),
}

pub struct Module {
    pub name: Name,
    pub origin: Origin,
}

#[derive(Clone)]
pub struct TypeDef {
    pub name: Name,
    pub module: ModuleId,
    pub span: Span,
    pub doc: Option<String>,
    pub generics: Vec<Name>,
    pub opaque: bool,
    pub shape: TypeShape,
    /// Methods and associated functions, those from traits included.
    pub functions: HashMap<Name, FunctionId>,
    pub conforms: Vec<TraitId>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum TypeShape {
    Struct(Vec<Field>),
    Enum(Vec<Case>),
}

impl TypeShape {
    /// None, for an enum.
    pub fn fields(&self) -> &[Field] {
        if let TypeShape::Struct(fields) = self { fields } else { &[] }
    }

    /// None, for a struct.
    pub fn cases(&self) -> &[Case] {
        if let TypeShape::Enum(cases) = self { cases } else { &[] }
    }

    /// The index of the case of this name.
    pub fn case(&self, name: &str) -> Option<u32> {
        self.cases().iter().position(|case| &*case.name == name).map(|index| index as u32)
    }

    /// The type of each field and of each payload.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let payloads = self.cases().iter().flat_map(|case| case.payload.iter().copied());
        self.fields().iter().map(|field| field.ty).chain(payloads)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Field {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Case {
    pub name: Name,
    pub payload: Vec<Type>,
}

pub struct Trait {
    pub name: Name,
    pub module: ModuleId,
    pub span: Span,
    pub doc: Option<String>,
    /// Each has one type parameter, the type of `self`; one with a default has a body.
    pub methods: Vec<FunctionId>,
    pub by_name: HashMap<Name, FunctionId>,
}

pub struct Function {
    pub name: Name,
    pub module: ModuleId,
    pub owner: Owner,
    /// The whole declaration.
    pub span: Span,
    pub name_span: Span,
    pub doc: Option<String>,
    /// The owner's type parameters, then the function's own.
    pub generics: Vec<Generic>,
    /// A receiver is the first, named `self`.
    pub params: Vec<Param>,
    /// As written: a call of an `async` function gives a `Task` of this.
    pub result: Type,
    pub is_async: bool,
    pub exported: bool,
    pub is_test: bool,
    /// False for a primitive, a host call, and a trait method without a default.
    pub has_body: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Module,
    Type(TypeDefId),
    Trait(TraitId),
}

#[derive(Clone)]
pub struct Generic {
    pub name: Name,
    pub bounds: Vec<TraitId>,
}

#[derive(Clone)]
pub struct Param {
    pub name: Name,
    /// For a variadic, the array that the body sees.
    pub ty: Type,
    pub is_var: bool,
    pub variadic: bool,
    pub has_default: bool,
}

impl Param {
    pub fn plain(name: Name, ty: Type) -> Param {
        Param { name, ty, is_var: false, variadic: false, has_default: false }
    }
}
