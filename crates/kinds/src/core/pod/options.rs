//! What validation lets through.

use pintle_api::core_v1::PodTemplateSpec;
use pintle_api::meta_v1::ObjectMeta;
use pintle_value::Errors;

use super::{annotations, containers, resources, scheduling, security};
use crate::Context;
use crate::core::volume::path;
use crate::shared::node_selector;
use crate::shared::selector::{self, Lenience};

/// Several rules are younger than the API. An object that was stored before one of them may go on breaking it.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub(super) privileged: bool,
    pub(super) any_deletion_cost: bool,
    pub(super) partial_huge_pages: bool,
    pub(super) pod_affinity: Lenience,
    pub(super) node_affinity: Lenience,
    pub(super) any_spread_selector: bool,
    pub(super) any_spread_keys: bool,
    pub(super) host_sysctls: bool,
    pub(super) devices_in_user_namespace: bool,
    pub(super) selinux_mount_option: bool,
    pub(crate) any_token_path: bool,
}

impl Options {
    pub fn new(context: &Context) -> Options {
        Options { privileged: context.allow_privileged, ..Options::default() }
    }

    /// For an update that checks the annotations but not the spec.
    pub(super) fn for_annotations(old: &ObjectMeta, context: &Context) -> Options {
        Options {
            any_deletion_cost: annotations::bad_deletion_cost(old.annotations()).is_some(),
            ..Options::new(context)
        }
    }

    /// For an update of `old`.
    pub fn after(old: &PodTemplateSpec, context: &Context) -> Options {
        let spec = old.spec();
        let fails = |check: &dyn Fn(pintle_value::At)| !Errors::collect(check).is_empty();
        let spreads = spec.topology_spread_constraints();
        let selectors =
            scheduling::pod_affinity_terms(spec).flat_map(|it| [it.label_selector(), it.namespace_selector()]);
        let mut tokens = super::projections(spec).filter_map(|source| source.service_account_token());
        let mut all = containers::all_containers(spec);
        Options {
            partial_huge_pages: resources::has_partial_huge_pages(spec),
            pod_affinity: selector::lenience_after(selectors.flatten()),
            node_affinity: node_selector::lenience_after(scheduling::required_nodes(spec)),
            any_spread_selector: fails(&|at| spreads.iter().for_each(|it| selector::validate(it.label_selector(), at))),
            any_spread_keys: fails(&|at| spreads.iter().for_each(|it| scheduling::spread_keys(it, at))),
            host_sysctls: security::has_host_sysctl(spec),
            devices_in_user_namespace: spec.host_users() == Some(false)
                && all.any(|it| !it.volume_devices().is_empty()),
            selinux_mount_option: spec
                .security_context()
                .is_some_and(|it| it.se_linux_change_policy() == Some("MountOption")),
            any_token_path: tokens.any(|token| fails(&|at| path::file(token.path(), at))),
            ..Options::for_annotations(old.metadata(), context)
        }
    }
}
