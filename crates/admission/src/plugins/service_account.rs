//! ServiceAccount: a pod runs as an account that exists, and gets its token and its pull secrets.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use pintle_api::core_v1::{Container, Pod, PodSpec, ServiceAccount, Volume, VolumeMount};
use pintle_api::{Typed, View};
use pintle_auth::Referenced;
use pintle_codec::protobuf::{Projection, decode_resting};
use pintle_kinds::pod::{is_mirror, projections};
use pintle_kinds::shared::limit;
use pintle_value::{ApiError, Quoted, Value};

use crate::{Operation, Plugin, Request, Result, Verdict, pods};

const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const TOKEN_VOLUME: &str = r#"{"projected": {"defaultMode": 420, "sources": [
    {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [
        {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}}]}}"#;

/// A new namespace gets its default account from a controller, a moment later. Upstream waits as long for it.
const PATIENCE: (u32, Duration) = (54, Duration::from_millis(25));

#[derive(Default)]
pub struct ServiceAccounts;

#[async_trait]
impl Plugin for ServiceAccounts {
    fn handles(&self, request: &Request) -> bool {
        request.creates("", "pods") || request.updates_pod("ephemeralcontainers")
    }

    async fn mutate(&self, request: &Request<'_>, object: Option<&mut Value>) -> Result {
        let Some(pod) = object.filter(|_| request.operation == Operation::Create).map(Pod::of_mut) else {
            return Ok(());
        };
        if is_mirror(pod.metadata()) {
            return check_mirror(pod).or_else(|why| request.refuse(pod, why));
        }
        if pod.spec().service_account_name().is_empty() {
            pod.spec_mut().set_service_account_name("default");
            pod.spec_mut().set_service_account("default");
        }
        let account = account_of(request, pod).await?;
        let spec = pod.spec_mut();
        if spec.automount_service_account_token().or(account.automount_service_account_token()).unwrap_or(true) {
            mount_token(request, spec);
        }
        if spec.image_pull_secrets().is_empty() {
            spec.set_image_pull_secrets(account.image_pull_secrets());
        }
        check_secrets(request, pod.spec(), &account).or_else(|why| request.refuse(pod, why))
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        let Some(pod) = object.map(Pod::of) else { return Ok(()) };
        if request.operation == Operation::Create && is_mirror(pod.metadata()) {
            return request.judge(object, check_mirror);
        }
        if pod.spec().service_account_name().is_empty() {
            let (namespace, name) = (request.namespace, pod.metadata().name());
            return request.refuse(pod, format_args!("no service account specified for pod {namespace}/{name}"));
        }
        let account = account_of(request, pod).await?;
        check_secrets(request, pod.spec(), &account).or_else(|why| match request.operation {
            // Upstream leaves this refusal unclassified.
            Operation::Update => Err(ApiError::unknown(why)),
            _ => request.refuse(pod, why),
        })
    }
}

async fn account_of(request: &Request<'_>, pod: &Pod) -> Result<ServiceAccount> {
    static READS: LazyLock<Option<Projection>> = LazyLock::new(|| {
        let paths = ["metadata.annotations", "secrets.name", "imagePullSecrets", "automountServiceAccountToken"];
        Projection::new(ServiceAccount::schema(), paths).ok()
    });
    let (namespace, name) = (request.namespace, pod.spec().service_account_name());
    let (mut attempts, pause) = PATIENCE;
    loop {
        let resting = request.cluster.resting::<ServiceAccount>(namespace, name);
        match resting.and_then(|it| decode_resting(ServiceAccount::schema(), it.value(), READS.as_ref()).ok()) {
            Some(tree) => return Ok(ServiceAccount::from_tree(tree)),
            None if name == "default" && attempts > 0 => tokio::time::sleep(pause).await,
            None => break,
        }
        attempts -= 1;
    }
    let why = super::unfit_for_lookup(name).unwrap_or_else(|| format!("serviceaccount {} not found", Quoted(name)));
    request.refuse(pod, format!("error looking up service account {namespace}/{name}: {why}"))
}

fn check_mirror(pod: &Pod) -> Verdict {
    let fault = if !pod.spec().service_account_name().is_empty() {
        "reference service accounts"
    } else if pods::refers_to(pod, Referenced::Secret) {
        "reference secrets"
    } else if projections(pod.spec()).any(|source| source.service_account_token().is_some()) {
        "use ServiceAccountToken volume projections"
    } else {
        return Ok(());
    };
    Err(format!("a mirror pod may not {fault}"))
}

fn mount_token(request: &Request, spec: &mut PodSpec) {
    static VOLUME: LazyLock<Volume> = LazyLock::new(|| {
        let decoded = pintle_codec::json::decode(Volume::schema(), TOKEN_VOLUME.as_bytes());
        Volume::from_tree(decoded.expect("the token volume is valid").value)
    });
    let mut names = spec.volumes().iter().map(Volume::name);
    let existing = names.find(|name| name.starts_with(VOLUME_PREFIX) && limit::is_repeatable(name));
    let has_volume = existing.is_some();
    let name = existing.map_or_else(|| request.cluster.generate_name(VOLUME_PREFIX), str::to_owned);
    let mount = VolumeMount::build(|mount| {
        mount.set_name(&name);
        mount.set_read_only(true);
        mount.set_mount_path(MOUNT_PATH);
    });
    let mut mounted = false;
    for containers in [PodSpec::init_containers_mut, PodSpec::containers_mut] {
        for container in containers(spec) {
            if !container.volume_mounts().iter().any(|own| own.mount_path() == MOUNT_PATH) {
                container.push_volume_mounts(&mount);
                mounted = true;
            }
        }
    }
    if mounted && !has_volume {
        let mut volume = VOLUME.clone();
        volume.set_name(&name);
        spec.push_volumes(volume);
    }
}

/// An account can confine its pods to the secrets that it lists.
fn check_secrets(request: &Request, spec: &PodSpec, account: &ServiceAccount) -> Verdict {
    let enforced = account.metadata().annotations().get("kubernetes.io/enforce-mountable-secrets");
    if enforced.and_then(pintle_syntax::parse_bool) != Some(true) {
        return Ok(());
    }
    let unlisted = |what: String, kind: &str| {
        let account = spec.service_account_name();
        Err(format!("{what} is not allowed because service account {account} does not reference that {kind}"))
    };
    let listed: HashSet<_> = account.secrets().iter().map(|secret| secret.name()).collect();
    let check = |user: std::fmt::Arguments, secret: &str| match listed.contains(secret) {
        true => Ok(()),
        false => unlisted(format!("{user} secret.secretName=\"{secret}\""), "secret"),
    };
    let check_container = |role: &str, container: &Container| {
        let name = container.name();
        for variable in container.env() {
            if let Some(secret) = variable.value_from().and_then(|source| source.secret_key_ref()) {
                check(format_args!("{role} {name} with envVar {} referencing", variable.name()), secret.name())?;
            }
        }
        let mut secrets = container.env_from().iter().filter_map(|source| source.secret_ref());
        secrets.try_for_each(|secret| check(format_args!("{role} {name} with envFrom referencing"), secret.name()))
    };
    if request.operation == Operation::Update {
        return pods::ephemeral_containers(spec).try_for_each(|it| check_container("ephemeral container", it));
    }
    for secret in spec.volumes().iter().filter_map(Volume::secret) {
        check(format_args!("volume with"), secret.secret_name())?;
    }
    spec.init_containers().iter().try_for_each(|it| check_container("init container", it))?;
    spec.containers().iter().try_for_each(|it| check_container("container", it))?;
    let listed: HashSet<_> = account.image_pull_secrets().iter().map(|secret| secret.name()).collect();
    match spec.image_pull_secrets().iter().enumerate().find(|(_, secret)| !listed.contains(secret.name())) {
        Some((at, secret)) => unlisted(format!("imagePullSecrets[{at}].name=\"{}\"", secret.name()), "imagePullSecret"),
        None => Ok(()),
    }
}
