//! Garbage collection by owner reference: in the background, in the foreground, or not at all for orphans.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use pintle_api::meta_v1::{ObjectMeta, OwnerReference};
use pintle_codec::protobuf::{Projection, decode_resting, metadata_only};
use pintle_kinds::shared::meta::{FOREGROUND_DELETION, ORPHAN};
use pintle_registry::options::{DeleteOptions, Policy};
use pintle_registry::{Handle, Result};
use pintle_schema::structs::meta_v1::PARTIAL_OBJECT_METADATA;
use pintle_store::{Change, Object};
use pintle_value::Str;

use super::{Housekeeping, Queue};
use crate::ensure::unless_raced;

/// An object by its collection, namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item(Arc<str>, Str, Str);

/// Kept by UID, for as long as something refers to it or it waits for that to end.
#[derive(Default)]
struct Owner {
    /// Each with whether it blocks the owner's deletion.
    dependents: BTreeMap<Item, bool>,
    /// Where it is, once it has been deleted and waits for the collector.
    waiting: Option<Item>,
    /// This outlasts its kind, which may be a custom one.
    is_gone: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub due: Queue<Item>,
    owners: Mutex<HashMap<Str, Owner>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Present,
    /// It waits for its dependents to be deleted.
    Waiting,
    Absent,
}

/// The part of an object's metadata that says when it goes.
pub(super) fn lifecycle(object: &Object) -> ObjectMeta {
    const PATHS: [&str; 4] =
        ["metadata.uid", "metadata.ownerReferences", "metadata.finalizers", "metadata.deletionTimestamp"];
    static READS: LazyLock<Option<Projection>> =
        LazyLock::new(|| Projection::new(&PARTIAL_OBJECT_METADATA, PATHS).ok());
    let tree = decode_resting(&PARTIAL_OBJECT_METADATA, metadata_only(object.value()), READS.as_ref());
    ObjectMeta::within(&tree.unwrap_or_default()).clone()
}

fn has_finalizer(metadata: &ObjectMeta, finalizer: &str) -> bool {
    metadata.finalizers().iter().any(|name| name == finalizer)
}

pub(super) fn waits_for(metadata: &ObjectMeta, finalizer: &str) -> bool {
    metadata.deletion_timestamp().is_some() && has_finalizer(metadata, finalizer)
}

impl State {
    pub fn note(&self, collection: &Arc<str>, subject: &Object, change: &Change) {
        let [old, new] = [&change.previous, &change.object].map(|version| version.as_ref().map(lifecycle));
        if old == new {
            return;
        }
        let item = Item(collection.clone(), subject.namespace().into(), subject.name().into());
        let mut owners = self.owners.lock();
        for reference in old.iter().flat_map(|old| old.owner_references()) {
            let Some(owner) = owners.get_mut(reference.uid()) else { continue };
            owner.dependents.remove(&item);
            match &owner.waiting {
                Some(waiting) => self.due.add(waiting.clone()),
                None if owner.dependents.is_empty() => drop(owners.remove(reference.uid())),
                None => {}
            }
        }
        for reference in new.iter().flat_map(|new| new.owner_references()) {
            let blocks = reference.block_owner_deletion() == Some(true);
            *owners.entry(reference.uid().into()).or_default().dependents.entry(item.clone()).or_default() |= blocks;
            self.due.add(item.clone());
        }
        let Some(uid) = new.as_ref().or(old.as_ref()).map(|it| it.uid()) else { return };
        let waits = new.as_ref().is_some_and(|new| waits_for(new, ORPHAN) || waits_for(new, FOREGROUND_DELETION));
        if waits {
            owners.entry(uid.into()).or_default();
            self.due.add(item.clone());
        }
        let Some(own) = owners.get_mut(uid) else { return };
        (own.waiting, own.is_gone) = (waits.then_some(item), new.is_none());
        if waits || own.is_gone {
            own.dependents.keys().for_each(|dependent| self.due.add(dependent.clone()));
        }
        if !waits && own.dependents.is_empty() {
            owners.remove(uid);
        }
    }

    fn of_owner<T: Default>(&self, uid: &str, read: impl FnOnce(&Owner) -> T) -> T {
        self.owners.lock().get(uid).map(read).unwrap_or_default()
    }
}

impl Housekeeping {
    pub(super) async fn collect(&self, item: Item) -> Result<()> {
        self.registry.store.catch_up().await.map_err(pintle_value::ApiError::internal)?;
        let Some((handle, object)) = self.find(&item) else { return Ok(()) };
        let metadata = lifecycle(&object);
        let uid = metadata.uid();
        let finalizer = if waits_for(&metadata, ORPHAN) {
            let dependents: Vec<_> = self.collector.of_owner(uid, |it| it.dependents.keys().cloned().collect());
            for batch in dependents.chunks(64) {
                try_join_all(batch.iter().map(|dependent| self.disown(dependent, uid)).collect::<Vec<_>>()).await?;
            }
            ORPHAN
        } else if waits_for(&metadata, FOREGROUND_DELETION) {
            if self.collector.of_owner(uid, |it| it.dependents.values().any(|blocks| *blocks)) {
                return Ok(());
            }
            FOREGROUND_DELETION
        } else if metadata.deletion_timestamp().is_none() {
            return self.judge_dependent(&handle, &object, &metadata).await;
        } else {
            return Ok(());
        };
        self.amend(&handle, &object, |stored| stored.retain_finalizers(|name| name != finalizer)).await
    }

    async fn disown(&self, dependent: &Item, owner: &str) -> Result<()> {
        let Some((handle, object)) = self.find(dependent) else { return Ok(()) };
        unless_raced(self.amend(&handle, &object, |it| it.retain_owner_references(|it| it.uid() != owner)).await)
    }

    async fn judge_dependent(&self, handle: &Arc<Handle>, object: &Object, metadata: &ObjectMeta) -> Result<()> {
        let references = metadata.owner_references().iter();
        let standings: Vec<_> = references.map(|it| (it.uid(), self.standing(it, object.namespace()))).collect();
        let any = |wanted| standings.iter().any(|(_, standing)| *standing == wanted);
        if !any(Standing::Absent) && !any(Standing::Waiting) {
            return Ok(());
        }
        if any(Standing::Present) {
            let going = standings.iter().filter(|(_, standing)| *standing != Standing::Present);
            let going: HashSet<_> = going.map(|(uid, _)| *uid).collect();
            let stays = |it: &OwnerReference| !going.contains(it.uid());
            return self.amend(handle, object, |stored| stored.retain_owner_references(stays)).await;
        }
        let dependents: Vec<_> = self.collector.of_owner(metadata.uid(), |it| it.dependents.keys().cloned().collect());
        let passes_on = any(Standing::Waiting) && !dependents.is_empty();
        // Its own dependent may be the owner that waits for it, and then neither would ever go.
        let mut found = dependents.iter().filter_map(|dependent| self.find(dependent));
        if passes_on
            && metadata.owner_references().iter().any(|it| it.block_owner_deletion() == Some(true))
            && found.any(|(_, dependent)| waits_for(&lifecycle(&dependent), FOREGROUND_DELETION))
        {
            let unblock = |it: &mut OwnerReference| it.set_block_owner_deletion(false);
            return self
                .amend(handle, object, |stored| stored.owner_references_mut().iter_mut().for_each(unblock))
                .await;
        }
        let policy = match () {
            _ if passes_on => Policy::Foreground,
            _ if has_finalizer(metadata, ORPHAN) => Policy::Orphan,
            _ if has_finalizer(metadata, FOREGROUND_DELETION) => Policy::Foreground,
            _ => Policy::Background,
        };
        let resource_version = Some(object.revision().to_string());
        let options = DeleteOptions { policy: Some(policy), resource_version, ..DeleteOptions::default() };
        self.registry.delete_all(handle, std::slice::from_ref(object), &options).await
    }

    /// An owner that cannot be looked for counts as present.
    fn standing(&self, reference: &OwnerReference, namespace: &str) -> Standing {
        let Some(handle) = self.registry.handle_of_kind(reference.api_version(), reference.kind()) else {
            let is_gone = self.collector.of_owner(reference.uid(), |owner| owner.is_gone);
            return if is_gone { Standing::Absent } else { Standing::Present };
        };
        let namespace = match handle.resource.namespaced {
            true if namespace.is_empty() => return Standing::Present,
            true => namespace,
            false => "",
        };
        match handle.objects.get(namespace, reference.name()).as_ref().map(lifecycle) {
            Some(owner) if owner.uid() != reference.uid() => Standing::Absent,
            Some(owner) if waits_for(&owner, FOREGROUND_DELETION) => Standing::Waiting,
            None if handle.objects.check_readable(namespace, reference.name()).is_ok() => Standing::Absent,
            _ => Standing::Present,
        }
    }

    fn find(&self, Item(collection, namespace, name): &Item) -> Option<(Arc<Handle>, Object)> {
        let handle = self.registry.handle_of_collection(collection)?;
        handle.objects.get(namespace, name).map(|object| (handle, object))
    }

    /// Changes an object's metadata, unless that is no longer the version that was judged.
    pub(super) async fn amend(
        &self,
        handle: &Arc<Handle>,
        object: &Object,
        change: impl Fn(&mut ObjectMeta) + Sync,
    ) -> Result<()> {
        let change = |metadata: &mut ObjectMeta| {
            metadata.set_resource_version(&object.revision().to_string());
            change(metadata);
        };
        self.registry.update_metadata(handle, object, change).await
    }
}
