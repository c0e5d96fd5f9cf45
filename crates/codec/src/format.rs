//! The three encodings, for callers that choose among them at run time.

use pintle_schema::{Kind, Struct};
use pintle_value::{Str, Value};

use crate::room::Room;
use crate::{DecodeError, Decoded, json, protobuf, yaml};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Protobuf,
}

/// What a document says that it is. Either part may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeMeta {
    pub api_version: Str,
    pub kind: Str,
}

impl Format {
    pub const ALL: [Format; 3] = [Format::Json, Format::Yaml, Format::Protobuf];

    pub const fn media_type(self) -> &'static str {
        match self {
            Format::Json => "application/json",
            Format::Yaml => "application/yaml",
            Format::Protobuf => "application/vnd.kubernetes.protobuf",
        }
    }

    pub fn type_meta(self, document: &[u8]) -> Result<TypeMeta, DecodeError> {
        match self {
            Format::Json => json::type_meta(document),
            Format::Yaml => json::type_meta(yaml::parse(document)?.value.to_string().as_bytes()),
            Format::Protobuf => Ok(protobuf::open_envelope(document)?.0),
        }
    }

    /// Reads a whole document as `schema`, whatever it says that it is. The tree keeps what it says.
    pub fn decode(self, schema: &'static Struct, document: &[u8]) -> Result<Decoded, DecodeError> {
        match self {
            Format::Json => json::decode(schema, document),
            Format::Yaml => {
                let Decoded { value, mut oddities } = yaml::parse(document)?;
                // The JSON can be several times as long, which earns it no more room.
                let room = Room::for_document(document.len());
                let decoded = json::decode_within(schema, value.to_string().as_bytes(), room)?;
                oddities.extend(decoded.oddities);
                Ok(Decoded { value: decoded.value, oddities })
            }
            Format::Protobuf => {
                let (type_meta, message) = protobuf::open_envelope(document)?;
                let mut value = protobuf::decode(schema, message)?;
                for (name, text) in [("apiVersion", type_meta.api_version), ("kind", type_meta.kind)] {
                    if let Some(field) = schema.field(name) {
                        field.put(&mut value, text.into());
                    }
                }
                Ok(Decoded { value, oddities: Vec::new() })
            }
        }
    }

    /// Writes a tree as a whole document of `kind`.
    pub fn encode(self, kind: &Kind, object: &Value) -> Vec<u8> {
        let mut out = Vec::with_capacity(512);
        if self == Format::Protobuf {
            protobuf::write_enveloped(&mut out, kind, &protobuf::encode(kind.root, object));
            return out;
        }
        json::write_object(&mut out, kind, object);
        self.finish_text(out)
    }

    /// Writes resting bytes as a whole document of `kind`, without building a tree for JSON or protobuf.
    pub fn transcode(self, kind: &Kind, message: &[u8]) -> Result<Vec<u8>, DecodeError> {
        if self == Format::Protobuf {
            let mut out = Vec::with_capacity(message.len() + 128);
            protobuf::write_enveloped(&mut out, kind, message);
            return Ok(out);
        }
        let mut out = Vec::with_capacity(message.len() * 3 / 2 + 256);
        protobuf::to_json(&mut out, kind.root, Some(kind), message)?;
        Ok(self.finish_text(out))
    }

    /// Turns JSON that the server wrote into a document in this text format.
    pub fn finish_text(self, mut json: Vec<u8>) -> Vec<u8> {
        // JSON is YAML too, so it can stand in where raw content is too deep for a tree.
        if self == Format::Yaml
            && let Ok(parsed) = json::parse(&json)
        {
            return yaml::write(&parsed.value).into_bytes();
        }
        json.push(b'\n');
        json
    }
}
