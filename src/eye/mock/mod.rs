//! WireMock stubs that answer as a recorded dependency did.
//!
//! Requests are grouped by a loose pattern, with a wildcard for each value that may differ next
//! time, and a group's answers are given in order. Where a group's requests had other ids and got
//! other answers, each also gets a close pattern, which wins if the same id is asked for again.

mod answer;
mod files;
mod request;
mod service;
mod wildcard;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use entroping_proxy::{Body, Exchange};
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::answer::Answer;
use self::request::RequestPattern;
pub use self::service::Service;
use self::wildcard::{Fit, Provenance};
use crate::artifact::traffic::Workflow;
use crate::diagnostic::{Diagnostic, Result};
use crate::eye::approval::Approval;
use crate::eye::selected::{Selected, Selection};
use crate::project::{ChangeSet, Project};
use crate::traffic::{Address, Route};

pub struct Mock {
    /// WireMock's `--root-dir`.
    pub root: String,
    pub host: String,
    pub stubs: Vec<Stub>,
    pub approval: Approval,
    /// Routes whose recorded answer had a body that was not stored, such as a download.
    pub bodiless: BTreeSet<Route>,
    /// Calls that got no answer or became a WebSocket.
    pub unanswered: usize,
    flow: String,
    service: String,
}

pub struct Stub {
    /// Such as `GET /charges/{id} -> 200 (step 1 of 2)`.
    pub name: String,
    mapping: Value,
}

/// The answers to one pattern, in order.
#[derive(Default)]
struct Group {
    answers: Vec<Rc<Answer>>,
    closer: IndexMap<RequestPattern, Vec<Rc<Answer>>>,
}

impl Mock {
    pub fn build(selection: &Selection<'_>, service: &Service, flow: &str) -> Result<Self> {
        let mut mock = Self {
            root: format!("mocks/{}", service.name),
            host: service.find_host(selection)?,
            stubs: Vec::new(),
            approval: Approval::default(),
            bodiless: BTreeSet::new(),
            unanswered: 0,
            flow: flow.to_ascii_lowercase(),
            service: service.name.clone(),
        };
        let mut groups = IndexMap::<RequestPattern, Group>::new();
        let mut provenance = Provenance::default();
        selection.visit(|Selected { exchange, .. }| {
            if let Some(answer) = mock.answer_of(&exchange)?.map(Rc::new) {
                let pattern = |fit| RequestPattern::of(&exchange, fit, &provenance);
                let group = groups.entry(pattern(Fit::Loose)).or_default();
                group.closer.entry(pattern(Fit::Close)).or_default().push(answer.clone());
                group.answers.push(answer);
                provenance.learn(&exchange);
            }
            Ok(())
        })?;
        if groups.is_empty() {
            return Err(Diagnostic::new(
                format!("the selection has no answered call to {}", mock.host),
                "loosen the filters, or record the calls again while the service is up",
            ));
        }
        mock.add_stubs(&groups);
        Ok(mock)
    }

    /// The stubs, the removal of this flow's stale ones, and the manifest.
    pub fn changes(&self, project: &Project, force: bool) -> Result<ChangeSet> {
        let mappings = self.stubs.iter().map(|stub| &stub.mapping);
        let mut changes = files::changes(project, &self.root, &self.flow, mappings, force)?;
        let stem = format!("freeze-{}-mock-{}", self.flow, self.service);
        self.approval.write(Workflow::FreezeWiremock, &self.flow, &stem, &mut changes);
        Ok(changes)
    }

    fn answer_of(&mut self, exchange: &Exchange) -> Result<Option<Answer>> {
        let Exchange { call, content } = exchange;
        if !Address::of(&call.url).is_at(&self.host) {
            return Ok(None);
        }
        let Some(status @ 200..) = call.status else {
            self.unanswered += 1;
            return Ok(None);
        };
        match content.response.body {
            Body::Empty | Body::Text { cut: false, .. } => {}
            Body::Text { cut: true, .. } => {
                return Err(Diagnostic::new(
                    format!("only the start of an answer to {} was stored", Route::of(call)),
                    "raise `settings.max_body_bytes` and record again, or leave the route out with --exclude-path",
                ));
            }
            _ => self.bodiless.extend([Route::of(call)]),
        }
        self.approval.add(exchange);
        Ok(Some(Answer::of(exchange, status)))
    }

    fn add_stubs(&mut self, groups: &IndexMap<RequestPattern, Group>) {
        let mut siblings = HashMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
        for pattern in groups.keys() {
            let known = siblings.entry(&pattern.route).or_default();
            for (place, name) in pattern.fields() {
                known.entry(place).or_default().insert(name);
            }
        }
        for (loose, Group { answers, closer }) in groups {
            let known = &siblings[&loose.route];
            if closer.len() > 1 && steps(answers).len() > 1 {
                for (close, answers) in closer.iter().filter(|(close, _)| *close != loose) {
                    self.add_scenario(close, close.to_json(known), steps(answers));
                }
            }
            self.add_scenario(loose, loose.to_json(known), steps(answers));
        }
    }

    fn add_scenario(&mut self, pattern: &RequestPattern, request: Value, steps: &[Rc<Answer>]) {
        let scenario = format!("{}-{:03}", self.flow, self.stubs.len() + 1);
        let state = |step| if step == 1 { "Started".into() } else { format!("Step {step}") };
        for (step, answer) in (1..).zip(steps) {
            let mut name = format!("{} -> {}", pattern.route, answer.response["status"]);
            let mut mapping = json!({"name": null, "priority": pattern.priority()});
            if steps.len() > 1 {
                name += &format!(" (step {step} of {})", steps.len());
                mapping["scenarioName"] = scenario.as_str().into();
                mapping["requiredScenarioState"] = state(step).into();
            }
            if step < steps.len() {
                mapping["newScenarioState"] = state(step + 1).into();
            }
            mapping["name"] = name.as_str().into();
            mapping["request"] = request.clone();
            mapping["response"] = answer.response.clone();
            self.stubs.push(Stub { name, mapping });
        }
    }
}

/// The last step repeats, so copies of it are dropped. Earlier repeats stay: a caller that asks
/// twice before it changes something must get the old answer twice.
fn steps(mut answers: &[Rc<Answer>]) -> &[Rc<Answer>] {
    while let [.., previous, last] = answers
        && previous.is_like(last)
    {
        answers = &answers[..answers.len() - 1];
    }
    answers
}
