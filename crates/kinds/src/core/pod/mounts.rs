//! A container's volume mounts and block devices.

use pintle_api::core_v1::{Container, VolumeMount};
use pintle_value::At;

use crate::core::volume::{Mountable, path};
use crate::shared::check;
use crate::shared::lookup::by_key;
use crate::shared::seen::Seen;

/// `at` is the place of the container.
pub fn validate(container: &Container, volumes: &Mountable, at: At) {
    mounts(container, volumes, at.field("volumeMounts"));
    if !container.volume_devices().is_empty() {
        devices(container, volumes, at.field("volumeDevices"));
    }
}

/// The names and paths that the other list has taken. Of several paths for one name, upstream sees only the last.
fn taken<'a>(uses: impl Iterator<Item = (&'a str, &'a str)>) -> (Seen<&'a str>, Seen<&'a str>) {
    let by_name = by_key(uses);
    (by_name.keys().copied().collect(), by_name.into_values().collect())
}

fn mounts(container: &Container, volumes: &Mountable, at_list: At) {
    let (device_names, device_paths) = taken(container.volume_devices().iter().map(|it| (it.name(), it.device_path())));
    let mut paths = Seen::default();
    for (mount, at) in at_list.each(container.volume_mounts()) {
        let (name, target) = (mount.name(), mount.mount_path());
        check::required(name, at.field("name"));
        if !volumes.names.contains(name) {
            at.field("name").not_found(name);
        }
        check::required(target, at.field("mountPath"));
        if !paths.insert(target) {
            at.field("mountPath").invalid(target, "must be unique");
        }
        if device_names.contains(name) {
            at.field("name").invalid(name, "must not already exist in volumeDevices");
        }
        if device_paths.contains(target) {
            at.field("mountPath").invalid(target, "must not already exist as a path in volumeDevices");
        }
        // From here on, most of upstream's paths lack the index.
        path::descending(mount.sub_path(), at_list.field("subPath"));
        if !mount.sub_path().is_empty() && !mount.sub_path_expr().is_empty() {
            at.field("subPathExpr").invalid(mount.sub_path_expr(), "subPathExpr and subPath are mutually exclusive");
        }
        path::descending(mount.sub_path_expr(), at_list.field("subPathExpr"));
        propagation(mount, container, at_list.field("mountPropagation"));
        recursive_read_only(mount, at_list.field("recursiveReadOnly"));
    }
}

fn propagation(mount: &VolumeMount, container: &Container, at: At) {
    check::optional_choice(mount.mount_propagation(), &["Bidirectional", "HostToContainer", "None"], at);
    if mount.mount_propagation() == Some("Bidirectional")
        && container.security_context().and_then(|context| context.privileged()) != Some(true)
    {
        at.forbidden("Bidirectional mount propagation is available only to privileged containers");
    }
}

fn recursive_read_only(mount: &VolumeMount, at: At) {
    check::optional_choice(mount.recursive_read_only(), &["Disabled", "Enabled", "IfPossible"], at);
    if matches!(mount.recursive_read_only(), Some("Enabled" | "IfPossible")) {
        if !mount.read_only() {
            at.forbidden("may only be specified when readOnly is true");
        }
        if mount.mount_propagation().is_some_and(|mode| mode != "None") {
            at.forbidden("may only be specified when mountPropagation is None or not specified");
        }
    }
}

fn devices(container: &Container, volumes: &Mountable, at: At) {
    let (mount_names, mount_paths) = taken(container.volume_mounts().iter().map(|it| (it.name(), it.mount_path())));
    let (mut names, mut paths) = (Seen::default(), Seen::default());
    for (device, at) in at.each(container.volume_devices()) {
        let (name, target) = (device.name(), device.device_path());
        let (at_name, at_path) = (at.field("name"), at.field("devicePath"));
        check::required(name, at_name);
        if !names.insert(name) {
            at_name.invalid(name, "must be unique");
        }
        if !volumes.names.contains(name) {
            at_name.not_found(name);
        } else if !volumes.claims.contains(name) {
            at_name
                .invalid(name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode");
        }
        check::required(target, at_path);
        if path::has_backstep(target) {
            at_path.invalid(target, "can not contain backsteps ('..')");
        } else if !paths.insert(target) {
            at_path.invalid(target, "must be unique");
        }
        if mount_names.contains(name) {
            at_name.invalid(name, "must not already exist in volumeMounts");
        }
        if mount_paths.contains(target) {
            at_path.invalid(target, "must not already exist as a path in volumeMounts");
        }
    }
}
