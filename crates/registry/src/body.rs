//! The body of a request, and its decoding into the kind that the path expects.

use std::fmt::Display;

use pintle_codec::{DecodeError, Decoded, Format, TypeMeta};
use pintle_schema::Kind;
use pintle_value::{ApiError, Quoted, Value};

use crate::handle::label;
use crate::options::FieldValidation;
use crate::{Call, Result};

#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub format: Format,
    pub bytes: &'a [u8],
}

impl Body<'_> {
    /// The tree has no defaults yet.
    pub(crate) fn decode(&self, call: &Call, validation: FieldValidation) -> Result<Value> {
        let facet = call.facet()?;
        let kind = facet.kind;
        let mut decoded = if kind.root.is_open() { self.decode_custom(kind)? } else { self.decode_built_in(kind)? };
        let refuse = |why| cannot_handle(kind.name, kind.api_version, kind, why);
        facet.prune(call.handle, &mut decoded).map_err(refuse)?;
        if validation == FieldValidation::Strict && !decoded.oddities.is_empty() {
            return Err(refuse(format!("strict decoding error: {}", decoded.oddities.join(", "))));
        }
        validation.warn(decoded.oddities, call.warnings);
        Ok(decoded.value)
    }

    /// A body with too much in it is refused at once. Any other failure waits until the body has said what it is.
    fn read(&self, kind: &Kind) -> Result<std::result::Result<Decoded, DecodeError>> {
        match self.format.decode(kind.root, self.bytes) {
            Err(error @ DecodeError::TooLarge) => Err(ApiError::too_large(error)),
            decoded => Ok(decoded),
        }
    }

    /// It must say what it is. The wrong kind is left for validation to refuse.
    fn decode_custom(&self, expected: &'static Kind) -> Result<Decoded> {
        let decoded = self.read(expected)?;
        let said = |field| decoded.as_ref().map_or("", |decoded| decoded.value.get(field).text());
        if (said("apiVersion"), said("kind")) != (expected.api_version, expected.name) {
            let TypeMeta { api_version, kind } = self.type_meta(expected)?;
            let missing = |field| format!("Object '{field}' is missing in '{}'", String::from_utf8_lossy(self.bytes));
            if kind.is_empty() {
                return Err(self.unrecognized(expected, missing("Kind")));
            }
            if api_version != expected.api_version {
                return Err(wrong_version(api_version.trim_start_matches('/'), expected));
            }
        }
        decoded.map_err(|error| cannot_handle(expected.name, expected.api_version, expected, error))
    }

    fn decode_built_in(&self, kind: &'static Kind) -> Result<Decoded> {
        let decoded = self.read(kind)?;
        let says = |value: &Value, field, expected| matches!(value.get(field).text(), text if text.is_empty() || text == expected);
        let plainly_right = decoded.as_ref().is_ok_and(|decoded| {
            decoded.oddities.is_empty()
                && says(&decoded.value, "kind", kind.name)
                && says(&decoded.value, "apiVersion", kind.api_version)
        });
        if !plainly_right {
            self.check_type_meta(kind)?;
        }
        let mut decoded = decoded.map_err(|error| cannot_handle(kind.name, kind.api_version, kind, error))?;
        label(&mut decoded.value, kind);
        Ok(decoded)
    }

    fn type_meta(&self, expected: &Kind) -> Result<TypeMeta> {
        let said = self.format.type_meta(self.bytes).map_err(|error| match (self.format, error) {
            (Format::Json, DecodeError::Syntax(why)) => {
                self.unrecognized(expected, format_args!("couldn't get version/kind; json parse error: {why}"))
            }
            (_, error) => self.unrecognized(expected, error),
        })?;
        if said.api_version.matches('/').count() > 1 {
            return Err(
                self.unrecognized(expected, format_args!("unexpected GroupVersion string: {}", said.api_version))
            );
        }
        Ok(said)
    }

    /// Upstream first finds out what the body says that it is, and takes the path's word for what is left unsaid.
    fn check_type_meta(&self, expected: &'static Kind) -> Result<()> {
        let said = self.type_meta(expected)?;
        let name = if said.kind.is_empty() { expected.name } else { &said.kind };
        let api_version = match said.api_version.as_str() {
            "" | "/" => expected.api_version,
            text if expected.api_version.starts_with(text) && text.ends_with('/') => expected.api_version,
            text if text.ends_with('/') => {
                let why = format!("Object 'apiVersion' is missing in '{}'", String::from_utf8_lossy(self.bytes));
                return Err(cannot_handle(name, text, expected, why));
            }
            text => text.trim_start_matches('/'),
        };
        // Old clients still drain nodes with this version, which has the same fields.
        let is_old_eviction = (api_version, name) == ("policy/v1beta1", "Eviction");
        if name == expected.name && (api_version == expected.api_version || is_old_eviction) {
            return Ok(());
        }
        let ((group, version), (own_group, _)) = (split(api_version), split(expected.api_version));
        let is_known = pintle_schema::kind(api_version, name).is_some();
        Err(
            if name == expected.name && group == own_group && pintle_schema::KNOWN_API_VERSIONS.contains(&api_version) {
                wrong_version(api_version, expected)
            } else if is_known && scheme(group) == scheme(own_group) {
                let package = expected.root.module.split('_').next().unwrap_or_default();
                let why = format!("converting ({version}.{name}) to ({package}.{}): unknown conversion", expected.name);
                cannot_handle(name, api_version, expected, why)
            } else {
                let (quoted, scheme) = (Quoted(api_version), scheme(own_group));
                let why = format!("no kind {} is registered for version {quoted} in scheme \"{scheme}\"", Quoted(name));
                cannot_handle(name, api_version, expected, why)
            },
        )
    }

    fn unrecognized(&self, expected: &Kind, why: impl Display) -> ApiError {
        const SHOWN: usize = 30;
        let start = &self.bytes[..self.bytes.len().min(SHOWN)];
        let mut summary = match start {
            [] => "<empty>".to_owned(),
            [b'{', ..] => String::from_utf8_lossy(start).into_owned(),
            _ => data_encoding::HEXLOWER.encode(start),
        };
        summary.push_str(if self.bytes.len() > SHOWN { " ..." } else { "" });
        ApiError::bad_request(format_args!(
            "the object provided is unrecognized (must be of type {}): {why} ({summary})",
            expected.name
        ))
    }
}

fn wrong_version(said: &str, expected: &Kind) -> ApiError {
    ApiError::bad_request(format_args!(
        "the API version in the data ({said}) does not match the expected API version ({})",
        expected.api_version
    ))
}

fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Upstream is three servers in one, and its message says which of them did not know a kind.
fn scheme(group: &str) -> &'static str {
    match group {
        "apiextensions.k8s.io" => "pkg/apiserver/apiserver.go:55",
        "apiregistration.k8s.io" => "pkg/apiserver/scheme/scheme.go:28",
        _ => "pkg/api/legacyscheme/scheme.go:30",
    }
}

fn cannot_handle(name: &str, api_version: &str, expected: &Kind, why: impl Display) -> ApiError {
    let version = Quoted(split(api_version).1);
    ApiError::bad_request(format_args!("{name} in version {version} cannot be handled as a {}: {why}", expected.name))
}
