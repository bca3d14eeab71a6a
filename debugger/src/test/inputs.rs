//! The inputs of properties: making them up, and making them simpler.
//!
//! Invariant: the inputs depend on the seed, the parameter types and the number of cases alone.

use std::iter::{empty, once, successors};

use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::types::{Builtin, Type};
use cove_vm::host::Data;

/// The longest string or array, which only the last cases reach.
const LARGEST: u64 = 40;
const EDGE_INTS: [i64; 9] = [0, 1, -1, 2, 255, 256, 1 << 32, i64::MAX, i64::MIN];
/// What text-handling code gets wrong: blanks, quotes, separators, and each length of UTF-8.
const EDGE_CHARACTERS: [char; 14] =
    [' ', '\t', '\n', '\r', '\0', '"', '\\', ',', '{', '<', 'é', 'ß', '語', '😀'];

/// A type that a property may take.
pub enum Kind {
    Bool,
    Int,
    String,
    Array(Box<Kind>),
}

/// Those of a test's parameters.
pub fn kinds(program: &Program, test: FunctionId) -> Vec<Kind> {
    fn kind(program: &Program, ty: Type) -> Kind {
        match program.types.as_builtin(ty) {
            Some((Builtin::Array, &[element])) => Kind::Array(Box::new(kind(program, element))),
            Some((Builtin::Bool, _)) => Kind::Bool,
            Some((Builtin::String, _)) => Kind::String,
            // The checker has refused all else.
            _ => Kind::Int,
        }
    }
    program.defs.functions[test].params.iter().map(|param| kind(program, param.ty)).collect()
}

/// The 64-bit FNV-1a hash of a test's name.
pub fn default_seed(name: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// SplitMix64.
pub struct Generator(u64);

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator(seed)
    }

    /// The arguments of one of `cases` cases. Later ones are larger.
    pub fn input(&mut self, kinds: &[Kind], case: u32, cases: u32) -> Vec<Data> {
        let size = (LARGEST * u64::from(case + 1)).div_ceil(cases.into());
        kinds.iter().map(|kind| self.value(kind, size)).collect()
    }

    fn value(&mut self, kind: &Kind, size: u64) -> Data {
        match kind {
            Kind::Bool => Data::Bool(self.below(2) == 1),
            Kind::Int => Data::Int(match self.below(8) {
                0 | 1 => self.one_of(&EDGE_INTS),
                2 => self.next() as i64 >> (63 - 63 * size / LARGEST),
                _ => self.below(2 * size + 1) as i64 - size as i64,
            }),
            Kind::String => Data::Text((0..self.length(size)).map(|_| self.character()).collect()),
            Kind::Array(element) => {
                // Otherwise arrays of arrays would grow as a power of their depth.
                let inner = if let Kind::Array(_) = **element { size.isqrt() } else { size };
                Data::List((0..self.length(size)).map(|_| self.value(element, inner)).collect())
            }
        }
    }

    fn length(&mut self, size: u64) -> u64 {
        if self.below(8) == 0 { self.below(2) } else { self.below(size + 1) }
    }

    fn character(&mut self) -> char {
        match self.below(4) {
            0 => self.one_of(&EDGE_CHARACTERS),
            1 => (b' ' + self.below(95) as u8).into(),
            _ => (b'a' + self.below(26) as u8).into(),
        }
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

/// Each list that differs from `values` in one simpler value.
pub fn with_one_simpler(values: &[Data]) -> impl Iterator<Item = Vec<Data>> {
    values.iter().enumerate().flat_map(move |(index, value)| {
        simpler(value)
            .map(move |simple| [&values[..index], &[simple], &values[index + 1..]].concat())
    })
}

/// Values that are simpler than this one, the boldest first.
fn simpler(value: &Data) -> Box<dyn Iterator<Item = Data> + '_> {
    match *value {
        Data::Bool(true) => Box::new(once(Data::Bool(false))),
        Data::Int(number) => Box::new(halvings(number).map(move |step| Data::Int(number - step))),
        Data::Text(ref text) => {
            let all: Vec<char> = text.chars().collect();
            let plainer = (0..all.len()).filter(|&at| all[at] != 'a');
            let plainer = plainer.map(|at| [&all[..at], &['a'], &all[at + 1..]].concat());
            let texts = shorter(&all).chain(plainer).map(String::from_iter).map(Data::Text);
            Box::new(texts.collect::<Vec<_>>().into_iter())
        }
        Data::List(ref all) => Box::new(shorter(all).chain(with_one_simpler(all)).map(Data::List)),
        _ => Box::new(empty()),
    }
}

/// `all` without the whole, without each half, each quarter, and so on.
fn shorter<T: Clone>(all: &[T]) -> impl Iterator<Item = Vec<T>> {
    halvings(all.len() as i64).flat_map(move |cut| {
        let starts = (0..=all.len() - cut as usize).step_by(cut as usize);
        starts.map(move |start| [&all[..start], &all[start + cut as usize..]].concat())
    })
}

fn halvings(number: i64) -> impl Iterator<Item = i64> {
    successors(Some(number), |last| Some(last / 2)).take_while(|&half| half != 0)
}

/// As Cove source would write it.
pub fn show(value: &Data) -> String {
    match value {
        Data::Bool(value) => value.to_string(),
        Data::Int(value) => value.to_string(),
        Data::Text(text) => {
            let escape =
                |c| if c == '{' { "\\{".into() } else { char::escape_debug(c).to_string() };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        }
        Data::List(all) => format!("[{}]", all.iter().map(show).collect::<Vec<_>>().join(", ")),
        _ => "()".into(),
    }
}
