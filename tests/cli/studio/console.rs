//! Studio on a pseudo-terminal, and enough of a terminal to tell what is on its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;
use std::{env, fs, thread};

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;
use regex::Regex;

use crate::support::{Fixture, PATIENCE};

pub const ENTER: &str = "\r";
pub const BACK: &str = "\x1b[D";
const END_OF_FRAME: &str = "\x1b[?2026l";
const RESTORED: &str = "\x1b[?1049l\x1b[?25h";

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[(?:(\d+);(\d+)H|[\d;?]*[a-zA-Z])|(?s:(.))").unwrap());

pub struct Console {
    child: Child,
    keyboard: File,
    terminal: OwnedFd,
    chunks: Receiver<Vec<u8>>,
    output: Vec<u8>,
    size: (u16, u16),
}

impl Console {
    pub fn open(project: &Fixture, arguments: &str) -> Self {
        Self::start(Self::command(project, arguments), (80, 24))
    }

    /// In a session of its own, or it would take its size from the developer's terminal.
    pub fn command(project: &Fixture, arguments: &str) -> Command {
        let mut command = project.program("perl");
        command.args(["-MPOSIX", "-e", "setsid; exec { $ARGV[0] } @ARGV"]);
        command
            .args([env!("CARGO_BIN_EXE_entroping"), "studio"])
            .args(arguments.split_whitespace());
        command.env("TERM", "xterm").env("TZ", "UTC0").env_remove("NO_COLOR");
        command
    }

    pub fn start(mut command: Command, size: (u16, u16)) -> Self {
        let window = Winsize { ws_col: size.0, ws_row: size.1, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&window, None).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let keyboard = File::from(pty.master);
        let (mut display, (sender, chunks)) = (keyboard.try_clone().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut chunk) {
                let _ = sender.send(chunk[..length].to_vec());
            }
        });
        let mut console =
            Self { child, keyboard, terminal: pty.slave, chunks, output: Vec::new(), size };
        console.shows("Project");
        console
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until all is loaded and `text` is on the screen.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(text, |console| {
            let screen = console.screen();
            screen.contains(text) && !screen.contains("loading…")
        })
    }

    #[track_caller]
    pub fn drops(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text}"), |console| !console.screen().contains(text))
    }

    /// `UPDATE_SNAPSHOTS=1 cargo test studio::` rewrites the files.
    #[track_caller]
    pub fn matches(&mut self, name: &str) -> &mut Self {
        let path = format!("tests/cli/studio/snapshots/{name}.txt");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
        if env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(&path, self.screen()).unwrap();
        }
        let (seen, stored) = (self.screen(), fs::read_to_string(path).unwrap_or_default());
        assert!(seen == stored, "{name} was\n{stored}and is now\n{seen}");
        self
    }

    /// Gives the exit code and all that was written, once the terminal is as it was.
    #[track_caller]
    pub fn end(&mut self, signal: Option<Signal>) -> (Option<i32>, String) {
        match signal {
            Some(signal) => kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap(),
            None => self.keyboard.write_all(b"q").unwrap(),
        }
        self.until("the terminal restored", |console| {
            console.output.ends_with(RESTORED.as_bytes())
        });
        let code = self.child.wait().unwrap().code();
        let flags = tcgetattr(&self.terminal).unwrap().local_flags;
        assert!(flags.contains(LocalFlags::ECHO | LocalFlags::ICANON));
        (code, String::from_utf8(self.output.clone()).unwrap())
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            match self.chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(chunk) => self.output.extend(chunk),
                Err(_) => panic!("waited in vain for `{what}`:\n{}", self.screen()),
            }
        }
        self
    }

    /// As of the last whole frame.
    pub fn screen(&self) -> String {
        let output = String::from_utf8_lossy(&self.output);
        let frames = output.rsplit_once(END_OF_FRAME).map_or("", |(frames, _)| frames);
        let mut cells = vec![vec![" "; self.size.0.into()]; self.size.1.into()];
        let (mut row, mut column) = (0, 0);
        for token in TOKEN.captures_iter(frames) {
            let place = |group: usize| token[group].parse::<usize>().unwrap() - 1;
            if token.get(1).is_some() {
                (row, column) = (place(1), place(2));
            } else if let Some(character) = token.get(3) {
                assert!(!character.as_str().contains(char::is_control), "{frames:?}");
                cells[row][column] = character.as_str();
                column += 1;
            }
        }
        cells.iter().map(|line| line.concat().trim_end().to_owned() + "\n").collect()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
