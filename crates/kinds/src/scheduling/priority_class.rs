use pintle_api::scheduling_v1::PriorityClass;
use pintle_value::At;

use crate::shared::{check, meta, status};
use crate::table::{Column, Table};
use crate::{Context, Door, Rules};

const HIGHEST_FOR_USERS: i64 = 1_000_000_000;
const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

pub static RULES: Rules<PriorityClass> = Rules {
    defaults: |class| class.fill_preemption_policy("PreemptLowerPriority"),
    prepare_create: status::first_generation,
    table: Table {
        columns: &[
            Column::NAME,
            Column::integer("Value", "The priority of the pods in this class."),
            Column::new("Global-Default", "boolean", "Whether pods that name no class get this one."),
            Column::AGE,
            Column::text("PreemptionPolicy", "Whether its pods may evict those of lower priority."),
        ],
        reads: &["value", "globalDefault", "preemptionPolicy"],
        row: |class, row| {
            row.name(class).cell(class.value()).cell(class.global_default()).age(class);
            row.cell(class.preemption_policy().unwrap_or_default());
        },
    },
    ..Rules::new(validate, Door::new(validate_update))
};

pub fn is_system_priority_class(name: &str) -> bool {
    SYSTEM_CLASSES.iter().any(|(known, _)| *known == name)
}

fn validate(class: &PriorityClass, _: &Context, at: At) {
    meta::validate(class, meta::DNS_SUBDOMAIN, at);
    if class.metadata().name().starts_with("system-") {
        if let Some(problem) = departure_from_system_class(class) {
            let rule = "priority class names with 'system-' prefix are reserved for system use only";
            at.field("metadata.name").forbidden(format_args!("{rule}. error: {problem}"));
        }
    } else if class.value() > HIGHEST_FOR_USERS {
        at.field("value")
            .forbidden(format_args!("maximum allowed value of a user defined priority is {HIGHEST_FOR_USERS}"));
    }
    if let Some(policy) = class.preemption_policy() {
        check::required_choice(policy, &["PreemptLowerPriority", "Never"], at.field("preemptionPolicy"));
    }
}

fn departure_from_system_class(class: &PriorityClass) -> Option<String> {
    let name = class.metadata().name();
    match SYSTEM_CLASSES.iter().find(|(known, _)| *known == name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some((_, value)) if *value != class.value() => Some(format!("value of {name} PriorityClass must be {value}")),
        Some(_) => class.global_default().then(|| format!("globalDefault of {name} PriorityClass must be false")),
    }
}

fn validate_update(new: &PriorityClass, old: &PriorityClass, _: &Context, at: At) {
    meta::validate_update(new, old, at);
    if new.value() != old.value() {
        at.field("value").forbidden("may not be changed in an update.");
    }
    at.field("preemptionPolicy").immutable(new.preemption_policy(), old.preemption_policy());
}
