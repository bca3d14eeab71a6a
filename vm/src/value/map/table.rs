//! A hash table that is only ever added to, and its versions.
//!
//! Each change is a new *entry*, numbered from 1, and a version sees the entries up to its count. An
//! index finds the newest entry for a key, and each entry links to the one that it replaced.
//!
//! Invariants:
//! - An entry and its link are written once. The room after the last is zero.
//! - The index always has a free slot, and a key never leaves it: a removal is an entry too.
//! - An evaluation without effects writes only to tables that it has made itself.

use super::key::Key;
use crate::fault::Halt;
use crate::heap::{Heap, Kind, Node, Object, Slot, copy_words};
use cove_lang::layout::Layout;
use cove_lang::types::Type;
use std::cell::Cell;

// The references of a table.
/// A node of numbers: a [`Link`] for each entry, and then the slots, each a hash and an entry's number.
const INDEX: usize = 0;
/// The map that answers for the keys that have no entry.
const BASE: usize = 1;
/// The tree of the version that was put in order last.
const LAST_TREE: usize = 2;
// Its scalars.
/// The count of that version.
const LAST_TREE_COUNT: usize = 3;
/// The count of the one version that may add an entry. Zero once the table is closed.
const NEWEST: usize = 4;
/// The words that have been allocated for its values, as far as that can be told.
const WEIGHT: usize = 5;
/// The heap's seal when it was made.
const SEAL: usize = 6;
const DEPTH: usize = 7;
/// That of an entry.
const WIDTH: usize = 8;
const ENTRIES: usize = 9;

/// An overwritten value is kept alive until its table is compacted. That is done early if the values may
/// take more than so many words for each entry that there is room for.
const MAX_WEIGHT: u64 = 64;

#[derive(Clone, Copy)]
pub(super) struct Table(Node);

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.0.0 == other.0.0
    }
}

/// Whether an entry is a removal, and the way to the earlier entries for its key.
#[derive(Clone, Copy)]
struct Link(u64);

impl Link {
    fn new(previous: u32, far: u32, is_removal: bool) -> Link {
        Link(u64::from(far) << 32 | u64::from(previous) << 1 | u64::from(is_removal))
    }

    fn is_removal(self) -> bool {
        self.0 & 1 == 1
    }

    fn previous(self) -> u32 {
        self.0 as u32 >> 1
    }

    /// The newest in an earlier block of √capacity entries. It keeps the way short for an old version.
    fn far(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[inline]
fn slots_for(capacity: usize) -> usize {
    2 * capacity
}

impl Table {
    pub fn new(
        heap: &mut Heap,
        entry: &Layout,
        int: &Layout,
        base: u64,
        capacity: usize,
    ) -> Result<Table, Halt> {
        let numbers =
            u32::try_from(capacity + slots_for(capacity)).map_err(|_| Halt::out_of_memory())?;
        let index = heap.blank_node(0, 0, numbers, int)?;
        let node = heap.blank_node(3, (ENTRIES - 3) as u16, capacity as u32, entry)?;
        let depth = Version::at(base).map_or(0, |it| it.table().depth()) + 1;
        node.references().copy_from_slice(&[index.0.word(), base, 0]);
        node.scalars().copy_from_slice(&[0, 0, 0, heap.seal, depth.into(), entry.words.into()]);
        Ok(Table(node))
    }

    /// Gives a new table some of the [newest entries](Table::newest_entries) of another.
    pub fn copy_from(self, old: Table, entries: &[(u32, u32)]) {
        self.0.scalars()[NEWEST - 3] = entries.len() as u64;
        let (links, slots) = self.index().values(1).split_at_mut(self.capacity());
        let rooms = self.0.values(self.width()).chunks_exact_mut(self.width());
        for ((&(number, hash), room), index) in entries.iter().zip(rooms).zip(0..) {
            copy_words(room, old.entry(number));
            links[index] = Link::new(0, 0, old.is_removal(number)).0;
            slots[probe(slots, hash, |_| false).at] = u64::from(hash) << 32 | (index as u64 + 1);
        }
    }

    /// `MapEntry<K, V>`.
    pub fn entry_type(self) -> Type {
        self.0.0.ty()
    }

    #[inline]
    fn capacity(self) -> usize {
        self.0.len()
    }

    #[inline]
    fn width(self) -> usize {
        self.0.field(WIDTH) as usize
    }

    #[inline]
    fn index(self) -> Node {
        Node(Object::at(self.0.field(INDEX)))
    }

    #[inline]
    pub fn base(self) -> u64 {
        self.0.field(BASE)
    }

    /// How many tables a lookup may try, this one included.
    pub fn depth(self) -> u32 {
        self.0.field(DEPTH) as u32
    }

    /// The words of its key, and then of its value.
    #[inline]
    pub fn entry<'a>(self, number: u32) -> &'a [u64] {
        self.0.fields(ENTRIES + (number as usize - 1) * self.width(), self.width())
    }

    #[inline]
    fn link(self, number: u32) -> Link {
        Link(self.index().field(number as usize - 1))
    }

    #[inline]
    pub fn is_removal(self, number: u32) -> bool {
        self.link(number).is_removal()
    }

    #[inline]
    fn slots<'a>(self) -> &'a [u64] {
        self.index().fields(self.capacity(), slots_for(self.capacity()))
    }

    #[inline(always)]
    pub fn find(self, key: impl Key) -> Slot {
        probe(
            self.slots(),
            key.hash(),
            #[inline(always)]
            |number| key.starts(self.entry(number)),
        )
    }

    /// Adds an entry for the key that was found at `slot`. There is room.
    #[inline(always)]
    pub fn append(self, heap: &mut Heap, slot: Slot, key: &[u64], value: Option<&[u64]>) {
        let (count, previous) = (self.0.field(NEWEST) as usize, slot.newest);
        assert!(count < self.capacity());
        let (number, start) = (count as u32 + 1, ENTRIES + count * self.width());
        let is_same_block = (previous ^ number) >> (self.capacity().ilog2() / 2) == 0;
        let far = if previous != 0 && is_same_block { self.link(previous).far() } else { previous };
        heap.rewrite(self.0, start, key);
        heap.rewrite(self.0, start + key.len(), value.unwrap_or_default());
        heap.rewrite(self.0, NEWEST, &[number.into()]);
        heap.rewrite(self.index(), count, &[Link::new(previous, far, value.is_none()).0]);
        let filed = u64::from(slot.hash) << 32 | u64::from(number);
        heap.rewrite(self.index(), self.capacity() + slot.at, &[filed]);
    }

    /// Takes what has been allocated since any table last did this to be the size of the newest value.
    /// No word counts twice, so compacting early costs only a fraction of what the program allocates.
    #[inline]
    pub fn add_weight(self, heap: &mut Heap) {
        let weight = self.0.field(WEIGHT) + heap.words_since_last_weighing();
        heap.rewrite(self.0, WEIGHT, &[weight]);
    }

    /// No version may add to it any more.
    pub fn close(self, heap: &mut Heap) {
        heap.rewrite(self.0, NEWEST, &[0]);
    }

    #[inline]
    fn is_writable(self, heap: &Heap) -> bool {
        heap.seal == 0 || heap.seal == self.0.field(SEAL)
    }

    /// The number and the hash of each key's newest entry, oldest first.
    pub fn newest_entries(self) -> Vec<(u32, u32)> {
        // Free slots all go to the first place. Neither loop has a branch to mispredict.
        let mut slots = vec![0; self.capacity() + 1];
        self.slots().iter().for_each(|&slot| slots[slot as u32 as usize] = slot);
        let (mut newest, mut count) = (vec![(0, 0); slots.len()], 0);
        for slot in slots {
            newest[count] = (slot as u32, (slot >> 32) as u32);
            count += usize::from(slot != 0);
        }
        newest.truncate(count);
        newest
    }

    /// One entry for each key that was written between two counts, in either order.
    pub fn written_between(self, a: u32, b: u32) -> impl Iterator<Item = u32> {
        (a.min(b) + 1..=a.max(b)).filter(move |&number| self.link(number).previous() <= a.min(b))
    }

    /// The count and the tree of the version that was put in order last, if any has been.
    pub fn last_tree(self) -> Option<(u32, u64)> {
        Some((self.0.field(LAST_TREE_COUNT) as u32, self.0.field(LAST_TREE))).filter(|it| it.1 != 0)
    }

    /// The map that has all its entries, and that comes to `len` keys with those of its base.
    #[inline(always)]
    pub fn newest_version(
        self,
        heap: &mut Heap,
        len: usize,
        value: &Layout,
    ) -> Result<Version, Halt> {
        let node = heap.new_node(2, VERSION_SCALARS, 0, value)?;
        node.references().copy_from_slice(&[self.0.0.word(), 0]);
        let stamp = STAMPS.replace(STAMPS.get() + 1);
        node.scalars().copy_from_slice(&[self.0.field(NEWEST) | (len as u64) << 32, stamp]);
        Ok(Version(node))
    }
}

/// Goes through the slots from where `hash` belongs, to the first that is free or `is_wanted`.
#[inline(always)]
fn probe(slots: &[u64], hash: u32, is_wanted: impl Fn(u32) -> bool) -> Slot {
    let mut at = ((u64::from(hash) * slots.len() as u64) >> 32) as usize;
    loop {
        let (other, newest) = ((slots[at] >> 32) as u32, slots[at] as u32);
        if newest == 0 || other == hash && is_wanted(newest) {
            return Slot { at, hash, newest };
        }
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
}

// The references of a version.
const TABLE: usize = 0;
/// A tree of the same entries, once their order has been asked for.
const TREE: usize = 1;
// Its scalars.
/// How many entries it sees, and in the high half how many keys it has.
const SIZES: usize = 2;
const STAMP: usize = 3;

/// No other node has this many, which is how a version is told from a tree.
const VERSION_SCALARS: u16 = 2;

thread_local! {
    static STAMPS: Cell<u64> = const { Cell::new(0) };
}

/// A map that is the first so many entries of a table, on top of its base.
#[derive(Clone, Copy)]
pub(super) struct Version(Node);

impl Version {
    /// The map with this reference, unless it is a tree.
    #[inline(always)]
    pub fn at(word: u64) -> Option<Version> {
        let node = Node(Object::at(word));
        (word != 0 && node.scalars().len() == VERSION_SCALARS.into()).then_some(Version(node))
    }

    pub fn of(object: Object) -> Option<Version> {
        (object.kind() == Kind::Node).then(|| Version::at(object.word()))?
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.0.word()
    }

    #[inline]
    pub fn table(self) -> Table {
        Table(Node(Object::at(self.0.field(TABLE))))
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0.field(SIZES) as u32
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.0.field(SIZES) >> 32) as usize
    }

    /// Names it through collections, rewinds and copies, which no address or count does.
    pub fn stamp(self) -> u64 {
        self.0.field(STAMP)
    }

    #[inline]
    pub fn tree(self) -> Option<u64> {
        Some(self.0.field(TREE)).filter(|&tree| tree != 0)
    }

    pub fn remember_tree(self, heap: &mut Heap, tree: u64) {
        if self.table().is_writable(heap) {
            heap.rewrite(self.0, TREE, &[tree]);
            heap.rewrite(self.table().0, LAST_TREE, &[tree, self.count().into()]);
        }
    }

    /// Whether the next entry of the table is its to add.
    #[inline]
    pub fn is_newest(self, heap: &Heap) -> bool {
        self.table().0.field(NEWEST) == self.count().into() && self.table().is_writable(heap)
    }

    /// Whether its table is full, or keeps too much that this version has no use for.
    #[inline]
    pub fn is_due_to_move(self) -> bool {
        let (table, count) = (self.table(), self.count() as usize);
        count == table.capacity()
            || count > 8 * (self.len() + 8)
            || table.0.field(WEIGHT) > MAX_WEIGHT * table.capacity() as u64
    }

    /// Of the entries for one key, from the `newest` back, the first that it sees; or else zero.
    #[inline(always)]
    pub fn entry_from(self, mut newest: u32) -> u32 {
        while newest > self.count() {
            let link = self.table().link(newest);
            newest = if link.far() > self.count() { link.far() } else { link.previous() };
        }
        newest
    }

    /// The entries that it sees and that hold its values, oldest first.
    pub fn live_entries(self) -> impl Iterator<Item = u32> {
        let (table, mut is_live) = (self.table(), vec![true; self.count() as usize + 1]);
        for number in 1..=self.count() {
            let link = table.link(number);
            is_live[number as usize] = !link.is_removal();
            is_live[link.previous() as usize] = false;
        }
        (1..=self.count()).filter(move |&number| is_live[number as usize])
    }
}
