//! Integers that code is likely to get wrong.

use super::random::Deck;
use super::{Case, Constants};
use Style::*;

#[derive(Clone, Copy)]
enum Style {
    /// No larger than the case's size.
    Small,
    /// Where a machine word of some width, or the digits of a `Float`, run out.
    Edge,
    NearPowerOfTwo,
    /// Of a width that is drawn evenly.
    Wide,
    Constant,
    NearConstant,
    /// One that this case has already, or its neighbour.
    Repeat,
}

/// Each as often as it should come.
#[rustfmt::skip]
const STYLES: [Style; 20] = [
    Small, Small, Small, Small, Edge, Edge, Edge, Edge, Edge, NearPowerOfTwo, NearPowerOfTwo,
    NearPowerOfTwo, Wide, Wide, Wide, Constant, Constant, Constant, NearConstant, NearConstant,
];

#[rustfmt::skip]
const EDGES: [i64; 25] = [
    0, 1, -1, 2, 127, 128, -128, -129, 255, 256, 65_535, 65_536,
    (1 << 31) - 1, 1 << 31, -(1 << 31), -(1 << 31) - 1, (1 << 32) - 1, 1 << 32,
    1 << 53, (1 << 53) + 1, -(1 << 53) - 1, i64::MAX - 1, i64::MAX, i64::MIN + 1, i64::MIN,
];

pub struct Integers {
    styles: Deck<Style>,
    edges: Deck<i64>,
    exponents: Deck<u32>,
    constants: Deck<i64>,
    near_constants: Deck<i64>,
}

impl Integers {
    pub fn new(constants: &Constants) -> Integers {
        let constants = || constants.integers.iter().copied().filter(|it| !EDGES.contains(it));
        let near = |it: i64| [it.wrapping_add(1), it.wrapping_sub(1), it.wrapping_neg()];
        Integers {
            styles: Deck::shuffled(STYLES),
            edges: Deck::shuffled(EDGES),
            exponents: Deck::shuffled(1..63),
            constants: Deck::stacked(constants()),
            near_constants: Deck::stacked(constants().flat_map(near)),
        }
    }

    pub fn next(&mut self, case: &mut Case) -> i64 {
        let style = match !case.integers.is_empty() && case.random.one_in(10) {
            true => Some(Repeat),
            false => case.themed(&STYLES).or_else(|| self.styles.deal(case.random)),
        };
        let number = style.and_then(|style| self.in_style(style, case));
        let number = number.unwrap_or_else(|| small(case));
        case.integers.push(number);
        number
    }

    /// `None` if there is none such.
    fn in_style(&mut self, style: Style, case: &mut Case) -> Option<i64> {
        let random = &mut *case.random;
        let step = [0, 0, 1, -1][random.below(4)];
        match style {
            Small => Some(small(case)),
            Edge => self.edges.deal(random),
            NearPowerOfTwo => {
                let sign = if random.one_in(4) { -1 } else { 1 };
                Some(sign * (1 << self.exponents.deal(random)?) + step)
            }
            Wide => Some(random.next().cast_signed() >> random.below(64)),
            Constant => self.constants.deal(random),
            NearConstant => self.near_constants.deal(random),
            Repeat => Some(random.one_of(&case.integers)?.wrapping_add(step)),
        }
    }
}

fn small(case: &mut Case) -> i64 {
    case.random.below(2 * case.size + 1) as i64 - case.size as i64
}
