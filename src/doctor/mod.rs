//! `doctor`: checks the machine and the project. It writes nothing and calls no service.

mod readiness;

use std::env;
use std::path::Path;

use crate::artifact::doctor::{
    AgentState, Compatibility, DoctorReport, Finding, Health, PolicyState, Tool, Tools,
    TrafficState,
};
use crate::diagnostic::Result;
use crate::hurl::{Installation, Version};
use crate::openapi::is_url;
use crate::policy::{Agent, AgentRole, POLICY_PATH, Policy};
use crate::process;
use crate::project::Project;
use crate::service::wiremock;
use crate::stubs::Tie;
use crate::terminal::count;
use crate::traffic::{STORE_PATH, Store};

pub fn examine(project: &Project, for_ci: bool) -> DoctorReport {
    let loaded = Policy::load_if_present(project);
    let policy = loaded.as_ref().ok().and_then(Option::as_ref);
    let installation = Installation::find();
    let mut report = DoctorReport {
        status: Health::Ok,
        entroping_version: env!("CARGO_PKG_VERSION").into(),
        tools: Tools {
            hurl: hurl_state(installation.as_ref()),
            hurl_parser: hurlfmt_state(),
            wiremock: Some(wiremock_state(project)),
        },
        hurl_compatibility: compatibility(installation.as_ref()),
        traffic_state: traffic_state(project),
        qanstitution: policy_state(&loaded),
        agents: policy
            .iter()
            .flat_map(|policy| &policy.agents)
            .map(|(role, agent)| agent_state(project, *role, agent))
            .collect(),
        ci_readiness: None,
    };
    report.ci_readiness = for_ci.then(|| readiness::examine(project, policy, &report));
    report.status = worst(findings(&report).into_iter().map(|(_, finding)| finding));
    report
}

/// Each with a short label, in the order in which they are shown.
pub fn findings(report: &DoctorReport) -> Vec<(&str, &Finding)> {
    let mut findings = vec![
        ("hurl", &report.tools.hurl.finding),
        ("hurl version", &report.hurl_compatibility.finding),
        ("hurlfmt", &report.tools.hurl_parser.finding),
    ];
    findings.extend(report.tools.wiremock.iter().map(|tool| ("wiremock", &tool.finding)));
    findings.push(("policy", &report.qanstitution.finding));
    findings.push(("recording", &report.traffic_state.finding));
    findings.extend(report.agents.iter().map(|agent| (agent.role.as_str(), &agent.finding)));
    let checks = report.ci_readiness.iter().flat_map(|readiness| &readiness.checks);
    findings.extend(checks.map(|check| (check.id, &check.finding)));
    findings
}

fn finding(status: Health, message: impl ToString) -> Finding {
    Finding { status, message: message.to_string() }
}

fn worst<'a>(findings: impl Iterator<Item = &'a Finding>) -> Health {
    findings.map(|finding| finding.status).max().unwrap_or(Health::Ok)
}

fn tool(path: Option<&Path>, advice: &str) -> Tool {
    let path = path.map(|path| path.display().to_string());
    let finding = match &path {
        Some(path) => finding(Health::Ok, path),
        None => finding(Health::Warn, format!("not on PATH; {advice}")),
    };
    Tool { finding, available: path.is_some(), path }
}

fn hurl_state(installation: Option<&Installation>) -> Tool {
    let path = installation.map(|hurl| hurl.path.as_path());
    let mut found = tool(path, Installation::advice());
    found.finding.message += match Installation::bundled() {
        None => "",
        Some(bundled) if path == Some(&bundled) => " (it came with Entroping)",
        Some(_) => " (from PATH, so the one that came with Entroping is not used)",
    };
    found
}

/// Its absence is no warning, since the packages do not have it.
fn hurlfmt_state() -> Tool {
    let mut found = tool(process::find_program("hurlfmt").as_deref(), "Entroping does not need it");
    found.finding.status = Health::Ok;
    found
}

/// Its absence is no warning in a project that has no test with mocks.
fn wiremock_state(project: &Project) -> Tool {
    let advice = format!("for `run --mocks`, {}", wiremock::ADVICE);
    let mut found = tool(process::find_program("wiremock").as_deref(), &advice);
    if found.available
        && process::find_program("java").is_none()
        && env::var_os("JAVA_HOME").is_none()
    {
        found.finding =
            finding(Health::Warn, "it needs Java 11 or newer, and `java` is not on PATH");
    }
    if Tie::all(project).unwrap_or_default().is_empty() {
        found.finding.status = Health::Ok;
    }
    found
}

fn compatibility(installation: Option<&Installation>) -> Compatibility {
    let (version, minimum) = (installation.and_then(|hurl| hurl.version), Version::MINIMUM);
    let (compatibility, status, message) = match (installation, version) {
        (None, _) => ("missing", Health::Warn, format!("Hurl {minimum} or newer is needed")),
        (_, None) => {
            ("unparsable", Health::Warn, "`hurl --version` gives no version; reinstall Hurl".into())
        }
        (_, Some(old)) if old < minimum => {
            ("unsupported", Health::Warn, format!("{old} is too old; {}", Installation::advice()))
        }
        (_, Some(version)) => ("compatible", Health::Ok, format!("{version} is compatible")),
    };
    Compatibility {
        finding: finding(status, message),
        compatibility,
        version: version.map(|version| version.to_string()),
        minimum_version: minimum.to_string(),
        path: installation.map(|hurl| hurl.path.display().to_string()),
    }
}

fn traffic_state(project: &Project) -> TrafficState {
    let sessions = Store::open_if_present(project)
        .and_then(|store| store.map(|store| store.sessions()).transpose());
    let (finding, exchange_count) = match sessions {
        Ok(Some(sessions)) => {
            let records: u64 = sessions.iter().map(|session| session.records).sum();
            let message = format!(
                "{} in {}",
                count(records as usize, "exchange"),
                count(sessions.len(), "session")
            );
            (finding(Health::Ok, message), Some(records))
        }
        Ok(None) => (
            finding(Health::Warn, "none yet; `entroping watch` makes one, and `run` needs none"),
            None,
        ),
        Err(error) => (finding(Health::Error, error), None),
    };
    TrafficState { finding, path: STORE_PATH, exchange_count }
}

fn policy_state(loaded: &Result<Option<Policy>>) -> PolicyState {
    let policy = loaded.as_ref().ok().and_then(Option::as_ref);
    let finding = match loaded {
        Ok(Some(policy)) => {
            let mut message = format!(
                "{}: {}, {}",
                policy.project,
                count(policy.gates.len(), "gate"),
                count(policy.imports.len(), "import")
            );
            if policy.settings.follow_redirects.is_some() {
                message += "; `follow_redirects` has no effect: use Hurl's `location: true` option";
            }
            let own = policy.sources.spec.iter().map(|spec| (&policy.project, spec));
            let specs = own.chain(policy.dependencies.iter().map(|it| (&it.name, &it.spec)));
            let mut health = Health::Ok;
            for (service, _) in specs.filter(|(_, spec)| is_url(spec)) {
                message += &format!(
                    "; the spec of `{service}` is a URL, which is never fetched: give the path of a copy"
                );
                health = Health::Warn;
            }
            policy
                .refuse_expired_failures()
                .map_or_else(|error| finding(Health::Error, error), |()| finding(health, message))
        }
        Ok(None) => {
            finding(Health::Warn, format!("there is no {POLICY_PATH}; run `entroping init`"))
        }
        Err(error) => finding(Health::Error, error),
    };
    PolicyState {
        finding,
        path: POLICY_PATH,
        project: policy.map(|policy| policy.project.clone()),
        gate_count: policy.map(|policy| policy.gates.len()),
        import_count: policy.map(|policy| policy.imports.len()),
    }
}

fn agent_state(project: &Project, role: AgentRole, agent: &Agent) -> AgentState {
    let has_key =
        agent.api_key_env.as_ref().map(|name| env::var_os(name).is_some_and(|key| !key.is_empty()));
    let finding = match (agent.persona(project), &agent.api_key_env) {
        (Err(error), _) => finding(Health::Error, error),
        (Ok(_), Some(name)) if has_key == Some(false) => {
            finding(Health::Warn, format!("{name} is not set"))
        }
        (Ok(_), _) => finding(Health::Ok, &agent.model),
    };
    AgentState {
        finding,
        role: role.to_string(),
        model: Some(agent.model.clone()),
        source: Some(agent.source.clone()),
        api_key_env: agent.api_key_env.clone(),
        api_key_env_present: has_key,
    }
}
