//! The nodes that a tree is made of.

use super::keys::Keys;
use crate::fault::Halt;
use crate::heap::{Heap, Node, Object};
use cove_lang::layout::Layout;

/// A node whose references are its [`Keys`] and then its children, and whose one scalar is the number
/// of entries under it.
///
/// A leaf has no children, and one value for each key. A branch has no values, and one child more than
/// it has keys: key `i` is at least every key under child `i`, and less than those under the next.
#[derive(Clone, Copy)]
pub(super) struct Page(pub Node);

impl Page {
    /// The caller fills in the values.
    #[inline]
    pub(super) fn leaf(heap: &mut Heap, keys: Keys, value: &Layout) -> Result<Page, Halt> {
        Ok(Page(heap.new_node(1, 1, keys.len() as u32, value)?).with(keys, keys.len()))
    }

    /// The caller fills in the children.
    #[inline]
    pub(super) fn branch(
        heap: &mut Heap,
        keys: Keys,
        size: usize,
        value: &Layout,
    ) -> Result<Page, Halt> {
        Ok(Page(heap.new_node(keys.len() as u16 + 2, 1, 0, value)?).with(keys, size))
    }

    #[inline]
    fn with(self, keys: Keys, size: usize) -> Page {
        self.0.references()[0] = keys.0.0.word();
        self.0.scalars()[0] = size as u64;
        self
    }

    #[inline]
    pub(super) fn at(word: u64) -> Page {
        Page(Node(Object::at(word)))
    }

    #[inline]
    pub(super) fn word(self) -> u64 {
        self.0.0.word()
    }

    #[inline]
    pub(super) fn keys(self) -> Keys {
        Keys(Node(Object::at(self.0.references()[0])))
    }

    #[inline]
    pub(super) fn size(self) -> usize {
        self.0.scalars()[0] as usize
    }

    #[inline]
    pub(super) fn is_leaf(self) -> bool {
        self.children().is_empty()
    }

    #[inline]
    pub(super) fn children<'a>(self) -> &'a mut [u64] {
        &mut self.0.references()[1..]
    }

    #[inline]
    pub(super) fn child(self, index: usize) -> Page {
        Page::at(self.children()[index])
    }

    #[inline]
    pub(super) fn values<'a>(self, width: usize) -> &'a mut [u64] {
        self.0.values(width)
    }

    #[inline]
    pub(super) fn value<'a>(self, index: usize, width: usize) -> &'a mut [u64] {
        &mut self.values(width)[index * width..][..width]
    }

    /// The leaf that holds the entry at `index` in key order, and the entry's place in it.
    pub(super) fn locate(mut self, mut index: usize) -> (Page, usize) {
        while !self.is_leaf() {
            let mut at = 0;
            while index >= self.child(at).size() {
                index -= self.child(at).size();
                at += 1;
            }
            self = self.child(at);
        }
        (self, index)
    }
}
