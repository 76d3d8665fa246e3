//! Hurl: reading, writing and running it. No other module sees its syntax tree.

mod assertion;
mod check;
mod check_line;
mod computed;
mod execute;
mod inject;
mod intent;
mod mask;
mod metadata;
mod repro;
mod sent;
mod soap;
mod syntax;
mod test_file;
mod variables;
mod version;
pub mod write;

pub use assertion::Assertion;
pub use check::{Check, Form, PAGE_TEXT, Role};
pub use computed::{Computation, Computed};
pub use execute::{ASSERT_ERROR, GateCheck, Job, Outcome, Probe, Replay, Runner, Values};
pub use mask::{MASK, Mask, syntax_spans, without_placeholders};
pub use metadata::Metadata;
pub use repro::{Need, Repro};
pub use test_file::{Request, TESTS_DIRECTORY, TestFile, discover, is_test_path};
pub use variables::Variables;
pub use version::{Installation, Version};
