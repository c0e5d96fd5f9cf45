//! The objects that a kubelet must read to run a pod or mount a volume.

use std::collections::HashMap;

use pintle_api::View;
use pintle_api::core_v1::{Container, PersistentVolume, Pod, Volume};

use super::node_graph::Kind;

/// The dotted paths of a pod that the Node authorizer reads.
pub const POD_READS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.annotations",
    "spec.nodeName",
    "spec.serviceAccountName",
    "spec.imagePullSecrets",
    "spec.volumes",
    "spec.resourceClaims",
    "spec.containers.envFrom",
    "spec.containers.env.valueFrom",
    "spec.initContainers.envFrom",
    "spec.initContainers.env.valueFrom",
    "spec.ephemeralContainers",
    "status.resourceClaimStatuses",
    "status.extendedResourceClaimStatus",
];

pub(super) fn of_pod(pod: &Pod, need: impl FnMut(Kind, &str)) {
    // A node creates mirror pods itself, so they must earn it nothing.
    if pod.metadata().annotations().contains_key("kubernetes.io/config.mirror") {
        return;
    }
    pod_references(pod, need);
}

/// Calls `need` with each object that the pod names, perhaps repeatedly and with empty names.
pub fn pod_references(pod: &Pod, mut need: impl FnMut(Kind, &str)) {
    let (spec, status) = (pod.spec(), pod.status());
    need(Kind::ServiceAccount, spec.service_account_name());
    for secret in spec.image_pull_secrets() {
        need(Kind::Secret, secret.name());
    }
    let ephemeral = spec.ephemeral_containers().iter().map(View::cast::<Container>);
    for container in spec.init_containers().iter().chain(spec.containers()).chain(ephemeral) {
        for source in container.env_from() {
            need(Kind::Secret, source.secret_ref().map_or("", |it| it.name()));
            need(Kind::ConfigMap, source.config_map_ref().map_or("", |it| it.name()));
        }
        for source in container.env().iter().filter_map(|variable| variable.value_from()) {
            need(Kind::Secret, source.secret_key_ref().map_or("", |it| it.name()));
            need(Kind::ConfigMap, source.config_map_key_ref().map_or("", |it| it.name()));
        }
    }
    for volume in spec.volumes() {
        need(Kind::Secret, secret_of(volume).unwrap_or_default());
        need(Kind::ConfigMap, volume.config_map().map_or("", |it| it.name()));
        need(Kind::Claim, volume.persistent_volume_claim().map_or("", |it| it.claim_name()));
        if volume.ephemeral().is_some() {
            need(Kind::Claim, &format!("{}-{}", pod.metadata().name(), volume.name()));
        }
        for source in volume.projected().map_or(&[][..], |it| it.sources()) {
            need(Kind::Secret, source.secret().map_or("", |it| it.name()));
            need(Kind::ConfigMap, source.config_map().map_or("", |it| it.name()));
        }
    }
    let generated: HashMap<_, _> =
        status.resource_claim_statuses().iter().map(|it| (it.name(), it.resource_claim_name())).collect();
    for claim in spec.resource_claims() {
        let from_template = || claim.resource_claim_template_name().and(*generated.get(claim.name())?);
        need(Kind::ResourceClaim, claim.resource_claim_name().or_else(from_template).unwrap_or_default());
    }
    need(Kind::ResourceClaim, status.extended_resource_claim_status().map_or("", |it| it.resource_claim_name()));
}

fn secret_of(volume: &Volume) -> Option<&str> {
    let references = [
        volume.cephfs().and_then(|it| it.secret_ref()),
        volume.cinder().and_then(|it| it.secret_ref()),
        volume.csi().and_then(|it| it.node_publish_secret_ref()),
        volume.flex_volume().and_then(|it| it.secret_ref()),
        volume.iscsi().and_then(|it| it.secret_ref()),
        volume.rbd().and_then(|it| it.secret_ref()),
        volume.scale_io().and_then(|it| it.secret_ref()),
        volume.storageos().and_then(|it| it.secret_ref()),
    ];
    let named = volume.secret().map(|it| it.secret_name()).or(volume.azure_file().map(|it| it.secret_name()));
    named.or(references.into_iter().flatten().next().map(|it| it.name()))
}

/// The namespace and name of each Secret that a node needs for the volume. Those of CSI controllers are left out.
pub(super) fn of_volume<'a>(volume: &'a PersistentVolume, claim_namespace: &'a str) -> Vec<(&'a str, &'a str)> {
    let spec = volume.spec();
    let or_claims = |namespace: &'a str| if namespace.is_empty() { claim_namespace } else { namespace };
    let defaulting = [
        spec.cephfs().and_then(|it| it.secret_ref()),
        spec.flex_volume().and_then(|it| it.secret_ref()),
        spec.iscsi().and_then(|it| it.secret_ref()),
        spec.rbd().and_then(|it| it.secret_ref()),
        spec.scale_io().and_then(|it| it.secret_ref()),
    ];
    let explicit = [
        spec.cinder().and_then(|it| it.secret_ref()),
        spec.csi().and_then(|it| it.node_publish_secret_ref()),
        spec.csi().and_then(|it| it.node_stage_secret_ref()),
        spec.csi().and_then(|it| it.node_expand_secret_ref()),
    ];
    (defaulting.into_iter().flatten().map(|it| (or_claims(it.namespace()), it.name())))
        .chain(explicit.into_iter().flatten().map(|it| (it.namespace(), it.name())))
        .chain(spec.storageos().and_then(|it| it.secret_ref()).map(|it| (it.namespace(), it.name())))
        .chain(spec.azure_file().map(|it| (or_claims(it.secret_namespace().unwrap_or_default()), it.secret_name())))
        .filter(|(_, name)| !name.is_empty())
        .collect()
}
