//! What the files of `--authentication-config` and `--authorization-config` share.

use pintle_codec::document::{Shape, check_document, parse};
use pintle_value::Value;

use crate::ConfigError;

/// A document of this kind, in any version of `apiserver.config.k8s.io`.
pub(crate) fn parse_configuration(
    file: &[u8],
    kind: &str,
    fields: &'static [(&'static str, Shape)],
) -> Result<Value, ConfigError> {
    let versions =
        ["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];
    let document = parse(file).map_err(ConfigError)?;
    check_document(&document, &versions.map(|version| (version, kind)), fields).map_err(ConfigError)?;
    Ok(document)
}
