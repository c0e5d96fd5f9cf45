//! Who is calling.

use std::collections::BTreeMap;

use pintle_api::authentication_v1::UserInfo;
use pintle_api::{Text, Texts};
use pintle_value::{Map, Value, names};

pub const ANONYMOUS: &str = "system:anonymous";
pub const AUTHENTICATED: &str = "system:authenticated";
pub const UNAUTHENTICATED: &str = "system:unauthenticated";
pub const MASTERS: &str = "system:masters";
pub const NODES: &str = "system:nodes";
/// The key in [`User::extra`] that tells one credential of a user from another.
pub(crate) const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

pub(crate) const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";

/// An identity, shared as `Arc<User>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// A user in exactly these groups.
    pub fn new(name: impl Into<String>, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        User { name: name.into(), groups: groups.into_iter().map(Into::into).collect(), ..User::default() }
    }

    pub fn anonymous() -> Self {
        User::new(ANONYMOUS, [UNAUTHENTICATED])
    }

    pub fn for_service_account(namespace: &str, name: &str) -> Self {
        let groups = ["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
        User::new(format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{name}"), groups)
    }

    pub fn info(&self) -> UserInfo {
        UserInfo::build(|info| {
            info.set_username(&self.name);
            info.set_uid(&self.uid);
            info.set_groups(&self.groups);
            info.set_extra(self.extra.iter().map(|(key, values)| (key.as_str(), Texts::from_iter(values))).collect());
        })
    }

    pub(crate) fn extra_map(&self) -> Map {
        self.extra.iter().map(|(key, values)| (key.as_str(), Value::from_iter(values))).collect()
    }

    pub fn in_group(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// The name of the node, if this is a kubelet. It may be empty.
    pub fn node_name(&self) -> Option<&str> {
        self.name.strip_prefix("system:node:").filter(|_| self.in_group(NODES))
    }

    /// The namespace and name of the service account, if this is one.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        split_service_account(&self.name)
    }

    /// Adds `system:authenticated`, unless the user already says on which side it is.
    pub(crate) fn authenticated(mut self) -> Self {
        if self.name != ANONYMOUS && !self.in_group(AUTHENTICATED) && !self.in_group(UNAUTHENTICATED) {
            self.groups.push(AUTHENTICATED.to_owned());
        }
        self
    }
}

impl From<&UserInfo> for User {
    fn from(info: &UserInfo) -> User {
        let strings = |texts: &[Text]| texts.iter().map(Text::to_string).collect();
        let extra = info.extra().iter().map(|(key, values)| (key.to_owned(), strings(values))).collect();
        User { name: info.username().into(), uid: info.uid().into(), groups: strings(info.groups()), extra }
    }
}

pub(crate) fn split_service_account(username: &str) -> Option<(&str, &str)> {
    let (namespace, name) = username.strip_prefix(SERVICE_ACCOUNT_PREFIX)?.split_once(':')?;
    (names::dns_label(namespace).is_empty() && names::dns_subdomain(name).is_empty()).then_some((namespace, name))
}
