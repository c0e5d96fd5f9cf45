//! A definition, apart from what each of its versions holds.

use std::collections::HashSet;

use pintle_api::View;
use pintle_api::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionNames};
use pintle_kinds::shared::{check, meta};
use pintle_value::{At, names};

use super::{approval, conversion, has_condition, schemas, versions, walk};
use crate::schema::embedded::validate_kind;

pub(super) fn definition(new: &CustomResourceDefinition, old: Option<&CustomResourceDefinition>, at: At) {
    match old {
        Some(old) => meta::validate_generic_update(new, old, at),
        None => metadata(new, at),
    }
    spec(new, old, at.field("spec"));
    if let Some(old) = old {
        let is_established = has_condition(old, "Established");
        for (path, is_fixed) in
            [("scope", is_established), ("names.kind", is_established), ("group", true), ("names.plural", true)]
        {
            let [now, before] = [new, old].map(|it| it.spec().tree().dig(path.split('.')).text());
            if is_fixed {
                at.field("spec").field(path).immutable(now, before);
            }
        }
    }
    names(new.status().accepted_names(), at.field("status.acceptedNames"));
    stored_versions(new, at.field("status.storedVersions"));
    approval::validate(new, old, at);
    if new.spec().preserve_unknown_fields() && !old.is_some_and(|old| old.spec().preserve_unknown_fields()) {
        at.field("spec.preserveUnknownFields").invalid(
            true,
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
        );
    }
}

fn metadata(definition: &CustomResourceDefinition, at: At) {
    meta::validate_generic(definition, meta::DNS_SUBDOMAIN, at);
    let wanted = format!("{}.{}", definition.spec().names().plural(), definition.spec().group());
    for (field, name) in
        [("generateName", definition.metadata().generate_name()), ("name", definition.metadata().name())]
    {
        if !name.is_empty() && name != wanted {
            at.field("metadata").field(field).invalid(name, r#"must be spec.names.plural+"."+spec.group"#);
        }
    }
}

fn spec(new: &CustomResourceDefinition, old: Option<&CustomResourceDefinition>, at: At) {
    let (spec, group) = (new.spec(), new.spec().group());
    let at_group = at.field("group");
    if check::required(group, at_group) && joined(group, names::dns_subdomain, at_group) && !group.contains('.') {
        at_group.invalid(group, "should be a domain with at least one dot");
    }
    check::required_choice(spec.scope(), &["Cluster", "Namespaced"], at.field("scope"));
    if !old.is_some_and(|old| schemas(old).any(|schema| schema.is_null())) {
        for (_, at) in at.field("versions").each(schemas(new)).filter(|(schema, _)| schema.is_null()) {
            at.field("schema.openAPIV3Schema").required("");
        }
    }
    if spec.preserve_unknown_fields() && schemas(new).flat_map(walk::all).any(|it| !it.get("default").is_null()) {
        at.field("preserveUnknownFields").invalid(true, "must be false in order to use defaults in the schema");
    }
    versions::validate_own(new, old, at.field("versions"));
    let mut seen = HashSet::new();
    if !spec.versions().iter().all(|version| seen.insert(version.name())) {
        at.field("versions").invalid(versions::quoted(new), "must contain unique version names");
    }
    if spec.versions().iter().filter(|version| version.storage()).count() != 1 {
        at.field("versions").invalid(versions::quoted(new), "must have exactly one version marked as storage version");
    }
    if let Some(first) = spec.versions().first().filter(|first| !first.name().is_empty()) {
        joined(first.name(), names::dns_1035_label, at.field("version"));
    }
    let given = ["plural", "singular", "kind", "listKind"].map(|field| (field, spec.names().tree().get(field).text()));
    check::all_required(&given, at.field("names"));
    names(spec.names(), at.field("names"));
    versions::validate_common(new, old, at);
    conversion::validate(new, old, at.field("conversion"));
}

/// Reports all that is wrong with a name as one failure, and says whether nothing was.
pub(super) fn joined(name: &str, rule: fn(&str) -> names::Problems, at: At) -> bool {
    let problems = rule(name);
    if !problems.is_empty() {
        at.invalid(name, problems.join(","));
    }
    problems.is_empty()
}

pub(super) fn names(given: &CustomResourceDefinitionNames, at: At) {
    for (field, name) in [("plural", given.plural()), ("singular", given.singular())] {
        if !name.is_empty() {
            joined(name, names::dns_1035_label, at.field(field));
        }
    }
    for (field, kind) in [("kind", given.kind()), ("listKind", given.list_kind())] {
        if !kind.is_empty() {
            validate_kind(kind, at.field(field));
        }
    }
    let each = |field, list: &[pintle_api::Text]| {
        for (name, at) in at.field(field).each(list) {
            joined(name, names::dns_1035_label, at);
        }
    };
    each("shortNames", given.short_names());
    if !given.kind().is_empty() && given.kind() == given.list_kind() {
        at.field("listKind").invalid(given.list_kind(), "kind and listKind may not be the same");
    }
    each("categories", given.categories());
}

fn stored_versions(definition: &CustomResourceDefinition, at: At) {
    let (stored, versions) = (definition.status().stored_versions(), definition.spec().versions());
    if stored.is_empty() {
        return at.invalid(stored, "must have at least one stored version");
    }
    let mut unclaimed: HashSet<_> = stored.iter().map(|name| name.as_str()).collect();
    for version in versions.iter().filter(|version| !unclaimed.remove(version.name()) && version.storage()).take(16) {
        at.invalid(stored, format_args!("must have the storage version {}", version.name()));
    }
    let known: HashSet<_> = versions.iter().map(|version| version.name()).collect();
    for (name, at) in at.each(stored).filter(|(name, _)| !known.contains(name.as_str())) {
        let name = name.as_str();
        at.invalid(
            name,
            format_args!(
                "missing from spec.versions; {name} was previously a storage version, and must remain in \
                 spec.versions until a storage migration ensures no data remains persisted in {name} and removes \
                 {name} from status.storedVersions"
            ),
        );
    }
}
