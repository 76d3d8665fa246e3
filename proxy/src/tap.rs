//! Copies the start of each message as it passes, and queues the finished exchange.
//!
//! Nothing here decodes or scans: that is the redactor thread's work, off the path of the traffic.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant, SystemTime};

use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, COOKIE};
use hyper::{HeaderMap, Request, Response, Version};
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::text::lossy;
use crate::{BodyEnd, Capture, Headers, RawBody, RawMessage, lock};

/// For the bodies of all open exchanges: at the default size limit, more than the 200 streams of a
/// full HTTP/2 connection. Past it a body passes uncopied, since waiting could deadlock its peers.
const OPEN_BODY_BYTES: usize = 256 << 20;
/// Absorbs a page load during one slow commit. Past it all recorded traffic waits, the bodies of
/// open exchanges included, so the queue cannot grow and no record is lost.
pub(crate) const QUEUED_BYTES: usize = 1 << 20;
/// How long an upload that outlasts its response may be silent before it counts as abandoned.
pub(crate) const UPLOAD_SILENCE: Duration = Duration::from_secs(1);

pub(crate) struct Recorder {
    queue: mpsc::Sender<Capture>,
    backlog: Arc<Backlog>,
    budget: Arc<Budget>,
}

/// The size of the captures that the redactor has yet to take.
#[derive(Default)]
pub(crate) struct Backlog {
    bytes: AtomicUsize,
    shrunk: Notify,
}

struct Budget {
    window: usize,
    limit: usize,
    used: AtomicUsize,
}

/// One open exchange. Dropping it queues what has been seen, however the exchange ended.
pub(crate) struct Tap {
    recorder: Arc<Recorder>,
    started: Instant,
    capture: Option<Capture>,
    request_body: Option<BodyTap>,
    response_body: Option<BodyTap>,
}

/// The copy of one body, shared with the task that relays it. It is empty once the exchange is queued.
#[derive(Clone)]
pub(crate) struct BodyTap(Arc<SharedBody>);

struct SharedBody {
    copy: Mutex<Option<BodyCopy>>,
    ended: Notify,
    backlog: Arc<Backlog>,
}

/// An exchange whose response is over. Dropping it adds the request's body and queues it.
struct Answered {
    recorder: Arc<Recorder>,
    capture: Option<Capture>,
    request_body: Option<BodyTap>,
}

struct BodyCopy {
    budget: Arc<Budget>,
    body: RawBody,
    trailers: Headers,
    declared_size: Option<u64>,
    wants_digest: bool,
    digest: Option<Box<Sha256>>,
}

impl Recorder {
    pub fn new(window: usize, queue: mpsc::Sender<Capture>, backlog: Arc<Backlog>) -> Self {
        let limit = OPEN_BODY_BYTES.max(window.saturating_mul(16));
        Self { queue, backlog, budget: Arc::new(Budget { window, limit, used: 0.into() }) }
    }

    /// Waits while the redactor or the store is behind.
    pub async fn wait_for_room(&self) {
        self.backlog.wait_for_room().await;
    }

    pub fn open<B: hyper::body::Body>(self: &Arc<Self>, url: String, request: &Request<B>) -> Tap {
        let version = match request.version() {
            Version::HTTP_10 => "HTTP/1.0",
            Version::HTTP_2 => "HTTP/2",
            _ => "HTTP/1.1",
        };
        let capture = Capture {
            started_at: SystemTime::now(),
            duration: Duration::ZERO,
            method: request.method().as_str().into(),
            url,
            version: version.into(),
            request: head(request.headers()),
            response: None,
        };
        Tap {
            recorder: self.clone(),
            started: Instant::now(),
            capture: Some(capture),
            request_body: self.tap_body(request.body(), false),
            response_body: None,
        }
    }

    fn tap_body(&self, body: &impl hyper::body::Body, wants_digest: bool) -> Option<BodyTap> {
        (!body.is_end_stream()).then(|| {
            let copy = BodyCopy {
                budget: self.budget.clone(),
                body: RawBody { end: BodyEnd::Interrupted, ..RawBody::default() },
                trailers: Headers::default(),
                declared_size: body.size_hint().exact(),
                wants_digest,
                digest: None,
            };
            BodyTap(Arc::new(SharedBody {
                copy: Mutex::new(Some(copy)),
                ended: Notify::new(),
                backlog: self.backlog.clone(),
            }))
        })
    }
}

impl Backlog {
    fn is_full(&self) -> bool {
        self.bytes.load(Relaxed) > QUEUED_BYTES
    }

    pub async fn wait_for_room(&self) {
        while self.is_full() {
            let shrunk = self.shrunk.notified();
            if self.is_full() {
                shrunk.await;
            }
        }
    }

    pub fn remove(&self, capture: &Capture) {
        let size = size_in_memory(capture);
        let before = self.bytes.fetch_sub(size, Relaxed);
        // Traffic resumes only once the queue is half empty, so that it does not stop after each capture.
        if before > QUEUED_BYTES / 2 && before - size <= QUEUED_BYTES / 2 {
            self.shrunk.notify_waiters();
        }
    }
}

fn size_in_memory(capture: &Capture) -> usize {
    let of = |message: &RawMessage| message.headers.as_text().len() + message.body.bytes.len();
    let response = capture.response.as_ref().map_or(0, |(_, message)| of(message));
    size_of::<Capture>() + capture.url.len() + of(&capture.request) + response
}

impl Tap {
    pub fn request_body(&self) -> Option<BodyTap> {
        self.request_body.clone()
    }

    pub fn record_response<B: hyper::body::Body>(
        &mut self,
        response: &Response<B>,
    ) -> Option<BodyTap> {
        let headers = response.headers();
        self.capture.as_mut()?.response = Some((response.status().as_u16(), head(headers)));
        self.response_body = self.recorder.tap_body(response.body(), may_be_a_file(headers));
        self.response_body.clone()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let Some(mut capture) = self.capture.take() else { return };
        capture.duration = self.started.elapsed();
        if let (Some(body), Some((_, response))) = (&self.response_body, &mut capture.response) {
            body.move_into(response);
        }
        // An origin may answer before it has read the request, as with a 401.
        let upload = self.request_body.clone().filter(|body| body.progress().is_some());
        let upload = upload.filter(|_| capture.response.is_some());
        let (recorder, request_body) = (self.recorder.clone(), self.request_body.take());
        let answered = Answered { recorder, capture: Some(capture), request_body };
        if let (Some(upload), Ok(runtime)) = (upload, Handle::try_current()) {
            runtime.spawn(async move {
                upload.wait_for_end().await;
                drop(answered);
            });
        }
    }
}

impl Drop for Answered {
    fn drop(&mut self) {
        let Some(mut capture) = self.capture.take() else { return };
        if let Some(body) = &self.request_body {
            body.move_into(&mut capture.request);
        }
        self.recorder.backlog.bytes.fetch_add(size_in_memory(&capture), Relaxed);
        // The redactor thread ends only after every recorder has gone.
        let _ = self.recorder.queue.send(capture);
    }
}

impl BodyTap {
    /// The queue to wait for before more of this body is read, if it is full.
    pub fn full_backlog(&self) -> Option<Arc<Backlog>> {
        self.0.backlog.is_full().then(|| self.0.backlog.clone())
    }

    pub fn append(&self, data: &[u8]) {
        if let Some(copy) = &mut *lock(&self.0.copy) {
            copy.push(data);
        }
    }

    pub fn finish(&self, trailers: Option<&HeaderMap>) {
        if let Some(copy) = &mut *lock(&self.0.copy) {
            copy.body.end = BodyEnd::Complete;
            if let Some(trailers) = trailers {
                copy.trailers = fields(trailers);
            }
        }
        self.0.ended.notify_one();
    }

    pub fn fail(&self) {
        if let Some(copy) = &mut *lock(&self.0.copy)
            && copy.body.end == BodyEnd::Interrupted
        {
            copy.body.end = BodyEnd::Failed;
        }
        self.0.ended.notify_one();
    }

    /// How many bytes have passed, or `None` once more of them would add nothing to the copy.
    pub fn progress(&self) -> Option<u64> {
        let copy = lock(&self.0.copy);
        let BodyCopy { body, budget, .. } = copy.as_ref()?;
        (body.end == BodyEnd::Interrupted && body.size <= budget.window as u64).then_some(body.size)
    }

    async fn wait_for_end(&self) {
        let mut before = None;
        while let Some(size) = self.progress().filter(|size| before != Some(*size)) {
            before = Some(size);
            let _ = tokio::time::timeout(UPLOAD_SILENCE, self.0.ended.notified()).await;
            // A body that waited for the queue was not silent.
            if let Some(backlog) = self.full_backlog() {
                backlog.wait_for_room().await;
                before = None;
            }
        }
    }

    fn move_into(&self, message: &mut RawMessage) {
        let Some(mut copy) = lock(&self.0.copy).take() else { return };
        copy.budget.used.fetch_sub(copy.body.bytes.len(), Relaxed);
        if copy.body.end == BodyEnd::Complete && !copy.body.missing {
            copy.body.sha256 = copy.digest.map(|digest| digest.finalize().into());
        }
        (message.body, message.trailers) = (copy.body, copy.trailers);
    }
}

impl BodyCopy {
    fn push(&mut self, data: &[u8]) {
        self.body.size += data.len() as u64;
        // hyper stops polling a body once its declared length has passed, so `finish` may not come.
        if self.declared_size == Some(self.body.size) {
            self.body.end = BodyEnd::Complete;
        }
        if self.body.missing {
            return;
        }
        let Budget { window, limit, used } = &*self.budget;
        let bytes = &mut self.body.bytes;
        let (kept, rest) = data.split_at(data.len().min(window - bytes.len()));
        if used.fetch_add(kept.len(), Relaxed) + kept.len() > *limit && !kept.is_empty() {
            used.fetch_sub(kept.len() + std::mem::take(bytes).len(), Relaxed);
            self.body.missing = true;
            return;
        }
        if bytes.capacity() == 0 {
            bytes.reserve_exact(self.declared_size.unwrap_or(0).min(*window as u64) as usize);
        }
        bytes.extend_from_slice(kept);
        if self.wants_digest && !rest.is_empty() {
            self.digest.get_or_insert_with(|| Sha256::new_with_prefix(bytes).into()).update(rest);
        }
    }
}

/// Whether a digest is worth computing. Text is stored instead, and the digest of a compressed body
/// would not match that of the file inside it.
fn may_be_a_file(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let is_text = media_type.starts_with(b"text/") || media_type.starts_with(b"application/json");
    !is_text && !headers.contains_key(CONTENT_ENCODING)
}

fn head(headers: &HeaderMap) -> RawMessage {
    RawMessage { headers: fields(headers), ..RawMessage::default() }
}

/// HTTP/2 may split `Cookie` into a field for each pair; a recording always has the one.
fn fields(headers: &HeaderMap) -> Headers {
    let size = headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 2).sum();
    let mut fields = Headers::with_capacity(size);
    let mut all = headers.iter().peekable();
    while let Some((name, value)) = all.next() {
        let mut text = lossy(value.as_bytes());
        while let Some((_, more)) = all.next_if(|(next, _)| name == COOKIE && *next == COOKIE) {
            text.to_mut().extend(["; ", &lossy(more.as_bytes())]);
        }
        fields.push(name.as_str(), &text);
    }
    fields
}

#[cfg(test)]
mod tests;
