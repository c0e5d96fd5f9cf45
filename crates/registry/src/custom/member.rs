//! One version of a custom resource, among its siblings.
//!
//! An object rests as it was written. It is pruned, defaulted and converted as it is read, unless its seal shows
//! that none of this would change it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use pintle_codec::custom::{self, Resting};
use pintle_codec::protobuf;
use pintle_custom::{Custom, Definition};
use pintle_kinds::Strategy;
use pintle_schema::CUSTOM;
use pintle_store::{Object, Revision};
use pintle_value::{ApiError, Str, Value};
use tokio::sync::SetOnce;

use super::conversion::Converter;
use crate::{Boxed, Handle, Registry, Result};

/// How many objects one call to a conversion webhook carries.
const BATCH: usize = 100;

/// All versions of one generation of a definition.
pub(crate) struct Family {
    pub(super) definition: Arc<Definition>,
    pub(super) versions: Vec<Arc<Custom>>,
    pub(super) converter: Converter,
    terminating: AtomicBool,
    /// The revision at which the definition changed or went.
    pub(super) retired: SetOnce<Revision>,
}

impl Family {
    pub(super) fn new(definition: Definition) -> Arc<Family> {
        let definition = Arc::new(definition);
        Arc::new(Family {
            versions: (0..definition.versions.len()).map(|at| Custom::new(definition.clone(), at).into()).collect(),
            converter: Converter::new(&definition),
            definition,
            terminating: false.into(),
            retired: SetOnce::new(),
        })
    }

    pub(super) fn terminate(&self) {
        self.terminating.store(true, Ordering::Release);
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.terminating.load(Ordering::Acquire)
    }

    pub(super) fn retire(&self, revision: Revision) {
        let _ = self.retired.set(revision);
    }

    pub(super) fn version(&self, api_version: &[u8]) -> Option<&Custom> {
        Some(&self.versions[self.definition.position(str::from_utf8(api_version).ok()?)?])
    }
}

pub(crate) struct Member {
    pub(super) family: Arc<Family>,
    position: usize,
    /// See [`Handle::form`].
    pub form: u32,
    shown: Mutex<Shown>,
}

/// The latest version of each object that a webhook has converted.
#[derive(Default)]
struct Shown {
    by_key: HashMap<Str, Object>,
    /// The size at which those that are no longer stored are next cleared out.
    sweep_at: usize,
}

impl Member {
    pub(super) fn new(family: Arc<Family>, position: usize) -> Member {
        static FORMS: AtomicU32 = AtomicU32::new(0);
        Member { family, position, form: FORMS.fetch_add(1, Ordering::Relaxed), shown: Mutex::default() }
    }

    pub fn own(&self) -> &Arc<Custom> {
        &self.family.versions[self.position]
    }

    fn api_version(&self) -> &'static str {
        self.own().version().resource.kind.api_version
    }

    fn needs_webhook(&self, resting: &[u8]) -> bool {
        self.family.converter.is_remote() && Resting::of(resting).api_version != self.api_version().as_bytes()
    }

    /// Whether these bytes can be sent as they are. Those of a bookmark are in no version.
    pub fn is_current(&self, resting: &[u8]) -> bool {
        let Resting { api_version, seal, .. } = Resting::of(resting);
        let sealed_alike = |stored: &Custom| seal == Some(stored.digest()) && seal == Some(self.own().digest());
        api_version.is_empty()
            || (self.family.version(api_version).is_some_and(sealed_alike) && !self.needs_webhook(resting))
    }

    /// Makes `tree`, which was decoded from `resting`, what this version shows of it.
    pub fn bring_up_to_date(&self, resting: &[u8], tree: &mut Value) -> Result<()> {
        if self.needs_webhook(resting) && !self.is_current(resting) {
            return Err(ApiError::internal("the object has yet to be converted by its webhook"));
        }
        if !self.is_current(resting) {
            self.refresh(tree);
            prune(self.own(), tree);
        }
        Ok(())
    }

    /// Holds a stored object to what its own version's schema now says.
    fn refresh(&self, tree: &mut Value) {
        let stored = self.family.version(tree.get("apiVersion").text().as_bytes()).unwrap_or(self.own());
        prune(stored, tree);
        stored.apply_defaults(tree);
    }

    pub async fn convert_here(&self, registry: &Registry, object: &Value) -> Result<Value> {
        self.family.converter.convert_one(registry, object, self.api_version()).await
    }

    /// The object as it is to rest, and the seal that it has earned.
    pub async fn for_storage(&self, registry: &Registry, object: &Value) -> Result<(Value, Option<u64>)> {
        let storage = &self.family.versions[self.family.definition.storage_version()];
        let (mut stored, api_version) = (object.clone(), storage.version().resource.kind.api_version);
        if api_version != self.api_version() {
            stored = self.family.converter.convert_one(registry, &stored, api_version).await?;
        }
        storage.prune(&mut stored, &mut Vec::new()).map_err(ApiError::unknown)?;
        if !custom::is_shallow(&stored) {
            return Err(ApiError::bad_request(format_args!(
                "the object nests deeper than {}",
                pintle_codec::MAX_DEPTH
            )));
        }
        let seal = storage.is_complete(&stored).then(|| storage.digest());
        Ok((stored, seal))
    }

    /// Gives messages that are current in this version.
    async fn ask_webhook(&self, registry: &Registry, messages: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let decode = |message: &&[u8]| {
            let mut tree = protobuf::decode_resting(&CUSTOM, message, None).map_err(ApiError::internal)?;
            self.refresh(&mut tree);
            Ok(tree)
        };
        let trees = messages.iter().map(decode).collect::<Result<_>>()?;
        let converted = self.family.converter.convert(registry, trees, self.api_version()).await?;
        let encode = |mut tree| {
            prune(self.own(), &mut tree);
            let mut message = protobuf::encode(&CUSTOM, &tree);
            custom::seal(&mut message, self.own().digest());
            message
        };
        Ok(converted.into_iter().map(encode).collect())
    }

    /// For bytes that the store may not hold, such as those of a dry run.
    pub fn show_bytes<'a>(&'a self, registry: &'a Registry, resting: Bytes) -> Boxed<'a, Bytes> {
        Box::pin(async move {
            if !self.needs_webhook(&resting) {
                return Ok(resting);
            }
            Ok(self.ask_webhook(registry, &[&resting]).await?.concat().into())
        })
    }

    fn show<'a>(&'a self, handle: &'a Handle, registry: &'a Registry, objects: &'a mut [Object]) -> Boxed<'a, ()> {
        Box::pin(async move {
            let mut missing = Vec::new();
            for object in objects.iter_mut().filter(|object| self.needs_webhook(object.value())) {
                match self.shown.lock().by_key.get(object.key()).filter(|shown| shown.revision() == object.revision()) {
                    Some(shown) => *object = shown.clone(),
                    None => missing.push(object),
                }
            }
            for batch in missing.chunks_mut(BATCH) {
                let messages =
                    self.ask_webhook(registry, &batch.iter().map(|it| it.value()).collect::<Vec<_>>()).await?;
                let mut shown = self.shown.lock();
                for (object, message) in batch.iter_mut().zip(messages) {
                    **object = object.with_value(&message);
                    if shown.by_key.get(object.key()).is_none_or(|known| known.revision() < object.revision()) {
                        shown.by_key.insert(object.key().into(), object.clone());
                    }
                }
                if shown.by_key.len() >= shown.sweep_at {
                    shown.by_key.retain(|_, object| handle.objects.get(object.namespace(), object.name()).is_some());
                    shown.sweep_at = 2 * shown.by_key.len() + BATCH;
                }
            }
            Ok(())
        })
    }
}

/// An embedded resource that was stored before its schema said so may be malformed, and is then shown as it is.
fn prune(version: &Custom, tree: &mut Value) {
    let _ = version.prune(tree, &mut Vec::new());
}

impl Handle {
    /// Present if a webhook converts between this resource's versions.
    pub(crate) fn remote_conversion(&self) -> Option<&Member> {
        self.custom.as_ref().filter(|member| member.family.converter.is_remote())
    }

    /// Replaces each object that only a webhook can convert, so that all of them can then be read without waiting.
    pub(crate) async fn show(&self, registry: &Registry, objects: &mut [Object]) -> Result<()> {
        match self.remote_conversion() {
            Some(member) => member.show(self, registry, objects).await,
            None => Ok(()),
        }
    }
}
