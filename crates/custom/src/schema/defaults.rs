//! Fills in the defaults of a schema. They multiply as they nest and as lists grow, so each is paid for first.

use std::cell::Cell;
use std::sync::Arc;

use pintle_codec::MAX_EXPANDED_BYTES;
use pintle_value::{Errors, Map, Str, Value};

use super::edit::{self, Edited};
use super::{ListType, Schema};

/// The quotes, the colon and the comma.
const MEMBER_PUNCTUATION: usize = 4;

/// A schema's `default`, without the defaults of the schemas within it.
pub(super) struct Fallback {
    pub value: Value,
    /// As it rests, in JSON.
    bytes: usize,
}

impl Fallback {
    pub fn new(value: Value) -> Option<Box<Fallback>> {
        (!value.is_null()).then(|| Box::new(Fallback { bytes: value.to_string().len(), value }))
    }
}

/// With its defaults, the object could not be stored.
#[derive(Debug, PartialEq)]
pub(crate) struct TooLarge;

impl Schema {
    /// After a failure the object is as it was.
    pub fn apply_defaults(&self, object: &mut Value) -> Result<(), TooLarge> {
        let mut filling = Filling { room: Some(MAX_EXPANDED_BYTES) };
        let filled = filling.value(self, object);
        filling.room.ok_or(TooLarge)?;
        filled.into_iter().for_each(|filled| *object = filled);
        Ok(())
    }

    pub fn has_all_defaults(&self, object: &Value) -> bool {
        let mut filling = Filling { room: Some(0) };
        filling.value(self, object);
        filling.room.is_some()
    }

    /// The keys of a map list that have a default.
    pub(super) fn defaulted_keys(&self) -> impl Iterator<Item = (&Str, &Fallback)> {
        let names = if let ListType::Map(names) = &self.list { &names[..] } else { &[] };
        names.iter().filter_map(|name| Some((name, self.items.as_ref()?.property(name)?.default.as_deref()?)))
    }

    /// Whether the defaults of the keys that the items of its lists omit would fit in an object.
    pub(super) fn has_room_for_keys(&self, object: &Value) -> bool {
        let bytes = Cell::new(0_usize);
        self.visit(object, |schema| schema.holds.defaulted_keys, Errors::default().root(), &|schema, list, _| {
            let is_worth_counting = |_: &_| !list.items().is_empty() && bytes.get() <= MAX_EXPANDED_BYTES;
            for (name, default) in schema.defaulted_keys().take_while(is_worth_counting) {
                let omissions = list.items().iter().filter(|item| item.get(name).is_null()).count();
                bytes.set(bytes.get().saturating_add(omissions.saturating_mul(name.len() + default.bytes)));
            }
        });
        bytes.get() <= MAX_EXPANDED_BYTES
    }
}

struct Filling {
    /// How many more bytes may be added. `None` once a default has not fitted.
    room: Option<usize>,
}

impl Filling {
    fn value(&mut self, schema: &Schema, value: &Value) -> Edited {
        match value {
            _ if !schema.holds.defaults || self.room.is_none() => None,
            Value::List(_) => edit::items(value, |_, item| self.in_place_of(schema.items.as_ref()?, item)),
            Value::Map(map) => {
                let edited =
                    edit::entries(value, |name, it| schema.entry(name).and_then(|of| self.in_place_of(of, it)).into());
                let missing = schema.defaulted_properties().filter(|(name, _)| map.get(name).is_none());
                let member = |(name, property): &(Str, Arc<Schema>)| {
                    Some((name.clone(), self.default(property, name.len() + MEMBER_PUNCTUATION)?))
                };
                let mut added: Vec<_> = missing.map_while(member).collect();
                if added.is_empty() {
                    return edited;
                }
                added.extend_from_slice(edited.as_ref().unwrap_or(value).entries());
                Some(Map::from_entries(&mut added).into())
            }
            _ => None,
        }
    }

    /// A null that the schema does not allow counts as absent.
    fn in_place_of(&mut self, schema: &Schema, value: &Value) -> Edited {
        if value.is_null() && !schema.nullable { self.default(schema, 0) } else { self.value(schema, value) }
    }

    /// The schema's default with all those within it, if it has one and there is room for it and for its name.
    fn default(&mut self, schema: &Schema, name_bytes: usize) -> Option<Value> {
        let Fallback { value, bytes } = schema.default.as_deref()?;
        self.room = self.room?.checked_sub(name_bytes + bytes);
        self.room.map(|_| self.value(schema, value).unwrap_or_else(|| value.clone()))
    }
}

#[cfg(test)]
mod tests {
    use pintle_codec::MAX_STORED_BYTES;
    use pintle_value::object;

    use super::*;

    fn empties(count: usize) -> Value {
        std::iter::repeat_n(object! {}, count).collect()
    }

    /// A list whose items have the one property `a`, which is their key.
    fn list_of(a: Value) -> Value {
        object! {
            "type": "array", "items": object! { "type": "object", "properties": object! { "a": a } },
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": Value::from_iter(["a"]),
        }
    }

    #[test]
    fn defaults_are_refused_only_if_the_object_could_not_be_stored() {
        let schema = Schema::of_part(&list_of(object! { "type": "string", "default": "a".repeat(1000) }));
        let mut storable = empties(2000);
        assert!(!schema.has_all_defaults(&storable) && schema.has_room_for_keys(&storable));
        assert_eq!(schema.apply_defaults(&mut storable), Ok(()));
        assert!(schema.has_all_defaults(&storable) && storable.to_string().len() > MAX_STORED_BYTES);

        let mut enormous = empties(4000);
        assert!(!schema.has_room_for_keys(&enormous));
        assert_eq!(schema.apply_defaults(&mut enormous), Err(TooLarge));
        assert!(enormous == empties(4000));
    }

    #[test]
    fn nested_defaults_are_not_multiplied_out() {
        let source = (0..30).fold(object! { "type": "integer", "default": 0 }, |inner, _| {
            let mut list = list_of(inner);
            list.insert("default", empties(10));
            list
        });
        assert_eq!(Schema::of_part(&source).apply_defaults(&mut empties(1)), Err(TooLarge));
    }
}
