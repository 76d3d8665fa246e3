//! The certificate authority: made once for a user, then loaded from its directory.

use std::path::{Path, PathBuf};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData, SerialNumber,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use time::{Duration, OffsetDateTime};

use crate::files::{self, FileError};

const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";
const LIFETIME: Duration = Duration::days(3650);
/// Containers and phones often run a little behind.
const CLOCK_SKEW: Duration = Duration::days(1);

/// Not `Debug`: it holds the key.
pub struct Authority {
    pub(crate) issuer: Issuer<'static, KeyPair>,
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) directory: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthorityError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the certificate authority in {} cannot be used: {reason}", directory.display())]
    Unusable { directory: PathBuf, reason: &'static str },
    #[error("cannot make a certificate authority: {0}")]
    Generate(#[from] rcgen::Error),
}

impl Authority {
    /// Never replaces a certificate, since clients may already trust it.
    pub fn open_or_create(directory: &Path) -> Result<Self, AuthorityError> {
        let unusable = |reason| AuthorityError::Unusable { directory: directory.into(), reason };
        let (certificate_path, key_path) =
            (directory.join(CERTIFICATE_FILE), directory.join(KEY_FILE));
        if !certificate_path.exists() && !key_path.exists() {
            files::publish(&directory.join(".gitignore"), format!("{KEY_FILE}\n").as_bytes())?;
            // One file holds both, so that two first runs cannot end up with half a pair each.
            files::create(&key_path, generate()?.as_bytes(), 0o600)?;
        }
        if !key_path.exists() {
            return Err(unusable("ca-key.pem is missing"));
        }
        let key_file = files::read(&key_path)?;
        if let Ok(certificate) = CertificateDer::from_pem_slice(&key_file) {
            files::publish(&certificate_path, crate::bundle::to_pem(&certificate).as_bytes())?;
        }
        let key = PrivateKeyDer::from_pem_slice(&key_file)
            .ok()
            .and_then(|key| KeyPair::try_from(&key).ok())
            .ok_or_else(|| unusable("ca-key.pem holds no private key"))?;
        let certificate = CertificateDer::from_pem_slice(&files::read(&certificate_path)?)
            .map_err(|_| unusable("ca.pem holds no certificate"))?;
        check(&certificate, &key).map_err(unusable)?;
        let issuer = Issuer::from_ca_cert_der(&certificate, key)
            .map_err(|_| unusable("ca.pem cannot sign certificates"))?;
        Ok(Self { issuer, certificate, directory: directory.into() })
    }

    /// The file that clients must trust.
    pub fn certificate_path(&self) -> PathBuf {
        self.directory.join(CERTIFICATE_FILE)
    }
}

fn check(certificate: &CertificateDer<'_>, key: &KeyPair) -> Result<(), &'static str> {
    let (_, parsed) =
        x509_parser::parse_x509_certificate(certificate).map_err(|_| "ca.pem is damaged")?;
    if parsed.public_key().raw != key.subject_public_key_info() {
        return Err("ca.pem and ca-key.pem do not belong together");
    }
    if !parsed.validity().is_valid() {
        return Err("ca.pem has expired, or the clock is wrong");
    }
    Ok(())
}

fn generate() -> Result<String, rcgen::Error> {
    let key = new_key()?;
    // Trust stores confuse two authorities that share a name.
    let name = format!("Entroping CA {:08x}", u32::from_be_bytes(random()?));
    let mut params = new_certificate(&name, LIFETIME)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(key.serialize_pem() + &params.self_signed(&key)?.pem())
}

/// Every client knows P-256, and it signs a handshake several times faster than rcgen's P-384.
pub(crate) fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// What the authority and its leaves have in common.
pub(crate) fn new_certificate(
    common_name: &str,
    lifetime: Duration,
) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = OffsetDateTime::now_utc() - CLOCK_SKEW;
    params.not_after = params.not_before + lifetime;
    params.serial_number = Some(SerialNumber::from_slice(&random::<16>()?));
    Ok(params)
}

fn random<const N: usize>() -> Result<[u8; N], rcgen::Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok(bytes)
}
