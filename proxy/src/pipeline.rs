//! The redactor's thread: captures go in, in the order they finished, and batches of records leave.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use crate::redact::{Recorded, Redactor, Rules};
use crate::tap::{Backlog, Recorder};
use crate::{Body, Message};

/// The thread sleeps this long after it empties the queue, so that captures gather into batches and
/// the proxy seldom has to wake it.
const IDLE_SLEEP: Duration = Duration::from_millis(4);
const BATCH_BYTES: usize = 256 << 10;
/// Batches that may wait while the store commits.
const WAITING_BATCHES: usize = 6;

/// The proxy's only traffic output. It ends once the proxy and all its connections are dropped.
pub type Records = mpsc::Receiver<Batch>;

#[derive(Default)]
pub struct Batch {
    pub records: Vec<Recorded>,
    /// Roughly the memory that the records hold.
    pub bytes: usize,
    /// Exchanges that the redactor failed on.
    pub lost: u64,
}

pub(crate) fn start(rules: Rules) -> io::Result<(Recorder, Records)> {
    let (queue, captures) = mpsc::channel();
    let (output, records) = mpsc::sync_channel(WAITING_BATCHES);
    let backlog = Arc::<Backlog>::default();
    let recorder = Recorder::new(rules.window(), queue, backlog.clone());
    thread::Builder::new().name("redactor".into()).spawn(move || {
        let mut redactor = Redactor::new(rules);
        while let Ok(first) = captures.recv() {
            let mut batch = Batch::default();
            for capture in [first].into_iter().chain(captures.try_iter()) {
                backlog.remove(&capture);
                // A panic in the redactor loses this one record, and the traffic goes on.
                match catch_unwind(AssertUnwindSafe(|| redactor.record(capture))) {
                    Ok(record) => batch.push(record),
                    Err(_) => batch.lost += 1,
                }
                if batch.bytes >= BATCH_BYTES {
                    break;
                }
            }
            let queue_is_empty = batch.bytes < BATCH_BYTES;
            // If the store has gone, the queue is still emptied so that traffic keeps flowing.
            let _ = output.send(batch);
            if queue_is_empty {
                thread::sleep(IDLE_SLEEP);
            }
        }
    })?;
    Ok((recorder, records))
}

impl Batch {
    fn push(&mut self, record: Recorded) {
        let content = &record.exchange.content;
        self.bytes += size_of::<Recorded>() + record.exchange.call.url.len();
        self.bytes += size_in_memory(&content.request) + size_in_memory(&content.response);
        self.records.push(record);
    }
}

fn size_in_memory(message: &Message) -> usize {
    let body = match &message.body {
        Body::Text { text, .. } => text.capacity(),
        Body::Binary { kept, .. } => kept.as_ref().map_or(0, Vec::len),
        Body::Multipart { size, .. } => (*size).min(BATCH_BYTES as u64) as usize,
        Body::Empty | Body::Missing { .. } => 0,
    };
    message.headers.as_text().len() + body
}
