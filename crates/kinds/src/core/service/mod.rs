//! Services. The registry allocates their addresses and ports before these hooks run.

mod addresses;
mod table;
mod validate;

pub use addresses::validate as validate_cluster_ips;
use pintle_api::core_v1::{Service, ServiceSpec};
use pintle_api::{IntOrString, same_field};
use pintle_value::Value;

use crate::shared::seen::Seen;
use crate::shared::{address, ip, status};
use crate::{Door, Manners, Rules, Selection, Warnings};

const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const DEFAULT_AFFINITY_SECONDS: i64 = 10_800;

pub(super) static RULES: Rules<Service> = Rules {
    manners: Manners { create_on_update: true, ..Manners::USUAL },
    defaults,
    prepare_create: status::clear,
    warn_create: warn,
    subresources: &[(
        "status",
        Door {
            warn: |new, _, warnings| address::warn_balancers(new.status().load_balancer().ingress().iter(), warnings),
            ..status::status_door(validate::status)
        },
    )],
    canonicalize: |service| {
        if !needs_cluster_ip(service.spec()) {
            service.spec_mut().clear_internal_traffic_policy();
        }
    },
    selection: Selection::of(&[
        ("spec.clusterIP", |service| service.spec().cluster_ip().into()),
        ("spec.type", |service| service.spec().r#type().into()),
    ]),
    table: table::TABLE,
    ..Rules::new(
        validate::create,
        Door {
            prepare: prepare_update,
            warn: |new, _, warnings| warn(new, warnings),
            resets: &["status"],
            ..Door::new(validate::update)
        },
    )
};

pub fn is_headless(spec: &ServiceSpec) -> bool {
    matches!(spec.cluster_ips(), [only] if only == "None")
}

pub fn is_balanced(spec: &ServiceSpec) -> bool {
    spec.r#type() == "LoadBalancer"
}

pub fn needs_cluster_ip(spec: &ServiceSpec) -> bool {
    spec.r#type() != "ExternalName"
}

pub fn needs_node_ports(spec: &ServiceSpec) -> bool {
    is_balanced(spec) || spec.r#type() == "NodePort"
}

pub fn needs_health_check(spec: &ServiceSpec) -> bool {
    is_balanced(spec) && spec.external_traffic_policy() == "Local"
}

fn is_reachable_from_outside(spec: &ServiceSpec) -> bool {
    needs_node_ports(spec) || (spec.r#type() == "ClusterIP" && !spec.external_ips().is_empty())
}

fn defaults(service: &mut Service) {
    let spec = service.spec_mut();
    spec.fill_type("ClusterIP");
    spec.fill_session_affinity("None");
    match spec.session_affinity() {
        "None" => spec.clear_session_affinity_config(),
        "ClientIP" => spec.session_affinity_config_mut().client_ip_mut().fill_timeout_seconds(DEFAULT_AFFINITY_SECONDS),
        _ => {}
    }
    for port in spec.ports_mut() {
        port.fill_protocol("TCP");
        if matches!(port.target_port(), IntOrString::Int(0) | IntOrString::Str("")) {
            port.set_target_port(IntOrString::Int(port.port()));
        }
    }
    if is_reachable_from_outside(spec) {
        spec.fill_external_traffic_policy("Cluster");
    }
    if needs_cluster_ip(spec) {
        spec.fill_internal_traffic_policy("Cluster");
    }
    if is_balanced(spec) {
        spec.fill_allocate_load_balancer_node_ports(true);
        let balancers = service.status_mut().load_balancer_mut().ingress_mut();
        balancers.iter_mut().filter(|it| !it.ip().is_empty()).for_each(|it| it.fill_ip_mode("VIP"));
    }
}

fn prepare_update(new: &mut Service, old: &Service) {
    status::keep_status(new, old);
    drop_leftovers(new.spec_mut(), old.spec());
    if !is_balanced(new.spec()) {
        new.status_mut().clear_load_balancer();
    }
}

/// Clears what only the old type of service had a use for, unless the client has changed it too.
fn drop_leftovers(new: &mut ServiceSpec, old: &ServiceSpec) {
    type Need = fn(&ServiceSpec) -> bool;
    const DEPENDENTS: [(Need, &[&str]); 7] = [
        (needs_cluster_ip, &["clusterIP", "clusterIPs"]),
        (needs_cluster_ip, &["ipFamilies"]),
        (needs_cluster_ip, &["ipFamilyPolicy"]),
        (needs_health_check, &["healthCheckNodePort"]),
        (is_balanced, &["allocateLoadBalancerNodePorts"]),
        (is_balanced, &["loadBalancerClass"]),
        (is_reachable_from_outside, &["externalTrafficPolicy"]),
    ];
    for (needs, fields) in DEPENDENTS {
        if needs(old) && !needs(new) && fields.iter().all(|field| same_field(new, old, field)) {
            fields.iter().for_each(|field| status::put(new, field, Value::Null));
        }
    }
    if needs_node_ports(old) && !needs_node_ports(new) {
        let held: Seen<_> = old.ports().iter().map(|port| port.node_port()).chain([0]).collect();
        if new.ports().iter().all(|port| held.contains(port.node_port())) {
            new.ports_mut().iter_mut().for_each(|port| port.clear_node_port());
        }
    }
}

fn warn(service: &Service, warnings: &mut Warnings) {
    let spec = service.spec();
    if service.metadata().annotations().contains_key(TOPOLOGY_HINTS) {
        warnings.push(format!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"));
    }
    for (field, addresses) in [("clusterIPs", spec.cluster_ips()), ("externalIPs", spec.external_ips())] {
        for (index, address) in addresses.iter().enumerate() {
            ip::warn(address, format_args!("spec.{field}[{index}]"), warnings);
        }
    }
    ip::warn(spec.load_balancer_ip(), "spec.loadBalancerIP", warnings);
    for (index, range) in spec.load_balancer_source_ranges().iter().enumerate() {
        ip::warn_cidr(range, format_args!("spec.loadBalancerSourceRanges[{index}]"), warnings);
    }
    let headless = spec.r#type() == "ClusterIP" && spec.cluster_ip() == "None";
    let (alias, external) = (!needs_cluster_ip(spec), !spec.external_ips().is_empty());
    let ignored = [
        (headless && !spec.load_balancer_ip().is_empty(), "loadBalancerIP", "for headless services"),
        (headless && external, "externalIPs", "for headless services"),
        (headless && spec.session_affinity() != "None", "SessionAffinity", "for headless services"),
        (alias && external, "externalIPs", r#"when spec.type is "ExternalName""#),
        (!alias && !spec.external_name().is_empty(), "externalName", r#"when spec.type is not "ExternalName""#),
    ];
    warnings.extend(ignored.iter().filter(|it| it.0).map(|(_, field, when)| format!("spec.{field} is ignored {when}")));
}
