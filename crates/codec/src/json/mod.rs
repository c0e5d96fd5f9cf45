//! JSON, read and written as Go's `encoding/json` does for Kubernetes: case-sensitive, and with 64-bit integers.

mod conform;
mod lexer;
mod read;
mod scalar;
mod trail;
mod write;

pub use conform::conform;
pub(crate) use conform::conform_within;
pub(crate) use lexer::{compact, fits};
pub(crate) use read::decode_within;
pub use read::{decode, expand, parse, type_meta};
pub use write::{Indenter, indent, write_object, write_struct, write_type_meta};
pub(crate) use write::{number, write_item_type_meta, write_key, write_typed};
