//! From a Git remote to the repository's web address. `build.rs` uses this too, so it needs no crate.

/// `https://HOST/OWNER/NAME`, without any credentials. `None` for a remote of any other shape,
/// such as a local path, which must not end up in a binary or a workflow.
pub fn web_address(remote: &str) -> Option<String> {
    let (scheme, (authority, path)) = match remote.split_once("://") {
        Some((scheme @ ("https" | "ssh"), rest)) => (scheme, rest.split_once('/')?),
        Some(_) => return None,
        None => ("ssh", remote.split_once(':').filter(|(host, _)| !host.contains('/'))?),
    };
    let address = authority.rsplit('@').next()?;
    let (host, port) = address.split_once(':').unwrap_or((address, "443"));
    let path = path.trim_end_matches('/');
    let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;

    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    // An alias from the SSH settings, such as `github.com-work`, means nothing elsewhere.
    let is_domain = host.rsplit_once('.')?.1.chars().all(|c| c.is_ascii_alphabetic());
    let port = match port.parse::<u16>().ok()? {
        port if scheme == "https" && port != 443 => format!(":{port}"),
        _ => String::new(),
    };
    (is_domain && [host, owner, name].into_iter().all(is_plain))
        .then(|| format!("https://{host}{port}/{owner}/{name}"))
}

#[test]
fn a_remote_gives_its_web_address_and_nothing_private() {
    for remote in [
        "https://git.example/acme/tool",
        "https://git.example:443/acme/tool.git/",
        "https://me:hunter2@git.example/acme/tool.git",
        "https://me@work:hun@ter2@git.example/acme/tool",
        "git@git.example:acme/tool.git",
        "ssh://git@git.example:2222/acme/tool.git",
    ] {
        assert_eq!(web_address(remote).unwrap(), "https://git.example/acme/tool", "{remote}");
    }
    assert_eq!(
        web_address("https://git.example:8443/a/b").unwrap(),
        "https://git.example:8443/a/b"
    );
    for remote in [
        "",
        "/home/me/tool",
        "../my.work:acme/tool",
        "C:/acme/tool",
        "file:///acme/tool",
        "file://nas.example/acme/tool",
        "me@nas.example:/home/tool",
        "me@nas.example:~/tool",
        "git@git.example-work:acme/tool",
        "https://192.0.2.1/acme/tool",
        "https://git.example/acme/tool?token=hunter2",
        "https://me:hun/ter2@git.example/tool",
        "https://git.example/acme/tool\ncargo::warning=x",
    ] {
        assert_eq!(web_address(remote), None, "{remote}");
    }
}
