//! The Cove library.
