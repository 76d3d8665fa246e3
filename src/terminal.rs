//! Output for people and pipes: data goes to stdout, progress and errors to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use crate::diagnostic::printable;
use crate::diagnostic::{Diagnostic, Result};

/// One line of results on stdout. Pass recorded or user text through [`printable`] first.
pub fn say(line: impl Display) {
    // A closed pipe must not stop the command's real work.
    let _ = writeln!(anstream::stdout(), "{line}");
}

/// One line of progress or advice on stderr.
pub fn note(line: impl Display) {
    // It has no buffer, so each piece of a format would be a write of its own.
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A whole document on stdout, byte for byte.
pub fn document(text: impl AsRef<[u8]>) -> Result<()> {
    data(|out| out.write_all(text.as_ref()))
}

/// Streams a document to stdout, byte for byte. A reader that stops early is not a failure.
pub fn data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::io("write to", "standard output", &error))
        }
        _ => Ok(()),
    }
}

/// Asks on stderr, and takes only "y" or "yes" for consent. `None` if there is no terminal to ask at.
pub fn confirm(question: &str) -> Option<bool> {
    io::stdin().is_terminal().then(|| {
        let _ = write!(anstream::stderr(), "{question} [y/N] ");
        let answer = io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default();
        ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes))
    })
}

/// One word for a POSIX shell, whatever `text` holds.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most so many characters, and `…` if there were more.
pub fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// "12 ms", "3.4 s".
pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        0..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", milliseconds as f64 / 1000.0),
    }
}

/// "2027-01-02 12:00:00", in the user's time zone.
pub fn local_time(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// A line on a terminal that counts through long work, and is gone when the work is.
pub struct Progress {
    doing: &'static str,
    done: usize,
    total: usize,
    /// `None` where stderr is not a terminal.
    next_draw: Option<Instant>,
    drawn: bool,
}

impl Progress {
    const INTERVAL: Duration = Duration::from_millis(200);

    pub fn new(doing: &'static str, total: usize) -> Self {
        let next_draw = io::stderr().is_terminal().then(|| Instant::now() + Self::INTERVAL);
        Self { doing, done: 0, total, next_draw, drawn: false }
    }

    pub fn step(&mut self) {
        self.done += 1;
        if self.next_draw.is_some_and(|due| Instant::now() >= due) {
            let _ = write!(io::stderr(), "\r\x1b[K{}: {} of {}", self.doing, self.done, self.total);
            (self.next_draw, self.drawn) = (Some(Instant::now() + Self::INTERVAL), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
