//! The table of definitions. It learns of each change before that is acknowledged, so a resource can be used from
//! the moment that anybody can see it established.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use pintle_custom::definition::{compare_versions, has_condition};
use pintle_custom::{Definition, Summary};
use pintle_schema::{GROUP_VERSIONS, Resource, Verb};
use pintle_store::{Change, Collection, Store};
use pintle_value::Str;
use tokio::sync::Notify;

use super::member::{Family, Member};
use crate::Handle;

const WHILE_TERMINATING: &[Verb] = &[Verb::Delete, Verb::DeleteCollection, Verb::Get, Verb::List, Verb::Watch];

#[derive(Default)]
pub struct Definitions {
    /// By name, which is the plural and the group.
    entries: RwLock<BTreeMap<Str, Entry>>,
    /// Absent from a change until somebody asks.
    published: Mutex<Option<Arc<Published>>>,
    /// Likewise.
    resources: Mutex<Option<Arc<[&'static Resource]>>>,
    deletion_progress: Notify,
}

struct Entry {
    summary: Summary,
    /// Absent until the names have been accepted.
    served: Option<Arc<Served>>,
}

struct Served {
    family: Arc<Family>,
    /// One for each version.
    handles: OnceLock<Vec<Arc<Handle>>>,
}

/// The established definitions at one moment, as discovery and OpenAPI show them.
pub struct Published {
    /// Each with whether it is terminating.
    all: Vec<(Arc<Definition>, bool)>,
    /// The places in `all` of those that serve something in a group version.
    by_api_version: BTreeMap<&'static str, Vec<usize>>,
}

/// A definition cannot add to a built-in group version, nor take one over.
fn is_built_in(resource: &Resource) -> bool {
    GROUP_VERSIONS.iter().any(|it| it.api_version == resource.kind.api_version)
}

fn served_resources(definition: &Definition) -> impl Iterator<Item = &'static Resource> {
    definition.versions.iter().filter(|it| it.spec.served() && !is_built_in(it.resource)).map(|it| it.resource)
}

impl Definitions {
    pub(crate) fn follow(self: &Arc<Self>, definitions: &Collection) {
        let table = Arc::downgrade(self);
        definitions.observe(move |change| table.upgrade().into_iter().for_each(|table| table.apply(change)));
    }

    fn apply(&self, change: &Change) {
        let Some(name) = change.object.as_ref().or(change.previous.as_ref()).map(|object| object.name()) else {
            return;
        };
        let stored = change.object.as_ref().and_then(|object| {
            let summary = Definition::summarize(object.value());
            let summary = summary.inspect_err(|why| tracing::error!("cannot read the definition {name:?}: {why}"));
            Some((summary.ok()?, object.bytes()))
        });
        let mut entries = self.entries.write();
        *self.resources.lock() = None;
        let old = entries.remove(name);
        let (before, old_served) = (old.as_ref().and_then(Entry::face), old.and_then(|old| old.served));
        let new = stored.map(|(summary, resting)| {
            let kept = old_served.clone().filter(|old| old.family.definition.carries_over(&summary, &resting));
            let served = kept.or_else(|| {
                let family = Family::new(Definition::new(&summary, resting)?);
                Some(Arc::new(Served { family, handles: OnceLock::new() }))
            });
            Entry { summary, served }
        });
        let served = new.as_ref().and_then(|new| new.served.as_ref());
        let is_deleted = new.as_ref().is_none_or(|new| new.summary.metadata().deletion_timestamp().is_some());
        for served in served.into_iter().chain(&old_served).filter(|_| is_deleted) {
            served.family.terminate();
            self.note_deletion_progress();
        }
        if let Some(old) = old_served.filter(|old| served.is_none_or(|served| !Arc::ptr_eq(served, old))) {
            old.family.retire(change.revision);
        }
        if new.as_ref().and_then(Entry::face) != before {
            *self.published.lock() = None;
        }
        entries.extend(new.map(|new| (name.into(), new)));
    }

    pub(crate) fn find(&self, group: &str, version: &str, plural: &str, store: &Store) -> Option<Arc<Handle>> {
        let served = self.entries.read().get([plural, group].join(".").as_str())?.served.clone()?;
        let is_it = |it: &&Resource| (it.group, it.version) == (group, version);
        let resource = served_resources(&served.family.definition).find(is_it)?;
        served.handles(store).iter().find(|handle| std::ptr::eq(handle.resource, resource)).cloned()
    }

    pub(crate) fn storage_handle(&self, name: &str, store: &Store) -> Option<Arc<Handle>> {
        let served = self.entries.read().get(name)?.served.clone()?;
        served.handles(store).get(served.family.definition.storage_version()).cloned()
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = &'static Resource> + use<> {
        let entries = self.entries.read();
        let served = entries.values().filter_map(|entry| entry.served.as_ref());
        let list = || served.flat_map(|served| served_resources(&served.family.definition)).collect();
        let all = self.resources.lock().get_or_insert_with(list).clone();
        (0..all.len()).map(move |at| all[at])
    }

    pub fn summary(&self, name: &str) -> Option<Summary> {
        self.entries.read().get(name).map(|entry| entry.summary.clone())
    }

    /// Of every definition, whatever its state.
    pub fn summaries(&self) -> Vec<Summary> {
        self.entries.read().values().map(|entry| entry.summary.clone()).collect()
    }

    /// The same one, for as long as nothing in it has changed.
    pub fn published(&self) -> Arc<Published> {
        let entries = self.entries.read();
        let snapshot = || {
            let established = entries.values().filter(|entry| entry.face().is_some());
            let families = established.filter_map(|entry| Some(&entry.served.as_ref()?.family));
            Arc::new(Published::new(families.map(|it| (it.definition.clone(), it.is_terminating())).collect()))
        };
        self.published.lock().get_or_insert_with(snapshot).clone()
    }

    /// Waits until a definition has been deleted, or an object of a deleted one has gone.
    pub async fn deletion_progress(&self) {
        self.deletion_progress.notified().await;
    }

    pub(super) fn note_deletion_progress(&self) {
        self.deletion_progress.notify_one();
    }
}

impl Entry {
    /// Stands for all that is published of it.
    fn face(&self) -> Option<(String, bool)> {
        let family = &self.served.as_ref().filter(|_| has_condition(&self.summary, "Established"))?.family;
        Some((family.definition.identity(), family.is_terminating()))
    }
}

impl Served {
    fn handles(&self, store: &Store) -> &[Arc<Handle>] {
        self.handles.get_or_init(|| {
            let spec = self.family.definition.summary.spec();
            let objects = store.collection(&format!("{}/{}", spec.group(), spec.names().plural()));
            let handle = |at| Arc::new(Handle::of_custom(Member::new(self.family.clone(), at), objects.clone()));
            (0..spec.versions().len()).map(handle).collect()
        })
    }
}

impl Published {
    fn new(all: Vec<(Arc<Definition>, bool)>) -> Published {
        let mut by_api_version = BTreeMap::<_, Vec<_>>::new();
        for (place, (definition, _)) in all.iter().enumerate() {
            served_resources(definition)
                .for_each(|it| by_api_version.entry(it.kind.api_version).or_default().push(place));
        }
        Published { all, by_api_version }
    }

    pub fn api_versions(&self) -> impl Iterator<Item = &'static str> {
        self.by_api_version.keys().copied()
    }

    /// Each resource with its verbs: by group, then from the best version down, then by name.
    pub fn offers(&self) -> impl Iterator<Item = (&'static Resource, &'static [Verb])> {
        let offers = self.all.iter().flat_map(|(definition, is_terminating)| {
            served_resources(definition).map(|it| (it, if *is_terminating { WHILE_TERMINATING } else { it.verbs }))
        });
        let mut offers: Vec<_> = offers.collect();
        offers.sort_by(|(left, _), (right, _)| {
            left.group
                .cmp(right.group)
                .then(compare_versions(left.version, right.version))
                .then(left.name.cmp(right.name))
        });
        offers.into_iter()
    }

    /// Those that serve something.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.all.iter().map(|(definition, _)| &**definition).filter(|it| served_resources(it).next().is_some())
    }

    pub fn definitions_in(&self, api_version: &str) -> impl Iterator<Item = &Definition> + use<'_> {
        self.by_api_version.get(api_version).into_iter().flatten().map(|&place| &*self.all[place].0)
    }
}
