//! What names and values look like. The redactor and the analysis of a recording share these tests.
//!
//! Whether text was made by a machine is asked at three strengths:
//!
//! | Test | Answers | Example |
//! |---|---|---|
//! | [`is_opaque`] | Could it be a credential? | `9Gjjt1mcjU4OPvX9O98Ruvn` |
//! | [`is_random`] | Will it be different next time? | `XPM6udTR` |
//! | [`is_identifier`] | Does this path segment name one record? | `42`, `ORD-10023` |

mod charset;
mod key;
mod opaque;
mod random;
mod segment;
mod spelling;
mod words;

pub use charset::{lossy, own_charset};
pub use key::KeyKind;
pub use opaque::{is_opaque, is_uuid};
pub use random::{is_long_number, is_random, is_unusual, is_wording, random_runs};
pub use segment::{is_generated_word, is_identifier};
pub(crate) use spelling::{CharSet, Spelling};
pub use words::words;
