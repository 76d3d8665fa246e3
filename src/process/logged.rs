//! A user's command that runs beside ours, with the end of its output kept in memory.

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::tail::Tail;
use super::{GRACE, Group, wait_until};

const OUTPUT_BYTES: usize = 16 << 10;
/// For what is left once the command has ended. A process that no one has waited for still counts
/// as a member of its group, so this wait may be in vain.
const STRAGGLERS: Duration = Duration::from_secs(1);
/// Output may still be in the pipe when the command ends.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

pub struct Logged {
    group: Group,
    output: SharedTail,
    reader: JoinHandle<io::Result<u64>>,
}

#[derive(Clone)]
struct SharedTail(Arc<Mutex<Tail>>);

impl Logged {
    /// Standard output and standard error share one pipe, which keeps their order.
    pub fn spawn(mut command: Command, stdin: Stdio) -> io::Result<Self> {
        let (mut pipe, writer) = io::pipe()?;
        let group = Group::start(command.stdin(stdin).stdout(writer.try_clone()?).stderr(writer))?;
        let output = SharedTail(Arc::new(Mutex::new(Tail::new(OUTPUT_BYTES))));
        let mut sink = output.clone();
        Ok(Self { group, output, reader: thread::spawn(move || io::copy(&mut pipe, &mut sink)) })
    }

    /// `None` while the command itself is running.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.group.try_wait()
    }

    /// Whether the command, or something that it started, can still write.
    pub fn has_open_output(&self) -> bool {
        !self.reader.is_finished()
    }

    /// The last whole lines. They are not redacted.
    pub fn output(&self) -> String {
        wait_until(LAST_OUTPUT, || !self.has_open_output());
        self.output.0.lock().unwrap_or_else(PoisonError::into_inner).whole_lines()
    }

    /// Asks the command and all that it started to end, and kills what does not.
    pub fn stop(&mut self) {
        if self.group.terminate() {
            wait_until(GRACE, || self.exit_status().is_some() && !self.has_open_output());
            wait_until(STRAGGLERS, || !self.group.has_members());
        }
        self.group.kill_members();
    }
}

impl Write for SharedTail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
