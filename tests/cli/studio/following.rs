//! Studio beside a `watch` or a `run` in another terminal.

use std::process::Stdio;
use std::sync::{Mutex, mpsc};

use nix::sys::signal::Signal;

use super::console::{Console, ENTER};
use crate::run::{Api, NO_GATES};
use crate::support::{Fixture, Origin, Reply};

#[test]
fn it_follows_one_recording_after_another() {
    let (project, origin) = (Fixture::new(), Origin::start(|_| Reply::status(200)));
    let mut studio = Console::open(&project, "");
    let mut calls = 0;
    for (session, ending) in (1..).zip([Signal::SIGINT, Signal::SIGKILL, Signal::SIGINT]) {
        let watch = project.watch(&format!("--target {}", origin.url()));
        for _ in 0..2 {
            watch.curl(&[&origin.url()]).succeeds();
            calls += 1;
            studio.shows(&format!("{calls} call")).shows(&format!("session-00{session}"));
        }
        watch.stop_with(ending);
    }
}

#[test]
fn a_secret_found_late_leaves_the_screen() {
    const LATE: &str = "sesame-opens-the-door";
    let origin = Origin::start(|_| Reply::json(200, "{}"));
    let project = Fixture::new();
    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&format!("{}/files/{LATE}/list", origin.url())]).succeeds();
    let mut studio = Console::open(&project, "");
    studio.press("6").shows("[6 Traffic]").shows("session-001").press(ENTER).shows(LATE);
    watch.curl(&["-H", &format!("X-Api-Key: {LATE}"), &origin.url()]).succeeds();
    studio.drops(LATE).shows("GET /files/{id}/list");
}

#[test]
fn the_store_of_a_killed_watch_is_read_and_left_as_it_is() {
    let (project, origin) = (Fixture::new(), Origin::start(|_| Reply::status(200)));
    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&origin.url()]).succeeds();
    Console::open(&project, "").shows("1 call in 1 session").end(None);
    watch.stop_with(Signal::SIGKILL);
    let before = project.files();
    let mut studio = Console::open(&project, "");
    studio.shows("1 call in 1 session");
    assert!(project.files() == before);

    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&origin.url()]).succeeds();
    studio.shows("2 calls in 2 sessions");
}

#[test]
fn it_follows_a_run_to_its_end_or_its_death() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let api = Api::answering(NO_GATES, move |_| {
        let _ = released.lock().unwrap().recv();
        Reply::status(500)
    });
    let api = api.get("a", "/a");
    let start = || {
        let mut run = api.project.command("run --env local");
        run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut studio = Console::open(&api.project, "");

    let mut run = start();
    studio.press("3").shows("0 of 1 test, in local").shows("run 0/1");
    release.send(()).unwrap();
    studio
        .shows("failed  tests/a.hurl  HTTP 200, got 500")
        .shows("entroping run --env local --rerun-failures");
    run.wait().unwrap();

    let mut run = start();
    studio.shows("run 0/1");
    run.kill().unwrap();
    run.wait().unwrap();
    drop(release);
    studio.shows("left no results: it was killed").shows("0 passed, 1 failed");
}
