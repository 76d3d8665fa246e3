//! What ends a recording: a signal, or the end of the user's command.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use tokio::process::Command;

use super::ClientSetup;
use crate::diagnostic::Result;
use crate::process::{self, Descendants};
use crate::traffic::WATCH_DIRECTORY_VARIABLE;
pub use platform::Signals;

impl Signals {
    /// A signal is passed on to the command, and the proxy serves it until it has finished. A
    /// second signal kills it. What the command then leaves running is asked to end too.
    pub async fn wait(
        mut self,
        command: &[OsString],
        setup: &ClientSetup,
        directory: &Path,
    ) -> Result<u8> {
        let Some((program, arguments)) = command.split_first() else {
            self.receive().await;
            return Ok(0);
        };
        let failed = |error: io::Error| process::cannot_run(program, &error);
        let mut child = Command::new(program)
            .args(arguments)
            .envs(setup.environment())
            .env(WATCH_DIRECTORY_VARIABLE, directory)
            .spawn()
            .map_err(failed)?;
        let mut descendants = None;
        let status = loop {
            let signal = tokio::select! {
                status = child.wait() => break status.map_err(failed)?,
                signal = self.receive() => signal,
            };
            let Some(id) = child.id() else { continue };
            let was_signalled = descendants.replace(Descendants::of(id)).is_some();
            platform::forward(signal, id);
            if was_signalled {
                child.start_kill().map_err(failed)?;
            }
        };
        if let Some(descendants) = descendants {
            // The proxy shares this thread, and still serves them.
            let _ = tokio::task::spawn_blocking(move || descendants.terminate()).await;
        }
        Ok(platform::exit_code(status))
    }
}

#[cfg(unix)]
mod platform {
    use std::io::{self, IsTerminal};
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::{Pid, getpgrp, tcgetpgrp};
    use tokio::signal::unix::{self, SignalKind};

    pub struct Signals {
        interrupt: unix::Signal,
        terminate: unix::Signal,
        /// Caught only on a terminal, so that `nohup` keeps its meaning.
        hangup: Option<unix::Signal>,
    }

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            let hangup = io::stderr().is_terminal().then(|| unix::signal(SignalKind::hangup()));
            Ok(Self {
                interrupt: unix::signal(SignalKind::interrupt())?,
                terminate: unix::signal(SignalKind::terminate())?,
                hangup: hangup.transpose()?,
            })
        }

        pub(super) async fn receive(&mut self) -> Signal {
            tokio::select! {
                _ = self.interrupt.recv() => Signal::SIGINT,
                _ = self.terminate.recv() => Signal::SIGTERM,
                Some(()) = async { self.hangup.as_mut()?.recv().await } => Signal::SIGHUP,
            }
        }
    }

    pub fn forward(signal: Signal, child: u32) {
        // Ctrl-C reaches the command by itself, and many take a second one as "quit now".
        let in_foreground =
            [tcgetpgrp(io::stdin()), tcgetpgrp(io::stderr())].contains(&Ok(getpgrp()));
        if signal != Signal::SIGINT || !in_foreground {
            // This fails only if the command has just ended.
            let _ = kill(Pid::from_raw(child.cast_signed()), signal);
        }
    }

    /// As a shell gives it.
    pub fn exit_code(status: ExitStatus) -> u8 {
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::process::ExitStatus;

    pub struct Signals(tokio::signal::windows::CtrlC);

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub(super) async fn receive(&mut self) {
            self.0.recv().await;
        }
    }

    /// The console gives Ctrl-C to the command as well.
    pub fn forward((): (), _child: u32) {}

    pub fn exit_code(status: ExitStatus) -> u8 {
        status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
    }
}
