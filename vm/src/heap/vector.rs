//! Vectors: a handle to an array with room to spare, which is copied on write while it is shared.
//!
//! `toArray`, `freeze` and `for` all take the storage itself, so each is O(1), and `freeze` is safe
//! even where the checker could not prove that the vector is unique.
//!
//! Invariants: the storage is zero past the vector's length; the guard is the vector's serial while
//! the storage is its own, and zero while it is shared. So one comparison with the heap's seal tells
//! a write that it may go ahead, once it has passed the barrier.

use super::{Array, Heap, Kind, Object, copy_words};
use crate::fault::Halt;
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, object};
use cove_lang::types::Type;
use std::ops::Range;

const LENGTH: usize = object::LENGTH as usize;
const CAPACITY: usize = 3;
const GUARD: usize = 4;
const SERIAL: usize = 5;
/// How many `for` loops read the storage.
const LOANS: usize = 6;
/// More loans than will ever end: the storage is somebody's array.
const GIVEN_AWAY: u64 = 1 << 62;

#[derive(Clone, Copy, Debug)]
pub struct Vector(pub Object);

impl Vector {
    pub(super) const WORDS: usize = 7;

    /// For reading the elements, until the next write.
    #[inline]
    pub fn view(self) -> Array {
        Array(self.0.of_kind(&[Kind::Vector]))
    }

    pub fn serial(self) -> u64 {
        self.view().0.get(SERIAL)
    }

    #[inline]
    pub(super) fn storage(self) -> Array {
        Array(Object::at(self.0.get(Array::DATA) - 8 * Array::HEAD as u64))
    }

    #[inline]
    pub(super) fn point_at(self, storage: Array) {
        self.0.set(Array::DATA, storage.0.word() + 8 * Array::HEAD as u64);
    }

    fn own(self, heap: &mut Heap, storage: Array) {
        heap.open(self.0.words(0, Vector::WORDS));
        self.point_at(storage);
        self.0.set(CAPACITY, storage.len() as u64);
        self.0.set(GUARD, self.serial());
        self.0.set(LOANS, 0);
    }

    fn lend(self, heap: &mut Heap, loans: u64) -> Array {
        heap.open(self.0.words(0, Vector::WORDS));
        self.0.set(GUARD, 0);
        self.0.set(LOANS, (self.0.get(LOANS) + loans).min(GIVEN_AWAY));
        self.storage()
    }

    #[inline]
    fn is_its_own(self, heap: &Heap) -> bool {
        self.view().0.get(GUARD) > heap.seal
    }

    /// The words of an element for which the storage has room.
    #[inline(always)]
    fn slot<'a>(self, index: usize, width: usize) -> &'a mut [u64] {
        Object::at(self.0.get(Array::DATA)).words_mut(index * width, width)
    }

    /// Replaces an element that it has, if that takes no preparation.
    #[inline(always)]
    pub(crate) fn try_set(self, heap: &Heap, index: usize, value: &[u64]) -> bool {
        let slot = self.slot(index, value.len());
        let is_ready = self.is_its_own(heap) && heap.is_open(slot);
        if is_ready {
            copy_words(slot, value);
        }
        is_ready
    }

    /// Adds an element if that takes no preparation.
    #[inline(always)]
    pub(crate) fn try_push(self, heap: &Heap, value: &[u64]) -> bool {
        let length = self.view().len();
        let fits = length < self.0.get(CAPACITY) as usize
            && heap.is_open(self.0.words(LENGTH, 1))
            && self.try_set(heap, length, value);
        if fits {
            self.0.set(LENGTH, length as u64 + 1);
        }
        fits
    }

    /// Shows `take` the last element and removes it, if that takes no preparation. It is not empty.
    #[inline(always)]
    pub(crate) fn try_pop(self, heap: &Heap, width: usize, take: impl FnOnce(&[u64])) -> bool {
        let length = self.view().len() - 1;
        let last = self.slot(length, width);
        let is_ready =
            self.is_its_own(heap) && heap.is_open(self.0.words(LENGTH, 1)) && heap.is_open(last);
        if is_ready {
            take(last);
            last.fill(0);
            self.0.set(LENGTH, length as u64);
        }
        is_ready
    }
}

impl Heap {
    pub fn new_vector(&mut self, element: &Layout, capacity: usize) -> Result<Vector, Halt> {
        let storage = if capacity == 0 { self.empty } else { self.blank_array(element, capacity)? };
        self.vector_over(element.ty, storage, 0)
    }

    /// A vector of these elements, which it copies when it is first written.
    pub fn vector_from(&mut self, element: Type, elements: Array) -> Result<Vector, Halt> {
        let vector = self.vector_over(element, elements, elements.len())?;
        vector.lend(self, GIVEN_AWAY);
        Ok(vector)
    }

    fn vector_over(
        &mut self,
        element: Type,
        storage: Array,
        length: usize,
    ) -> Result<Vector, Halt> {
        let vector = Vector(self.allocate(Kind::Vector, element, Vector::WORDS)?);
        vector.0.set(LENGTH, length as u64);
        vector.0.set(SERIAL, self.take_serial());
        vector.own(self, storage);
        Ok(vector)
    }

    /// Gives these elements of the vector to write. It grows to have them, and new ones are zero.
    #[inline]
    pub fn elements_to_write<'a>(
        &mut self,
        vector: Vector,
        element: &Layout,
        indices: Range<usize>,
    ) -> Result<&'a mut [u64], Halt> {
        let (length, width) = (indices.end.max(vector.view().len()), element.words as usize);
        if !vector.is_its_own(self) || length > vector.0.get(CAPACITY) as usize {
            self.reallocate(vector, element, length)?;
        }
        if length > vector.view().len() {
            self.overwrite(vector.0, LENGTH, &[length as u64]);
        }
        let words =
            &mut vector.view().elements_mut(width)[indices.start * width..indices.end * width];
        self.open(words);
        Ok(words)
    }

    /// Drops the elements from `length` on. The vector has at least so many.
    pub fn truncate(
        &mut self,
        vector: Vector,
        element: &Layout,
        length: usize,
    ) -> Result<(), Halt> {
        self.elements_to_write(vector, element, length..vector.view().len())?.fill(0);
        self.overwrite(vector.0, LENGTH, &[length as u64]);
        Ok(())
    }

    /// Gives the vector new storage of its own, with room for `length` elements.
    #[cold]
    fn reallocate(&mut self, vector: Vector, element: &Layout, length: usize) -> Result<(), Halt> {
        if self.is_sealed(vector.serial()) {
            return Err(Halt::effect("change a vector"));
        }
        let (old, width) = (vector.view(), element.words as usize);
        let capacity =
            if length > old.len() { length.max(2 * old.len()).max(4) } else { old.len() };
        let storage = self.blank_array(element, capacity)?;
        storage.elements_mut(width)[..old.len() * width].copy_from_slice(old.elements(width));
        vector.own(self, storage);
        Ok(())
    }

    /// The vector's elements as an array, in O(1).
    pub fn share_as_array(&mut self, vector: Vector, layouts: &Layouts) -> Result<Array, Halt> {
        let (length, width) = (vector.view().len(), layouts.get(vector.0.ty()).words as usize);
        if self.is_sealed(vector.serial()) {
            // Even sharing would show, later, in what the program allocates.
            return self.new_array(vector.0.ty(), length, vector.view().elements(width));
        }
        let storage = vector.lend(self, GIVEN_AWAY);
        let spare = storage.len() - length;
        if spare > 0 {
            self.overwrite(storage.0, LENGTH, &[length as u64]);
        }
        if spare * width > 0 {
            let filler = storage.0.next(layouts);
            self.open(filler.words(0, 1));
            filler.set_header(Kind::Filler, Type((spare * width) as u32));
        }
        Ok(storage)
    }

    /// The elements for a `for` loop to read. The array may be longer than the vector.
    pub fn begin_loan(&mut self, vector: Vector, layouts: &Layouts) -> Result<Array, Halt> {
        if self.is_sealed(vector.serial()) {
            self.share_as_array(vector, layouts)
        } else {
            Ok(vector.lend(self, 1))
        }
    }

    pub fn end_loan(&mut self, vector: Vector, loan: Array) {
        if vector.storage().0 == loan.0 {
            match vector.0.get(LOANS) {
                1 => vector.own(self, loan),
                loans => self.overwrite(vector.0, LOANS, &[loans.saturating_sub(1)]),
            }
        }
    }
}
