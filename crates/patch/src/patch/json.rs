//! JSON patch (RFC 6902), as lenient as upstream's library: indexes may be negative, a missing value is null, and a
//! key that a map lacks can be replaced, copied, or tested for null.

use std::borrow::Cow;

use pintle_codec::{MAX_DEPTH, cannot_unmarshal};
use pintle_value::{ApiError, Quoted, Value};

use super::draft::Draft;
use crate::fields::equivalent;

const MAX_OPERATIONS: usize = 10_000;
const MAX_COPIED_BYTES: usize = 3 << 20;
const MAX_ODDITIES: usize = 100;

/// A list of operations, for any tree. Admission webhooks answer with these too.
#[derive(Debug)]
pub struct JsonPatch(Value);

/// Checks the types of the operations' members, and adds the unknown ones to the `duplicates` that parsing found.
pub fn check_form(operations: &Value, duplicates: Vec<String>) -> Result<Vec<String>, String> {
    if !matches!(operations, Value::List(_) | Value::Null) {
        return Err(cannot_unmarshal(operations, "value of type []handlers.jsonPatchOp"));
    }
    let mut oddities = duplicates;
    for (index, operation) in operations.items().iter().enumerate() {
        if !matches!(operation, Value::Map(_) | Value::Null) {
            return Err(cannot_unmarshal(operation, "value of type handlers.jsonPatchOp"));
        }
        for (key, member) in operation.entries() {
            match (key.as_str(), member) {
                ("value", _) | ("op" | "path" | "from", Value::Str(_) | Value::Null) => {}
                ("op" | "path" | "from", _) => {
                    return Err(cannot_unmarshal(member, &format!("struct field jsonPatchOp.{key} of type string")));
                }
                _ if oddities.len() >= MAX_ODDITIES => {}
                _ => oddities.push(format!("unknown field {}", Quoted(&format!("[{index}].{key}")))),
            }
        }
    }
    Ok(oddities.iter().map(|oddity| format!("json patch {oddity}")).collect())
}

impl JsonPatch {
    /// Takes a list of operations, unless there are too many.
    pub fn new(operations: Value) -> Result<JsonPatch, ApiError> {
        match operations.items().len() {
            ..=MAX_OPERATIONS => Ok(JsonPatch(operations)),
            count => Err(ApiError::too_large(format_args!(
                "The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {count}"
            ))),
        }
    }

    /// Gives the patched tree, which is not yet canonical, or says which operation failed.
    pub fn apply(&self, document: &Value) -> Result<Value, String> {
        let mut editor = Editor { root: document.clone().into(), copied_bytes: 0 };
        for operation in self.0.items() {
            let (name, path) = (operation.get("op").text(), operation.get("path").text());
            editor.run(operation).ok_or_else(|| match name {
                "add" => format!("add operation does not apply: doc is missing path: \"{path}\": missing value"),
                "test" => format!("testing value {path} failed: test failed"),
                "remove" if editor.holder(path, 0).is_some() => {
                    let key = path.rsplit('/').next().unwrap_or_default();
                    format!(
                        "error in remove for path: '{path}': Unable to remove nonexistent key: {key}: missing value"
                    )
                }
                "remove" => format!("remove operation does not apply: doc is missing path: \"{path}\": missing value"),
                "replace" => format!("replace operation does not apply: doc is missing path: {path}: missing value"),
                "move" | "copy" => format!("{name} operation does not apply: {}", Quoted(path)),
                _ => format!("Unexpected kind: {name}"),
            })?;
        }
        Ok(editor.root.to_value())
    }
}

struct Editor {
    root: Draft,
    copied_bytes: usize,
}

impl Editor {
    fn run(&mut self, operation: &Value) -> Option<()> {
        let (path, value) = (operation.get("path").as_str()?, operation.get("value"));
        match (operation.get("op").text(), path) {
            ("add", _) => self.put(path, value.clone().into(), false),
            ("remove", _) => self.take(path).map(drop),
            ("replace", "") => {
                matches!(value, Value::Map(_) | Value::List(_)).then(|| self.root = value.clone().into())
            }
            ("replace", _) => self.put(path, value.clone().into(), true),
            ("move", _) => {
                let moved = self.take(operation.get("from").as_str()?)?;
                self.put(path, moved, false)
            }
            ("copy", _) => {
                let copy = self.read(operation.get("from").as_str()?)?;
                self.copied_bytes += copy.to_string().len();
                (self.copied_bytes <= MAX_COPIED_BYTES).then(|| self.put(path, copy.into(), false))?
            }
            ("test", "") => equivalent(&self.root.to_value(), value).then_some(()),
            ("test", _) => equivalent(&self.read(path)?, value).then_some(()),
            _ => None,
        }
    }

    /// The map or list that holds `path`, and the last step. Something of `height` may be about to go there.
    fn holder<'p>(&mut self, path: &'p str, height: usize) -> Option<(&mut Draft, Cow<'p, str>)> {
        let mut reach = path.bytes().filter(|byte| *byte == b'/').count() + height;
        if reach > MAX_DEPTH {
            return None;
        }
        let mut steps = path.split('/').skip(1).map(|step| match step.contains('~') {
            true => Cow::Owned(step.replace("~1", "/").replace("~0", "~")),
            false => Cow::Borrowed(step),
        });
        let (mut holder, mut key) = (&mut self.root, steps.next()?);
        loop {
            holder.open().then(|| holder.grow(reach))?;
            let Some(next) = steps.next() else { return Some((holder, key)) };
            (holder, key, reach) = (holder.child(&key)?, next, reach - 1);
        }
    }

    fn read(&mut self, path: &str) -> Option<Value> {
        let (holder, key) = self.holder(path, 0)?;
        holder.child(&key).map(|child| child.to_value()).or_else(|| holder.is_map().then_some(Value::Null))
    }

    fn take(&mut self, path: &str) -> Option<Draft> {
        let (holder, key) = self.holder(path, 0)?;
        holder.remove(&key)
    }

    fn put(&mut self, path: &str, mut value: Draft, replace: bool) -> Option<()> {
        let (holder, key) = self.holder(path, value.height())?;
        if replace && !holder.is_map() {
            holder.child(&key).map(|child| *child = value)
        } else {
            holder.insert(&key, value)
        }
    }
}
