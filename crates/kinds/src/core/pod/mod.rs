//! Pods, and in [`template`] the same rules for the pod templates of workloads.

mod annotations;
mod containers;
mod defaults;
pub(super) mod downward;
mod env;
mod gates;
mod image;
mod mounts;
mod network;
mod options;
mod os;
mod probes;
mod profiles;
mod resize;
pub mod resources;
pub mod scheduling;
mod security;
mod spec;
mod status;
mod table;
pub mod template;
mod update;
mod warnings;

use pintle_api::View;
use pintle_api::core_v1::{Pod, PodCondition, PodSpec, PodStatus, VolumeProjection};
use pintle_value::At;

pub use self::annotations::is_mirror;
pub use self::containers::{all_containers, edit_all, is_sidecar, visit_all};
pub use self::options::Options;
pub use self::os::is_windows;
use crate::shared::{self, meta, warn};
use crate::{Context, Rules, Selection, Warnings};

pub static RULES: Rules<Pod> = Rules {
    defaults: defaults::pod,
    warn_received,
    prepare_create,
    warn_create,
    subresources: &[
        ("status", status::DOOR),
        ("ephemeralcontainers", update::EPHEMERAL_CONTAINERS),
        ("resize", resize::DOOR),
    ],
    grace_period: Some(grace_period),
    selection: Selection {
        aliases: &[("spec.host", "spec.nodeName")],
        ..Selection::of(&[
            ("spec.nodeName", |pod| pod.spec().node_name().into()),
            ("spec.restartPolicy", |pod| pod.spec().restart_policy().into()),
            ("spec.schedulerName", |pod| pod.spec().scheduler_name().into()),
            ("spec.serviceAccountName", |pod| pod.spec().service_account_name().into()),
            ("spec.hostNetwork", |pod| if pod.spec().host_network() { "true" } else { "false" }.into()),
            ("status.phase", |pod| pod.status().phase().into()),
            ("status.podIP", |pod| pod.status().pod_ip().into()),
            // Upstream takes this name, but gives it no value.
            ("status.podIPs", |_| "".into()),
            ("status.nominatedNodeName", |pod| pod.status().nominated_node_name().into()),
        ])
    },
    table: table::TABLE,
    ..Rules::new(validate_create, update::DOOR)
};

/// The class in the status, even one that a client sent with a new pod, or else the one that the spec earns.
pub fn qos_class(pod: &Pod) -> &str {
    match pod.status().qos_class() {
        "" => resources::qos_class(pod.spec()),
        class => class,
    }
}

/// Whether the pod has run to its end.
pub fn is_finished(pod: &Pod) -> bool {
    matches!(pod.status().phase(), "Succeeded" | "Failed")
}

/// The sources of all projected volumes.
pub fn projections(spec: &PodSpec) -> impl Iterator<Item = &VolumeProjection> {
    spec.volumes().iter().filter_map(|volume| volume.projected()).flat_map(|projected| projected.sources())
}

/// These annotations are about to become fields, after which nothing would show that they were needed.
fn warn_received(pod: &Pod, warnings: &mut Warnings) {
    if !os::is_windows(pod.spec()) {
        warn::collect(warnings, |warn, at| profiles::warn_app_armor(pod.cast(), warn, at));
    }
}

fn prepare_create(pod: &mut Pod, context: &Context) {
    shared::status::first_generation(pod, context);
    let mut status = PodStatus::new();
    status.set_phase("Pending");
    status.set_qos_class(qos_class(pod));
    if !pod.spec().scheduling_gates().is_empty() {
        status.push_conditions(PodCondition::build(|condition| {
            condition.set_type("PodScheduled");
            condition.set_status("False");
            condition.set_reason("SchedulingGated");
            condition.set_message("Scheduling is blocked due to non-empty scheduling gates");
            condition.set_last_transition_time(pintle_value::Time::now());
        }));
    }
    pod.set_status(status);
    gates::drop_from_spec(pod.spec_mut(), View::absent());
    scheduling::merge_label_keys(pod);
    profiles::copy_annotations_to_fields(pod);
}

fn validate_create(pod: &Pod, context: &Context, at: At) {
    validate(pod, &Options::new(context), at);
    let (spec, at) = (pod.spec(), at.field("spec"));
    if !spec.ephemeral_containers().is_empty() {
        at.field("ephemeralContainers").forbidden("cannot be set on create");
    }
    if !spec.node_name().is_empty() && !spec.scheduling_gates().is_empty() {
        at.field("nodeName").forbidden("cannot be set until all schedulingGates have been cleared");
    }
    profiles::match_annotations(pod.cast(), at);
}

/// What holds for every pod, on create and on update.
fn validate(pod: &Pod, options: &Options, at: At) {
    meta::validate(pod, meta::DNS_SUBDOMAIN, at);
    annotations::validate(pod.cast(), options, at.field("metadata.annotations"));
    let (spec, at) = (pod.spec(), at.field("spec"));
    spec::validate(spec, Some(pod.metadata()), options, at);
    if spec.service_account_name().is_empty() {
        forbid_tokens(pod, at);
    }
    for (field, list) in [("containers", spec.containers()), ("initContainers", spec.init_containers())] {
        at.field(field).each(list).for_each(|(container, at)| containers::unpadded_image(container, at));
    }
}

fn forbid_tokens(pod: &Pod, at: At) {
    for (volume, at) in at.field("volumes").each(pod.spec().volumes()) {
        let sources = volume.projected().map_or(&[][..], |projected| projected.sources());
        for (_, at) in
            at.field("projected.sources").each(sources).filter(|(it, _)| it.service_account_token().is_some())
        {
            at.field("serviceAccountToken").forbidden("must not be specified when serviceAccountName is not set");
        }
    }
}

fn warn_create(pod: &Pod, warnings: &mut Warnings) {
    warn::unless_dns_label(pod, "the Pod's hostname", warnings);
    warn::collect(warnings, |warn, at| warnings::all(pod.cast(), warn, at));
}

/// A pod that has no running containers has nothing to wait for.
fn grace_period(pod: &Pod, requested: Option<i64>) -> i64 {
    match requested.or(pod.spec().termination_grace_period_seconds()).unwrap_or(0) {
        _ if pod.spec().node_name().is_empty() || is_finished(pod) => 0,
        ..0 => 1,
        seconds => seconds,
    }
}
