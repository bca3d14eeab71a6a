//! The memory that a machine owns: a nursery, in which allocating moves a pointer, and an old space.
//!
//! Both are reserved whole and never move, so a reference is a plain address.
//!
//! | File | Job |
//! |---|---|
//! | `object.rs`, `text.rs`, `vector.rs`, `graph.rs` | What objects look like, and what they refer to |
//! | `barrier.rs` | What comes before a write |
//! | `collect.rs` | When to collect |
//! | `promote.rs` | Emptying the nursery |
//! | `marks.rs`, `slices.rs`, `compact.rs` | A full collection |
//! | `system.rs` | Taking memory from the system, and giving it back |
//! | `image.rs`, `pages.rs`, `disk.rs` | The heap as it was, for a checkpoint |
//!
//! Invariants:
//! - Allocating never collects. It may run past the point where a collection is due, and the machine
//!   collects between instructions. So a primitive needs no roots: its [`Object`]s, and the slices
//!   that they lend, are good until it returns.
//! - [`Heap::open`] comes before each write to an object that an earlier instruction made.
//! - Nothing that a program can see or count depends on when the collector runs.
//! - The words given to [`Object::at`] and [`Text::from_words`] come from well-typed code, or from a
//!   layout that says they are references.
//!
//! All the `unsafe` in this module rests on these, so none of its types leaves the crate. A debug
//! build checks every access against the memory that is in use and the kind of the object.

mod ahead;
mod barrier;
mod bounds;
mod characters;
mod collect;
mod compact;
mod disk;
mod graph;
mod image;
mod marks;
mod object;
mod old;
mod pages;
mod promote;
mod slices;
mod system;
mod text;
mod vector;

pub(crate) use collect::{Roots, Tracer};
pub(crate) use graph::{DeepCopy, references_in};
pub(crate) use image::Image;
pub use object::{Array, Cell, Kind, Node, Object, copy_words};
pub(crate) use pages::Allowance;
pub use text::Text;
pub use vector::Vector;

use crate::address_space;
use crate::fault::Halt;
use barrier::Cards;
use bounds::{Block, Region};
use cove_lang::layout::Layout;
use cove_lang::types::Type;
use memmap2::MmapMut;
use old::OldSpace;
use std::ops::Range;

/// The most that may survive a collection, unless the run sets another limit: 1 GiB.
pub const LIVE_LIMIT_WORDS: usize = 1 << 27;

/// An object of 4 MiB starts in the old space, so that no collection of the nursery has to copy it.
const LARGE_WORDS: usize = 1 << 19;

const HUGE_PAGE_BYTES: usize = 2 << 20;

pub struct Heap {
    /// The nursery.
    base: *mut u64,
    top: *mut u64,
    /// A collection is due once `top` has passed this.
    due: *mut u64,
    end: *mut u64,
    cards: Cards,
    old: OldSpace,
    /// The nursery, and then the old space.
    memory: MmapMut,
    regions: [Region; 2],
    limit_words: usize,
    /// The size of nursery that suits how much has been surviving.
    allowance: usize,
    /// The size of the roots at the last collection.
    root_words: usize,
    /// What the last full collection found alive.
    pub(crate) live_words: usize,
    /// Whether address space was too scarce for the limit that was asked for.
    pub(crate) is_cramped: bool,
    has_huge_pages: bool,
    /// The words that had been allocated when the heap last gave back all that it could.
    shrunk_at: u64,
    pub(crate) collections: u64,
    /// How many pages the program has written since an image was taken or restored.
    pub(crate) pages_written: usize,
    /// How many instructions have allocated.
    pub(crate) allocations: u64,
    /// The words allocated so far, less those in the nursery.
    words_gone: u64,
    /// The words that had been allocated when a map last weighed a value.
    weighed: u64,
    last_serial: u64,
    /// During an evaluation without effects, the last serial that must not be written; otherwise zero.
    pub(crate) seal: u64,
    stress: bool,
    /// Literals. The collector leaves alone what lies outside its spaces.
    immortal: Vec<Block>,
    /// Holds each ASCII character, so that short strings allocate nothing.
    ascii: Text,
    /// Serves as the storage of every vector that has none.
    empty: Array,
    pub(crate) last_lookup: Lookup,
    cursors: characters::Cursors,
}

/// The last key that was looked up in a hash table, and where that led. It holds addresses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lookup {
    /// The map, and the first and last of the key's one or two words. Arrays would be compared by wide
    /// loads, which stall on words that have just been stored.
    pub asked: (u64, u64, u64),
    pub slot: Slot,
}

/// The slot of a hash table's index that has a key, or else the one that would.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    pub at: usize,
    pub hash: u32,
    /// The number of the key's newest entry, or zero.
    pub newest: u32,
}

/// What an evaluation without effects puts back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    allocations: u64,
    words: u64,
    weighed: u64,
    last_serial: u64,
}

impl Heap {
    /// With `stress`, a collection is due after every allocation. `limit` is in bytes of live data.
    pub fn new(stress: bool, limit: Option<usize>) -> std::io::Result<Heap> {
        let wanted = limit.unwrap_or(8 * LIVE_LIMIT_WORDS);
        let share = address_space::share_for_heap(wanted.max(64 << 20).saturating_mul(4));
        let mut memory = address_space::reserve(share - share % HUGE_PAGE_BYTES)?;
        let Range { start, end } = memory.as_mut_ptr_range();
        let nursery = (memory.len() / 8).next_multiple_of(HUGE_PAGE_BYTES);
        let mut heap = Heap {
            base: start.cast(),
            top: start.cast(),
            due: start.cast(),
            end: start.cast(),
            cards: Cards::new(start as u64..end as u64)?,
            old: OldSpace::new(start as u64 + nursery as u64..end as u64)?,
            memory,
            regions: Default::default(),
            limit_words: wanted.min(share / 4) / 8,
            allowance: 0,
            root_words: 0,
            live_words: 0,
            is_cramped: share / 4 < wanted,
            has_huge_pages: false,
            shrunk_at: 0,
            collections: 0,
            pages_written: 0,
            allocations: 0,
            words_gone: 0,
            weighed: 0,
            last_serial: 0,
            seal: 0,
            stress,
            immortal: Vec::new(),
            ascii: Text::from_words([0, 0]),
            empty: Array(Object::at(0)),
            last_lookup: Lookup::default(),
            cursors: Default::default(),
        };
        heap.regions[1].move_to(start.addr() + nursery..end.addr());
        heap.start_nursery(collect::LEAST_NURSERY_WORDS);
        heap.allow_growth(0);
        heap.ascii = heap.immortal_text(&(0..128).collect::<Vec<u8>>());
        heap.empty = heap.immortal_array(Type::UNIT, 0, &[]);
        Ok(heap)
    }

    /// An object of `words` words, the header included. The caller fills in the rest.
    #[inline]
    fn allocate(&mut self, kind: Kind, ty: Type, words: usize) -> Result<Object, Halt> {
        let object = if words < LARGE_WORDS && words <= (self.end.addr() - self.top.addr()) / 8 {
            let object = Object::at(self.top as u64);
            self.top = self.top.wrapping_add(words);
            object
        } else {
            self.allocate_old(words).ok_or_else(Halt::out_of_memory)?
        };
        object.set_header(kind, ty);
        Ok(object)
    }

    /// All zeros. It brings the next collection as much nearer as any other object would.
    #[cold]
    fn allocate_old(&mut self, words: usize) -> Option<Object> {
        if words > self.room_in_old().min(u32::MAX as usize) {
            return None;
        }
        self.words_gone = self.words_gone.wrapping_add(words as u64);
        self.due = self.due.map_addr(|due| due.saturating_sub(8 * words));
        if !self.has_huge_pages && words >= LARGE_WORDS {
            self.use_huge_pages();
        }
        Some(self.old.allocate(words))
    }

    /// In words, less what it keeps for the nursery's survivors.
    fn room_in_old(&self) -> usize {
        ((self.old.end - self.old.top) as usize).saturating_sub(self.end.addr() - self.base.addr())
            / 8
    }

    fn allocate_immortal(&mut self, kind: Kind, ty: Type, words: usize) -> Object {
        let block = Block::new(vec![0; words]);
        let object = Object::at(block.address());
        self.immortal.push(block);
        object.set_header(kind, ty);
        object
    }

    /// Refuses at once what could never fit, before a primitive builds it outside the heap.
    pub fn check_room(&self, bytes: usize) -> Result<(), Halt> {
        if bytes / 8 > self.limit_words { Err(Halt::out_of_memory()) } else { Ok(()) }
    }

    /// A `dyn` or an `Any`.
    #[inline]
    pub fn new_box(&mut self, ty: Type, value: &[u64]) -> Result<Object, Halt> {
        let object = self.allocate(Kind::Box, ty, 1 + value.len())?;
        object.write(1, value);
        Ok(object)
    }

    #[inline]
    pub(crate) fn new_closure(
        &mut self,
        ty: Type,
        instance: u32,
        captures: &[u64],
    ) -> Result<Object, Halt> {
        let object = self.allocate(Kind::Closure, ty, 2 + captures.len())?;
        object.set(1, instance.into());
        object.write(2, captures);
        Ok(object)
    }

    pub(crate) fn immortal_closure(&mut self, instance: u32) -> Object {
        let object = self.allocate_immortal(Kind::Closure, Type::UNIT, 2);
        object.set(1, instance.into());
        object
    }

    /// An array of `length` elements whose words are all of `elements`.
    #[inline]
    pub fn new_array(
        &mut self,
        element: Type,
        length: usize,
        elements: &[u64],
    ) -> Result<Array, Halt> {
        let object = self.allocate(Kind::Array, element, Array::HEAD + elements.len())?;
        Ok(Array::fill(object, length, elements))
    }

    /// An array of zeros, for the caller to fill.
    pub fn blank_array(&mut self, element: &Layout, length: usize) -> Result<Array, Halt> {
        self.check_room(length.saturating_mul(8 * element.words.max(1) as usize))?;
        let words = length * element.words as usize;
        let object = self.allocate(Kind::Array, element.ty, Array::HEAD + words)?;
        if !self.old.has(object.word()) {
            object.words_mut(Array::HEAD, words).fill(0);
        }
        Ok(Array::fill(object, length, &[]))
    }

    pub(crate) fn immortal_array(
        &mut self,
        element: Type,
        length: usize,
        elements: &[u64],
    ) -> Array {
        let object = self.allocate_immortal(Kind::Array, element, Array::HEAD + elements.len());
        Array::fill(object, length, elements)
    }

    /// A `Task`, `Shared`, scope or `Bytes` that holds `value`.
    pub fn new_cell(&mut self, ty: Type, value: &[u64]) -> Result<Cell, Halt> {
        let object = self.allocate(Kind::Cell, ty, Cell::HEAD + value.len())?;
        object.write(1, &[self.take_serial(), 0]);
        object.write(Cell::HEAD, value);
        Ok(Cell(object))
    }

    /// A node of a tree, with room for so many references, scalars and values of one type.
    /// The caller must write all of them.
    #[inline]
    pub fn new_node(
        &mut self,
        references: u16,
        scalars: u16,
        values: u32,
        value: &Layout,
    ) -> Result<Node, Halt> {
        let words =
            usize::from(references) + usize::from(scalars) + values as usize * value.words as usize;
        let object = self.allocate(Kind::Node, value.ty, Node::HEAD + words)?;
        object.set(1, u64::from(references) | u64::from(scalars) << 16 | u64::from(values) << 32);
        Ok(Node(object))
    }

    /// The same, with values that are all zeros.
    pub fn blank_node(
        &mut self,
        references: u16,
        scalars: u16,
        values: u32,
        value: &Layout,
    ) -> Result<Node, Halt> {
        let node = self.new_node(references, scalars, values, value)?;
        if !self.old.has(node.0.word()) {
            node.values(value.words as usize).fill(0);
        }
        Ok(node)
    }

    /// Writes some [fields](Node::fields) of a node that an earlier instruction may have made.
    #[inline(always)]
    pub fn rewrite(&mut self, node: Node, start: usize, words: &[u64]) {
        self.overwrite(node.0, Node::HEAD + start, words);
    }

    /// The words that have been allocated since this was last asked.
    #[inline]
    pub fn words_since_last_weighing(&mut self) -> u64 {
        let words = self.words_allocated();
        words - std::mem::replace(&mut self.weighed, words)
    }

    fn take_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Whether writing the object with this serial would be an effect that is not allowed now.
    pub fn is_sealed(&self, serial: u64) -> bool {
        serial <= self.seal
    }

    /// Forbids writes to every mutable object that exists now.
    pub(crate) fn seal_all(&mut self) {
        self.seal = self.take_serial();
    }

    pub(crate) fn is_stressed(&self) -> bool {
        self.stress
    }

    #[inline]
    pub(crate) fn collection_is_due(&self) -> bool {
        self.top > self.due
    }

    pub(crate) fn has(&self, object: Object) -> bool {
        (self.base as u64..self.top as u64).contains(&object.word()) || self.old.has(object.word())
    }

    /// Changes whenever something is allocated.
    #[inline]
    pub(crate) fn top_address(&self) -> usize {
        self.top.addr() + self.old.top as usize
    }

    #[inline]
    fn young_words(&self) -> usize {
        (self.top.addr() - self.base.addr()) / 8
    }

    /// Some of them may be dead.
    pub fn words_in_use(&self) -> usize {
        self.young_words() + self.old.words()
    }

    #[inline]
    pub fn words_allocated(&self) -> u64 {
        self.words_gone.wrapping_add(self.young_words() as u64)
    }

    /// Objects have moved.
    fn forget_addresses(&mut self) {
        (self.last_lookup, self.cursors) = Default::default();
    }

    /// Those of the nursery have.
    fn forget_young_addresses(&mut self) {
        self.last_lookup = Lookup::default();
        self.cursors.forget(self.memory.as_ptr().addr()..self.old.base as usize);
    }

    pub(crate) fn counts(&self) -> Counts {
        Counts {
            allocations: self.allocations,
            words: self.words_allocated(),
            weighed: self.weighed,
            last_serial: self.last_serial,
        }
    }

    pub(crate) fn set_counts(&mut self, counts: Counts) {
        self.allocations = counts.allocations;
        self.words_gone = counts.words.wrapping_sub(self.young_words() as u64);
        self.weighed = counts.weighed;
        self.last_serial = counts.last_serial;
    }
}
