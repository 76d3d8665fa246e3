//! The benchmarks behind `docs/performance.md`. `scripts/bench` installs the peers and runs this.

mod commands;
mod inputs;
mod measure;
mod nginx;
mod run;
mod suites;
mod watch;

use std::path::PathBuf;

pub struct Bench {
    pub entroping: PathBuf,
    only: String,
}

impl Bench {
    pub fn wants(&self, row: &str) -> bool {
        row.contains(&self.only)
    }
}

type Suite = fn(&Bench);

fn main() {
    let mut arguments = std::env::args().skip(1);
    let entroping = arguments.next().expect("the path of the binary to measure").into();
    let (chosen, only) = (arguments.next(), arguments.next().unwrap_or_default());
    let bench = Bench { entroping, only };
    let suites: [(&str, Suite); 3] =
        [("watch", watch::all), ("run", run::all), ("commands", commands::all)];
    for (name, suite) in suites {
        if chosen.as_deref().is_none_or(|chosen| chosen == name) {
            suite(&bench);
        }
    }
}
