//! One package, kept the same as the editor's documents and, where there is none, as its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_lang::analysis::Analysis;
use cove_lang::diagnostic::Diagnostic;
use cove_lang::source::{Source, SourceId, Span};
use cove_stdlib::package::{Draft, Package, read_source};
use lsp_types::{Location, Uri};

use super::text::Text;
use super::{Answer, library, uris};

#[derive(Clone)]
pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    pub text: Rc<Text>,
}

/// The open documents of a package, by path.
pub type Documents = BTreeMap<PathBuf, Document>;

pub struct Project {
    pub package: Package,
    pub analysis: Analysis,
    pub documents: Documents,
    /// What is wrong apart from the code, each with the file that its span is in.
    pub problems: Vec<(PathBuf, Diagnostic)>,
    /// What the analysis was given.
    files: BTreeMap<PathBuf, (SourceId, Rc<Text>)>,
}

impl Project {
    /// Reads the package. What an `earlier` reading has worked out is kept as far as it can be.
    pub fn read(home: &Path, documents: Documents, earlier: Option<Project>) -> Project {
        let unsaved = documents.iter().map(|(path, it)| (path.as_path(), it.text.raw()));
        let Draft { package, mut files, problems } = Draft::read(home, &unsaved.collect());
        files.retain(|(path, _)| library::name_of(path).is_none());
        let text = |(path, raw): (PathBuf, String)| {
            let open = documents.get(&path).map(|it| it.text.clone());
            (path, open.unwrap_or_else(|| Text::of_file(&raw).into()))
        };
        let texts: Vec<_> = files.into_iter().map(text).collect();
        let is_alike = |it: &Project| {
            it.package.entries() == package.entries()
                && it.files.len() == texts.len()
                && texts.iter().all(|(path, _)| it.files.contains_key(path))
        };
        if let Some(mut earlier) = earlier.filter(is_alike) {
            earlier.take_texts(texts);
            return Project { package, documents, problems, ..earlier };
        }
        let sources = texts.iter().map(|(path, text)| {
            let source = Source::new(package.source_name(path), Some(path.clone()), text.raw());
            (package.module_name(path).into(), source)
        });
        let analysis = Analysis::new(cove_stdlib::library(), sources.collect(), package.entries());
        let files = analysis.files().zip(texts).map(|(id, (path, text))| (path, (id, text)));
        Project { files: files.collect(), package, analysis, documents, problems }
    }

    /// Follows edits of the documents that it already had.
    pub fn follow(&mut self, documents: &Documents) {
        self.documents.clone_from(documents);
        self.take_texts(
            documents.iter().map(|(path, it)| (path.clone(), it.text.clone())).collect(),
        );
    }

    fn take_texts(&mut self, texts: Vec<(PathBuf, Rc<Text>)>) {
        let mut changed = Vec::new();
        for (path, new) in &texts {
            if let Some((id, old)) = self.files.get_mut(path).filter(|it| !Rc::ptr_eq(&it.1, new)) {
                changed.extend((old.raw() != new.raw()).then_some((*id, new.raw())));
                *old = new.clone();
            }
        }
        self.analysis.edit(&changed);
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, SourceId)> {
        self.files.iter().map(|(path, (id, _))| (path.as_path(), *id))
    }

    /// One of the package's sources, or a copy of one of the library's.
    pub fn source_at(&mut self, path: &Path) -> Option<SourceId> {
        let own = self.files.get(path).map(|(id, _)| *id);
        own.or_else(|| self.analysis.library_file(library::name_of(path)?))
    }

    pub fn text(&self, id: SourceId) -> Rc<Text> {
        let source = self.analysis.source(id);
        let own = source.path.as_ref().and_then(|path| self.files.get(path));
        own.map_or_else(|| Text::of_file(&source.text).into(), |(_, text)| text.clone())
    }

    /// The text of a file that may be no source, such as the manifest.
    pub fn text_at(&self, path: &Path) -> Rc<Text> {
        let open = self.documents.get(path).map(|it| it.text.clone());
        open.unwrap_or_else(|| Text::of_file(&read_source(path).unwrap_or_default()).into())
    }

    pub fn uri(&self, path: &Path) -> Answer<Uri> {
        let uri = self.documents.get(path).map(|it| it.uri.clone()).or_else(|| uris::uri_of(path));
        uri.ok_or_else(|| format!("`{}` has no URI", path.display()))
    }

    pub fn location(&self, span: Span) -> Answer<Location> {
        let source = self.analysis.source(span.source);
        let path = source.path.clone().map_or_else(|| library::file_of(source), Ok)?;
        Ok(Location::new(self.uri(&path)?, self.text(span.source).range(span)))
    }
}
