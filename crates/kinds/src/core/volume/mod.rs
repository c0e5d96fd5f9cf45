//! Volume sources, for pods and for persistent volumes.

mod files;
pub mod path;
mod plugins;
mod sources;

use pintle_api::View;
use pintle_api::core_v1::{PersistentVolumeSource, Volume};
use pintle_value::{At, Quoted, Value, names};

pub use self::plugins::csi_driver_name;
use self::sources::Source;
use super::{persistent_volume_claim as claim, pod};
use crate::shared::seen::Seen;
use crate::shared::warn::Warner;
use crate::shared::{check, limit};

const ONLY_ONE: &str = "may not specify more than 1 volume type";

/// What the check of a source knows besides the source.
#[derive(Clone, Copy)]
struct Owner<'a> {
    name: &'a str,
    /// `None` for a persistent volume.
    pod: Option<&'a pod::Options>,
}

/// The volumes of a pod that passed their checks.
#[derive(Default)]
pub struct Mountable<'a> {
    pub names: Seen<&'a str>,
    /// Those that may also be block devices.
    pub claims: Seen<&'a str>,
}

pub fn default_in_pod(volume: &mut Volume) {
    if volume.tree().entries().iter().all(|(field, _)| field == "name") {
        volume.empty_dir_mut();
    }
    plugins::defaults(volume.volume_source_mut());
    files::defaults(volume.volume_source_mut());
    if let Some(template) = volume.ephemeral_if_set().and_then(|it| it.volume_claim_template_if_set()) {
        claim::default_spec(template.spec_mut());
    }
}

pub fn default_persistent(source: &mut PersistentVolumeSource) {
    plugins::defaults(View::of_mut(source.tree_mut()));
}

/// `pod_name` is empty in a template.
pub fn validate_in_pod<'a>(volumes: &'a [Volume], pod_name: &str, options: &pod::Options, at: At) -> Mountable<'a> {
    let claim_name = |volume: &Volume| format!("{pod_name}-{}", volume.name());
    let is_named = !pod_name.is_empty() && limit::is_repeatable(pod_name);
    let ephemeral = |volume: &&Volume| is_named && volume.ephemeral().is_some();
    let own_claims: std::collections::HashSet<_> = volumes.iter().filter(ephemeral).map(claim_name).collect();
    let mut mountable = Mountable::default();
    for (volume, at) in at.each(volumes) {
        let name = volume.name();
        let valid = at.passes(|at| {
            validate_source(volume.tree(), sources::IN_POD, Owner { name, pod: Some(options) }, at);
            if ephemeral(&volume) && !name.is_empty() {
                let claim = claim_name(volume);
                for problem in names::dns_subdomain(&claim) {
                    at.field("name").invalid(name, format_args!("PVC name {}: {problem}", Quoted(&claim)));
                }
            }
            check::required_name(name, names::dns_label, at.field("name"));
            if mountable.names.contains(name) {
                at.field("name").duplicate(name);
            }
        });
        let claim = volume.persistent_volume_claim();
        if valid && mountable.names.insert(name) && (claim.is_some() || volume.ephemeral().is_some()) {
            mountable.claims.insert(name);
        }
        if let Some(claim) = claim.map(|it| it.claim_name()).filter(|claim| own_claims.contains(*claim)) {
            let detail = "must not reference a PVC that gets created for an ephemeral volume";
            at.field("persistentVolumeClaim.claimName").invalid(claim, detail);
        }
    }
    mountable
}

/// Returns the field of the source that counts.
pub fn validate_persistent(source: &PersistentVolumeSource, name: &str, at: At) -> Option<&'static str> {
    validate_source(source.tree(), sources::PERSISTENT, Owner { name, pod: None }, at)
}

/// Checks the first source that is set, and refuses the others.
fn validate_source(holder: &Value, sources: &[&Source], owner: Owner, at: At) -> Option<&'static str> {
    let mut present = sources.iter().filter(|source| !holder.get(source.field).is_null());
    let first = present.next();
    match first {
        Some(source) => source.validate(holder, owner, at),
        None => at.required("must specify a volume type"),
    }
    for source in present {
        match source.field {
            // Upstream never refuses this one in a persistent volume.
            "flexVolume" if owner.pod.is_none() => source.validate(holder, owner, at),
            _ => at.field(source.name_as_extra()).forbidden(ONLY_ONE),
        }
    }
    first.map(|source| source.field)
}

pub fn warn_in_pod(volume: &Volume, warn: &Warner, at: At) {
    warn_deprecated(volume.tree(), |_| true, warn, at);
    if let Some(template) = volume.ephemeral().and_then(|it| it.volume_claim_template()) {
        claim::warn_spec(template.spec(), warn, at.field("ephemeral.volumeClaimTemplate.spec"));
    }
    files::warn_overlaps(volume, warn);
}

pub fn warn_persistent(source: &PersistentVolumeSource, warn: &Warner, at: At) {
    warn_deprecated(source.tree(), |field| !matches!(field, "flocker" | "quobyte"), warn, at);
}

fn warn_deprecated(holder: &Value, wanted: fn(&str) -> bool, warn: &Warner, at: At) {
    const DEPRECATED: [(&str, &str, &str); 9] = [
        ("photonPersistentDisk", "photonPersistentDisk", "v1.11, non-functional in v1.16+"),
        ("gitRepo", "gitRepo", "v1.11, and disabled by default in v1.33+"),
        ("scaleIO", "scaleIO", "v1.16, non-functional in v1.22+"),
        ("flocker", "flocker", "v1.22, non-functional in v1.25+"),
        ("storageos", "storageOS", "v1.22, non-functional in v1.25+"),
        ("quobyte", "quobyte", "v1.22, non-functional in v1.25+"),
        ("glusterfs", "glusterfs", "v1.25, non-functional in v1.26+"),
        ("cephfs", "cephfs", "v1.28, non-functional in v1.31+"),
        ("rbd", "rbd", "v1.28, non-functional in v1.31+"),
    ];
    for (_, shown, history) in DEPRECATED.iter().filter(|(field, ..)| wanted(field) && !holder.get(field).is_null()) {
        warn.at(at.field(shown), format_args!("deprecated in {history}"));
    }
}
