//! What to debug when the user points at a file or a folder, as F5 does.

use std::path::{Path, PathBuf};

use cove_lang::Program;
use cove_lang::source::{Source, SourceId};
use cove_lang::syntax::ast::{Item, ItemKind};
use cove_lang::syntax::{Dialect, parse_file};
use cove_stdlib::package::{self, Error, Package, absolute, is_source, read_source};
use serde::Serialize;

/// A run or a file, and the directory to find it from.
#[derive(Serialize)]
pub struct Target {
    pub program: String,
    pub cwd: PathBuf,
}

/// What `name` can mean from `directory`. A run means itself, and so does a file whose module has a
/// `main`. Any other file or folder means the runs of its package or, if that has none, its `main`s.
pub fn targets(program: &mut Program, directory: &Path, name: &str) -> Result<Vec<Target>, Error> {
    let itself = vec![Target { program: name.into(), cwd: directory.into() }];
    if Path::new(name).is_relative() && !is_source(Path::new(name)) {
        let package = Package::around(program, &absolute(directory)?)?;
        if package.is_some_and(|it| it.manifest.runs.iter().any(|run| run.name == name)) {
            return Ok(itself);
        }
    }
    let Ok(path) = absolute(&directory.join(name)) else { return Ok(Vec::new()) };
    let mut module = None;
    if is_source(&path) {
        let package::Target { package, run } = package::Target::resolve(program, directory, name)?;
        if mains(&package)?.iter().any(|file| package.module_name(file) == run.module) {
            return Ok(itself);
        }
        module = Some(run.module);
    }
    let Some(package) = Package::around(program, &path)? else { return Ok(Vec::new()) };
    let (own, others): (Vec<_>, Vec<_>) =
        package.manifest.runs.iter().partition(|run| Some(&run.module) == module.as_ref());
    let runs = if own.is_empty() { others } else { own };
    let names: Vec<_> = match runs.is_empty() {
        false => runs.iter().map(|run| run.name.clone()).collect(),
        true => mains(&package)?.iter().map(|file| from_root(&package, file)).collect(),
    };
    Ok(names.into_iter().map(|program| Target { program, cwd: package.root.clone() }).collect())
}

/// The files that declare a `main`.
fn mains(package: &Package) -> Result<Vec<PathBuf>, Error> {
    let is_main =
        |item: &Item| matches!(&item.kind, ItemKind::Function(it) if &*it.name.name == "main");
    let mut found = Vec::new();
    for path in package.module_files()?.into_iter().flatten() {
        let text = Source::new(String::new(), None, &read_source(&path)?).text;
        if parse_file(SourceId(0), &text, Dialect::User, &mut Vec::new()).items.iter().any(is_main)
        {
            found.push(path);
        }
    }
    Ok(found)
}

fn from_root(package: &Package, file: &Path) -> String {
    file.strip_prefix(&package.root).unwrap_or(file).display().to_string()
}
