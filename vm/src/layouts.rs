//! A machine's quick way from a type to its layout.
//!
//! Invariant: a layout is never removed or replaced, so a reference to one lives as long as the cache.

use cove_lang::Program;
use cove_lang::layout::Layout;
use cove_lang::types::Type;
use std::cell::{RefCell, UnsafeCell};
use std::rc::Rc;

pub struct Layouts {
    pub(crate) program: Rc<RefCell<Program>>,
    known: UnsafeCell<Vec<Option<Rc<Layout>>>>,
    /// By type and by rule of `value/contents.rs`: whether some value of the type might break the rule.
    pub(crate) suspects: RefCell<Vec<[Option<bool>; 3]>>,
}

impl Layouts {
    pub(crate) fn new(program: Rc<RefCell<Program>>) -> Layouts {
        Layouts { program, known: UnsafeCell::default(), suspects: RefCell::default() }
    }

    /// The program must not be borrowed: a type that is new here is asked of it.
    #[inline]
    pub fn get(&self, ty: Type) -> &Layout {
        // SAFETY: the only `&mut` to the list is the brief one in `learn`, and what we hand out
        // points into an `Rc`, which stays put when the list grows.
        match unsafe { &*self.known.get() }.get(ty.0 as usize) {
            Some(Some(layout)) => unsafe { &*Rc::as_ptr(layout) },
            _ => self.learn(ty),
        }
    }

    pub(crate) fn shared(&self, ty: Type) -> Rc<Layout> {
        self.program.borrow_mut().layout(ty)
    }

    #[cold]
    fn learn(&self, ty: Type) -> &Layout {
        let (layout, index) = (self.shared(ty), ty.0 as usize);
        // SAFETY: as in `get`.
        let known = unsafe { &mut *self.known.get() };
        if known.len() <= index {
            known.resize(index + 1, None);
        }
        known[index] = Some(layout);
        self.get(ty)
    }
}
