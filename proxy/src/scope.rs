//! Which traffic may be decrypted and stored.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use hyper::http::uri::Authority;
use url::Url;

/// Any of a target, hosts and URL prefixes.
#[derive(Clone, Debug)]
pub struct Scope {
    target: Option<Origin>,
    hosts: Vec<ScopeHost>,
    prefixes: Vec<UrlPrefix>,
}

/// A scheme, host and port. Displays as a URL with no final slash and no default port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub(crate) secure: bool,
    /// In lower case, and without the brackets of an IPv6 address.
    pub(crate) host: String,
    pub(crate) port: u16,
}

/// A host on any port, unless one is given.
#[derive(Clone, Debug)]
pub struct ScopeHost {
    host: String,
    port: Option<u16>,
}

/// An origin and the paths at or below one.
#[derive(Clone, Debug)]
pub struct UrlPrefix {
    origin: Origin,
    /// Without a final slash.
    path: String,
}

/// Never quotes the input, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    #[error("is not a URL that starts with http:// or https://")]
    NotHttp,
    #[error("holds a user name or password")]
    Credentials,
    #[error("has a query or fragment")]
    Query,
    #[error("is not a single host name or address")]
    NotAHost,
}

impl Scope {
    /// `None` if it would hold nothing.
    pub fn new(
        target: Option<Origin>,
        hosts: Vec<ScopeHost>,
        prefixes: Vec<UrlPrefix>,
    ) -> Option<Self> {
        let empty = target.is_none() && hosts.is_empty() && prefixes.is_empty();
        (!empty).then_some(Self { target, hosts, prefixes })
    }

    pub fn target(&self) -> Option<&Origin> {
        self.target.as_ref()
    }

    /// False for anything but an absolute HTTP URL.
    pub fn contains_url(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| {
            Origin::of(&url).is_ok_and(|origin| self.contains(&origin, url.path()))
        })
    }

    pub(crate) fn contains(&self, origin: &Origin, path: &str) -> bool {
        self.holds_all_of(origin) || self.prefixes.iter().any(|prefix| prefix.covers(origin, path))
    }

    /// Whether some path of `origin` is in scope, which is what allows decrypting it.
    pub(crate) fn touches(&self, origin: &Origin) -> bool {
        self.holds_all_of(origin) || self.prefixes.iter().any(|prefix| prefix.origin == *origin)
    }

    fn holds_all_of(&self, origin: &Origin) -> bool {
        let named = |ScopeHost { host, port }: &ScopeHost| {
            *host == origin.host && port.is_none_or(|port| port == origin.port)
        };
        self.target() == Some(origin) || self.hosts.iter().any(named)
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.iter().map(|ScopeHost { host, port }| authority(host, *port));
        let prefixes = self.prefixes.iter().map(|each| format!("{}{}", each.origin, each.path));
        let target = self.target.iter().map(Origin::to_string);
        f.write_str(&target.chain(hosts).chain(prefixes).collect::<Vec<_>>().join(", "))
    }
}

impl Origin {
    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn is_loopback(&self) -> bool {
        self.is_localhost() || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    pub(crate) fn of(url: &Url) -> Result<Self, ScopeError> {
        match (url.scheme(), url.host_str(), url.port_or_known_default()) {
            (scheme @ ("http" | "https"), Some(host), Some(port)) => {
                Ok(Self { secure: scheme == "https", host: bare_host(host), port })
            }
            _ => Err(ScopeError::NotHttp),
        }
    }

    /// `None` if the port is not a number that fits.
    pub(crate) fn at(secure: bool, authority: &Authority) -> Option<Self> {
        let host = authority.host();
        let after_host = authority.as_str().rsplit('@').next()?.get(host.len()..)?;
        let port = match after_host {
            "" | ":" => default_port(secure),
            _ => authority.port_u16()?,
        };
        (!host.is_empty()).then(|| Self { secure, host: bare_host(host), port })
    }

    /// The addresses of `localhost` or a name below it, which need no resolver.
    pub fn localhost_addresses(&self) -> Option<[SocketAddr; 2]> {
        let loopback = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        self.is_localhost().then(|| loopback.map(|ip| SocketAddr::new(ip, self.port)))
    }

    /// RFC 6761 section 6.3: these names are loopback, whatever a resolver says.
    pub(crate) fn is_localhost(&self) -> bool {
        self.host == "localhost" || self.host.ends_with(".localhost")
    }

    pub(crate) fn scheme(&self) -> &'static str {
        if self.secure { "https" } else { "http" }
    }

    /// As a `Host` header names it.
    pub(crate) fn authority(&self) -> String {
        authority(&self.host, Some(self.port).filter(|port| *port != default_port(self.secure)))
    }

    pub(crate) fn host_in_url(&self) -> String {
        authority(&self.host, None)
    }

    /// As a `CONNECT` request names it.
    pub(crate) fn host_and_port(&self) -> String {
        authority(&self.host, Some(self.port))
    }

    pub(crate) fn url(&self, path_and_query: &str) -> String {
        [self.scheme(), "://", &self.authority(), path_and_query].concat()
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url(""))
    }
}

/// A path in the text is ignored.
impl FromStr for Origin {
    type Err = ScopeError;

    fn from_str(text: &str) -> Result<Self, ScopeError> {
        text.parse().map(|prefix: UrlPrefix| prefix.origin)
    }
}

impl UrlPrefix {
    fn covers(&self, origin: &Origin, path: &str) -> bool {
        let below = |rest: &str| rest.is_empty() || rest.starts_with('/') && !climbs(rest);
        self.origin == *origin && path.strip_prefix(&self.path).is_some_and(below)
    }
}

/// Whether a server would resolve the path to somewhere above where it starts.
fn climbs(path: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\', ';']).any(|segment| segment == "..")
}

impl FromStr for UrlPrefix {
    type Err = ScopeError;

    fn from_str(text: &str) -> Result<Self, ScopeError> {
        let url = Url::parse(text).map_err(|_| ScopeError::NotHttp)?;
        let origin = Origin::of(&url)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ScopeError::Credentials);
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(ScopeError::Query);
        }
        Ok(Self { origin, path: url.path().trim_end_matches('/').into() })
    }
}

impl FromStr for ScopeHost {
    type Err = ScopeError;

    fn from_str(text: &str) -> Result<Self, ScopeError> {
        if text.parse::<Ipv6Addr>().is_ok() {
            return Ok(Self { host: bare_host(text), port: None });
        }
        let origin = Some(text)
            .filter(|text| !text.contains(['/', '*', ',']))
            .and_then(|text| format!("http://{text}").parse::<Origin>().ok())
            .ok_or(ScopeError::NotAHost)?;
        let port = text.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        Ok(Self { host: origin.host, port })
    }
}

pub(crate) fn default_port(secure: bool) -> u16 {
    if secure { 443 } else { 80 }
}

fn bare_host(host: &str) -> String {
    let host = host.trim_start_matches('[').trim_end_matches(']');
    match host.contains(':').then(|| host.parse::<Ipv6Addr>()) {
        Some(Ok(address)) => address.to_string(),
        _ => host.to_ascii_lowercase(),
    }
}

fn authority(host: &str, port: Option<u16>) -> String {
    let (open, close) = if host.contains(':') { ("[", "]") } else { ("", "") };
    let mut digits = itoa::Buffer::new();
    let (colon, port) = port.map_or(("", ""), |port| (":", digits.format(port)));
    [open, host, close, colon, port].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_one_origin_in_any_spelling() {
        let scope = Scope::new("HTTPS://Api.Test/v1".parse().ok(), vec![], vec![]).unwrap();
        assert!(scope.contains_url("https://api.test:443/other?a=1"));
        for outside in ["http://api.test/", "https://api.test:8443/", "https://api.test.evil/", "/"]
        {
            assert!(!scope.contains_url(outside), "{outside}");
        }
    }

    #[test]
    fn a_host_covers_any_port_unless_it_names_one() {
        let hosts = ["Db.test", "::1", "pay.test:80"].map(|host| host.parse().unwrap());
        let scope = Scope::new(None, hosts.into(), vec![]).unwrap();
        assert_eq!(scope.to_string(), "db.test, [::1], pay.test:80");
        for inside in ["https://db.test:9/", "http://[0::1]:8443/", "http://pay.test/"] {
            assert!(scope.contains_url(inside), "{inside}");
        }
        assert!(
            !scope.contains_url("https://pay.test/") && !scope.contains_url("http://a.db.test/")
        );
    }

    #[test]
    fn a_prefix_ends_at_a_segment_and_cannot_be_climbed_out_of() {
        let scope = Scope::new(None, vec![], vec!["http://a.test/api/".parse().unwrap()]).unwrap();
        let origin = "http://a.test".parse().unwrap();
        assert!(scope.contains(&origin, "/api") && scope.contains(&origin, "/api/a..b"));
        for outside in ["/apiary", "/", "/api/../admin", "/api/%2e%2E/admin"] {
            assert!(!scope.contains(&origin, outside), "{outside}");
        }
    }

    #[test]
    fn what_could_never_match_is_refused() {
        assert_eq!("localhost:3000".parse::<Origin>(), Err(ScopeError::NotHttp));
        assert_eq!("http://me:pw@a.test".parse::<Origin>(), Err(ScopeError::Credentials));
        for host in ["http://a.test", "*.a.test", "a.test,b.test", "", "a b", "a.test:99999"] {
            assert!(host.parse::<ScopeHost>().is_err(), "{host}");
        }
        assert_eq!(Origin::at(false, &Authority::from_static("a.test:99999")), None);
    }
}
