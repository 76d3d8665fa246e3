//! The workflow that `init --github-actions` writes. Its steps run here as a runner would run them.

use serde_yaml::Value;
use sha2::{Digest, Sha256};

use crate::support::{Fixture, Origin, Outcome, Reply};

const PATH: &str = ".github/workflows/entroping.yml";
const INIT: &str = "init --github-actions --from https://files.example/entroping";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn step(project: &Fixture, name: &str) -> Option<Value> {
    let workflow: Value = serde_yaml::from_str(&project.read(PATH)).unwrap();
    let steps = workflow["jobs"]["api-tests"]["steps"].as_sequence().unwrap();
    let is_named = |step: &&Value| step["name"].as_str().is_some_and(|it| it.starts_with(name));
    steps.iter().find(is_named).cloned()
}

/// An expression such as `${{ secrets.X }}` is empty unless `settings` has its variable.
fn run_step(project: &Fixture, name: &str, settings: &[(&str, &str)]) -> Outcome {
    let step = step(project, name).unwrap();
    let mut command = project.program("bash");
    for (name, value) in step["env"].as_mapping().unwrap() {
        let value = value.as_str().filter(|value| !value.starts_with("${{"));
        command.env(name.as_str().unwrap(), value.unwrap_or_default());
    }
    Outcome::of(command.envs(settings.to_vec()).args(["-e", "-c", step["run"].as_str().unwrap()]))
}

#[cfg(target_os = "linux")]
#[test]
fn the_install_step_takes_only_the_archive_that_the_checksum_names() {
    let name = format!("entroping-{VERSION}-{}-unknown-linux-gnu", std::env::consts::ARCH);
    let packed = Fixture::new().file(&format!("{name}/bin/entroping"), "the program");
    Outcome::of(packed.program("tar").args(["-czf", "archive", &name])).succeeds();
    let archive = std::fs::read(packed.path("archive")).unwrap();
    let (right, wrong) = (hex::encode(Sha256::digest(&archive)), "0".repeat(64));

    for (listed, pinned, is_installed) in [
        (format!("{wrong}  other.whl\n{right}  {name}.tar.gz\n"), "", true),
        (format!("{wrong}  {name}.tar.gz\n"), "", false),
        (format!("{right}  other.whl\n"), "", false),
        (format!("{right}  {name}.tar.gz\n"), &wrong, false),
        (String::new(), &right, true),
    ] {
        let (archive, target) = (archive.clone(), format!("/v/{name}.tar.gz"));
        let server = Origin::start(move |request| match request.target.as_str() {
            "/v/SHA256SUMS" => Reply::status(200).body("text/plain", listed.clone()),
            other if other == target => {
                Reply::status(200).body("application/gzip", archive.clone())
            }
            _ => Reply::status(404),
        });
        let project = Fixture::new().file("path", "");
        project.run(&format!("init --github-actions --from {}/v/", server.url())).succeeds();
        let outcome =
            run_step(&project, "Install Ent", &[("GITHUB_PATH", "path"), ("SHA256", pinned)]);
        assert_eq!(outcome.code == Some(0), is_installed, "{outcome:?}");
        assert_eq!(project.has(&name), is_installed);
        assert_eq!(
            project.has(&format!("{}/entroping", project.read("path").trim())),
            is_installed
        );
    }
}

#[test]
fn the_test_step_starts_the_service_with_its_mocks_and_names_empty_secrets() {
    let test = "# entroping: mocks=pay\n# entroping: dependencies=pay.example\n\
                GET {{base_url}}/{{api-key}}\n";
    let project = Fixture::new()
        .file("tests/pay.hurl", test)
        .file("envs/local.env", "base_url=http://me:hunter2@127.0.0.1:8123/api\nkey=hunter2\n")
        .file("bin/entroping", "#!/bin/sh\nprintf '[%s]' \"$HURL_VARIABLE_base_url\" \"$@\"\n");
    Outcome::of(project.program("chmod").args(["+x", "bin/entroping"])).succeeds();
    let mut init = project.command(&format!("{INIT} -- ./serve"));
    Outcome::of(init.arg("it's ${{ a }} #1: @FLAGS@")).succeeds().says("ENTROPING_API_KEY");

    let text = project.read(PATH);
    assert!(text.contains("HURL_VARIABLE_api-key: ${{ secrets.ENTROPING_API_KEY }}"));
    assert!(!text.contains("hunter2") && !text.contains("${{ a"));
    assert!(step(&project, "Install WireMock").is_some());
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    run_step(&project, "Run", &[("PATH", &path)]).fails().says("HURL_VARIABLE_api-key=");
    run_step(&project, "Run", &[("PATH", &path), ("HURL_VARIABLE_api-key", "k")]).succeeds().says(
        "[http://127.0.0.1:8123/api][run][--ci][--mocks][--report][json,junit,html][--][./serve][it's ${{ a }} #1: @FLAGS@]",
    );
}

#[test]
fn a_repository_stands_for_its_release_of_this_version() {
    let release = format!("https://github.com/acme/tool/releases/download/v{VERSION}");
    for from in ["https://github.com/acme/tool/", "https://github.com/acme/tool.git", &release] {
        let project = Fixture::new();
        project.run(&format!("init --github-actions --from {from}")).succeeds();
        assert_eq!(step(&project, "Install Ent").unwrap()["env"]["RELEASE"], release);
        assert!(step(&project, "Install WireMock").is_none());
    }
}

#[test]
fn a_build_installs_from_its_home_or_asks_for_one() {
    let project = Fixture::new();
    let outcome = project.run("init --github-actions");
    match env!("ENTROPING_HOME") {
        "" => {
            outcome.fails().says("--from URL");
            assert!(project.files().is_empty());
        }
        home => assert!(project.read(PATH).contains(&format!("{home}/releases/download/"))),
    }
}

#[test]
fn what_cannot_go_into_a_workflow_is_refused_and_not_repeated() {
    let project = Fixture::new();
    for (from, cause) in [
        ("https://hunter2@files.example/e", "credentials"),
        ("https://files.example/e?token=hunter2", "query"),
        ("http://files.example/hunter2", "not https"),
        ("https://${{hunter2}}/e", "`{`"),
        ("/home/hunter2", "not valid"),
    ] {
        let outcome = project.run(&format!("init --github-actions --from {from}"));
        outcome.exits(2).says(cause).never_says("hunter2");
    }
    Outcome::of(project.command(&format!("{INIT} -- sh -c")).arg("a\nb")).exits(2).says("one line");
    project.run("init -- npm start").exits(2).says("--github-actions");
    assert!(project.files().is_empty());
}
