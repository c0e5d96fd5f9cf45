//! The requests and limits of containers and of whole pods.

use std::collections::BTreeMap;

use pintle_api::core_v1::{Container, PodSpec, ResourceClaim, ResourceRequirements};
use pintle_value::{At, ErrorKind, Quantity, names};

use super::containers::{Surroundings, all_containers, is_sidecar};
use super::{Options, os};
use crate::shared::check;
use crate::shared::lookup::by_key;
use crate::shared::resources::{self, HUGE_PAGES, ResourceList, is_huge_pages, may_overcommit};
use crate::shared::seen::Seen;

pub type Totals<'a> = BTreeMap<&'a str, Quantity>;

const CPU_AND_MEMORY: [&str; 2] = ["cpu", "memory"];

/// The most that the containers need at any one time, where `list` picks requests or limits.
pub fn peak<'a>(spec: &'a PodSpec, list: impl Fn(&'a Container) -> &'a ResourceList) -> Totals<'a> {
    let add = |totals: &mut Totals<'a>, container| {
        for (name, amount) in list(container).iter() {
            totals.entry(name).and_modify(|total| *total = *total + amount).or_insert(amount);
        }
    };
    let raise = |totals: &mut Totals<'a>, name, amount: Quantity| {
        totals.entry(name).and_modify(|total| *total = amount.max(*total)).or_insert(amount);
    };
    let (mut running, mut sidecars, mut starting) = (Totals::new(), Totals::new(), Totals::new());
    spec.containers().iter().for_each(|container| add(&mut running, container));
    for container in spec.init_containers() {
        if is_sidecar(container) {
            add(&mut running, container);
            add(&mut sidecars, container);
            continue;
        }
        for (name, amount) in list(container).iter() {
            raise(&mut starting, name, amount + sidecars.get(name).copied().unwrap_or_default());
        }
    }
    starting.into_iter().for_each(|(name, amount)| raise(&mut running, name, amount));
    running
}

fn requests(container: &Container) -> &ResourceList {
    container.resources().requests()
}

fn limits(container: &Container) -> &ResourceList {
    container.resources().limits()
}

pub fn qos_class(spec: &PodSpec) -> &'static str {
    let whole = spec.resources();
    let parts =
        spec.containers().iter().chain(spec.init_containers()).map(Container::resources).filter(|_| whole.is_none());
    let (mut any, mut all_limited, mut slack) = (false, true, [Quantity::default(); 2]);
    for part in parts.chain(whole) {
        for (name, slack) in CPU_AND_MEMORY.into_iter().zip(&mut slack) {
            let positive = |list: &ResourceList| list.get(name).filter(|amount| amount.is_positive());
            let (request, limit) = (positive(part.requests()), positive(part.limits()));
            any |= request.is_some() || limit.is_some();
            all_limited &= limit.is_some();
            *slack = *slack + limit.unwrap_or_default() - request.unwrap_or_default();
        }
    }
    match any {
        false => "BestEffort",
        true if all_limited && slack.iter().all(|slack| slack.is_zero()) => "Guaranteed",
        true => "Burstable",
    }
}

/// Completes the resources of the pod as a whole, if it has any, from those of its containers.
pub(super) fn default_pod_level(spec: &mut PodSpec) {
    let Some(given) = spec.resources().filter(|it| !it.limits().is_empty() || !it.requests().is_empty()) else {
        return;
    };
    let mut whole = given.clone();
    let huge =
        peak(spec, limits).into_iter().filter(|(name, _)| is_huge_pages(name) && !given.requests().contains_key(name));
    whole.set_limits(by_key(huge.chain(given.limits().iter())).into_iter().collect());
    if !whole.limits().is_empty() {
        let limited = whole.limits().iter().filter(|(name, _)| is_pod_level(name));
        let needed = peak(spec, requests).into_iter().filter(|(name, _)| CPU_AND_MEMORY.contains(name));
        // A later entry replaces an earlier one.
        whole.set_requests(by_key(limited.chain(needed).chain(given.requests().iter())).into_iter().collect());
    }
    if whole != *given {
        spec.set_resources(whole);
    }
}

/// Whether a pod can state this resource as a whole.
pub fn is_pod_level(name: &str) -> bool {
    CPU_AND_MEMORY.contains(&name) || is_huge_pages(name)
}

pub(super) fn validate_container(requirements: &ResourceRequirements, around: &Surroundings, at: At) {
    amounts(requirements.limits(), requirements.requests(), resources::validate_container_name, around.options, at);
    claims(requirements.claims(), around, at.field("claims"));
}

pub fn validate_overhead(overhead: &ResourceList, options: &Options, at: At) {
    amounts(overhead, pintle_api::View::absent(), resources::validate_container_name, options, at);
}

pub(super) fn validate_pod_level(around: &Surroundings, at: At) {
    let (spec, Some(whole)) = (around.spec, around.spec.resources()) else { return };
    if os::is_windows(spec) {
        return at.forbidden("may not be set for a windows pod");
    }
    if !whole.claims().is_empty() {
        at.field("claims").forbidden("claims may not be set for Resources at pod-level");
    }
    amounts(whole.limits(), whole.requests(), pod_level_name, around.options, at);
    claims(whole.claims(), around, at.field("claims"));
    let huge_limits = by_key(peak(spec, limits).into_iter().filter(|(name, _)| is_huge_pages(name)));
    for (field, needs, given) in
        [("requests", peak(spec, requests), whole.requests()), ("limits", huge_limits, whole.limits())]
    {
        for (name, needed) in needs {
            if let Some(amount) = given.get(name).filter(|amount| *amount < needed) {
                let detail = format_args!("must be greater than or equal to aggregate container {field} of {needed}");
                at.field(field).key(name).invalid(amount, detail);
            }
        }
    }
    for (container, at) in at.field("containers").each(spec.containers()) {
        for (name, limit) in limits(container).iter() {
            if let Some(most) = whole.limits().get(name).filter(|most| limit > *most) {
                at.key(name)
                    .field("limits")
                    .invalid(limit, format_args!("must be less than or equal to pod limits of {most}"));
            }
        }
    }
}

fn pod_level_name(name: &str, at: At) {
    if resources::validate_name(name, at) && !is_pod_level(name) {
        at.not_supported(name, &["cpu", HUGE_PAGES, "memory"]);
    }
}

fn amounts(limits: &ResourceList, requests: &ResourceList, check_name: fn(&str, At), options: &Options, at: At) {
    let check = |name: &str, amount: Quantity, at: At| {
        check_name(name, at);
        resources::validate_amount(name, amount, at);
        if !options.partial_huge_pages && is_partial_huge_page(name, amount) {
            at.invalid(amount, format_args!("{amount} is not positive integer multiple of {name}"));
        }
    };
    let (at_limits, at_requests) = (at.field("limits"), at.field("requests"));
    limits.iter().for_each(|(name, limit)| check(name, limit, at_limits.key(name)));
    for (name, request) in requests.iter() {
        check(name, request, at_requests.key(name));
        match limits.get(name) {
            Some(limit) if request != limit && !may_overcommit(name) => {
                at_requests.invalid(request, format_args!("must be equal to {name} limit of {limit}"));
            }
            Some(limit) if request > limit => {
                at_requests.invalid(request, format_args!("must be less than or equal to {name} limit of {limit}"));
            }
            None if !may_overcommit(name) => at_limits.required("Limit must be set for non overcommitable resources"),
            _ => {}
        }
    }
    let mut names = limits.keys().chain(requests.keys());
    if names.clone().any(is_huge_pages) && !names.any(|name| CPU_AND_MEMORY.contains(&name)) {
        at.forbidden("HugePages require cpu or memory");
    }
}

fn is_partial_huge_page(name: &str, amount: Quantity) -> bool {
    name.strip_prefix(HUGE_PAGES).is_some_and(|size| {
        let size = size.parse::<Quantity>().ok().filter(|size| size.is_positive() && size.is_integer());
        size.is_none_or(|size| amount.value() % size.value() != 0)
    })
}

pub(super) fn has_partial_huge_pages(spec: &PodSpec) -> bool {
    let mut lists = all_containers(spec).flat_map(|it| [limits(it), requests(it)]).chain([spec.overhead()]);
    lists.any(|list| {
        list.keys().any(is_huge_pages) && list.iter().any(|(name, amount)| is_partial_huge_page(name, amount))
    })
}

fn claims(claims: &[ResourceClaim], around: &Surroundings, at: At) {
    // A claim may appear once as a whole, or once for each of its requests.
    let (mut names, mut uses) = (Seen::default(), Seen::default());
    for (claim, at) in at.each(claims) {
        let (name, request) = (claim.name(), claim.request());
        if !check::required(name, at) {
            continue;
        }
        let is_first = names.insert(name);
        if uses.contains((name, "")) {
            at.duplicate(name);
        } else {
            check::optional_name(request, names::dns_label, at.field("request"));
            match (request, uses.insert((name, request))) {
                ("", _) if !is_first => at.duplicate(name),
                (_, false) => at.duplicate(format!("{name}/{request}")),
                _ => {}
            }
        }
        if !around.claims.contains(name) {
            // Worked out only while the answer has room for it.
            let known = std::fmt::from_fn(|out| out.write_str(&known_claims(around.spec)));
            at.report(ErrorKind::NotFound, Some(&name), &known);
        }
    }
}

fn known_claims(spec: &PodSpec) -> String {
    // The list is cut short, since each of many failures repeats it.
    let names =
        spec.resource_claims().iter().take(64).map(|claim| claim.name()).filter(|name| (1..=253).contains(&name.len()));
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names));
    let list = if names.is_empty() { " which is empty".to_owned() } else { format!(": {}", names.join(", ")) };
    format!("must be one of the names in pod.spec.resourceClaims{list}")
}
