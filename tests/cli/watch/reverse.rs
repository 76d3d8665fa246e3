//! Clients that take the proxy for the service.

use super::pki;
use super::rig::*;
use crate::support::Fixture;

#[test]
fn a_browser_logs_in_and_stays_on_the_proxy() {
    let project = Fixture::new();
    let server = Server::secure(pki::origin(&project));
    let target = format!("localhost:{}", server.address.port());
    let watch = project.watch(&format!("--target https://{target} --upstream-ca origin-ca.pem"));
    let login = |scheme, host: &str| {
        let site = format!("{scheme}://{host}");
        format!(
            "POST /login HTTP/1.1\nHost: {host}\nOrigin: {site}\nReferer: {site}/form?a=%7e\n\n"
        )
    };
    let redirect = |site: &str, domain| {
        format!(
            "HTTP/1.1 204 OK\nLocation: {site}/home#top\nSet-Cookie: sid=1;{domain} HttpOnly\n\n"
        )
    };
    let mut client = Peer::dial(watch.address);
    client.send(&login("http", &watch.address.to_string()));
    let mut origin = server.accept();
    origin.gets(&login("https", &target));
    origin.send(&redirect(&format!("https://{target}"), " Domain=localhost;"));
    client.gets(&redirect(&watch.url(), ""));

    let entry = &recorded(&project, watch)[0];
    assert_eq!(entry["request"]["url"], format!("https://{target}/login"));
    assert_eq!(header(&entry["request"], "origin"), [format!("https://{target}")]);
    assert_eq!(header(&entry["response"], "location"), [format!("https://{target}/home#top")]);
}

#[test]
fn other_sites_are_not_mapped() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    let origin_header = format!("Origin: {}0\n\n", watch.url());
    client.send(&format!("GET / HTTP/1.1\nHost: {}\n{origin_header}", watch.address));
    let (mut origin, head) = server.request();
    assert!(head.ends_with(&origin_header), "{head}");
    let elsewhere = format!("https://sso.test/?next={}/", server.url());
    origin.passes(&mut client, &format!("HTTP/1.1 204 OK\nLocation: {elsewhere}\n\n"));
}

#[test]
fn the_proxy_can_be_reached_over_https() {
    let project = Fixture::new();
    let (server, watch, client) = plain_route(&project);
    let mut client = client.tls(pki::trusting(&project.ca()), "127.0.0.1");
    client.send(&format!("GET / HTTP/1.1\nHost: {}\n\n", watch.address));
    server.request().0.send(&format!("HTTP/1.1 204 OK\nLocation: {}/a\n\n", server.url()));
    client.gets(&format!("HTTP/1.1 204 OK\nLocation: https://{}/a\n\n", watch.address));
}

#[test]
fn a_public_name_pointed_at_the_proxy_is_refused() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    client.send("GET / HTTP/1.1\nHost: rebound.example.com\n\n");
    client.is_refused(421, "as localhost");
    server.has_no_new_connection();
}

#[test]
fn without_a_target_a_direct_request_is_told_what_to_do() {
    let project = Fixture::new();
    let watch = project.watch("--scope-host app.test");
    let mut client = Peer::dial(watch.address);
    client.send("GET / HTTP/1.1\nHost: localhost\n\n");
    client.is_refused(400, "--target");
}
