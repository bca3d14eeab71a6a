//! The real file tree.
//!
//! Invariant: every file is reached through a cap-std [`Dir`] of the root, which no link can lead out
//! of, even one that dangles or is swapped in meanwhile. Links are resolved beforehand only because
//! a `Dir` also refuses an absolute link that stays inside.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::{Tree, Trouble};

const BUFFER: usize = 64 * 1024;

pub(super) struct Disk {
    pub root: PathBuf,
}

impl Disk {
    /// The root, and the way from it to `path` with the links along its existing part resolved.
    fn locate(&self, path: &[&str]) -> Result<(Dir, PathBuf), Trouble> {
        let root = self.root.canonicalize()?;
        let mut resolved = root.clone();
        let mut rest = path;
        while let Some((name, deeper)) = rest.split_first()
            && let Ok(next) = resolved.join(name).canonicalize()
        {
            (resolved, rest) = (next, deeper);
        }
        let mut way = Path::new(".").join(resolved.strip_prefix(&root).or(Err(Trouble::Outside))?);
        way.extend(rest);
        Ok((Dir::open_ambient_dir(root, ambient_authority())?, way))
    }
}

impl Tree for Disk {
    fn exists(&self, path: &[&str]) -> bool {
        self.locate(path).is_ok_and(|(root, way)| root.exists(way))
    }

    fn list(&self, path: &[&str]) -> Result<Vec<String>, Trouble> {
        let (root, way) = self.locate(path)?;
        root.read_dir(way)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn delete(&self, path: &[&str]) -> Result<(), Trouble> {
        self.locate(path)?;
        // The last name is left unresolved, so that a link is removed and not its target.
        let (name, parent) = path.split_last().unwrap_or((&".", &[]));
        let (root, way) = self.locate(parent)?;
        Ok(root.remove_file(way.join(name))?)
    }

    fn open(&self, path: &[&str]) -> Result<Box<dyn BufRead>, Trouble> {
        let (root, way) = self.locate(path)?;
        Ok(Box::new(BufReader::with_capacity(BUFFER, root.open(way)?)))
    }

    fn create(&self, path: &[&str]) -> Result<Box<dyn Write>, Trouble> {
        std::fs::create_dir_all(&self.root)?;
        let (root, way) = self.locate(path)?;
        if let Some(parent) = way.parent() {
            root.create_dir_all(parent)?;
        }
        Ok(Box::new(BufWriter::with_capacity(BUFFER, root.create(way)?)))
    }
}
