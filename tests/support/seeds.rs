//! The seeds of the tests that make up their own inputs.
//!
//! `cargo test` tries the same few each time. With `COVE_FUZZ_SECONDS` set, each such test goes on
//! for that long instead, and `COVE_FUZZ_SEED` is where it starts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

/// Tries `quick` seeds, and fails at the end with those on which `test` panicked.
pub fn try_seeds(quick: u64, mut test: impl FnMut(u64)) {
    let (first, seconds) = (setting("COVE_FUZZ_SEED").unwrap_or(0), setting("COVE_FUZZ_SECONDS"));
    let (began, mut tried, mut failed) = (Instant::now(), 0, Vec::new());
    while seconds.map_or(tried < quick, |seconds| began.elapsed().as_secs() < seconds) {
        let seed = first + tried;
        if catch_unwind(AssertUnwindSafe(|| test(seed))).is_err() {
            eprintln!("that was COVE_FUZZ_SEED={seed}");
            failed.push(seed);
        }
        tried += 1;
    }
    eprintln!("tried {tried} seeds in {:.0?}", began.elapsed());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
