//! Where the service is expected, and whether it is there.

use std::io;
use std::net::TcpStream;
use std::time::Duration;

use entroping_proxy::Origin;
use reqwest::StatusCode;
use url::Url;

use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::Variables;
use crate::process::POLL;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A development server may compile a page for its first request.
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
/// Each probe may be a line in the service's log, so they come less and less often.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// What a service says while it starts, or a proxy in front of it says for it.
const NOT_READY: [StatusCode; 3] =
    [StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT];

/// The `base_url` of a run, without any credentials.
pub struct Endpoint(Url);

impl Endpoint {
    pub fn of(variables: &Variables) -> Result<Self> {
        let url = base_url(variables).and_then(|text| Url::parse(text).ok());
        let mut url = url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Diagnostic::new(
                "to wait for the service, `base_url` must be set to an http or https URL",
                "pass --env NAME, with a line such as `base_url=http://localhost:3000` in envs/NAME.env, or set HURL_VARIABLE_base_url",
            )
        })?;
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self(url))
    }

    pub fn origin(&self) -> Origin {
        self.0.origin().ascii_serialization().parse().expect("it is an http or https URL")
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    /// Connects, and sends nothing.
    pub fn is_listening(&self) -> bool {
        let addresses = match self.origin().localhost_addresses() {
            Some(loopback) => loopback.into(),
            None => self.0.socket_addrs(|| None).unwrap_or_default(),
        };
        addresses.iter().any(|it| TcpStream::connect_timeout(it, CONNECT_TIMEOUT).is_ok())
    }

    /// Sends `GET` until there is a response, or until `give_up` says so. An open port is not
    /// enough: Docker and many servers accept connections before the application is loaded.
    pub fn wait_for_response(&self, mut give_up: impl FnMut() -> bool) -> io::Result<bool> {
        let mut client = reqwest::Client::builder();
        if let Some((host, loopback)) = self.0.host_str().zip(self.origin().localhost_addresses()) {
            client = client.resolve_to_addrs(host, &loopback);
        }
        // The probe carries no secret and its response is not read, so any certificate will do.
        let client = client
            .no_proxy()
            .tls_danger_accept_invalid_certs(true)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(PROBE_TIMEOUT)
            .build()
            .map_err(io::Error::other)?;
        let answered = async {
            let mut pause = POLL;
            loop {
                match client.get(self.0.clone()).send().await {
                    Ok(response) if !NOT_READY.contains(&response.status()) => break,
                    Ok(_) => pause = LONGEST_PAUSE.min(pause * 2),
                    Err(error) if self.wants_client_certificate(&error) => break,
                    Err(_) => {}
                }
                tokio::time::sleep(pause).await;
            }
        };
        let abandoned = async {
            while !give_up() {
                tokio::time::sleep(POLL).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(async {
            tokio::select! { () = answered => true, () = abandoned => false }
        }))
    }

    /// Only the tests have that certificate, so a TLS alert is all the answer that the probe gets.
    fn wants_client_certificate(&self, error: &reqwest::Error) -> bool {
        self.0.scheme() == "https" && format!("{error:?}").contains("AlertReceived")
    }
}

pub fn base_url(variables: &Variables) -> Option<&str> {
    variables.iter().find_map(|(name, value)| (name == "base_url").then_some(value))
}
