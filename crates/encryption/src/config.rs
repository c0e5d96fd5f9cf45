//! The EncryptionConfiguration.

use std::collections::HashSet;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use pintle_codec::document::{self, Shape, TEXTS};
use pintle_value::Value;

use crate::keys::Key;
use crate::kms::Kms;
use crate::{Provider, Result, Rules};

const KEYS: Shape =
    Shape::Record(&[("keys", Shape::List(&Shape::Record(&[("name", Shape::Text), ("secret", Shape::Text)])))]);
const KMS: Shape = Shape::Record(&[
    ("apiVersion", Shape::Text),
    ("name", Shape::Text),
    ("endpoint", Shape::Text),
    ("timeout", Shape::Text),
    ("cachesize", Shape::Int),
]);
const PROVIDER: Shape = Shape::Record(&[
    ("aescbc", KEYS),
    ("aesgcm", KEYS),
    ("secretbox", KEYS),
    ("identity", Shape::Record(&[])),
    ("kms", KMS),
]);
const RULE: Shape = Shape::Record(&[("resources", TEXTS), ("providers", Shape::List(&PROVIDER))]);

const KMS_TIMEOUT: Duration = Duration::from_secs(3);

/// KMS plugins get `patience` to come up.
pub fn parse(file: &[u8], patience: Duration) -> Result<Rules> {
    let file = document::parse(file)?;
    let types = [("apiserver.config.k8s.io/v1", "EncryptionConfiguration"), ("v1", "EncryptionConfig")];
    document::check_document(&file, &types, &[("resources", Shape::List(&RULE))])?;
    let (mut rules, mut plugins) = (Rules::new(), HashSet::new());
    for (at, rule) in required(&file, "resources")?.items().iter().enumerate() {
        let mut add = || {
            let mut providers = Vec::new();
            for (at, provider) in required(rule, "providers")?.items().iter().enumerate() {
                providers.extend(
                    provide(provider, &mut plugins, patience).map_err(|why| format!("providers[{at}]: {why}"))?,
                );
            }
            for name in required(rule, "resources")?.items() {
                let pattern = pattern(name.text(), &rules).map_err(|why| format!("{name} {why}"))?;
                rules.entry(pattern).or_default().extend(providers.iter().cloned());
            }
            Ok(())
        };
        add().map_err(|why: String| format!("resources[{at}]: {why}"))?;
    }
    Ok(rules)
}

fn required<'a>(holder: &'a Value, name: &str) -> Result<&'a Value> {
    Some(holder.get(name)).filter(|value| !value.is_empty()).ok_or_else(|| format!("{name} is required"))
}

/// Refuses a name that would leave in the clear what it seems to cover.
fn pattern(name: &str, earlier: &Rules) -> std::result::Result<(String, String), &'static str> {
    let (resource, group) = name.split_once('.').unwrap_or((name, ""));
    let is_covered = |group: &str| earlier.contains_key(&(group.into(), "*".into()));
    match (resource, group) {
        _ if resource.is_empty() || name.contains(|it: char| it.is_uppercase() || it.is_whitespace() || it == '/') => {
            Err("must be a resource's plural in lower case, with its group after a dot")
        }
        _ if name == "*" => Err("must be \"*.\" for the core group, or \"*.*\" for all groups"),
        (_, "events.k8s.io") => Err("is stored as \"events\", which must be named instead"),
        (_, "extensions") => Err("is in a group that no longer exists"),
        ("apiserveripinfo" | "serviceipallocations" | "servicenodeportallocations", "") => Err("cannot be encrypted"),
        (_, "*") if resource != "*" => Err("cannot be named in all groups at once"),
        _ if (is_covered("*") && group != "*") || (is_covered(group) && resource != "*") => {
            Err("is hidden by a wildcard before it")
        }
        _ => Ok((group.into(), resource.into())),
    }
}

fn provide(provider: &Value, plugins: &mut HashSet<String>, patience: Duration) -> Result<Vec<Provider>> {
    let given: Vec<_> = provider.entries().iter().filter(|(_, settings)| !settings.is_null()).collect();
    let [(kind, settings)] = given[..] else {
        return Err("must have just one of aescbc, aesgcm, secretbox, kms and `identity: {}`".into());
    };
    let make = match kind.as_str() {
        "identity" => return Ok(vec![Provider::Identity]),
        "kms" => return Ok(vec![plugin(settings, plugins, patience)?]),
        "aescbc" => Key::cbc,
        "aesgcm" => Key::gcm,
        _ => Key::secretbox,
    };
    let local = |key: &Value| {
        let name = required(key, "name")?.text();
        let secret = BASE64_STANDARD.decode(required(key, "secret")?.text().replace(['\r', '\n'], ""));
        let secret = secret.map_err(|_| format!("the secret of {name:?} is not base64"))?;
        let key = make(&secret).map_err(|why| format!("the secret of {name:?} {why}"))?.into();
        // A name can be given to another secret, which is a rotation too.
        let prefix = format!("k8s:enc:{kind}:v1:{name}:");
        let mark = BASE64_STANDARD.encode(&digest(&SHA256, &[prefix.as_bytes(), &secret].concat()).as_ref()[..9]);
        Ok(Provider::Local { prefix, mark, key })
    };
    required(settings, "keys")?.items().iter().map(local).collect()
}

fn plugin(settings: &Value, names: &mut HashSet<String>, patience: Duration) -> Result<Provider> {
    if settings.get("apiVersion").text() != "v2" {
        return Err(
            "only KMS v2 is implemented; set apiVersion, after moving what KMS v1 encrypted with upstream".into()
        );
    }
    let name = required(settings, "name")?.text();
    if name.contains(':') || !names.insert(name.into()) {
        return Err(format!("the name {name:?} must be unique, and have no ':'"));
    }
    if !settings.get("cachesize").is_null() {
        return Err("cachesize is not for KMS v2".into());
    }
    let socket =
        required(settings, "endpoint")?.text().strip_prefix("unix://").ok_or("endpoint must start with unix://")?;
    let timeout = match settings.get("timeout").as_str().map(pintle_value::parse_duration).transpose()? {
        None => KMS_TIMEOUT,
        Some(nanos @ 1..) => Duration::from_nanos(nanos.unsigned_abs()),
        Some(_) => return Err("timeout must be positive".into()),
    };
    Kms::start(name, socket, timeout, patience)
        .map(Provider::Kms)
        .map_err(|why| format!("the KMS plugin {name:?}: {why}"))
}
