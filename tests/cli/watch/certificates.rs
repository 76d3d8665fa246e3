//! The authority and its leaves, as strict clients see them.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustls::ClientConnection;

use super::pki;
use super::rig::*;
use crate::support::{Fixture, Outcome, Watch};

const SCOPE: &str = "--scope-host 127.0.0.1 --scope-host localhost";

/// Saves the verified leaf for a tunnel to `host` as `leaf.der`. No name is sent, and the origin
/// is not dialled before a request.
fn fetch_leaf(project: &Fixture, watch: &Watch, host: &'static str) {
    let mut config = pki::trusting(&project.ca());
    config.enable_sni = false;
    let mut connection = ClientConnection::new(config.into(), host.try_into().unwrap()).unwrap();
    let origin = Server::plain();
    let mut tunnel = Peer::tunnel(watch, format!("{host}:{}", origin.address.port()));
    connection.complete_io(&mut tunnel.tcp).unwrap();
    project.write("leaf.der", &connection.peer_certificates().unwrap()[0]);
    openssl(project, "x509 -inform der -in leaf.der -out leaf.pem").succeeds();
}

fn openssl(project: &Fixture, arguments: &str) -> Outcome {
    Outcome::of(project.program("openssl").args(arguments.split(' ')))
}

#[test]
fn the_chain_satisfies_strict_clients() {
    let project = Fixture::new();
    let watch = project.watch(SCOPE);
    for (host, name) in [("127.0.0.1", "IP Address:127.0.0.1"), ("localhost", "DNS:localhost")] {
        fetch_leaf(&project, &watch, host);
        let leaf = openssl(&project, "x509 -in leaf.pem -noout -text");
        leaf.says(name)
            .says("P-256")
            .says("TLS Web Server Authentication")
            .says("Authority Key Identifier");
    }
    let an_hour_ago = jiff::Timestamp::now().as_second() - 3600;
    let verify = "verify -x509_strict -purpose sslserver -CAfile ../ca/ca.pem -attime";
    openssl(&project, &format!("{verify} {an_hour_ago} leaf.pem")).succeeds();
    openssl(&project, &format!("x509 -in leaf.pem -noout -checkend {}", 390 * 86_400)).fails();
    let authority = openssl(&project, "x509 -in ../ca/ca.pem -noout -text");
    authority.says("Subject Key Identifier").says("Certificate Sign").says("Constraints: critical");
}

#[test]
fn a_restart_keeps_the_authority_and_never_repeats_a_serial_number() {
    let project = Fixture::new();
    let (mut authorities, mut serials) = (HashSet::new(), HashSet::new());
    for _ in 0..2 {
        let watch = project.watch(SCOPE);
        authorities.insert(fs::read(project.ca()).unwrap());
        for host in ["127.0.0.1", "localhost", "localhost"] {
            fetch_leaf(&project, &watch, host);
            openssl(&project, "verify -x509_strict -CAfile ../ca/ca.pem leaf.pem").succeeds();
            serials.insert(openssl(&project, "x509 -in leaf.pem -noout -serial").succeeds().stdout);
        }
        watch.stop().succeeds();
    }
    assert_eq!((authorities.len(), serials.len()), (1, 4));
}

#[test]
fn the_key_is_private_and_outside_the_project() {
    let project = Fixture::new();
    Watch::start(&project, project.command("watch --port 0 --scope-host app.test")).stop();
    let files = project.files();
    let mut keys = files.iter().filter(|(_, content)| content.starts_with(b"-----BEGIN PRIVATE"));
    let (path, _) = keys.next().unwrap();
    assert!(keys.next().is_none() && path.components().any(|part| part.as_os_str() == "home"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_authority_that_cannot_be_used_is_left_as_it_is() {
    let project = Fixture::new();
    project.watch(SCOPE).stop();
    pki::issue(&project, "../ca/ca.pem");
    for cause in ["do not belong together", "ca-key.pem is missing"] {
        let before = project.files();
        Outcome::of(&mut project.watch_command(SCOPE))
            .fails()
            .says(cause)
            .says("move the directory");
        assert!(project.files() == before);
        let _ = fs::remove_file(project.path("../ca/ca-key.pem"));
    }
}

#[test]
fn a_client_that_rejects_the_authority_is_reported() {
    let project = Fixture::new();
    let (server, mut watch, _) = secure_route(&project);
    server.always(OK);
    watch.curl(&["--cacert", "origin-ca.pem", &server.url()]).exits(60);
    assert!(watch.wait_for("rejected our certificate for 127.0.0.1").contains("ca.pem"));
    watch.stop().succeeds().says("Nothing was recorded").says("does not trust");
}
