//! What memory holds of one collection: its current objects, their index and recent history.

use std::collections::{BTreeMap, HashMap, VecDeque};

use parking_lot::{Mutex, RwLock};

use crate::outline::Outline;
use crate::sorted::{Slot, Sorted};
use crate::watch::Watchers;
use crate::{Change, Error, Object, Revision};

pub(crate) type Observer = Box<dyn FnMut(&Change) + Send>;

/// Locks are taken in the order of the fields.
pub(crate) struct Cache {
    pub name: Box<str>,
    /// Held from before a change is applied until it is observed, so that a new observer sees it exactly once.
    pub observers: Mutex<Vec<Observer>>,
    pub state: RwLock<State>,
    pub watchers: Mutex<Watchers>,
    pub outline: tokio::sync::Mutex<Outline>,
}

impl Cache {
    /// All changes to the collection after `complete_after` must still be to come.
    pub fn new(name: &str, objects: Sorted, complete_after: Revision, history_bytes: usize) -> Self {
        let namespaced = objects.iter().filter(|object| !object.namespace_bytes().is_empty()).count();
        let history = History { changes: VecDeque::new(), floor: complete_after, bytes: 0, max_bytes: history_bytes };
        let state = RwLock::new(State { objects, namespaced, index: None, history, unreadable: BTreeMap::new() });
        Self {
            name: name.into(),
            observers: Mutex::default(),
            state,
            watchers: Mutex::default(),
            outline: Default::default(),
        }
    }
}

pub(crate) struct State {
    pub objects: Sorted,
    /// How many objects are in a namespace. While none is, a name is a whole key.
    pub namespaced: usize,
    pub index: Option<Index>,
    pub history: History,
    /// The keys whose current version cannot be decrypted or decoded. `objects` may have an earlier one.
    pub unreadable: BTreeMap<String, Error>,
}

impl State {
    pub fn indexed_field(&self) -> Option<&str> {
        self.index.as_ref().map(|index| &*index.field)
    }

    pub fn apply(&mut self, change: &Change) {
        let new = change.object.clone().map(Slot::from);
        if let Some(index) = &mut self.index {
            index.apply(change.previous.as_ref(), new.as_ref());
        }
        let replaced = match new {
            Some(new) => self.objects.insert(new),
            None => self.objects.remove(change.key()),
        };
        let namespaced = |version: &Option<Object>| version.iter().filter(|o| !o.namespace_bytes().is_empty()).count();
        self.namespaced = self.namespaced + namespaced(&change.object) - namespaced(&replaced);
        self.history.push(change.clone());
    }
}

/// The objects by their value of one selectable field.
pub(crate) struct Index {
    field: Box<str>,
    by_value: HashMap<Box<[u8]>, Sorted>,
}

impl Index {
    pub fn new(field: &str, objects: &Sorted) -> Self {
        let mut index = Self { field: field.into(), by_value: HashMap::new() };
        objects.slots().for_each(|slot| index.insert(slot));
        index
    }

    pub fn get(&self, value: &str) -> Option<&Sorted> {
        self.by_value.get(value.as_bytes())
    }

    fn apply(&mut self, previous: Option<&Object>, new: Option<&Slot>) {
        if let Some(previous) = previous
            && let old = previous.field_bytes(&self.field)
            && new.is_none_or(|new| new.object.field_bytes(&self.field) != old)
            && let Some(objects) = self.by_value.get_mut(old)
        {
            objects.remove(previous.key_bytes());
            if objects.is_empty() {
                self.by_value.remove(old);
            }
        }
        if let Some(new) = new {
            self.insert(new);
        }
    }

    fn insert(&mut self, slot: &Slot) {
        let value = slot.object.field_bytes(&self.field);
        match self.by_value.get_mut(value) {
            Some(objects) => objects.insert(slot.clone()),
            None => self.by_value.entry(value.into()).or_default().insert(slot.clone()),
        };
    }
}

/// Every change to a collection after `floor`, in order.
pub(crate) struct History {
    changes: VecDeque<Change>,
    pub floor: Revision,
    bytes: usize,
    max_bytes: usize,
}

impl History {
    pub fn after(&self, revision: Revision) -> impl Iterator<Item = &Change> {
        self.changes.range(self.changes.partition_point(|change| change.revision <= revision)..)
    }

    pub fn forget_through(&mut self, revision: Revision) {
        while self.changes.front().is_some_and(|change| change.revision <= revision) {
            self.forget_oldest();
        }
        if self.changes.len() < self.changes.capacity() / 4 {
            self.changes.shrink_to_fit();
        }
    }

    /// For when changes up to `revision` have been missed.
    pub fn restart_at(&mut self, revision: Revision) {
        self.forget_through(revision);
        self.floor = revision;
    }

    fn push(&mut self, change: Change) {
        self.bytes += change.history_size();
        self.changes.push_back(change);
        while self.bytes > self.max_bytes {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        if let Some(change) = self.changes.pop_front() {
            self.bytes -= change.history_size();
            self.floor = change.revision;
        }
    }
}
