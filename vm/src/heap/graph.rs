//! The heap as a graph: what an object refers to, and deep copies that outlast collections and rewinds.

use super::bounds::Block;
use super::{Array, Cell, Kind, Node, Object, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, object};
use cove_lang::types::Type;
use hashbrown::HashMap;
use std::ops::Range;

/// A word that refers to an object, or is zero.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    word: *mut u64,
    /// How many bytes into the object it points.
    offset: u64,
}

impl Reference {
    /// It is good for as long as the word stays where it is.
    #[inline(always)]
    pub fn new(word: &mut u64) -> Reference {
        Reference { word, offset: 0 }
    }

    #[inline(always)]
    pub fn each_among(layout: &Layout, values: &mut [u64], mut visit: impl FnMut(Reference)) {
        if let (1, [_]) = (layout.words, &layout.references[..]) {
            for word in values {
                visit(Reference::new(word));
            }
        } else if !layout.references.is_empty() {
            let mut rest = values;
            while let Some(value) = rest.split_off_mut(..layout.words as usize) {
                for &offset in &layout.references {
                    visit(Reference::new(&mut value[offset as usize]));
                }
            }
        }
    }

    #[inline(always)]
    pub fn address(self) -> u64 {
        self.word as u64
    }

    #[inline(always)]
    pub fn get(self) -> Object {
        // SAFETY: it comes from a `&mut`, which is not used meanwhile.
        Object::at(unsafe { *self.word } - self.offset)
    }

    #[inline(always)]
    pub fn set(self, object: Object) {
        // SAFETY: as for `get`.
        unsafe { *self.word = object.word() + self.offset }
    }
}

/// Those of some values, each `width` words wide, that have a word at these addresses.
#[inline(always)]
fn clip<'a>(values: &'a mut [u64], width: usize, part: Option<&Range<u64>>) -> &'a mut [u64] {
    let Some(part) = part else { return values };
    let index = |address: u64| {
        (address.saturating_sub(values.as_ptr() as u64) as usize / 8).min(values.len())
    };
    let (start, end) = (index(part.start), index(part.end));
    &mut values[start - start % width..end.next_multiple_of(width)]
}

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

    #[inline(always)]
    pub(super) fn may_refer(self, layouts: &Layouts) -> bool {
        self.kind() == Kind::Vector
            || !self.children().is_empty()
            || !matches!(self.kind(), Kind::Buffer | Kind::Filler)
                && !layouts.get(self.ty()).references.is_empty()
    }

    /// Visits its references: all of them, or at least those that lie at some addresses.
    #[inline(always)]
    pub(super) fn each_reference(
        self,
        layouts: &Layouts,
        part: Option<&Range<u64>>,
        mut visit: impl FnMut(Reference),
    ) {
        match self.kind() {
            Kind::Buffer | Kind::Filler => {}
            Kind::Vector => {
                let word = &mut self.words_mut(Array::DATA, 1)[0];
                visit(Reference { word, offset: 8 * Array::HEAD as u64 });
            }
            _ => {
                for child in clip(self.children(), 1, part) {
                    visit(Reference::new(child));
                }
                let layout = layouts.get(self.ty());
                if !layout.references.is_empty() {
                    let width = layout.words as usize;
                    Reference::each_among(layout, clip(self.values(width), width, part), visit);
                }
            }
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
                copy.write(Cell::HEAD, contents(Cell(original)));
            }
            copy.children().iter_mut().for_each(|child| copier.redirect(Reference::new(child)));
            copier.redirect_values(layout, copy.values(layout.words as usize));
        }
        DeepCopy { ty: layout.ty, words, _objects: copier.objects }
    }
}

struct Copier<'a> {
    layouts: &'a Layouts,
    objects: Vec<Block>,
    copies: HashMap<u64, Object>,
    /// Originals and their copies, whose references still lead to other originals.
    pending: Vec<(Object, Object)>,
}

impl Copier<'_> {
    fn redirect_values(&mut self, layout: &Layout, values: &mut [u64]) {
        Reference::each_among(layout, values, |it| self.redirect(it));
    }

    fn redirect(&mut self, reference: Reference) {
        let original = reference.get();
        if original.word() == 0 {
            return;
        }
        reference.set(self.copies.get(&original.word()).copied().unwrap_or_else(|| {
            let copy = self.duplicate(original);
            self.copies.insert(original.word(), copy);
            self.pending.push((original, copy));
            copy
        }));
    }

    fn duplicate(&mut self, original: Object) -> Object {
        let block = Block::new(original.words(0, original.size(self.layouts)).to_vec());
        let copy = Object::at(block.address());
        self.objects.push(block);
        copy.settle();
        if copy.kind() == Kind::Vector {
            Vector(copy).point_at(Array(self.duplicate(Vector(original).storage().0)));
        }
        copy
    }
}
