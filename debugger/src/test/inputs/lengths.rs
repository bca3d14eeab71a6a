//! The lengths of strings and arrays.

use super::random::Deck;
use super::{Case, Constants};

/// A constant that is larger is not tried as a length.
const LARGEST_CONSTANT: i64 = 4096;

pub struct Lengths {
    past_powers_of_two: Deck<usize>,
    near_constants: Deck<usize>,
}

impl Lengths {
    pub fn new(constants: &Constants) -> Lengths {
        let plausible = constants.integers.iter().filter(|it| (3..=LARGEST_CONSTANT).contains(it));
        let near = plausible.map(|&it| it as usize).flat_map(|it| [it, it + 1, it - 1]);
        Lengths {
            past_powers_of_two: Deck::shuffled((6..=10).flat_map(|it| [1 << it, (1 << it) + 1])),
            near_constants: Deck::stacked(near),
        }
    }

    pub fn next(&mut self, Case { random, size, .. }: &mut Case) -> usize {
        let unusual = match random.below(20) {
            0..3 => Some(random.below(4)),
            3..5 => Some(random.below(4 * *size + 1)),
            5..7 => self.near_constants.deal(random),
            // Only once the short inputs have had their chance to fail.
            7..9 if *size > 25 => self.past_powers_of_two.deal(random),
            _ => None,
        };
        unusual.unwrap_or_else(|| random.below(*size + 1))
    }
}
