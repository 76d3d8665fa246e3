//! Files in the authority's directory, which several processes may set up at the same time.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", path.display())]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub source: io::Error,
}

/// Creates a file that anyone may read, whole or not at all. One that exists is left as it is.
pub fn publish(path: &Path, content: &[u8]) -> Result<(), FileError> {
    create(path, content, 0o644)
}

pub(crate) fn create(path: &Path, content: &[u8], unix_mode: u32) -> Result<(), FileError> {
    if path.exists() {
        return Ok(());
    }
    let write = || {
        let directory = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(directory)?;
        let mut staged = tempfile::NamedTempFile::new_in(directory)?;
        set_mode(staged.as_file(), unix_mode)?;
        staged.write_all(content)?;
        staged.as_file().sync_all()?;
        match staged.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    };
    write().map_err(|source| FileError { action: "write", path: path.into(), source })
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    fs::read(path).map_err(|source| FileError { action: "read", path: path.into(), source })
}

#[cfg(unix)]
fn set_mode(file: &fs::File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(_: &fs::File, _: u32) -> io::Result<()> {
    Ok(())
}
