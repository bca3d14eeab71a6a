//! `cove ir`.

use std::path::Path;

use cove_lang::Program;
use cove_lang::report::printable;
use cove_stdlib::package::Target;

use crate::args::Ir;
use crate::terminal::{Status, out};

pub fn ir(program: &mut Program, args: &Ir) -> Status {
    program.lowered.optimise = !args.no_optimise;
    let (_, entry) = Target::resolve(program, Path::new("."), &args.target)?.load(program)?;
    let entry = program.instance_of(entry, &[]);
    out(&printable(&program.listing(entry)))?;
    Ok(0)
}
