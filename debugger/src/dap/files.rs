//! The files of the program and of the policies: as the session has them, and as they are on disk.
//!
//! Files are compared by their text, since two saves can have the same time and size.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_lang::source::{Source, SourceId, Sources};
use cove_stdlib::package::{Package, read_source};

#[derive(Default)]
pub struct Files {
    package: Option<Package>,
    /// The text that each file of the package is compiled from.
    compiled: BTreeMap<PathBuf, SourceId>,
    /// Counts the changes of that.
    pub edition: usize,
    /// The text of each file of policies when it was last loaded, if it could be read.
    policies: BTreeMap<String, Option<Rc<str>>>,
    /// What has been read from disk since [`Files::look_again`].
    saved: HashMap<PathBuf, Option<Rc<str>>>,
}

impl Files {
    /// For a session that is about to start on a package that has just been compiled.
    pub fn of(package: Option<Package>, policies: &[String], sources: &Sources) -> Files {
        let mut files = Files { package, ..Files::default() };
        files.note_compiled(sources, &[]);
        files.note_policies(files.own_policies().iter().chain(policies));
        files
    }

    pub fn look_again(&mut self) {
        self.saved.clear();
    }

    /// The text on disk, in the form that the compiler would keep.
    pub fn saved(&mut self, path: &Path) -> Option<Rc<str>> {
        let read = || Some(Source::new(String::new(), None, &read_source(path).ok()?).text);
        self.saved.entry(path.into()).or_insert_with(read).clone()
    }

    /// The source that a file is compiled from, by any of its paths.
    pub fn compiled(&self, path: &Path) -> Option<SourceId> {
        let real = path.canonicalize().ok()?;
        let linked =
            || self.compiled.iter().find(|it| it.0.canonicalize().is_ok_and(|it| it == real));
        self.compiled.get_key_value(&real).or_else(linked).map(|(_, &id)| id)
    }

    /// Whether a file of the package has been changed, added or deleted since it was compiled.
    pub fn are_edited(&mut self, sources: &Sources) -> bool {
        let paths = self.paths();
        paths.len() != self.compiled.len()
            || paths.iter().any(|path| {
                self.saved(path) != self.compiled.get(path).map(|&id| sources[id].text.clone())
            })
    }

    /// Whether any of the session's sources is a file that it has read since `note_compiled`.
    pub fn is_behind(&self, sources: &Sources, in_use: &[SourceId]) -> bool {
        let is_new = |&id: &SourceId| {
            sources[id].path.as_ref().is_some_and(|path| self.compiled.get(path) != Some(&id))
        };
        in_use.iter().any(is_new)
    }

    /// The package has just been compiled. A file without functions is never among the sources in
    /// use, so for that the latest reading counts.
    pub fn note_compiled(&mut self, sources: &Sources, in_use: &[SourceId]) {
        let oldest_first = sources.iter().map(|(id, _)| id).chain(in_use.iter().copied());
        let by_path: HashMap<_, _> =
            oldest_first.filter_map(|id| Some((sources[id].path.as_ref()?, id))).collect();
        let with_source = |path: PathBuf| by_path.get(&path).map(|&id| (path, id));
        self.compiled = self.paths().into_iter().filter_map(with_source).collect();
        self.edition += 1;
    }

    /// These have been loaded. Any that is new to us is taken to be as it is on disk.
    pub fn note_policies<'a>(&mut self, files: impl IntoIterator<Item = &'a String>) {
        for file in files {
            if !self.policies.contains_key(file) {
                let text = self.saved(Path::new(file));
                self.policies.insert(file.clone(), text);
            }
        }
    }

    /// The files of policies that have changed since this was last asked, each with whether it is
    /// still there.
    pub fn take_changed_policies(&mut self) -> Vec<(String, bool)> {
        for file in self.own_policies() {
            self.policies.entry(file).or_default();
        }
        let mut changed = Vec::new();
        for (file, loaded) in self.policies.clone() {
            let text = self.saved(Path::new(&file));
            if text != loaded {
                changed.push((file.clone(), Path::new(&file).exists()));
                self.policies.insert(file, text);
            }
        }
        changed
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.package.iter().flat_map(Package::module_files).flatten().flatten().collect()
    }

    fn own_policies(&self) -> Vec<String> {
        let paths = self.package.iter().flat_map(Package::policy_files).flatten();
        paths.map(|path| path.display().to_string()).collect()
    }
}
