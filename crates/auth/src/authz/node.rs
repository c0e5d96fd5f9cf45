//! The Node authorizer: a kubelet reaches its own objects and those that its pods need.
//!
//! It cannot see a request's body, so writes are narrowed further by the NodeRestriction admission plugin.

use std::borrow::Cow;
use std::sync::OnceLock;

use parking_lot::{RwLock, RwLockReadGuard, RwLockUpgradableReadGuard};
use pintle_api::View;
use pintle_value::{Quoted, Value};

use super::node_graph::{Graph, Key, Kind, Links};
use super::rule::Rule;
use crate::{Attributes, Resource, bootstrap};

/// An error is the reason for having no opinion, and may be empty.
type Answer = Result<(), Cow<'static, str>>;

fn require(holds: bool, otherwise: &'static str) -> Answer {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

type PodsOfNode = Box<dyn Fn(&str) -> Vec<Value> + Send + Sync>;

#[derive(Default)]
pub(super) struct Nodes {
    /// Holds all of a node's pods, or none. They are read when the node first asks, so that a start reads no pod.
    graph: RwLock<Graph>,
    pub pods_of: OnceLock<PodsOfNode>,
    /// What every node may do with the resources that have no case of their own.
    rules: OnceLock<Vec<Rule>>,
}

impl Nodes {
    /// Most updates change no link, and then hold up no request.
    pub fn set(&self, source: &Key, links: impl FnOnce(&Graph) -> Option<Links>) {
        let mut graph = self.graph.upgradable_read();
        match links(&graph) {
            Some(links) if !graph.holds(&links) => graph.with_upgraded(|graph| graph.put(&links)),
            None if graph.knows(source) => graph.with_upgraded(|graph| graph.remove(source)),
            _ => {}
        }
    }

    fn graph_with_pods_of(&self, node: &str) -> RwLockReadGuard<'_, Graph> {
        if let Some(graph) = Some(self.graph.read()).filter(|graph| graph.has_pods_of(node)) {
            return graph;
        }
        // This lock keeps `set` out. So a change that `pods_of` does not show yet is recorded after these pods.
        let mut graph = self.graph.upgradable_read();
        let pods = self.pods_of.get().filter(|_| !graph.has_pods_of(node)).map_or_else(Vec::new, |read| read(node));
        let links: Vec<_> = pods.iter().filter_map(|pod| Links::of_pod(View::of(pod))).collect();
        if !links.is_empty() {
            graph.with_upgraded(|graph| links.iter().for_each(|links| graph.put(links)));
        }
        RwLockUpgradableReadGuard::downgrade(graph)
    }

    pub fn authorize(&self, attributes: &Attributes) -> Answer {
        let node = attributes.user.node_name().ok_or("")?;
        if node.is_empty() {
            return Err(format!("unknown node for user {}", Quoted(&attributes.user.name)).into());
        }
        let request = Request { nodes: self, node, verb: attributes.verb, target: attributes.resource() };
        match (request.target.group, request.target.resource) {
            ("", "secrets") => request.read(Kind::Secret),
            ("", "configmaps") => request.read(Kind::ConfigMap),
            ("", "persistentvolumeclaims") => request.claim(),
            ("", "persistentvolumes") => request.get(Kind::Volume),
            ("", "serviceaccounts") => request.service_account(),
            ("", "nodes") => request.node(),
            ("", "pods") => request.pod(),
            ("coordination.k8s.io", "leases") => request.lease(),
            ("resource.k8s.io", "resourceclaims") => request.get(Kind::ResourceClaim),
            ("resource.k8s.io", "resourceslices") => request.slice(),
            ("storage.k8s.io", "csinodes") => request.csi_node(),
            ("storage.k8s.io", "volumeattachments") => request.get(Kind::Attachment),
            _ => {
                let rules = self.rules.get_or_init(|| bootstrap::node_rules().iter().map(Rule::from).collect());
                require(rules.iter().any(|rule| rule.allows(attributes)), "")
            }
        }
    }
}

struct Request<'a> {
    nodes: &'a Nodes,
    node: &'a str,
    verb: &'a str,
    target: Resource<'a>,
}

impl Request<'_> {
    fn related(&self, kind: Kind) -> Answer {
        require(!self.target.name.is_empty(), "No Object name found")?;
        if self.nodes.graph_with_pods_of(self.node).relates(self.node, kind, self.target.namespace, self.target.name) {
            return Ok(());
        }
        Err(format!("no relationship found between node '{}' and this object", self.node).into())
    }

    fn selects_own_node(&self) -> bool {
        self.target.fields.iter().any(|it| it.equal && it.field == "spec.nodeName" && it.value == self.node)
    }

    fn is_single_object_verb(&self) -> bool {
        matches!(self.verb, "get" | "create" | "update" | "patch" | "delete")
    }

    /// A create has no name yet.
    fn is_named_after_node(&self) -> bool {
        self.verb == "create" || self.target.name == self.node
    }

    fn get(&self, kind: Kind) -> Answer {
        require(self.verb == "get", "can only get individual resources of this type")?;
        require(self.target.subresource.is_empty(), "cannot get subresource")?;
        self.related(kind)
    }

    fn read(&self, kind: Kind) -> Answer {
        require(matches!(self.verb, "get" | "list" | "watch"), "can only read resources of this type")?;
        require(self.target.subresource.is_empty(), "cannot read subresource")?;
        require(!self.target.namespace.is_empty(), "can only read namespaced object of this type")?;
        self.related(kind)
    }

    fn claim(&self) -> Answer {
        match (self.target.subresource, self.verb) {
            ("status", "update" | "patch") => self.related(Kind::Claim),
            ("status", _) => Err("can only get/update/patch this type".into()),
            _ => self.get(Kind::Claim),
        }
    }

    fn service_account(&self) -> Answer {
        match (self.target.subresource, self.verb, self.target.name.is_empty()) {
            ("", "get", _) => self.read(Kind::ServiceAccount),
            ("token", "create", false) => self.related(Kind::ServiceAccount),
            (_, "create", false) => Err("can only create token subresource of serviceaccount".into()),
            _ => Err("can only create tokens for individual service accounts".into()),
        }
    }

    fn lease(&self) -> Answer {
        require(self.is_single_object_verb(), "can only get, create, update, patch, or delete a node lease")?;
        let in_own_namespace = self.target.namespace == "kube-node-lease";
        require(in_own_namespace, r#"can only access leases in the "kube-node-lease" system namespace"#)?;
        require(self.is_named_after_node(), "can only access node lease with the same name as the requesting node")
    }

    fn csi_node(&self) -> Answer {
        require(self.is_single_object_verb(), "can only get, create, update, patch, or delete a CSINode")?;
        require(self.target.subresource.is_empty(), "cannot authorize CSINode subresources")?;
        require(self.is_named_after_node(), "can only access CSINode with the same name as the requesting node")
    }

    fn slice(&self) -> Answer {
        require(self.target.subresource.is_empty(), "cannot authorize ResourceSlice subresources")?;
        match self.verb {
            "create" => Ok(()),
            "get" | "update" | "patch" | "delete" => self.related(Kind::Slice),
            "list" | "watch" | "deletecollection" => require(
                self.selects_own_node(),
                "can only list/watch/deletecollection resourceslices with nodeName field selector",
            ),
            _ => Err("only the following verbs are allowed for a ResourceSlice: get, watch, list, create, update, \
                      patch, delete, deletecollection"
                .into()),
        }
    }

    fn node(&self) -> Answer {
        let (node, name) = (self.node, self.target.name);
        match (self.target.subresource, self.verb) {
            ("", "create") | ("" | "status", "update" | "patch") => Ok(()),
            ("", "get" | "list" | "watch") if name == node => Ok(()),
            ("", "get" | "list" | "watch") => {
                let what = if name.is_empty() { "all nodes".to_owned() } else { format!("'{name}'") };
                Err(format!("node '{node}' cannot read {what}, only its own Node object").into())
            }
            _ => Err("".into()),
        }
    }

    fn pod(&self) -> Answer {
        match (self.target.subresource, self.verb) {
            ("", "create" | "delete") | ("status", "update" | "patch") | ("eviction", "create") => Ok(()),
            ("", "list" | "watch") if self.selects_own_node() => Ok(()),
            ("", "list" | "watch") if self.target.name.is_empty() => {
                Err("can only list/watch pods with spec.nodeName field selector".into())
            }
            ("", "get" | "list" | "watch") => self.related(Kind::Pod),
            _ => Err("".into()),
        }
    }
}
