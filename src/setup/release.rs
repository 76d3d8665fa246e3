//! Where a CI job downloads this version of Entroping.

use url::Url;

use super::repository::web_address;
use crate::diagnostic::{Diagnostic, Result};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// From `build.rs`. Empty if the build had no origin that others could reach.
const HOME: &str = env!("ENTROPING_HOME");

/// The URL of the directory that holds the archives and `SHA256SUMS`, with no final slash.
pub struct Release(pub String);

impl Release {
    pub fn of_this_build() -> Result<Self> {
        (!HOME.is_empty()).then(|| Self::in_repository(HOME)).ok_or_else(|| {
            Diagnostic::new(
                "this build of Entroping does not know where its releases are published, so it cannot write a workflow that installs one; nothing was changed",
                format!("add `--from URL`, with the GitHub repository that has the release v{VERSION}, or the URL of a web directory that holds the archive and SHA256SUMS"),
            )
        })
    }

    /// For `--from`. An error never repeats the URL, which may hold a token.
    pub fn at(text: &str) -> Result<Self> {
        let refuse = |cause: &str, next_step: &str| {
            Err(Diagnostic::usage(format!("the URL after --from {cause}"), next_step))
        };
        let Ok(url) = Url::parse(text) else {
            return refuse(
                "is not valid",
                "give an address that the CI job can download from, such as https://files.example.com/entroping",
            );
        };
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return refuse(
                "has credentials or a query, which would be committed with the workflow",
                "leave them out, and give curl a secret in the workflow's install step",
            );
        }
        // GitHub would take `${{` for the start of an expression.
        if url.as_str().contains(['#', '{']) {
            return refuse("has a `#` or a `{`", "give only its host and path");
        }
        if !(["https", "file"].contains(&url.scheme()) || is_loopback(&url)) {
            return refuse(
                "is not https, so the download and its checksum could both be changed on the way",
                "use an https URL; file URLs and http on localhost work too",
            );
        }
        let is_repository = url.domain() == Some("github.com") || url.path().ends_with(".git");
        Ok(match web_address(url.as_str()).filter(|_| is_repository) {
            Some(repository) => Self::in_repository(&repository),
            None => Self(url.as_str().trim_end_matches('/').into()),
        })
    }

    fn in_repository(address: &str) -> Self {
        Self(format!("{address}/releases/download/v{VERSION}"))
    }
}

/// True for an http or https URL of this machine.
pub(super) fn is_loopback(url: &Url) -> bool {
    let is_local = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    is_local && ["http", "https"].contains(&url.scheme())
}
