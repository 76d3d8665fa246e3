//! Keeps the command reference and the man page equal to `--help`.

use clap::{Command, CommandFactory};

use super::Cli;
use crate::artifact::schemas::assert_generated;

/// Each command's full name and help text, parents first.
fn help_texts() -> Vec<(String, String)> {
    fn collect(command: &mut Command, texts: &mut Vec<(String, String)>) {
        let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
        let help = command.render_help().to_string();
        texts.push((name, help.lines().map(|line| format!("{}\n", line.trim_end())).collect()));
        command.get_subcommands_mut().for_each(|subcommand| collect(subcommand, texts));
    }
    let mut command = Cli::command().term_width(100).disable_help_subcommand(true);
    command.build();
    let mut texts = Vec::new();
    collect(&mut command, &mut texts);
    texts
}

#[test]
fn every_help_has_an_example() {
    for (name, help) in help_texts() {
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert!(examples.contains("entroping "), "`{name} --help` has no example");
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut page =
        "# Commands\n\nGenerated from `--help`. Exit codes: 0 for success, 1 for a failed \
        test or any other error, 2 for a fault in the command line, 130 after Ctrl-C.\n"
            .to_owned();
    for (name, help) in help_texts() {
        page += &format!("\n## {name}\n\n```text\n{help}```\n");
    }
    assert_generated("docs/commands.md", &page);
}

#[test]
fn the_man_page_is_current() {
    let mut page = roff::Roff::new();
    page.control("TH", ["ENTROPING", "1", "\"\"", env!("CARGO_PKG_VERSION")])
        .control("SH", ["NAME"]);
    page.text([roff::roman(format!("entroping - {}", env!("CARGO_PKG_DESCRIPTION")))]);
    for (name, help) in help_texts() {
        page.control("SH", [name.to_uppercase().as_str()]).control("nf", []);
        page.text([roff::roman(help.trim_end())]).control("fi", []);
    }
    assert_generated("docs/entroping.1", &page.render());
}
