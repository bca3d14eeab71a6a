//! The memory that a machine owns: bump allocation in one of two spaces, and a copying collector.
//!
//! Both spaces are reserved whole and never move, so a reference is a plain address and a checkpoint
//! is one `memcpy`.
//!
//! Invariants:
//! - Allocating never collects. It may run past the point where a collection is due, and the machine
//!   collects between instructions. So a primitive needs no roots: its [`Object`]s, and the slices
//!   that they lend, are good until it returns.
//! - The words given to [`Object::at`] and [`Text::from_words`] come from well-typed code, or from a
//!   layout that says they are references.
//!
//! All the `unsafe` in this module rests on these two, so none of its types leaves the crate. A debug
//! build checks every access against the memory that is in use and the kind of the object.

mod bounds;
mod characters;
mod collect;
mod graph;
mod image;
mod object;
mod text;
mod vector;

pub(crate) use collect::Tracer;
pub(crate) use graph::{DeepCopy, references_in};
pub(crate) use image::Image;
pub use object::{Array, Cell, Kind, Node, Object, copy_words};
pub use text::Text;
pub use vector::Vector;

use crate::address_space;
use crate::fault::Halt;
use bounds::{Block, Region};
use cove_lang::layout::Layout;
use cove_lang::types::Type;
use memmap2::MmapMut;

/// The most that may survive a collection: 1 GiB.
pub const LIVE_LIMIT_WORDS: usize = 1 << 27;

/// The least that is allocated between two collections. Small enough to stay in cache.
const MIN_ALLOWANCE_WORDS: usize = 1 << 16;

/// Up to this much, 8 MiB, time matters more than memory, so collections are four times further apart.
const AMPLE_ALLOWANCE_WORDS: usize = 1 << 20;

pub struct Heap {
    base: *mut u64,
    top: *mut u64,
    /// A collection is due once `top` has passed this.
    due: *mut u64,
    end: *mut u64,
    spaces: [MmapMut; 2],
    active_region: Region,
    active: usize,
    /// How many instructions have allocated.
    pub(crate) allocations: u64,
    /// The words allocated so far, less those in use now.
    words_gone: u64,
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
    /// The last key looked up in a map or a set.
    pub(crate) last_search: Option<Search>,
    cursors: characters::Cursors,
}

/// A search of a map or a set, and its answer. It holds addresses, so it is dropped when objects move.
pub(crate) struct Search {
    /// The root, and the first and last of the key's one or two words. Arrays would be compared by
    /// wide loads, which stall on words that have just been stored.
    pub asked: (u64, u64, u64),
    pub path: Path,
}

/// Where a key is in a tree, or else where it would go.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    /// Which child to take at each branch.
    pub turns: u64,
    pub leaf: Node,
    pub at: usize,
    pub is_present: bool,
}

/// What an evaluation without effects puts back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    allocations: u64,
    words: u64,
    last_serial: u64,
}

impl Heap {
    /// With `stress`, a collection is due after every allocation.
    pub fn new(stress: bool) -> std::io::Result<Heap> {
        let nowhere = std::ptr::null_mut();
        let mut heap = Heap {
            base: nowhere,
            top: nowhere,
            due: nowhere,
            end: nowhere,
            spaces: reserve_spaces()?,
            active_region: Region::default(),
            active: 0,
            allocations: 0,
            words_gone: 0,
            last_serial: 0,
            seal: 0,
            stress,
            immortal: Vec::new(),
            ascii: Text::from_words([0, 0]),
            empty: Array(Object::at(0)),
            last_search: None,
            cursors: Default::default(),
        };
        heap.activate(0);
        heap.allow(0);
        heap.ascii = heap.immortal_text(&(0..128).collect::<Vec<u8>>());
        heap.empty = heap.immortal_array(Type::UNIT, 0, &[]);
        Ok(heap)
    }

    /// An object of `words` words, the header included. The caller fills in the rest.
    #[inline]
    fn allocate(&mut self, kind: Kind, ty: Type, words: usize) -> Result<Object, Halt> {
        if words > (self.end.addr() - self.top.addr()) / 8 {
            return Err(Halt::out_of_memory());
        }
        let object = Object::at(self.top as u64);
        self.top = self.top.wrapping_add(words);
        object.set_header(kind, ty);
        Ok(object)
    }

    fn allocate_immortal(&mut self, kind: Kind, ty: Type, words: usize) -> Object {
        let block = Block::new(vec![0; words]);
        let object = Object::at(block.address());
        self.immortal.push(block);
        object.set_header(kind, ty);
        object
    }

    /// Less than [`LIVE_LIMIT_WORDS`] where address space is scarce.
    fn live_limit_words(&self) -> usize {
        self.spaces[0].len() / 16
    }

    /// Refuses at once what could never fit, before a primitive builds it outside the heap.
    pub fn check_room(&self, bytes: usize) -> Result<(), Halt> {
        if bytes / 8 > self.live_limit_words() { Err(Halt::out_of_memory()) } else { Ok(()) }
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
        object.words_mut(Array::HEAD, words).fill(0);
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

    #[inline]
    pub(crate) fn collection_is_due(&self) -> bool {
        self.top > self.due
    }

    pub(crate) fn has(&self, object: Object) -> bool {
        (self.base as u64..self.top as u64).contains(&object.word())
    }

    /// Changes whenever something is allocated.
    #[inline]
    pub(crate) fn top_address(&self) -> usize {
        self.top.addr()
    }

    #[inline]
    pub fn words_in_use(&self) -> usize {
        (self.top.addr() - self.base.addr()) / 8
    }

    #[inline]
    pub fn words_allocated(&self) -> u64 {
        self.words_gone.wrapping_add(self.words_in_use() as u64)
    }

    /// Makes `space` the one to allocate in, and empties it.
    fn activate(&mut self, space: usize) {
        self.active = space;
        (self.last_search, self.cursors) = Default::default();
        self.base = self.spaces[space].as_mut_ptr().cast();
        self.top = self.base;
        self.end = self.top.wrapping_add(self.spaces[space].len() / 8);
        self.active_region.move_to(self.base.addr()..self.end.addr());
    }

    /// Puts the next collection far enough off to pay for one that did `work` words of tracing.
    fn allow(&mut self, work: usize) {
        let room = (self.end.addr() - self.top.addr()) / 8;
        let ample = (8 * work).clamp(MIN_ALLOWANCE_WORDS, AMPLE_ALLOWANCE_WORDS);
        let allowance = (2 * work).max(ample).min(room / 2);
        self.due = self.top.wrapping_add(if self.stress { 0 } else { allowance });
    }

    pub(crate) fn counts(&self) -> Counts {
        Counts {
            allocations: self.allocations,
            words: self.words_allocated(),
            last_serial: self.last_serial,
        }
    }

    pub(crate) fn set_counts(&mut self, counts: Counts) {
        self.allocations = counts.allocations;
        self.words_gone = counts.words.wrapping_sub(self.words_in_use() as u64);
        self.last_serial = counts.last_serial;
    }
}

fn reserve(bytes: usize) -> std::io::Result<MmapMut> {
    let space = address_space::reserve(bytes)?;
    // A large heap fills several times faster on huge pages; a small one should not pay to clear one.
    #[cfg(target_os = "linux")]
    if let Some(rest) = bytes.checked_sub(2 << 20) {
        _ = space.advise_range(memmap2::Advice::HugePage, 2 << 20, rest);
    }
    Ok(space)
}

/// Settles for less under `ulimit -v`.
fn reserve_spaces() -> std::io::Result<[MmapMut; 2]> {
    let bytes = address_space::share_for_heap(4 * LIVE_LIMIT_WORDS * 8) / 2;
    Ok([reserve(bytes)?, reserve(bytes)?])
}
