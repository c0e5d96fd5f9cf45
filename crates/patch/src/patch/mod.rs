//! The three kinds of patch that describe an edit. Apply, which describes an intent, is in [`crate::managed`].

mod draft;
mod json;
mod merge;
mod strategic;

use std::fmt::Display;

pub use json::JsonPatch;
use pintle_codec::json::{conform, parse, type_meta};
use pintle_codec::{Decoded, cannot_unmarshal};
use pintle_schema::{Struct, Type};
use pintle_value::{ApiError, Errors, Map, Qualified, Quoted, Reason, Value};

use crate::go;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchType {
    Json,
    Merge,
    Strategic,
}

/// A parsed patch, which can be applied any number of times.
#[derive(Debug)]
pub struct Patch {
    body: Body,
    /// The unknown and duplicate fields of the patch itself.
    oddities: Vec<String>,
}

#[derive(Debug)]
enum Body {
    Json(JsonPatch),
    Merge(Value),
    Strategic(Value),
}

impl Patch {
    pub fn parse(patch_type: PatchType, body: &[u8]) -> Result<Patch, ApiError> {
        let prefix = if patch_type == PatchType::Strategic { "" } else { "error decoding patch: " };
        let refuse = |why: String| ApiError::bad_request(format_args!("{prefix}{why}"));
        let Decoded { value, mut oddities } = parse(body).map_err(|error| refuse(error.to_string()))?;
        let body = match (patch_type, value) {
            (PatchType::Json, value) => {
                oddities = json::check_form(&value, oddities).map_err(refuse)?;
                Body::Json(JsonPatch::new(value)?)
            }
            (PatchType::Merge, Value::Null) => return Err(ApiError::bad_request("Invalid JSON Patch")),
            (PatchType::Merge, value @ Value::Map(_)) => Body::Merge(value),
            (PatchType::Strategic, Value::Null) => Body::Strategic(Map::new().into()),
            (PatchType::Strategic, value @ Value::Map(_)) => Body::Strategic(value),
            (_, other) => return Err(refuse(cannot_unmarshal(&other, "value of type map[string]interface {}"))),
        };
        Ok(Patch { body, oddities })
    }

    /// Gives the canonical tree of `current` once patched, without defaults.
    pub fn apply(&self, schema: &'static Struct, current: &Value) -> Result<Decoded, ApiError> {
        let patched = self.edit(Type::Struct(schema), current)?;
        let is_strategic = !schema.is_open() && matches!(self.body, Body::Strategic(_));
        if schema.is_open() && patched.get("kind").text().is_empty() {
            return Err(self.invalid(&patched, format_args!("Object 'Kind' is missing in '{patched}'")));
        }
        if !schema.is_open() && !is_strategic {
            check_kind(&patched, current).map_err(|why| self.invalid(&patched, why))?;
        }
        let explain = |error| match is_strategic {
            true => self.invalid(&patched, go::conversion_failure(&error, &patched)),
            false => self.invalid(&patched, error),
        };
        let mut decoded = conform(schema, &patched, current).map_err(|error| error.refusal(explain))?;
        for key in ["apiVersion", "kind"] {
            if decoded.value.get(key) != current.get(key) && !schema.is_open() {
                decoded.value.insert(key, current.get(key).clone());
            }
        }
        decoded.oddities.splice(..0, self.oddities.iter().cloned());
        Ok(decoded)
    }

    /// The answer under `fieldValidation=Strict`, for the `oddities` that [`Patch::apply`] gave.
    pub fn strict_error(&self, current: &Value, oddities: &[String]) -> ApiError {
        self.refusal(current, format_args!("strict decoding error: {}", oddities.join(", ")))
    }

    /// The answer if what the patch makes of `current` cannot be taken.
    pub fn refusal(&self, current: &Value, why: impl Display) -> ApiError {
        self.invalid(&self.edit(Type::Any, current).unwrap_or_default(), why)
    }

    fn edit(&self, ty: Type, current: &Value) -> Result<Value, ApiError> {
        match &self.body {
            Body::Json(patch) => patch.apply(current).map_err(|_| rejected()),
            Body::Merge(patch) => Ok(merge::merge(current, patch)),
            Body::Strategic(patch) => strategic::merge_map(ty, current, patch),
        }
    }

    fn invalid(&self, patched: &Value, why: impl Display) -> ApiError {
        let shown = match &self.body {
            Body::Strategic(patch) => go::Plain(patch).to_string(),
            _ => patched.to_string(),
        };
        let errors = Errors::collect(|at| at.field("patch").invalid(shown.as_str(), why));
        ApiError::invalid(Qualified { group: "", name: "" }, "", errors)
    }
}

/// Upstream's generic 422, which drops the cause.
fn rejected() -> ApiError {
    let mut error = ApiError::new(Reason::Invalid, "the server rejected our request due to an error in our request");
    error.details_mut();
    error
}

/// A patch may drop the kind and version, but not change them.
fn check_kind(patched: &Value, current: &Value) -> Result<(), String> {
    const KEYS: [&str; 2] = ["apiVersion", "kind"];
    if KEYS.iter().all(|key| patched.get(key) == current.get(key)) {
        return Ok(());
    }
    let given = type_meta(patched.to_string().as_bytes())
        .map_err(|error| format!("couldn't get version/kind; json parse error: {error}"))?;
    let [own_version, own_kind] = KEYS.map(|key| current.get(key).text());
    let version = if given.api_version.is_empty() { own_version } else { &given.api_version };
    let kind = if given.kind.is_empty() { own_kind } else { &given.kind };
    if (version, kind) == (own_version, own_kind) {
        Ok(())
    } else if version.matches('/').count() > 1 {
        Err(format!("unexpected GroupVersion string: {version}"))
    } else if pintle_schema::kind(version, kind).is_some() {
        let package = own_version.split_once('/').and_then(|(group, _)| group.split('.').next()).unwrap_or("core");
        let version = version.rsplit('/').next().unwrap_or(version);
        Err(format!("converting ({version}.{kind}) to ({package}.{own_kind}): unknown conversion"))
    } else {
        let (kind, version) = (Quoted(kind), Quoted(version));
        Err(format!(
            "no kind {kind} is registered for version {version} in scheme \"pkg/api/legacyscheme/scheme.go:30\""
        ))
    }
}

/// Rebuilds a map with `edits`, which are sorted by key: each sets its key, or with `None` removes it.
fn edited<'a>(original: &Value, edits: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Value {
    let mut kept = original.entries().iter().peekable();
    let mut entries = Vec::with_capacity(kept.len() + 2);
    for (key, value) in edits {
        entries.extend(std::iter::from_fn(|| kept.next_if(|entry| entry.0.as_str() < key)).cloned());
        kept.next_if(|entry| entry.0 == key);
        entries.extend(value.map(|value| (key.into(), value)));
    }
    entries.extend(kept.cloned());
    Map::from_entries(&mut entries).into()
}
