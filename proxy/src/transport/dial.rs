//! Opens connections to origins: directly or through an upstream proxy, in the clear or with TLS.

use std::io;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http_body_util::Empty;
use hyper::Request;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::Url;

use super::http1_shim::Stream;
use super::{RelayError, TLS_READ_BYTES};
use crate::Origin;

pub const HTTP1: &[u8] = b"http/1.1";
pub const HTTP2: &[u8] = b"h2";
/// For resolving, connecting and shaking hands. A response may take as long as the client allows.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Upstream {
    /// For origins in scope: the only ones that are shown the user's client certificate.
    pub tls_in_scope: ClientConfig,
    pub tls_elsewhere: ClientConfig,
    pub proxy: Option<UpstreamProxy>,
}

/// Not `Debug`: it may hold a password.
#[derive(Clone)]
pub struct UpstreamProxy {
    origin: Origin,
    pub(super) authorization: Option<HeaderValue>,
}

#[derive(Debug, thiserror::Error)]
#[error("is not the URL of an HTTP proxy")]
pub struct NotAProxyUrl;

/// Where requests go, and how.
#[derive(Clone, PartialEq)]
pub struct Destination {
    pub origin: Origin,
    /// The name that the client asked for in its own handshake, which may differ from the host.
    pub server_name: Option<String>,
    pub in_scope: bool,
}

pub struct Dialer {
    tls_in_scope: TlsConnector,
    tls_elsewhere: TlsConnector,
    proxy: Option<UpstreamProxy>,
    own_address: SocketAddr,
}

pub struct Dialed {
    pub stream: Stream,
    pub http2: bool,
    /// The stream ends at this proxy, which takes requests with absolute URLs.
    pub via: Option<UpstreamProxy>,
}

impl Dialer {
    pub fn new(upstream: Upstream, own_address: SocketAddr) -> Self {
        Self {
            tls_in_scope: Arc::new(upstream.tls_in_scope).into(),
            tls_elsewhere: Arc::new(upstream.tls_elsewhere).into(),
            proxy: upstream.proxy,
            own_address,
        }
    }

    /// A connection that speaks the client's version of HTTP, unless the origin does not.
    pub async fn http(&self, to: &Destination, client_http2: bool) -> Result<Dialed, RelayError> {
        in_time(async {
            if to.origin.secure {
                return self.tls(to, client_http2).await;
            }
            // Company proxies seldom allow a tunnel to a plain port.
            match self.proxy_for(&to.origin).filter(|_| !client_http2) {
                Some(proxy) => {
                    let stream = Box::new(self.reach_proxy(proxy).await?);
                    Ok(Dialed { stream, http2: false, via: Some(proxy.clone()) })
                }
                None => {
                    let stream = self.open(&to.origin).await?;
                    Ok(Dialed { stream, http2: client_http2, via: None })
                }
            }
        })
        .await
    }

    pub async fn tunnel(&self, origin: &Origin) -> Result<Stream, RelayError> {
        in_time(self.open(origin)).await
    }

    async fn tls(&self, to: &Destination, client_http2: bool) -> Result<Dialed, RelayError> {
        use rustls::{AlertDescription::NoApplicationProtocol, Error::AlertReceived};
        if client_http2 {
            return self.handshake(to, &[HTTP2, HTTP1]).await;
        }
        match self.handshake(to, &[HTTP1]).await {
            Err(RelayError::Tls(AlertReceived(NoApplicationProtocol))) => {
                self.handshake(to, &[HTTP2]).await
            }
            other => other,
        }
    }

    async fn handshake(&self, to: &Destination, protocols: &[&[u8]]) -> Result<Dialed, RelayError> {
        let name = to.server_name.as_ref().unwrap_or(&to.origin.host).clone();
        let name = ServerName::try_from(name).map_err(|_| RelayError::BadDestination)?;
        let connector = if to.in_scope { &self.tls_in_scope } else { &self.tls_elsewhere };
        let stream = BufReader::with_capacity(TLS_READ_BYTES, self.open(&to.origin).await?);
        let protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        let stream = connector.with_alpn(protocols).connect(name, stream).await?;
        let http2 = stream.get_ref().1.alpn_protocol() == Some(HTTP2);
        Ok(Dialed { stream: Box::new(stream), http2, via: None })
    }

    async fn open(&self, origin: &Origin) -> Result<Stream, RelayError> {
        match self.proxy_for(origin) {
            Some(proxy) => proxy.connect(self.reach_proxy(proxy).await?, origin).await,
            None => Ok(Box::new(self.tcp(origin).await?)),
        }
    }

    /// A proxy on another machine cannot reach this machine's loopback origins.
    fn proxy_for(&self, origin: &Origin) -> Option<&UpstreamProxy> {
        self.proxy.as_ref().filter(|proxy| !origin.is_loopback() || proxy.origin.is_loopback())
    }

    async fn reach_proxy(&self, proxy: &UpstreamProxy) -> Result<TcpStream, RelayError> {
        self.tcp(&proxy.origin).await.map_err(|error| match error {
            RelayError::Unreachable(cause) => RelayError::ProxyUnreachable(cause),
            other => other,
        })
    }

    async fn tcp(&self, origin: &Origin) -> Result<TcpStream, RelayError> {
        let stream = if let Some([first, second]) = origin.localhost_addresses() {
            match TcpStream::connect(first).await {
                Ok(stream) => stream,
                Err(error) => TcpStream::connect(second).await.map_err(|_| error)?,
            }
        } else {
            TcpStream::connect((origin.host.as_str(), origin.port)).await?
        };
        if origin.port == self.own_address.port() && self.is_own_host(&stream)? {
            return Err(RelayError::Loop);
        }
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// Checks the connected address, since many host names may resolve to the proxy.
    fn is_own_host(&self, stream: &TcpStream) -> io::Result<bool> {
        let (own, peer) = (self.own_address.ip(), stream.peer_addr()?.ip().to_canonical());
        let is_this_machine =
            peer.is_loopback() || peer == stream.local_addr()?.ip().to_canonical();
        Ok(peer == own || own.is_unspecified() && is_this_machine)
    }
}

async fn in_time<T>(dial: impl Future<Output = Result<T, RelayError>>) -> Result<T, RelayError> {
    tokio::time::timeout(CONNECT_TIMEOUT, dial).await.unwrap_or(Err(RelayError::Timeout))
}

impl UpstreamProxy {
    async fn connect(&self, stream: TcpStream, origin: &Origin) -> Result<Stream, RelayError> {
        let authority = origin.host_and_port();
        let mut request = Request::connect(&authority).header(HOST, &authority);
        if let Some(authorization) = &self.authorization {
            request = request.header(PROXY_AUTHORIZATION, authorization);
        }
        let request =
            request.body(Empty::<Bytes>::new()).map_err(|_| RelayError::BadDestination)?;
        let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await?;
        if !response.status().is_success() {
            return Err(RelayError::ProxyRefused(response.status()));
        }
        Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
    }
}

impl FromStr for UpstreamProxy {
    type Err = NotAProxyUrl;

    fn from_str(text: &str) -> Result<Self, NotAProxyUrl> {
        let url = Url::parse(text).map_err(|_| NotAProxyUrl)?;
        let origin = Origin::of(&url).ok().filter(|origin| !origin.secure).ok_or(NotAProxyUrl)?;
        let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let authorization = (credentials != ":").then(|| {
            let decoded: Vec<u8> = percent_decode_str(&credentials).collect();
            format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(decoded))
                .try_into()
        });
        Ok(Self { origin, authorization: authorization.transpose().map_err(|_| NotAProxyUrl)? })
    }
}
