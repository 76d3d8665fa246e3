//! `studio`, driven through a pseudo-terminal.

mod console;
mod following;
mod views;

use nix::sys::signal::Signal;

use self::console::Console;
use crate::support::Fixture;

#[test]
fn without_a_terminal_it_says_so() {
    let outcome = Fixture::new().run("studio").fails().says("needs an interactive terminal");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn a_signal_gives_the_terminal_back() {
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        assert_eq!(Console::open(&Fixture::new(), "").end(Some(signal)).0, Some(130));
    }
}

#[test]
fn files_that_cannot_be_read_are_named_and_the_rest_works() {
    let project = Fixture::new()
        .file("qanstitution.yaml", "project: [")
        .file(".entroping/latest-run.json", "{")
        .file(".entroping/state.db", "not a store");
    let mut studio = Console::open(&project, "--env absent");
    studio.shows("qanstitution.yaml:").shows("there is no envs/absent.env");
    studio.press("2").shows("[2 Run]").shows("latest-run.json is not a valid");
    studio.press("6").shows("[6 Traffic]").shows("state.db is damaged");
    project.write("qanstitution.yaml", "project: mended\n");
    assert_eq!(studio.shows("mended").end(None).0, Some(0));
}
