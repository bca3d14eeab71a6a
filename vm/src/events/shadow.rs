//! Shadows: what a value held before a write, so that the write can be told from one that changes nothing.
//!
//! Only vectors and cells are written after they are made. A shadow therefore keeps the value's own
//! words, and a shallow copy of each of those that the value reaches. A write is compared with the one
//! element that it replaces, and what two values share is never looked into.
//!
//! Invariants: a shadow is told of every write, and is a root. It holds addresses, so it is dropped
//! whenever the machine is put elsewhere.

use crate::heap::{Array, Cell, Kind, Object, Tracer, references_in};
use crate::inspect::{Comparison, View};
use crate::value::{Map, Parts, Value, may_hold_mutable};
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::Type;
use hashbrown::{HashMap, HashSet};

/// Strays are kept alive, so they are dropped once they outnumber the other objects by about this many.
const FEW_STRAYS: usize = 16;

#[derive(Default)]
pub(super) struct Shadow {
    value: Option<(Type, Vec<u64>)>,
    /// By serial, the mutable objects that the value reaches.
    objects: HashMap<u64, Contents>,
    /// The serials of those that it may no longer reach, since they lay in something that was replaced.
    /// Only a search of the whole value can tell, so that waits until one of them is written.
    strays: HashSet<u64>,
    /// The objects that have been searched for mutable ones since the last collection.
    searched: HashSet<u64>,
}

struct Contents {
    object: u64,
    ty: Type,
    /// The number of values in `words`.
    length: usize,
    words: Vec<u64>,
}

impl Shadow {
    #[inline(always)]
    pub fn has(&self, serial: u64) -> bool {
        self.objects.contains_key(&serial)
    }

    /// Takes another value, and tells whether it differs from the last.
    #[inline]
    pub fn replace(&mut self, view: View, new: Option<Value>) -> bool {
        if let (Some((ty, words)), Some(new)) = (&mut self.value, new)
            && *ty == new.layout.ty
            && (new.layout.references.is_empty() || words == new.words)
        {
            let is_change = words != new.words;
            crate::heap::copy_words(words, new.words);
            return is_change;
        }
        let old =
            std::mem::replace(&mut self.value, new.map(|it| (it.layout.ty, it.words.to_vec())));
        let old = old.as_ref().map(|(ty, words)| Value { layout: view.layouts.get(*ty), words });
        self.exchange(view, old, new)
    }

    /// Takes note of a write to an object, at `index` or else at its end. Tells whether that has changed
    /// the value.
    pub fn note_write(&mut self, view: View, serial: u64, index: Option<usize>) -> bool {
        let Some(contents) = self.objects.get_mut(&serial) else { return false };
        let (layout, object) = (view.layouts.get(contents.ty), Object::at(contents.object));
        let ((length, now), width) = (values_of(view, object), layout.words as usize);
        let index = index.unwrap_or(length.max(contents.length).saturating_sub(1));
        if index >= length.max(contents.length) {
            return false;
        }
        let (has_old, has_new) = (length <= contents.length, length >= contents.length);
        let new = has_new.then(|| Value { layout, words: &now[index * width..][..width] });
        let replaced = index * width..(index + usize::from(has_old)) * width;
        let old: Vec<_> = contents
            .words
            .splice(replaced, new.map_or(&[][..], |it| it.words).iter().copied())
            .collect();
        contents.length = length;
        // Reaching an object does not depend on what is written to it.
        let was_stray = self.strays.contains(&serial);
        let is_change = self.exchange(view, has_old.then_some(Value { layout, words: &old }), new);
        if was_stray {
            self.drop_strays(view);
        }
        is_change && self.has(serial)
    }

    /// Somewhere in the value, `new` has taken the place of `old`. Tells whether they differ.
    fn exchange(&mut self, view: View, old: Option<Value>, new: Option<Value>) -> bool {
        let (mut kept, (lost, gained)) = (HashSet::new(), unshared_parts(view, old, new));
        for new in gained {
            search(view, new.layout, new.words, |object| {
                kept.insert(object.word()) && self.adopt(view, object)
            });
        }
        for old in lost {
            search(view, old.layout, old.words, |object| {
                kept.insert(object.word()) && self.disown(object)
            });
        }
        if self.strays.len() > FEW_STRAYS + self.objects.len() / 2 {
            self.drop_strays(view);
        }
        match (old, new) {
            (Some(old), Some(new)) => !Comparison::new(view).are_same(old, new),
            _ => old.is_some() != new.is_some(),
        }
    }

    /// Copies an object if it is mutable. Tells whether what it refers to has yet to be searched.
    fn adopt(&mut self, view: View, object: Object) -> bool {
        let Some(serial) = object.serial() else { return self.searched.insert(object.word()) };
        let is_new = !self.objects.contains_key(&serial);
        if is_new {
            let (length, words) = values_of(view, object);
            let contents =
                Contents { object: object.word(), ty: object.ty(), length, words: words.to_vec() };
            self.objects.insert(serial, contents);
        }
        is_new || self.strays.remove(&serial)
    }

    /// Notes that the value may no longer reach an object. Tells whether that is news.
    fn disown(&mut self, object: Object) -> bool {
        self.searched.remove(&object.word());
        object.serial().is_none_or(|serial| self.strays.insert(serial))
    }

    fn drop_strays(&mut self, view: View) {
        let mut reached = HashSet::new();
        if let Some((ty, words)) = &self.value {
            search(view, view.layouts.get(*ty), words, |object| reached.insert(object.word()));
        }
        self.objects.retain(|_, contents| reached.contains(&contents.object));
        self.searched = reached;
        self.strays.clear();
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        self.searched.clear();
        self.value.iter_mut().for_each(|(ty, words)| tracer.root_value(*ty, words));
        for contents in self.objects.values_mut() {
            tracer.root(&mut contents.object);
            tracer.root_value(contents.ty, &mut contents.words);
        }
    }
}

/// The parts of each value that could reach a mutable object, less those that the two plainly share.
fn unshared_parts<'a>(
    view: View<'a>,
    old: Option<Value<'a>>,
    new: Option<Value<'a>>,
) -> (Vec<Value<'a>>, Vec<Value<'a>>) {
    let (mut lost, mut gained, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    let (layouts, mut next) = (view.layouts, Some((old, new)));
    while let Some((old, new)) = next {
        let [old, new] = [old, new].map(|it| it.filter(|it| may_hold_mutable(layouts, it.layout)));
        match old.zip(new).filter(|(old, new)| old.layout.ty == new.layout.ty) {
            Some((old, new)) if old.words == new.words => {}
            Some((old, new)) if let Shape::Map(..) = old.layout.shape => {
                pending.extend(Map::of(layouts, old).values_that_may_differ(Map::of(layouts, new)));
            }
            Some((old, new)) if has_like_parts(old, new) => {
                pending.extend(
                    Parts::of(layouts, old).map(Some).zip(Parts::of(layouts, new).map(Some)),
                );
            }
            _ => {
                lost.extend(old);
                gained.extend(new);
            }
        }
        next = pending.pop();
    }
    (lost, gained)
}

/// Whether two values of one type are structs, or the same case of an enum.
fn has_like_parts(a: Value, b: Value) -> bool {
    match a.layout.shape {
        Shape::Enum(_) => a.words[0] == b.words[0],
        ref shape => matches!(shape, Shape::Struct(_)),
    }
}

/// How many values an object holds, and their words.
fn values_of(view: View<'_>, object: Object) -> (usize, &[u64]) {
    match object.kind() {
        Kind::Cell => (1, view.contents(Cell(object)).words),
        kind => {
            let length = if kind == Kind::Vector { Array(object).len() } else { 0 };
            (length, object.values(view.layouts.get(object.ty()).words as usize))
        }
    }
}

/// Shows `enter` the objects through which some values could reach a mutable one. It says whether to go on
/// through each.
fn search(view: View, layout: &Layout, values: &[u64], mut enter: impl FnMut(Object) -> bool) {
    if !may_hold_mutable(view.layouts, layout) {
        return;
    }
    let mut pending: Vec<u64> = references_in(layout, values).collect();
    while let Some(object) = pending.pop().map(Object::at) {
        let layout = view.layouts.get(object.ty());
        let leads_on = object.kind() != Kind::Buffer && may_hold_mutable(view.layouts, layout);
        let is_entered = (leads_on || object.serial().is_some()) && enter(object);
        if !(is_entered && leads_on) {
            continue;
        } else if let Some(map) = Map::of_version(view.layouts, object) {
            pending.extend(map.unordered().iter().flat_map(|entry| references_in(layout, entry.1)));
        } else {
            pending.extend(&*object.children());
            pending.extend(references_in(layout, values_of(view, object).1));
        }
    }
}
