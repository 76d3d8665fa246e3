//! Steps through a JSON document that is too large to hold, a value at a time.
//!
//! serde_json reads a stream byte by byte, and a slice several times as fast. So each value is
//! parsed from a buffer, and parsed again from a longer one if it ran past the end.

use std::io::{self, Read};
use std::ops::Range;

use serde::de::DeserializeOwned;

/// What is held in memory at once: one entry, or the whole of a pipe or a UTF-16 file.
pub const MAX_HELD_BYTES: u64 = 512 << 20;
const READ_BYTES: u64 = 256 << 10;

pub struct JsonReader<R> {
    source: R,
    buffer: Vec<u8>,
    /// How much of the buffer has been passed.
    passed: usize,
    /// Where the buffer starts in the source, and on which line.
    offset: u64,
    line: usize,
}

pub enum Fault {
    Io(io::Error),
    CutShort,
    NotJson,
    /// It is not the kind of value that was asked for.
    Unexpected,
    /// The next value cannot be parsed as the type that was asked for.
    Value(serde_json::Error),
}

impl<R: Read> JsonReader<R> {
    /// `source` has been read up to `offset`.
    pub fn new(source: R, offset: u64) -> Self {
        Self { source, buffer: Vec::new(), passed: 0, offset, line: 1 }
    }

    /// Calls `member` with each key of an object. It must read the value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.sequence(*b"{}", |json| {
            let (key, _) = json.value::<String>()?;
            json.skip(b':')?.then_some(()).ok_or(Fault::NotJson)?;
            member(json, &key)
        })
    }

    /// Calls `item` at each item of a list. It must read the item.
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        self.sequence(*b"[]", item)
    }

    /// The next value, and where it is in the source. After an error it is still the next.
    pub fn value<T: DeserializeOwned>(&mut self) -> Result<(T, Range<u64>), Fault> {
        self.peek()?;
        let mut last_failure = None;
        let (value, length) = loop {
            let rest = &self.buffer[self.passed..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<T>();
            let parsed = values.next().ok_or(Fault::CutShort)?;
            let (length, held) = (values.byte_offset(), rest.len());
            match parsed {
                // A number at the end of the buffer may go on.
                Ok(value) if length < held || !self.read_more()? => break (value, length),
                Ok(_) => {}
                Err(error) => {
                    // The end of the buffer is not the cause if more text leaves the error in place.
                    let place = Some((error.line(), error.column()));
                    if std::mem::replace(&mut last_failure, place) == place || !self.read_more()? {
                        return Err(Fault::Value(error));
                    }
                }
            }
        };
        str::from_utf8(&self.buffer[self.passed..][..length]).map_err(|_| Fault::NotJson)?;
        let start = self.offset + self.passed as u64;
        self.passed += length;
        Ok((value, start..start + length as u64))
    }

    /// Checks that only white space is left.
    pub fn end(&mut self) -> Result<(), Fault> {
        self.peek()?.is_none().then_some(()).ok_or(Fault::NotJson)
    }

    /// The line that reading has reached.
    pub fn line(&self) -> usize {
        self.line + memchr::memchr_iter(b'\n', &self.buffer[..self.passed]).count()
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.skip(open)? {
            let starts_value = self.peek()?.is_some_and(|it| b"{[\"-0123456789tfn".contains(&it));
            return Err(if starts_value { Fault::Unexpected } else { Fault::NotJson });
        }
        if self.skip(close)? {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.skip(b',')? {
                return self.skip(close)?.then_some(()).ok_or(Fault::NotJson);
            }
        }
    }

    /// Passes `byte` if it is next.
    fn skip(&mut self, byte: u8) -> Result<bool, Fault> {
        let is_next = self.peek()?.ok_or(Fault::CutShort)? == byte;
        self.passed += usize::from(is_next);
        Ok(is_next)
    }

    /// Passes any white space, and gives the byte after it.
    fn peek(&mut self) -> Result<Option<u8>, Fault> {
        loop {
            let rest = self.buffer[self.passed..].trim_ascii_start();
            let next = rest.first().copied();
            self.passed = self.buffer.len() - rest.len();
            if next.is_some() || !self.read_more()? {
                return Ok(next);
            }
        }
    }

    /// At least doubles what is left to read in the buffer. False at the end of the source.
    fn read_more(&mut self) -> Result<bool, Fault> {
        (self.offset, self.line) = (self.offset + self.passed as u64, self.line());
        self.buffer.drain(..std::mem::take(&mut self.passed));
        let held = self.buffer.len() as u64;
        if held >= MAX_HELD_BYTES {
            let error = io::Error::other("one entry is larger than the limit of 512 MiB");
            return Err(Fault::Io(error));
        }
        let mut more = self.source.by_ref().take(held.max(READ_BYTES).min(MAX_HELD_BYTES - held));
        Ok(more.read_to_end(&mut self.buffer).map_err(Fault::Io)? > 0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn values_are_whole_wherever_the_buffer_ends() {
        let list = "[12.5e3,\n{\"é\":\"\\u00e9\"}, 1234,true]";
        for inside in 0..=list.len() {
            let text = " ".repeat(READ_BYTES as usize - inside) + list;
            let (mut json, mut values) = (JsonReader::new(text.as_bytes(), 0), Vec::new());
            let read = json.list(|json| {
                let (value, Range { start, end }) = json.value::<Value>()?;
                assert_eq!(text[start as usize..end as usize].parse::<Value>().unwrap(), value);
                values.push(value);
                Ok(())
            });
            assert!(read.and_then(|()| json.end()).is_ok(), "{inside}");
            assert_eq!(json!(values), json!([12500.0, {"é": "é"}, 1234, true]));
            assert_eq!(json.line(), 2);
        }
    }
}
