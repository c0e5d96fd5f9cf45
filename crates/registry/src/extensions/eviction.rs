//! Eviction: a delete that a PodDisruptionBudget can refuse.

use pintle_api::View;
use pintle_api::core_v1::Pod;
use pintle_api::meta_v1::{Condition, ObjectMeta};
use pintle_api::policy_v1::{Eviction, PodDisruptionBudget, PodDisruptionBudgetStatus};
use pintle_kinds::shared::cells::joined;
use pintle_kinds::shared::selector;
use pintle_value::{ApiError, Precision, Qualified, Reason, Time, Value};

use super::pod::set_condition;
use crate::options::DeleteOptions;
use crate::verbs::delete::Admission;
use crate::{Call, Result};

/// More evictions than this must not be waiting for the disruption controller to confirm them.
const MAX_DISRUPTED_PODS: usize = 2000;

/// `call` is for the pod itself.
pub(super) async fn evict(call: &Call<'_>, eviction: &Eviction, dry_run: bool) -> Result<()> {
    let given = eviction.delete_options().unwrap_or(View::absent());
    if dry_run && !given.dry_run().is_empty() && given.dry_run() != ["All"] {
        let given = joined(given.dry_run(), " ");
        return Err(ApiError::unknown(format_args!(
            "Non-matching dry-run options in request and content: [All] and [{given}]"
        )));
    }
    let asked = DeleteOptions::from_object(given).map(|it| DeleteOptions { dry_run: it.dry_run || dry_run, ..it });
    loop {
        let stored = call.stored()?;
        let pod = Pod::from_tree(call.handle.decode(stored.value())?);
        // As upstream, the budget's refusal comes before these. Unlike there, they leave the budget unspent.
        let options = asked.clone().and_then(|it| call.check_preconditions(pod.metadata(), &it).map(|()| it));
        let is_counted = !matches!(pod.status().phase(), "Succeeded" | "Failed" | "Pending")
            && pod.metadata().deletion_timestamp().is_none();
        let budget = if is_counted { budget_of(call, &pod)? } else { None };
        let spending = budget.filter(|budget| !is_expendable(&pod, budget));
        if let Some(budget) = &spending {
            let spend = |budget: &mut PodDisruptionBudget| spend(budget, call.name);
            if options.as_ref().is_ok_and(|options| !options.dry_run) {
                call.registry.objects().update(call.namespace, budget.metadata().name(), "status", spend).await?;
            } else {
                spend(&mut budget.clone())?;
            }
        }
        // A pod that goes for free must still be as it was judged, or else it is judged again.
        let judged = spending.is_none().then(|| pod.metadata().resource_version());
        match mark_and_delete(call, &pod, judged, &options?).await {
            Err(error) if error.reason == Reason::Conflict && judged.is_some() => {}
            outcome => return outcome,
        }
    }
}

fn budget_of(call: &Call, pod: &Pod) -> Result<Option<PodDisruptionBudget>> {
    let mut budgets = call.registry.objects::<PodDisruptionBudget>().list(call.namespace);
    budgets.retain(|budget| {
        let selector = budget.spec().selector().and_then(|it| selector::compile(it).ok());
        selector.is_some_and(|selector| selector.matches(|key| pod.metadata().labels().get(key)))
    });
    if budgets.len() > 1 {
        return Err(ApiError::unknown(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
        ));
    }
    Ok(budgets.pop())
}

/// Whether the pod is not ready, and its budget lets such a pod go without counting it.
fn is_expendable(pod: &Pod, budget: &PodDisruptionBudget) -> bool {
    let is_ready =
        pod.status().conditions().iter().find(|it| it.r#type() == "Ready").is_some_and(|it| it.status() == "True");
    let (healthy, desired) = (budget.status().current_healthy(), budget.status().desired_healthy());
    !is_ready
        && (budget.spec().unhealthy_pod_eviction_policy() == Some("AlwaysAllow") || (healthy >= desired && desired > 0))
}

fn spend(budget: &mut PodDisruptionBudget, pod: &str) -> Result<()> {
    let (name, status) = (budget.metadata().name(), budget.status());
    let refusal = |why: &str| {
        let error =
            ApiError::new(Reason::TooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.");
        error.with_cause("DisruptionBudget", format_args!("The disruption budget {name} {why}"), "")
    };
    if status.observed_generation() < budget.metadata().generation() {
        return Err(refusal("is still being processed by the server.").retry_after(10));
    }
    if status.disrupted_pods().len() > MAX_DISRUPTED_PODS {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(ApiError::forbidden(Qualified { group: "policy", name: "poddisruptionbudget" }, name, why));
    }
    if status.disruptions_allowed() <= 0 {
        let (healthy, desired) = (status.current_healthy(), status.desired_healthy());
        return Err(refusal(&format!("needs {desired} healthy pods and has {healthy} currently")));
    }

    let (status, now) = (budget.status_mut(), Time::now());
    status.set_disruptions_allowed(status.disruptions_allowed() - 1);
    status.insert_disrupted_pods(pod, Value::from(now.format(Precision::Seconds)));
    if status.disruptions_allowed() == 0 {
        mark_exhausted(status, now);
    }
    Ok(())
}

fn mark_exhausted(status: &mut PodDisruptionBudgetStatus, now: Time) {
    const ALLOWED: &str = "DisruptionAllowed";
    if status.conditions().iter().all(|it| it.r#type() != ALLOWED) {
        status.push_conditions(Condition::build(|it| it.set_type(ALLOWED)));
    }
    let generation = status.observed_generation();
    for condition in status.conditions_mut().iter_mut().filter(|it| it.r#type() == ALLOWED) {
        if condition.status() != "False" {
            condition.set_last_transition_time(now);
        }
        condition.set_status("False");
        condition.set_reason("InsufficientPods");
        condition.set_message("");
        condition.set_observed_generation(generation);
    }
}

/// Fails with a conflict if the pod has been replaced, or is no longer at the version that it was `judged` at.
async fn mark_and_delete(call: &Call<'_>, pod: &Pod, judged: Option<&str>, options: &DeleteOptions) -> Result<()> {
    let uid = Some(pod.metadata().uid().to_owned());
    let mut options = DeleteOptions { uid, resource_version: judged.map(str::to_owned), ..options.clone() };
    if !options.dry_run {
        let mark = |pod: &mut Value| {
            call.check_preconditions(ObjectMeta::within(pod), &options)?;
            set_condition(Pod::of_mut(pod), "DisruptionTarget", "EvictionByEvictionAPI", "Eviction API: evicting");
            Ok(())
        };
        let revision = call.rewrite(mark, false).await?;
        options.resource_version = judged.map(|_| revision.to_string());
    }
    call.delete_stored(&options, Admission::Skip).await.map(drop)
}
