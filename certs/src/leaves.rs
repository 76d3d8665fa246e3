//! A certificate for each intercepted host, made on first use and kept in a bounded cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use rcgen::{ExtendedKeyUsagePurpose, IsCa, KeyUsagePurpose};
use rustls::ServerConfig;
use rustls::server::ResolvesServerCertUsingSni;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use time::Duration;

use crate::Authority;
use crate::authority::{new_certificate, new_key};

/// Apple's and Chrome's clients refuse 398 days or more.
const LIFETIME: Duration = Duration::days(365);
/// More hosts than any scope names. A leaf takes well under a millisecond to make again.
const CACHED_LEAVES: usize = 1024;

pub struct Leaves {
    authority: Authority,
    /// Every host's configuration is a clone of this, so all share one cache of TLS sessions.
    template: ServerConfig,
    cache: Mutex<HashMap<String, Arc<SingleCertAndKey>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum IssueError {
    #[error("cannot issue a certificate: {0}")]
    Sign(#[from] rcgen::Error),
    #[error("cannot use an issued certificate: {0}")]
    Load(#[from] rustls::Error),
}

impl Leaves {
    pub fn new(authority: Authority) -> Self {
        let mut template = crate::with_provider(ServerConfig::builder_with_provider)
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(ResolvesServerCertUsingSni::new()));
        template.send_tls13_tickets = 1;
        template.ignore_client_order = true;
        Self { authority, template, cache: Mutex::default() }
    }

    /// `host` is a DNS name or an IP address without brackets. `protocol` is for ALPN.
    pub fn server_config(
        &self,
        host: &str,
        protocol: Option<&[u8]>,
    ) -> Result<Arc<ServerConfig>, IssueError> {
        let mut config = self.template.clone();
        config.cert_resolver = self.leaf(host)?;
        config.alpn_protocols = protocol.into_iter().map(Vec::from).collect();
        Ok(Arc::new(config))
    }

    fn leaf(&self, host: &str) -> Result<Arc<SingleCertAndKey>, IssueError> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(leaf) = cache.get(host) {
            return Ok(leaf.clone());
        }
        if cache.len() >= CACHED_LEAVES {
            cache.clear();
        }
        let leaf = Arc::new(SingleCertAndKey::from(self.issue(host)?));
        cache.insert(host.into(), leaf.clone());
        Ok(leaf)
    }

    fn issue(&self, host: &str) -> Result<CertifiedKey, IssueError> {
        // The host goes only in the SAN: a common name may not exceed 64 characters.
        let mut params = new_certificate("Recorded by Entroping", LIFETIME)?;
        params.subject_alt_names = rcgen::CertificateParams::new([host.into()])?.subject_alt_names;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.authority.issuer)?;
        let provider = self.template.crypto_provider();
        Ok(CertifiedKey::from_der(vec![certificate.into()], key.into(), provider)?)
    }
}
