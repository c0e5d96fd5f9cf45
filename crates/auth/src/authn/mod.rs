//! Authentication: front proxy, client certificate, bearer token, WebSocket token, anonymous, in that order.
//!
//! The first that names a user wins. If none does and any found fault with a credential, the request is refused
//! instead of being anonymous.

mod bearer;
mod bootstrap_token;
mod certificate;
mod chain;
mod configuration;
mod front_proxy;
mod handshake;
mod name_constraints;
mod oidc;
mod token_file;
mod token_webhook;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;
use http::header::{AUTHORIZATION, HeaderMap, SEC_WEBSOCKET_PROTOCOL};
use parking_lot::RwLock;
use pintle_value::{Time, aggregate};
use rustls::server::danger::ClientCertVerifier;
use smallvec::SmallVec;

pub use self::bearer::TOKEN_PROTOCOL;
pub use self::certificate::{Peer, requested_subject};
pub use self::chain::Authorities;
pub use self::configuration::AuthenticationConfiguration;
pub use self::front_proxy::FrontProxy;
pub use self::oidc::JwtAuthenticator;
pub use self::token_file::StaticTokens;
pub use self::token_webhook::TokenWebhook;
use crate::service_account::Verifier;
use crate::{Objects, User, headers, keys};

const INVALID_TOKEN: &str = "invalid bearer token";
const SPACE_BEFORE_TOKEN: &str =
    "the provided Authorization header contains extra space before the bearer token, and is ignored";

/// The ways to authenticate. The default accepts nobody.
#[derive(Default)]
pub struct AuthenticatorOptions {
    pub anonymous: bool,
    /// The only paths that are open to anonymous callers. Empty opens all.
    pub anonymous_paths: Vec<String>,
    pub client_authorities: Option<Authorities>,
    pub proxy_authorities: Option<Authorities>,
    pub front_proxy: FrontProxy,
    pub static_tokens: StaticTokens,
    pub service_accounts: Option<Verifier>,
    pub bootstrap_tokens: bool,
    pub jwt: Vec<JwtAuthenticator>,
    pub token_webhook: Option<TokenWebhook>,
    /// `--api-audiences`, which upstream defaults to the service account issuers.
    pub audiences: Vec<String>,
}

#[derive(Debug)]
pub struct Authenticated {
    pub user: Arc<User>,
    /// For a `Warning` header.
    pub warning: Option<&'static str>,
    /// For the audit log.
    pub annotations: Vec<(&'static str, String)>,
}

impl From<Arc<User>> for Authenticated {
    fn from(user: Arc<User>) -> Self {
        Authenticated { user, warning: None, annotations: Vec::new() }
    }
}

/// Why a caller was refused. The text holds no secret. It is for the log and for a TokenReview; a 401 gives no reason.
#[derive(Debug, Default, thiserror::Error)]
#[error("{}", if .0.is_empty() { "no credentials were given".into() } else { aggregate(.0) })]
pub struct Unauthenticated(SmallVec<[Cow<'static, str>; 2]>);

impl Unauthenticated {
    /// Notes a fault, and lets the next way have its turn.
    fn note<T>(&mut self, outcome: Result<T, impl Into<Cow<'static, str>>>) -> Option<T> {
        outcome.map_err(|fault| self.0.push(fault.into())).ok()
    }
}

/// One token on its way through the authenticators.
#[derive(Clone, Copy)]
pub(crate) struct TokenCheck<'a> {
    pub token: &'a [u8],
    pub fingerprint: keys::Fingerprint,
    /// The token must be meant for one of these.
    pub wanted_audiences: &'a [String],
    /// What a token that names no audience is meant for.
    pub own_audiences: &'a [String],
    pub objects: &'a dyn Objects,
    pub now: Time,
}

impl TokenCheck<'_> {
    pub fn wants_any(&self, audiences: &[String]) -> bool {
        self.wanted_audiences.is_empty() || self.matching(audiences).next().is_some()
    }

    /// Those of a token's audiences that are wanted.
    pub fn matching<'a>(&'a self, audiences: &'a [String]) -> impl Iterator<Item = &'a String> {
        // In a review both lists come from the client. In a request the wanted ones are few, and no set is built.
        let wanted = self.wanted_audiences;
        let many = (wanted.len() > 16).then(|| BTreeSet::from_iter(wanted));
        audiences
            .iter()
            .filter(move |own| many.as_ref().map_or_else(|| wanted.contains(own), |many| many.contains(own)))
    }
}

/// A token's user, and its audiences if it names any.
pub(crate) type Accepted = (Authenticated, Option<Arc<[String]>>);

pub struct Authenticator {
    anonymous: Option<Arc<User>>,
    anonymous_paths: Vec<String>,
    /// The authorities of users, and those of front proxies.
    bundles: RwLock<[Option<Authorities>; 2]>,
    /// Changes after the bundles have, and is never the same for two authenticators.
    edition: AtomicU64,
    front_proxy: FrontProxy,
    static_tokens: StaticTokens,
    service_accounts: Option<Verifier>,
    bootstrap_tokens: bool,
    jwt: ArcSwap<Vec<JwtAuthenticator>>,
    token_webhook: Option<TokenWebhook>,
    audiences: Vec<String>,
}

fn next_edition() -> u64 {
    static EDITIONS: AtomicU64 = AtomicU64::new(0);
    EDITIONS.fetch_add(1, Ordering::Relaxed)
}

impl Authenticator {
    pub fn new(options: AuthenticatorOptions) -> Self {
        Authenticator {
            anonymous: options.anonymous.then(|| Arc::new(User::anonymous())),
            anonymous_paths: options.anonymous_paths,
            bundles: RwLock::new([options.client_authorities, options.proxy_authorities]),
            edition: next_edition().into(),
            front_proxy: options.front_proxy.normalized(),
            static_tokens: options.static_tokens,
            service_accounts: options.service_accounts,
            bootstrap_tokens: options.bootstrap_tokens,
            jwt: ArcSwap::from_pointee(options.jwt),
            token_webhook: options.token_webhook,
            audiences: options.audiences,
        }
    }

    /// Connections that are already open are judged afresh at their next request.
    pub fn replace_authorities(&self, of_clients: Option<Authorities>, of_proxies: Option<Authorities>) {
        *self.bundles.write() = [of_clients, of_proxies];
        self.edition.store(next_edition(), Ordering::Release);
    }

    pub fn replace_jwt(&self, authenticators: Vec<JwtAuthenticator>) {
        self.jwt.store(Arc::new(authenticators));
    }

    /// For the TLS configuration. It proves only that the client holds its certificate's key; put the chain in a
    /// [`Peer`] to have it judged.
    pub fn client_cert_verifier(&self) -> Arc<dyn ClientCertVerifier> {
        let authority_names =
            self.bundles.read().iter().flatten().flat_map(Authorities::subjects).map(Into::into).collect();
        Arc::new(handshake::AnyChain { authority_names })
    }

    /// Names the caller, and removes credentials and front-proxy headers so that no back end receives them.
    pub async fn authenticate(
        &self,
        peer: &Peer,
        path: &str,
        headers: &mut HeaderMap,
        objects: &dyn Objects,
        now: Time,
    ) -> Result<Authenticated, Unauthenticated> {
        let mut faults = Unauthenticated::default();
        let mut warning = None;
        let mut caller = self.by_certificate(peer, headers, now, &mut faults).map(Authenticated::from);
        if caller.is_none() {
            match headers.get(AUTHORIZATION).and_then(|value| bearer::in_authorization(value.as_bytes())) {
                Some([]) => warning = Some(SPACE_BEFORE_TOKEN),
                Some(token) => {
                    caller = self.by_token(self.check(token, &[], objects, now), &mut faults).await.map(|it| it.0)
                }
                None => {}
            }
        }
        if caller.is_none()
            && let Some(Some(offered)) = faults.note(bearer::in_websocket_protocol(headers))
            && let Some((named, _)) = self.by_token(self.check(&offered.token, &[], objects, now), &mut faults).await
        {
            headers.insert(SEC_WEBSOCKET_PROTOCOL, offered.other_protocols);
            caller = Some(named);
        }
        let is_open = self.anonymous_paths.is_empty() || self.anonymous_paths.iter().any(|open| open == path);
        let anonymous = || self.anonymous.clone().filter(|_| is_open && faults.0.is_empty()).map(Authenticated::from);
        let mut caller = caller.or_else(anonymous).ok_or(faults)?;
        caller.warning = caller.warning.or(warning);
        headers.remove(AUTHORIZATION);
        headers::remove_where(headers, |name| {
            front_proxy::is_standard_header(name.as_str()) || self.front_proxy.reads(name.as_str())
        });
        Ok(caller)
    }

    /// Answers a TokenReview with the user and those of `audiences` that the token is meant for. No audiences mean
    /// the server's own.
    pub async fn review_token(
        &self,
        token: &str,
        audiences: &[String],
        objects: &dyn Objects,
        now: Time,
    ) -> Result<(Authenticated, Vec<String>), Unauthenticated> {
        let check = self.check(bearer::first_word(token.trim_end().as_bytes()), audiences, objects, now);
        let mut faults = Unauthenticated::default();
        let (caller, named) = self.by_token(check, &mut faults).await.ok_or(faults)?;
        Ok((caller, check.matching(named.as_deref().unwrap_or(&self.audiences)).cloned().collect()))
    }

    fn by_certificate(
        &self,
        peer: &Peer,
        headers: &HeaderMap,
        now: Time,
        faults: &mut Unauthenticated,
    ) -> Option<Arc<User>> {
        let verdict = peer.verdict(self)?;
        if let Some(standing) = &verdict.as_proxy
            && faults.note(standing.at(now.seconds())).is_some()
            && let Some(user) = self.front_proxy.user(headers)
        {
            return Some(Arc::new(user));
        }
        faults.note(verdict.as_user.as_ref()?.at(now.seconds()))?.clone()
    }

    fn check<'a>(
        &'a self,
        token: &'a [u8],
        audiences: &'a [String],
        objects: &'a dyn Objects,
        now: Time,
    ) -> TokenCheck<'a> {
        let own_audiences = self.audiences.as_slice();
        let wanted_audiences = if audiences.is_empty() { own_audiences } else { audiences };
        TokenCheck { token, fingerprint: keys::fingerprint(token), wanted_audiences, own_audiences, objects, now }
    }

    async fn by_token(&self, check: TokenCheck<'_>, faults: &mut Unauthenticated) -> Option<Accepted> {
        // Static, bootstrap and ID tokens name none of the API's audiences, so they are good for this server only.
        let for_us = check.wants_any(&self.audiences);
        if for_us && let Some(user) = self.static_tokens.get(&check.fingerprint) {
            return Some((user.clone().into(), None));
        }
        let mut own_faults = Unauthenticated::default();
        let verified = self.service_accounts.as_ref().and_then(|verifier| verifier.verify(&check));
        if let Some(accepted) = verified.and_then(|outcome| own_faults.note(outcome)) {
            return Some(accepted);
        }
        if for_us
            && self.bootstrap_tokens
            && let Some(user) = bootstrap_token::user(&check)
        {
            return Some((Arc::new(user).into(), None));
        }
        // Boxed, so that the state of a call is no part of every request's future.
        if let Some(accepted) = Box::pin(self.by_others(&check, for_us, &mut own_faults)).await {
            return Some(accepted);
        }
        faults.0.push(INVALID_TOKEN.into());
        faults.0.extend(own_faults.0);
        None
    }

    /// Identity providers, and then the webhook.
    async fn by_others(&self, check: &TokenCheck<'_>, for_us: bool, faults: &mut Unauthenticated) -> Option<Accepted> {
        let providers = self.jwt.load_full();
        if for_us
            && !providers.is_empty()
            && let Some(user) = JwtAuthenticator::verify(&providers, check).await.and_then(|it| faults.note(it))
        {
            return Some((user.into(), None));
        }
        faults.note(self.token_webhook.as_ref()?.verify(check).await?)
    }
}
