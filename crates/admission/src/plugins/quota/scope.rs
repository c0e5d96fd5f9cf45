//! Which objects a quota's scopes take in.

use pintle_api::View;
use pintle_api::core_v1::{PersistentVolumeClaim, Pod, ResourceQuotaSpec, ScopedResourceSelectorRequirement};
use pintle_kinds::pod::qos_class;
use pintle_kinds::pod::scheduling::pod_affinity_terms;
use pintle_value::Value;

use super::usage::Metered;

pub type Scope = ScopedResourceSelectorRequirement;

pub fn scopes_of(quota: &ResourceQuotaSpec) -> Vec<Scope> {
    let plain = quota.scopes().iter().map(|name| {
        Scope::build(|scope| {
            scope.set_scope_name(name);
            scope.set_operator("Exists");
        })
    });
    plain.chain(quota.scope_selector().into_iter().flat_map(|it| it.match_expressions()).cloned()).collect()
}

pub fn includes(scope: &Scope, kind: Metered, object: &Value) -> bool {
    let pod = Pod::of(object);
    match (kind, scope.scope_name()) {
        (Metered::Pod, "Terminating") => has_deadline(pod),
        (Metered::Pod, "NotTerminating") => !has_deadline(pod),
        (Metered::Pod, "BestEffort") => is_best_effort(pod),
        (Metered::Pod, "NotBestEffort") => !is_best_effort(pod),
        (Metered::Pod, "PriorityClass") => admits_class(scope, pod.spec().priority_class_name()),
        (Metered::Pod, "CrossNamespacePodAffinity") => looks_at_other_namespaces(pod),
        (Metered::VolumeClaim, "VolumeAttributesClass") => {
            let claim = PersistentVolumeClaim::of(object);
            let classes = [
                claim.spec().volume_attributes_class_name(),
                claim.status().current_volume_attributes_class_name(),
                claim.status().modify_volume_status().map(|it| it.target_volume_attributes_class_name()),
            ];
            classes.into_iter().flatten().any(|class| !class.is_empty() && admits_class(scope, class))
        }
        _ => false,
    }
}

pub fn has_deadline(pod: &Pod) -> bool {
    pod.spec().active_deadline_seconds().is_some_and(|seconds| seconds >= 0)
}

fn is_best_effort(pod: &Pod) -> bool {
    qos_class(pod) == "BestEffort"
}

/// An empty name stands for no class.
fn admits_class(scope: &Scope, class: &str) -> bool {
    let listed = !class.is_empty() && scope.values().iter().any(|value| value == class);
    match scope.operator() {
        "In" => listed,
        "NotIn" => !listed,
        "DoesNotExist" => class.is_empty(),
        _ => !class.is_empty(),
    }
}

fn looks_at_other_namespaces(pod: &Pod) -> bool {
    pod_affinity_terms(pod.spec()).any(|term| !term.namespaces().is_empty() || term.namespace_selector().is_some())
}
