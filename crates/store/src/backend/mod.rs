//! Where the log of changes is kept.

pub mod archive;
mod files;
mod head;
mod memory;
mod replay;
mod rows;
mod sqlite;

use std::collections::{BTreeMap, HashMap};

pub(crate) use memory::Memory;
pub(crate) use sqlite::Sqlite;

use crate::queue::Write;
use crate::sorted::Sorted;
use crate::{Change, EMPTY_REVISION, Error, Result, Revision};

/// About how much of the log is handed over at once.
const READ_BYTES: usize = 512 << 10;

/// An ordered log of changes. Calls block. Only `changes` is called off the writer thread.
pub(crate) trait Backend: Send + Sync {
    /// Makes the writes, which continue the log, durable. After a failure the log continues from before them.
    fn append(&self, writes: &[Write]) -> Result<()>;

    /// The first changes to `collection` after `after` and up to `until`, or `Compacted`.
    fn changes(&self, collection: &str, after: Revision, until: Revision) -> Result<Changes>;

    /// Drops what only reads before `revision` need. A crash may undo this.
    fn compact(&self, revision: Revision) -> Result<()>;

    /// Does upkeep at a moment when the last commit has been acknowledged.
    fn maintain(&self) {}

    /// Releases what the back end holds outside the process.
    fn close(&self) {}
}

/// A stretch of one collection's history.
pub struct Changes {
    pub changes: Vec<Change>,
    /// The revision up to which `changes` is complete.
    pub through: Revision,
}

impl Changes {
    /// Takes one read's worth from `all`, which is complete up to `until`.
    fn take(all: impl Iterator<Item = Result<Change>>, until: Revision) -> Result<Self> {
        let (mut changes, mut bytes) = (Vec::new(), 0);
        for change in all {
            let change = change?;
            let through = change.revision;
            bytes += change.size();
            changes.push(change);
            if bytes >= READ_BYTES {
                return Ok(Self { changes, through });
            }
        }
        Ok(Self { changes, through: until })
    }
}

/// What a back end holds when it is opened.
pub(crate) struct Snapshot {
    pub revision: Revision,
    pub compacted: Revision,
    pub collections: HashMap<String, Loaded>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { revision: EMPTY_REVISION, compacted: 0, collections: HashMap::new() }
    }
}

#[derive(Default)]
pub(crate) struct Loaded {
    pub objects: Sorted,
    pub last_change: Revision,
    pub unreadable: BTreeMap<String, Error>,
}
