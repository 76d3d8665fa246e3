//! Format 1 of the store: its tables, and how their values are encoded.
//!
//! Exchanges are stored in blocks, since redb's cost is per row. A block is a postcard list in one
//! ordinary zstd frame. A change here, or to the types that are encoded, needs a new version and a
//! migration. Only a new variant at the end of an enum does not, since variants are stored by number.

use std::ops::Range;

use entroping_proxy::Exchange;
use redb::{ReadableTable, TableDefinition, WriteTransaction};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::file::StoreError;

pub(super) const VERSION: u64 = 1;

pub(super) type Table = TableDefinition<'static, u64, &'static [u8]>;

pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub(super) const SESSIONS: Table = TableDefinition::new("sessions");
/// Blocks of `Call`, and under the same keys blocks of `Content`.
pub(super) const CALLS: Table = TableDefinition::new("calls");
pub(super) const CONTENTS: Table = TableDefinition::new("contents");
/// By session, the exchanges that may still hold a late secret. A store need not have this table.
pub(super) const UNSCRUBBED: Table = TableDefinition::new("unscrubbed");
/// By session, its list of `Mark`. A store need not have this table.
pub(super) const MARKS: Table = TableDefinition::new("marks");

pub(super) const VERSION_KEY: &str = "format";
pub(super) const LAST_SESSION_KEY: &str = "last_session";
/// The oldest edition of the built-in rules that any session was redacted by. Absent means 1.
pub(super) const RULES_KEY: &str = "rules";
/// Raise it when the redactor learns shapes that earlier stores should be searched for.
pub(super) const RULES_EDITION: u64 = 2;
/// Present while freed pages may still hold text that was scrubbed or deleted. Its value rises
/// each time, so that a reader can tell that what it has read is out of date.
pub(super) const STALE_PAGES_KEY: &str = "stale_pages";

// Compression is the largest single cost of storing a big body. This level still halves JSON.
const COMPRESSION_LEVEL: i32 = -10;

/// One run of `watch`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub id: u64,
    pub started_at_us: i64,
    pub target: Option<String>,
    pub env: Option<String>,
    pub records: u64,
    pub(super) written_at_us: i64,
    /// What it counts for against the size cap.
    pub(super) bytes: u64,
}

impl Session {
    pub(super) fn keys(&self) -> Range<u64> {
        block_key(self.id, 0)..block_key(self.id, self.records)
    }
}

/// The key of the block that starts with a session's exchange number `first`.
pub(super) fn block_key(session: u64, first: u64) -> u64 {
    session << 32 | first
}

pub(super) fn encode_session(session: &Session) -> Result<Vec<u8>, StoreError> {
    postcard::to_stdvec(session).map_err(StoreError::damaged)
}

pub(super) fn decode_session(bytes: &[u8]) -> Result<Session, StoreError> {
    postcard::from_bytes(bytes).map_err(StoreError::damaged)
}

/// Keeps zstd's tables and a buffer between blocks.
pub(super) struct BlockEncoder {
    compressor: zstd::bulk::Compressor<'static>,
    plain: Vec<u8>,
}

impl BlockEncoder {
    pub fn new() -> Result<Self, StoreError> {
        Ok(Self { compressor: zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?, plain: Vec::new() })
    }

    pub fn encode<'a>(
        &mut self,
        exchanges: impl Iterator<Item = &'a Exchange> + Clone,
    ) -> Result<Block, StoreError> {
        Ok(Block {
            calls: self.compress(exchanges.clone().map(|exchange| &exchange.call))?,
            contents: self.compress(exchanges.map(|exchange| &exchange.content))?,
        })
    }

    fn compress<'a, T: Serialize + 'a>(
        &mut self,
        items: impl Iterator<Item = &'a T>,
    ) -> Result<Vec<u8>, StoreError> {
        self.plain.clear();
        postcard::to_io(&items.collect::<Vec<_>>(), &mut self.plain)
            .map_err(StoreError::damaged)?;
        Ok(self.compressor.compress(&self.plain)?)
    }
}

pub(super) struct Block {
    calls: Vec<u8>,
    contents: Vec<u8>,
}

impl Block {
    pub fn insert(&self, transaction: &WriteTransaction, key: u64) -> Result<(), StoreError> {
        transaction.open_table(CALLS)?.insert(key, &self.calls[..])?;
        transaction.open_table(CONTENTS)?.insert(key, &self.contents[..])?;
        Ok(())
    }

    /// redb rounds each value's pages up to a power of two.
    pub fn size_on_disk(&self) -> u64 {
        (self.calls.len().next_power_of_two() + self.contents.len().next_power_of_two()) as u64
    }
}

/// A block is never empty.
pub(super) fn decode_block<T: DeserializeOwned>(bytes: &[u8]) -> Result<Vec<T>, StoreError> {
    let size = zstd::zstd_safe::get_frame_content_size(bytes).map_err(StoreError::damaged)?;
    let plain = zstd::bulk::decompress(bytes, size.unwrap_or_default() as usize)
        .map_err(StoreError::damaged)?;
    let items: Vec<T> = postcard::from_bytes(&plain).map_err(StoreError::damaged)?;
    if items.is_empty() { Err(StoreError::damaged("a block is empty")) } else { Ok(items) }
}

pub(super) fn read_block<T: DeserializeOwned>(
    table: &impl ReadableTable<u64, &'static [u8]>,
    key: u64,
) -> Result<Vec<T>, StoreError> {
    decode_block(table.get(key)?.ok_or_else(|| StoreError::damaged("a block is missing"))?.value())
}

/// The index in its session of the first exchange in the block that holds exchange `index`.
pub(super) fn block_start(
    calls: &impl ReadableTable<u64, &'static [u8]>,
    session: &Session,
    index: u64,
) -> Result<u64, StoreError> {
    let start = block_key(session.id, 0);
    let row = calls.range(start..=block_key(session.id, index))?.next_back();
    Ok(row.ok_or_else(|| StoreError::damaged("a block is missing"))??.0.value() - start)
}

/// Oldest first.
pub(super) fn read_sessions(
    table: &impl ReadableTable<u64, &'static [u8]>,
) -> Result<Vec<Session>, StoreError> {
    table.iter()?.map(|row| decode_session(row?.1.value())).collect()
}

pub(super) fn read_exchanges(
    transaction: &WriteTransaction,
    key: u64,
) -> Result<Vec<Exchange>, StoreError> {
    let calls = read_block(&transaction.open_table(CALLS)?, key)?;
    let contents = read_block(&transaction.open_table(CONTENTS)?, key)?;
    Ok(calls.into_iter().zip(contents).map(|(call, content)| Exchange { call, content }).collect())
}

pub(super) fn note_current_rules(transaction: &WriteTransaction) -> Result<(), StoreError> {
    Ok(transaction.open_table(META)?.insert(RULES_KEY, RULES_EDITION).map(drop)?)
}
