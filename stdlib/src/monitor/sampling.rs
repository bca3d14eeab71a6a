//! Sampling where a target's time goes.

use super::Target;
use cove_vm::{Occupation, Spell, cases, primitives};
use std::time::Duration;

cases! { struct CoveOccupation(Occupation): Computing, Builtin, Collecting, Host, Lock }

primitives! { SAMPLING, call;
    "std.monitor.Target.sample"(target: Target, microseconds: i64) {
        let interval = Duration::from_micros(microseconds.clamp(100, 1_000_000) as u64);
        target.to_change(call)?.sample(interval).map_err(|error| format!("the sampler cannot start: {error}"))
    }
    "std.monitor.Target.spells"(target: Target) {
        let mut machine = target.paused(call)?;
        let (spells, inspector) = (machine.take_spells(), machine.inspect());
        let describe = |it: Spell| {
            let frames = Vec::from_iter(it.frames.into_iter().map(|frame| inspector.handle(target.number, Some(frame))));
            (CoveOccupation(it.occupation), it.name.to_string(), it.task, it.nanoseconds, frames)
        };
        Vec::from_iter(spells.into_iter().map(describe))
    }
}
