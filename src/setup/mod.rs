//! Setting a project up, and changing its policy.

mod agent;
mod edit;
mod init;
mod pack;
mod release;
mod repository;
mod workflow;

pub use agent::set_model;
pub use init::init;
pub use pack::{test_pack, vendor_pack};
pub use release::Release;
pub use workflow::Workflow;
