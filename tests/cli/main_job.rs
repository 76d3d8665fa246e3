//! The whole job on the sample shop: record once, freeze, and run against fresh shops.

use crate::shop::{Identity, Server, Shop, payments};
use crate::support::wiremock::WireMock;
use crate::support::{Fixture, Outcome};

const RUN: &str = "run --env local --tag regression --ci";

/// A visit over HTTPS, and the shop's own calls to `payments`, frozen as `checkout`.
fn frozen_visit(payments: &Server) -> Fixture {
    let identity = Identity::generate();
    let shop = Shop::new(&payments.url, false);
    let server = Server::start(shop.clone(), Some(&identity));
    let project = Fixture::new().file("../shop.pem", &identity.certificate_pem);
    project.run("init").succeeds();
    point_at(&project, &server);

    let scope = format!("--target {} --scope-url-prefix {}", server.url, payments.url);
    let watch = project.watch(&format!("{scope} --env local --upstream-ca ../shop.pem"));
    shop.payments_proxy.get_or_init(|| watch.url());
    let mut visit = project.program(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shop/visit"));
    visit.arg(&server.url).env("SHOP_PASSWORD", Shop::PASSWORD);
    Outcome::of(visit.env("https_proxy", watch.url()).env("CURL_CA_BUNDLE", project.ca()))
        .succeeds();
    watch.stop().succeeds();
    project.run("freeze --name checkout --golden").succeeds();
    project
}

fn point_at(project: &Fixture, shop: &Server) {
    project
        .write("envs/local.env", format!("base_url={}\npassword={}\n", shop.url, Shop::PASSWORD));
}

fn run_against_fresh_shop(project: &Fixture, payments_url: &str, regression: bool) -> Outcome {
    let shop = Server::start(Shop::new(payments_url, regression), None);
    point_at(project, &shop);
    project.run(RUN)
}

#[track_caller]
fn assert_holds_no_secret(project: &Fixture) {
    let mut files = project.files();
    files.remove(&project.path("envs/local.env"));
    files.insert("the HAR export".into(), project.run("map --export har").stdout.into());
    for (path, bytes) in files {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(Shop::PASSWORD) && !text.contains(payments::API_KEY), "{path:?}");
    }
}

#[test]
fn a_recording_passes_unedited_and_catches_a_regression() {
    let payments = payments::start();
    let project = frozen_visit(&payments);
    run_against_fresh_shop(&project, &payments.url, false).succeeds();
    run_against_fresh_shop(&project, &payments.url, true).fails().says("total_cents");
    assert_holds_no_secret(&project);

    let link =
        format!("| `POST /orders/{{id}}/payment` | `POST {}/v1/charges` | 1 |", host(&payments));
    project.run("map --export md").succeeds().says(&link);
}

#[test]
fn the_suite_passes_against_wiremock_once_the_dependency_is_gone() {
    let payments = payments::start();
    let project = frozen_visit(&payments);
    project.run(&format!("freeze --name checkout --mock payments={}", host(&payments))).succeeds();
    drop(payments);
    // Not its old port, which another test may have been given by now.
    let hangs_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let gone = format!("http://{}", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    run_against_fresh_shop(&project, &gone, false).fails().says("502");

    let mock = WireMock::start(&project, "mocks/payments");
    run_against_fresh_shop(&project, &mock.url, false).succeeds();
    assert_holds_no_secret(&project);
}

fn host(server: &Server) -> &str {
    server.url.trim_start_matches("http://")
}
