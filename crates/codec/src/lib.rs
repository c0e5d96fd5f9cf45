//! JSON, YAML and Kubernetes protobuf, each written once and directed by the schema.
//!
//! Invariant: decoding yields a canonical tree or an error, and never does more work than its input's size allows.

pub mod custom;
pub mod document;
mod error;
mod format;
pub mod json;
pub mod protobuf;
mod room;
mod union;
pub mod yaml;

pub use error::{DecodeError, Mismatch, cannot_unmarshal};
pub use format::{Format, TypeMeta};
use pintle_value::Value;
pub use room::{MAX_EXPANDED_BYTES, MAX_STORED_BYTES, Room};

/// Trees may nest this deep. Everything that walks one recurses, so this bounds the stack.
pub const MAX_DEPTH: usize = 400;

/// Whether the tree nests no more than `room` levels.
fn fits(value: &Value, room: usize) -> bool {
    match value {
        Value::List(_) | Value::Map(_) => room > 0 && value.children().all(|child| fits(child, room - 1)),
        Value::Raw(text) => json::fits(text, room),
        _ => true,
    }
}

#[derive(Debug)]
pub struct Decoded {
    pub value: Value,
    /// What strict field validation would refuse: `unknown field "spec.colour"`, `duplicate field "data.k"`.
    pub oddities: Vec<String>,
}
