//! Certificates for both sides of an intercepting proxy: the authority that clients are asked to
//! trust, its leaves, and the checks on an origin's own. Knows nothing of HTTP.

mod authority;
mod bundle;
mod files;
mod leaves;
mod upstream;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{ConfigBuilder, ConfigSide, WantsVerifier, WantsVersions};

pub use authority::{Authority, AuthorityError};
pub use bundle::TrustFiles;
pub use files::{FileError, publish};
pub use leaves::{IssueError, Leaves};
pub use upstream::{Identity, Roots, TrustError};

fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

fn with_provider<Side: ConfigSide>(
    builder: fn(Arc<CryptoProvider>) -> ConfigBuilder<Side, WantsVersions>,
) -> ConfigBuilder<Side, WantsVerifier> {
    let builder = builder(provider()).with_safe_default_protocol_versions();
    builder.expect("aws-lc supports the default versions of TLS")
}
