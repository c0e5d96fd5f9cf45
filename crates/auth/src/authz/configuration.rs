//! `--authorization-config`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pintle_client::Remote;
use pintle_codec::document::Shape::{self, Bool, List, Record, Text};
use pintle_value::{Value, names, parse_duration};

use super::conditions::Conditions;
use super::{AccessWebhook, Decision, Mode};
use crate::ConfigError;
use crate::configuration::parse_configuration;

const MAX_TIMEOUT: Duration = Duration::from_secs(30);

const WEBHOOK: Shape = Record(&[
    ("authorizedTTL", Text),
    ("unauthorizedTTL", Text),
    ("cacheAuthorizedRequests", Bool),
    ("cacheUnauthorizedRequests", Bool),
    ("timeout", Text),
    ("subjectAccessReviewVersion", Text),
    ("matchConditionSubjectAccessReviewVersion", Text),
    ("failurePolicy", Text),
    ("connectionInfo", Record(&[("type", Text), ("kubeConfigFile", Text)])),
    ("matchConditions", List(&Record(&[("expression", Text)]))),
]);
const AUTHORIZER: Shape = Record(&[("type", Text), ("name", Text), ("webhook", WEBHOOK)]);

impl Mode {
    /// The authorizers of an AuthorizationConfiguration.
    pub fn from_configuration(file: &[u8]) -> Result<Vec<Mode>, ConfigError> {
        let document = parse_configuration(file, "AuthorizationConfiguration", &[("authorizers", List(&AUTHORIZER))])?;
        let entries = document.get("authorizers").items();
        if entries.is_empty() {
            return Err(ConfigError("at least one authorizer must be defined".into()));
        }
        let mode = |(index, entry): (usize, &Value)| {
            let (name, settings) = (entry.get("name"), entry.get("webhook"));
            let is_repeated = entries[..index].iter().any(|other| other.get("name") == name);
            let mode = match entry.get("type").text() {
                _ if is_repeated || !names::dns_subdomain(name.text()).is_empty() => {
                    Err("the name must be a DNS subdomain that no other has".into())
                }
                "Webhook" => webhook(settings).map(|webhook| Mode::Webhook(Arc::new(webhook))),
                _ if !settings.is_null() => Err("webhook can only be specified when type=Webhook".into()),
                other => other.parse().map_err(|ConfigError(why)| why),
            };
            mode.map_err(|why: String| ConfigError(format!("authorizers[{index}]: {why}")))
        };
        entries.iter().enumerate().map(mode).collect()
    }
}

fn webhook(settings: &Value) -> Result<AccessWebhook, String> {
    let one_of = |field: &str, allowed: &[&str]| {
        let given = settings.dig(field.split('.')).text();
        if allowed.contains(&given) { Ok(given) } else { Err(format!("{field} must be {}", allowed.join(" or "))) }
    };
    // Zero counts as absent.
    let duration = |field: &str| {
        let nanos =
            settings.get(field).as_str().map_or(Ok(0), parse_duration).map_err(|why| format!("{field}: {why}"))?;
        let nanos = u64::try_from(nanos).map_err(|_| format!("{field} must not be negative"))?;
        Ok::<_, String>((nanos > 0).then(|| Duration::from_nanos(nanos)))
    };
    let lifetime = |field, switch, usual_seconds| {
        let given = duration(field)?.unwrap_or(Duration::from_secs(usual_seconds));
        Ok::<_, String>(if settings.get(switch).as_bool() == Some(false) { Duration::ZERO } else { given })
    };
    one_of("connectionInfo.type", &["KubeConfigFile"])?;
    let path = Path::new(settings.dig(["connectionInfo", "kubeConfigFile"]).text());
    if !path.is_absolute() {
        return Err("connectionInfo.kubeConfigFile must be an absolute path".into());
    }
    let mut remote = Remote::load(path).map_err(|why| format!("{path:?}: {why}"))?;
    remote.timeout =
        duration("timeout")?.filter(|it| *it <= MAX_TIMEOUT).ok_or("timeout must be given, and at most 30s")?;
    let mut webhook = AccessWebhook::new(
        remote,
        one_of("subjectAccessReviewVersion", &["v1", "v1beta1"])?,
        lifetime("authorizedTTL", "cacheAuthorizedRequests", 300)?,
        lifetime("unauthorizedTTL", "cacheUnauthorizedRequests", 30)?,
    );
    if one_of("failurePolicy", &["NoOpinion", "Deny"])? == "Deny" {
        webhook.on_failure = Decision::Deny;
    }
    if let conditions @ [_, ..] = settings.get("matchConditions").items() {
        one_of("matchConditionSubjectAccessReviewVersion", &["v1"])?;
        webhook.conditions = Conditions::compile(conditions)?;
    }
    Ok(webhook)
}
