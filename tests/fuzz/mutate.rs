//! Two ways to damage a text.

use fastrand::Rng;

/// Cuts and copies runs of characters, and drops in `fragments`. This tries a parser.
pub fn scramble(text: &str, fragments: &[&str], random: &mut Rng) -> String {
    let mut text = text.to_string();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let reach = 1 << random.u32(..6);
        let end = text.floor_char_boundary(start + random.usize(..=reach));
        match random.u32(..12) {
            0 => text.truncate(start),
            1 => text = text.split_off(start),
            2..5 => text.replace_range(start..end, ""),
            5 | 6 => text.insert_str(start, &text.clone()[start..end]),
            _ => text.insert_str(start, random.choice(fragments).unwrap()),
        }
    }
    text
}

/// Swaps words for others, the text's own or from `words`, and moves whole lines. Most results still
/// parse, so this tries what comes after a parser.
pub fn reword(text: &str, words: &[&str], random: &mut Rng) -> String {
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let own: Vec<_> = text.split(|it| !is_word(it)).filter(|word| !word.is_empty()).collect();
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    for _ in 0..random.usize(1..3) {
        let (here, there) = (random.usize(..lines.len()), random.usize(..lines.len()));
        let line = lines[here].clone();
        let old = line.split(|it| !is_word(it)).filter(|word| !word.is_empty());
        match (random.u32(..8), random.choice(old.collect::<Vec<_>>())) {
            (0, _) => lines[here].clear(),
            (1, _) => lines.insert(there, line),
            (2, _) | (_, None) => lines.swap(here, there),
            (way, Some(old)) => {
                let is_alike = |new: &&&str| class(new) == class(old);
                let alike: Vec<_> = own.iter().filter(is_alike).copied().collect();
                let new = random.choice(if way < 5 || alike.is_empty() { words } else { &alike });
                let start = old.as_ptr().addr() - line.as_ptr().addr();
                lines[here].replace_range(start..start + old.len(), new.unwrap());
            }
        }
    }
    lines.join("\n")
}

/// Tells numbers, types and other names apart.
fn class(word: &str) -> (bool, bool) {
    (word.as_bytes()[0].is_ascii_digit(), word.as_bytes()[0].is_ascii_uppercase())
}
