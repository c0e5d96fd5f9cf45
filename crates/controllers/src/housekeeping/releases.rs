//! Deleted objects that wait for a controller or a kubelet, and that nothing uses: claims, volumes, and pods whose
//! node does not exist. Without this, their namespaces would never go.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use pintle_api::Typed;
use pintle_api::core_v1::{Node, PersistentVolume, PersistentVolumeClaim, Pod};
use pintle_registry::Result;
use pintle_registry::options::DeleteOptions;
use pintle_store::{Change, Object};
use pintle_value::Str;

use super::collector::{lifecycle, waits_for};
use super::{Housekeeping, Queue};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deleted {
    Pod(Str, Str),
    Claim(Str, Str),
    Volume(Str),
}

#[derive(Default)]
pub(super) struct State {
    pub due: Queue<Deleted>,
    waiting: Mutex<BTreeSet<Deleted>>,
}

impl State {
    pub fn note(&self, collection: &str, subject: &Object, change: &Change) {
        let (namespace, name) = (|| subject.namespace().into(), || subject.name().into());
        let item = match collection {
            "pods" => Some(Deleted::Pod(namespace(), name())),
            "persistentvolumeclaims" => Some(Deleted::Claim(namespace(), name())),
            "persistentvolumes" => Some(Deleted::Volume(name())),
            "minions" => None,
            _ => return,
        };
        let mut waiting = self.waiting.lock();
        if change.object.is_none() {
            item.inspect(|item| _ = waiting.remove(item));
            may_be_freed(&waiting, collection, subject.namespace()).for_each(|other| self.due.add(other.clone()));
        } else if let Some(item) = item.filter(|_| lifecycle(subject).deletion_timestamp().is_some()) {
            waiting.insert(item.clone());
            self.due.add(item);
        }
    }
}

/// Those that may have been waiting for an object that has gone. It looks at no others, as every pod may be waiting.
fn may_be_freed<'a>(
    waiting: &'a BTreeSet<Deleted>,
    collection: &str,
    namespace: &str,
) -> impl Iterator<Item = &'a Deleted> {
    let first = match collection {
        "minions" => Some(Deleted::Pod(Str::default(), Str::default())),
        "pods" => Some(Deleted::Claim(namespace.into(), Str::default())),
        "persistentvolumeclaims" => Some(Deleted::Volume(Str::default())),
        _ => None,
    };
    first.into_iter().flat_map(|first| {
        waiting.range(first.clone()..).take_while(move |other| match (&first, other) {
            (Deleted::Claim(own, _), Deleted::Claim(namespace, _)) => own == namespace,
            (Deleted::Pod(..), Deleted::Pod(..)) | (Deleted::Volume(_), Deleted::Volume(_)) => true,
            _ => false,
        })
    })
}

impl Housekeeping {
    pub(super) async fn release(&self, deleted: Deleted) -> Result<()> {
        let (pods, claims) = (self.registry.objects::<Pod>(), self.registry.objects::<PersistentVolumeClaim>());
        match &deleted {
            Deleted::Pod(namespace, name) => {
                let is_stranded = |pod: &Pod| {
                    pod.metadata().deletion_grace_period_seconds().is_some_and(|seconds| seconds > 0)
                        && self.registry.objects::<Node>().get("", pod.spec().node_name()).is_none()
                };
                let Some(pod) = pods.get(namespace, name).filter(is_stranded) else { return Ok(()) };
                let uid = Some(pod.metadata().uid().to_owned());
                pods.delete(namespace, name, &DeleteOptions { grace_period: Some(0), uid, ..Default::default() }).await
            }
            Deleted::Claim(namespace, name) => {
                let is_used = pods.list(namespace).iter().filter(|pod| !pod.spec().node_name().is_empty()).any(|pod| {
                    pod.spec().volumes().iter().any(|volume| match volume.persistent_volume_claim() {
                        Some(claim) => claim.claim_name() == name,
                        None => {
                            volume.ephemeral().is_some()
                                && format!("{}-{}", pod.metadata().name(), volume.name()) == *name
                        }
                    })
                });
                self.unprotect::<PersistentVolumeClaim>(namespace, name, "kubernetes.io/pvc-protection", is_used).await
            }
            Deleted::Volume(name) => {
                let volume = self.registry.objects::<PersistentVolume>().get("", name);
                let claim =
                    volume.as_ref().filter(|it| it.status().phase() == "Bound").and_then(|it| it.spec().claim_ref());
                let is_used = claim.is_some_and(|claim| claims.get(claim.namespace(), claim.name()).is_some());
                self.unprotect::<PersistentVolume>("", name, "kubernetes.io/pv-protection", is_used).await
            }
        }
    }

    async fn unprotect<T: Typed>(&self, namespace: &str, name: &str, finalizer: &str, is_used: bool) -> Result<()> {
        let Some(handle) = self.registry.handle_of(T::schema()).filter(|_| !is_used) else { return Ok(()) };
        match handle.objects.get(namespace, name).filter(|object| waits_for(&lifecycle(object), finalizer)) {
            Some(object) => self.amend(handle, &object, |it| it.retain_finalizers(|name| name != finalizer)).await,
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_frees_pods_a_pod_its_namespaces_claims_and_a_claim_volumes() {
        let pods = ["a", "b"].map(|namespace| Deleted::Pod(namespace.into(), "p".into()));
        let claims = ["a", "b", "c"].map(|namespace| Deleted::Claim(namespace.into(), "c".into()));
        let volumes = [Deleted::Volume("v".into())];
        let waiting = pods.iter().chain(&claims).chain(&volumes).cloned().collect();
        for (collection, namespace, expected) in [
            ("minions", "", &pods[..]),
            ("pods", "b", &claims[1..2]),
            ("pods", "d", &[]),
            ("persistentvolumeclaims", "a", &volumes),
            ("persistentvolumes", "", &[]),
        ] {
            let freed: Vec<_> = may_be_freed(&waiting, collection, namespace).cloned().collect();
            assert_eq!(freed, expected, "{collection}");
        }
    }
}
