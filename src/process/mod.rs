//! Child processes that cannot outlive their owner.

mod descendants;
pub mod git;
mod logged;
mod tail;

use std::env;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

pub use descendants::Descendants;
pub use logged::Logged;
#[cfg(unix)]
use nix::sys::signal::Signal;
pub use tail::collect_tail;

use crate::diagnostic::{Diagnostic, Result};

/// The pause between two looks at something that is awaited.
pub const POLL: Duration = Duration::from_millis(10);

/// How long a command has to shut down.
const GRACE: Duration = Duration::from_secs(5);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C and SIGTERM only set [`is_interrupted`], so that the caller can clean up.
pub fn catch_interrupts() -> Result<()> {
    // Catching it under `nohup` would undo what `nohup` is for.
    #[cfg(unix)]
    let hang_up = io::IsTerminal::is_terminal(&io::stderr()).then_some(signal_hook::consts::SIGHUP);
    #[cfg(not(unix))]
    let hang_up = None;
    for signal in signal_hook::consts::TERM_SIGNALS.iter().copied().chain(hang_up) {
        signal_hook::flag::register(signal, INTERRUPTED.clone())
            .map_err(|error| Diagnostic::io("catch", "signals", &error))?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Returns false if `limit` passes first.
pub fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let since = Instant::now();
    while !is_done() {
        if since.elapsed() >= limit {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// For the command that the user gave after `--`.
pub fn cannot_run(program: &OsStr, error: &io::Error) -> Diagnostic {
    Diagnostic::new(
        format!("cannot run `{}`: {error}", program.display()),
        "check the command after `--`; for a pipeline, use `-- sh -c '…'`",
    )
}

/// Where `PATH` finds a program.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(&name))
        .find(|path| is_program(path))
}

/// A shell passes over a file that may not be run.
fn is_program(path: &Path) -> bool {
    #[cfg(unix)]
    let may_run = |file: &Metadata| std::os::unix::fs::MetadataExt::mode(file) & 0o111 != 0;
    #[cfg(not(unix))]
    let may_run = |_: &Metadata| true;
    path.metadata().is_ok_and(|file| file.is_file() && may_run(&file))
}

/// A child with whatever it starts, since a program on `PATH` is often a wrapper script.
/// Dropping it ends them all.
pub struct Group {
    child: Child,
    has_ended: bool,
}

impl Group {
    /// With its standard output and standard error.
    pub fn spawn(
        command: &mut Command,
    ) -> io::Result<(Self, impl Read + Send + use<>, impl Read + Send + use<>)> {
        let mut group = Self::start(
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        )?;
        let pipes = group.child.stdout.take().zip(group.child.stderr.take());
        let (stdout, stderr) = pipes.expect("both were piped above");
        Ok((group, stdout, stderr))
    }

    fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Ok(Self { child: command.spawn()?, has_ended: false })
    }

    /// The exit code, or `None` after a signal.
    pub fn wait(&mut self) -> Option<i32> {
        self.has_ended = true;
        self.child.wait().ok()?.code()
    }

    pub fn kill(&mut self) {
        // Once it has been waited for, its id may belong to another process.
        if !self.has_ended {
            self.kill_members();
        }
    }

    fn try_wait(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().ok().flatten();
        self.has_ended |= status.is_some();
        status
    }

    /// Also after the child itself has ended: a group's id is not given out while it has members.
    fn kill_members(&mut self) {
        #[cfg(unix)]
        self.signal(Some(Signal::SIGKILL));
        let _ = self.child.kill();
        self.wait();
    }
}

#[cfg(unix)]
impl Group {
    /// Returns whether any process was asked to end.
    fn terminate(&self) -> bool {
        self.signal(Some(Signal::SIGTERM))
    }

    fn has_members(&self) -> bool {
        self.signal(None)
    }

    fn signal(&self, signal: Option<Signal>) -> bool {
        let group = nix::unistd::Pid::from_raw(self.child.id().cast_signed());
        nix::sys::signal::killpg(group, signal).is_ok()
    }
}

/// There are no groups and no polite signal here.
#[cfg(not(unix))]
impl Group {
    fn terminate(&self) -> bool {
        false
    }

    fn has_members(&self) -> bool {
        false
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
