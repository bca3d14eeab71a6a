//! The `cove` binary.

fn main() {}
