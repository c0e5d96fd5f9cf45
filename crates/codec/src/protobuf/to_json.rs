//! Resting bytes to JSON in one pass, with no tree. Every JSON read and watch event takes this path.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pintle_schema::{Field, Kind, Struct, Type};
use pintle_value::Precision;
use pintle_value::json::{close, write_bool, write_int, write_string};

use super::decode::{resting_value, time};
use super::layout::{Entry, Layout, MAX_FIELDS};
use super::wire::{Cursor, Malformed, Payload};
use crate::DecodeError;
use crate::json::{write_item_type_meta, write_key, write_type_meta, write_typed};

/// The items of a list carry no `kind`. `message` must be one that [`super::encode`] wrote.
pub fn to_json(out: &mut Vec<u8>, schema: &Struct, kind: Option<&Kind>, message: &[u8]) -> Result<(), DecodeError> {
    bring_into_cache(message);
    out.push(b'{');
    if let Some(kind) = kind {
        write_type_meta(out, kind);
    }
    write_fields(out, schema, message)?;
    if schema.is_open() {
        out.extend_from_slice(crate::custom::Resting::of(message).content);
    }
    close(out, b'}');
    Ok(())
}

/// Hopping from field to field waits for memory at each hop. These reads depend on nothing, and so wait together.
fn bring_into_cache(message: &[u8]) {
    const CACHE_LINE: usize = 64;
    const MOST_LINES: usize = 256;
    std::hint::black_box(message.iter().step_by(CACHE_LINE).take(MOST_LINES).fold(0, |all, byte| all | byte));
}

/// The message is in the order of tags, and JSON is in the order of declaration. One pass notes where each field
/// that JSON shows begins; the second visits only those.
fn write_fields(out: &mut Vec<u8>, schema: &Struct, message: &[u8]) -> Result<(), Malformed> {
    let layout = Layout::of(schema);
    let (mut cursor, mut starts, mut present) = (Cursor(message), [0_u32; MAX_FIELDS], 0_u64);
    loop {
        let start = message.len() - cursor.0.len();
        let Some((tag, payload)) = cursor.next()? else { break };
        let Some(position) = layout.position(tag) else { continue };
        let is_zero = matches!(payload, Payload::Bytes([]) | Payload::Varint(0) | Payload::Fixed(0));
        let passed_over = present | if is_zero { layout.omitted_if_zero } else { 0 };
        if passed_over & (1 << position) == 0 {
            (starts[position], present) = (start as u32, present | 1 << position);
        }
    }
    let mut shown = present | layout.always_shown;
    while shown != 0 {
        let position = shown.trailing_zeros() as usize;
        shown &= shown - 1;
        let entry = &layout.entries[position];
        let mut cursor =
            Cursor(if present & (1 << position) == 0 { &[] } else { &message[starts[position] as usize..] });
        match cursor.next()? {
            Some((_, payload)) => write_field(out, entry, payload, &mut cursor)?,
            None => write_absent(out, entry.field)?,
        }
    }
    Ok(())
}

fn write_absent(out: &mut Vec<u8>, field: &Field) -> Result<(), Malformed> {
    if let (true, Type::Struct(inline)) = (field.inline, field.ty) {
        return write_fields(out, inline, &[]);
    }
    write_key(out, field);
    write_typed(out, &field.ty, &field.zero().unwrap_or_default());
    out.push(b',');
    Ok(())
}

#[inline(always)]
fn write_field<'a>(
    out: &mut Vec<u8>,
    entry: &Entry,
    first: Payload<'a>,
    cursor: &mut Cursor<'a>,
) -> Result<(), Malformed> {
    let (field, mut next) = (entry.field, Some(first));
    if let (true, Type::Struct(inline)) = (field.inline, field.ty) {
        return write_fields(out, inline, first.bytes()?);
    }
    entry.write_key(out);
    match field.ty {
        Type::List(item) => {
            out.push(b'[');
            while let Some(payload) = next {
                if let Type::Struct(schema) = item {
                    out.push(b'{');
                    write_item_type_meta(out, field);
                    write_fields(out, schema, payload.bytes()?)?;
                    close(out, b'}');
                } else {
                    write_value(out, item, payload)?;
                }
                out.push(b',');
                next = cursor.next_of(field.tag)?;
            }
            close(out, b']');
        }
        Type::Map(item) => {
            out.push(b'{');
            while let Some(payload) = next {
                let entry = payload.parts::<2>()?;
                write_string(out, entry.bytes(1)?);
                out.push(b':');
                write_value(out, item, entry.0[1].unwrap_or(Payload::Bytes(&[])))?;
                out.push(b',');
                next = cursor.next_of(field.tag)?;
            }
            close(out, b'}');
        }
        _ => write_value(out, &field.ty, first)?,
    }
    out.push(b',');
    Ok(())
}

#[inline(always)]
fn write_value(out: &mut Vec<u8>, ty: &Type, payload: Payload) -> Result<(), Malformed> {
    match ty {
        Type::String => write_string(out, payload.bytes()?),
        Type::Bool => write_bool(out, payload.varint()? != 0),
        Type::Int32 | Type::Int64 => write_int(out, payload.varint()? as i64),
        Type::Struct(schema) => {
            out.push(b'{');
            write_fields(out, schema, payload.bytes()?)?;
            close(out, b'}');
        }
        _ => write_special(out, ty, payload)?,
    }
    Ok(())
}

fn write_special(out: &mut Vec<u8>, ty: &Type, payload: Payload) -> Result<(), Malformed> {
    match ty {
        Type::Quantity => write_string(out, payload.parts::<1>()?.bytes(1)?),
        Type::Raw => out
            .extend_from_slice(Some(payload.parts::<1>()?.bytes(1)?).filter(|raw| !raw.is_empty()).unwrap_or(b"null")),
        Type::Time | Type::MicroTime => {
            let precision = if matches!(ty, Type::Time) { Precision::Seconds } else { Precision::Micros };
            match time(payload, precision).map_err(|_| Malformed::WireType)? {
                Some(text) => write_string(out, text.as_bytes()),
                None => out.extend_from_slice(b"null"),
            }
        }
        Type::Bytes => {
            let (bytes, start) = (payload.bytes()?, out.len() + 1);
            out.resize(start + bytes.len().div_ceil(3) * 4 + 1, b'"');
            STANDARD.encode_slice(bytes, &mut out[start..]).map_err(|_| Malformed::Truncated)?;
        }
        _ => write_typed(out, ty, &resting_value(ty, payload).map_err(|_| Malformed::WireType)?),
    }
    Ok(())
}
