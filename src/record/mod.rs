//! `watch`: the proxy on this thread, the redactor on a second and the store on a third.

pub mod har;
mod session;
mod stop;
mod tls;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use entroping_proxy::transport::{Limits, Observer, Proxy, Settings};
use entroping_proxy::{Batch, Records, Scope};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{self, Runtime};

pub use session::{ActiveSession, LostBody, SessionOptions, Summary, Totals};
pub use tls::TlsOptions;

pub use crate::clients::ClientSetup;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;
use crate::terminal;

/// Commits this far apart cost little, and a crash loses well under a second of traffic.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// While there is scrubbing to do, most of the time between commits goes to that.
const SCRUBBING_INTERVAL: Duration = Duration::from_millis(50);
const COMMIT_BYTES: usize = 2560 << 10;
const ACCEPT_BACKLOG: u32 = 1024;

/// Listening, with its session begun.
pub struct Watch {
    pub setup: ClientSetup,
    listener: TcpListener,
    signals: stop::Signals,
    proxy: Proxy,
    records: Records,
    session: ActiveSession,
    runtime: Runtime,
    directory: PathBuf,
}

impl Watch {
    /// Checks all that the user gave before it writes anything, and opens the port last, so that a
    /// client that can connect finds the certificate in place.
    pub fn open(
        project: &Project,
        scope: Scope,
        address: SocketAddr,
        options: SessionOptions,
        tls: TlsOptions,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let plan = options.resolve(project, &scope)?;
        let (roots, upstream) = tls.upstream()?;
        let limits = Limits::default();
        allow_open_files(&limits);
        let runtime =
            runtime::Builder::new_current_thread().enable_all().build().map_err(no_resources)?;
        let _in_runtime = runtime.enter();
        let (socket, address) = bind(address).map_err(|error| cannot_listen(address, &error))?;
        if scope
            .target()
            .is_some_and(|target| target.is_loopback() && target.port() == address.port())
        {
            return Err(Diagnostic::new(
                format!("--target is on port {}, which is the proxy's own", address.port()),
                "give the service's address as --target, and a free port as --port",
            ));
        }

        let rules = plan.rules.clone();
        let authority = tls.authority()?;
        let setup =
            ClientSetup::write(reachable(address), &authority, &roots, scope.target().is_some())?;
        let mut session = ActiveSession::begin(project, plan)?;
        session.accept_marks()?;
        let leaves = entroping_proxy::certs::Leaves::new(authority);
        let settings = Settings { scope, rules, leaves, upstream, limits, observer };
        let (proxy, records) = Proxy::new(settings, address).map_err(no_resources)?;
        let signals = stop::Signals::catch().map_err(no_resources)?;
        let listener =
            socket.listen(ACCEPT_BACKLOG).map_err(|error| cannot_listen(address, &error))?;
        let directory = project.root().into();
        Ok(Self { setup, listener, signals, proxy, records, session, runtime, directory })
    }

    /// Records until a signal comes or, if `command` is not empty, until that ends. Gives the
    /// command's exit code. `progress` is called a few times a second, on the store's thread.
    pub fn run(
        self,
        command: &[OsString],
        progress: impl FnMut(&Summary) + Send,
    ) -> (Summary, Result<u8>) {
        let Self { setup, listener, signals, proxy, records, session, runtime, directory } = self;
        // A panic's message may quote the text that was being redacted.
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            terminal::note(format_args!("warning: internal error at {place}; please report it"));
        }));
        std::thread::scope(|threads| {
            let store = threads.spawn(move || store_batches(&records, session, progress));
            runtime.spawn(proxy.serve(listener));
            let exit = runtime.block_on(signals.wait(command, &setup, &directory));
            // This drops every connection. The other two threads then empty their queues and end.
            runtime.shutdown_background();
            (store.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), exit)
        })
    }
}

fn store_batches(
    records: &Records,
    mut session: ActiveSession,
    mut progress: impl FnMut(&Summary),
) -> Summary {
    let mut ended = false;
    while !ended {
        let interval = if session.is_scrubbing() { SCRUBBING_INTERVAL } else { COMMIT_INTERVAL };
        let due = Instant::now() + interval;
        let mut waiting = Batch::default();
        while waiting.bytes < COMMIT_BYTES {
            let Some(time_left) = due.checked_duration_since(Instant::now()) else { break };
            match records.recv_timeout(time_left) {
                Ok(mut batch) => {
                    waiting.records.append(&mut batch.records);
                    waiting.bytes += batch.bytes;
                    session.count_lost(batch.lost);
                }
                Err(why) => {
                    ended = why == RecvTimeoutError::Disconnected;
                    break;
                }
            }
        }
        session.append(waiting.records);
        progress(session.summary());
    }
    session.finish()
}

fn bind(address: SocketAddr) -> io::Result<(TcpSocket, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets `watch` restart at once. On Windows it would let it take a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket, bound))
}

/// Where a client on this machine finds a listener on `address`.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
        address.set_ip(if address.is_ipv4() { v4 } else { v6 });
    }
    address
}

fn cannot_listen(address: SocketAddr, error: &io::Error) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::AddrInUse => Diagnostic::new(
            format!("port {} is already in use on {}", address.port(), address.ip()),
            "stop what listens there, or choose another with --port (0 picks a free one)",
        ),
        _ => Diagnostic::new(
            format!("cannot listen on {address}: {error}"),
            "use a --port above 1023, and an address of this machine for --listen",
        ),
    }
}

fn no_resources(error: io::Error) -> Diagnostic {
    Diagnostic::new(
        format!("cannot start the proxy: {error}"),
        "raise the limits on open files and threads (`ulimit -n`, `ulimit -u`)",
    )
}

/// The usual soft limits, 256 on macOS and 1,024 on Linux, are less than a busy browser needs.
#[cfg(unix)]
fn allow_open_files(limits: &Limits) {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    let wanted = 2 * limits.connections as nix::libc::rlim_t + 1024;
    if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
        // If this fails, fewer clients can connect at once and the others wait.
        let _ = setrlimit(RLIMIT_NOFILE, soft.max(wanted.min(hard)), hard);
    }
}

#[cfg(not(unix))]
fn allow_open_files(_: &Limits) {}
