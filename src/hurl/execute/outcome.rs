//! Turns Hurl's results for a temporary copy into an outcome that points into the user's file.

use std::time::Duration;

use super::batch::Ending;
use super::deferred::DeferredGates;
use super::output::{ASSERT_ERROR, EntryResult, FileResult, HurlError, PARSE_ERROR, RUNTIME_ERROR};
use super::replay::Replay;
use super::stubs::Answer;
use super::test_variables::Assignments;
use super::{Job, Outcome};
use crate::artifact::failure::Failure;
use crate::artifact::run::Status;
use crate::hurl::assertion::Subject;
use crate::hurl::inject::{Injected, LineSource};
use crate::hurl::{Assertion, Check, Role, Variables, Version};

/// The shell's exit codes for a timeout and for a command that could not run.
const TIMEOUT: i32 = 124;
const NOT_RUN: i32 = 126;
/// The number that libcurl gives this error.
const UNTRUSTED_CERTIFICATE: &str = "(60)";

/// The outcome of a file that must not be given to Hurl.
pub fn refusal(job: &Job<'_>, installed: Version) -> Option<Outcome> {
    let file = job.file;
    let (code, failure) = if let Some(error) = &file.syntax_error {
        let detail = format!("column {}: {}", error.column, error.message);
        (PARSE_ERROR, Failure::new("Invalid Hurl", &file.path, error.line, &detail))
    } else if file.requests.is_empty() {
        let detail = "add a request, or delete the file";
        (PARSE_ERROR, Failure::new("Empty test", &file.path, 1, detail))
    } else {
        let needed: Version = file.metadata.get("min_hurl")?.parse().ok()?;
        let detail =
            format!("this test needs Hurl {needed} and {installed} is installed; upgrade Hurl");
        (needed > installed)
            .then(|| (NOT_RUN, Failure::new("Hurl is too old", &file.path, 1, &detail)))?
    };
    let mut outcome = Outcome { was_sent: false, ..Outcome::new(job) };
    outcome.fail(code, failure);
    Some(outcome)
}

impl Outcome {
    fn fail(&mut self, exit_code: i32, failure: Failure) {
        self.status = match exit_code {
            TIMEOUT => Status::Timeout,
            NOT_RUN => Status::Error,
            _ => Status::Failed,
        };
        self.exit_code = exit_code;
        self.failures.push(failure);
    }
}

pub struct OutcomeBuilder<'a> {
    job: &'a Job<'a>,
    copy: &'a Injected,
    pub outcome: Outcome,
    /// For each deferred check: its gate, its request and the index of its answer.
    questions: Vec<(usize, usize, Option<usize>)>,
}

impl<'a> OutcomeBuilder<'a> {
    /// `error` reads Hurl's standard error, since its JSON has a message only for a failed assert.
    pub fn new(
        job: &'a Job<'a>,
        copy: &'a Injected,
        ending: &Ending,
        error: impl Fn() -> HurlError,
        timeout: Duration,
    ) -> Self {
        let mut builder = Self { job, copy, outcome: Outcome::new(job), questions: Vec::new() };
        match ending {
            Ending::Reported(result) => builder.read(result, error),
            Ending::Rejected => builder.fail(PARSE_ERROR, error()),
            Ending::TimedOut => {
                let limit = timeout.as_millis() as u64;
                let detail = format!(
                    "no result within {limit} ms; `settings.timeout` is the limit for a file"
                );
                builder.outcome.duration_ms = limit;
                builder.outcome.gates.fill(Status::Timeout);
                builder.outcome.fail(TIMEOUT, Failure::new("Timeout", &job.file.path, 1, &detail));
            }
            Ending::Lost => {
                let detail = error().detail.unwrap_or("run the file with `hurl` to see why".into());
                let title = "No readable result from Hurl";
                builder.outcome.fail(NOT_RUN, Failure::new(title, &job.file.path, 1, &detail));
            }
        }
        builder
    }

    /// Takes each gate's result from the first pass where it has one, and asks the second otherwise.
    pub fn judge_gates(
        &mut self,
        result: &FileResult,
        deferred: &mut DeferredGates,
        raw_bodies: bool,
    ) {
        let job = self.job;
        let mut assignments = Assignments::default();
        for entry in result.final_attempts() {
            assignments.add(job.file, entry);
            let request = entry.request();
            if entry.calls.is_empty() {
                continue;
            }
            for (gate, check) in
                job.gates.iter().enumerate().filter(|(_, check)| check.covers(request))
            {
                let origin = Some(LineSource::Gate { gate, request });
                if let Some(assert) =
                    entry.asserts.iter().find(|assert| self.copy.line_source(assert.line) == origin)
                {
                    self.record_gate(gate, assert.success);
                } else if check.blocking && result.success {
                    let detail = format!("Hurl did not check gate `{}`", check.id);
                    let (path, line) = (&job.file.path, job.file.requests[request].line);
                    self.outcome.fail(NOT_RUN, Failure::new("Gate skipped", path, line, &detail));
                } else {
                    let assertion = check.assertion.for_request(&job.file.requests[request]);
                    if has_required_header(assertion, entry) {
                        self.record_gate(gate, true);
                        continue;
                    }
                    let queried = match &assertion.subject {
                        Subject::Variable(name) => Some(name),
                        _ => None,
                    };
                    let needs_variables = queried.is_some()
                        || assertion.uses.iter().any(|name| job.file.defines.contains(name));
                    let names = assertion.uses.iter().chain(queried).map(String::as_str);
                    let variables = needs_variables.then(|| assignments.needed_for(names));
                    let question = deferred.ask(assertion, entry, variables, raw_bodies);
                    self.questions.push((gate, request, question));
                }
            }
        }
    }

    /// The responses that are worth judging: not one with the wrong status or a failed capture, nor
    /// the last of a poll that gave up.
    pub fn replay(&self, result: &FileResult, checks: &[Check], variables: &Variables) -> Replay {
        let mut replay = Replay::new(self.job.file, variables);
        let spoils_response = |line| match self.copy.line_source(line) {
            Some(LineSource::User { line }) => {
                Check::at(checks, line).is_none_or(|index| checks[index].role != Role::Value)
            }
            Some(LineSource::Gate { gate, .. }) => {
                self.job.gates[gate].assertion.subject == Subject::Status
            }
            _ => true,
        };
        let entries = Vec::from_iter(result.final_attempts());
        for (position, entry) in entries.iter().enumerate() {
            let failed = Vec::from_iter(entry.asserts.iter().filter(|assert| !assert.success));
            let has_other_error =
                !result.success && position + 1 == entries.len() && failed.is_empty();
            replay
                .add(entry, !has_other_error && !failed.iter().any(|it| spoils_response(it.line)));
        }
        replay
    }

    /// Takes the answer for a check that was left out of the first pass.
    pub fn record_check(&mut self, check: &Check, answer: Answer) {
        let line = *check.lines.start();
        match answer {
            Some(Ok(())) => {}
            Some(Err(message)) => {
                self.outcome.fail(ASSERT_ERROR, self.failure(LineSource::User { line }, message));
            }
            None => {
                let detail = "Hurl gave no answer for it; run the test without --keep-going";
                let failure = Failure::new("Assert not judged", &self.job.file.path, line, detail);
                self.outcome.fail(NOT_RUN, failure);
            }
        }
    }

    pub fn finish(mut self, answers: &[Answer]) -> Outcome {
        let mut unanswered = Vec::new();
        for (gate, request, question) in std::mem::take(&mut self.questions) {
            let Some(answer) = question.and_then(|question| answers.get(question)?.as_ref()) else {
                unanswered.push(gate);
                continue;
            };
            if let Err(message) = answer
                && self.outcome.gates[gate] != Status::Failed
            {
                let failure = self.failure(LineSource::Gate { gate, request }, message.clone());
                self.outcome.failures.push(failure);
            }
            self.record_gate(gate, answer.is_ok());
        }
        for gate in unanswered {
            if self.outcome.gates[gate] == Status::Passed {
                self.outcome.gates[gate] = Status::Error;
            }
        }
        self.outcome
    }

    fn read(&mut self, result: &FileResult, error: impl Fn() -> HurlError) {
        self.outcome.duration_ms = result.time;
        if result.success {
            return;
        }
        let asserts = result.final_attempts().flat_map(|entry| &entry.asserts);
        for assert in asserts.filter(|assert| !assert.success) {
            let error = HurlError { line: assert.line, ..HurlError::parse(&assert.message) };
            self.fail(ASSERT_ERROR, error);
        }
        if self.outcome.failures.is_empty() {
            self.fail(RUNTIME_ERROR, error());
        }
    }

    fn fail(&mut self, code: i32, message: HurlError) {
        let origin = self.copy.line_source(message.line).unwrap_or(LineSource::User { line: 1 });
        self.outcome.fail(code, self.failure(origin, message));
    }

    fn record_gate(&mut self, gate: usize, passed: bool) {
        let result = &mut self.outcome.gates[gate];
        if *result != Status::Failed {
            *result = if passed { Status::Passed } else { Status::Failed };
        }
    }

    fn failure(&self, origin: LineSource, message: HurlError) -> Failure {
        let file = self.job.file;
        let HurlError { title, mut expected, actual, detail, .. } = message;
        let (line, gate) = match origin {
            LineSource::User { line } => (line, None),
            LineSource::Gate { gate, request } => {
                (file.requests[request].line, Some(&self.job.gates[gate]))
            }
            LineSource::Support { request } => (file.requests[request].line, None),
        };
        let request = file.requests.get(file.request_at(line)).filter(|it| it.line <= line);
        let source = file.line(line).map(str::trim);
        let source = source.filter(|_| request.is_none_or(|request| request.line != line));
        // For a status line or a header, Hurl's message has no expected value: take it from the line.
        if let Some((_, value)) = source.and_then(|source| source.split_once([' ', ':']))
            && actual.is_some()
            && (title.ends_with("status code") || title.ends_with("header value"))
        {
            expected = value.split(" #").next().map(|value| value.trim().into());
        }
        let assertion =
            gate.zip(request).map(|(gate, request)| gate.assertion.for_request(request));
        Failure {
            is_warning: gate.is_some_and(|gate| !gate.blocking),
            title: if gate.is_some() { "Gate failed".into() } else { title },
            path: file.path.clone(),
            line,
            request: request.map(|request| format!("{} {}", request.method, request.url)),
            gate: gate.map(|gate| gate.id.into()),
            assert: assertion.map(|assertion| assertion.text.as_str()).or(source).map(String::from),
            expected,
            actual,
            detail: detail.map(with_advice),
            ..Failure::default()
        }
    }
}

/// The starter policy has such a gate. To have Hurl say so would start it a second time.
fn has_required_header(assertion: &Assertion, entry: &EntryResult) -> bool {
    matches!((&assertion.subject, entry.calls.last()), (Subject::Header(name), Some(call))
        if assertion.test.trim() == "exists" && call.response.header(name).next().is_some())
}

fn with_advice(detail: String) -> String {
    match detail.starts_with(UNTRUSTED_CERTIFICATE) {
        true => format!("{detail}; to trust a certificate, name its file in SSL_CERT_FILE"),
        false => detail,
    }
}
