//! The commands that run a frozen suite. nginx plays the service, or else its dependency.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::commands::print_table;
use crate::measure::{Server, command, cost_of, free_port};
use crate::nginx::Origin;
use crate::{Bench, inputs};

/// The body of a numbered response. `revision` changes one of its values.
type Response = fn(number: u64, revision: u64) -> String;

const HURL_ALONE: &str = "hurl --test --variables-file envs/old.env tests/generated/flow.hurl";
const REPLAYS: [&str; 4] =
    [HURL_ALONE, "run --env old", "compare old copy", "accept --env new --dry-run"];

pub fn all(bench: &Bench) {
    let origin = Origin::start();
    let kinds: [(_, _, _, Response); 2] = [
        ("requests in a test of JSON", [3, 200, 2000], ("json", "application/json"), order),
        ("pages in a test, each of 20 rows", [3, 30, 300], ("html", "text/html"), page),
    ];
    for (title, sizes, kind, response) in kinds {
        let prepare = |project: &Path, requests| {
            publish(project, &origin, requests, kind.0, response);
            let read = |number| {
                let url = format!("http://shop.test/things/{number}.{}", kind.0);
                entry(number * 100, ("GET", &url, None), (kind.1, &response(number, 0)))
            };
            import(bench, project, (0..requests as u64).map(read).collect(), "");
            cost_of(project, &bench.entroping, "freeze --name flow --golden");
        };
        print_table(bench, title, sizes, &REPLAYS, prepare);
    }
    with_mocks(bench, &origin);
}

/// Each test makes one request, for which the service makes one call.
fn with_mocks(bench: &Bench, origin: &Origin) {
    let (port, pay) = (free_port(), format!("{}/pay", origin.url(false)));
    let service = format!("-- env FAULT=no-mail PAY={pay} python3 caller.py");
    let lines = [
        format!("run --env local {service}"),
        format!("run --env local --mocks --wiremock http://127.0.0.1:{port} {service}"),
    ];
    if !lines.iter().any(|line| bench.wants(line)) {
        return;
    }
    let root = TempDir::new().unwrap();
    let options = format!("--port {port} --bind-address 127.0.0.1 --no-request-journal");
    let _wiremock = Server::start(command(root.path(), "wiremock", &options), port);
    let (rate, made) = (r#"{"rate":3}"#, r#"{"state":"open"}"#);
    write(&origin.directory.path().join("pay/v1/rate"), rate);
    write(&origin.directory.path().join("pay/v1/items"), made);
    let prepare = |project: &Path, tests| {
        write(&project.join("caller.py"), include_str!("../fixtures/caller.py"));
        let base_url = format!("base_url=http://127.0.0.1:{}", free_port());
        write(&project.join("envs/local.env"), &base_url);
        let key = "0b9e6f4c-1d2a-4c3b-9a7e-5f6d7c8b1020";
        let item = json!({"size": 2, "key": key, "at": time(20)});
        let json = |body| ("application/json", body);
        let request = ("POST", "http://shop.test/orders", Some(json!({"size": 2})));
        let mut entries = vec![
            entry(0, request, json(r#"{"rate":3,"state":"open"}"#)),
            entry(10, ("GET", &format!("{pay}/v1/rate"), None), json(rate)),
            entry(20, ("POST", &format!("{pay}/v1/items"), Some(item)), json(made)),
        ];
        (entries[0]["time"], entries[0]["response"]["status"]) = (50.into(), 201.into());
        import(bench, project, entries, &format!("--scope-url-prefix {pay}"));
        cost_of(project, &bench.entroping, "freeze --name flow --golden --mocks");
        for copy in 1..tests {
            let copy = project.join(format!("tests/{copy}.hurl"));
            fs::copy(project.join("tests/generated/flow.hurl"), copy).unwrap();
        }
    };
    let lines = lines.each_ref().map(String::as_str);
    print_table(bench, "tests of a service with a dependency", [1, 10, 100], &lines, prepare);
}

/// Serves the responses as three environments. `new` differs from the other two in each of them.
fn publish(project: &Path, origin: &Origin, count: usize, extension: &str, response: Response) {
    for (name, revision) in [("old", 0), ("copy", 0), ("new", 1)] {
        let base_url = format!("base_url={}/{name}", origin.url(false));
        write(&project.join(format!("envs/{name}.env")), &base_url);
        for number in 0..count as u64 {
            let path = origin.directory.path().join(format!("{name}/things/{number}.{extension}"));
            // Each copy of a service draws ids of its own.
            write(&path, &response(number, revision).replace("req-", &format!("{}-", &name[..1])));
        }
    }
}

fn order(number: u64, revision: u64) -> String {
    let items: Value = inputs::page(&mut Rng::with_seed(number), 1024).parse().unwrap();
    let trace = format!("req-{}", inputs::token(&mut Rng::with_seed(!number)));
    json!({"trace_id": trace, "total": 500 + number + revision, "items": items["items"]})
        .to_string()
}

fn page(number: u64, revision: u64) -> String {
    let mut rng = Rng::with_seed(number);
    let row = |row: u64| {
        let stock = rng.u64(1..900) + revision * u64::from(row == 7);
        let wood = rng.choice(["Oak", "Walnut", "Birch", "Pine"]).unwrap();
        format!(
            "<tr><td><a href=/shelves>{wood} shelf {number}.{row}</a><td>{stock}<td>Aisle {row}"
        )
    };
    format!(
        "<title>Stock</title><nav><a href=/>Home</a> <a href=/help>Help</a></nav><h1>Depot {number}</h1>\
         <table><tr><th>Name<th>Stock<th>Place{}</table><footer>req-{}</footer>",
        String::from_iter((0..20).map(row)),
        inputs::token(&mut Rng::with_seed(!number)),
    )
}

fn time(after_ms: u64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(1_790_000_000_000 + after_ms.cast_signed()).unwrap()
}

fn entry(
    after_ms: u64,
    (method, url, sent): (&str, &str, Option<Value>),
    (media_type, body): (&str, &str),
) -> Value {
    let sent = sent.map(|it| json!({"mimeType": "application/json", "text": it.to_string()}));
    json!({
        "startedDateTime": time(after_ms),
        "time": 5,
        "request": {"method": method, "url": url, "headers": [], "postData": sent},
        "response": {"status": 200, "headers": [], "content": {"mimeType": media_type, "text": body}},
    })
}

fn import(bench: &Bench, project: &Path, entries: Vec<Value>, scope: &str) {
    write(&project.join("in.har"), &json!({"log": {"entries": entries}}).to_string());
    let line = format!("watch --har in.har --target http://shop.test {scope}");
    cost_of(project, &bench.entroping, &line);
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
