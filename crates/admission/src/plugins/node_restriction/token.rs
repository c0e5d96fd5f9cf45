//! A node gets tokens only for its own pods, and only for the audiences that those need.

use pintle_api::authentication_v1::TokenRequest;
use pintle_api::core_v1::{PersistentVolume, PersistentVolumeClaim, Pod, Volume};
use pintle_api::storage_v1::CSIDriver;
use pintle_api::{Typed, View};
use pintle_auth::Resource;
use pintle_kinds::pod::projections;
use pintle_value::{Quoted, Value, aggregate};

use super::Attempt;
use crate::{Request, Result, Verdict, require, stale_binding};

/// The built-in volume types that CSI drivers have taken over.
const MIGRATED: [(&str, &str); 7] = [
    ("awsElasticBlockStore", "ebs.csi.aws.com"),
    ("azureDisk", "disk.csi.azure.com"),
    ("azureFile", "file.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gcePersistentDisk", "pd.csi.storage.gke.io"),
    ("portworxVolume", "pxd.portworx.com"),
    ("vsphereVolume", "csi.vsphere.vmware.com"),
];

pub(super) fn check(attempt: &Attempt, token: &TokenRequest) -> Result<Verdict> {
    let bound = token.spec().bound_object_ref().unwrap_or(View::absent());
    if (bound.api_version(), bound.kind()) != ("v1", "Pod") || bound.name().is_empty() {
        return Ok(Err("node requested token not bound to a pod".into()));
    }
    if bound.uid().is_empty() {
        return Ok(Err("node requested token with a pod binding without a uid".into()));
    }
    let pod = attempt.pod(bound.name())?;
    Ok(match token.spec().audiences() {
        _ if bound.uid() != pod.metadata().uid() => Err(stale_binding(bound.uid())),
        _ if pod.spec().node_name() != attempt.node => {
            Err("node requested token bound to a pod scheduled on a different node".into())
        }
        [] => check_audience(attempt.request, &pod, ""),
        [audience] => check_audience(attempt.request, &pod, audience),
        _ => Err("node may only request 0 or 1 audiences".into()),
    })
}

fn check_audience(request: &Request, pod: &Pod, audience: &str) -> Verdict {
    let mut tokens = projections(pod.spec()).filter_map(|source| source.service_account_token());
    if tokens.any(|token| token.audience() == audience) {
        return Ok(());
    }
    let mut faults = Vec::new();
    for volume in pod.spec().volumes() {
        match driver_of(request, pod, volume) {
            Ok(Some(driver)) if driver.spec().token_requests().iter().any(|it| it.audience() == audience) => {
                return Ok(());
            }
            outcome => faults.extend(outcome.err()),
        }
    }
    require(faults.is_empty(), || format!("error validating audience {}: {}", Quoted(audience), aggregate(&faults)))?;
    let Request { namespace, name, user, .. } = *request;
    let target = Resource { version: "v1", resource: audience, namespace, name, ..Resource::default() };
    request.may("request-serviceaccounts-token-audience", target).map_err(|_| {
        format!(
            "audience {} not found in pod spec volume, {} is not authorized to request tokens for this audience",
            Quoted(audience),
            user.name
        )
    })
}

fn driver_of(request: &Request, pod: &Pod, volume: &Volume) -> Verdict<Option<CSIDriver>> {
    fn fetch<T: Typed>(request: &Request, what: &str, namespace: &str, name: &str) -> Verdict<T> {
        request.cluster.get(namespace, name).ok_or_else(|| format!("{what} {} not found", Quoted(name)))
    }
    let claim = match volume.ephemeral().and_then(|it| it.volume_claim_template()) {
        Some(_) => Some(format!("{}-{}", pod.metadata().name(), volume.name())),
        None => volume.persistent_volume_claim().map(|it| it.claim_name().to_owned()),
    };
    let source = match claim {
        Some(name) => {
            let claim: PersistentVolumeClaim = fetch(request, "persistentvolumeclaim", request.namespace, &name)?;
            fetch::<PersistentVolume>(request, "persistentvolume", "", claim.spec().volume_name())?
                .spec()
                .tree()
                .clone()
        }
        None => volume.tree().clone(),
    };
    driver_name(&source).map(|name| fetch(request, "csidriver.storage.k8s.io", "", name)).transpose()
}

/// Inline volumes and persistent ones spell their sources alike.
fn driver_name(source: &Value) -> Option<&str> {
    let migrated = || MIGRATED.iter().find(|(field, _)| !source.get(field).is_null()).map(|(_, driver)| *driver);
    source.dig(["csi", "driver"]).as_str().or_else(migrated)
}
