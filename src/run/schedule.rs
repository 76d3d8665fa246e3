//! Hands batches of tests to workers, retries what the policy allows, and stops on request.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;

use crate::artifact::run::Status;
use crate::diagnostic::Result;
use crate::hurl::{Job, Outcome, Runner};

/// Past this, starting Hurl is a negligible share of a batch. It also bounds what Hurl holds.
const LARGEST_BATCH: usize = 256;

pub struct Limits {
    pub workers: usize,
    pub retries: usize,
    pub fail_fast: bool,
}

/// Calls `finished` with a job's index and all its attempts, as each job ends.
pub fn run(
    runner: &Runner,
    jobs: &[Job<'_>],
    limits: &Limits,
    mut finished: impl FnMut(usize, Vec<Outcome>) -> Result<()>,
) -> Result<()> {
    let mut waiting: BTreeSet<usize> = (0..jobs.len()).collect();
    let mut attempts: Vec<Vec<Outcome>> = jobs.iter().map(|_| Vec::new()).collect();
    // Hurl cannot stop a batch at its first failure.
    let largest =
        if limits.fail_fast { 1 } else { jobs.len().div_ceil(limits.workers).min(LARGEST_BATCH) };
    let (mut batch_size, mut running, mut has_failed) = (largest, 0, false);
    let (sender, results) = mpsc::channel();
    let mut error = None;
    thread::scope(|workers| {
        loop {
            while running < limits.workers && !waiting.is_empty() && error.is_none() {
                let batch: Vec<_> = (0..batch_size).map_while(|_| waiting.pop_first()).collect();
                let sender = sender.clone();
                running += 1;
                workers.spawn(move || {
                    let outcomes =
                        runner.run(&batch.iter().map(|&index| &jobs[index]).collect::<Vec<_>>());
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
            waiting.extend(&batch[outcomes.len()..]);
            for (index, outcome) in batch.into_iter().zip(outcomes) {
                let passed = outcome.status == Status::Passed;
                let may_retry =
                    !passed && outcome.was_sent && attempts[index].len() < limits.retries;
                attempts[index].push(outcome);
                if may_retry {
                    waiting.insert(index);
                    continue;
                }
                has_failed |= !passed;
                if let Err(failure) = finished(index, std::mem::take(&mut attempts[index])) {
                    error = Some(failure);
                }
            }
            if limits.fail_fast && has_failed {
                waiting.retain(|&index| !attempts[index].is_empty());
            }
        }
    });
    error.map_or(Ok(()), Err)
}
