//! A running `entroping watch`, and clients that go through it.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Fixture, Outcome};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Killed if it is dropped without being stopped.
pub struct Watch<'a> {
    pub address: SocketAddr,
    project: &'a Fixture,
    child: Child,
    lines: Receiver<String>,
    stderr: String,
}

impl Fixture {
    /// Starts `watch` on a free port with these further arguments, and waits until it listens.
    #[track_caller]
    pub fn watch(&self, arguments: &str) -> Watch<'_> {
        Watch::start(self, self.watch_command(arguments))
    }

    pub fn watch_command(&self, arguments: &str) -> Command {
        self.command(&format!("watch --port 0 --ca-dir ../ca {arguments}"))
    }

    /// The certificate that clients of [`Fixture::watch`] must trust.
    pub fn ca(&self) -> PathBuf {
        self.path("../ca/ca.pem")
    }
}

impl<'a> Watch<'a> {
    #[track_caller]
    pub fn start(project: &'a Fixture, mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        let address = ([0; 4], 0).into();
        let mut watch = Self { address, project, child, lines, stderr: String::new() };
        let line = watch.wait_for("Listening on http://");
        watch.address = line.split(['/', ',']).nth(2).unwrap().parse().unwrap();
        watch
    }

    /// The proxy's URL, which in reverse mode stands for the target's. It has no final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The next line on stderr that holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.stderr.extend([&line, "\n"]);
            if line.contains(text) {
                return line;
            }
        }
        panic!("no `{text}` in:\n{}", self.stderr);
    }

    /// curl with this as its forward proxy.
    pub fn curl(&self, arguments: &[&str]) -> Outcome {
        let mut curl = self.project.program("curl");
        curl.args([
            "-sS",
            "--globoff",
            "--max-time",
            "30",
            "--noproxy",
            "",
            "--proxy",
            &self.url(),
        ]);
        Outcome::of(curl.arg("--cacert").arg(self.project.ca()).args(arguments))
    }

    /// Ends it as Ctrl-C does.
    pub fn stop(self) -> Outcome {
        self.stop_with(Signal::SIGINT)
    }

    pub fn stop_with(mut self, signal: Signal) -> Outcome {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
        let mut stdout = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        self.stderr.extend(self.lines.iter().map(|line| line + "\n"));
        Outcome { code: self.child.wait().unwrap().code(), stdout, stderr: self.stderr.clone() }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
