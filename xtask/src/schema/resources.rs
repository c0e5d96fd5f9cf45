//! The table of resources, from discovery.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Row, api_version};
use crate::control_plane::ControlPlane;
use crate::json::{items, text};

/// The APIResourceList of every served group version, in discovery order.
pub fn fetch(upstream: &ControlPlane) -> Result<Vec<Value>> {
    let groups = upstream.get_json("/apis")?;
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let paths = versions.map(|version| format!("/apis/{}", text(&version["groupVersion"])));
    std::iter::once("/api/v1".to_owned()).chain(paths).map(|path| upstream.get_json(&path)).collect()
}

pub fn table(lists: &[Value], openapi_paths: &Map<String, Value>) -> Vec<String> {
    let mut rows = Vec::new();
    for list in lists {
        rows.push(Row::new(&["version", text(&list["groupVersion"])]).0);
        let mut resources: Vec<_> = items(&list["resources"]).iter().collect();
        resources.sort_by_key(|resource| text(&resource["name"]).split('/').collect::<Vec<_>>());
        for resource in resources {
            rows.push(row(resource).flag("returnsDeleted", returns_deleted(list, resource, openapi_paths)).0);
        }
    }
    rows
}

fn returns_deleted(list: &Value, resource: &Value, openapi_paths: &Map<String, Value>) -> bool {
    let api_version = text(&list["groupVersion"]);
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scope = if resource["namespaced"] == true { "/namespaces/{namespace}" } else { "" };
    let path = openapi_paths.get(&format!("/{root}/{api_version}{scope}/{}/{{name}}", text(&resource["name"])));
    let answer = path.and_then(|path| path.pointer("/delete/responses/200/content/application~1json/schema/$ref"));
    answer.is_some_and(|answer| !text(answer).ends_with(".Status"))
}

fn row(resource: &Value) -> Row {
    let (name, kind) = (text(&resource["name"]), text(&resource["kind"]));
    let row = match name.split_once('/') {
        Some((_, subresource)) => Row::new(&["", subresource, kind]).option("apiVersion", &api_version(resource)),
        None => Row::new(&["resource", name, kind, text(&resource["singularName"])])
            .flag("namespaced", resource["namespaced"] == true)
            .list("short", &resource["shortNames"])
            .list("categories", &resource["categories"])
            .option("hash", text(&resource["storageVersionHash"])),
    };
    row.list("verbs", &resource["verbs"])
}
