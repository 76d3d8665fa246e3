//! Importing a HAR 1.2 file as a recording.

mod entry;
mod file;
mod import;
mod reader;

pub use import::{Imported, import};
