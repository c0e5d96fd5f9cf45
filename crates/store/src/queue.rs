//! Writes that are accepted but not yet durable.

use std::collections::HashMap;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::cache::Cache;
use crate::wake::Wakers;
use crate::{Change, Error, Object, Result, Revision};

const MAX_QUEUED_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub(crate) struct Write {
    pub cache: Arc<Cache>,
    pub change: Change,
}

/// The outcome of one piece of the writer's work, shared by all who wait for it.
#[derive(Default)]
pub(crate) struct Ticket {
    outcome: OnceLock<Result<()>>,
    waiting: Mutex<Vec<Waker>>,
}

impl Ticket {
    pub fn resolve(&self, outcome: Result<()>, wakers: &mut Wakers) {
        self.outcome.get_or_init(|| outcome);
        wakers.0.append(&mut self.waiting.lock());
    }
}

/// The answer to a write, ready once everything it depends on is durable. The write was accepted or refused when this
/// was made: dropping it undoes nothing.
#[must_use = "the write's outcome is only known by awaiting it"]
pub struct Pending<T> {
    answer: Result<T>,
    ticket: Option<Arc<Ticket>>,
    /// Where the ticket keeps this future's waker.
    slot: Option<usize>,
    /// Gives the answer instead, for a write that goes to another process.
    elsewhere: Option<Pin<Box<dyn Future<Output = Result<T>> + Send + Sync>>>,
}

impl<T> Pending<T> {
    pub(crate) fn new(answer: Result<T>, ticket: Option<Arc<Ticket>>) -> Self {
        Self { answer, ticket, slot: None, elsewhere: None }
    }

    pub(crate) fn elsewhere<U: Send + 'static>(task: JoinHandle<Result<U>>, answer: fn(U) -> Result<T>) -> Self
    where
        T: 'static,
    {
        let stopped = |_| Error::OutcomeUnknown("the server is stopping".into());
        let elsewhere = async move { answer(task.await.map_err(stopped)??) };
        Self { elsewhere: Some(Box::pin(elsewhere)), ..Self::new(Err(Error::Closed), None) }
    }
}

impl<T: Unpin> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let this = self.get_mut();
        if let Some(elsewhere) = &mut this.elsewhere {
            return elsewhere.as_mut().poll(cx);
        }
        if let Some(ticket) = &this.ticket {
            let mut waiting = ticket.waiting.lock();
            let Some(outcome) = ticket.outcome.get() else {
                match this.slot.and_then(|slot| waiting.get_mut(slot)) {
                    Some(waker) => waker.clone_from(cx.waker()),
                    None => {
                        this.slot = Some(waiting.len());
                        waiting.push(cx.waker().clone());
                    }
                }
                return Poll::Pending;
            };
            outcome.clone()?;
        }
        Poll::Ready(mem::replace(&mut this.answer, Err(Error::Closed)))
    }
}

/// The writes that share one sync.
#[derive(Default)]
pub(crate) struct Batch {
    pub writes: Vec<Write>,
    pub ticket: Arc<Ticket>,
    pub bytes: usize,
}

/// A collection, by address, and a key in it.
#[derive(PartialEq, Eq, Hash)]
struct Target(usize, Box<[u8]>);

impl Target {
    fn new(cache: &Arc<Cache>, key: &[u8]) -> Self {
        Self(Arc::as_ptr(cache).addr(), key.into())
    }
}

/// The newest version of a key that is written but not yet visible; none if it is being deleted.
struct Unpublished {
    object: Option<Object>,
    ticket: Arc<Ticket>,
}

/// When writes are stored. See [`crate::Store::in_one_commit`].
#[derive(Clone, Default)]
pub(crate) enum Storing {
    #[default]
    AtOnce,
    /// They are published without being stored.
    Later,
    /// Those that were put off are due, and the rest are stored at once.
    Due(Arc<Ticket>),
}

impl Storing {
    /// Only one taker sees that writes are due.
    pub fn take(&mut self) -> Storing {
        if let Storing::Due(_) = self { mem::take(self) } else { self.clone() }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    /// The batch that new writes join.
    pub open: Batch,
    /// The revision of the last accepted write.
    revision: Revision,
    unpublished: HashMap<Target, Unpublished>,
    /// Lent to callers to encode values in.
    scratch: Vec<u8>,
    /// The writer sleeps until the open batch has this many writes; zero while it is awake.
    pub wake_at: usize,
    /// When the open batch got its first write.
    pub opened: Option<Instant>,
    /// How many callers are gathering writes that should share a sync.
    pub holds: usize,
    /// Requested compactions.
    pub compactions: Vec<(Revision, Arc<Ticket>)>,
    pub storing: Storing,
    pub closed: bool,
}

impl Queue {
    /// Accepts a write if the key is at revision `expected`, or absent for none. `make` gives the new version, or none
    /// to delete, along with the caller's answer.
    pub fn submit<T>(
        &mut self,
        cache: &Arc<Cache>,
        key: &[u8],
        expected: Option<Revision>,
        make: impl FnOnce(Revision, &mut Vec<u8>) -> Result<(Option<Object>, T)>,
    ) -> Pending<T> {
        if self.closed || self.open.bytes > MAX_QUEUED_BYTES {
            return Pending::new(Err(if self.closed { Error::Closed } else { Error::Overloaded }), None);
        }
        let target = Target::new(cache, key);
        let (previous, depends_on) = match self.unpublished.get(&target) {
            Some(write) => (write.object.clone(), Some(write.ticket.clone())),
            None => {
                let state = cache.state.read();
                if !state.unreadable.is_empty()
                    && let Some(error) = state.unreadable.get(&*String::from_utf8_lossy(key))
                {
                    return Pending::new(Err(error.clone()), None);
                }
                (state.objects.get(key).cloned(), None)
            }
        };
        let revision = self.revision + 1;
        self.scratch.clear();
        let made = match (expected, previous.as_ref().map(Object::revision)) {
            (expected, found) if expected == found => make(revision, &mut self.scratch),
            (None, _) => Err(Error::Exists),
            (_, None) => Err(Error::NotFound),
            _ => Err(Error::Conflict),
        };
        if self.scratch.capacity() > 64 << 10 {
            self.scratch = Vec::new();
        }
        let (object, answer) = match made {
            Ok(made) => made,
            Err(error) => return Pending::new(Err(error), depends_on),
        };
        let ticket = self.open.ticket.clone();
        self.revision = revision;
        self.unpublished.insert(target, Unpublished { object: object.clone(), ticket: ticket.clone() });
        let change = Change { revision, object, previous };
        self.opened.get_or_insert_with(Instant::now);
        self.open.bytes += change.size();
        self.open.writes.push(Write { cache: cache.clone(), change });
        Pending::new(Ok(answer), Some(ticket))
    }

    pub fn take_batch(&mut self) -> Batch {
        self.opened = None;
        let writes = Vec::with_capacity(self.open.writes.len().min(64));
        mem::replace(&mut self.open, Batch { writes, ..Batch::default() })
    }

    /// Records that the cache now shows every write but those of the open batch.
    pub fn published(&mut self) {
        let open = &self.open.ticket;
        self.unpublished.retain(|_, write| Arc::ptr_eq(&write.ticket, open));
        self.unpublished.shrink_to(128);
    }

    /// Goes back to `revision`, and returns the open batch, whose writes may have built on the abandoned ones.
    pub fn rewind(&mut self, revision: Revision) -> Batch {
        self.revision = revision;
        self.unpublished.clear();
        self.take_batch()
    }
}
