//! The validation of metadata. Each public function takes the place of the object, not of its metadata.

use std::collections::BTreeSet;

use pintle_api::meta_v1::{ManagedFieldsEntry, ObjectMeta, OwnerReference};
use pintle_api::{Dict, Text, Typed, View};
use pintle_value::names::{self, Problems};
use pintle_value::{At, Quoted, Time, Verbatim};

pub const ORPHAN: &str = "orphan";
pub const FOREGROUND_DELETION: &str = "foregroundDeletion";

const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const MAX_MANAGER_BYTES: usize = 128;
const MAX_SUBRESOURCE_BYTES: usize = 256;

/// What a kind asks of its names.
#[derive(Clone, Copy)]
pub struct NameRule {
    pub name: fn(&str) -> Problems,
    /// For `generateName`.
    pub prefix: fn(&str) -> Problems,
}

pub const DNS_SUBDOMAIN: NameRule =
    NameRule { name: names::dns_subdomain, prefix: |text| names::dns_subdomain(&closed(text)) };
pub const DNS_LABEL: NameRule = NameRule { name: names::dns_label, prefix: |text| names::dns_label(&closed(text)) };
pub const DNS_1035_LABEL: NameRule =
    NameRule { name: names::dns_1035_label, prefix: |text| names::dns_1035_label(&closed(text)) };
pub const PATH_SEGMENT: NameRule = NameRule { name: names::path_segment, prefix: names::path_segment_prefix };

/// A prefix may end in a dash. Upstream's `maskTrailingDash` also hides the character before it.
fn closed(prefix: &str) -> String {
    let mut kept = prefix.chars();
    match (kept.next_back(), kept.next_back()) {
        (Some('-'), Some(_)) => format!("{}a", kept.as_str()),
        _ => prefix.to_owned(),
    }
}

/// What most kinds check: [`validate_generic`], and that finalizers are qualified or standard.
pub fn validate(object: &impl Typed, rule: NameRule, at: At) {
    let metadata = ObjectMeta::within(object.tree());
    check(metadata, rule, at.field("metadata"));
    check_finalizer_names(metadata, at.field("metadata"));
}

/// What is asked of every object.
pub fn validate_generic(object: &impl Typed, rule: NameRule, at: At) {
    check(ObjectMeta::within(object.tree()), rule, at.field("metadata"));
}

/// The counterpart of [`validate`] for updates.
pub fn validate_update<T: Typed>(new: &T, old: &T, at: At) {
    validate_generic_update(new, old, at);
    check_finalizer_names(ObjectMeta::within(new.tree()), at.field("metadata"));
}

pub fn validate_generic_update<T: Typed>(new: &T, old: &T, at: At) {
    check_update(ObjectMeta::within(new.tree()), ObjectMeta::within(old.tree()), at.field("metadata"));
}

/// The metadata in a template for claims, which may hold only labels and annotations. `at` is its own place.
pub fn validate_embedded(metadata: &ObjectMeta, at: At) {
    annotations(metadata.annotations(), at.field("annotations"));
    labels(metadata.labels(), at.field("labels"));
    for (field, value) in metadata.tree().entries() {
        if !value.is_null() && field != "labels" && field != "annotations" {
            at.field(if field == "uid" { "uID" } else { field }).forbidden("cannot be set");
        }
    }
}

fn check(metadata: &ObjectMeta, rule: NameRule, at: At) {
    let (prefix, name, namespace) = (metadata.generate_name(), metadata.name(), metadata.namespace());
    if !prefix.is_empty() {
        at.field("generateName").invalid_each(prefix, (rule.prefix)(prefix));
    }
    match name {
        "" => at.field("name").required("name or generateName is required"),
        _ => at.field("name").invalid_each(name, (rule.name)(name)),
    }
    if !namespace.is_empty() {
        at.field("namespace").invalid_each(namespace, names::dns_label(namespace));
    }
    at.field("generation").non_negative(metadata.generation());
    check_content(metadata, at);
    check_finalizers(metadata.finalizers(), at.field("finalizers"));
}

fn check_update(new: &ObjectMeta, old: &ObjectMeta, at: At) {
    if old.deletion_timestamp().is_some() {
        let known: BTreeSet<_> = old.finalizers().iter().map(Text::as_str).collect();
        let added: BTreeSet<_> = new.finalizers().iter().map(Text::as_str).filter(|it| !known.contains(it)).collect();
        if !added.is_empty() {
            let added: Vec<_> = added.iter().map(|name| Quoted(name).to_string()).collect();
            at.field("finalizers").forbidden(format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
                added.join(", ")
            ));
        }
    }
    if new.resource_version().is_empty() {
        at.field("resourceVersion").invalid("", "must be specified for an update");
    }
    if new.generation() < old.generation() {
        at.field("generation").invalid(new.generation(), "must not be decremented");
    }
    for name in ["name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        let value = new.tree().get(name);
        if value != old.tree().get(name) {
            let is_zero_time = name == "deletionTimestamp" && new.deletion_timestamp() == Some(Time::ZERO);
            at.field(name).invalid((!is_zero_time).then_some(value), "field is immutable");
        }
    }
    check_content(new, at);
}

fn check_content(metadata: &ObjectMeta, at: At) {
    labels(metadata.labels(), at.field("labels"));
    annotations(metadata.annotations(), at.field("annotations"));
    owner_references(metadata.owner_references(), at.field("ownerReferences"));
    managed_fields(metadata.managed_fields(), at.field("managedFields"));
}

pub fn labels(labels: &Dict<Text>, at: At) {
    for (key, value) in labels.iter() {
        at.invalid_each(key, names::qualified_name(key));
        at.invalid_each(value, names::label_value(value));
    }
}

pub fn annotations(annotations: &Dict<Text>, at: At) {
    // Case does not matter in these keys.
    for key in annotations.keys().filter(|key| !names::qualified_name(key).is_empty()) {
        at.invalid_each(key, names::qualified_name(&key.to_lowercase()));
    }
    if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        at.too_long(MAX_ANNOTATION_BYTES);
    }
}

fn owner_references(owners: &[OwnerReference], at: At) {
    let mut first_controller = None;
    for owner in owners {
        let (group, version) = owner.api_version().split_once('/').unwrap_or(("", owner.api_version()));
        if version.is_empty() || version.contains('/') {
            at.field("apiVersion").invalid(owner.api_version(), "version must not be empty");
        }
        for (field, value) in [("kind", owner.kind()), ("name", owner.name()), ("uid", owner.uid())] {
            if value.is_empty() {
                at.field(field).invalid(value, "must not be empty");
            }
        }
        if (group, version, owner.kind()) == ("", "v1", "Event") {
            at.invalid(owner, "/v1, Kind=Event is disallowed from being an owner");
        }
        if owner.controller() == Some(true) {
            let name = format!("{}/{}", owner.kind(), owner.name());
            match &first_controller {
                None => first_controller = Some(name),
                Some(first) => {
                    let rule = "Only one reference can have Controller set to true";
                    let detail = format_args!("{rule}. Found \"true\" in references for {first} and {name}");
                    // Upstream quotes the whole list each time, which would grow with the square of a long one.
                    if owners.len() <= 16 { at.invalid(owners, detail) } else { at.invalid(Verbatim(""), detail) }
                }
            }
        }
    }
}

fn check_finalizers(finalizers: &[Text], at: At) {
    for finalizer in finalizers {
        at.invalid_each(finalizer, names::qualified_name(finalizer));
    }
    if [ORPHAN, FOREGROUND_DELETION].iter().all(|wanted| finalizers.iter().any(|finalizer| finalizer == wanted)) {
        at.invalid(finalizers, format_args!("finalizer {ORPHAN} and {FOREGROUND_DELETION} cannot be both set"));
    }
}

fn check_finalizer_names(metadata: &ObjectMeta, at: At) {
    for (finalizer, at) in at.field("finalizers").each(metadata.finalizers()) {
        standard_or_qualified_finalizer(finalizer, at);
    }
}

pub fn standard_or_qualified_finalizer(name: &str, at: At) {
    if !name.contains('/') && !["kubernetes", ORPHAN, FOREGROUND_DELETION].contains(&name) {
        at.invalid(name, "name is neither a standard finalizer name nor is it fully qualified");
    }
}

fn managed_fields(entries: &[ManagedFieldsEntry], at: At) {
    for (entry, at) in at.each(entries) {
        if !matches!(entry.operation(), "Apply" | "Update") {
            at.field("operation").invalid(entry.operation(), "must be `Apply` or `Update`");
        }
        if !matches!(entry.fields_type(), "" | "FieldsV1") {
            at.field("fieldsType").invalid(entry.fields_type(), "must be `FieldsV1`");
        }
        field_manager(entry.manager(), at.field("manager"));
        if entry.subresource().len() > MAX_SUBRESOURCE_BYTES {
            at.field("subresource").too_long(MAX_SUBRESOURCE_BYTES);
        }
    }
}

pub fn field_manager(name: &str, at: At) {
    if name.len() > MAX_MANAGER_BYTES {
        at.too_long(MAX_MANAGER_BYTES);
    }
    let unprintable = name.char_indices().filter(|(_, character)| !pintle_value::is_printable(*character));
    for (position, character) in unprintable.take(MAX_MANAGER_BYTES) {
        let shown = &name[..name.floor_char_boundary(8 * MAX_MANAGER_BYTES)];
        at.invalid(shown, format_args!("invalid character U+{:04X} (at position {position})", u32::from(character)));
    }
}
