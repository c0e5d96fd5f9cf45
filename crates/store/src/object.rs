//! An object at rest: a header and the encoded value in one allocation, which is also the stored form.

use std::fmt;
use std::iter;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use crate::{Error, LabelSketch, Result, Revision};

const MAX_OBJECT_BYTES: usize = 64 << 20;

// The fixed part holds two little-endian u64, then the u32 offsets at which the later sections start.
const REVISION: usize = 0;
const EXPIRY: usize = 8;
const NAME_OFFSET: usize = 16;
const LABELS_OFFSET: usize = 20;
const FIELDS_OFFSET: usize = 24;
const VALUE_OFFSET: usize = 28;
const KEY: usize = 32;

/// The field that names the key that a version is encrypted with. No selector can spell it.
const MARK: &str = "\0";

/// One immutable version of an object. Cloning shares it.
#[derive(Clone, PartialEq, Eq)]
pub struct Object(Arc<[u8]>);

impl Object {
    pub fn revision(&self) -> Revision {
        u64::from_le_bytes(self.fixed(REVISION))
    }

    /// "namespace/name", or just the name for an object outside namespaces. Lists are in byte order of this.
    pub fn key(&self) -> &str {
        text(self.key_bytes())
    }

    /// Empty for an object outside namespaces.
    pub fn namespace(&self) -> &str {
        text(self.namespace_bytes())
    }

    pub fn name(&self) -> &str {
        text(self.name_bytes())
    }

    /// The labels, sorted by name.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(self.section(LABELS_OFFSET, FIELDS_OFFSET)).map(|(name, value)| (text(name), text(value)))
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        lookup(self.section(LABELS_OFFSET, FIELDS_OFFSET), name).map(text)
    }

    /// The value of a selectable field; empty if the object has none.
    pub fn field(&self, name: &str) -> &str {
        text(self.field_bytes(name))
    }

    pub fn value(&self) -> &[u8] {
        &self.0[self.offset(VALUE_OFFSET)..]
    }

    /// The value, shared rather than copied.
    pub fn bytes(&self) -> Bytes {
        let mut bytes = Bytes::from_owner(self.0.clone());
        bytes::Buf::advance(&mut bytes, self.offset(VALUE_OFFSET));
        bytes
    }

    /// This version as another value shows it, such as its conversion. The store never sees the result.
    pub fn with_value(&self, value: &[u8]) -> Object {
        Object([&self.0[..self.offset(VALUE_OFFSET)], value].concat().into())
    }

    /// How long the object has left, if it expires.
    pub fn time_to_live(&self) -> Option<Duration> {
        self.expiry().map(|at| Duration::from_millis(at.saturating_sub(unix_millis())))
    }

    /// See [`Draft::mark`].
    pub(crate) fn mark(&self) -> &str {
        self.field(MARK)
    }

    /// The header, from which the same object can be built again.
    pub fn draft(&self) -> Draft {
        Draft {
            labels: self.section(LABELS_OFFSET, FIELDS_OFFSET).into(),
            fields: self.section(FIELDS_OFFSET, VALUE_OFFSET).into(),
            expiry: self.expiry().unwrap_or_default(),
            ..Draft::new(self.namespace(), self.name())
        }
    }

    /// When the store deletes the object, in Unix milliseconds.
    pub(crate) fn expiry(&self) -> Option<u64> {
        Some(u64::from_le_bytes(self.fixed(EXPIRY))).filter(|&at| at != 0)
    }

    pub(crate) fn key_bytes(&self) -> &[u8] {
        &self.0[KEY..self.offset(LABELS_OFFSET)]
    }

    pub(crate) fn namespace_bytes(&self) -> &[u8] {
        self.0.get(KEY..self.offset(NAME_OFFSET) - 1).unwrap_or_default()
    }

    pub(crate) fn name_bytes(&self) -> &[u8] {
        self.section(NAME_OFFSET, LABELS_OFFSET)
    }

    pub(crate) fn label_sketch(&self) -> LabelSketch {
        LabelSketch::of(pairs(self.section(LABELS_OFFSET, FIELDS_OFFSET)))
    }

    pub(crate) fn field_bytes(&self, name: &str) -> &[u8] {
        lookup(self.section(FIELDS_OFFSET, VALUE_OFFSET), name).unwrap_or_default()
    }

    pub(crate) fn stored(&self) -> &[u8] {
        &self.0
    }

    /// Checks the offsets, so that no accessor can fail later.
    pub(crate) fn from_stored(stored: &[u8]) -> Option<Self> {
        let object = (stored.len() >= KEY).then(|| Self(stored.into()))?;
        let offsets = [NAME_OFFSET, LABELS_OFFSET, FIELDS_OFFSET, VALUE_OFFSET].map(|at| object.offset(at));
        iter::once(KEY).chain(offsets).chain([stored.len()]).is_sorted().then_some(object)
    }

    fn fixed<const N: usize>(&self, at: usize) -> [u8; N] {
        self.0[at..].first_chunk().copied().unwrap_or([0; N])
    }

    fn offset(&self, at: usize) -> usize {
        u32::from_le_bytes(self.fixed(at)) as usize
    }

    fn section(&self, start: usize, end: usize) -> &[u8] {
        &self.0[self.offset(start)..self.offset(end)]
    }
}

impl fmt::Debug for Object {
    /// Leaves out the value, which may be a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}@{}", self.key(), self.revision())
    }
}

/// The header of an object that is about to be written.
#[derive(Clone, Debug)]
pub struct Draft {
    key: Result<String>,
    name_length: usize,
    labels: Vec<u8>,
    fields: Vec<u8>,
    expiry: u64,
}

impl Draft {
    /// `namespace` is empty for an object outside namespaces.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { key: key(namespace, name), name_length: name.len(), labels: Vec::new(), fields: Vec::new(), expiry: 0 }
    }

    /// Sets the labels, given in any order.
    pub fn labels(mut self, labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut labels: Vec<_> = labels.into_iter().collect();
        labels.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        self.labels = encode_pairs(labels.into_iter());
        self
    }

    /// Sets the selectable fields. An empty value takes no space.
    pub fn fields(mut self, fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        self.fields = encode_pairs(fields.into_iter().filter(|(_, value)| !value.as_ref().is_empty()));
        self
    }

    /// Has the store delete this version after `ttl`. A later version does not inherit it.
    pub fn time_to_live(mut self, ttl: Duration) -> Self {
        self.expiry = unix_millis().saturating_add(ttl.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Records the form that the version is stored in. See [`crate::Collection::is_stale`].
    pub fn mark(mut self, mark: &str) -> Self {
        let others = pairs(&self.fields).map(|(name, value)| (text(name), text(value))).filter(|it| it.0 != MARK);
        self.fields = encode_pairs(others.chain((!mark.is_empty()).then_some((MARK, mark))));
        self
    }

    /// For a `key` as [`Object::key`] gives it.
    pub fn of_key(key: &str) -> Self {
        let (namespace, name) = key.split_once('/').filter(|(namespace, _)| !namespace.is_empty()).unwrap_or(("", key));
        Self::new(namespace, name)
    }

    pub(crate) fn key(&self) -> Result<&str> {
        self.key.as_deref().map_err(Error::clone)
    }

    pub fn build(&self, revision: Revision, value: &[u8]) -> Result<Object> {
        let key = self.key()?.as_bytes();
        let labels_at = KEY + key.len();
        let fields_at = labels_at + self.labels.len();
        let value_at = fields_at + self.fields.len();
        if value_at + value.len() > MAX_OBJECT_BYTES {
            return Err(Error::TooLarge { limit: MAX_OBJECT_BYTES });
        }
        let offsets =
            [labels_at - self.name_length, labels_at, fields_at, value_at].map(|at| (at as u32).to_le_bytes());
        let numbers = [revision, self.expiry].map(u64::to_le_bytes);
        let mut stored: Arc<[u8]> = iter::repeat_n(0, value_at + value.len()).collect();
        let mut rest = Arc::make_mut(&mut stored);
        for part in [numbers.as_flattened(), offsets.as_flattened(), key, &self.labels, &self.fields, value] {
            let (head, tail) = rest.split_at_mut(part.len());
            head.copy_from_slice(part);
            rest = tail;
        }
        Ok(Object(stored))
    }
}

/// Refuses the names with which one key could pass for another.
pub(crate) fn key(namespace: &str, name: &str) -> Result<String> {
    if name.is_empty() || name.contains('/') || namespace.contains('/') {
        return Err(Error::InvalidKey);
    }
    Ok(if namespace.is_empty() { name.to_owned() } else { [namespace, "/", name].concat() })
}

pub(crate) fn unix_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(1, |elapsed| elapsed.as_millis() as u64)
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

/// Ends each name and value in the header. UTF-8 never contains it.
const TERMINATOR: u8 = 0xff;

fn encode_pairs(pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, value) in pairs {
        out.reserve(128);
        for part in [name.as_ref(), value.as_ref()] {
            out.extend_from_slice(part.as_bytes());
            out.push(TERMINATOR);
        }
    }
    out
}

fn pairs(section: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut parts = section.split(|&byte| byte == TERMINATOR);
    iter::from_fn(move || parts.next().zip(parts.next()))
}

fn lookup<'a>(section: &'a [u8], wanted: &str) -> Option<&'a [u8]> {
    pairs(section).find(|(name, _)| *name == wanted.as_bytes()).map(|(_, value)| value)
}
