//! The few ways in which the spec of a pod may change.

use pintle_api::View;
use pintle_api::core_v1::{Container, NodeSelectorTerm, Pod, PodSpec, Toleration};
use pintle_value::{At, Quoted};

use super::{Options, annotations, containers, gates, scheduling};
use crate::shared::lookup::by_key;
use crate::shared::seen::Seen;
use crate::shared::{check, diff, meta, status};
use crate::{Context, Door};

const UPDATABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
    `spec.tolerations` (only additions to existing tolerations),\
    `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub const DOOR: Door<Pod> = Door { prepare, ..status::spec_door(validate) };

pub const EPHEMERAL_CONTAINERS: Door<Pod> = Door {
    prepare: |new, old| {
        let asked = new.spec().clone();
        status::keep_spec_and_metadata(new, old);
        new.spec_mut().set_ephemeral_containers(asked.ephemeral_containers());
        prepare(new, old);
    },

    ..Door::new(validate_ephemeral)
};

pub fn prepare(new: &mut Pod, old: &Pod) {
    gates::drop_from_spec(new.spec_mut(), old.spec());
    status::keep_status_and_count(new, old);
}

fn validate_whole(new: &Pod, old: &Pod, context: &Context, at: At) {
    let options = Options::after(old.cast(), context);
    meta::validate_update(new, old, at);
    super::validate(new, &options, at);
    annotations::validate_update(new, old, &options, at.field("metadata.annotations"));
}

fn validate(new: &Pod, old: &Pod, context: &Context, at: At) {
    validate_whole(new, old, context, at);
    let (new, old, at) = (new.spec(), old.spec(), at.field("spec"));
    let comparable = same_count(new.containers(), old.containers(), at.field("containers"))
        && same_count(new.init_containers(), old.init_containers(), at.field("initContainers"))
        && deadline(new.active_deadline_seconds(), old.active_deadline_seconds(), at.field("activeDeadlineSeconds"));
    if !comparable {
        return;
    }
    only_added_tolerations(new.tolerations(), old.tolerations(), at.field("tolerations"));
    only_removed_gates(new, old, at.field("schedulingGates"));
    if new == old {
        return;
    }
    let mut rest = without_allowed_changes(new, old);
    if !old.scheduling_gates().is_empty() {
        narrow_placement(&mut rest, old, at);
    }
    if rest != *old {
        at.forbidden(format_args!(
            "pod updates may not change fields other than {UPDATABLE}\n{}",
            diff::unified(old, &rest)
        ));
    }
}

fn same_count(new: &[Container], old: &[Container], at: At) -> bool {
    if new.len() != old.len() {
        at.forbidden("pod updates may not add or remove containers");
        return false;
    }
    for (container, at) in at.each(new) {
        check::required(container.image(), at.field("image"));
        containers::unpadded_image(container, at);
    }
    true
}

/// A deadline can only come closer. Says whether the other checks go on.
fn deadline(new: Option<i64>, old: Option<i64>, at: At) -> bool {
    let Some(new) = new else {
        at.invalid_each(new, old.map(|_| "must not update from a positive integer to nil value"));
        return true;
    };
    at.passes(|at| check::in_range(new, 0, i32::MAX.into(), at))
        && at.passes(|at| {
            at.invalid_each(new, old.filter(|old| new > *old).map(|_| "must be less than or equal to previous value"))
        })
}

fn only_added_tolerations(new: &[Toleration], old: &[Toleration], at: At) {
    fn identity(toleration: &Toleration) -> [&str; 4] {
        [toleration.key(), toleration.operator(), toleration.value(), toleration.effect()]
    }
    let kept: Seen<_> = new.iter().map(identity).collect();
    if !old.iter().all(|toleration| kept.contains(identity(toleration))) {
        return at.forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
    scheduling::tolerations(new, at);
}

fn only_removed_gates(new: &PodSpec, old: &PodSpec, at: At) {
    let known: Seen<_> = old.scheduling_gates().iter().map(|gate| gate.name()).collect();
    let places = by_key(new.scheduling_gates().iter().map(|gate| gate.name()).zip(0..));
    for (name, place) in places.into_iter().filter(|(name, _)| !known.contains(name)) {
        at.index(place)
            .field("name")
            .forbidden(format_args!("only deletion is allowed, but found new scheduling gate '{name}'"));
    }
}

fn without_allowed_changes(new: &PodSpec, old: &PodSpec) -> PodSpec {
    let restore_images = |new: &mut [Container], old: &[Container]| {
        new.iter_mut().zip(old).for_each(|(new, old)| new.set_image(old.image()));
    };
    let mut rest = new.clone();
    restore_images(rest.containers_mut(), old.containers());
    restore_images(rest.init_containers_mut(), old.init_containers());
    rest.set_active_deadline_seconds(old.active_deadline_seconds());
    rest.set_scheduling_gates(old.scheduling_gates());
    rest.set_tolerations(old.tolerations());
    rest
}

/// Until its gates are gone, a pod may narrow its choice of nodes. Checks those changes, and takes them out of `rest`.
fn narrow_placement(rest: &mut PodSpec, old: &PodSpec, at: At) {
    if old.node_selector().iter().any(|(key, value)| rest.node_selector().get(key) != Some(value)) {
        let detail = "only additions to spec.nodeSelector are allowed (no mutations or deletions)";
        at.field("nodeSelector").invalid(rest.node_selector(), detail);
    }
    rest.set_node_selector(old.node_selector().clone());
    if scheduling::node_affinity(rest) == scheduling::node_affinity(old) {
        return;
    }
    let [terms, old_terms] =
        [&*rest, old].map(|it| scheduling::required_nodes(it).map_or(&[][..], |it| it.node_selector_terms()));
    only_narrowed_terms(
        terms,
        old_terms,
        at.field("affinity.nodeAffinity").field(scheduling::REQUIRED).field("nodeSelectorTerms"),
    );
    rest.affinity_mut().set_node_affinity(scheduling::node_affinity(old).cloned());
    if old.affinity().is_none() && rest.tree().get("affinity").entries().is_empty() {
        rest.clear_affinity();
    }
}

fn only_narrowed_terms(new: &[NodeSelectorTerm], old: &[NodeSelectorTerm], at: At) {
    if !old.is_empty() && new.len() != old.len() {
        return at.invalid(new, "no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    let is_empty = |term: &NodeSelectorTerm| term.match_expressions().is_empty() && term.match_fields().is_empty();
    for ((new, old), at) in at.each(new.iter().zip(old)) {
        let extends = new.match_expressions().starts_with(old.match_expressions())
            && new.match_fields().starts_with(old.match_fields());
        // An empty term matches no node, so adding to it would widen the choice.
        if !extends || (is_empty(old) && !is_empty(new)) {
            at.invalid(new, "only additions are allowed (no mutations or deletions)");
        }
    }
}

fn validate_ephemeral(new: &Pod, old: &Pod, context: &Context, at: At) {
    if annotations::is_mirror(old.metadata()) {
        return at.key("").forbidden("static pods do not support ephemeral containers");
    }
    validate_whole(new, old, context, at);
    let by_name = by_key(new.spec().ephemeral_containers().iter().map(|it| (it.name(), it)));
    for container in old.spec().ephemeral_containers() {
        let (verb, changes) = match by_name.get(container.name()) {
            None => ("removed", String::new()),
            Some(now) if *now != container => ("changed", diff::unified(container, *now)),
            Some(_) => continue,
        };
        let detail =
            format_args!("existing ephemeral containers {} may not be {verb}\n{changes}", Quoted(container.name()));
        at.field("spec.ephemeralContainers").forbidden(detail);
    }
}
