//! Serves recorded responses from memory on loopback, so that Hurl can judge them again.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use super::Runner;
use super::batch::{self, Ending};
use super::output::{EntryResult, Header, HurlError};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Keeps Hurl's command line short.
const MOST_FILES: usize = 1000;

/// `None` if Hurl gave no answer.
pub type Answer = Option<Result<(), HurlError>>;

/// Whole HTTP responses, by the number in their URL.
#[derive(Default)]
pub struct Stubs(Vec<Vec<u8>>);

/// A Hurl file that fetches stubs.
#[derive(Default)]
pub struct Script {
    pub lines: Vec<String>,
    /// The index of the question on each line.
    pub questions: HashMap<usize, usize>,
}

impl Stubs {
    /// Returns the request line that fetches it. Without a body it answers a HEAD request, so its
    /// framing headers can stay as they were.
    pub fn publish(&mut self, headers: &[Header], body: Option<&[u8]>) -> String {
        let mut head = String::from("HTTP/1.1 200 OK\r\n");
        for Header { name, value } in headers {
            let _ = write!(head, "{name}: {}\r\n", value.replace(['\r', '\n'], " "));
        }
        if let Some(body) = body {
            let _ = write!(head, "Content-Length: {}\r\n", body.len());
        }
        // A check may ask for the recorded value of this header.
        if !headers.iter().any(|field| field.name.eq_ignore_ascii_case("connection")) {
            head += "Connection: close\r\n";
        }
        head += "\r\n";
        self.0.push([head.as_bytes(), body.unwrap_or_default()].concat());
        let method = if body.is_some() { "GET" } else { "HEAD" };
        format!("{method} {{{{__entroping_server}}}}/{}", self.0.len() - 1)
    }

    /// A script that starts by capturing these variables, given as names and JSON text, from a stub.
    /// That keeps their types, and keeps their values off the disk.
    pub fn script_with(&mut self, variables: &[(&str, &str)]) -> Script {
        if variables.is_empty() {
            return Script::default();
        }
        let values = Vec::from_iter(variables.iter().map(|&(_, value)| value)).join(",");
        let request = self.publish(&[], Some(format!("[{values}]").as_bytes()));
        let mut lines = vec![request, "HTTP *".into(), "[Captures]".into()];
        for (index, (name, _)) in variables.iter().enumerate() {
            lines.push(format!("{name}: jsonpath \"$[{index}]\""));
        }
        Script { lines, ..Script::default() }
    }

    /// The entries of each script. There are none if Hurl gave no result for it.
    pub fn run(&self, runner: &Runner, scripts: &[Script]) -> io::Result<Vec<Vec<EntryResult>>> {
        let mut endings = Vec::new();
        serve(&self.0, |url| {
            while endings.len() < scripts.len() {
                // They are written for each batch, since a slow one withdraws those it did not reach.
                let write =
                    |script: &Script| runner.write_scratch(&(script.lines.join("\n") + "\n"));
                let paths: io::Result<Vec<_>> =
                    scripts[endings.len()..].iter().take(MOST_FILES).map(write).collect();
                let mut command = runner.command(&runner.variables);
                command
                    .args(["--continue-on-error", "--noproxy", "*"])
                    .env(runner.variable("__entroping_server"), url);
                endings.extend(batch::run(command, &paths?, TIMEOUT)?.endings);
            }
            Ok(())
        })?;
        let entries = endings.into_iter().map(|ending| match ending {
            Ending::Reported(result) => result.entries,
            _ => Vec::new(),
        });
        Ok(entries.collect())
    }
}

impl Script {
    /// `source` may have several lines.
    pub fn ask(&mut self, question: usize, source: &str) {
        for line in source.split('\n') {
            self.lines.push(line.into());
            self.questions.insert(self.lines.len(), question);
        }
    }

    /// Each question that Hurl judged, with its verdict.
    pub fn answers<'a>(
        &'a self,
        entries: &'a [EntryResult],
    ) -> impl Iterator<Item = (usize, Result<(), HurlError>)> + 'a {
        entries.iter().flat_map(|entry| &entry.asserts).filter_map(|assert| {
            let error = (!assert.success).then(|| HurlError::parse(&assert.message));
            Some((*self.questions.get(&assert.line)?, error.map_or(Ok(()), Err)))
        })
    }
}

/// Those of a response's headers that say how to read its body.
pub fn body_headers(headers: &[Header], raw_body: bool) -> Vec<Header> {
    let describes_body = |field: &&Header| {
        field.name.eq_ignore_ascii_case("content-type")
            || (raw_body && field.name.eq_ignore_ascii_case("content-encoding"))
    };
    headers.iter().filter(describes_body).cloned().collect()
}

/// Serves `stubs` while `client` runs, under a URL that other users of the machine cannot guess.
fn serve(stubs: &[Vec<u8>], client: impl FnOnce(&str) -> io::Result<()>) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let key = format!("/{:016x}", RandomState::new().hash_one(address));
    let is_done = AtomicBool::new(false);
    let answer = |mut stream: TcpStream| -> Option<()> {
        stream.set_read_timeout(Some(Duration::from_secs(5))).ok()?;
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let number = head.first()?.split(' ').nth(1)?.strip_prefix(&key)?.strip_prefix('/')?;
        stream.write_all(stubs.get(number.parse::<usize>().ok()?)?).ok()
    };
    thread::scope(|threads| {
        threads.spawn(|| {
            for stream in
                listener.incoming().take_while(|_| !is_done.load(Ordering::Acquire)).flatten()
            {
                answer(stream);
            }
        });
        // The scope waits for the server, so it must be stopped after a panic too.
        let url = format!("http://{address}{key}");
        let result = panic::catch_unwind(panic::AssertUnwindSafe(|| client(&url)));
        is_done.store(true, Ordering::Release);
        TcpStream::connect(address).and(result.unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

#[test]
#[should_panic(expected = "in the client")]
fn a_panic_stops_the_server() {
    let _ = serve(&[], |_| panic!("in the client"));
}
