//! The body of an apply request.

use pintle_codec::{Decoded, cannot_unmarshal, yaml};
use pintle_schema::Kind;
use pintle_value::{ApiError, Map, Value};

use super::entries;

/// The fields that a manager wants an object to have, as the client wrote them.
#[derive(Debug)]
pub struct ApplyConfig {
    pub value: Value,
    /// A warning for each key that the body repeats.
    pub oddities: Vec<String>,
}

impl ApplyConfig {
    pub fn parse(body: &[u8]) -> Result<ApplyConfig, ApiError> {
        let refuse = |why: String| ApiError::bad_request(format_args!("error decoding YAML: {why}"));
        let Decoded { value, oddities } =
            yaml::parse(body).map_err(|error| refuse(format!("error converting YAML to JSON: {error}")))?;
        let oddities = oddities.iter().flat_map(|oddity| oddity.split("\n  ").skip(1)).map(str::to_owned).collect();
        match value {
            Value::Map(_) => Ok(ApplyConfig { value, oddities }),
            Value::Null => Ok(ApplyConfig { value: Map::new().into(), oddities }),
            other => {
                let why = cannot_unmarshal(&other, "value of type map[string]interface {}");
                Err(refuse(format!("error unmarshaling JSON: while decoding JSON: {why}")))
            }
        }
    }

    /// The answer under `fieldValidation=Strict`, if there are oddities.
    pub fn strict_error(&self) -> ApiError {
        let lines = self.oddities.join("\n  ");
        ApiError::bad_request(format_args!(
            "error strict decoding YAML: error converting YAML to JSON: yaml: unmarshal errors:\n  {lines}"
        ))
    }

    pub(super) fn check_type(&self, kind: &Kind) -> Result<(), ApiError> {
        let (api_version, name) = (self.value.get("apiVersion").text(), self.value.get("kind").text());
        if (api_version, name) != (kind.api_version, kind.name) {
            return Err(ApiError::bad_request(format_args!("invalid object type: {}", self.type_name())));
        }
        if matches!(entries::list_of(&self.value), Value::List(_)) {
            return Err(ApiError::bad_request("metadata.managedFields must be nil"));
        }
        Ok(())
    }

    /// `apps/v1, Kind=Deployment`.
    pub(super) fn type_name(&self) -> String {
        let api_version = self.value.get("apiVersion").text();
        let kind = self.value.get("kind").text();
        match api_version.matches('/').count() {
            0 => format!("/{api_version}, Kind={kind}"),
            1 => format!("{api_version}, Kind={kind}"),
            _ => "/, Kind=".to_owned(),
        }
    }

    /// `default/web; apps/v1, Kind=Deployment`.
    pub(super) fn describe(&self) -> String {
        let [namespace, name] = ["namespace", "name"].map(|key| self.value.dig(["metadata", key]).text());
        format!("{namespace}/{name}; {}", self.type_name())
    }
}
