//! How far decoding may expand its input.
//!
//! Three bytes of `{},` make a struct, with every field that is always shown and later with its defaults. So a struct
//! is charged the least that it would take at rest, and an object that could never be stored is refused early.

use pintle_schema::Type;
use pintle_value::Value;

use crate::DecodeError;

/// etcd's limit on a request. Keeping to it means that any object can move to upstream's store.
pub const MAX_STORED_BYTES: usize = 3 << 19;

/// What a request may grow to before it is refused. It may hold a whole object, and a status that is to be dropped.
pub const MAX_EXPANDED_BYTES: usize = 2 * MAX_STORED_BYTES;

/// How many more bytes of structs one object may be given.
pub struct Room(usize);

impl Room {
    /// A list of objects may be of any size, and has room in proportion.
    pub(crate) fn for_document(bytes: usize) -> Room {
        Room(bytes.max(MAX_EXPANDED_BYTES))
    }

    /// Not for a struct that is a plain field, which the charge for its holder covers.
    #[inline]
    pub(crate) fn take(&mut self, ty: &Type, value: &Value) -> Result<(), DecodeError> {
        if let (Type::Struct(schema), Value::Map(_)) = (ty, value) {
            let Some(left) = self.0.checked_sub(schema.least_bytes) else { return Err(DecodeError::TooLarge) };
            self.0 = left;
        }
        Ok(())
    }
}

impl Default for Room {
    fn default() -> Room {
        Room(MAX_EXPANDED_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use crate::protobuf::{encode, field_size};

    #[test]
    fn no_struct_is_charged_more_than_it_takes() {
        for schema in pintle_schema::STRUCTS {
            assert!(schema.least_bytes <= field_size(1, encode(schema, &schema.zero()).len()), "{schema:?}");
        }
    }
}
