//! Computes the [`Layout`] of a concrete type.
//!
//! A type that is too large for any frame gets a layout of [`TOO_LARGE`] words and no parts, so
//! code that would make such a value compiles to a fault, and none ever exists.

use crate::defs::{Origin, TypeDefId, TypeShape};
use crate::layout::*;
use crate::types::{Builtin, Type, TypeKind};
use crate::{Name, Program};
use std::rc::Rc;

/// More words than a frame can have.
pub(super) const TOO_LARGE: u32 = 1 << 16;

/// How deep structs and enums may lie inside one another.
const MAX_NESTING: u32 = 256;

/// The words laid out so far, and whether each is a reference.
type Words = Vec<bool>;

impl Program {
    pub fn layout(&mut self, ty: Type) -> Rc<Layout> {
        self.nested_layout(ty, 0)
    }

    fn nested_layout(&mut self, ty: Type, depth: u32) -> Rc<Layout> {
        if let Some(Some(layout)) = self.lowered.layouts.get(ty.0 as usize) {
            return layout.clone();
        }
        let name = self.type_name(ty).into();
        let layout = Rc::new(match self.shape(ty, depth) {
            Some((shape, words)) => {
                let references = (0..).zip(&words).filter(|(_, is)| **is).map(|(at, _)| at);
                Layout {
                    ty,
                    name,
                    words: words.len() as u32,
                    references: references.collect(),
                    shape,
                }
            }
            None => {
                Layout { ty, name, words: TOO_LARGE, references: Vec::new(), shape: Shape::Unit }
            }
        });
        let layouts = &mut self.lowered.layouts;
        layouts.resize(layouts.len().max(ty.0 as usize + 1), None);
        layouts[ty.0 as usize] = Some(layout.clone());
        layout
    }

    fn shape(&mut self, ty: Type, depth: u32) -> Option<(Shape, Words)> {
        let scalar = |shape| Some((shape, vec![false]));
        let handle = |shape| Some((shape, vec![true]));
        let (id, args) = match self.types.kind(ty).clone() {
            TypeKind::Named(id, args) => (id, args),
            TypeKind::Function { .. } => return handle(Shape::Function),
            TypeKind::Dyn(_) | TypeKind::Any => return handle(Shape::Boxed),
            TypeKind::Captures(fields) => {
                let name = Name::from("captures");
                return self.record(name.clone(), name, RecordKind::Captures, fields, depth);
            }
            _ => return Some((Shape::Unit, Vec::new())),
        };
        match Builtin::of(id) {
            Some(Builtin::Unit) => Some((Shape::Unit, Vec::new())),
            Some(Builtin::Bool) => scalar(Shape::Bool),
            Some(Builtin::Int) => scalar(Shape::Int),
            Some(Builtin::Float) => scalar(Shape::Float),
            Some(Builtin::Duration) => scalar(Shape::Duration),
            Some(Builtin::String) => Some((Shape::String, vec![true, false])),
            Some(Builtin::Array) => handle(Shape::Array(args[0])),
            Some(Builtin::Vector) => handle(Shape::Vector(args[0])),
            Some(Builtin::Set) => handle(Shape::Set(args[0])),
            Some(Builtin::Map) => handle(Shape::Map(args[0], args[1])),
            Some(Builtin::Task) => handle(Shape::Task(args[0])),
            Some(Builtin::Shared) => handle(Shape::Shared(args[0])),
            Some(Builtin::Scope) => handle(Shape::Scope),
            Some(Builtin::Bytes) => handle(Shape::Bytes),
            _ => self.declared_shape(id, &args, depth),
        }
    }

    fn declared_shape(
        &mut self,
        id: TypeDefId,
        args: &[Type],
        depth: u32,
    ) -> Option<(Shape, Words)> {
        let def = &self.defs.types[id];
        let module = &self.defs.modules[def.module];
        let qualified: Name = match module.origin {
            Origin::Builtin => def.name.clone(),
            _ => format!("{}.{}", module.name, def.name).into(),
        };
        let mut concrete = |ty: &Type| self.types.substitute(*ty, args);
        match &def.shape {
            TypeShape::Struct(fields) => {
                let fields = fields.iter().map(|f| (f.name.clone(), concrete(&f.ty))).collect();
                self.record(def.name.clone(), qualified, self.record_kind(id), fields, depth)
            }
            TypeShape::Enum(cases) => {
                let cases = cases.iter();
                let cases =
                    cases.map(|c| (c.name.clone(), c.payload.iter().map(&mut concrete).collect()));
                let cases = cases.collect();
                self.choice(qualified, cases, depth)
            }
        }
    }

    fn record_kind(&self, id: TypeDefId) -> RecordKind {
        let def = &self.defs.types[id];
        match Builtin::of(id) {
            Some(Builtin::Error) => RecordKind::Error,
            Some(Builtin::Range) => RecordKind::Range,
            _ if !def.opaque => RecordKind::Plain,
            _ if self.defs.modules[def.module].origin == Origin::Host => RecordKind::Resource {
                task_safe: def.conforms.iter().any(|&id| &*self.defs.traits[id].name == "TaskSafe"),
            },
            _ => RecordKind::Opaque,
        }
    }

    fn words_of_part(&mut self, ty: Type, depth: u32) -> Option<Words> {
        let layout = (depth < MAX_NESTING).then(|| self.nested_layout(ty, depth + 1))?;
        let mut words = (layout.words < TOO_LARGE).then(|| vec![false; layout.words as usize])?;
        layout.references.iter().for_each(|&at| words[at as usize] = true);
        Some(words)
    }

    fn record(
        &mut self,
        name: Name,
        qualified: Name,
        kind: RecordKind,
        members: Vec<(Name, Type)>,
        depth: u32,
    ) -> Option<(Shape, Words)> {
        let (mut words, mut fields) = (Vec::new(), Vec::new());
        for (name, ty) in members {
            fields.push(Member { name, ty, offset: words.len() as u32 });
            words.extend(self.words_of_part(ty, depth)?);
            fits(&words)?;
        }
        Some((Shape::Struct(Record { name, qualified, kind, fields }), words))
    }

    /// Puts each value at the first place where its case has nothing yet, and its references meet
    /// only references.
    fn choice(
        &mut self,
        qualified: Name,
        declared: Vec<(Name, Vec<Type>)>,
        depth: u32,
    ) -> Option<(Shape, Words)> {
        let (mut words, mut cases) = (vec![false], Vec::new());
        for (name, types) in declared {
            let mut taken = vec![false; words.len()];
            taken[0] = true;
            let mut payload = Vec::new();
            for ty in types {
                let part = self.words_of_part(ty, depth)?;
                let suits = |&at: &usize| {
                    (at..words.len()).zip(&part).all(|(at, &is)| !taken[at] && words[at] == is)
                };
                let offset = (1..words.len()).find(suits).unwrap_or(words.len());
                words.extend(part.iter().skip(words.len() - offset));
                fits(&words)?;
                taken.resize(words.len(), false);
                taken[offset..offset + part.len()].fill(true);
                payload.push(Payload { ty, offset: offset as u32 });
            }
            cases.push(Variant { name, payload });
        }
        Some((Shape::Enum(Choice { qualified, cases }), words))
    }
}

fn fits(words: &Words) -> Option<()> {
    (words.len() < TOO_LARGE as usize).then_some(())
}
