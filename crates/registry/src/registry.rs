//! All resources, and what their verbs share.

use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use pintle_admission::{Chain, Cluster};
use pintle_api::core_v1::ResourceQuota;
use pintle_auth::{Authenticator, Authorizer, POD_READS, User};
use pintle_codec::protobuf::{Projection, decode_resting};
use pintle_kinds::shared::ip::Cidr;
use pintle_schema::{Resource, Struct, structs};
use pintle_store::{Change, Collection, Object, Scope, Store};
use pintle_value::Value;
use pintle_value::labels::Selector;

use crate::extensions::service::Ledger;
use crate::handle::INDEXED_FIELD;
use crate::{Definitions, Handle, TokenPolicy, no_such_resource};

/// The flags that the verbs obey.
pub struct Settings {
    pub api: crate::Api,
    pub allow_privileged: bool,
    pub event_ttl: Duration,
    /// One for each IP family that Services may have, the default first.
    pub service_ranges: Vec<Cidr>,
    pub node_ports: RangeInclusive<u16>,
    /// Webhooks and aggregated servers are dialled at their pods, and not at their cluster IPs.
    pub routes_to_endpoints: bool,
}

/// What decides who may do what.
pub struct Guards {
    pub authenticator: Authenticator,
    pub authorizer: Authorizer,
    pub admission: Chain,
    /// Absent if the server has no key to sign with.
    pub tokens: Option<TokenPolicy>,
}

pub struct Registry {
    pub settings: Settings,
    pub store: Store,
    pub authenticator: Authenticator,
    pub authorizer: Arc<Authorizer>,
    pub tokens: Option<TokenPolicy>,
    pub definitions: Arc<Definitions>,
    pub(crate) admission: Chain,
    /// The server itself, as the author of its own writes.
    pub(crate) own_user: User,
    pub(crate) ledger: Ledger,
    pub(crate) handles: Vec<Arc<Handle>>,
    /// For work that outlives a request.
    pub(crate) shared: Weak<Registry>,
}

impl Registry {
    pub fn new(store: Store, settings: Settings, guards: Guards) -> Arc<Registry> {
        let Guards { authenticator, authorizer, admission, tokens } = guards;
        let resources = pintle_schema::resources().chain(settings.api.retired_resources());
        let handles = resources.map(|resource| Arc::new(Handle::new(resource, &store))).collect();
        let own_user = User::new("system:apiserver", [pintle_auth::user::MASTERS, pintle_auth::user::AUTHENTICATED]);
        let authorizer = Arc::new(authorizer);
        let registry = Arc::new_cyclic(|shared| Registry {
            settings,
            store,
            authenticator,
            authorizer,
            tokens,
            admission,
            own_user,
            definitions: Arc::default(),
            ledger: Ledger::default(),
            handles,
            shared: shared.clone(),
        });
        registry.inform_authorizer();
        registry.show_pods_to_authorizer();
        if let Some(services) = registry.find("", "v1", "services") {
            registry.ledger.follow(&services.objects);
        }
        if let Some(definitions) = registry.handle_of(&structs::apiextensions_v1::CUSTOM_RESOURCE_DEFINITION) {
            registry.definitions.follow(&definitions.objects);
        }
        registry.admission.start(&*registry);
        registry
    }

    /// A built-in or a custom resource.
    pub fn find(&self, group: &str, version: &str, name: &str) -> Option<Arc<Handle>> {
        self.built_in(group, version, name)
            .cloned()
            .or_else(|| self.definitions.find(group, version, name, &self.store))
    }

    fn built_in(&self, group: &str, version: &str, name: &str) -> Option<&Arc<Handle>> {
        self.handles
            .iter()
            .find(|it| it.resource.name == name && it.resource.group == group && it.resource.version == version)
    }

    /// The resource whose objects have this schema.
    pub fn handle_of(&self, schema: &Struct) -> Option<&Arc<Handle>> {
        self.handles.iter().find(|handle| std::ptr::eq(handle.resource.kind.root, schema))
    }

    /// The admission webhooks whose latest call has failed.
    pub fn failing_webhooks(&self) -> Vec<Value> {
        self.admission.failing_webhooks()
    }

    /// The authorizer learns of each change before it is acknowledged, so a revocation holds at once.
    fn inform_authorizer(&self) {
        for &(kind, group, resource) in self.authorizer.watched() {
            let Some(handle) = self.find(group, "v1", resource) else { continue };
            let (authorizer, codec) = (self.authorizer.clone(), handle.stored);
            handle.objects.observe(move |change| {
                let tree = change.object.as_ref().map(|object| decode_resting(codec.root, object.value(), None));
                match (tree, change.object.as_ref().or(change.previous.as_ref())) {
                    (Some(Ok(tree)), _) => authorizer.put(kind, &tree),
                    (_, Some(gone)) => authorizer.remove(kind, gone.namespace(), gone.name()),
                    (_, None) => {}
                }
            });
        }
    }

    fn show_pods_to_authorizer(&self) {
        let Some(pods) = self.handle_of(&structs::core_v1::POD) else { return };
        let reads = Arc::new(Projection::new(&structs::core_v1::POD, POD_READS.iter().copied()).ok());
        let read = move |pod: &Object| decode_resting(&structs::core_v1::POD, pod.value(), (*reads).as_ref()).ok();
        let (authorizer, read_changed) = (self.authorizer.clone(), read.clone());
        pods.objects.observe_changes(move |Change { object, previous, .. }| {
            let Some(named) = object.as_ref().or(previous.as_ref()) else { return };
            let node = object.as_ref().map_or("", |pod| pod.field(INDEXED_FIELD));
            authorizer.pod_changed(named.namespace(), named.name(), node, || read_changed(named));
        });
        // The store holds the authorizer, which must not keep the store open in turn.
        let pods = Arc::downgrade(pods);
        self.authorizer.find_pods_with(move |node| {
            let page = pods.upgrade().map(|pods| pods.objects.list(&Scope::field(INDEXED_FIELD, node).into()));
            page.iter().flat_map(|page| &page.objects).filter_map(&read).collect()
        });
    }
}

#[async_trait]
impl Cluster for Registry {
    fn resources(&self) -> Box<dyn Iterator<Item = &'static Resource> + '_> {
        Box::new(self.handles.iter().map(|handle| handle.resource).chain(self.definitions.resources()))
    }

    async fn record_usage(&self, quota: &ResourceQuota) -> crate::Result<()> {
        let metadata = quota.metadata();
        let record = |stored: &mut ResourceQuota| {
            stored.metadata_mut().set_resource_version(metadata.resource_version());
            stored.status_mut().set_used(quota.status().used().clone());
            Ok(())
        };
        self.objects().update(metadata.namespace(), metadata.name(), "status", record).await.map(drop)
    }

    fn collection(&self, schema: &Struct) -> Option<&Collection> {
        self.handle_of(schema).map(|handle| &handle.objects)
    }

    fn get_tree(&self, schema: &'static Struct, namespace: &str, name: &str) -> Option<Value> {
        let handle = self.handle_of(schema)?;
        handle.decode(handle.objects.get(namespace, name)?.value()).ok()
    }

    fn list_trees(&self, schema: &'static Struct, namespace: &str) -> Vec<Value> {
        let Some(handle) = self.handle_of(schema) else { return Vec::new() };
        let page = handle.objects.list(&Scope::namespace(namespace).into());
        page.objects.iter().filter_map(|object| handle.decode(object.value()).ok()).collect()
    }

    async fn select(&self, resource: &'static Resource, scope: Scope, labels: &Selector) -> crate::Result<Vec<Value>> {
        let handle = self.find(resource.group, resource.version, resource.name).ok_or_else(no_such_resource)?;
        let mut selected = handle.objects.list(&scope.into()).objects;
        selected.retain(|object| labels.matches(|key| object.label(key)));
        handle.show(self, &mut selected).await?;
        selected.iter().map(|object| Ok(handle.to_served(&handle.decode(object.value())?))).collect()
    }

    fn generate_name(&self, prefix: &str) -> String {
        crate::random::name(prefix).to_string()
    }

    fn generate_uid(&self) -> String {
        crate::uid().to_string()
    }

    async fn convert(&self, object: &Value, from: &'static Resource, to: &'static Resource) -> crate::Result<Value> {
        let [from, to] = [from, to].map(|it| self.find(it.group, it.version, it.name).ok_or_else(no_such_resource));
        let (from, to) = (from?, to?);
        match &to.custom {
            Some(member) => member.convert_here(self, object).await,
            None => Ok(to.to_served(&from.to_stored(object.clone()))),
        }
    }

    fn apply_defaults(&self, resource: &'static Resource, subresource: &str, object: &mut Value) -> crate::Result<()> {
        if let Some(handle) = self.find(resource.group, resource.version, resource.name)
            && let Some(facet) = handle.facet(subresource)
        {
            facet.apply_defaults(&handle, object)?;
        }
        Ok(())
    }

    fn authorizer(&self) -> &Authorizer {
        &self.authorizer
    }
}
