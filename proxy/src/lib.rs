//! The intercepting proxy and its redactor. It writes no file: traffic leaves this crate only as
//! [`Redacted`] exchanges and [`Hindsight`] notices.

mod capture;
mod exchange;
mod headers;
mod placeholder;
pub mod redact;

pub use capture::{BodyEnd, Capture, RawBody, RawMessage};
pub use exchange::{
    Body, Call, Content, Doubt, Exchange, Message, Omission, Part, PartContent, Place, Side, Tally,
};
pub use headers::Headers;
pub use placeholder::{Category, Piece, Placeholder, Shape, Tag, pieces};
pub use redact::{Hindsight, Recorded, Redacted, Redactor};
