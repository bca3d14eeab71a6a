//! The Cove source of the prelude, the `std.*` modules and the host modules.
//!
//! This is only text. A module is parsed when something first imports it.

use crate::defs::Origin;

/// The name of the module that every other sees without a `use`.
pub const PRELUDE: &str = "builtin";

/// A path and a text.
pub type LibraryFile = (&'static str, &'static str);

#[derive(Clone)]
pub struct Library {
    files: Vec<LibraryFile>,
}

impl Library {
    /// The path of a file decides its module: `builtin/*.cove`, `std/NAME.cove`,
    /// `hosts/NAME.cove`, or any file below `std/NAME/`.
    pub fn new(files: impl IntoIterator<Item = LibraryFile>) -> Library {
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|&(path, _)| path);
        Library { files }
    }

    /// The names of all modules but the prelude, such as `console` and `std.json`.
    pub fn modules(&self) -> Vec<String> {
        let mut names: Vec<_> = self.files.iter().filter_map(|(path, _)| module_of(path)).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn all_files(&self) -> &[LibraryFile] {
        &self.files
    }

    pub(crate) fn files(&self, origin: Origin, module: &str) -> Vec<LibraryFile> {
        let wanted = Some((origin, module.strip_prefix("std.").unwrap_or(module)));
        self.files.iter().copied().filter(|&(path, _)| owner(path) == wanted).collect()
    }

    /// What kind of library module `name` is, if an import can name it.
    pub(crate) fn origin(&self, name: &str) -> Option<Origin> {
        let origin = if name.starts_with("std.") { Origin::Std } else { Origin::Host };
        (!self.files(origin, name).is_empty()).then_some(origin)
    }
}

/// The name by which the module of a file is imported. The prelude has none.
pub(crate) fn module_of(path: &str) -> Option<String> {
    match owner(path)? {
        (Origin::Std, name) => Some(format!("std.{name}")),
        (Origin::Host, name) => Some(name.to_string()),
        _ => None,
    }
}

fn owner(path: &str) -> Option<(Origin, &str)> {
    let mut parts = path.strip_suffix(".cove")?.split('/');
    match parts.next()? {
        PRELUDE => Some((Origin::Builtin, PRELUDE)),
        "std" => Some((Origin::Std, parts.next()?)),
        "hosts" => Some((Origin::Host, parts.next()?)),
        _ => None,
    }
}
