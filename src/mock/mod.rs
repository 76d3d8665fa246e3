//! WireMock stubs that answer as a recorded dependency did.
//!
//! | Step | Where |
//! |---|---|
//! | Read each request as fields with wildcards | `recording`, `request` |
//! | Close the wildcards whose values will recur | `origin`, `secrets`, `addresses` |
//! | Find what tells calls with different responses apart | `grouping` |
//! | Put the rest in order | `scenario` |
//! | Make the responses | `response`, `token` |
//! | Write them | `wiremock`, `files` |

mod addresses;
pub mod files;
mod grouping;
mod links;
mod moment;
mod origin;
mod recording;
mod request;
mod response;
mod scenario;
mod secrets;
mod service;
mod token;
mod wiremock;

use std::collections::BTreeSet;

use self::addresses::Outlines;
use self::files::Metadata;
use self::grouping::Group;
use self::recording::Recording;
use self::response::Response;
pub use self::service::{Service, parse_header_name};
use self::wiremock::Stub;
use crate::approval::Approval;
use crate::artifact::traffic::Workflow;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{ChangeSet, Project};
use crate::traffic::Route;
use crate::traffic::selection::Selection;

/// WireMock tries its stubs one by one, and people review them.
const MAX_STUBS: usize = 10_000;

pub struct Mock {
    /// WireMock's `--root-dir`.
    pub root: String,
    pub host: String,
    pub stubs: Vec<StubFile>,
    pub approval: Approval,
    /// Routes whose recorded body was not stored. Their stubs answer 501, and say why.
    pub bodiless: BTreeSet<Route>,
    /// Routes, each with a field whose secret decides the response and cannot be matched.
    pub by_order: BTreeSet<(String, String)>,
    /// Calls that got no answer or became a WebSocket.
    pub unanswered: usize,
    flow: String,
    service: String,
}

pub struct StubFile {
    /// Such as `GET /charges/{id} -> 200 (step 1 of 2)`.
    pub name: String,
    text: String,
}

impl Mock {
    pub fn build(
        project: &Project,
        selection: &Selection<'_>,
        service: &Service,
        flow: &str,
    ) -> Result<Self> {
        let (host, flow) = (service.find_host(selection)?, flow.to_ascii_lowercase());
        let mut recording = Recording::read(selection, &host, &flow, &service.match_headers)?;
        recording.secrets.outlines = Outlines::of(&recording.calls, project.env_variables());
        if recording.calls.is_empty() {
            return Err(Diagnostic::new(
                format!("the selection has no answered call to {host}"),
                "loosen the filters, or record the calls again while the service is up",
            ));
        }
        let is_sent =
            |name: &&String| recording.calls.iter().any(|it| !it.request.lacks.contains(name));
        if let Some(name) = service.match_headers.iter().find(|name| !is_sent(name)) {
            return Err(Diagnostic::new(
                format!("no call to {host} sent the header `{name}`"),
                "check the spelling after --match-header; `entroping traffic show NUMBER` lists a call's headers",
            ));
        }
        let mut groups = grouping::groups(&recording);
        if service.requires_credentials {
            groups.iter_mut().for_each(|group| group.require_credentials(&recording));
        }
        let by_order = groups.iter().flat_map(|it| recording.told_apart_by_order(it)).collect();
        let stubs = stubs(&recording, &groups, &service.name, &flow).ok_or_else(|| {
            Diagnostic::new(
                format!("a mock of these calls to {host} would have over {MAX_STUBS} stubs"),
                "narrow it with --include-path or --session, or record a shorter flow",
            )
        })?;
        let Recording { approval, bodiless, unanswered, .. } = recording;
        let (root, service) = (format!("mocks/{}", service.name), service.name.clone());
        Ok(Self { root, host, stubs, approval, bodiless, by_order, unanswered, flow, service })
    }

    /// The stubs, the removal of this flow's stale ones, and the manifest.
    pub fn changes(&self, project: &Project, force: bool) -> Result<ChangeSet> {
        let stubs = self.stubs.iter().map(|stub| stub.text.as_str());
        let mut changes = files::changes(project, &self.root, &self.flow, stubs, force)?;
        let stem = format!("freeze-{}-mock-{}", self.flow, self.service);
        self.approval.write(Workflow::FreezeWiremock, &self.flow, &stem, &mut changes);
        Ok(changes)
    }
}

/// `None` if there would be too many.
fn stubs(
    recording: &Recording,
    groups: &[Group],
    service: &str,
    flow: &str,
) -> Option<Vec<StubFile>> {
    let calls = &recording.calls;
    let sequences = Vec::from_iter(groups.iter().flat_map(|group| &group.sequences));
    let turns = scenario::turns(calls, &sequences);
    (turns.iter().map(Vec::len).sum::<usize>() <= MAX_STUBS).then_some(())?;
    // Neither name can hold a colon, so no two mocks share one of these.
    let unique = |number: usize| format!("{service}:{flow}:{number:03}");
    let (mut turns, mut files) = (turns.into_iter(), Vec::new());
    for group in groups {
        let metadata = Metadata {
            flow,
            route: &calls[group.calls[0]].step.route_name(),
            call: &unique(files.len() + 1),
            writes: group.calls.iter().any(|call| calls[*call].effect.is_write()),
            calls: group.calls.len(),
        };
        for (sequence, turns) in group.sequences.iter().zip(&mut turns) {
            for (step, turn) in (1..).zip(&turns) {
                let (call, matching) = (&calls[turn.call], &sequence.matching);
                let response = Response::of(call, recording);
                let mut name = format!("{} -> {}", metadata.route, response.status);
                if turns.len() > 1 {
                    name += &format!(" (step {step} of {})", turns.len());
                }
                let state = turn.state.map(|state| (unique(state.scenario), state));
                let stub = Stub { name, call, matching, response, state };
                let text = files::stamped(wiremock::mapping(&stub, &recording.secrets), &metadata);
                files.push(StubFile { name: stub.name, text });
            }
        }
    }
    Some(files)
}
