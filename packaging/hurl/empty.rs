//! Cargo needs a target. Only the manifest beside this file matters.
