//! Tests from an OpenAPI file, audits against it, and edits that a model proposes.

pub mod audit;
pub mod changes;
pub mod generate;
pub mod model;
