//! Tests through the real binary, in one executable so that they link once.

mod har;
mod map;
mod map_openapi;
mod store;
mod support;
mod usage;
mod watch;
