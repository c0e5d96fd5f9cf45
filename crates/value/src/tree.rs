//! A JSON-shaped tree whose lists and maps are shared until written to.
//!
//! Cloning is constant time, and comparing skips the subtrees that two trees still share.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use ecow::EcoVec;

pub type Str = compact_str::CompactString;
/// Valid, compact JSON text.
pub type Raw = ecow::EcoString;

#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Str),
    List(List),
    Map(Map),
    /// JSON that the server carries without reading, such as the fields of a managedFields entry.
    Raw(Raw),
}

static NULL: Value = Value::Null;

impl Value {
    /// What an absent value reads as.
    #[inline]
    pub fn null() -> &'static Value {
        &NULL
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self { Some(*value) } else { None }
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(value) = self { Some(*value) } else { None }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(value) = self { Some(value) } else { None }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The string, or the empty one for any other value.
    #[inline]
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    /// The items of a list. Any other value has none.
    #[inline]
    pub fn items(&self) -> &[Value] {
        if let Value::List(list) = self { list } else { &[] }
    }

    /// The entries of a map, sorted by key. Any other value has none.
    #[inline]
    pub fn entries(&self) -> &[(Str, Value)] {
        if let Value::Map(map) = self { map } else { &[] }
    }

    /// The items of a list, or the values of a map.
    #[inline]
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().iter().map(|(_, child)| child))
    }

    /// The entry under `key`, or null.
    #[inline]
    pub fn get(&self, key: &str) -> &Value {
        self.as_map().and_then(|map| map.get(key)).unwrap_or(&NULL)
    }

    /// The value at the end of a chain of keys, or null.
    pub fn dig<'k>(&self, keys: impl IntoIterator<Item = &'k str>) -> &Value {
        keys.into_iter().fold(self, Value::get)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        if let Value::Map(map) = self { map.get_mut(key) } else { None }
    }

    /// This value as a map. Any other value is replaced by an empty one.
    pub fn make_map(&mut self) -> &mut Map {
        match self {
            Value::Map(map) => map,
            other => {
                *other = Value::Map(Map::new());
                other.make_map()
            }
        }
    }

    /// This value as a list. Any other value is replaced by an empty one.
    pub fn make_list(&mut self) -> &mut List {
        match self {
            Value::List(list) => list,
            other => {
                *other = Value::List(List::new());
                other.make_list()
            }
        }
    }

    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) {
        self.make_map().insert(key, value);
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        if let Value::Map(map) = self { map.remove(key) } else { None }
    }

    /// Whether Go's `omitempty` would leave this out.
    pub fn is_empty(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Bool(value) => !value,
            Value::Int(value) => *value == 0,
            Value::Float(value) => *value == 0.0,
            Value::Str(value) => value.is_empty(),
            Value::List(list) => list.is_empty(),
            Value::Map(map) => map.is_empty(),
            Value::Raw(_) => false,
        }
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Vec::new();
        crate::json::write_value(&mut out, self);
        formatter.write_str(&String::from_utf8_lossy(&out))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Bool, i64 => Int, i32 => Int, u16 => Int, f64 => Float,
    Str => Str, &str => Str, String => Str, &String => Str, List => List, Map => Map,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(List(items.into_iter().map(Into::into).collect()))
    }
}

/// Builds a map value: `object! { "name": name, "ready": true }`.
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::Value::Map($crate::Map::from_entries(&mut ::std::vec![
            $(($crate::Str::const_new($key), $crate::Value::from($value))),*
        ]))
    };
}

#[derive(Clone, Default, Debug)]
pub struct List(EcoVec<Value>);

impl List {
    pub const fn new() -> List {
        List(EcoVec::new())
    }

    pub fn push(&mut self, item: impl Into<Value>) {
        self.0.push(item.into());
    }

    /// Panics if `at` is past the end.
    pub fn insert(&mut self, at: usize, item: Value) {
        self.0.insert(at, item);
    }

    /// Panics if there is no such item.
    pub fn remove(&mut self, at: usize) -> Value {
        self.0.remove(at)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value) -> bool) {
        self.0.retain(|item| keep(item));
    }

    pub fn as_mut_slice(&mut self) -> &mut [Value] {
        self.0.make_mut()
    }

    /// Whether both are clones of one list that neither has written to.
    pub fn is_shared_with(&self, other: &List) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl PartialEq for List {
    fn eq(&self, other: &List) -> bool {
        self.is_shared_with(other) || self.0 == other.0
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> List {
        List(items.into_iter().collect())
    }
}

/// Entries sorted by key, as Go writes maps. Inserting shifts the later ones, so collect large maps instead.
#[derive(Clone, Default, Debug)]
pub struct Map(EcoVec<(Str, Value)>);

/// Up to here a scan beats a binary search, since most keys differ in length.
const SCAN_LIMIT: usize = 24;

/// Keys are short, and a call to `memcmp` costs more than comparing them in two overlapping pieces.
#[inline(always)]
fn is_same(left: &str, right: &str) -> bool {
    #[inline(always)]
    fn ends_match<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    let (left, right) = (left.as_bytes(), right.as_bytes());
    left.len() == right.len()
        && match left.len() {
            4..8 => ends_match::<4>(left, right),
            8..16 => ends_match::<8>(left, right),
            16..=32 => ends_match::<16>(left, right),
            _ => left == right,
        }
}

/// Most keys differ in their first byte.
#[inline(always)]
fn order(left: &str, right: &str) -> Ordering {
    left.as_bytes().first().cmp(&right.as_bytes().first()).then_with(|| left.cmp(right))
}

impl Map {
    pub const fn new() -> Map {
        Map(EcoVec::new())
    }

    /// Drains `entries`, which may be in any order. Of two equal keys the later one stays.
    pub fn from_entries(entries: &mut Vec<(Str, Value)>) -> Map {
        Map::from_tail(entries, 0)
    }

    /// Like [`Map::from_entries`] for the entries from `start` on, so that nested maps can share one scratch stack.
    pub fn from_tail(stack: &mut Vec<(Str, Value)>, start: usize) -> Map {
        stack[start..].sort_by(|left, right| order(&left.0, &right.0));
        let mut sorted = EcoVec::with_capacity(stack.len() - start);
        let mut entries = stack.drain(start..).peekable();
        while let Some(entry) = entries.next() {
            if entries.peek().is_none_or(|next| !is_same(&next.0, &entry.0)) {
                sorted.push(entry);
            }
        }
        Map(sorted)
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        if self.0.len() <= SCAN_LIMIT {
            self.0.iter().position(|entry| is_same(&entry.0, key))
        } else {
            self.search(key).ok()
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|entry| order(&entry.0, key))
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.0.make_mut()[at].1)
    }

    pub fn get_or_insert_with(&mut self, key: impl Into<Str>, value: impl FnOnce() -> Value) -> &mut Value {
        let key = key.into();
        let at = self.search(&key).unwrap_or_else(|at| {
            self.0.insert(at, (key, value()));
            at
        });
        &mut self.0.make_mut()[at].1
    }

    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) {
        *self.get_or_insert_with(key, Value::default) = value.into();
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|at| self.0.remove(at).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Value) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    /// Whether both are clones of one map that neither has written to.
    pub fn is_shared_with(&self, other: &Map) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
    }
}

impl Deref for Map {
    type Target = [(Str, Value)];

    #[inline]
    fn deref(&self) -> &[(Str, Value)] {
        &self.0
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.is_shared_with(other) || self.0 == other.0
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map::from_entries(&mut entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_is_sorted_and_keeps_the_last_of_equal_keys() {
        let map: Map = [("b", 1), ("a", 2), ("b", 3)].into_iter().collect();
        assert_eq!(Value::Map(map).to_string(), r#"{"a":2,"b":3}"#);
    }

    #[test]
    fn keys_that_differ_anywhere_are_told_apart() {
        for (length, at) in (1..40).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let (plain, mut other) = ("a".repeat(length), "a".repeat(length));
            other.replace_range(at..=at, "b");
            assert!(is_same(&plain, &plain) && !is_same(&plain, &other) && order(&plain, &other).is_lt());
        }
    }

    #[test]
    fn a_large_map_finds_its_keys() {
        let map: Map = (0..100).map(|number| (number.to_string(), number)).collect();
        assert_eq!((map.get("57"), map.get("100")), (Some(&Value::Int(57)), None));
    }

    #[test]
    fn writing_to_a_clone_leaves_the_original_and_shares_the_rest() {
        let original = object! { "spec": object! { "a": 1 }, "status": object! { "b": 2 } };
        let mut edited = original.clone();
        edited.get_mut("status").unwrap().insert("b", 3);
        assert_eq!(original.dig(["status", "b"]), &Value::Int(2));
        assert!(edited.get("spec").as_map().unwrap().is_shared_with(original.get("spec").as_map().unwrap()));
    }
}
