//! Tests through the real binary, in one executable so that they link once.

mod doctor;
mod har;
mod map;
mod map_openapi;
mod policy;
mod run;
mod setup;
mod store;
mod support;
mod usage;
mod watch;
