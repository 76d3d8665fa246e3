//! `compare`: run the same tests against two environments, and report how the responses differ.

mod drawn;
mod report;
mod test;
mod variables;

use std::time::Duration;

use entroping_proxy::redact::Rules;

use self::drawn::Drawn;
use self::report::ReportBuilder;
use self::test::TestPair;
use crate::analysis::flow::BASE_URL;
use crate::analysis::stability::{self, Ruling};
use crate::artifact::comparison::ComparisonReport;
use crate::diagnostic::{Diagnostic, Result};
use crate::freeze::{learned, policy_rules};
use crate::hurl::{Job, Outcome, Runner, TestFile, Variables};
use crate::policy::Policy;
use crate::project::{EnvFile, Project};
use crate::run::{Plan, RunOptions, Selection};
use crate::service::{Service, ServiceOptions};
use crate::terminal::{self, Progress, count};

/// It bounds what one Hurl process holds, and how long the counter stands still.
const LARGEST_BATCH: usize = 64;

/// One of the two environments, cleared to be sent to.
struct Side<'a> {
    name: &'a str,
    variables: Variables,
    is_protected: bool,
}

/// `names` has the old environment first. Each side gets each request once, and no gate applies.
pub fn compare(
    project: &Project,
    names: [&str; 2],
    mut options: RunOptions,
) -> Result<ComparisonReport> {
    let policy = Policy::load(project)?;
    let selection = Selection::of(project, &options)?;
    let files = &selection.files;
    files.iter().try_for_each(TestFile::check_syntax)?;
    let mut clear = |name| Side::clear(project, name, &mut options, &policy, &selection);
    let mut sides = [clear(names[0])?, clear(names[1])?];
    require_two_services(project, &sides)?;
    let drawn = Drawn::for_sides(files, sides.each_mut().map(|side| &mut side.variables));
    let rules = files.iter().map(|file| rules_for(project, &policy, file));
    let rules = rules.collect::<Result<Vec<_>>>()?;

    // With one redactor for both sides, equal hidden values get equal placeholders.
    let secrets = sides[1].variables.iter().map(|(name, value)| (name.into(), value.into()));
    let env = secrets.chain(project.env_variables().iter().cloned()).collect();
    let timeout = Duration::from_millis(policy.settings.timeout.get());
    let redaction = Rules { env, ..policy.redaction_rules() };
    let mut runner = Runner::new(project, &sides[0].variables, redaction, timeout)?;
    (runner.keeps_going, runner.keeps_exchanges) = (true, true);
    let old = sides[0].replay(project, &mut runner, files, &options.service)?;
    let new = sides[1].replay(project, &mut runner, files, &options.service)?;

    let mut report = ReportBuilder::new(&runner);
    for ((file, rules), outcomes) in files.iter().zip(&rules).zip(old.into_iter().zip(new)) {
        TestPair::new(file, &sides, outcomes.into(), &runner).compare(rules, &drawn, &mut report);
    }
    report.finish(&policy.project, names, files.len())
}

impl<'a> Side<'a> {
    fn clear(
        project: &Project,
        name: &'a str,
        options: &mut RunOptions,
        policy: &Policy,
        selection: &Selection,
    ) -> Result<Self> {
        options.environment = Some(name.into());
        let plan = Plan::new(project, options, policy, selection)?;
        plan.no_match().map_or(Ok(()), Err)?;
        let blocked = plan
            .tests
            .iter()
            .filter_map(|test| Some(format!("\n{}: {}", test.file.path, test.blocked_reason()?)));
        let blocked = String::from_iter(blocked);
        if !blocked.is_empty() {
            return Err(Diagnostic::new(
                format!("`{name}` is protected, so nothing was sent to either side:{blocked}"),
                "after reviewing a test, mark it `# entroping: safety=read-only`, `idempotent` or `teardown-backed`, or leave it out",
            ));
        }
        plan.require_variables()?;
        options.service.check(&plan.variables, plan.is_protected)?;
        Ok(Self { name, variables: plan.variables, is_protected: plan.is_protected })
    }

    /// An outcome for each file. It is an error if the service answers nothing.
    fn replay(
        &self,
        project: &Project,
        runner: &mut Runner,
        files: &[TestFile],
        service: &ServiceOptions,
    ) -> Result<Vec<Outcome>> {
        let (tests, name) = (count(files.len(), "test"), self.name);
        terminal::note(format_args!("Running {tests} with envs/{name}.env"));
        runner.use_variables(&self.variables);
        let service = Service::start(project, service, runner, &self.variables, self.is_protected)?;
        let jobs = Vec::from_iter(files.iter().map(|file| Job { file, gates: Vec::new() }));
        let (mut outcomes, mut progress) = (Vec::new(), Progress::new("Running", files.len()));
        while outcomes.len() < jobs.len() {
            let batch = Vec::from_iter(jobs[outcomes.len()..].iter().take(LARGEST_BATCH));
            outcomes.extend(service.run(&batch)?.into_iter().inspect(|_| progress.step()));
        }
        service.stop()?;
        let is_up = |outcome: &Outcome| {
            let mut statuses = outcome.exchanges.values().filter_map(|it| it.call.status);
            statuses.any(|status| !(502..=504).contains(&status))
        };
        if outcomes.iter().any(is_up) {
            return Ok(outcomes);
        }
        let reason = outcomes.iter().find_map(test::stop_reason);
        let reason = reason.map(|it| format!(":\n{it}")).unwrap_or_default();
        Err(Diagnostic::new(
            format!(
                "no request got a response from the service of `{name}`, so nothing was compared{reason}"
            ),
            format!("check that it is running, and `base_url` in envs/{name}.env"),
        ))
    }

    fn base_url(&self) -> &str {
        self.variables.iter().find(|(name, _)| *name == BASE_URL).map_or("", |(_, url)| url)
    }
}

/// A service that is compared with itself by mistake shows no difference.
fn require_two_services(project: &Project, [old, new]: &[Side<'_>; 2]) -> Result<()> {
    let written = |side: &Side<'_>| -> Result<_> {
        let file = EnvFile::load(project, side.name)?;
        Ok(file.iter().find(|(name, _)| *name == BASE_URL).map(|(_, url)| url.to_owned()))
    };
    let is_overridden = std::env::var_os(format!("HURL_VARIABLE_{BASE_URL}")).is_some();
    if is_overridden
        && (written(old)? != written(new)? || old.variables.iter().eq(new.variables.iter()))
    {
        return Err(Diagnostic::new(
            "HURL_VARIABLE_base_url overrides both env files, so both sides would be one service",
            "unset it, and give each env file its own `base_url`",
        ));
    }
    if old.variables.iter().eq(new.variables.iter()) {
        terminal::note(
            "warning: both sides have the same variables, so the service is compared with itself",
        );
    }
    Ok(())
}

/// The policy's rules, and then what `--verify` has learned about this test.
fn rules_for(project: &Project, policy: &Policy, file: &TestFile) -> Result<stability::Rules> {
    let mut rules = policy_rules(project, policy)?;
    rules.extend(
        learned::of_test(project, &file.path)?.into_iter().map(|it| (it, Ruling::Verified)),
    );
    Ok(rules)
}
