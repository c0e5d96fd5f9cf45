//! Assembles a document. Each path and schema is encoded as soon as it is made, so only one tree exists at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use pintle_codec::protobuf::wire::write_nested;
use pintle_value::{Map, Str, Value, json, object};

use crate::descriptions::{self, Descriptions};
use crate::gnostic::{self, Layout};
use crate::operation::Route;
use crate::parameters::Parameter;
use crate::routes::{self, Source};
use crate::schemas::Schemas;
use crate::{Contribution, Custom, Dialect, Encoding, strings};

const KUBERNETES_RELEASE: &str = "1.34";

pub struct Document {
    dialect: Dialect,
    encoding: Encoding,
    layout: &'static Layout,
    /// The encoded entries of `paths` and `schemas`, in the order that they were made.
    entries: Vec<u8>,
    paths: Section,
    schemas: Section,
    /// The names of schemas that something refers to, and that may still be missing.
    wanted: BTreeSet<Str>,
    shared_parameters: BTreeSet<Parameter>,
}

/// Where each entry's bytes are, by its name.
type Section = BTreeMap<Str, Range<usize>>;

impl Document {
    pub fn build(
        dialect: Dialect,
        encoding: Encoding,
        sources: impl IntoIterator<Item = Source>,
        custom: impl IntoIterator<Item = Custom>,
        contributions: &[Contribution],
    ) -> Vec<u8> {
        let mut document = Document {
            dialect,
            encoding,
            layout: if dialect == Dialect::V2 { &gnostic::v2::LAYOUT } else { &gnostic::v3::LAYOUT },
            entries: Vec::new(),
            paths: Section::new(),
            schemas: Section::new(),
            wanted: BTreeSet::new(),
            shared_parameters: BTreeSet::new(),
        };
        let unpacked = descriptions::unpack();
        let built_in = Schemas { dialect, descriptions: Descriptions::new(&unpacked) };
        sources.into_iter().flat_map(Source::routes).for_each(|route| document.add_route(&route));
        for custom in custom {
            routes::of_custom(custom.resource).iter().for_each(|route| document.add_route(route));
            for (name, schema) in custom.schemas(&built_in) {
                document.offer_schema(&name, &schema, &built_in);
            }
        }
        for (path, item) in contributions.iter().flat_map(|contribution| contribution.paths.iter()) {
            document.add_path(path, item);
        }
        document.add_schemas(contributions, &built_in);
        match encoding {
            Encoding::Json => document.to_json(),
            Encoding::Protobuf => document.to_protobuf(),
        }
    }

    fn add_route(&mut self, route: &Route) {
        let parameters = route.operations.iter().flat_map(|operation| &operation.query);
        self.shared_parameters.extend(parameters.filter(|parameter| parameter.is_shared()));
        self.add_path(&route.path, &route.render(self.dialect));
    }

    fn add_path(&mut self, path: &str, item: &Value) {
        if !self.paths.contains_key(path) {
            let place = self.encode(path, item, &self.layout.path);
            self.paths.insert(path.into(), place);
        }
    }

    fn add_schema(&mut self, name: &str, schema: &Value) {
        let place = self.encode(name, schema, &self.layout.schema);
        self.schemas.insert(name.into(), place);
    }

    /// No schema from outside takes the place of a built-in or an earlier one.
    fn offer_schema(&mut self, name: &str, schema: &Value, built_in: &Schemas) {
        if !self.schemas.contains_key(name) {
            self.add_schema(name, built_in.get(name).as_ref().unwrap_or(schema));
        }
    }

    /// Adds the contributed schemas, and then every built-in one that can be reached.
    fn add_schemas(&mut self, contributions: &[Contribution], built_in: &Schemas) {
        for (name, schema) in contributions.iter().flat_map(|contribution| contribution.schemas.iter()) {
            self.offer_schema(name, schema, built_in);
        }
        while let Some(name) = self.wanted.pop_first() {
            if !self.schemas.contains_key(&name)
                && let Some(schema) = built_in.get(&name)
            {
                self.add_schema(&name, &schema);
            }
        }
    }

    fn encode(&mut self, name: &str, value: &Value, entry: &gnostic::Entry) -> Range<usize> {
        self.note_references(value);
        let start = self.entries.len();
        match self.encoding {
            Encoding::Json => write_member(&mut self.entries, name, value),
            Encoding::Protobuf => entry.write(&mut self.entries, name, value),
        }
        start..self.entries.len()
    }

    fn note_references(&mut self, value: &Value) {
        if let Some(name) = value.get("$ref").text().strip_prefix(self.dialect.reference_prefix())
            && !self.wanted.contains(name)
        {
            self.wanted.insert(name.into());
        }
        for child in value.children() {
            self.note_references(child);
        }
    }

    /// The members of the document that come before its paths, and those of the object that holds its schemas.
    fn frame(&self) -> (Value, Value) {
        let info = object! { "title": "Kubernetes", "version": KUBERNETES_RELEASE };
        let bearer = object! {
            "type": "apiKey", "name": "authorization", "in": "header", "description": "A bearer token."
        };
        let security = object! { "BearerToken": bearer };
        if self.dialect == Dialect::V3 {
            return (object! { "openapi": "3.0.0", "info": info }, object! { "securitySchemes": security });
        }
        let parameters = self.shared_parameters.iter().map(|shared| (shared.name, shared.definition(Dialect::V2)));
        let beside_schemas = object! {
            "parameters": parameters.collect::<Map>(),
            "securityDefinitions": security,
            "security": Value::from_iter([object! { "BearerToken": strings(&[]) }]),
        };
        (object! { "swagger": "2.0", "info": info }, beside_schemas)
    }

    fn to_json(&self) -> Vec<u8> {
        let (head, beside_schemas) = self.frame();
        let write_section = |out: &mut Vec<u8>, name: &str, section: &Section| {
            out.extend_from_slice(format!("\"{name}\":{{").as_bytes());
            self.copy(out, section);
            json::close(out, b'}');
            out.push(b',');
        };
        let mut out = self.output();
        out.push(b'{');
        head.entries().iter().for_each(|(name, value)| write_member(&mut out, name, value));
        write_section(&mut out, "paths", &self.paths);
        if self.dialect == Dialect::V3 {
            out.extend_from_slice(b"\"components\":{");
        }
        if !self.schemas.is_empty() {
            write_section(&mut out, if self.dialect == Dialect::V2 { "definitions" } else { "schemas" }, &self.schemas);
        }
        beside_schemas.entries().iter().for_each(|(name, value)| write_member(&mut out, name, value));
        json::close(&mut out, b'}');
        if self.dialect == Dialect::V3 {
            out.push(b'}');
        }
        out
    }

    fn to_protobuf(&self) -> Vec<u8> {
        let (head, beside_schemas) = self.frame();
        let layout = self.layout;
        let write_schemas = |out: &mut Vec<u8>| {
            if !self.schemas.is_empty() {
                write_nested(out, layout.schemas_field, |out| self.copy(out, &self.schemas));
            }
            layout.beside_schemas.write(out, &beside_schemas);
        };
        let mut out = self.output();
        layout.head.write(&mut out, &head);
        write_nested(&mut out, layout.paths_field, |out| self.copy(out, &self.paths));
        match layout.components_field {
            Some(field) => write_nested(&mut out, field, write_schemas),
            None => write_schemas(&mut out),
        }
        out
    }

    /// A buffer with room for the whole document, so that it never has to double.
    fn output(&self) -> Vec<u8> {
        const ROOM_FOR_FRAME: usize = 16 << 10;
        Vec::with_capacity(self.entries.len() + ROOM_FOR_FRAME)
    }

    fn copy(&self, out: &mut Vec<u8>, section: &Section) {
        section.values().for_each(|place| out.extend_from_slice(&self.entries[place.clone()]));
    }
}

/// Writes `"name":value,`.
fn write_member(out: &mut Vec<u8>, name: &str, value: &Value) {
    json::write_string(out, name.as_bytes());
    out.push(b':');
    json::write_value(out, value);
    out.push(b',');
}
