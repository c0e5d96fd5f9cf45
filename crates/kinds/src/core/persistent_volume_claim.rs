use pintle_api::core_v1::*;
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Text, View};
use pintle_value::{At, Quantity, Str, Verbatim, names};

use crate::shared::selector;
use crate::shared::warn::{self, Warner};
use crate::shared::{cells, check, diff, meta, resources, status};
use crate::table::{Column, Row, Table};
use crate::{Context, Door, Rules, Warnings};

/// It came before `storageClassName`, and still wins over it.
pub const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
pub const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];
const ACCESS_MODES: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub const ACCESS_MODES_COLUMN: Column = Column::text("Access Modes", "The ways in which the volume can be mounted.");
pub const CLASS_COLUMN: Column = Column::text("StorageClass", "The class of the storage.");
pub const ATTRIBUTES_COLUMN: Column = Column::text("VolumeAttributesClass", "The class of the volume's attributes.");
pub const MODE_COLUMN: Column = Column::text("VolumeMode", "Whether it is a file system or a block device.").wide();

pub static RULES: Rules<PersistentVolumeClaim> = Rules {
    defaults,
    prepare_create: |claim, context| {
        status::clear(claim, context);
        settle_data_source(claim.spec_mut(), View::absent());
    },
    warn_create: warn,
    subresources: &[("status", status::status_door(validate_status))],
    table: Table {
        columns: &[
            Column::NAME,
            Column::text("Status", "Whether the claim has its volume."),
            Column::text("Volume", "The volume that the claim is bound to."),
            Column::text("Capacity", "The size of that volume."),
            ACCESS_MODES_COLUMN,
            CLASS_COLUMN,
            ATTRIBUTES_COLUMN,
            Column::AGE,
            MODE_COLUMN,
        ],
        reads: &["metadata.annotations", "metadata.deletionTimestamp", "spec", "status"],
        row,
    },
    ..Rules::new(|claim, _, at| validate(claim, View::absent(), at), UPDATE)
};

const UPDATE: Door<PersistentVolumeClaim> = Door {
    prepare: |new, old| {
        status::keep_status(new, old);
        settle_data_source(new.spec_mut(), old.spec());
    },
    warn: |new, _, warnings| warn(new, warnings),
    ..status::spec_door(validate_update)
};

pub fn storage_class_of(claim: &PersistentVolumeClaim) -> Option<&str> {
    claim.metadata().annotations().get(CLASS_ANNOTATION).or(claim.spec().storage_class_name())
}

pub fn defaults(claim: &mut PersistentVolumeClaim) {
    default_spec(claim.spec_mut());
    let status = claim.status_mut();
    status.fill_phase("Pending");
    resources::round(status, "capacity");
    resources::round(status, "allocatedResources");
}

pub fn default_spec(spec: &mut PersistentVolumeClaimSpec) {
    spec.fill_volume_mode("Filesystem");
    resources::round(spec.resources_mut(), "limits");
    resources::round(spec.resources_mut(), "requests");
}

/// `dataSource` is the older field, and ignores the kinds that it does not know. Each field fills in the other.
fn settle_data_source(spec: &mut PersistentVolumeClaimSpec, old: &PersistentVolumeClaimSpec) {
    // The gate CrossNamespaceVolumeDataSource is off.
    if is_foreign(spec) && old.data_source_ref().is_none() {
        spec.clear_data_source_ref();
    }
    let is_known = |source: &TypedLocalObjectReference| {
        let kind = (source.api_group().unwrap_or_default(), source.kind());
        matches!(kind, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
    };
    let had_any = old.data_source().is_some() || old.data_source_ref().is_some();
    if !had_any && spec.data_source_ref().is_none() && !spec.data_source().is_none_or(is_known) {
        spec.clear_data_source();
    }
    mirror_data_source(spec);
}

fn mirror_data_source(spec: &mut PersistentVolumeClaimSpec) {
    match (spec.data_source(), spec.data_source_ref()) {
        (Some(source), None) => spec.set_data_source_ref(source.cast::<TypedObjectReference>().clone()),
        (None, Some(reference)) if !is_foreign(spec) => spec.set_data_source(local(reference)),
        _ => {}
    }
}

fn local(reference: &TypedObjectReference) -> TypedLocalObjectReference {
    let mut reference = reference.clone();
    reference.clear_namespace();
    View::from_tree(reference.into_tree())
}

fn is_foreign(spec: &PersistentVolumeClaimSpec) -> bool {
    spec.data_source_ref().and_then(|it| it.namespace()).is_some_and(|namespace| !namespace.is_empty())
}

fn validate(claim: &PersistentVolumeClaim, old: &PersistentVolumeClaimSpec, at: At) {
    meta::validate(claim, meta::DNS_SUBDOMAIN, at);
    validate_spec(claim.spec(), old, at.field("spec"));
}

/// The claim that a pod's ephemeral volume gets.
pub fn validate_template(template: &PersistentVolumeClaimTemplate, at: At) {
    meta::validate_embedded(template.metadata(), at.field("metadata"));
    validate_spec(template.spec(), View::absent(), at.field("spec"));
}

/// `old` is absent on create.
pub fn validate_spec(spec: &PersistentVolumeClaimSpec, old: &PersistentVolumeClaimSpec, at: At) {
    let lenience = selector::lenience_after(old.selector());
    selector::validate_with(spec.selector(), lenience, at.field("selector"));
    access_modes(spec.access_modes(), "at least 1 access mode is required", at.field("accessModes"));
    match spec.resources().requests().get("storage") {
        None => at.field("resources[storage]").required(""),
        Some(size) => resources::positive(size, at.field("resources[storage]")),
    }
    check::optional_name(
        spec.storage_class_name().unwrap_or_default(),
        names::dns_subdomain,
        at.field("storageClassName"),
    );
    check::optional_choice(spec.volume_mode(), VOLUME_MODES, at.field("volumeMode"));
    let any_group = old.data_source().is_some() || old.data_source_ref().is_some();
    for (field, source) in
        [("dataSource", spec.data_source().map(View::cast)), ("dataSourceRef", spec.data_source_ref())]
    {
        source.into_iter().for_each(|source| data_source(source, any_group, at.field(field)));
    }
    match spec.data_source().zip(spec.data_source_ref()) {
        Some(_) if is_foreign(spec) => {
            at.invalid(Verbatim("{}"), "may not be specified when dataSourceRef.namespace is specified")
        }
        Some((source, reference)) if *source != local(reference) => {
            at.invalid(Verbatim("{}"), "must match dataSourceRef")
        }
        _ => {}
    }
    let class = spec.volume_attributes_class_name().unwrap_or_default();
    check::optional_name(class, names::dns_subdomain, at.field("volumeAttributesClassName"));
}

pub fn access_modes(modes: &[Text], if_missing: &str, at: At) {
    if modes.is_empty() {
        at.required(if_missing);
    }
    let known: Vec<_> = modes.iter().filter(|mode| at.one_of(mode, ACCESS_MODES)).collect();
    let is_exclusive = |mode: &&Text| *mode == "ReadWriteOncePod";
    if known.iter().any(is_exclusive) && !known.iter().all(is_exclusive) {
        at.forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

fn data_source(source: &TypedObjectReference, any_group: bool, at: At) {
    check::all_required(&[("name", source.name()), ("kind", source.kind())], at);
    match source.api_group().unwrap_or_default() {
        "" if source.kind() != "PersistentVolumeClaim" => {
            at.invalid(source.kind(), "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        }
        group if !any_group => check::optional_name(group, names::dns_subdomain, at.field("apiGroup")),
        _ => {}
    }
    check::optional_name(source.namespace().unwrap_or_default(), names::dns_label, at.field("namespace"));
}

pub fn basic_amount(amount: Quantity, at: At) {
    if amount.is_negative() {
        at.invalid(amount.value(), "must be a valid resource quantity");
    }
}

fn validate_update(new: &PersistentVolumeClaim, old: &PersistentVolumeClaim, _: &Context, at: At) {
    // Upstream runs these checks twice, and reports what they find twice.
    validate(new, old.spec(), at);
    meta::validate_update(new, old, at);
    validate(new, old.spec(), at);
    frozen_spec(new, old, at);
    let size = |list: &resources::ResourceList| list.get("storage").unwrap_or_default();
    let asked = size(new.spec().resources().requests());
    if asked < size(old.spec().resources().requests()) && asked <= size(old.status().capacity()) {
        at.field("spec.resources.requests.storage").forbidden("field can not be less than status.capacity");
    }
    at.field("volumeMode").immutable(new.spec().volume_mode(), old.spec().volume_mode());
    let class = new.spec().volume_attributes_class_name();
    if class != old.spec().volume_attributes_class_name()
        && class.is_none_or(str::is_empty)
        && old.status().current_volume_attributes_class_name().is_some()
    {
        let value = if class.is_none() { "nil" } else { "empty string" };
        let detail =
            format_args!("update to {value} is forbidden when status.currentVolumeAttributesClassName is not nil");
        at.field("spec.volumeAttributesClassName").forbidden(detail);
    }
}

/// A claim may learn its volume and its class once, and a bound one may change its size and its attributes.
fn frozen_spec(new: &PersistentVolumeClaim, old: &PersistentVolumeClaim, at: At) {
    let (mut now, mut before) = (new.spec().clone(), old.spec().clone());
    mirror_data_source(&mut before);
    before.fill_volume_name(now.volume_name());
    let [annotation, old_annotation] = [new, old].map(|it| it.metadata().annotations().get(CLASS_ANNOTATION));
    let class = new.spec().storage_class_name();
    let learns_class =
        before.storage_class_name().is_none() && class.is_some() && old_annotation.is_none_or(|it| Some(it) == class);
    if learns_class {
        now.clear_storage_class_name();
    }
    if !(learns_class && annotation.is_none()) {
        let at = at.field("metadata.annotations");
        at.field(CLASS_ANNOTATION).immutable(annotation.unwrap_or_default(), old_annotation.unwrap_or_default());
    }
    if new.status().phase() == "Bound" {
        if !now.resources().requests().is_empty() {
            let size = before.resources().requests().get("storage").unwrap_or_default();
            now.resources_mut().insert_requests("storage", size);
        }
        now.set_volume_attributes_class_name(before.volume_attributes_class_name());
    }
    if now != before {
        let rule =
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        at.field("spec").forbidden(format_args!("{rule}\n{}", diff::unified(&before, &now)));
    }
}

fn validate_status(new: &PersistentVolumeClaim, old: &PersistentVolumeClaim, _: &Context, at: At) {
    meta::validate_update(new, old, at);
    let (status, at) = (new.status(), at.field("status"));
    status.capacity().iter().for_each(|(name, amount)| basic_amount(amount, at.field("capacity").key(name)));
    let at_states = at.field("allocatedResourceStatuses");
    for (name, state) in status.allocated_resource_statuses().iter() {
        resource_key(name, at_states);
        if !RESIZE_STATES.contains(&state) {
            at_states.not_supported(name, RESIZE_STATES);
        }
    }
    let at = at.field("allocatedResources");
    for (name, amount) in status.allocated_resources().iter().filter(|(name, _)| at.passes(|at| resource_key(name, at)))
    {
        basic_amount(amount, at.key(name));
    }
}

fn resource_key(name: &str, at: At) {
    if at.passes(|at| check::name(name, names::qualified_name, at)) && resources::is_native(name) {
        at.one_of(name, &["storage"]);
    }
}

fn warn(claim: &PersistentVolumeClaim, warnings: &mut Warnings) {
    warn::collect(warnings, |warn, at| {
        warn_class_annotation(claim.metadata(), warn, at);
        warn_spec(claim.spec(), warn, at.field("spec"));
    });
}

pub fn warn_class_annotation(metadata: &ObjectMeta, warn: &Warner, at: At) {
    if metadata.annotations().contains_key(CLASS_ANNOTATION) {
        let advice = r#"deprecated since v1.8; use "storageClassName" attribute instead"#;
        warn.at(at.field("metadata.annotations").key(CLASS_ANNOTATION), advice);
    }
}

pub fn warn_spec(spec: &PersistentVolumeClaimSpec, warn: &Warner, at: At) {
    warn.fractional_bytes(spec.resources().requests().get("storage"), at.field("resources.requests[storage]"));
    warn.fractional_bytes(spec.resources().limits().get("storage"), at.field("resources.limits[storage]"));
}

pub fn abbreviate(modes: &[Text]) -> Str {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    cells::joined(all.iter().filter(|(name, _)| modes.iter().any(|mode| mode == name)).map(|(_, short)| short), ",")
}

pub fn phase<'a>(metadata: &ObjectMeta, phase: &'a str) -> &'a str {
    if metadata.deletion_timestamp().is_some() { "Terminating" } else { phase }
}

fn row(claim: &PersistentVolumeClaim, row: &mut Row) {
    let (metadata, spec, status) = (claim.metadata(), claim.spec(), claim.status());
    row.name(claim).cell(phase(metadata, status.phase())).cell(spec.volume_name());
    match spec.volume_name() {
        "" => row.cell("").cell(""),
        _ => row
            .cell(status.capacity().get("storage").unwrap_or_default().to_string())
            .cell(abbreviate(status.access_modes())),
    };
    row.cell(storage_class_of(claim).unwrap_or_default());
    row.cell(spec.volume_attributes_class_name().unwrap_or("<unset>")).age(claim);
    row.cell(spec.volume_mode().unwrap_or("<unset>"));
}
