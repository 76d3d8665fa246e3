//! Which recorded exchanges the test replays, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use entroping_proxy::{Body, Exchange, Omission, Side};
use foldhash::HashSet;
use rayon::prelude::*;

use crate::analysis::ValueKey;
use crate::analysis::browser_cache::undo_caching;
use crate::analysis::flow::{BASE_URL, Flow, Step};
use crate::analysis::graph::{Env, Graph};
use crate::analysis::pacing;
use crate::analysis::renewals::undo_renewals;
use crate::analysis::stability::Rules;
use crate::approval::Approval;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::write::Request;
use crate::traffic::selection::{Selection, host_list};
use crate::traffic::{Route, Surveyed, filter, survey};

/// A larger script is a library, and holds no token of this session.
const LARGEST_GENERATED_SCRIPT: usize = 64 << 10;
const BODIES_AT_ONCE: usize = 1024;

pub struct Selected {
    pub flow: Flow,
    pub left_out: BTreeMap<LeftOut, usize>,
    /// How many calls the filters did not choose, but that made values for those they did.
    pub brought_along: usize,
    pub approval: Approval,
    /// The URLs that were read at other hosts than the target.
    pub fetched: HashSet<ValueKey>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Noise,
    Dependency,
    Poll,
    Repeat,
    Unanswered,
    Stream,
    Method,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Chosen,
    /// Only if a chosen call needs one of its values. The reason is counted otherwise.
    IfNeeded(Option<LeftOut>),
    Excluded,
}

impl Selected {
    pub fn read(selection: &Selection<'_>, env: Env<'_>) -> Result<Self> {
        let (flow, approval) = (Flow::new(Vec::new(), None), Approval::default());
        let (left_out, fetched) = Default::default();
        let mut selected = Self { flow, left_out, brought_along: 0, approval, fetched };
        let mut calls = Vec::new();
        for session in &selection.sessions {
            let (start, mut unread) = (calls.len(), Vec::new());
            survey(selection.store, session, |call| {
                unread.extend(selected.consider(&call, selection).zip(Some(call)));
                if unread.len() == BODIES_AT_ONCE {
                    read_bodies(&mut unread, &mut calls);
                }
                Ok(())
            })?;
            read_bodies(&mut unread, &mut calls);
            calls[start..].sort_by_cached_key(|(step, _)| step.clock_us());
        }
        undo_caching(calls.iter_mut().map(|(step, _)| step));
        selected.drop_calls_by_the_target(&mut calls);
        let (steps, choices) = calls.into_iter().unzip();
        selected.flow = Flow::new(steps, None);
        selected.keep_needed(choices, env);
        if selected.flow.steps.is_empty() {
            return Err(nothing_to_replay(selection)?);
        }
        for Step { exchange, .. } in &selected.flow.steps {
            require_whole_request(exchange)?;
            selected.approval.add(exchange);
        }
        selected.pace(env);
        Ok(selected)
    }

    /// The routes of the responses whose bodies were lost, so that the test cannot see them change.
    pub fn blind_routes(&self) -> BTreeSet<String> {
        let is_lost =
            |(side, omission): &(Side, Omission)| *side == Side::Response && omission.is_loss();
        let steps =
            self.flow.steps.iter().filter(|step| step.exchange.call.omissions.iter().any(is_lost));
        steps.map(Step::route_name).collect()
    }

    fn consider(&mut self, call: &Surveyed, selection: &Selection<'_>) -> Option<Choice> {
        let (filter, &Surveyed { number, ref exchange, is_target, is_noise }) =
            (&selection.filter, call);
        if !is_target && exchange.call.method == "GET" {
            self.fetched.insert(ValueKey::of(&exchange.call.url));
        }
        let is_admitted = filter.admits(number, exchange);
        let unusable = match is_noise {
            true => (!may_give_values(exchange) || unreplayable(exchange).is_some())
                .then_some(LeftOut::Noise),
            false => unreplayable(exchange),
        };
        if let Some(why) = unusable {
            self.count(is_admitted.then_some(why));
            return None;
        }
        Some(match () {
            _ if filter.excludes(number, exchange) => Choice::Excluded,
            _ if !is_admitted => Choice::IfNeeded(None),
            _ if is_noise => Choice::IfNeeded(Some(LeftOut::Noise)),
            _ if is_target || filter.names_host_of(&exchange.call) => Choice::Chosen,
            _ => Choice::IfNeeded(Some(LeftOut::Dependency)),
        })
    }

    /// A call to another host that was made while the target was answering is the target's own.
    fn drop_calls_by_the_target(&mut self, calls: &mut Vec<(Step, Choice)>) {
        let mut busy = 0..0;
        calls.retain(|(step, choice)| {
            if step.is_target && !busy.contains(&step.ended_us()) {
                busy = step.clock_us().min(if busy.contains(&step.clock_us()) {
                    busy.start
                } else {
                    i64::MAX
                })..step.ended_us();
            }
            let is_own =
                !step.is_target && *choice != Choice::Chosen && busy.contains(&step.clock_us());
            if let (true, Choice::IfNeeded(why)) = (is_own, choice) {
                self.count(*why);
            }
            !is_own
        });
    }

    /// Keeps the chosen steps and those that made their values. Returns the others.
    fn keep_needed(&mut self, choices: Vec<Choice>, env: Env<'_>) -> Vec<Step> {
        let mut is_kept: Vec<_> = choices.iter().map(|it| *it == Choice::Chosen).collect();
        if is_kept.contains(&false) {
            let is_background = |step: usize| {
                matches!(choices[step], Choice::IfNeeded(Some(LeftOut::Noise | LeftOut::Repeat)))
            };
            undo_renewals(&mut self.flow.steps, is_background);
            let graph = Graph::new(&self.flow, env, Rules::default(), || ());
            let is_excluded = |step: usize| choices[step] == Choice::Excluded;
            let unknown_ids = graph.add_sources(&self.flow, &mut is_kept, is_excluded);
            self.flow.unknown_ids.extend(unknown_ids);
        }
        for ((step, choice), &is_kept) in self.flow.steps.iter_mut().zip(choices).zip(&is_kept) {
            match choice {
                Choice::IfNeeded(None) => self.brought_along += usize::from(is_kept),
                Choice::IfNeeded(Some(why)) if !is_kept => {
                    *self.left_out.entry(why).or_default() += 1;
                }
                // It is here for a value or a cookie, and its content is no part of the flow.
                Choice::IfNeeded(Some(LeftOut::Noise)) => step.is_set_up = true,
                _ => {}
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.flow.steps.extract_if(.., |_| is_kept.next() == Some(false)).collect()
    }

    fn pace(&mut self, env: Env<'_>) {
        pacing::order_by_cause(&mut self.flow.steps);
        let polls = pacing::set_paces(&mut self.flow.steps);
        self.left_out.extend((polls > 0).then_some((LeftOut::Poll, polls)));
        let choice = |is_repeat| {
            if is_repeat { Choice::IfNeeded(Some(LeftOut::Repeat)) } else { Choice::Chosen }
        };
        let choices = pacing::background_reads(&self.flow.steps).into_iter().map(choice).collect();
        let repeats = self.keep_needed(choices, env);
        let env_base = env.into_iter().flatten().find(|(name, _)| *name == BASE_URL);
        let Flow { steps, unknown_ids, .. } =
            std::mem::replace(&mut self.flow, Flow::new(Vec::new(), None));
        self.flow =
            Flow { repeats, unknown_ids, ..Flow::new(steps, env_base.map(|(_, url)| *url)) };
    }

    fn count(&mut self, why: Option<LeftOut>) {
        why.into_iter().for_each(|why| *self.left_out.entry(why).or_default() += 1);
    }
}

/// Parsing bodies is most of the work of reading a recording, so all cores share it.
fn read_bodies(unread: &mut Vec<(Choice, Surveyed)>, calls: &mut Vec<(Step, Choice)>) {
    let steps = unread.par_drain(..);
    calls.par_extend(steps.map(|(choice, it)| (Step::new(it.exchange, it.is_target), choice)));
}

fn unreplayable(Exchange { call, content }: &Exchange) -> Option<LeftOut> {
    let response = &content.response;
    let is_event_stream =
        response.headers.media_type().is_some_and(|kind| kind == "text/event-stream");
    let never_ended = (call.response_is_unfinished()
        && response.headers.get("content-length").is_none())
        || (is_event_stream
            && matches!(response.body, Body::Text { cut: true, .. } | Body::Missing { .. }));
    match call.status {
        None => Some(LeftOut::Unanswered),
        Some(status) if status == 101 || never_ended => Some(LeftOut::Stream),
        _ => (!Request::can_send(&call.method)).then_some(LeftOut::Method),
    }
}

/// A page's resource may start its session, or be a script that is written for it.
fn may_give_values(Exchange { content, .. }: &Exchange) -> bool {
    let has = |name| content.response.headers.get(name).is_some();
    let is_small =
        content.response.body.text().is_some_and(|it| it.len() <= LARGEST_GENERATED_SCRIPT);
    has("set-cookie") || (is_small && !has("last-modified") && !has("etag"))
}

fn require_whole_request(exchange @ Exchange { call, content }: &Exchange) -> Result<()> {
    let (cause, remedy) = match content.request.body {
        // The service answered without the rest, so it will again.
        _ if call.omissions.contains(&(Side::Request, Omission::Abandoned)) => return Ok(()),
        Body::Text { cut: true, .. } | Body::Multipart { cut: true, .. } => (
            "only the start of a request body was stored",
            "raise `settings.max_body_bytes` in qanstitution.yaml and record again",
        ),
        Body::Missing { .. } => ("a request body was not stored", "record it again"),
        _ => return Ok(()),
    };
    let route = Route::of_exchange(exchange);
    Err(Diagnostic::new(
        format!("{route} cannot be replayed: {cause}"),
        format!("{remedy}, or add {}", filter::exclusion(&route)),
    ))
}

fn nothing_to_replay(selection: &Selection<'_>) -> Result<Diagnostic> {
    Ok(Diagnostic::new(
        "no answered call to the target is left to replay",
        format!(
            "loosen the filters, or choose a host with --include-host; the recording has {}",
            host_list(&selection.origins()?)
        ),
    ))
}
