//! Whatever we parse ourselves is given damaged input, and must neither crash nor hang. Nor may
//! anything that a monitor does to its target.
//!
//! `support/seeds.rs` says how to run these for longer.

mod commands;
mod dap;
mod json;
mod monitor;
mod mutate;
#[path = "../optimiser/random.rs"]
mod optimiser_programs;
#[path = "../oracle/programs.rs"]
mod oracle_programs;
mod source;
#[path = "../support/mod.rs"]
mod support;

use support::Output;

/// A signal or a hang has already failed the test. This catches a panic, even one that was survived.
fn assert_survived(output: &Output, input: &str) {
    assert!(!output.stderr.contains("panicked at"), "{input}\n{output}");
}

fn assert_printable(text: &str, input: &str) {
    let control = text.chars().find(|it| it.is_control() && !matches!(it, '\n' | '\t'));
    assert_eq!(control, None, "{input}\n{text:?}");
}
