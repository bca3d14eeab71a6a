//! Tests of the library that cannot be written in Cove. Those that can are in `tests/library`.

mod declarations;
mod reference;
