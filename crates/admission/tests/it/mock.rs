//! A cluster on a store in memory, which checks nothing that is put in it.

use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use pintle_admission::{Chain, Cluster, Configurations, Operation, Options, Request, RequestOptions, Warnings};
use pintle_api::View;
use pintle_api::core_v1::{ResourceQuota, Service};
use pintle_api::discovery_v1::EndpointSlice;
use pintle_api::meta_v1::ObjectMeta;
use pintle_auth::{Authorizer, Mode, User};
use pintle_codec::protobuf;
use pintle_schema::{Kind, Resource, Struct};
use pintle_store::{Collection, Draft, Scope, Store};
use pintle_value::labels::Selector;
use pintle_value::{ApiError, Qualified, Value};

pub fn yaml(text: &str) -> Value {
    pintle_codec::yaml::parse(text.as_bytes()).unwrap().value
}

/// The first resource of this kind, and of this apiVersion if the object has one.
pub fn resource_of(object: &Value) -> &'static Resource {
    let is_its = |kind: &Kind| {
        kind.name == object.get("kind").text() && ["", kind.api_version].contains(&object.get("apiVersion").text())
    };
    pintle_schema::resources().find(|it| is_its(it.kind)).unwrap_or_else(|| panic!("no resource for {object}"))
}

pub fn canonical(kind: &Kind, object: &Value) -> Value {
    let decoded = pintle_codec::json::decode(kind.root, object.to_string().as_bytes()).unwrap();
    assert!(decoded.oddities.is_empty(), "{:?} in {object}", decoded.oddities);
    decoded.value
}

pub fn options(enable: &[&str], disable: &[&str], configuration: Option<&str>) -> Result<Options, String> {
    let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    let parse = |file: &str| Configurations::parse(file.as_bytes(), env!("CARGO_MANIFEST_DIR").as_ref());
    let configurations = configuration.map(parse).transpose()?.unwrap_or_default();
    Ok(Options {
        enable: names(enable),
        disable: names(disable),
        configurations,
        not_ready_seconds: 300,
        unreachable_seconds: 60,
    })
}

/// What is namespaced is in the namespace `ns`, which exists and has its default account.
pub struct Mock {
    collections: Vec<(&'static Resource, Collection)>,
    authorizer: Authorizer,
    chain: Chain,
    pub quota_writes: AtomicUsize,
    /// How many of the next writes to a quota lose against another writer, who charges one Secret.
    pub races_to_lose: AtomicUsize,
}

impl Mock {
    pub async fn new(options: &Options, objects: &[Value]) -> Mock {
        let store = Store::in_memory().unwrap();
        let mock = Mock {
            collections: pintle_schema::resources().map(|it| (it, store.collection(it.name))).collect(),
            authorizer: Authorizer::new(vec![Mode::Rbac]),
            chain: Chain::new(options).unwrap(),
            quota_writes: AtomicUsize::new(0),
            races_to_lose: AtomicUsize::new(0),
        };
        mock.chain.start(&mock);
        let basics =
            yaml("[{kind: Namespace, metadata: {name: ns}}, {kind: ServiceAccount, metadata: {name: default}}]");
        for object in basics.items().iter().chain(objects) {
            mock.put(object).await;
        }
        mock
    }

    pub async fn put(&self, object: &Value) {
        let resource = resource_of(object);
        let object = canonical(resource.kind, object);
        if let Some((kind, ..)) = self.authorizer.watched().iter().find(|(.., name)| *name == resource.name) {
            self.authorizer.put(*kind, &object);
        }
        let (metadata, namespace) = (ObjectMeta::within(&object), if resource.namespaced { "ns" } else { "" });
        let draft = Draft::new(namespace, metadata.name())
            .labels(metadata.labels().iter())
            .fields([("status.phase", object.dig(["status", "phase"]).text())]);
        let (collection, message) =
            (self.collection(resource.kind.root).unwrap(), protobuf::encode(resource.kind.root, &object));
        let write = |_, out: &mut Vec<u8>| out.extend(&message);
        let pending = match collection.get(namespace, metadata.name()) {
            Some(old) => collection.update(draft, old.revision(), write),
            None => collection.create(draft, write),
        };
        pending.await.unwrap();
    }

    /// The creation of this object, to be adjusted.
    pub fn request<'a>(&'a self, object: &'a Value, user: &'a User, warnings: &'a Warnings) -> Request<'a> {
        let (resource, name) = (resource_of(object), ObjectMeta::within(object).name());
        Request {
            operation: Operation::Create,
            resource,
            subresource: "",
            kind: resource.kind,
            namespace: if resource.namespaced {
                "ns"
            } else if resource.name == "namespaces" {
                name
            } else {
                ""
            },
            name,
            old: None,
            dry_run: false,
            options: self,
            user,
            warnings,
            cluster: self,
        }
    }

    pub async fn admit(&self, request: &Request<'_>, mut object: Option<&mut Value>) -> Result<(), ApiError> {
        self.chain.mutate(request, object.as_deref_mut()).await?;
        self.chain.validate(request, object.as_deref()).await
    }

    /// The usage that the quota `q` records.
    pub fn used(&self) -> Value {
        (self as &dyn Cluster)
            .get::<ResourceQuota>("ns", "q")
            .map(|it| it.status().used().tree().clone())
            .unwrap_or_default()
    }
}

impl RequestOptions for Mock {
    fn is_dry_run(&self) -> bool {
        false
    }

    fn fields(&self) -> Value {
        Value::Null
    }
}

impl pintle_client::Services for Mock {
    fn service(&self, namespace: &str, name: &str) -> Option<Service> {
        (self as &dyn Cluster).get(namespace, name)
    }

    fn endpoint_slices(&self, _: &str, _: &str) -> Vec<EndpointSlice> {
        Vec::new()
    }

    fn routes_to_endpoints(&self) -> bool {
        false
    }
}

#[async_trait]
impl Cluster for Mock {
    fn resources(&self) -> Box<dyn Iterator<Item = &'static Resource> + '_> {
        Box::new(pintle_schema::resources())
    }

    fn collection(&self, schema: &Struct) -> Option<&Collection> {
        self.collections.iter().find(|(resource, _)| std::ptr::eq(resource.kind.root, schema)).map(|(_, it)| it)
    }

    fn get_tree(&self, schema: &'static Struct, namespace: &str, name: &str) -> Option<Value> {
        protobuf::decode(schema, self.collection(schema)?.get(namespace, name)?.value()).ok()
    }

    fn list_trees(&self, schema: &'static Struct, namespace: &str) -> Vec<Value> {
        let page = self.collection(schema).unwrap().list(&Scope::namespace(namespace).into());
        page.objects.iter().map(|object| protobuf::decode(schema, object.value()).unwrap()).collect()
    }

    async fn select(
        &self,
        resource: &'static Resource,
        scope: Scope,
        labels: &Selector,
    ) -> Result<Vec<Value>, ApiError> {
        let page = self.collection(resource.kind.root).unwrap().list(&scope.into());
        let selected = page.objects.iter().filter(|object| labels.matches(|key| object.label(key)));
        Ok(selected.map(|object| protobuf::decode(resource.kind.root, object.value()).unwrap()).collect())
    }

    fn generate_name(&self, prefix: &str) -> String {
        format!("{prefix}xxxxx")
    }

    fn generate_uid(&self) -> String {
        "uid".into()
    }

    async fn convert(&self, object: &Value, _: &'static Resource, _: &'static Resource) -> Result<Value, ApiError> {
        Ok(object.clone())
    }

    fn apply_defaults(&self, _: &'static Resource, _: &str, _: &mut Value) -> Result<(), ApiError> {
        Ok(())
    }

    fn authorizer(&self) -> &Authorizer {
        &self.authorizer
    }

    async fn record_usage(&self, quota: &ResourceQuota) -> Result<(), ApiError> {
        self.quota_writes.fetch_add(1, Ordering::Relaxed);
        // Lets other requests arrive, as they do during a sync.
        tokio::task::yield_now().await;
        let lost =
            self.races_to_lose.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        let mut written = quota.clone();
        if lost {
            written = (self as &dyn Cluster).get("ns", quota.metadata().name()).unwrap();
            let used = written.status().used().get("secrets").unwrap();
            written.status_mut().insert_used("secrets", used + 1.into());
        }
        written.set_kind("ResourceQuota");
        self.put(written.tree()).await;
        if lost {
            Err(ApiError::conflict(Qualified { group: "", name: "resourcequotas" }, "q", "lost"))
        } else {
            Ok(())
        }
    }
}
