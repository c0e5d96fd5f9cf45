//! Kubeconfig files, as webhooks use them.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use pintle_value::{Quoted, Value};

use crate::credentials::read;
use crate::{Authorization, Config, Credentials, Error, Identity, Network, Result, Trust};

const UNSUPPORTED: [&str; 7] = ["exec", "auth-provider", "proxy-url", "as", "as-uid", "as-groups", "as-user-extra"];

pub struct Kubeconfig {
    document: Value,
    /// Where relative paths start.
    directory: PathBuf,
}

impl Kubeconfig {
    pub fn load(path: &Path) -> Result<Kubeconfig> {
        Kubeconfig::load_checking(path, |_, _, _| true)
    }

    /// For a person's own file, whose other contexts may ask for anything.
    pub fn load_for_current(path: &Path) -> Result<Kubeconfig> {
        Kubeconfig::load_checking(path, |all, kind, entry| std::ptr::eq(all.chosen(kind), entry))
    }

    fn load_checking(path: &Path, is_used: fn(&Kubeconfig, &str, &Value) -> bool) -> Result<Kubeconfig> {
        let document = pintle_codec::yaml::parse(&read(path)?).map_err(Error::new)?.value;
        let all = Kubeconfig { document, directory: path.parent().unwrap_or(path).into() };
        for (list, key) in [("users", "user"), ("clusters", "cluster")] {
            for entry in all.document.get(list).items().iter().filter(|entry| is_used(&all, key, entry.get(key))) {
                if let Some(field) = UNSUPPORTED.iter().find(|field| !entry.get(key).get(field).is_empty()) {
                    let name = Quoted(entry.get("name").text());
                    return Err(Error::new(format_args!("{key} {name}: {field} is not implemented")));
                }
            }
        }
        Ok(all)
    }

    /// Those of the current context in PEM, each with the name of its field.
    pub fn certificates(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let fields = [("cluster", "certificate-authority"), ("user", "client-certificate")].into_iter();
        fields.map(|(kind, field)| Ok((field, self.content(self.chosen(kind), field)?.unwrap_or_default()))).collect()
    }

    /// The URL of the current context's server, and how to reach it.
    pub fn current(&self) -> Result<(String, Config)> {
        let cluster = self.chosen("cluster");
        let server = cluster.get("server").text();
        if !server.starts_with("https://") && !server.starts_with("http://") {
            return Err(Error::new("the current context has no cluster whose server is an http or https URL"));
        }
        let insecure = cluster.get("insecure-skip-tls-verify").as_bool() == Some(true);
        let trust = match (self.content(cluster, "certificate-authority")?, insecure) {
            (Some(_), true) => return Err(Error::new("a certificate authority excludes insecure-skip-tls-verify")),
            (None, true) => Trust::Anyone,
            (Some(bundle), false) if bundle.is_empty() => return Err(Error::new("the certificate authority is empty")),
            (bundle, false) => Trust::of_bundle(&bundle.unwrap_or_default())?,
        };
        // As in client-go, credentials never travel in the clear.
        let user = if server.starts_with("https://") { self.chosen("user") } else { Value::null() };
        let server_name = cluster.get("tls-server-name").as_str().filter(|name| !name.is_empty()).map(Into::into);
        Ok((
            server.into(),
            Config {
                trust,
                server_name,
                credentials: self.credentials(user)?,
                network: Network::ControlPlane,
                ..Config::default()
            },
        ))
    }

    /// Those of the user that is named after a host: exactly, by a wildcard, as `*`, or else the current one.
    pub(crate) fn credentials_for(&self, host: &str, port: u16) -> Result<Credentials> {
        let targets = [Some(format!("{host}:{port}")), (port == 443).then(|| host.to_owned())];
        let mut names = Vec::new();
        for target in targets.iter().flatten() {
            names.push(target.clone());
            names.extend(target.match_indices('.').map(|(at, _)| format!("*{}", &target[at..])));
        }
        let named = names.iter().map(String::as_str).chain(["*"]).find_map(|name| self.named("user", name));
        self.credentials(named.unwrap_or_else(|| self.chosen("user")))
    }

    fn named(&self, kind: &str, name: &str) -> Option<&Value> {
        let mut entries = self.document.get(&format!("{kind}s")).items().iter();
        entries.rfind(|entry| entry.get("name").text() == name).map(|entry| entry.get(kind))
    }

    /// The current context's cluster or user.
    fn chosen(&self, kind: &str) -> &Value {
        let context = self.named("context", self.document.get("current-context").text());
        self.named(kind, context.map_or("", |context| context.get(kind).text())).unwrap_or(Value::null())
    }

    fn path(&self, entry: &Value, field: &str) -> Option<PathBuf> {
        entry.get(field).as_str().filter(|path| !path.is_empty()).map(|path| self.directory.join(path))
    }

    /// What is given inline as `FIELD-data`, or else in the file that `FIELD` names.
    fn content(&self, entry: &Value, field: &str) -> Result<Option<Vec<u8>>> {
        let inline: String = entry.get(&format!("{field}-data")).text().split_ascii_whitespace().collect();
        if inline.is_empty() {
            return self.path(entry, field).map(|path| read(&path)).transpose();
        }
        BASE64_STANDARD.decode(inline).map(Some).map_err(|_| Error::new(format_args!("{field}-data is not base64")))
    }

    fn credentials(&self, user: &Value) -> Result<Credentials> {
        let identity = match (self.path(user, "client-certificate"), self.path(user, "client-key")) {
            (Some(chain), Some(key)) => Some(Identity::from_files(&chain, &key)?),
            _ => match (self.content(user, "client-certificate")?, self.content(user, "client-key")?) {
                (Some(chain), Some(key)) => Some(Identity::from_pem(&chain, &key)?),
                (None, None) => None,
                _ => return Err(Error::new("a client certificate and its key must be given together")),
            },
        };
        let authorization = match (self.path(user, "tokenFile"), user.get("token").text(), user.get("username").text())
        {
            (Some(path), _, _) => Some(Authorization::bearer_from_file(&path)?),
            (None, "", "") => None,
            (None, "", name) => Some(Authorization::basic(name, user.get("password").text())?),
            (None, token, _) => Some(Authorization::bearer(token)?),
        };
        Ok(Credentials { identity, authorization })
    }
}
