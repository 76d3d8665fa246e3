//! One Hurl process for many files, since starting it is most of what a short test costs.
//!
//! Hurl runs its files in turn, reads each just before running it, and prints a line after it.
//! It cannot be told to stop between files, and killing it races with the next file's request.
//! So a batch that grows slow *withdraws* its remaining files by making them unparsable. Hurl
//! then stops by itself, and a later kill for a timeout cannot catch another test half sent.

use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::output::FileResult;
use crate::process::{self, Group};

/// Keeps progress live, and hands a slow batch's files to idle workers.
const WITHDRAW_AFTER: Duration = Duration::from_secs(1);
const INTERRUPT_POLL: Duration = Duration::from_millis(50);
/// Only errors are wanted from standard error, but Hurl's `verbose` option writes there too.
const STDERR_BYTES: usize = 8 << 20;
const PARSE_ERROR: i32 = 2;

pub enum Ending {
    Reported(FileResult),
    TimedOut,
    /// The installed Hurl cannot parse it.
    Rejected,
    /// Hurl ended without a result, perhaps after sending requests.
    Lost,
}

pub struct Batch {
    /// For the first file and some that follow it. The others were not started.
    pub endings: Vec<Ending>,
    pub stderr: String,
}

/// Fails with [`io::ErrorKind::Interrupted`] after Ctrl-C.
pub fn run(mut command: Command, paths: &[String], timeout: Duration) -> io::Result<Batch> {
    let started = Instant::now();
    let (mut hurl, stdout, stderr) = Group::spawn(command.args(paths))?;
    let stderr = process::collect_tail(stderr, STDERR_BYTES);
    let lines = read_lines(stdout);

    let mut endings = Vec::new();
    let mut file_started = started;
    let mut withdrawal: Option<(usize, Duration)> = None;
    let mut reported = Duration::ZERO;
    let timed_out = loop {
        if process::is_interrupted() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if withdrawal.is_none() && started.elapsed() >= WITHDRAW_AFTER.min(timeout / 2) {
            paths.iter().skip(endings.len() + 1).try_for_each(|path| withdraw(path))?;
            withdrawal = Some((endings.len() + 1, started.elapsed()));
        }
        match lines.recv_timeout(INTERRUPT_POLL.min(timeout / 4)) {
            Ok(line) => {
                if let Some(result) = parse(&line, paths.len() == 1) {
                    let time = Duration::from_millis(result.time);
                    endings.push(if time > timeout {
                        Ending::TimedOut
                    } else {
                        Ending::Reported(result)
                    });
                    (file_started, reported) = (Instant::now(), reported + time);
                }
                // Only a file that runs alone can print anything else, and its result comes last.
                if paths.len() == 1 && endings.len() > 1 {
                    endings.remove(0);
                }
            }
            Err(RecvTimeoutError::Disconnected) => break false,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if withdrawal.is_some() && file_started.elapsed() >= timeout {
            break true;
        }
    };

    let is_withdrawn = |index| withdrawal.is_some_and(|(first, _)| index >= first);
    if timed_out {
        hurl.kill();
    }
    let code = hurl.wait();
    if paths.len() == 1 && code != Some(0) {
        // What looked like a pass was a response body that the test printed.
        endings.retain(|ending| !matches!(ending, Ending::Reported(result) if result.success));
    }
    if timed_out {
        let late: Vec<_> = lines.iter().filter_map(|line| parse(&line, false)).collect();
        let ended = reported + Duration::from_millis(late.iter().map(|result| result.time).sum());
        let next_may_have_run = !late.is_empty() && withdrawal.is_some_and(|(_, at)| ended <= at);
        endings.push(Ending::TimedOut);
        endings.extend(late.into_iter().skip(1).map(Ending::Reported));
        endings.extend(next_may_have_run.then_some(Ending::Lost));
    } else if code != Some(PARSE_ERROR) {
        endings.push(Ending::Lost);
    } else if !is_withdrawn(endings.len()) {
        endings.push(Ending::Rejected);
    }
    endings.truncate(paths.len());
    Ok(Batch { endings, stderr: stderr.join().unwrap_or_default() })
}

fn read_lines(pipe: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::with_capacity(64 << 10, pipe).split(b'\n');
        lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}

/// One byte, so that Hurl reads either the test or a syntax error and never a shorter test.
fn withdraw(path: &str) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.write_all(b"!")
}

/// With `output: -`, a response body stands in front of the result.
fn parse(line: &[u8], may_follow_a_body: bool) -> Option<FileResult> {
    let starts = (0..line.len()).filter(|&at| at == 0 || line[at..].starts_with(b"{\"cookies\":"));
    starts
        .take(if may_follow_a_body { usize::MAX } else { 1 })
        .find_map(|at| serde_json::from_slice(&line[at..]).ok())
}
