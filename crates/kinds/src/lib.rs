//! What is particular to each built-in kind: a folder for each API group, and in it [`Rules`] for each resource.
//!
//! Invariant: synchronous and free of I/O. Whatever needs other objects belongs to the registry or to admission.

mod admissionregistration;
mod apiregistration;
mod apps;
pub mod authentication;
mod authorization;
mod autoscaling;
mod batch;
mod certificates;
mod coordination;
mod core;
mod discovery;
mod events;
mod flowcontrol;
mod networking;
mod node;
mod policy;
mod rbac;
mod resource;
mod rules;
mod scheduling;
pub mod shared;
mod storage;
mod strategy;
pub mod table;

use pintle_api::Object;
use pintle_schema::Resource;
pub use rules::{Context, Conversion, Door, Manners, Propagation, Requester, Rules, Selection, Warnings};
pub use strategy::Strategy;

pub use crate::apps::{TEMPLATE_GENERATION, blank};
pub use crate::core::persistent_volume_claim::storage_class_of;
pub use crate::core::{pod, service};
pub use crate::scheduling::is_system_priority_class;
pub use crate::storage::DEFAULT_CLASS_MARKS;

use crate::core::{persistent_volume, volume};
use crate::shared::meta;

/// How one resource of one API version behaves.
pub struct Served {
    pub api_version: &'static str,
    pub resource: &'static str,
    /// It works on the stored version.
    pub strategy: &'static dyn Strategy,
    /// Present where objects are stored as another version's.
    pub conversion: Option<&'static Conversion>,
}

impl Served {
    const fn new(api_version: &'static str, resource: &'static str, strategy: &'static dyn Strategy) -> Served {
        Served { api_version, resource, strategy, conversion: None }
    }
}

static GROUPS: &[&[Served]] = &[
    admissionregistration::SERVED,
    apiregistration::SERVED,
    authorization::SERVED,
    apps::SERVED,
    autoscaling::SERVED,
    batch::SERVED,
    certificates::SERVED,
    coordination::SERVED,
    core::SERVED,
    discovery::SERVED,
    events::SERVED,
    flowcontrol::SERVED,
    networking::SERVED,
    node::SERVED,
    policy::SERVED,
    rbac::SERVED,
    resource::SERVED,
    scheduling::SERVED,
    storage::SERVED,
];

/// For a resource with no rules of its own, only the metadata is checked.
pub fn served(resource: &Resource) -> &'static Served {
    static RULES: Rules<Object> =
        Rules::new(|it, _, at| meta::validate_generic(it, meta::PATH_SEGMENT, at), Door::METADATA);
    static PLAIN: Served = Served::new("", "", &RULES);
    let mut all = GROUPS.iter().copied().flatten();
    all.find(|it| it.resource == resource.name && it.api_version == resource.kind.api_version).unwrap_or(&PLAIN)
}

/// The API versions of a resource that are stored as another's.
pub fn conversions(resource: &str) -> impl Iterator<Item = (&'static str, &'static Conversion)> {
    let versions = GROUPS.iter().copied().flatten().filter(move |it| it.resource == resource);
    versions.filter_map(|it| Some((it.api_version, it.conversion?)))
}
