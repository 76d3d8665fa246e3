//! `--mocks`: the service's outgoing calls go to WireMock, and each test is judged by them too.
//!
//! ```text
//! service ─ proxy (listen) ─ gateway ─ WireMock ← layers ← library ← mocks/
//!                               └ log → verdict
//! ```

mod gateway;
mod layers;
mod library;
mod listen;
mod nearest;
mod verdict;
mod warm_up;
pub mod wiremock;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use entroping_proxy::redact::Rules;
use entroping_proxy::{Origin, Redactor};
use indexmap::IndexSet;
use tokio::runtime::{self, Runtime};

use self::gateway::Gateway;
use self::layers::{Layers, host_key};
use self::library::{Hosted, Library};
use self::listen::Listening;
use self::verdict::Verdict;
use self::wiremock::WireMock;
use super::ServiceOptions;
use crate::analysis::sharing::RUN_ID_DIGITS;
use crate::artifact::run::Status;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{
    ASSERT_ERROR, Computation, GateCheck, Job, Outcome, Runner, TestFile, Variables,
};
use crate::policy::Policy;
use crate::process::{self, wait_until};
use crate::project::Project;
use crate::stubs::Tie;
use crate::terminal::{self, printable};

/// A test is over once the service has made no call for this long.
const QUIET: Duration = Duration::from_millis(30);
/// The same after the last test, where it is paid only once.
const LAST_QUIET: Duration = Duration::from_millis(300);
/// How long a write may be overdue, and how long a service may go on calling.
const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(600);

pub struct Mocks<'a> {
    runner: &'a Runner,
    library: Library,
    gateway: Arc<Gateway>,
    listening: Listening,
    wiremock: WireMock,
    redactor: Mutex<Redactor>,
    attempts: AtomicUsize,
    runtime: Runtime,
}

impl<'a> Mocks<'a> {
    /// Returns once a service can be started. `service` is where it will listen.
    pub fn start(
        project: &Project,
        options: &ServiceOptions,
        runner: &'a Runner,
        variables: &Variables,
        service: Origin,
    ) -> Result<Self> {
        let library = Library::read(project)?;
        let rules = Policy::load_if_present(project)?.map(|policy| policy.redaction_rules());
        let own = variables.iter().map(|(name, value)| (name.into(), value.into()));
        let env = own.chain(project.env_variables().iter().cloned()).collect();
        let redactor = Redactor::new(Rules { env, ..rules.unwrap_or_default() }).into();
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| Diagnostic::io("start", "the proxy", &error))?;
        let wiremock = match &options.wiremock {
            Some(origin) => WireMock::at(origin.clone()),
            None => {
                terminal::note("Starting WireMock");
                WireMock::start(options.timeout())?
            }
        };
        let gateway = Arc::new(Gateway {
            wiremock: wiremock.origin.clone(),
            layers: Layers::new(),
            service,
            hosts: library.hosts().map(host_key).collect(),
            log: Mutex::default(),
        });
        let hosts = Vec::from_iter(library.hosts());
        let listening = runtime.block_on(listen::listen(gateway.clone(), &hosts))?;
        let attempts = AtomicUsize::new(0);
        let mocks =
            Self { runner, library, gateway, listening, wiremock, redactor, attempts, runtime };
        let layers = &mocks.gateway.layers;
        mocks.runtime.block_on(warm_up::warm_up(&mocks.wiremock, layers.label()))?;
        mocks.runtime.block_on(mocks.wiremock.add(layers.fallbacks(&mocks.library)))?;
        Ok(mocks)
    }

    /// Sends a command's outgoing calls here.
    pub fn enclose(&self, command: &mut Command) {
        command.envs(self.listening.setup.environment());
        // npm looks for a newer npm beside the service that it starts, at no set time.
        command.env("NPM_CONFIG_UPDATE_NOTIFIER", "false");
    }

    /// What the service calls while it starts or is reset belongs to no test, so a call that no
    /// stub answers is only named. `stage` is such as `as it started`.
    pub fn outside_tests<T>(&self, stage: &str, work: impl FnOnce() -> T) -> T {
        let earlier = std::mem::take(&mut self.gateway.log().strays);
        let result = work();
        self.wait_for_quiet(QUIET);
        for name in self.take_stray_names() {
            terminal::note(format_args!(
                "warning: refused a call that the service made {stage}, which no stub answers: {}",
                printable(&name)
            ));
        }
        self.gateway.log().strays.splice(..0, earlier);
        result
    }

    /// Runs one test with its own stubs, and adds the failures of its calls to Hurl's.
    pub fn run(&self, job: &Job<'_>) -> Result<Vec<Outcome>> {
        let (tie, layers) = (Tie::of(&job.file.metadata).unwrap_or_default(), &self.gateway.layers);
        let (stubs, attempt) =
            (self.library.own(&tie), self.attempts.fetch_add(1, Ordering::Relaxed));
        let (file, run_id) = with_known_run_id(job.file);
        self.runtime.block_on(self.wiremock.add(layers.of_test(
            &stubs,
            attempt,
            run_id.as_deref(),
        )))?;
        {
            let mut log = self.gateway.log();
            log.test = Some(Layers::test_header(attempt, &tie.recording));
            log.hits = vec![0; stubs.len()];
        }
        let gates = job.gates.iter().map(|gate| GateCheck { ..*gate }).collect();
        let mut outcomes = self.runner.run(&[&Job { file: &file, gates }])?;
        if let Some(outcome) = outcomes.first_mut().filter(|outcome| outcome.was_sent) {
            self.wait_for_late_calls(&tie, &stubs, outcome);
            let (runner, run_id) = (self.runner, run_id.as_deref());
            self.judge(&Verdict { file: job.file, stubs: &stubs, runner, run_id }, &tie, outcome);
        }
        self.gateway.log().test = None;
        self.runtime.block_on(self.wiremock.remove(&layers.attempt_label(attempt)))?;
        Ok(outcomes)
    }

    /// Fails for a call that came too late for the last test.
    pub fn finish(&self) -> Result<()> {
        self.wait_for_quiet(LAST_QUIET);
        let names = Vec::from_iter(self.take_stray_names());
        if names.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::new(
            format!(
                "after the last test, the service made a call that was refused: {}",
                names.join(", ")
            ),
            "if it should, record the flow again and wait for that call before you stop `watch`",
        ))
    }

    fn wait_for_late_calls(&self, tie: &Tie, stubs: &[Hosted<'_>], outcome: &Outcome) {
        let (ended, wait) = (Instant::now(), Duration::from_millis(tie.wait_ms).min(LONGEST_WAIT));
        let is_overdue =
            || verdict::writes(stubs, &self.gateway.log().hits).any(|it| it.is_missing());
        wait_until(PATIENCE + 2 * wait, || {
            let is_awaited = outcome.status == Status::Passed && is_overdue();
            process::is_interrupted() || (ended.elapsed() >= wait && !is_awaited)
        });
        // On a busy machine the due call was late, and a second one would be later still.
        self.wait_for_quiet(QUIET.max(wait / 2));
    }

    fn wait_for_quiet(&self, quiet: Duration) {
        let since = Instant::now();
        wait_until(PATIENCE + quiet, || {
            let log = self.gateway.log();
            log.open_calls == 0
                && log.last_call.map_or(since, |it| it.max(since)).elapsed() >= quiet
        });
    }

    /// A wrong call comes first, since it is often why a response was wrong. A missing one is more
    /// often the result of an earlier failure, and comes last.
    fn judge(&self, verdict: &Verdict<'_>, tie: &Tie, outcome: &mut Outcome) {
        let (strays, hits, reached) = {
            let mut log = self.gateway.log();
            log.test = None;
            (std::mem::take(&mut log.strays), std::mem::take(&mut log.hits), log.reached.clone())
        };
        let &Verdict { file, stubs, .. } = verdict;
        let stored = [stubs, &self.library.background(tie)].concat();
        let lost = tie.hosts.iter().filter(|host| stored.iter().all(|it| it.host != *host));
        let mut first = Vec::from_iter(lost.map(|host| verdict.of_lost_stubs(host)));
        first.extend(verdict.of_strays(strays, &mut self.redactor()));
        let (has_strays, mut last) = (!first.is_empty(), Vec::new());
        let has_ended =
            outcome.status == Status::Passed || outcome.responses.len() == file.requests.len();
        for write in verdict::writes(stubs, &hits) {
            first.extend(write.is_repeated().then(|| verdict.of_write(&write)));
            last.extend(
                (write.is_missing() && has_ended && !has_strays).then(|| verdict.of_write(&write)),
            );
        }
        // A service that goes round the proxy often fails the test there, with a 5xx of its own.
        let last_status = outcome.responses.values().next_back().and_then(|it| it.status_code);
        if !has_strays && (has_ended || last_status.is_none_or(|status| status >= 500)) {
            last.extend(verdict.of_unreached(&reached));
        }
        if outcome.status == Status::Passed && first.len() + last.len() > 0 {
            (outcome.status, outcome.exit_code) = (Status::Failed, ASSERT_ERROR);
        }
        // `accept` must not take values that the service made up for want of a response.
        outcome.replay.take_if(|_| has_strays);
        outcome.failures.splice(..0, first);
        outcome.failures.extend(last);
    }

    fn take_stray_names(&self) -> IndexSet<String> {
        let strays = std::mem::take(&mut self.gateway.log().strays).into_iter();
        strays.map(|stray| verdict::name_of(stray, &mut self.redactor(), self.runner)).collect()
    }

    fn redactor(&self) -> MutexGuard<'_, Redactor> {
        self.redactor.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Mocks<'_> {
    fn drop(&mut self) {
        if !self.wiremock.is_ours() {
            let _ = self.runtime.block_on(self.wiremock.remove(self.gateway.layers.label()));
        }
    }
}

/// The runner would draw a repeatable test's `run_id` itself, but the stubs must have it first.
fn with_known_run_id(file: &TestFile) -> (TestFile, Option<String>) {
    let mut file = file.clone();
    let mut computed = file.metadata.computed.iter_mut();
    let run_id =
        computed.find(|it| matches!(it.how, Computation::Digits(RUN_ID_DIGITS))).map(|it| {
            let least = 10_u64.pow(RUN_ID_DIGITS as u32 - 1);
            let digits = fastrand::u64(least..least * 10).to_string();
            it.how = Computation::Default(digits.clone());
            digits
        });
    (file, run_id)
}
