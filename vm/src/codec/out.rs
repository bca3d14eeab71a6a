//! Where a value that is being given is written.

use super::Give;
use crate::fault::Halt;
use crate::heap::Heap;
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::Type;

/// The words start as zeros.
pub struct Out<'a> {
    pub(crate) heap: &'a mut Heap,
    pub(crate) layouts: &'a Layouts,
    pub(crate) layout: &'a Layout,
    pub(crate) words: &'a mut [u64],
}

impl Out<'_> {
    /// Writes a field or a payload.
    #[inline(always)]
    fn part(&mut self, ty: Type, offset: u32, value: impl Give) -> Result<(), Halt> {
        let layout = self.layouts.get(ty);
        let words = &mut self.words[offset as usize..][..layout.words as usize];
        value.give(&mut Out { heap: self.heap, layouts: self.layouts, layout, words })
    }

    /// Writes a field of a struct.
    #[inline]
    pub(crate) fn field(&mut self, index: usize, value: impl Give) -> Result<(), Halt> {
        let Shape::Struct(record) = &self.layout.shape else { return Err(self.misfit()) };
        let field = record.fields.get(index).ok_or_else(|| self.misfit())?;
        self.part(field.ty, field.offset, value)
    }

    /// Chooses a case of an enum, and writes one value of its payload.
    #[inline(always)]
    pub(crate) fn payload(
        &mut self,
        case: usize,
        index: usize,
        value: impl Give,
    ) -> Result<(), Halt> {
        let Shape::Enum(choice) = &self.layout.shape else { return Err(self.misfit()) };
        let payload = choice.cases.get(case).and_then(|case| case.payload.get(index));
        let payload = payload.ok_or_else(|| self.misfit())?;
        self.words[0] = case as u64;
        self.part(payload.ty, payload.offset, value)
    }

    /// Writes a new array.
    pub(crate) fn elements(&mut self, items: Vec<impl Give>) -> Result<(), Halt> {
        let Shape::Array(element) = self.layout.shape else { return Err(self.misfit()) };
        let layout = self.layouts.get(element);
        let (array, width) = (self.heap.blank_array(layout, items.len())?, layout.words as usize);
        for (index, item) in items.into_iter().enumerate() {
            let words = &mut array.elements_mut(width)[index * width..][..width];
            item.give(&mut Out { heap: self.heap, layouts: self.layouts, layout, words })?;
        }
        self.words[0] = array.0.word();
        Ok(())
    }

    #[cold]
    pub(crate) fn misfit(&self) -> Halt {
        Halt::fault(format!("an answer does not fit its declared type `{}`", self.layout.name))
    }
}
