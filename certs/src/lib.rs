//! Certificates for both sides of an intercepting proxy: the authority that clients are asked to
//! trust, its leaves, and the checks on an origin's own. Knows nothing of HTTP.

mod authority;
mod bundle;
mod files;
mod leaves;
mod upstream;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{CipherSuite, ConfigBuilder, ConfigSide, WantsVerifier, WantsVersions};

pub use authority::{Authority, AuthorityError};
pub use bundle::TrustFiles;
pub use files::{FileError, publish};
pub use leaves::{IssueError, Leaves};
pub use upstream::{Identity, Roots, TrustError};

/// The default order puts P-384 before X25519, which costs an origin without post-quantum key
/// exchange several milliseconds for each connection. It also puts SHA-384 before SHA-256, which
/// most processors have instructions for. Browsers use the orders below.
fn provider() -> Arc<CryptoProvider> {
    use rustls::crypto::aws_lc_rs::kx_group::{SECP256R1, SECP384R1, X25519, X25519MLKEM768};
    let mut provider = rustls::crypto::aws_lc_rs::default_provider();
    provider.kx_groups = vec![X25519MLKEM768, X25519, SECP256R1, SECP384R1];
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    provider.into()
}

fn with_provider<Side: ConfigSide>(
    builder: fn(Arc<CryptoProvider>) -> ConfigBuilder<Side, WantsVersions>,
) -> ConfigBuilder<Side, WantsVerifier> {
    let builder = builder(provider()).with_safe_default_protocol_versions();
    builder.expect("aws-lc supports the default versions of TLS")
}
