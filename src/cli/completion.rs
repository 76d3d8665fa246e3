use std::fs;

use clap_complete::Shell;

use crate::diagnostic::{Diagnostic, Result};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Install completion for this shell, or for the one in $SHELL
    #[arg(long, value_name = "SHELL", exclusive = true)]
    install_completion: Option<Option<Shell>>,
    /// Print the completion script for this shell, or for the one in $SHELL
    #[arg(long, value_name = "SHELL", exclusive = true)]
    show_completion: Option<Option<Shell>>,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<()> {
    let shell = args
        .install_completion
        .or(args.show_completion)
        .flatten()
        .or_else(Shell::from_env)
        .ok_or_else(|| {
            Diagnostic::usage(
                "cannot tell which shell this is",
                "name it, as in `entroping --show-completion bash`",
            )
        })?;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "entroping", &mut script);
    if args.install_completion.is_none() {
        return terminal::document(script);
    }

    // These shells use the XDG directories on macOS too.
    let under = |variable: &str, default: &str| {
        let chosen = std::env::var_os(variable).filter(|path| !path.is_empty());
        chosen.map(Into::into).or_else(|| Some(dirs::home_dir()?.join(default)))
    };
    let (directory, name) = match shell {
        Shell::Bash => {
            (under("XDG_DATA_HOME", ".local/share"), "bash-completion/completions/entroping")
        }
        Shell::Fish => (under("XDG_CONFIG_HOME", ".config"), "fish/completions/entroping.fish"),
        Shell::Zsh => (dirs::home_dir(), ".zfunc/_entroping"),
        _ => (None, ""),
    };
    let path = directory.map(|directory| directory.join(name)).ok_or_else(|| {
        Diagnostic::new(
            format!("{shell} has no directory for completions"),
            format!("add the output of `entroping --show-completion {shell}` to its profile"),
        )
    })?;
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, script));
    written.map_err(|error| Diagnostic::io("write", &path, &error))?;
    terminal::say(format_args!("Wrote {}; it takes effect in a new shell.", path.display()));
    if shell == Shell::Zsh {
        terminal::note(
            "~/.zshrc needs this line: fpath+=~/.zfunc; autoload -Uz compinit; compinit",
        );
    }
    Ok(())
}
