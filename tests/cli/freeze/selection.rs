//! Which calls a test holds, and in what order.

use serde_json::json;

use super::{Draw, FRESH, RECORDED, TEST, call, project};
use crate::support::har::Entry;
use crate::support::{Origin, Reply};

fn hires(draw: Draw) -> Vec<Entry> {
    let (id, cookie) = (draw.pick(101, 102), format!("sid={}", draw.token("s")));
    vec![
        call("GET /start", 204).answered_with("Set-Cookie", &cookie),
        call("GET /tools", 204).with("Cookie", &cookie),
        call("POST /hires", 201).with("Cookie", &cookie).answering_json(json!({"id": id})),
        call(&format!("DELETE /hires/{id}"), 204).with("Cookie", &cookie),
    ]
}

#[test]
fn a_filter_brings_along_the_calls_that_made_its_values() {
    let project = project().recorded(hires(RECORDED));
    project
        .run("freeze --name flow --include-method DELETE")
        .succeeds()
        .says("Brought along: 2 calls");
    let mut needed = hires(FRESH);
    needed.remove(1);
    project.sends(&needed, "");
}

#[test]
fn an_id_whose_maker_is_excluded_is_asked_for() {
    let project = project().recorded(hires(RECORDED));
    project.run("freeze --name flow --exclude-method POST").succeeds().says("base_url, hire_id");
    project.test_has(&["DELETE {{base_url}}/hires/{{hire_id}}"]);
}

#[test]
fn a_long_poll_comes_after_the_write_that_answered_it() {
    let project = project().recorded([
        call("GET /poll", 200).during(0, 510),
        call("POST /messages", 201).during(500, 50),
    ]);
    project.run("freeze --name flow").succeeds();
    let test = project.read(TEST);
    assert!(test.find("/messages") < test.find("/poll"), "{test}");
}

#[test]
fn a_pages_static_files_beacons_and_repeated_reads_are_left_out() {
    let fetched = |line: &str| {
        call(line, 200).with("User-Agent", "Mozilla/5.0").with("Sec-Fetch-Dest", "empty")
    };
    let folders = |names: &[&str]| fetched("GET /folders").answering_json(json!(names));
    let key = "9f86d081884c7d659a2f";
    let project = project().recorded([
        fetched("GET /view.html").answered_with("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT"),
        call("GET /meta.js", 200)
            .with("Sec-Fetch-Dest", "script")
            .answering("text/javascript", format!("var device = '{key}';")),
        folders(&[]),
        folders(&[]),
        fetched("GET /icon").with("Sec-Fetch-Mode", "no-cors").with("Accept", "image/webp,*/*"),
        fetched("GET /parser.js").answering("application/javascript", "define([]);"),
        fetched("GET /sprite/").answering("image/svg+xml", "<svg><symbol id='pen'/></svg>"),
        fetched("POST /collect").with("Sec-Fetch-Mode", "no-cors"),
        fetched(&format!("POST /devices/{key}/folders")),
        folders(&["Photos"]),
        folders(&["Photos"]),
        fetched("GET /posts.json"),
    ]);
    let said = project.run("freeze --name flow --golden").succeeds();
    said.says("5 requests")
        .says("5 calls (a browser's")
        .says("2 calls (reads that a page repeated");
    project.test_has(&["/meta.js", "/posts.json", "Photos", "# A later request needs a value"]);
    assert!(!project.read(super::TEST).contains("part"));
    assert!(!project.read(super::TEST).contains("text/javascript"));
}

#[test]
fn a_pixel_that_runs_the_services_jobs_is_kept_and_one_that_counts_visits_is_not() {
    let pixel =
        |line| call(line, 200).with("Sec-Fetch-Dest", "image").with("Accept", "image/*,*/*");
    let project = project().recorded([pixel("GET /taskrunner.php"), pixel("GET /visit.php")]);
    project.run("freeze --name flow --golden").succeeds().says("1 request");
    project.test_has(&["/taskrunner.php"]);
}

#[test]
fn header_names_in_any_case_fold_into_one_poll() {
    let poll = |state: &str, id: &str| {
        call("GET /job", 200).with("X-Request-ID", id).answering_json(json!({"state": state}))
    };
    let project = project().recorded([poll("pending", "1"), poll("done", "2")]);
    project.run("freeze --name flow").succeeds().says("1 request").says("polls");
}

#[test]
fn a_stream_that_the_client_hung_up_on_is_left_out() {
    use std::io::{Read, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nConnection: close\r\n";
        for rest in
            ["Content-Length: 3\r\n\r\n{}\n", "Transfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n"]
        {
            let mut stream = listener.accept().unwrap().0;
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(format!("{head}{rest}").as_bytes()).unwrap();
            _ = stream.read(&mut [0; 1]);
        }
    });
    let project = project();
    let watch = project.watch(&format!("--target {url}"));
    watch.curl(&[&format!("{url}/once")]).succeeds();
    watch.curl(&["--max-time", "2", &format!("{url}/feed")]).exits(28);
    watch.stop().succeeds();
    server.join().unwrap();
    project.run("freeze --name flow").succeeds().says("1 request").says("endless streams");
}

#[test]
fn recorded_pauses_get_the_time_that_they_need() {
    let project = project()
        .file("qanstitution.yaml", "project: shop\ngates: []\nsettings:\n  timeout: 500\n");
    let project = project
        .recorded([call("POST /jobs", 202).during(0, 5), call("GET /result", 202).during(900, 5)]);
    project.run("freeze --name flow").succeeds();
    project.test_has(&["delay: 900", "# entroping: timeout=10000"]);
    let origin = Origin::start(|_| Reply::status(202));
    project.point_at_origin(&origin, "");
    project.run("run --env ci --ci").succeeds();
}

#[test]
fn a_recording_of_nothing_but_errors_gets_a_warning() {
    for (status, is_warned) in [(403, true), (200, false)] {
        let project = project().recorded([call("GET /orders", status), call("GET /old", 404)]);
        let said = project.run("freeze --name flow --golden").succeeds();
        assert_eq!(said.output().contains("every recorded response is an error"), is_warned);
    }
}

#[test]
fn lost_bodies_and_responses_that_a_gate_refuses_are_named() {
    let policy = "project: shop\ngates:\n  - {id: no_errors, condition: 'true', gate: status < 500, enforcement: block}\n\
        settings:\n  max_body_bytes: 2048\n";
    let entries = [
        call("GET /big", 200).answering("text/plain", "word ".repeat(900)),
        call("GET /down", 503),
    ];
    let project = project().file("qanstitution.yaml", policy).recorded(entries);
    let said = project.run("freeze --name flow --golden").succeeds();
    let said = said.says("cannot see changes in the bodies of GET /big");
    said.says("gate `no_errors`").says("GET {{base_url}}/down").says("ignore_failures");
}
