//! The embedded library as read-only files in the user's cache, since any editor can open those.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use cove_lang::source::Source;

use super::Answer;

/// Each version of the library has a directory of its own.
static DIRECTORY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let digest = hasher.hash_one(cove_stdlib::library().all_files());
    Some(cache.join(format!("cove/library-{digest:016x}")))
});

/// The library's name for a file, if the file is one of these copies.
pub fn name_of(path: &Path) -> Option<&str> {
    path.strip_prefix(DIRECTORY.as_ref()?).ok()?.to_str()
}

/// Where a source of the library is, once it has been written there.
pub fn file_of(source: &Source) -> Answer<PathBuf> {
    let directory =
        DIRECTORY.as_ref().ok_or("there is no cache to show the library in: set `HOME`")?;
    let path = directory.join(&source.name);
    if fs::read(&path).ok().as_deref() != Some(source.text.as_bytes()) {
        write(&path, &source.text)
            .map_err(|it| format!("cannot write `{}`: {it}", path.display()))?;
    }
    Ok(path)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(fs::Permissions::from_mode(0o444))?;
    Ok(file.persist(path).map(drop)?)
}
