//! The socket under an HTTP/1 connection, which makes up for what hyper cannot do.
//!
//! It sends interim responses, and trailers that were not announced; lets odd request targets
//! through; takes a TLS close with no `close_notify` as a plain end, as clients do; and still
//! answers a client that has half-closed.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use hyper::{HeaderMap, StatusCode};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

use super::respell::Respelling;
use crate::lock;

/// A client that has gone looks like one that has only finished sending. If the origin is silent
/// for this long, the client is taken to have gone, and the origin is hung up on.
const HALF_CLOSE_GRACE: Duration = Duration::from_secs(1);
const LAST_CHUNK: &[u8] = b"0\r\n";

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

pub struct Wire {
    stream: Stream,
    line: Line,
    /// Read from the stream, and not yet given to hyper.
    unread: Bytes,
    inserting: Bytes,
    /// How many of hyper's next bytes have already been sent in its place.
    to_skip: usize,
    unflushed: bool,
    grace: Option<Pin<Box<Sleep>>>,
}

/// What exchanges share with the connection that carries them.
#[derive(Clone, Default)]
pub struct Line(Arc<Mutex<LineState>>);

#[derive(Default)]
struct LineState {
    queued: Vec<u8>,
    to_skip: usize,
    /// What is queued starts a message, so it cannot wait for a flush.
    leads: bool,
    connection_task: Option<Waker>,
    /// A client is at the other end, and has not switched to another protocol.
    takes_requests: bool,
    respelling: Option<Respelling>,
    begun: u64,
    open: usize,
    /// From the start of an exchange until its last byte is flushed.
    answering: bool,
}

/// Held from a request's head to the end of its response.
pub struct OpenExchange(Line);

impl Line {
    pub fn set_takes_requests(&self, takes_requests: bool) {
        lock(&self.0).takes_requests = takes_requests;
    }

    /// Of the request that was read last.
    pub fn take_respelling(&self) -> Option<Respelling> {
        lock(&self.0).respelling.take()
    }

    /// On an idle connection, replaces the first `replaced` bytes of the next message.
    pub fn start_next_with(&self, start: &str, replaced: usize) {
        self.queue(start.as_bytes(), replaced);
        lock(&self.0).leads = true;
    }

    pub fn begin_exchange(&self) -> OpenExchange {
        let mut state = lock(&self.0);
        state.begun += 1;
        state.open += 1;
        state.answering = true;
        OpenExchange(self.clone())
    }

    pub fn exchanges_begun(&self) -> u64 {
        lock(&self.0).begun
    }

    /// Ends once a whole `period` has passed with no exchange.
    pub async fn idle_for(&self, period: Duration) {
        let activity =
            || Some(lock(&self.0)).filter(|state| state.open == 0).map(|state| state.begun);
        loop {
            let before = activity();
            tokio::time::sleep(period).await;
            if before.is_some() && before == activity() {
                return;
            }
        }
    }

    pub fn send_interim(&self, status: StatusCode, headers: &HeaderMap) {
        let reason = status.canonical_reason().unwrap_or_default();
        let start = format!("HTTP/1.1 {} {reason}\r\n", status.as_str());
        self.queue(&[start.as_bytes(), &field_lines(headers), b"\r\n"].concat(), 0);
    }

    /// The caller then ends the chunked body, and hyper's final empty line completes this.
    pub fn send_trailers(&self, trailers: &HeaderMap) {
        self.queue(&[LAST_CHUNK, &field_lines(trailers)].concat(), LAST_CHUNK.len());
    }

    /// Ready once what was queued is sure to go out before whatever hyper is given next. Only the
    /// connection's own task may wait for this.
    pub fn poll_sent(&self) -> Poll<()> {
        if lock(&self.0).queued.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    }

    fn queue(&self, bytes: &[u8], to_skip: usize) {
        let mut state = lock(&self.0);
        // Interim responses are hints: those that a stalled client cannot take are left out.
        if to_skip > 0 || state.queued.len() < super::MAX_HEAD_BYTES {
            state.queued.extend_from_slice(bytes);
            state.to_skip = to_skip;
            state.connection_task.iter().for_each(Waker::wake_by_ref);
        }
    }
}

fn field_lines(fields: &HeaderMap) -> Vec<u8> {
    let lines = fields
        .iter()
        .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
    lines.collect::<Vec<&[u8]>>().concat()
}

impl Drop for OpenExchange {
    fn drop(&mut self) {
        lock(&self.0.0).open -= 1;
    }
}

impl Wire {
    pub fn new(stream: Stream, line: Line) -> Self {
        let (unread, inserting) = (Bytes::new(), Bytes::new());
        Self { stream, line, unread, inserting, to_skip: 0, unflushed: false, grace: None }
    }

    fn take_queued(&mut self, wanted: impl FnOnce(&mut LineState) -> bool, cx: &Context<'_>) {
        let mut state = lock(&self.line.0);
        if wanted(&mut state) && !state.queued.is_empty() {
            self.inserting = std::mem::take(&mut state.queued).into();
            self.to_skip = state.to_skip;
            cx.waker().wake_by_ref();
        }
    }

    /// Between exchanges, what was just read is the start of a request.
    fn respell(&mut self, buf: &mut ReadBuf<'_>, start: usize) {
        let mut state = lock(&self.line.0);
        if state.takes_requests
            && state.open == 0
            && let Some((respelling, accepted)) = Respelling::of(&buf.filled()[start..])
        {
            state.respelling = Some(respelling);
            self.unread = accepted.into();
            buf.set_filled(start);
        }
    }

    fn give_unread(&mut self, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if !self.unread.is_empty() {
            buf.put_slice(&self.unread.split_to(self.unread.len().min(buf.remaining())));
        }
        Poll::Ready(Ok(()))
    }

    fn poll_insert(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.inserting.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.inserting))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.inserting.advance(written),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.unread.is_empty() {
            return self.give_unread(buf);
        }
        let before = buf.filled().len();
        match ready!(Pin::new(&mut self.stream).poll_read(cx, buf)) {
            // HTTP's own framing still shows whether a message was cut short.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
            other => other?,
        }
        if buf.filled().len() > before {
            self.respell(buf, before);
            return self.give_unread(buf);
        }
        if !lock(&self.line.0).answering {
            return Poll::Ready(Ok(()));
        }
        let unflushed = self.unflushed;
        let grace =
            self.grace.get_or_insert_with(|| Box::pin(tokio::time::sleep(HALF_CLOSE_GRACE)));
        if unflushed { Poll::Pending } else { grace.as_mut().poll(cx).map(Ok) }
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.unflushed = true;
        self.take_queued(|state| std::mem::take(&mut state.leads), cx);
        ready!(self.poll_insert(cx))?;
        if self.to_skip > 0 {
            let skipped = self.to_skip.min(bufs.iter().map(|buf| buf.len()).sum());
            self.to_skip -= skipped;
            return Poll::Ready(Ok(skipped));
        }
        Pin::new(&mut self.stream).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes on every turn, and only with its own buffer empty: the place to insert.
    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        ready!(this.poll_insert(cx))?;
        this.take_queued(|_| true, cx);
        ready!(this.poll_insert(cx))?;
        ready!(Pin::new(&mut this.stream).poll_flush(cx))?;
        let mut state = lock(&this.line.0);
        state.connection_task.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        state.answering = state.open > 0;
        if std::mem::take(&mut this.unflushed) && this.grace.take().is_some() {
            cx.waker().wake_by_ref();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
