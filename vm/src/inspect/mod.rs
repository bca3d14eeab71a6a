//! Looking at a machine that stands still: its tasks, frames, variables and values.
//!
//! Nothing here runs code or writes to the program's memory, and nothing knows which events are wanted.
//!
//! Invariant: whatever is handed out either borrows the machine, or carries the *epoch* at which it was
//! made. That changes whenever the machine moves, and no two machines have the same.

mod census;
mod digests;
mod frames;
mod handle;
mod locations;
mod mirrored;
mod mirrors;
mod point;
mod stop;
mod subjects;
mod traces;
mod trails;
mod values;
mod variables;
mod weights;

pub use crate::tasks::Variable;
pub use frames::Frame;
pub(crate) use frames::call_of;
pub use handle::FrameHandle;
pub use locations::{Link, LocationId, Locator, Owner};
pub(crate) use locations::{Location, Locations, Root};
pub use mirrored::{Kind, Mirrored};
pub(crate) use mirrors::Mirrors;
pub use mirrors::{MirrorKey, Part, Reflector};
pub(crate) use stop::{FIRST_SITE_ORDINAL, Place, Stop, TICK};
pub use traces::TaskView;
pub(crate) use values::{Comparison, View};
pub use variables::{LiveVariable, Local};
pub use weights::Weight;

use crate::context::Context;
use crate::tasks::Task;
use crate::value::Value;

/// A read-only view of a machine.
#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub(crate) context: &'a Context,
    /// The event that the current task is at, if it is at one.
    pub(crate) stop: Option<Stop>,
    /// That of the last event that was delivered.
    pub(crate) moment: u64,
    pub(crate) epoch: u64,
}

impl<'a> Inspector<'a> {
    /// The same machine, at an event that is being raised.
    pub(crate) fn at(self, stop: Stop) -> Inspector<'a> {
        Inspector { stop: Some(stop), ..self }
    }

    /// The number of the task whose turn it is.
    pub fn current_task(&self) -> u64 {
        self.current().number
    }

    fn current(&self) -> &'a Task {
        &self.context.tasks.current
    }

    pub(crate) fn view(&self) -> View<'a> {
        View { layouts: &self.context.layouts, tasks: &self.context.tasks }
    }

    pub(crate) fn read(&self, variable: Variable) -> Option<Value<'a>> {
        self.context.tasks.read(&self.context.layouts, variable)
    }

    /// In words.
    pub fn width_of(&self, ty: cove_lang::types::Type) -> usize {
        self.context.layouts.get(ty).words as usize
    }
}
