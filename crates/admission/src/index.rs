//! What a plugin needs to know of a resource, kept ready so that no request decodes or lists it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use pintle_api::Typed;
use pintle_codec::protobuf::decode_resting;
use pintle_value::Str;

use crate::Cluster;

/// A namespace's entries, sorted by name. A `BTreeMap` would add much code for each `V`, and these lists are short.
#[derive(Clone)]
pub(crate) struct Entries<V>(Vec<(Str, V)>);

impl<V> Default for Entries<V> {
    fn default() -> Self {
        Entries(Vec::new())
    }
}

impl<V> Entries<V> {
    pub fn iter(&self) -> impl Iterator<Item = &(Str, V)> {
        self.0.iter()
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        self.position(name).ok().map(|at| &self.0[at].1)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.as_str().cmp(name))
    }

    fn set(&mut self, name: &str, value: Option<V>) {
        match (self.position(name), value) {
            (Ok(at), Some(value)) => self.0[at].1 = value,
            (Ok(at), None) => drop(self.0.remove(at)),
            (Err(at), Some(value)) => self.0.insert(at, (name.into(), value)),
            (Err(_), None) => {}
        }
    }
}

/// Changes arrive before their writes are acknowledged, so a rule holds from the moment that its author is answered.
pub(crate) struct Index<V>(Arc<RwLock<HashMap<Str, Arc<Entries<V>>>>>);

impl<V> Default for Index<V> {
    fn default() -> Self {
        Index(Arc::default())
    }
}

impl<V: Clone + Send + Sync + 'static> Index<V> {
    /// From now on, holds what `distil` makes of each object of the kind.
    pub fn follow<T: Typed>(&self, cluster: &dyn Cluster, distil: impl Fn(T) -> Option<V> + Send + 'static) {
        let Some(collection) = cluster.collection(T::schema()) else { return };
        let shared = self.0.clone();
        collection.observe(move |change| {
            let Some(object) = change.object.as_ref().or(change.previous.as_ref()) else { return };
            let tree = change.object.as_ref().and_then(|it| decode_resting(T::schema(), it.value(), None).ok());
            let value = tree.map(T::from_tree).and_then(&distil);
            let mut namespaces = shared.write();
            let entries = Arc::make_mut(namespaces.entry(object.namespace().into()).or_default());
            entries.set(object.name(), value);
            if entries.0.is_empty() {
                namespaces.remove(object.namespace());
            }
        });
    }

    pub fn has_any(&self, namespace: &str) -> bool {
        self.0.read().contains_key(namespace)
    }

    /// A snapshot, in which later changes do not show. `None` instead of no entries.
    pub fn within(&self, namespace: &str) -> Option<Arc<Entries<V>>> {
        self.0.read().get(namespace).cloned()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<V> {
        self.0.read().get(namespace)?.get(name).cloned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_stay_in_the_order_of_their_names() {
        let mut entries = super::Entries::default();
        for (name, value) in
            [("c", Some(1)), ("a", Some(2)), ("d", Some(3)), ("b", Some(4)), ("c", Some(5)), ("d", None), ("e", None)]
        {
            entries.set(name, value);
        }
        assert_eq!(Vec::from_iter(entries.values().copied()), [2, 4, 5]);
        assert_eq!((entries.get("b"), entries.get("d")), (Some(&4), None));
    }
}
