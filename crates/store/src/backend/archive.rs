//! Whole databases, going into and out of a data directory. Each appears under its name only once it is complete.

use std::panic::resume_unwind;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, thread};

use rusqlite::Connection;

use super::files::{self, DATABASE, Files, PAGE_BYTES, at};
use super::head::Head;
use super::rows::Keep;
use super::{Memory, Snapshot, replay, rows};
use crate::{Change, Error, Object, Options, Result, Revision, Store};

/// How far past a backup's revision a store may have got, at the least.
const RESTORE_MARGIN: Revision = 1_000_000_000;

/// SQLite makes a system call for each page, and a backup has no small commits that large pages would slow.
const BACKUP_PAGE_BYTES: usize = 64 << 10;

/// Copies the store as of one revision, which it gives, whether or not a server is running on it.
pub fn back_up(data_dir: &Path, file: &Path) -> Result<Revision> {
    let (database, file) = (std::path::absolute(data_dir)?.join(DATABASE), std::path::absolute(file)?);
    if file.symlink_metadata().is_ok() {
        return Err(Error::Io(format!("{file:?} already exists")));
    }
    files::check_format(&database, false)?;
    // Read before the copy is made, as a running server moves it on.
    let head = Head::read(data_dir)?;
    let partial = file.with_added_extension(format!("{}.partial", std::process::id()));
    let copy = || {
        let written = files::open_private(&partial)?;
        let name = partial.to_str().ok_or_else(|| Error::Io(format!("{file:?} is not UTF-8")))?;
        let source = files::connect(&database)?;
        source.execute_batch(&format!("PRAGMA synchronous = OFF; PRAGMA page_size = {BACKUP_PAGE_BYTES}"))?;
        // The copy gets a cache of as many pages as the source has, which by default would be 30 MB of them.
        source.pragma_update(None, "cache_size", 16)?;
        source.execute("VACUUM INTO ?", [name])?;
        // The disk takes the bulk of the copy while it is being checked.
        let (revision, synced) = thread::scope(|scope| {
            let syncing = scope.spawn(|| written.sync_data());
            (verify(&partial), syncing.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        let revision = synced.map_err(at(&file)).and(revision)?;
        head.check(revision)?;
        // The digest then covers every row.
        compact_copy(&partial, revision)?;
        // Unlike a rename, a link replaces nothing.
        written.sync_all().and_then(|()| fs::hard_link(&partial, &file)).map_err(at(&file))?;
        file.parent().map_or(Ok(()), files::sync).map(|()| revision)
    };
    let outcome = copy();
    let _ = fs::remove_file(&partial);
    outcome
}

/// Makes a store of a backup, and gives its revision. That is no lower than the time in microseconds, and so above any
/// that clients have seen since the backup, even in an earlier restore of it.
pub fn restore(file: &Path, data_dir: &Path) -> Result<Revision> {
    let file = std::path::absolute(file)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as Revision);
    let revision = verify(&file)?.saturating_add(RESTORE_MARGIN).max(now);
    Files::install(data_dir, |partial| {
        std::io::copy(&mut fs::File::open(&file)?, &mut files::open_private(partial)?)?;
        let connection = compact_copy(partial, revision)?;
        connection.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; VACUUM"))?;
        files::use_wal(&connection)
    })?;
    Ok(revision)
}

/// A store in memory that starts as the backup, with no history.
pub fn load(file: &Path, options: Options) -> Result<Store> {
    let snapshot = read(&std::path::absolute(file)?, &options, Keep::All)?;
    options.start(Box::<Memory>::default(), Snapshot { compacted: snapshot.revision, ..snapshot })
}

/// Makes a store of the objects that `fill` adds, by collection, each at a revision of its own. `fill` gives the
/// store's revision, which none of them may exceed. All before it counts as compacted.
pub fn create(
    data_dir: &Path,
    options: &Options,
    fill: impl FnOnce(&mut dyn FnMut(&str, Object) -> Result<()>) -> Result<Revision>,
) -> Result<()> {
    Files::install(data_dir, |partial| {
        let connection = files::initialize(partial)?;
        connection.execute_batch("BEGIN")?;
        let mut insert = connection.prepare(rows::INSERT)?;
        let revision = fill(&mut |collection, object| {
            let change = Change { revision: object.revision(), object: Some(object), previous: None };
            rows::insert(&mut insert, options, collection, &change)
        })?;
        connection.execute_batch("COMMIT")?;
        rows::compact(&connection, revision)?;
        files::use_wal(&connection)
    })
}

/// Whether the directory holds a store.
pub fn exists(data_dir: &Path) -> bool {
    data_dir.join(DATABASE).exists()
}

/// The connection does not sync.
fn compact_copy(copy: &Path, revision: Revision) -> Result<Connection> {
    let connection = files::connect(copy)?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY")?;
    // Compaction goes over the rows three times, and needs only the start of each.
    connection.pragma_update(None, "mmap_size", i32::MAX)?;
    rows::compact(&connection, revision)?;
    connection.pragma_update(None, "mmap_size", 0)?;
    Ok(connection)
}

/// Checks every row, which takes no key, and gives the revision.
fn verify(database: &Path) -> Result<Revision> {
    Ok(read(database, &Options::default(), Keep::Headers)?.revision)
}

fn read(database: &Path, options: &Options, keep: Keep) -> Result<Snapshot> {
    files::check_format(database, false)?;
    replay::load(&files::connect(database)?, database, options, keep)
}
