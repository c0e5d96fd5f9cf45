//! Loading a database: every row is checked, and the log is replayed in order.

use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{iter, mem, thread};

use rusqlite::Connection;

use super::rows::{self, Keep, Record};
use super::{READ_BYTES, Snapshot, files};
use crate::{Draft, EMPTY_REVISION, Error, Options, Result};

/// Most of a load is copying rows into fresh memory, which several threads do for a database of this size.
const WORTH_THREADS_BYTES: u64 = 8 << 20;
/// More would wait for the one thread that replays.
const MAX_READERS: usize = 4;
/// How many batches a reader may be ahead of the replay.
const READ_AHEAD: usize = 8;

/// Nothing may write to the database meanwhile.
pub(super) fn load(connection: &Connection, database: &Path, options: &Options, keep: Keep) -> Result<Snapshot> {
    if database.metadata().map_err(files::at(database))?.len() < WORTH_THREADS_BYTES {
        return rows::scan(connection, options, keep, (0, 1), |records| replay(connection, records));
    }
    let readers = thread::available_parallelism().map_or(0, usize::from).clamp(2, MAX_READERS);
    thread::scope(|scope| {
        let mut shares = Vec::new();
        for share in 0..readers {
            let (sender, batches) = sync_channel(READ_AHEAD);
            thread::Builder::new().name("store-load".into()).spawn_scoped(scope, move || {
                let scan = |own| rows::scan(&own, options, keep, (share, readers), |records| send(records, &sender));
                if let Err(error) = files::connect(database).and_then(scan) {
                    let _ = sender.send(vec![Err(error)]);
                }
            })?;
            shares.push(batches.into_iter().flatten().peekable());
        }
        let mut merged = iter::from_fn(|| {
            let revision = |head: &Result<Record>| head.as_ref().map_or(0, |record| record.revision);
            let heads = shares.iter_mut().filter_map(|share| Some((revision(share.peek()?), share)));
            heads.min_by_key(|(revision, _)| *revision)?.1.next()
        });
        replay(connection, &mut merged)
    })
}

fn send(records: &mut dyn Iterator<Item = Result<Record>>, sender: &SyncSender<Vec<Result<Record>>>) -> Result<()> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for record in records {
        let record = record?;
        bytes += record.size();
        batch.push(Ok(record));
        if bytes >= READ_BYTES {
            sender.send(mem::take(&mut batch)).map_err(|_| Error::Closed)?;
            bytes = 0;
        }
    }
    sender.send(batch).map_err(|_| Error::Closed)
}

fn replay(connection: &Connection, records: &mut dyn Iterator<Item = Result<Record>>) -> Result<Snapshot> {
    let (compacted, recorded_digest) = rows::compaction(connection)?;
    let mut digest = compacted.cast_signed();
    let mut snapshot = Snapshot { compacted, revision: compacted.max(EMPTY_REVISION), ..Snapshot::default() };
    for record in records {
        let Record { revision, previous, collection, key, object } = record?;
        let loaded = match snapshot.collections.get_mut(&collection) {
            Some(loaded) => loaded,
            None => snapshot.collections.entry(collection.clone()).or_default(),
        };
        loaded.last_change = revision;
        loaded.unreadable.remove(&key);
        let replaced = match object {
            Ok(Some(object)) => loaded.objects.insert(object.into()),
            Ok(None) => loaded.objects.remove(key.as_bytes()),
            // A row under a key that has been retired does no harm if a later one replaces it.
            Err(error @ Error::Unreadable { .. }) => {
                loaded.unreadable.insert(key.clone(), error);
                loaded.objects.insert(Draft::of_key(&key).build(revision, &[])?.into())
            }
            Err(error) => return Err(error),
        };
        // Since the last compaction no row may be missing, nor any that one of them replaces.
        if revision > compacted {
            snapshot.revision += 1;
            if replaced.map_or(0, |object| object.revision()) != previous {
                return Err(Error::Damaged { collection, key, revision: previous });
            }
            if revision != snapshot.revision {
                return Err(rows::missing(snapshot.revision));
            }
        } else {
            digest = digest.wrapping_add(rows::fingerprint(collection.as_bytes(), key.as_bytes(), revision));
        }
    }
    if recorded_digest.is_some_and(|recorded| recorded != digest) {
        return Err(Error::Io(format!("rows up to revision {compacted} are missing or damaged; restore a backup")));
    }
    for loaded in snapshot.collections.values_mut() {
        for key in loaded.unreadable.keys() {
            loaded.objects.remove(key.as_bytes());
        }
    }
    Ok(snapshot)
}
