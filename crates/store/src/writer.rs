//! The one thread that commits, publishes, expires and compacts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cache::Cache;
use crate::object::unix_millis;
use crate::queue::{Batch, Storing, Ticket, Write};
use crate::shared::Shared;
use crate::wake::{Pacer, Wakers};
use crate::{Error, Object, Result, Revision};

/// How long a write may wait for company. A sync costs as much CPU as a dozen writes.
const MAX_LINGER: Duration = Duration::from_millis(1);

/// How many revisions are compacted, or objects expired, between two commits.
const STEP: usize = 256;

/// How long expiry and compaction rest after the back end has failed.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Timers are looked at this often at least, in case the wall clock has moved.
const MAX_EXPIRY_SLEEP: Duration = Duration::from_secs(60);

/// Compaction trails the retention time by at most this fraction of it.
const MARKS_PER_RETENTION: u32 = 30;

pub(crate) struct Writer {
    shared: Arc<Shared>,
    /// The batch being committed, kept here so that it is answered even after a panic.
    batch: Batch,
    /// As the queue said when the batch was taken.
    storing: Storing,
    unstored: Vec<Write>,
    /// How many writes were under way at the end of the last commit, and so are likely to come again.
    concurrency: usize,
    /// Objects with a time to live, by expiry and revision.
    expiring: BTreeMap<(u64, Revision), (Arc<Cache>, Object)>,
    /// When to compact up to which revision.
    marks: VecDeque<(Instant, Revision)>,
    compact_to: Revision,
    requested: Vec<(Revision, Arc<Ticket>)>,
    rest_until: Instant,
    pacer: Pacer,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        let mut expiring = BTreeMap::new();
        for cache in shared.caches.read().values() {
            let state = cache.state.read();
            expiring.extend(state.objects.iter().filter_map(|o| Some((timer(o)?, (cache.clone(), o.clone())))));
        }
        Self {
            shared,
            batch: Batch::default(),
            storing: Storing::AtOnce,
            unstored: Vec::new(),
            concurrency: 1,
            expiring,
            marks: VecDeque::new(),
            compact_to: 0,
            requested: Vec::new(),
            rest_until: Instant::now(),
            pacer: Pacer::new(),
        }
    }

    pub fn run(mut self) {
        self.mark();
        while self.take_work() && self.settle() {
            let written = self.batch.writes.len();
            if written > 0 {
                self.commit();
                self.mark();
            }
            if !self.puts_off_storing() {
                self.compact(STEP + 2 * written);
            }
            self.shared.backend.maintain();
        }
    }

    /// Sleeps until there is something to do, and takes the batch if it is due. Returns false once closed and drained.
    fn take_work(&mut self) -> bool {
        let shared = self.shared.clone();
        let mut queue = shared.queue.lock();
        let idle_since = Instant::now();
        loop {
            let now = Instant::now();
            let chores = self.next_chore(now);
            let queued = queue.open.writes.len();
            let gathered = if queued >= self.concurrency { Some(now) } else { queue.opened.map(|at| at + MAX_LINGER) };
            let commit = gathered.filter(|_| queue.holds == 0);
            let wake = commit.into_iter().chain(chores).min();
            let is_asked = queue.closed || !queue.compactions.is_empty() || matches!(queue.storing, Storing::Due(_));
            if is_asked || wake.is_some_and(|at| at <= now) {
                queue.wake_at = 0;
                self.storing = queue.storing.take();
                self.requested.append(&mut queue.compactions);
                if now >= self.rest_until {
                    for (cache, object) in self.expiring.range(..(unix_millis() + 1, 0)).take(STEP).map(|(_, due)| due)
                    {
                        // A write that got there first removes the timer just as this delete would.
                        drop(queue.submit(cache, object.key_bytes(), Some(object.revision()), |_, _| Ok((None, ()))));
                    }
                }
                if queue.holds == 0 || queue.closed || queue.open.writes.len() > queued {
                    self.batch = queue.take_batch();
                }
                return !(queue.closed && self.batch.writes.is_empty());
            }
            // Under load, sleep through the first writes instead of being woken just to wait for more.
            let busy = Some(idle_since + MAX_LINGER).filter(|&until| self.concurrency > 1 && now < until);
            if queued == 0 && busy.is_none() {
                self.concurrency = 1;
            }
            queue.wake_at = self.concurrency;
            if let Some(at) = wake.into_iter().chain(busy).min() {
                shared.work.wait_until(&mut queue, at);
            } else {
                shared.work.wait(&mut queue);
            }
        }
    }

    /// When expiry or compaction next has work.
    fn next_chore(&self, now: Instant) -> Option<Instant> {
        let expiry = self
            .expiring
            .first_key_value()
            .map(|((at, _), _)| now + Duration::from_millis(at.saturating_sub(unix_millis())).min(MAX_EXPIRY_SLEEP));
        let compaction = (self.compact_to > self.shared.compacted()).then_some(now);
        let mark = self.marks.front().map(|(at, _)| *at);
        [expiry, compaction, mark].into_iter().flatten().min().map(|at| at.max(self.rest_until))
    }

    fn puts_off_storing(&self) -> bool {
        matches!(self.storing, Storing::Later)
    }

    /// Stores the writes that were put off, if that is due. Returns false if memory is left ahead of the disk.
    fn settle(&mut self) -> bool {
        let Storing::Due(ticket) = &self.storing else { return true };
        let writes = std::mem::take(&mut self.unstored);
        let outcome = if writes.is_empty() { Ok(()) } else { self.shared.backend.append(&writes) };
        ticket.resolve(outcome.clone(), &mut Wakers::default());
        outcome.is_ok()
    }

    fn commit(&mut self) {
        let mut wakers = Wakers::default();
        self.shared.commit_times.lock().begin();
        let outcome = if self.puts_off_storing() {
            self.unstored.extend_from_slice(&self.batch.writes);
            Ok(())
        } else {
            self.shared.backend.append(&self.batch.writes)
        };
        self.shared.commit_times.lock().end();
        // A restart would not help a full disk, and probes that failed would take away the reads too.
        let is_failing = !matches!(outcome, Ok(()) | Err(Error::DiskFull));
        self.shared.failing.store(is_failing, std::sync::atomic::Ordering::Relaxed);
        match outcome {
            Ok(()) => {
                self.publish(&mut wakers);
                self.pacer.hold_back(&mut wakers, self.shared.runtime.get());
                let mut queue = self.shared.queue.lock();
                queue.published();
                if !self.puts_off_storing() {
                    self.concurrency = self.batch.writes.len() + queue.open.writes.len();
                }
                drop(queue);
                self.batch.ticket.resolve(Ok(()), &mut wakers);
                self.shared.advanced.notify_waiters();
            }
            Err(error) => {
                tracing::error!(%error, "cannot commit to the store");
                self.abandon(&error, &mut wakers);
            }
        }
        self.batch.writes.clear();
        wakers.relay(self.shared.runtime.get());
    }

    fn publish(&mut self, wakers: &mut Wakers) {
        for Write { cache, change } in &self.batch.writes {
            let mut observers = cache.observers.lock();
            let mut state = cache.state.write();
            state.apply(change);
            cache.watchers.lock().deliver(change, state.indexed_field(), self.shared.options.backlog_bytes, wakers);
            self.shared.set_revision(change.revision);
            drop(state);
            observers.iter_mut().for_each(|observer| observer(change));

            if let Some(timer) = change.previous.as_ref().and_then(timer) {
                self.expiring.remove(&timer);
            }
            self.expiring.extend(change.object.iter().filter_map(|o| Some((timer(o)?, (cache.clone(), o.clone())))));
        }
    }

    /// Fails the batch and all that is queued behind it. Their revisions were never visible and are used again.
    fn abandon(&mut self, error: &Error, wakers: &mut Wakers) {
        let behind = self.shared.queue.lock().rewind(self.shared.revision());
        for batch in [&self.batch, &behind] {
            batch.ticket.resolve(Err(error.clone()), wakers);
        }
        self.rest_until = Instant::now() + RETRY_AFTER;
    }

    /// Schedules the compaction of everything up to the current revision.
    fn mark(&mut self) {
        let Some(retention) = self.shared.options.retention else { return };
        let Some(due) = Instant::now().checked_add(retention) else { return };
        let revision = self.shared.revision();
        match self.marks.back_mut() {
            Some((at, marked)) if *at >= due => *marked = revision,
            _ => self.marks.extend(due.checked_add(retention / MARKS_PER_RETENTION).map(|at| (at, revision))),
        }
    }

    /// Compacts at most `step` revisions of what is due.
    fn compact(&mut self, step: usize) {
        let now = Instant::now();
        while let Some((_, revision)) = self.marks.pop_front_if(|(at, _)| *at <= now) {
            self.compact_to = self.compact_to.max(revision);
        }
        self.compact_to = self.requested.iter().map(|(revision, _)| *revision).fold(self.compact_to, Revision::max);
        let through = self.compact_to.min(self.shared.compacted() + step as Revision);
        let mut outcome = Ok(());
        if through > self.shared.compacted() && now >= self.rest_until {
            outcome = self.forget_through(through);
        }
        if let Err(error) = &outcome {
            tracing::error!(%error, "cannot compact the store");
            self.rest_until = now + RETRY_AFTER;
        }
        let compacted = self.shared.compacted();
        for (_, ticket) in self.requested.extract_if(.., |(revision, _)| outcome.is_err() || *revision <= compacted) {
            ticket.resolve(outcome.clone(), &mut Wakers::default());
        }
    }

    fn forget_through(&self, revision: Revision) -> Result<()> {
        self.shared.backend.compact(revision)?;
        self.shared.forget_through(revision);
        Ok(())
    }
}

impl Drop for Writer {
    /// Leaves nobody waiting, whether the store was closed or an observer panicked.
    fn drop(&mut self) {
        let mut wakers = Wakers::default();
        let mut queue = self.shared.queue.lock();
        queue.closed = true;
        self.requested.append(&mut queue.compactions);
        for storing in [queue.storing.take(), self.storing.take()] {
            if let Storing::Due(ticket) = storing {
                ticket.resolve(Err(Error::Closed), &mut wakers);
            }
        }
        drop(queue);
        self.abandon(&Error::OutcomeUnknown("the store's writer has stopped".into()), &mut wakers);
        for (_, ticket) in &self.requested {
            ticket.resolve(Err(Error::Closed), &mut wakers);
        }
        self.shared.backend.close();
        self.shared.dismiss(&mut wakers);
    }
}

fn timer(object: &Object) -> Option<(u64, Revision)> {
    object.expiry().map(|at| (at, object.revision()))
}
