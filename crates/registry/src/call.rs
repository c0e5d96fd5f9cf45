//! One request to one resource, and the steps that its verbs share.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use pintle_admission::{Operation, Request, RequestOptions};
use pintle_api::View;
use pintle_api::authentication_v1::UserInfo;
use pintle_api::meta_v1::ObjectMeta;
use pintle_auth::{Attributes, Resource, Target, User};
use pintle_codec::MAX_STORED_BYTES;
use pintle_codec::custom::unsealed;
use pintle_codec::protobuf::{self, Stamp};
use pintle_kinds::{Context, Requester, Strategy};
use pintle_schema::Kind;
use pintle_store::{Draft, Object, Revision};
use pintle_value::{ApiError, Value};

use crate::facet::Facet;
use crate::{Handle, Registry, Result, Warnings, errors};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub registry: &'a Registry,
    pub handle: &'a Arc<Handle>,
    pub user: &'a User,
    /// Empty for all namespaces, and for a resource outside them.
    pub namespace: &'a str,
    /// Empty for a collection.
    pub name: &'a str,
    pub subresource: &'a str,
    pub warnings: &'a Warnings,
}

/// The answer to a verb, which the server renders in the form that the client accepts.
pub enum Reply {
    /// Resting bytes of the call's resource.
    Stored(Bytes),
    /// Something that is not stored, such as a Scale or a Status.
    Tree(&'static Kind, Value),
}

/// An object that is ready for the store.
pub(crate) struct Encoded {
    draft: Draft,
    message: Vec<u8>,
    is_custom: bool,
}

/// What the store knows of an object without decoding it.
pub(crate) fn header(object: &Value, strategy: Option<&dyn Strategy>) -> Draft {
    let (metadata, fields) = (ObjectMeta::within(object), strategy.map(|it| it.selectable_values(object)));
    Draft::new(metadata.namespace(), metadata.name())
        .labels(metadata.labels().iter())
        .fields(fields.unwrap_or_default())
}

impl Encoded {
    pub fn is_same_as(&self, stored: &Object) -> bool {
        let bare = |message| Stamp::new(if self.is_custom { unsealed(message) } else { message });
        bare(&self.message).is_same_as(&bare(stored.value()))
    }

    pub fn into_bytes(self) -> Bytes {
        self.message.into()
    }
}

impl<'a> Call<'a> {
    pub(crate) fn facet(&self) -> Result<&'a Facet> {
        self.handle.facet(self.subresource).ok_or_else(errors::no_such_resource)
    }

    /// Makes memory fit to answer from. Unless the client names a version that will do, it then has every write that
    /// any server has acknowledged, for the admission plugins too.
    pub(crate) async fn catch_up(&self, resource_version: &str) -> Result<()> {
        let objects = &self.handle.objects;
        if resource_version.is_empty() && objects.store().is_shared() {
            Box::pin(objects.store().catch_up()).await.map_err(|error| self.store_error(error, self.name))?;
        }
        Ok(())
    }

    /// Also fails if an object that the call is for cannot be read, as it would otherwise seem absent.
    pub(crate) async fn look(&self, resource_version: &str) -> Result<()> {
        self.catch_up(resource_version).await?;
        self.handle
            .objects
            .check_readable(self.namespace, self.name)
            .map_err(|error| self.store_error(error, self.name))
    }

    pub(crate) fn stored(&self) -> Result<Object> {
        self.handle.objects.get(self.namespace, self.name).ok_or_else(|| self.not_found())
    }

    /// A stored object as a tree that the strategy can work on.
    pub(crate) async fn load(&self, stored: &Object) -> Result<Value> {
        let mut shown = [stored.clone()];
        self.handle.show(self.registry, &mut shown).await?;
        self.handle.decode(shown[0].value())
    }

    pub(crate) fn not_found(&self) -> ApiError {
        ApiError::not_found(self.handle.qualified(), self.name)
    }

    pub(crate) fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        work(&Context {
            api_version: self.handle.resource.kind.api_version,
            requester: self,
            allow_privileged: self.registry.settings.allow_privileged,
        })
    }

    /// The namespace that authorization and admission see: a Namespace is within itself.
    fn scope(&self, name: &'a str) -> &'a str {
        if self.handle.resource.name == "namespaces" && !self.handle.is_custom() { name } else { self.namespace }
    }

    /// This call as the authorizer sees it, with another verb.
    pub(crate) fn attributes(&self, verb: &'a str) -> Attributes<'a> {
        let pintle_schema::Resource { group, version, name: resource, .. } = *self.handle.resource;
        let Call { name, subresource, .. } = *self;
        let target = Resource {
            group,
            version,
            resource,
            subresource,
            namespace: self.scope(name),
            name,
            ..Resource::default()
        };
        Attributes { user: self.user, verb, target: Target::Resource(target) }
    }

    pub(crate) fn admission(
        &self,
        operation: Operation,
        name: &'a str,
        old: Option<&'a Value>,
        options: &'a dyn RequestOptions,
    ) -> Result<Request<'a>> {
        Ok(Request {
            operation,
            resource: self.handle.resource,
            subresource: self.subresource,
            kind: self.facet()?.kind,
            namespace: self.scope(name),
            name,
            old,
            dry_run: options.is_dry_run(),
            options,
            user: self.user,
            warnings: self.warnings,
            cluster: self.registry,
        })
    }

    /// Runs mutating admission, which may neither break managedFields nor repeat an owner.
    pub(crate) async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<()> {
        let before = object.clone();
        self.registry.admission.mutate(request, Some(object)).await?;
        self.warnings.extend(pintle_patch::restore_if_undecodable(object, &before));
        self.drop_repeated_owners(object, " after mutating admission happens");
        Ok(())
    }

    /// Runs validating admission for an update. As upstream, it sees a Scale without managedFields.
    pub(crate) async fn validate_shown(&self, request: &Request<'_>, mut shown: Value) -> Result<()> {
        let mut old = request.old.cloned().unwrap_or_default();
        if self.facet()?.is_scale() {
            [&mut shown, &mut old].into_iter().for_each(|scale| ObjectMeta::within_mut(scale).clear_managed_fields());
        }
        self.registry.admission.validate(&Request { old: Some(&old), ..*request }, Some(&shown)).await
    }

    pub(crate) fn drop_repeated_owners(&self, object: &mut Value, when: &str) {
        if ObjectMeta::within(object).owner_references().len() < 2 {
            return;
        }
        let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
        ObjectMeta::within_mut(object).retain_owner_references(|owner| {
            let first = seen.insert(owner.tree().to_string());
            repeated.extend((!first).then(|| owner.uid().to_owned()));
            first
        });
        if !repeated.is_empty() {
            self.warnings.add(format!(
                ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in \
                 1.20+, and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) \
                 observed: {}",
                repeated.join(", ")
            ));
        }
    }

    /// Gives the object the request's namespace, unless it names another.
    pub(crate) fn settle_namespace(&self, object: &mut Value) -> Result<()> {
        match ObjectMeta::within(object).namespace() {
            own if own == self.namespace => {}
            own if own.is_empty() || self.namespace.is_empty() => {
                ObjectMeta::within_mut(object).set_namespace(self.namespace)
            }
            _ => {
                return Err(ApiError::bad_request(
                    "the namespace of the provided object does not match the namespace sent on the request",
                ));
            }
        }
        Ok(())
    }

    /// Encodes a valid object of the stored kind. What admission or a strategy added gets its defaults here, as
    /// upstream's reads would give them.
    pub(crate) async fn encode(&self, object: &mut Value) -> Result<Encoded> {
        let Handle { strategy, stored, resource, custom, .. } = &**self.handle;
        let (mut object, seal) = match custom {
            Some(member) => Box::pin(member.for_storage(self.registry, object)).await?,
            None => {
                strategy.apply_defaults(object);
                (object.clone(), None)
            }
        };
        let object = &mut object;
        let mut message = protobuf::encode(stored.root, object);
        if message.len() > MAX_STORED_BYTES {
            ObjectMeta::within_mut(object).clear_managed_fields();
            message = protobuf::encode(stored.root, object);
        }
        if message.len() > MAX_STORED_BYTES {
            return Err(ApiError::unknown("etcdserver: request is too large"));
        }
        seal.inspect(|digest| pintle_codec::custom::seal(&mut message, *digest));
        let mut draft = header(object, Some(&**strategy));
        if resource.name == "events" && custom.is_none() && !self.registry.settings.event_ttl.is_zero() {
            draft = draft.time_to_live(self.registry.settings.event_ttl);
        }
        Ok(Encoded { draft, message, is_custom: custom.is_some() })
    }

    /// Creates the object, or replaces its version at `expected`, and waits until that is durable.
    pub(crate) async fn write(&self, encoded: Encoded, expected: Option<Revision>) -> pintle_store::Result<Object> {
        let Encoded { draft, message, .. } = encoded;
        let stamped = |revision: Revision, out: &mut Vec<u8>| {
            Stamp::new(&message).write(out, itoa::Buffer::new().format(revision))
        };
        let pending = match expected {
            None => self.handle.objects.create(draft, stamped),
            Some(revision) => self.handle.objects.update(draft, revision, stamped),
        };
        drop(message);
        pending.await
    }

    /// The answer that shows these resting bytes through the call's subresource.
    pub(crate) async fn reply(&self, mut resting: Bytes) -> Result<Reply> {
        if let Some(member) = self.handle.remote_conversion() {
            resting = member.show_bytes(self.registry, resting).await?;
        }
        let facet = self.facet()?;
        if !facet.is_scale() {
            return Ok(Reply::Stored(resting));
        }
        let workload = self.handle.decode(&resting)?;
        crate::scale::require_count(self.handle, &workload)?;
        let mut scale = facet.show(self.handle, &workload)?;
        ObjectMeta::within_mut(&mut scale).clear_managed_fields();
        Ok(Reply::Tree(facet.kind, scale))
    }

    /// Upstream's key for an object, which some messages quote.
    pub(crate) fn storage_key(&self, dry_run: bool) -> String {
        let root = if dry_run { "" } else { "/registry" };
        let key: Cow<str> =
            if self.namespace.is_empty() { self.name.into() } else { [self.namespace, self.name].join("/").into() };
        format!("{root}/{}/{key}", self.handle.objects.name())
    }
}

impl Requester for Call<'_> {
    fn user_info(&self) -> UserInfo {
        self.user.info()
    }

    fn warn(&self, warning: String) {
        self.warnings.add(warning);
    }
}
