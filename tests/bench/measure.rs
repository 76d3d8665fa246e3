//! Child processes, and what they cost.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_mb: f64,
}

/// A server that is killed when dropped.
pub struct Server {
    child: Child,
    start_up_cpu: Duration,
}

/// `line` is split at spaces.
pub fn command(directory: &Path, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(directory).stdin(Stdio::null());
    for (name, _) in std::env::vars().filter(|(name, _)| name.to_lowercase().ends_with("_proxy")) {
        command.env_remove(name);
    }
    command
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Runs a command that must succeed. GNU time reports its peak memory.
pub fn cost_of(directory: &Path, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Cost {
    let mut timed = command(directory, "/usr/bin/time", "-f %M");
    timed.arg(program).args(line.split_whitespace()).stdout(Stdio::null());
    let (started, cpu) = (Instant::now(), children_cpu());
    let output = timed.output().unwrap();
    let (wall, stderr) = (started.elapsed(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "`{line}` failed:\n{stderr}");
    let peak_kib: f64 = stderr.lines().last().unwrap().parse().unwrap();
    Cost { wall, cpu: children_cpu() - cpu, peak_mb: peak_kib * 1.024e-3 }
}

pub fn median_of(runs: usize, mut measure: impl FnMut() -> Cost) -> Cost {
    let mut costs: Vec<_> = (0..runs).map(|_| measure()).collect();
    costs.sort_by_key(|cost| cost.wall);
    costs.swap_remove(runs / 2)
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn children_cpu() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

impl Server {
    pub fn start(mut command: Command, port: u16) -> Self {
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { child, start_up_cpu: Duration::ZERO };
        let listens = (0..600).any(|_| {
            sleep(Duration::from_millis(100));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        assert!(listens, "{command:?} never listened");
        sleep(Duration::from_millis(300));
        let stat = fs::read_to_string(format!("/proc/{}/stat", server.child.id())).unwrap();
        let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        server.start_up_cpu = CLOCK_TICK * ticks.map(|ticks| ticks.parse::<u32>().unwrap()).sum();
        server
    }

    /// Its CPU time from when it listened until it exits, and its peak memory.
    pub fn stop(mut self) -> (Duration, f64) {
        let (cpu, mut peak_mb) = (children_cpu(), self.peak_mb());
        kill(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGINT).unwrap();
        while self.child.try_wait().unwrap().is_none() {
            peak_mb = peak_mb.max(self.peak_mb());
            sleep(Duration::from_millis(2));
        }
        ((children_cpu() - cpu).saturating_sub(self.start_up_cpu), peak_mb)
    }

    pub fn peak_mb(&self) -> f64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap_or_default();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        kib.unwrap_or(0.0) * 1.024e-3
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
