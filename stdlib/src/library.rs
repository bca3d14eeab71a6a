//! The library's Cove source, embedded in the binary.

use cove_lang::Library;
use include_dir::{Dir, DirEntry, include_dir};
use std::sync::LazyLock;

static FOLDERS: [(&str, Dir); 3] = [
    ("builtin", include_dir!("$CARGO_MANIFEST_DIR/builtin")),
    ("hosts", include_dir!("$CARGO_MANIFEST_DIR/hosts")),
    ("std", include_dir!("$CARGO_MANIFEST_DIR/std")),
];

/// What [`Program::new`](cove_lang::Program::new) takes. Sources have names such as `std/json.cove`.
pub fn library() -> Library {
    static FILES: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
        static EVENTS: LazyLock<String> = LazyLock::new(crate::monitor::event_source);
        let mut files = vec![("std/monitor/events.cove".into(), EVENTS.as_str())];
        for (folder, contents) in &FOLDERS {
            gather(folder, contents, &mut files);
        }
        files
    });
    Library::new(FILES.iter().map(|(name, text)| (name.as_str(), *text)))
}

fn gather(folder: &str, contents: &Dir<'static>, files: &mut Vec<(String, &str)>) {
    for entry in contents.entries() {
        match entry {
            DirEntry::Dir(inner) => gather(folder, inner, files),
            DirEntry::File(file) => {
                let name = format!("{folder}/{}", file.path().display());
                files.extend(file.contents_utf8().map(|text| (name, text)));
            }
        }
    }
}
