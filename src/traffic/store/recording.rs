//! The writing side of the store: one session, appended to in batches.

use std::collections::BTreeSet;

use entroping_proxy::{Body, Exchange, Hindsight, Recorded};
use jiff::Timestamp;
use redb::{ReadableTable, WriteTransaction};

use super::file::{Fault, STORE_PATH, Writer};
use super::format::{
    self, BlockEncoder, CALLS, CONTENTS, LAST_SESSION_KEY, META, SESSIONS, STALE_PAGES_KEY,
    Session, block_key,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;

// Large enough to compress well, and small enough to rewrite for one notice.
const BLOCK_BYTES: usize = 256 << 10;
const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

pub struct NewSession {
    pub target: Option<String>,
    pub env: Option<String>,
}

#[derive(Clone, Copy)]
pub struct StoreLimits {
    pub max_bytes: u64,
    /// Sessions last written longer ago than this are deleted when a new one begins.
    pub retention_days: Option<u64>,
}

pub struct Recording {
    writer: Writer,
    encoder: BlockEncoder,
    session: Session,
    max_bytes: u64,
    earlier_bytes: u64,
    /// Once a batch is refused, so are all later ones: notices count exchanges without gaps.
    refusal: Option<Diagnostic>,
}

struct Block {
    calls: Vec<u8>,
    contents: Vec<u8>,
}

impl Recording {
    pub fn begin(
        project: &Project,
        NewSession { target, env }: NewSession,
        limits: StoreLimits,
    ) -> Result<Self> {
        let writer = Writer::open(project)?;
        let now = Timestamp::now().as_microsecond();
        let (last_id, earlier_bytes) = apply_retention(&writer, limits, now)?;
        let session = Session {
            id: last_id + 1,
            started_at_us: now,
            target,
            env,
            records: 0,
            written_at_us: now,
            bytes: 0,
        };
        let encoder = BlockEncoder::new()?;
        Ok(Self {
            writer,
            encoder,
            session,
            max_bytes: limits.max_bytes,
            earlier_bytes,
            refusal: None,
        })
    }

    /// One durable commit. Keep calling it after an error: it then stores nothing more, and still
    /// scrubs the secrets that later traffic shows up in what is stored.
    pub fn append(&mut self, batch: Vec<Recorded>) -> Result<()> {
        let notices: Vec<_> = batch.iter().flat_map(|recorded| &recorded.hindsight).collect();
        let exchanges: Vec<_> = batch
            .iter()
            .map(|recorded| &*recorded.exchange)
            .filter(|_| self.refusal.is_none())
            .collect();
        if !(exchanges.is_empty() && notices.is_empty())
            && let Err(fault) = self.commit(&exchanges, &notices)
        {
            self.refusal.get_or_insert(fault.into());
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// How many exchanges this session has stored.
    pub fn records(&self) -> u64 {
        self.session.records
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.shed_stale_pages()?;
        Ok(self.writer.database.close().map_err(Fault::from)?)
    }

    fn commit(&mut self, exchanges: &[&Exchange], notices: &[&Hindsight]) -> Result<(), Fault> {
        let transaction = begin(&self.writer)?;
        self.scrub_stored(&transaction, notices)?;
        let mut session = self.session.clone();
        for run in block_runs(exchanges) {
            let block = match scrubbed(run.iter().copied(), session.records, notices) {
                Some(scrubbed) => self.encode(scrubbed.iter())?,
                None => self.encode(run.iter().copied())?,
            };
            if self.earlier_bytes + session.bytes + block.size_on_disk() > self.max_bytes {
                self.refusal = Some(Diagnostic::new(
                    format!("{STORE_PATH} has reached its size cap of {} bytes", self.max_bytes),
                    "raise `settings.max_store_bytes`, set `settings.retention_days`, or move the file away",
                ));
                break;
            }
            block.insert(&transaction, block_key(session.id, session.records))?;
            session.records += run.len() as u64;
            session.bytes += block.size_on_disk();
        }
        if session.records > 0 {
            session.written_at_us = Timestamp::now().as_microsecond();
            transaction
                .open_table(SESSIONS)?
                .insert(session.id, &format::encode_session(&session)?[..])?;
            transaction.open_table(META)?.insert(LAST_SESSION_KEY, session.id)?;
        }
        transaction.commit()?;
        self.session = session;
        Ok(())
    }

    fn scrub_stored(
        &mut self,
        transaction: &WriteTransaction,
        notices: &[&Hindsight],
    ) -> Result<(), Fault> {
        let key = |exchange: &u64| block_key(self.session.id, *exchange);
        let (start, mut keys) = (key(&0), BTreeSet::new());
        for exchanges in notices.iter().map(|notice| notice.exchanges()) {
            if *exchanges.start() >= self.session.records {
                continue;
            }
            for row in transaction.open_table(CALLS)?.range(start..=key(exchanges.end()))?.rev() {
                let block = row?.0.value();
                keys.insert(block);
                if block <= key(exchanges.start()) {
                    break;
                }
            }
        }
        for key in keys {
            let calls = format::read_block(&transaction.open_table(CALLS)?, key)?;
            let contents = format::read_block(&transaction.open_table(CONTENTS)?, key)?;
            let stored: Vec<_> = calls
                .into_iter()
                .zip(contents)
                .map(|(call, content)| Exchange { call, content })
                .collect();
            if let Some(scrubbed) = scrubbed(stored.iter(), key - start, notices) {
                self.encode(scrubbed.iter())?.insert(transaction, key)?;
                note_stale_pages(transaction)?;
            }
        }
        Ok(())
    }

    fn encode<'a>(
        &mut self,
        exchanges: impl Iterator<Item = &'a Exchange> + Clone,
    ) -> Result<Block, Fault> {
        Ok(Block {
            calls: self.encoder.encode(exchanges.clone().map(|exchange| &exchange.call))?,
            contents: self.encoder.encode(exchanges.map(|exchange| &exchange.content))?,
        })
    }
}

impl Block {
    fn insert(&self, transaction: &WriteTransaction, key: u64) -> Result<(), Fault> {
        transaction.open_table(CALLS)?.insert(key, &self.calls[..])?;
        transaction.open_table(CONTENTS)?.insert(key, &self.contents[..])?;
        Ok(())
    }

    /// redb rounds each value's pages up to a power of two.
    fn size_on_disk(&self) -> u64 {
        (self.calls.len().next_power_of_two() + self.contents.len().next_power_of_two()) as u64
    }
}

/// A copy of the block whose first exchange is number `first`, if any notice changes it.
fn scrubbed<'a>(
    block: impl ExactSizeIterator<Item = &'a Exchange>,
    first: u64,
    notices: &[&Hindsight],
) -> Option<Vec<Exchange>> {
    let end = first + block.len() as u64;
    let mut notices = notices.to_vec();
    notices
        .retain(|notice| *notice.exchanges().start() < end && *notice.exchanges().end() >= first);
    if notices.is_empty() {
        return None;
    }
    let mut copy: Vec<_> = block.cloned().collect();
    let mut changed = false;
    for (number, exchange) in (first..).zip(&mut copy) {
        let own: Vec<_> =
            notices.iter().copied().filter(|notice| notice.exchanges().contains(&number)).collect();
        changed |= !own.is_empty() && Hindsight::scrub(&own, exchange);
    }
    changed.then_some(copy)
}

fn block_runs<'a>(exchanges: &'a [&'a Exchange]) -> impl Iterator<Item = &'a [&'a Exchange]> {
    let mut bytes = 0;
    exchanges.split_inclusive(move |Exchange { call, content }| {
        let body_bytes = |body: &Body| body.text().map_or(0, str::len);
        let messages = [&content.request, &content.response];
        bytes += call.url.len()
            + messages
                .iter()
                .map(|own| own.headers.as_text().len() + body_bytes(&own.body))
                .sum::<usize>();
        let full = bytes >= BLOCK_BYTES;
        if full {
            bytes = 0;
        }
        full
    })
}

fn begin(writer: &Writer) -> Result<WriteTransaction, Fault> {
    let mut transaction = writer.database.begin_write()?;
    // Makes the first open after a crash take milliseconds.
    transaction.set_quick_repair(true);
    Ok(transaction)
}

fn note_stale_pages(transaction: &WriteTransaction) -> Result<(), Fault> {
    let mut meta = transaction.open_table(META)?;
    let before = meta.get(STALE_PAGES_KEY)?.map_or(0, |count| count.value());
    meta.insert(STALE_PAGES_KEY, before + 1)?;
    Ok(())
}

/// Gives the last session's id, and the size of the sessions that remain.
fn apply_retention(writer: &Writer, limits: StoreLimits, now: i64) -> Result<(u64, u64), Fault> {
    let transaction = begin(writer)?;
    let rows: Result<Vec<_>, Fault> = transaction
        .open_table(SESSIONS)?
        .iter()?
        .map(|row| format::decode_session(row?.1.value()))
        .collect();
    let (expired, kept): (Vec<_>, Vec<_>) = rows?.into_iter().partition(|session| {
        let age_days = (now - session.written_at_us).max(0) / MICROSECONDS_A_DAY;
        limits.retention_days.is_some_and(|days| age_days as u64 >= days)
    });
    for session in &expired {
        transaction.open_table(SESSIONS)?.remove(session.id)?;
        for table in [CALLS, CONTENTS] {
            transaction.open_table(table)?.retain_in(session.keys(), |_, _| false)?;
        }
        note_stale_pages(&transaction)?;
    }
    let last_id = transaction.open_table(META)?.get(LAST_SESSION_KEY)?.map_or(0, |id| id.value());
    if !expired.is_empty() {
        transaction.commit()?;
    }
    Ok((last_id, kept.iter().map(|session| session.bytes).sum()))
}
