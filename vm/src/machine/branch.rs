//! A side branch: from a moment of the past, the machine runs against another host, while its real log
//! and checkpoints are kept as they are.
//!
//! Invariant: the real host is never called, and its clock stands still, for as long as the branch lasts.

use super::{Machine, Paused};
use crate::host::Host;
use crate::replay::{Checkpoints, Log};

/// What the real run needs to be taken up again.
pub(super) struct Trunk {
    log: Log,
    checkpoints: Checkpoints,
}

impl Machine {
    /// In a side branch, the furthest moment of the real run.
    pub fn real_present(&self) -> Option<u64> {
        self.trunk.as_ref().map(|trunk| trunk.checkpoints.present)
    }

    /// How many meetings the tasks have had.
    pub fn meetings(&self) -> u64 {
        self.context.tasks.meetings.count
    }
}

impl Paused<'_> {
    /// Starts a branch, whose history starts here. `host` directs the tasks. Does nothing in a branch.
    pub fn branch(&mut self, host: Box<dyn Host>) {
        let machine = &mut *self.0;
        if machine.trunk.is_some() || !machine.checkpoints.is_recording() {
            return;
        }
        machine.checkpoints.present = machine.present();
        machine.context.tasks.meetings.direct();
        let (log, checkpoints) =
            (machine.log.branch(host, &machine.context.tasks), machine.checkpoints.branch());
        machine.trunk = Some(Box::new(Trunk {
            log: std::mem::replace(&mut machine.log, log),
            checkpoints: std::mem::replace(&mut machine.checkpoints, checkpoints),
        }));
        machine.restart_history();
    }

    /// Drops the branch, and restores the real run's last checkpoint before its present. Gives that present.
    pub fn leave_branch(&mut self) -> Option<u64> {
        let Trunk { log, mut checkpoints } = *self.0.trunk.take()?;
        let (present, index) = (checkpoints.present, checkpoints.aim_at(checkpoints.present));
        (self.0.log, self.0.checkpoints) = (log, checkpoints);
        self.0.restore(index.unwrap_or(0));
        Some(present)
    }
}
