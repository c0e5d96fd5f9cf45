//! What all collections share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex, RwLock};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Notify;

use crate::backend::{Backend, Snapshot};
use crate::cache::Cache;
use crate::commit_times::CommitTimes;
use crate::queue::Queue;
use crate::sorted::Sorted;
use crate::wake::Wakers;
use crate::{Error, Options, Result, Revision};

/// The state that handles share with the writer thread.
pub(crate) struct Shared {
    pub options: Options,
    pub backend: Box<dyn Backend>,
    /// The back end reads history for one caller at a time. Waiting here, a crowd of them takes no threads.
    pub history_turn: Arc<tokio::sync::Mutex<()>>,
    pub caches: RwLock<HashMap<String, Arc<Cache>>>,
    /// Advanced under the changed collection's lock, after its watchers have the change. Whoever holds a collection's
    /// lock therefore sees that collection exactly as of this revision.
    revision: AtomicU64,
    pub compacted: AtomicU64,
    /// A collection that has no cache yet has not changed since this revision.
    pub loaded_at: AtomicU64,
    /// Taken before any lock of a collection's state.
    pub queue: Mutex<Queue>,
    /// Wakes the writer.
    pub work: Condvar,
    pub advanced: Notify,
    /// See [`crate::Store::is_healthy`].
    pub failing: AtomicBool,
    pub commit_times: Mutex<CommitTimes>,
    /// A runtime that can relay the writer's wake-ups.
    pub runtime: OnceLock<Handle>,
}

impl Shared {
    pub fn new(options: Options, backend: Box<dyn Backend>, snapshot: Snapshot) -> Shared {
        let Snapshot { revision, compacted, collections, .. } = snapshot;
        let caches = collections.into_iter().map(|(name, loaded)| {
            let cache = Cache::new(&name, loaded.objects, loaded.last_change.max(compacted), options.history_bytes);
            cache.state.write().unreadable = loaded.unreadable;
            (name, Arc::new(cache))
        });
        let mut queue = Queue::default();
        queue.rewind(revision);
        Shared {
            caches: RwLock::new(caches.collect()),
            options,
            backend,
            history_turn: Arc::default(),
            revision: revision.into(),
            compacted: compacted.into(),
            failing: false.into(),
            commit_times: Mutex::default(),
            loaded_at: compacted.into(),
            queue: Mutex::new(queue),
            work: Condvar::new(),
            advanced: Notify::new(),
            runtime: OnceLock::new(),
        }
    }

    pub fn cache(&self, name: &str) -> Arc<Cache> {
        let known = self.caches.read().get(name).cloned();
        known.unwrap_or_else(|| {
            let mut caches = self.caches.write();
            let floor = self.loaded_at.load(Ordering::Acquire);
            let new = || Arc::new(Cache::new(name, Sorted::default(), floor, self.options.history_bytes));
            caches.entry(name.to_owned()).or_insert_with(new).clone()
        })
    }

    pub fn all_caches(&self) -> Vec<Arc<Cache>> {
        self.caches.read().values().cloned().collect()
    }

    pub async fn wait_for(&self, revision: Revision) -> Result<()> {
        while self.revision() < revision {
            let advanced = self.advanced.notified();
            if self.queue.lock().closed {
                return Err(Error::Closed);
            }
            if self.revision() < revision {
                advanced.await;
            }
        }
        Ok(())
    }

    pub fn forget_through(&self, revision: Revision) {
        self.compacted.fetch_max(revision, Ordering::AcqRel);
        for cache in self.all_caches() {
            // If a watcher has it, the next compaction will do.
            if let Ok(mut outline) = cache.outline.try_lock() {
                outline.forget_through(revision);
            }
            // Looking first spares the readers of untouched collections a write lock.
            if cache.state.read().history.after(0).next().is_some_and(|oldest| oldest.revision <= revision) {
                cache.state.write().history.forget_through(revision);
            }
        }
    }

    /// Ends all waits, watches and observers of a store that has closed.
    pub fn dismiss(&self, wakers: &mut Wakers) {
        self.advanced.notify_waiters();
        for cache in self.all_caches() {
            cache.watchers.lock().close(wakers);
            let observers = std::mem::take(&mut *cache.observers.lock());
            drop(observers);
        }
    }

    pub fn revision(&self) -> Revision {
        self.revision.load(Ordering::Acquire)
    }

    pub fn set_revision(&self, revision: Revision) {
        self.revision.store(revision, Ordering::Release);
    }

    pub fn compacted(&self) -> Revision {
        self.compacted.load(Ordering::Acquire)
    }

    /// Runs `submit` on the queue, and wakes the writer only if it now has what it was waiting for.
    pub fn enqueue<T>(&self, submit: impl FnOnce(&mut Queue) -> T) -> T {
        // A single-threaded runtime cannot relay for others, as nothing may be driving it.
        if self.runtime.get().is_none()
            && let Ok(runtime) = Handle::try_current()
            && runtime.runtime_flavor() == RuntimeFlavor::MultiThread
        {
            self.runtime.get_or_init(|| runtime);
        }
        let mut queue = self.queue.lock();
        let submitted = submit(&mut queue);
        if queue.holds == 0 && (1..=queue.open.writes.len()).contains(&queue.wake_at) {
            queue.wake_at = 0;
            drop(queue);
            self.work.notify_one();
        }
        submitted
    }
}
