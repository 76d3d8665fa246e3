//! Starting, what is shown, and stopping.

use nix::sys::signal::Signal;

use super::rig::*;
use crate::support::{Fixture, Origin, Outcome, Reply, Watch};

#[test]
fn a_mistake_at_the_start_is_explained_and_nothing_is_written() {
    let project = Fixture::new().file("notes.txt", "no certificate");
    let busy = Server::plain();
    let before = project.files();
    let scoped = |rest: &str| format!("--scope-host app.test {rest}");
    for (arguments, code, cause, next_step) in [
        (String::new(), 1, "has no scope", "--target URL"),
        (scoped(&format!("--port {}", busy.address.port())), 1, "already in use", "--port"),
        ("--target localhost:3000".into(), 2, "is not a URL", "--target http://localhost:3000"),
        ("--target http://me:S3CRET@app.test".into(), 2, "user name or password", "write it like"),
        ("--scope-host https://app.test".into(), 2, "not a single host", "api.example.com"),
        (scoped("--upstream-proxy socks5://me:S3CRET@corp.test"), 2, "HTTP proxy", "http://"),
        (scoped("--env absent"), 1, "no envs/absent.env", "create it"),
        (scoped("--upstream-ca notes.txt"), 1, "holds no certificate", "BEGIN CERTIFICATE"),
        (scoped("--client-cert absent.pem"), 1, "cannot read absent.pem", "check the path"),
    ] {
        let outcome = project.run(&format!("watch {arguments}"));
        outcome.exits(code).says(cause).says(next_step).never_says("S3CRET");
        assert!(project.files() == before && !project.has(".entroping"), "{arguments}");
    }
}

#[test]
fn a_second_watch_leaves_the_first_alone() {
    let project = Fixture::new();
    let (server, watch, _) = plain_route(&project);
    server.always(OK);
    Outcome::of(&mut project.watch_command("--scope-host app.test")).fails().says("watch");
    watch.curl(&[&server.url()]).says("ok");
    assert_eq!(recorded(&project, watch).len(), 1);
}

#[test]
fn routes_are_shown_as_they_come_and_a_signal_flushes_the_rest() {
    let origin = Origin::start(|_| Reply::json(200, r#"{"note":"from-the-env-file"}"#));
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let project = Fixture::new().file("envs/local.env", "api_key=from-the-env-file\n");
        let mut watch = project.watch(&format!("--target {} --env local", origin.url()));
        watch.curl(&[&(origin.url() + "/orders/41?page=private")]).succeeds();
        assert!(watch.wait_for("/orders/{id}").ends_with("(1 stored, 0 ignored, 1 redacted)"));
        assert_eq!(stored(&project).len(), 1);
        watch.curl(&[&(origin.url() + "/orders/42")]).succeeds();
        let outcome = watch.stop_with(signal).succeeds().says("entroping report redaction");
        outcome.says("2         2  GET").never_says("private").never_says("from-the-env-file");
        let entries = stored(&project);
        assert!(entries.len() == 2 && !format!("{entries:?}").contains("from-the-env-file"));
    }
}

#[test]
fn an_empty_recording_names_the_likely_cause() {
    let project = Fixture::new();
    let (server, watch, _) = plain_route(&project);
    let advice = format!("point the client at {} in place of {}", watch.url(), server.url());
    watch.stop().succeeds().says("Nothing was recorded. No request reached").says(&advice);

    server.always(OK);
    let watch = project.watch(&format!("--target http://localhost:{}", server.address.port()));
    watch.curl(&[&server.url()]).succeeds();
    watch.stop().succeeds().says("outside the scope").says("localhost is not 127.0.0.1");
}

#[test]
fn uploads_are_kept_only_on_request() {
    let origin = Origin::start(|_| Reply::status(201));
    for (flag, kept) in [("", false), ("--keep-uploads", true)] {
        let project = Fixture::new();
        let watch = project.watch(&format!("--target {} {flag}", origin.url()));
        let [title, password, file] = ["title=holiday", "password=S3CRET", "a=sun;filename=a.txt"];
        watch.curl(&["-F", title, "-F", password, "-F", file, &origin.url()]).succeeds();
        let entries = format!("{:?}", recorded(&project, watch));
        assert!(entries.contains("holiday") == kept && !entries.contains("S3CRET"), "{entries}");
    }
}

/// Stores one exchange, then sends text that does not compress until the store refuses it.
fn outgrow_the_store(
    project: &Fixture,
    launch: impl FnOnce(&str) -> std::process::Command,
) -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..200_000).map(|_| format!("{} ", random.u16(..9999))).collect();
    let origin = Origin::start(move |request| match request.target.as_str() {
        "/large" => Reply::status(200).body("text/plain", &*noise),
        _ => Reply::json(200, "[1]"),
    });
    let mut watch = Watch::start(project, launch(&format!("--target {}", origin.url())));
    let (small, large) = (origin.url() + "/small", origin.url() + "/large");
    watch.curl(&[&small]).succeeds();
    watch.wait_for("/small");
    watch.curl(&[large.as_str(); 8]).succeeds();
    watch.wait_for("stopped storing, but still proxying");
    watch.curl(&[&small]).says("[1]");
    let outcome = watch.stop().fails().says("not stored");
    assert_eq!(urls(&stored(project)).iter().filter(|url| **url == small).count(), 1);
    outcome
}

#[test]
fn at_the_size_cap_it_keeps_proxying_and_exits_1() {
    let policy = "project: shop\nsettings:\n  max_store_bytes: 100000\n";
    let project = Fixture::new().file("qanstitution.yaml", policy);
    outgrow_the_store(&project, |arguments| project.watch_command(arguments))
        .says("max_store_bytes");
}

#[test]
fn when_the_file_cannot_grow_it_keeps_proxying_and_exits_1() {
    let project = Fixture::new();
    outgrow_the_store(&project, |arguments| {
        let watch = project.watch_command(arguments);
        let mut shell = project.program("bash");
        shell.args(["-c", r#"trap '' XFSZ; ulimit -f 2048; exec "$0" "$@""#]);
        shell.arg(watch.get_program()).args(watch.get_args());
        shell
    });
}
