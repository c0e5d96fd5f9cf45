//! Who is calling, and what the caller may do.
//!
//! Invariant: only a configured webhook or identity provider is ever waited for. Objects are pushed in (see
//! [`Authorizer`]) or looked up in memory (see [`Objects`]), and the time is an argument. Whatever is in doubt is refused.

mod attributes;
mod authn;
mod authz;
pub mod bootstrap;
mod cache;
mod configuration;
mod der;
mod headers;
mod impersonation;
mod jwt;
mod keys;
mod memo;
mod objects;
pub mod pki;
mod review;
pub mod service_account;
pub mod user;

pub use attributes::{Attributes, Resource, Target};
pub use authn::{
    Authenticated, AuthenticationConfiguration, Authenticator, AuthenticatorOptions, Authorities, FrontProxy,
    JwtAuthenticator, Peer, StaticTokens, TOKEN_PROTOCOL, TokenWebhook, Unauthenticated, requested_subject,
};
pub use authz::{AccessWebhook, Authorizer, Decision, Mode, POD_READS, Referenced, Ruling, Watched, pod_references};
pub use impersonation::{ImpersonationError, impersonate};
pub use objects::{Liveness, ObjectKind, Objects};
pub use user::User;

/// What is wrong with a file or an option. The caller adds which one.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// A list of strings as Go's `%q` prints it.
fn quoted_list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(|item| pintle_value::Quoted(item.as_ref()).to_string()).collect();
    format!("[{}]", items.join(" "))
}
