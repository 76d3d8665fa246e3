//! Reports: pure functions from typed inputs to a value, and the one way that a value goes out.

pub mod capture_summary;
mod emit;

pub use emit::{Destination, Format, Report, emit};
