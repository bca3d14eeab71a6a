//! What the blocks hold: a header, and then entries, in Postcard's encoding.
//!
//! Invariant: the order of the fields and cases of every type here that derives `Serialize` is the
//! format. Changing it takes a new version, and a reader for the old one.

use std::collections::VecDeque;
use std::time::Duration;

use cove_vm::host::{Data, Reply, Ticket};
use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use super::blocks::{Blocks, Flaw};

/// Limits on what one block may unpack into, far above what any host gives.
const DEEPEST_VALUE: usize = 256;
const MOST_VALUES: usize = 32 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    /// Each module's name, and the name and text of each of its files.
    pub modules: Vec<(String, Vec<(String, String)>)>,
    pub module: String,
    pub function: String,
    pub is_test: bool,
    pub max_tasks: Option<u64>,
    pub deadline: Option<Duration>,
    /// If not, every count of polls is zero.
    pub has_polls: bool,
    /// What the number in a call stands for.
    pub operations: Vec<String>,
}

#[derive(Clone)]
pub(super) enum Entry {
    Call(Call),
    Meetings {
        task: u64,
        count: u64,
    },
    Polls {
        task: u64,
        count: u64,
    },
    Answer(Ticket, Data),
    End(Ending),
    /// A debugger has changed the run, which goes on from just after so many meetings.
    Changed(u64),
    /// Not in the file: what a reader gives where that has no `End`.
    Flaw(Flaw),
}

impl Entry {
    /// Whether a replay from the start can go no further.
    pub fn is_last(&self) -> bool {
        matches!(self, Entry::End(_) | Entry::Changed(_) | Entry::Flaw(_))
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub task: u64,
    pub operation: &'static str,
    pub arguments: Vec<Data>,
    pub reply: Reply,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Ending {
    Finished,
    Failed(String),
    Faulted(String),
    Exited(i32),
    /// By the signal with this number, or by a debugger if that is zero.
    Interrupted(i32),
    /// By the host, as at a deadline.
    Stopped(String),
    /// It would have ended well, but for a file that could not be written.
    Unsaved(String),
}

/// The start of an entry. Its values follow.
#[derive(Serialize, Deserialize)]
pub(super) enum Head {
    /// Then a list of the arguments, and a [`ReplyHead`].
    Call {
        task: u64,
        operation: u32,
    },
    Meetings {
        task: u64,
        count: u64,
    },
    Polls {
        task: u64,
        count: u64,
    },
    /// Then a value.
    Answer(Ticket),
    End(Ending),
    Changed(u64),
}

#[derive(Serialize, Deserialize)]
enum ReplyHead<'a> {
    /// Then a value.
    Now,
    Later(Ticket),
    Fault(&'a str),
    Exit(i32),
}

/// The start of a value. So many parts follow.
#[derive(Serialize, Deserialize)]
enum Token<'a> {
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(usize),
    Case(u32, usize),
}

#[derive(Default)]
pub(super) struct Encoder(pub Vec<u8>);

/// Postcard's own flavours would copy the vector, or call `memcpy` for each byte.
impl Flavor for &mut Encoder {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    #[inline]
    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl Encoder {
    #[inline]
    pub fn put(&mut self, item: &impl Serialize) {
        postcard::serialize_with_flavor(item, self).expect("a vector takes any bytes")
    }

    pub fn list(&mut self, parts: &[Data]) {
        self.put(&Token::List(parts.len()));
        parts.iter().for_each(|part| self.value(part));
    }

    pub fn value(&mut self, data: &Data) {
        match data {
            Data::Unit => self.put(&Token::Unit),
            Data::Bool(value) => self.put(&Token::Bool(*value)),
            Data::Int(value) => self.put(&Token::Int(*value)),
            Data::Float(value) => self.put(&Token::Float(*value)),
            Data::Text(text) => self.put(&Token::Text(text)),
            Data::List(parts) => self.list(parts),
            Data::Case(case, parts) => {
                self.put(&Token::Case(*case, parts.len()));
                parts.iter().for_each(|part| self.value(part));
            }
        }
    }

    pub fn reply(&mut self, reply: &Reply) {
        match reply {
            Reply::Now(answer) => {
                self.put(&ReplyHead::Now);
                self.value(answer);
            }
            Reply::Later(ticket) => self.put(&ReplyHead::Later(*ticket)),
            Reply::Fault(message) | Reply::Stop(message) => self.put(&ReplyHead::Fault(message)),
            Reply::Exit(status) => self.put(&ReplyHead::Exit(*status)),
        }
    }
}

/// Each method gives `None` for bytes that no encoder wrote.
pub(super) struct Decoder<'a> {
    bytes: &'a [u8],
    values_left: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Decoder<'a> {
        Decoder { bytes, values_left: MOST_VALUES }
    }

    pub fn take<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let item;
        (item, self.bytes) = postcard::take_from_bytes(self.bytes).ok()?;
        self.values_left = self.values_left.checked_sub(1)?;
        Some(item)
    }

    pub fn list(&mut self) -> Option<Vec<Data>> {
        if let Data::List(parts) = self.value(0)? { Some(parts) } else { None }
    }

    fn value(&mut self, depth: usize) -> Option<Data> {
        let token = self.take().filter(|_| depth < DEEPEST_VALUE)?;
        let mut parts = |count: usize| {
            // The count may be a lie.
            let mut parts = Vec::with_capacity(count.min(16));
            (0..count).try_for_each(|_| self.value(depth + 1).map(|part| parts.push(part)))?;
            Some(parts)
        };
        Some(match token {
            Token::Unit => Data::Unit,
            Token::Bool(value) => Data::Bool(value),
            Token::Int(value) => Data::Int(value),
            Token::Float(value) => Data::Float(value),
            Token::Text(text) => Data::Text(text.into()),
            Token::List(count) => Data::List(parts(count)?),
            Token::Case(case, count) => Data::Case(case, parts(count)?),
        })
    }

    fn entry(&mut self, operations: &[Option<&'static str>]) -> Option<Entry> {
        Some(match self.take()? {
            Head::Call { task, operation } => Entry::Call(Call {
                task,
                operation: (*operations.get(operation as usize)?)?,
                arguments: self.list()?,
                reply: match self.take()? {
                    ReplyHead::Now => Reply::Now(self.value(0)?),
                    ReplyHead::Later(ticket) => Reply::Later(ticket),
                    ReplyHead::Fault(message) => Reply::Fault(message.into()),
                    ReplyHead::Exit(status) => Reply::Exit(status),
                },
            }),
            Head::Meetings { count: 0, .. } => return None,
            Head::Meetings { task, count } => Entry::Meetings { task, count },
            Head::Polls { task, count } => Entry::Polls { task, count },
            Head::Answer(ticket) => Entry::Answer(ticket, self.value(0)?),
            Head::End(ending) => Entry::End(ending),
            Head::Changed(meetings) => Entry::Changed(meetings),
        })
    }
}

/// The entries of a file, read a block at a time.
#[derive(Clone)]
pub(super) struct Entries {
    pub blocks: Blocks,
    operations: Vec<Option<&'static str>>,
    /// What is left of the last block. Never empty.
    pub ahead: VecDeque<Entry>,
}

impl Entries {
    pub fn new(blocks: Blocks, operations: Vec<Option<&'static str>>) -> Entries {
        let mut entries = Entries { blocks, operations, ahead: VecDeque::new() };
        entries.read_ahead();
        entries
    }

    pub fn peek(&mut self) -> &mut Entry {
        &mut self.ahead[0]
    }

    /// The first entry that [is the last](Entry::is_last) is given over and over.
    pub fn next(&mut self) -> Entry {
        if self.peek().is_last() { self.peek().clone() } else { self.next_regardless() }
    }

    /// Goes on past the end of a run, to what a debugger did next.
    pub fn next_regardless(&mut self) -> Entry {
        let next = self.ahead.pop_front_if(|it| !matches!(it, Entry::Flaw(_)));
        self.read_ahead();
        next.unwrap_or_else(|| self.peek().clone())
    }

    fn read_ahead(&mut self) {
        while self.ahead.is_empty() {
            if let Err(flaw) = self.read_block() {
                self.ahead.push_back(Entry::Flaw(flaw));
            }
        }
    }

    fn read_block(&mut self) -> Result<(), Flaw> {
        let (offset, block) = (self.blocks.offset(), self.blocks.next()?);
        let mut decoder = Decoder::new(&block);
        while !decoder.bytes.is_empty() {
            self.ahead.push_back(decoder.entry(&self.operations).ok_or(Flaw::Damaged(offset))?);
        }
        Ok(())
    }
}
