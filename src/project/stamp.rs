//! Telling that a file has changed, without reading it.

use std::time::SystemTime;

use super::Project;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    identity: u64,
    #[cfg(not(unix))]
    identity: Option<SystemTime>,
}

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(project: &Project, path: &str) -> Option<Self> {
        let metadata = project.path(path).metadata().ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            identity: std::os::unix::fs::MetadataExt::ino(&metadata),
            #[cfg(not(unix))]
            identity: metadata.created().ok(),
        })
    }

    /// It may have been written to, but no other file has taken its name.
    pub fn is_same_file(self, other: Self) -> bool {
        self.identity == other.identity
    }
}
