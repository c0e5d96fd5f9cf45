//! Custom resources, which have typed metadata and JSON for all else.
//!
//! One rests as a message that starts like any object's, so that revisions and metadata are handled the same way.

use std::fmt::Display;

use pintle_schema::CUSTOM;
use pintle_schema::structs::meta_v1::OBJECT_META;
use pintle_value::json::{write_string, write_value};
use pintle_value::{Map, Quoted, Value};

use crate::protobuf::wire::{Payload, write_bytes, write_nested};
use crate::{DecodeError, Decoded, MAX_DEPTH, Room, fits, json};

const CONTENT: u32 = 2;
const API_VERSION: u32 = 3;
const KIND: u32 = 4;
const SEAL: u32 = 5;
const SEAL_BYTES: usize = 10;

/// The parts of a resting custom resource, apart from its metadata.
#[derive(Default)]
pub struct Resting<'a> {
    pub api_version: &'a [u8],
    pub kind: &'a [u8],
    /// The other members, as JSON text with a comma after each.
    pub(crate) content: &'a [u8],
    /// The digest of a schema that would neither prune it nor give it a default.
    pub seal: Option<u64>,
}

impl<'a> Resting<'a> {
    pub fn of(message: &'a [u8]) -> Resting<'a> {
        let Ok(parts) = Payload::Bytes(message).parts::<5>() else { return Resting::default() };
        let part = |tag: u32| parts.bytes(tag as usize).unwrap_or_default();
        let seal = part(SEAL).try_into().ok().map(u64::from_le_bytes);
        Resting { api_version: part(API_VERSION), kind: part(KIND), content: part(CONTENT), seal }
    }
}

pub fn seal(message: &mut Vec<u8>, digest: u64) {
    write_bytes(message, SEAL, &digest.to_le_bytes());
}

/// The message without its seal, which says nothing of the object itself.
pub fn unsealed(message: &[u8]) -> &[u8] {
    if Resting::of(message).seal.is_some() { &message[..message.len() - SEAL_BYTES] } else { message }
}

/// Whether the object would decode again, from etcd too, where its managed fields are part of the same JSON.
pub fn is_shallow(value: &Value) -> bool {
    fits(value, MAX_DEPTH)
}

/// Makes the metadata of a resource canonical. The paths in its oddities start from the metadata.
pub fn conform_metadata(metadata: &Value, original: &Value, room: &mut Room) -> Result<Decoded, DecodeError> {
    let mut decoded = json::conform_within(&OBJECT_META, metadata, original, room)?;
    if decoded.value.is_null() {
        decoded.value = Map::new().into();
    }
    // Only for a built-in kind does an empty list ask for a reset.
    if matches!(decoded.value.get("managedFields"), Value::List(entries) if entries.is_empty()) {
        decoded.value.remove("managedFields");
    }
    Ok(decoded)
}

/// An oddity of metadata, which is at `path`, as one of the whole object.
pub fn oddity_at(path: impl Display, oddity: &str) -> String {
    let quoted = Quoted(&format!("{path}.")).to_string();
    oddity.replacen('"', quoted.strip_suffix('"').unwrap_or_default(), 1)
}

pub(crate) fn conform(object: &Value, original: &Value) -> Result<Decoded, DecodeError> {
    let Decoded { value: metadata, oddities } =
        conform_metadata(object.get("metadata"), original.get("metadata"), &mut Room::default())?;
    let mut value = object.clone();
    value.insert("metadata", metadata);
    Ok(Decoded { value, oddities: oddities.iter().map(|oddity| oddity_at("metadata", oddity)).collect() })
}

pub(crate) fn write_content(out: &mut Vec<u8>, object: &Value) {
    for (name, value) in object.entries().iter().filter(|(name, _)| CUSTOM.field(name).is_none()) {
        write_string(out, name.as_bytes());
        out.push(b':');
        write_value(out, value);
        out.push(b',');
    }
}

pub(crate) fn encode_content(out: &mut Vec<u8>, object: &Value) {
    write_nested(out, CONTENT, |out| write_content(out, object));
    write_bytes(out, API_VERSION, object.get("apiVersion").text().as_bytes());
    write_bytes(out, KIND, object.get("kind").text().as_bytes());
}

/// Completes a tree that has only the metadata.
pub(crate) fn decode_content(message: &[u8], object: &mut Value) -> Result<(), DecodeError> {
    let Resting { api_version, kind, content, .. } = Resting::of(message);
    let mut whole = json::parse(&[b"{", content.strip_suffix(b",").unwrap_or(content), b"}"].concat())?.value;
    whole.insert("apiVersion", String::from_utf8_lossy(api_version).as_ref());
    whole.insert("kind", String::from_utf8_lossy(kind).as_ref());
    whole.insert("metadata", object.remove("metadata").unwrap_or_default());
    *object = whole;
    Ok(())
}
