//! What a claim asks for.

use pintle_api::resource_v1::{
    DeviceConstraint, DeviceRequest, DeviceSubRequest, DeviceToleration, ExactDeviceRequest, ResourceClaimSpec,
};
use pintle_api::{Text, View};
use pintle_value::{At, names};

use super::parts::{self, MAX_ITEMS};
use crate::shared::seen::Seen;
use crate::shared::{check, gated, limit};

const MAX_ALTERNATIVES: usize = 8;
/// Behind the gate DRAConsumableCapacity. So is `distinctAttribute`, but upstream keeps that.
const GATED: [gated::Path; 2] =
    [&["devices", "requests", "exactly", "capacity"], &["devices", "requests", "firstAvailable", "capacity"]];

/// The requests of a claim by name, and each alternative under its request's name too.
pub struct RequestNames<'a>(Seen<(&'a str, Option<&'a str>)>);

impl<'a> RequestNames<'a> {
    pub fn of(spec: &'a ResourceClaimSpec) -> RequestNames<'a> {
        let names = spec.devices().requests().iter().flat_map(|request| {
            let alternatives = request.first_available().iter().map(|it| Some(it.name()));
            alternatives.chain([None]).map(|alternative| (request.name(), alternative))
        });
        RequestNames(names.collect())
    }

    pub fn validate_reference(&self, name: &str, at: At) {
        let key = name.split_once('/').map_or((name, None), |(request, alternative)| (request, Some(alternative)));
        if name.matches('/').count() < 2 {
            name.split('/').for_each(|part| check::name(part, names::dns_label, at));
        }
        if !self.0.contains(key) {
            let rule = "must be the name of a request in the claim or the name of a request and a subrequest";
            at.invalid(name, format_args!("{rule} separated by '/'"));
        }
    }

    /// `at` is the place of the list.
    pub fn validate_references(&self, names: &[Text], at: At) {
        parts::list(names, MAX_ITEMS, at, |name, at| self.validate_reference(name, at));
        limit::unique(names.iter().map(Text::as_str), "", at);
    }
}

pub fn defaults(spec: &mut ResourceClaimSpec) {
    for request in spec.devices_mut().requests_mut() {
        request.exactly_if_set().into_iter().for_each(default_amount);
        request.first_available_mut().iter_mut().for_each(|it| default_amount(View::of_mut(it.tree_mut())));
    }
}

fn default_amount(request: &mut ExactDeviceRequest) {
    request.fill_allocation_mode("ExactCount");
    if request.allocation_mode() == "ExactCount" {
        request.fill_count(1);
    }
    request.tolerations_mut().iter_mut().for_each(|toleration| toleration.fill_operator("Equal"));
}

pub fn drop_disabled(new: &mut ResourceClaimSpec, old: &ResourceClaimSpec) {
    GATED.into_iter().for_each(|path| gated::drop_unless_used(new, old, path));
}

pub fn validate(spec: &ResourceClaimSpec, at: At) {
    let (devices, known, at) = (spec.devices(), RequestNames::of(spec), at.field("devices"));
    parts::list(devices.requests(), MAX_ITEMS, at.field("requests"), request);
    limit::unique(devices.requests().iter().map(DeviceRequest::name), "name", at.field("requests"));
    parts::list(devices.constraints(), MAX_ITEMS, at.field("constraints"), |it, at| constraint(it, &known, at));
    parts::list(devices.config(), MAX_ITEMS, at.field("config"), |config, at| {
        known.validate_references(config.requests(), at.field("requests"));
        parts::configuration(config.device_configuration(), at);
    });
}

fn request(request: &DeviceRequest, at: At) {
    const EXACTLY_ONE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    check::name(request.name(), names::dns_label, at.field("name"));
    let (alternatives, at_alternatives) = (request.first_available(), at.field("firstAvailable"));
    parts::list(alternatives, MAX_ALTERNATIVES, at_alternatives, |alternative, at| {
        check::name(alternative.name(), names::dns_label, at.field("name"));
        exact_request(alternative.cast(), at);
    });
    limit::unique(alternatives.iter().map(DeviceSubRequest::name), "name", at_alternatives);
    request.exactly().into_iter().for_each(|exact| exact_request(exact, at.field("exactly")));
    match (request.exactly(), alternatives) {
        (None, []) => at.required(EXACTLY_ONE),
        (Some(_), [_, ..]) => at.invalid(None::<&str>, format_args!("{EXACTLY_ONE}, but multiple fields are set")),
        _ => {}
    }
}

fn exact_request(request: &ExactDeviceRequest, at: At) {
    check::required_name(request.device_class_name(), names::dns_subdomain, at.field("deviceClassName"));
    parts::selectors(request.selectors(), at.field("selectors"));
    match (request.allocation_mode(), request.count()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", count) => at.field("count").invalid(count, "must not be specified when allocationMode is 'All'"),
        ("ExactCount", count) => at.field("count").invalid(count, "must be greater than zero"),
        (other, _) => at.field("allocationMode").not_supported(other, &["All", "ExactCount"]),
    }
    at.field("tolerations").each(request.tolerations()).for_each(|(it, at)| toleration(it, at));
}

fn toleration(toleration: &DeviceToleration, at: At) {
    check::optional_name(toleration.key(), names::qualified_name, at.field("key"));
    match (toleration.operator(), toleration.value()) {
        ("Exists", "") => {}
        ("Exists", value) => at.field("value").invalid(value, "must be empty for operator `Exists`"),
        ("Equal", value) => check::name(value, names::label_value, at.field("value")),
        (other, _) => at.field("operator").not_supported(other, &["Equal", "Exists"]),
    }
    let effect = Some(toleration.effect()).filter(|effect| !effect.is_empty());
    check::optional_choice(effect, &["NoExecute", "NoSchedule"], at.field("effect"));
}

fn constraint(constraint: &DeviceConstraint, known: &RequestNames, at: At) {
    known.validate_references(constraint.requests(), at.field("requests"));
    let (name, at) = match (constraint.match_attribute(), constraint.distinct_attribute()) {
        (Some(name), _) => (name, at.field("matchAttribute")),
        (None, Some(name)) => (name, at.field("distinctAttribute")),
        (None, None) => return at.field("matchAttribute").required(""),
    };
    parts::attribute_name(name, at);
    if !name.is_empty() && !name.contains('/') {
        at.invalid(name, "must include a domain");
    }
}
