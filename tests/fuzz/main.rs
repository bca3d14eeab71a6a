//! Whatever we parse ourselves is given damaged input, and must neither crash nor hang.
//!
//! `support/seeds.rs` says how to run these for longer.

mod commands;
mod dap;
mod json;
mod mutate;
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
