//! The tables of structs and kinds: Go's view of each field, joined with its OpenAPI markers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::Row;
use super::go::{Binary, QualifiedName, Shape, StructField, TypeId};
use super::packages::{LOOSE_STRUCTS, META_ALIASES, Package, openapi_prefix};
use crate::json::{items, text};

pub struct Tables {
    pub structs: Vec<String>,
    pub kinds: Vec<String>,
}

pub fn tables(binary: &Binary, packages: &[Package], schemas: &Map<String, Value>) -> Result<Tables> {
    let all = binary.structs()?;
    let mut walk = Walk { binary, packages, schemas, pending: Vec::new(), rows: BTreeMap::new() };
    let mut kinds = BTreeSet::new();
    for package in packages {
        for (&(_, name), &id) in all.iter().filter(|((path, _), _)| *path == package.path) {
            let is_kind = name == "WatchEvent" || walk.fields(id)?.iter().any(is_type_meta);
            if is_kind && (package.only.is_empty() || package.only.contains(&name)) {
                kinds.insert((package.api_version.as_str(), name, package.module.as_str()));
                walk.pending.push((id, &Value::Null));
            }
        }
    }
    for (api_version, names) in META_ALIASES {
        kinds.extend(names.split(' ').map(|name| (*api_version, name, "meta_v1")));
    }
    for name in LOOSE_STRUCTS {
        walk.pending.push((*all.get(name).with_context(|| format!("no struct {name:?}"))?, &Value::Null));
    }
    while let Some((id, host)) = walk.pending.pop() {
        walk.add_struct(id, host)?;
    }

    let mut structs = Vec::new();
    for (path, members) in &walk.rows {
        structs.push(Row::new(&["package", walk.module(path), &openapi_prefix(path)]).0);
        structs.extend(members.values().flat_map(|described| described.rows.clone()));
    }
    let kinds = kinds.iter().map(|(api_version, name, module)| Row::new(&["kind", api_version, name, module]).0);
    Ok(Tables { structs, kinds: kinds.collect() })
}

struct Walk<'a> {
    binary: &'a Binary<'a>,
    packages: &'a [Package],
    schemas: &'a Map<String, Value>,
    /// Structs still to describe. OpenAPI shows an inline struct's fields only in its host, whose schema comes along.
    pending: Vec<(TypeId, &'a Value)>,
    rows: BTreeMap<&'a str, BTreeMap<&'a str, Described>>,
}

struct Described {
    rows: Vec<String>,
    has_markers: bool,
}

impl<'a> Walk<'a> {
    fn add_struct(&mut self, id: TypeId, host: &'a Value) -> Result<()> {
        let (path, name) = self.name(id)?;
        let own = self.schema((path, name));
        let schema = own.unwrap_or(host);
        let known = self.rows.get(path).and_then(|members| members.get(name));
        if known.is_some_and(|known| known.has_markers || schema.is_null()) {
            return Ok(());
        }
        let own = own.unwrap_or(&Value::Null);
        let header = Row::new(&["struct", name])
            .flag("atomic", own["x-kubernetes-map-type"] == "atomic")
            .option("unions", &own.get("x-kubernetes-unions").map(Value::to_string).unwrap_or_default());
        let mut rows = vec![header.0];
        for field in self.fields(id)?.iter().filter(|field| is_encoded(field)) {
            rows.push(self.field_row(field, schema).with_context(|| format!("in {path}.{name}.{}", field.name))?.0);
        }
        self.rows.entry(path).or_default().insert(name, Described { rows, has_markers: !schema.is_null() });
        Ok(())
    }

    fn field_row(&mut self, field: &StructField, schema: &'a Value) -> Result<Row> {
        let json = field.tag("json");
        let name = match json.first() {
            Some(&"-") => bail!("only protobuf has this field, which the table cannot express"),
            Some(name) if !name.is_empty() => name,
            _ if field.embedded => "",
            _ => field.name,
        };
        let (id, pointer) = match self.binary.shape(field.ty)? {
            Shape::Pointer(target) => (target, true),
            _ => (field.ty, false),
        };
        let ty = self.type_name(id, if name.is_empty() { schema } else { &Value::Null })?;
        let tag = field.tag("protobuf").get(1).copied().filter(|_| !is_type_meta(field)).unwrap_or("0");
        let has_option = |option| json.iter().skip(1).any(|part| *part == option);
        let required = match schema {
            Value::Null => !name.is_empty() && !has_option("omitempty"),
            _ => items(&schema["required"]).contains(&json!(name)),
        };
        let row = Row::new(&["", name, field.name, tag, &ty, self.binary.display(id)?])
            .flag("pointer", pointer)
            .flag("omitempty", has_option("omitempty"))
            .flag("omitzero", has_option("omitzero"))
            .flag("required", required)
            .option("patch", &field.tag("patchStrategy").join(","))
            .option("mergeKey", &field.tag("patchMergeKey").join(","));
        Ok(with_markers(row, &schema["properties"][name]))
    }

    /// Names a type in the table's notation, and queues the struct that it refers to.
    fn type_name(&mut self, id: TypeId, host: &'a Value) -> Result<String> {
        let display = self.binary.display(id)?;
        let plain = match self.binary.shape(id)? {
            Shape::Bool => "Bool",
            Shape::Int32 => "Int32",
            Shape::Int64 => "Int64",
            Shape::Float64 => "Float",
            Shape::String => "String",
            Shape::Interface => "Any",
            Shape::Slice(_) if display.ends_with(".ExtraValue") || display.ends_with(".Verbs") => "WrappedStrings",
            Shape::Slice(item) if matches!(self.binary.shape(item)?, Shape::Byte) => "Bytes",
            Shape::Slice(item) => return Ok(format!("[]{}", self.type_name(item, host)?)),
            Shape::Map(value) => return Ok(format!("{{}}{}", self.type_name(value, host)?)),
            Shape::Struct(_) => match self.name(id)? {
                (_, name @ ("Time" | "MicroTime" | "Duration" | "Quantity" | "IntOrString")) => name,
                (_, "RawExtension" | "FieldsV1" | "JSON" | "Unknown") => "Raw",
                (path, name) => {
                    self.pending.push((id, host));
                    let either = if name.starts_with("JSONSchemaPropsOr") { "|" } else { "" };
                    return Ok(format!("{either}{}.{name}", self.module(path)));
                }
            },
            Shape::Pointer(_) | Shape::Byte | Shape::Other => bail!("the table has no type for {display}"),
        };
        Ok(plain.to_owned())
    }

    fn schema(&self, (path, name): QualifiedName) -> Option<&'a Value> {
        let lookup = |path| self.schemas.get(&format!("{}.{name}", openapi_prefix(path)));
        lookup(path).or_else(|| lookup(&self.package(path)?.stable_path))
    }

    fn package(&self, path: &str) -> Option<&'a Package> {
        self.packages.iter().find(|package| package.path == path)
    }

    fn module(&self, path: &'a str) -> &'a str {
        self.package(path).map_or_else(|| path.rsplit('/').next().unwrap_or(path), |package| &package.module)
    }

    fn name(&self, id: TypeId) -> Result<QualifiedName<'a>> {
        self.binary.struct_name(id)?.context("a struct has no name")
    }

    fn fields(&self, id: TypeId) -> Result<Vec<StructField<'a>>> {
        match self.binary.shape(id)? {
            Shape::Struct(fields) => Ok(fields),
            _ => bail!("{} is not a struct", self.binary.display(id)?),
        }
    }
}

fn is_encoded(field: &StructField) -> bool {
    field.tag("json") != ["-"] || field.tag("protobuf").len() > 1
}

fn is_type_meta(field: &StructField) -> bool {
    field.embedded && field.name == "TypeMeta"
}

fn with_markers(row: Row, property: &Value) -> Row {
    let default = property.get("default");
    let zero = default.is_some_and(|default| [json!(""), json!(0), json!(false), json!({})].contains(default));
    // The values of a list or map are marked on its elements.
    let element = property.get("items").or(property.get("additionalProperties")).unwrap_or(property);
    row.option("list", text(&property["x-kubernetes-list-type"]))
        .list("keys", &property["x-kubernetes-list-map-keys"])
        .option("map", text(&property["x-kubernetes-map-type"]))
        .flag("zero", zero)
        .option("default", &default.filter(|_| !zero).map(Value::to_string).unwrap_or_default())
        .list("enum", &element["enum"])
}
