//! The library is checked only as it is used, so this checks all of it at once.

use cove_lang::Program;

#[test]
fn the_library_has_no_diagnostics() {
    let mut program = Program::new(cove_stdlib::library());
    let diagnostics = program.check_library();
    let lines = diagnostics
        .iter()
        .map(|it| format!("{}: {}\n", program.sources.place(it.span), it.message));
    assert!(diagnostics.is_empty(), "\n{}", lines.collect::<String>());
}
