//! The table of APIServices. It learns of each change before that is acknowledged.
//!
//! Invariant: only a request for a back end's own API ever waits for it. All else is learnt by a task of its own.

mod availability;
mod learn;
mod remote;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Once};

pub use availability::set_availability;
use parking_lot::RwLock;
use pintle_api::apiregistration_v1::{APIService, APIServiceSpec};
use pintle_api::core_v1::Service;
use pintle_api::discovery_v1::EndpointSlice;
use pintle_api::{Typed, View};
use pintle_client::Identity;
use pintle_codec::protobuf::decode_resting;
use pintle_openapi::Contribution;
use pintle_openapi::discovery::{Origin, Registration};
use pintle_registry::Registry;
use pintle_store::{Change, Object};
pub use remote::Remote;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

/// The label of the APIServices that the server makes: `onstart` for a built-in group version, `true` for a custom one.
pub const MANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

/// No APIService takes these over: the server could not be managed, nor the mistake undone.
const RESERVED_GROUPS: [&str; 2] = ["", "apiregistration.k8s.io"];

#[derive(Clone)]
pub struct AggregationSettings {
    /// The front proxy's certificate, for which back ends believe the identity headers.
    pub identity: Option<Arc<Identity>>,
    pub rejects_redirects: bool,
}

pub struct Aggregator {
    registry: Arc<Registry>,
    settings: AggregationSettings,
    /// By name, which is the version and the group.
    entries: RwLock<BTreeMap<String, Entry>>,
    /// Spares the requests of a cluster without aggregated APIs the lock.
    has_remotes: AtomicBool,
    generation: Arc<AtomicU64>,
    following_services: Once,
}

struct Entry {
    spec: APIServiceSpec,
    /// Whether the server made it for a group version of its own.
    is_automatic: bool,
    /// With the task that watches over it.
    remote: Option<(Arc<Remote>, JoinSet<()>)>,
}

impl Aggregator {
    pub fn start(registry: Arc<Registry>, settings: AggregationSettings) -> Arc<Aggregator> {
        let aggregator = Arc::new(Aggregator {
            registry,
            settings,
            entries: RwLock::default(),
            has_remotes: false.into(),
            generation: Arc::default(),
            following_services: Once::new(),
        });
        let (table, runtime) = (Arc::downgrade(&aggregator), Handle::current());
        let apply = move |change: &Change| table.upgrade().into_iter().for_each(|table| table.apply(change, &runtime));
        aggregator.registry.objects::<APIService>().observe(apply);
        aggregator
    }

    fn apply(self: &Arc<Self>, change: &Change, runtime: &Handle) {
        let Some(name) = change.object.as_ref().or(change.previous.as_ref()).map(Object::name) else { return };
        let tree = change.object.as_ref().and_then(|it| decode_resting(APIService::schema(), it.value(), None).ok());
        let managed = change.object.as_ref().and_then(|it| it.label(MANAGED));
        // Those of custom resources all rank alike, and come and go too often to start the documents afresh.
        let service =
            tree.map(APIService::from_tree).filter(|it| it.spec().service().is_some() || managed != Some("true"));
        let mut entries = self.entries.write();
        let (old, is_automatic) = (entries.remove(name), managed.is_some());
        let is_same =
            old.as_ref().map(|it| (&it.spec, it.is_automatic)) == service.as_ref().map(|it| (it.spec(), is_automatic));
        if let Some(service) = service {
            let entry = old.filter(|_| is_same).unwrap_or_else(|| {
                let is_remote =
                    service.spec().service().is_some() && !RESERVED_GROUPS.contains(&service.spec().group());
                let remote = is_remote.then(|| self.monitor(&service, runtime));
                Entry { spec: service.spec().clone(), is_automatic, remote }
            });
            entry.remote.iter().for_each(|(remote, _)| remote.note_status(&service));
            entries.insert(name.to_owned(), entry);
        }
        if !is_same {
            self.has_remotes.store(entries.values().any(|entry| entry.remote.is_some()), Ordering::Release);
            self.generation.fetch_add(1, Ordering::Release);
        }
    }

    fn monitor(self: &Arc<Self>, service: &APIService, runtime: &Handle) -> (Arc<Remote>, JoinSet<()>) {
        let remote = Remote::new(service, self.registry.clone(), self.settings.clone(), self.generation.clone());
        let (table, watched, mut task) = (Arc::downgrade(self), remote.clone(), JoinSet::new());
        let work = async move {
            table.upgrade().into_iter().for_each(|table| table.follow_services());
            tokio::join!(watched.keep_availability(), watched.keep_openapi());
        };
        task.spawn_on(work, runtime);
        (remote, task)
    }

    /// From the first aggregated API on, a change to its Service or endpoints has it checked again.
    fn follow_services(self: &Arc<Self>) {
        let observer = |service_of: fn(&Object) -> Option<&str>| {
            let table = Arc::downgrade(self);
            move |change: &Change| {
                let Some(table) = table.upgrade() else { return };
                for object in change.object.iter().chain(&change.previous) {
                    let changed = service_of(object).map(|name| (object.namespace(), name));
                    table.remotes().iter().filter(|it| Some(it.service()) == changed).for_each(|it| it.check_soon());
                }
            }
        };
        self.following_services.call_once(|| {
            self.registry.objects::<Service>().observe(observer(|service| Some(service.name())));
            self.registry.objects::<EndpointSlice>().observe(observer(|it| it.label("kubernetes.io/service-name")));
        });
    }

    fn remotes(&self) -> Vec<Arc<Remote>> {
        self.entries.read().values().filter_map(|entry| Some(entry.remote.as_ref()?.0.clone())).collect()
    }

    /// The back end for a path under `/apis/GROUP/VERSION`, if it is not this server.
    pub fn find(&self, path: &str) -> Option<Arc<Remote>> {
        if !self.has_remotes.load(Ordering::Acquire) {
            return None;
        }
        let mut steps = path.trim_start_matches('/').strip_prefix("apis/")?.split('/');
        let (group, version) = (steps.next()?, steps.next()?);
        let entries = self.entries.read();
        let entry = entries.get(&[version, group].join(".")).filter(|entry| entry.spec.version() == version)?;
        Some(entry.remote.as_ref()?.0.clone())
    }

    /// Changes whenever the answer of any method below does.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn registrations(&self) -> Vec<Registration> {
        let registration = |Entry { spec, is_automatic, remote }: &Entry| Registration {
            group: spec.group().into(),
            version: spec.version().into(),
            priorities: (spec.group_priority_minimum(), spec.version_priority()),
            origin: match remote {
                Some((remote, _)) => Origin::Remote(remote.resources()),
                None if *is_automatic => Origin::Own,
                None => Origin::Claimed,
            },
        };
        self.entries.read().values().map(registration).collect()
    }

    pub fn openapi_v2(&self) -> Vec<Contribution> {
        self.remotes().iter().filter_map(|remote| remote.openapi_v2()).collect()
    }

    /// The paths and hashes for the index.
    pub fn openapi_v3(&self) -> Vec<(String, String)> {
        self.remotes().iter().filter_map(|remote| remote.openapi_v3()).collect()
    }
}
