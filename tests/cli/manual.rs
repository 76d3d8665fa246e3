//! The commands in the README and the rescue guide, typed as they stand against the sample shop.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::shop::{Server, Shop, payments};
use crate::support::{Fixture, Outcome};

/// Runs a page's `sh` blocks that use `entroping`, in one project.
fn follow(page: &str) -> Fixture {
    let payments = payments::start();
    let shop = Server::start(Shop::new(&payments.url, false), None);
    let visit = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shop/visit");
    let exercise =
        format!("#!/bin/sh\nSHOP_PASSWORD='{}' exec '{visit}' {}\n", Shop::PASSWORD, shop.url);
    let project = Fixture::new().file("exercise.sh", exercise);
    fs::set_permissions(project.path("exercise.sh"), fs::Permissions::from_mode(0o755)).unwrap();

    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script = blocks
        .filter(|block| block.lines().any(|line| line.starts_with("entroping ")))
        .collect::<String>()
        .replace("http://localhost:3000", &shop.url)
        .replace("your-test-password", Shop::PASSWORD)
        .replace("--port 8080", "--port 0")
        // A checkout may have no origin, and then its build knows of no releases.
        .replace("--github-actions\n", "--github-actions --from https://files.example/e\n");
    let binaries = Path::new(env!("CARGO_BIN_EXE_entroping")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    Outcome::of(project.program("sh").args(["-exc", &script]).env("PATH", path))
        .succeeds()
        .says("1 passed, 0 failed");
    project
}

#[test]
fn the_readme() {
    assert!(follow(include_str!("../../README.md")).has("tests/generated/checkout.hurl"));
}

#[test]
fn the_rescue_guide() {
    let project = follow(include_str!("../../docs/rescue.md"));
    assert!(project.has("reports/junit.xml") && project.has("reports/run-latest.html"));
    assert!(project.json("openapi.json")["paths"]["/orders"].is_object());
}

#[test]
fn links_between_pages_lead_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = regex::Regex::new(r"\]\(([\w./-]+)[#)]").unwrap();
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in
        pages.chain([root.join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()))
    {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&found[1]).exists(),
                "{}: no {}",
                page.display(),
                &found[1]
            );
        }
    }
}
