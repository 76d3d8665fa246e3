//! One client connection's own connections to origins. No other client ever borrows them, since a
//! login may be bound to a connection (NTLM, mutual TLS).

use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper::header::PROXY_AUTHORIZATION;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::Mutex;

use super::body::Relayed;
use super::dial::{Destination, Dialed, Dialer, UpstreamProxy};
use super::respell::Respelling;
use super::wire::{Line, Wire};
use super::{Fault, MAX_HEAD_BYTES, MAX_HEADER_FIELDS, message};

/// More origins than a page calls over one connection to its proxy.
const KEPT_CONNECTIONS: usize = 32;

pub struct Pool {
    client_http2: bool,
    /// Locked while dialling, so that streams that start together share one HTTP/2 connection.
    links: Mutex<Vec<Link>>,
}

pub struct Link {
    to: Destination,
    sender: Sender,
}

enum Sender {
    Http1 { requests: http1::SendRequest<Relayed>, line: Line, via: Option<UpstreamProxy> },
    Http2(http2::SendRequest<Relayed>),
}

impl Pool {
    pub fn new(client_http2: bool, first: Option<Link>) -> Self {
        Self { client_http2, links: Mutex::new(first.into_iter().collect()) }
    }

    /// An origin may close an idle connection just as a request sets out. The request is then sent
    /// on a new one if it never left, or if it is one that is safe to send twice.
    pub async fn send(
        &self,
        dialer: &Dialer,
        to: &Destination,
        mut request: Request<Relayed>,
    ) -> Result<Response<Incoming>, Fault> {
        let mut may_reuse = true;
        loop {
            let (mut link, reused) = self.take(dialer, to, may_reuse).await?;
            let repeatable = reused && request.method().is_safe() && request.body().is_empty();
            let spare = repeatable.then(|| copy_head(&request));
            let mirrors_resets = self.client_http2 && link.is_http2();
            let mut failure = match link.send(request).await? {
                Ok(response) => {
                    if !link.is_http2() {
                        keep(&mut *self.links.lock().await, link);
                    }
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            let (unsent, error) = (failure.take_message(), failure.into_error());
            request = match unsent.or(spare) {
                Some(request) if reused && !error.is_parse() => request,
                _ if mirrors_resets || error.is_user() || reused && !error.is_parse() => {
                    return Err(Fault::HungUp(error));
                }
                _ => return Err(error.into()),
            };
            may_reuse = false;
        }
    }

    /// A connection that is ready for a request, and whether it had been open before.
    async fn take(
        &self,
        dialer: &Dialer,
        to: &Destination,
        may_reuse: bool,
    ) -> Result<(Link, bool), Fault> {
        let mut links = self.links.lock().await;
        links.retain(|link| !link.is_closed());
        // An HTTP/1 client's last exchange is over, so its connection is about to be free.
        let usable = |link: &Link| link.to == *to && (!self.client_http2 || link.is_ready());
        if let Some(index) = links.iter().rposition(usable).filter(|_| may_reuse) {
            let mut link = links[index].share().unwrap_or_else(|| links.remove(index));
            if link.ready().await {
                return Ok((link, true));
            }
        }
        // Boxed, or every exchange would carry the several kilobytes that a handshake needs.
        let link = Box::pin(Link::open(dialer, to, self.client_http2)).await?;
        if let Some(shared) = link.share() {
            keep(&mut links, shared);
        }
        Ok((link, false))
    }
}

fn keep(links: &mut Vec<Link>, link: Link) {
    if links.len() >= KEPT_CONNECTIONS {
        links.remove(0);
    }
    links.push(link);
}

fn copy_head(request: &Request<Relayed>) -> Request<Relayed> {
    let mut copy = Request::new(Relayed::default());
    *copy.method_mut() = request.method().clone();
    *copy.uri_mut() = request.uri().clone();
    *copy.version_mut() = request.version();
    *copy.headers_mut() = request.headers().clone();
    *copy.extensions_mut() = request.extensions().clone();
    copy
}

impl Link {
    pub async fn open(
        dialer: &Dialer,
        to: &Destination,
        client_http2: bool,
    ) -> Result<Self, Fault> {
        let Dialed { stream, http2, via } = dialer.http(to, client_http2).await?;
        let sender = if http2 {
            let (requests, connection) = http2::Builder::new(TokioExecutor::new())
                .max_header_list_size(MAX_HEAD_BYTES as u32)
                .handshake(TokioIo::new(stream))
                .await?;
            tokio::spawn(connection);
            Sender::Http2(requests)
        } else {
            let line = Line::default();
            let (requests, connection) = http1::Builder::new()
                .preserve_header_case(true)
                .allow_obsolete_multiline_headers_in_responses(true)
                .allow_spaces_after_header_name_in_responses(true)
                .ignore_invalid_headers_in_responses(true)
                .max_headers(MAX_HEADER_FIELDS)
                .max_header_size(MAX_HEAD_BYTES)
                .max_buf_size(MAX_HEAD_BYTES)
                .handshake(TokioIo::new(Wire::new(stream, line.clone())))
                .await?;
            tokio::spawn(connection.with_upgrades());
            Sender::Http1 { requests, line, via }
        };
        Ok(Self { to: to.clone(), sender })
    }

    pub fn is_http2(&self) -> bool {
        matches!(self.sender, Sender::Http2(_))
    }

    /// The outer error is a request that cannot be put in this connection's terms.
    async fn send(
        &mut self,
        mut request: Request<Relayed>,
    ) -> Result<Result<Response<Incoming>, TrySendError<Request<Relayed>>>, Fault> {
        let origin = &self.to.origin;
        match &mut self.sender {
            Sender::Http2(requests) => {
                message::into_http2(&mut request, origin)?;
                request.body_mut().chunked_on = None;
                Ok(requests.try_send_request(request).await)
            }
            Sender::Http1 { requests, line, via } => {
                message::into_http1(&mut request);
                if let Some(proxy) = via {
                    *request.uri_mut() = message::absolute_uri(
                        origin,
                        origin.authority().as_bytes(),
                        request.uri(),
                    )?;
                    if let Some(authorization) = &proxy.authorization {
                        request.headers_mut().insert(PROXY_AUTHORIZATION, authorization.clone());
                    }
                }
                let respelling = request.extensions().get::<Respelling>();
                if let Some((start, replaced)) = respelling.and_then(|own| own.restore(&request)) {
                    line.start_next_with(&start, replaced);
                }
                if message::is_chunked(request.version(), request.headers()) {
                    request.body_mut().chunked_on = Some(line.clone());
                }
                Ok(requests.try_send_request(request).await)
            }
        }
    }

    fn share(&self) -> Option<Self> {
        let Sender::Http2(requests) = &self.sender else { return None };
        Some(Self { to: self.to.clone(), sender: Sender::Http2(requests.clone()) })
    }

    async fn ready(&mut self) -> bool {
        match &mut self.sender {
            Sender::Http1 { requests, .. } => requests.ready().await.is_ok(),
            Sender::Http2(_) => true,
        }
    }

    fn is_ready(&self) -> bool {
        match &self.sender {
            Sender::Http1 { requests, .. } => requests.is_ready(),
            Sender::Http2(_) => true,
        }
    }

    fn is_closed(&self) -> bool {
        match &self.sender {
            Sender::Http1 { requests, .. } => requests.is_closed(),
            Sender::Http2(requests) => requests.is_closed(),
        }
    }
}
