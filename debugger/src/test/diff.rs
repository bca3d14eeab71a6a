//! Where the two values of a failed `assertEqual` differ, if they are too long to see that at once.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// Values of one line and at most so many characters need no diff.
const SHORT: usize = 60;
/// Of a longer line, this many characters are shown.
const WIDTH: usize = 120;
const MAX_DEPTH: i32 = 8;
const CONTEXT: usize = 2;
const MAX_LINES: usize = 60;
/// After this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// The values, as they are written in the assertion's message.
pub struct Comparison<'a> {
    pub actual: &'a str,
    pub expected: &'a str,
}

impl Comparison<'_> {
    /// Nothing for another message, or for one whose values hold the words that should part them.
    pub fn of(message: &str) -> Option<Comparison<'_>> {
        let rest = message.strip_prefix("assertion failed: `")?.strip_suffix('`')?;
        let (rest, expected) = split_at_only(rest, "`, expected `")?;
        Some(Comparison { actual: split_at_only(rest, "` is `")?.1, expected })
    }

    pub fn diff(&self) -> Option<String> {
        let both = [self.expected, self.actual];
        let has_lines = both.iter().any(|it| it.contains('\n'));
        if self.expected == self.actual
            || !has_lines && both.iter().all(|it| it.chars().count() <= SHORT)
        {
            return None;
        }
        let [old, new] =
            if has_lines { both.map(|it| it.split('\n').collect()) } else { parts(both) };
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        let mut lines = Vec::new();
        for group in diff.grouped_ops(CONTEXT) {
            let unit = if has_lines { "line" } else { "part" };
            lines.push(format!("@ {unit} {}", group[0].new_range().start + 1));
            for operation in &group {
                let changed =
                    [old[operation.old_range()].first(), new[operation.new_range()].first()];
                let alike = match changed {
                    [Some(old), Some(new)] if old != new => {
                        old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count()
                    }
                    _ => 0,
                };
                lines.extend(
                    diff.iter_changes(operation)
                        .map(|change| line(change.tag(), change.value(), alike)),
                );
            }
        }
        if lines.len() > MAX_LINES {
            let more = format!("... {} more lines", lines.len() - MAX_LINES);
            lines.splice(MAX_LINES.., [more]);
        }
        Some(lines.join("\n"))
    }
}

/// Takes two values apart at their elements and fields, only as deep as it takes to fit each on a line.
fn parts(values: [&str; 2]) -> [Vec<&str>; 2] {
    let split = |depth| values.map(|value| split_down_to(value, depth));
    let fits =
        |parts: &[Vec<&str>; 2]| parts.iter().flatten().all(|it| it.chars().count() <= WIDTH);
    (1..MAX_DEPTH).map(split).find(fits).unwrap_or_else(|| split(MAX_DEPTH))
}

/// Splits at the commas that are inside at most so many brackets.
fn split_down_to(value: &str, deepest: i32) -> Vec<&str> {
    let (mut depth, mut start, mut parts) = (0, 0, Vec::new());
    for (at, character) in value.char_indices() {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        if depth <= deepest && value[at..].starts_with(", ") {
            parts.push(&value[start..at]);
            start = at + ", ".len();
        }
    }
    parts.push(&value[start..]);
    parts
}

fn split_at_only<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(separator).filter(|(before, _)| text.rfind(separator) == Some(before.len()))
}

/// A long line is cut down to what is around the character at `focus`.
fn line(tag: ChangeTag, text: &str, focus: usize) -> String {
    let length = text.chars().count();
    let start = focus.saturating_sub(WIDTH / 2).min(length.saturating_sub(WIDTH));
    let shown: String = text.chars().skip(start).take(WIDTH).collect();
    let [before, after] =
        [start > 0, start + WIDTH < length].map(|is_cut| if is_cut { "…" } else { "" });
    let is_changed = tag != ChangeTag::Equal;
    // Blanks at the end of a line cannot be seen.
    let end = if is_changed && after.is_empty() && text.ends_with(char::is_whitespace) {
        "⏎"
    } else {
        ""
    };
    format!("{tag} {before}{shown}{after}{end}")
}
