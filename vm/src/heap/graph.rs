//! The heap as a graph: what an object refers to, and deep copies that outlast collections and rewinds.

use super::bounds::Block;
use super::{Array, Cell, Kind, Node, Object, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, object};
use cove_lang::types::Type;
use hashbrown::HashMap;

/// The words among some values that are references.
pub(crate) fn references_in<'a>(
    layout: &'a Layout,
    values: &'a [u64],
) -> impl Iterator<Item = u64> {
    let values = if layout.references.is_empty() { &[] } else { values };
    let each = |value: &'a [u64]| layout.references.iter().map(|&offset| value[offset as usize]);
    values.chunks_exact(layout.words.max(1) as usize).flat_map(each).filter(|&word| word != 0)
}

impl Object {
    /// The values of type [`Object::ty`] that it holds, each `width` words wide.
    #[inline(always)]
    pub(crate) fn values<'a>(self, width: usize) -> &'a mut [u64] {
        match self.kind() {
            Kind::Box => self.words_mut(object::BOXED.into(), width),
            Kind::Closure => self.words_mut(object::CAPTURES.into(), width),
            Kind::Cell => self.words_mut(Cell::HEAD, width),
            Kind::Array | Kind::Vector => Array(self).elements_mut(width),
            Kind::Node => Node(self).values(width),
            Kind::Buffer | Kind::Filler => &mut [],
        }
    }

    /// The other nodes that a node of a tree refers to.
    #[inline(always)]
    pub(crate) fn children<'a>(self) -> &'a mut [u64] {
        if self.kind() == Kind::Node { Node(self).references() } else { &mut [] }
    }
}

/// A value and all that it reaches, outside the heap. Parts that were shared still are.
pub(crate) struct DeepCopy {
    pub ty: Type,
    pub words: Vec<u64>,
    /// The memory that the words refer to.
    _objects: Vec<Block>,
}

impl DeepCopy {
    /// `contents` gives what a cell holds, which for a `Shared` that is held is not in the cell.
    pub fn of<'a>(
        layouts: &Layouts,
        layout: &Layout,
        value: &[u64],
        contents: impl Fn(Cell) -> &'a [u64],
    ) -> DeepCopy {
        let mut copier =
            Copier { layouts, objects: Vec::new(), copies: HashMap::new(), pending: Vec::new() };
        let mut words = value.to_vec();
        copier.redirect_values(layout, &mut words);
        while let Some((original, copy)) = copier.pending.pop() {
            let layout = layouts.get(copy.ty());
            if copy.kind() == Kind::Cell {
                Cell(copy).set_value(contents(Cell(original)));
            }
            copy.children().iter_mut().for_each(|child| copier.redirect(child));
            copier.redirect_values(layout, copy.values(layout.words as usize));
        }
        DeepCopy { ty: layout.ty, words, _objects: copier.objects }
    }
}

struct Copier<'a> {
    layouts: &'a Layouts,
    objects: Vec<Block>,
    copies: HashMap<u64, u64>,
    /// Originals and their copies, whose references still lead to other originals.
    pending: Vec<(Object, Object)>,
}

impl Copier<'_> {
    fn redirect_values(&mut self, layout: &Layout, values: &mut [u64]) {
        if !layout.references.is_empty() {
            for value in values.chunks_exact_mut(layout.words as usize) {
                layout
                    .references
                    .iter()
                    .for_each(|&offset| self.redirect(&mut value[offset as usize]));
            }
        }
    }

    fn redirect(&mut self, reference: &mut u64) {
        if *reference == 0 {
            return;
        }
        let original = Object::at(*reference);
        *reference = self.copies.get(reference).copied().unwrap_or_else(|| {
            let copy = self.duplicate(original);
            self.copies.insert(original.word(), copy.word());
            self.pending.push((original, copy));
            copy.word()
        });
    }

    fn duplicate(&mut self, original: Object) -> Object {
        let block = Block::new(original.words(0, original.size(self.layouts)).to_vec());
        let copy = Object::at(block.address());
        self.objects.push(block);
        match copy.kind() {
            Kind::Array => Array(copy).point_at_own_elements(),
            Kind::Vector => {
                Vector(copy).point_at(Array(self.duplicate(Vector(original).storage().0)))
            }
            _ => {}
        }
        copy
    }
}
