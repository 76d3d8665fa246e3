//! `run` over many small files, beside Hurl alone.

use tempfile::TempDir;

use crate::measure::{cost_of, heading, median_of};
use crate::nginx::Origin;
use crate::{Bench, inputs};

const FILES: usize = 1000;

pub fn all(bench: &Bench) {
    let (origin, project) = (Origin::start(), TempDir::new().unwrap());
    let project = project.path();
    cost_of(project, &bench.entroping, "init");
    let files = inputs::hurl_files(project, FILES, &origin.url(false));
    std::fs::write(project.join("files"), files.join("\n")).unwrap();
    let hurl = "--test --variables-file envs/local.env";
    heading("run, 1,000 files", &["Command", "Seconds", "CPU seconds"]);
    for (name, program, line) in [
        ("`hurl --test --jobs 2`", "hurl".as_ref(), format!("{hurl} --jobs 2 {}", files.join(" "))),
        (
            "One Hurl process a file, two at a time",
            "xargs".as_ref(),
            format!("-a files -n 1 -P 2 hurl {hurl}"),
        ),
        (
            "`entroping run --parallel --report junit`",
            bench.entroping.as_os_str(),
            "run --env local --parallel --report junit".into(),
        ),
    ] {
        if bench.wants(name) {
            let cost = median_of(5, || cost_of(project, program, &line));
            println!("| {name} | {:.2} | {:.2} |", cost.wall.as_secs_f64(), cost.cpu.as_secs_f64());
        }
    }
}
