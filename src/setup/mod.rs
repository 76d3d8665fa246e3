//! Setting a project up, and changing its policy.

mod init;

pub use init::init;
