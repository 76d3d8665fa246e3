use serde::Serialize;

use crate::artifact::{self, Artifact};
use crate::diagnostic::Result;
use crate::document::Document;
use crate::project::{ChangeSet, Project};
use crate::terminal;

/// An artifact that people also read.
pub trait Report: Artifact + Serialize {
    fn document(&self) -> Document;
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Md,
    Json,
    Html,
}

pub enum Destination<'a> {
    Stdout,
    /// `reports/NAME.md`, `.json` or `.html`.
    Reports(&'a str),
}

pub fn emit(
    project: &Project,
    report: &impl Report,
    format: Format,
    destination: Destination<'_>,
) -> Result<()> {
    let (text, extension) = match format {
        Format::Md => (report.document().to_markdown(), "md"),
        Format::Json => (artifact::to_json(report), "json"),
        Format::Html => (report.document().to_html(), "html"),
    };
    let Destination::Reports(name) = destination else {
        return terminal::data(|out| out.write_all(text.as_bytes()));
    };
    let path = format!("reports/{name}.{extension}");
    let mut changes = ChangeSet::default();
    changes.write(&path, text);
    changes.apply(project)?;
    terminal::say(format_args!("Wrote report: {path}"));
    Ok(())
}
