//! The parts of a recorded URL, borrowed and in their recorded spelling.

use indexmap::IndexMap;
use memchr::memchr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    pub scheme: &'a str,
    /// With its port, unless that is the scheme's default.
    pub host: &'a str,
    /// Never empty.
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Address<'a> {
    pub fn of(url: &'a str) -> Self {
        let url = &url[..memchr(b'#', url.as_bytes()).unwrap_or(url.len())];
        let question = memchr(b'?', url.as_bytes());
        let (url, query) = question.map_or((url, None), |at| (&url[..at], Some(&url[at + 1..])));
        let colon = url.as_bytes().windows(3).position(|it| it == b"://");
        let (scheme, rest) = colon.map_or(("", url), |at| (&url[..at], &url[at + 3..]));
        let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
        let host = authority.strip_suffix(default_port(scheme)).unwrap_or(authority);
        Self { scheme, host, path, query }
    }

    /// `scheme://host[:port]` in lower case.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.host).to_ascii_lowercase()
    }

    pub fn same_origin(&self, other: &Address<'_>) -> bool {
        self.scheme.eq_ignore_ascii_case(other.scheme) && self.host.eq_ignore_ascii_case(other.host)
    }

    /// The host without a port. An IPv6 address keeps its brackets.
    pub fn hostname(&self) -> &'a str {
        match self.host.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => name,
            _ => self.host,
        }
    }

    pub fn is_loopback(&self) -> bool {
        let name = self.hostname().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
    }

    /// Whether a user's `HOST[:PORT]` names this host. The default port may be spelled out.
    pub fn is_at(&self, host: &str) -> bool {
        host.strip_suffix(default_port(self.scheme)).unwrap_or(host).eq_ignore_ascii_case(self.host)
    }
}

/// The decoded values of a query or a form, by name.
pub fn form_fields(encoded: &str) -> IndexMap<String, Vec<String>> {
    let mut fields = IndexMap::<_, Vec<_>>::new();
    for (name, value) in url::form_urlencoded::parse(encoded.as_bytes()).into_owned() {
        fields.entry(name).or_default().push(value);
    }
    fields
}

fn default_port(scheme: &str) -> &'static str {
    let secure = scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("wss");
    if secure { ":443" } else { ":80" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_without_changing_any_spelling() {
        let address = Address::of("https://API.test:443/a%2Fb/?next=http://x/y#top");
        assert_eq!((address.host, address.path), ("API.test", "/a%2Fb/"));
        assert_eq!(address.query, Some("next=http://x/y"));
        assert_eq!(address.origin(), "https://api.test");
        assert!(address.is_at("api.test:443") && !address.is_at("api.test:80"));
    }

    #[test]
    fn an_ipv6_host_keeps_one_pair_of_brackets() {
        for url in ["http://[::1]:8443?a", "http://[::1]"] {
            assert_eq!((Address::of(url).hostname(), Address::of(url).path), ("[::1]", "/"));
        }
    }
}
