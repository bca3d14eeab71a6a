//! Where the lines of a text are in another version of it. Lines are numbered from 1.
//!
//! Lines are matched by the rules that the session follows statements by.

use std::ops::{Range, RangeInclusive};

use cove_lang::{Likeness, follow, runs};

/// The lines that two texts share. Each run of them is its indices in the old, and its first in the new.
pub struct Drift(Vec<(Range<usize>, usize)>);

impl Drift {
    pub fn between(old: &str, new: &str) -> Drift {
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        let shared = runs(&old, &new).into_iter().filter(|&(_, _, is_equal)| is_equal);
        Drift(shared.map(|(old, new, _)| (old, new.start)).collect())
    }

    /// Where these lines start now, if they are unchanged and still together.
    pub fn kept(&self, lines: RangeInclusive<usize>) -> Option<usize> {
        let first = lines.start().checked_sub(1)?;
        let (old, new) = self.0.iter().find(|(old, _)| old.contains(&first))?;
        (*lines.end() <= old.end).then(|| lines.start() - old.start + new)
    }
}

/// What a line has become, though it may have been edited or moved. `None` if it is gone.
pub fn follow_line(old: &str, new: &str, line: usize) -> Option<usize> {
    if old == new {
        return Some(line);
    }
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines().map(str::trim)));
    let index = line.checked_sub(1).filter(|&index| index < old.len())?;
    let (index, likeness) = follow(&old, &new, index);
    (likeness != Likeness::Next).then_some(index + 1)
}
