//! Strings that code is likely to get wrong.

use super::integers::Integers;
use super::lengths::Lengths;
use super::random::{Deck, Random};
use super::{Case, Constants};
use Alphabet::*;

/// What a string is made of.
#[derive(Clone, Copy)]
enum Alphabet {
    Letters,
    /// So few that runs and repeats are common.
    TwoLetters,
    Digits,
    Blanks,
    /// Of URLs, HTML, JSON, CSV and paths.
    Punctuation,
    /// With the controls.
    Ascii,
    Edges,
    Unicode,
    /// The strings of the code under test, and those of its integers that may be characters.
    Literals,
}

/// Each as often as it should come.
#[rustfmt::skip]
const ALPHABETS: [Alphabet; 12] = [
    Letters, Letters, TwoLetters, Digits, Blanks, Punctuation, Punctuation, Ascii, Ascii, Edges,
    Unicode, Literals,
];

/// The ends of each length of UTF-8, the neighbours of the surrogates, blanks and line breaks beyond
/// ASCII, what is invisible or combines, and letters whose other case has another length.
const EDGES: &str = "\0\u{7f}\u{80}\u{7ff}\u{800}\u{ffff}\u{10000}\u{10ffff}\u{d7ff}\u{e000}\
    \u{85}\u{a0}\u{2028}\u{2029}\u{3000}\u{feff}\u{fffd}\u{200b}\u{200d}\u{202e}\u{301}\
    éßİıΣςǅﬁ\u{212a}٣語😀";

pub struct Strings {
    lengths: Lengths,
    numbers: Integers,
    edges: Deck<char>,
    constants: Deck<String>,
    /// Those of [`Literals`].
    pieces: Vec<String>,
}

impl Strings {
    pub fn new(constants: &Constants) -> Strings {
        let characters = constants.integers.iter().filter_map(|&it| u32::try_from(it).ok());
        let characters = characters.filter_map(char::from_u32).map(String::from);
        Strings {
            lengths: Lengths::new(constants),
            numbers: Integers::new(constants),
            edges: Deck::shuffled(EDGES.chars()),
            constants: Deck::stacked(constants.strings.iter().cloned()),
            pieces: constants.strings.iter().cloned().chain(characters).collect(),
        }
    }

    /// It has at most `room` characters, unless it is a constant.
    pub fn next(&mut self, case: &mut Case, room: usize) -> String {
        let special = match case.random.below(20) {
            0..3 => self.constants.deal(case.random),
            3..5 => self.beside_constant(case, room),
            5 => Some(self.numbers.next(case).to_string()),
            6..8 => case.random.one_of(&case.strings).cloned(),
            _ => None,
        };
        let text = special.unwrap_or_else(|| self.made_up(case, room));
        case.strings.push(text.clone());
        text
    }

    fn beside_constant(&mut self, case: &mut Case, room: usize) -> Option<String> {
        let constant = case.random.one_of(&self.pieces)?.clone();
        let other = self.made_up(case, room);
        Some(if case.random.one_in(2) { constant + &other } else { other + &constant })
    }

    fn made_up(&mut self, case: &mut Case, room: usize) -> String {
        let length = self.lengths.next(case).min(room);
        let (themed, random) = (case.themed(&ALPHABETS), &mut *case.random);
        let any = |random: &mut Random| ALPHABETS[random.below(ALPHABETS.len())];
        let only = themed.or_else(|| random.one_in(3).then(|| any(random)));
        let mut characters = Vec::new();
        while characters.len() < length {
            let alphabet = only.unwrap_or_else(|| any(random));
            match (alphabet, random.one_of(&self.pieces)) {
                (Literals, Some(piece)) => characters.extend(piece.chars()),
                _ => characters.extend(self.character(alphabet, random)),
            }
        }
        characters[..length].iter().collect()
    }

    /// `None` for a surrogate.
    fn character(&mut self, alphabet: Alphabet, random: &mut Random) -> Option<char> {
        let choices: &[u8] = match alphabet {
            Letters | Literals => b"abcdefghijklmnopqrstuvwxyzAEXZ",
            TwoLetters => b"ab",
            Digits => b"0123456789",
            Blanks => b"  \t\n\r",
            Punctuation => br#""'\/<>&;%+=?#:,.-_{}[]"#,
            Ascii => return Some((random.below(128) as u8).into()),
            Edges => return self.edges.deal(random),
            Unicode => {
                // Drawn evenly, nearly all would take four bytes.
                let limit = [0x800, 0x1_0000, 0x11_0000][random.below(3)];
                return char::from_u32(random.below(limit) as u32);
            }
        };
        random.one_of(choices).map(|&byte| byte.into())
    }
}
