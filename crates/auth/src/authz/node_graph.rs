//! Which objects each node has business with.

use std::collections::HashMap;
use std::sync::Arc;

use pintle_api::core_v1::{PersistentVolume, Pod};
use smallvec::SmallVec;

use super::node_needs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Node,
    Pod,
    Secret,
    ConfigMap,
    ServiceAccount,
    Claim,
    Volume,
    ResourceClaim,
    Attachment,
    Slice,
}

/// An object's kind, namespace and name as one string of bytes, which can be built on the stack for a look-up.
pub(super) type Key = SmallVec<[u8; 128]>;
type SharedKey = Arc<[u8]>;

pub(super) fn key(kind: Kind, namespace: &str, name: &str) -> Key {
    let mut key = Key::new();
    // No text holds the byte 0xff.
    for part in [&[kind as u8], namespace.as_bytes(), &[0xff], name.as_bytes()] {
        key.extend_from_slice(part);
    }
    key
}

/// A hub and the objects that one source object links to it: a pod's node and needs, or a volume's claim and Secrets.
pub(super) struct Links {
    source: Key,
    hub: Key,
    others: Vec<Key>,
}

impl Links {
    /// Nothing, for an object that is on no node.
    pub fn to_node(source: Key, node: &str) -> Option<Links> {
        (!node.is_empty()).then(|| Links { source, hub: key(Kind::Node, "", node), others: Vec::new() })
    }

    pub fn of_pod(pod: &Pod) -> Option<Links> {
        let namespace = pod.metadata().namespace();
        let mut links = Links::to_node(key(Kind::Pod, namespace, pod.metadata().name()), pod.spec().node_name())?;
        // So that even a pod that needs nothing gives its node an edge.
        links.others.push(links.hub.clone());
        node_needs::of_pod(pod, |kind, name| {
            links.others.extend((!name.is_empty()).then(|| key(kind, namespace, name)))
        });
        links.others.sort_unstable();
        links.others.dedup();
        Some(links)
    }

    pub fn of_volume(volume: &PersistentVolume) -> Option<Links> {
        let claim = volume.spec().claim_ref()?;
        let secrets = node_needs::of_volume(volume, claim.namespace()).into_iter();
        Some(Links {
            source: key(Kind::Volume, "", volume.metadata().name()),
            hub: key(Kind::Claim, claim.namespace(), claim.name()),
            others: secrets.map(|(namespace, name)| key(Kind::Secret, namespace, name)).collect(),
        })
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// For each source its hub, then its other objects. The keys are those of `edges`, so a pod adds only pointers.
    sources: HashMap<Box<[u8]>, Box<[SharedKey]>>,
    /// From a node to what its pods need, and from a Secret to the claims whose volumes need it. Each edge counts
    /// the sources that ask for it.
    edges: HashMap<SharedKey, HashMap<SharedKey, u32>>,
}

impl Graph {
    pub fn holds(&self, links: &Links) -> bool {
        let wanted = [&links.hub].into_iter().chain(&links.others).map(Key::as_slice);
        self.sources.get(links.source.as_slice()).is_some_and(|known| known.iter().map(Arc::as_ref).eq(wanted))
    }

    pub fn knows(&self, source: &Key) -> bool {
        self.sources.contains_key(source.as_slice())
    }

    pub fn has_pods_of(&self, node: &str) -> bool {
        self.edges.contains_key(key(Kind::Node, "", node).as_slice())
    }

    pub fn put(&mut self, links: &Links) {
        self.remove(&links.source);
        let mut hub = shared(&self.edges, &links.hub);
        let mut kept = Vec::with_capacity(1 + links.others.len());
        for other in &links.others {
            let (from, to) = edge(&links.hub, other);
            let from = shared(&self.edges, from);
            let targets = self.edges.entry(from.clone()).or_default();
            let to = shared(targets, to);
            *targets.entry(to.clone()).or_default() += 1;
            let other;
            (hub, other) = if is_node(&links.hub) { (from, to) } else { (to, from) };
            kept.push(other);
        }
        kept.insert(0, hub);
        self.sources.insert(links.source.as_slice().into(), kept.into());
    }

    pub fn remove(&mut self, source: &Key) {
        let kept = self.sources.remove(source.as_slice()).unwrap_or_default();
        let Some((hub, others)) = kept.split_first() else { return };
        for (from, to) in others.iter().map(|other| edge(hub, other)) {
            let Some(targets) = self.edges.get_mut(from) else { continue };
            match targets.get_mut(to) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(targets.remove(to)),
            }
            if targets.is_empty() {
                self.edges.remove(from);
            }
        }
    }

    pub fn relates(&self, node: &str, kind: Kind, namespace: &str, name: &str) -> bool {
        let (node, object) = (key(Kind::Node, "", node), key(kind, namespace, name));
        let hub = || self.sources.get(object.as_slice()).and_then(|kept| kept.first());
        if matches!(kind, Kind::Pod | Kind::Attachment | Kind::Slice) {
            return hub().is_some_and(|hub| **hub == *node);
        }
        let Some(needed) = self.edges.get(node.as_slice()) else { return false };
        if kind == Kind::Volume {
            return hub().is_some_and(|claim| needed.contains_key(claim));
        }
        needed.contains_key(object.as_slice())
            || self.edges.get(object.as_slice()).is_some_and(|claims| {
                // One Secret may serve every volume of the cluster.
                let (few, many) = if claims.len() < needed.len() { (claims, needed) } else { (needed, claims) };
                few.keys().any(|claim| many.contains_key(claim))
            })
    }
}

fn is_node(key: &[u8]) -> bool {
    key.first() == Some(&(Kind::Node as u8))
}

fn edge<'a>(hub: &'a [u8], other: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    if is_node(hub) { (hub, other) } else { (other, hub) }
}

/// The map's own copy of `key`, or else a new one.
fn shared<T>(map: &HashMap<SharedKey, T>, key: &[u8]) -> SharedKey {
    map.get_key_value(key).map_or_else(|| key.into(), |(known, _)| known.clone())
}
