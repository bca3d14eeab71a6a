//! Which documents are open, and which package each is in.
//!
//! A notification only notes what has changed. A package catches up when it is next asked about, so
//! a burst of keys costs one analysis.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_lang::source::SourceId;
use cove_stdlib::package::Draft;
use lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, TextDocumentPositionParams, Uri};

use super::project::{Document, Documents, Project};
use super::text::Text;
use super::uris::path_of;

#[derive(Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    /// By the [home](Draft::home_of) of their package.
    documents: BTreeMap<PathBuf, Documents>,
    projects: BTreeMap<PathBuf, Project>,
    /// The homes of the projects that must be read from disk again.
    stale: BTreeSet<PathBuf>,
    /// The homes of the packages whose diagnostics may have changed.
    pub unpublished: BTreeSet<PathBuf>,
    /// The documents that have been opened since diagnostics were last sent.
    pub opened: Vec<Uri>,
}

/// The path of a document, and its home.
fn place(uri: &Uri) -> (PathBuf, PathBuf) {
    let with_home = |path: PathBuf| {
        let home = Draft::home_of(&path);
        (path, home)
    };
    let spelled = with_home(path_of(uri));
    // A link may lead into the middle of a package.
    let real = || spelled.0.canonicalize().ok().map(with_home).filter(|(path, home)| path != home);
    (spelled.0 == spelled.1 && spelled.0.is_absolute()).then(real).flatten().unwrap_or(spelled)
}

impl Workspace {
    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        self.close(&uri);
        self.opened.push(uri.clone());
        self.insert(Document { uri, version, text: Text::new(text).into() });
    }

    fn insert(&mut self, document: Document) {
        let (path, home) = place(&document.uri);
        self.read_again(&home);
        self.documents.entry(home).or_default().insert(path, document);
    }

    /// The home and the path of an open document.
    fn find(&self, uri: &Uri) -> Option<(PathBuf, PathBuf)> {
        self.documents.iter().find_map(|(home, documents)| {
            let (path, _) = documents.iter().find(|(_, it)| it.uri == *uri)?;
            Some((home.clone(), path.clone()))
        })
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) -> Option<()> {
        let (home, path) = self.find(&params.text_document.uri)?;
        let document = self.documents.get_mut(&home)?.get_mut(&path)?;
        document.version = params.text_document.version;
        for change in params.content_changes {
            document.text = Rc::new(match change.range {
                Some(range) => document.text.edited(range, &change.text),
                None => Text::new(change.text),
            });
        }
        // The manifest decides what else is read.
        self.stale.extend(path.ends_with("cove.toml").then(|| home.clone()));
        self.unpublished.insert(home);
        Some(())
    }

    pub fn close(&mut self, uri: &Uri) -> Option<()> {
        let (home, path) = self.find(uri)?;
        self.documents.get_mut(&home)?.remove(&path);
        self.documents.retain(|_, documents| !documents.is_empty());
        self.read_again(&home);
        Some(())
    }

    fn read_again(&mut self, home: &Path) {
        self.stale.insert(home.into());
        self.unpublished.insert(home.into());
    }

    /// Files may have come, gone or changed. If a manifest has, documents may have other homes.
    pub fn files_changed(&mut self) {
        let documents = std::mem::take(&mut self.documents).into_values().flatten();
        documents.for_each(|(_, document)| self.insert(document));
        let roots = self.folders.iter().map(|folder| folder.join("cove.toml"));
        let homes: Vec<_> = self.projects.keys().cloned().chain(roots).collect();
        homes.iter().for_each(|home| self.read_again(home));
    }

    /// Whether the editor is shown a package's problems: one of its files is open, or its folder is.
    pub fn is_shown(&self, home: &Path) -> bool {
        let is_folder = || self.folders.iter().any(|folder| folder.join("cove.toml") == home);
        self.documents.contains_key(home) || is_folder() && home.is_file()
    }

    pub fn forget(&mut self, home: &Path) {
        self.projects.remove(home);
        self.stale.remove(home);
    }

    /// After a panic, nothing that was worked out can be trusted.
    pub fn forget_all(&mut self) {
        self.projects.clear();
        self.unpublished.clear();
    }

    /// The homes of all packages in the editor's folders, and of all open documents.
    pub fn homes(&self) -> BTreeSet<PathBuf> {
        let found = self.folders.iter().flat_map(|folder| Draft::homes_in(folder));
        found.chain(self.documents.keys().cloned()).collect()
    }

    pub fn project(&mut self, home: &Path) -> &mut Project {
        let documents = self.documents.get(home).cloned().unwrap_or_default();
        let earlier = if self.stale.remove(home) { self.projects.remove(home) } else { None };
        let read = || Project::read(home, documents.clone(), earlier);
        let project = self.projects.entry(home.into()).or_insert_with(read);
        project.follow(&documents);
        project
    }

    /// The project of a source, whether it is open or not.
    pub fn file(&mut self, uri: &Uri) -> Option<(&mut Project, SourceId)> {
        let (path, home) = self.find(uri).map_or_else(|| place(uri), |(home, path)| (path, home));
        let project = self.project(&home);
        let id = project.source_at(&path)?;
        Some((project, id))
    }

    /// The same, with the offset of a position.
    pub fn at(
        &mut self,
        place: &TextDocumentPositionParams,
    ) -> Option<(&mut Project, SourceId, u32)> {
        let (project, id) = self.file(&place.text_document.uri)?;
        let offset = project.text(id).offset(place.position);
        Some((project, id, offset))
    }
}
