//! Writes the tables of `pintle-schema` from upstream's binary and from what it serves.

mod go;
mod packages;
mod resources;
mod types;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::control_plane::{ControlPlane, Server};
use crate::json::{items, text};

pub fn write_tables(server: &Path, folder: &Path) -> Result<()> {
    let bytes = fs::read(server).with_context(|| format!("cannot read {}", server.display()))?;
    let binary = go::Binary::parse(&bytes)?;
    let upstream = ControlPlane::start(Server::Upstream(server))?;
    let served = resources::fetch(&upstream)?;
    let openapi = OpenApi::fetch(&upstream)?;
    let packages = packages::all(served.iter().map(|list| text(&list["groupVersion"])));
    let types = types::tables(&binary, &packages, &openapi.schemas)?;
    let tables = [
        ("structs", types.structs),
        ("kinds", types.kinds),
        ("resources", resources::table(&served, &openapi.paths)),
        ("versions", openapi.known_versions()),
    ];

    let release = upstream.get_json("/version")?;
    let release = format!("{}.{}", text(&release["major"]), text(&release["minor"]));
    let header = format!("# Written by `cargo xtask schema` from Kubernetes {release}. README.md has the format.");
    for (name, table) in tables {
        fs::write(folder.join(name).with_extension("tsv"), format!("{header}\n{}\n", table.join("\n")))?;
    }
    Ok(())
}

/// Every OpenAPI v3 document, merged.
#[derive(Default)]
struct OpenApi {
    paths: Map<String, Value>,
    schemas: Map<String, Value>,
}

impl OpenApi {
    fn fetch(upstream: &ControlPlane) -> Result<Self> {
        let mut merged = OpenApi::default();
        let entries = |value: &mut Value| value.as_object_mut().map(std::mem::take).unwrap_or_default();
        for path in upstream.get_json("/openapi/v3")?["paths"].as_object().context("no OpenAPI index")?.keys() {
            let mut document = upstream.get_json(&format!("/openapi/v3/{path}"))?;
            merged.paths.extend(entries(&mut document["paths"]));
            merged.schemas.extend(entries(&mut document["components"]["schemas"]));
        }
        Ok(merged)
    }

    /// Upstream registers WatchEvent in every API version that it knows, served or not.
    fn known_versions(&self) -> Vec<String> {
        let schema = self.schemas.get("io.k8s.apimachinery.pkg.apis.meta.v1.WatchEvent").unwrap_or(&Value::Null);
        let kinds = items(&schema["x-kubernetes-group-version-kind"]);
        kinds.iter().map(|kind| Row::new(&["version", &api_version(kind)]).0).collect()
    }
}

/// Joins the `group` and `version` of an object.
fn api_version(value: &Value) -> String {
    format!("{}/{}", text(&value["group"]), text(&value["version"])).trim_start_matches('/').to_owned()
}

/// One line of a table: positional cells, then flags and `key=value` options.
struct Row(String);

impl Row {
    fn new(cells: &[&str]) -> Self {
        Row(cells.join("\t"))
    }

    fn flag(self, name: &str, set: bool) -> Self {
        if set { Row(format!("{}\t{name}", self.0)) } else { self }
    }

    fn option(self, key: &str, value: &str) -> Self {
        self.flag(&format!("{key}={value}"), !value.is_empty())
    }

    fn list(self, key: &str, values: &Value) -> Self {
        let values: Vec<_> = items(values).iter().map(text).collect();
        self.flag(&format!("{key}={}", values.join(",")), !values.is_empty())
    }
}
