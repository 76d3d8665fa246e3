//! `--mock SERVICE`: a host, its first label, or `NAME=HOST:PORT`.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::parse_name;
use crate::traffic::Address;
use crate::traffic::filter::parse_host;
use crate::traffic::selection::{Selection, host_list};

#[derive(Clone)]
pub struct Service {
    /// Its directory under `mocks/`.
    pub name: String,
    /// The headers that every stub must match.
    pub(super) match_headers: Vec<String>,
    /// A call must carry the credentials that the recorded ones did, with any value.
    pub(super) requires_credentials: bool,
    host: String,
}

impl FromStr for Service {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let host = parse_host(text.split_once('=').map_or(&text, |(_, host)| host))?;
        let name = match text.split_once('=') {
            Some((name, _)) => name.into(),
            None => {
                host.replace(['[', ']'], "").replace(':', "-").trim_start_matches('-').to_owned()
            }
        };
        let name = parse_name(&name)?;
        Ok(Self { name, match_headers: Vec::new(), requires_credentials: false, host })
    }
}

impl Service {
    /// For `--match-header`.
    pub fn matching(self, headers: &[String]) -> Self {
        Self { match_headers: headers.into(), ..self }
    }

    /// For stubs that judge the service's calls, and do not only answer them.
    pub fn requiring_credentials(self) -> Self {
        Self { requires_credentials: true, ..self }
    }

    /// The one recorded host that is meant. An exact name wins, and then a dependency.
    pub(super) fn find_host(&self, selection: &Selection<'_>) -> Result<String> {
        let origins = selection.origins()?;
        let mut targets = BTreeSet::new();
        for session in &selection.sessions {
            targets.extend(selection.target(session)?.map(|target| target.address().origin()));
        }
        let rank = |origin: &String| {
            let address = Address::of(origin);
            let hostname = address.hostname();
            let is_named = hostname == self.host || hostname.split('.').next() == Some(&self.host);
            let is_exact = address.is_at(&self.host);
            (is_exact || is_named).then(|| (is_exact, !targets.contains(origin)))
        };
        let Some(best) = origins.iter().filter_map(rank).max() else {
            return Err(Diagnostic::new(
                format!(
                    "no call to `{}` was recorded; the recording has {}",
                    self.host,
                    host_list(&origins)
                ),
                "name one of these, or `--session all`; to record a dependency, add `--scope-host HOST` to `watch` and send the service's own calls through the proxy",
            ));
        };
        let found: Vec<_> = origins.iter().filter(|origin| rank(origin) == Some(best)).collect();
        let host = Address::of(found[0]).host;
        if found.iter().any(|origin| Address::of(origin).host != host) {
            return Err(Diagnostic::new(
                format!("`{}` could be any of {}", self.host, host_list(found)),
                format!("name one, such as `--mock {}={host}`", self.name),
            ));
        }
        Ok(host.into())
    }
}

pub fn parse_header_name(text: &str) -> Result<String, &'static str> {
    let name = text
        .parse::<http::HeaderName>()
        .map_err(|_| "give only a header's name, such as X-Tenant")?;
    if name == http::header::HOST {
        return Err("a mock has an address of its own, so `Host` would never match");
    }
    Ok(text.into())
}
