//! What has been worked out for some instructions, each for one generation of the mask.

/// By instruction id, for as many instructions as have had an entry.
pub(super) struct Cache<T>(Vec<Entry<T>>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Entry<T> {
    /// The generation that it holds for, or zero, which no generation is.
    pub generation: u64,
    pub value: T,
}

impl<T> Default for Cache<T> {
    fn default() -> Cache<T> {
        Cache(Vec::new())
    }
}

impl<T: Copy> Cache<T> {
    pub fn set(&mut self, id: u32, generation: u64, value: T) {
        self.0.resize(self.0.len().max(id as usize + 1), Entry { generation: 0, value });
        self.0[id as usize] = Entry { generation, value };
    }

    /// It means nothing unless its generation is the mask's.
    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&Entry<T>> {
        self.0.get(id as usize)
    }
}
