//! A client's connection, from its first byte to its last: HTTP, then perhaps a tunnel or an upgrade.

use std::io;
use std::sync::{Arc, Mutex};

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::dial::Destination;
use super::http1_shim::{ConnectionControl, Http1Shim, Stream};
use super::intercept::{self, Intercepted};
use super::pool::Pool;
use super::{MAX_HEAD_BYTES, MAX_HEADER_FIELDS, Proxy, TLS_READ_BYTES, forward};
use crate::{Origin, lock};

const SPLICE_BUFFER_BYTES: usize = 16 << 10;
pub const TLS_HANDSHAKE_RECORD: u8 = 0x16;

/// What the requests on one connection share.
pub struct Client {
    pub proxy: Arc<Proxy>,
    /// `None` where the client addresses the proxy itself.
    pub tunnel: Option<Destination>,
    pub secure: bool,
    pub http2: bool,
    pub pool: Pool,
    pub control: ConnectionControl,
    handover: Mutex<Option<(OnUpgrade, Handover)>>,
}

/// What becomes of a connection after a `CONNECT` or a `101`.
pub enum Handover {
    /// Its bytes are passed to and from this stream, unread.
    Splice(Stream),
    /// It leads to a host and port that the scope touches.
    Inspect(Origin),
    /// It leads to the proxy's own reverse-mode address.
    Reverse,
}

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Tls,
    Http1,
    Http2,
    Other,
}

pub async fn serve(proxy: Arc<Proxy>, socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let own_host = socket.local_addr()?.ip().to_canonical().to_string();
    let (mut stream, mut tunnel): (Stream, Option<Origin>) = (Box::new(socket), None);
    loop {
        let mut reader = BufReader::with_capacity(TLS_READ_BYTES, stream);
        let protocol = Protocol::of(timeout(proxy.limits.idle, reader.fill_buf()).await??)?;
        stream = Box::new(reader);
        let secure = protocol == Protocol::Tls;
        let origin = tunnel.take().map(|origin| Origin { secure, ..origin });
        if let Some(origin) = &origin
            && (protocol == Protocol::Other || !proxy.scope.touches(origin))
        {
            proxy.pass_unrecorded().map_err(io::Error::other)?;
            let origin_stream =
                Box::pin(proxy.dialer.tunnel(origin)).await.map_err(io::Error::other)?;
            return splice(stream, origin_stream).await;
        }

        let mut to = origin.map(|origin| Destination { origin, server_name: None, in_scope: true });
        let Intercepted { stream: plain, http2, connection } = if secure {
            let accept = Box::pin(intercept::accept(&proxy, stream, to.as_mut(), &own_host));
            timeout(proxy.limits.idle, accept).await??
        } else {
            Intercepted { stream, http2: protocol == Protocol::Http2, connection: None }
        };
        let client = Arc::new(Client {
            proxy: proxy.clone(),
            tunnel: to,
            secure,
            http2,
            pool: Pool::new(http2, connection),
            control: ConnectionControl::default(),
            handover: Mutex::default(),
        });
        let Some((upgrade, handover)) = client.serve_requests(plain).await else { return Ok(()) };
        stream = Box::new(TokioIo::new(upgrade.await.map_err(io::Error::other)?));
        match handover {
            Handover::Splice(origin_stream) => return splice(stream, origin_stream).await,
            Handover::Inspect(origin) => tunnel = Some(origin),
            Handover::Reverse => {}
        }
    }
}

async fn splice(mut client: Stream, mut origin: Stream) -> io::Result<()> {
    let size = SPLICE_BUFFER_BYTES;
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut origin, size, size).await.map(drop)
}

impl Protocol {
    fn of(first_bytes: &[u8]) -> io::Result<Self> {
        let mut no_fields = [];
        Ok(match first_bytes {
            [] => return Err(io::ErrorKind::UnexpectedEof.into()),
            [TLS_HANDSHAKE_RECORD, ..] => Self::Tls,
            _ if first_bytes.starts_with(b"PRI * ") => Self::Http2,
            _ => match httparse::Request::new(&mut no_fields).parse(first_bytes) {
                Err(httparse::Error::Token | httparse::Error::Version) => Self::Other,
                _ => Self::Http1,
            },
        })
    }
}

impl Client {
    /// Takes effect once the response now being made has been sent.
    pub fn hand_over(&self, upgrade: OnUpgrade, handover: Handover) {
        self.control.set_takes_requests(false);
        *lock(&self.handover) = Some((upgrade, handover));
    }

    /// Answers requests until the connection ends, idles or is handed over.
    async fn serve_requests(self: Arc<Self>, stream: Stream) -> Option<(OnUpgrade, Handover)> {
        self.control.set_takes_requests(true);
        let client = self.clone();
        // An exchange begins before its future is polled: hyper may meet the end of input in between.
        let service = service_fn(move |request| {
            forward::answer(client.clone(), client.control.begin_exchange(), request)
        });
        let http: std::pin::Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>> = if self.http2
        {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.auto_date_header(false).max_header_list_size(MAX_HEAD_BYTES as u32);
            Box::pin(builder.serve_connection(TokioIo::new(stream), service))
        } else {
            let serving = http1::Builder::new()
                .auto_date_header(false)
                .preserve_header_case(true)
                .max_headers(MAX_HEADER_FIELDS)
                .max_header_size(MAX_HEAD_BYTES)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(
                    TokioIo::new(Http1Shim::new(stream, self.control.clone())),
                    service,
                );
            Box::pin(serving.with_upgrades())
        };
        tokio::select! {
            biased;
            _ = http => {}
            () = self.control.wait_until_idle(self.proxy.limits.idle) => {}
        }
        if self.secure && self.control.exchanges_begun() == 0 {
            self.proxy.observer.counts().unused_tls.add();
        }
        lock(&self.handover).take()
    }
}
