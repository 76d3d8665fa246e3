//! Certificates for origins and clients, made on the spot.

use std::path::Path;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::support::Fixture;

pub struct Issued {
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

/// An origin's configuration, under a new authority saved as `origin-ca.pem`.
pub fn origin(project: &Fixture) -> ServerConfig {
    issue(project, "origin-ca.pem").server(WebPkiClientVerifier::no_client_auth())
}

/// A certificate for the loopback names, under a new authority saved as `authority_file`.
pub fn issue(project: &Fixture, authority_file: &str) -> Issued {
    let authority =
        CertifiedIssuer::self_signed(authority_params(&[]), KeyPair::generate().unwrap());
    let authority = authority.unwrap();
    project.write(authority_file, authority.pem());
    let names = ["127.0.0.1", "::1", "localhost", "app.test"].map(String::from);
    let key = KeyPair::generate().unwrap();
    Issued {
        certificate: CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap(),
        key,
    }
}

/// As `openssl req -x509` makes them: marked as an authority.
pub fn authority_params(names: &[String]) -> CertificateParams {
    let mut params = CertificateParams::new(names).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "127.0.0.1");
    params
}

impl Issued {
    pub fn server(&self, clients: Arc<dyn ClientCertVerifier>) -> ServerConfig {
        let key = self.key.serialize_der().try_into().unwrap();
        let builder = ServerConfig::builder_with_provider(provider());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let chain = vec![self.certificate.der().clone()];
        builder.with_client_cert_verifier(clients).with_single_cert(chain, key).unwrap()
    }
}

pub fn trusting(authority: &Path) -> ClientConfig {
    let builder = ClientConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    builder.with_root_certificates(roots(authority)).with_no_client_auth()
}

pub fn clients_of(authority: &Path) -> Arc<dyn ClientCertVerifier> {
    WebPkiClientVerifier::builder_with_provider(roots(authority).into(), provider())
        .build()
        .unwrap()
}

fn roots(authority: &Path) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(authority).unwrap()).unwrap();
    roots
}

fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}
