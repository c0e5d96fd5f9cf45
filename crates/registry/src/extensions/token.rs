//! serviceaccounts/token: a signed token, which lasts no longer than the object that it is bound to.

use async_trait::async_trait;
use pintle_api::authentication_v1::{BoundObjectReference, TokenRequest};
use pintle_api::core_v1::{Node, Pod, Secret, ServiceAccount};
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Typed, View};
use pintle_auth::service_account::{Bound, Issuer, Reference, TokenSpec};
use pintle_kinds::authentication::validate_token_request;
use pintle_kinds::shared::syntax::group_and_version;
use pintle_value::{ApiError, Errors, Qualified, Quoted, Time, Value};

use super::Extension;
use super::reviews::strings;
use crate::options::WriteOptions;
use crate::{Call, Reply, Result, no_such_resource};

const KIND: Qualified = Qualified { group: "authentication.k8s.io", name: "TokenRequest" };

/// How tokens are issued.
pub struct TokenPolicy {
    pub issuer: Issuer,
    /// For a request that names none.
    pub audiences: Vec<String>,
    pub longest_seconds: Option<i64>,
}

pub(super) struct Tokens;

#[async_trait]
impl Extension for Tokens {
    async fn act(&self, call: &Call<'_>, object: Value, options: &WriteOptions) -> Result<Reply> {
        let policy = call.registry.tokens.as_ref().ok_or_else(no_such_resource)?;
        let (mut request, now) = (TokenRequest::from_tree(object), Time::now());
        let name = request.metadata().name();
        if !name.is_empty() && name != call.name {
            let why = "must match the service account name if specified";
            let errors = Errors::collect(|at| at.field("metadata.name").invalid(name, why));
            return Err(ApiError::invalid(KIND, call.name, errors));
        }
        let account = ServiceAccount::from_tree(call.handle.decode(call.stored()?.value())?);
        let (uid, actual) = (request.metadata().uid(), account.metadata().uid());
        if !["", actual].contains(&uid) {
            let why = format!(
                "the UID in the token request ({uid}) does not match the UID of the service account ({actual})"
            );
            return Err(ApiError::conflict(KIND, call.name, why));
        }
        if request.spec().audiences().is_empty() {
            request.spec_mut().set_audiences(&policy.audiences);
        }
        request.metadata_mut().set_name(call.name);
        request.metadata_mut().fill_uid(account.metadata().uid());
        request.metadata_mut().set_creation_timestamp(now);
        request.clear_status();
        ApiError::unless_valid(KIND, "", Errors::collect(|at| validate_token_request(&request, at)))?;
        call.validate_action(request.tree(), options).await?;

        let binding = request.spec().bound_object_ref().map(|wanted| Binding::find(call, wanted)).transpose()?;
        let mut seconds = request.spec().expiration_seconds().unwrap_or_default();
        if let Some(longest) = policy.longest_seconds.filter(|longest| seconds > *longest) {
            call.warnings.add(format!("requested expiration of {seconds} seconds shortened to {longest} seconds"));
            seconds = longest;
        }
        let spec = TokenSpec {
            namespace: call.namespace,
            account: reference(account.metadata()),
            bound: binding.as_ref().map(Binding::claim),
            audiences: &strings(request.spec().audiences()),
            expiration_seconds: seconds,
        };
        let (token, id) =
            policy.issuer.issue(&spec, now).map_err(|_| ApiError::internal("failed to generate token"))?;
        call.warnings.annotate("authentication.kubernetes.io/issued-credential-id", format!("JTI={id}"));
        request.spec_mut().set_expiration_seconds(seconds);
        request.status_mut().set_token(&token);
        request.status_mut().set_expiration_timestamp(now.plus_seconds(seconds));
        Ok(Reply::Tree(call.facet()?.kind, request.into_tree()))
    }
}

fn reference(metadata: &ObjectMeta) -> Reference<'_> {
    Reference { name: metadata.name(), uid: metadata.uid() }
}

enum Binding {
    /// With its node, if there is such an object.
    Pod(Pod, Option<Node>),
    Node(Node),
    Secret(Secret),
}

impl Binding {
    fn find(call: &Call, wanted: &BoundObjectReference) -> Result<Binding> {
        let (name, kind) = (wanted.name(), wanted.kind());
        // Upstream reads an apiVersion that it cannot parse as an empty one.
        let (group, version) = group_and_version(wanted.api_version()).unwrap_or_default();
        let binding = match (group, kind) {
            ("", "Pod") => {
                let pod: Pod = fetch(call, "pods", call.namespace, name)?;
                if pod.spec().service_account_name() != call.name {
                    return Err(ApiError::bad_request(format_args!(
                        "cannot bind token for serviceaccount {} to pod running with different serviceaccount name.",
                        Quoted(call.name)
                    )));
                }
                let node = call.registry.objects().get("", pod.spec().node_name());
                Binding::Pod(pod, node)
            }
            ("", "Node") => Binding::Node(fetch(call, "nodes", "", name)?),
            ("", "Secret") => Binding::Secret(fetch(call, "secrets", call.namespace, name)?),
            _ => {
                let why = format!("cannot bind token to object of type {group}/{version}, Kind={kind}");
                return Err(ApiError::bad_request(why));
            }
        };
        let (Bound::Pod { pod: found, .. } | Bound::Node(found) | Bound::Secret(found)) = binding.claim();
        if !["", found.uid].contains(&wanted.uid()) {
            let why = pintle_admission::stale_binding(wanted.uid());
            return Err(ApiError::conflict(Qualified { group, name: kind }, name, why));
        }
        Ok(binding)
    }

    fn claim(&self) -> Bound<'_> {
        match self {
            Binding::Pod(pod, node) => {
                let (name, uid) = (pod.spec().node_name(), node.as_ref().map_or("", |node| node.metadata().uid()));
                Bound::Pod {
                    pod: reference(pod.metadata()),
                    node: (!name.is_empty()).then_some(Reference { name, uid }),
                }
            }
            Binding::Node(node) => Bound::Node(reference(node.metadata())),
            Binding::Secret(secret) => Bound::Secret(reference(secret.metadata())),
        }
    }
}

fn fetch<T: Typed>(call: &Call, resource: &str, namespace: &str, name: &str) -> Result<T> {
    crate::errors::require_name(name)?;
    let found = call.registry.objects().get(namespace, name);
    found.ok_or_else(|| ApiError::not_found(Qualified { group: "", name: resource }, name))
}
