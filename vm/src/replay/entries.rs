//! The entries of the log.

use crate::host::{Data, Reply, WakeUp};
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    /// With the operation's name, if its effect lasts.
    Reply(Question, Reply, Option<Box<str>>),
    /// With the turn at whose start they came.
    WakeUps(u64, Vec<WakeUp>),
}

/// What a call asked of the host, and when. A replay must ask just the same.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Question {
    pub operation: u32,
    /// A digest of the arguments.
    pub arguments: u64,
    pub clock: u64,
}

impl Entry {
    /// The name of its operation, if that has an effect which lasts.
    pub fn lasting(&self) -> Option<&str> {
        if let Entry::Reply(_, _, name) = self { name.as_deref() } else { None }
    }

    pub fn bytes(&self) -> usize {
        let answer =
            |wake_up: &WakeUp| if let WakeUp::Answer(_, data) = wake_up { data.bytes() } else { 0 };
        size_of::<Entry>()
            + match self {
                Entry::Reply(_, Reply::Now(data), _) => data.bytes(),
                Entry::Reply(..) => 0,
                Entry::WakeUps(_, wake_ups) => {
                    wake_ups.iter().map(|it| size_of::<WakeUp>() + answer(it)).sum()
                }
            }
    }
}

impl Data {
    pub(super) fn digest(&self, hasher: &mut impl Hasher) {
        match self {
            Data::Unit => {}
            Data::Bool(value) => value.hash(hasher),
            Data::Int(value) => value.hash(hasher),
            Data::Float(value) => value.to_bits().hash(hasher),
            Data::Text(text) => text.hash(hasher),
            Data::List(parts) | Data::Case(_, parts) => {
                let case = if let Data::Case(case, _) = self { *case } else { 0 };
                (case, parts.len()).hash(hasher);
                parts.iter().for_each(|part| part.digest(hasher));
            }
        }
    }

    /// Besides its own size.
    fn bytes(&self) -> usize {
        match self {
            Data::Text(text) => text.len(),
            Data::List(parts) | Data::Case(_, parts) => {
                parts.iter().map(|it| size_of::<Data>() + it.bytes()).sum()
            }
            _ => 0,
        }
    }
}
