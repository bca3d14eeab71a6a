//! Persistent B+ trees in the heap: what a small map is, and what keeps a large one in order.
//!
//! A change copies the pages on one path from the root and shares all the others. A page keeps its
//! keys in a node of their own, which is copied only when they change.
//!
//! Invariants:
//! - The empty tree is the null reference. No page is empty, and all leaves are equally deep.
//! - A page that outgrows [`MAX_KEYS`] is split, but pages are never merged: one goes only when it has
//!   emptied. So depth is logarithmic in the number of keys ever added, and recursing by it is safe.
//! - Every key has passed [`check_key`](super::check_key).

mod keys;
mod page;

use crate::fault::Halt;
use crate::heap::{Heap, copy_words};
use crate::layouts::Layouts;
use cove_lang::layout::Layout;
use hashbrown::HashSet;
use keys::{KeyType, Keys};
use page::Page;

/// Wider pages make for fewer of them to search, but more to copy.
const MAX_KEYS: usize = 16;

/// A tree, with the layouts of its entries.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    keys: KeyType<'a>,
    value: &'a Layout,
    root: Option<Page>,
}

/// Where a key is, or else where it would go.
#[derive(Clone, Copy)]
struct Path {
    turns: Turns,
    leaf: Page,
    at: usize,
    is_present: bool,
}

/// Which child to take at each branch, from the root down. There is room for twelve, and to grow a tree
/// deeper than that would take some 10^11 new keys.
#[derive(Clone, Copy)]
struct Turns(u64);

impl Turns {
    const BITS: u32 = MAX_KEYS.ilog2() + 1;

    #[inline]
    fn split_first(self) -> (usize, Turns) {
        (self.0 as usize % (1 << Turns::BITS), Turns(self.0 >> Turns::BITS))
    }
}

#[inline]
pub(super) fn len(root: u64) -> usize {
    if root == 0 { 0 } else { Page::at(root).size() }
}

impl<'a> Tree<'a> {
    #[inline(always)]
    pub fn new(layouts: &'a Layouts, key: &'a Layout, value: &'a Layout, root: u64) -> Tree<'a> {
        Tree { keys: KeyType::new(layouts, key), value, root: (root != 0).then(|| Page::at(root)) }
    }

    /// The reference that stands for this tree.
    #[inline]
    pub fn word(&self) -> u64 {
        self.root.map_or(0, Page::word)
    }

    #[inline]
    fn width(&self) -> usize {
        self.value.words as usize
    }

    /// The words of the value under `key`.
    #[inline(always)]
    pub fn get(&self, key: &[u64]) -> Option<&'a [u64]> {
        let path = self.search(self.root?, key);
        path.is_present.then(|| &*path.leaf.value(path.at, self.width()))
    }

    /// The keys of the leaves that only one of two trees has.
    pub fn unshared_keys(self, other: Tree<'a>) -> impl Iterator<Item = &'a [u64]> {
        let mut levels = [self, other].map(|tree| Vec::from_iter(tree.root.map(Page::word)));
        loop {
            let [a, b] =
                levels.each_ref().map(|pages| HashSet::<_>::from_iter(pages.iter().copied()));
            levels
                .iter_mut()
                .for_each(|it| it.retain(|page| !(a.contains(page) && b.contains(page))));
            if levels.iter().flatten().all(|&page| Page::at(page).is_leaf()) {
                let leaves = levels.into_iter().flatten().map(|page| Page::at(page).keys());
                return leaves
                    .flat_map(move |keys| (0..keys.len()).map(move |at| self.keys.key(keys, at)));
            }
            let opened = |&page: &u64| match Page::at(page).children() {
                [] => vec![page],
                children => children.to_vec(),
            };
            levels = levels.map(|pages| pages.iter().flat_map(opened).collect());
        }
    }

    #[inline(always)]
    fn search(&self, root: Page, key: &[u64]) -> Path {
        self.keys.specialised(
            #[inline(always)]
            |keys| {
                let (mut page, mut sought, mut turns, mut depth) = (root, keys.seek(key), 0, 0);
                loop {
                    let found = keys.search(page.keys(), &mut sought);
                    let (Ok(at) | Err(at)) = found;
                    if page.is_leaf() {
                        return Path {
                            turns: Turns(turns),
                            leaf: page,
                            at,
                            is_present: found.is_ok(),
                        };
                    }
                    turns |= (at as u64) << (depth * Turns::BITS);
                    (page, depth) = (page.child(at), depth + 1);
                }
            },
        )
    }

    /// A copy of `items` in the order of their keys.
    pub fn sorted<T: Copy>(&self, items: &[T], key_of: impl Fn(T) -> &'a [u64]) -> Vec<T> {
        self.keys.sorted(items, key_of)
    }

    /// The entries in key order, starting with the one at `index`. Getting there is O(log n).
    pub fn entries_from(self, index: usize) -> Entries<'a> {
        Entries { keys: self.keys, value: self.value, root: self.word(), index, place: None }
    }

    /// A tree of the same type with just these entries, whose keys ascend.
    pub fn of_sorted(
        self,
        heap: &mut Heap,
        entries: &[(&[u64], &[u64])],
    ) -> Result<Tree<'a>, Halt> {
        // Each page of one level, after the greatest key under it.
        let mut level = Vec::new();
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for run in entries.chunks(MAX_KEYS) {
            run.iter().flat_map(|entry| entry.0).for_each(|&word| keys.push(word));
            run.iter().flat_map(|entry| entry.1).for_each(|&word| values.push(word));
            level.push((run[run.len() - 1].0, self.leaf(heap, run.len(), &keys, &values)?.word()));
            keys.clear();
            values.clear();
        }
        while level.len() > 1 {
            for run in std::mem::take(&mut level).chunks(MAX_KEYS) {
                let (keys, children): (Vec<_>, Vec<_>) = run.iter().copied().unzip();
                let branch = self.branch(heap, &keys[..run.len() - 1].concat(), &children)?;
                level.push((keys[run.len() - 1], branch.word()));
            }
        }
        Ok(Tree { root: level.pop().map(|(_, root)| Page::at(root)), ..self })
    }

    #[inline(always)]
    pub fn inserted(self, heap: &mut Heap, key: &[u64], value: &[u64]) -> Result<Tree<'a>, Halt> {
        let Some(root) = self.root else {
            return Ok(Tree { root: Some(self.leaf(heap, 1, key, value)?), ..self });
        };
        let Path { turns, leaf, at, is_present } = self.search(root, key);
        let keys = match is_present {
            // A set stays as it is.
            true if value.is_empty() => return Ok(self),
            true => leaf.keys(),
            false => self.keys.inserted(heap, leaf.keys(), at, key)?,
        };
        let leaf = self.leaf_with(heap, leaf, keys, at, value)?;
        let mut root = self.graft(heap, root, turns, leaf, (!is_present).into())?;
        if root.keys().len() > MAX_KEYS {
            let (separator, halves) = self.split(heap, root)?;
            root = self.branch(heap, separator, &halves)?;
        }
        Ok(Tree { root: Some(root), ..self })
    }

    /// `page` with a new `leaf`, which has so many entries `added`, at the end of `turns`. The result
    /// may have one key too many, which its parent puts right.
    fn graft(
        &self,
        heap: &mut Heap,
        page: Page,
        turns: Turns,
        leaf: Page,
        added: usize,
    ) -> Result<Page, Halt> {
        if page.is_leaf() {
            return Ok(leaf);
        }
        let ((at, later), size) = (turns.split_first(), page.size() + added);
        let child = self.graft(heap, page.child(at), later, leaf, added)?;
        if child.keys().len() <= MAX_KEYS {
            return self.branch_with(heap, page, page.keys(), size, at, &[child.word()]);
        }
        let (separator, halves) = self.split(heap, child)?;
        let keys = self.keys.inserted(heap, page.keys(), at, separator)?;
        self.branch_with(heap, page, keys, size, at, &halves)
    }

    /// The two halves of a page, and the key that goes between them.
    fn split(&self, heap: &mut Heap, page: Page) -> Result<(&'a [u64], [u64; 2]), Halt> {
        let (count, middle) = (page.keys().len(), MAX_KEYS / 2);
        let run = |from, to| self.keys.run(page.keys(), from, to);
        let rest = run(middle + 1, count);
        let halves = if page.is_leaf() {
            let (left, right) = page.values(self.width()).split_at((middle + 1) * self.width());
            [
                self.leaf(heap, middle + 1, run(0, middle + 1), left)?,
                self.leaf(heap, count - middle - 1, rest, right)?,
            ]
        } else {
            let (left, right) = page.children().split_at(middle + 1);
            [self.branch(heap, run(0, middle), left)?, self.branch(heap, rest, right)?]
        };
        Ok((run(middle, middle + 1), halves.map(Page::word)))
    }

    pub fn removed(self, heap: &mut Heap, key: &[u64]) -> Result<Tree<'a>, Halt> {
        let Some(root) = self.root else { return Ok(self) };
        let path = self.search(root, key);
        if !path.is_present {
            return Ok(self);
        }
        let mut root = self.prune(heap, root, path.turns, path.at)?;
        while let Some(&mut [only]) = root.map(Page::children) {
            root = Some(Page::at(only));
        }
        Ok(Tree { root, ..self })
    }

    /// `page` without this `entry` of the leaf at the end of `turns`, unless that leaves nothing.
    fn prune(
        &self,
        heap: &mut Heap,
        page: Page,
        turns: Turns,
        entry: usize,
    ) -> Result<Option<Page>, Halt> {
        let ((at, later), size) = (turns.split_first(), page.size() - 1);
        if size == 0 {
            return Ok(None);
        }
        let page = if page.is_leaf() {
            let keys = self.keys.removed(heap, page.keys(), entry)?;
            self.leaf_with(heap, page, keys, entry, &[])?
        } else if let Some(child) = self.prune(heap, page.child(at), later, entry)? {
            self.branch_with(heap, page, page.keys(), size, at, &[child.word()])?
        } else {
            let keys = self.keys.removed(heap, page.keys(), at.saturating_sub(1))?;
            self.branch_with(heap, page, keys, size, at, &[])?
        };
        Ok(Some(page))
    }

    fn leaf(
        &self,
        heap: &mut Heap,
        count: usize,
        keys: &[u64],
        values: &[u64],
    ) -> Result<Page, Halt> {
        let keys = self.keys.gather(heap, count, keys)?;
        let leaf = Page::leaf(heap, keys, self.value)?;
        leaf.values(self.width()).copy_from_slice(values);
        Ok(leaf)
    }

    fn branch(&self, heap: &mut Heap, keys: &[u64], children: &[u64]) -> Result<Page, Halt> {
        let keys = self.keys.gather(heap, children.len() - 1, keys)?;
        let size = children.iter().map(|&child| len(child)).sum();
        let branch = Page::branch(heap, keys, size, self.value)?;
        branch.children().copy_from_slice(children);
        Ok(branch)
    }

    /// A leaf for `keys` with the values of `old`, except that `value` comes or one goes at `at`.
    #[inline(always)]
    fn leaf_with(
        &self,
        heap: &mut Heap,
        old: Page,
        keys: Keys,
        at: usize,
        value: &[u64],
    ) -> Result<Page, Halt> {
        let (new, width) = (Page::leaf(heap, keys, self.value)?, self.width());
        splice(new.values(width), old.values(width), at * width, value);
        Ok(new)
    }

    /// A branch for `keys` with the children of `old`, except for `children` in place of that at `at`.
    #[inline(always)]
    fn branch_with(
        &self,
        heap: &mut Heap,
        old: Page,
        keys: Keys,
        size: usize,
        at: usize,
        children: &[u64],
    ) -> Result<Page, Halt> {
        let new = Page::branch(heap, keys, size, self.value)?;
        splice(new.children(), old.children(), at, children);
        Ok(new)
    }
}

/// Fills `new` with what `old` has before `at`, then `middle`, then as much of the end of `old` as fits.
#[inline(always)]
fn splice(new: &mut [u64], old: &[u64], at: usize, middle: &[u64]) {
    let end = at + middle.len();
    if new.len() == old.len() {
        new.copy_from_slice(old);
    } else {
        let tail = new.len() - end;
        new[..at].copy_from_slice(&old[..at]);
        new[end..].copy_from_slice(&old[old.len() - tail..]);
    }
    copy_words(&mut new[at..end], middle);
}

/// Each key of a tree with its value, in key order.
pub struct Entries<'a> {
    keys: KeyType<'a>,
    value: &'a Layout,
    root: u64,
    index: usize,
    /// The leaf that the last entry came from, and the place after that entry.
    place: Option<(Page, usize)>,
}

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a [u64], &'a [u64]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (leaf, at) = match self.place {
            Some((leaf, at)) if at < leaf.size() => (leaf, at),
            _ if self.len() == 0 => return None,
            _ => Page::at(self.root).locate(self.index),
        };
        (self.place, self.index) = (Some((leaf, at + 1)), self.index + 1);
        Some((self.keys.key(leaf.keys(), at), leaf.value(at, self.value.words as usize)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = len(self.root).saturating_sub(self.index);
        (left, Some(left))
    }
}

impl ExactSizeIterator for Entries<'_> {}
