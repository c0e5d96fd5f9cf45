//! LimitRanger: a namespace's LimitRanges give containers their default resources, and bound what pods and claims ask.

use async_trait::async_trait;
use pintle_api::core_v1::{
    Container, LimitRange, LimitRangeItem, LimitRangeSpec, PersistentVolumeClaim, Pod, PodSpec, ResourceRequirements,
};
use pintle_api::{Object, View};
use pintle_kinds::pod::resources::Totals;
use pintle_kinds::shared::lookup::by_key;
use pintle_kinds::shared::resources::ResourceList;
use pintle_value::{Quantity, Value, aggregate};

use crate::index::Index;
use crate::{Cluster, Plugin, Request, Result, pods, require};

const CLAIM: &str = "PersistentVolumeClaim";

#[derive(Default)]
pub struct LimitRanger(Index<LimitRangeSpec>);

#[async_trait]
impl Plugin for LimitRanger {
    fn start(&self, cluster: &dyn Cluster) {
        self.0.follow(cluster, |range: LimitRange| Some(range.spec().clone()));
    }

    fn handles(&self, request: &Request) -> bool {
        (request.creates("", "pods") || request.updates_pod("resize") || request.writes("", "persistentvolumeclaims"))
            && self.0.has_any(request.namespace)
            && request.old_as::<Object>().is_none_or(|old| old.metadata().deletion_timestamp().is_none())
    }

    async fn mutate(&self, request: &Request<'_>, object: Option<&mut Value>) -> Result {
        if let Some(pod) = object.filter(|_| request.concerns("", "pods")).map(Pod::of_mut) {
            self.0.within(request.namespace).unwrap_or_default().values().for_each(|range| apply_defaults(range, pod));
        }
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        request.judge(object, |object: &Object| {
            self.0.within(request.namespace).unwrap_or_default().values().try_for_each(|range| {
                let mut faults = Vec::new();
                for item in range.limits() {
                    let subjects = subjects(request, item, object.tree());
                    subjects.iter().for_each(|resources| find_faults(item, resources, &mut faults));
                }
                require(faults.is_empty(), || aggregate(&faults))
            })
        })
    }
}

fn apply_defaults(range: &LimitRangeSpec, pod: &mut Pod) {
    let defaults = |list: fn(&LimitRangeItem) -> &ResourceList| -> Totals {
        by_key(range.limits().iter().filter(|item| item.r#type() == "Container").flat_map(|item| list(item).iter()))
    };
    let lists = [
        ("request", "requests", defaults(LimitRangeItem::default_request)),
        ("limit", "limits", defaults(LimitRangeItem::default)),
    ];
    let mut notes = Vec::new();
    let mut complete = |role: &str, container: &mut Container| {
        for (what, list, defaults) in &lists {
            let mut own = container.resources().tree().get(list).clone();
            let missing: Vec<_> = defaults.keys().copied().filter(|name| own.get(name).is_null()).collect();
            if !missing.is_empty() {
                missing.iter().for_each(|name| own.insert(*name, defaults[name].to_string()));
                container.resources_mut().tree_mut().insert(*list, own);
                notes.push(format!("{} {what} for {role} {}", missing.join(", "), container.name()));
            }
        }
    };
    pod.spec_mut().containers_mut().iter_mut().for_each(|container| complete("container", container));
    pod.spec_mut().init_containers_mut().iter_mut().for_each(|container| complete("init container", container));
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.metadata_mut().insert_annotations("kubernetes.io/limit-ranger", note);
    }
}

/// The sets of requests and limits in the object that an item bounds.
fn subjects(request: &Request, item: &LimitRangeItem, object: &Value) -> Vec<ResourceRequirements> {
    let spec: &PodSpec = Pod::of(object).spec();
    match (request.resource.name, item.r#type()) {
        ("pods", "Container") => {
            spec.containers().iter().chain(spec.init_containers()).map(|it| it.resources().clone()).collect()
        }
        ("pods", "Pod") => vec![ResourceRequirements::build(|whole| {
            let total = |list| pods::total(spec, list, |name| matches!(name, "cpu" | "memory")).into_iter().collect();
            whole.set_requests(total(ResourceRequirements::requests));
            whole.set_limits(total(ResourceRequirements::limits));
        })],
        ("persistentvolumeclaims", CLAIM) => vec![ResourceRequirements::build(|claim| {
            claim.set_requests(PersistentVolumeClaim::of(object).spec().resources().requests().clone());
        })],
        _ => Vec::new(),
    }
}

fn find_faults(item: &LimitRangeItem, resources: &ResourceRequirements, faults: &mut Vec<String>) {
    let kind = item.r#type();
    let request = |name| ("request", resources.requests().get(name));
    let limit = |name| ("limit", resources.limits().get(name));
    for (name, least) in item.min().iter() {
        let fault = breach([request(name), limit(name)], |amount| amount < least);
        faults.extend(fault.map(|fault| format!("minimum {name} usage per {kind} is {least}{fault}")));
    }
    for (name, most) in item.max().iter() {
        let amounts = if kind == CLAIM { [request(name), limit(name)] } else { [limit(name), request(name)] };
        let fault = breach(amounts, |amount| amount > most);
        faults.extend(fault.map(|fault| format!("maximum {name} usage per {kind} is {most}{fault}")));
    }
    for (name, most) in item.max_limit_request_ratio().iter().filter(|_| kind != CLAIM) {
        let fault = excessive_ratio(request(name).1.unwrap_or_default(), limit(name).1.unwrap_or_default(), most);
        faults
            .extend(fault.map(|fault| format!("{name} max limit to request ratio per {kind} is {most}, but {fault}")));
    }
}

/// The first amount must be there, and neither may be out of bounds.
fn breach(amounts: [(&str, Option<Quantity>); 2], is_out: impl Fn(Quantity) -> bool) -> Option<String> {
    if let (what, None) = amounts[0] {
        return Some(format!(".  No {what} is specified"));
    }
    amounts.into_iter().find_map(|(what, amount)| Some(format!(", but {what} is {}", amount.filter(|it| is_out(*it))?)))
}

fn excessive_ratio(request: Quantity, limit: Quantity, most: Quantity) -> Option<String> {
    if let Some((what, _)) = [("request", request), ("limit", limit)].into_iter().find(|(_, amount)| amount.is_zero()) {
        return Some(format!("no {what} is specified or {what} is 0"));
    }
    // Thousandths are exact, unless they overflow.
    let in_thousandths = [request, limit, most].iter().all(|amount| amount.value() <= i64::MAX / 1000);
    let number = |amount: Quantity| if in_thousandths { amount.milli_value() } else { amount.value() } as f64;
    let ratio = number(limit) / number(request);
    (ratio * 1000.0 > most.milli_value() as f64).then(|| format!("provided ratio is {ratio:.6}"))
}
