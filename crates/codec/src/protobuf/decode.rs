//! A message to a canonical tree.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pintle_schema::{Field, Struct, Type};
use pintle_value::{List, Map, Precision, Quantity, Str, Time, Value, format_duration};

use super::projection::Projection;
use super::wire::{Cursor, Payload};
use crate::room::Room;
use crate::{DecodeError, MAX_DEPTH, json, union};

type Result<T> = std::result::Result<T, DecodeError>;

/// Reads a message from outside, checking all that a tree promises.
pub fn decode(schema: &Struct, message: &[u8]) -> Result<Value> {
    Decoder::read(Source::Outside, schema, message, None)
}

/// Reads a message that [`super::encode`] wrote: all of it, or only the fields in `projection`.
pub fn decode_resting(schema: &Struct, message: &[u8], projection: Option<&Projection>) -> Result<Value> {
    let mut value = Decoder::read(Source::Store, schema, message, projection)?;
    if schema.is_open() && projection.is_none() {
        crate::custom::decode_content(message, &mut value)?;
    }
    Ok(value)
}

/// One value of a message that [`super::encode`] wrote.
pub(super) fn resting_value(ty: &Type, payload: Payload) -> Result<Value> {
    Decoder::new(Source::Store, 0, Vec::new()).value(ty, payload, None)
}

#[inline]
fn text(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Outside,
    Store,
}

struct Decoder {
    /// The entries of the maps that are open, outermost first.
    entries: Vec<(Str, Value)>,
    source: Source,
    depth: usize,
    room: Room,
    /// Upstream writes each field once, in order. Other writers may not, and take the slow way.
    is_scattered: bool,
}

impl Decoder {
    fn new(source: Source, bytes: usize, entries: Vec<(Str, Value)>) -> Decoder {
        Decoder { entries, source, depth: 0, room: Room::for_document(bytes), is_scattered: false }
    }

    /// The slow way starts again from the top. Going back at each level instead would double the work each time.
    fn read(source: Source, schema: &Struct, message: &[u8], projection: Option<&Projection>) -> Result<Value> {
        let start = || Decoder::new(source, message.len(), Vec::with_capacity(48));
        let mut decoder = start();
        let outcome = decoder.message(schema, message, projection);
        if decoder.is_scattered {
            return Decoder { is_scattered: true, ..start() }.message(schema, message, projection);
        }
        outcome
    }

    fn message(&mut self, schema: &Struct, message: &[u8], projection: Option<&Projection>) -> Result<Value> {
        let start = self.entries.len();
        self.fields(schema, message, projection, start)?;
        if projection.is_none() {
            schema.complete(&mut self.entries, start);
        }
        Ok(Map::from_tail(&mut self.entries, start).into())
    }

    /// Adds entries for the fields in `message` to those from `start` on.
    fn fields(&mut self, schema: &Struct, message: &[u8], projection: Option<&Projection>, start: usize) -> Result<()> {
        if self.is_scattered {
            return self.scattered_fields(schema, message, projection, start);
        }
        let (mut cursor, mut highest) = (Cursor(message), 0);
        while let Some((tag, payload)) = cursor.next()? {
            let (Some(inner), Some(field)) = (wanted(projection, tag), by_tag(schema, tag)) else { continue };
            if tag <= highest {
                self.is_scattered = true;
                return Err(DecodeError::Invalid("proto: fields are out of order".into()));
            }
            self.field(field, payload, &mut cursor, inner, start)?;
            highest = tag;
        }
        Ok(())
    }

    /// Searches the whole message for each field. Of a single value the last occurrence counts.
    #[cold]
    fn scattered_fields(
        &mut self,
        schema: &Struct,
        message: &[u8],
        projection: Option<&Projection>,
        start: usize,
    ) -> Result<()> {
        for field in schema.by_tag {
            let mut cursor = Cursor(message);
            let (Some(inner), Some(mut payload)) = (wanted(projection, field.tag), cursor.find(field.tag)?) else {
                continue;
            };
            while !matches!(field.ty, Type::List(_) | Type::Map(_))
                && let Some(later) = cursor.find(field.tag)?
            {
                payload = later;
            }
            self.field(field, payload, &mut cursor, inner, start)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn field<'a>(
        &mut self,
        field: &Field,
        first: Payload<'a>,
        cursor: &mut Cursor<'a>,
        projection: Option<&Projection>,
        start: usize,
    ) -> Result<()> {
        if let (true, Type::Struct(inline)) = (field.inline, field.ty) {
            return self.fields(inline, first.bytes()?, projection, start);
        }
        let value = self.run(field, first, cursor, projection)?;
        if field.pointer {
            self.charge(&field.ty, &value)?;
        }
        self.entries.extend(field.settle(value).map(|value| (Str::const_new(field.name), value)));
        Ok(())
    }

    #[inline]
    fn charge(&mut self, ty: &Type, value: &Value) -> Result<()> {
        if self.source == Source::Outside { self.room.take(ty, value) } else { Ok(()) }
    }

    /// The next item of a list or entry of a map.
    #[inline(always)]
    fn following<'a>(&self, cursor: &mut Cursor<'a>, tag: u32) -> Result<Option<Payload<'a>>> {
        Ok(if self.is_scattered { cursor.find(tag)? } else { cursor.next_of(tag)? })
    }

    /// Reads a field from its `first` occurrence and, for a list or map, those that follow it.
    #[inline]
    fn run<'a>(
        &mut self,
        field: &Field,
        first: Payload<'a>,
        cursor: &mut Cursor<'a>,
        projection: Option<&Projection>,
    ) -> Result<Value> {
        let mut next = Some(first);
        match field.ty {
            Type::List(item) => {
                let mut items = List::new();
                while let Some(payload) = next {
                    match (item, payload) {
                        (Type::Int32 | Type::Int64 | Type::Bool, Payload::Bytes(packed)) => {
                            let mut packed = Cursor(packed);
                            while !packed.0.is_empty() {
                                items.push(self.value(item, Payload::Varint(packed.varint()?), None)?);
                            }
                        }
                        _ => {
                            let value = self.value(item, payload, projection)?;
                            self.charge(item, &value)?;
                            items.push(value);
                        }
                    }
                    next = self.following(cursor, field.tag)?;
                }
                Ok(items.into())
            }
            Type::Map(item) => {
                let start = self.entries.len();
                while let Some(payload) = next {
                    let entry = payload.parts::<2>()?;
                    let value = match entry.0[1] {
                        Some(payload) => self.value(item, payload, projection)?,
                        None if matches!(item, Type::Bytes) => "".into(),
                        None => item.zero(),
                    };
                    self.charge(item, &value)?;
                    self.entries.push((text(entry.bytes(1)?).into(), value));
                    next = self.following(cursor, field.tag)?;
                }
                Ok(Map::from_tail(&mut self.entries, start).into())
            }
            _ => self.value(&field.ty, first, projection),
        }
    }

    fn value(&mut self, ty: &Type, payload: Payload, projection: Option<&Projection>) -> Result<Value> {
        Ok(match ty {
            Type::String => Value::Str(text(payload.bytes()?).into()),
            Type::Struct(schema) => {
                // A struct may stand in a list or map, which is a level too.
                self.depth += 2;
                if self.depth > MAX_DEPTH && self.source == Source::Outside {
                    return Err(DecodeError::Invalid("exceeded max depth".into()));
                }
                let value = self.message(schema, payload.bytes()?, projection)?;
                self.depth -= 2;
                value
            }
            Type::Bool => (payload.varint()? != 0).into(),
            Type::Int32 => (payload.varint()? as i32).into(),
            Type::Int64 => (payload.varint()? as i64).into(),
            Type::Float => {
                json::number(Some(payload.float()?).filter(|float| float.is_finite()).ok_or_else(not_finite)?)
            }
            Type::Bytes => STANDARD.encode(payload.bytes()?).into(),
            Type::Time => time(payload, Precision::Seconds)?.into(),
            Type::MicroTime => time(payload, Precision::Micros)?.into(),
            Type::Duration => format_duration(payload.parts::<1>()?.varint(1)? as i64).into(),
            Type::Quantity => match text(payload.parts::<1>()?.bytes(1)?) {
                text if text.is_empty() => "0".into(),
                text if self.source == Source::Store => Value::Str(text.into()),
                text => Quantity::canonical(&text).map_err(|error| DecodeError::Invalid(error.to_string()))?.into(),
            },
            Type::IntOrString => match payload.parts::<3>()? {
                parts if parts.varint(1)? == 0 => (parts.varint(2)? as i32).into(),
                parts => Value::Str(text(parts.bytes(3)?).into()),
            },
            Type::Raw => match text(payload.parts::<1>()?.bytes(1)?) {
                text if text.is_empty() || text == "null" => Value::Null,
                text if self.source == Source::Store => Value::Raw(text.as_ref().into()),
                text => Value::Raw(json::compact(&text).map_err(|error| DecodeError::Invalid(error.to_string()))?),
            },
            Type::WrappedStrings => {
                let (mut cursor, mut items) = (Cursor(payload.bytes()?), List::new());
                while let Some((_, item)) = cursor.next()? {
                    items.push(text(item.bytes()?).as_ref());
                }
                if items.is_empty() { Value::Null } else { items.into() }
            }
            Type::Either(choices) => {
                let (mut cursor, mut parts) = (Cursor(payload.bytes()?), Vec::new());
                while let Some((tag, payload)) = cursor.next()? {
                    if let Some(field) = by_tag(choices, tag) {
                        parts.push(self.run(field, payload, &mut cursor, None)?);
                    }
                }
                union::choose(parts.into_iter())
            }
            Type::Any | Type::List(_) | Type::Map(_) => Value::Null,
        })
    }
}

/// As [`Projection::within`], where no projection wants all.
#[inline]
fn wanted(projection: Option<&Projection>, tag: u32) -> Option<Option<&Projection>> {
    projection.map_or(Some(None), |projection| projection.within(tag))
}

/// Tags are nearly always numbered from 1 without gaps.
#[inline]
fn by_tag(schema: &Struct, tag: u32) -> Option<&'static Field> {
    let fields = &schema.by_tag[..schema.by_tag.len().min(tag as usize)];
    fields.iter().rev().copied().find(|field| field.tag == tag)
}

fn not_finite() -> DecodeError {
    DecodeError::Invalid("json: unsupported value: a number must be finite".into())
}

pub(super) fn time(payload: Payload, precision: Precision) -> Result<Option<Str>> {
    if payload.bytes()?.is_empty() {
        return Ok(None);
    }
    let parts = payload.parts::<2>()?;
    let nanos = if precision == Precision::Micros { parts.varint(2)? as u32 } else { 0 };
    let time =
        Time::new(parts.varint(1)? as i64, nanos).ok_or_else(|| DecodeError::Invalid("time out of range".into()))?;
    Ok((time != Time::ZERO).then(|| time.format(precision)))
}
