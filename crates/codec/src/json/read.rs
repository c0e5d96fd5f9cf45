//! JSON text to a tree, in one pass.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pintle_schema::{Field, Struct, Type};
use pintle_value::{Complaints, List, Map, Quoted, Str, Value};

use super::lexer::Lexer;
use super::scalar;
use super::trail::{Step, Trail};
use crate::room::Room;
use crate::{DecodeError, Decoded, MAX_DEPTH, TypeMeta, union};

/// Upstream's limit on the unknown and duplicate fields that it reports.
pub(super) const MAX_ODDITIES: usize = 100;

type Result<T> = std::result::Result<T, DecodeError>;

/// Reads a document as `schema`, into a canonical tree.
pub fn decode(schema: &'static Struct, document: &[u8]) -> Result<Decoded> {
    decode_within(schema, document, Room::for_document(document.len()))
}

pub(crate) fn decode_within(schema: &'static Struct, document: &[u8], room: Room) -> Result<Decoded> {
    if schema.is_open() {
        let Decoded { value, mut oddities } = parse(document)?;
        let conformed = crate::custom::conform(&value, Value::null())?;
        oddities.extend(conformed.oddities);
        return Ok(Decoded { value: conformed.value, oddities });
    }
    read_document(&Type::Struct(schema), &Trail::root(Some(schema)), document, room)
}

/// Reads a document as it stands, with no schema.
pub fn parse(document: &[u8]) -> Result<Decoded> {
    read_document(&Type::Any, &Trail::root(None), document, Room::default())
}

/// Parses a [`Value::Raw`], and lends any other value.
pub fn expand(value: &Value) -> Result<Cow<'_, Value>> {
    match value {
        Value::Raw(text) => Ok(Cow::Owned(parse(text.as_bytes())?.value)),
        other => Ok(Cow::Borrowed(other)),
    }
}

fn read_document(ty: &Type, trail: &Trail, document: &[u8], mut room: Room) -> Result<Decoded> {
    let mut oddities = Complaints::at_most(MAX_ODDITIES);
    Ok(Decoded { value: read_at(ty, trail, document, &mut oddities, &mut room)?, oddities: oddities.into_texts() })
}

/// Reads a whole text as the value at `trail`.
pub(super) fn read_at(
    ty: &Type,
    trail: &Trail,
    document: &[u8],
    oddities: &mut Complaints,
    room: &mut Room,
) -> Result<Value> {
    let text = std::str::from_utf8(document).map_or_else(|_| String::from_utf8_lossy(document), Cow::Borrowed);
    let mut reader = Reader {
        lexer: Lexer::new(&text),
        entries: Vec::with_capacity(48),
        seen: Vec::with_capacity(48),
        oddities,
        room,
        error: None,
    };
    let value = reader.value(ty, trail).and_then(|value| reader.lexer.finish().map(|()| value));
    let value = value.map_err(|error| blame_original_byte(error, document))?;
    reader.error.map_or(Ok(value), Err)
}

/// The lexer sees a replacement character, whose first byte reads as `ï`, where Go names the byte that was not UTF-8.
#[cold]
fn blame_original_byte(error: DecodeError, document: &[u8]) -> DecodeError {
    match (error, document.utf8_chunks().next().and_then(|chunk| chunk.invalid().first())) {
        (DecodeError::Syntax(message), Some(&byte)) => {
            DecodeError::Syntax(message.replacen('ï', &char::from(byte).escape_debug().to_string(), 1))
        }
        (error, _) => error,
    }
}

pub(super) fn note(oddities: &mut Complaints, what: &str, trail: &Trail) {
    oddities.add_once(|| format!("{what} field {}", Quoted(&trail.path())));
}

/// Finds `apiVersion` and `kind` as upstream does before it decodes: here alone, case does not matter.
pub fn type_meta(document: &[u8]) -> Result<TypeMeta> {
    let text = String::from_utf8_lossy(document);
    super::compact(&text)?;
    let mut lexer = Lexer::new(&text);
    let mut found = TypeMeta::default();
    let refuse = |first, target: &str| {
        Err(DecodeError::Syntax(format!("json: cannot unmarshal {} into Go {target}", shape(first))))
    };
    let mut more = match lexer.peek() {
        Some(b'{') => lexer.open(b'}'),
        Some(b'n') => false,
        first => {
            let fields = r#"APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"""#;
            return refuse(first, &format!("value of type struct {{ {fields} }}"));
        }
    };
    while more {
        let key = lexer.key()?;
        let slots = [("apiVersion", &mut found.api_version), ("kind", &mut found.kind)];
        match (slots.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&key)), lexer.peek()) {
            (Some((_, slot)), Some(b'"')) => *slot = lexer.string()?.into(),
            (None, _) | (_, Some(b'n')) => drop(lexer.skip(1)?),
            (Some((name, _)), first) => return refuse(first, &format!("struct field .{name} of type string")),
        }
        more = lexer.more(b'}')?;
    }
    Ok(found)
}

fn shape(first: Option<u8>) -> &'static str {
    match first {
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'"') => "string",
        Some(b't' | b'f') => "bool",
        _ => "number",
    }
}

struct Reader<'a> {
    lexer: Lexer<'a>,
    /// The entries of the maps that are open, outermost first.
    entries: Vec<(Str, Value)>,
    /// Likewise the fields that they have had, which may have left no entry.
    seen: Vec<&'static Field>,
    oddities: &'a mut Complaints,
    room: &'a mut Room,
    /// Reading goes on after a bad value, since a later syntax error comes first.
    error: Option<DecodeError>,
}

impl Reader<'_> {
    fn value(&mut self, ty: &Type, trail: &Trail) -> Result<Value> {
        let first = self.lexer.peek();
        match (ty, first) {
            (_, Some(b'n')) => self.lexer.literal().map(|_| Value::Null),
            (Type::String | Type::Any, Some(b'"')) => Ok(Value::Str(self.lexer.string()?.into())),
            (Type::Raw, _) => self.lexer.raw(trail.depth).map(Value::Raw),
            (_, Some(b'{' | b'[')) if trail.depth >= MAX_DEPTH => Err(self.lexer.unexpected("exceeded max depth")),
            (Type::Struct(schema), Some(b'{')) => self.fields(schema, trail),
            (Type::Map(item), Some(b'{')) => self.map(item, trail),
            (Type::List(item), Some(b'[')) => self.list(item, trail),
            (Type::Any, Some(b'{')) => self.map(ty, trail),
            (Type::Any, Some(b'[')) => self.list(ty, trail),
            (Type::WrappedStrings, Some(b'[')) => self.list(&Type::String, trail),
            (Type::Bytes, Some(b'[')) => self.byte_array(trail),
            (Type::Either(choices), _) => self.either(choices, trail),
            (Type::Bool | Type::Any, Some(b't' | b'f')) => Ok((self.lexer.literal()? == "true").into()),
            (Type::Int32 | Type::Int64 | Type::IntOrString | Type::Float | Type::Any, Some(b'-' | b'0'..=b'9')) => {
                self.number(ty, trail)
            }
            _ => {
                let is_string = first == Some(b'"');
                let text = if is_string { self.lexer.string()? } else { self.lexer.skip(trail.depth)?.into() };
                // A quantity is parsed from whatever stands there.
                let readable = is_string || matches!(ty, Type::Quantity);
                Ok(match readable.then(|| scalar::from_text(ty, &text)).flatten() {
                    Some(Ok(value)) => value,
                    Some(Err(message)) => self.invalid(message),
                    None => self.mismatch(shape(first), ty, trail),
                })
            }
        }
    }

    #[cold]
    fn mismatch(&mut self, found: &str, expected: &Type, trail: &Trail) -> Value {
        self.error.get_or_insert_with(|| trail.mismatch(found.to_owned(), *expected));
        Value::Null
    }

    /// In Go such a failure ends decoding, and so wins over an earlier mismatch.
    #[cold]
    fn invalid(&mut self, message: String) -> Value {
        if !matches!(self.error, Some(DecodeError::Invalid(_))) {
            self.error = Some(DecodeError::Invalid(message));
        }
        Value::Null
    }

    fn number(&mut self, ty: &Type, trail: &Trail) -> Result<Value> {
        let text = self.lexer.literal()?;
        let value = match (ty, text.parse::<i64>()) {
            (Type::Int32 | Type::IntOrString, int) => {
                int.ok().filter(|int| i32::try_from(*int).is_ok()).map(Value::Int)
            }
            (_, Ok(int)) => Some(Value::Int(int)),
            (Type::Int64, Err(_)) => None,
            (Type::Float, Err(_)) => {
                text.parse().ok().filter(|float: &f64| float.is_finite()).map(super::write::number)
            }
            _ => text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float),
        };
        Ok(value.unwrap_or_else(|| self.mismatch(&format!("number {text}"), ty, trail)))
    }

    fn fields(&mut self, schema: &'static Struct, trail: &Trail) -> Result<Value> {
        let (start, first_seen) = (self.entries.len(), self.seen.len());
        let mut more = self.lexer.open(b'}');
        while more {
            let key = self.lexer.key()?;
            if let Some(field) = schema.field(&key) {
                let trail = trail.then(Step::Field(schema, field));
                let repeated = self.seen[first_seen..].iter().any(|seen| std::ptr::eq(*seen, field));
                if repeated {
                    note(self.oddities, "duplicate", &trail);
                    self.entries.extract_if(start.., |(name, _)| name == field.name).for_each(drop);
                } else {
                    self.seen.push(field);
                }
                let value = self.value(&field.ty, &trail)?;
                if field.pointer {
                    self.room.take(&field.ty, &value)?;
                }
                self.entries.extend(settle(field, value).map(|value| (Str::const_new(field.name), value)));
            } else {
                note(self.oddities, "unknown", &trail.then(Step::Key(&key)));
                self.lexer.skip(trail.depth + 1)?;
            }
            more = self.lexer.more(b'}')?;
        }
        self.seen.truncate(first_seen);
        schema.complete(&mut self.entries, start);
        Ok(Map::from_tail(&mut self.entries, start).into())
    }

    fn element(&mut self, ty: &Type, trail: &Trail) -> Result<Value> {
        let value = match self.value(ty, trail)? {
            Value::Null if matches!(ty, Type::Bytes) => "".into(),
            Value::Null => ty.zero(),
            value => value,
        };
        self.room.take(ty, &value)?;
        Ok(value)
    }

    fn map(&mut self, item: &Type, trail: &Trail) -> Result<Value> {
        let start = self.entries.len();
        let mut more = self.lexer.open(b'}');
        while more {
            let key = self.lexer.key()?;
            let value = self.element(item, &trail.then(Step::Key(&key)))?;
            self.entries.push((key.into(), value));
            more = self.lexer.more(b'}')?;
        }
        let entries = &mut self.entries[start..];
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        for repeats in entries.chunk_by(|left, right| left.0 == right.0).filter(|run| run.len() > 1) {
            note(self.oddities, "duplicate", &trail.then(Step::Key(&repeats[0].0)));
        }
        Ok(Map::from_tail(&mut self.entries, start).into())
    }

    fn list(&mut self, item: &Type, trail: &Trail) -> Result<Value> {
        let mut items = List::new();
        let mut more = self.lexer.open(b']');
        while more {
            items.push(self.element(item, &trail.then(Step::Index(items.len())))?);
            more = self.lexer.more(b']')?;
        }
        Ok(items.into())
    }

    fn byte_array(&mut self, trail: &Trail) -> Result<Value> {
        let numbers = self.list(&Type::Int64, trail)?;
        let bytes: Option<Vec<u8>> = numbers.items().iter().map(|number| number.as_int()?.try_into().ok()).collect();
        Ok(bytes.map_or_else(|| self.mismatch("number", &Type::Bytes, trail), |bytes| STANDARD.encode(bytes).into()))
    }

    /// These decode themselves in Go, so nothing inside them counts as unknown or duplicate.
    fn either(&mut self, choices: &Struct, trail: &Trail) -> Result<Value> {
        let Some(field) = self.lexer.peek().and_then(|first| union::field_for(choices, first)) else {
            self.lexer.skip(trail.depth)?;
            let takes_bool = union::field_for(choices, b't').is_some();
            return Ok(if takes_bool { self.invalid("boolean or JSON schema expected".into()) } else { Value::Null });
        };
        let outside = std::mem::replace(self.oddities, Complaints::at_most(0));
        let value = self.value(&field.ty, trail);
        *self.oddities = outside;
        value
    }
}

/// What the tree holds for a field that was decoded as `value`.
#[inline]
pub(super) fn settle(field: &Field, value: Value) -> Option<Value> {
    let nil = match field.ty {
        // An empty managedFields list is not a nil one: it asks for a reset.
        Type::List(_) if field.name == "managedFields" && !value.is_null() => return Some(value),
        // Where JSON shows `[]`, whoever wrote it comes to own the field.
        Type::List(_) | Type::Map(_) => field.omit_empty && value.is_empty(),
        Type::WrappedStrings => value.is_empty(),
        // A pointer to the zero time is set, although it reads back as null.
        Type::Time | Type::MicroTime => !field.pointer && scalar::is_zero_time(value.text()),
        _ => false,
    };
    field.settle(if nil { Value::Null } else { value })
}
