//! Trust stores for clients. Most clients take one file in place of their own roots, and hosts
//! outside the scope still show their real certificates, so each file holds both.

use std::path::PathBuf;

use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use rustls::pki_types::CertificateDer;

use crate::{Authority, FileError, Roots, publish};

/// Java's customary password. It guards nothing: the store holds only public certificates.
const JAVA_PASSWORD: &str = "changeit";

pub struct TrustFiles {
    pub pem: PathBuf,
    /// A JKS file, which Java reads without a password.
    pub java: PathBuf,
}

impl TrustFiles {
    /// The files are named by their content, so that processes with other roots keep their own.
    pub fn write(authority: &Authority, roots: &Roots) -> Result<Self, FileError> {
        let certificates: Vec<_> =
            [&authority.certificate].into_iter().chain(roots.all()).collect();
        let pem: String = certificates.iter().map(|certificate| to_pem(certificate)).collect();
        let hash = digest::digest(&SHA256, pem.as_bytes());
        let id: String = hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        let path = |extension| authority.directory.join(format!("trust-{id}.{extension}"));
        let files = Self { pem: path("pem"), java: path("jks") };
        publish(&files.pem, pem.as_bytes())?;
        publish(&files.java, &java_keystore(&certificates))?;
        Ok(files)
    }
}

pub(crate) fn to_pem(certificate: &CertificateDer<'_>) -> String {
    let unix = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate.to_vec()), unix)
}

/// The layout that `sun.security.provider.JavaKeyStore` reads, so that no `keytool` is needed.
fn java_keystore(certificates: &[&CertificateDer<'_>]) -> Vec<u8> {
    const MAGIC: u32 = 0xFEED_FEED;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();

    let mut store = [MAGIC, VERSION, certificates.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in certificates.iter().enumerate() {
        let created_at_ms = 0_u64;
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&format!("root-{number}")));
        store.extend(created_at_ms.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend_from_slice(certificate);
    }
    let mut checksum = digest::Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    JAVA_PASSWORD.encode_utf16().for_each(|unit| checksum.update(&unit.to_be_bytes()));
    checksum.update(b"Mighty Aphrodite");
    checksum.update(&store);
    store.extend(checksum.finish().as_ref());
    store
}
