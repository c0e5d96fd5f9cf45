//! The log in SQLite: commits, checkpoints and recovery from a failed sync.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::files::{Files, PAGE_BYTES};
use super::head::Recorder;
use super::rows::Keep;
use super::{Backend, Changes, Snapshot, replay, rows};
use crate::queue::Write;
use crate::{Change, Error, Options, Result, Revision};

/// About how large the write-ahead log grows before it is copied into the database.
const CHECKPOINT_BYTES: usize = 3 << 20;

/// If the disk cannot keep up with both commits and a checkpoint, commits wait once the log has grown by this much.
const OVERDUE_BYTES: usize = 32 << 20;

pub(crate) struct Sqlite {
    files: Arc<Files>,
    options: Options,
    writer: Mutex<Writer>,
    reader: Mutex<Reader>,
}

struct Writer {
    /// None from a failure until recovery.
    session: Option<Session>,
    /// The last revision that is known to be on disk.
    durable: Revision,
    head: Recorder,
    /// The last revision that replaced a row in the clear or under another key, until the files are rid of those.
    scrub_after: Option<Revision>,
}

#[derive(Default)]
struct Reader {
    /// Opened on first use.
    connection: Option<Connection>,
    closed: bool,
}

struct Session {
    connection: Connection,
    wal: File,
    /// An estimate of what has been logged since the last checkpoint began.
    wal_bytes: usize,
    checkpointer: Option<JoinHandle<Result<()>>>,
}

impl Session {
    fn open(files: &Files) -> Result<Self> {
        let connection = files.connect()?;
        Ok(Self { connection, wal: files.open_wal()?, wal_bytes: 0, checkpointer: None })
    }

    /// A thread copies the bulk of the log while commits go on. The log starts over only once all of it is copied,
    /// which that thread alone would never achieve under load, so the writer copies the little that came since.
    fn advance_checkpoint(&mut self, files: &Arc<Files>) -> Result<()> {
        let overdue = self.wal_bytes > OVERDUE_BYTES;
        if let Some(checkpointer) = self.checkpointer.take_if(|thread| overdue || thread.is_finished()) {
            checkpointer.join().map_err(|_| Error::Io("the checkpoint thread panicked".into()))??;
            checkpoint(&self.connection, "PASSIVE")?;
            self.wal_bytes = 0;
        } else if self.checkpointer.is_none() && self.wal_bytes > CHECKPOINT_BYTES {
            self.wal_bytes = 0;
            let files = files.clone();
            let copy = move || checkpoint(&files.connect()?, "PASSIVE");
            self.checkpointer = Some(thread::Builder::new().name("store-checkpoint".into()).spawn(copy)?);
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Whatever the thread failed to copy is still in the log.
        drop(self.checkpointer.take().map(JoinHandle::join));
    }
}

fn checkpoint(connection: &Connection, mode: &str) -> Result<()> {
    Ok(connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |_| Ok(()))?)
}

impl Sqlite {
    pub fn open(directory: &Path, options: &Options) -> Result<(Self, Snapshot)> {
        let files = Arc::new(Files::open(directory)?);
        files.rewrite_wal()?;
        let session = Session::open(&files)?;
        let (snapshot, head) = (replay::load(&session.connection, &files.database, options, Keep::All)?, files.head()?);
        head.check(snapshot.revision)?;
        let head = head.into_recorder()?;
        head.record(snapshot.revision);
        let scrub_after = files.owes_scrub().then_some(snapshot.revision);
        let writer = Mutex::new(Writer { session: Some(session), durable: snapshot.revision, head, scrub_after });
        Ok((Self { files, options: options.clone(), writer, reader: Mutex::default() }, snapshot))
    }

    fn note_new_keys(&self, writer: &mut Writer, writes: &[Write]) -> Result<()> {
        let changes_key = |Write { cache, change: Change { object, previous, .. } }: &&Write| {
            let mark = || self.options.cipher.as_ref().map(|cipher| cipher.mark(&cache.name)).unwrap_or_default();
            previous
                .as_ref()
                .is_some_and(|old| old.mark() != object.as_ref().map_or_else(mark, |new| new.mark().into()))
        };
        if let Some(last) = self.options.cipher.as_ref().and_then(|_| writes.iter().rfind(changes_key)) {
            if writer.scrub_after.is_none() {
                self.files.set_owes_scrub(true)?;
            }
            writer.scrub_after = Some(last.change.revision);
        }
        Ok(())
    }

    /// Deleted rows linger in free pages, in the slack of others and in the write-ahead log, so all are written anew.
    fn scrub(&self, session: &mut Session) -> Result<()> {
        let _no_readers = self.reader.lock();
        drop(session.checkpointer.take().map(JoinHandle::join));
        session.connection.execute_batch("VACUUM")?;
        match session.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            0 => self.files.set_owes_scrub(false),
            _ => Err(Error::Io("another process is reading the database".into())),
        }
    }

    /// Runs `work`, first recovering if an earlier failure left the files in doubt.
    fn write(&self, writer: &mut Writer, work: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let mut session = match writer.session.take() {
            Some(session) => session,
            None => self.recover(writer.durable)?,
        };
        let outcome = work(&mut session);
        // A transaction that finds the disk full is rolled back cleanly.
        if matches!(outcome, Ok(()) | Err(Error::DiskFull)) {
            writer.session = Some(session);
        }
        outcome
    }

    /// After a failed sync the kernel may have dropped pages, or may show pages that never reached the disk. With all
    /// connections closed, SQLite rereads the log and keeps what passes its checksums; the checkpoint then writes
    /// that out afresh, without the rows that were never acknowledged.
    fn recover(&self, durable: Revision) -> Result<Session> {
        let mut reader = self.reader.lock();
        reader.connection = None;
        self.files.rewrite_wal()?;
        let alone = self.files.connect_alone()?;
        rows::discard_after(&alone, durable)?;
        checkpoint(&alone, "TRUNCATE")?;
        drop(alone);
        let session = Session::open(&self.files)?;
        session.wal.sync_data()?;
        Ok(session)
    }
}

impl Backend for Sqlite {
    fn append(&self, writes: &[Write]) -> Result<()> {
        let mut writer = self.writer.lock();
        self.note_new_keys(&mut writer, writes)?;
        let outcome = self.write(&mut writer, |session| {
            rows::append(&session.connection, &self.options, writes)?;
            let objects = writes.iter().filter_map(|write| write.change.object.as_ref());
            session.wal_bytes += 3 * PAGE_BYTES + objects.map(|object| object.stored().len()).sum::<usize>();
            Ok(session.wal.sync_data()?)
        });
        match outcome {
            Ok(()) => writer.durable += writes.len() as Revision,
            Err(Error::Io(cause)) => return Err(Error::OutcomeUnknown(cause)),
            Err(error) => return Err(error),
        }
        writer.head.record(writer.durable);
        Ok(())
    }

    fn changes(&self, collection: &str, after: Revision, until: Revision) -> Result<Changes> {
        let mut reader = self.reader.lock();
        if reader.closed {
            return Err(Error::Closed);
        }
        let connection = reader.connection.take().map_or_else(|| self.files.connect(), Ok)?;
        rows::changes(reader.connection.insert(connection), &self.options, collection, after, until)
    }

    fn compact(&self, revision: Revision) -> Result<()> {
        let mut writer = self.writer.lock();
        self.write(&mut writer, |session| {
            rows::check_no_gaps(&session.connection, revision)?;
            session.wal_bytes += 3 * PAGE_BYTES + rows::compact(&session.connection, revision)? * PAGE_BYTES / 4;
            Ok(())
        })?;
        if writer.scrub_after.is_some_and(|after| after <= revision) {
            // A failure must not hold up compaction, which is what frees room.
            writer.scrub_after = self.write(&mut writer, |session| self.scrub(session)).err().map(|error| {
                tracing::error!(%error, "cannot yet rid the store's files of what was since encrypted");
                writer.durable + 1
            });
        }
        Ok(())
    }

    fn maintain(&self) {
        let mut writer = self.writer.lock();
        if writer.session.is_some()
            && let Err(error) = self.write(&mut writer, |session| session.advance_checkpoint(&self.files))
        {
            tracing::error!(%error, "cannot checkpoint the store");
        }
    }

    fn close(&self) {
        *self.reader.lock() = Reader { connection: None, closed: true };
        let mut writer = self.writer.lock();
        // The last connection to close then folds the log into the database and removes it.
        let folded = self.write(&mut writer, |session| {
            session.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            Ok(())
        });
        writer.session = None;
        if let Err(error) = folded.and(self.files.unlock()) {
            tracing::error!(%error, "cannot close the store cleanly");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::OwnedFd;

    use super::*;
    use crate::{Collection, Draft, Object, Pending, Query, Store};

    /// Lets a test reach into a back end that a store owns.
    impl Backend for Arc<Sqlite> {
        fn append(&self, writes: &[Write]) -> Result<()> {
            Sqlite::append(self, writes)
        }

        fn changes(&self, collection: &str, after: Revision, until: Revision) -> Result<Changes> {
            Sqlite::changes(self, collection, after, until)
        }

        fn compact(&self, revision: Revision) -> Result<()> {
            Sqlite::compact(self, revision)
        }

        fn close(&self) {
            Sqlite::close(self);
        }
    }

    fn create(pods: &Collection, name: &str) -> Pending<Object> {
        pods.create(Draft::new("", name), |_, out| out.resize(100_000, 1))
    }

    /// Checks that a write fails between `inject` and `repair`, leaves no trace, and harms no other.
    async fn fail_one_write(inject: impl FnOnce(&mut Session), repair: impl FnOnce(&mut Session)) -> Error {
        let directory = tempfile::tempdir().unwrap();
        let (backend, snapshot) = Sqlite::open(directory.path(), &Options::default()).unwrap();
        let backend = Arc::new(backend);
        let store = Options::default().start(Box::new(backend.clone()), snapshot).unwrap();
        let pods = store.collection("pods");
        let before = create(&pods, "before").await.unwrap();

        inject(backend.writer.lock().session.as_mut().unwrap());
        let (failed, dependent) = store.together(|| (create(&pods, "failed"), create(&pods, "failed")));
        let error = failed.await.unwrap_err();
        assert_eq!(dependent.await, Err(error.clone()));
        assert_eq!(pods.list(&Query::default()).objects, std::slice::from_ref(&before));

        backend.writer.lock().session.as_mut().map(repair);
        let after = create(&pods, "after").await.unwrap();
        store.close();
        let reopened = Store::open(&directory).unwrap().collection("pods");
        assert_eq!(reopened.list(&Query::default()).objects, [after, before]);
        error
    }

    #[test]
    fn sqlite_has_the_fix_for_a_checkpoint_that_races_with_a_commit() {
        assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
    }

    #[tokio::test]
    async fn a_failed_sync_is_recovered_from() {
        // A pipe cannot be synced.
        let unsyncable = OwnedFd::from(std::io::pipe().unwrap().1).into();
        let error = fail_one_write(|session| session.wal = unsyncable, |_| panic!("the session is in doubt")).await;
        assert!(matches!(error, Error::OutcomeUnknown(_)), "{error}");
    }

    #[tokio::test]
    async fn a_full_disk_refuses_writes_until_there_is_room() {
        let limit =
            |pages: u32| move |s: &mut Session| s.connection.pragma_update(None, "max_page_count", pages).unwrap();
        assert_eq!(fail_one_write(limit(1), limit(1_000_000)).await, Error::DiskFull);
    }
}
