//! The outer layer of the file: a signature, and then blocks that are each whole by themselves.
//!
//! A block is its length, its checksum, and that many bytes of LZ4. Each checksum goes on from the one
//! before, so a block that is lost or out of place is noticed as a damaged one is.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

const SIGNATURE: &[u8; 8] = b"COVEREC\n";
const VERSION: u32 = 1;
const PREAMBLE: u64 = 12;

/// The most bytes in a block once it is unpacked. A host's longest text and its question both fit.
const LARGEST_BLOCK: usize = 3 << 30;
/// LZ4 can pack no better.
const BEST_RATIO: usize = 255;

/// Why a file has no more to give.
#[derive(Clone, Debug)]
pub(super) enum Flaw {
    CutOff,
    /// At about this offset.
    Damaged(u64),
    Unreadable(String),
    /// There is more, but not the memory to try it.
    TooLong,
    /// It is the record of a run that has yet to end.
    Present,
}

/// Writes what comes before the entries.
pub(super) fn write_start(output: &mut impl Write, header: &[u8]) -> io::Result<()> {
    output.write_all(&[&SIGNATURE[..], &VERSION.to_le_bytes()].concat())?;
    write_block(output, header, &mut 0)
}

/// `checksum` is that of the last block, or zero.
pub(super) fn write_block(
    output: &mut impl Write,
    contents: &[u8],
    checksum: &mut u32,
) -> io::Result<()> {
    if contents.len() > LARGEST_BLOCK {
        return Err(io::Error::other("one host call is too large for a recording"));
    }
    let packed = lz4_flex::block::compress_prepend_size(contents);
    *checksum = chain(*checksum, &packed);
    let length = (packed.len() as u32).to_le_bytes();
    output.write_all(&[&length[..], &checksum.to_le_bytes(), &packed].concat())
}

fn chain(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

pub(super) fn has_signature(file: &File) -> bool {
    let mut start = [0; SIGNATURE.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == *SIGNATURE
}

/// A place in a file. Any number of these can read one file, each for itself.
#[derive(Clone)]
pub(super) struct Blocks {
    pub file: Rc<File>,
    offset: u64,
    checksum: u32,
}

impl Blocks {
    /// Gives the header's bytes, and the blocks after it. An error finishes a sentence about the file.
    pub fn open(file: File) -> Result<(Vec<u8>, Blocks), String> {
        if !has_signature(&file) {
            return Err("is not a recording".into());
        }
        let mut blocks =
            Blocks { file: Rc::new(file), offset: SIGNATURE.len() as u64, checksum: 0 };
        match blocks.word().map_err(|it| it.of_header())? {
            VERSION => debug_assert_eq!(blocks.offset, PREAMBLE),
            0 => return Err(Flaw::Damaged(PREAMBLE).of_header()),
            newer => {
                return Err(format!(
                    "has format {newer}, and this cove reads up to format {VERSION}: it needs a newer one"
                ));
            }
        }
        let header = blocks.next().map_err(|it| it.of_header())?;
        Ok((header, Blocks { checksum: 0, ..blocks }))
    }

    /// The blocks of entries, which start at this offset.
    pub fn at(file: File, offset: u64) -> Blocks {
        Blocks { file: Rc::new(file), offset, checksum: 0 }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn next(&mut self) -> Result<Vec<u8>, Flaw> {
        let (damaged, length, checksum) = (Flaw::Damaged(self.offset), self.word()?, self.word()?);
        let size = self.file.metadata().map_err(Flaw::from)?.len();
        if self.offset + u64::from(length) > size {
            return Err(Flaw::CutOff);
        }
        let mut packed = vec![0; length as usize];
        self.read(&mut packed)?;
        self.checksum = chain(self.checksum, &packed);
        let most = LARGEST_BLOCK.min(BEST_RATIO * packed.len());
        match lz4_flex::block::uncompressed_size(&packed) {
            Ok((size, rest)) if self.checksum == checksum && size <= most => {
                lz4_flex::block::decompress(rest, size).or(Err(damaged))
            }
            _ => Err(damaged),
        }
    }

    fn word(&mut self) -> Result<u32, Flaw> {
        let mut bytes = [0; 4];
        self.read(&mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Flaw> {
        self.file.read_exact_at(bytes, self.offset)?;
        self.offset += bytes.len() as u64;
        Ok(())
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Flaw {
        match error.kind() {
            ErrorKind::UnexpectedEof => Flaw::CutOff,
            _ => Flaw::Unreadable(error.to_string()),
        }
    }
}

impl Flaw {
    pub fn of_header(&self) -> String {
        match self {
            Flaw::CutOff | Flaw::TooLong | Flaw::Present => {
                "is cut off before the end of its sources".into()
            }
            Flaw::Damaged(_) => "is damaged before the end of its sources".into(),
            Flaw::Unreadable(why) => format!("cannot be read: {why}"),
        }
    }
}
