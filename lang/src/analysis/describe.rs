//! What a symbol is, where it is defined, and what a call of it takes.

use crate::defs::{FunctionId, ModuleId, Origin, Owner, TypeShape};
use crate::index::{Mention, Symbol};
use crate::query::Named;
use crate::resolve::{Item, PRELUDE};
use crate::source::Span;
use crate::syntax::OpenCall;
use crate::types::{Type, TypeKind};
use crate::{Description, Name, Program};
use std::ops::Range;

/// The kinds of name, in the order in which completion offers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Label,
    Variable,
    Field,
    Case,
    Method,
    Function,
    Module,
    TypeParameter,
    Struct,
    Enum,
    Alias,
    Trait,
    Impl,
    Keyword,
}

/// What a call that is being written takes.
pub struct Call {
    pub description: Description,
    /// Where each parameter is in the declaration, but for a receiver.
    pub parameters: Vec<Range<usize>>,
    /// The one that the cursor is at.
    pub active: Option<usize>,
    /// Those from there on that can be given by a label.
    pub(super) labels: Vec<(Name, Range<usize>)>,
}

struct Parameter {
    label: Option<Name>,
    text: String,
    is_variadic: bool,
}

impl Program {
    /// Where the name of a symbol is declared. For a module, that is the start of its first file.
    pub(super) fn definition(&self, symbol: Symbol) -> Option<Span> {
        let named = |module, name: &str| Some(self.declared(module, name)?.name_span);
        match symbol {
            Symbol::Module(id) => {
                Some(Span { source: self.sources_of(id).min()?, start: 0, end: 0 })
            }
            Symbol::Item(Item::Function(id)) => Some(self.defs.functions[id].name_span),
            Symbol::Item(Item::Type(id)) => {
                named(self.defs.types[id].module, &self.defs.types[id].name)
            }
            Symbol::Item(Item::Trait(id)) => {
                named(self.defs.traits[id].module, &self.defs.traits[id].name)
            }
            Symbol::Item(Item::Alias(id)) => Some(self.names.aliases[id].syntax.name.span),
            Symbol::Item(Item::Unsigned) | Symbol::Folder => None,
            Symbol::Member(id, index) => Some(self.index.members.get(&(id, index))?.0),
            Symbol::Local(span) | Symbol::TypeParameter(span) => Some(span),
        }
    }

    pub(super) fn kind_of(&self, symbol: Symbol) -> Kind {
        let is_enum = |id| matches!(self.defs.types[id].shape, TypeShape::Enum(_));
        match symbol {
            Symbol::Module(_) | Symbol::Folder => Kind::Module,
            Symbol::Item(Item::Function(id)) if self.has_receiver(id) => Kind::Method,
            Symbol::Item(Item::Function(_) | Item::Unsigned) => Kind::Function,
            Symbol::Item(Item::Type(id)) => {
                if is_enum(id) {
                    Kind::Enum
                } else {
                    Kind::Struct
                }
            }
            Symbol::Item(Item::Trait(_)) => Kind::Trait,
            Symbol::Item(Item::Alias(_)) => Kind::Alias,
            Symbol::Member(id, _) => {
                if is_enum(id) {
                    Kind::Case
                } else {
                    Kind::Field
                }
            }
            Symbol::Local(_) => Kind::Variable,
            Symbol::TypeParameter(_) => Kind::TypeParameter,
        }
    }

    /// The function that a user calls `assert` or `assertEqual` has another name and one more parameter.
    fn is_assertion(&self, id: FunctionId) -> bool {
        let function = &self.defs.functions[id];
        function.module == PRELUDE && function.name.starts_with("assertion")
    }
}

/// Where a symbol is looked at from.
pub(super) struct Viewer<'a> {
    pub program: &'a Program,
    pub module: ModuleId,
    /// The names of the type parameters there.
    pub generics: Vec<Name>,
}

impl<'a> Viewer<'a> {
    pub fn inside(program: &'a Program, function: FunctionId) -> Viewer<'a> {
        let module = program.defs.functions[function].module;
        Viewer { program, module, generics: program.generic_names(function) }
    }

    fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::NEVER => "_".into(),
            _ => self.program.generic_type_name(ty, &self.generics),
        }
    }

    /// `ty` is what a variable or a field holds where it is called `name`.
    pub fn describe(&self, name: &str, symbol: Symbol, ty: Option<Type>) -> Option<Description> {
        let program = self.program;
        let typed = ty.map(|ty| format!("{name}: {}", self.type_name(ty)));
        let (declaration, doc) = match symbol {
            Symbol::Module(id) => return program.description(self.module, Named::Module(id)),
            Symbol::Folder => return None,
            Symbol::Item(Item::Function(id)) if program.is_assertion(id) => {
                let signature = program.signature(id).replace("assertion", "assert");
                let doc =
                    "Gives an `Err` that quotes its first argument, unless that is as expected.";
                (signature.replace(", source: String", ""), Some(doc.into()))
            }
            Symbol::Item(item) => {
                let description = program.description(self.module, Named::Item(item))?;
                let model = match item {
                    Item::Function(id) => program.implemented_method(id),
                    _ => None,
                };
                (
                    description.declaration,
                    description.doc.or_else(|| program.defs.functions[model?].doc.clone()),
                )
            }
            Symbol::Member(id, index) => {
                let def = &program.defs.types[id];
                let declared =
                    || program.shape_members(&def.shape, &def.generics).swap_remove(index as usize);
                let doc = program.index.members.get(&(id, index)).and_then(|(_, doc)| doc.clone());
                (format!("{}.{}", def.name, typed.unwrap_or_else(declared)), doc)
            }
            Symbol::Local(_) | Symbol::TypeParameter(_) => (typed.unwrap_or(name.into()), None),
        };
        Some(Description { declaration, doc })
    }

    /// `callee` is the mention of what `open` calls.
    pub fn call(&self, callee: Mention, open: &OpenCall) -> Option<Call> {
        let name = self.program.sources.text(callee.span);
        let mut description = self.describe(name, callee.symbol, callee.ty)?;
        let parameters = self.parameters(callee)?;
        if let Symbol::Item(Item::Type(_)) = callee.symbol {
            let fields: Vec<_> = parameters.iter().map(|it| &*it.text).collect();
            description.declaration = format!("{name}({})", fields.join(", "));
        }
        let mut end = description.declaration.find('(')?;
        let mut ranges = Vec::new();
        for Parameter { text, .. } in &parameters {
            let start = end + description.declaration[end..].find(text)?;
            end = start + text.len();
            ranges.push(start..end);
        }
        let (mut active, mut next) = (None, 0);
        for &label in &open.labels {
            let labelled =
                |label| parameters.iter().position(|it| it.label.as_deref() == Some(label));
            active = label.map_or(Some(next), labelled).filter(|&index| index < parameters.len());
            next = active.map_or(next, |index| index + usize::from(!parameters[index].is_variadic));
        }
        let ahead = parameters.into_iter().zip(ranges.clone()).skip(active.unwrap_or(usize::MAX));
        let labels = ahead.filter_map(|(it, range)| Some((it.label?, range))).collect();
        Some(Call { description, parameters: ranges, active, labels })
    }

    fn parameters(&self, callee: Mention) -> Option<Vec<Parameter>> {
        let program = self.program;
        let unlabelled = |text| Parameter { label: None, text, is_variadic: false };
        Some(match (callee.symbol, callee.ty.map(|ty| program.types.kind(ty))) {
            (_, Some(TypeKind::Function { params, .. })) => {
                params.iter().map(|&ty| unlabelled(self.type_name(ty))).collect()
            }
            (Symbol::Item(Item::Function(id)), _) => {
                let function = &program.defs.functions[id];
                let is_method = program.has_receiver(id);
                let has_labels = program.module_origin(function.module) != Origin::Host
                    || function.owner != Owner::Module && !is_method;
                let written = function.params.len() - usize::from(program.is_assertion(id));
                let all = function.params.iter().zip(program.parameter_texts(id)).take(written);
                let all = all.skip(usize::from(is_method)).map(|(param, text)| Parameter {
                    label: has_labels.then(|| param.name.clone()),
                    text,
                    is_variadic: param.variadic,
                });
                all.collect()
            }
            (Symbol::Item(Item::Type(id)), _) if program.sees_inside(self.module, id) => {
                let def = &program.defs.types[id];
                let all =
                    def.shape.fields().iter().zip(program.shape_members(&def.shape, &def.generics));
                all.map(|(it, text)| Parameter { label: Some(it.name.clone()), ..unlabelled(text) })
                    .collect()
            }
            (Symbol::Member(id, index), _) => {
                let def = &program.defs.types[id];
                let payload = def.shape.cases().get(index as usize)?.payload.iter();
                payload
                    .map(|&ty| unlabelled(program.generic_type_name(ty, &def.generics)))
                    .collect()
            }
            _ => return None,
        })
    }
}
