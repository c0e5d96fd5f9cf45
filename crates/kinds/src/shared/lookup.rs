//! Maps for looking things up.

use std::collections::BTreeMap;

/// A later entry replaces an earlier one. `collect` does the same, but compiles a sort for each place that uses it.
pub fn by_key<K: Ord, V>(entries: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut map = BTreeMap::new();
    map.extend(entries);
    map
}
