//! Where a pod may run: affinity, spread, tolerations and gates.

use pintle_api::core_v1::*;
use pintle_api::meta_v1::{LabelSelector, LabelSelectorRequirement};
use pintle_api::{Dict, Text, View};
use pintle_value::{At, names};

use super::Options;
use crate::shared::lookup::by_key;
use crate::shared::seen::Seen;
use crate::shared::selector::{self, Lenience};
use crate::shared::{check, limit, node_selector};

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub(super) fn node_affinity(spec: &PodSpec) -> Option<&NodeAffinity> {
    spec.affinity()?.node_affinity()
}

pub(super) fn required_nodes(spec: &PodSpec) -> Option<&NodeSelector> {
    node_affinity(spec)?.required_during_scheduling_ignored_during_execution()
}

pub(super) fn preferred_nodes(spec: &PodSpec) -> &[PreferredSchedulingTerm] {
    node_affinity(spec).map_or(&[], |it| it.preferred_during_scheduling_ignored_during_execution())
}

/// Affinity and anti-affinity, which have the same shape, each with its field.
fn pod_affinities(spec: &PodSpec) -> impl Iterator<Item = (&'static str, &PodAffinity)> {
    let affinity = spec.tree().get("affinity");
    ["podAffinity", "podAntiAffinity"].into_iter().map(|field| (field, PodAffinity::of(affinity.get(field))))
}

pub fn pod_affinity_terms(spec: &PodSpec) -> impl Iterator<Item = &PodAffinityTerm> {
    pod_affinities(spec).flat_map(|(_, affinity)| {
        let preferred = affinity.preferred_during_scheduling_ignored_during_execution();
        let required = affinity.required_during_scheduling_ignored_during_execution();
        required.iter().chain(preferred.iter().map(|weighted| weighted.pod_affinity_term()))
    })
}

/// Visits each term with its place, and the weight of a preferred one with its own. `at` is the place of the affinity.
pub(super) fn visit_pod_terms(spec: &PodSpec, at: At, weigh: fn(i64, At), visit: impl Fn(&PodAffinityTerm, At)) {
    for (field, affinity) in pod_affinities(spec) {
        let at = at.field(field);
        for (term, at) in at.field(REQUIRED).each(affinity.required_during_scheduling_ignored_during_execution()) {
            visit(term, at);
        }
        for (weighted, at) in at.field(PREFERRED).each(affinity.preferred_during_scheduling_ignored_during_execution())
        {
            weigh(weighted.weight(), at);
            visit(weighted.pod_affinity_term(), at.field("podAffinityTerm"));
        }
    }
}

pub(super) fn affinity(spec: &PodSpec, options: &Options, at: At) {
    let at_nodes = at.field("nodeAffinity");
    if let Some(required) = required_nodes(spec) {
        node_selector::validate(required, options.node_affinity, at_nodes.field(REQUIRED));
    }
    for (term, at) in at_nodes.field(PREFERRED).each(preferred_nodes(spec)) {
        weight(term.weight(), at);
        // A preference that nothing can meet does no harm.
        node_selector::validate_term(
            term.preference(),
            Lenience { values: true, operators: false },
            at.field("preference"),
        );
    }
    visit_pod_terms(spec, at, weight, |term, at| pod_term(term, options, at));
}

fn weight(weight: i64, at: At) {
    if !(1..=100).contains(&weight) {
        at.field("weight").invalid(weight, "must be in the range 1-100");
    }
}

fn pod_term(term: &PodAffinityTerm, options: &Options, at: At) {
    selector::validate_with(term.label_selector(), options.pod_affinity, at.field("labelSelector"));
    selector::validate_with(term.namespace_selector(), options.pod_affinity, at.field("namespaceSelector"));
    term.namespaces().iter().for_each(|name| check::name(name, names::dns_label, at.field("namespace")));
    label_keys(term, at);
    if term.topology_key().is_empty() {
        at.field("topologyKey").required("can not be empty");
    }
    check::name(term.topology_key(), names::qualified_name, at.field("topologyKey"));
}

fn label_keys(term: &PodAffinityTerm, at: At) {
    let (matching, mismatching) = (term.match_label_keys(), term.mismatch_label_keys());
    for (field, keys) in [("matchLabelKeys", matching), ("mismatchLabelKeys", mismatching)] {
        if !keys.is_empty() && term.label_selector().is_none() {
            at.field(field).forbidden("must not be specified when labelSelector is not set");
        } else {
            at.field(field).each(keys).for_each(|(key, at)| check::name(key, names::qualified_name, at));
        }
    }
    if let Some(selector) = term.label_selector().filter(|_| !matching.is_empty()) {
        // A pod's keys are in its selector by now, so only a second use there is a conflict.
        let places = by_key(matching.iter().map(Text::as_str).zip(0..));
        let mut used: Seen<_> = selector.match_labels().keys().collect();
        for key in selector.match_expressions().iter().map(|it| it.key()).filter(|key| !used.insert(key)) {
            if let Some(place) = places.get(key) {
                at.index(*place).invalid(key, "exists in both matchLabelKeys and labelSelector");
            }
        }
    }
    let excluded: Seen<_> = mismatching.iter().map(Text::as_str).collect();
    for (key, at) in at.field("matchLabelKeys").each(matching).filter(|(key, _)| excluded.contains(key)) {
        at.invalid(key, "exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

pub(super) fn spread_keys(constraint: &TopologySpreadConstraint, at: At) {
    label_keys(constraint.cast(), at);
}

pub(super) fn spread(constraints: &[TopologySpreadConstraint], options: &Options, at: At) {
    fn identity(constraint: &TopologySpreadConstraint) -> (&str, &str) {
        (constraint.topology_key(), constraint.when_unsatisfiable())
    }
    let positive = |number: i64, at: At| at.invalid_each(number, (number <= 0).then_some("must be greater than zero"));
    let last_places = by_key(constraints.iter().map(identity).zip(0..));
    for ((constraint, at), place) in at.each(constraints).zip(0_usize..) {
        let (key, action) = identity(constraint);
        positive(constraint.max_skew(), at.field("maxSkew"));
        if key.is_empty() {
            at.field("topologyKey").required("can not be empty");
        }
        at.field("whenUnsatisfiable").one_of(action, &["DoNotSchedule", "ScheduleAnyway"]);
        if last_places.get(&(key, action)) != Some(&place) {
            at.field("{topologyKey, whenUnsatisfiable}").duplicate(format!("{{{key}, {action}}}"));
        }
        if let Some(domains) = constraint.min_domains() {
            positive(domains, at.field("minDomains"));
            if action != "DoNotSchedule" {
                let detail = format_args!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}");
                at.field("minDomains").invalid(domains, detail);
            }
        }
        check::optional_choice(constraint.node_affinity_policy(), &["Honor", "Ignore"], at.field("nodeAffinityPolicy"));
        check::optional_choice(constraint.node_taints_policy(), &["Honor", "Ignore"], at.field("nodeTaintsPolicy"));
        if !options.any_spread_keys {
            spread_keys(constraint, at);
        }
        if !options.any_spread_selector {
            selector::validate(constraint.label_selector(), at.field("labelSelector"));
        }
    }
}

pub fn tolerations(tolerations: &[Toleration], at: At) {
    for (toleration, at) in at.each(tolerations) {
        let (operator, at_operator) = (toleration.operator(), at.field("operator"));
        check::optional_name(toleration.key(), names::qualified_name, at.field("key"));
        if toleration.key().is_empty() && operator != "Exists" {
            let detail = r#"operator must be Exists when `key` is empty, which means "match all values and all keys""#;
            at_operator.invalid(operator, detail);
        }
        if toleration.toleration_seconds().is_some() && toleration.effect() != "NoExecute" {
            at.field("effect")
                .invalid(toleration.effect(), "effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        match (operator, toleration.value()) {
            ("Exists", "") => {}
            ("Exists", value) => at_operator.invalid(value, "value must be empty when `operator` is 'Exists'"),
            ("Equal" | "", value) => {
                let problems = names::label_value(value);
                at_operator.invalid_each(value, (!problems.is_empty()).then(|| problems.join(";")));
            }
            _ => at_operator.not_supported(operator, &["Equal", "Exists"]),
        }
        if !toleration.effect().is_empty() {
            at.field("effect").one_of(toleration.effect(), TAINT_EFFECTS);
        }
    }
}

pub(super) fn gates(gates: &[PodSchedulingGate], at: At) {
    let mut seen = Seen::default();
    for (gate, at) in at.each(gates) {
        check::name(gate.name(), names::qualified_name, at);
        if !seen.insert(gate.name()) {
            at.duplicate(gate.name());
        }
    }
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements, with the values of the pod's own labels.
pub(super) fn merge_label_keys(pod: &mut Pod) {
    let labels = pod.metadata().labels().clone();
    let spec = pod.spec_mut();
    for constraint in spec.topology_spread_constraints_mut() {
        merge_into(View::of_mut(constraint.tree_mut()), &labels);
    }
    let Some(affinity) = spec.affinity_if_set() else { return };
    for field in ["podAffinity", "podAntiAffinity"] {
        let Some(affinity) = affinity.tree_mut().get_mut(field).map(PodAffinity::of_mut) else { continue };
        for weighted in affinity.preferred_during_scheduling_ignored_during_execution_mut() {
            merge_into(weighted.pod_affinity_term_mut(), &labels);
        }
        for term in affinity.required_during_scheduling_ignored_during_execution_mut() {
            merge_into(term, &labels);
        }
    }
}

fn merge_into(term: &mut PodAffinityTerm, labels: &Dict<Text>) {
    let before = term.clone();
    for (operator, keys) in [("In", before.match_label_keys()), ("NotIn", before.mismatch_label_keys())] {
        let known = keys.iter().filter_map(|key| Some((key, labels.get(key)?)));
        for (key, value) in known.filter(|(_, value)| limit::is_repeatable(value)) {
            let Some(selector): Option<&mut LabelSelector> = term.label_selector_if_set() else { return };
            selector.push_match_expressions(LabelSelectorRequirement::build(|requirement| {
                requirement.set_key(key);
                requirement.set_operator(operator);
                requirement.set_values([value]);
            }));
        }
    }
}
