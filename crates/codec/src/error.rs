use std::fmt;

use pintle_schema::Type;
use pintle_value::{ApiError, Value};

/// All but the last display as the error of upstream's decoder.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// The input is not in the format at all.
    #[error("{0}")]
    Syntax(String),
    #[error("{0}")]
    Mismatch(Box<Mismatch>),
    /// A quantity, time or the like does not parse.
    #[error("{0}")]
    Invalid(String),
    #[error("the object has more items than could be stored")]
    TooLarge,
}

impl DecodeError {
    /// The answer to a request that cannot be decoded. `explain` words any failure that upstream has too.
    pub fn refusal(self, explain: impl FnOnce(DecodeError) -> ApiError) -> ApiError {
        if matches!(self, DecodeError::TooLarge) { ApiError::too_large(self) } else { explain(self) }
    }
}

/// A value of the wrong JSON type for its field.
#[derive(Debug)]
pub struct Mismatch {
    /// `string`, `object`, `array`, `bool`, `number`, or `number 1.5` where only the value is at fault.
    pub found: String,
    pub expected: Type,
    pub go_type: String,
    /// As Go names it: `Container.spec.containers.args`. Empty at the top of the document.
    pub field: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mismatch { found, go_type, field, .. } = self;
        let target = if field.is_empty() { "value" } else { "struct field " };
        out.write_str(&misfit(found, format_args!("{target}{field} of type {go_type}")))
    }
}

/// What Go's decoder says of a `value` that does not suit `target`, such as `value of type string`.
pub fn cannot_unmarshal(value: &Value, target: &str) -> String {
    let found = match value {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Bool(_) => "bool",
        Value::Str(_) => "string",
        _ => "number",
    };
    misfit(found, target)
}

fn misfit(found: &str, target: impl fmt::Display) -> String {
    format!("json: cannot unmarshal {found} into Go {target}")
}
