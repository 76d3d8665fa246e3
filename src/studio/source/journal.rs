//! Following the event log of a run in another terminal.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};

use serde::Deserialize;

use crate::artifact::events::EVENTS_PATH;
use crate::artifact::run::TestRow;
use crate::project::{Project, Stamp};

#[derive(Clone, Default)]
pub enum Progress {
    /// No run has been made, or the last one left a report.
    #[default]
    Idle,
    Running(LiveRun),
    /// Why the last run left no report.
    Abandoned(String),
}

#[derive(Clone, Default)]
pub struct LiveRun {
    pub environment: String,
    pub selected: usize,
    pub finished: Vec<TestRow>,
}

#[derive(Default)]
pub struct Journal {
    stamp: Option<Stamp>,
    /// Each run writes the same file anew, and starts it with the time.
    first_line: Vec<u8>,
    offset: u64,
    progress: Progress,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Line {
    RunStarted {
        environment: String,
    },
    TestSelected {},
    TestResult(Box<TestRow>),
    #[serde(alias = "selection_no_match")]
    RunError {
        message: String,
    },
    RunCompleted {},
}

impl Journal {
    /// `None` if nothing has changed.
    pub fn look(&mut self, project: &Project) -> Option<Progress> {
        let stamp = Stamp::of(project, EVENTS_PATH);
        let has_changed = std::mem::replace(&mut self.stamp, stamp) != stamp;
        if !has_changed && !matches!(self.progress, Progress::Running(_)) {
            return None;
        }
        if File::open(project.path(EVENTS_PATH)).and_then(|file| self.catch_up(&file)).is_err() {
            *self = Self { stamp, ..Self::default() };
        }
        let has_ended = !matches!(self.progress, Progress::Running(_));
        (has_changed || has_ended).then(|| self.progress.clone())
    }

    fn catch_up(&mut self, file: &File) -> io::Result<()> {
        self.read(file)?;
        if matches!(self.progress, Progress::Running(_)) && !is_held(file) {
            // It may have ended since that read.
            self.read(file)?;
            if matches!(self.progress, Progress::Running(_)) {
                self.progress = Progress::Abandoned("it was killed".into());
            }
        }
        Ok(())
    }

    fn read(&mut self, file: &File) -> io::Result<()> {
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        reader.rewind()?;
        reader.read_until(b'\n', &mut line)?;
        if line != self.first_line {
            *self = Self { stamp: self.stamp, first_line: line.clone(), ..Self::default() };
        }
        reader.seek(SeekFrom::Start(self.offset))?;
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Ok(());
            }
            self.offset += line.len() as u64;
            // The other events say nothing that is shown.
            if let Ok(line) = serde_json::from_slice(&line) {
                self.note(line);
            }
        }
    }

    fn note(&mut self, line: Line) {
        match (line, &mut self.progress) {
            (Line::RunStarted { environment }, progress) => {
                *progress = Progress::Running(LiveRun { environment, ..LiveRun::default() });
            }
            (Line::TestSelected {}, Progress::Running(run)) => run.selected += 1,
            (Line::TestResult(row), Progress::Running(run)) => run.finished.push(*row),
            (Line::RunError { message }, progress) => *progress = Progress::Abandoned(message),
            (Line::RunCompleted {}, progress @ Progress::Running(_)) => *progress = Progress::Idle,
            _ => {}
        }
    }
}

/// A run locks its log for as long as it lives. This is asked only of an unfinished log, and the
/// lock is let go at once, so that it keeps no new run out.
fn is_held(file: &File) -> bool {
    match file.try_lock_shared() {
        Ok(()) => file.unlock().is_err(),
        Err(TryLockError::WouldBlock | TryLockError::Error(_)) => true,
    }
}
