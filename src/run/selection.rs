//! The tests that a run's options select.

use std::collections::BTreeSet;
use std::path::Path;

use globset::GlobMatcher;

use super::options::{RunOptions, Selector};
use crate::artifact::run::ShardStamp;
use crate::artifact::sha256;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{self, Metadata, TESTS_DIRECTORY, TestFile};
use crate::process::git::Commit;
use crate::project::Project;

pub struct Selection {
    /// Sorted by path.
    pub files: Vec<TestFile>,
    pub discovered: usize,
    /// How many tests matched, in all shards together.
    pub matched: usize,
    pub shard: Option<ShardStamp>,
}

impl Selection {
    pub fn of(project: &Project, options: &RunOptions) -> Result<Self> {
        let mut paths = match &options.selector {
            Selector::Paths(globs) => matching(project, globs)?,
            _ => hurl::discover(project, TESTS_DIRECTORY)?,
        };
        let mut discovered = paths.len();
        match &options.selector {
            Selector::ChangedFrom(reference) => {
                let changed = Commit::named(project, reference)?.changed_files(TESTS_DIRECTORY)?;
                paths.retain(|path| changed.contains(path));
            }
            // A suite may have run files from outside `tests/`.
            Selector::Failed(failed) => {
                let is_test = |path: &&String| {
                    hurl::is_test_path(project, path) && project.path(path).is_file()
                };
                paths = failed.iter().filter(is_test).cloned().collect();
                discovered = discovered.max(paths.len());
            }
            Selector::All | Selector::Paths(_) => {}
        }
        let mut files = Vec::new();
        for path in &paths {
            files.extend(TestFile::load_if(project, path, |it| is_wanted(it, options))?);
        }
        let matched = files.len();
        let shard = options.shard.map(|shard| {
            let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
            let selection_sha256 = sha256(paths.join("\n"));
            // Dealt in turn, so that a directory of slow tests is spread over the machines.
            files = files.drain(..).skip(shard.index - 1).step_by(shard.total).collect();
            ShardStamp { index: shard.index, total: shard.total, selection_sha256 }
        });
        Ok(Self { files, discovered, matched, shard })
    }
}

fn is_wanted(metadata: &Metadata, options: &RunOptions) -> bool {
    let has_tag = |tag: &String| metadata.tags.contains(tag);
    let operation = metadata.get("operation_id");
    (options.tags.is_empty() || options.tags.iter().any(has_tag))
        && options
            .tag_expression
            .as_ref()
            .is_none_or(|expression| expression.tree.holds(&|tag| has_tag(&tag.0)))
        && (options.operation_ids.is_empty()
            || operation.is_some_and(|id| options.operation_ids.contains(id)))
}

/// A glob selects the files that it matches, and all that is under the directories that it matches.
fn matching(project: &Project, globs: &[GlobMatcher]) -> Result<Vec<String>> {
    let mut paths = BTreeSet::new();
    for glob in globs {
        let pattern = glob.glob().glob();
        let fixed: Vec<_> =
            pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let mut found = hurl::discover(project, &fixed.join("/"))?;
        found.retain(|path| Path::new(path).ancestors().any(|ancestor| glob.is_match(ancestor)));
        // A misspelt path would quietly take tests out of a release gate.
        if found.is_empty() && !project.path(fixed.join("/")).is_dir() {
            return Err(Diagnostic::new(
                format!("the suite's path `{pattern}` matches no Hurl file"),
                "correct it, or remove it from `paths`",
            ));
        }
        paths.extend(found);
    }
    Ok(paths.into_iter().collect())
}
