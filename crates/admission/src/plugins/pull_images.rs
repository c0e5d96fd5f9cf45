//! AlwaysPullImages: a pod must be able to pull its images, even if the node has them already.

use std::collections::HashSet;

use async_trait::async_trait;
use pintle_api::View;
use pintle_api::core_v1::{Container, Pod};
use pintle_kinds::pod::{all_containers, edit_all, visit_all};
use pintle_value::{Errors, Value, aggregate};

use crate::{Plugin, Request, Result, require};

#[derive(Default)]
pub struct AlwaysPull;

fn has_new_image(request: &Request, pod: &Pod) -> bool {
    request.old_as::<Pod>().is_none_or(|old| {
        let known: HashSet<_> = all_containers(old.spec()).map(Container::image).collect();
        all_containers(pod.spec()).any(|container| !known.contains(container.image()))
    })
}

#[async_trait]
impl Plugin for AlwaysPull {
    fn handles(&self, request: &Request) -> bool {
        request.writes("", "pods")
    }

    async fn mutate(&self, request: &Request<'_>, object: Option<&mut Value>) -> Result {
        let Some(pod) = object.map(Pod::of_mut).filter(|pod| has_new_image(request, pod)) else { return Ok(()) };
        edit_all(pod.spec_mut(), |container| container.set_image_pull_policy("Always"));
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        request.judge(object.filter(|pod| has_new_image(request, Pod::of(pod))), |pod: &Pod| {
            let errors = Errors::collect(|root| {
                visit_all(pod.spec(), root.field("spec"), |container, at| {
                    at.field("imagePullPolicy").one_of(container.image_pull_policy(), &["Always"]);
                });
            });
            require(errors.is_empty(), || aggregate(&errors))
        })
    }
}
