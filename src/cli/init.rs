use std::ffi::OsString;
use std::process::ExitCode;

use crate::diagnostic::Result;
use crate::project::Project;
use crate::service::CommandLine;
use crate::setup::{self, Release, Workflow};
use crate::terminal;

/// Start a project: directories, a starter policy and ignore rules
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  entroping init\n  entroping init --github-actions -- npm start"
)]
pub struct Args {
    /// Create only tests/, envs/ and .entroping/
    #[arg(long)]
    minimal: bool,
    /// Also write .github/workflows/entroping.yml
    #[arg(long)]
    github_actions: bool,
    /// The GitHub repository, or the directory of release files, from which the workflow installs
    /// Entroping [default: the repository that this build came from]
    #[arg(long, value_name = "URL", requires = "github_actions")]
    from: Option<String>,
    /// Have the workflow start the service with this, and with its mocks if the tests have any
    #[arg(last = true, requires = "github_actions")]
    command: Vec<OsString>,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let plan_workflow = || {
        let release = args.from.as_deref().map_or_else(Release::of_this_build, Release::at)?;
        Workflow::new(project, release, CommandLine::of_words(args.command))
    };
    let workflow = args.github_actions.then(plan_workflow).transpose()?;
    let written = setup::init(project, args.minimal, workflow.as_ref())?;
    if written.is_empty() {
        terminal::say("This project is already set up.");
    }
    for path in written {
        terminal::say(format_args!("Wrote {path}"));
    }
    match workflow {
        Some(workflow) => {
            terminal::note(format_args!("\nThe workflow:\n  {}", workflow.notes().join("\n  ")));
        }
        None => terminal::note(
            "\nNext, record your API, or put Hurl files under tests/ and use `entroping run`:\n  \
             entroping watch --port 8080 --target http://localhost:3000",
        ),
    }
    Ok(ExitCode::SUCCESS)
}
