use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use super::choice::Choice;
use super::run::{FAINT, GREEN, Progress, RED, diff_line, show_failure};
use super::service::ServiceArgs;
use crate::accept::{self, Proposal, Revision, Unheld};
use crate::diagnostic::Result;
use crate::process;
use crate::project::{Project, parse_name};
use crate::run::RunOptions;
use crate::terminal::{self, count, printable, shortened};

const EXAMPLES: &str = "Examples:
  entroping accept --env local
  entroping accept --env local --rerun-failures --dry-run
  entroping accept --env local --yes --reset ./reset-db.sh -- npm start";

const UNHELD_RESPONSES_SHOWN: usize = 10;
const UNHELD_PLACES_SHOWN: usize = 5;
const PLACE_CHARACTERS: usize = 100;

/// Run the tests, and write the values that now differ into them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Load variables from envs/NAME.env
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    env: Option<String>,
    /// Run the tests and show the changes, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the changes without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten, next_help_heading = "Selection")]
    choice: Choice,
    #[command(flatten)]
    service: ServiceArgs,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let base =
        RunOptions { environment: args.env, service: args.service.into(), ..RunOptions::default() };
    let options = args.choice.resolve(project, base)?;
    let Proposal { revisions, unheld } =
        accept::propose(project, &options, &mut Progress::default())?;
    if revisions.is_empty() {
        terminal::say("Every test passed, so there is nothing to accept.");
        show_unheld(&unheld);
        return Ok(ExitCode::SUCCESS);
    }
    revisions.iter().for_each(show_refusals);
    revisions.iter().for_each(show_changes);
    show_unheld(&unheld);
    terminal::say("");

    let changed = Vec::from_iter(revisions.iter().filter(|it| !it.changes.is_empty()));
    let changes = count(changed.iter().map(|it| it.changes.len()).sum(), "change");
    let changes = format!("{changes} in {}", count(changed.len(), "file"));
    let refused: usize = revisions.iter().map(|it| it.refused.len()).sum();
    let mut is_done = refused == 0 && revisions.iter().all(|it| it.unsent == 0);
    if refused > 0 {
        let failures = count(refused, "failure");
        terminal::say(format_args!(
            "{RED}{failures} cannot be accepted{RED:#}; each says why above."
        ));
    }
    if changed.is_empty() {
        terminal::say("Nothing was written.");
    } else if args.dry_run {
        terminal::say(format_args!("Dry run: would accept {changes}. Nothing was written."));
    } else if args.yes || confirm(&changes) {
        accept::write(project, &revisions)?;
        terminal::say(format_args!("{GREEN}Accepted {changes}.{GREEN:#}"));
        if changed.iter().any(|it| it.is_frozen) {
            terminal::say(
                "A generated test now counts as edited: `freeze` replaces it only with --force.",
            );
        }
    } else {
        is_done = false;
    }
    Ok(if is_done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Says so if the answer is no.
fn confirm(changes: &str) -> bool {
    if !io::stdin().is_terminal() {
        terminal::note(format_args!(
            "Nothing was written, since there is no terminal to ask in. Pass --yes to accept {changes}."
        ));
        return false;
    }
    let _ = write!(io::stderr(), "Accept {changes}? [y/N] ");
    let answer = read_answer();
    let is_yes = matches!(&*answer.trim().to_lowercase(), "y" | "yes");
    if !is_yes {
        terminal::note("Nothing was written.");
    }
    is_yes
}

/// Empty after Ctrl-C, which the run has made into a flag that a blocked read would not see.
fn read_answer() -> String {
    let reader = thread::spawn(|| io::stdin().lines().next()?.ok());
    process::wait_until(Duration::MAX, || reader.is_finished() || process::is_interrupted());
    reader.is_finished().then(|| reader.join().ok()?).flatten().unwrap_or_default()
}

fn show_refusals(revision: &Revision) {
    revision.refused.iter().for_each(|failure| show_failure("not accepted", failure));
    if revision.unsent > 0 {
        terminal::say(format_args!(
            "\n{} stopped before its last {}. Accept again once it gets further.",
            printable(&revision.path),
            count(revision.unsent, "request"),
        ));
    }
}

fn show_unheld(responses: &[Unheld]) {
    if responses.is_empty() {
        return;
    }
    terminal::say(
        "\nNo assert holds these. They are new, or `freeze` took them to vary.\n\
         To hold a new one, record and freeze again, or add an assert.",
    );
    for Unheld { path, line, request, places } in responses.iter().take(UNHELD_RESPONSES_SHOWN) {
        terminal::say(format_args!("{}:{line}  {}", printable(path), printable(request)));
        for place in places.iter().take(UNHELD_PLACES_SHOWN) {
            terminal::say(format_args!("  {}", printable(&shortened(place, PLACE_CHARACTERS))));
        }
        if let Some(more @ 1..) = places.len().checked_sub(UNHELD_PLACES_SHOWN) {
            terminal::say(format_args!("  and {more} more"));
        }
    }
    if let Some(more @ 1..) = responses.len().checked_sub(UNHELD_RESPONSES_SHOWN) {
        terminal::say(format_args!("and others in {}", count(more, "more response")));
    }
}

fn show_changes(revision: &Revision) {
    for changes in revision.changes.chunk_by(|one, next| one.request == next.request) {
        let (path, first) = (printable(&revision.path), &changes[0]);
        terminal::say(format_args!("\n{path}:{}  {}", first.line, printable(&first.request)));
        for change in changes {
            change.diff.lines().for_each(|line| terminal::say(diff_line(&printable(line))));
            change
                .note
                .iter()
                .for_each(|note| terminal::say(format_args!("  {FAINT}({note}){FAINT:#}")));
        }
    }
}
