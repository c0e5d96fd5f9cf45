use async_trait::async_trait;
use pintle_api::Typed;
use pintle_api::core_v1::{Namespace, ResourceQuota};
use pintle_auth::Authorizer;
use pintle_client::Services;
use pintle_schema::{Resource, Struct};
use pintle_store::{Collection, Object, Scope};
use pintle_value::labels::Selector;
use pintle_value::{ApiError, Qualified, Value};

use crate::Result;

/// What plugins may ask of the server. Reads come from memory and show every acknowledged write.
#[async_trait]
pub trait Cluster: Services {
    /// All that is served, in every version.
    fn resources(&self) -> Box<dyn Iterator<Item = &'static Resource> + '_>;
    /// The objects at rest, only to read and observe. `schema` is that of a stored version.
    fn collection(&self, schema: &Struct) -> Option<&Collection>;
    /// The namespace is empty for an object outside namespaces.
    fn get_tree(&self, schema: &'static Struct, namespace: &str, name: &str) -> Option<Value>;
    /// An empty namespace lists all.
    fn list_trees(&self, schema: &'static Struct, namespace: &str) -> Vec<Value>;
    /// The objects of any resource, custom ones too, as that resource serves them.
    async fn select(&self, resource: &'static Resource, scope: Scope, labels: &Selector) -> Result<Vec<Value>>;
    /// The prefix with a random ending, as `generateName` gives it.
    fn generate_name(&self, prefix: &str) -> String;
    fn generate_uid(&self) -> String;
    /// An object of one resource as another serves it, which is the same in another version or group.
    async fn convert(&self, object: &Value, from: &'static Resource, to: &'static Resource) -> Result<Value>;
    /// For an object of the kind that this resource, or its subresource, takes.
    fn apply_defaults(&self, resource: &'static Resource, subresource: &str, object: &mut Value) -> Result;
    fn authorizer(&self) -> &Authorizer;
    /// Stores the quota's `status.used`. Fails with a conflict unless its resourceVersion is the stored one.
    async fn record_usage(&self, quota: &ResourceQuota) -> Result;
}

impl dyn Cluster + '_ {
    pub fn get<T: Typed>(&self, namespace: &str, name: &str) -> Option<T> {
        self.get_tree(T::schema(), namespace, name).map(T::from_tree)
    }

    pub fn list<T: Typed>(&self, namespace: &str) -> Vec<T> {
        self.list_trees(T::schema(), namespace).into_iter().map(T::from_tree).collect()
    }

    /// An object at rest, whose labels and selectable fields can be read without decoding it.
    pub(crate) fn resting<T: Typed>(&self, namespace: &str, name: &str) -> Option<Object> {
        self.collection(T::schema())?.get(namespace, name)
    }

    pub(crate) fn namespace(&self, name: &str) -> Result<Object> {
        self.resting::<Namespace>("", name).ok_or_else(|| not_found("namespaces", name))
    }
}

/// For a resource of the core group.
pub(crate) fn not_found(resource: &str, name: &str) -> ApiError {
    ApiError::not_found(Qualified { group: "", name: resource }, name)
}
