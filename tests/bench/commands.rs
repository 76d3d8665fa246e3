//! Every other command, on a small project, a large one, and one ten times that.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::measure::{cost_of, heading, median_of};
use crate::{Bench, inputs, suites};

struct Family {
    title: &'static str,
    sizes: [usize; 3],
    prepare: fn(&Bench, &Path, usize),
    lines: &'static [&'static str],
}

const IMPORT: &str =
    "watch --har traffic.har --target https://shop.test --scope-host payments.test";

const FAMILIES: [Family; 4] = [
    Family {
        title: "exchanges",
        // The test of a much longer recording would be over the size that `freeze` writes.
        sizes: [20, 3000, 30_000],
        prepare: |bench, project, exchanges| {
            inputs::har(&project.join("traffic.har"), exchanges);
            cost_of(project, &bench.entroping, IMPORT);
        },
        lines: &[
            "freeze --name flow --golden",
            "freeze --name flow --mock payments",
            "freeze --name flow --golden --mocks",
            "traffic list",
            "traffic show",
            "map --export mermaid",
            "map --export openapi",
            "map --export har",
            "report capture-summary",
            "report redaction",
            // Last, since it adds sessions.
            IMPORT,
        ],
    },
    Family {
        title: "test files",
        sizes: [10, 1000, 10_000],
        prepare: |_, project, files| drop(inputs::hurl_files(project, files, "http://shop.test")),
        lines: &[
            "run --env local --dry-run",
            "doctor",
            "report policy",
            "report gate-coverage",
            "report traceability",
        ],
    },
    Family {
        title: "lines in an access log",
        sizes: [1000, 100_000, 1_000_000],
        prepare: |_, project, lines| {
            inputs::hurl_files(project, 10, "http://shop.test");
            fs::write(project.join("access.log"), access_log(lines)).unwrap();
        },
        lines: &["report coverage --from access.log"],
    },
    Family {
        title: "resources in the spec (500 make 3 MB)",
        sizes: [3, 50, 500],
        prepare: |_, project, resources| {
            fs::write(project.join("openapi.yaml"), inputs::spec(resources)).unwrap();
            fs::write(
                project.join("qanstitution.yaml"),
                "project: things\nsources:\n  spec: openapi.yaml\n",
            )
            .unwrap();
        },
        lines: &["architect build --new", "architect audit"],
    },
];

pub fn all(bench: &Bench) {
    for Family { title, sizes, prepare, lines } in FAMILIES {
        print_table(bench, title, sizes, lines, |project, size| prepare(bench, project, size));
    }
    suites::all(bench);
}

/// Each line has Entroping's arguments, unless it starts with `hurl`.
pub fn print_table(
    bench: &Bench,
    title: &str,
    sizes: [usize; 3],
    lines: &[&str],
    prepare: impl Fn(&Path, usize),
) {
    let lines: Vec<_> = lines.iter().filter(|line| bench.wants(line)).collect();
    if lines.is_empty() {
        return;
    }
    let projects = sizes.map(|size| {
        let project = TempDir::new().unwrap();
        cost_of(project.path(), &bench.entroping, "init");
        prepare(project.path(), size);
        project
    });
    let [small, usual, large] = sizes.map(|size| size.to_string());
    heading(&format!("By number of {title}"), &["Command", &small, &usual, &large]);
    for line in lines {
        let (program, arguments) = match line.strip_prefix("hurl ") {
            Some(arguments) => (Path::new("hurl"), arguments),
            None => (&*bench.entroping, *line),
        };
        let cells = projects.each_ref().map(|project| {
            let cost = median_of(3, || cost_of(project.path(), program, arguments));
            format!("{} ms, {:.0} MB", cost.wall.as_millis(), cost.peak_mb)
        });
        let details = [" traffic.har", " --variables-file", " --wiremock", " -- "];
        let end = details.iter().filter_map(|detail| line.find(detail)).min();
        println!("| `{}` | {} |", &line[..end.unwrap_or(line.len())], cells.join(" | "));
    }
}

/// Combined format. A hundred routes, of which the first ones take most calls.
fn access_log(lines: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    let nouns = ["orders", "users", "carts", "invoices", "shelves"];
    let line = |_| {
        let route = rng.usize(..100).min(rng.usize(..100));
        let (noun, part) = (nouns[route % 5], nouns[route / 5 % 5]);
        let method = ["GET", "POST", "PUT", "DELETE"][route / 25];
        format!(
            "10.0.0.{} - - [02/Jan/2027:12:00:00 +0000] \"{method} /{noun}/{}/{part}?page={} HTTP/1.1\" 200 512 \"-\" \"curl/8\"\n",
            rng.u8(..),
            rng.u32(..1_000_000),
            rng.u8(..9),
        )
    };
    (0..lines).map(line).collect()
}
