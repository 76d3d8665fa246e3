//! Recording traffic, and what is made from a recording: tests, mocks and maps.

pub mod confidence;
pub mod fake;
