//! The store as a file: opening it safely, the writer's lock, and recovery after a crash.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{
    Builder, ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase,
    ReadableTable,
};

use super::format::{CALLS, CONTENTS, META, SESSIONS, STALE_PAGES_KEY, VERSION, VERSION_KEY};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;

pub const STORE_PATH: &str = ".entroping/state.db";

// redb's default is 1 GiB, and each block is read or written only once.
const CACHE_BYTES: usize = 1 << 20;
// Long enough for a reader to finish recovering the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Fault(Diagnostic);

impl Fault {
    pub fn damaged(cause: impl Display) -> Self {
        Self(Diagnostic::new(
            format!("{STORE_PATH} is damaged, or is not an Entroping store ({cause})"),
            "restore it from a copy, or move it away and record again",
        ))
    }
}

impl<E: Into<redb::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        match error.into() {
            redb::Error::Io(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
                ) =>
            {
                Self::damaged(error)
            }
            redb::Error::Io(error) => Self(Diagnostic::io("use", STORE_PATH, &error)),
            redb::Error::PreviousIo => Self(Diagnostic::new(
                format!("an earlier write to {STORE_PATH} failed"),
                "free some disk space; what was stored before is intact",
            )),
            redb::Error::DatabaseAlreadyOpen => Self(in_use()),
            other => Self::damaged(other),
        }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}

fn in_use() -> Diagnostic {
    Diagnostic::new(
        format!("another `entroping watch` is recording into {STORE_PATH}"),
        "stop it first, or record in another directory",
    )
}

/// The right to write. The lock is on a file of its own, as the store's is replaced at times.
pub(super) struct Writer {
    pub database: Database,
    path: PathBuf,
    _lock: File,
}

impl Writer {
    pub fn open(project: &Project) -> Result<Self> {
        let path = project.writable(STORE_PATH)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            if let Some(writer) = Self::try_open(&path)? {
                return Ok(writer);
            }
            if Instant::now() > deadline {
                return Err(in_use());
            }
            std::thread::sleep(LOCK_PATIENCE / 50);
        }
    }

    fn try_open(path: &Path) -> Result<Option<Self>, Fault> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let lock = create_private(&path.with_extension("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.map_err(io::Error::from)?,
        }
        if !holds_data(path)? {
            drop(replace(path, |_| Ok(()))?);
        }
        // Opening for writing changes the file, so it is first checked by reading.
        match builder().set_check_integrity_on_open(true).open_read_only(path) {
            Ok(database) => drop(has_stale_pages(&database)?),
            Err(DatabaseError::RepairAborted) => {}
            Err(error) => return Err(error.into()),
        }
        let mut writer = Self { database: builder().open(path)?, path: path.into(), _lock: lock };
        writer.shed_stale_pages()?;
        Ok(Some(writer))
    }

    /// redb leaves freed pages as they are, so scrubbed text is gone only from a fresh copy.
    pub fn shed_stale_pages(&mut self) -> Result<(), Fault> {
        if has_stale_pages(&self.database)? {
            self.database = replace(&self.path, |fresh| {
                let old = self.database.begin_read()?;
                for table in [SESSIONS, CALLS, CONTENTS] {
                    let mut copy = fresh.open_table(table)?;
                    for row in old.open_table(table)?.iter()? {
                        let (key, value) = row?;
                        copy.insert(key.value(), value.value())?;
                    }
                }
                let mut meta = fresh.open_table(META)?;
                for row in old.open_table(META)?.iter()? {
                    let (key, value) = row?;
                    meta.insert(key.value(), value.value())?;
                }
                meta.remove(STALE_PAGES_KEY)?;
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Builds a store beside `path` and renames it into place, so that none is ever seen half made.
fn replace(
    path: &Path,
    fill: impl FnOnce(&redb::WriteTransaction) -> Result<(), Fault>,
) -> Result<Database, Fault> {
    let staged = tempfile::TempPath::try_from_path(path.with_extension("new"))?;
    create_private(&staged)?.set_len(0)?;
    let database = builder().create(&staged)?;
    let mut transaction = database.begin_write()?;
    transaction.set_quick_repair(true);
    transaction.open_table(META)?.insert(VERSION_KEY, VERSION)?;
    for table in [SESSIONS, CALLS, CONTENTS] {
        transaction.open_table(table)?;
    }
    fill(&transaction)?;
    transaction.commit()?;
    staged.persist(path).map_err(|failure| failure.error)?;
    Ok(database)
}

pub(super) fn open_for_reading(project: &Project) -> Result<Option<ReadOnlyDatabase>, Fault> {
    let path = project.path(STORE_PATH);
    if !holds_data(&path)? {
        return Ok(None);
    }
    let open = || builder().set_check_integrity_on_open(true).open_read_only(&path);
    let before = match open() {
        Ok(database) if !has_stale_pages(&database)? => return Ok(Some(database)),
        Ok(database) => Some(database),
        Err(DatabaseError::RepairAborted) => None,
        Err(error) => return Err(error.into()),
    };
    // A `watch` that was killed leaves the tidying to whoever comes next. One that lives has the lock.
    let tidied = Writer::try_open(&project.writable(STORE_PATH).map_err(Fault)?)?.is_some();
    let database = before.filter(|_| !tidied).map_or_else(open, Ok)?;
    has_stale_pages(&database)?;
    Ok(Some(database))
}

/// Changes no file. What a killed `watch` left is repaired in a copy, which `true` tells of.
pub(super) fn open_untouched(project: &Project) -> Result<Option<(ReadOnlyDatabase, bool)>, Fault> {
    let path = project.path(STORE_PATH);
    if !holds_data(&path)? {
        return Ok(None);
    }
    let (database, is_copy) =
        match builder().set_check_integrity_on_open(true).open_read_only(&path) {
            Err(DatabaseError::RepairAborted) => {
                // It has no name, so it cannot outlive the process.
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut File::open(&path)?, &mut copy)?;
                builder().create_with_backend(FileBackend::new(copy.try_clone()?))?.close()?;
                (builder().open_read_only_with_backend(FileBackend::new(copy))?, true)
            }
            opened => (opened?, false),
        };
    has_stale_pages(&database)?;
    Ok(Some((database, is_copy)))
}

/// Also refuses a format that this program does not know.
fn has_stale_pages(database: &impl ReadableDatabase) -> Result<bool, Fault> {
    let meta = database.begin_read()?.open_table(META)?;
    match meta.get(VERSION_KEY)?.map(|version| version.value()) {
        Some(VERSION) => Ok(meta.get(STALE_PAGES_KEY)?.is_some()),
        Some(newer) => Err(Fault(Diagnostic::new(
            format!("{STORE_PATH} has format {newer}, and this Entroping reads format {VERSION}"),
            "upgrade Entroping, or move the file away to record afresh",
        ))),
        None => Err(Fault::damaged("it has no format version")),
    }
}

fn holds_data(path: &Path) -> Result<bool, Fault> {
    const SQLITE: &[u8] = b"SQLite format 3\0";
    let mut start = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        file => file?.take(SQLITE.len() as u64).read_to_end(&mut start)?,
    };
    if start == SQLITE {
        return Err(Fault(Diagnostic::new(
            format!("{STORE_PATH} is a SQLite store from the Python version of Entroping"),
            "move it away and record again; tests already frozen from it keep working",
        )));
    }
    Ok(!start.is_empty())
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES).set_concurrency_mode(ConcurrencyMode::SingleWriter);
    builder
}

fn create_private(path: &Path) -> io::Result<File> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
