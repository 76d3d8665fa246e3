//! Which existing tests a model is shown, and so may edit.

use globset::GlobMatcher;

use super::context::sort_by_relevance;
use super::{Consultation, blocks};
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{self, TESTS_DIRECTORY, TestFile};

pub const SOURCE: &str = "architect";
pub const MAX_EDITS: usize = 50;
/// A model has to write out each file that it changes, and replies are limited.
const MAX_TARGET_BYTES: usize = 64 << 10;

/// The editable tests that bear most on the request, as many as there is room for.
pub fn merge_candidates(consultation: &Consultation<'_>, intent: &str) -> Result<Vec<TestFile>> {
    let mut files = TestFile::load_all(consultation.project)?;
    files.retain(|file| check_editable(file).is_ok() && file.text.len() <= MAX_TARGET_BYTES);
    if files.is_empty() {
        return Err(Diagnostic::new(
            "there is nothing to merge into: no test is the Architect's or has a managed block",
            "leave out --strategy merge to write new files",
        ));
    }
    sort_by_relevance(&mut files, intent, |file| &file.text);
    files.sort_by_key(|file| !intent.contains(&file.path));
    let mut used = 0;
    files.retain(|file| {
        let has_room = used < consultation.budget();
        used += file.text.len();
        has_room
    });
    Ok(files)
}

pub fn refactor_targets(
    consultation: &Consultation<'_>,
    glob: &GlobMatcher,
) -> Result<Vec<TestFile>> {
    let paths = hurl::discover(consultation.project, TESTS_DIRECTORY)?;
    let matching = paths.iter().filter(|path| glob.is_match(path));
    let files = matching
        .map(|path| TestFile::load(consultation.project, path))
        .collect::<Result<Vec<_>>>()?;
    files.iter().try_for_each(check_editable)?;
    match files.iter().map(|file| file.text.len()).sum() {
        0 => Err(Diagnostic::new(
            format!("--target {} matches no Hurl file under {TESTS_DIRECTORY}/", glob.glob()),
            "give a path from the project's root, such as \"tests/**/*.hurl\"",
        )),
        1..=MAX_TARGET_BYTES if files.len() <= MAX_EDITS => Ok(files),
        _ => Err(Diagnostic::new(
            format!(
                "the targets are over the limit of {MAX_EDITS} files or {} KiB",
                MAX_TARGET_BYTES >> 10
            ),
            "narrow --target, and repeat it for the rest",
        )),
    }
}

fn check_editable(file: &TestFile) -> Result<()> {
    let problem = match blocks::find(&file.text) {
        _ if is_ours(file) => return Ok(()),
        Ok(blocks) if !blocks.is_empty() => return Ok(()),
        Ok(_) => "it has neither `# entroping: source=architect` nor a managed block",
        Err(problem) => problem,
    };
    Err(Diagnostic::new(
        format!("a model may not edit {}: {problem}", file.path),
        "put `# entroping: managed-begin ID` and `# entroping: managed-end ID` around what it may change",
    ))
}

pub fn is_ours(file: &TestFile) -> bool {
    file.metadata.get("source").is_some_and(|source| source == SOURCE)
}
