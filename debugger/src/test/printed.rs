//! What a test prints, which is kept in case it fails.

use std::cell::RefCell;
use std::rc::Rc;

use cove_stdlib::hosts::Console;

/// Only the end of more than this is kept.
const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Printed(Rc<RefCell<Kept>>);

#[derive(Default)]
struct Kept {
    text: String,
    dropped: usize,
}

impl Printed {
    pub fn console(&self) -> Console {
        let kept = self.0.clone();
        Console::Callback(Rc::new(move |_, text| {
            let kept = &mut *kept.borrow_mut();
            kept.text += text;
            // Cutting only now and then keeps the cost of a write constant.
            if kept.text.len() > 2 * MAX_BYTES {
                kept.cut();
            }
        }))
    }

    /// All since the last call.
    pub fn take(&self) -> String {
        let mut kept = self.0.take();
        kept.cut();
        match kept.dropped {
            0 => kept.text,
            dropped => format!("... {dropped} earlier bytes\n{}", kept.text),
        }
    }
}

impl Kept {
    fn cut(&mut self) {
        let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(MAX_BYTES));
        self.text.drain(..excess);
        self.dropped += excess;
    }
}
