//! Real WireMock, and the other npm tools that `scripts/setup` installs.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::Fixture;

pub struct WireMock {
    pub url: String,
    process: Child,
}

impl WireMock {
    pub fn start(project: &Fixture, root: &str) -> Self {
        let jars = std::fs::read_dir(installed("lib/node_modules/wiremock/build"));
        let jar = jars.unwrap().next().unwrap().unwrap().path();
        let mut java = project.program("java");
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar"]).arg(jar);
        java.args(["--root-dir", root, "--bind-address", "127.0.0.1", "--port", "0"]);
        let mut process = java.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(process.stdout.as_mut().unwrap())
            .lines()
            .find_map(|line| Some(line.unwrap().strip_prefix("port:")?.trim().to_owned()));
        let url = port.map(|port| format!("http://127.0.0.1:{port}"));
        Self { process, url: url.expect("WireMock did not load the mappings") }
    }
}

impl Drop for WireMock {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A path under `$TOOLS`, as `scripts/common.sh` defines it.
pub fn installed(relative: &str) -> PathBuf {
    let home_cache = || env::home_dir().unwrap().join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(home_cache, PathBuf::from);
    let path = cache.join("entroping-tools").join(relative);
    assert!(path.exists(), "{} is missing: run scripts/setup", path.display());
    path
}
