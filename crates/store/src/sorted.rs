//! Objects in key order.

use std::mem;

use crate::{LabelSketch, Object};

const MAX_CHUNK: usize = 256;

/// The keys from `start` up to, but not including, `end`.
#[derive(Default)]
pub(crate) struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl KeyRange {
    pub fn contains(&self, key: &[u8]) -> bool {
        *self.start <= *key && self.end.as_deref().is_none_or(|end| key < end)
    }
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub object: Object,
    pub labels: LabelSketch,
}

impl From<Object> for Slot {
    fn from(object: Object) -> Self {
        Self { labels: object.label_sketch(), object }
    }
}

/// A sorted vector cut into chunks, none of them empty. Unlike a B-tree it can count a range without visiting it,
/// which every page of a list needs.
#[derive(Default)]
pub(crate) struct Sorted {
    chunks: Vec<Vec<Slot>>,
}

impl Sorted {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Object> {
        let (chunk, at) = self.seek(key);
        self.chunks.get(chunk)?.get(at).map(|slot| &slot.object).filter(|object| object.key_bytes() == key)
    }

    /// Returns the version that `new` replaces.
    pub fn insert(&mut self, new: Slot) -> Option<Object> {
        let (index, at) = self.seek(new.object.key_bytes());
        let Some(chunk) = self.chunks.get_mut(index) else {
            self.chunks = vec![vec![new]];
            return None;
        };
        if let Some(slot) = chunk.get_mut(at).filter(|slot| slot.object.key_bytes() == new.object.key_bytes()) {
            return Some(mem::replace(slot, new).object);
        }
        chunk.insert(at, new);
        if chunk.len() == MAX_CHUNK {
            let upper = chunk.split_off(MAX_CHUNK / 2);
            chunk.shrink_to_fit();
            self.chunks.insert(index + 1, upper);
        }
        None
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Object> {
        let (index, at) = self.seek(key);
        let chunk = self.chunks.get_mut(index)?;
        chunk.get(at).filter(|slot| slot.object.key_bytes() == key)?;
        let removed = chunk.remove(at).object;
        if chunk.is_empty() {
            self.chunks.remove(index);
        } else if chunk.len() < chunk.capacity() / 4 {
            chunk.shrink_to_fit();
        }
        Some(removed)
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.chunks.iter().flatten()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.slots().map(|slot| &slot.object)
    }

    /// The objects in `range`, as consecutive slices.
    pub fn slices(&self, range: &KeyRange) -> impl Iterator<Item = &[Slot]> + use<'_> {
        let start = self.seek(&range.start);
        let end = range.end.as_ref().map_or((usize::MAX, 0), |end| self.seek(end)).max(start);
        let chunks = self.chunks.iter().enumerate().skip(start.0).take_while(move |(index, _)| *index <= end.0);
        chunks.map(move |(index, chunk)| {
            let from = if index == start.0 { start.1 } else { 0 };
            let to = if index == end.0 { end.1 } else { chunk.len() };
            &chunk[from..to]
        })
    }

    /// The chunk, and the place in it, where `key` is or would be inserted.
    fn seek(&self, key: &[u8]) -> (usize, usize) {
        let below = |slot: &Slot| slot.object.key_bytes() < key;
        let Some((_, all_but_last)) = self.chunks.split_last() else { return (0, 0) };
        let index = all_but_last.partition_point(|chunk| chunk.last().is_some_and(below));
        (index, self.chunks[index].partition_point(below))
    }
}
