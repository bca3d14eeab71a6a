//! The part of a source that ariadne is shown.
//!
//! ariadne prints lines whole and as they are, and ends them at more characters than we do. So it
//! gets a copy that holds only the marked lines, clipped and made printable, at their own numbers.

use super::printable;
use crate::source::{Sources, Span};
use ariadne::Color;
use std::ops::Range;
use std::path::Path;

/// A line is clipped if it has more bytes than this.
const LONG_LINE: usize = 240;
/// How many bytes of a clipped line are kept on either side of where its first mark starts.
const REACH: usize = 60;

pub struct Mark {
    pub span: Span,
    pub text: String,
    pub colour: Color,
}

pub struct Excerpt {
    pub source: ariadne::Source,
    /// In source order, each with the characters of `source` that it covers.
    pub marks: Vec<(Range<usize>, Mark)>,
    /// `name:line:column` of the mark that was given first.
    place: String,
}

impl Excerpt {
    /// The marks, of which there is at least one, are all in one source. A mark over several lines
    /// is drawn on the first.
    pub fn new(sources: &Sources, mut marks: Vec<Mark>, links_from: Option<&Path>) -> Excerpt {
        let first = marks[0].span;
        let source = &sources[first.source];
        marks.sort_by_key(|mark| mark.span);
        let (mut copy, mut placed) = (String::new(), Vec::new());
        let (mut line, mut kept, mut copy_start) = (0, 0..0, 0);
        for mark in marks {
            let number = source.line(mark.span.start) as usize;
            if number != line {
                copy += &"\n".repeat(number - line - 1);
                let whole = line_around(&source.text, mark.span.start as usize);
                kept = clip(&source.text, whole.clone(), mark.span.start as usize);
                copy += if kept.start > whole.start { "…" } else { "" };
                copy_start = copy.chars().count();
                copy += &printable(&source.text[kept.clone()]);
                // The space is there to be pointed at by a mark at the end of the line.
                copy += if kept.end < whole.end { "…\n" } else { " \n" };
                line = number;
            }
            let position = |offset: u32| {
                let end = (offset as usize).clamp(kept.start, kept.end);
                copy_start + source.text[kept.start..end].chars().count()
            };
            let start = position(mark.span.start);
            placed.push((start..position(mark.span.end).max(start + 1), mark));
        }
        let place = links_from.map_or_else(|| sources.place(first), |it| sources.link(first, it));
        let place = printable(&place).replace('\n', " ");
        Excerpt { source: copy.into(), marks: placed, place }
    }

    /// The name that ariadne knows an excerpt by. It would count columns in the clipped copy, so
    /// [`Excerpt::with_place`] puts the true place where it wrote its own.
    pub fn placeholder(index: usize) -> String {
        format!("\0{index}")
    }

    pub fn with_place(drawn: &str, excerpts: &[Excerpt]) -> String {
        let replaced = drawn.split_once('\0').and_then(|(before, rest)| {
            let (place, after) = rest.split_once(' ')?;
            let index: usize = place.split(':').next()?.parse().ok()?;
            Some(format!("{before}{} {after}", excerpts[index].place))
        });
        replaced.unwrap_or_else(|| drawn.into())
    }
}

fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    start..text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}

fn clip(text: &str, line: Range<usize>, offset: usize) -> Range<usize> {
    if line.len() <= LONG_LINE {
        return line;
    }
    let start = text.floor_char_boundary(offset.saturating_sub(REACH)).max(line.start);
    start..text.ceil_char_boundary(offset + REACH).min(line.end)
}
