//! Notes the repository that this build came from, whose releases `init --github-actions` installs.

#[path = "src/setup/repository.rs"]
mod repository;

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=ENTROPING_REPOSITORY");
    let origin = env::var("ENTROPING_REPOSITORY").ok().or_else(git_origin);
    let home = origin.as_deref().and_then(repository::web_address);
    println!("cargo::rustc-env=ENTROPING_HOME={}", home.unwrap_or_default());
}

fn git_origin() -> Option<String> {
    // Sources that were copied into another project must not take its origin.
    if !Path::new(".git").exists() {
        return None;
    }
    println!("cargo::rerun-if-changed={}", git(&["rev-parse", "--git-path", "config"])?);
    git(&["remote", "get-url", "origin"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
