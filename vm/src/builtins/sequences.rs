//! `Array` and `Vector`. A vector can be read as an array, so what only reads is written once.

use crate::codec::{Fits, Give, Out, Words};
use crate::fault::Halt;
use crate::heap::{Array, Object, Text, Vector, copy_words};
use crate::layouts::Layouts;
use crate::machine::Call;
use crate::primitives;
use crate::value::{Value, equal};
use cove_lang::layout::{Layout, Shape};
use std::ops::Range;

primitives! { SEQUENCES, call;
    "Array.indexOf"(array: Array, element: Value) { index_of(call, array, element)? }
    "Array.slice"(array: Array, from: i64, to: i64) { slice(call, array, from, to)? }
    "Array.toVector"(array: Array) {
        let element = call.type_arg(0).ty;
        call.heap().vector_from(element, array)?
    }
    "isPlainOrder"(by: Object) {
        let version = call.machine.context.code.version();
        call.layouts.program.borrow_mut().is_plain_order(by.instance(), version)
    }

    "Vector.withCapacity"(capacity: usize) {
        let element = call.type_arg(0);
        call.heap().new_vector(element, capacity)?
    }
    "Vector.filled"(count: i64, value: Value) { filled(call, count, value)? }
    "Vector.indexOf"(vector: Array, element: Value) { index_of(call, vector, element)? }
    "Vector.slice"(vector: Array, from: i64, to: i64) { slice(call, vector, from, to)? }
    "Vector.remove"(vector: Vector, index: usize) { Removal { vector, element: call.type_arg(0), index } }
    "Vector.toArray"(vector: Vector) { call.machine.context.heap.share_as_array(vector, call.layouts)? }
    "Vector.freeze"(vector: Vector) { call.machine.context.heap.share_as_array(vector, call.layouts)? }

    "beginLoan"(vector: Vector) { (call.machine.context.heap.begin_loan(vector, call.layouts)?, vector.view().len()) }
    "endLoan"(vector: Vector, elements: Array) { call.heap().end_loan(vector, elements) }
    "pushAll"(target: Vector, items: Array) {
        let (element, length) = (call.type_arg(0), target.view().len());
        let added = items.elements(element.words as usize);
        call.heap().elements_to_write(target, element, length..length + items.len())?.copy_from_slice(added)
    }
}

/// `from..to`, made to lie within `0..length` and not to run backwards.
pub(super) fn clamp(from: i64, to: i64, length: usize) -> Range<usize> {
    let from = from.clamp(0, length as i64);
    from as usize..to.clamp(from, length as i64) as usize
}

fn slice(call: &mut Call, array: Array, from: i64, to: i64) -> Result<Array, Halt> {
    let (element, range) = (call.type_arg(0), clamp(from, to, array.len()));
    let width = element.words as usize;
    let words = &array.elements(width)[range.start * width..range.end * width];
    call.heap().new_array(element.ty, range.len(), words)
}

fn index_of(call: &Call, array: Array, wanted: Value) -> Result<Option<usize>, Halt> {
    let width = wanted.words.len();
    let words = array.elements(width);
    if let Shape::Int = wanted.layout.shape {
        return Ok(words.iter().position(|&word| word == wanted.words[0]));
    }
    if let Shape::String = wanted.layout.shape {
        let wanted = wanted.get::<Text>().bytes();
        // The first byte settles most of them without a call of `memcmp`.
        let is_wanted = |bytes: &[u8]| bytes.first() == wanted.first() && bytes == wanted;
        return Ok(words.chunks_exact(2).position(|text| is_wanted(Text::read(text).bytes())));
    }
    for index in 0..array.len() {
        if equal(call.layouts, Value { words: &words[index * width..][..width], ..wanted }, wanted)?
        {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn filled(call: &mut Call, count: i64, value: Value) -> Result<Vector, Halt> {
    let Ok(count) = usize::try_from(count) else {
        return Err(Halt::fault(format!(
            "`Vector.filled` cannot make a vector of `{count}` elements"
        )));
    };
    let vector = call.heap().new_vector(value.layout, count)?;
    let elements = call.heap().elements_to_write(vector, value.layout, 0..count)?;
    match value.words {
        zeros if zeros.iter().all(|&word| word == 0) => {}
        &[word] => elements.fill(word),
        words => {
            elements.chunks_exact_mut(words.len()).for_each(|element| copy_words(element, words))
        }
    }
    Ok(vector)
}

/// Gives the element at `index`, if there is one, and only then takes it out of the vector.
struct Removal<'a> {
    vector: Vector,
    element: &'a Layout,
    index: usize,
}

impl Fits for Removal<'_> {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        Option::<Words<()>>::fits(layouts, layout)
    }
}

impl Give for Removal<'_> {
    #[inline]
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        let Removal { vector, element, index } = self;
        let (length, width) = (vector.view().len(), element.words as usize);
        let Some(removed) = vector.view().element(index, width) else { return Ok(()) };
        Some(Words(removed)).give(out)?;
        out.heap.elements_to_write(vector, element, index..length)?.copy_within(width.., 0);
        out.heap.truncate(vector, element, length - 1)
    }
}
