use pintle_api::View;
use pintle_auth::{Attributes, Target, User};
use pintle_schema::{Kind, Resource};
use pintle_value::{ApiError, Qualified, Value};

use crate::{Cluster, Result, Verdict, Warnings, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    /// Exec, attach, port-forward or proxy. The object is its options.
    Connect,
}

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        }
    }
}

/// The options that a request came with. Only webhooks and policies ask for them as an object.
pub trait RequestOptions: Sync {
    fn is_dry_run(&self) -> bool;
    /// Their fields as the client gave them, apart from `dryRun`.
    fn fields(&self) -> Value;
}

/// A write, apart from its new object.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub operation: Operation,
    pub resource: &'static Resource,
    pub subresource: &'a str,
    /// Of the new and old objects: a Scale, for instance, where the resource is deployments.
    pub kind: &'static Kind,
    /// For a Namespace, its own name.
    pub namespace: &'a str,
    /// Empty while a name has yet to be generated.
    pub name: &'a str,
    pub old: Option<&'a Value>,
    pub dry_run: bool,
    pub options: &'a dyn RequestOptions,
    pub user: &'a User,
    pub warnings: &'a Warnings,
    pub cluster: &'a dyn Cluster,
}

impl Request<'_> {
    /// Whether the request is for this resource itself, and none of its subresources.
    pub fn is_for(&self, group: &str, resource: &str) -> bool {
        self.subresource.is_empty() && self.concerns(group, resource)
    }

    pub fn creates(&self, group: &str, resource: &str) -> bool {
        self.operation == Operation::Create && self.is_for(group, resource)
    }

    /// Whether it creates or updates the resource itself.
    pub fn writes(&self, group: &str, resource: &str) -> bool {
        self.operation != Operation::Delete && self.is_for(group, resource)
    }

    /// Whether it updates this subresource of a pod.
    pub(crate) fn updates_pod(&self, subresource: &str) -> bool {
        self.operation == Operation::Update && self.subresource == subresource && self.concerns("", "pods")
    }

    /// Whether it is for this resource or any of its subresources.
    pub(crate) fn concerns(&self, group: &str, resource: &str) -> bool {
        self.resource.name == resource && self.resource.group == group
    }

    /// The CreateOptions, UpdateOptions or DeleteOptions.
    pub(crate) fn options_object(&self) -> Value {
        let kind = match self.operation {
            Operation::Create => "CreateOptions",
            Operation::Update => "UpdateOptions",
            Operation::Delete => "DeleteOptions",
            Operation::Connect => return Value::Null,
        };
        let mut options = self.options.fields();
        options.insert("apiVersion", "meta.k8s.io/v1");
        options.insert("kind", kind);
        if self.dry_run {
            options.insert("dryRun", Value::from_iter(["All"]));
        }
        options
    }

    pub(crate) fn old_as<T: View>(&self) -> Option<&T> {
        self.old.map(T::of)
    }

    /// Whether the caller could also do this. The error is the authorizer's reason.
    pub(crate) fn may(&self, verb: &str, target: pintle_auth::Resource) -> Verdict {
        let attributes = Attributes { user: self.user, verb, target: Target::Resource(target) };
        let (decision, reason) = self.cluster.authorizer().explain(&attributes);
        require(decision.is_allowed(), || reason)
    }

    pub(crate) fn qualified(&self) -> Qualified<'static> {
        Qualified { group: self.resource.group, name: self.resource.name }
    }

    /// Lets `change` edit the object, and makes a 403 of its refusal.
    pub(crate) fn amend<T: View>(&self, object: Option<&mut Value>, change: impl FnOnce(&mut T) -> Verdict) -> Result {
        object.map(T::of_mut).map_or(Ok(()), |object| change(object).or_else(|why| self.refuse(object, why)))
    }

    /// Lets `check` see the object, and makes a 403 of its refusal.
    pub(crate) fn judge<T: View>(&self, object: Option<&Value>, check: impl FnOnce(&T) -> Verdict) -> Result {
        object.map(T::of).map_or(Ok(()), |object| check(object).or_else(|why| self.refuse(object, why)))
    }

    /// [`Request::forbidden`], for an object that is at hand as a view.
    pub(crate) fn refuse<T>(&self, object: &impl View, why: impl std::fmt::Display) -> Result<T> {
        Err(self.forbidden(Some(object.tree()), why))
    }

    /// The 403 for this request. An object that has no name yet goes by its prefix.
    pub fn forbidden(&self, object: Option<&Value>, why: impl std::fmt::Display) -> ApiError {
        let metadata = object.unwrap_or(Value::null()).get("metadata");
        let names = [self.name, metadata.get("name").text(), metadata.get("generateName").text()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
        ApiError::forbidden(self.qualified(), name, why)
    }
}

/// Why no token is bound to an object that no longer has this uid.
pub fn stale_binding(uid: &str) -> String {
    format!(
        "the UID in the bound object reference ({uid}) does not match the UID in record. The object might have been \
         deleted and then recreated"
    )
}
