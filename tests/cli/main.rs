//! Tests through the real binary, in one executable so that they link once.

mod accept;
mod architect;
mod compare;
mod doctor;
mod exits;
mod freeze;
mod har;
mod hermetic;
mod main_job;
mod manual;
mod map;
mod map_openapi;
mod mock;
mod policy;
mod redaction;
mod report;
mod run;
mod setup;
#[path = "../shop/mod.rs"]
mod shop;
mod store;
mod studio;
mod support;
mod traffic;
mod usage;
mod watch;
mod workflow;
