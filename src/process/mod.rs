//! Child processes that cannot outlive their owner.

pub mod git;

use std::env;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use crate::diagnostic::{Diagnostic, Result};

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
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let (stdout, stderr) = pipes.expect("both were piped above");
        Ok((Self { child, has_ended: false }, stdout, stderr))
    }

    /// The exit code, or `None` after a signal.
    pub fn wait(&mut self) -> Option<i32> {
        self.has_ended = true;
        self.child.wait().ok()?.code()
    }

    pub fn kill(&mut self) {
        // Once it has been waited for, its id may belong to another process.
        if self.has_ended {
            return;
        }
        #[cfg(unix)]
        let _ = nix::sys::signal::killpg(
            nix::unistd::Pid::from_raw(self.child.id().cast_signed()),
            nix::sys::signal::Signal::SIGKILL,
        );
        let _ = self.child.kill();
        self.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Keeps a pipe from filling, and gives the last `limit` bytes or more that came through it.
pub fn collect_tail(mut pipe: impl Read + Send + 'static, limit: usize) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        while pipe
            .by_ref()
            .take(limit as u64)
            .read_to_end(&mut bytes)
            .is_ok_and(|read| read == limit)
        {
            bytes.drain(..bytes.len() - limit);
        }
        String::from_utf8_lossy(&bytes).into()
    })
}
