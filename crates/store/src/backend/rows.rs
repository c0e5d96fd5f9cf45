//! The tables, and how changes are written to and read from them.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, Statement, params};

use super::Changes;
use crate::queue::Write;
use crate::{Change, EMPTY_REVISION, Error, Object, Options, Result, Revision};

/// `previous` is the revision of the row that this one replaces, or 0. A deletion has an empty `object`.
///
/// Compaction leaves gaps between revisions, in which a lost row would not show. So `digest` is the compacted revision
/// plus the [`fingerprint`] of each row up to it.
pub(super) const SCHEMA: &str = "
CREATE TABLE log (
    revision INTEGER PRIMARY KEY,
    previous INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    collection TEXT NOT NULL,
    key TEXT NOT NULL,
    object BLOB NOT NULL
);
CREATE TABLE compaction (revision INTEGER NOT NULL, digest INTEGER NOT NULL);
INSERT INTO compaction VALUES (0, 0);
";

struct Row<'a> {
    revision: Revision,
    previous: Revision,
    collection: &'a [u8],
    key: &'a [u8],
    object: &'a [u8],
}

impl<'a> Row<'a> {
    const COLUMNS: usize = 6;

    /// Reads and verifies the row whose columns start at `first`. A column of the wrong type fails the checksum.
    fn read(columns: &'a rusqlite::Row<'_>, first: usize) -> Result<Self> {
        let number = |at| columns.get(first + at).unwrap_or(u64::MAX);
        let bytes = |at| bytes(columns, first + at);
        let row =
            Self { revision: number(0), previous: number(1), collection: bytes(3), key: bytes(4), object: bytes(5) };
        if number(2) == u64::from(row.checksum()) { Ok(row) } else { Err(row.damaged()) }
    }

    fn checksum(&self) -> u32 {
        let numbers = [self.revision, self.previous, self.collection.len() as u64, self.key.len() as u64];
        let mut crc = crc32fast::Hasher::new();
        for part in [numbers.map(u64::to_le_bytes).as_flattened(), self.collection, self.key, self.object] {
            crc.update(part);
        }
        crc.finalize()
    }

    fn object(&self, options: &Options) -> Result<Option<Object>> {
        if self.object.is_empty() {
            return Ok(None);
        }
        let parse = |stored| Object::from_stored(stored).ok_or_else(|| self.damaged());
        if options.cipher.is_none() && !self.object.starts_with(crate::ENCRYPTED) {
            return parse(self.object).map(Some);
        }
        let [collection, key] = self.names();
        let (stored, mark) = options.decrypt(&collection, &path(&collection, &key), self.object)?;
        // A cipher with no authentication can turn the wrong key into noise.
        let object = parse(&stored).and_then(|it| if it.key() == key { Ok(it) } else { Err(self.damaged()) });
        let noise = || Error::Unreadable { path: path(&collection, &key), why: "it decrypts to something else".into() };
        match object.map_err(|error| if mark.is_empty() { error } else { noise() })? {
            object if object.mark() == mark => Ok(Some(object)),
            object => object.draft().mark(&mark).build(object.revision(), object.value()).map(Some),
        }
    }

    fn names(&self) -> [String; 2] {
        [self.collection, self.key].map(|text| String::from_utf8_lossy(text).into_owned())
    }

    fn damaged(&self) -> Error {
        let [collection, key] = self.names();
        Error::Damaged { collection, key, revision: self.revision }
    }
}

pub(super) fn fingerprint(collection: &[u8], key: &[u8], revision: Revision) -> i64 {
    Row { revision, previous: 0, collection, key, object: &[] }.checksum().into()
}

pub(super) fn missing(revision: Revision) -> Error {
    Error::Io(format!("the row for revision {revision} is missing; restore a backup"))
}

/// Runs `body` in a transaction, which is rolled back if it fails.
fn transaction<T>(connection: &Connection, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let run = |statement| Ok::<_, Error>(connection.prepare_cached(statement)?.execute([])?);
    run("BEGIN")?;
    let outcome = body().and_then(|value| run("COMMIT").map(|_| value));
    if !connection.is_autocommit() {
        run("ROLLBACK")?;
    }
    outcome
}

/// What encryption binds a row to.
fn path(collection: &str, key: &str) -> String {
    [collection, key].join("/")
}

pub(super) fn append(connection: &Connection, options: &Options, writes: &[Write]) -> Result<()> {
    transaction(connection, || {
        let mut statement = connection.prepare_cached(INSERT)?;
        writes.iter().try_for_each(|Write { cache, change }| insert(&mut statement, options, &cache.name, change))
    })
}

pub(super) const INSERT: &str = "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)";

pub(super) fn insert(statement: &mut Statement, options: &Options, collection: &str, change: &Change) -> Result<()> {
    let object = match &change.object {
        Some(it) if options.cipher.is_some() => {
            options.encrypt(collection, &path(collection, it.key()), it.stored())?.0
        }
        other => other.as_ref().map(Object::stored).unwrap_or_default().into(),
    };
    let row = Row {
        revision: change.revision,
        previous: change.previous.as_ref().map_or(0, Object::revision),
        collection: collection.as_bytes(),
        key: change.key(),
        object: &object,
    };
    let [collection, key] = [row.collection, row.key].map(ValueRef::Text);
    statement.execute(params![row.revision, row.previous, row.checksum(), collection, key, row.object])?;
    Ok(())
}

/// A row that has been checked and copied out of SQLite.
pub(super) struct Record {
    pub revision: Revision,
    pub previous: Revision,
    pub collection: String,
    pub key: String,
    pub object: Result<Option<Object>>,
}

impl Record {
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.object.iter().flatten().map(|object| object.stored().len()).sum::<usize>()
    }
}

/// What a load keeps of each object.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    All,
    /// Enough to check the log, in little memory.
    Headers,
}

/// Gives `consume` one of several equal shares of the log, in order. The others' objects are not read from the file.
pub(super) fn scan<T>(
    connection: &Connection,
    options: &Options,
    keep: Keep,
    (share, shares): (usize, usize),
    consume: impl FnOnce(&mut dyn Iterator<Item = Result<Record>>) -> Result<T>,
) -> Result<T> {
    let mut select = connection.prepare("SELECT * FROM log WHERE abs(revision / 8) % ? = ? ORDER BY revision")?;
    let mut records = select.query_and_then([shares, share], |columns| {
        let row = Row::read(columns, 0)?;
        let [collection, key] = row.names();
        let object = match (row.object(options), keep) {
            (Ok(Some(object)), Keep::Headers) => Ok(Some(object.with_value(&[]))),
            (whole, _) => whole,
        };
        Ok(Record { revision: row.revision, previous: row.previous, collection, key, object })
    })?;
    consume(&mut records)
}

pub(super) fn changes(
    connection: &Connection,
    options: &Options,
    collection: &str,
    after: Revision,
    until: Revision,
) -> Result<Changes> {
    transaction(connection, || {
        let (oldest, _) = compaction(connection)?;
        if after < oldest {
            return Err(Error::Compacted { oldest });
        }
        // The rows of other collections are checked too, since damage could make one of ours look like theirs.
        let mut select = connection.prepare_cached(
            "SELECT new.*, old.* FROM log new LEFT JOIN log old ON new.collection = ? AND old.revision = new.previous
             WHERE new.revision > ? AND new.revision <= ? ORDER BY new.revision",
        )?;
        let mut reached = after.max(EMPTY_REVISION);
        let changes = select.query_and_then(params![collection, after, until], |columns| {
            let row = Row::read(columns, 0)?;
            reached += 1;
            if row.revision != reached {
                return Err(missing(reached));
            }
            if row.collection != collection.as_bytes() {
                return Ok(None);
            }
            // History under a retired key is as good as compacted.
            let read = |version: &Row| match version.object(options) {
                Err(Error::Unreadable { .. }) => Err(Error::Compacted { oldest: row.revision }),
                other => other,
            };
            let previous = if row.previous == 0 { None } else { read(&Row::read(columns, Row::COLUMNS)?)? };
            Ok(Some(Change { revision: row.revision, object: read(&row)?, previous }))
        })?;
        let read = Changes::take(changes.filter_map(Result::transpose), until)?;
        if reached < read.through { Err(missing(reached + 1)) } else { Ok(read) }
    })
}

/// Fails if compacting up to `revision` would hide the loss of a row.
pub(super) fn check_no_gaps(connection: &Connection, revision: Revision) -> Result<()> {
    let after = compaction(connection)?.0.max(EMPTY_REVISION);
    let mut count = connection.prepare_cached("SELECT count(*) FROM log WHERE revision > ? AND revision <= ?")?;
    if count.query_row([after, revision], |row| row.get::<_, u64>(0))? == revision.saturating_sub(after) {
        return Ok(());
    }
    Err(Error::Io(format!("rows between revisions {after} and {revision} are missing; restore a backup")))
}

/// Deletes the rows that changes up to `revision` have replaced, and the deletions among those changes.
pub(super) fn compact(connection: &Connection, revision: Revision) -> Result<usize> {
    transaction(connection, || {
        let (after, digest) = compaction(connection)?;
        let revision = revision.max(after);
        if digest.is_none() {
            connection.execute_batch("ALTER TABLE compaction ADD COLUMN digest INTEGER NOT NULL DEFAULT 0")?;
        }
        let digest = advance_digest(connection, digest, after, revision)?;
        let mut delete = connection.prepare_cached(
            "DELETE FROM log WHERE revision IN (
                SELECT previous FROM log WHERE revision > ?1 AND revision <= ?2 AND previous > 0 UNION ALL
                SELECT revision FROM log WHERE revision > ?1 AND revision <= ?2 AND length(object) = 0)",
        )?;
        let deleted = delete.execute([after, revision])?;
        connection
            .prepare_cached("UPDATE compaction SET revision = ?, digest = ?")?
            .execute(params![revision, digest])?;
        Ok(deleted)
    })
}

/// Counts what should go, and not what does, so that a damaged row cannot take another with it unnoticed.
fn advance_digest(connection: &Connection, known: Option<i64>, after: Revision, until: Revision) -> Result<i64> {
    let (mut digest, start) = known.map_or((0, 0), |digest| (digest, after));
    let mut select = connection.prepare_cached(
        "SELECT revision, previous, length(object) > 0, collection, key FROM log WHERE revision > ? AND revision <= ?",
    )?;
    let mut rows = select.query([start, until])?;
    while let Some(row) = rows.next()? {
        let (revision, previous, stays): (Revision, Revision, bool) = (row.get(0)?, row.get(1)?, row.get(2)?);
        let of = |revision| fingerprint(bytes(row, 3), bytes(row, 4), revision);
        let gained = if stays { of(revision) } else { 0 };
        let lost = if previous > 0 && revision > after { of(previous) } else { 0 };
        digest = digest.wrapping_add(gained - lost);
    }
    Ok(digest.wrapping_add_unsigned(until - start))
}

pub(super) fn discard_after(connection: &Connection, revision: Revision) -> Result<()> {
    connection.execute("DELETE FROM log WHERE revision > ?", [revision])?;
    Ok(())
}

/// The compacted revision and the digest. The earliest stores of this format get a digest at their next compaction.
pub(super) fn compaction(connection: &Connection) -> Result<(Revision, Option<i64>)> {
    Ok(connection
        .prepare_cached("SELECT * FROM compaction")?
        .query_row([], |row| Ok((row.get(0)?, (row.as_ref().column_count() > 1).then(|| row.get(1)).transpose()?)))?)
}

fn bytes<'a>(columns: &'a rusqlite::Row<'_>, at: usize) -> &'a [u8] {
    columns.get_ref(at).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Io(format!("the database is damaged ({error}); restore a backup"))
            }
            _ => Self::Io(error.to_string()),
        }
    }
}
