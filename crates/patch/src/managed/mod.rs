//! Who owns which fields of an object, as each write changes it.

mod apply;
mod config;
mod conflicts;
mod entries;
mod scale;

use std::sync::Arc;

pub use config::ApplyConfig;
use entries::Entry;
pub use entries::{keep_timestamps_if_unchanged, restore_if_undecodable};
use pintle_codec::json::conform;
use pintle_schema::Kind;
use pintle_value::{Precision, Time, Value};
pub use scale::ScaleOwners;

use crate::fields::{CHANGED, FieldSet, Index, Outline, Scope, Shape, Unkeyed, compare, fits};

/// An API version of a resource, as one of its subresources sees it.
#[derive(Clone)]
pub struct Version {
    pub kind: &'static Kind,
    /// The schema of a custom resource, whose kind declares only the metadata.
    pub outline: Option<Arc<dyn Outline>>,
    /// Dotted paths that nobody comes to own.
    pub resets: &'static [&'static str],
}

impl Version {
    pub fn of(kind: &'static Kind) -> Version {
        Version { kind, outline: None, resets: &[] }
    }

    fn shape(&self) -> Shape<'_> {
        self.outline.as_deref().map_or(Shape::root(self.kind.root), Shape::Custom)
    }
}

/// Reaches the other API versions of a resource, in which some managers may have written.
pub trait Converter: Send + Sync {
    /// `None` for a version that the resource does not have. Entries in such a version are dropped.
    fn version(&self, api_version: &str) -> Option<Version>;

    /// Converts a canonical tree, which may lack any field, between two different versions that the resource has.
    fn convert(&self, object: &Value, from: &'static Kind, to: &'static Kind) -> Value;
}

/// Keeps the managed fields for one subresource of one version of a resource.
pub struct FieldManager {
    own: Version,
    subresource: &'static str,
    scope: Scope,
    converter: Option<Box<dyn Converter>>,
    /// What a new object is compared with.
    blank: Value,
}

const LONG_KEYS: &str = "the defaults of the keys of its lists make the object larger than could be stored";

/// Why ownership could not be worked out.
struct Failure(String);

impl From<Unkeyed> for Failure {
    fn from(unkeyed: Unkeyed) -> Failure {
        Failure(unkeyed.to_string())
    }
}

/// The fields that a write changes and that this manager owned.
type Loss<'a> = (Entry<'a>, FieldSet);

impl FieldManager {
    pub fn new(own: Version, subresource: &'static str, converter: Option<Box<dyn Converter>>) -> FieldManager {
        let (scope, blank) = (Scope::new(own.resets), own.kind.root.zero());
        FieldManager { own, subresource, scope, converter, blank }
    }

    /// Sets the managed fields of `new`, for any write but an apply. Both objects are canonical and have their
    /// defaults. If ownership cannot be worked out, the object goes untracked.
    pub fn update(&self, live: Option<&Value>, new: &mut Value, manager_name: &str, now: Time) {
        let is_create = live.is_none_or(|live| live.dig(["metadata", "uid"]).is_empty());
        let live = live.unwrap_or(&self.blank);
        let mut entries = self.starting_entries(live, new);
        let is_tracked = (is_create || !entries.is_empty())
            && [live, new].iter().all(|object| self.shape().can_key(object))
            && (self.own.outline.is_none() || fits(self.shape(), new))
            && self.record_update(&mut entries, live, new, manager_name, now).is_ok();
        let list = if is_tracked { entries::write(entries) } else { Value::Null };
        entries::set_list(new, list);
    }

    /// A client may replace the entries or reset them, except through a subresource. Leaving them out keeps them.
    fn starting_entries<'a>(&self, live: &'a Value, new: &'a Value) -> Vec<Entry<'a>> {
        let (stored, given) = (entries::list_of(live), entries::list_of(new));
        if self.subresource.is_empty() && !given.is_null() && given != stored {
            if given.items().len() <= 1 && given.items().iter().all(Value::is_empty) {
                return Vec::new();
            }
            if let Ok(mut entries) = entries::read_checked(given) {
                for entry in &mut entries {
                    if let Some(version) = self.version(entry.api_version) {
                        entry.set_fields(&entry.fields().fitted(version.shape()));
                    }
                }
                return entries;
            }
        }
        entries::read(stored).unwrap_or_default()
    }

    fn entry_for<'a>(&self, manager_name: &'a str, applied: bool) -> Entry<'a> {
        let name = if manager_name.is_empty() { "unknown" } else { manager_name };
        Entry::new(name, applied, self.own.kind.api_version, self.subresource)
    }

    fn shape(&self) -> Shape<'_> {
        self.own.shape()
    }

    fn record_update<'a>(
        &self,
        entries: &mut Vec<Entry<'a>>,
        live: &Value,
        new: &Value,
        manager_name: &'a str,
        now: Time,
    ) -> Result<(), Failure> {
        let changes = compare(self.shape(), &self.scope, live, new)?;
        let fresh = self.entry_for(manager_name, false);
        let mut own = take_entry(entries, &fresh).unwrap_or(fresh);
        self.dispossess(entries, live, new, &changes)?;
        let (owned, is_gained) = (own.fields(), |marks| marks & CHANGED != 0);
        if owned.is_empty() && changes.marks().all(is_gained) {
            own.set_fields(&changes);
        } else if owned.any(&changes, |has, marks| has != is_gained(marks)) {
            own.set_fields(&owned.combine(&changes, |has, marks| is_gained(marks) || (has && marks == 0)));
        }
        if changes.marks().any(is_gained) {
            own.time = now.format(Precision::Seconds);
        }
        entries.push(own);
        entries::cap_updaters(entries);
        Ok(())
    }

    /// Takes from `others` each field that differs between `live` and `new`, and says who lost which changed ones.
    fn dispossess<'a>(
        &self,
        others: &mut Vec<Entry<'a>>,
        live: &Value,
        new: &Value,
        changes: &FieldSet,
    ) -> Result<Vec<Loss<'a>>, Failure> {
        others.retain(|entry| self.version(entry.api_version).is_some());
        others.sort_by_key(|entry| entry.api_version);
        let mut losses = Vec::new();
        for group in others.chunk_by_mut(|left, right| left.api_version == right.api_version) {
            match self.other_version(group[0].api_version) {
                None => take_fields(group, self.shape(), changes, &mut losses),
                Some(version @ Version { kind, resets, .. }) => {
                    let (live, new) =
                        (self.convert(live, self.own.kind, kind)?, self.convert(new, self.own.kind, kind)?);
                    let shape = version.shape();
                    take_fields(group, shape, &compare(shape, &Scope::new(resets), &live, &new)?, &mut losses);
                }
            }
        }
        losses.retain(|(_, lost)| !lost.is_empty());
        Ok(losses)
    }

    fn other_version(&self, api_version: &str) -> Option<Version> {
        self.converter.as_ref().filter(|_| api_version != self.own.kind.api_version)?.version(api_version)
    }

    fn version(&self, api_version: &str) -> Option<Version> {
        if api_version == self.own.kind.api_version { Some(self.own.clone()) } else { self.other_version(api_version) }
    }

    /// Converts an object that need not be canonical.
    fn convert(&self, object: &Value, from: &'static Kind, to: &'static Kind) -> Result<Value, Failure> {
        let Some(converter) = self.converter.as_ref().filter(|_| from.api_version != to.api_version) else {
            return Ok(object.clone());
        };
        let mut object = object.clone();
        entries::set_list(&mut object, Value::Null);
        let canonical = conform(from.root, &object, Value::null()).map_err(|error| Failure(error.to_string()))?;
        let converted = converter.convert(&canonical.value, from, to);
        if self.version(to.api_version).is_some_and(|version| !version.shape().can_key(&converted)) {
            return Err(Failure(LONG_KEYS.to_owned()));
        }
        Ok(converted)
    }
}

/// Takes `changes` from entries that are all in one version.
fn take_fields<'a>(entries: &mut [Entry<'a>], shape: Shape, changes: &FieldSet, losses: &mut Vec<Loss<'a>>) {
    /// With more entries than this, walking all the changes for each would be quadratic.
    const FEW: usize = 16;
    let index = (entries.len() > FEW).then(|| Index::new(changes));
    for entry in entries.iter_mut().filter(|entry| changes.may_meet(&entry.text)) {
        let mut owned = entry.fields();
        let nearby = index.as_ref().map(|index| index.along(&owned));
        let changes = nearby.as_ref().unwrap_or(changes);
        if owned.is_finer_than(changes) {
            owned = owned.fitted(shape);
        }
        if owned.any(changes, |has, _| has) {
            losses.push((entry.clone(), owned.combine(changes, |has, marks| has && marks & CHANGED != 0)));
            entry.set_fields(&owned.minus(changes));
        }
    }
}

fn take_entry<'a>(entries: &mut Vec<Entry<'a>>, like: &Entry) -> Option<Entry<'a>> {
    entries.iter().position(|entry| entry.identity() == like.identity()).map(|at| entries.swap_remove(at))
}
