//! What objects look like in memory.
//!
//! Word 0 is a header: a set low bit, the [`Kind`], two flags, and in the high half the type of what
//! the object holds. In the nursery the collector overwrites it with the new address, whose low bit is clear.

use super::{Heap, bounds};
use crate::layouts::Layouts;
use cove_lang::ir::InstanceId;
use cove_lang::layout::object;
use cove_lang::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// One value.
    Box,
    /// An instance, then the captures.
    Closure,
    /// A length, the address of the elements, then the elements.
    Array,
    /// See [`Vector`](super::Vector). It starts as an array does, so one instruction reads both.
    Vector,
    /// See [`Text`](super::Text).
    Buffer,
    /// A serial, a state, then one value.
    Cell,
    /// Three counts, then that many references, scalars and values.
    Node,
    /// What an array left behind when it shrank, or dead objects. Its size stands in place of a type.
    Filler,
}

/// The address of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object(*mut u64);

impl Object {
    #[inline]
    pub fn at(word: u64) -> Object {
        Object(word as *mut u64)
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> u64 {
        self.words(index, 1)[0]
    }

    #[inline]
    pub(super) fn set(self, index: usize, word: u64) {
        self.words_mut(index, 1)[0] = word;
    }

    #[inline]
    pub(crate) fn words<'a>(self, start: usize, count: usize) -> &'a [u64] {
        bounds::check(self.0.wrapping_add(start), 8 * count);
        // SAFETY: see the heap's invariants; callers take their counts from the object or its layout.
        unsafe { std::slice::from_raw_parts(self.0.add(start), count) }
    }

    #[inline]
    pub(super) fn words_mut<'a>(self, start: usize, count: usize) -> &'a mut [u64] {
        bounds::check(self.0.wrapping_add(start), 8 * count);
        // SAFETY: as for `words`.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(start), count) }
    }

    #[inline]
    pub(super) fn write(self, start: usize, words: &[u64]) {
        crate::heap::copy_words(self.words_mut(start, words.len()), words);
    }

    #[inline]
    pub(super) fn set_header(self, kind: Kind, ty: Type) {
        self.set(0, 1 | (kind as u64) << 8 | u64::from(ty.0) << 32);
    }

    #[inline]
    pub fn kind(self) -> Kind {
        // SAFETY: only `set_header` writes these bits.
        unsafe { std::mem::transmute((self.get(0) >> 8) as u8) }
    }

    /// Itself. A debug build checks that it is of one of these kinds.
    #[inline(always)]
    pub(super) fn of_kind(self, kinds: &[Kind]) -> Object {
        debug_assert!(kinds.contains(&self.kind()), "a {:?} is used as {kinds:?}", self.kind());
        self
    }

    /// The function that a closure runs.
    #[inline]
    pub fn instance(self) -> InstanceId {
        InstanceId(self.of_kind(&[Kind::Closure]).get(object::INSTANCE.into()) as u32)
    }

    /// The type of the value in a box or cell, of a closure's captures, or of the elements.
    #[inline]
    pub fn ty(self) -> Type {
        Type((self.get(0) >> 32) as u32)
    }

    /// The value in a box or a cell, or a closure's captures. Its type is [`Object::ty`].
    pub fn contents<'a>(self, layouts: &Layouts) -> &'a [u64] {
        let start = match self.kind() {
            Kind::Closure => object::CAPTURES.into(),
            Kind::Cell => Cell::HEAD,
            _ => object::BOXED.into(),
        };
        let holder = self.of_kind(&[Kind::Box, Kind::Closure, Kind::Cell]);
        holder.words(start, layouts.get(self.ty()).words as usize)
    }

    /// The identity of a vector or a cell, which lasts across collections and replays.
    pub fn serial(self) -> Option<u64> {
        match self.kind() {
            Kind::Vector => Some(super::Vector(self).serial()),
            Kind::Cell => Some(Cell(self).serial()),
            _ => None,
        }
    }

    /// The object that follows it in its space.
    #[inline(always)]
    pub(super) fn next(self, layouts: &Layouts) -> Object {
        Object(self.0.wrapping_add(self.size(layouts)))
    }

    /// It has just been copied here.
    #[inline(always)]
    pub(super) fn settle(self) {
        if self.kind() == Kind::Array {
            Array(self).point_at_own_elements();
        }
    }

    /// In words, the header included.
    #[inline(always)]
    pub fn size(self, layouts: &Layouts) -> usize {
        let each = || layouts.get(self.ty()).words as usize;
        match self.kind() {
            Kind::Box => 1 + each(),
            Kind::Closure => 2 + each(),
            Kind::Array => Array::HEAD + Array(self).len() * each(),
            Kind::Vector => super::Vector::WORDS,
            Kind::Buffer => super::text::Buffer(self).size(),
            Kind::Cell => Cell::HEAD + each(),
            Kind::Node => Node(self).values_start() + Node(self).len() * each(),
            Kind::Filler => self.ty().0 as usize,
        }
    }
}

/// An array, or a vector that is only being read.
#[derive(Clone, Copy, Debug)]
pub struct Array(pub Object);

impl Array {
    pub(super) const DATA: usize = 2;
    pub(super) const HEAD: usize = 3;

    #[inline]
    pub(super) fn fill(object: Object, length: usize, elements: &[u64]) -> Array {
        object.set(object::LENGTH.into(), length as u64);
        Array(object).point_at_own_elements();
        object.write(Array::HEAD, elements);
        Array(object)
    }

    #[inline]
    pub(super) fn point_at_own_elements(self) {
        self.0.set(Array::DATA, self.0.word() + 8 * Array::HEAD as u64);
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.of_kind(&[Kind::Array, Kind::Vector]).get(object::LENGTH.into()) as usize
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The words of all the elements, each `width` words wide.
    #[inline]
    pub fn elements<'a>(self, width: usize) -> &'a [u64] {
        Object::at(self.0.get(Array::DATA)).words(0, self.len() * width)
    }

    /// For filling an array that no program has seen yet.
    #[inline]
    pub fn elements_mut<'a>(self, width: usize) -> &'a mut [u64] {
        Object::at(self.0.get(Array::DATA)).words_mut(0, self.len() * width)
    }

    #[inline]
    pub fn element<'a>(self, index: usize, width: usize) -> Option<&'a [u64]> {
        (index < self.len())
            .then(|| Object::at(self.0.get(Array::DATA)).words(index * width, width))
    }
}

/// One mutable value with an identity.
#[derive(Clone, Copy, Debug)]
pub struct Cell(pub Object);

impl Cell {
    pub(super) const HEAD: usize = 3;

    #[inline(always)]
    fn object(self) -> Object {
        self.0.of_kind(&[Kind::Cell])
    }

    pub fn serial(self) -> u64 {
        self.object().get(1)
    }

    /// A word for the cell's owner: how far a task has come, or who holds a lock.
    pub fn state(self) -> u64 {
        self.object().get(2)
    }

    pub fn set_state(self, heap: &mut Heap, state: u64) {
        heap.overwrite(self.object(), 2, &[state]);
    }

    #[inline]
    pub fn value<'a>(self, width: usize) -> &'a [u64] {
        self.object().words(Cell::HEAD, width)
    }

    /// The caller has asked [`Heap::is_sealed`].
    #[inline]
    pub fn set_value(self, heap: &mut Heap, value: &[u64]) {
        heap.overwrite(self.object(), Cell::HEAD, value);
    }
}

/// A part of a map. Once it has been made, it is written only through [`Heap::rewrite`](super::Heap::rewrite).
#[derive(Clone, Copy, Debug)]
pub struct Node(pub Object);

impl Node {
    pub(super) const HEAD: usize = 2;

    #[inline(always)]
    fn counts(self) -> u64 {
        self.0.of_kind(&[Kind::Node]).get(1)
    }

    #[inline]
    pub fn references<'a>(self) -> &'a mut [u64] {
        self.0.words_mut(Node::HEAD, self.counts() as u16 as usize)
    }

    #[inline]
    pub fn scalars<'a>(self) -> &'a mut [u64] {
        self.0
            .words_mut(Node::HEAD + self.references().len(), (self.counts() >> 16) as u16 as usize)
    }

    /// Those of a node that has no references, whose address need not wait for its counts to be read.
    #[inline]
    pub fn leading_scalars<'a>(self) -> &'a mut [u64] {
        debug_assert!(self.references().is_empty());
        self.0.words_mut(Node::HEAD, self.scalars().len())
    }

    /// Some of its references, scalars and values, which are numbered in that order.
    #[inline(always)]
    pub fn fields<'a>(self, start: usize, count: usize) -> &'a [u64] {
        self.0.of_kind(&[Kind::Node]).words(Node::HEAD + start, count)
    }

    #[inline(always)]
    pub fn field(self, index: usize) -> u64 {
        self.fields(index, 1)[0]
    }

    /// The number of values.
    #[inline]
    pub fn len(self) -> usize {
        (self.counts() >> 32) as usize
    }

    #[inline]
    pub fn values<'a>(self, width: usize) -> &'a mut [u64] {
        self.0.words_mut(self.values_start(), self.len() * width)
    }

    #[inline]
    fn values_start(self) -> usize {
        Node::HEAD + self.references().len() + self.scalars().len()
    }
}

/// `to.copy_from_slice(from)`, without a call of `memcpy` for the few words that most values have.
#[inline(always)]
pub fn copy_words(to: &mut [u64], from: &[u64]) {
    if from.len() > 8 {
        return to.copy_from_slice(from);
    }
    for (to, from) in to[..from.len()].iter_mut().zip(from) {
        // SAFETY: it is a reference. The read is volatile only so that it stays word-sized: a wide
        // load of words that were just stored one by one would stall.
        *to = unsafe { std::ptr::read_volatile(from) };
    }
}
