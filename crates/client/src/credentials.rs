//! How this server proves who it is. Nothing here prints its secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use parking_lot::Mutex;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, X509Certificate};

use crate::{Error, Result};

const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credentials {
    pub identity: Option<Arc<Identity>>,
    pub authorization: Option<Arc<Authorization>>,
}

/// The certificates of a PEM file, of which there must be one at least.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(without_mark(pem)).collect::<Result<Vec<_>, _>>();
    Some(found.map_err(|error| Error::new(error).within("malformed PEM"))?)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| Error::new("there is no PEM certificate"))
}

/// A chain and its key, both in PEM. Unlike rustls' own loader, this takes X.509 v1.
pub fn key_pair(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain = certificates(chain)?;
    let key =
        PrivateKeyDer::from_pem_slice(without_mark(key)).map_err(|_| Error::new("there is no PEM private key"))?;
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).map_err(Error::new)?;
    let leaf = chain.first().and_then(|leaf| X509Certificate::from_der(leaf).ok());
    let (_, leaf) = leaf.ok_or_else(|| Error::new("the certificate is malformed"))?;
    if key.public_key().is_some_and(|public| public.as_ref() != leaf.public_key().raw) {
        return Err(Error::new("the private key does not match the certificate"));
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::of(&error).within(format_args!("cannot read {path:?}")))
}

/// A client certificate.
#[derive(Debug)]
pub struct Identity {
    current: Mutex<Arc<CertifiedKey>>,
    files: Option<(PathBuf, PathBuf)>,
}

impl Identity {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Arc<Identity>> {
        Ok(Arc::new(Identity { current: Mutex::new(key_pair(chain, key)?), files: None }))
    }

    /// The files are read again for each handshake. While they are unusable, the last good pair is sent.
    pub fn from_files(chain: &Path, key: &Path) -> Result<Arc<Identity>> {
        let current = Mutex::new(key_pair(&read(chain)?, &read(key)?)?);
        Ok(Arc::new(Identity { current, files: Some((chain.into(), key.into())) }))
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let fresh = self.files.as_ref().and_then(|(chain, key)| key_pair(&read(chain).ok()?, &read(key).ok()?).ok());
        let mut current = self.current.lock();
        *current = fresh.unwrap_or_else(|| current.clone());
        Some(current.clone())
    }

    fn has_certs(&self) -> bool {
        true
    }
}

/// The `Authorization` header.
pub struct Authorization {
    /// With the time at which it was read.
    current: Mutex<(HeaderValue, Instant)>,
    file: Option<PathBuf>,
}

impl Authorization {
    pub fn bearer(token: &str) -> Result<Arc<Authorization>> {
        Ok(Authorization::new(header("Bearer", token.as_bytes())?, None))
    }

    /// The file is read again each minute.
    pub(crate) fn bearer_from_file(path: &Path) -> Result<Arc<Authorization>> {
        Ok(Authorization::new(header("Bearer", &read(path)?)?, Some(path.into())))
    }

    pub fn basic(user: &str, password: &str) -> Result<Arc<Authorization>> {
        Ok(Authorization::new(header("Basic", BASE64_STANDARD.encode(format!("{user}:{password}")).as_bytes())?, None))
    }

    fn new(value: HeaderValue, file: Option<PathBuf>) -> Arc<Authorization> {
        Arc::new(Authorization { current: Mutex::new((value, Instant::now())), file })
    }

    pub(crate) fn value(&self) -> HeaderValue {
        let mut current = self.current.lock();
        if let Some(path) = self.file.as_ref().filter(|_| current.1.elapsed() > TOKEN_FILE_LIFETIME)
            && let Ok(value) = read(path).and_then(|token| header("Bearer", &token))
        {
            *current = (value, Instant::now());
        }
        current.0.clone()
    }
}

fn header(scheme: &str, secret: &[u8]) -> Result<HeaderValue> {
    let secret = without_mark(secret).trim_ascii();
    let value =
        HeaderValue::from_bytes(&[scheme.as_bytes(), b" ", secret].concat()).ok().filter(|_| !secret.is_empty());
    let mut value = value.ok_or_else(|| Error::new("the token is empty or has control characters"))?;
    value.set_sensitive(true);
    Ok(value)
}
