//! Setting a project up, and changing its policy.

mod agent;
mod edit;
mod init;
mod pack;

pub use agent::set_model;
pub use init::init;
pub use pack::{test_pack, vendor_pack};
