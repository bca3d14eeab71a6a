//! Strings: a buffer, and a range of its bytes.
//!
//! A slice shares its buffer. A string that ends where its buffer's used bytes do can grow in place,
//! because no other string can see past that point; this makes `s = "{s}x"` amortised O(1).
//!
//! Invariant: the bytes that a `String` covers never change, and are UTF-8. Only a `Bytes` may hold a
//! [`Text`] that is not, and it is checked on the way out.

use super::{Heap, Kind, Object, bounds};
use crate::fault::Halt;
use cove_lang::types::Type;
use std::cmp::Ordering;
use std::ops::Range;

/// Set in the header while all of a buffer is ASCII.
const ASCII: u64 = 1 << 16;
/// Set in a buffer made by an evaluation without effects, which may grow only its own.
const SCRATCH: u64 = 1 << 17;

/// Lengths and offsets take half a word each.
const MOST_BYTES: usize = u32::MAX as usize - 7;

/// After the header come the used length and the capacity, in one word, and then the bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer(pub(super) Object);

impl Buffer {
    const HEAD: usize = 2;

    pub(super) fn words_for(capacity: usize) -> usize {
        Buffer::HEAD + capacity.div_ceil(8)
    }

    fn start(object: Object, capacity: usize, flags: u64) -> Buffer {
        object.set(0, object.get(0) | ASCII | flags);
        Buffer(object).set_sizes(0, capacity);
        Buffer(object)
    }

    #[inline]
    pub(super) fn set_sizes(self, used: usize, capacity: usize) {
        self.0.set(1, (capacity as u64) << 32 | used as u64);
    }

    /// For the collector, which moves the strings that cover these bytes too.
    pub(super) fn move_down(self, bytes: Range<usize>, to: usize) {
        assert!(to <= bytes.start && bytes.end <= self.used());
        // SAFETY: both lie within the bytes in use.
        unsafe { self.byte_pointer(to).copy_from(self.byte_pointer(bytes.start), bytes.len()) }
    }

    #[inline]
    pub(super) fn used(self) -> usize {
        self.0.of_kind(&[Kind::Buffer]).get(1) as u32 as usize
    }

    #[inline]
    pub(super) fn capacity(self) -> usize {
        (self.0.get(1) >> 32) as usize
    }

    pub(super) fn size(self) -> usize {
        Buffer::words_for(self.capacity())
    }

    #[inline]
    fn byte_pointer(self, offset: usize) -> *mut u8 {
        (self.0.word() as *mut u8).wrapping_add(8 * Buffer::HEAD + offset)
    }

    #[inline]
    fn extend(self, bytes: &[u8]) {
        assert!(bytes.len() <= self.capacity() - self.used());
        bounds::check(self.byte_pointer(self.used()), bytes.len());
        // SAFETY: there is room, and nothing refers to the bytes past those in use.
        unsafe {
            self.byte_pointer(self.used()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        self.0.set(1, self.0.get(1) + bytes.len() as u64);
        if !bytes.is_ascii() {
            self.0.set(0, self.0.get(0) & !ASCII);
        }
    }

    fn whole(self) -> Text {
        Text { buffer: self, range: self.used() as u64 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Text {
    buffer: Buffer,
    /// The start in the high half, the length in the low.
    range: u64,
}

impl Text {
    #[inline]
    pub fn from_words([buffer, range]: [u64; 2]) -> Text {
        Text { buffer: Buffer(Object::at(buffer)), range }
    }

    /// The string at the start of `words`.
    #[inline]
    pub fn read(words: &[u64]) -> Text {
        Text::from_words([words[0], words[1]])
    }

    #[inline]
    pub fn words(self) -> [u64; 2] {
        [self.buffer.0.word(), self.range]
    }

    #[inline]
    fn start(self) -> usize {
        (self.range >> 32) as usize
    }

    /// The bytes of its buffer that it covers.
    pub(super) fn in_buffer(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    pub(super) fn moved_down(self, bytes: usize) -> Text {
        Text { range: self.range - ((bytes as u64) << 32), ..self }
    }

    /// In bytes.
    #[inline]
    pub fn len(self) -> usize {
        self.range as u32 as usize
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn bytes<'a>(self) -> &'a [u8] {
        debug_assert!(self.start() + self.len() <= self.buffer.used());
        // SAFETY: a range lies within the bytes in use.
        unsafe { std::slice::from_raw_parts(self.buffer.byte_pointer(self.start()), self.len()) }
    }

    #[inline]
    pub fn as_str<'a>(self) -> &'a str {
        // SAFETY: the module's invariant.
        unsafe { std::str::from_utf8_unchecked(self.bytes()) }
    }

    /// The eight bytes before offset `end`, as a big-endian number. Any of them that come before this
    /// string mean nothing.
    #[inline]
    pub(crate) fn word_before(self, end: usize) -> u64 {
        assert!(end <= self.len());
        let start = self.buffer.byte_pointer(self.start() + end).wrapping_sub(8);
        // SAFETY: the bytes of a buffer follow its head, which is longer than a word.
        u64::from_be_bytes(unsafe { start.cast::<[u8; 8]>().read() })
    }

    /// How it compares with `other`, if their lengths and first eight bytes settle that.
    #[inline(always)]
    pub(crate) fn order_by_prefix(self, other: Text) -> Option<Ordering> {
        let shared = self.len().min(other.len());
        let count = shared.min(8);
        let start = |text: Text| text.word_before(count).unbounded_shl(64 - 8 * count as u32);
        let (a, b) = (start(self), start(other));
        (a != b || shared <= 8).then(|| (a, self.len()).cmp(&(b, other.len())))
    }

    /// O(1), and true only if the whole buffer is ASCII: then a byte is a character.
    #[inline]
    pub fn is_known_ascii(self) -> bool {
        self.buffer.0.get(0) & ASCII != 0
    }

    /// The bytes `from..to`, which must lie between characters.
    #[inline]
    pub fn slice(self, from: usize, to: usize) -> Text {
        assert!(from <= to && to <= self.len());
        Text { range: ((self.start() + from) as u64) << 32 | (to - from) as u64, ..self }
    }

    /// The same bytes as `part`, which is borrowed from this string.
    #[inline]
    pub fn part(self, part: &str) -> Text {
        let from = part.as_ptr().addr() - self.bytes().as_ptr().addr();
        self.slice(from, from + part.len())
    }
}

impl Heap {
    #[inline]
    pub fn new_text(&mut self, text: &str) -> Result<Text, Halt> {
        match *text.as_bytes() {
            [] => Ok(self.ascii.slice(0, 0)),
            [byte] => Ok(self.ascii.slice(byte.into(), usize::from(byte) + 1)),
            _ => {
                let buffer = self.new_buffer(text.len())?;
                buffer.extend(text.as_bytes());
                Ok(buffer.whole())
            }
        }
    }

    /// An empty string that can grow to `capacity` bytes in place.
    pub fn text_with_capacity(&mut self, capacity: usize) -> Result<Text, Halt> {
        Ok(self.new_buffer(capacity)?.whole())
    }

    /// `text` followed by `more`.
    #[inline]
    pub fn append(&mut self, text: Text, more: &[u8]) -> Result<Text, Halt> {
        let buffer = text.buffer;
        let is_last = text.start() + text.len() == buffer.used();
        let is_ours = self.seal == 0 || buffer.0.get(0) & SCRATCH != 0;
        if is_last && is_ours && more.len() <= buffer.capacity() - buffer.used() {
            if self.old.has(buffer.0.word()) {
                let (first, end) = (buffer.used() / 8, (buffer.used() + more.len()).div_ceil(8));
                self.open(buffer.0.words(0, Buffer::HEAD));
                self.open(buffer.0.words(Buffer::HEAD + first, end - first));
            }
            buffer.extend(more);
            return Ok(Text { range: text.range + more.len() as u64, ..text });
        }
        // What has been appended to once is likely to be appended to again.
        let spare = if is_last { text.len() } else { 0 };
        let grown = self.new_buffer(text.len() + more.len() + spare)?;
        grown.extend(text.bytes());
        grown.extend(more);
        Ok(grown.whole())
    }

    pub(crate) fn immortal_text(&mut self, bytes: &[u8]) -> Text {
        let object =
            self.allocate_immortal(Kind::Buffer, Type::UNIT, Buffer::words_for(bytes.len()));
        let buffer = Buffer::start(object, bytes.len(), 0);
        buffer.extend(bytes);
        buffer.whole()
    }

    #[inline]
    fn new_buffer(&mut self, capacity: usize) -> Result<Buffer, Halt> {
        self.check_room(if capacity > MOST_BYTES { usize::MAX } else { capacity })?;
        let object = self.allocate(Kind::Buffer, Type::UNIT, Buffer::words_for(capacity))?;
        Ok(Buffer::start(
            object,
            capacity.next_multiple_of(8),
            if self.seal == 0 { 0 } else { SCRATCH },
        ))
    }
}
