mod fixture;
mod origin;

pub use fixture::{Fixture, Outcome};
pub use origin::{Origin, Reply, Request};
