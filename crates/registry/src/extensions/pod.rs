//! Binding a pod to a node, and evicting it.

use async_trait::async_trait;
use pintle_admission::Operation;
use pintle_api::core_v1::{Binding, Pod, PodCondition};
use pintle_api::meta_v1::{ObjectMeta, Status};
use pintle_api::{Typed, View};
use pintle_value::{ApiError, Errors, Qualified, Quoted, Time, Value, aggregate};

use super::{Extension, eviction};
use crate::options::WriteOptions;
use crate::{Call, Reply, Result, no_such_resource};

/// Serves `pods/binding`, `pods/eviction`, and the older `bindings`.
pub(super) struct Placement;

#[async_trait]
impl Extension for Placement {
    async fn act(&self, call: &Call<'_>, object: Value, options: &WriteOptions) -> Result<Reply> {
        let (kind, name) = (call.facet()?.kind.name, ObjectMeta::within(&object).name());
        if !call.name.is_empty() && call.name != name {
            return Err(ApiError::bad_request(format_args!("name in URL does not match name in {kind} object")));
        }
        if kind == "Binding" {
            check_target(Binding::of(&object))?;
        }
        let request = call.admission(Operation::Create, name, None, options)?;
        call.registry.admission.validate(&request, Some(&object)).await?;
        let pods = call.registry.handle_of(Pod::schema()).ok_or_else(no_such_resource)?;
        let pod = Call { handle: pods, name, subresource: "", ..*call };
        match kind {
            "Binding" => bind(&pod, Binding::of(&object), options.dry_run).await?,
            _ => eviction::evict(&pod, View::of(&object), options.dry_run).await?,
        }
        Ok(Reply::success(Status::build(|status| status.set_code(201))))
    }
}

fn check_target(binding: &Binding) -> Result<()> {
    let errors = Errors::collect(|at| {
        if !matches!(binding.target().kind(), "" | "Node") {
            at.field("target.kind").not_supported(binding.target().kind(), &["Node", "<empty>"]);
        }
        if binding.target().name().is_empty() {
            at.field("target.name").required("");
        }
    });
    if errors.is_empty() { Ok(()) } else { Err(ApiError::unknown(aggregate(errors))) }
}

async fn bind(call: &Call<'_>, binding: &Binding, dry_run: bool) -> Result<()> {
    let (name, asked) = (call.name, binding.metadata());
    crate::errors::require_name(name)?;
    let assign = |pod: &mut Value| {
        let pod = Pod::of_mut(pod);
        call.require("UID", asked.uid(), pod.metadata().uid(), dry_run)?;
        call.require("ResourceVersion", asked.resource_version(), pod.metadata().resource_version(), dry_run)?;
        let obstacle = match pod.spec().node_name() {
            _ if pod.metadata().deletion_timestamp().is_some() => {
                Some("is being deleted, cannot be assigned to a host".into())
            }
            "" => (!pod.spec().scheduling_gates().is_empty()).then(|| "has non-empty .spec.schedulingGates".into()),
            node => Some(format!("is already assigned to node {}", Quoted(node))),
        };
        if let Some(obstacle) = obstacle {
            return Err(ApiError::conflict(
                Qualified { group: "", name: "pods/binding" },
                name,
                format_args!("pod {name} {obstacle}"),
            ));
        }
        pod.spec_mut().set_node_name(binding.target().name());
        let annotations = pod.metadata().annotations().iter().chain(asked.annotations().iter()).collect();
        pod.metadata_mut().set_annotations(annotations);
        set_condition(pod, "PodScheduled", "", "");
        Ok(())
    };
    call.rewrite(assign, dry_run).await.map(drop)
}

/// Makes a condition true. It keeps its time if it already was.
pub(super) fn set_condition(pod: &mut Pod, name: &str, reason: &str, message: &str) {
    let at = pod.status().conditions().iter().position(|it| it.r#type() == name);
    let before = at.map(|at| &pod.status().conditions()[at]).filter(|it| it.status() == "True");
    let condition = PodCondition::build(|it| {
        it.set_type(name);
        it.set_status("True");
        it.set_reason(reason);
        it.set_message(message);
        it.set_last_transition_time(before.map_or(Some(Time::now()), PodCondition::last_transition_time));
    });
    match at {
        Some(at) => pod.status_mut().conditions_mut()[at] = condition,
        None => pod.status_mut().push_conditions(condition),
    }
}
