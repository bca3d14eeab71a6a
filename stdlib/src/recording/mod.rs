//! Recordings: a run, saved as its sources and what the world said, in a file that any build can replay.
//!
//! `docs/recording-format.md` specifies the file. Nothing in it depends on how the program was compiled:
//! the order of the tasks is kept as their *meetings*, which `vm/src/tasks/meetings.rs` lists.
//!
//! | Module | Job |
//! |---|---|
//! | `blocks`, `entries` | The bytes of the file. |
//! | `recorder`, `tape` | A host that passes everything on to the real one, and writes it down. |
//! | `file` | Opens a recording, and makes a plan of it. |
//! | `replayer` | A host with no world, which has one of the next two answer for it. |
//! | `exact` | Follows the record to the letter, and reports any departure from it. |
//! | `trial` | Follows it as far as a changed program allows. |
//!
//! Invariant: a replay reads its recording and writes to the console. It touches nothing else.

mod blocks;
mod describe;
mod entries;
mod exact;
mod file;
mod recorder;
mod replayer;
mod tape;
mod trial;

use std::path::PathBuf;
use std::rc::Rc;

pub use file::{Recording, SUFFIX, is_recording};
pub(crate) use recorder::{Recorder, Take};
pub(crate) use replayer::Replayer;

/// Where a run's answers come from, and whether they are kept.
#[derive(Clone, Default)]
pub enum World {
    #[default]
    Live,
    /// Live, and kept where nobody else can read it, in case it is to be saved.
    Kept,
    /// Live, and written to this file as the run goes.
    Recorded(PathBuf),
    Replayed(Replay),
}

#[derive(Clone)]
pub struct Replay {
    pub recording: Rc<Recording>,
    /// Whether the program is today's source, and not the recorded one.
    pub is_trial: bool,
    /// Whether a computation that the recording ends in is left to go on. It may never end.
    pub runs_on: bool,
}
