//! A test's responses, kept in memory so that Hurl can judge its checks without sending anything.
//!
//! Hurl either stops at any failure or at none. To go on after a differing value and still stop at
//! a wrong status or a failed capture, the checks of values are left out of the file that is sent,
//! and are judged here afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde_json::Value;

use super::output::{EntryResult, Header};
use super::stubs::{Answer, Script, Stubs, body_headers};
use super::values::{History, Values};
use super::{Runner, has_raw_bodies};
use crate::diagnostic::Result;
use crate::hurl::assertion::Subject;
use crate::hurl::syntax::{self, Mentions};
use crate::hurl::{Check, Form, TestFile, Variables};

/// Stands in for the `duration` query, which would time the replay.
const DURATION: &str = "__entroping_duration";

/// Nothing in it is masked, so it is neither `Debug` nor `Serialize`.
pub struct Replay {
    history: History,
    /// The variables that the file computes, and that other tests therefore lack.
    computed: Vec<String>,
    /// By request. One with the `repeat` option has several.
    responses: BTreeMap<usize, Vec<Received>>,
    entries: usize,
}

struct Received {
    /// Its position among the file's results.
    entry: usize,
    headers: Vec<Header>,
    body: Option<Vec<u8>>,
    duration_ms: String,
}

/// A query with its filters, to be evaluated on the response to one request.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probe {
    /// An index into the replays that it is evaluated with.
    pub test: usize,
    pub request: usize,
    pub source: String,
}

impl Replay {
    pub(super) fn new(file: &TestFile, variables: &Variables) -> Self {
        let computed = file.metadata.computed.iter().map(|it| it.name.clone()).collect();
        Self { history: History::new(variables), computed, responses: BTreeMap::new(), entries: 0 }
    }

    /// The response is left out unless it `is_usable`. Its captures count in any case.
    pub(super) fn add(&mut self, entry: &EntryResult, is_usable: bool) {
        self.entries += 1;
        entry.own_captures().for_each(|capture| self.history.add(self.entries, capture));
        if let Some(call) = entry.calls.last().filter(|_| is_usable) {
            self.responses.entry(entry.request()).or_default().push(Received {
                entry: self.entries,
                headers: call.response.headers.clone(),
                body: entry.body(),
                duration_ms: call.duration_ms().unwrap_or_default().to_string(),
            });
        }
    }

    /// False if the request was not sent, had the wrong status, or failed a capture.
    pub fn has_response(&self, request: usize) -> bool {
        self.responses.contains_key(&request)
    }

    /// The variables that a request's checks can use.
    pub fn variables(&self, request: usize) -> Values<'_> {
        let last = self.responses.get(&request).and_then(|rounds| rounds.last());
        self.history.after(last.map_or(0, |response| response.entry))
    }

    /// Each variable, with all the values that it had in turn, as text.
    pub fn history(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        self.history.all()
    }

    pub fn is_captured(&self, name: &str) -> bool {
        self.history.first_capture(name).is_some()
    }

    /// Whether the test first has this variable from the response to this request.
    pub fn is_captured_from(&self, name: &str, request: usize) -> bool {
        let mut rounds = self.responses.get(&request).into_iter().flatten();
        self.history.first_capture(name).is_some_and(|entry| rounds.any(|it| it.entry == entry))
    }

    fn script<'a>(
        &self,
        stubs: &mut Stubs,
        response: &Received,
        uses: impl Iterator<Item = &'a String>,
    ) -> Script {
        let values = self.history.after(response.entry);
        let value = |name: &'a String| match name.as_str() {
            DURATION => Some((DURATION, response.duration_ms.clone())),
            // The run's own variables are in Hurl's environment.
            _ if !values.is_captured(name) && !self.computed.contains(name) => None,
            name => Some((name, values.json(name)?)),
        };
        let own = Vec::from_iter(BTreeSet::from_iter(uses).into_iter().filter_map(value));
        stubs.script_with(&Vec::from_iter(own.iter().map(|(name, json)| (*name, json.as_str()))))
    }
}

impl Runner {
    /// For each check, whether it passes. `None` if it cannot be judged from its replay.
    pub fn passes(&self, checks: &[(&Replay, &Check)]) -> Result<Vec<Option<bool>>> {
        let answers = self.judge(checks).map_err(|error| self.failed(&error))?;
        Ok(answers.into_iter().map(|answer| answer.map(|it| it.is_ok())).collect())
    }

    /// The value of each probe that has one, as Hurl gives a capture: bytes are base64.
    pub fn evaluate(
        &self,
        replays: &[&Replay],
        probes: BTreeSet<Probe>,
    ) -> Result<BTreeMap<Probe, Value>> {
        // One capture without a value would lose all those of its entry.
        let mut probes = Vec::from_iter(probes);
        let mut exists = vec![false; probes.len()];
        for (script, entries) in self.run_probes(replays, &probes, "[Asserts]")? {
            script.answers(&entries).for_each(|(index, answer)| exists[index] = answer.is_ok());
        }
        let mut exists = exists.into_iter();
        probes.retain(|_| exists.next() == Some(true));

        let results = self.run_probes(replays, &probes, "[Captures]")?;
        let captures = results.iter().flat_map(|(_, entries)| entries).flat_map(|it| &it.captures);
        let values = captures.filter_map(|capture| {
            let index: usize = capture.name.strip_prefix("__entroping_probe_")?.parse().ok()?;
            Some((probes.get(index)?.clone(), capture.parsed()?))
        });
        Ok(values.collect())
    }

    /// An answer for each check, in order.
    pub(super) fn judge(&self, checks: &[(&Replay, &Check)]) -> io::Result<Vec<Answer>> {
        let (mut stubs, mut scripts) = (Stubs::default(), Vec::new());
        let (mut answers, duration) = (vec![None; checks.len()], DURATION.to_owned());
        let numbered = checks.iter().enumerate().map(|(index, (_, check))| (index, *check));
        let numbered = Vec::from_iter(numbered.filter(|(_, check)| check.is_replayable));
        let is_one_response = |one: &(usize, &Check), next: &(usize, &Check)| {
            std::ptr::eq(checks[one.0].0, checks[next.0].0) && one.1.request == next.1.request
        };
        for group in numbered.chunk_by(is_one_response) {
            let (replay, first) = checks[group[0].0];
            for response in replay.responses.get(&first.request).into_iter().flatten() {
                let uses = group.iter().flat_map(|(_, check)| &check.uses);
                let timed = group.iter().any(|(_, check)| check.reads_duration());
                let uses = uses.chain(timed.then_some(&duration));
                let mut script = replay.script(&mut stubs, response, uses);
                for reads_body in [false, true] {
                    let is_own = |it: &&(_, &Check)| (it.1.subject == Subject::Body) == reads_body;
                    let own = Vec::from_iter(group.iter().filter(is_own).copied());
                    if !own.is_empty() {
                        script.lines.extend(self.fetch(&mut stubs, response, reads_body));
                        add_checks(&mut script, &own);
                    }
                }
                scripts.push(script);
            }
        }
        if scripts.is_empty() {
            return Ok(answers);
        }
        let (results, mut lost) = (stubs.run(self, &scripts)?, Vec::new());
        for (script, entries) in scripts.iter().zip(results) {
            let mut unjudged = BTreeSet::from_iter(script.questions.values().copied());
            for (question, answer) in script.answers(&entries) {
                unjudged.remove(&question);
                if !matches!(answers[question], Some(Err(_))) {
                    answers[question] = Some(answer);
                }
            }
            lost.extend(unjudged);
        }
        lost.into_iter().for_each(|question| answers[question] = None);
        Ok(answers)
    }

    /// `probes` are sorted. Under `[Asserts]` each is asked whether it exists.
    fn run_probes(
        &self,
        replays: &[&Replay],
        probes: &[Probe],
        section: &str,
    ) -> Result<Vec<(Script, Vec<EntryResult>)>> {
        let (mut stubs, mut scripts) = (Stubs::default(), Vec::new());
        let parsed = probes.iter().enumerate().filter_map(|(index, probe)| {
            let (subject, uses) = subject_and_variables(&probe.source)?;
            Some((index, probe, subject == Subject::Body, uses))
        });
        let parsed = Vec::from_iter(parsed);
        let source = |it: &(_, &Probe, bool, _)| (it.1.test, it.1.request, it.2);
        for group in parsed.chunk_by(|one, next| source(one) == source(next)) {
            let (_, first, reads_body, _) = group[0];
            let replay = replays[first.test];
            let Some(response) = replay.responses.get(&first.request).and_then(|it| it.last())
            else {
                continue;
            };
            let mut script = replay.script(&mut stubs, response, group.iter().flat_map(|it| &it.3));
            script.lines.extend(self.fetch(&mut stubs, response, reads_body));
            script.lines.push(section.into());
            for (index, Probe { source, .. }, ..) in group {
                match section {
                    "[Asserts]" => script.ask(*index, &format!("{source} exists")),
                    _ => script.lines.push(format!("__entroping_probe_{index}: {source}")),
                }
            }
            scripts.push(script);
        }
        let results = stubs.run(self, &scripts);
        Ok(scripts.into_iter().zip(results.map_err(|error| self.failed(&error))?).collect())
    }

    /// The first two lines of an entry that gets the response's body, or else its headers.
    fn fetch(&self, stubs: &mut Stubs, response: &Received, body: bool) -> [String; 2] {
        let request = match body {
            true => stubs.publish(
                &body_headers(&response.headers, has_raw_bodies(self.version)),
                Some(response.body.as_deref().unwrap_or_default()),
            ),
            false => stubs.publish(&response.headers, None),
        };
        [request, "HTTP *".into()]
    }
}

fn add_checks(script: &mut Script, checks: &[(usize, &Check)]) {
    for form in [Form::Header, Form::Assert, Form::Body] {
        script.lines.extend((form == Form::Assert).then(|| "[Asserts]".into()));
        for (question, check) in checks.iter().filter(|(_, check)| check.form == form) {
            match check.source.strip_prefix("duration").filter(|_| check.reads_duration()) {
                Some(test) => script.ask(*question, &format!("variable \"{DURATION}\"{test}")),
                None => script.ask(*question, &check.source),
            }
        }
    }
}

fn subject_and_variables(probe: &str) -> Option<(Subject, BTreeSet<String>)> {
    use hurl_core::ast::visit::Visitor;

    let response = syntax::parse_response("[Asserts]", &format!("{probe} exists")).ok()??;
    let (assert, mut mentions) = (response.asserts().first()?, Mentions::default());
    mentions.visit_assert(assert);
    let subject = Subject::of(assert).0;
    if let Subject::Variable(name) = &subject {
        mentions.used.insert(name.clone());
    }
    Some((subject, mentions.used))
}
