//! What the test will send, capture and check at each step.

use indexmap::{IndexMap, IndexSet};

use super::checks::{Checks, Findings};
use super::uploads::Uploads;
use super::variables::Variables;
use super::{Options, query, request};
use crate::analysis::effect::Effect;
use crate::analysis::flow::Flow;
use crate::analysis::graph::{Graph, Origin, Value, ValueId};
use crate::analysis::sharing::RUN_ID_DIGITS;
use crate::hurl::write::{Capture, RequestOption, WrittenRequest};
use crate::hurl::{Computation, Computed};
use crate::terminal::Progress;
use crate::traffic::PARAMETER;

/// How many times slower than in the recording a service may be on a busy machine.
const SLOWER: u64 = 4;
const LEAST_CALL_MS: u64 = 20;
const UNCONDITIONAL: &str = "Recorded as 304, for a copy cached before the recording.";
const SET_UP: &str = "Set-up. Another part checks what these responses hold.";
const OWN_CALLS: &str = "This part's own requests.";
const FOR_A_VALUE: &str = "A later request needs a value or a cookie from this one.";
const STAND_IN: &str =
    "The upload is a stand-in. `entroping watch --keep-uploads` keeps the real one.";

pub struct Plan<'a> {
    pub name: &'a str,
    /// Its name within a flow that is split.
    pub part: Option<&'a str>,
    pub flow: &'a Flow,
    pub graph: Graph,
    pub uploads: Uploads,
    pub(super) steps: Vec<PlannedStep>,
    pub(super) variables: Variables,
    golden: bool,
}

pub struct PlannedStep {
    pub comments: Vec<String>,
    pub request: WrittenRequest,
    /// For its pause or its retries.
    longest_wait_ms: u64,
    pub status: u16,
    /// The name of a signature that cannot be computed again.
    pub signature: Option<String>,
    pub captures: Vec<Capture>,
}

impl<'a> Plan<'a> {
    /// `earlier` is the plan of the part before.
    pub(super) fn new(
        options: &Options<'a>,
        (part, flow): (Option<&'a str>, &'a Flow),
        earlier: Option<&Self>,
    ) -> Self {
        let &Options { name, env, golden, .. } = options;
        let mut progress = Progress::new("Chaining", flow.steps.len());
        let mut graph = Graph::new(flow, env, options.rules.clone(), || progress.step());
        let variables = Variables::new(&graph, env);
        let mut uploads = Uploads::new(part.unwrap_or(name), earlier.map(|it| &it.uploads));
        let requests = flow.steps.iter().zip(std::mem::take(&mut graph.requests));
        let mut last_was_set_up = false;
        let steps = requests.map(|(step, traced)| {
            let follows_set_up = std::mem::replace(&mut last_was_set_up, step.is_set_up);
            let stand_ins = uploads.stand_ins;
            let request = request::build(step, &traced, &variables, &mut uploads);
            let comments = [
                (part.is_some() && step.is_set_up && !follows_set_up, SET_UP),
                (part.is_some() && !step.is_set_up && follows_set_up, OWN_CALLS),
                (part.is_none() && step.is_set_up, FOR_A_VALUE),
                (traced.is_unconditional, UNCONDITIONAL),
                (uploads.stand_ins > stand_ins, STAND_IN),
            ];
            let signed = traced
                .signature
                .iter()
                .map(|name| format!("The client computed `{name}`, and this test cannot."));
            PlannedStep {
                comments: comments
                    .iter()
                    .filter(|it| it.0)
                    .map(|it| it.1.into())
                    .chain(signed)
                    .collect(),
                signature: traced.signature.clone(),
                request: request.written(),
                longest_wait_ms: request.options.iter().map(longest_wait_ms).sum(),
                status: if traced.is_unconditional { 200 } else { step.status },
                captures: Vec::new(),
            }
        });
        let mut steps: Vec<_> = steps.collect();
        if golden {
            flow.steps.iter().for_each(|step| graph.unexplained.note_response(step));
        }
        for (index, capture) in captures(flow, &graph, &variables, golden) {
            steps[index].captures.push(capture);
        }
        Self { name, part, flow, graph, uploads, steps, variables, golden }
    }

    /// A step's checks. They are made on demand, since a long flow's would
    /// not fit in memory together.
    pub(super) fn checks(&self, index: usize) -> Findings {
        let mut checks =
            Checks::new(self.graph.stability(self.flow, index), &self.flow.steps, &self.variables);
        checks.assert_awaited_state();
        let step = &self.flow.steps[index];
        if self.golden && !step.is_set_up && self.steps[index].status == step.status {
            checks.assert_content();
        }
        checks.found
    }

    /// How many requests send a stand-in for an upload.
    pub fn stand_ins(&self) -> usize {
        self.steps.iter().filter(|step| step.comments.iter().any(|it| it == STAND_IN)).count()
    }

    /// The captured variables.
    pub fn chained(&self) -> IndexSet<&str> {
        let names = self.steps.iter().flat_map(|step| &step.captures).map(|it| it.name.as_str());
        names.filter(|name| *name != query::BATCH).collect()
    }

    /// The variables that a run needs.
    pub(super) fn required(&self) -> IndexMap<&str, &Value> {
        self.named(|it| {
            matches!(it.origin, Origin::Base { .. } | Origin::EnvFile | Origin::Asked { .. })
        })
    }

    /// The variables that a run may be given.
    pub(super) fn optional(&self) -> IndexMap<&str, &Value> {
        self.named(|it| matches!(it.origin, Origin::Optional(_)))
    }

    /// The names of the signatures that the test cannot compute, each with a route that sends it.
    pub fn signatures(&self) -> IndexMap<&str, String> {
        let steps = self.steps.iter().zip(&self.flow.steps).rev();
        steps.filter_map(|(it, step)| Some((it.signature.as_deref()?, step.route_name()))).collect()
    }

    /// The routes at which a repeatable test deletes a record that it did not make.
    pub fn lasting_deletions(&self) -> impl Iterator<Item = String> {
        let steps = self.flow.steps.iter().enumerate().filter(|_| self.flow.sharing.is_some());
        let lasting = steps.filter(|(index, step)| {
            Effect::of(step) == Effect::Deletes && !self.graph.own.is_own_request(*index)
        });
        lasting.map(|(_, step)| step.route_name()).filter(|route| route.contains(PARAMETER))
    }

    pub(super) fn computed(&self) -> impl Iterator<Item = Computed> {
        self.graph.values.iter().enumerate().filter_map(|(id, value)| {
            let how = match &value.origin {
                Origin::Clock(time) => {
                    Computation::Now { ahead: time.ahead, format: time.format.clone() }
                }
                Origin::Encoded(other) => {
                    Computation::UrlEncode(self.variables.name(*other).into())
                }
                Origin::Drawn => Computation::Digits(RUN_ID_DIGITS),
                Origin::Optional(text) => Computation::Default(text.clone()),
                _ => return None,
            };
            Some(Computed { name: self.variables.name(ValueId(id)).into(), how })
        })
    }

    /// Every pause and retry, and room for a service that is slower than the recorded one.
    pub(super) fn time_needed_ms(&self) -> u64 {
        let waits = self.steps.iter().map(|step| step.longest_wait_ms);
        let calls = self
            .flow
            .steps
            .iter()
            .map(|step| step.exchange.call.duration_us / 1000 * SLOWER + LEAST_CALL_MS);
        waits.chain(calls).sum()
    }

    pub(super) fn named(&self, keep: impl Fn(&Value) -> bool) -> IndexMap<&str, &Value> {
        let values = self.graph.values.iter().enumerate().filter(|(_, value)| keep(value));
        values.map(|(id, value)| (self.variables.name(ValueId(id)), value)).collect()
    }
}

/// Each capture, with the step whose response it reads.
fn captures(
    flow: &Flow,
    graph: &Graph,
    variables: &Variables,
    golden: bool,
) -> impl Iterator<Item = (usize, Capture)> {
    let mut by_batch = IndexMap::<_, Vec<_>>::new();
    for (id, value) in graph.values.iter().enumerate() {
        // A value that no request sends is captured only to hold its echoes.
        let Some(extraction) = value.extraction().filter(|_| golden || !value.uses.is_empty())
        else {
            continue;
        };
        let index = extraction.source.step();
        let (step, batch) = (&flow.steps[index], extraction.batch().map(|it| it.0));
        let captures = by_batch.entry(batch).or_default();
        if batch.is_some() && captures.is_empty() {
            let probe = query::value_at(step, &extraction.path);
            captures.push((index, Capture { name: query::BATCH.into(), probe, redact: false }));
        }
        let capture = Capture {
            name: variables.name(ValueId(id)).into(),
            probe: query::extracting(extraction, step),
            redact: value.is_credential && !extraction.is_number,
        };
        captures.push((index, capture));
    }
    by_batch.into_values().flatten()
}

fn longest_wait_ms(option: &RequestOption) -> u64 {
    match option {
        RequestOption::Delay { ms } => *ms,
        RequestOption::Retry { times, interval_ms } => times * interval_ms,
        _ => 0,
    }
}
