//! StorageObjectInUseProtection and PersistentVolumeClaimResize.

use async_trait::async_trait;
use pintle_api::View;
use pintle_api::core_v1::PersistentVolumeClaim;
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::storage_v1::StorageClass;
use pintle_kinds::storage_class_of;
use pintle_value::{Quantity, Value};

use crate::{Operation, Plugin, Request, Result};

#[derive(Default)]
pub struct Protection;

fn finalizer_for(request: &Request) -> Option<&'static str> {
    match (request.resource.group, request.resource.name) {
        ("", "persistentvolumes") => Some("kubernetes.io/pv-protection"),
        ("", "persistentvolumeclaims") => Some("kubernetes.io/pvc-protection"),
        ("storage.k8s.io", "volumeattributesclasses") => Some("kubernetes.io/vac-protection"),
        _ => None,
    }
}

#[async_trait]
impl Plugin for Protection {
    fn handles(&self, request: &Request) -> bool {
        request.operation == Operation::Create && request.subresource.is_empty() && finalizer_for(request).is_some()
    }

    async fn mutate(&self, request: &Request<'_>, object: Option<&mut Value>) -> Result {
        if let (Some(metadata), Some(finalizer)) = (object.map(ObjectMeta::within_mut), finalizer_for(request))
            && !metadata.finalizers().iter().any(|own| own == finalizer)
        {
            metadata.push_finalizers(finalizer);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Resize;

#[async_trait]
impl Plugin for Resize {
    fn handles(&self, request: &Request) -> bool {
        request.operation == Operation::Update && request.is_for("", "persistentvolumeclaims")
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        let (Some(new), Some(old)) = (object.map(PersistentVolumeClaim::of), request.old_as()) else { return Ok(()) };
        let size = |claim: &PersistentVolumeClaim| {
            claim.spec().resources().requests().get("storage").unwrap_or(Quantity::from(0))
        };
        if size(new) <= size(old) {
            return Ok(());
        }
        if old.status().phase() != "Bound" {
            return request.refuse(new, "Only bound persistent volume claims can be expanded");
        }
        let name = storage_class_of(new).filter(|name| storage_class_of(old) == Some(name));
        let class = name.and_then(|name| request.cluster.get::<StorageClass>("", name));
        if class.is_some_and(|class| class.allow_volume_expansion() == Some(true)) {
            return Ok(());
        }
        request.refuse(
            new,
            "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support \
             resize",
        )
    }
}
