//! The fields of structs and the cases of enums, and the rule that no value lies inside itself.

use super::cycles::back_edges;
use super::declare::TypeWork;
use super::{Resolver, duplicate};
use crate::Program;
use crate::defs::{Case, Field, TypeDefId, TypeShape};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Ident, ItemKind};
use crate::types::{Type, TypeKind};
use hashbrown::{HashMap, HashSet};

impl Resolver<'_> {
    pub(super) fn shape_types(&mut self, types: &[(TypeDefId, TypeWork)]) {
        for (id, work) in types {
            let shape = self.shape(*id, &work.syntax);
            let before = std::mem::replace(&mut self.program.defs.types[*id].shape, shape);
            if work.is_live && before != self.program.defs.types[*id].shape {
                let reason = self.program.shape_change(*id, &before);
                self.refuse_layout(*id, self.program.defs.types[*id].span, reason);
            }
        }
        self.refuse_cycles(&types.iter().map(|(id, _)| *id).collect::<Vec<_>>());
    }

    fn shape(&mut self, id: TypeDefId, syntax: &ItemKind) -> TypeShape {
        self.program.index.declare_type(id, syntax);
        let def = &self.program.defs.types[id];
        let module = def.module;
        let params = self.program.type_params(def.generics.clone());
        let mut reader = self.reader(module, &params);
        match syntax {
            ItemKind::Struct(syntax) => {
                let fields = syntax.fields.iter();
                let fields =
                    fields.map(|it| Field { name: it.name.name.clone(), ty: reader.read(&it.ty) });
                let shape = TypeShape::Struct(fields.collect());
                self.refuse_repeats("field", syntax.fields.iter().map(|field| &field.name));
                shape
            }
            ItemKind::Enum(syntax) => {
                let cases = syntax.cases.iter().map(|case| Case {
                    name: case.name.name.clone(),
                    payload: case.payload.iter().map(|ty| reader.read(ty)).collect(),
                });
                let shape = TypeShape::Enum(cases.collect());
                self.refuse_repeats("case", syntax.cases.iter().map(|case| &case.name));
                shape
            }
            _ => unreachable!("only structs and enums have shapes"),
        }
    }

    pub(super) fn refuse_repeats<'a>(
        &mut self,
        what: &str,
        names: impl Iterator<Item = &'a Ident>,
    ) {
        let mut seen = HashMap::new();
        for Ident { name, span } in names {
            if let Some(first) = seen.insert(name, *span) {
                self.report(duplicate(format!("the {what} `{name}`"), *span, first));
            }
        }
    }

    pub(super) fn refuse_layout(&mut self, id: TypeDefId, span: Span, reason: String) {
        self.out.reshaped.push(id);
        let def = &self.program.defs.types[id];
        let message = format!("`{}` cannot change while values of it exist: {reason}", def.name);
        let error = Diagnostic::error("cove::edit::layout_changed", span, message);
        self.report(error.help("go to where there are none, or `restart`"));
    }

    fn refuse_cycles(&mut self, types: &[TypeDefId]) {
        let program = &mut *self.program;
        let is_generic = |id: &TypeDefId| !program.defs.types[*id].generics.is_empty();
        let generic: Vec<_> = types.iter().copied().filter(is_generic).collect();
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for &id in &generic {
                for ty in program.held_by(id) {
                    if let TypeKind::Param(index) = *program.types.kind(ty) {
                        is_changing |= program.names.held_by_value.insert((id, index));
                    }
                }
            }
        }
        let mut edges = Vec::new();
        for &id in types {
            for ty in program.held_by(id) {
                if let TypeKind::Named(inner, _) = program.types.kind(ty) {
                    edges.push((id, *inner, ()));
                }
            }
        }
        let mut reported = HashSet::new();
        for (_, id, ()) in back_edges(&edges).into_iter().filter(|edge| reported.insert(edge.1)) {
            let def = &self.program.defs.types[*id];
            let span =
                self.program.declared(def.module, &def.name).map_or(def.span, |it| it.name_span);
            let message =
                format!("`{}` contains itself, so its values would have no end", def.name);
            let error = Diagnostic::error("cove::type::layout_cycle", span, message);
            self.report(error.help("hold the inner value in an `Array` or a `Vector`"));
        }
    }
}

impl Program {
    /// The types whose values lie inside a value of `id`, as far as its own declaration shows.
    fn held_by(&self, id: TypeDefId) -> Vec<Type> {
        let mut held: Vec<_> = self.defs.types[id].shape.parts().collect();
        let mut next = 0;
        while let Some(&ty) = held.get(next) {
            if let TypeKind::Named(inner, args) = self.types.kind(ty) {
                let by_value = |index| self.names.held_by_value.contains(&(*inner, index));
                held.extend(
                    args.iter().zip(0..).filter(|(_, at)| by_value(*at)).map(|(arg, _)| *arg),
                );
            }
            next += 1;
        }
        held
    }

    /// The first way in which a type's shape differs from what it was.
    fn shape_change(&self, id: TypeDefId, before: &TypeShape) -> String {
        let def = &self.defs.types[id];
        let [old, new] = [before, &def.shape].map(|shape| self.shape_members(shape, &def.generics));
        let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        match (old.get(same), new.get(same)) {
            (Some(old), Some(new)) => format!("it has `{new}` where it had `{old}`"),
            (Some(old), None) => format!("it no longer has `{old}`"),
            (None, Some(new)) => format!("it has gained `{new}`"),
            (None, None) => {
                "it is another kind of type, or holds another type of the same name".into()
            }
        }
    }
}
