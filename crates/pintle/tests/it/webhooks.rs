//! Admission webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::back_end::BackEnd;
use crate::harness::{CONFIG_MAPS, Server};

const PODS: &str = "/api/v1/namespaces/default/pods";

fn reply(review: &Value, mut response: Value) -> (u16, Value) {
    response["uid"] = review["request"]["uid"].clone();
    (200, json!({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response}))
}

fn allow(review: &Value) -> (u16, Value) {
    reply(review, json!({"allowed": true}))
}

fn patching(patch: Value) -> impl Fn(&Value) -> (u16, Value) {
    let patch = BASE64_STANDARD.encode(patch.to_string());
    move |review| reply(review, json!({"allowed": true, "patchType": "JSONPatch", "patch": patch}))
}

/// A webhook at `/name` for all that is done to a resource, with `more` fields.
fn hook(back_end: &BackEnd, name: &str, resource: &str, more: Value) -> Value {
    let mut hook = json!({
        "name": format!("{name}.example.com"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": format!("{}/{name}", back_end.url), "caBundle": back_end.bundle()},
        "rules": [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["v1"], "resources": [resource]}],
    });
    hook.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    hook
}

/// Replaces all webhooks of a role.
async fn register(server: &Server, role: &str, hooks: &[Value]) {
    let path = format!("/apis/admissionregistration.k8s.io/v1/{role}webhookconfigurations");
    server.api.delete(&path).await.ok();
    server.api.post(&path, json!({"metadata": {"name": "all"}, "webhooks": hooks})).await.ok();
}

#[tokio::test]
async fn a_change_is_defaulted_and_shown_again_to_plugins_and_to_webhooks_that_ask() {
    let (server, back_end) = (Server::with_flags("", &[]).await, BackEnd::start().await);
    server.api.post("/api/v1/namespaces/default/serviceaccounts", json!({"metadata": {"name": "default"}})).await.ok();
    back_end.on("/again", allow);
    back_end.on("/once", allow);
    back_end.on(
        "/inject",
        patching(json!([{"op": "add", "path": "/spec/containers/-", "value": {"name": "b", "image": "i"}}])),
    );
    let hooks = [("again", "IfNeeded"), ("once", "Never"), ("inject", "Never")];
    let hooks = hooks.map(|(name, policy)| hook(&back_end, name, "pods", json!({"reinvocationPolicy": policy})));
    register(&server, "mutating", &hooks).await;

    let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "i"}]}});
    let added = server.api.post(PODS, pod).await.ok()["spec"]["containers"][1].clone();
    assert_eq!(added["volumeMounts"][0]["mountPath"], "/var/run/secrets/kubernetes.io/serviceaccount");
    assert_eq!(["/again", "/once", "/inject"].map(|path| back_end.bodies(path).len()), [2, 1, 1]);
    assert_eq!(back_end.bodies("/again")[1]["request"]["object"]["spec"]["containers"][1]["imagePullPolicy"], "Always");
}

#[tokio::test]
async fn a_validator_sees_the_options_and_the_old_object_as_it_is_stored() {
    let (server, back_end) = (Server::start().await, BackEnd::start().await);
    let stored = server.api.post(CONFIG_MAPS, json!({"metadata": {"name": "a"}, "data": {"k": "old"}})).await.ok();
    back_end.on("/edit", patching(json!([{"op": "replace", "path": "/data/k", "value": "edited"}])));
    back_end.on("/judge", |review| {
        let status = json!({"code": 418, "reason": "AlreadyExists", "message": "no"});
        reply(review, json!({"allowed": false, "status": status, "warnings": ["prüfen"]}))
    });
    register(&server, "mutating", &[hook(&back_end, "edit", "configmaps", json!({}))]).await;
    let older = json!({"admissionReviewVersions": ["v9", "v1beta1"]});
    register(&server, "validating", &[hook(&back_end, "judge", "configmaps", older)]).await;

    let answer = server.api.merge(&format!("{CONFIG_MAPS}/a?fieldManager=m&dryRun=All"), json!({})).await;
    answer.refused(418, r#"admission webhook "judge.example.com" denied the request: no"#);
    assert_eq!(answer.json()["reason"], "AlreadyExists");
    assert_eq!(answer.headers["warning"].as_bytes(), "299 - \"prüfen\"".as_bytes());
    let review = &back_end.bodies("/judge")[0];
    assert_eq!(review["apiVersion"], "admission.k8s.io/v1beta1");
    assert_eq!(
        (&review["request"]["oldObject"], &review["request"]["object"]["data"]["k"]),
        (&stored, &json!("edited"))
    );
    let options =
        json!({"apiVersion": "meta.k8s.io/v1", "kind": "UpdateOptions", "dryRun": ["All"], "fieldManager": "m"});
    assert_eq!(review["request"]["options"], options);
}

#[tokio::test]
async fn a_rule_for_another_version_gets_and_patches_that_version() {
    let (server, back_end) = (Server::start().await, BackEnd::start().await);
    back_end.on("/v1", patching(json!([{"op": "add", "path": "/spec/targetCPUUtilizationPercentage", "value": 33}])));
    register(&server, "mutating", &[hook(&back_end, "v1", "horizontalpodautoscalers", json!({}))]).await;
    let spec =
        json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"}});
    let path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
    let created = server.api.post(path, json!({"metadata": {"name": "a"}, "spec": spec})).await.ok();
    assert_eq!(created["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 33);
    let request = &back_end.bodies("/v1")[0]["request"];
    assert_eq!([&request["kind"]["version"], &request["requestKind"]["version"]], ["v1", "v2"]);
}

#[tokio::test]
async fn a_failed_call_refuses_the_write_unless_it_is_to_be_ignored() {
    let (server, back_end, mut other) = (Server::start().await, BackEnd::start().await, BackEnd::start().await);
    other.stop().await;
    back_end.on("/elsewhere", allow);
    back_end.on("/moved", |_| (307, ""));
    back_end.on("/broken", |_| (500, "oh no"));
    back_end.on("/silent", |_| (0, ""));
    back_end.on("/stale", |_| allow(&json!({"apiVersion": "admission.k8s.io/v1", "request": {"uid": "other"}})));
    back_end.on("/patcher", patching(json!([])));
    let at = |url: &str, bundle: &str| json!({"clientConfig": {"url": format!("{url}/elsewhere"), "caBundle": bundle}});
    for (name, more, message) in [
        ("moved", json!({}), "the server responded with the status code 307"),
        ("broken", json!({}), r#"an error on the server ("oh no") has prevented"#),
        ("silent", json!({"timeoutSeconds": 1}), r#"/silent?timeout=1s": context deadline exceeded"#),
        ("stale", json!({}), r#"got "other""#),
        ("patcher", json!({}), "validating webhook may not return response.patch"),
        ("untrusted", at(&back_end.url, &other.bundle()), "x509: certificate signed by unknown authority"),
        ("misnamed", at(&back_end.url.replace("127.0.0.1", "localhost"), &back_end.bundle()), "not localhost"),
        ("garbled", at(&back_end.url, "AAAA"), "unable to parse bytes as PEM block"),
        ("down", at(&other.url, &other.bundle()), "connect: connection refused"),
    ] {
        let mut hook = hook(&back_end, name, "configmaps", more);
        register(&server, "validating", &[hook.clone()]).await;
        server.api.post(CONFIG_MAPS, json!({"metadata": {"name": name}})).await.refused(500, message);
        hook["failurePolicy"] = "Ignore".into();
        register(&server, "validating", &[hook]).await;
        server.api.config_map(name).await;
    }
    assert_eq!(back_end.bodies("/elsewhere").len(), 0);
}

#[tokio::test]
async fn the_failure_policy_covers_a_patch_that_cannot_be_read_but_not_one_that_does_not_apply() {
    let (server, back_end) = (Server::with_flags("", &[]).await, BackEnd::start().await);
    let ignoring = || json!({"failurePolicy": "Ignore"});
    for (name, patch) in [("object", json!({})), ("numbers", json!([1]))] {
        back_end.on(&format!("/{name}"), patching(patch));
        register(&server, "mutating", &[hook(&back_end, name, "configmaps", json!({}))]).await;
        server.api.post(CONFIG_MAPS, json!({"metadata": {"name": name}})).await.refused(500, "undecodable patch");
        register(&server, "mutating", &[hook(&back_end, name, "configmaps", ignoring())]).await;
        server.api.config_map(name).await;
    }
    back_end.on("/misfit", patching(json!([{"op": "add", "path": "/no/such", "value": 1}])));
    register(&server, "mutating", &[hook(&back_end, "misfit", "configmaps", ignoring())]).await;
    server.api.post(CONFIG_MAPS, json!({"metadata": {"name": "a"}})).await.refused(500, "does not apply");
}

#[tokio::test]
async fn a_service_is_dialled_by_its_address_with_its_own_name_and_credentials() {
    let (back_end, users) = (BackEnd::start().await, tempfile::NamedTempFile::new().unwrap());
    let named = "users: [{name: '*.default.svc:PORT', user: {token: right}}, {name: '*', user: {token: wrong}}]";
    std::fs::write(&users, named.replace("PORT", &back_end.port.to_string())).unwrap();
    let own = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": users.path()});
    let plugins = json!([{"name": "ValidatingAdmissionWebhook", "configuration": own}]);
    let file =
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins});
    let server = Server::with_flags("--admission-control-config-file=a.json", &[("a.json", &file.to_string())]).await;
    back_end.on("/", allow);
    let service = json!({"namespace": "default", "name": "hook", "port": back_end.port});
    let client = json!({"clientConfig": {"service": service, "caBundle": back_end.bundle()}});
    register(&server, "validating", &[hook(&back_end, "svc", "secrets", client)]).await;

    let create = || server.api.post("/api/v1/namespaces/default/secrets", json!({"metadata": {"generateName": "a"}}));
    create().await.refused(500, r#"service "hook" not found"#);
    let service = json!({"metadata": {"name": "hook"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
    server.api.post("/api/v1/namespaces/default/services", service).await.ok();
    for _ in 0..8 {
        create().await.ok();
    }
    assert_eq!(back_end.last_header("host"), Some(format!("hook.default.svc:{}", back_end.port)));
    assert_eq!(back_end.last_header("authorization").as_deref(), Some("Bearer right"));
    assert!(back_end.connections() < 4, "{} connections", back_end.connections());
}

#[tokio::test]
async fn an_exec_is_judged_by_its_options() {
    let (server, back_end) = (Server::start().await, BackEnd::start().await);
    back_end.on("/exec", |review| reply(review, json!({"allowed": false})));
    register(&server, "validating", &[hook(&back_end, "exec", "pods/exec", json!({}))]).await;
    let answer = server.api.send(&format!("POST {PODS}/a/exec?command=ls&command=-l&stdout=true"), &[], "").await;
    answer.refused(400, "denied the request without explanation");
    let request = &back_end.bodies("/exec")[0]["request"];
    let options = json!({"apiVersion": "v1", "kind": "PodExecOptions", "command": ["ls", "-l"], "stdout": true});
    assert_eq!((&request["operation"], &request["object"]), (&json!("CONNECT"), &options));
}
