//! Maps against `BTreeMap`, on seeded runs of random changes.

use super::{Entry, Map};
use crate::heap::{Heap, Text};
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::types::{Builtin, Type};
use cove_lang::{Library, Program};
use fastrand::Rng;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A Rust type that orders as some Cove type does.
trait Key: Ord + Clone + std::fmt::Debug {
    fn ty(program: &mut Program) -> Type;
    fn write(&self, heap: &mut Heap) -> Vec<u64>;
    fn read(words: &[u64]) -> Self;
}

impl Key for i64 {
    fn ty(_: &mut Program) -> Type {
        Type::INT
    }

    fn write(&self, _: &mut Heap) -> Vec<u64> {
        vec![*self as u64]
    }

    fn read(words: &[u64]) -> i64 {
        words[0] as i64
    }
}

impl Key for String {
    fn ty(_: &mut Program) -> Type {
        Type::STRING
    }

    /// A slice from the middle of a buffer, so that bytes around it would be noticed in a hint.
    fn write(&self, heap: &mut Heap) -> Vec<u64> {
        let buffer = heap.new_text(&format!("<{self}>")).unwrap();
        buffer.slice(1, buffer.len() - 1).words().into()
    }

    fn read(words: &[u64]) -> String {
        Text::read(words).as_str().into()
    }
}

impl<A: Key> Key for (A, i64) {
    fn ty(program: &mut Program) -> Type {
        let first = A::ty(program);
        program.types.builtin(Builtin::MapEntry, &[first, Type::INT])
    }

    fn write(&self, heap: &mut Heap) -> Vec<u64> {
        [self.0.write(heap), self.1.write(heap)].concat()
    }

    fn read(words: &[u64]) -> (A, i64) {
        let (first, second) = words.split_at(words.len() - 1);
        (A::read(first), i64::read(second))
    }
}

impl Key for Option<i64> {
    fn ty(program: &mut Program) -> Type {
        program.types.builtin(Builtin::Option, &[Type::INT])
    }

    fn write(&self, _: &mut Heap) -> Vec<u64> {
        vec![self.is_some().into(), self.unwrap_or(0) as u64]
    }

    fn read(words: &[u64]) -> Option<i64> {
        (words[0] == 1).then_some(words[1] as i64)
    }
}

/// It declares the types of the keys.
fn prelude() -> Library {
    let files =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../stdlib/builtin")).unwrap();
    Library::new(files.map(Result::unwrap).map(|file| {
        let name = format!("builtin/{}", file.file_name().display());
        (&*name.leak(), &*std::fs::read_to_string(file.path()).unwrap().leak())
    }))
}

type Model<K> = BTreeMap<K, u64>;

/// Grows a map, churns it and empties it, twice. Now and then it asks for the order, or changes the map
/// only to drop the result. Earlier versions are checked at the end, to show that no later
/// change reached them.
fn agrees_with_the_model<K: Key>(random_key: impl Fn(&mut Rng) -> K) {
    let mut program = Program::new(prelude());
    let key_type = K::ty(&mut program);
    let map_type = program.types.builtin(Builtin::Map, &[key_type, Type::INT]);
    let layouts = Layouts::new(Rc::new(RefCell::new(program)));
    let (heap, rng) = (&mut Heap::new(false, None).unwrap(), &mut Rng::with_seed(7));
    let mut map = Map::of(&layouts, Value { layout: layouts.get(map_type), words: &[0] });
    let (mut model, mut versions) = (Model::new(), Vec::new());
    let hot = random_key(rng);

    // Each phase has its share of insertions, and of steps that are out of the ordinary.
    for (insert_percent, oddity) in [(90, 0), (50, 2), (5, 30), (90, 30), (50, 0), (5, 2)] {
        for step in 0..4000 {
            let mut key = if step % 4 == 0 { hot.clone() } else { random_key(rng) };
            if rng.u8(0..100) < insert_percent {
                let words = key.write(heap);
                map = map.inserted(heap, &words, &[step]).unwrap();
                model.insert(key, step);
            } else {
                if let Some((present, _)) = model.range(&key..).next().filter(|_| step % 8 != 1) {
                    key = present.clone();
                }
                let words = key.write(heap);
                map = map.removed(heap, &words).unwrap();
                model.remove(&key);
            }
            let probe = random_key(rng);
            let words = probe.write(heap);
            assert_eq!(map.look_up(heap, &words), model.get(&probe).map(std::slice::from_ref));
            if step % 5 == 0 {
                // This uses the slot that has just been found.
                map = map.inserted(heap, &words, &[step]).unwrap().removed(heap, &words).unwrap();
                model.remove(&probe);
            }
            assert_eq!(map.len(), model.len());
            match rng.u32(0..300) {
                odd if odd >= 3 * oddity => {}
                odd if odd % 3 == 0 => {
                    let dropped = map.inserted(heap, &words, &[!0]).unwrap();
                    assert_eq!(dropped.get(&words), Some(&[!0][..]));
                }
                odd => {
                    // An evaluation without effects gets the same answers.
                    heap.seal = u64::from(odd == 1) * (step + 1);
                    let first = map.ordered(heap).unwrap().entry_at(0).map(read);
                    assert_eq!(first, model.first_key_value().map(|(key, &it)| (key.clone(), it)));
                    heap.seal = 0;
                }
            }
            if step % 400 < 2 {
                versions.push((map, model.clone()));
            }
        }
        if insert_percent == 50 {
            let words: Vec<_> =
                model.iter().map(|(key, &value)| (key.write(heap), [value])).collect();
            let entries: Vec<_> = words.iter().map(|(key, value)| (&key[..], &value[..])).collect();
            map = map.with_only(heap, &entries).unwrap().unwrap();
            assert!(map.with_only(heap, &[&entries, &entries[..1]].concat()).unwrap().is_none());
        }
    }

    versions.windows(2).for_each(|pair| check_differences(&pair[0], &pair[1]));
    for (map, model) in versions.into_iter().rev() {
        check_entries(heap, map, &model);
        let tree = map.ordered(heap).unwrap();
        assert!(tree.entries_from(0).map(read).eq(model));
    }
}

fn read<K: Key>((key, value): Entry) -> (K, u64) {
    (K::read(key), value[0])
}

fn check_entries<K: Key>(heap: &mut Heap, map: Map, model: &Model<K>) {
    assert_eq!(map.entries_from(0).map(read).collect::<Vec<_>>(), Vec::from_iter(model.clone()));
    for (index, (key, &value)) in model.iter().enumerate() {
        assert_eq!(map.get(&key.write(heap)), Some(&[value][..]));
        assert_eq!(map.entry_at(index).map(read), Some((key.clone(), value)));
    }
    assert!(map.entry_at(model.len()).is_none());
}

fn check_differences<'a, K: Key>((a, old): &(Map<'a>, Model<K>), (b, new): &(Map<'a>, Model<K>)) {
    let suspects: BTreeSet<_> = a.keys_that_may_differ(*b).into_iter().map(K::read).collect();
    for key in old.keys().chain(new.keys()) {
        assert!(old.get(key) == new.get(key) || suspects.contains(key), "{key:?} was missed");
    }
}

/// Has NULs, prefixes of one another, and common prefixes both shorter and longer than a hint.
fn awkward_text(rng: &mut Rng) -> String {
    let prefix =
        rng.choice(["", "id", "seven__", "eight___", "a prefix that is far longer than a hint"]);
    let tail = (0..rng.usize(0..11)).map(|_| rng.choice(['\0', 'a', 'a', 'a', 'é']).unwrap());
    prefix.unwrap().chars().chain(tail).collect()
}

#[test]
fn int_keys() {
    agrees_with_the_model(|rng| {
        rng.i64(-3000..3000).saturating_mul(if rng.bool() { 1 } else { 1 << 52 })
    });
}

#[test]
fn string_keys() {
    agrees_with_the_model(awkward_text);
}

#[test]
fn struct_keys_whose_first_fields_tie() {
    agrees_with_the_model(|rng| (rng.i64(-20..20), rng.i64(-99..99)));
    agrees_with_the_model(|rng| (awkward_text(rng), rng.i64(0..9)));
}

#[test]
fn pairs_of_numbers_around_what_fits_in_a_hint() {
    let near = |rng: &mut Rng| {
        let edge: i64 = rng.choice([0, 1 << 19, 1 << 23, 1 << 40, 1 << 50, i64::MAX]).unwrap();
        (if rng.bool() { edge } else { -edge }).saturating_add(rng.i64(-3..=3))
    };
    agrees_with_the_model(|rng| (near(rng), near(rng)));
    agrees_with_the_model(|rng| ((near(rng), near(rng)), rng.i64(0..3)));
}

#[test]
fn enum_keys_which_have_no_hint() {
    agrees_with_the_model(|rng| Some(rng.i64(-9..3000)).filter(|&number| number > 0));
}
