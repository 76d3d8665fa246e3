//! Paths as users write them in files and flags, worked out without asking the disk.

use std::path::{Component, Path, PathBuf};

/// With `/` between its parts, and without needless `.` and `..`.
pub fn normalized(path: &str) -> String {
    beside("", path)
}

/// `relative` as seen from the directory of `file`, [`normalized`].
pub fn beside(file: &str, relative: &str) -> String {
    let directory = Path::new(file).parent().unwrap_or(Path::new(""));
    let mut path = PathBuf::new();
    for component in directory.join(relative.replace('\\', "/")).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            other => path.push(other),
        }
    }
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
