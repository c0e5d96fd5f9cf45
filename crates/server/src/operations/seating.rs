//! How many requests run at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http::HeaderValue;
use parking_lot::Mutex;
use pintle_api::flowcontrol_v1::{FlowSchema, PriorityLevelConfiguration};
use pintle_auth::user::MASTERS;
use pintle_flow::{FlowControl, Seat};
use pintle_metrics::Page;
use pintle_registry::Registry;
use pintle_store::{Change, Collection, Query, Scope};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::pipeline::Exchange;
use crate::target::Target;

/// Upstream charges a seat for each 100 KB of a list. Here a list is sent as it rests, which costs far less.
const BYTES_PER_SEAT: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Concurrency {
    PriorityAndFairness {
        seats: u32,
    },
    /// 0 is no limit.
    MaxInFlight {
        reads: u32,
        writes: u32,
    },
}

pub(super) enum Seating {
    Fair {
        control: Arc<FlowControl>,
        /// How often the configuration has changed, and how many of those changes `control` has.
        changes: Arc<AtomicU64>,
        applied: AtomicU64,
        configuring: Mutex<()>,
    },
    /// For reads, and for writes.
    Counted([Option<Arc<Semaphore>>; 2]),
}

/// A request's right to run.
#[derive(Default)]
pub(super) struct Place {
    _seat: Option<Seat>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Seating {
    pub fn new(concurrency: Concurrency, registry: &Registry) -> Seating {
        match concurrency {
            Concurrency::MaxInFlight { reads, writes } => {
                Seating::Counted([reads, writes].map(|most| (most > 0).then(|| Semaphore::new(most as usize).into())))
            }
            Concurrency::PriorityAndFairness { seats } => {
                let changes = Arc::new(AtomicU64::new(1));
                let observer = |count: Arc<AtomicU64>| move |_: &Change| _ = count.fetch_add(1, Ordering::Release);
                registry.objects::<FlowSchema>().observe(observer(changes.clone()));
                registry.objects::<PriorityLevelConfiguration>().observe(observer(changes.clone()));
                Seating::Fair {
                    control: FlowControl::new(seats),
                    changes,
                    applied: 0.into(),
                    configuring: Mutex::new(()),
                }
            }
        }
    }

    /// Nothing, if the request is turned away. Either way `uids` says how it was classified.
    pub async fn admit(
        &self,
        registry: &Registry,
        exchange: &Exchange<'_>,
        patience: Duration,
        uids: &mut Option<[HeaderValue; 2]>,
    ) -> Option<Place> {
        let target = exchange.target;
        match self {
            _ if target.is_long_running() && target.verb != "watch" => Some(Place::default()),
            Seating::Counted(limits) => {
                let limit = limits[usize::from(target.is_mutating())].clone().filter(|_| target.verb != "watch");
                match limit.map(Semaphore::try_acquire_owned).transpose() {
                    Ok(_permit) => Some(Place { _permit, _seat: None }),
                    Err(_) => exchange.user.in_group(MASTERS).then(Place::default),
                }
            }
            Seating::Fair { control, changes, applied, configuring } => {
                // The next request takes up a change, and so it holds from the moment that its author is answered.
                let wanted = changes.load(Ordering::Acquire);
                if applied.load(Ordering::Acquire) < wanted {
                    let _alone = configuring.lock();
                    if applied.load(Ordering::Acquire) < wanted {
                        control.configure(registry.objects().list(""), &registry.objects().list(""));
                        applied.store(wanted, Ordering::Release);
                    }
                }
                let attributes = target.attributes(exchange.user);
                // There are none only while the mandatory objects are being put back.
                let Some(class) = control.classify(&attributes) else { return Some(Place::default()) };
                let seat = control.admit(&class, width(registry, target), patience).await;
                *uids = Some(class.uids);
                seat.map(|seat| Place { _seat: Some(seat), _permit: None })
            }
        }
    }

    pub fn report(&self, page: &mut Page) {
        if let Seating::Fair { control, .. } = self {
            control.report(page);
        }
    }
}

/// A list's seats follow the bytes that it may have to go through. All else takes one.
fn width(registry: &Registry, target: &Target) -> u32 {
    let (Some(path), Some(Ok(options)), "list") = (&target.resource, &target.list, target.verb) else { return 1 };
    let is_indexed = options.fields.exact("spec.nodeName").is_some_and(|node| !node.is_empty());
    if is_indexed || options.fields.exact("metadata.name").is_some() {
        return 1;
    }
    let Some(handle) = registry.find(path.group, path.version, path.resource) else { return 1 };
    let (count, size) = census(&handle.objects, path.namespace);
    let limit = options.limit.filter(|_| options.resource_version != "0").unwrap_or(count);
    (count.min(limit) * size).div_ceil(BYTES_PER_SEAT).try_into().unwrap_or(u32::MAX)
}

/// How many objects there are, and the mean size of the first few.
pub(super) fn census(objects: &Collection, namespace: &str) -> (usize, usize) {
    let page = objects.list(&Query { limit: Some(8), ..Scope::namespace(namespace).into() });
    let bytes: usize = page.objects.iter().map(|object| object.value().len()).sum();
    (page.objects.len() + page.remaining.unwrap_or(0), bytes / page.objects.len().max(1))
}
