//! Reverse mode: the client takes the proxy for the service. The headers that name one are
//! translated to name the other, so that a browser passes origin checks and stays on the proxy.

use std::net::IpAddr;

use hyper::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, Entry, HOST, HeaderName, HeaderValue, LOCATION, ORIGIN, REFERER,
    SET_COOKIE,
};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Request, Version};

use super::{Fault, message};
use crate::Origin;

/// Top-level names that nobody can register (RFC 2606, RFC 6762, and ICANN for `internal`).
const RESERVED_DOMAINS: [&str; 6] =
    ["localhost", "test", "example", "invalid", "local", "internal"];

pub struct Mapping<'a> {
    /// The proxy, as this client calls it. An HTTP/1.0 client may not say.
    proxy: Option<Origin>,
    target: &'a Origin,
}

impl<'a> Mapping<'a> {
    pub fn new<B>(request: &Request<B>, secure: bool, target: &'a Origin) -> Self {
        let host = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
        let authority = request.uri().authority().cloned().or_else(host);
        Self { proxy: authority.and_then(|authority| Origin::at(secure, &authority)), target }
    }

    /// Whether the name could be a web page's own, pointed at loopback to reach the target through
    /// us (DNS rebinding). The target cannot notice that, since we replace `Host` and `Origin`.
    pub fn is_foreign(&self) -> bool {
        self.proxy.as_ref().is_some_and(|Origin { host, .. }| {
            let public = |(_, top): (_, &str)| !RESERVED_DOMAINS.contains(&top);
            *host != self.target.host
                && host.parse::<IpAddr>().is_err()
                && host.rsplit_once('.').is_some_and(public)
        })
    }

    pub fn to_target<B>(&self, request: &mut Request<B>) -> Result<(), Fault> {
        let authority = self.target.authority();
        let is_http2 = request.version() == Version::HTTP_2;
        if is_http2 {
            *request.uri_mut() =
                message::absolute_uri(self.target, authority.as_bytes(), request.uri())?;
        }
        let headers = request.headers_mut();
        if !is_http2 || headers.contains_key(HOST) {
            headers.insert(HOST, authority.try_into().map_err(|_| Fault::BadDestination)?);
        }
        if let Some(proxy) = &self.proxy {
            for name in [ORIGIN, REFERER] {
                rewrite(headers, name, |url| moved(url, proxy, self.target));
            }
        }
        Ok(())
    }

    pub fn to_client(&self, headers: &mut HeaderMap) {
        let Some(proxy) = &self.proxy else { return };
        for name in [LOCATION, ACCESS_CONTROL_ALLOW_ORIGIN] {
            rewrite(headers, name, |url| moved(url, self.target, proxy));
        }
        rewrite(headers, SET_COOKIE, |cookie| {
            without_domain(cookie, |domain| {
                is_within(self.target, domain) && !is_within(proxy, domain)
            })
        });
    }
}

fn rewrite(headers: &mut HeaderMap, name: HeaderName, change: impl Fn(&str) -> Option<String>) {
    let Entry::Occupied(mut field) = headers.entry(name) else { return };
    for value in field.iter_mut() {
        let changed = str::from_utf8(value.as_bytes()).ok().and_then(&change);
        if let Some(Ok(changed)) = changed.map(HeaderValue::try_from) {
            *value = changed;
        }
    }
}

/// The URL at `to`, if it is at `from`. The rest of it keeps its spelling.
fn moved(url: &str, from: &Origin, to: &Origin) -> Option<String> {
    let (scheme, rest) = url.split_once("//")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let same_scheme =
        scheme.is_empty() || scheme.strip_suffix(':')?.eq_ignore_ascii_case(from.scheme());
    (same_scheme && Origin::at(from.secure, &authority.parse().ok()?)? == *from)
        .then(|| to.url(path))
}

/// A client drops a cookie whose `Domain` is not where it came from.
fn without_domain(cookie: &str, unusable: impl Fn(&str) -> bool) -> Option<String> {
    let mut parts: Vec<_> = cookie.split(';').collect();
    let attribute = parts.iter().skip(1).position(|part| {
        part.split_once('=').is_some_and(|(name, domain)| {
            name.trim().eq_ignore_ascii_case("domain") && unusable(domain.trim())
        })
    })?;
    parts.remove(attribute + 1);
    Some(parts.join(";"))
}

fn is_within(origin: &Origin, domain: &str) -> bool {
    let domain = domain.trim_start_matches('.').to_ascii_lowercase();
    origin.host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
