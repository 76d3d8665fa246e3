//! The second pass: Hurl judges gates against recorded responses, served from memory on loopback.
//!
//! A `warn` gate cannot go into the test itself. There its failure would stop the file, or make
//! the user's `retry` send a request again.
//!
//! Most gates look at one short value, such as the status or a header. Those values are served as
//! headers, many to a response, and each distinct question is asked once.

use std::collections::HashMap;
use std::{io, mem};

use super::Runner;
use super::output::{Call, EntryResult, Header, IP_CAPTURE};
use super::stubs::{Answer, Script, Stubs, body_headers};
use super::test_variables::TestVariables;
use crate::hurl::Assertion;
use crate::hurl::assertion::Subject;

/// Hurl's cost for a failure grows with the length of its file.
const ASSERTS_PER_FILE: usize = 100;
/// Well under the 300 KB of headers that curl accepts.
const HEADER_BYTES_PER_STUB: usize = 32 << 10;

#[derive(Default)]
pub struct DeferredGates {
    stubs: Stubs,
    scripts: Vec<Script>,
    open_script: Script,
    shared_stub: StubResponse,
    question_count: usize,
    /// The index of each distinct question about a short value, by its assert and that value.
    asked: HashMap<(String, Vec<String>), usize>,
}

#[derive(Default)]
struct StubResponse {
    headers: Vec<Header>,
    /// `None` for the answer to a HEAD request, whose framing headers can stay as they were.
    body: Option<Vec<u8>>,
    asserts: Vec<(usize, String)>,
}

impl DeferredGates {
    /// Returns the index of its answer, or `None` if the response lacks what the assertion reads.
    pub fn ask(
        &mut self,
        assertion: &Assertion,
        entry: &EntryResult,
        variables: Option<TestVariables<'_>>,
        raw_body: bool,
    ) -> Option<usize> {
        let call = entry.calls.last()?;
        let question = self.question_count;
        let mut stub = StubResponse {
            asserts: vec![(question, assertion.text.clone())],
            ..StubResponse::default()
        };
        match &assertion.subject {
            Subject::Live => return None,
            Subject::Variable(_) => {}
            Subject::Headers => stub.headers = call.response.headers.clone(),
            Subject::Body => {
                stub.headers = body_headers(&call.response.headers, raw_body);
                stub.body = Some(entry.body()?);
            }
            subject => {
                let (values, conversion) = short_values(subject, entry, call)?;
                let name = format!("v{question}");
                stub.headers = values
                    .iter()
                    .map(|value| Header { name: name.clone(), value: value.clone() })
                    .collect();
                stub.asserts =
                    vec![(question, format!("header \"{name}\"{conversion}{}", assertion.test))];
                if variables.is_none() {
                    let first =
                        *self.asked.entry((assertion.text.clone(), values)).or_insert(question);
                    if first == question {
                        self.question_count += 1;
                        self.add_to_shared_stub(stub);
                    }
                    return Some(first);
                }
            }
        }
        self.question_count += 1;
        match variables {
            Some(variables) => self.add_with_variables(stub, &variables),
            None => self.add(stub),
        }
        Some(question)
    }

    /// Returns an answer for each question, in the order in which they were asked.
    pub fn judge(mut self, runner: &Runner) -> io::Result<Vec<Answer>> {
        let mut answers = vec![None; self.question_count];
        if answers.is_empty() {
            return Ok(answers);
        }
        let stub = mem::take(&mut self.shared_stub);
        self.add(stub);
        self.scripts.push(mem::take(&mut self.open_script));
        self.scripts.retain(|script| !script.lines.is_empty());

        let results = self.stubs.run(runner, &self.scripts)?;
        for (script, entries) in self.scripts.iter().zip(results) {
            for (question, answer) in script.answers(&entries) {
                answers[question] = Some(answer);
            }
        }
        Ok(answers)
    }

    fn add_to_shared_stub(&mut self, stub: StubResponse) {
        let shared = &mut self.shared_stub;
        shared.headers.extend(stub.headers);
        shared.asserts.extend(stub.asserts);
        let bytes: usize = shared.headers.iter().map(|field| field.value.len()).sum();
        if shared.asserts.len() >= ASSERTS_PER_FILE || bytes > HEADER_BYTES_PER_STUB {
            let full = mem::take(shared);
            self.add(full);
        }
    }

    fn add(&mut self, stub: StubResponse) {
        if stub.asserts.is_empty() {
            return;
        }
        let request = self.publish(&stub);
        self.open_script.add_entry(request, &[], stub.asserts);
        if self.open_script.questions.len() >= ASSERTS_PER_FILE {
            self.scripts.push(mem::take(&mut self.open_script));
        }
    }

    fn add_with_variables(&mut self, stub: StubResponse, variables: &TestVariables<'_>) {
        let mut script = self.stubs.script_with(&variables.captures);
        script.add_entry(self.publish(&stub), &variables.options, stub.asserts);
        self.scripts.push(script);
    }

    /// Returns the request line that fetches it.
    fn publish(&mut self, stub: &StubResponse) -> String {
        self.stubs.publish(&stub.headers, stub.body.as_deref())
    }
}

impl Script {
    fn add_entry(
        &mut self,
        request: String,
        options: &[&(String, String)],
        asserts: Vec<(usize, String)>,
    ) {
        self.lines.extend([request, "[Options]".into()]);
        self.lines
            .extend(options.iter().map(|(name, source)| format!("variable: {name}={source}")));
        self.lines.extend(["HTTP *".into(), "[Asserts]".into()]);
        for (question, text) in asserts {
            self.ask(question, &text);
        }
    }
}

/// The query's result as header values, and the filter that gives them their type again.
fn short_values(
    subject: &Subject,
    entry: &EntryResult,
    call: &Call,
) -> Option<(Vec<String>, &'static str)> {
    let number = |value: String| Some((vec![value], " toInt"));
    let text = |value: &str| Some((vec![value.into()], ""));
    match subject {
        Subject::Status => number(call.response.status.to_string()),
        Subject::Duration => number(call.duration_ms()?.to_string()),
        Subject::RedirectCount => number((entry.calls.len() - 1).to_string()),
        Subject::Url => text(&call.request.url),
        Subject::Version => text(call.response.http_version.trim_start_matches("HTTP/")),
        Subject::Ip => text(&entry.captured(IP_CAPTURE)?),
        Subject::Header(name) => Some((call.response.header(name).map(String::from).collect(), "")),
        Subject::Certificate(key) => match call.response.certificate[key].as_str() {
            Some(date) if key.ends_with("_date") => {
                Some((vec![date.into()], " toDate \"%Y-%m-%d %H:%M:%S UTC\""))
            }
            Some(value) => text(value),
            None => Some((Vec::new(), "")),
        },
        Subject::Variable(_) | Subject::Headers | Subject::Body | Subject::Live => None,
    }
}
