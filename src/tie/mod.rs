//! `freeze --mocks`: gives each test the stubs for the calls that its requests led to.

mod causes;
mod files;
mod staleness;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use indexmap::IndexSet;

use self::causes::{Cause, Causes, Outgoing, moment};
use self::files::Additions;
use crate::analysis::effect::Effect;
use crate::analysis::flow::{Flow, Step};
use crate::analysis::sharing::Sharing;
use crate::approval::Approval;
use crate::artifact::traffic::Workflow;
use crate::diagnostic::{Diagnostic, Result};
use crate::freeze::{Flows, Selected};
use crate::mock::{Mock, Service};
use crate::project::{ChangeSet, Project};
use crate::stubs::{self, StoredStub, Tie};
use crate::traffic::selection::Selection;
use crate::traffic::{Filter, Route};

#[derive(Default)]
pub struct TiedMocks {
    /// One for each test.
    pub ties: Vec<Tie>,
    pub stubs: Vec<StoredStub>,
    pub approval: Approval,
    /// Routes whose recorded body was not stored.
    pub bodiless: BTreeSet<Route>,
    /// Calls that got no response or became a WebSocket.
    pub unanswered: usize,
    recording: String,
    match_headers: Vec<String>,
    earlier: Vec<StoredStub>,
    clock_us: i64,
}

/// The calls that become the stubs of one flow.
struct Batch<'a> {
    flow: String,
    /// Each with the request that led to it.
    calls: Vec<(&'a Outgoing, Option<&'a Step>)>,
    /// The numbers of the test's requests, which show where the values in the calls came from.
    requests: Vec<u64>,
    sharing: Option<&'a Sharing>,
}

impl TiedMocks {
    pub fn build(
        project: &Project,
        selection: &Selection<'_>,
        selected: &Selected,
        flows: &Flows<'_>,
        name: &str,
        match_headers: &[String],
    ) -> Result<Self> {
        let [session] = &selection.sessions[..] else {
            return Err(Diagnostic::usage(
                "--mocks takes one session, since it ties calls to requests by their times",
                "choose one with --session NUMBER; `entroping traffic list` lists them",
            ));
        };
        let (causes, recording) =
            (Causes::find(selection, session, &selected.flow)?, name.to_ascii_lowercase());
        let calls = || causes.calls.iter().map(|call| &call.recorded.step);
        if let Some(name) = match_headers.iter().find(|name| !calls().any(|it| sends(it, name))) {
            return Err(Diagnostic::new(
                format!("no call to a dependency sent the header `{name}`"),
                "check the spelling after --match-header; `entroping traffic show NUMBER` lists a call's headers",
            ));
        }
        let mut mocks = Self {
            earlier: files::earlier_stubs(project, &recording),
            clock_us: selected.flow.steps[0].clock_us(),
            unanswered: causes.unanswered,
            recording: recording.clone(),
            match_headers: match_headers.into(),
            ..Self::default()
        };
        let (mut by_request, mut background) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for call in &causes.calls {
            match call.cause {
                Cause::Request { moment, .. } => by_request.entry(moment).or_default().push(call),
                Cause::LeftOut if Effect::of(&call.recorded.step).is_write() => continue,
                _ => background.push((call, None)),
            }
            mocks.approval.add(&call.recorded.step.exchange);
        }
        let whole = Tie { recording, ..Tie::default() };
        let batch = Batch {
            flow: whole.background_flow(),
            calls: background,
            requests: Vec::new(),
            sharing: None,
        };
        let background_hosts = mocks.add(project, selection, &batch)?;

        let numbers = HashMap::<_, _>::from_iter(
            causes.requests.iter().map(|it| (moment(&it.step), it.number)),
        );
        for (part, Flow { steps, sharing, .. }) in flows.each() {
            let mut tie = Tie { part: part.map(str::to_ascii_lowercase), ..whole.clone() };
            let calls = steps.iter().flat_map(|step| {
                by_request
                    .get(&moment(step))
                    .into_iter()
                    .flatten()
                    .map(move |call| (*call, Some(step)))
            });
            let requests =
                steps.iter().filter_map(|step| numbers.get(&moment(step)).copied()).collect();
            let batch = Batch {
                flow: tie.flow(),
                calls: calls.collect(),
                requests,
                sharing: sharing.as_deref(),
            };
            tie.hosts =
                mocks.add(project, selection, &batch)?.union(&background_hosts).cloned().collect();
            tie.wait_ms = batch.wait_ms();
            mocks.ties.push(tie);
        }
        Ok(mocks)
    }

    /// Adds the stubs, their manifest, and the removal of those that are no longer needed.
    pub fn write(&self, changes: &mut ChangeSet, force: bool) -> Result<()> {
        for stub in self.stale() {
            if !force {
                files::require_untouched(stub)?;
            }
            changes.remove(&stub.path);
        }
        let mut own = ChangeSet::default();
        for stub in &self.stubs {
            files::write(stub, changes);
            files::write(stub, &mut own);
        }
        let stem = format!("freeze-{}-mocks", self.recording);
        let manifest =
            self.approval.write(Workflow::FreezeWiremock, &self.recording, &stem, &mut own);
        own.files()
            .filter(|(path, _)| *path == manifest)
            .for_each(|(path, text)| changes.write(path, text));
        Ok(())
    }

    pub fn stale(&self) -> impl Iterator<Item = &StoredStub> {
        let current = BTreeSet::from_iter(self.stubs.iter().map(|stub| &stub.path));
        self.earlier.iter().filter(move |stub| !current.contains(&stub.path))
    }

    /// By each dependency's directory, what differs from the stubs on disk. Empty on a first freeze.
    pub fn changes_since_last_freeze(&self) -> BTreeMap<String, IndexSet<String>> {
        match self.earlier.is_empty() {
            true => BTreeMap::new(),
            false => staleness::changes(&self.earlier, &self.stubs, self.clock_us),
        }
    }

    /// Makes a mock of each host that the batch has, and returns those hosts.
    fn add(
        &mut self,
        project: &Project,
        whole: &Selection<'_>,
        batch: &Batch<'_>,
    ) -> Result<BTreeSet<String>> {
        let mut hosts = BTreeMap::new();
        for (Outgoing { recorded, cause }, during) in &batch.calls {
            let blank = || Additions {
                recording: &self.recording,
                routes: HashMap::new(),
                sharing: batch.sharing,
            };
            let additions = hosts
                .entry(recorded.step.address().host.to_ascii_lowercase())
                .or_insert_with(blank);
            additions.note(&recorded.step, *during, *cause == Cause::Unprompted);
        }
        let numbers = batch.calls.iter().map(|(call, _)| call.recorded.number);
        let filter = Filter {
            skip: all_but(numbers.chain(batch.requests.iter().copied()).collect()),
            ..Filter::default()
        };
        let selection = Selection { store: whole.store, sessions: whole.sessions.clone(), filter };
        for (host, additions) in &hosts {
            let service = format!("{}={host}", stubs::directory_name(host)).parse::<Service>();
            let service = service.map_err(|_| {
                Diagnostic::new(
                    format!("`{host}` cannot name a mock's directory"),
                    "leave it out with --exclude-host",
                )
            })?;
            let calls = batch.calls.iter().map(|(call, _)| &call.recorded.step);
            let calls = calls.filter(|call| call.address().is_at(host));
            let mut headers = self.match_headers.clone();
            headers.retain(|name| calls.clone().any(|call| sends(call, name)));
            let service = service.matching(&headers).requiring_credentials();
            let mut mock = Mock::build(project, &selection, &service, &batch.flow)?;
            let changes = mock.changes(project, true)?;
            let mappings = changes.files().filter(|(path, _)| path.starts_with(&mock.root));
            self.stubs.extend(additions.apply(mappings));
            self.bodiless.append(&mut mock.bodiless);
        }
        Ok(hosts.into_keys().collect())
    }
}

impl Batch<'_> {
    /// Twice the longest lag, so that a run also sees the call if it is made a second time.
    fn wait_ms(&self) -> u64 {
        let lags = self.calls.iter().map(|(call, _)| match call.cause {
            Cause::Request { lag_us, .. } => lag_us as u64,
            _ => 0,
        });
        (2 * lags.max().unwrap_or_default() / 1000).next_multiple_of(50)
    }
}

fn sends(call: &Step, header: &str) -> bool {
    call.request().headers.get(header).is_some()
}

fn all_but(kept: BTreeSet<u64>) -> Vec<RangeInclusive<u64>> {
    let starts = [0].into_iter().chain(kept.iter().map(|number| number + 1));
    let gaps = starts.zip(kept.iter().copied().chain([u64::MAX]));
    gaps.filter(|(start, end)| start < end).map(|(start, end)| start..=end - 1).collect()
}
