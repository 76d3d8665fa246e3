//! `watch -- COMMAND`, and the set-up that real clients are given.

use nix::sys::signal::Signal;

use super::pki;
use super::rig::*;
use crate::support::{Fixture, Outcome, Watch};

const PYTHON: &str =
    "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())";
const NODE_FETCH: &str = "fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)";
const NODE_GET: &str = "const url = process.argv[1];
    require(url.split(':')[0]).get(url, (reply) => reply.pipe(process.stdout))";
const PHP: &str = "$call = curl_init($argv[1]); curl_exec($call) or die(curl_error($call));";
const JAVA: &str = "import java.net.http.*;
    class Get { public static void main(String[] urls) throws Exception { for (String url : urls) {
        var request = HttpRequest.newBuilder(java.net.URI.create(url)).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    } } }";

fn origins(project: &Fixture) -> [String; 2] {
    [Server::plain(), Server::secure(pki::origin(project))].map(|server| {
        server.always(OK);
        server.url().replace("127.0.0.1", "localhost") + "/"
    })
}

/// The authority's path holds a space and a quote, as a home directory may.
fn watch_command(project: &Fixture) -> std::process::Command {
    let mut command =
        project.command("watch --port 0 --scope-host localhost --upstream-ca origin-ca.pem");
    command.args(["--ca-dir", "../Ada's data"]);
    command
}

#[test]
fn a_command_is_recorded_with_no_set_up_of_its_own() {
    let project = Fixture::new();
    let both = origins(&project);
    let clients: [&[&str]; 6] = [
        &["curl", "-sS"],
        &["wget", "-nv", "-O-"],
        &["php", "-r", PHP],
        &["python3", "-c", PYTHON],
        &["node", "-e", NODE_FETCH],
        &["node", "-e", NODE_GET],
    ];
    for (client, url) in clients.iter().flat_map(|client| both.iter().map(move |url| (client, url)))
    {
        let mut command = watch_command(&project);
        command.env("no_proxy", "localhost").arg("--").args(*client).arg(url);
        let outcome = Outcome::of(&mut command).succeeds().says("1 stored, 0 ignored");
        assert_eq!(outcome.stdout.trim(), "ok", "{client:?}");
    }
}

#[test]
fn git_lists_a_remote_over_https() {
    const REFS: &str = "HTTP/1.1 200 OK\nContent-Length: 0\n\n";
    let project = Fixture::new();
    let server = Server::secure(pki::origin(&project));
    server.always(REFS);
    let mut command = watch_command(&project);
    command.args(["--", "git", "ls-remote", &server.url().replace("127.0.0.1", "localhost")]);
    Outcome::of(&mut command).succeeds().says("/info/refs");
}

#[test]
fn the_printed_set_up_is_enough_for_java_and_node() {
    let project = Fixture::new().file("Get.java", JAVA);
    let [plain, secure] = origins(&project);
    let mut first = Watch::start(&project, watch_command(&project));
    first.wait_for("Ctrl-C");
    let (old_port, exports) = (first.address.port().to_string(), first.stop().stdout);
    let watch = Watch::start(&project, watch_command(&project));
    let port = watch.address.port();
    let exports = [':', '='].iter().fold(exports, |text, lead| {
        text.replace(&format!("{lead}{old_port}"), &format!("{lead}{port}"))
    });
    let script = format!(
        "{exports}java -XX:TieredStopAtLevel=1 Get.java {plain} {secure} && node -e '{NODE_FETCH}' {secure}"
    );
    Outcome::of(project.program("sh").args(["-euc", &script])).succeeds().says("okokok");
    assert_eq!(urls(&recorded(&project, watch)), [&plain, &secure, &secure]);
}

#[test]
fn the_reverse_address_is_recorded_when_a_client_asks_the_proxy_for_it() {
    let (project, server) = (Fixture::new(), Server::plain());
    server.always(OK);
    let mut command = project.watch_command(&format!("--target {} -- sh -c", server.url()));
    command.arg("curl -sS $ENTROPING_URL/x?a=1 && curl -sS --proxytunnel $ENTROPING_URL/y");
    Outcome::of(&mut command).succeeds().says("okok").says("2 stored, 0 ignored");
    assert_eq!(urls(&stored(&project)), ["/x?a=1", "/y"].map(|path| server.url() + path));
}

#[test]
fn the_commands_exit_code_is_returned() {
    let project = Fixture::new();
    let run =
        |script| Outcome::of(project.watch_command("--scope-host app.test -- sh -c").arg(script));
    run("exit 7").exits(7);
    run("kill -9 $$").exits(137);
    let missing = Outcome::of(&mut project.watch_command("--scope-host app.test -- ./absent"));
    missing.fails().says("cannot run `./absent`");
}

#[test]
fn a_signal_goes_to_the_command_which_is_served_until_it_ends() {
    let (project, server) = (Fixture::new(), Server::plain());
    server.always(OK);
    let mut command = project.watch_command(&format!("--target {} -- sh -c", server.url()));
    command.arg(
        r#"trap 'kill $!; curl -sS --noproxy "*" $ENTROPING_URL/logout; exit 3' TERM
           sleep 30 & echo ready >&2; wait"#,
    );
    let mut watch = Watch::start(&project, command);
    watch.wait_for("ready");
    watch.stop_with(Signal::SIGTERM).exits(3);
    assert_eq!(urls(&stored(&project)), [server.url() + "/logout"]);
}

#[test]
fn a_signal_also_ends_what_a_wrapper_leaves_running() {
    let (project, server) = (Fixture::new(), Server::plain());
    let mut command = project.watch_command(&format!("--target {} -- sh -c", server.url()));
    command.arg(
        r#"sh -c 'trap "echo >ended; exit" TERM; echo ready >&2; for i in $(seq 300); do sleep 0.1; done'; true"#,
    );
    let mut watch = Watch::start(&project, command);
    watch.wait_for("ready");
    watch.stop_with(Signal::SIGTERM).exits(143);
    assert!(project.has("ended"));
}
