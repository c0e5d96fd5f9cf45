//! What each kind of object consumes, under the names that quotas use.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pintle_api::View;
use pintle_api::core_v1::{Container, PersistentVolumeClaim, Pod, PodSpec, ResourceRequirements, Service};
use pintle_api::resource_v1::{DeviceSubRequest, ResourceClaim};
use pintle_kinds::pod::resources::{Totals, is_pod_level};
use pintle_kinds::pod::{is_finished, is_sidecar};
use pintle_kinds::shared::lookup::by_key;
use pintle_kinds::shared::resources::{
    ResourceList, is_extended, is_huge_pages, is_native, is_standard_for_containers,
};
use pintle_kinds::storage_class_of;
use pintle_schema::Resource;
use pintle_value::{Quantity, Time, Value};

use crate::{Verdict, pods, require};

pub type Usage = BTreeMap<String, Quantity>;

const PER_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const PER_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const CLAIM_RESOURCES: [&str; 2] = ["persistentvolumeclaims", "requests.storage"];
/// A request for all devices is charged the most that one allocation holds.
const ALL_DEVICES: i64 = 32;

/// Measures the objects of one resource.
pub struct Meter {
    pub kind: Metered,
    /// `count/deployments.apps`
    count: String,
    /// For the resources that could be counted before all could.
    alias: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metered {
    Pod,
    Service,
    VolumeClaim,
    DeviceClaim,
    Other,
}

impl Metered {
    pub fn of(resource: &Resource) -> Metered {
        match (resource.group, resource.name) {
            ("", "pods") => Metered::Pod,
            ("", "services") => Metered::Service,
            ("", "persistentvolumeclaims") => Metered::VolumeClaim,
            ("resource.k8s.io", "resourceclaims") => Metered::DeviceClaim,
            _ => Metered::Other,
        }
    }
}

impl Meter {
    pub fn new(resource: &'static Resource) -> Meter {
        const ALIASED: [&str; 6] =
            ["configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services"];
        let Resource { group, name, .. } = *resource;
        let count = format!("count/{}", pintle_value::Qualified { group, name });
        Meter {
            kind: Metered::of(resource),
            count,
            alias: (group.is_empty() && ALIASED.contains(&name)).then_some(name),
        }
    }

    /// Whether objects of the resource can count against a quota's limit of this name.
    pub fn tracks(&self, name: &str) -> bool {
        name == self.count
            || Some(name) == self.alias
            || match (self.kind, name.split_once('.')) {
                (Metered::Pod, Some(("requests", rest))) => is_standard_for_containers(rest) || !is_native(name),
                (Metered::Pod, Some(("limits", rest))) => is_standard_for_containers(rest) && !is_huge_pages(rest),
                (Metered::Pod, _) => name == "pods" || is_standard_for_containers(name),
                (Metered::Service, _) => matches!(name, "services.nodeports" | "services.loadbalancers"),
                (Metered::VolumeClaim, _) => {
                    CLAIM_RESOURCES.contains(&name.rsplit_once(PER_STORAGE_CLASS).map_or(name, |it| it.1))
                }
                (Metered::DeviceClaim, _) => name.ends_with(PER_DEVICE_CLASS),
                (Metered::Other, _) => false,
            }
    }

    pub fn measure(&self, object: &Value) -> Usage {
        let mut usage: Usage = by_key(self.alias.into_iter().chain([&*self.count]).map(|name| (name.into(), 1.into())));
        match self.kind {
            Metered::Pod => measure_pod(View::of(object), &mut usage),
            Metered::Service => measure_service(View::of(object), &mut usage),
            Metered::VolumeClaim => measure_volume_claim(View::of(object), &mut usage),
            Metered::DeviceClaim => measure_device_claim(View::of(object), &mut usage),
            Metered::Other => {}
        }
        usage
    }
}

fn measure_pod(pod: &Pod, usage: &mut Usage) {
    let metadata = pod.metadata();
    let grace = metadata.deletion_timestamp().zip(metadata.deletion_grace_period_seconds());
    if is_finished(pod) || grace.is_some_and(|(deleted, seconds)| deleted.plus_seconds(seconds) < Time::now()) {
        return;
    }
    usage.insert("pods".into(), 1.into());
    let spec = while_resizing(pod);
    let mut requests = pods::total(&spec, ResourceRequirements::requests, is_pod_level);
    let mut limits = pods::total(&spec, ResourceRequirements::limits, is_pod_level);
    for (name, overhead) in spec.overhead().iter() {
        requests.entry(name).and_modify(|total| *total = *total + overhead).or_insert(overhead);
        limits.get_mut(name).filter(|total| !total.is_zero()).into_iter().for_each(|total| *total = *total + overhead);
    }
    for (name, amount) in requests {
        let is_standard = is_standard_for_containers(name);
        usage.extend(is_standard.then(|| (name.to_owned(), amount)));
        usage.extend((is_standard || is_extended(name)).then(|| (format!("requests.{name}"), amount)));
    }
    let limits = limits.into_iter().filter(|(name, _)| is_standard_for_containers(name) && !is_huge_pages(name));
    usage.extend(limits.map(|(name, amount)| (format!("limits.{name}"), amount)));
}

/// The spec with what each container may hold until its resize is done: the larger of wanted and actual.
fn while_resizing(pod: &Pod) -> PodSpec {
    let (mut spec, status) = (pod.spec().clone(), pod.status());
    let statuses = status.container_statuses().iter().chain(status.init_container_statuses());
    let statuses: HashMap<_, _> = statuses.map(|status| (status.name(), status)).collect();
    let pending = status.conditions().iter().find(|condition| condition.r#type() == "PodResizePending");
    let infeasible = pending.is_some_and(|condition| condition.reason() == "Infeasible");
    let settle = |container: &mut Container| {
        let Some(status) = statuses.get(container.name()) else { return };
        let Some(actual) = status.resources() else { return };
        let wanted = if infeasible { ResourceRequirements::new() } else { container.resources().clone() };
        container.resources_mut().set_requests(largest([
            wanted.requests(),
            actual.requests(),
            status.allocated_resources(),
        ]));
        container.resources_mut().set_limits(largest([wanted.limits(), actual.limits()]));
    };
    if !statuses.is_empty() {
        spec.containers_mut().iter_mut().for_each(settle);
        spec.init_containers_mut().iter_mut().filter(|container| is_sidecar(container)).for_each(settle);
    }
    spec
}

fn largest<const N: usize>(lists: [&ResourceList; N]) -> ResourceList {
    let mut most = Totals::new();
    for (name, amount) in lists.into_iter().flat_map(ResourceList::iter) {
        most.entry(name).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
    }
    most.into_iter().collect()
}

/// Where CPU or memory has a quota, each container must state its share, unless the pod does so as a whole.
pub fn check_shares_are_stated(spec: &PodSpec, limited: &[&str]) -> Verdict {
    let whole = spec.resources().unwrap_or(View::absent());
    if whole.requests().keys().chain(whole.limits().keys()).any(is_pod_level) {
        return Ok(());
    }
    let omission = |name: &&str| {
        let (list, resource) = name.split_once('.').unwrap_or(("requests", name));
        let is_silent = |container: &&Container| container.resources().tree().dig([list, resource]).is_null();
        let containers =
            spec.containers().iter().chain(spec.init_containers()).filter(|_| matches!(resource, "cpu" | "memory"));
        let silent = Vec::from_iter(containers.filter(is_silent).map(Container::name).collect::<BTreeSet<_>>());
        (!silent.is_empty()).then(|| format!("{name} for: {}", silent.join(",")))
    };
    let omissions: Vec<_> = limited.iter().filter_map(omission).collect();
    require(omissions.is_empty(), || format!("must specify {}", omissions.join("; ")))
}

fn measure_service(service: &Service, usage: &mut Usage) {
    let spec = service.spec();
    let is_balanced = spec.r#type() == "LoadBalancer";
    let takes_all =
        spec.r#type() == "NodePort" || is_balanced && spec.allocate_load_balancer_node_ports() != Some(false);
    let ports = spec.ports().iter().map(|port| i64::from(takes_all || is_balanced && port.node_port() != 0));
    usage.insert("services.nodeports".into(), ports.sum::<i64>().into());
    usage.insert("services.loadbalancers".into(), i64::from(is_balanced).into());
}

fn measure_volume_claim(claim: &PersistentVolumeClaim, usage: &mut Usage) {
    let allocated = claim.status().allocated_resources().get("storage").unwrap_or_default();
    let size = claim.spec().resources().requests().get("storage").map(|size| allocated.max(size).round_up(0));
    let class = storage_class_of(claim).filter(|class| !class.is_empty());
    for (name, amount) in CLAIM_RESOURCES.into_iter().zip([Some(1.into()), size]) {
        let names = [name.to_owned()].into_iter().chain(class.map(|class| format!("{class}{PER_STORAGE_CLASS}{name}")));
        usage.extend(names.filter_map(|name| Some((name, amount?))));
    }
}

/// Among alternatives, each class is charged its largest.
fn measure_device_claim(claim: &ResourceClaim, usage: &mut Usage) {
    for request in claim.spec().devices().requests() {
        let mut most = BTreeMap::new();
        for choice in request.first_available().iter().chain(request.exactly().map(View::cast::<DeviceSubRequest>)) {
            let count = if choice.allocation_mode() == "All" { ALL_DEVICES } else { choice.count() };
            most.entry(choice.device_class_name()).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        for (class, count) in most {
            let total = usage.entry(format!("{class}{PER_DEVICE_CLASS}")).or_default();
            *total = *total + count.into();
        }
    }
}
