//! Relays traffic unchanged, and taps what is in scope.
//!
//! ```text
//! accept ─ connection ─ forward ─ pool ─ dial ─ origin
//!          (intercept)  (scope, reverse) │
//!                                        tap ─ redactor thread ─ Records
//! ```
//!
//! Each client connection owns its origin connections and, where it can, speaks the same protocol
//! on both sides, so that the two ends see what they would have seen of each other.

mod body;
mod connection;
mod dial;
mod error;
mod escaped_target;
mod forward;
mod http1_shim;
mod intercept;
mod message;
mod pool;
mod reverse;
pub mod sealed;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use entroping_certs::Leaves;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub use dial::{Upstream, UpstreamProxy};
pub use error::RelayError;

use crate::pipeline::{self, Records};
use crate::redact::Rules;
use crate::tap::Recorder;
use crate::{Origin, Scope};

/// Far above the 8 to 64 KiB that servers accept. It is also the most that one read takes in.
const MAX_HEAD_BYTES: usize = 256 << 10;
const MAX_HEADER_FIELDS: usize = 1000;
/// The most that a TLS record holds. Without a buffer below it, rustls reads a quarter at a time.
const TLS_READ_BYTES: usize = 16 << 10;
/// After a failed `accept`, this gives the system time to free a file descriptor.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct Settings {
    pub scope: Scope,
    pub rules: Rules,
    pub leaves: Leaves,
    pub upstream: Upstream,
    pub limits: Limits,
    pub observer: Arc<dyn Observer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Further clients wait to be accepted.
    pub connections: usize,
    /// A connection that has had no exchange for between this long and twice this long is closed.
    pub idle: Duration,
}

/// Receives the events that a user should hear of. They name only origins in scope, and no paths.
pub trait Observer: Send + Sync {
    fn counts(&self) -> &Counts;
    /// A client refused the certificate that we showed for `host`.
    fn certificate_rejected(&self, host: &str);
    fn origin_failed(&self, origin: &Origin, error: &RelayError);
}

#[derive(Default)]
pub struct Counts {
    /// Requests and tunnels outside the scope.
    pub ignored: Counter,
    /// Intercepted connections that ended with no request: how some clients refuse a certificate.
    pub unused_tls: Counter,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

pub struct Proxy {
    scope: Scope,
    leaves: Leaves,
    dialer: dial::Dialer,
    limits: Limits,
    observer: Arc<dyn Observer>,
    recorder: Arc<Recorder>,
    /// Other machines can connect, so nothing outside the scope is passed on.
    exposed: bool,
    address: SocketAddr,
}

impl Proxy {
    /// `address` is where it will listen. Starts the redactor's thread.
    pub fn new(settings: Settings, address: SocketAddr) -> io::Result<(Self, Records)> {
        let Settings { scope, rules, leaves, upstream, limits, observer } = settings;
        let (recorder, records) = pipeline::start(rules)?;
        let proxy = Self {
            scope,
            leaves,
            dialer: dial::Dialer::new(upstream, address),
            limits,
            observer,
            recorder: Arc::new(recorder),
            exposed: !address.ip().is_loopback(),
            address,
        };
        Ok((proxy, records))
    }

    /// Runs until its runtime is shut down, which records every open exchange as interrupted.
    pub async fn serve(self, listener: TcpListener) {
        let permits = Arc::new(Semaphore::new(self.limits.connections));
        let proxy = Arc::new(self);
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let proxy = proxy.clone();
            tokio::spawn(async move {
                // An error here affects only this client's connection.
                let _ = connection::serve(proxy, stream).await;
                drop(permit);
            });
        }
    }

    /// Whether this is the reverse-mode address. A client with proxy settings asks us to forward
    /// even what it sends there.
    fn is_reverse_address(&self, origin: &Origin) -> bool {
        let own = self.address.ip();
        let is_own_host = match origin.host.parse::<IpAddr>() {
            Ok(ip) => ip == own || (own.is_unspecified() && ip.is_loopback()),
            Err(_) => origin.is_localhost() && (own.is_loopback() || own.is_unspecified()),
        };
        is_own_host && origin.port == self.address.port() && self.scope.target().is_some()
    }

    /// Counts traffic that is outside the scope, and says whether it may pass all the same.
    fn pass_unrecorded(&self) -> Result<(), RelayError> {
        self.observer.counts().ignored.add();
        if self.exposed { Err(RelayError::OutOfScope) } else { Ok(()) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        // Browsers keep an unused connection for up to five minutes.
        Self { connections: 4096, idle: Duration::from_secs(300) }
    }
}

impl Counter {
    pub fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[cfg(test)]
mod tests;
