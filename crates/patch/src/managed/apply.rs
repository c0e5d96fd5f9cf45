//! Server-side apply.

use std::collections::BTreeMap;

use pintle_codec::json::{conform, parse};
use pintle_value::{ApiError, Precision, Time, Value};

use super::entries::{self, Entry};
use super::{ApplyConfig, Failure, FieldManager, LONG_KEYS, Version, conflicts, take_entry};
use crate::fields::{FieldSet, Scope, Shape, compare, equivalent, fields_of, merge, remove, validate};
use crate::go::conversion_failure;

/// Where client-side apply keeps its configuration.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The one manager that takes over from client-side apply, and keeps its annotation current.
const KUBECTL: &str = "kubectl";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

impl From<Failure> for ApiError {
    fn from(Failure(why): Failure) -> ApiError {
        ApiError::unknown(format_args!("failed to merge config: {why}"))
    }
}

impl FieldManager {
    /// Gives the canonical object that results, with its managed fields but without defaults.
    pub fn apply(
        &self,
        live: Option<&Value>,
        config: &ApplyConfig,
        manager_name: &str,
        force: bool,
        now: Time,
    ) -> Result<Value, ApiError> {
        let live = live.unwrap_or(&self.blank);
        let mut entries = entries::read(entries::list_of(live))
            .map_err(|why| ApiError::unknown(format_args!("failed to decode managed fields: {why}")))?;
        config.check_type(self.own.kind)?;
        if ![live, &config.value].iter().all(|object| self.shape().can_key(object)) {
            return Err(ApiError::too_large(LONG_KEYS));
        }
        validate(self.shape(), &config.value).map_err(|why| {
            ApiError::unknown(format_args!("failed to create typed patch object ({}): {why}", config.describe()))
        })?;
        if entries.is_empty() {
            self.record_update(&mut entries, &self.blank, live, "before-first-apply", now)?;
        }

        let mut own = self.entry_for(manager_name, true);
        let (merged, changes) = self.merge_and_prune(&mut entries, &mut own, live, &config.value)?;
        let mut losses = self.dispossess(&mut entries, live, &merged, &changes)?;
        if !force && !losses.is_empty() {
            if let Some(inherited) = (manager_name == KUBECTL).then(|| self.still_as_last_applied(live)).flatten() {
                losses.iter_mut().for_each(|(_, lost)| *lost = lost.minus(&inherited));
                losses.retain(|(_, lost)| !lost.is_empty());
            }
            if !losses.is_empty() {
                return Err(conflicts::error(losses));
            }
        }
        if !equivalent(live, &merged) {
            own.time = now.format(Precision::Seconds);
        }
        entries.push(own);

        let explain = |error| {
            let (object, kind, why) = (config.describe(), config.type_name(), conversion_failure(&error, &merged));
            ApiError::unknown(format_args!(
                "failed to convert new object ({object}) to proper version: \
                 unable to convert unstructured object to {kind}: {why}"
            ))
        };
        let mut object = conform(self.own.kind.root, &merged, live).map_err(|error| error.refusal(explain))?.value;
        entries::set_list(&mut object, entries::write(entries));
        if manager_name == KUBECTL {
            refresh_last_applied(&mut object, &config.value);
        }
        Ok(object)
    }

    /// Moves the applier's entry out of `entries` and into `own`, with its new set. Gives the object that results,
    /// which is not yet canonical, and how that differs from `live`.
    fn merge_and_prune<'a>(
        &self,
        entries: &mut Vec<Entry<'a>>,
        own: &mut Entry<'a>,
        live: &Value,
        config: &Value,
    ) -> Result<(Value, FieldSet), Failure> {
        let mut merged = merge(self.shape(), live, config)?;
        let wanted = fields_of(self.shape(), &self.scope, config)?;
        own.set_fields(&wanted);
        if let Some(last) = take_entry(entries, own) {
            own.time = last.time.clone();
            if last.api_version != own.api_version || (last.text != own.text && !wanted.includes(&last.fields())) {
                merged = self.prune(merged, &last, entries, &wanted)?;
            }
        }
        let changes = compare(self.shape(), &self.scope, live, &merged)?;
        Ok((merged, changes))
    }

    /// Removes what the applier had `last` time and nobody wants now.
    fn prune(&self, merged: Value, last: &Entry, others: &[Entry], wanted: &FieldSet) -> Result<Value, Failure> {
        let Some(last_version) = self.version(last.api_version) else { return Ok(merged) };
        let all_of = |shape: Shape, object: &Value| {
            fields_of(shape, Scope::everything(), object).map(|set| set.with_holders(shape))
        };
        // The versions in which anything is owned, with that of the last apply first.
        let mut owned = BTreeMap::<_, Vec<_>>::new();
        // The name keeps the metadata in place, though no entry lists it.
        let own_sets =
            [wanted.clone(), FieldSet::of_path(["metadata", "name"])].map(|set| (self.own.kind.api_version, set));
        for (version, set) in others.iter().map(|entry| (entry.api_version, entry.fields())).chain(own_sets) {
            owned.entry((version != last.api_version, version)).or_default().push(set);
        }

        // Take out all that was applied last time, and then put back what somebody owns.
        let (last_kind, last_shape) = (last_version.kind, last_version.shape());
        let (whole, last_set) =
            (self.convert(&merged, self.own.kind, last_kind)?, last.fields().with_holders(last_shape));
        let (mut rest, mut rest_kind) = (remove(last_shape, &whole, &last_set)?, last_kind);
        for ((_, version), sets) in owned {
            let Some(version @ Version { kind, .. }) = self.version(version) else { continue };
            let (shape, whole) = (version.shape(), self.convert(&whole, last_kind, kind)?);
            let staying = all_of(shape, &self.convert(&rest, rest_kind, kind)?)?
                .union(&FieldSet::union_of(&sets).with_holders(shape));
            (rest, rest_kind) = (remove(shape, &whole, &all_of(shape, &whole)?.minus(&staying))?, kind);
        }
        // Of what is still missing, only what the applier had is to go.
        let missing =
            all_of(last_shape, &whole)?.minus(&all_of(last_shape, &self.convert(&rest, rest_kind, last_kind)?)?);
        let pruned = remove(last_shape, &whole, &missing.combine(&last_set, |has, marks| has && marks != 0))?;
        self.convert(&pruned, last_kind, self.own.kind)
    }

    /// The fields that client-side apply set and that have not changed since.
    fn still_as_last_applied(&self, live: &Value) -> Option<FieldSet> {
        let last = parse(live.dig(["metadata", "annotations", LAST_APPLIED]).as_str()?.as_bytes()).ok()?.value;
        if last.get("apiVersion").text() != self.own.kind.api_version || last.get("kind").text() != self.own.kind.name {
            return None;
        }
        self.shape().can_key(&last).then(|| validate(self.shape(), &last))?.ok()?;
        let changes = compare(self.shape(), Scope::everything(), &last, live).ok()?;
        Some(fields_of(self.shape(), Scope::everything(), &last).ok()?.minus(&changes))
    }
}

fn annotations_mut(object: &mut Value) -> Option<&mut Value> {
    object.get_mut("metadata")?.get_mut("annotations")
}

/// Keeps the annotation, if there is one, true to `config`, so that client-side apply can take over again.
fn refresh_last_applied(object: &mut Value, config: &Value) -> Option<()> {
    object.dig(["metadata", "annotations", LAST_APPLIED]).as_str().filter(|text| !text.is_empty())?;
    let mut config = config.clone();
    annotations_mut(&mut config).and_then(|annotations| annotations.remove(LAST_APPLIED));
    let annotations = annotations_mut(object)?;
    annotations.insert(LAST_APPLIED, format!("{config}\n"));
    if annotations.entries().iter().map(|(key, text)| key.len() + text.text().len()).sum::<usize>()
        > MAX_ANNOTATION_BYTES
    {
        annotations.remove(LAST_APPLIED);
        if annotations.is_empty() {
            object.get_mut("metadata")?.remove("annotations");
        }
    }
    Some(())
}
