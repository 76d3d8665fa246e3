//! TLS towards an origin: whom to trust, and which certificate to show.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::files::{self, FileError};

/// The system's roots, and certificates that the user added.
pub struct Roots {
    system: Vec<CertificateDer<'static>>,
    added: Vec<CertificateDer<'static>>,
}

/// A client certificate for mutual TLS. Not `Debug`: it holds the key.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} holds no certificate in PEM form", .0.display())]
    NoCertificate(PathBuf),
    #[error("{} holds no unencrypted private key in PEM form", .0.display())]
    NoKey(PathBuf),
    #[error("the client certificate and key cannot be used together: {0}")]
    Identity(Error),
}

impl Roots {
    pub fn load(added: &[PathBuf]) -> Result<Self, TrustError> {
        let added: Result<Vec<_>, _> = added.iter().map(|path| read_certificates(path)).collect();
        Ok(Self { added: added?.concat(), system: rustls_native_certs::load_native_certs().certs })
    }

    pub fn client_config(&self, identity: Option<Identity>) -> Result<ClientConfig, TrustError> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(self.all().cloned());
        let verifier = Verifier {
            chains: WebPkiServerVerifier::builder_with_provider(store.into(), crate::provider())
                .build()
                .ok(),
            pinned: self.added.clone(),
            algorithms: crate::provider().signature_verification_algorithms,
        };
        let builder = crate::with_provider(ClientConfig::builder_with_provider)
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match identity {
            Some(Identity { chain, key }) => {
                builder.with_client_auth_cert(chain, key).map_err(TrustError::Identity)
            }
            None => Ok(builder.with_no_client_auth()),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &CertificateDer<'static>> {
        self.added.iter().chain(&self.system)
    }
}

impl Identity {
    pub fn load(certificate: &Path, key: &Path) -> Result<Self, TrustError> {
        Ok(Self {
            chain: read_certificates(certificate)?,
            key: PrivateKeyDer::from_pem_slice(&read_pem(key)?)
                .map_err(|_| TrustError::NoKey(key.into()))?,
        })
    }
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TrustError> {
    let well_formed = |der: &CertificateDer<'_>| x509_parser::parse_x509_certificate(der).is_ok();
    CertificateDer::pem_slice_iter(&read_pem(path)?)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|found| !found.is_empty() && found.iter().all(well_formed))
        .ok_or_else(|| TrustError::NoCertificate(path.into()))
}

fn read_pem(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes = files::read(path)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
}

/// The usual chain check, which refuses most self-signed certificates even as roots because they
/// are marked as authorities. So a certificate that the user added is also good as itself.
#[derive(Debug)]
struct Verifier {
    /// `None` on a system with no roots at all.
    chains: Option<Arc<WebPkiServerVerifier>>,
    pinned: Vec<CertificateDer<'static>>,
    algorithms: rustls::crypto::WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.contains(leaf) {
            return verify_pinned(leaf, name);
        }
        let chains = self.chains.as_ref().ok_or(CertificateError::UnknownIssuer)?;
        chains.verify_server_cert(leaf, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Dates and names still count. As in curl, the common name serves where there is no SAN.
fn verify_pinned(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
) -> Result<ServerCertVerified, Error> {
    let (_, parsed) =
        x509_parser::parse_x509_certificate(leaf).map_err(|_| CertificateError::BadEncoding)?;
    if !parsed.validity().is_valid() {
        return Err(CertificateError::Expired.into());
    }
    let mut common_names = parsed.subject().iter_common_name().flat_map(|name| name.as_str());
    let named_the_old_way = matches!(parsed.subject_alternative_name(), Ok(None))
        && common_names.any(|common| common.eq_ignore_ascii_case(&name.to_str()));
    if !named_the_old_way {
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
    }
    Ok(ServerCertVerified::assertion())
}
