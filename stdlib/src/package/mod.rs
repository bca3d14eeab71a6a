//! Packages on disk: their roots, manifests and modules.
//!
//! This is the one place where the compiler's input meets the file system. Nothing here depends on
//! the current directory unless it is given a relative path.

mod draft;
mod files;
mod manifest;
mod target;

use std::path::{Path, PathBuf};

use cove_lang::defs::PackageId;
use cove_lang::diagnostic::{Diagnostic, has_errors};
use cove_lang::report::{Renderer, printable};
use cove_lang::source::{Source, SourceId, Span};
use cove_lang::{ModuleSources, PackageSources, Program};

pub use draft::{Draft, Unsaved};
pub use files::{MAX_SOURCE_BYTES, foreign_form, is_source, read_source};
pub use manifest::{Manifest, NO_FUEL, Run, parse_duration, show_duration};
pub use target::{DEFAULT_GRANTS, Target};

const MANIFEST: &str = "cove.toml";
/// The directory under the root whose files are policies for the debugger.
const POLICIES: &str = ".cove";

/// Why a package cannot be used.
#[derive(Debug)]
pub enum Error {
    Message(String),
    /// At least one is an error. Their spans are in the program that was passed in.
    Diagnostics(Vec<Diagnostic>),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Diagnostics(vec![diagnostic])
    }
}

impl Error {
    /// As the command line shows it: the errors, and then any warnings and notes.
    pub fn render(&self, renderer: Renderer) -> String {
        match self {
            Error::Message(message) => format!("error: {}\n", printable(message)),
            Error::Diagnostics(all) => {
                let errors = all.iter().filter(|one| one.is_error()).count();
                format!("{}{errors} error(s)\n", renderer.diagnostics(all))
            }
        }
    }
}

/// Whether each file in `.cove/` is read too, as a module of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policies {
    Included,
    Excluded,
}

#[derive(Clone, Debug)]
pub struct Package {
    /// Canonical. For a one-file package, the directory of the file.
    pub root: PathBuf,
    pub manifest: Manifest,
    /// The file of a one-file package.
    pub only_file: Option<PathBuf>,
}

/// A package that is in a program, and has no errors.
pub struct Checked {
    pub id: PackageId,
    pub sources: PackageSources,
    /// Its warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

impl Checked {
    pub fn new(program: &mut Program, sources: PackageSources) -> Result<Checked, Error> {
        match program.add_package(&sources) {
            (_, diagnostics) if has_errors(&diagnostics) => Err(Error::Diagnostics(diagnostics)),
            (id, diagnostics) => {
                program.package_sources.insert(id, sources.clone());
                Ok(Checked { id, sources, diagnostics })
            }
        }
    }
}

impl Package {
    /// The package around a directory or a file. A file that is in none is a package by itself.
    pub fn open(program: &mut Program, path: &Path) -> Result<Package, Error> {
        let path = absolute(path)?;
        if files::is_source(&path) && !path.is_dir() {
            return Package::of_file(program, &path, Policies::Included);
        }
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("cove")) && path.is_file() {
            return Err(files::misnamed(&path));
        }
        Package::around(program, &path)?.ok_or_else(|| {
            if path.is_file() {
                return files::misnamed(&path);
            }
            let path = path.display();
            Error::Message(format!("no `{MANIFEST}` found in `{path}` or any parent directory"))
        })
    }

    /// The package that a directory is in, if any. Its path is [`absolute`].
    pub fn around(program: &mut Program, directory: &Path) -> Result<Option<Package>, Error> {
        find_root(directory).map(|root| Package::at(program, root)).transpose()
    }

    fn at(program: &mut Program, root: &Path) -> Result<Package, Error> {
        let source = add_source(program, root, &root.join(MANIFEST))?;
        let manifest = Manifest::parse(source, &program.sources[source].text)?;
        Ok(Package { root: root.into(), manifest, only_file: None })
    }

    fn of_file(program: &mut Program, file: &Path, policies: Policies) -> Result<Package, Error> {
        let directory = file.parent().unwrap_or(file);
        match root_of(file, policies) {
            Some(root) => Package::at(program, root),
            None => {
                let (root, only_file) = (directory.into(), Some(file.into()));
                Ok(Package { root, manifest: Manifest::default(), only_file })
            }
        }
    }

    /// Reads and checks the whole package.
    pub fn check(&self, program: &mut Program, policies: Policies) -> Result<Checked, Error> {
        let sources = self.read(program, policies)?;
        Checked::new(program, sources)
    }

    /// Adds the files, as they are now, to the sources of `program`.
    pub fn read(&self, program: &mut Program, policies: Policies) -> Result<PackageSources, Error> {
        let (mut modules, mut errors) = (Vec::new(), Vec::new());
        for paths in self.module_files()? {
            let module = self.read_module(program, &paths)?;
            errors.extend(self.misplaced(&paths[0], module.files[0]));
            modules.push(module);
        }
        if !errors.is_empty() {
            return Err(Error::Diagnostics(errors));
        }
        if policies == Policies::Included {
            for path in self.policy_files()? {
                modules.push(self.read_module(program, &[path])?);
            }
        }
        Ok(PackageSources { modules, entries: self.entries() })
    }

    /// Each is `module.function`.
    pub fn entries(&self) -> Vec<String> {
        let mut entries: Vec<_> = self.manifest.runs.iter().map(Run::entry).collect();
        entries.extend(self.only_file.as_ref().map(|_| "main.main".into()));
        entries.sort();
        entries.dedup();
        entries
    }

    /// The source files of each module.
    pub fn module_files(&self) -> Result<Vec<Vec<PathBuf>>, Error> {
        match &self.only_file {
            Some(file) => Ok(vec![vec![file.clone()]]),
            None => files::walk(&self.root),
        }
    }

    /// The files directly in `.cove/`, in name order. A one-file package has none.
    pub fn policy_files(&self) -> Result<Vec<PathBuf>, Error> {
        self.policy_folder().map_or(Ok(Vec::new()), |folder| Ok(files::list(&folder)?.sources))
    }

    /// The text of `.cove/startup`, which is empty if there is no such file.
    pub fn startup(&self) -> Result<String, Error> {
        let file = self.policy_folder().map(|it| it.join("startup")).filter(|it| it.is_file());
        file.map_or(Ok(String::new()), |file| files::read_source(&file))
    }

    fn policy_folder(&self) -> Option<PathBuf> {
        Some(self.root.join(POLICIES)).filter(|it| self.only_file.is_none() && it.is_dir())
    }

    fn read_module(
        &self,
        program: &mut Program,
        paths: &[PathBuf],
    ) -> Result<ModuleSources, Error> {
        let name = self.module_name(&paths[0]).into();
        let files = paths.iter().map(|path| add_source(program, &self.root, path));
        Ok(ModuleSources { name, files: files.collect::<Result<_, _>>()? })
    }

    /// The module of one of the package's files. That of `.cove/deep.cove` is `.cove.deep`, which
    /// no other module can be called.
    pub fn module_name(&self, file: &Path) -> String {
        if self.only_file.is_some() {
            return "main".into();
        }
        let mut parts = parts(&self.root, &file.with_extension(""));
        if parts.first().is_some_and(|first| first != POLICIES) {
            parts.pop();
        }
        parts.join(".")
    }

    /// What users see of the path of one of the package's files.
    pub fn source_name(&self, file: &Path) -> String {
        name_from(&self.root, file)
    }

    /// The error for a file whose directory cannot be a module.
    fn misplaced(&self, file: &Path, source: SourceId) -> Option<Diagnostic> {
        let directories = parts(&self.root, file.parent()?);
        let span = Span { source, start: 0, end: 0 };
        if directories.is_empty() && self.only_file.is_none() {
            let message = "a source file cannot be in the root of its package";
            let error = Diagnostic::error("cove::package::root_module", span, message);
            return Some(
                error.label("this file").help("move it into a directory: that is a module"),
            );
        }
        let bad = directories.iter().find(|name| !is_identifier(name))?;
        let message = format!("the directory `{bad}` cannot name a module");
        let error = Diagnostic::error("cove::package::module_name", span, message);
        let help = "a name is ASCII letters, digits and `_`, and does not start with a digit";
        Some(error.label("this file is in it").help(help))
    }
}

/// The canonical path of a directory. For a file, its own name in the canonical path of its
/// directory, so that a link to a file belongs where the link is.
pub fn absolute(path: &Path) -> Result<PathBuf, Error> {
    let resolve = || match (path.parent(), path.file_name()) {
        (Some(directory), Some(name)) if !path.metadata()?.is_dir() => {
            Ok(Path::new(".").join(directory).canonicalize()?.join(name))
        }
        _ => path.canonicalize(),
    };
    resolve().map_err(|error| files::unreadable(path, error))
}

fn find_root(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|outer| outer.join(MANIFEST).is_file())
}

/// The root of the package that a source file is a part of.
fn root_of(file: &Path, policies: Policies) -> Option<&Path> {
    let directory = file.parent()?;
    find_root(directory).filter(|root| {
        let mut between = directory.ancestors().take_while(|outer| outer != root);
        let in_module = directory != *root && !between.any(files::is_skipped);
        in_module || policies == Policies::Included && directory == root.join(POLICIES)
    })
}

fn name_from(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}

/// Reads a file into the sources of `program`, under its path from `root`.
pub fn add_source(program: &mut Program, root: &Path, path: &Path) -> Result<SourceId, Error> {
    let name = name_from(root, path);
    Ok(program.sources.push(Source::new(name, Some(path.into()), &files::read_source(path)?)))
}

/// The names along the way from `root` to `path`.
fn parts(root: &Path, path: &Path) -> Vec<String> {
    let inside = path.strip_prefix(root).unwrap_or(path);
    inside.iter().map(|name| name.to_string_lossy().into_owned()).collect()
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
