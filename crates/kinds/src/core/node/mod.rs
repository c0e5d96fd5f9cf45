//! Nodes.

mod annotations;
mod table;

use pintle_api::core_v1::{Node, NodeSpec, NodeStatus, Taint};
use pintle_api::{Text, View};
use pintle_value::{At, names};

use crate::shared::ip::{self, Cidr};
use crate::shared::seen::Seen;
use crate::shared::{check, gated, limit, meta, resources, status};
use crate::{Context, Door, Rules, Selection, Warnings};

pub static RULES: Rules<Node> = Rules {
    defaults,
    prepare_create: |node, _| drop_dynamic_config(node, Node::absent()),
    warn_create: warn,
    subresources: &[(
        "status",
        Door {
            prepare: |new, old| {
                status::keep_spec(new, old);
                drop_dynamic_config(new, old);
            },
            ..status::status_door(validate_change)
        },
    )],
    selection: Selection {
        namespace: false,
        ..Selection::of(&[("spec.unschedulable", |it| if it.spec().unschedulable() { "true" } else { "false" }.into())])
    },
    table: table::TABLE,
    ..Rules::new(
        validate,
        Door {
            prepare: |new, old| {
                status::keep_status(new, old);
                drop_dynamic_config(new, old);
            },
            warn: |new, _, warnings| warn(new, warnings),
            resets: &["status"],
            ..Door::new(|new, old, context, at| {
                validate(new, context, at);
                validate_change(new, old, context, at);
            })
        },
    )
};

fn defaults(node: &mut Node) {
    // Where the two fields disagree, the older one wins.
    let spec = node.spec();
    match (spec.pod_cidr(), spec.pod_cidrs().first().cloned()) {
        ("", Some(first)) => node.spec_mut().set_pod_cidr(&first),
        (single, first) if single != first.as_deref().unwrap_or_default() => {
            let single = Text::from(single);
            node.spec_mut().set_pod_cidrs([single]);
        }
        _ => {}
    }
    let status = node.status_mut();
    if status.allocatable().is_empty() {
        status.set_allocatable(status.capacity().clone());
    }
    resources::round(status, "capacity");
    resources::round(status, "allocatable");
}

/// Dynamic kubelet configuration is gone, so only a node that has its fields may keep them.
fn drop_dynamic_config(new: &mut Node, old: &Node) {
    gated::drop_unless_used(new, old, &["spec", "configSource"]);
    gated::drop_unless_used(new, old, &["status", "config"]);
}

fn validate(node: &Node, _: &Context, at: At) {
    meta::validate(node, meta::DNS_SUBDOMAIN, at);
    validate_content(node, at);
    if let Some(bytes @ ..=0) = node.status().node_info().swap().and_then(|swap| swap.capacity()) {
        at.field("metadata.nodeSwapStatus.capacity").invalid(bytes, "must be greater than 0");
    }
    validate_pod_ranges(node.spec().pod_cidrs(), at.field("spec.podCIDRs"));
}

fn validate_content(node: &Node, at: At) {
    annotations::validate(node.metadata().annotations(), at.field("metadata.annotations"));
    // Upstream does report these under the metadata.
    validate_taints(node.spec().taints(), at.field("metadata.taints"));
    validate_amounts(node.status(), at.field("status"));
}

fn validate_taints(taints: &[Taint], at: At) {
    let mut seen = Seen::default();
    for (taint, at) in at.each(taints) {
        check::name(taint.key(), names::qualified_name, at.field("key"));
        if let problems @ [_, ..] = names::label_value(taint.value()).as_slice() {
            at.field("value").invalid(taint.value(), problems.join(";"));
        }
        check::required_choice(taint.effect(), super::pod::scheduling::TAINT_EFFECTS, at.field("effect"));
        if !seen.insert((taint.effect(), taint.key())) {
            let rule = "taints must be unique by key and effect pair";
            at.report(pintle_value::ErrorKind::Duplicate, Some(taint), &rule);
        }
    }
}

fn validate_amounts(status: &NodeStatus, at: At) {
    for (field, amounts) in [("capacity", status.capacity()), ("allocatable", status.allocatable())] {
        for (name, amount) in amounts.iter() {
            resources::validate_amount(name, amount, at.field(field).field(name));
        }
    }
}

fn validate_pod_ranges(ranges: &[Text], at: At) {
    let parsed: Vec<_> = at.each(ranges).map(|(range, at)| ip::validate_legacy_cidr(range, at)).collect();
    if ranges.len() < 2 {
        return;
    }
    if let Some((index, range)) = ranges.iter().enumerate().find(|(_, range)| Cidr::parse(range).is_none()) {
        let cause = format!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {range})");
        at.internal(format_args!("invalid PodCIDRs. failed to check with dual stack with error:{cause}"));
    }
    if !matches!(parsed[..], [Some(first), Some(second)] if first.width() != second.width()) {
        at.invalid(ranges, "may specify no more than one CIDR for each IP family");
    }
}

fn validate_change(new: &Node, old: &Node, _: &Context, at: At) {
    meta::validate_update(new, old, at);
    validate_content(new, at);
    let addresses = new.status().addresses();
    for (index, _) in limit::repeats(addresses.iter().map(|it| (it.r#type(), it.address()))) {
        at.field("status.addresses").index(index).duplicate(addresses.get(index));
    }
    validate_spec_change(new.spec(), old.spec(), at.field("spec"));
}

fn validate_spec_change(new: &NodeSpec, old: &NodeSpec, at: At) {
    let set_once = |name| format!("node updates may not change {name} except from \"\" to valid");
    let (ranges, old_ranges) = (new.pod_cidrs(), old.pod_cidrs());
    let changed_ranges = match old_ranges.len() {
        0 => 0,
        count if count != ranges.len() => 1,
        _ => ranges.iter().zip(old_ranges).filter(|(new, old)| new != old).count(),
    };
    for _ in 0..changed_ranges {
        at.field("podCIDRs").forbidden(set_once("podCIDR"));
    }
    if !old.provider_id().is_empty() && new.provider_id() != old.provider_id() {
        at.field("providerID").forbidden(set_once("providerID"));
    }
    if new.external_id() != old.external_id() {
        at.field("externalID").forbidden("may not be updated");
    }
}

fn warn(node: &Node, warnings: &mut Warnings) {
    let spec = node.spec();
    if spec.config_source().is_some() {
        warnings.push("spec.configSource: the feature is removed".to_owned());
    }
    if !spec.external_id().is_empty() {
        warnings.push("spec.externalID: this field is deprecated, and is unused by Kubernetes".to_owned());
    }
    for (index, range) in spec.pod_cidrs().iter().enumerate() {
        ip::warn_cidr(range, format_args!("spec.podCIDRs[{index}]"), warnings);
    }
}
