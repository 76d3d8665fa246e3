//! A dependency's spec, against the recorded calls to it and against its mocks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use entroping_proxy::{Body, Exchange, Placeholder};
use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;

use crate::artifact::Verdict;
use crate::artifact::openapi::{DependencyAudit, Mismatch};
use crate::diagnostic::{Diagnostic, Result};
use crate::openapi::{Direction, Media, Place, Router, Spec};
use crate::project::Project;
use crate::traffic::{Address, PARAMETER, form_fields, path_template};

/// What is left of a pattern's segment is literal if it has none of these.
static WILDCARD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\[[^\]]*\]|\([^)]*\)|\\[dwS]|\.)([*+?]|\{[\d,]+\})|\([^)]*\)").expect("valid")
});

pub struct Provider<'a> {
    name: &'a str,
    /// `None` if the spec is a URL.
    spec: Option<(&'a Spec, Router<'a>)>,
    by_host: BTreeMap<String, Tally>,
}

#[derive(Default)]
struct Tally {
    checked: u64,
    recognised: u64,
    findings: BTreeSet<Mismatch>,
}

/// A recorded call, or what a stub says of one.
struct Sighting<'a> {
    source: &'a str,
    method: &'a str,
    path: &'a str,
    /// `None` where it is not known.
    query: Option<&'a str>,
    request: Option<Value>,
    status: Option<u16>,
    response: Option<Value>,
}

impl<'a> Provider<'a> {
    pub fn new(name: &'a str, spec: Option<&'a Spec>) -> Self {
        Self { name, spec: spec.map(|spec| (spec, Router::new(spec))), by_host: BTreeMap::new() }
    }

    pub fn check_call(&mut self, Exchange { call, content }: &Exchange) {
        let Some((spec, router)) = &self.spec else { return };
        let address = Address::of(&call.url);
        let json = |body: &Body| match body {
            Body::Text { text, cut: false, .. } => text.parse().ok(),
            _ => None,
        };
        let sighting = Sighting {
            source: "traffic",
            method: &call.method,
            path: address.path,
            query: address.query.or(Some("")),
            request: json(&content.request.body),
            status: call.status,
            response: json(&content.response.body),
        };
        self.by_host.entry(address.host.to_lowercase()).or_default().add(spec, router, &sighting);
    }

    pub fn finish(self, project: &Project) -> Result<DependencyAudit> {
        let (mut calls, mut mocks, mut findings) = (0, Tally::default(), BTreeSet::new());
        if let Some((spec, router)) = &self.spec {
            let servers = spec.servers();
            let is_named = |host: &str| {
                let is_server = servers.iter().any(|url| Address::of(url).is_at(host));
                is_server
                    || [host, host.split(['.', ':']).next().unwrap_or(host)]
                        .iter()
                        .any(|it| it.eq_ignore_ascii_case(self.name))
            };
            // A service on a local port has no name, but its calls give it away.
            let has_named = self.by_host.keys().any(|host| is_named(host));
            for (host, tally) in self.by_host {
                if is_named(&host) || (!has_named && tally.recognised * 2 >= tally.checked) {
                    calls += tally.checked;
                    findings.extend(tally.findings);
                }
            }
            for (path, mapping) in mappings(project, self.name)? {
                check_stub(&path, &mapping, |sighting| mocks.add(spec, router, sighting));
            }
        }
        findings.extend(mocks.findings);
        Ok(DependencyAudit {
            name: self.name.into(),
            spec: self.spec.map(|(spec, _)| spec.path.clone()),
            status: Verdict::failing_if(!findings.is_empty()),
            calls_checked: calls,
            mocks_checked: mocks.checked,
            findings: findings.into_iter().collect(),
        })
    }
}

impl Tally {
    fn add(&mut self, spec: &Spec, router: &Router<'_>, seen: &Sighting<'_>) {
        self.checked += 1;
        let operation = router.find(seen.method, seen.path).first().map(|it| &spec.operations[*it]);
        let mut report = |code: &str, message: String| {
            self.findings.insert(Mismatch {
                source: seen.source.into(),
                method: seen.method.into(),
                path: operation.map_or_else(|| path_template(seen.path), |it| it.path.clone()),
                code: format!("DEPENDENCY_{code}"),
                message,
            });
        };
        let Some(operation) = operation else {
            return report("ROUTE_UNDOCUMENTED", "The spec has no such operation.".into());
        };
        self.recognised += 1;
        let fault = |media: Option<&Media>, body: &Option<Value>, direction| {
            spec.schema(&media?.schema).fault_in_shape(body.as_ref()?, direction, stands_in)
        };
        // A request that was refused may have been wrong on purpose.
        if seen.status.is_none_or(|status| status < 400) {
            if let Some(sent) = seen.query.map(form_fields) {
                let required = operation
                    .parameters
                    .iter()
                    .filter(|it| it.required && it.place == Place::Query);
                for parameter in
                    required.filter(|it| !sent.keys().any(|key| key.starts_with(&it.name)))
                {
                    report("PARAMETER_MISSING", format!("The query lacks `{}`.", parameter.name));
                }
            }
            if let Some(fault) = fault(operation.json_body(), &seen.request, Direction::Request) {
                report("REQUEST_MISMATCH", format!("In the request, {fault}."));
            }
        }
        let Some(status) = seen.status else { return };
        match operation.response_to(status) {
            None if status < 500 => {
                report("STATUS_UNDOCUMENTED", format!("The spec has no {status} answer."))
            }
            None => {}
            Some(response) => {
                if let Some(fault) = fault(response.json(), &seen.response, Direction::Response) {
                    report("RESPONSE_MISMATCH", format!("In the {status} answer, {fault}."));
                }
            }
        }
    }
}

/// For a redacted value, a matcher's wildcard, or a response template.
fn stands_in(text: &str) -> bool {
    Placeholder::occurs_in(text) || text.starts_with("${json-unit.") || text.contains("{{")
}

/// Each stub under `mocks/NAME`, with the path of its file.
fn mappings(project: &Project, name: &str) -> Result<Vec<(String, Value)>> {
    let root = project.path("mocks").join(name.to_lowercase());
    let files = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| it.file_name() != "__files");
    let mut stubs = Vec::new();
    for file in files.flatten().filter(|it| it.path().extension().is_some_and(|it| it == "json")) {
        let path = project.display(file.path());
        let mut stub: Value =
            project.read_text(&path)?.unwrap_or_default().parse().map_err(|error| {
                Diagnostic::new(
                    format!("{path} is not valid JSON: {error}"),
                    "correct it, or freeze the mock again",
                )
            })?;
        match stub.get_mut("mappings").map(Value::take) {
            Some(Value::Array(several)) => {
                stubs.extend(several.into_iter().map(|it| (path.clone(), it)))
            }
            _ => stubs.push((path, stub)),
        }
    }
    Ok(stubs)
}

/// A stub for any method or any path says nothing that a spec could deny.
fn check_stub(source: &str, stub: &Value, check: impl FnOnce(&Sighting<'_>)) {
    let (request, response) = (&stub["request"], &stub["response"]);
    let first = |keys: &[&str]| keys.iter().find_map(|key| request[key].as_str());
    let pattern = first(&["urlPathPattern", "urlPattern"]).map(|pattern| {
        let path = pattern.trim_matches(['^', '$']).split(r"\?").next().unwrap_or_default();
        WILDCARD.replace_all(path, PARAMETER).replace('\\', "")
    });
    let path = first(&["urlPath", "url", "urlPathTemplate"]).or(pattern.as_deref());
    let (Some(method), Some(path)) = (first(&["method"]).filter(|it| *it != "ANY"), path) else {
        return;
    };
    let json = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => text.parse().ok(),
        structured => Some(structured.clone()),
    };
    let body = &request["bodyPatterns"][0];
    check(&Sighting {
        source,
        method,
        path: path.split('?').next().unwrap_or(path),
        query: None,
        request: json(&body["equalToJson"]).filter(|_| body["ignoreExtraElements"] != true),
        status: u16::try_from(response["status"].as_u64().unwrap_or(200)).ok(),
        response: json(&response["jsonBody"]).or_else(|| json(&response["body"])),
    });
}
