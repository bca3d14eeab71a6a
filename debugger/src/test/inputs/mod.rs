//! The inputs of properties: making them up, making them simpler, and showing them.
//!
//! A hundred cases must find what is false for one value in billions, so most values are not drawn
//! evenly. They are edges, the constants of the code under test, or repeats of one another.
//!
//! Invariant: the inputs depend on the seed, the parameter types, the number of cases and those
//! constants alone.

mod integers;
mod lengths;
mod random;
mod shrink;
mod strings;

use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::types::{Builtin, Type};
use cove_vm::host::Data;

use super::reach::Constants;
use integers::Integers;
use lengths::Lengths;
use random::Random;
pub use random::default_seed;
pub use shrink::with_one_simpler;
use strings::Strings;

/// The size of the last case.
const LARGEST_SIZE: usize = 100;
/// The most scalars in one argument. Without this, nested arrays would grow as a power of their depth.
const ROOM: usize = 10_000;

/// Makes up the arguments of a property, case after case.
pub struct Generator {
    random: Random,
    parameters: Vec<Source>,
    cases: u32,
}

/// Makes the values of one parameter, or of one level of its arrays.
enum Source {
    Bool,
    Int(Box<Integers>),
    String(Box<Strings>),
    Array(Lengths, Box<Source>),
}

/// What the values of one case share.
struct Case<'a> {
    random: &'a mut Random,
    /// About how long a sequence is, and how large a small integer.
    size: usize,
    /// If set, it stands in for the choice of a style, so that the values here are all of one kind.
    theme: Option<usize>,
    /// What has been made so far, to be repeated.
    integers: Vec<i64>,
    strings: Vec<String>,
}

impl Generator {
    pub fn new(
        program: &Program,
        test: FunctionId,
        constants: &Constants,
        seed: u64,
        cases: u32,
    ) -> Generator {
        let types = program.defs.functions[test].params.iter().map(|param| param.ty);
        let parameters = types.map(|ty| Source::new(program, ty, constants)).collect();
        Generator { random: Random(seed), parameters, cases }
    }

    /// The arguments of the case with this index. Later ones are larger.
    pub fn input(&mut self, index: u32) -> Vec<Data> {
        let size = (LARGEST_SIZE * (index as usize + 1)).div_ceil(self.cases as usize);
        let (integers, strings) = Default::default();
        let mut case = Case { random: &mut self.random, size, theme: None, integers, strings };
        if self.parameters.len() > 1 && case.random.one_in(4) {
            case.choose_theme();
        }
        self.parameters.iter_mut().map(|source| source.value(&mut case, ROOM)).collect()
    }
}

impl Source {
    fn new(program: &Program, ty: Type, constants: &Constants) -> Source {
        match program.types.as_builtin(ty) {
            Some((Builtin::Array, &[element])) => {
                let elements = Source::new(program, element, constants);
                Source::Array(Lengths::new(constants), elements.into())
            }
            Some((Builtin::Bool, _)) => Source::Bool,
            Some((Builtin::String, _)) => Source::String(Strings::new(constants).into()),
            // The checker has refused all else.
            _ => Source::Int(Integers::new(constants).into()),
        }
    }

    fn value(&mut self, case: &mut Case, room: usize) -> Data {
        match self {
            Source::Bool => Data::Bool(case.random.one_in(2)),
            Source::Int(integers) => Data::Int(integers.next(case)),
            Source::String(strings) => Data::Text(strings.next(case, room)),
            Source::Array(lengths, elements) => {
                let (length, theme) = (lengths.next(case).min(room), case.theme);
                if case.random.one_in(3) {
                    case.choose_theme();
                }
                let values = (0..length).map(|_| elements.value(case, room / length)).collect();
                case.theme = theme;
                Data::List(arranged(values, case.random))
            }
        }
    }
}

impl Case<'_> {
    fn choose_theme(&mut self) {
        self.theme = Some(self.random.below(1 << 16));
    }

    /// The one of `styles` that the theme asks for, if there is a theme.
    fn themed<T: Copy>(&self, styles: &[T]) -> Option<T> {
        self.theme.map(|theme| styles[theme % styles.len()])
    }
}

/// Now and then, puts values in an order that chance would not: all the same, rising or falling.
fn arranged(mut values: Vec<Data>, random: &mut Random) -> Vec<Data> {
    let order = |a: &Data, b: &Data| match (a, b) {
        (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
        (Data::Int(a), Data::Int(b)) => a.cmp(b),
        (Data::Text(a), Data::Text(b)) => a.cmp(b),
        _ => std::cmp::Ordering::Equal,
    };
    match (random.below(16), values.first().cloned()) {
        (0, Some(first)) => values.fill(first),
        (1, _) => values.sort_by(order),
        (2, _) => values.sort_by(|a, b| order(b, a)),
        _ => {}
    }
    values
}

/// As Cove source would write it.
pub fn show(value: &Data) -> String {
    match value {
        Data::Bool(value) => value.to_string(),
        Data::Int(value) => value.to_string(),
        Data::Text(text) => {
            let escape = |c| match c {
                '{' => "\\{".into(),
                '\'' => c.to_string(),
                _ => char::escape_debug(c).to_string(),
            };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        }
        Data::List(all) => format!("[{}]", all.iter().map(show).collect::<Vec<_>>().join(", ")),
        _ => "()".into(),
    }
}
