//! DefaultStorageClass and DefaultIngressClass: what names no class gets the one that is marked as the default.

use std::cmp::Reverse;

use async_trait::async_trait;
use pintle_api::core_v1::PersistentVolumeClaim;
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::networking_v1::{Ingress, IngressClass};
use pintle_api::storage_v1::StorageClass;
use pintle_api::{Typed, View};
use pintle_kinds::{DEFAULT_CLASS_MARKS, storage_class_of};
use pintle_value::{Str, Time, Value};

use crate::index::Index;
use crate::{Cluster, Plugin, Request, Result};

/// The classes that are marked, each with the time of its creation.
#[derive(Default)]
struct Marked(Index<Option<Time>>);

impl Marked {
    fn follow<T: Typed>(&self, cluster: &dyn Cluster, marks: &'static [&str]) {
        self.0.follow(cluster, move |class: T| {
            let metadata = ObjectMeta::within(class.tree());
            let marked = marks.iter().any(|mark| metadata.annotations().get(mark) == Some("true"));
            marked.then(|| metadata.creation_timestamp())
        });
    }

    /// The newest, and among those the first by name.
    fn default_name(&self) -> Option<Str> {
        self.0.within("")?.iter().min_by_key(|(_, created)| Reverse(*created)).map(|(name, _)| name.clone())
    }
}

#[derive(Default)]
pub struct Storage(Marked);

#[async_trait]
impl Plugin for Storage {
    fn start(&self, cluster: &dyn Cluster) {
        self.0.follow::<StorageClass>(cluster, &DEFAULT_CLASS_MARKS);
    }

    fn handles(&self, request: &Request) -> bool {
        request.creates("", "persistentvolumeclaims")
    }

    async fn mutate(&self, _: &Request<'_>, object: Option<&mut Value>) -> Result {
        if let Some(claim) = object.map(PersistentVolumeClaim::of_mut)
            && storage_class_of(claim).is_none()
        {
            claim.spec_mut().set_storage_class_name(self.0.default_name().as_deref());
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Ingresses(Marked);

#[async_trait]
impl Plugin for Ingresses {
    fn start(&self, cluster: &dyn Cluster) {
        self.0.follow::<IngressClass>(cluster, &["ingressclass.kubernetes.io/is-default-class"]);
    }

    fn handles(&self, request: &Request) -> bool {
        request.creates("networking.k8s.io", "ingresses")
    }

    async fn mutate(&self, _: &Request<'_>, object: Option<&mut Value>) -> Result {
        if let Some(ingress) = object.map(Ingress::of_mut)
            && !ingress.metadata().annotations().contains_key("kubernetes.io/ingress.class")
            && let Some(name) = self.0.default_name()
        {
            ingress.spec_mut().fill_ingress_class_name(&name);
        }
        Ok(())
    }
}
