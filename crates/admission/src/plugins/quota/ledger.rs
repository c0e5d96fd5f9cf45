//! Adds charges to the status of quotas, before the writes that they pay for.
//!
//! One request at a time keeps a namespace's books, and enters the charges of all that are waiting, so they share one
//! write of each quota. That write is conditional, which guards against the quota controller and other servers.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use pintle_api::core_v1::ResourceQuota;
use pintle_kinds::shared::lookup::by_key;
use pintle_value::{ApiError, Quantity, Reason, Str};
use tokio::sync::oneshot;

use super::usage::Usage;
use crate::{Cluster, Result, Verdict, require};

/// What one request adds to each quota, by the quota's name.
pub struct Bill {
    pub charges: BTreeMap<Str, Usage>,
    /// False for what has already happened, and only needs recording.
    pub refusable: bool,
}

impl Bill {
    /// Enters the charges in those of `quotas` that they are for: all of them, or none.
    pub fn enter(&self, quotas: &mut BTreeMap<Str, ResourceQuota>) -> Verdict {
        for (name, charge) in self.charges.iter().filter(|_| self.refusable) {
            quotas.get(name).map_or(Ok(()), |quota| check_room(quota, charge))?;
        }
        for (name, charge) in &self.charges {
            let Some(status) = quotas.get_mut(name).map(ResourceQuota::status_mut) else { continue };
            for (resource, amount) in charge {
                status.insert_used(resource, status.used().get(resource).unwrap_or_default() + *amount);
            }
        }
        Ok(())
    }
}

fn check_room(quota: &ResourceQuota, charge: &Usage) -> Verdict {
    let status = quota.status();
    let figures = charge.iter().filter_map(|(name, amount)| {
        Some((name, [*amount, status.used().get(name).unwrap_or_default(), status.hard().get(name)?]))
    });
    let exceeded: Vec<(_, [Quantity; 3])> =
        figures.filter(|(_, [amount, used, hard])| *used + *amount > *hard).collect();
    require(exceeded.is_empty(), || {
        let [requested, used, hard] = [0, 1, 2].map(|column| {
            exceeded.iter().map(|(name, figures)| format!("{name}={}", figures[column])).collect::<Vec<_>>().join(",")
        });
        format!("exceeded quota: {}, requested: {requested}, used: {used}, limited: {hard}", quota.metadata().name())
    })
}

struct Waiting {
    bill: Bill,
    answer: oneshot::Sender<Result<Verdict>>,
}

#[derive(Default)]
struct Desk {
    queue: Mutex<Vec<Waiting>>,
    books: tokio::sync::Mutex<()>,
}

/// A desk for each namespace with a charge under way.
#[derive(Default)]
pub struct Ledger(Mutex<HashMap<Str, Arc<Desk>>>);

impl Ledger {
    /// Returns once the charge is durable. The outer error is that of a failed write.
    pub async fn charge(&self, cluster: &dyn Cluster, namespace: &str, bill: Bill) -> Result<Verdict> {
        let desk = self.0.lock().entry(namespace.into()).or_default().clone();
        let (answer, mut answered) = oneshot::channel();
        desk.queue.lock().push(Waiting { bill, answer });
        let outcome = tokio::select! {
            biased;
            outcome = &mut answered => outcome,
            books = desk.books.lock() => {
                let batch = std::mem::take(&mut *desk.queue.lock());
                settle(cluster, namespace, batch).await;
                drop(books);
                answered.await
            }
        };
        let mut desks = self.0.lock();
        drop(desk);
        if desks.get(namespace).is_some_and(|desk| Arc::strong_count(desk) == 1) {
            desks.remove(namespace);
        }
        outcome.unwrap_or_else(|_| Err(ApiError::internal("resource quota evaluation was interrupted")))
    }
}

async fn settle(cluster: &dyn Cluster, namespace: &str, mut batch: Vec<Waiting>) {
    while !batch.is_empty() {
        let mut stored = BTreeMap::new();
        for name in batch.iter().flat_map(|waiting| waiting.bill.charges.keys()) {
            if !stored.contains_key(name) {
                stored.extend(cluster.get::<ResourceQuota>(namespace, name).map(|quota| (name.clone(), quota)));
            }
        }
        let (mut quotas, mut entered) = (stored.clone(), Vec::new());
        for waiting in batch.drain(..) {
            match waiting.bill.enter(&mut quotas) {
                Ok(()) => entered.push(waiting),
                refusal => drop(waiting.answer.send(Ok(refusal))),
            }
        }
        let changed =
            quotas.iter().filter(|(name, quota)| stored.get(*name).is_some_and(|it| it.status() != quota.status()));
        let writes = changed.map(async |(name, quota)| Some((name, cluster.record_usage(quota).await.err()?)));
        let failures = by_key(join_all(writes.collect::<Vec<_>>()).await.into_iter().flatten());
        // What another writer got to first is tried again, on that quota alone.
        for mut waiting in entered {
            waiting.bill.charges.retain(|name, _| failures.contains_key(name));
            let mut errors = waiting.bill.charges.keys().filter_map(|name| failures.get(name));
            match errors.find(|error| !matches!(error.reason, Reason::Conflict | Reason::NotFound)) {
                Some(error) => drop(waiting.answer.send(Err(error.clone()))),
                None if waiting.bill.charges.is_empty() => drop(waiting.answer.send(Ok(Ok(())))),
                None => batch.push(waiting),
            }
        }
    }
}
