//! Reads a HAR file twice, an entry at a time: once to check it and note where each entry is, and
//! once in the order the exchanges finished. So a bad file stores nothing, a large one needs little
//! memory, and the redactor sees a token issued before it sees it used.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::entry::Entry;
use super::reader::{Fault, JsonReader, MAX_HELD_BYTES};
use crate::diagnostic::{Diagnostic, Location, Result};

const CUT_SHORT: &str = "it is empty or cut short";
const CHROMIUM_CREATOR: &str = "WebInspector";
const EXPORT_AGAIN: &str = "export it again, with \"Save all as HAR\" in a browser's Network panel";

pub struct HarFile {
    name: String,
    source: Box<dyn SeekableInput>,
    positions: Vec<EntryPosition>,
    pub out_of_scope: usize,
    /// Entries such as `ws://` and `data:` ones.
    pub not_http: usize,
    /// It comes from a Chromium browser, and has none of the headers that those strip by default.
    pub looks_sanitised: bool,
}

trait SeekableInput: BufRead + Seek {}
impl<T: BufRead + Seek> SeekableInput for T {}

/// What the first reading finds.
#[derive(Default)]
struct Survey {
    positions: Vec<EntryPosition>,
    out_of_scope: usize,
    not_http: usize,
    has_credentials: bool,
    creator: Value,
    /// What is wrong with the entry at which reading stopped.
    unreadable: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EntryPosition {
    finished_at_us: i64,
    offset: u64,
    length: usize,
}

impl HarFile {
    pub fn open(path: &Path, in_scope: impl Fn(&str) -> bool) -> Result<Self> {
        let name = path.display().to_string();
        let (mut source, start) =
            open_as_utf8(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        let (mut json, mut survey) = (JsonReader::new(&mut source, start), Survey::default());
        if let Err(fault) =
            survey.read(&mut json, &["log", "entries"], &in_scope).and_then(|()| json.end())
        {
            return Err(refusal(&name, fault, survey.unreadable, json.line()));
        }
        let Survey { mut positions, out_of_scope, not_http, has_credentials, creator, .. } = survey;
        positions.sort_unstable();
        let looks_sanitised = creator["name"] == CHROMIUM_CREATOR && !has_credentials;
        Ok(Self { name, source, positions, out_of_scope, not_http, looks_sanitised })
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// The entries in scope, each with the length of its text.
    pub fn entries(&mut self) -> impl ExactSizeIterator<Item = Result<(Entry, usize)>> {
        let Self { name, source, positions, .. } = self;
        let mut reached = None;
        positions.iter().map(move |position| {
            let mut text = vec![0; position.length];
            // Unlike `seek`, this keeps what is buffered.
            let from = reached.replace(position.offset + position.length as u64);
            from.map_or_else(|| source.stream_position(), Ok)
                .and_then(|from| source.seek_relative(position.offset as i64 - from as i64))
                .and_then(|()| source.read_exact(&mut text))
                .map_err(|error| Diagnostic::io("read", &*name, &error))?;
            let entry: Entry = serde_json::from_slice(&text).map_err(|_| {
                Diagnostic::new(format!("{name} changed while it was read"), "import it again")
            })?;
            Ok((entry, position.length))
        })
    }
}

impl Survey {
    /// Follows `keys` down to the list of entries, and notes each.
    fn read(
        &mut self,
        json: &mut JsonReader<impl Read>,
        keys: &[&str],
        in_scope: &impl Fn(&str) -> bool,
    ) -> Result<(), Fault> {
        let [wanted, deeper @ ..] = keys else {
            return json.list(|json| self.read_entry(json, in_scope));
        };
        let mut found = false;
        json.object(|json, key| {
            found |= key == *wanted;
            match key {
                _ if key == *wanted => self.read(json, deeper, in_scope),
                "creator" => json.value().map(|(creator, _)| self.creator = creator),
                _ => json.value::<IgnoredAny>().map(drop),
            }
        })?;
        found.then_some(()).ok_or(Fault::Unexpected)
    }

    fn read_entry(
        &mut self,
        json: &mut JsonReader<impl Read>,
        in_scope: impl Fn(&str) -> bool,
    ) -> Result<(), Fault> {
        let (entry, place) = match json.value::<Entry>() {
            Err(Fault::Value(error)) => {
                let (text, _) = json.value::<Box<RawValue>>()?;
                let number = self.positions.len() + self.out_of_scope + self.not_http + 1;
                let problem = Entry::explain(text.get(), &error);
                self.unreadable = Some(format!("entry {number} {problem}"));
                return Err(Fault::Unexpected);
            }
            read => read?,
        };
        self.has_credentials = self.has_credentials || entry.has_credentials();
        match entry.http_url() {
            None => self.not_http += 1,
            Some(url) if !in_scope(url) => self.out_of_scope += 1,
            Some(_) => self.positions.push(EntryPosition {
                finished_at_us: entry.finished_at_us(),
                offset: place.start,
                length: (place.end - place.start) as usize,
            }),
        }
        Ok(())
    }
}

/// The source, positioned after any byte-order mark, and that position.
fn open_as_utf8(path: &Path) -> io::Result<(Box<dyn SeekableInput>, u64)> {
    let mut file = BufReader::new(File::open(path)?);
    let (encoding, mark) = Encoding::for_bom(file.fill_buf()?).unwrap_or((UTF_8, 0));
    file.consume(mark);
    if encoding == UTF_8 && file.get_ref().metadata()?.is_file() {
        return Ok((Box::new(file), mark as u64));
    }
    let mut bytes = Vec::new();
    if file.take(MAX_HELD_BYTES).read_to_end(&mut bytes)? as u64 == MAX_HELD_BYTES {
        return Err(io::Error::other("over 512 MiB, it must be a regular file in UTF-8"));
    }
    let text = encoding.decode_without_bom_handling(&bytes).0.into_owned();
    Ok((Box::new(Cursor::new(text)), 0))
}

/// The parser's own message is left out, since it may quote the file.
fn refusal(name: &str, fault: Fault, unreadable: Option<String>, mut line: usize) -> Diagnostic {
    let problem = match &fault {
        Fault::Io(error) => return Diagnostic::new(format!("{name}: {error}"), EXPORT_AGAIN),
        Fault::Value(error) if error.is_eof() => CUT_SHORT,
        Fault::CutShort => CUT_SHORT,
        Fault::NotJson | Fault::Value(_) => "it is not JSON in UTF-8",
        Fault::Unexpected => "it has no list at log.entries",
    };
    if let Fault::Value(error) = fault {
        line += error.line().saturating_sub(1);
    }
    let problem = unreadable.as_deref().unwrap_or(problem);
    Diagnostic::new(
        format!("{name} is not a HAR file: {problem}; nothing was stored"),
        EXPORT_AGAIN,
    )
    .at(Location::line(name, line))
}
