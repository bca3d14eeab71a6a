//! A text as the editor has it, and the way between its positions and the compiler's offsets.
//!
//! The editor counts UTF-16 units, and ends a line at CR, LF or both. The compiler counts the bytes
//! of a text that has no byte-order mark and no CRLF.

use cove_lang::source::Span;
use lsp_types::{Position, Range};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Text {
    raw: String,
    lines: Vec<Line>,
}

#[derive(Clone, Copy)]
struct Line {
    /// In the raw text.
    start: usize,
    /// How many bytes before that the compiler does not see.
    dropped: usize,
}

impl Text {
    pub fn new(raw: String) -> Text {
        let (bytes, mut line) = (raw.as_bytes(), Line { start: 0, dropped: 0 });
        let mut lines = vec![line];
        line.dropped = raw.len() - without_mark(&raw).len();
        for at in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            if bytes[at..].starts_with(b"\r\n") {
                line.dropped += 1;
            } else {
                lines.push(Line { start: at + 1, ..line });
            }
        }
        Text { raw, lines }
    }

    /// An editor that opens a file does not show its byte-order mark, nor count it.
    pub fn of_file(raw: &str) -> Text {
        Text::new(without_mark(raw).into())
    }

    pub fn raw(&self) -> &str {
        &self.raw
    }

    pub fn line_break(&self) -> &'static str {
        if self.raw.contains("\r\n") { "\r\n" } else { "\n" }
    }

    pub fn edited(&self, Range { start, end }: Range, new: &str) -> Text {
        let [(_, start), (_, end)] = [start.min(end), start.max(end)].map(|it| self.locate(it));
        Text::new([&self.raw[..start], new, &self.raw[end..]].concat())
    }

    /// The line of a position, and its byte in the raw text. One that is too far is brought back.
    fn locate(&self, position: Position) -> (Line, usize) {
        let Some(&line) = self.lines.get(position.line as usize) else {
            return (self.lines[self.lines.len() - 1], self.raw.len());
        };
        let mut units = 0;
        let is_past = |character: char| {
            units += character.len_utf16();
            matches!(character, '\r' | '\n') || units > position.character as usize
        };
        (line, self.raw[line.start..].find(is_past).map_or(self.raw.len(), |at| line.start + at))
    }

    /// How many bytes of a line itself the compiler does not see.
    fn mark_in(&self, line: Line) -> usize {
        if line.start == 0 { self.raw.len() - without_mark(&self.raw).len() } else { 0 }
    }

    pub fn offset(&self, position: Position) -> u32 {
        let (line, byte) = self.locate(position);
        byte.saturating_sub(line.dropped + self.mark_in(line)) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let index = self.lines.partition_point(|it| it.start - it.dropped <= offset as usize) - 1;
        let line = self.lines[index];
        let byte =
            self.raw.floor_char_boundary(offset as usize + line.dropped + self.mark_in(line));
        Position::new(index as u32, self.raw[line.start..byte].encode_utf16().count() as u32)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}
