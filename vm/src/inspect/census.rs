//! Questions about the heap as a whole.

use super::Inspector;
use crate::heap::{Kind, Object, references_in};
use crate::value::Map;
use cove_lang::ir::RoutineId;
use cove_lang::types::Type;
use hashbrown::HashSet;
use std::collections::BTreeSet;

impl<'a> Inspector<'a> {
    /// The types of all the variables, and of the objects that `roots` reach; and the routines of the
    /// function values among those.
    pub(crate) fn census(&self, mut roots: Vec<u64>) -> (BTreeSet<Type>, BTreeSet<RoutineId>) {
        let (mut types, mut routines, mut seen) =
            (BTreeSet::new(), BTreeSet::new(), HashSet::new());
        while let Some(word) = roots.pop() {
            let object = Object::at(word);
            if word == 0 || object.kind() == Kind::Buffer || !seen.insert(word) {
                continue;
            }
            if let Some(map) = Map::of_version(&self.context.layouts, object) {
                let entries = map.unordered().into_iter().map(|entry| map.typed(entry));
                for part in entries.flat_map(<[_; 2]>::from) {
                    types.insert(part.layout.ty);
                    roots.extend(references_in(part.layout, part.words));
                }
                continue;
            }
            let layout = self.context.layouts.get(object.ty());
            types.insert(layout.ty);
            roots.extend(&*object.children());
            roots.extend(references_in(layout, object.values(layout.words as usize)));
            if object.kind() == Kind::Closure {
                routines
                    .insert(self.context.program().lowered.instances[object.instance()].routine);
            }
        }
        for task in self.context.tasks.all() {
            let locals = self.frames_of(task).flat_map(|frame| self.locals(&frame));
            let variables = locals.map(|local| local.live.variable()).chain(task.outer_variables());
            types.extend(variables.map(|variable| variable.ty));
        }
        (types, routines)
    }

    /// What the object at `word` is, if there is one: its description and its words.
    pub fn object(&self, word: u64) -> Option<(String, &'a [u64])> {
        let layouts = &self.context.layouts;
        let object = self.context.heap.find(word, layouts)?;
        let kind = format!("{:?}", object.kind()).to_lowercase();
        Some(match (object.kind(), object.ty()) {
            // A buffer's spare room holds whatever was there before.
            (Kind::Buffer, _) => (kind, object.words(0, 2 + (object.get(1) as u32 / 8) as usize)),
            (_, Type::UNIT) => (kind, object.words(0, object.size(layouts))),
            (_, ty) => (
                format!("{kind} of {}", layouts.get(ty).name),
                object.words(0, object.size(layouts)),
            ),
        })
    }
}
