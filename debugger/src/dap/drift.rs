//! Where the lines of a text are in another version of it. Lines are numbered from 1.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices_deadline};

/// Past this, more lines count as changed than really are, which is safe.
const TIME_TO_COMPARE: Duration = Duration::from_secs(2);

pub struct Drift {
    old: Vec<String>,
    new: Vec<String>,
    /// In order. Together they cover both texts.
    blocks: Vec<Block>,
}

/// Indices of old lines, and of those that they have become.
struct Block {
    is_kept: bool,
    old: Range<usize>,
    new: Range<usize>,
}

impl Drift {
    pub fn between(old: &str, new: &str) -> Drift {
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines().map(String::from)));
        let deadline = Some(Instant::now() + TIME_TO_COMPARE);
        let changes = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
        let blocks = changes.iter().map(|change| {
            let (tag, old, new) = change.as_tag_tuple();
            Block { is_kept: tag == DiffTag::Equal, old, new }
        });
        Drift { blocks: blocks.collect(), old, new }
    }

    /// Where these lines start now, if they are unchanged and still together.
    pub fn kept(&self, lines: RangeInclusive<usize>) -> Option<usize> {
        let block = self.block_of(*lines.start())?;
        (block.is_kept && *lines.end() <= block.old.end)
            .then(|| lines.start() - block.old.start + block.new.start)
    }

    /// What a line has become: itself if it is unchanged, moved or indented, and otherwise the one
    /// most like it among those that took its place. `None` if it is deleted.
    pub fn follow(&self, line: usize) -> Option<usize> {
        let block = self.block_of(line)?;
        let expected = line - 1 - block.old.start + block.new.start;
        if block.is_kept {
            return Some(expected + 1);
        }
        let text = self.old[line - 1].trim();
        let distance = |index: &usize| index.abs_diff(expected);
        let added = self.blocks.iter().filter(|it| !it.is_kept).flat_map(|it| it.new.clone());
        let moved = added.filter(|&index| self.new[index].trim() == text).min_by_key(distance);
        let likeness = |index: &usize| TextDiff::from_words(text, self.new[*index].trim()).ratio();
        let edited = || {
            let by_likeness = |a: &usize, b: &usize| likeness(a).total_cmp(&likeness(b));
            block.new.clone().max_by(|a, b| by_likeness(a, b).then(distance(b).cmp(&distance(a))))
        };
        Some(moved.or_else(edited)? + 1)
    }

    fn block_of(&self, line: usize) -> Option<&Block> {
        let index = line.checked_sub(1)?;
        self.blocks.iter().find(|block| block.old.contains(&index))
    }
}
