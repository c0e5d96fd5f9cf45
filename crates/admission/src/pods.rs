//! What several plugins ask of a pod.

use pintle_api::View;
use pintle_api::core_v1::{Container, Pod, PodSpec, ResourceRequirements};
use pintle_auth::{Referenced, pod_references};
use pintle_kinds::pod::resources::{Totals, peak};
use pintle_kinds::shared::resources::ResourceList;

pub(crate) fn ephemeral_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> + Clone {
    spec.ephemeral_containers().iter().map(View::cast)
}

pub(crate) fn refers_to(pod: &Pod, kind: Referenced) -> bool {
    let mut found = false;
    pod_references(pod, |referenced, name| found |= referenced == kind && !name.is_empty());
    found
}

/// A pod's requests or limits, without its overhead. What it states as a whole counts for the names in `is_pod_level`.
pub(crate) fn total(
    spec: &PodSpec,
    list: fn(&ResourceRequirements) -> &ResourceList,
    is_pod_level: fn(&str) -> bool,
) -> Totals<'_> {
    let mut totals = peak(spec, |container| list(container.resources()));
    totals.extend(
        spec.resources().into_iter().flat_map(|whole| list(whole).iter()).filter(|(name, _)| is_pod_level(name)),
    );
    totals
}
