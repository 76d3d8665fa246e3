//! Hurl: reading, writing and running it. No other module sees its syntax tree.

mod assertion;
mod inject;
mod metadata;
mod syntax;
mod test_file;
mod version;
pub mod write;

pub use assertion::Assertion;
pub use metadata::Metadata;
pub use test_file::{Request, TESTS_DIRECTORY, TestFile, discover};
pub use version::Version;
