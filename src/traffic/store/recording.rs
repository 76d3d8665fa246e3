//! The writing side of the store: one session, appended to in batches.

use std::ops::Range;
use std::time::{Duration, Instant};

use entroping_proxy::{Exchange, Message, Recorded, Scrubber};
use jiff::Timestamp;
use redb::{ReadableTable, WriteTransaction};

use super::file::{STORE_PATH, StoreError, Writer, has_stale_pages, note_stale_pages};
use super::format::{
    self, BlockEncoder, CALLS, CONTENTS, LAST_SESSION_KEY, MARKS, META, SESSIONS, Session,
    block_key,
};
use super::marks::{self, Journal};
use super::scrub::ScrubQueue;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;
use crate::traffic::Mark;

// Large enough to compress well, and small enough to rewrite for one notice.
const BLOCK_BYTES: usize = 256 << 10;
/// The longest that scrubbing delays a batch. What is left waits for the next call.
const SCRUB_SLICE: Duration = Duration::from_millis(200);
/// A store up to this size is copied quickly enough to erase scrubbed text during the session.
const QUICKLY_COPIED_BYTES: u64 = 32 << 20;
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
    scrubs: ScrubQueue,
    /// Scrubbing failed in a way that only the last attempt, at the end, may get past.
    scrubbing_is_stuck: bool,
    /// Scrubbed text is still in freed pages, and no copy has been tried since.
    copy_is_due: bool,
    /// Exchanges that were stored, and then deleted to make room for scrubbing.
    given_up: u64,
    /// Only a live session has one.
    journal: Option<Journal>,
}

impl Recording {
    pub fn begin(
        project: &Project,
        NewSession { target, env }: NewSession,
        limits: StoreLimits,
        scrubber: Scrubber,
    ) -> Result<Self> {
        let mut writer = Writer::open(project)?;
        let now = Timestamp::now().as_microsecond();
        let (last_id, earlier_bytes) = apply_retention(&mut writer, limits, now)?;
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
            scrubs: ScrubQueue::new(scrubber),
            scrubbing_is_stuck: false,
            copy_is_due: false,
            given_up: 0,
            journal: None,
        })
    }

    /// From now on, [`add_mark`](marks::add_mark) adds to this session, from any process.
    pub fn accept_marks(&mut self) -> Result<()> {
        let journal = Journal::create(self.writer.path(), &self.session);
        self.journal = Some(journal.map_err(StoreError::from)?);
        Ok(())
    }

    /// All of the session's marks, if there may be more than at the last call.
    pub fn marks_if_changed(&mut self) -> Option<Vec<Mark>> {
        self.journal.as_mut()?.read_if_grown(&self.session)
    }

    /// Scrubs for a while, and then commits the batch. Keep calling it after an error: it then
    /// stores nothing more, and still scrubs the secrets that later traffic reveals.
    pub fn append(&mut self, batch: Vec<Recorded>) -> Result<()> {
        let (redacted, notices): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|recorded| (recorded.exchange, recorded.hindsight)).unzip();
        let accepted = redacted.into_iter().filter(|_| self.refusal.is_none());
        let mut exchanges: Vec<_> = accepted.map(Exchange::from).collect();
        let notices = notices.into_iter().flatten().collect();
        self.scrubs.add(notices, self.session.records, &mut exchanges);

        let outcome = if self.is_scrubbing() {
            let scrubbed = self.scrub(Instant::now() + SCRUB_SLICE);
            self.scrubbing_is_stuck = scrubbed.is_err();
            scrubbed
        } else {
            Ok(())
        };
        let outcome = outcome.and_then(|()| match &exchanges[..] {
            _ if self.refusal.is_some() => Ok(()),
            [] => self.erase_while_idle(),
            _ => self.commit(exchanges),
        });
        if let Err(error) = outcome {
            self.refusal.get_or_insert(error.into());
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Whether the next call to `append` has scrubbing to do, even with an empty batch.
    pub fn is_scrubbing(&self) -> bool {
        !self.scrubs.is_empty() && !self.scrubbing_is_stuck
    }

    /// How many exchanges this session has stored, counting any that it gave up later.
    pub fn records(&self) -> u64 {
        self.session.records + self.given_up
    }

    /// How many of its last exchanges the session deleted, because the disk was full.
    pub fn given_up(&self) -> u64 {
        self.given_up
    }

    /// Finishes the scrubbing and closes the store.
    pub fn finish(&mut self) -> Result<()> {
        while !self.scrubs.is_empty() {
            self.scrub(Instant::now() + SCRUB_SLICE).map_err(|error| {
                Diagnostic::new(
                    format!(
                        "{STORE_PATH} still holds a value that proved to be a secret: {}",
                        Diagnostic::from(error)
                    ),
                    "delete the file, and record again",
                )
            })?;
        }
        // If this fails, readers still find the marks in their journal.
        let _ = marks::store_journal(&mut self.writer);
        self.writer.finish()?;
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Each block's exchanges are freed once it is compressed, so that the traffic that arrives
    /// while the disk is busy takes their place in memory.
    fn commit(&mut self, exchanges: Vec<Exchange>) -> Result<(), StoreError> {
        let mut session = self.session.clone();
        self.writer.write(|transaction| {
            for run in block_runs(exchanges) {
                let block = self.encoder.encode(run.iter())?;
                if self.earlier_bytes + session.bytes + block.size_on_disk() > self.max_bytes {
                    self.refusal = Some(Diagnostic::new(
                        format!("{STORE_PATH} has reached its size cap of {} bytes", self.max_bytes),
                        "raise `settings.max_store_bytes`, set `settings.retention_days`, or delete a session with `entroping traffic rm ID`",
                    ));
                    break;
                }
                block.insert(transaction, block_key(session.id, session.records))?;
                session.records += run.len() as u64;
                session.bytes += block.size_on_disk();
            }
            session.written_at_us = Timestamp::now().as_microsecond();
            save_session(transaction, &session)
        })?;
        self.writer.reserve_room(session.bytes);
        self.session = session;
        Ok(())
    }

    /// On a full disk it tries a single block in the room that the reserve frees. While that fails
    /// too, it gives up the session's last blocks, twice as many each time.
    fn scrub(&mut self, mut deadline: Instant) -> Result<(), StoreError> {
        let mut blocks_to_give_up = 0;
        loop {
            let Self { scrubs, writer, encoder, session, .. } = self;
            match scrubs.scrub_until(deadline, writer, encoder, session) {
                Ok(()) => break,
                Err(error) if !error.is_full || session.records == 0 => return Err(error),
                Err(error) => drop(self.refusal.get_or_insert(error.into())),
            }
            if blocks_to_give_up > 0 {
                self.give_up_last(blocks_to_give_up)?;
            }
            (deadline, blocks_to_give_up) = (Instant::now(), (blocks_to_give_up * 2).max(1));
        }
        self.copy_is_due = true;
        if self.scrubs.is_empty() {
            self.writer.reserve_room(self.session.bytes);
        }
        Ok(())
    }

    fn give_up_last(&mut self, blocks: usize) -> Result<(), StoreError> {
        let (mut session, keys) = (self.session.clone(), self.session.keys());
        self.writer.write(|transaction| {
            let row = transaction
                .open_table(CALLS)?
                .range(keys.clone())?
                .nth_back(blocks - 1)
                .map(|row| row.map(|(key, _)| key.value()));
            let first = row.transpose()?.unwrap_or(keys.start);
            session.records = first - keys.start;
            session.bytes = session.bytes.saturating_sub(delete(transaction, first..keys.end)?);
            save_session(transaction, &session)
        })?;
        self.given_up += self.session.records - session.records;
        self.session = session;
        Ok(())
    }

    /// Erases scrubbed text early, so that a crash does not leave it in the file.
    fn erase_while_idle(&mut self) -> Result<(), StoreError> {
        if self.scrubs.is_empty()
            && self.earlier_bytes + self.session.bytes <= QUICKLY_COPIED_BYTES
            && std::mem::take(&mut self.copy_is_due)
            && has_stale_pages(self.writer.database()?)?
        {
            // Without room for a copy, this waits for the end of the session.
            let _ = self.writer.replace_with_copy();
        }
        Ok(())
    }
}

/// A session with no exchanges is not listed.
pub(super) fn save_session(
    transaction: &WriteTransaction,
    session: &Session,
) -> Result<(), StoreError> {
    if session.records == 0 {
        return unlist(transaction, session);
    }
    transaction.open_table(SESSIONS)?.insert(session.id, &format::encode_session(session)?[..])?;
    let mut meta = transaction.open_table(META)?;
    let last = meta.get(LAST_SESSION_KEY)?.map_or(0, |id| id.value());
    meta.insert(LAST_SESSION_KEY, last.max(session.id))?;
    Ok(())
}

/// Deletes a session with its exchanges and its marks.
pub(super) fn delete_session(
    transaction: &WriteTransaction,
    session: &Session,
) -> Result<(), StoreError> {
    unlist(transaction, session)?;
    delete(transaction, session.keys()).map(drop)
}

fn unlist(transaction: &WriteTransaction, session: &Session) -> Result<(), StoreError> {
    for table in [SESSIONS, MARKS] {
        transaction.open_table(table)?.remove(session.id)?;
    }
    Ok(())
}

/// Deletes blocks, and gives the size that they had on disk.
pub(super) fn delete(transaction: &WriteTransaction, keys: Range<u64>) -> Result<u64, StoreError> {
    let mut bytes = 0;
    for table in [CALLS, CONTENTS] {
        transaction.open_table(table)?.retain_in(keys.clone(), |_, block| {
            bytes += block.len().next_power_of_two() as u64;
            false
        })?;
    }
    note_stale_pages(transaction)?;
    Ok(bytes)
}

fn block_runs(exchanges: Vec<Exchange>) -> impl Iterator<Item = Vec<Exchange>> {
    let mut rest = exchanges.into_iter();
    std::iter::from_fn(move || {
        let (mut run, mut bytes) = (Vec::new(), 0);
        while bytes < BLOCK_BYTES
            && let Some(exchange) = rest.next()
        {
            bytes += text_bytes(&exchange);
            run.push(exchange);
        }
        (!run.is_empty()).then_some(run)
    })
}

fn text_bytes(Exchange { call, content }: &Exchange) -> usize {
    let of = |own: &Message| own.headers.as_text().len() + own.body.text().map_or(0, str::len);
    call.url.len() + of(&content.request) + of(&content.response)
}

/// Gives the last session's id, and the size of the sessions that remain.
fn apply_retention(
    writer: &mut Writer,
    limits: StoreLimits,
    now: i64,
) -> Result<(u64, u64), StoreError> {
    let reading = writer.begin_read()?;
    let last_id = reading.open_table(META)?.get(LAST_SESSION_KEY)?.map_or(0, |id| id.value());
    let sessions = format::read_sessions(&reading.open_table(SESSIONS)?)?;
    let (expired, kept): (Vec<_>, Vec<_>) = sessions.into_iter().partition(|session| {
        let age_days = (now - session.written_at_us).max(0) / MICROSECONDS_A_DAY;
        limits.retention_days.is_some_and(|days| age_days as u64 >= days)
    });
    if !expired.is_empty() {
        writer.write(|transaction| {
            expired.iter().try_for_each(|session| delete_session(transaction, session))
        })?;
    }
    Ok((last_id, kept.iter().map(|session| session.bytes).sum()))
}
