//! All that Studio knows of a project, and the threads that keep it current.

pub mod journal;
pub mod setup;
pub mod traffic;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use self::journal::{Journal, Progress};
use self::setup::Setup;
use self::traffic::{Recorded, Tallies};
use crate::artifact::run::{LATEST_RUN_PATH, RunReport, TestRow};
use crate::artifact::{self};
use crate::diagnostic::Result;
use crate::project::{Project, Stamp};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// After a costly look, so that Studio takes little from the `watch` or `run` that it follows.
const REST_PER_WORK: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct State {
    /// From `--env`.
    pub env: Option<String>,
    pub setup: Option<Setup>,
    pub run: Loaded<RunReport>,
    pub progress: Progress,
    /// Oldest first.
    pub traffic: Loaded<Vec<Arc<Recorded>>>,
}

#[derive(Default, PartialEq, Clone)]
pub enum Loaded<T> {
    #[default]
    Pending,
    Absent,
    Broken(String),
    Ready(T),
}

pub enum Update {
    Setup(Setup),
    Run(Option<Loaded<RunReport>>, Option<Progress>),
    Traffic(Loaded<Vec<Arc<Recorded>>>),
}

/// A thread for each source, so that a large one holds up no other. They end when `send` refuses.
pub fn follow(
    project: &Project,
    env: Option<String>,
    send: impl Fn(Update) -> bool + Clone + Send + 'static,
) -> [JoinHandle<()>; 3] {
    let (mut setup, mut run_stamp) = (None, None);
    let (mut journal, mut tallies) = (Journal::default(), Tallies::default());
    [
        poll(project, send.clone(), move |project| {
            let now = Setup::read(project, env.as_deref());
            (setup.replace(now.clone()).as_ref() != Some(&now)).then_some(Update::Setup(now))
        }),
        poll(project, send.clone(), move |project| {
            // In this order, a run that is seen to have ended comes with its report.
            let progress = journal.look(project);
            let stamp = Stamp::of(project, LATEST_RUN_PATH);
            let report = (run_stamp.replace(stamp) != Some(stamp))
                .then(|| artifact::load_if_present(project, LATEST_RUN_PATH).into());
            (progress.is_some() || report.is_some()).then_some(Update::Run(report, progress))
        }),
        poll(project, send, move |project| tallies.look(project).map(Update::Traffic)),
    ]
}

fn poll(
    project: &Project,
    send: impl Fn(Update) -> bool + Send + 'static,
    mut look: impl FnMut(&Project) -> Option<Update> + Send + 'static,
) -> JoinHandle<()> {
    let project = project.clone();
    thread::spawn(move || {
        let mut started = Instant::now();
        while look(&project).is_none_or(&send) {
            thread::sleep((started.elapsed() * REST_PER_WORK).clamp(BETWEEN_LOOKS, LONGEST_REST));
            started = Instant::now();
        }
    })
}

impl State {
    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Setup(setup) => self.setup = Some(setup),
            Update::Traffic(traffic) => self.traffic = traffic,
            Update::Run(report, progress) => {
                report.into_iter().for_each(|report| self.run = report);
                progress.into_iter().for_each(|progress| self.progress = progress);
            }
        }
    }

    pub fn is_loading(&self) -> bool {
        self.setup.is_none()
            || matches!(self.run, Loaded::Pending)
            || matches!(self.traffic, Loaded::Pending)
    }

    /// What has finished of the run that is going on, or else the latest run.
    pub fn tests(&self) -> &[TestRow] {
        match (&self.progress, &self.run) {
            (Progress::Running(run), _) => &run.finished,
            (_, Loaded::Ready(report)) => &report.tests,
            _ => &[],
        }
    }
}

impl<T> Loaded<T> {
    pub fn ready(&self) -> Option<&T> {
        if let Self::Ready(value) = self { Some(value) } else { None }
    }
}

impl<T> From<Result<Option<T>>> for Loaded<T> {
    fn from(result: Result<Option<T>>) -> Self {
        match result {
            Ok(value) => value.map_or(Self::Absent, Self::Ready),
            Err(problem) => Self::Broken(problem.to_string()),
        }
    }
}
