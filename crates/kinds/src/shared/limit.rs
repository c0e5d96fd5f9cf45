//! Limits on the size of text and lists, and on repeats within a list.

use pintle_value::{At, Show};

use super::seen::Seen;

/// Where each failure quotes a whole list or text, no more than this many are made. Otherwise the answer would grow
/// with the square of the request.
pub const QUOTING_FAILURES: usize = 32;

/// Whether `text` may be copied to many places before it is validated. No valid name or label is longer, and the
/// copies of one that is would grow with the square of the request.
pub fn is_repeatable(text: &str) -> bool {
    const LONGEST_QUALIFIED_NAME: usize = 253 + 1 + 63;
    text.len() <= LONGEST_QUALIFIED_NAME
}

/// Reports text that is too long, and says whether it fits.
pub fn bytes(text: &str, most: usize, at: At) -> bool {
    if text.len() > most {
        at.too_long(most);
    }
    text.len() <= most
}

/// Reports a list that is too long, and says whether it fits.
pub fn items(count: usize, most: usize, at: At) -> bool {
    if count > most {
        at.too_many(count, most);
    }
    count <= most
}

/// The keys that have come before, each with its position.
pub fn repeats<K: Ord + Copy>(keys: impl IntoIterator<Item = K>) -> impl Iterator<Item = (usize, K)> {
    let mut seen = Seen::default();
    keys.into_iter().enumerate().filter(move |(_, key)| !seen.insert(*key))
}

/// Reports each repeated key at the `field` of its item, or at the item itself if that is empty.
pub fn unique<K: Ord + Copy + Show>(keys: impl IntoIterator<Item = K>, field: &str, at: At) {
    for (index, key) in repeats(keys) {
        match field {
            "" => at.index(index).duplicate(key),
            _ => at.index(index).field(field).duplicate(key),
        }
    }
}

/// Reports each repeated `name` of an item. Empty names are another check's concern.
pub fn unique_names<'a>(names: impl IntoIterator<Item = &'a str>, at: At) {
    for (index, name) in repeats(names).filter(|(_, name)| !name.is_empty()) {
        at.index(index).field("name").duplicate(name);
    }
}
