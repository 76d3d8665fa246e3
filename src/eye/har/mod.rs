//! HAR 1.2, in and out.

mod entry;
mod export;
mod file;

pub use export::export;
pub use file::HarFile;
