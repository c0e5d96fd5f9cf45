//! The bodies of a request and its response, as JSON whatever their encoding was.

use std::io::Read;

use bytes::Bytes;
use flate2::read::GzDecoder;
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use pintle_admission::Cluster;
use pintle_api::View;
use pintle_api::audit_v1::Event;
use pintle_api::meta_v1::{ObjectMeta, Status};
use pintle_audit::{Level, Treatment};
use pintle_codec::{Format, json, yaml};
use pintle_registry::Registry;
use pintle_schema::structs::meta_v1::DELETE_OPTIONS;
use pintle_value::Value;

use crate::negotiate;

/// A response's body, as it was sent.
pub(super) struct Payload {
    format: Option<Format>,
    compressed: bool,
    pub chunks: Vec<Bytes>,
}

impl Payload {
    pub fn of(headers: &HeaderMap) -> Payload {
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(negotiate::media_type);
        let format = Format::ALL.into_iter().find(|format| Some(format.media_type()) == media_type);
        Payload { format, compressed: headers.contains_key(CONTENT_ENCODING), chunks: Vec::new() }
    }

    fn tree(&self) -> Option<Value> {
        let mut bytes = self.chunks.concat();
        if self.compressed {
            GzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes).ok()?;
        }
        let decoded = match self.format? {
            Format::Json => json::parse(&bytes),
            Format::Yaml => yaml::parse(&bytes),
            Format::Protobuf => {
                let said = Format::Protobuf.type_meta(&bytes).ok()?;
                let kind = pintle_schema::kind(&said.api_version, &said.kind);
                let kind = kind.or((said.kind == "Status").then(pintle_registry::status_kind))?;
                json::parse(&Format::Json.encode(kind, &Format::Protobuf.decode(kind.root, &bytes).ok()?.value))
            }
        };
        decoded.ok().map(|decoded| decoded.value)
    }
}

/// A body that cannot be read is left out: the request then fails, and its event says why.
pub(super) fn note_request(
    event: &mut Event,
    treatment: Treatment,
    content_type: &str,
    body: &[u8],
    registry: &Registry,
) {
    let is_wanted = treatment.level >= Level::Request && !body.is_empty();
    let object = match event.verb() {
        "create" | "update" => sent_object(event, is_wanted, content_type, body, registry),
        _ if !is_wanted => None,
        "patch" => json::parse(body).or_else(|_| yaml::parse(body)).ok().map(|decoded| decoded.value),
        _ => negotiate::input(content_type, false)
            .ok()
            .and_then(|format| format.decode(&DELETE_OPTIONS, body).ok())
            .map(|it| {
                let mut options = it.value;
                options.insert("kind", "DeleteOptions");
                options.insert("apiVersion", "meta.k8s.io/__internal");
                options
            }),
    };
    if let Some(object) = object.filter(|_| is_wanted) {
        event.tree_mut().insert("requestObject", as_recorded(object, treatment));
    }
}

/// Completes the event's reference from the object, which gets its defaults if it is to be recorded.
fn sent_object(
    event: &mut Event,
    is_wanted: bool,
    content_type: &str,
    body: &[u8],
    registry: &Registry,
) -> Option<Value> {
    let reference = event.object_ref_mut();
    let wanted = (reference.resource(), reference.api_group(), reference.api_version());
    let resource = registry.resources().find(|it| (it.name, it.group, it.version) == wanted)?;
    let subresource = resource.subresources.iter().find(|it| it.name == reference.subresource());
    let kind = subresource.map_or(resource.kind, |it| it.kind);
    let mut object = negotiate::input(content_type, false).ok()?.decode(kind.root, body).ok()?.value;
    let metadata = ObjectMeta::within(&object);
    reference.fill_namespace(metadata.namespace());
    reference.fill_name(metadata.name());
    reference.set_uid(metadata.uid());
    reference.set_resource_version(metadata.resource_version());
    if is_wanted {
        registry.apply_defaults(resource, reference.subresource(), &mut object).ok()?;
        return json::parse(&Format::Json.encode(kind, &object)).ok().map(|decoded| decoded.value);
    }
    None
}

pub(super) fn note_response(event: &mut Event, treatment: Treatment, payload: &Payload) {
    let Some(object) = payload.tree() else { return };
    if object.get("kind").text() == "Status" && object.get("status").text() == "Success" {
        let status = event.response_status_mut();
        status.set_status("Success");
        status.set_details(Status::of(&object).details().cloned());
    }
    if treatment.level == Level::RequestResponse {
        event.tree_mut().insert("responseObject", as_recorded(object, treatment));
    }
}

fn as_recorded(mut object: Value, treatment: Treatment) -> Value {
    if treatment.omits_managed_fields {
        omit_managed_fields(&mut object);
    }
    Value::Raw(object.to_string().into())
}

/// From an object, a list's items, or the objects in a Table's rows.
fn omit_managed_fields(object: &mut Value) {
    object.get_mut("metadata").map(|metadata| metadata.remove("managedFields"));
    if let Some(Value::List(items)) = object.get_mut("items") {
        items.as_mut_slice().iter_mut().for_each(omit_managed_fields);
    }
    if let Some(Value::List(rows)) = object.get_mut("rows") {
        rows.as_mut_slice().iter_mut().filter_map(|row| row.get_mut("object")).for_each(omit_managed_fields);
    }
}
