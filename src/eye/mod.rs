//! Recording traffic, and what is made from a recording: tests, mocks and maps.

pub mod approval;
pub mod confidence;
pub mod fake;
pub mod freeze;
pub mod har;
pub mod map;
pub mod mock;
pub mod selected;
pub mod volatile;
pub mod watch;
