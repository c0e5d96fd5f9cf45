use serde_json::json;

use crate::harness::{CONFIG_MAPS, Server};

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";

fn binding(role: &str) -> serde_json::Value {
    json!({"metadata": {"name": role}, "roleRef": {"kind": "Role", "name": role}, "subjects": [{"kind": "User", "name": "ann"}]})
}

#[tokio::test]
async fn strangers_see_only_health_and_version() {
    let server = Server::start().await;
    let anonymous = server.with_token(None);
    for path in ["/healthz", "/livez", "/readyz", "/version"] {
        assert_eq!(anonymous.get(path).await.code, 200, "{path}");
    }
    anonymous.get(CONFIG_MAPS).await.refused(403, r#"User "system:anonymous" cannot list"#);
    server.with_token(Some("guess")).get("/healthz").await.refused(401, "Unauthorized");
}

#[tokio::test]
async fn a_binding_grants_at_once_and_its_deletion_revokes_at_once() {
    let server =
        Server::with_flags("--token-auth-file=tokens.csv", &[("tokens.csv", "\u{feff}secret,ann,1\r\n\r\n")]).await;
    let ann = server.with_token(Some("secret"));
    server.api.config_map("a").await;
    let rules =
        json!([{"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["a"], "verbs": ["get", "list"]}]);
    server.api.post(&format!("{RBAC}/roles"), json!({"metadata": {"name": "one"}, "rules": rules})).await.ok();
    server.api.post(&format!("{RBAC}/rolebindings"), binding("one")).await.ok();

    for (path, code) in
        [("/a", 200), ("?fieldSelector=metadata.name=a", 200), ("", 403), ("/b", 403), ("/a%2F..%2Fb", 403)]
    {
        assert_eq!(ann.get(&format!("{CONFIG_MAPS}{path}")).await.code, code, "{path}");
    }
    server.api.delete(&format!("{RBAC}/rolebindings/one")).await.ok();
    assert_eq!(ann.get(&format!("{CONFIG_MAPS}/a")).await.code, 403);
}

#[tokio::test]
async fn a_node_reads_what_its_pods_need_also_after_a_restart() {
    const PODS: &str = "/api/v1/namespaces/default/pods";
    async fn codes(server: &Server) -> Vec<u16> {
        let (node, mut codes) =
            ([("impersonate-user", "system:node:n"), ("impersonate-group", "system:nodes")], vec![]);
        for name in ["a", "b"] {
            codes.push(server.api.send(&format!("GET {CONFIG_MAPS}/{name}"), &node, "").await.code);
        }
        codes
    }
    let pod = |name: &str, node: &str| {
        let container = json!({"name": "c", "image": "i", "envFrom": [{"configMapRef": {"name": name}}]});
        json!({"metadata": {"name": name}, "spec": {"nodeName": node, "containers": [container]}})
    };
    let server = Server::start().await;
    server.api.post("/api/v1/namespaces/default/serviceaccounts", json!({"metadata": {"name": "default"}})).await.ok();
    for (name, node) in [("a", "n"), ("b", "")] {
        server.api.config_map(name).await;
        server.api.post(PODS, pod(name, node)).await.ok();
    }
    let server = Server::up(server.kill()).await;
    assert_eq!(codes(&server).await, [200, 403]);
    server
        .api
        .post(&format!("{PODS}/b/binding"), json!({"metadata": {"name": "b"}, "target": {"name": "n"}}))
        .await
        .ok();
    assert_eq!(codes(&server).await, [200, 200]);
    server.api.delete(&format!("{PODS}/a?gracePeriodSeconds=0")).await.ok();
    assert_eq!(codes(&server).await, [403, 200]);
}

#[tokio::test]
async fn nobody_creates_by_patching_or_grants_what_they_lack() {
    let server = Server::with_flags("--token-auth-file=tokens.csv", &[("tokens.csv", "secret,ann,1")]).await;
    let rules = json!([
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["patch"]},
        {"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["roles"], "verbs": ["create"]},
    ]);
    server.api.post(&format!("{RBAC}/roles"), json!({"metadata": {"name": "some"}, "rules": rules})).await.ok();
    server.api.post(&format!("{RBAC}/rolebindings"), binding("some")).await.ok();

    let ann = server.with_token(Some("secret"));
    let (apply, body) =
        ([("content-type", "application/apply-patch+yaml")], "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    ann.send(&format!("PATCH {CONFIG_MAPS}/a?fieldManager=m"), &apply, body).await.refused(403, "forbidden");
    let more = json!({"metadata": {"name": "more"}, "rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]});
    ann.post(&format!("{RBAC}/roles"), more)
        .await
        .refused(403, "attempting to grant RBAC permissions not currently held");
}

#[tokio::test]
async fn a_service_account_token_ends_with_its_account() {
    let server = Server::start().await;
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    server.api.post(accounts, json!({"metadata": {"name": "a"}})).await.ok();
    let issued = server.api.post(&format!("{accounts}/a/token"), json!({})).await.ok();
    let account = server.with_token(issued["status"]["token"].as_str());
    let review = account.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", json!({})).await.ok();
    assert_eq!(review["status"]["userInfo"]["username"], "system:serviceaccount:default:a");
    server.api.delete(&format!("{accounts}/a")).await.ok();
    assert_eq!(account.get("/api").await.code, 401);
}

#[tokio::test]
async fn no_path_or_body_reaches_out_of_a_granted_namespace() {
    let server = Server::with_flags("--token-auth-file=tokens.csv", &[("tokens.csv", "secret,ann,1")]).await;
    let rules = json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}]);
    server.api.post(&format!("{RBAC}/roles"), json!({"metadata": {"name": "all"}, "rules": rules})).await.ok();
    server.api.post(&format!("{RBAC}/rolebindings"), binding("all")).await.ok();
    server.api.post("/api/v1/nodes", json!({"metadata": {"name": "n"}})).await.ok();
    server.api.post("/api/v1/namespaces/kube-public/secrets", json!({"metadata": {"name": "s"}})).await.ok();

    let ann = server.with_token(Some("secret"));
    for (path, code) in [
        ("secrets", 200),
        ("nodes/n", 404),
        ("../kube-public/secrets/s", 404),
        ("secrets/..%2Fkube-public%2Fs", 404),
        ("secrets/%2E%2E", 400),
    ] {
        assert_eq!(ann.get(&format!("/api/v1/namespaces/default/{path}")).await.code, code, "{path}");
    }
    ann.post(CONFIG_MAPS, json!({"metadata": {"name": "a", "namespace": "kube-public"}}))
        .await
        .refused(400, "does not match");
    ann.post(CONFIG_MAPS, json!({"metadata": {"name": "../kube-public/a"}})).await.refused(422, "metadata.name");
}
