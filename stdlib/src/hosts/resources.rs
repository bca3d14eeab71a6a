//! Open files, servers and connections, by the numbers that programs hold.
//!
//! Invariant: a number is never reused, so a closed handle stays closed.

use cove_vm::host::Data;
use hashbrown::HashMap;

use super::data::{Fault, FromData, IntoData};

/// A resource as Cove sees it: a struct whose one field is its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Handle(i64);

impl FromData for Handle {
    fn from_data(data: Data) -> Option<Handle> {
        let [number] = Vec::from_data(data)?.try_into().ok()?;
        Some(Handle(number))
    }
}

impl IntoData for Handle {
    fn into_data(self) -> Data {
        vec![self.0].into_data()
    }
}

/// Numbers the resources of one module from 1, whatever their types.
#[derive(Default)]
pub(super) struct Numbering(i64);

pub(super) struct Resources<T> {
    type_name: &'static str,
    open: HashMap<Handle, T>,
}

impl<T> Resources<T> {
    pub fn new(type_name: &'static str) -> Resources<T> {
        Resources { type_name, open: HashMap::new() }
    }

    pub fn add(&mut self, numbering: &mut Numbering, resource: T) -> Handle {
        numbering.0 += 1;
        self.open.insert(Handle(numbering.0), resource);
        Handle(numbering.0)
    }

    pub fn get(&mut self, handle: Handle, method: &str) -> Result<&mut T, Fault> {
        self.open.get_mut(&handle).ok_or_else(|| closed(self.type_name, handle, method))
    }

    pub fn close(&mut self, handle: Handle) -> Result<T, Fault> {
        self.open.remove(&handle).ok_or_else(|| closed(self.type_name, handle, "close"))
    }

    /// In no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Handle, &mut T)> {
        self.open.iter_mut().map(|(&handle, resource)| (handle, resource))
    }
}

fn closed(type_name: &str, Handle(number): Handle, method: &str) -> Fault {
    Fault(format!("`{type_name}#{number}` is closed, so `{method}` has nothing to act on"))
}
