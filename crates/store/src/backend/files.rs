//! The data directory: its lock, and the creation and format check of the database.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::head::Head;
use super::rows::SCHEMA;
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;

pub(super) const DATABASE: &str = "store.db";
const PARTIAL: &str = "store.db.partial";
const SCRUB: &str = "store.scrub";

/// "Pntl", in the header field by which SQLite files tell their application.
const APPLICATION_ID: u32 = 0x506e_746c;

/// Larger pages measure no cheaper: they save system calls, but every commit rewrites about three whole pages.
pub(super) const PAGE_BYTES: usize = 4096;

pub(super) struct Files {
    directory: PathBuf,
    pub database: PathBuf,
    wal: PathBuf,
    lock: File,
}

impl Files {
    /// Locks `directory` and makes sure that it holds a database which this release may write.
    pub fn open(directory: &Path) -> Result<Self> {
        let files = Self::lock(directory)?;
        if files.directory.join(PARTIAL).exists() {
            return Err(Error::Io(format!("an import or restore into {directory:?} did not finish; run it again")));
        }
        if files.database.try_exists().map_err(at(&files.database))? {
            check_format(&files.database, files.has_wal())?;
        } else {
            files.create()?;
        }
        Ok(files)
    }

    /// Locks a `directory` that has no database, and gives it the one that `fill` makes at the given path.
    pub fn install(directory: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let files = Self::lock(directory)?;
        if files.database.exists() || files.has_wal() {
            return Err(Error::Io(format!("{directory:?} already holds a store; move it away, or name another")));
        }
        let partial = files.directory.join(PARTIAL);
        let file = open_private(&partial)?;
        file.set_len(0)?;
        files.head()?.forget()?;
        sync(&files.directory)?;
        fill(&partial)?;
        file.sync_all().and_then(|()| fs::rename(&partial, &files.database)).map_err(at(&files.database))?;
        sync(&files.directory)
    }

    pub fn head(&self) -> Result<Head> {
        Head::read(&self.directory)
    }

    /// Whether the files may hold what was since encrypted, or encrypted anew.
    pub fn owes_scrub(&self) -> bool {
        self.directory.join(SCRUB).exists()
    }

    pub fn set_owes_scrub(&self, owes: bool) -> Result<()> {
        let path = self.directory.join(SCRUB);
        if owes { open_private(&path).map(drop) } else { fs::remove_file(&path).map_err(at(&path)) }?;
        sync(&self.directory)
    }

    fn lock(directory: &Path) -> Result<Self> {
        // An absolute path cannot be taken for a URI by SQLite.
        let directory = std::path::absolute(directory)?;
        let missing: Vec<_> = directory.ancestors().take_while(|path| !path.exists()).collect();
        DirBuilder::new().recursive(true).mode(0o700).create(&directory).map_err(at(&directory))?;
        for parent in missing.into_iter().filter_map(Path::parent) {
            sync(parent)?;
        }
        let lock = open_private(&directory.join("store.lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::Locked(directory)),
            Err(TryLockError::Error(error)) => return Err(at(&directory)(error)),
        }
        Ok(Self { database: directory.join(DATABASE), wal: directory.join("store.db-wal"), directory, lock })
    }

    pub fn unlock(&self) -> Result<()> {
        self.lock.unlock().map_err(at(&self.directory))
    }

    /// A connection that leaves the write-ahead log alone unless told otherwise.
    pub fn connect(&self) -> Result<Connection> {
        configure(connect(&self.database)?)
    }

    /// Like [`Self::connect`], but it trusts no index of the log that others have built, and fails while they are there.
    pub fn connect_alone(&self) -> Result<Connection> {
        configure(connect_alone(&self.database)?)
    }

    /// Makes what is left in the write-ahead log durable. A sync alone would not: after one has failed, perhaps in an
    /// earlier process, Linux goes on showing the pages that it could not write, and takes them for written.
    pub fn rewrite_wal(&self) -> Result<()> {
        if !self.has_wal() {
            return Ok(());
        }
        let mut wal = open_private(&self.wal)?;
        let mut rewrite = || {
            let (mut source, mut chunk) = (File::open(&self.wal)?, vec![0; 256 << 10]);
            // Not `io::copy`, which lets the file system share the blocks instead of writing them.
            while let length @ 1.. = source.read(&mut chunk)? {
                wal.write_all(&chunk[..length])?;
            }
            wal.sync_data()
        };
        rewrite().map_err(at(&self.wal))
    }

    /// The write-ahead log of an open connection, with its name made durable.
    /// SQLite holds no lock on this file, so a second descriptor for it does no harm.
    pub fn open_wal(&self) -> Result<File> {
        let wal = open_private(&self.wal)?;
        sync(&self.directory)?;
        Ok(wal)
    }

    /// Builds the database under another name, so that it takes one sync and a crash leaves no half of it.
    fn create(&self) -> Result<()> {
        if self.has_wal() {
            return Err(Error::Io(format!("{:?} is missing, though its write-ahead log is there", self.database)));
        }
        self.head()?.check(0)?;
        let draft = self.directory.join("store.db.new");
        let file = open_private(&draft)?;
        file.set_len(0)?;
        use_wal(&initialize(&draft)?)?;
        file.sync_all().and_then(|()| fs::rename(&draft, &self.database)).map_err(at(&self.database))
    }

    fn has_wal(&self) -> bool {
        self.wal.metadata().is_ok_and(|metadata| metadata.len() > 0)
    }
}

/// Reads the version without changing or creating any file.
pub(super) fn check_format(database: &Path, has_wal: bool) -> Result<()> {
    let mut header = Vec::new();
    File::open(database).and_then(|file| file.take(72).read_to_end(&mut header)).map_err(at(database))?;
    let number = |at: usize| header.get(at..)?.first_chunk().copied().map(u32::from_be_bytes);
    let (Some(mut found), Some(APPLICATION_ID)) = (number(60), number(68)) else {
        return Err(Error::Io(format!("{:?} is not a Pintle database", database)));
    };
    if found <= FORMAT_VERSION && has_wal {
        // The log may hold a newer header.
        found = connect_alone(database)?.pragma_query_value(None, "user_version", |row| row.get(0))?;
    }
    if found > FORMAT_VERSION {
        return Err(Error::NewerFormat { path: database.into(), found, supported: FORMAT_VERSION });
    }
    Ok(())
}

/// Makes the tables in an empty file. The connection neither syncs nor keeps a journal.
pub(super) fn initialize(path: &Path) -> Result<Connection> {
    let connection = connect(path)?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
         BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA} COMMIT"
    ))?;
    Ok(connection)
}

pub(super) fn use_wal(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA journal_mode = WAL")?)
}

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// In exclusive mode SQLite indexes the log in memory, not in a file.
fn connect_alone(path: &Path) -> Result<Connection> {
    let connection = connect(path)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(connection)
}

fn configure(connection: Connection) -> Result<Connection> {
    // In this mode SQLite syncs around checkpoints only. The writer syncs the log after each commit.
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -256;
         PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY; PRAGMA checkpoint_fullfsync = ON",
    )?;
    Ok(connection)
}

pub(super) fn open_private(path: &Path) -> Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path).map_err(at(path))
}

pub(super) fn sync(directory: &Path) -> Result<()> {
    File::open(directory).and_then(|directory| directory.sync_all()).map_err(at(directory))
}

pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Io(format!("{path:?}: {error}"))
}
