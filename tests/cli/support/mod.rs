mod fixture;
pub mod har;
mod origin;
pub mod schemas;
mod watch;
pub mod wiremock;

pub use fixture::{Fixture, Outcome};
pub use origin::{Origin, Reply, Request};
pub use watch::{PATIENCE, Watch};
