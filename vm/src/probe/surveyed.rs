//! A table of what has been worked out for some instructions, each for one edition of the mask.

/// By cell id, for as many cells as have had an entry.
pub(super) struct Surveyed<T>(Vec<Entry<T>>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Entry<T> {
    /// The edition that it holds for, or zero, which no edition is.
    pub edition: u64,
    pub finding: T,
}

impl<T> Default for Surveyed<T> {
    fn default() -> Surveyed<T> {
        Surveyed(Vec::new())
    }
}

impl<T: Copy> Surveyed<T> {
    pub fn set(&mut self, id: u32, edition: u64, finding: T) {
        self.0.resize(self.0.len().max(id as usize + 1), Entry { edition: 0, finding });
        self.0[id as usize] = Entry { edition, finding };
    }

    /// It means nothing unless its edition is the mask's.
    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&Entry<T>> {
        self.0.get(id as usize)
    }
}
