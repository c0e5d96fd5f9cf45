//! Opening and closing the store.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use crate::backend::{Backend, Memory, Snapshot, Sqlite};
use crate::cache::Index;
use crate::queue::{Storing, Ticket};
use crate::shared::Shared;
use crate::wake::Wakers;
use crate::writer::Writer;
use crate::{Cipher, Collection, EMPTY_REVISION, Error, Feed, Pending, Remote, Result, Revision};

#[derive(Clone, Debug)]
pub struct Options {
    /// How long a past revision stays readable. With none, only [`Store::compact`] compacts.
    pub retention: Option<Duration>,
    /// How much history each collection keeps in memory. Older history is read from the back end.
    pub history_bytes: usize,
    /// How far a watcher may fall behind before it has to catch up from history.
    pub backlog_bytes: usize,
    pub cipher: Option<Arc<dyn Cipher>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { retention: Some(Duration::from_secs(300)), history_bytes: 1 << 20, backlog_bytes: 4 << 20, cipher: None }
    }
}

impl Options {
    /// Opens the store in `data_dir`, creating both if need be, and loads it. Blocks.
    pub fn open(self, data_dir: impl AsRef<Path>) -> Result<Store> {
        let (backend, snapshot) = Sqlite::open(data_dir.as_ref(), &self)?;
        self.start(Box::new(backend), snapshot)
    }

    /// A store that keeps nothing on disk.
    pub fn in_memory(self) -> Result<Store> {
        self.start(Box::<Memory>::default(), Snapshot::default())
    }

    pub(crate) fn start(self, backend: Box<dyn Backend>, snapshot: Snapshot) -> Result<Store> {
        let shared = Arc::new(Shared::new(self, backend, snapshot));
        let writer = Writer::new(shared.clone());
        let writer = thread::Builder::new().name("store-writer".into()).spawn(|| writer.run())?;
        Ok(Store(Arc::new(Owner { shared, writer: Mutex::new(Some(writer)), remote: None, others: Vec::new() })))
    }

    /// The memory of a store that another process keeps. [`Feed::store`] makes it a store.
    pub fn feed(self) -> Feed {
        Feed::new(Shared::new(self, Box::<Memory>::default(), Snapshot::default()))
    }
}

struct Owner {
    shared: Arc<Shared>,
    writer: Mutex<Option<JoinHandle<()>>>,
    /// Takes the place of the writer and the back end.
    remote: Option<Arc<dyn Remote>>,
    /// The collections that other stores keep.
    others: Vec<(String, Store)>,
}

impl Owner {
    fn close(&self) {
        self.shared.queue.lock().closed = true;
        self.shared.work.notify_one();
        self.others.iter().for_each(|(_, other)| other.close());
        if let Some(remote) = &self.remote {
            remote.close();
            self.shared.dismiss(&mut Wakers::default());
        }
        // An observer can hold the last handle, which the writer thread then drops.
        let mut writer = self.writer.lock();
        if let Some(writer) = writer.take_if(|writer| writer.thread().id() != thread::current().id())
            && writer.join().is_err()
        {
            tracing::error!("the store's writer had stopped after a panic");
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.close();
    }
}

/// A shared handle to the store, which closes when the last handle, collection and watch are gone.
#[derive(Clone)]
pub struct Store(Arc<Owner>);

impl Store {
    /// [`Options::open`] with the default options.
    pub fn open(data_dir: impl AsRef<Path>) -> Result<Self> {
        Options::default().open(data_dir)
    }

    /// [`Options::in_memory`] with the default options.
    pub fn in_memory() -> Result<Self> {
        Options::default().in_memory()
    }

    /// Commits the accepted writes, refuses further ones, ends all watches and releases the data directory. Blocks.
    pub fn close(&self) {
        self.0.close();
    }

    /// The collection called `name`, which exists from its first use.
    pub fn collection(&self, name: &str) -> Collection {
        match self.0.others.iter().find(|(kept, _)| kept == name) {
            Some((_, other)) => other.collection(name),
            None => Collection { store: self.clone(), cache: self.shared().cache(name) },
        }
    }

    /// All that have been used.
    pub fn collections(&self) -> Vec<Collection> {
        let own = self.shared().all_caches().into_iter().map(|cache| Collection { store: self.clone(), cache });
        own.chain(self.0.others.iter().map(|(name, other)| other.collection(name))).collect()
    }

    /// Like [`Self::collection`], with an index on the selectable `field`. A collection keeps its first index.
    pub fn indexed_collection(&self, name: &str, field: &str) -> Collection {
        let collection = self.collection(name);
        {
            let state = &mut *collection.cache.state.write();
            state.index.get_or_insert_with(|| Index::new(field, &state.objects));
        }
        collection
    }

    /// The revision of the last durable write.
    pub fn revision(&self) -> Revision {
        self.shared().revision()
    }

    /// Whether the store is open, and its remote answers or its last commit met nothing worse than a full disk.
    pub fn is_healthy(&self) -> bool {
        let is_open = !self.shared().failing.load(Ordering::Relaxed) && !self.shared().queue.lock().closed;
        is_open && self.0.others.iter().all(|(_, other)| other.is_healthy())
    }

    /// The longest that a commit has taken in the last five minutes. Zero where another process keeps the data.
    pub fn slowest_commit(&self) -> Duration {
        self.shared().commit_times.lock().slowest()
    }

    pub fn cipher(&self) -> Option<&dyn Cipher> {
        self.shared().options.cipher.as_deref()
    }

    /// The oldest revision that can be listed.
    pub fn compacted(&self) -> Revision {
        self.shared().compacted()
    }

    /// Waits until the store has reached `revision`.
    pub async fn wait_for(&self, revision: Revision) -> Result<()> {
        self.shared().wait_for(revision).await
    }

    /// Whether other servers may write to it too.
    pub fn is_shared(&self) -> bool {
        self.0.remote.is_some()
    }

    /// Waits until memory has every write that any server acknowledged before this call.
    pub async fn catch_up(&self) -> Result<()> {
        match self.remote() {
            Some(remote) => remote.catch_up().await,
            None => Ok(()),
        }
    }

    /// Whether a write that has failed may yet turn out to happen.
    pub fn has_doubts(&self) -> bool {
        self.remote().is_some_and(Remote::has_doubts)
    }

    /// Holds back commits while `enqueue` runs, so that the writes it starts share one sync. They remain separate
    /// writes, each with its own outcome, and must be awaited only afterwards.
    pub fn together<T>(&self, enqueue: impl FnOnce() -> T) -> T {
        struct Hold<'a>(&'a Shared);
        impl Drop for Hold<'_> {
            fn drop(&mut self) {
                self.0.queue.lock().holds -= 1;
                self.0.work.notify_one();
            }
        }
        self.shared().queue.lock().holds += 1;
        let _hold = Hold(self.shared());
        enqueue()
    }

    /// Lets the writes of `work` be seen at once, and makes them durable together when it ends. That spares a start its
    /// rounds of syncs, and is right only while no client can see the store. If the commit fails, the store closes.
    /// So a store that already has objects commits as usual: on a full disk it can still be read.
    pub async fn in_one_commit<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        if self.is_shared() || self.revision() > EMPTY_REVISION {
            return Ok(work.await);
        }
        self.shared().queue.lock().storing = Storing::Later;
        let (outcome, ticket) = (work.await, Arc::<Ticket>::default());
        match &mut *self.shared().queue.lock() {
            queue if queue.closed => return Err(Error::Closed),
            queue => queue.storing = Storing::Due(ticket.clone()),
        }
        self.shared().work.notify_one();
        Pending::new(Ok(()), Some(ticket)).await.map(|()| outcome)
    }

    /// Forgets the history before `revision` now, instead of after the retention time.
    pub fn compact(&self, revision: Revision) -> Pending<()> {
        let shared = self.shared();
        let current = shared.revision();
        if let Some(remote) = self.0.remote.clone().filter(|_| revision <= current) {
            return Pending::elsewhere(remote.compact(revision), Ok);
        }
        let mut queue = shared.queue.lock();
        if queue.closed || revision > current {
            return Pending::new(
                Err(if queue.closed { Error::Closed } else { Error::FutureRevision { current } }),
                None,
            );
        }
        let ticket = Arc::<Ticket>::default();
        queue.compactions.push((revision, ticket.clone()));
        shared.work.notify_one();
        Pending::new(Ok(()), Some(ticket))
    }

    pub(crate) fn of_remote(shared: Arc<Shared>, remote: Arc<dyn Remote>, others: Vec<(String, Store)>) -> Store {
        Store(Arc::new(Owner { shared, writer: Mutex::default(), remote: Some(remote), others }))
    }

    pub(crate) fn remote(&self) -> Option<&dyn Remote> {
        self.0.remote.as_deref()
    }

    pub(crate) fn shared_remote(&self) -> Option<Arc<dyn Remote>> {
        self.0.remote.clone()
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }
}
