use serde_json::json;

use crate::run::{Api, NO_GATES, column};
use crate::support::{Fixture, Outcome};

#[test]
fn what_is_absent_warns_and_fails_only_for_ci() {
    let project = Fixture::new();
    let report =
        Outcome::of(project.command("doctor --output json").env("PATH", "")).succeeds().json();
    assert_eq!(report["status"], "warn");
    assert_eq!(report["hurl_compatibility"]["compatibility"], "missing");
    assert_eq!(report["ci_readiness"], json!(null));
    project.run("doctor --ci").fails().says("is compatible").says("entroping init");
    assert!(project.files().is_empty());
}

#[cfg(unix)]
#[test]
fn an_old_or_strange_hurl_is_named_and_never_run() {
    for (answer, compatibility, cause) in [
        ("hurl 4.2.0", "unsupported", "4.2.0 is too old"),
        ("hello", "unparsable", "gives no version"),
    ] {
        let api = Api::new(NO_GATES).get("a", "/a");
        api.project.write("bin/hurl", format!("#!/bin/sh\necho {answer}\n"));
        Outcome::of(api.project.program("chmod").args(["+x", "bin/hurl"])).succeeds();
        let run = |arguments| {
            Outcome::of(api.project.command(arguments).env("PATH", api.project.path("bin")))
        };
        assert_eq!(
            run("doctor --ci --output json").fails().json()["hurl_compatibility"]["compatibility"],
            compatibility
        );
        run("run --env local").fails().says(cause);
    }
}

#[test]
fn agents_are_checked_without_showing_a_key() {
    let policy = "project: p\nsettings: {follow_redirects: true}\nagents:\n  builder: {source: b.md, model: a/b, api_key_env: MODEL_KEY}\n";
    let project = Fixture::new().file("qanstitution.yaml", policy).file("b.md", "Build.");
    project
        .run("doctor")
        .succeeds()
        .says("MODEL_KEY is not set")
        .says("`follow_redirects` has no effect");
    let outcome = Outcome::of(project.command("doctor --output json").env("MODEL_KEY", "hunter2"))
        .never_says("hunter2");
    assert_eq!(outcome.json()["agents"][0]["api_key_env_present"], true);
    project.write("qanstitution.yaml", policy.replace("b.md", "../b.md"));
    project.run("doctor").fails().says("outside the project");
    project.write("qanstitution.yaml", "project: [");
    project.run("doctor").fails().says("not valid YAML");
}

#[test]
fn ci_readiness_plans_every_suite() {
    let api = Api::new(NO_GATES).get("a", "/{{order}}");
    api.project.write("suites/smoke.yaml", "env: local");
    let checks =
        api.project.run("doctor --ci --output json").fails().json()["ci_readiness"]["checks"]
            .clone();
    let ids = [
        "qanstitution_loaded",
        "hurl_available",
        "report_paths",
        "suite_manifests",
        "env_variables",
        "provider_free_run",
    ];
    assert_eq!(column(&checks, "id"), json!(ids));
    assert_eq!(checks[4]["required_env_names"], json!(["order"]));

    let supplied =
        || Outcome::of(api.project.command("doctor --ci").env("HURL_VARIABLE_order", "1"));
    supplied().succeeds();
    api.project.write("suites/empty.yaml", "tags: [none]");
    api.project.write("reports", "");
    supplied().fails().says("suite `empty`: no Hurl tests matched").says("reports is a file");
    assert!(api.targets().is_empty());
}

#[cfg(unix)]
#[test]
fn a_file_on_the_path_that_may_not_be_run_hides_no_hurl() {
    let project = Fixture::new().file("bin/hurl", "notes");
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    Outcome::of(project.command("doctor").env("PATH", path)).succeeds().says("is compatible");
}

#[cfg(unix)]
#[test]
fn the_bundled_hurl_is_used_only_when_none_is_on_the_path() {
    use std::fs;
    use std::os::unix::fs::symlink;

    // As uv installs it: a prefix of its own, and a link to the program.
    let api = Api::new(NO_GATES).get("a", "/a");
    let project = &api.project;
    let report = project.run("doctor --output json").json();
    for directory in ["prefix/bin", "prefix/libexec/entroping", "links"] {
        fs::create_dir_all(project.path(directory)).unwrap();
    }
    let program = project.path("prefix/bin/entroping");
    Outcome::of(project.program("cp").arg(env!("CARGO_BIN_EXE_entroping")).arg(&program))
        .succeeds();
    symlink(program, project.path("links/entroping")).unwrap();
    let hurl = report["tools"]["hurl"]["path"].as_str().unwrap();
    symlink(hurl, project.path("prefix/libexec/entroping/hurl")).unwrap();
    let run = |arguments: &str| {
        let mut command = project.program(project.path("links/entroping"));
        Outcome::of(command.args(arguments.split(' ')).env("PATH", project.path("links")))
    };
    run("doctor").succeeds().says("libexec/entroping/hurl (it came with Entroping)");
    run("run --env local").succeeds();
    assert_eq!(api.targets().len(), 1);

    project.write("links/hurl", "#!/bin/sh\necho hurl 4.2.0\n");
    Outcome::of(project.program("chmod").args(["+x", "links/hurl"])).succeeds();
    run("doctor").says("links/hurl (from PATH");
    run("run --env local").fails().says("4.2.0 is too old").says("remove it to use the one");
}
