//! `run --reset COMMAND -- COMMAND`, with a real service in a child process.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use serde_json::json;

use super::{Api, NO_GATES, column};
use crate::support::{Fixture, Outcome, is_free, unused_port};

const SERVE: &str = "python3 service.py";
const LOG_RESET: &str = "echo reset $ENTROPING_TEST >> requests";

struct Stopped {
    project: Fixture,
    port: u16,
}

impl Stopped {
    /// One test for each path, and a port on which nothing listens yet.
    fn new(policy: &str, paths: &[&str]) -> Self {
        let port = unused_port();
        let project = Fixture::new()
            .file("qanstitution.yaml", policy)
            .file("service.py", include_str!("../../fixtures/service.py"))
            .file(
                "envs/local.env",
                format!("base_url=http://127.0.0.1:{port}\npassword=Tr0ub4dor-x9\n"),
            );
        for (number, path) in paths.iter().enumerate() {
            let test = format!(
                "GET {{{{base_url}}}}{path}\nHTTP 200\n[Captures]\ntoken: jsonpath \"$.access_token\"\n"
            );
            project.write(&format!("tests/{number}.hurl"), test);
        }
        Self { project, port }
    }

    fn run(&self, flags: &[&str], script: &str) -> Outcome {
        let mut command = self.project.command("run --env local");
        let outcome = Outcome::of(command.args(flags).args(["--", "sh", "-c", script]));
        assert!(is_free(self.port), "the service is still there:\n{}", outcome.output());
        outcome
    }

    fn requests(&self) -> Vec<String> {
        self.project.read("requests").lines().map(String::from).collect()
    }

    fn statuses(&self) -> serde_json::Value {
        column(&self.project.json(".entroping/latest-run.json")["tests"], "status")
    }
}

#[test]
fn the_service_is_awaited_reset_before_each_file_and_stopped() {
    let api = Stopped::new(NO_GATES, &["/a", "/b"]);
    api.run(&["--parallel", "--reset", LOG_RESET], &format!("{SERVE}; exit"))
        .succeeds()
        .says("one at a time");
    let expected = ["/", "/", "/", "reset tests/0.hurl", "/a", "reset tests/1.hurl", "/b"];
    assert_eq!(api.requests(), expected);
    assert!(api.project.has("stopped"));
}

#[test]
fn a_retry_gets_its_own_reset() {
    let api = Stopped::new("project: shop\nsettings: {retry: 1}", &["/"]);
    api.run(&["--reset", LOG_RESET], SERVE).fails();
    assert_eq!(api.requests()[3..], ["reset tests/0.hurl", "/", "reset tests/0.hurl", "/"]);
}

#[test]
fn a_service_in_the_background_that_ignores_sigterm_is_killed() {
    Stopped::new(NO_GATES, &["/a"]).run(&[], &format!("{SERVE} stubborn &")).succeeds();
}

#[test]
fn a_service_that_never_answers_shows_its_redacted_log() {
    let api = Stopped::new(NO_GATES, &["/a"]);
    api.run(&[], "seq 100000; echo cannot log in with Tr0ub4dor-x9 >&2; exit 7")
        .fails()
        .says("exited with code 7 before it answered")
        .says("| 100000\n  | cannot log in with [REDACTED]")
        .never_says("| 99000");
    api.run(&["--service-timeout", "1"], "echo waiting; sleep 600")
        .fails()
        .says("did not answer within 1.0 s")
        .says("| waiting");
    api.run(&[], "true").fails().says("stays in the foreground");
    api.project
        .run("run --env local -- no-such-program")
        .fails()
        .says("cannot run `no-such-program`");
}

#[test]
fn a_service_that_dies_fails_the_run_and_its_reports() {
    let api = Stopped::new("project: shop\nsettings: {retry: 1}", &["/a", "/crash", "/c", "/d"]);
    api.run(&["--reset", "true", "--report", "junit"], SERVE)
        .fails()
        .says("exited with code 3 during the run")
        .says("lost the session of [REDACTED]")
        .says("1 not scheduled")
        .never_says("4f9Qx7Lm2Zp8Rw3K");
    assert_eq!(api.statuses()[0], "passed");
    assert!(api.project.read("reports/junit.xml").contains("exited with code 3"));
}

#[test]
fn a_service_that_goes_after_its_last_response_is_not_green() {
    let api = Stopped::new(NO_GATES, &["/close"]);
    api.run(&[], SERVE).fails().says("stopped listening");
    assert_eq!(api.statuses(), json!(["error"]));
}

#[test]
fn a_failing_reset_ends_the_run() {
    let api = Stopped::new(NO_GATES, &["/a", "/b", "/c"]);
    let reset = "test $ENTROPING_TEST = tests/0.hurl || { echo table is locked; exit 4; }";
    api.run(&["--reset", reset], SERVE)
        .fails()
        .says("the reset before tests/1.hurl exited with code 4")
        .says("| table is locked");
    assert_eq!(api.requests()[3..], ["/a"]);
    assert_eq!(api.statuses(), json!(["passed", "error"]));
    api.run(&["--reset", " "], SERVE).exits(2);
}

#[test]
fn what_already_listens_is_not_tested() {
    let api = Api::new(NO_GATES).get("a", "/a");
    api.run("-- touch started").fails().says("something already listens");
    assert!(api.targets().is_empty() && !api.project.has("started"));
}

#[test]
fn a_protected_environment_is_never_reset() {
    let api = Api::new("project: shop\nsettings: {protected_environments: [local]}").get("a", "/a");
    for flags in ["", "--dry-run"] {
        Outcome::of(
            api.project.command(&format!("run --env local {flags} --reset")).arg("touch gone"),
        )
        .fails()
        .says("never runs in a protected environment");
    }
    assert!(api.targets().is_empty() && !api.project.has("gone"));
}

#[test]
fn a_suite_names_both_and_a_dry_run_starts_neither() {
    let api = Stopped::new(NO_GATES, &["/a"]);
    let suite = format!("env: local\nservice: PASSWORD=Tr0ub4dor-x9 {SERVE}\nreset: {LOG_RESET}\n");
    api.project.write("suites/all.yaml", suite);
    api.project
        .run("run --suite all --dry-run")
        .succeeds()
        .says("Service:     PASSWORD=[REDACTED]")
        .says("Reset:       echo reset");
    assert!(!api.project.has("requests"));
    api.project.run("run --suite all").succeeds();
    assert_eq!(api.requests()[3..], ["reset tests/0.hurl", "/a"]);
    api.project.run("run --suite all --reset false").fails().says("the reset before");
}

#[test]
fn a_signal_stops_the_service() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let api = Stopped::new(NO_GATES, &["/hang"]);
        let mut command = api.project.command(&format!("run --env local -- {SERVE}"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !api.project.has("requests") || api.requests().len() < 4 {
            std::thread::sleep(Duration::from_millis(20));
        }
        kill(nix::unistd::Pid::from_raw(child.id() as i32), signal).unwrap();
        Outcome::from(child.wait_with_output().unwrap()).exits(130);
        assert!(is_free(api.port) && api.project.has("stopped"));
    }
}

#[test]
fn freeze_verify_starts_and_resets_the_service() {
    let api = Stopped::new(NO_GATES, &[]);
    let project = api.project.recorded([crate::freeze::call("GET /a", 200)]);
    project.run("freeze --name flow --reset true").exits(2).says("--verify");
    let mut command = project.command("freeze --name flow --verify --env local --reset");
    Outcome::of(command.args([LOG_RESET, "--", "python3", "service.py"])).succeeds();
    assert!(project.read("requests").ends_with("reset tests/generated/flow.hurl\n/a\n"));
    assert!(is_free(api.port));
}

#[test]
fn a_name_below_localhost_needs_no_resolver() {
    let api = Stopped::new(NO_GATES, &["/a"]);
    api.project.write("envs/local.env", format!("base_url=http://shop.localhost:{}\n", api.port));
    api.run(&["--service-timeout", "20"], SERVE).succeeds();
}
