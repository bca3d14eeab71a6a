//! Reading and writing a file that is open. What is pending goes on from there at the next call.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::task::Poll;

use super::explain;
use crate::hosts::data::{MAX_TEXT, Outcome};
use crate::hosts::waits::unless_blocked;

const MAX_LINE: usize = 1 << 20;

pub(super) struct Reader {
    path: String,
    file: RefCell<Box<dyn BufRead>>,
    /// What has been read and not given. A task that stops waiting leaves it for the next read.
    bytes: RefCell<Vec<u8>>,
}

impl Reader {
    pub fn new(path: String, file: Box<dyn BufRead>) -> Reader {
        Reader { path, file: file.into(), bytes: RefCell::default() }
    }

    pub fn all(&self) -> Poll<Outcome<String>> {
        let bytes = self.take(MAX_TEXT + 1, |file, bytes| file.read_to_end(bytes));
        bytes.map(|bytes| self.text(bytes?))
    }

    pub fn next_line(&self) -> Poll<Outcome<Option<String>>> {
        let limit = (MAX_LINE + "\r\n".len()) as u64;
        self.take(limit, |file, line| file.read_until(b'\n', line)).map(|line| self.line(line?))
    }

    fn text(&self, bytes: Vec<u8>) -> Outcome<String> {
        let text = match bytes.len() as u64 > MAX_TEXT {
            true => Err(format!("it has more than {MAX_TEXT} bytes")),
            false => String::from_utf8(bytes).or(Err("stream did not contain valid UTF-8".into())),
        };
        text.map_err(io::Error::other).map_err(explain("read", &self.path))
    }

    fn line(&self, mut line: Vec<u8>) -> Outcome<Option<String>> {
        let path = &self.path;
        if line.is_empty() {
            return Ok(None);
        }
        if line.pop_if(|byte| *byte == b'\n').is_some() {
            line.pop_if(|byte| *byte == b'\r');
        }
        if line.len() > MAX_LINE {
            return Err(format!(
                "files: `{path}` has a line longer than the {MAX_LINE} bytes this host reads"
            ));
        }
        String::from_utf8(line).map(Some).map_err(|_| format!("files: `{path}` is not UTF-8"))
    }

    /// What `read` gathers, up to `limit` bytes, over as many tries as it needs.
    fn take(
        &self,
        limit: u64,
        read: impl Fn(&mut dyn BufRead, &mut Vec<u8>) -> io::Result<usize>,
    ) -> Poll<Outcome<Vec<u8>>> {
        let (file, bytes) = (&mut *self.file.borrow_mut(), &mut *self.bytes.borrow_mut());
        let result = read(&mut file.take(limit - bytes.len() as u64), bytes);
        unless_blocked(result)
            .map_ok(|_| std::mem::take(bytes))
            .map_err(explain("read", &self.path))
    }
}

pub(super) struct Writer {
    path: String,
    file: RefCell<Box<dyn Write>>,
    /// Whether the run has failed for the text that this could not save.
    pub has_told_of_loss: Cell<bool>,
}

impl Writer {
    pub fn new(path: String, file: Box<dyn Write>) -> Writer {
        Writer { path, file: file.into(), has_told_of_loss: false.into() }
    }

    /// Writes what is left of `text`, of which so many bytes have been `sent`.
    pub fn write(&self, text: &str, sent: &mut usize) -> Poll<Outcome<()>> {
        let mut send_rest = || {
            while *sent < text.len() {
                match self.file.borrow_mut().write(&text.as_bytes()[*sent..])? {
                    0 => return Err(ErrorKind::WriteZero.into()),
                    count => *sent += count,
                }
            }
            Ok(())
        };
        unless_blocked(send_rest()).map_err(explain("write", &self.path))
    }

    pub fn flush(&self) -> Outcome<()> {
        self.file.borrow_mut().flush().map_err(explain("write", &self.path))
    }
}
