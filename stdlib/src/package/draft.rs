//! A package as it is while it is being written: with unsaved texts, and whatever is wrong with it.
//!
//! Paths stay as the editor spells them, so that it knows its own files when it gets them back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cove_lang::diagnostic::Diagnostic;
use cove_lang::source::{Source, SourceId, Span};

use super::{Error, MANIFEST, Manifest, Package, Policies, files};

/// The texts that an editor holds, by path. A file need not be on disk.
pub type Unsaved<'a> = BTreeMap<&'a Path, &'a str>;

pub struct Draft {
    pub package: Package,
    /// The path and the text of each source that could be read, policies included.
    pub files: Vec<(PathBuf, String)>,
    /// What is wrong apart from the code, each with the file that its span is in.
    pub problems: Vec<(PathBuf, Diagnostic)>,
}

impl Draft {
    /// What stands for the package of a source or a manifest: its manifest, or else the file itself.
    pub fn home_of(file: &Path) -> PathBuf {
        let is_plain = file.is_absolute() && files::is_source(file) && !files::is_hidden(file);
        let root = is_plain.then(|| super::root_of(file, Policies::Included)).flatten();
        root.map_or(file.into(), |root| root.join(MANIFEST))
    }

    /// The homes of the packages at and below a directory.
    pub fn homes_in(directory: &Path) -> Vec<PathBuf> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let is_foreign = entry.file_name() == "target" || entry.file_name() == "node_modules";
            entry.depth() == 0 || !is_foreign && !files::is_hidden(entry.path())
        };
        let walk = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter();
        let paths = walk.filter_entry(is_searched).flatten().map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.ends_with(MANIFEST)).collect()
    }

    /// `unsaved` holds only files that have this home.
    pub fn read(home: &Path, unsaved: &Unsaved) -> Draft {
        let only_file = (!home.ends_with(MANIFEST)).then(|| home.into());
        let root = home.parent().unwrap_or(home).into();
        let package = Package { root, manifest: Manifest::default(), only_file };
        let mut draft = Draft { package, files: Vec::new(), problems: Vec::new() };
        let text = |path: &Path| match unsaved.get(path) {
            Some(&text) => Ok(text.to_string()),
            None => files::read_source(path),
        };
        if draft.package.only_file.is_none() {
            let parse = |text: String| {
                Manifest::parse(SourceId(0), &Source::new(String::new(), None, &text).text)
            };
            draft.package.manifest = draft.or_note(home, text(home).and_then(parse));
        }
        let modules = draft.or_note(home, draft.package.module_files());
        let policies = draft.or_note(home, draft.package.policy_files());
        let new = unsaved.keys().filter(|path| !path.ends_with(MANIFEST)).map(PathBuf::from);
        let mut paths: Vec<_> = modules.into_iter().flatten().chain(policies).chain(new).collect();
        paths.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
        paths.dedup();
        paths.into_iter().for_each(|path| draft.add(home, text(&path), path));
        draft
    }

    fn add(&mut self, home: &Path, text: Result<String, Error>, path: PathBuf) {
        let is_policy = path.parent() == Some(&self.package.root.join(super::POLICIES));
        let misplaced = self.package.misplaced(&path, SourceId(0)).filter(|_| !is_policy);
        match misplaced {
            // Such a file is a package by itself, and so has diagnostics of its own.
            Some(error) if path.parent() == Some(&self.package.root) => {
                let message = format!("`{}`: {}", self.package.source_name(&path), error.message);
                return self
                    .problems
                    .push((home.into(), Diagnostic { message, label: None, ..error }));
            }
            other => self.problems.extend(other.map(|error| (path.clone(), error))),
        }
        let text = self.or_note(&path, text.map(Some));
        self.files.extend(text.map(|text| (path, text)));
    }

    /// The value, or else a blank one, with the error noted as a problem of the file at `path`.
    fn or_note<T: Default>(&mut self, path: &Path, outcome: Result<T, Error>) -> T {
        let errors = match outcome {
            Ok(value) => return value,
            Err(Error::Diagnostics(errors)) => errors,
            Err(Error::Message(message)) => {
                let start = Span { source: SourceId(0), start: 0, end: 0 };
                vec![Diagnostic::error("cove::package::unreadable", start, message)]
            }
        };
        self.problems.extend(errors.into_iter().map(|error| (path.into(), error)));
        T::default()
    }
}
