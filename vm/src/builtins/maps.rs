//! `Map` and `Set`.

use crate::codec::Words;
use crate::fault::Halt;
use crate::heap::Array;
use crate::machine::Call;
use crate::primitives;
use crate::value::{Tree, Value, check_key, order, render, tree_len};
use cove_lang::layout::{Layout, Shape};

const MAP_KEY: &str = "map key";
const SET_ELEMENT: &str = "set element";

primitives! { MAPS, call;
    "Map.of"(entries: Array) { gather(call, entries, MAP_KEY, "key")? }
    "Map.get"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.get(call.heap(), key.words).map(Words) }
    "Map.contains"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.get(call.heap(), key.words).is_some() }
    "Map.length"(map: Value) { tree_len(map) }
    "Map.keys"(map: Value) { list(call, map, |key, _| [key, &[]])? }
    "Map.values"(map: Value) { list(call, map, |_, value| [value, &[]])? }
    "Map.inserted"(map: Value, key: Value, value: Value) {
        keyed(call, map, key, MAP_KEY)?.inserted(call.heap(), key.words, value.words)?
    }
    "Map.removed"(map: Value, key: Value) { keyed(call, map, key, MAP_KEY)?.removed(call.heap(), key.words)? }
    "entriesOf"(map: Value) { list(call, map, |key, value| [key, value])? }

    "Set.of"(items: Array) { gather(call, items, SET_ELEMENT, "element")? }
    "Set.contains"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.get(call.heap(), element.words).is_some()
    }
    "Set.length"(set: Value) { tree_len(set) }
    "Set.toArray"(set: Value) { list(call, set, |element, _| [element, &[]])? }
    "Set.inserted"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.inserted(call.heap(), element.words, &[])?
    }
    "Set.removed"(set: Value, element: Value) {
        keyed(call, set, element, SET_ELEMENT)?.removed(call.heap(), element.words)?
    }
}

/// The tree, once `key` has been found fit to be used on it.
#[inline(always)]
fn keyed<'a>(call: &Call<'a>, tree: Value, key: Value, role: &str) -> Result<Tree<'a>, Halt> {
    check_key(call.layouts, key, &call.signature.name, role)?;
    Ok(Tree::of(call.layouts, tree))
}

/// The tree of `items`, each of which is the words of a key and then those of its value.
fn gather<'a>(call: &mut Call<'a>, items: Array, role: &str, noun: &str) -> Result<Tree<'a>, Halt> {
    let (layouts, signature, layout) = (call.layouts, call.signature, call.type_arg(0));
    let width = signature.type_args.iter().map(|part| part.words as usize).sum();
    let key = |words| Value { layout, words };
    let mut entries: Vec<_> = (0..items.len())
        .filter_map(|index| Some(items.element(index, width)?.split_at(layout.words as usize)))
        .collect();
    entries.iter().try_for_each(|entry| check_key(layouts, key(entry.0), &signature.name, role))?;
    entries.sort_by(|a, b| order(layouts, key(a.0), key(b.0)));
    if let Some(pair) =
        entries.windows(2).find(|pair| order(layouts, key(pair[0].0), key(pair[1].0)).is_eq())
    {
        let mut message = format!("`{}` was given the {noun} `", signature.name);
        render(layouts, key(pair[0].0), &mut message)?;
        return Err(Halt::fault(message + "` more than once"));
    }
    Tree::of(layouts, Value { layout: &signature.result, words: &[0] })
        .of_sorted(call.heap(), &entries)
}

/// An array with an element for each entry, whose words are the two runs that `pick` gives.
fn list<'a>(
    call: &mut Call<'a>,
    tree: Value,
    pick: impl Fn(&'a [u64], &'a [u64]) -> [&'a [u64]; 2],
) -> Result<Array, Halt> {
    let (entries, element) = (Tree::of(call.layouts, tree).entries(), result_element(call));
    let array = call.heap().blank_array(element, entries.len())?;
    let mut unfilled = array.elements_mut(element.words as usize).iter_mut();
    for (key, value) in entries {
        for run in pick(key.words, value.words) {
            run.iter().zip(&mut unfilled).for_each(|(word, slot)| *slot = *word);
        }
    }
    Ok(array)
}

fn result_element<'a>(call: &Call<'a>) -> &'a Layout {
    match call.signature.result.shape {
        Shape::Array(element) => call.layouts.get(element),
        _ => unreachable!("`{}` is declared to give an array", call.signature.name),
    }
}
