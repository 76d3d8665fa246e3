//! Preview, then write: generators describe their files, and one `apply` puts them in place.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;
use tempfile::TempPath;

use super::Project;
use crate::diagnostic::{Diagnostic, Result};

/// Whether an existing file is exactly as its generator left it.
pub type IsUntouched = fn(&[u8]) -> bool;

/// Refuses files, each given by its path and its content, that must not be written.
pub type Inspection = fn(&Project, &[(&str, &[u8])]) -> Result<()>;

#[derive(Default)]
pub struct ChangeSet {
    changes: BTreeMap<String, Change>,
    force: bool,
    inspection: Option<Inspection>,
}

struct Change {
    /// `None` removes the file.
    content: Option<Bytes>,
    guard: Option<IsUntouched>,
}

impl ChangeSet {
    /// Writes a file whatever it held: a report, or an edit of the file's present text.
    pub fn write(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.changes
            .insert(path.into(), Change { content: Some(content.into().into()), guard: None });
    }

    /// Writes a file that users may edit. `apply` refuses to replace one that they have.
    pub fn write_generated(
        &mut self,
        path: impl Into<String>,
        content: impl Into<Bytes>,
        is_untouched: IsUntouched,
    ) {
        let change = Change { content: Some(content.into()), guard: Some(is_untouched) };
        self.changes.insert(path.into(), change);
    }

    pub fn remove(&mut self, path: impl Into<String>) {
        self.changes.insert(path.into(), Change { content: None, guard: None });
    }

    /// The user passed `--force`: edited files may be replaced.
    pub fn force(&mut self, force: bool) {
        self.force = force;
    }

    /// `apply` shows all files to `inspection` first, those that are added later too.
    pub fn inspect_with(&mut self, inspection: Inspection) {
        self.inspection = Some(inspection);
    }

    /// The files to be written, by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.changes
            .iter()
            .filter_map(|(path, change)| Some((path.as_str(), change.content.as_deref()?)))
    }

    /// Checks every path and stages every file before the first one is replaced.
    pub fn apply(&self, project: &Project) -> Result<()> {
        let mut checked = Vec::new();
        for (path, change) in &self.changes {
            let destination = project.writable(path)?;
            if destination.is_dir() {
                return Err(Diagnostic::new(format!("{path} is a directory"), "move it away"));
            }
            self.protect_edits(path, &destination, change)?;
            checked.push((path, destination, change.content.as_deref()));
        }
        if let Some(inspect) = self.inspection {
            inspect(project, &Vec::from_iter(self.files()))?;
        }
        let mut staged = Vec::new();
        for (path, destination, content) in checked {
            let file = content.map(|content| stage(&destination, content)).transpose();
            staged.push((
                path,
                destination,
                file.map_err(|error| Diagnostic::io("write", path, &error))?,
            ));
        }
        for (path, destination, file) in staged {
            match file {
                Some(file) => file.persist(&destination).map_err(|failure| failure.error),
                None if destination.exists() => fs::remove_file(&destination),
                None => Ok(()),
            }
            .map_err(|error| Diagnostic::io("replace", path, &error))?;
        }
        Ok(())
    }

    fn protect_edits(&self, path: &str, destination: &Path, change: &Change) -> Result<()> {
        let Some(is_untouched) = change.guard.filter(|_| !self.force && destination.exists())
        else {
            return Ok(());
        };
        let existing =
            fs::read(destination).map_err(|error| Diagnostic::io("read", path, &error))?;
        if change.content.as_deref() == Some(&existing) || is_untouched(&existing) {
            return Ok(());
        }
        Err(Diagnostic::new(
            format!(
                "{path} has been edited, or was not written by this command; nothing was changed"
            ),
            "move it away, or pass --force to replace it",
        ))
    }
}

fn stage(destination: &Path, content: &[u8]) -> io::Result<TempPath> {
    let directory = destination.parent().unwrap_or(destination);
    fs::create_dir_all(directory)?;
    // `File::create_new` gives the usual mode, where a plain temporary file would be private.
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    if let Ok(existing) = fs::metadata(destination) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(content)?;
    Ok(file.into_temp_path())
}
