//! The handle through which one resource is read and written.

use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::backend::Changes;
use crate::cache::Cache;
use crate::{Change, Draft, Error, Object, Pending, RemoteWrite, Result, Revision, Store, object};

/// The objects of one resource. Cloning shares it.
///
/// A write is accepted or refused at once; its [`Pending`] answer follows the sync. The `encode` of a write appends
/// the value for the given revision to an empty buffer. It runs only if the condition holds, and under the store's
/// write lock, so it must be short and must not call the store. Where a [`crate::Remote`] decides, the revision is not
/// known beforehand, and `encode` is given 0.
#[derive(Clone)]
pub struct Collection {
    pub(crate) store: Store,
    pub(crate) cache: Arc<Cache>,
}

impl Collection {
    pub fn name(&self) -> &str {
        &self.cache.name
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// `namespace` is empty for an object outside namespaces.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Object> {
        let key = object::key(namespace, name).ok()?;
        self.cache.state.read().objects.get(key.as_bytes()).cloned()
    }

    /// Writes an object whose key is absent, or fails with `Exists`.
    pub fn create(&self, draft: Draft, encode: impl FnOnce(Revision, &mut Vec<u8>)) -> Pending<Object> {
        self.put(draft, None, encode)
    }

    /// Replaces the version at revision `expected`, or fails with `NotFound` or `Conflict`.
    pub fn update(
        &self,
        draft: Draft,
        expected: Revision,
        encode: impl FnOnce(Revision, &mut Vec<u8>),
    ) -> Pending<Object> {
        self.put(draft, Some(expected), encode)
    }

    /// Deletes the version at revision `expected`, or fails with `NotFound` or `Conflict`. Gives the deletion's revision.
    pub fn delete(&self, namespace: &str, name: &str, expected: Revision) -> Pending<Revision> {
        let key = object::key(namespace, name);
        if self.store.is_shared() {
            return self.send(key.map(|key| (key, None)), Some(expected), |(revision, _)| Ok(revision));
        }
        self.submit(key, Some(expected), |revision, _| Ok((None, revision)))
    }

    /// Whether the object is stored under an old key or in an old form, so that writing it unchanged is of use.
    pub fn is_stale(&self, object: &Object) -> bool {
        object.mark() != self.store.cipher().map(|cipher| cipher.mark(self.name())).unwrap_or_default()
    }

    /// Fails if an object with this namespace and name cannot be read, which gets and lists would not show. Either may
    /// be empty, for all.
    pub fn check_readable(&self, namespace: &str, name: &str) -> Result<()> {
        let is_meant = |key: &str| {
            let parts = key.split_once('/').unwrap_or(("", key));
            ["", parts.0].contains(&namespace) && ["", parts.1].contains(&name)
        };
        let state = self.cache.state.read();
        state.unreadable.iter().find(|(key, _)| is_meant(key)).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// Calls `observer` with each current object as if just created, and from then on with each change, in order and
    /// before the write is acknowledged. It runs on the writer thread, so it must be quick. It may read the store and
    /// start writes, but must not wait for one, add an observer or close the store.
    pub fn observe(&self, mut observer: impl FnMut(&Change) + Send + 'static) {
        let mut observers = self.cache.observers.lock();
        let current: Vec<_> = self.cache.state.read().objects.iter().cloned().collect();
        for object in current {
            observer(&Change { revision: object.revision(), object: Some(object), previous: None });
        }
        observers.push(Box::new(observer));
    }

    /// Like [`Self::observe`], without the current objects. Reads show a change before `observer` is called with it.
    pub fn observe_changes(&self, observer: impl FnMut(&Change) + Send + 'static) {
        self.cache.observers.lock().push(Box::new(observer));
    }

    fn put(
        &self,
        mut draft: Draft,
        expected: Option<Revision>,
        encode: impl FnOnce(Revision, &mut Vec<u8>),
    ) -> Pending<Object> {
        if self.store.is_shared() {
            let mut value = Vec::new();
            encode(0, &mut value);
            let version = draft.build(0, &value).map(|object| (object.key().to_owned(), Some(object)));
            return self.send(version, expected, |(_, object)| object.ok_or(Error::NotFound));
        }
        if let Some(cipher) = self.store.cipher() {
            draft = draft.mark(&cipher.mark(self.name()));
        }
        self.submit(draft.key(), expected, |revision, value| {
            encode(revision, value);
            draft.build(revision, value).map(|object| (Some(object.clone()), object))
        })
    }

    fn send<T: 'static>(
        &self,
        version: Result<(String, Option<Object>)>,
        expected: Option<Revision>,
        answer: fn((Revision, Option<Object>)) -> Result<T>,
    ) -> Pending<T> {
        let remote = self.store.shared_remote().filter(|_| !self.store.shared().queue.lock().closed);
        let task = version.and_then(|(key, object)| {
            self.cache.state.read().unreadable.get(&key).cloned().map_or(Ok(()), Err)?;
            Ok(remote.ok_or(Error::Closed)?.write(RemoteWrite {
                collection: self.name().into(),
                key,
                object,
                expected,
            }))
        });
        task.map_or_else(|error| Pending::new(Err(error), None), |task| Pending::elsewhere(task, answer))
    }

    fn submit<T>(
        &self,
        key: Result<impl AsRef<[u8]>>,
        expected: Option<Revision>,
        make: impl FnOnce(Revision, &mut Vec<u8>) -> Result<(Option<Object>, T)>,
    ) -> Pending<T> {
        match key {
            Ok(key) => self.store.shared().enqueue(|queue| queue.submit(&self.cache, key.as_ref(), expected, make)),
            Err(error) => Pending::new(Err(error), None),
        }
    }

    /// Starts reading the next changes after `revision` from the back end, which need not go past `until`.
    pub(crate) fn read_history(&self, revision: Revision, until: Revision) -> JoinHandle<Result<Changes>> {
        if let Some(remote) = self.store.shared_remote() {
            return remote.history(self.name().into(), revision);
        }
        let (shared, cache) = (self.store.shared().clone(), self.cache.clone());
        tokio::spawn(async move {
            let turn = shared.history_turn.clone().lock_owned().await;
            let read = move || {
                let _held = turn;
                shared.backend.changes(&cache.name, revision, until.min(shared.revision()))
            };
            tokio::task::spawn_blocking(read).await.map_err(|_| Error::Closed)?
        })
    }
}
