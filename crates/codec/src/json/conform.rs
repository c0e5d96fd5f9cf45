//! Makes a patched tree canonical again.

use pintle_schema::{Struct, Type};
use pintle_value::{Complaints, Map, Str, Value, json};

use super::read::{MAX_ODDITIES, note, read_at, settle};
use super::trail::{Step, Trail};
use crate::room::Room;
use crate::{DecodeError, Decoded, MAX_DEPTH};

/// Gives what decoding `patched` as JSON would give. What it has in common with `original`, a canonical tree, is
/// kept as it is, so the cost follows the size of the change.
pub fn conform(schema: &'static Struct, patched: &Value, original: &Value) -> Result<Decoded, DecodeError> {
    if schema.is_open() {
        return crate::custom::conform(patched, original);
    }
    conform_within(schema, patched, original, &mut Room::default())
}

pub(crate) fn conform_within(
    schema: &'static Struct,
    patched: &Value,
    original: &Value,
    room: &mut Room,
) -> Result<Decoded, DecodeError> {
    let mut oddities = Complaints::at_most(MAX_ODDITIES);
    let (ty, trail) = (Type::Struct(schema), Trail::root(Some(schema)));
    let value = conform_at(&ty, patched, original, &trail, &mut oddities, room)?;
    Ok(Decoded { value, oddities: oddities.into_texts() })
}

fn conform_at(
    ty: &Type,
    patched: &Value,
    original: &Value,
    trail: &Trail,
    oddities: &mut Complaints,
    room: &mut Room,
) -> Result<Value, DecodeError> {
    match (ty, patched) {
        _ if patched == original => Ok(original.clone()),
        (Type::String, Value::Str(_)) | (Type::Bool, Value::Bool(_)) => Ok(patched.clone()),
        (Type::Struct(schema), Value::Map(given)) if trail.depth < MAX_DEPTH => {
            let mut entries = Vec::with_capacity(given.len() + 2);
            for (name, value) in given.iter() {
                let Some(field) = schema.field(name) else {
                    note(oddities, "unknown", &trail.then(Step::Key(name)));
                    continue;
                };
                let trail = trail.then(Step::Field(schema, field));
                let value = conform_at(&field.ty, value, original.get(name), &trail, oddities, room)?;
                if field.pointer {
                    room.take(&field.ty, &value)?;
                }
                entries.extend(settle(field, value).map(|value| (Str::const_new(field.name), value)));
            }
            schema.complete(&mut entries, 0);
            Ok(Map::from_entries(&mut entries).into())
        }
        (Type::List(item @ Type::Struct(_)), Value::List(given)) => {
            let conformed = given.iter().enumerate().map(|(index, value)| {
                let before = original.items().get(index).unwrap_or(Value::null());
                let value = conform_at(item, value, before, &trail.then(Step::Index(index)), oddities, room)?;
                let value = if value.is_null() { item.zero() } else { value };
                room.take(item, &value).map(|()| value)
            });
            conformed.collect()
        }
        _ => {
            let mut text = Vec::with_capacity(128);
            json::write_value(&mut text, patched);
            read_at(ty, trail, &text, oddities, room)
        }
    }
}
