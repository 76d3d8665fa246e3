mod mocks;
mod summary;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::process::ExitCode;

use super::capture_filters::CaptureFilters;
use super::mock;
use super::service::ServiceArgs;
use crate::analysis::graph::Env;
use crate::analysis::sharing::Choices;
use crate::analysis::stability::{Rule, Ruling};
use crate::artifact::traffic::Workflow;
use crate::diagnostic::Result;
use crate::freeze::{
    Flows, Options, Outdated, Selected, Suite, Verification, learned, policy_rules,
};
use crate::hurl::TestFile;
use crate::mock::{Mock, Service, parse_header_name};
use crate::policy::{Policy, Settings};
use crate::project::{ChangeSet, EnvFile, Project, parse_name};
use crate::run::refused_responses;
use crate::service::ServiceOptions;
use crate::terminal::{self};
use crate::tie::TiedMocks;
use crate::traffic::selection::Selection;
use crate::traffic::{Filter, SessionChoice, Store, numbers};

/// A longer test would take a noticeable time to parse again.
const MOST_REQUESTS_JUDGED: usize = 2000;
const MOCKS_HELP: &str = "Also write the stubs of every dependency, and tie the test to them";

/// Turn a recording into a Hurl test, or into WireMock stubs for a dependency
#[derive(clap::Args)]
#[command(after_help = "Examples:
  entroping freeze --name checkout --golden
  entroping freeze --name checkout --golden --verify --env local
  entroping freeze --name shop --golden --split
  entroping freeze --name checkout --golden --mocks
  entroping freeze --name checkout --mock payments")]
#[command(group = clap::ArgGroup::new("replay").args(["reset", "service_timeout", "wiremock", "command"]).multiple(true).requires("verify"))]
#[command(group = clap::ArgGroup::new("stubs").args(["mock", "mocks"]))]
#[command(mut_arg("mocks", |mocks| mocks.help(MOCKS_HELP).help_heading(None)))]
#[command(mut_arg("wiremock", |wiremock| wiremock.requires("mocks").requires("command")))]
pub struct Args {
    /// Names the flow: the test is tests/generated/NAME.hurl
    #[arg(long, value_parser = parse_name)]
    name: String,
    /// Assert what each answer holds, and not only its status
    #[arg(long)]
    golden: bool,
    /// List each value that is not compared, with the reason
    #[arg(long, requires = "golden")]
    explain: bool,
    /// Write a test that passes again and again on a service that is not reset
    #[arg(long, conflicts_with = "mock")]
    repeatable: bool,
    /// Write a repeatable test for each marked part, or for each independent group of calls
    #[arg(long, conflicts_with = "mock")]
    split: bool,
    /// Write stubs for this dependency instead: a host, its first label, or NAME=HOST:PORT
    #[arg(long, value_name = "SERVICE")]
    mock: Option<Service>,
    /// Make every stub match this request header, even where one value was recorded (repeatable)
    #[arg(long, value_name = "NAME", requires = "stubs", value_parser = parse_header_name)]
    match_header: Vec<String>,
    /// Replay the new test once, writes included, and loosen the values that differ
    #[arg(long, requires = "env", conflicts_with_all = ["mock", "dry_run"])]
    verify: bool,
    /// The environment for --verify: envs/NAME.env
    #[arg(long, value_name = "NAME", requires = "verify", value_parser = parse_name)]
    env: Option<String>,
    /// A session's number, `latest` or `all`
    #[arg(long, value_name = "ID", default_value = "latest")]
    session: SessionChoice,
    /// Leave out these requests, by their numbers in `traffic show`, such as 5-8,12
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', value_parser = numbers::parse_range)]
    skip: Vec<RangeInclusive<u64>>,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace files that have been edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    filters: CaptureFilters,
    #[command(flatten)]
    service: ServiceArgs,
}

struct Freeze<'a> {
    project: &'a Project,
    args: &'a Args,
    policy: Option<Policy>,
    selected: &'a Selected,
    flows: &'a Flows<'a>,
    env: Env<'a>,
    mocks: Option<&'a TiedMocks>,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let store = Store::open(project)?;
    let sessions = args.session.resolve(&store)?;
    let recorded_env = sessions.last().and_then(|session| session.env.clone());
    let filter = Filter::from(args.filters.clone()).skipping(&args.skip, &sessions)?;
    let selection = Selection { store: &store, sessions, filter };
    if let Some(service) = &args.mock {
        let service = service.clone().matching(&args.match_header);
        let stubs = Mock::build(project, &selection, &service, &args.name)?;
        let done = if args.dry_run {
            mock::preview(project, &stubs)
        } else {
            mock::write(project, &stubs, args.force)
        };
        return done.map(|()| ExitCode::SUCCESS);
    }
    // The env file only adds to what the recording holds, so it may be gone by now.
    let has_file = |name: &&str| project.path(format!("envs/{name}.env")).exists();
    let env = recorded_env.as_deref().filter(has_file).map(|name| EnvFile::load(project, name));
    let env = env.transpose()?.unwrap_or_default();
    let env = recorded_env.as_ref().map(|_| Vec::from_iter(env.iter()));
    let (policy, selected) =
        (Policy::load_if_present(project)?, Selected::read(&selection, env.as_deref())?);
    let choices = policy.as_ref().map(|it| &it.values);
    let choices = choices.map(|it| Choices { unique: &it.unique, existing: &it.existing });
    let (choices, env) = (choices.unwrap_or_default(), env.as_deref());
    let flows = match (args.split, args.repeatable) {
        (true, _) => Flows::split(&selected, &choices, env, &selection.marks()?),
        (_, true) => Flows::repeatable(&selected, &choices),
        _ => Flows::AsRecorded(&selected.flow),
    };
    let tie =
        || TiedMocks::build(project, &selection, &selected, &flows, &args.name, &args.match_header);
    let mocks = args.service.mocks.then(tie).transpose()?;
    let mocks = mocks.as_ref();
    let freeze =
        Freeze { project, args: &args, policy, selected: &selected, flows: &flows, env, mocks };
    let code = freeze.run(args.env.as_deref().or(recorded_env.as_deref()));
    // The process is about to end, and a large flow takes longer to free than to write.
    std::mem::forget(flows);
    std::mem::forget(selected);
    code
}

impl<'a> Freeze<'a> {
    fn run(&self, environment: Option<&str>) -> Result<ExitCode> {
        let mut learned = learned::load(self.project, &self.args.name)?;
        let mut suite = self.suite(&learned)?;
        let outdated = suite.outdated(self.project);
        let mut changes = self.changes(&suite, &outdated)?;
        if self.args.dry_run {
            summary::preview(&suite, self.selected, self.args.golden);
            self.describe(("Would write", "Would remove"), &suite, &changes, &outdated);
            if let Err(block) = self.require_high_confidence() {
                terminal::note(format_args!("A real run would stop here.\n{}", block.render()));
            }
            return Ok(ExitCode::SUCCESS);
        }
        self.require_high_confidence()?;
        let prepare = |env| {
            let mut service = ServiceOptions::from(self.args.service.clone());
            // A service that is already running calls its real dependencies.
            service.mocks &= service.command.is_some();
            Verification::prepare(self.project, parsed(&suite)?, env, service)
        };
        let verification = self.args.env.as_deref().map(prepare).transpose()?;
        changes.apply(self.project)?;
        let sightings = verification.map(|it| it.run(&suite.plans)).transpose()?;
        let seen = sightings.iter().flatten().flat_map(|it| it.rules.difference(&learned));
        let new_rules = Vec::from_iter(BTreeSet::from_iter(seen.cloned()));
        if !new_rules.is_empty() {
            learned.extend(new_rules.iter().cloned());
            suite = self.suite(&learned)?;
            changes = self.changes(&suite, &outdated)?;
            learned::add(self.project, &self.args.name, &new_rules, &mut changes)?;
            changes.apply(self.project)?;
        }
        self.describe(("Wrote", "Removed"), &suite, &changes, &outdated);
        if let Some(sightings) = &sightings {
            let tests = parsed(&suite)?;
            let failures =
                sightings.iter().zip(&tests).flat_map(|(it, test)| it.remaining_failures(test));
            let failures = Vec::from_iter(failures);
            summary::verdict(&new_rules, &failures, self.args.split || self.args.repeatable);
            if !failures.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        self.warn_of_refusals(&suite)?;
        summary::next_step(
            self.project,
            &suite,
            environment.unwrap_or("local"),
            self.mocks.is_some(),
        );
        std::mem::forget(suite);
        Ok(ExitCode::SUCCESS)
    }

    fn require_high_confidence(&self) -> Result<()> {
        self.selected.approval.require_high_confidence()?;
        self.mocks.map_or(Ok(()), |mocks| mocks.approval.require_high_confidence())
    }

    fn describe(
        &self,
        verbs: (&str, &str),
        suite: &Suite<'_>,
        changes: &ChangeSet,
        outdated: &Outdated,
    ) {
        summary::files(verbs, suite, changes, outdated);
        self.mocks.inspect(|tied| mocks::describe(verbs, tied, self.selected));
        summary::describe(suite, self.selected, self.args.explain, self.mocks.is_some());
    }

    fn suite(&self, learned: &BTreeSet<Rule>) -> Result<Suite<'a>> {
        let rules = self.policy.as_ref().map(|policy| policy_rules(self.project, policy));
        let mut rules = rules.transpose()?.unwrap_or_default();
        rules.extend(learned.iter().map(|rule| (rule.clone(), Ruling::Verified)));
        let timeout =
            self.policy.as_ref().map_or(Settings::default().timeout, |it| it.settings.timeout);
        let (name, golden, timeout_ms) = (&self.args.name, self.args.golden, timeout.get());
        let ties = self.mocks.map_or(&[][..], |mocks| &mocks.ties);
        Suite::new(self.flows, &Options { name, env: self.env, rules, golden, timeout_ms, ties })
    }

    fn warn_of_refusals(&self, suite: &Suite<'_>) -> Result<()> {
        let requests: usize = suite.plans.iter().map(|plan| plan.flow.steps.len()).sum();
        let Some(policy) = self.policy.as_ref().filter(|_| requests <= MOST_REQUESTS_JUDGED) else {
            return Ok(());
        };
        let mut refused = Vec::new();
        for (plan, test) in suite.plans.iter().zip(parsed(suite)?) {
            let exchanges = Vec::from_iter(plan.flow.steps.iter().map(|step| &step.exchange));
            // Without Hurl there is no verdict to give yet, and `run` will say how to get it.
            refused.extend(
                refused_responses(self.project, policy, &test, &exchanges).unwrap_or_default(),
            );
        }
        summary::refusals(&refused);
        Ok(())
    }

    fn changes(&self, suite: &Suite<'_>, outdated: &Outdated) -> Result<ChangeSet> {
        let (name, mut changes) = (&self.args.name, ChangeSet::default());
        changes.force(self.args.force);
        suite.write_tests(&mut changes);
        outdated.removed.iter().for_each(|path| changes.remove(path));
        self.selected.approval.write(
            Workflow::FreezeHurl,
            name,
            &format!("freeze-{name}"),
            &mut changes,
        );
        suite.write_companions(self.project, &mut changes);
        if let Some(mocks) = self.mocks {
            mocks.write(&mut changes, self.args.force || self.args.dry_run)?;
        }
        Ok(changes)
    }
}

fn parsed(suite: &Suite<'_>) -> Result<Vec<TestFile>> {
    suite
        .each()
        .map(|(plan, test)| {
            TestFile::parse(&plan.path(), String::from_utf8_lossy(&test.text).into())
        })
        .collect()
}
