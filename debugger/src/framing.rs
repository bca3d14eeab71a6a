//! How an editor sends a message, in either protocol: a `Content-Length` header, an empty line, and
//! that many bytes.

use std::io::{self, BufRead, Read};

const LONGEST_HEADER_LINE: u64 = 1 << 10;
const LONGEST_MESSAGE: u64 = 16 << 20;

/// The bytes of the next message, or `None` at the end of the input.
///
/// # Errors
/// If the framing is broken. There is then no telling where the next message starts.
pub fn read_message(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let Some(length) = read_header(input)? else { return Ok(None) };
    let mut body = Vec::new();
    let is_whole = input.take(length).read_to_end(&mut body)? as u64 == length;
    Ok(is_whole.then_some(body))
}

fn read_header(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        let count = input.take(LONGEST_HEADER_LINE).read_until(b'\n', &mut line)?;
        if count as u64 == LONGEST_HEADER_LINE {
            return Err(io::Error::other("a line of a header is too long"));
        } else if !line.ends_with(b"\n") {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok().filter(|&length| length <= LONGEST_MESSAGE);
                if length.is_none() {
                    let limit =
                        format!("`Content-Length` must be a number up to {LONGEST_MESSAGE}");
                    return Err(io::Error::other(limit));
                }
            }
            Some(_) => {}
            None if line.trim().is_empty() && length.is_some() => return Ok(length),
            None => return Err(io::Error::other("a message must start with `Content-Length`")),
        }
    }
}
