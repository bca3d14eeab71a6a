//! Random choices that a seed repeats, on any platform.

/// The 64-bit FNV-1a hash of a test's name.
pub fn default_seed(name: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        cove_vm::split_mix(&mut self.0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// `None` if there are no choices.
    pub fn one_of<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        (!choices.is_empty()).then(|| &choices[self.below(choices.len())])
    }
}

/// Choices that are dealt like cards: each comes once before any comes twice. With few draws, that
/// misses far fewer of them than dice would.
pub struct Deck<T> {
    cards: Vec<T>,
    dealt: usize,
    is_shuffled: bool,
}

impl<T: Clone> Deck<T> {
    pub fn shuffled(cards: impl IntoIterator<Item = T>) -> Deck<T> {
        Deck { is_shuffled: true, ..Deck::stacked(cards) }
    }

    /// One that is dealt in this order the first time through.
    pub fn stacked(cards: impl IntoIterator<Item = T>) -> Deck<T> {
        Deck { cards: cards.into_iter().collect(), dealt: 0, is_shuffled: false }
    }

    /// `None` if it has no cards.
    pub fn deal(&mut self, random: &mut Random) -> Option<T> {
        if self.dealt == self.cards.len() {
            (self.dealt, self.is_shuffled) = (0, true);
        }
        let rest = &mut self.cards[self.dealt..];
        if self.is_shuffled && !rest.is_empty() {
            rest.swap(0, random.below(rest.len()));
        }
        let card = rest.first()?.clone();
        self.dealt += 1;
        Some(card)
    }
}
