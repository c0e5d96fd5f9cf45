//! Lists, at the latest revision or a past one.
//!
//! The objects at revision R are the current ones written at or before R, together with the versions from at or
//! before R that later changes replaced. No key is in both sets.

use std::collections::BTreeMap;
use std::iter;

use crate::cache::State;
use crate::sorted::KeyRange;
use crate::{Change, Collection, Error, LabelSketch, Object, Result, Revision, Scope};

/// A test of an object's header. It runs under the collection's lock and must not call the store.
pub type Filter<'a> = &'a (dyn Fn(&Object) -> bool + Sync);

#[derive(Clone, Default)]
pub struct Query<'a> {
    pub scope: Scope,
    pub filter: Option<Filter<'a>>,
    /// Labels without which `filter` turns an object down. It is not asked about most objects that lack one.
    pub needed_labels: LabelSketch,
    /// Lists only the keys above this one (see [`Object::key`]).
    pub after: Option<&'a str>,
    pub limit: Option<usize>,
}

impl From<Scope> for Query<'_> {
    fn from(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// In byte order of their keys.
    pub objects: Vec<Object>,
    pub revision: Revision,
    /// Whether the limit left out objects that match.
    pub more: bool,
    /// How many it left out, if there are any and the query selects by nothing but namespace.
    pub remaining: Option<usize>,
}

impl Collection {
    /// Lists at the latest revision.
    pub fn list(&self, query: &Query<'_>) -> Page {
        let state = self.cache.state.read();
        Listing::new(query, self.store.revision()).finish(&state)
    }

    /// Lists exactly at `revision`, or fails with `Compacted` or `FutureRevision`. It waits for the back end only if
    /// the changes since then have left memory.
    pub async fn list_at(&self, query: &Query<'_>, revision: Revision) -> Result<Page> {
        let (current, oldest) = (self.store.revision(), self.store.compacted());
        if revision > current {
            return Err(Error::FutureRevision { current });
        }
        if revision < oldest {
            return Err(Error::Compacted { oldest });
        }
        let mut listing = Listing::new(query, revision);
        let mut undone_through = revision;
        loop {
            {
                let state = self.cache.state.read();
                if undone_through >= state.history.floor {
                    state.history.after(undone_through).for_each(|change| listing.undo(change));
                    return Ok(listing.finish(&state));
                }
            }
            let read = self.read_history(undone_through, Revision::MAX).await.map_err(|_| Error::Closed)??;
            read.changes.iter().for_each(|change| listing.undo(change));
            undone_through = read.through;
        }
    }
}

struct Listing<'a> {
    query: &'a Query<'a>,
    revision: Revision,
    range: KeyRange,
    limit: usize,
    /// The matching versions that were current at `revision` and no longer are; only as many as the page can need.
    replaced: BTreeMap<Vec<u8>, Object>,
    /// How many more objects the range held at `revision` than it does now.
    surplus: isize,
}

impl<'a> Listing<'a> {
    fn new(query: &'a Query<'a>, revision: Revision) -> Self {
        let Scope { namespace, name, .. } = &query.scope;
        let mut range = KeyRange::default();
        if !namespace.is_empty() {
            range.start = [namespace, "/", name.as_deref().unwrap_or_default()].concat().into();
            range.end = Some(if name.is_some() { successor(&range.start) } else { [namespace, "0"].concat().into() });
        }
        if let Some(after) = query.after {
            range.start = range.start.max(successor(after.as_bytes()));
        }
        let limit = query.limit.unwrap_or(usize::MAX);
        Self { query, revision, range, limit, replaced: BTreeMap::new(), surplus: 0 }
    }

    fn matches(&self, object: &Object) -> bool {
        object.revision() <= self.revision
            && self.query.scope.contains(object)
            && self.query.filter.is_none_or(|filter| filter(object))
    }

    fn undo(&mut self, change: &Change) {
        if !self.range.contains(change.key()) {
            return;
        }
        self.surplus += isize::from(change.previous.is_some()) - isize::from(change.object.is_some());
        if let Some(previous) = change.previous.as_ref().filter(|previous| self.matches(previous)) {
            self.replaced.insert(change.key().to_vec(), previous.clone());
            if self.replaced.len() - 1 > self.limit {
                self.replaced.pop_last();
            }
        }
    }

    fn finish(mut self, state: &State) -> Page {
        let scope = &self.query.scope;
        if let Some(name) = scope.name.as_ref().filter(|_| state.namespaced == 0) {
            self.range.start = self.range.start.max(name.clone().into());
            self.range.end = Some(successor(name.as_bytes()));
        }
        let source = match state.index.as_ref().zip(scope.value_of(state.indexed_field())) {
            Some((index, value)) => index.get(value),
            None => Some(&state.objects),
        };
        let slices = || source.into_iter().flat_map(|source| source.slices(&self.range));
        let likely = slices().flatten().filter(|slot| slot.labels.may_include(self.query.needed_labels));
        let mut current = likely.map(|slot| &slot.object).filter(|object| self.matches(object)).peekable();
        let mut replaced = self.replaced.values().peekable();
        let mut merged = iter::from_fn(|| match (current.peek(), replaced.peek()) {
            (Some(a), Some(b)) if a.key_bytes() < b.key_bytes() => current.next(),
            _ => replaced.next().or_else(|| current.next()),
        });
        let objects: Vec<_> = merged.by_ref().take(self.limit).cloned().collect();
        let more = merged.next().is_some();
        let countable = self.query.filter.is_none() && scope.name.is_none() && scope.field.is_none();
        let remaining = (more && countable).then(|| {
            let now: usize = slices().map(<[_]>::len).sum();
            now.saturating_add_signed(self.surplus).saturating_sub(objects.len())
        });
        Page { objects, revision: self.revision, more, remaining }
    }
}

/// The least key above `key`.
fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}
