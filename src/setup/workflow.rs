//! The GitHub Actions workflow that `init` writes, fitted to the project's tests.

use std::collections::BTreeSet;

use regex::{Captures, Regex};
use serde_json::json;
use url::Url;

use super::release::{Release, VERSION, is_loopback};
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{TestFile, Variables};
use crate::project::{EnvFile, Project};
use crate::service::CommandLine;
use crate::stubs::Tie;

const TEMPLATE: &str = include_str!("templates/github-actions.yml");
const BASE_URL: &str = "base_url";
const DEFAULT_BASE_URL: &str = "http://localhost:3000";
const WIREMOCK_STEP: &str = "      - name: Install WireMock
        run: npm install --global --ignore-scripts wiremock@3.13.2

";
const BUILD_REMINDER: &str =
    "      # Install and build your service here, with a step such as `- run: npm ci`.\n\n";

pub struct Workflow {
    release: Release,
    /// `None` if the job tests a service that is already running.
    service: Option<Service>,
    has_mocks: bool,
    /// What the tests need beside `base_url`.
    variables: BTreeSet<String>,
}

struct Service {
    command: String,
    base_url: String,
}

impl Workflow {
    pub fn new(project: &Project, release: Release, command: Option<CommandLine>) -> Result<Self> {
        let files = TestFile::load_all(project)?;
        let needed = files.iter().flat_map(|file| Variables::default().missing(file, [].iter()));
        Ok(Self {
            release,
            service: command.map(|command| Service::new(project, &command)).transpose()?,
            has_mocks: files.iter().any(|file| Tie::of(&file.metadata).is_some()),
            variables: needed.filter(|name| *name != BASE_URL).map(String::from).collect(),
        })
    }

    pub(super) fn text(&self) -> String {
        let uses_mocks = self.has_mocks && self.service.is_some();
        let only_if = |condition, text: &str| if condition { text.into() } else { String::new() };
        let fill = |found: &Captures| match &found[1] {
            "VERSION" => VERSION.into(),
            "RELEASE" => json!(self.release.0).to_string(),
            "STEPS" => {
                only_if(uses_mocks, WIREMOCK_STEP)
                    + &only_if(self.service.is_some(), BUILD_REMINDER)
            }
            "VARIABLES" => self.variable_lines().join("\n          "),
            "FLAGS" => if uses_mocks { "--mocks" } else { "--parallel" }.into(),
            _ => self.service.iter().map(|service| format!(" -- {}", service.command)).collect(),
        };
        let blank = Regex::new("@(VERSION|RELEASE|STEPS|VARIABLES|FLAGS|SERVICE)@");
        blank.expect("the pattern is valid").replace_all(TEMPLATE, fill).into()
    }

    /// What the workflow does, and what the user must still do.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = vec![format!("It installs Entroping {VERSION} from {}", self.release.0)];
        notes.push(match &self.service {
            Some(Service { base_url, .. }) => format!(
                "It starts your service{} and waits for it at {base_url}. Add the steps that build the service.",
                if self.has_mocks { " with its mocks" } else { "" }
            ),
            None => format!(
                "It tests a running service: set the repository variable BASE_URL. To have it start the service{}, \
                 delete it and run `entroping init --github-actions -- COMMAND`.",
                if self.has_mocks { " and use your mocks" } else { "" }
            ),
        });
        let secrets = Vec::from_iter(self.variables.iter().map(|name| secret_name(name)));
        if !secrets.is_empty() {
            notes.push(format!("Set these repository secrets: {}", secrets.join(", ")));
        }
        notes
    }

    fn variable_lines(&self) -> Vec<String> {
        let base_url = match &self.service {
            Some(service) => json!(service.base_url).to_string(),
            None => "${{ vars.BASE_URL }}".into(),
        };
        let secret = |name: &String| {
            format!("HURL_VARIABLE_{name}: ${{{{ secrets.{} }}}}", secret_name(name))
        };
        let first = format!("HURL_VARIABLE_{BASE_URL}: {base_url}");
        [first].into_iter().chain(self.variables.iter().map(secret)).collect()
    }
}

impl Service {
    fn new(project: &Project, command: &CommandLine) -> Result<Self> {
        let command = command.text();
        if command.contains(|c: char| c.is_control() || c.is_whitespace() && c != ' ') {
            return Err(Diagnostic::usage(
                "the service's command must be one line of plain text",
                "put it in a script, and name that script after `--`",
            ));
        }
        Ok(Self {
            // A word with `${{` is in single quotes. Two more keep GitHub from expanding it.
            command: command.replace("${{", "$''{{"),
            base_url: local_base_url(project).unwrap_or_else(|| DEFAULT_BASE_URL.into()),
        })
    }
}

/// Where the service listens on the user's machine, without any credentials.
fn local_base_url(project: &Project) -> Option<String> {
    let file = EnvFile::load(project, "local").ok()?;
    let url = Url::parse(file.iter().find(|(name, _)| *name == BASE_URL)?.1).ok()?;
    is_loopback(&url).then(|| url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
}

/// The prefix keeps a test from taking a secret that the repository has for another purpose.
fn secret_name(variable: &str) -> String {
    let name = variable.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("ENTROPING_{}", name.to_uppercase())
}
