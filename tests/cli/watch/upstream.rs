//! Reaching origins: whom to trust, mutual TLS, and company proxies.

use rcgen::KeyPair;
use rustls::server::WebPkiClientVerifier;

use super::pki::{self, Issued};
use super::rig::*;
use crate::support::{Fixture, Outcome};

/// What curl gets from `server` through a recorder with these further arguments.
fn fetch(project: &Fixture, server: &Server, arguments: &str) -> Outcome {
    let watch = project.watch(&format!("--target {} {arguments}", server.url()));
    watch.curl(&["-w", " (%{http_code})", &server.url()]).succeeds()
}

#[test]
fn an_untrusted_origin_gets_no_request_and_both_sides_are_told_why() {
    let project = Fixture::new();
    let server = Server::secure(pki::origin(&project));
    let mut watch = project.watch(&format!("--target {}", server.url()));
    let mut client = Peer::https(&project, &watch, &server);
    client.send("GET / HTTP/1.1\nHost: app.test\n\n");
    assert_eq!(server.request().1, "");
    client.is_refused(502, "--upstream-ca");
    assert!(watch.wait_for("its certificate is not trusted").contains(&server.url()));
    watch.stop().succeeds().says("1 request got no response").never_says("Next:");
}

#[test]
fn what_was_recorded_under_a_private_authority_runs_under_it() {
    let project = Fixture::new().file("qanstitution.yaml", "project: shop\ngates: []\n");
    let server = Server::secure(pki::origin(&project));
    server.always(OK);
    let watch = project.watch(&format!("--target {} --upstream-ca origin-ca.pem", server.url()));
    watch.curl(&[&server.url()]).succeeds();
    watch.stop().succeeds();
    project.write("envs/dev.env", format!("base_url={}\n", server.url()));
    for arguments in ["freeze --name flow --verify --env dev", "run --env dev"] {
        project.run(arguments).fails().says("SSL_CERT_FILE");
        Outcome::of(project.command(arguments).env("SSL_CERT_FILE", "origin-ca.pem")).succeeds();
    }
}

#[test]
fn a_self_signed_certificate_can_be_trusted_for_its_names_and_dates() {
    let named = |name: &str| pki::authority_params(&[name.into()]);
    let mut expired = named("127.0.0.1");
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    for (params, outcome) in [
        (named("127.0.0.1"), "ok (200)"),
        (pki::authority_params(&[]), "ok (200)"),
        (named("other.test"), "(502)"),
        (expired, "(502)"),
    ] {
        let key = KeyPair::generate().unwrap();
        let own = Issued { certificate: params.self_signed(&key).unwrap(), key };
        let saved_on_windows = format!("\u{feff}{}", own.certificate.pem().replace('\n', "\r\n"));
        let project = Fixture::new().file("dev.pem", saved_on_windows);
        let server = Server::secure(own.server(WebPkiClientVerifier::no_client_auth()));
        server.always(OK);
        fetch(&project, &server, "--upstream-ca dev.pem").says(outcome);
    }
}

#[test]
fn the_client_certificate_is_shown_to_origins_in_scope_only() {
    let project = Fixture::new();
    let user = pki::issue(&project, "users.pem");
    project.write("user.pem", user.certificate.pem());
    project.write("user.key", user.key.serialize_pem());
    let users = pki::clients_of(&project.path("users.pem"));
    let server = Server::secure(pki::issue(&project, "origin-ca.pem").server(users));
    server.always(OK);
    let identified = "--upstream-ca origin-ca.pem --client-cert user.pem --client-key user.key";
    fetch(&project, &server, identified).says("ok (200)");
    fetch(&project, &server, "--upstream-ca origin-ca.pem").says("--client-cert").says("(502)");

    let watch = project.watch(&format!("--scope-host app.test {identified}"));
    let mut client = Peer::dial(watch.address);
    client.send(&(server.forward("GET", "/") + "\n"));
    assert!(client.head().starts_with("HTTP/1.1 502"));
}

#[test]
fn a_company_proxy_gets_requests_and_tunnels_with_its_own_credentials() {
    let (project, company) = (Fixture::new(), Server::plain());
    let watch = project.watch(&format!(
        "--scope-host app.test --upstream-proxy http://me:p%40ss@{}",
        company.address
    ));
    let credentials = "uthorization: Basic bWU6cEBzcw==\n\n";
    let mut client = Peer::dial(watch.address);
    let request = "GET http://app.test/a HTTP/1.1\nHost: app.test\n";
    client.send(&format!("{request}\n"));
    let (mut proxy, head) = company.request();
    assert_eq!(head, format!("{request}proxy-a{credentials}"));
    proxy.passes(&mut client, OK);

    let tunnel = "CONNECT other.test:443 HTTP/1.1\nHost: other.test:443\n";
    client.send(&format!("{tunnel}\n"));
    company.request().0.send("HTTP/1.1 407 Who\nContent-Length: 0\n\n");
    client.is_refused(502, "upstream proxy answered 407");
    client.send(&format!("{tunnel}\n"));
    let (mut proxy, head) = company.request();
    assert_eq!(head, format!("{tunnel}Proxy-A{credentials}"));
    proxy.passes(&mut client, "HTTP/1.1 200 OK\n\n");
    client.passes(&mut proxy, "any bytes");
    assert!(header(&recorded(&project, watch)[0]["request"], "proxy-authorization").is_empty());
}

#[test]
fn https_is_intercepted_through_a_company_proxy() {
    let (project, company) = (Fixture::new(), Fixture::new());
    let server = Server::secure(pki::origin(&project));
    server.always(OK);
    let proxy = company.watch("--scope-host app.test");
    let arguments = format!("--upstream-ca origin-ca.pem --upstream-proxy {}", proxy.url());
    fetch(&project, &server, &arguments).says("ok (200)");
    proxy.stop().says("0 stored, 1 ignored");
}
