//! HAR 1.2, in and out.

mod entry;
mod export;
mod file;
mod import;

pub use export::export;
pub use import::{Imported, import};
