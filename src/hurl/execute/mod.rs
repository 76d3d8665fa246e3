//! Runs tests through the `hurl` program, with their gates, and gives redacted outcomes.
//!
//! The first pass is the user's file plus its blocking gates, in a temporary copy. The second has
//! Hurl judge the other gates against the first one's responses, so nothing is sent twice. Under
//! [`Runner::keeps_going`] the checks of values move to the second pass too.

mod batch;
mod deferred;
mod exchanges;
mod fingerprint;
mod outcome;
mod output;
mod recorded;
mod redaction;
mod replay;
mod stubs;
mod test_variables;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs, io};

use entroping_proxy::redact::{Redacted, Rules};
use tempfile::TempDir;

use self::batch::Ending;
use self::deferred::DeferredGates;
use self::outcome::OutcomeBuilder;
pub use self::output::ASSERT_ERROR;
use self::output::HurlError;
use self::redaction::RunRedactor;
pub use self::replay::{Probe, Replay};
use self::stubs::Answer;
pub use self::values::Values;
use super::assertion::Subject;
use super::inject::{Additions, Injected};
use super::{Assertion, Check, Installation, TestFile, Variables, Version, version};
use crate::artifact::failure::Failure;
use crate::artifact::run::{Fingerprint, Status};
use crate::diagnostic::{Diagnostic, Result};
use crate::process;
use crate::project::Project;

/// A test, and the gates that it must also meet.
pub struct Job<'a> {
    pub file: &'a TestFile,
    pub gates: Vec<GateCheck<'a>>,
}

pub struct GateCheck<'a> {
    pub id: &'a str,
    pub assertion: &'a Assertion,
    pub blocking: bool,
    /// Ascending indexes into the file's requests.
    pub requests: &'a [usize],
}

impl GateCheck<'_> {
    fn covers(&self, request: usize) -> bool {
        self.requests.binary_search(&request).is_ok()
    }
}

pub struct Outcome {
    pub status: Status,
    pub exit_code: i32,
    pub duration_ms: u64,
    pub execution_path: String,
    /// False if the file was refused before Hurl saw it. A retry would be refused too.
    pub was_sent: bool,
    /// Each failed assert, then the warnings. They are redacted, and point into the user's file.
    pub failures: Vec<Failure>,
    /// For each gate of the job. `Error` if it had no response to judge.
    pub gates: Vec<Status>,
    /// By the index of each request that was answered.
    pub responses: BTreeMap<usize, Fingerprint>,
    /// Those of the requests that failed, or under [`Runner::keeps_exchanges`] all.
    pub exchanges: BTreeMap<usize, Redacted>,
    /// Under [`Runner::keeps_going`]: of a test that failed, or with `keeps_exchanges` of any.
    pub replay: Option<Replay>,
}

impl Outcome {
    fn new(job: &Job<'_>) -> Self {
        Self {
            status: Status::Passed,
            exit_code: 0,
            duration_ms: 0,
            execution_path: job.file.path.clone(),
            was_sent: true,
            failures: Vec::new(),
            gates: vec![Status::Error; job.gates.len()],
            responses: BTreeMap::new(),
            exchanges: BTreeMap::new(),
            replay: None,
        }
    }
}

/// Shared by the workers of a run. It does not check safety: see `policy::review_safety`.
pub struct Runner {
    /// Give each response's fingerprint the shape of its body.
    pub body_shape: Option<fingerprint::ShapeOf>,
    /// Give each outcome its redacted responses, bodies included.
    pub keeps_exchanges: bool,
    /// Go on after a value that differs. A file still stops at a wrong status, a failed capture, a
    /// failed `block` gate and a poll that gives up.
    pub keeps_going: bool,
    hurl: PathBuf,
    version: Version,
    root: PathBuf,
    variables: Variables,
    timeout: Duration,
    redactor: Mutex<RunRedactor>,
    scratch: TempDir,
    scratch_files: AtomicUsize,
}

impl Runner {
    /// `timeout` is for one file. From here on, Ctrl-C makes [`Self::run`] fail instead of ending
    /// the program, so that no process or temporary file is left.
    pub fn new(
        project: &Project,
        variables: &Variables,
        rules: Rules,
        timeout: Duration,
    ) -> Result<Self> {
        let (hurl, version) = Installation::require()?;
        process::catch_interrupts()?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = builder.prefix("entroping-").tempdir();
        Ok(Self {
            body_shape: None,
            keeps_exchanges: false,
            keeps_going: false,
            hurl,
            version,
            root: project.root().into(),
            variables: variables.clone(),
            timeout,
            redactor: Mutex::new(RunRedactor::new(rules, variables, has_raw_bodies(version))),
            scratch: scratch
                .map_err(|error| Diagnostic::io("write to", std::env::temp_dir(), &error))?,
            scratch_files: AtomicUsize::new(0),
        })
    }

    /// Runs the first job, and those after it that can share its Hurl process. Jobs without an
    /// outcome were not started.
    pub fn run(&self, jobs: &[&Job<'_>]) -> Result<Vec<Outcome>> {
        let Some(first) = jobs.first() else { return Ok(Vec::new()) };
        if let Some(mut outcome) = outcome::refusal(first, self.version) {
            self.redact(first.file, &mut outcome);
            return Ok(vec![outcome]);
        }
        let can_share = |job: &&&Job<'_>| {
            let has_own_settings =
                !job.file.metadata.computed.is_empty() || self.timeout(job) != self.timeout;
            !needs_file_root(job)
                && !has_own_settings
                && outcome::refusal(job, self.version).is_none()
        };
        let jobs = &jobs[..jobs.iter().take_while(can_share).count().max(1)];
        self.run_batch(jobs).map_err(|error| self.failed(&error))
    }

    /// For the runs that follow. The redactor stays, so its rules must already have their secrets.
    pub fn use_variables(&mut self, variables: &Variables) {
        self.variables = variables.clone();
    }

    /// An exchange of an outcome, also without the secrets that were seen after it.
    pub fn redact_again(&self, exchange: &Redacted) -> Redacted {
        self.redactor().redact_again(exchange)
    }

    /// Masks every secret seen so far. [`Self::run`] does too, but a later test may reveal more.
    pub fn redact(&self, file: &TestFile, outcome: &mut Outcome) {
        outcome.failures.iter_mut().for_each(|failure| self.redactor().redact(file, failure));
    }

    /// Other text, such as a service's log, without any secret seen so far.
    pub fn mask(&self, text: &str) -> String {
        self.redactor().mask_received(text, |_| false)
    }

    /// Text from a response as a report may show it: without secrets, and without random words
    /// that may be secrets.
    pub fn mask_response(&self, text: &str) -> String {
        self.redactor().mask_response(text)
    }

    /// The parts of a named value that are secrets.
    pub fn secrets_in(&self, name: &str, value: &str) -> Vec<Range<usize>> {
        self.redactor().secrets_in(name, value)
    }

    /// Lines of Hurl as a report may show them.
    pub fn mask_source(&self, source: &str) -> String {
        self.redactor().mask_source(source)
    }

    fn run_batch(&self, jobs: &[&Job<'_>]) -> io::Result<Vec<Outcome>> {
        let checks = |job: &&Job<'_>| if self.keeps_going { job.file.checks() } else { Vec::new() };
        let checks = Vec::from_iter(jobs.iter().map(checks));
        let copies = Vec::from_iter(jobs.iter().zip(&checks).map(|(job, it)| self.inject(job, it)));
        let paths = copies
            .iter()
            .map(|copy| self.write_scratch(&copy.text))
            .collect::<io::Result<Vec<_>>>()?;
        // A file that computes variables runs alone.
        let variables = self.variables.with_computed(jobs[0].file);
        let mut command = self.command(&variables);
        command.args(["--error-format", "long"]);
        if needs_file_root(jobs[0]) {
            let directory = Path::new(&jobs[0].file.path).parent().unwrap_or(Path::new(""));
            command.arg("--file-root").arg(self.root.join(directory));
        }
        let timeout = self.timeout(jobs[0]);
        let batch = batch::run(command, &paths, timeout)?;
        // Here the workers share the work, and at the end of the run one would do it all.
        paths.iter().for_each(|path| drop(fs::remove_file(path)));

        let mut deferred = DeferredGates::default();
        let mut builders = Vec::new();
        for (index, ending) in batch.endings.iter().enumerate() {
            let error = || HurlError::last_about(&paths[index], &batch.stderr);
            let mut builder =
                OutcomeBuilder::new(jobs[index], &copies[index], ending, error, timeout);
            if let Ending::Reported(result) = ending {
                self.keep_responses(
                    jobs[index].file,
                    &variables,
                    result,
                    &batch.stderr,
                    &mut builder.outcome,
                );
                builder.judge_gates(result, &mut deferred, has_raw_bodies(self.version));
                builder.outcome.replay =
                    self.keeps_going.then(|| builder.replay(result, &checks[index], &variables));
            }
            builders.push(builder);
        }
        let answers = unless_broken(deferred.judge(self))?;
        self.judge_values(&mut builders, &checks)?;
        let finished = builders.into_iter().zip(jobs).zip(paths);
        Ok(finished
            .map(|((builder, job), execution_path)| {
                let mut outcome = Outcome { execution_path, ..builder.finish(&answers) };
                let errors = outcome.failures.iter().filter(|failure| !failure.is_warning);
                let failed = BTreeSet::from_iter(errors.map(|it| job.file.request_at(it.line)));
                outcome.exchanges.retain(|it, _| self.keeps_exchanges || failed.contains(it));
                outcome.replay.take_if(|_| failed.is_empty() && !self.keeps_exchanges);
                self.redact(job.file, &mut outcome);
                outcome
            })
            .collect())
    }

    /// Judges the checks that the first pass left out. `checks` has those of each builder's file.
    fn judge_values(
        &self,
        builders: &mut [OutcomeBuilder<'_>],
        checks: &[Vec<Check>],
    ) -> io::Result<()> {
        let due = builders.iter().zip(checks).map(|(builder, checks)| {
            let was_answered = |it: &Check| {
                builder
                    .outcome
                    .replay
                    .as_ref()
                    .is_some_and(|replay| replay.has_response(it.request))
            };
            Vec::from_iter(checks.iter().filter(|it| it.is_deferrable && was_answered(it)))
        });
        let due = Vec::from_iter(due);
        let tests = builders.iter().zip(&due);
        let tests = tests.filter_map(|(it, due)| Some((it.outcome.replay.as_ref()?, due)));
        let asked = tests.flat_map(|(replay, due)| due.iter().map(move |check| (replay, *check)));
        let mut answers = unless_broken(self.judge(&Vec::from_iter(asked)))?.into_iter();
        for (builder, due) in builders.iter_mut().zip(due).filter(|(_, due)| !due.is_empty()) {
            due.into_iter().for_each(|check| builder.record_check(check, answers.next().flatten()));
            builder.outcome.failures.sort_by_key(|failure| failure.line);
        }
        Ok(())
    }

    fn inject<'a>(&self, job: &Job<'a>, checks: &[Check]) -> Injected {
        let additions = |request: usize| {
            let checks = Check::of_request(checks, request);
            let gates =
                || job.gates.iter().enumerate().filter(move |(_, gate)| gate.covers(request));
            let assertion =
                |gate: &GateCheck<'a>| gate.assertion.for_request(&job.file.requests[request]);
            let defers = |subject| {
                gates().any(|(_, gate)| !gate.blocking && assertion(gate).subject == subject)
            };
            let body = if has_raw_bodies(self.version) { "rawbytes" } else { "bytes" };
            let captures = [
                (self.body_shape.is_some()
                    || self.keeps_exchanges
                    || !checks.is_empty()
                    || defers(Subject::Body))
                .then_some((output::BODY_CAPTURE, body)),
                (self.version >= Version(6, 1, 0) && defers(Subject::Ip))
                    .then_some((output::IP_CAPTURE, "ip")),
            ];
            // An option may give a variable a random value, which the second pass must know.
            let options = job.file.requests[request].variables.iter().map(|(name, _)| name);
            let options = options
                .filter(|name| self.keeps_going && !job.file.redacted_captures.contains(*name))
                .map(|name| format!("{name}: variable \"{name}\""));
            let deferred = checks.iter().filter(|check| check.is_deferrable);
            Additions {
                omitted: deferred.flat_map(|check| check.lines.clone()).collect(),
                captures: captures
                    .into_iter()
                    .flatten()
                    .map(|(name, query)| format!("{name}: {query}"))
                    .chain(options)
                    .collect(),
                asserts: gates()
                    .filter(|(_, gate)| gate.blocking)
                    .map(|(index, gate)| (index, &*assertion(gate).text))
                    .collect(),
            }
        };
        Injected::new(job.file, &(0..job.file.requests.len()).map(additions).collect::<Vec<_>>())
    }

    /// Variables are passed in the environment, so that they reach no command line and no disk.
    fn command(&self, variables: &Variables) -> Command {
        let mut command = version::command(&self.hurl);
        command.current_dir(&self.root).args(["--json", "--no-color"]);
        // The recorder and curl heed this variable, but the library under Hurl does not.
        let authorities = env::var_os("SSL_CERT_FILE").and_then(|file| fs::canonicalize(file).ok());
        if let Some(file) = authorities.filter(|file| file.is_file()) {
            command.arg("--cacert").arg(file);
        }
        command.envs(variables.spelled_for_hurl().map(|(name, it)| (self.variable(name), it)));
        command
    }

    fn failed(&self, error: &io::Error) -> Diagnostic {
        match error.kind() {
            io::ErrorKind::Interrupted => {
                Diagnostic::new("interrupted", "requests already sent were not undone")
            }
            _ => Diagnostic::io("run", &self.hurl, error),
        }
    }

    fn timeout(&self, job: &Job<'_>) -> Duration {
        Duration::from_millis(job.file.metadata.timeout_ms(self.timeout.as_millis() as u64))
    }

    fn variable(&self, name: &str) -> String {
        let prefix = if self.version >= Version(7, 1, 0) { "HURL_VARIABLE_" } else { "HURL_" };
        format!("{prefix}{name}")
    }

    fn write_scratch(&self, text: &str) -> io::Result<String> {
        let number = self.scratch_files.fetch_add(1, Ordering::Relaxed);
        let path = self.scratch.path().join(format!("{number}.hurl"));
        fs::write(&path, text)?;
        Ok(path.to_string_lossy().into())
    }

    fn redactor(&self) -> MutexGuard<'_, RunRedactor> {
        self.redactor.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The requests have been sent, so their results are kept even if the second pass fails.
fn unless_broken(answers: io::Result<Vec<Answer>>) -> io::Result<Vec<Answer>> {
    match answers {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Ok(Vec::new()),
        answers => answers,
    }
}

/// A Hurl process has one file root, and `output: -` mixes a body into its results.
fn needs_file_root(job: &Job<'_>) -> bool {
    !job.file.files.is_empty() || job.gates.iter().any(|gate| gate.assertion.names_files)
}

/// `bytes` fails a test whose body cannot be decoded, so `rawbytes` is used where it exists.
fn has_raw_bodies(version: Version) -> bool {
    version >= Version(8, 0, 0)
}
