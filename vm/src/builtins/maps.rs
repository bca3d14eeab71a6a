//! `Map` and `Set`.

use crate::codec::Words;
use crate::fault::Halt;
use crate::heap::{Array, copy_words};
use crate::machine::Call;
use crate::primitives;
use crate::value::{Entry, Map, Value, check_key, map_len, render};
use cove_lang::layout::{Layout, Shape};

const MAP_KEY: &str = "map key";
const SET_ELEMENT: &str = "set element";

/// A `for` loop takes few entries at first, in case it stops early, and more each time.
const BATCH_SIZES: (usize, usize) = (8, 256);

primitives! { MAPS, call;
    "Map.of"(entries: Array) { gather(call, entries, MAP_KEY, "key")? }
    "Map.get"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.look_up(call.heap(), key.words).map(Words) }
    "Map.contains"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.look_up(call.heap(), key.words).is_some() }
    "Map.length"(map: Value) { map_len(map) }
    "Map.keys"(map: Value) { list(call, map, |(key, _)| (key, &[]))? }
    "Map.values"(map: Value) { list(call, map, |(_, value)| (value, &[]))? }
    "Map.inserted"(map: Value, key: Value, value: Value) {
        keyed(call, map, key, MAP_KEY)?.inserted(call.heap(), key.words, value.words)?
    }
    "Map.removed"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.removed(call.heap(), key.words)? }
    "batchOf"(collection: Value, start: usize) { batch(call, collection, start)? }

    "Set.of"(items: Array) { gather(call, items, SET_ELEMENT, "element")? }
    "Set.contains"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.look_up(call.heap(), element.words).is_some()
    }
    "Set.length"(set: Value) { map_len(set) }
    "Set.toArray"(set: Value) { list(call, set, |entry| entry)? }
    "Set.inserted"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.inserted(call.heap(), element.words, &[])?
    }
    "Set.removed"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.removed(call.heap(), element.words)?
    }
}

/// The map, once `key` has been found fit to be used on it.
#[inline(always)]
fn keyed<'a>(call: &mut Call<'a>, map: Value, key: Value, role: &str) -> Result<Map<'a>, Halt> {
    check_key(call.layouts, key, &call.signature.name, role)?;
    if let Shape::Map(..) | Shape::Set(_) = key.layout.shape {
        // Otherwise it would be sorted each time that it is compared.
        Map::of(call.layouts, key).ordered(call.heap())?;
    }
    Ok(Map::of(call.layouts, map))
}

/// The map of `items`, each of which is the words of a key and then those of its value.
fn gather<'a>(call: &mut Call<'a>, items: Array, role: &str, noun: &str) -> Result<Map<'a>, Halt> {
    let (layouts, signature, layout) = (call.layouts, call.signature, call.type_arg(0));
    let width = signature.type_args.iter().map(|part| part.words as usize).sum();
    let key = |words| Value { layout, words };
    let entries: Vec<_> = (0..items.len())
        .filter_map(|index| Some(items.element(index, width)?.split_at(layout.words as usize)))
        .collect();
    entries.iter().try_for_each(|entry| check_key(layouts, key(entry.0), &signature.name, role))?;
    let empty = Map::of(layouts, Value { layout: &signature.result, words: &[0] });
    if let Some(map) = empty.with_only(call.heap(), &entries)? {
        return Ok(map);
    }
    let mut message = format!("`{}` was given the {noun} `", signature.name);
    empty.repeated_key(&entries).map(|key| render(layouts, key, &mut message)).transpose()?;
    Err(Halt::fault(message + "` more than once"))
}

/// An array with an element for each entry, whose words are the two runs that `pick` gives.
fn list<'a>(
    call: &mut Call<'a>,
    map: Value,
    pick: impl Fn(Entry<'a>) -> Entry<'a>,
) -> Result<Array, Halt> {
    let map = Map::of(call.layouts, map).ordered(call.heap())?;
    array_of(call, result_element(call), map.len(), map.entries_from(0).map(pick))
}

/// Some entries from `start` on, how many they are, and where the next batch starts or else zero.
fn batch(call: &mut Call, collection: Value, start: usize) -> Result<(Array, usize, usize), Halt> {
    let map = Map::of(call.layouts, collection);
    let (tree, left) = (map.ordered(call.heap())?, map.len().saturating_sub(start));
    // An evaluation without effects cannot leave the map its tree, and should make that only once.
    let most =
        if map.is_ordered() { (3 * start).clamp(BATCH_SIZES.0, BATCH_SIZES.1) } else { left };
    let count = left.min(most);
    let items = array_of(call, call.type_arg(1), count, tree.entries_from(start))?;
    Ok((items, count, if count < left { start + count } else { 0 }))
}

fn array_of<'a>(
    call: &mut Call,
    element: &Layout,
    count: usize,
    entries: impl Iterator<Item = Entry<'a>>,
) -> Result<Array, Halt> {
    let (array, width) = (call.heap().blank_array(element, count)?, element.words as usize);
    for (room, (key, value)) in
        array.elements_mut(width).chunks_exact_mut(width.max(1)).zip(entries)
    {
        copy_words(room, key);
        copy_words(&mut room[key.len()..], value);
    }
    Ok(array)
}

fn result_element<'a>(call: &Call<'a>) -> &'a Layout {
    match call.signature.result.shape {
        Shape::Array(element) => call.layouts.get(element),
        _ => unreachable!("`{}` is declared to give an array", call.signature.name),
    }
}
