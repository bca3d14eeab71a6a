//! `cove test --record`.

use std::path::Path;

use cove_lang::report::printable;
use cove_stdlib::monitor::save;
use cove_stdlib::recording::SUFFIX;
use cove_vm::PinnedMachine;

use crate::terminal::err;

/// Saves the run of a test that has failed, and gives the file's path. A failure is only a warning.
pub fn save_in(directory: &Path, test: &str, machine: &mut PinnedMachine) -> Option<String> {
    // The name of a policy's module starts with a dot, which would hide the file.
    let file = directory.join(format!("{}.{SUFFIX}", test.trim_start_matches('.')));
    let made = std::fs::create_dir_all(directory)
        .map_err(|error| format!("cannot make `{}`: {error}", directory.display()));
    let saved = made.and_then(|()| save(&mut machine.paused(), &file));
    let warn = |text: &str| err(&format!("warning: {}\n", printable(text)));
    if let Some(why) = saved.map_err(|why| warn(&why)).ok()? {
        warn(&format!("`{}` stops short: {why}", file.display()));
    }
    Some(file.display().to_string())
}
