//! `String`, by bytes; and `Bytes`, which is a cell that holds a string that need not be UTF-8.

use crate::fault::Halt;
use crate::heap::{Array, Cell, Heap, Text};
use crate::primitives;
use cove_lang::types::Type;

/// Stands for a number that is not a byte, because it is never part of UTF-8.
const NOT_A_BYTE: u8 = 0xFF;

primitives! { BYTES, call;
    "String.decodeAt"(text: &str, offset: usize) {
        text.get(offset..).and_then(|rest| rest.chars().next()).map(u64::from)
    }
    "String.plainUntil"(text: Text, offset: usize) {
        let rest = text.bytes().get(offset..).unwrap_or_default();
        text.len() - rest.len() + plain_length(rest)
    }
    "String.sliceBytes"(text: Text, from: i64, to: i64) {
        let part = text.as_str().get(from as usize..to as usize);
        part.map(|part| text.part(part)).ok_or_else(|| slice_problem(text.as_str(), from, to))
    }
    "String.toUtf8"(text: Text) {
        let array = call.machine.context.heap.blank_array(call.layouts.get(Type::INT), text.len())?;
        array.elements_mut(1).iter_mut().zip(text.bytes()).for_each(|(word, &byte)| *word = byte.into());
        array
    }
    "String.fromCodePoint"(point: i64) {
        match u32::try_from(point).ok().and_then(char::from_u32) {
            Some(character) => Ok(call.heap().new_text(character.encode_utf8(&mut [0; 4]))?),
            None if (0xD800..=0xDFFF).contains(&point) => {
                Err(format!("`{point}` is a surrogate half, which is not a character on its own"))
            }
            None => Err(format!("`{point}` is not a Unicode code point")),
        }
    }
    "String.fromUtf8"(numbers: Array) {
        String::from_utf8(to_bytes(numbers)).map_err(|error| {
            let at = error.utf8_error().valid_up_to();
            match numbers.elements(1)[at] as i64 {
                0..=255 => format!("these bytes are not UTF-8 from offset {at}"),
                value => format!("`{value}` at offset {at} is not a byte, so these bytes are not UTF-8"),
            }
        })
    }
    "String.fromUtf8Lossy"(numbers: Array) { call.heap().new_text(&String::from_utf8_lossy(&to_bytes(numbers)))? }

    "Bytes.withCapacity"(capacity: usize) {
        let text = call.heap().text_with_capacity(capacity)?;
        call.heap().new_cell(Type::STRING, &text.words())?
    }
    "Bytes.length"(bytes: Cell) { written(bytes).len() }
    "Bytes.append"(bytes: Cell, text: Text) { append(call.heap(), bytes, text.bytes())? }
    "Bytes.appendByte"(bytes: Cell, value: i64) {
        let Ok(byte) = u8::try_from(value) else {
            return Err(Halt::fault(format!("`runStore`'s value is `{value}`, and a byte is 0 to 255")));
        };
        append(call.heap(), bytes, &[byte])?
    }
    "Bytes.text"(bytes: Cell) {
        let text = written(bytes);
        if !text.is_known_ascii() && str::from_utf8(text.bytes()).is_err() {
            return Err(Halt::fault("this string's bytes are not valid UTF-8"));
        }
        text
    }
}

/// How many bytes come before the first that a JSON string must escape.
fn plain_length(bytes: &[u8]) -> usize {
    const BLOCK: usize = 16;
    let is_plain = |&byte: &u8| (byte != b'"') & (byte != b'\\') & (byte >= b' ');
    // A block has no branch in it, so it is tested all at once.
    let is_all_plain = |block: &&[u8; BLOCK]| block.iter().fold(true, |all, it| all & is_plain(it));
    let skipped = BLOCK * bytes.as_chunks().0.iter().take_while(is_all_plain).count();
    skipped + bytes[skipped..].iter().take_while(|it| is_plain(it)).count()
}

/// Why `from..to` is not a slice of `text`.
#[cold]
fn slice_problem(text: &str, from: i64, to: i64) -> String {
    let (ends, length) = ([("from", from), ("to", to)], text.len());
    if let Some((name, offset)) =
        ends.iter().find(|(_, offset)| !(0..=length as i64).contains(offset))
    {
        return format!(
            "`{name}` is `{offset}`, and a byte offset into this string is 0 to {length}"
        );
    }
    if from > to {
        return format!("`from` is `{from}` and `to` is `{to}`, so this range runs backwards");
    }
    let (name, offset) = if text.is_char_boundary(from as usize) { ends[1] } else { ends[0] };
    format!("`{name}` is `{offset}`, which is inside a character rather than at the start of one")
}

fn to_bytes(numbers: Array) -> Vec<u8> {
    numbers.elements(1).iter().map(|&number| u8::try_from(number).unwrap_or(NOT_A_BYTE)).collect()
}

fn written(bytes: Cell) -> Text {
    Text::read(bytes.value(2))
}

#[inline]
fn append(heap: &mut Heap, bytes: Cell, more: &[u8]) -> Result<(), Halt> {
    if heap.is_sealed(bytes.serial()) {
        return Err(Halt::effect("change a `StringBuilder`"));
    }
    let text = heap.append(written(bytes), more)?;
    bytes.set_value(heap, &text.words());
    Ok(())
}
