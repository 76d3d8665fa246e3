//! A plain HTTP/1.1 server on loopback that answers from a closure and remembers what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Origin {
    address: SocketAddr,
    seen: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: String,
    /// The path and query.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Origin {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = Self { address: listener.local_addr().unwrap(), seen: Arc::default() };
        let (answer, seen) = (Arc::new(answer), origin.seen.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, seen) = (answer.clone(), seen.clone());
                thread::spawn(move || -> io::Result<()> {
                    let mut reader = BufReader::new(&stream);
                    while let Some(request) = Request::read(&mut reader)? {
                        seen.lock().unwrap().push(request.clone());
                        answer(&request).write(&stream, &request.method)?;
                    }
                    Ok(())
                });
            }
        });
        origin
    }

    /// With no final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let field = self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name));
        field.map(|(_, value)| value.as_str())
    }

    fn read(reader: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if reader.read_until(b'\n', &mut head)? == 0 {
                return Ok(None);
            }
        }
        let mut fields = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut fields);
        parsed.parse(&head).map_err(io::Error::other)?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut request = Self {
            method: parsed.method.unwrap().into(),
            target: parsed.path.unwrap().into(),
            headers: parsed
                .headers
                .iter()
                .map(|field| (field.name.into(), text(field.value)))
                .collect(),
            body: Vec::new(),
        };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_end(&mut request.body)?;
        Ok(Some(request))
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new() }
    }

    pub fn json(status: u16, body: impl ToString) -> Self {
        Self::status(status).body("application/json", body.to_string())
    }

    pub fn body(mut self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self.header("Content-Type", content_type)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn write(&self, mut stream: &TcpStream, method: &str) -> io::Result<()> {
        let mut out =
            format!("HTTP/1.1 {} \r\nContent-Length: {}\r\n", self.status, self.body.len());
        for (name, value) in &self.headers {
            out += &format!("{name}: {value}\r\n");
        }
        let body: &[u8] = if method == "HEAD" { &[] } else { &self.body };
        stream.write_all(&[out.as_bytes(), b"\r\n", body].concat())
    }
}
