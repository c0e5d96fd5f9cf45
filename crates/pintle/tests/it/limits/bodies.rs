//! Bodies past a limit, and large ones within them.

use pintle_codec::{Format, protobuf};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Capped;
use crate::harness::{CONFIG_MAPS, Reply};

const MAX_BODY: usize = 3 << 20;
const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";
const APPLY: &str = "application/apply-patch+yaml";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/widgets";

impl Capped {
    async fn create(&self, path: &str, media_type: &str, body: impl ToString) -> Reply {
        self.api.send(&format!("POST {path}"), &[("content-type", media_type)], body.to_string()).await
    }

    async fn patch(&self, path: &str, media_type: &str, body: impl ToString) -> Reply {
        let line = format!("PATCH {path}?fieldManager=patcher");
        self.api.send(&line, &[("content-type", media_type)], body.to_string()).await
    }

    /// They keep any field, except in the values of `closed`, which know only `counts`.
    async fn define_widgets(&self) {
        let value =
            json!({"type": "object", "properties": {"counts": {"type": "array", "items": {"type": "integer"}}}});
        let closed = json!({"type": "object", "additionalProperties": value});
        let schema =
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"closed": closed}});
        self.define_widgets_by(schema).await;
    }

    async fn define_widgets_by(&self, schema: Value) {
        let spec = json!({
            "group": "example.com", "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        });
        self.api.post(DEFINITIONS, json!({"metadata": {"name": "widgets.example.com"}, "spec": spec})).await.ok();
        self.api.eventually(WIDGETS, |reply| reply.code == 200).await;
    }
}

fn widget(name: &str, members: &str) -> String {
    format!(r#"{{"apiVersion":"example.com/v1","kind":"Widget","metadata":{{"name":"{name}"}},{members}}}"#)
}

fn empties(count: usize) -> String {
    format!("[{}{{}}]", "{},".repeat(count - 1))
}

/// `count` members with different keys.
fn keys(count: usize, value: impl Into<Value> + Clone) -> Value {
    (0..count).map(|number| (format!("k{number:x}"), value.clone())).collect()
}

#[tokio::test]
async fn a_body_may_have_three_mebibytes() {
    let server = Capped::start("").await;
    let padded = |length: usize| {
        let object = r#"{"metadata":{"name":"a"}}"#;
        object.to_owned() + &" ".repeat(length - object.len())
    };
    server.create(CONFIG_MAPS, JSON, padded(MAX_BODY + 1)).await.refused(413, "limit is 3145728");
    server.create(CONFIG_MAPS, JSON, padded(MAX_BODY)).await.ok();
    // Neither of these bodies ever ends.
    let chunk = format!("transfer-encoding: chunked\r\n\r\nfffffff\r\n{}", " ".repeat(MAX_BODY + 1));
    for rest in ["content-length: 1000000000000\r\n\r\n", &chunk] {
        let (mut connection, mut answer) = (server.dial_as_admin().await, [0; 12]);
        connection.write_all(format!("POST {CONFIG_MAPS} HTTP/1.1\r\nhost: a\r\n{rest}").as_bytes()).await.unwrap();
        connection.flush().await.unwrap();
        connection.read_exact(&mut answer).await.unwrap();
        assert_eq!(&answer, b"HTTP/1.1 413");
    }
    server.carries_on(60).await;
}

#[tokio::test]
async fn depth_aliases_and_operations_are_limited() {
    let server = Capped::start("").await;
    server.define_widgets().await;
    let nested = |levels: usize| format!(r#"{}1{}"#, r#"{"a":"#.repeat(levels), "}".repeat(levels));
    let deep = |levels: usize| widget("deep", &format!(r#""a":{}"#, nested(levels - 1)));
    let path = format!("{WIDGETS}/deep");
    server.create(WIDGETS, JSON, deep(401)).await.refused(400, "exceeded max depth");
    // Its managed fields are five levels deeper.
    server.create(WIDGETS, JSON, deep(396)).await.refused(400, "nests deeper than 400");
    assert_eq!(server.create(WIDGETS, JSON, deep(395)).await.code, 201);
    for accept in [JSON, YAML] {
        assert_eq!(server.api.send(&format!("GET {WIDGETS}"), &[("accept", accept)], "").await.code, 200);
        let shown = server.api.send(&format!("GET {path}"), &[("accept", accept)], "").await.bytes;
        assert_eq!(server.api.send(&format!("PUT {path}"), &[("content-type", accept)], shown).await.code, 200);
    }
    assert_eq!(server.patch(&path, APPLY, deep(395)).await.code, 200);
    for media_type in [JSON_PATCH, MERGE_PATCH, APPLY] {
        assert_eq!(server.patch(&path, media_type, "[".repeat(400_000)).await.code, 400);
    }
    let deeper = json!([{"op": "copy", "from": "/a", "path": "/a/a/a/a/a/a/a/a"}]);
    assert_eq!(server.patch(&path, JSON_PATCH, deeper).await.code, 422);

    let levels = (1..30).map(|level| format!("k{level}: &k{level} [{}]\n", format!("*k{},", level - 1).repeat(9)));
    let laughs = format!("k0: &k0 a\n{}", String::from_iter(levels));
    server.create(CONFIG_MAPS, YAML, &laughs).await.refused(400, "excessive aliasing");
    server.patch(&path, APPLY, &laughs).await.refused(400, "excessive aliasing");

    let first = format!("{CONFIG_MAPS}/first");
    let tests = |count| json!(vec![json!({"op": "test", "path": "/kind", "value": "ConfigMap"}); count]);
    server.patch(&first, JSON_PATCH, tests(10_000)).await.ok();
    server.patch(&first, JSON_PATCH, tests(10_001)).await.refused(413, "maximum operations");
    let doubling =
        (0..100).map(|number| json!({"op": "copy", "from": "/metadata", "path": format!("/metadata/{number}")}));
    assert_eq!(server.patch(&first, JSON_PATCH, Value::from_iter(doubling)).await.code, 422);
    server.carries_on(100).await;
}

/// Each of these asks for gigabytes of messages.
#[tokio::test]
async fn complaints_that_repeat_a_long_key_are_cut_short() {
    let server = Capped::start("").await;
    server.define_widgets().await;
    let key = "k".repeat(200_000);
    let below_key = |holder: &str, value: Value| widget("a", &format!(r#""{holder}":{{"{key}":{value}}}"#));
    let strict = format!("{WIDGETS}?fieldValidation=Strict");
    let not_numbers = below_key("closed", json!({"counts": vec![""; 10_000]}));
    server.create(WIDGETS, JSON, &not_numbers).await.refused(422, "must be of type integer");
    server.patch(&format!("{WIDGETS}/a"), APPLY, not_numbers).await.refused(500, "expected numeric");
    server.create(&strict, JSON, below_key("closed", keys(1000, 0))).await.refused(400, "unknown field");
    let repeats = widget("a", &format!(r#""{key}":{{{}"c":0}}"#, r#""b":{"a":0,"a":0},"#.repeat(50_000)));
    server.create(&strict, JSON, repeats).await.refused(400, "duplicate field");

    server.create(WIDGETS, JSON, below_key("open", keys(10_000, 0))).await.ok();
    let rival = below_key("open", keys(10_000, 1));
    server.patch(&format!("{WIDGETS}/a"), APPLY, rival).await.refused(409, "failed with 10000 conflicts");
    server.carries_on(200).await;
}

/// Work that grew with the square of any of these would go past the cap on CPU time.
#[tokio::test]
async fn large_objects_cost_in_proportion_to_their_size() {
    let server = Capped::start("").await;
    let path = format!("{CONFIG_MAPS}/a");
    let too_many = json!({"metadata": {"name": "a"}, "data": keys(250_000, "")});
    server.api.post(CONFIG_MAPS, too_many).await.refused(500, "request is too large");
    server.api.post(CONFIG_MAPS, json!({"metadata": {"name": "a", "labels": keys(60_000, "")}})).await.ok();
    let selector = Vec::from_iter((0..10_000).map(|number| format!("k{number:x}"))).join(",");
    let selected = server.api.get(&format!("{CONFIG_MAPS}?labelSelector={selector}")).await.ok();
    assert_eq!(selected["items"].as_array().unwrap().len(), 1);
    server.api.delete(&path).await.ok();

    let owner = |number: usize| {
        let fields = json!({"f:data": {format!("f:k{number:x}"): {}}});
        json!({"manager": number.to_string(), "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields})
    };
    let data = |value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": keys(12_000, value)});
    server.api.post(CONFIG_MAPS, data("a")).await.ok();
    server
        .api
        .merge(&path, json!({"metadata": {"managedFields": Value::from_iter((0..12_000).map(owner))}}))
        .await
        .ok();
    server.patch(&path, APPLY, data("b")).await.refused(409, "failed with 12000 conflicts");

    let templates = "/api/v1/namespaces/default/podtemplates";
    let template = |numbers: &mut dyn Iterator<Item = usize>| {
        let env = Value::from_iter(numbers.map(|number| json!({"name": format!("k{number:x}")})));
        let spec = json!({"containers": [{"name": "a", "image": "a", "env": env}]});
        json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": {"spec": spec}})
    };
    server.api.post(templates, template(&mut (0..20_000))).await.ok();
    for (media_type, count) in [(STRATEGIC_PATCH, 22_000), (APPLY, 24_000)] {
        let merged = server.patch(&format!("{templates}/a"), media_type, template(&mut (1..count).rev())).await.ok();
        assert_eq!(merged["template"]["spec"]["containers"][0]["env"].as_array().unwrap().len(), count);
    }
    server.carries_on(300).await;
}

/// With their defaults, these containers would take a kilobyte each.
#[tokio::test]
async fn more_structs_than_could_be_stored_are_refused_in_every_encoding() {
    const COUNT: usize = 400_000;
    const WHY: &str = "more items than could be stored";
    let server = Capped::start("").await;
    let (templates, list) = ("/api/v1/namespaces/default/podtemplates", empties(COUNT));
    let template = |field: &str| {
        let head = r#""apiVersion":"v1","kind":"PodTemplate","metadata":{"name":"a"}"#;
        format!(r#"{{{head},"template":{{"spec":{{"{field}":{list}}}}}}}"#)
    };
    server.create(templates, JSON, template("containers")).await.refused(413, WHY);
    let flow = format!("{{template: {{spec: {{containers: {list}}}}}}}");
    server.create(templates, YAML, flow).await.refused(413, WHY);

    // The template, its spec and the containers all have the tag 2.
    let message = (0..2).fold(b"\x12\0".repeat(COUNT), |inner, _| {
        let mut outer = Vec::new();
        protobuf::write_bytes(&mut outer, 2, &inner);
        outer
    });
    let mut document = Vec::new();
    protobuf::write_enveloped(&mut document, pintle_schema::kind("v1", "PodTemplate").unwrap(), &message);
    let headers = [("content-type", Format::Protobuf.media_type())];
    server.api.send(&format!("POST {templates}"), &headers, document).await.refused(413, WHY);

    let spec = json!({"containers": [{"name": "a", "image": "a"}]});
    server.api.post(templates, json!({"metadata": {"name": "a"}, "template": {"spec": spec}})).await.ok();
    for (media_type, body) in [
        (JSON_PATCH, format!(r#"[{{"op":"add","path":"/template/spec/initContainers","value":{list}}}]"#)),
        (MERGE_PATCH, template("initContainers")),
        (STRATEGIC_PATCH, template("initContainers")),
        // Containers without names would be refused as repeats.
        (APPLY, template("tolerations")),
    ] {
        server.patch(&format!("{templates}/a"), media_type, body).await.refused(413, WHY);
    }
    server.carries_on(250).await;
}

/// With its defaults, each of the large objects would be ten gigabytes.
#[tokio::test]
async fn defaults_cannot_make_a_custom_resource_enormous() {
    const WHY: &str = "the defaults in its schema make the object larger than could be stored";
    let server = Capped::start("").await;
    let item = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    server.define_widgets_by(json!({"type": "object", "properties": {"list": {"type": "array", "items": item}}})).await;
    let listing = |name: &str, count| widget(name, &format!(r#""list":{}"#, empties(count)));
    server.create(WIDGETS, JSON, listing("large", 100_000)).await.ok();
    server.create(WIDGETS, JSON, listing("small", 1)).await.ok();

    let default = "a".repeat(100_000);
    let place = "/spec/versions/0/schema/openAPIV3Schema/properties/list/items/properties/text/default";
    let change = json!([{"op": "add", "path": place, "value": default}]);
    server.patch(&format!("{DEFINITIONS}/widgets.example.com"), JSON_PATCH, change).await.ok();
    let listed = server.api.get(WIDGETS).await.ok();
    assert_eq!(listed["items"][0]["list"][0], json!({}));
    assert_eq!(listed["items"][1]["list"][0], json!({"text": default}));

    server.create(WIDGETS, JSON, listing("storable", 15)).await.ok();
    server.create(WIDGETS, JSON, listing("new", 100_000)).await.refused(413, WHY);
    for media_type in [MERGE_PATCH, APPLY] {
        server.patch(&format!("{WIDGETS}/large"), media_type, listing("large", 100_000)).await.refused(413, WHY);
    }
    server.api.delete(&format!("{WIDGETS}/large")).await.ok();
    server.carries_on(100).await;
}
