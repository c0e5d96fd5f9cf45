//! StorageClass and VolumeAttributesClass, which both name a driver and give it parameters.

use std::collections::{BTreeMap, BTreeSet};

use pintle_api::core_v1::TopologySelectorTerm;
use pintle_api::storage_v1::{StorageClass, VolumeAttributesClass};
use pintle_api::{Dict, Text, Typed, same_field};
use pintle_value::{At, names};

use crate::shared::{check, limit, meta, node_selector};
use crate::table::{Column, Row, Table};
use crate::{Context, Door, Rules, Warnings};

const MAX_PARAMETERS: usize = 512;
/// The annotations that make a StorageClass the default.
pub const DEFAULT_CLASS_MARKS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

pub static STORAGE: Rules<StorageClass> = Rules {
    defaults: |class| {
        class.fill_reclaim_policy("Delete");
        class.fill_volume_binding_mode("Immediate");
    },
    warn_create: warn,
    table: Table {
        columns: &[
            Column::NAME,
            Column::text("Provisioner", "The driver that makes volumes of this class."),
            Column::text("ReclaimPolicy", "What becomes of a volume once it is released."),
            Column::text("VolumeBindingMode", "When a claim gets its volume."),
            Column::text("AllowVolumeExpansion", "Whether volumes may grow."),
            Column::AGE,
        ],
        reads: &["metadata.annotations", "provisioner", "reclaimPolicy", "volumeBindingMode", "allowVolumeExpansion"],
        row,
    },
    ..Rules::new(
        validate_storage,
        Door {
            warn: |new, _, warnings| warn(new, warnings),
            ..Door::new(|new, old, context, at| {
                validate_storage(new, context, at);
                validate_change(new, old, &["parameters", "provisioner", "reclaimPolicy"], at);
                at.field("volumeBindingMode").immutable(new.volume_binding_mode(), old.volume_binding_mode());
            })
        },
    )
};

pub static ATTRIBUTES: Rules<VolumeAttributesClass> = Rules {
    table: Table {
        columns: &[Column::NAME, Column::text("DriverName", "The driver that takes the attributes."), Column::AGE],
        reads: &["driverName"],
        row: |class, row| {
            row.name(class).cell(class.driver_name()).age(class);
        },
    },
    ..Rules::new(
        validate_attributes,
        Door::new(|new, old, context, at| {
            check::twice(at, |at| validate_attributes(new, context, at));
            validate_change(new, old, &["driverName", "parameters"], at);
        }),
    )
};

fn validate_storage(class: &StorageClass, _: &Context, at: At) {
    meta::validate(class, meta::DNS_SUBDOMAIN, at);
    driver(class.provisioner(), at.field("provisioner"));
    parameters(class.parameters(), at.field("parameters"));
    let policy = class.reclaim_policy().filter(|policy| !policy.is_empty());
    check::optional_choice(policy, &["Delete", "Retain"], at.field("reclaimPolicy"));
    let modes = ["Immediate", "WaitForFirstConsumer"];
    check::optional_choice(class.volume_binding_mode(), &modes, at.field("volumeBindingMode"));
    // Upstream starts from one empty term for each real one, and reports a term once for each that it equals.
    let mut seen = BTreeMap::from([(BTreeMap::new(), class.allowed_topologies().len())]);
    for (term, at) in at.field("allowedTopologies").each(class.allowed_topologies()) {
        let at = at.field("matchLabelExpressions");
        let equals = seen.entry(topology(term, at)).or_default();
        (0..*equals).take(limit::QUOTING_FAILURES).for_each(|_| at.duplicate(""));
        *equals += 1;
    }
}

fn validate_attributes(class: &VolumeAttributesClass, _: &Context, at: At) {
    meta::validate(class, meta::DNS_SUBDOMAIN, at);
    driver(class.driver_name(), at.field("driverName"));
    let at = at.field("parameters");
    if class.parameters().is_empty() {
        at.required("must contain at least one key/value pair");
    }
    parameters(class.parameters(), at);
}

fn driver(name: &str, at: At) {
    if check::required(name, at) && !names::qualified_name(name).is_empty() {
        check::name(&name.to_lowercase(), names::qualified_name, at);
    }
}

fn parameters(parameters: &Dict<Text>, at: At) {
    if parameters.len() > MAX_PARAMETERS {
        return at.too_long(MAX_PARAMETERS);
    }
    if parameters.contains_key("") {
        at.invalid("", "field can not be empty.");
    }
    super::validate_map_size(parameters, at);
}

/// Checks a term, and returns its meaning.
fn topology<'a>(term: &'a TopologySelectorTerm, at: At) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut meaning = BTreeMap::new();
    for (requirement, at) in at.each(term.match_label_expressions()) {
        let values = requirement.values().iter().map(Text::as_str);
        if requirement.values().is_empty() {
            at.field("values").required("");
        }
        limit::unique(values.clone(), "", at.field("values"));
        check::name(requirement.key(), names::qualified_name, at.field("key"));
        if meaning.insert(requirement.key(), values.collect()).is_some() {
            at.field("key").duplicate(requirement.key());
        }
    }
    meaning
}

fn validate_change<T: Typed>(new: &T, old: &T, fixed: &[&str], at: At) {
    meta::validate_update(new, old, at);
    for field in fixed.iter().filter(|field| !same_field(new, old, field)) {
        at.field(field).forbidden(format_args!("updates to {field} are forbidden."));
    }
}

fn warn(class: &StorageClass, warnings: &mut Warnings) {
    for (index, term) in class.allowed_topologies().iter().enumerate() {
        for (position, requirement) in term.match_label_expressions().iter().enumerate() {
            if let Some(advice) = node_selector::deprecation(requirement.key()) {
                warnings.push(format!("allowedTopologies[{index}].matchLabelExpressions[{position}].key: {advice}"));
            }
        }
    }
}

fn row(class: &StorageClass, row: &mut Row) {
    let is_default = DEFAULT_CLASS_MARKS.iter().any(|mark| class.metadata().annotations().get(mark) == Some("true"));
    row.cell([class.metadata().name(), if is_default { " (default)" } else { "" }].concat()).cell(class.provisioner());
    row.cell(class.reclaim_policy()).cell(class.volume_binding_mode());
    row.cell(class.allow_volume_expansion().unwrap_or_default()).age(class);
}
