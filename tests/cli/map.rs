//! Dependency maps, capture filters and the capture summary.

use serde_json::json;

use crate::support::har::entry;
use crate::support::{Fixture, Outcome};

fn checkout() -> Fixture {
    Fixture::new().recorded([
        entry("POST http://shop.test/orders/17/pay", 200)
            .during(0, 100)
            .with("Authorization", "Bearer q8Zr41Lm0Xw7S3CRET"),
        entry("POST http://pay.test/charges", 201).during(10, 40),
        entry("POST http://shop.test/orders/18/pay", 502).during(1000, 300),
        entry("POST http://pay.test/charges", 0).during(1010, 250),
        entry("GET http://shop.test/orders?page=2", 200).during(2000, 20),
        entry("POST http://mail.test/send", 202).during(3000, 20),
    ])
}

#[test]
fn the_map_counts_each_route_and_finds_its_cause() {
    checkout()
        .run("map --export MD")
        .succeeds()
        .says("| `shop.test` | `POST /orders/{id}/pay` | 2 | 1 | 100 ms | 300 ms | 300 ms |")
        .says("| `pay.test` | `POST /charges` | 2 | 1 | 40 ms | 250 ms | 250 ms |")
        .says("| `POST /orders/{id}/pay` | `POST pay.test/charges` | 2 |")
        .says("| the client, or background work | `POST mail.test/send` | 1 |")
        .never_says("page");
}

#[test]
fn of_overlapping_routes_the_one_seen_to_make_the_call_alone_is_its_cause() {
    let project = Fixture::new().recorded([
        entry("POST http://shop.test/pay", 200).during(0, 500),
        entry("GET http://shop.test/health", 200).during(5, 100),
        entry("POST http://pay.test/charges", 201).during(10, 40),
        entry("POST http://mail.test/send", 201).during(60, 10),
        entry("POST http://shop.test/pay", 200).during(1000, 100),
        entry("POST http://pay.test/charges", 201).during(1010, 40),
    ]);
    project
        .run("map --export md")
        .says("| `POST /pay` | `POST pay.test/charges` | 2 |")
        .says("`GET /health` (probably");
    project.run("map").says("r1 -->|2 calls| r3").says("r0 -.->|1 call| r2");
}

#[test]
fn includes_combine_and_any_exclude_wins() {
    let project = checkout();
    let routes = |filters: &str| {
        let har = project.run(&format!("map --export har {filters}")).succeeds().json();
        har["log"]["entries"].as_array().unwrap().len()
    };
    assert_eq!(routes("--include-host PAY.test:80 --include-host mail.test"), 3);
    assert_eq!(routes("--include-method post --include-path /orders"), 2);
    assert_eq!(routes("--include-path /orders --exclude-path /orders/*/pay"), 1);
    assert_eq!(routes("--exclude-path /orders/{id} --exclude-host mail.test"), 3);
    assert_eq!(routes("--include-path /orders$ --exclude-method POST"), 1);
    assert_eq!(routes("--include-path /order"), 0);
    project.run("map --include-host nowhere.test").fails().says("mail.test, pay.test, shop.test");
    project.run("map --include-path orders").exits(2).says("starts with `/`");
    project.run("map --session 9").fails().says("no session 9");
    Fixture::new().run("map").fails().says("entroping watch");
}

#[test]
fn noise_is_known_by_evidence_and_not_by_extension() {
    let page = r#"<link rel=stylesheet href="/s/a.css?v=1&amp;x"><link rel="next" href="/two">"#;
    Fixture::new()
        .recorded([
            entry("GET http://shop.test/", 200).answering("text/html", page),
            entry("GET http://shop.test/s/a.css?v=1&x", 200)
                .answering("text/css", "b{src:url(f.woff)}"),
            entry("GET http://shop.test/s/f.woff", 200),
            entry("GET http://shop.test/logo", 200).with("Sec-Fetch-Dest", "image"),
            entry("OPTIONS http://shop.test/api", 204).with("Access-Control-Request-Method", "PUT"),
            entry("GET http://shop.test/two", 200),
            entry("GET http://shop.test/chart.png", 200),
        ])
        .run("map")
        .says("Left out 4 calls")
        .says("GET /two")
        .says("GET /chart.png");
}

#[test]
fn a_hostile_path_stays_text_in_both_diagrams() {
    let project = Fixture::new().recorded([
        entry(r#"GET http://shop.test/a"];x->y[<b>&lt;`\"#, 200),
        entry(r#"GET http://shop.test/"]<b>&lt`\"#, 200),
    ]);
    project.run("map").succeeds().says("GET /#34;#93;#60;b#62;#38;lt#96;#92;<br/>");
    project.write("map.dot", project.run("map --export dot").succeeds().stdout);
    Outcome::of(project.program("dot").args(["-Tsvg", "map.dot"]))
        .succeeds()
        .says(r">GET /&quot;]&lt;b&gt;&amp;lt`\</text>");
}

#[test]
fn the_png_comes_with_a_manifest_of_counts_and_digests() {
    let project = checkout();
    Outcome::of(project.command("map --export png").env("PATH", ""))
        .fails()
        .says("install Graphviz");
    assert!(!project.has("reports"));

    project.run("map --export png").succeeds().says("reports/dependency-map.png");
    let png = std::fs::read(project.path("reports/dependency-map.png")).unwrap();
    assert!(png.starts_with(b"\x89PNG"));
    let manifest = project.json("reports/approvals/dependency-map-png.json");
    assert_eq!(manifest["artifacts"][0]["size_bytes"], png.len());
    assert_eq!(manifest["source"]["record_count"], 6);
    let authorization = json!([{"category": "request authorization header", "count": 1}]);
    assert_eq!(manifest["redaction"]["header_categories"], authorization);
}

#[test]
fn low_confidence_blocks_the_png_and_names_the_filter_that_lifts_the_block() {
    let project = Fixture::new().recorded([
        entry("GET http://shop.test/a/7", 200).answering("application/json", r#"{"a": oops ]"#),
        entry("GET http://shop.test/a/7/b", 200),
    ]);
    project
        .run("map --export png")
        .fails()
        .says("GET shop.test/a/{id}")
        .says("--exclude-path '/a/{id}$'");
    assert!(!project.has("reports"));
    project.run("map --export png --exclude-path /a/{id}$").succeeds();
}

#[test]
fn the_capture_summary_counts_each_session() {
    let project = checkout().recorded([entry("GET http://shop.test/private-path", 404)]);
    project.run("report capture-summary --output json --fail-on-unredacted").succeeds();
    let report = project.json("reports/capture-summary.json");
    assert_eq!(report["summary"]["total_records"], 7);
    assert_eq!(report["sessions"][1]["id"], "session-002");
    assert_eq!(report["sessions"][0]["primary_host"], "shop.test");
    assert_eq!(report["sessions"][0]["started_at"], "2027-01-02T12:00:00.000000+00:00");
    let hosts = json!([{"label": "pay.test", "count": 2}, {"label": "mail.test", "count": 1}]);
    assert_eq!(report["dependency_targets"], hosts);

    project.run("report capture-summary").succeeds().says("reports/capture-summary.md");
    let page = project.read("reports/capture-summary.md");
    assert!(page.contains("| no response | 1 |") && !page.contains("private-path"), "{page}");
}
