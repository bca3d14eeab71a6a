//! `String`, by characters.
//!
//! Every piece of a string shares its buffer.

use super::sequences::clamp;
use crate::fault::Halt;
use crate::heap::{Array, Heap, Text};
use crate::machine::Call;
use crate::primitives;
use cove_lang::types::Type;
use memchr::{memchr, memchr_iter, memmem};

primitives! { STRINGS, call;
    "String.length"(text: Text) { call.heap().position_in(text, text.len()) }
    "String.chars"(text: Text) {
        let (length, characters) = (call.heap().position_in(text, text.len()), text.as_str().char_indices());
        array_of(call, length, characters.map(|(at, it)| text.slice(at, at + it.len_utf8())))?
    }
    "String.words"(text: Text) {
        let mut edges = word_edges(text.bytes());
        let words = std::iter::from_fn(|| Some(text.slice(edges.next()?, edges.next().unwrap_or(text.len()))));
        array_of(call, count_words(text.bytes()), words)?
    }
    "String.split"(text: Text, separator: &str) {
        if separator.is_empty() {
            return Err(Halt::fault("`String.split` cannot use an empty `separator`"));
        }
        array_of(call, occurrences(text, separator) + 1, split(text, separator))?
    }
    "String.join"(separator: &str, parts: Array) {
        let parts = || parts.elements(2).chunks_exact(2).map(Text::read);
        let bytes = parts().map(|part| part.len() + separator.len()).sum::<usize>();
        join(call.heap(), bytes.saturating_sub(separator.len()), parts(), separator)?
    }
    "String.slice"(text: Text, from: i64, to: i64) { call.heap().characters(text, clamp(from, to, text.len())) }
    "String.trim"(text: Text) { text.part(text.as_str().trim()) }
    "String.contains"(text: Text, wanted: &str) { find(text, wanted).is_some() }
    "String.startsWith"(text: &str, prefix: &str) { text.starts_with(prefix) }
    "String.endsWith"(text: &str, suffix: &str) { text.ends_with(suffix) }
    "String.indexOf"(text: Text, wanted: &str) { find(text, wanted).map(|at| call.heap().position_in(text, at)) }
    "String.replace"(text: Text, old: &str, new: &str) {
        if old.is_empty() {
            return Err(Halt::fault("`String.replace` cannot use an empty `old`"));
        }
        match occurrences(text, old) {
            0 => text,
            count => join(call.heap(), text.len() - count * old.len() + count * new.len(), split(text, old), new)?,
        }
    }
    "String.toUpper"(text: Text) { recase(call.heap(), text, u8::is_ascii_lowercase, str::to_uppercase)? }
    "String.toLower"(text: Text) { recase(call.heap(), text, u8::is_ascii_uppercase, str::to_lowercase)? }
}

/// Counts the ends of words, which unlike splitting takes no branches.
fn count_words(bytes: &[u8]) -> usize {
    let Some(last) = bytes.last() else { return 0 };
    let is_end =
        |(byte, next): (&u8, &u8)| !byte.is_ascii_whitespace() & next.is_ascii_whitespace();
    let ends: u32 = bytes.iter().zip(&bytes[1..]).map(|pair| u32::from(is_end(pair))).sum();
    ends as usize + usize::from(!last.is_ascii_whitespace())
}

/// Where each word starts and ends, but for an end at the end of the text. They are found 64 bytes at a
/// time, since a branch on each byte would be mispredicted at each word.
fn word_edges(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let (mut blocks, mut start, mut edges, mut before) = (bytes.chunks(64).enumerate(), 0, 0u64, 0);
    std::iter::from_fn(move || {
        while edges == 0 {
            let (index, block) = blocks.next()?;
            let in_words = word_bits(block);
            (start, edges, before) =
                (64 * index, in_words ^ (in_words << 1 | before), in_words >> 63);
        }
        let edge = start + edges.trailing_zeros() as usize;
        edges &= edges - 1;
        Some(edge)
    })
}

/// A bit for each of up to 64 bytes, which is set unless that is white space.
fn word_bits(block: &[u8]) -> u64 {
    let mut flags = [0; 64];
    flags
        .iter_mut()
        .zip(block)
        .for_each(|(flag, byte)| *flag = u8::from(!byte.is_ascii_whitespace()));
    // The multiplication gathers the low bits of eight bytes in the top one.
    let gathered =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gathered(eight))
}

fn find(text: Text, wanted: &str) -> Option<usize> {
    match *wanted.as_bytes() {
        [byte] => memchr(byte, text.bytes()),
        _ => memmem::find(text.bytes(), wanted.as_bytes()),
    }
}

fn occurrences(text: Text, separator: &str) -> usize {
    match *separator.as_bytes() {
        [byte] => memchr_iter(byte, text.bytes()).count(),
        _ => split(text, separator).count() - 1,
    }
}

/// The parts around each `separator`, which is not empty.
fn split(text: Text, separator: &str) -> impl Iterator<Item = Text> {
    let (mut unread, finder) =
        (Some(text), (separator.len() > 1).then(|| memmem::Finder::new(separator)));
    std::iter::from_fn(move || {
        let rest = unread.take()?;
        let found =
            finder.as_ref().map_or_else(|| find(rest, separator), |it| it.find(rest.bytes()));
        let Some(at) = found else { return Some(rest) };
        unread = Some(rest.slice(at + separator.len(), rest.len()));
        Some(rest.slice(0, at))
    })
}

/// `parts` with `separator` between them, which comes to so many `bytes`.
fn join(
    heap: &mut Heap,
    bytes: usize,
    parts: impl Iterator<Item = Text>,
    separator: &str,
) -> Result<Text, Halt> {
    let mut joined = heap.text_with_capacity(bytes)?;
    for (index, part) in parts.enumerate() {
        if index > 0 && !separator.is_empty() {
            joined = heap.append(joined, separator.as_bytes())?;
        }
        joined = heap.append(joined, part.bytes())?;
    }
    Ok(joined)
}

/// `convert(text)`. ASCII text with no letter that `changes` is left as it is.
fn recase(
    heap: &mut Heap,
    text: Text,
    changes: impl Fn(&u8) -> bool,
    convert: fn(&str) -> String,
) -> Result<Text, Halt> {
    let is_unchanged = text.bytes().iter().all(|byte| byte.is_ascii() && !changes(byte));
    if is_unchanged { Ok(text) } else { heap.new_text(&convert(text.as_str())) }
}

fn array_of(
    call: &mut Call,
    count: usize,
    parts: impl Iterator<Item = Text>,
) -> Result<Array, Halt> {
    let array = call.machine.context.heap.blank_array(call.layouts.get(Type::STRING), count)?;
    for (element, part) in array.elements_mut(2).chunks_exact_mut(2).zip(parts) {
        element.copy_from_slice(&part.words());
    }
    Ok(array)
}
