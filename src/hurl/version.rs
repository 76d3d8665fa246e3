//! Which Hurl is installed. Its version decides its syntax and how it takes variables.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::{env, fmt};

use crate::diagnostic::{Diagnostic, Result};
use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const MINIMUM: Self = Self(4, 3, 0);
}

impl FromStr for Version {
    type Err = &'static str;

    /// Missing parts are zero, and a suffix such as `-SNAPSHOT` is ignored.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(['-', '+']).next().unwrap_or_default().split('.');
        let mut next =
            || parts.next().unwrap_or("0").parse().map_err(|_| "write a version such as 8.0.0");
        Ok(Self(next()?, next()?, next()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// The `hurl` on `PATH`, or else the one that came with Entroping.
pub struct Installation {
    pub path: PathBuf,
    /// `None` if `hurl --version` names none.
    pub version: Option<Version>,
}

impl Installation {
    /// What to do about a Hurl that is missing or of no use.
    pub fn advice() -> &'static str {
        match Self::bundled() {
            Some(_) => {
                "upgrade the `hurl` on PATH, or remove it to use the one that came with Entroping"
            }
            None => {
                "install Hurl 4.3.0 or newer: `brew install hurl`, `cargo install --locked hurl@8.0.1`, \
                     or a package from https://hurl.dev/docs/installation.html"
            }
        }
    }

    /// The packages keep their Hurl out of `bin`, where it would hide or replace the user's own.
    pub fn bundled() -> Option<PathBuf> {
        // Installers such as uv put a link to the program on `PATH`.
        let program = env::current_exe().ok()?.canonicalize().ok()?;
        let path = program.parent()?.parent()?.join("libexec/entroping/hurl");
        path.is_file().then_some(path)
    }

    pub fn find() -> Option<Self> {
        let path = process::find_program("hurl").or_else(Self::bundled)?;
        let output = command(&path).arg("--version").stdin(Stdio::null()).output().ok();
        let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        let version = text
            .and_then(|text| text.strip_prefix("hurl ")?.split_whitespace().next()?.parse().ok());
        Some(Self { path, version })
    }

    /// The path and version of a Hurl that can run tests.
    pub fn require() -> Result<(PathBuf, Version)> {
        let cause = match Self::find() {
            Some(Self { path, version: Some(version) }) if version >= Version::MINIMUM => {
                return Ok((path, version));
            }
            Some(Self { version: Some(version), .. }) => format!("Hurl {version} is too old"),
            Some(Self { path, version: None }) => {
                format!("`{} --version` gives no version", path.display())
            }
            None => "Hurl is not installed, or not on PATH".into(),
        };
        Err(Diagnostic::new(cause, Self::advice()))
    }
}

/// Hurl takes options from `HURL_*` variables, and `HURL_NO_ASSERT` would pass every test.
pub(super) fn command(path: &Path) -> Command {
    let mut command = Command::new(path);
    // It also takes them from a file in this directory. Nothing can lie under a program's own path.
    command.env("XDG_CONFIG_HOME", path);
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().to_uppercase().starts_with("HURL_") {
            command.env_remove(name);
        }
    }
    command
}
