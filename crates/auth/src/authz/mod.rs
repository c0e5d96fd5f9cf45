//! Authorization: `system:masters`, then each `--authorization-mode` in turn until one has an opinion.

mod conditions;
mod configuration;
mod coverage;
mod escalation;
mod node;
mod node_graph;
mod node_needs;
mod rbac;
mod rule;
mod ruling;
mod webhook;

use std::collections::HashSet;
use std::mem::discriminant;
use std::str::FromStr;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::RwLock;
use pintle_api::View;
use pintle_api::authorization_v1::{NonResourceRule, ResourceRule, SubjectRulesReviewStatus};
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::resource_v1::ResourceSlice;
use pintle_api::storage_v1::VolumeAttachment;
use pintle_value::{Quoted, Str, Value, aggregate};

use self::node::Nodes;
pub use self::node_graph::Kind as Referenced;
use self::node_graph::{Kind, Links, key};
pub use self::node_needs::{POD_READS, pod_references};
use self::rbac::{Rbac, RoleName};
use self::rule::Rule;
pub use self::ruling::Ruling;
pub use self::webhook::AccessWebhook;
use crate::{Attributes, ConfigError, User};

#[derive(Clone)]
pub enum Mode {
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
    Webhook(Arc<AccessWebhook>),
}

/// Reads the modes that need no settings.
impl FromStr for Mode {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Mode, ConfigError> {
        match name {
            "AlwaysAllow" => Ok(Mode::AlwaysAllow),
            "AlwaysDeny" => Ok(Mode::AlwaysDeny),
            "Node" => Ok(Mode::Node),
            "RBAC" => Ok(Mode::Rbac),
            _ => Err(ConfigError(format!(
                "{} is not one of AlwaysAllow, AlwaysDeny, Node, RBAC and Webhook",
                Quoted(name)
            ))),
        }
    }
}

/// Anything but `Allow` refuses a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// A refusal that later authorizers cannot overturn. Only a webhook gives it, and not AlwaysDeny.
    Deny,
    NoOpinion,
}

impl Decision {
    pub fn is_allowed(self) -> bool {
        self == Decision::Allow
    }
}

/// The kinds whose changes an [`Authorizer`] must be told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    ClusterRole,
    ClusterRoleBinding,
    Role,
    RoleBinding,
    PersistentVolume,
    VolumeAttachment,
    ResourceSlice,
}

/// Each kind with its group and resource. RBAC's come first.
const WATCHED: [(Watched, &str, &str); 7] = [
    (Watched::ClusterRole, "rbac.authorization.k8s.io", "clusterroles"),
    (Watched::ClusterRoleBinding, "rbac.authorization.k8s.io", "clusterrolebindings"),
    (Watched::Role, "rbac.authorization.k8s.io", "roles"),
    (Watched::RoleBinding, "rbac.authorization.k8s.io", "rolebindings"),
    (Watched::PersistentVolume, "", "persistentvolumes"),
    (Watched::VolumeAttachment, "storage.k8s.io", "volumeattachments"),
    (Watched::ResourceSlice, "resource.k8s.io", "resourceslices"),
];

pub struct Authorizer {
    modes: ArcSwap<Vec<Mode>>,
    rbac: RwLock<Rbac>,
    nodes: Nodes,
}

impl Authorizer {
    pub fn new(modes: Vec<Mode>) -> Self {
        Authorizer { modes: ArcSwap::from_pointee(modes), rbac: RwLock::default(), nodes: Nodes::default() }
    }

    /// Webhooks may come and go, and the order may change. The other modes must be those that it started with.
    pub fn replace(&self, modes: Vec<Mode>) -> Result<(), ConfigError> {
        let local = |modes: &[Mode]| -> HashSet<_> {
            modes.iter().filter(|mode| !matches!(mode, Mode::Webhook(_))).map(discriminant).collect()
        };
        if local(&modes) != local(&self.modes.load()) {
            return Err(ConfigError("only webhooks can be added or removed without a restart".into()));
        }
        self.modes.store(Arc::new(modes));
        Ok(())
    }

    fn explain_rbac(&self, attributes: &Attributes) -> Result<String, String> {
        let rbac = self.rbac.read();
        rbac.grant(attributes).map(|binding| binding.describe(attributes.user)).ok_or_else(|| {
            match rbac.rules_of(attributes.user, attributes.resource().namespace).1.as_slice() {
                [] => String::new(),
                missing => format!("RBAC: {}", aggregate(missing.iter().map(|role| role.not_found()))),
            }
        })
    }

    /// The answer to a SelfSubjectRulesReview.
    pub fn rules_review(&self, user: &User, namespace: &str) -> SubjectRulesReviewStatus {
        let mut status = SubjectRulesReviewStatus::new();
        let mut errors = Vec::new();
        for mode in self.modes.load().iter() {
            match mode {
                Mode::AlwaysAllow => Rule::full_authority().iter().for_each(|rule| list_rule(&mut status, rule)),
                Mode::Node if user.node_name().is_some() => {
                    status.set_incomplete(true);
                    errors.push("node authorizer does not support user rule resolution".to_owned());
                }
                Mode::Webhook(_) => {
                    status.set_incomplete(true);
                    errors.push("webhook authorizer does not support user rule resolution".to_owned());
                }
                Mode::AlwaysDeny | Mode::Node => {}
                Mode::Rbac => {
                    let rbac = self.rbac.read();
                    let (rules, missing) = rbac.rules_of(user, namespace);
                    rules.into_iter().for_each(|rule| list_rule(&mut status, rule));
                    errors.extend(missing.into_iter().map(RoleName::not_found));
                }
            }
        }
        if !errors.is_empty() {
            status.set_evaluation_error(&aggregate(errors));
        }
        status
    }

    /// Each kind to pass to [`put`](Self::put) and [`remove`](Self::remove), with its group and resource. RBAC's are
    /// always among them, because writes to roles are checked in every mode.
    pub fn watched(&self) -> &'static [(Watched, &'static str, &'static str)] {
        if self.modes.load().iter().any(|mode| matches!(mode, Mode::Node)) { &WATCHED } else { &WATCHED[..4] }
    }

    /// Records a new or changed object, in its v1 form. Calls for one object must come in order.
    pub fn put(&self, kind: Watched, object: &Value) {
        self.set(kind, ObjectMeta::within(object).namespace(), ObjectMeta::within(object).name(), Some(object));
    }

    pub fn remove(&self, kind: Watched, namespace: &str, name: &str) {
        self.set(kind, namespace, name, None);
    }

    /// Says where to find the pods that are bound to a node. It must show each change before
    /// [`pod_changed`](Self::pod_changed) tells of it.
    pub fn find_pods_with(&self, pods_of_node: impl Fn(&str) -> Vec<Value> + Send + Sync + 'static) {
        self.nodes.pods_of.get_or_init(|| Box::new(pods_of_node));
    }

    /// Records that a pod is now on `node`, or else on none or gone. It is read only if that node has been asking.
    pub fn pod_changed(&self, namespace: &str, name: &str, node: &str, read: impl FnOnce() -> Option<Value>) {
        self.nodes.set(&key(Kind::Pod, namespace, name), |graph| {
            Links::of_pod(View::of(&graph.has_pods_of(node).then(read)??))
        });
    }

    fn set(&self, kind: Watched, namespace: &str, name: &str, object: Option<&Value>) {
        let link = |kind, links: &dyn Fn(&Value) -> Option<Links>| {
            self.nodes.set(&key(kind, namespace, name), |_| object.and_then(links));
        };
        let on_node =
            |kind, node: fn(&Value) -> &str| link(kind, &|it| Links::to_node(key(kind, namespace, name), node(it)));
        match (kind, object) {
            // Filed without its namespace, it would hold across the cluster.
            (Watched::Role | Watched::RoleBinding, _) if namespace.is_empty() => {}
            (Watched::ClusterRole | Watched::Role, Some(role)) => self.rbac.write().put_role(namespace, View::of(role)),
            (Watched::ClusterRole | Watched::Role, None) => self.rbac.write().remove_role(namespace, name),
            (Watched::ClusterRoleBinding | Watched::RoleBinding, Some(binding)) => {
                self.rbac.write().put_binding(namespace, View::of(binding));
            }
            (Watched::ClusterRoleBinding | Watched::RoleBinding, None) => {
                self.rbac.write().remove_binding(namespace, name)
            }
            (Watched::PersistentVolume, _) => link(Kind::Volume, &|volume| Links::of_volume(View::of(volume))),
            (Watched::VolumeAttachment, _) => {
                on_node(Kind::Attachment, |it| VolumeAttachment::of(it).spec().node_name())
            }
            (Watched::ResourceSlice, _) => {
                on_node(Kind::Slice, |it| ResourceSlice::of(it).spec().node_name().unwrap_or_default());
            }
        }
    }
}

fn list_rule(status: &mut SubjectRulesReviewStatus, rule: &Rule) {
    if !rule.resources.is_empty() {
        status.push_resource_rules(ResourceRule::build(|listed| {
            listed.set_verbs(rule.verbs.iter().map(Str::as_str));
            listed.set_api_groups(rule.groups.iter().map(Str::as_str));
            listed.set_resources(rule.resources.iter().map(Str::as_str));
            listed.set_resource_names(rule.names.iter().map(Str::as_str));
        }));
    }
    if !rule.urls.is_empty() {
        status.push_non_resource_rules(NonResourceRule::build(|listed| {
            listed.set_verbs(rule.verbs.iter().map(Str::as_str));
            listed.set_non_resource_urls(rule.urls.iter().map(Str::as_str));
        }));
    }
}
