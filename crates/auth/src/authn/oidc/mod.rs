//! ID tokens from OpenID Connect providers.

mod mapping;
mod provider;

use std::sync::Arc;
use std::time::Duration;

use http::Request;
use http::header::AUTHORIZATION;
use pintle_client::{Client, Config, Network, Trust, full};
use pintle_value::{Precision, Quoted, Time, Value};

use self::mapping::Mapping;
use self::provider::{MAX_DOCUMENT_BYTES, Provider, TIMEOUT};
use super::TokenCheck;
use crate::jwt::{self, Jwt};
use crate::memo::Memo;
use crate::{ConfigError, User, quoted_list};

/// How long a good token is taken on trust, unless it expires first.
const TRUSTED_FOR: Duration = Duration::from_secs(10);
const LEEWAY_SECONDS: i64 = 60;

pub struct JwtAuthenticator {
    provider: Provider,
    audiences: Vec<String>,
    algorithms: Vec<String>,
    mapping: Mapping,
    verified: Memo<Result<Arc<User>, String>>,
}

impl JwtAuthenticator {
    pub(super) const ALGORITHMS: [&str; 9] =
        ["ES256", "ES384", "ES512", "PS256", "PS384", "PS512", "RS256", "RS384", "RS512"];

    /// `entry` is an item of an AuthenticationConfiguration's `jwt`.
    pub fn new(entry: &Value, algorithms: Vec<String>) -> Result<JwtAuthenticator, ConfigError> {
        if let Some(unknown) = algorithms.iter().find(|name| jwt::scheme(name).is_none()) {
            return Err(ConfigError(format!("unsupported signing alg: {}", Quoted(unknown))));
        }
        let issuer = entry.get("issuer");
        let (url, discovery_url) = (issuer.get("url").text(), issuer.get("discoveryURL").text());
        for given in [url].into_iter().chain(Some(discovery_url).filter(|url| !url.is_empty())) {
            let host = given.strip_prefix("https://").and_then(|rest| rest.split('/').next()).unwrap_or_default();
            if host.is_empty() || host.contains('@') || given.contains(['?', '#']) {
                return Err(ConfigError(format!(
                    "{} must be an https URL with no user, query or fragment",
                    Quoted(given)
                )));
            }
        }
        let audiences: Vec<_> = issuer.get("audiences").items().iter().map(|it| it.text().to_owned()).collect();
        if audiences.is_empty() || audiences.iter().any(String::is_empty) {
            return Err(ConfigError("the issuer needs audiences, and none of them empty".into()));
        }
        let trust = Trust::of_bundle(issuer.get("certificateAuthority").text().as_bytes());
        let network = match issuer.get("egressSelectorType").text() {
            "" => Network::Direct,
            "controlplane" => Network::ControlPlane,
            "cluster" => Network::Cluster,
            _ => return Err(ConfigError("egressSelectorType must be controlplane or cluster".into())),
        };
        let client = trust.and_then(|trust| Client::new(&Config { trust, network, ..Config::default() }));
        Ok(JwtAuthenticator {
            provider: Provider::new(url, discovery_url, client.map_err(|error| ConfigError(error.to_string()))?),
            audiences,
            algorithms,
            mapping: Mapping::new(entry).map_err(ConfigError)?,
            verified: Memo::default(),
        })
    }

    pub fn issuer(&self) -> &str {
        &self.provider.issuer
    }

    /// Nothing, if the token is not a JWT from one of the issuers.
    pub(super) async fn verify(all: &[JwtAuthenticator], check: &TokenCheck<'_>) -> Option<Result<Arc<User>, String>> {
        let token = Jwt::parse(check.token)?;
        let claims = claims_of(&token)?;
        let own = all.iter().find(|own| own.issuer() == claims.get("iss").text())?;
        let judge = || async {
            let user = own.judge(&token, claims.clone(), check.now).await.map_err(|why| format!("oidc: {why}"));
            let left = seconds(claims.get("exp")).unwrap_or_default().saturating_sub(check.now.seconds() + 1);
            let lifetime = Duration::from_secs(left.try_into().ok().filter(|_| user.is_ok()).unwrap_or_default());
            (user.map(Arc::new), lifetime.min(TRUSTED_FOR))
        };
        Some(own.verified.get(check.fingerprint, judge).await)
    }

    async fn judge(&self, token: &Jwt<'_>, mut claims: Value, now: Time) -> Result<User, String> {
        self.check(&self.provider, token, &claims, now).await.map_err(|why| format!("verify token: {why}"))?;
        if let Some(name) = self.mapping.groups_claim().filter(|name| claims.get(name).is_null()) {
            let fetched = self.distributed(&claims, name, now).await;
            if let Some(value) = fetched.map_err(|why| format!("could not expand distributed claims: {why}"))? {
                claims.insert(name, value);
            }
        }
        self.mapping.user(&claims).map(User::authenticated)
    }

    async fn check(&self, provider: &Provider, token: &Jwt<'_>, claims: &Value, now: Time) -> Result<(), String> {
        let audiences = mapping::strings(claims.get("aud")).unwrap_or_default();
        if !audiences.iter().any(|audience| self.audiences.contains(audience)) {
            let got = quoted_list(&audiences);
            return Err(match &self.audiences[..] {
                [only] => format!("oidc: expected audience {} got {got}", Quoted(only)),
                several => format!("oidc: expected audience in {} got {got}", quoted_list(several)),
            });
        }
        let expiry = seconds(claims.get("exp")).unwrap_or(Time::ZERO.seconds());
        if expiry <= now.seconds() {
            let shown = Time::new(expiry, 0).unwrap_or(Time::ZERO).format(Precision::Seconds).replace('T', " ");
            return Err(format!("oidc: token is expired (Token Expiry: {})", shown.replace('Z', " +0000 UTC")));
        }
        let start = claims.get("nbf");
        if !start.is_null() && seconds(start).is_none_or(|start| start > now.seconds() + LEEWAY_SECONDS) {
            return Err("oidc: current time before the nbf (not before) time".into());
        }
        if !self.algorithms.iter().any(|allowed| allowed == token.algorithm()) {
            let (expected, got) = (quoted_list(&self.algorithms), Quoted(token.algorithm()));
            return Err(format!("oidc: id token signed with unsupported algorithm, expected {expected} got {got}"));
        }
        provider.check_signature(token).await.map_err(|why| format!("failed to verify signature: {why}"))
    }

    /// A claim that a verified token says to fetch, as another signed token, from elsewhere.
    async fn distributed(&self, claims: &Value, name: &str, now: Time) -> Result<Option<Value>, String> {
        let Some(source_name) = claims.dig(["_claim_names", name]).as_str() else { return Ok(None) };
        let source = claims.dig(["_claim_sources", source_name]);
        let mut request = match source.get("endpoint").text() {
            _ if source.is_null() => return Err(format!("the source {} is missing", Quoted(source_name))),
            "" => return Ok(None),
            url => Request::get(url),
        };
        if let Some(access_token) = source.get("access_token").as_str().filter(|token| !token.is_empty()) {
            request = request.header(AUTHORIZATION, format!("Bearer {access_token}"));
        }
        let (client, request) = (&self.provider.client, request.body(full("")).map_err(|error| error.to_string())?);
        let response = client.fetch(request, TIMEOUT, MAX_DOCUMENT_BYTES).await.map_err(|error| error.to_string())?;
        let token = Jwt::parse(response.body().trim_ascii()).filter(|_| response.status().is_success());
        let token = token.ok_or_else(|| format!("the source answered {} and no JWT", response.status()))?;
        let fetched = claims_of(&token).unwrap_or_default();
        let other = Provider::new(fetched.get("iss").text(), "", client.clone());
        self.check(if other.issuer == self.issuer() { &self.provider } else { &other }, &token, &fetched, now).await?;
        match fetched.get(name) {
            Value::Null => Err(format!("the source's JWT has no claim {}", Quoted(name))),
            value => Ok(Some(value.clone())),
        }
    }
}

fn claims_of(token: &Jwt) -> Option<Value> {
    pintle_codec::json::parse(&token.payload).ok().map(|parsed| parsed.value)
}

/// Some providers write times with fractions, or in quotes.
fn seconds(claim: &Value) -> Option<i64> {
    match claim {
        Value::Int(seconds) => Some(*seconds),
        Value::Float(seconds) => Some(*seconds as i64),
        other => other.as_str()?.parse().ok(),
    }
}
