//! The entries of a map in the order of their keys, which a table does not keep.
//!
//! When the program asks, the version gets a tree. That is made from the tree of a nearby version if there
//! is one, so taking turns to change a map and to look at its first key costs a logarithm each time.
//! Whatever may not allocate, such as rendering or a debugger, sorts the entries outside the heap.

use super::table::Version;
use super::{Entry, Map};
use crate::fault::Halt;
use crate::heap::Heap;
use crate::value::tree;
use std::cell::RefCell;
use std::collections::VecDeque;

/// A tree is built afresh once more than one in so many of its entries would have to be changed.
const REBUILD_SHARE: usize = 16;

const ORDERS_KEPT: usize = 8;

/// Where an entry is, in terms that outlast a collection.
#[derive(Clone, Copy)]
struct Place {
    /// How many bases down.
    depth: u32,
    /// Its number in a table, or its index in a tree.
    number: u32,
}

thread_local! {
    /// By stamp, the orders that a debugger has gone through last, one entry at a time.
    static ORDERS: RefCell<VecDeque<(u64, Vec<Place>)>> = const { RefCell::new(VecDeque::new()) };
}

pub enum Entries<'a> {
    OfTree(tree::Entries<'a>),
    Listed(std::vec::IntoIter<Entry<'a>>),
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        match self {
            Entries::OfTree(entries) => entries.next(),
            Entries::Listed(entries) => entries.next(),
        }
    }
}

impl<'a> Map<'a> {
    /// The tree that it is or has.
    #[inline]
    fn known_tree(self) -> Option<u64> {
        Version::at(self.word).map_or(Some(self.word), Version::tree)
    }

    /// Whether getting its entries in order takes no sorting.
    #[inline]
    pub fn is_ordered(self) -> bool {
        self.known_tree().is_some()
    }

    /// The same map, as a tree.
    #[inline]
    pub fn ordered(self, heap: &mut Heap) -> Result<Map<'a>, Halt> {
        let Some(version) = Version::at(self.word) else { return Ok(self) };
        version.tree().map_or_else(|| self.make_tree(heap, version), Ok).map(|tree| self.at(tree))
    }

    fn make_tree(self, heap: &mut Heap, version: Version) -> Result<u64, Halt> {
        let table = version.table();
        let (count, start) = table.last_tree().unwrap_or((0, table.base()));
        let mut tree = self.tree(0);
        if count.abs_diff(version.count()) as usize > 4 + self.len() / REBUILD_SHARE {
            tree = tree.of_sorted(heap, &tree.sorted(&self.unordered(), |entry| entry.0))?;
        } else {
            tree = self.tree(self.at(start).ordered(heap)?.word);
            for number in table.written_between(count, version.count()) {
                let key = self.entry(table, number).0;
                tree = match self.get(key) {
                    Some(value) => tree.inserted(heap, key, value)?,
                    None => tree.removed(heap, key)?,
                };
            }
        }
        version.remember_tree(heap, tree.word());
        Ok(tree.word())
    }

    /// In key order, starting with the one at `index`.
    #[inline]
    pub fn entries_from(self, index: usize) -> Entries<'a> {
        match self.known_tree() {
            Some(tree) => Entries::OfTree(self.tree(tree).entries_from(index)),
            None => {
                let mut sorted = self.tree(0).sorted(&self.unordered(), |entry| entry.0);
                sorted.drain(..index.min(sorted.len()));
                Entries::Listed(sorted.into_iter())
            }
        }
    }

    /// The entry at `index` in key order. Asking for many, one by one, sorts them only once.
    pub fn entry_at(self, index: usize) -> Option<Entry<'a>> {
        let version = Version::at(self.word).filter(|it| it.tree().is_none());
        let Some(stamp) = version.map(Version::stamp) else {
            return self.entries_from(index).next();
        };
        let known =
            ORDERS.with_borrow_mut(|all| all.remove(all.iter().position(|it| it.0 == stamp)?));
        let (_, order) = known.unwrap_or_else(|| {
            let all = self.listed(|place, entry| (entry.0, place));
            (stamp, self.tree(0).sorted(&all, |it| it.0).into_iter().map(|it| it.1).collect())
        });
        let place = order.get(index).copied();
        ORDERS.with_borrow_mut(|all| {
            all.truncate(ORDERS_KEPT - 1);
            all.push_front((stamp, order));
        });
        self.entry_in(place?)
    }

    fn entry_in(self, Place { depth, number }: Place) -> Option<Entry<'a>> {
        match Version::at(self.word).map(Version::table) {
            None => self.tree(self.word).entries_from(number as usize).next(),
            Some(table) if depth == 0 => Some(self.entry(table, number)),
            Some(table) => self.at(table.base()).entry_in(Place { depth: depth - 1, number }),
        }
    }

    /// All its entries, in an order that means nothing but is the same in every replay.
    pub fn unordered(self) -> Vec<Entry<'a>> {
        self.listed(|_, entry| entry)
    }

    fn listed<T>(self, item: impl Fn(Place, Entry<'a>) -> T) -> Vec<T> {
        let mut all = Vec::with_capacity(self.len());
        let (mut word, mut above) = (self.word, Vec::<Version>::new());
        while word != 0 {
            let mut offer = |number, entry: Entry<'a>| {
                let hides =
                    |it: &Version| it.entry_from(self.find(it.table(), entry.0).newest) != 0;
                if !above.iter().any(hides) {
                    all.push(item(Place { depth: above.len() as u32, number }, entry));
                }
            };
            let Some(version) = Version::at(word) else {
                self.tree(word)
                    .entries_from(0)
                    .zip(0..)
                    .for_each(|(entry, index)| offer(index, entry));
                break;
            };
            version.live_entries().for_each(|it| offer(it, self.entry(version.table(), it)));
            word = version.table().base();
            above.push(version);
        }
        all
    }
}
