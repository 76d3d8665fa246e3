//! Which calls each test allows and requires, with the service in `fixtures/caller.py`.

use serde_json::{Value, json};

use super::running_wiremock;
use crate::support::har::{Entry, entry, har};
use crate::support::{Fixture, Origin, Outcome, Reply, unused_port};

const SERVICE: &str = "-- python3 caller.py";

fn project() -> Fixture {
    Fixture::new()
        .file("qanstitution.yaml", "project: shop\ngates: []\n")
        .file("caller.py", include_str!("../../fixtures/caller.py"))
        .file("envs/local.env", format!("base_url=http://127.0.0.1:{}\n", unused_port()))
}

/// A request that makes a record, with the service's call to `pay.test` and its later mail.
fn creation(start_ms: i64, kind: &str, (field, name): (&str, &str), state: &str) -> [Entry; 3] {
    let id = format!("it_{:x}", 0x5f3a_9c1b_7d20_u64 + start_ms as u64 * 7919 + state.len() as u64);
    let made = json!({"id": id, field: name, "state": state, "terms": "https://pay.test/terms"});
    let mut answer = json!({"rate": 3});
    made.as_object().unwrap().iter().for_each(|(key, value)| answer[key] = value.clone());
    let key = format!("0b9e6f4c-1d2a-4c3b-9a7e-5f6d7c8b{start_ms:04}");
    let item = json!({field: name, "key": key, "at": "2027-01-02T12:00:01.020304+00:00"});
    let post = |url: &str, body: Value| entry(&format!("POST {url}"), 201).sending_json(body);
    [
        post(&format!("http://shop.test/{kind}"), json!({field: name}))
            .answering_json(answer)
            .during(start_ms, 50),
        post("https://pay.test/v1/items", item).answering_json(made).during(start_ms + 20, 5),
        post("https://mail.test/v1/items", json!({"about": kind, field: name}))
            .answering_json(json!({"queued": true}))
            .during(start_ms + 150, 5),
    ]
}

fn recording(state: &str) -> Vec<Entry> {
    let at_start =
        entry("GET https://pay.test/v1/account", 200).answering_json(json!({"live": true}));
    let cached = entry("GET https://pay.test/v1/rate", 200).answering_json(json!({"rate": 3}));
    let [coupon, user] = [
        creation(1000, "coupons", ("code", "SPRING"), state),
        creation(2000, "users", ("username", "ada_king"), state),
    ];
    [at_start.during(0, 5), cached.during(1010, 5)].into_iter().chain(coupon).chain(user).collect()
}

#[test]
fn each_part_passes_alone_and_every_wrong_call_fails_it() {
    let project = project().recorded(recording("open"));
    project.run("freeze --name shop --golden --split --mocks").succeeds().says("\"SPRING\"");
    let wiremock = running_wiremock(&project);
    let with_mocks = |command: &str, fault: &str| {
        let line = format!("{command} --env local --mocks --wiremock {} {SERVICE}", wiremock.url);
        Outcome::of(project.command(&line).env("FAULT", fault))
    };
    with_mocks("run", "").succeeds().says("2 passed").never_says("warning");
    // Alone, the second part makes the read that the first one made when they were recorded.
    with_mocks("run --shard 2/2", "").succeeds().says("1 passed");

    let first = "run --shard 1/2 --report json";
    with_mocks(first, "mails-twice").fails().says("Repeated call").says("POST mail.test/v1/items");
    with_mocks(first, "no-mail").fails().says("Missing call").says("for POST /coupons");
    with_mocks(first, "stray")
        .fails()
        .says("as it started, which no stub answers: CONNECT updates.test")
        .says("CONNECT tracker.test")
        .says("GET tracker.test/hit")
        .never_says("sup3r");
    with_mocks(first, "changed")
        .fails()
        .says("Unmatched call")
        .says("+ $.currency is USD")
        .never_says("$.key")
        .never_says("$.code")
        .never_says("hunter2");
    assert!(!project.read("reports/run-latest.json").contains("hunter2"));
    with_mocks("accept --yes", "no-mail").fails().says("Missing call").says("Nothing was written");
    let tests = || project.files().into_iter().filter(|it| it.0.starts_with(project.path("tests")));
    let before = Vec::from_iter(tests());
    with_mocks("accept --yes --shard 1/2", "changed").fails().says("Nothing was written");
    with_mocks("freeze --name shop --golden --split --verify", "changed")
        .fails()
        .never_says("Loosened");
    assert!(tests().eq(before));
    with_mocks("freeze --name shop --golden --split --verify", "").succeeds().says("Verified");

    let suite = format!(
        "env: local\nservice: python3 caller.py\nmocks: true\nwiremock: {}\n",
        wiremock.url
    );
    project.write("suites/hermetic.yaml", suite);
    std::fs::remove_dir_all(project.path("mocks/mail.test")).unwrap();
    project.run("run --suite hermetic").fails().says("mocks/mail.test/mappings has no stub");
}

#[test]
fn a_client_that_ignores_the_proxy_is_mocked_on_loopback_or_fails_the_test() {
    let (project, real) = (project(), Origin::start(|_| Reply::json(200, json!({"rate": 3}))));
    let wiremock = running_wiremock(&project);
    let run_with = |pay: &str, flags: &str| {
        let read = |url: &str| entry(&format!("GET {url}"), 200).answering_json(json!({"rate": 3}));
        let entries = [
            read("http://shop.test/rate").during(0, 50),
            read(&format!("{pay}/v1/rate")).during(9, 5),
        ];
        project.write("../rate.har", har(entries));
        project
            .run(&format!(
                "watch --har ../rate.har --target http://shop.test --scope-url-prefix {pay}"
            ))
            .succeeds();
        project.run("freeze --name rate --golden --mocks").succeeds();
        let mut run = project.command(&format!("run --env local {flags} {SERVICE}"));
        Outcome::of(run.env("FAULT", "direct").env("PAY", pay))
    };
    let mocks = format!("--mocks --wiremock {}", wiremock.url);
    run_with(&format!("http://localhost:{}", unused_port()), &mocks).succeeds();
    run_with(&real.url(), &mocks).fails().says("cannot have that port").says("Mock not used");
    run_with(&real.url(), "").succeeds();
    assert_eq!(real.requests().len(), 2);
}

#[test]
fn a_change_at_the_end_of_a_long_value_is_shown() {
    let long = |end: &str| recording(&("waiting for the bank, ".repeat(10) + end));
    let (project, freeze) =
        (project().recorded(long("again")), "freeze --name shop --golden --mocks");
    project.run(freeze).succeeds();
    project.recorded(long("in vain")).run(freeze).succeeds().says("bank, in vain, was …");
}

#[test]
fn a_dry_run_says_what_a_dependency_answers_differently() {
    let project = project().recorded(recording("open"));
    let freeze = "freeze --name shop --golden --mocks";
    project.run(freeze).succeeds().never_says("since the last freeze");
    let project = project.recorded(recording("pending"));
    let before = project.files();
    project
        .run(&format!("{freeze} --dry-run"))
        .succeeds()
        .says("POST /v1/items: $.state is pending, was open")
        .says("but for ids and times: mocks/mail.test")
        .never_says("$.id");
    assert!(project.files() == before);

    let stub = "mocks/mail.test/mappings/shop-001.json";
    project.write(stub, project.read(stub).replace("queued", "sent"));
    let test = project.read("tests/generated/shop.hurl");
    for flags in ["", "--exclude-host mail.test"] {
        project.run(&format!("{freeze} {flags}")).fails().says(stub).says("edited");
        assert_eq!(project.read("tests/generated/shop.hurl"), test);
    }
    project.run(&format!("{freeze} --exclude-host mail.test --force")).succeeds();
    assert!(!project.has(stub));
}

#[test]
fn a_declined_write_is_counted_and_the_clients_own_call_is_not_mocked() {
    let post = |url: &str, status, agent| {
        entry(&format!("POST {url}"), status)
            .with("User-Agent", agent)
            .sending_json(json!({"amount": 5}))
    };
    let project = project().recorded([
        post("http://shop.test/orders", 402, "curl/8").during(0, 50),
        post("https://pay.test/v1/charges", 402, "shop/1").during(9, 5),
        post("https://mail.test/v1/purges", 204, "curl/8").during(100, 5),
    ]);
    project.run("freeze --name declined --mocks").succeeds().never_says("mail.test");
    let stub = project.json("mocks/pay.test/mappings/declined-001.json");
    assert_eq!(stub["metadata"]["entroping"]["writes"], true);
}

#[test]
fn what_mocks_need_is_named() {
    let project = project().recorded(recording("open"));
    project.run("freeze --name shop --mocks").succeeds();
    project.run("run --env local --mocks").exits(2).says("must start the service");
    project.run("freeze --name shop --mocks --mock pay").exits(2);
    let other = Origin::start(|_| Reply::status(404));
    let run = format!("run --env local --mocks --wiremock {} {SERVICE}", other.url());
    project.run(&run).fails().says("cannot use WireMock at");
    Outcome::of(project.command("doctor").env("PATH", "")).says("npm install --global wiremock");
}

#[test]
fn a_call_needs_the_recorded_credentials_with_any_value() {
    let read = |url: &str| entry(&format!("GET {url}"), 200).answering_json(json!({"rate": 3}));
    let mut project = project();
    let wiremock = running_wiremock(&project);
    let flags = format!("--env local --mocks --wiremock {} {SERVICE}", wiremock.url);
    // The service sends the first of these headers, with another key.
    for header in ["X-Api-Key", "X-Auth-Token"] {
        project = project.recorded([
            read("http://shop.test/rate").during(0, 50),
            read("https://pay.test/v1/rate").with(header, "k8B2nX5cK9mW3qZ7vD4h").during(9, 5),
            entry("GET http://shop.test/other", 200).during(100, 5),
            read("https://pay.test/v1/account").answering_json(json!({"live": true})).during(-9, 5),
        ]);
        project.run("freeze --name rate --mocks").succeeds();
        let run = project.run(&format!("run {flags}"));
        assert_eq!(run.code == Some(0), header == "X-Api-Key", "{}", run.output());
    }
    let accept = project.run(&format!("accept --yes {flags}")).fails();
    accept.says("+ header x-auth-token is missing").never_says("stopped before");
}
