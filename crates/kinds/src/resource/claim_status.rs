//! What a claim was given, and who uses it.

use pintle_api::resource_v1::{
    AllocatedDeviceStatus, AllocationResult, NetworkDeviceData, ResourceClaim, ResourceClaimConsumerReference,
    ResourceClaimStatus,
};
use pintle_api::{Text, View};
use pintle_value::{At, Verbatim, names};

use super::claim_spec::RequestNames;
use super::parts::{self, MAX_ITEMS};
use crate::shared::ip::{self, Cidr};
use crate::shared::seen::Seen;
use crate::shared::{check, conditions, gated, limit, meta, node_selector, status};
use crate::{Context, Door, volume};

pub const DOOR: Door<ResourceClaim> = Door { prepare, resets: &["spec"], ..Door::new(validate) };

const MAX_CONSUMERS: usize = 256;
const MAX_CONDITIONS: usize = 8;
const MAX_ADDRESSES: usize = 16;
/// Behind the gates DRADeviceBindingConditions and DRAConsumableCapacity.
const GATED: [gated::Path; 6] = [
    &["allocation", "allocationTimestamp"],
    &["allocation", "devices", "results", "bindingConditions"],
    &["allocation", "devices", "results", "bindingFailureConditions"],
    &["allocation", "devices", "results", "shareID"],
    &["allocation", "devices", "results", "consumedCapacity"],
    &["devices", "shareID"],
];
/// Upstream quotes a type whose content is private.
const SOME_DEVICE: Verbatim<&str> = Verbatim(r#"{"Driver":{},"Pool":{},"Device":{},"ShareID":{}}"#);

/// The driver, pool, name and share of a device.
type DeviceId<'a> = [&'a str; 4];

/// Both a result and a device's status have these fields.
fn device_id(device: &impl View) -> DeviceId<'_> {
    ["driver", "pool", "device", "shareID"].map(|field| device.tree().get(field).text())
}

fn allocated(status: &ResourceClaimStatus) -> Seen<DeviceId<'_>> {
    status.allocation().into_iter().flat_map(|it| it.devices().results()).map(device_id).collect()
}

fn prepare(new: &mut ResourceClaim, old: &ResourceClaim) {
    status::keep_spec_and_metadata(new, old);
    GATED.into_iter().for_each(|path| gated::drop_unless_used(new.status_mut(), old.status(), path));
    // Whoever deallocates a device need not know that its driver has reported on it.
    let proposed = new.status().clone();
    let (before, after) = (allocated(old.status()), allocated(&proposed));
    new.status_mut().retain_devices(|it| after.contains(device_id(it)) || !before.contains(device_id(it)));
}

fn validate(new: &ResourceClaim, old: &ResourceClaim, _: &Context, at: At) {
    meta::validate_update(new, old, at);
    let (status, at) = (new.status(), at.field("status"));
    consumers(new, old.status(), at.field("reservedFor"));
    let (given, at_devices) = (allocated(status), at.field("devices"));
    at_devices.each(status.devices()).for_each(|(it, at)| device(it, given.contains(device_id(it)), at));
    for (index, _) in limit::repeats(status.devices().iter().map(device_id)) {
        at_devices.index(index).field("deviceID").duplicate(SOME_DEVICE);
    }
    match (status.allocation(), old.status().allocation()) {
        (Some(result), Some(before)) => at.field("allocation").immutable(result, before),
        (Some(result), None) => allocation(result, &RequestNames::of(new.spec()), at.field("allocation")),
        (None, _) => {}
    }
}

fn consumers(claim: &ResourceClaim, old: &ResourceClaimStatus, at: At) {
    fn identity(it: &ResourceClaimConsumerReference) -> [&str; 4] {
        [it.api_group(), it.resource(), it.name(), it.uid()]
    }
    let consumers = claim.status().reserved_for();
    parts::list(consumers, MAX_CONSUMERS, at, |it, at| {
        check::all_required(&[("resource", it.resource()), ("name", it.name()), ("uid", it.uid())], at);
    });
    limit::unique(consumers.iter().map(|consumer| consumer.uid()), "uid", at);
    if !consumers.is_empty() && claim.status().allocation().is_none() {
        at.forbidden("may not be specified when `allocated` is not set");
    } else if claim.metadata().deletion_timestamp().is_some() {
        let known: Seen<_> = old.reserved_for().iter().map(identity).collect();
        if consumers.iter().any(|consumer| !known.contains(identity(consumer))) {
            at.forbidden("new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set");
        }
    }
}

fn validate_id([driver, pool, device, _]: DeviceId, at: At) {
    volume::csi_driver_name(driver, at.field("driver"));
    parts::pool_name(pool, at.field("pool"));
    check::name(device, names::dns_label, at.field("device"));
}

fn allocation(result: &AllocationResult, known: &RequestNames, at: At) {
    parts::list(result.devices().results(), MAX_ITEMS, at.field("devices.results"), |device, at| {
        known.validate_reference(device.request(), at.field("request"));
        validate_id(device_id(device), at);
    });
    // Both the classes and the claim contribute to this list.
    parts::list(result.devices().config(), 2 * MAX_ITEMS, at.field("devices.config"), |config, at| {
        check::required_choice(config.source(), &["FromClaim", "FromClass"], at.field("source"));
        known.validate_references(config.requests(), at.field("requests"));
        parts::configuration(config.device_configuration(), at);
    });
    if let Some(nodes) = result.node_selector() {
        node_selector::validate(nodes, Default::default(), at.field("nodeSelector"));
    }
}

fn device(device: &AllocatedDeviceStatus, is_allocated: bool, at: At) {
    validate_id(device_id(device), at);
    if !is_allocated {
        at.invalid(SOME_DEVICE, "must be an allocated device in the claim");
    }
    limit::items(device.conditions().len(), MAX_CONDITIONS, at.field("conditions"));
    conditions::validate(device.conditions(), at.field("conditions"));
    if !device.data().is_null() {
        parts::json_object(device.data(), at.field("data"));
    }
    device.network_data().into_iter().for_each(|data| network(data, at.field("networkData")));
}

fn network(data: &NetworkDeviceData, at: At) {
    limit::bytes(data.interface_name(), 256, at.field("interfaceName"));
    limit::bytes(data.hardware_address(), 128, at.field("hardwareAddress"));
    parts::list(data.ips(), MAX_ADDRESSES, at.field("ips"), |text, at| match Cidr::parse_strictly(text) {
        Some(address) => _ = ip::canonical(text, address, at),
        None => at.invalid(text, "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)"),
    });
    limit::unique(data.ips().iter().map(Text::as_str), "", at.field("ips"));
}
