//! `--authentication-config`.

use pintle_codec::document::Shape::{self, Bool, List, Record, Text};
use pintle_codec::document::TEXTS;
use pintle_value::Quoted;

use super::JwtAuthenticator;
use crate::ConfigError;
use crate::configuration::parse_configuration;

const MAX_ISSUERS: usize = 64;

const ISSUER: Shape = Record(&[
    ("url", Text),
    ("discoveryURL", Text),
    ("certificateAuthority", Text),
    ("audiences", TEXTS),
    ("audienceMatchPolicy", Text),
    ("egressSelectorType", Text),
]);
const PREFIXED: Shape = Record(&[("claim", Text), ("prefix", Text), ("expression", Text)]);
const MAPPINGS: Shape = Record(&[
    ("username", PREFIXED),
    ("groups", PREFIXED),
    ("uid", Record(&[("claim", Text), ("expression", Text)])),
    ("extra", List(&Record(&[("key", Text), ("valueExpression", Text)]))),
]);
const CLAIM_RULE: Shape = Record(&[("claim", Text), ("requiredValue", Text), ("expression", Text), ("message", Text)]);
const JWT: Shape = Record(&[
    ("issuer", ISSUER),
    ("claimValidationRules", List(&CLAIM_RULE)),
    ("claimMappings", MAPPINGS),
    ("userValidationRules", List(&Record(&[("expression", Text), ("message", Text)]))),
]);
const ANONYMOUS: Shape = Record(&[("enabled", Bool), ("conditions", List(&Record(&[("path", Text)])))]);

#[derive(Default)]
pub struct AuthenticationConfiguration {
    pub jwt: Vec<JwtAuthenticator>,
    /// Whether anonymous callers are let in, and the only paths where they are, if the file says.
    pub anonymous: Option<(bool, Vec<String>)>,
}

impl AuthenticationConfiguration {
    pub fn parse(file: &[u8]) -> Result<AuthenticationConfiguration, ConfigError> {
        let document =
            parse_configuration(file, "AuthenticationConfiguration", &[("jwt", List(&JWT)), ("anonymous", ANONYMOUS)])?;
        let (entries, anonymous) = (document.get("jwt").items(), document.get("anonymous"));
        if entries.len() > MAX_ISSUERS {
            return Err(ConfigError(format!("jwt may have at most {MAX_ISSUERS} items")));
        }
        let mut jwt = Vec::<JwtAuthenticator>::new();
        for (index, entry) in entries.iter().enumerate() {
            let failed = |why: &dyn std::fmt::Display| ConfigError(format!("jwt[{index}]: {why}"));
            let (issuer, algorithms) = (entry.get("issuer"), JwtAuthenticator::ALGORITHMS.map(String::from).into());
            let next = JwtAuthenticator::new(entry, algorithms).map_err(|error| failed(&error))?;
            if !matches!(
                (issuer.get("audienceMatchPolicy").text(), issuer.get("audiences").items()),
                ("MatchAny", _) | ("", [_])
            ) {
                return Err(failed(&"audienceMatchPolicy must be MatchAny, or absent with one audience"));
            } else if jwt.iter().any(|known| known.issuer() == next.issuer()) {
                return Err(failed(&format!("the issuer {} is repeated", Quoted(next.issuer()))));
            }
            jwt.push(next);
        }
        let enabled = anonymous.get("enabled").as_bool() == Some(true);
        let paths: Vec<_> = anonymous.get("conditions").items().iter().map(|it| it.get("path").text().into()).collect();
        if !enabled && !paths.is_empty() {
            return Err(ConfigError("anonymous.conditions need anonymous.enabled".into()));
        }
        Ok(AuthenticationConfiguration { jwt, anonymous: (!anonymous.is_null()).then_some((enabled, paths)) })
    }
}
