mod fixture;
mod origin;
mod watch;

pub use fixture::{Fixture, Outcome};
pub use origin::{Origin, Reply, Request};
pub use watch::{PATIENCE, Watch};
