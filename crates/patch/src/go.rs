//! Values and failures as Go prints them, for the messages that quote them.

use std::fmt::{self, Display};

use pintle_codec::DecodeError;
use pintle_schema::Type;
use pintle_value::{Quoted, Value};

/// Go's `%v`.
pub struct Plain<'a>(pub &'a Value);

impl Display for Plain<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => out.write_str("<nil>"),
            Value::Str(text) => out.write_str(text),
            Value::List(items) => write_members(out, ["[", " ", "]"], items, |item, out| Plain(item).fmt(out)),
            Value::Map(map) => {
                write_members(out, ["map[", " ", "]"], map, |(key, value), out| write!(out, "{key}:{}", Plain(value)))
            }
            other => other.fmt(out),
        }
    }
}

/// Go's `%#v`.
pub struct Literal<'a>(pub &'a Value);

impl Display for Literal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MARKS: [&str; 3] = ["{", ", ", "}"];
        match self.0 {
            Value::Null => out.write_str("interface {}(nil)"),
            Value::Str(text) => Quoted(text).fmt(out),
            Value::List(items) => {
                out.write_str(type_name(self.0))?;
                write_members(out, MARKS, items, |item, out| Literal(item).fmt(out))
            }
            Value::Map(map) => {
                out.write_str(type_name(self.0))?;
                write_members(out, MARKS, map, |(key, value), out| write!(out, "{}:{}", Quoted(key), Literal(value)))
            }
            other => other.fmt(out),
        }
    }
}

/// Writes in place, since joining would copy a deep value once for each of its levels.
fn write_members<T>(
    out: &mut fmt::Formatter<'_>,
    [opening, separator, closing]: [&str; 3],
    members: &[T],
    write: impl Fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    out.write_str(opening)?;
    for (at, member) in members.iter().enumerate() {
        out.write_str(if at == 0 { "" } else { separator })?;
        write(member, out)?;
    }
    out.write_str(closing)
}

pub fn join(parts: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

/// Go's `%T`.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::Str(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Map(_) | Value::Raw(_) => "map[string]interface {}",
    }
}

/// Words the failure to decode `tree` as upstream's `FromUnstructured` does, which reads a tree instead of text.
pub fn conversion_failure(error: &DecodeError, tree: &Value) -> String {
    let mismatch = match error {
        DecodeError::Mismatch(mismatch) => mismatch,
        DecodeError::Invalid(why) if why.contains("base64") => return format!("error decoding from json: {why}"),
        other => return other.to_string(),
    };
    let found = match mismatch.found.as_str() {
        "object" => "map",
        "array" => "slice",
        // The error does not say which sort of number it met, but built-in kinds have next to no fractions.
        number if number.starts_with("number") => {
            if has_fraction(tree) {
                "float64"
            } else {
                "int64"
            }
        }
        other => other,
    };
    let target = &mismatch.go_type;
    match (mismatch.expected, found) {
        (Type::Struct(_), _) => format!("cannot restore struct from: {found}"),
        (Type::Map(_), _) => format!("cannot restore map from {found}"),
        (Type::List(_) | Type::WrappedStrings | Type::Bytes, _) => format!("cannot restore slice from {found}"),
        (Type::String, "int64") | (Type::Int32 | Type::Int64, "int64" | "float64") => {
            format!("cannot convert {found} to {target}")
        }
        (Type::String | Type::Bool | Type::Int32 | Type::Int64, _) => {
            format!("unrecognized type: {}", format!("{:?}", mismatch.expected).to_lowercase())
        }
        _ => format!("json: cannot unmarshal {} into Go value of type {target}", mismatch.found),
    }
}

fn has_fraction(tree: &Value) -> bool {
    matches!(tree, Value::Float(_)) || tree.children().any(has_fraction)
}

/// Go's `%s`, which complains about anything in the value that is not a string.
pub fn as_string(value: &Value) -> String {
    match value {
        Value::Str(text) => text.to_string(),
        Value::Null => "%!s(<nil>)".to_owned(),
        Value::List(items) => format!("[{}]", join(items.iter().map(as_string), " ")),
        Value::Map(map) => {
            format!("map[{}]", join(map.iter().map(|(key, it)| format!("{key}:{}", as_string(it))), " "))
        }
        other => format!("%!s({}={other})", type_name(other)),
    }
}
