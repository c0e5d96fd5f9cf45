//! JSON that an object carries inside a string or bytes.

use pintle_codec::{cannot_unmarshal, json};
use pintle_schema::Struct;
use pintle_value::Value;

/// Reads an object, or null, and fails in the words of Go's decoder.
pub fn object(document: &[u8]) -> Result<Value, String> {
    match parse(document)? {
        value @ (Value::Null | Value::Map(_)) => Ok(value),
        other => Err(mismatch(&other, "map[string]interface {}")),
    }
}

/// Reads `text` as the list in one field of `holder`, and returns the holder. `go_type` names the list in failures.
pub fn field(holder: &'static Struct, name: &str, go_type: &str, text: &str) -> Result<Value, String> {
    let mut whole = Value::Null;
    whole.insert(name, list(text.as_bytes(), go_type)?);
    json::conform(holder, &whole, Value::null()).map(|decoded| decoded.value).map_err(|error| error.to_string())
}

/// Reads a list of objects. Null can stand for the list, or for any of them.
pub fn objects(document: &[u8], go_type: &str, item_type: &str) -> Result<Value, String> {
    let list = list(document, go_type)?;
    match list.items().iter().find(|item| !matches!(item, Value::Null | Value::Map(_))) {
        Some(other) => Err(mismatch(other, item_type)),
        None => Ok(list),
    }
}

fn list(document: &[u8], go_type: &str) -> Result<Value, String> {
    match parse(document)? {
        value @ (Value::Null | Value::List(_)) => Ok(value),
        other => Err(mismatch(&other, go_type)),
    }
}

fn parse(document: &[u8]) -> Result<Value, String> {
    json::parse(document).map(|decoded| decoded.value).map_err(|error| error.to_string())
}

fn mismatch(value: &Value, go_type: &str) -> String {
    cannot_unmarshal(value, &format!("value of type {go_type}"))
}
