//! Hands batches of tests to workers, retries what the policy allows, and stops on request.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::{panic, thread};

use crate::artifact::run::Status;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::Outcome;

/// Past this, starting Hurl is a negligible share of a batch. It also bounds what Hurl holds.
const LARGEST_BATCH: usize = 512;

pub struct Limits {
    pub workers: usize,
    pub retries: usize,
    pub fail_fast: bool,
}

/// `execute` runs the first jobs of a batch. Calls `finished` with a job's index and all its attempts, as each job ends.
///
/// There is a stage for each job. A stage starts when all lower ones have ended.
pub fn run(
    stages: &[u8],
    limits: &Limits,
    execute: impl Fn(&[usize]) -> Result<Vec<Outcome>> + Sync,
    mut finished: impl FnMut(usize, Vec<Outcome>) -> Result<()>,
) -> Result<()> {
    let jobs = stages.len();
    let mut waiting: BTreeSet<(u8, usize)> = stages.iter().copied().zip(0..).collect();
    let mut stage = 0;
    let mut attempts: Vec<Vec<Outcome>> = (0..jobs).map(|_| Vec::new()).collect();
    // Hurl cannot stop a batch at its first failure.
    let largest =
        if limits.fail_fast { 1 } else { jobs.div_ceil(limits.workers).min(LARGEST_BATCH) };
    let (mut batch_size, mut running, mut has_failed) = (largest, 0, false);
    let (sender, results) = mpsc::channel();
    let mut error = None;
    // A worker that panicked without an answer would be waited for without end.
    let execute = &|batch: &[usize]| {
        panic::catch_unwind(panic::AssertUnwindSafe(|| execute(batch))).unwrap_or_else(|_| {
            let next_step = "this is a bug in Entroping; report it with the message above";
            Err(Diagnostic::new("a worker crashed, so the run has no result", next_step))
        })
    };
    thread::scope(|workers| {
        loop {
            while let Some(&(next, _)) = waiting.first()
                && (running == 0 || (next == stage && running < limits.workers))
                && error.is_none()
            {
                stage = next;
                let batch = waiting.extract_if(..(stage, usize::MAX), |_| true).take(batch_size);
                let batch: Vec<_> = batch.map(|(_, index)| index).collect();
                let sender = sender.clone();
                running += 1;
                workers.spawn(move || {
                    let outcomes = execute(&batch);
                    sender.send((batch, outcomes))
                });
            }
            let Some((batch, outcomes)) = (running > 0).then(|| results.recv().ok()).flatten()
            else {
                break;
            };
            running -= 1;
            let Ok(outcomes) = outcomes.map_err(|failure| error = Some(failure)) else { continue };
            // Slow tests get small batches, so that the workers end together.
            batch_size = (outcomes.len() * 4).clamp(1, largest);
            waiting.extend(batch[outcomes.len()..].iter().map(|&index| (stage, index)));
            for (index, outcome) in batch.into_iter().zip(outcomes) {
                let passed = outcome.status == Status::Passed;
                let may_retry =
                    !passed && outcome.was_sent && attempts[index].len() < limits.retries;
                attempts[index].push(outcome);
                if may_retry {
                    waiting.insert((stage, index));
                    continue;
                }
                has_failed |= !passed;
                if let Err(failure) = finished(index, std::mem::take(&mut attempts[index])) {
                    error = Some(failure);
                }
            }
            if limits.fail_fast && has_failed {
                waiting.retain(|&(_, index)| !attempts[index].is_empty());
            }
        }
    });
    // After an error, a job that was waiting for a retry keeps the attempts that it had.
    for (index, made) in attempts.into_iter().enumerate().filter(|(_, made)| !made.is_empty()) {
        finished(index, made)?;
    }
    error.map_or(Ok(()), Err)
}

#[test]
fn a_panic_in_a_worker_ends_the_run() {
    let limits = Limits { workers: 2, retries: 1, fail_fast: false };
    let error = run(&[0; 5], &limits, |_| panic!("in a worker"), |_, _| Ok(())).unwrap_err();
    assert!(error.to_string().contains("a worker crashed"));
}
