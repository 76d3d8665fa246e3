//! What has become of an expected text: where its counterpart stands in a response, and which parts
//! of it changed. `run` shows that as a diff, and `accept` writes it.

mod align;
mod locate;
mod pattern;

pub use align::{Alignment, Change, SHORTEST_DISTINCT, align};
pub use locate::Layout;
pub use pattern::{Pattern, Piece};
