//! The fake file tree. It holds only files: a directory exists while some file lies below it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Cursor, ErrorKind, Write};
use std::rc::Rc;

use super::Tree;

/// Contents by path. Copies share the files.
#[derive(Clone, Default)]
pub(super) struct Memory(Rc<RefCell<BTreeMap<String, Vec<u8>>>>);

impl Tree for Memory {
    fn exists(&self, path: &[&str]) -> bool {
        self.0.borrow().contains_key(&path.join("/")) || self.list(path).is_ok()
    }

    fn list(&self, path: &[&str]) -> io::Result<Vec<String>> {
        let prefix: String = path.iter().flat_map(|name| [name, "/"]).collect();
        let files = self.0.borrow();
        let below = files.range(prefix.clone()..).map_while(|(file, _)| file.strip_prefix(&prefix));
        let mut names: Vec<_> = below.filter_map(|rest| rest.split('/').next()).collect();
        names.sort_unstable();
        names.dedup();
        if names.is_empty() && !path.is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(names.into_iter().map(String::from).collect())
    }

    fn delete(&self, path: &[&str]) -> io::Result<()> {
        self.0.borrow_mut().remove(&path.join("/")).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn open(&self, path: &[&str]) -> io::Result<Box<dyn BufRead>> {
        let contents = self.0.borrow().get(&path.join("/")).cloned().ok_or(ErrorKind::NotFound)?;
        Ok(Box::new(Cursor::new(contents)))
    }

    fn create(&self, path: &[&str]) -> io::Result<Box<dyn Write>> {
        if path.is_empty() {
            return Err(ErrorKind::IsADirectory.into());
        }
        let path = path.join("/");
        self.0.borrow_mut().insert(path.clone(), Vec::new());
        Ok(Box::new(Appender { tree: self.clone(), path }))
    }
}

struct Appender {
    tree: Memory,
    path: String,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tree.0.borrow_mut().entry(self.path.clone()).or_default().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
