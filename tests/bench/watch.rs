//! The CPU that recording costs for each exchange, beside a bare relay and two other recorders.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::measure::{Server, command, cost_of, free_port, heading};
use crate::nginx::Origin;
use crate::{Bench, inputs};

const CONNECTIONS: usize = 16;
/// The slow recorders get this share of the requests.
const PEER_SHARE: usize = 12;

struct Load {
    name: &'static str,
    tls: bool,
    /// A regular expression, from which oha draws each path.
    path: &'static str,
    flags: &'static str,
    requests: usize,
}

const LOADS: [Load; 7] = [
    Load { name: "HTTP, 2 KB", tls: false, path: "/2k/[0-9]{2}", flags: "", requests: 120_000 },
    Load { name: "HTTPS, 2 KB", tls: true, path: "/2k/[0-9]{2}", flags: "", requests: 120_000 },
    Load {
        name: "HTTPS, 16 KB each way",
        tls: true,
        path: "/16k/[0-9]{2}",
        flags: "-m POST -T application/json -D upload.json",
        requests: 24_000,
    },
    Load {
        name: "HTTPS, 128 KB gzipped",
        tls: true,
        path: "/128k/0[0-9]",
        flags: "",
        requests: 12_000,
    },
    Load {
        name: "HTTPS, HTML pages gzipped",
        tls: true,
        path: "/pages/[0-9]{2}",
        flags: "",
        requests: 12_000,
    },
    Load {
        name: "HTTPS, minified script gzipped",
        tls: true,
        path: "/scripts/0[0-9]",
        flags: "",
        requests: 12_000,
    },
    Load {
        name: "HTTPS, new connection each",
        tls: true,
        path: "/2k/[0-9]{2}",
        flags: "--disable-keepalive",
        requests: 6_000,
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Nginx,
    Mockttp,
    Mitmdump,
    Entroping,
}

struct Figures {
    cpu_us: f64,
    peak_mb: f64,
    client: Client,
}

/// What oha saw.
struct Client {
    per_second: f64,
    p50_ms: f64,
    p99_ms: f64,
}

pub fn all(bench: &Bench) {
    let origin = Origin::start();
    origin.add_site();
    let upload = inputs::page(&mut fastrand::Rng::with_seed(3), 16 << 10);
    fs::write(origin.directory.path().join("upload.json"), upload).unwrap();
    let columns =
        ["Load", "Proxy", "CPU µs", "Requests/s", "Added p50 ms", "Added p99 ms", "Peak MB"];
    heading("watch", &columns);
    for load in &LOADS {
        let row = |subject: &Subject| bench.wants(&format!("{} {subject:?}", load.name));
        let subjects: Vec<_> =
            [Subject::Nginx, Subject::Mockttp, Subject::Mitmdump, Subject::Entroping]
                .into_iter()
                .filter(row)
                .collect();
        if subjects.is_empty() {
            continue;
        }
        let direct = drive(&origin, load, load.requests / PEER_SHARE, &origin.url(load.tls), None);
        for subject in subjects {
            let Figures { cpu_us, peak_mb, client } = measure(bench, &origin, load, subject);
            let (p50, p99) = (client.p50_ms - direct.p50_ms, client.p99_ms - direct.p99_ms);
            let (name, rate) = (load.name, client.per_second);
            println!(
                "| {name} | {subject:?} | {cpu_us:.0} | {rate:.0} | {p50:.2} | {p99:.2} | {peak_mb:.0} |"
            );
        }
    }
    if bench.wants("a million secrets") {
        million_secrets(bench, &origin);
    }
}

fn measure(bench: &Bench, origin: &Origin, load: &Load, subject: Subject) -> Figures {
    let (project, port) = (TempDir::new().unwrap(), free_port());
    let (project, ca) = (project.path(), origin.directory.path().join("ca.pem"));
    let forward = |server| (server, origin.url(load.tls), Some(port));
    let (server, url, proxy_port) = match subject {
        Subject::Nginx => {
            let (server, url) = origin.relay(load.tls);
            (server, url, None)
        }
        Subject::Mockttp => {
            let mut node = command(project, "node", "");
            node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/mockttp.cjs"))
                .arg(port.to_string());
            node.env("NODE_EXTRA_CA_CERTS", ca);
            forward(Server::start(node, port))
        }
        Subject::Mitmdump => {
            let line =
                format!("-q -w flows --listen-host 127.0.0.1 -p {port} --set confdir=ca --set");
            let mut mitmdump = command(project, "mitmdump", &line);
            mitmdump.arg(format!("ssl_verify_upstream_trusted_ca={}", ca.display()));
            forward(Server::start(mitmdump, port))
        }
        Subject::Entroping => forward(start_watch(bench, origin, project, port)),
    };
    let is_slow = matches!(subject, Subject::Mockttp | Subject::Mitmdump);
    let requests = load.requests / if is_slow { PEER_SHARE } else { 1 };
    let client = drive(origin, load, requests, &url, proxy_port);
    let (cpu, peak_mb) = server.stop();
    if subject == Subject::Entroping {
        assert_stored(bench, project, requests);
    }
    Figures { cpu_us: cpu.as_secs_f64() * 1e6 / requests as f64, peak_mb, client }
}

fn million_secrets(bench: &Bench, origin: &Origin) {
    let load = Load { name: "", tls: false, path: "/fresh", flags: "", requests: 250_000 };
    let (project, port) = (TempDir::new().unwrap(), free_port());
    let server = start_watch(bench, origin, project.path(), port);
    heading("watch, a new secret in each exchange", &["Exchanges", "Peak MB"]);
    for quarter in 1..=4 {
        drive(origin, &load, load.requests, &origin.url(false), Some(port));
        println!("| {} | {:.0} |", quarter * load.requests, server.peak_mb());
    }
    server.stop();
    assert_stored(bench, project.path(), 4 * load.requests);
}

fn start_watch(bench: &Bench, origin: &Origin, project: &Path, port: u16) -> Server {
    let line = format!("watch --port {port} --scope-host 127.0.0.1 --ca-dir ca --upstream-ca");
    let mut watch = command(project, &bench.entroping, &line);
    watch.arg(origin.directory.path().join("ca.pem"));
    Server::start(watch, port)
}

fn assert_stored(bench: &Bench, project: &Path, exchanges: usize) {
    cost_of(project, &bench.entroping, "report capture-summary --output json");
    let report: Value =
        serde_json::from_slice(&fs::read(project.join("reports/capture-summary.json")).unwrap())
            .unwrap();
    assert_eq!(report["summary"]["total_records"], exchanges);
}

fn drive(
    origin: &Origin,
    load: &Load,
    requests: usize,
    url: &str,
    proxy_port: Option<u16>,
) -> Client {
    let proxy = proxy_port.map(|port| format!("-x http://127.0.0.1:{port}")).unwrap_or_default();
    let line = format!(
        "--no-tui --output-format json --insecure --redirect 0 -t 30s -n {requests} -c {CONNECTIONS} {proxy} {} \
        --rand-regex-url --max-repeat 2 {}{}",
        load.flags,
        url.replace('.', "[.]"),
        load.path
    );
    let mut rng = fastrand::Rng::with_seed(4);
    let mut oha = command(origin.directory.path(), "oha", &line);
    oha.args(["-H", &format!("Authorization: Bearer {}", inputs::token(&mut rng))]);
    oha.args(["-H", &format!("Cookie: session={}; theme=dark", inputs::token(&mut rng))]);
    let output = oha.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("oha failed: {}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(
        report["statusCodeDistribution"]["200"], requests,
        "{}",
        report["errorDistribution"]
    );
    let ms = |percentile: &str| report["latencyPercentiles"][percentile].as_f64().unwrap() * 1e3;
    Client {
        per_second: report["summary"]["requestsPerSec"].as_f64().unwrap(),
        p50_ms: ms("p50"),
        p99_ms: ms("p99"),
    }
}
