//! Update, patch and apply: three ways to make a new object from the stored one, and one way to store it.

use bytes::Bytes;
use pintle_admission::Operation;
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Object, View};
use pintle_kinds::shared::meta;
use pintle_patch::{ApplyConfig, FieldManager, Patch, PatchType};
use pintle_store::{Error, Revision};
use pintle_value::{ApiError, Errors, Reason, Time, Value};

use crate::errors::MODIFIED;
use crate::handle::label;
use crate::options::{FieldValidation, WriteOptions, parse_version};
use crate::{Body, Boxed, Call, Reply, Result, catching_panics};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    Edit(PatchType),
    Apply,
}

/// What a request makes of the object that its path shows.
pub(crate) enum Edit<'a> {
    Replace(Value),
    Patch(Patch),
    Apply(ApplyConfig),
    /// The server's own change. It runs again after each lost race.
    With(&'a (dyn Fn(&mut Value) -> Result<()> + Sync)),
}

/// How one attempt ended, if not in an error.
enum Attempt {
    Done(Bytes),
    /// Another write came first.
    Lost,
}

impl Call<'_> {
    /// Also says whether the object was created.
    pub async fn update(&self, body: Body<'_>, options: &WriteOptions) -> Result<(Reply, bool)> {
        let facet = self.facet()?;
        let mut object = body.decode(self, options.validation)?;
        facet.apply_defaults(self.handle, &mut object)?;
        self.check_identity(&mut object)?;
        self.look("").await?;
        self.modify(&Edit::Replace(object), options).await
    }

    pub async fn patch(&self, kind: PatchKind, body: &[u8], options: &WriteOptions) -> Result<(Reply, bool)> {
        let edit = match kind {
            PatchKind::Edit(patch_type) => Patch::parse(patch_type, body).map(Edit::Patch),
            PatchKind::Apply => ApplyConfig::parse(body).map(Edit::Apply),
        };
        self.look("").await?;
        // Upstream reads a patch only once it has the object.
        let missing = kind != PatchKind::Apply && edit.is_err() && self.stored().is_err();
        self.modify(&if missing { return Err(self.not_found()) } else { edit? }, options).await
    }

    pub(crate) fn modify<'a>(&'a self, edit: &'a Edit<'_>, options: &'a WriteOptions) -> Boxed<'a, (Reply, bool)> {
        Box::pin(async move {
            loop {
                let stored = self.handle.objects.get(self.namespace, self.name);
                let attempt = match &stored {
                    Some(stored) => self.replace(stored, edit, options).await?,
                    None => self.create_in_place(edit, options).await?,
                };
                if let Attempt::Done(resting) = attempt {
                    return Ok((self.reply(resting).await?, stored.is_none()));
                }
            }
        })
    }

    fn check_identity(&self, object: &mut Value) -> Result<()> {
        self.settle_namespace(object)?;
        match ObjectMeta::within(object).name() {
            name if name == self.name => Ok(()),
            "" => Err(ApiError::bad_request(format_args!(
                "the name of the object ({} based on URL) was undeterminable: name must be provided",
                self.name
            ))),
            name => Err(ApiError::bad_request(format_args!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                self.name
            ))),
        }
    }

    /// The object that `edit` makes of `shown`, with its defaults and managedFields.
    async fn propose(&self, edit: &Edit<'_>, shown: Option<&Value>, options: &WriteOptions) -> Result<Value> {
        let (facet, propose) =
            (self.facet()?, |manager: &FieldManager| self.propose_with(manager, edit, shown, options));
        match self.handle.remote_conversion() {
            Some(member) => Box::pin(member.with_manager(self, propose)).await,
            None => propose(facet.manager(self.handle)),
        }
    }

    fn propose_with(
        &self,
        manager: &FieldManager,
        edit: &Edit,
        shown: Option<&Value>,
        options: &WriteOptions,
    ) -> Result<Value> {
        let (facet, now) = (self.facet()?, Time::now());
        let strict = options.validation == FieldValidation::Strict;
        let mut object = match (edit, shown) {
            (Edit::Replace(object), _) => object.clone(),
            (Edit::Apply(config), _) => {
                let object = manager.apply(shown, config, &options.manager, options.force, now)?;
                if facet.is_scale() && self.handle.is_custom() {
                    return Err(crate::scale::cannot_apply(&object));
                }
                if strict && !config.oddities.is_empty() {
                    return Err(config.strict_error());
                }
                options.validation.warn(config.oddities.clone(), self.warnings);
                object
            }
            (Edit::Patch(patch), Some(shown)) => {
                let mut patched = patch.apply(facet.kind.root, shown)?;
                facet.prune(self.handle, &mut patched).map_err(|why| patch.refusal(shown, why))?;
                if strict && !patched.oddities.is_empty() {
                    return Err(patch.strict_error(shown, &patched.oddities));
                }
                options.validation.warn(patched.oddities, self.warnings);
                patched.value
            }
            (Edit::With(change), Some(shown)) => {
                let mut object = shown.clone();
                change(&mut object)?;
                object
            }
            (_, None) => return Err(self.not_found()),
        };
        if !matches!(edit, Edit::Replace(_)) {
            if !facet.kind.root.is_open() {
                label(&mut object, facet.kind);
            }
            facet.apply_defaults(self.handle, &mut object)?;
        }
        if !matches!(edit, Edit::Apply(_)) {
            manager.update(shown, &mut object, &options.manager, now);
        }
        self.check_identity(&mut object)?;
        self.drop_repeated_owners(&mut object, "");
        Ok(object)
    }

    fn check_uid(&self, edit: &Edit, stored_uid: &str, dry_run: bool) -> Result<()> {
        let Edit::Replace(object) = edit else { return Ok(()) };
        self.require("UID", ObjectMeta::within(object).uid(), stored_uid, dry_run)
    }

    /// A precondition of an update, which holds if nothing is `wanted`.
    pub(crate) fn require(&self, field: &str, wanted: &str, actual: &str, dry_run: bool) -> Result<()> {
        if wanted.is_empty() || wanted == actual {
            return Ok(());
        }
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: {}, ResourceVersion: 0, AdditionalErrorMsg: \
             Precondition failed: {field} in precondition: {wanted}, {field} in object meta: {actual}",
            self.storage_key(dry_run)
        );
        Err(ApiError::conflict(self.handle.qualified(), self.name, why))
    }

    /// Changes the stored object with no strategy, admission or manager involved. Gives its revision afterwards.
    pub(crate) async fn rewrite(&self, change: impl Fn(&mut Value) -> Result<()>, dry_run: bool) -> Result<Revision> {
        loop {
            let stored = self.stored()?;
            let mut object = self.handle.decode(stored.value())?;
            change(&mut object)?;
            let encoded = self.encode(&mut object).await?;
            if dry_run || encoded.is_same_as(&stored) {
                return Ok(stored.revision());
            }
            match self.write(encoded, Some(stored.revision())).await {
                Err(Error::Conflict) => {}
                outcome => return outcome.map(|it| it.revision()).map_err(|error| self.store_error(error, self.name)),
            }
        }
    }

    async fn create_in_place(&self, edit: &Edit<'_>, options: &WriteOptions) -> Result<Attempt> {
        let allowed = match edit {
            Edit::Replace(_) => self.handle.strategy.manners().create_on_update,
            Edit::Apply(_) => true,
            Edit::Patch(_) | Edit::With(_) => false,
        };
        if !allowed || !self.subresource.is_empty() {
            return Err(self.not_found());
        }
        self.check_uid(edit, "", options.dry_run)?;
        let mut object = self.propose(edit, None, options).await?;
        let uid = ObjectMeta::within(&object).uid();
        if !uid.is_empty() {
            let why =
                format!("uid mismatch: the provided object specified UID {uid}, and no existing object was found");
            return Err(ApiError::conflict(self.handle.qualified(), self.name, why));
        }
        self.registry.authorizer.check(&self.attributes("create"))?;
        self.mutate(&self.admission(Operation::Create, self.name, None, options)?, &mut object).await?;
        self.check_identity(&mut object)?;
        ObjectMeta::within_mut(&mut object).clear_resource_version();
        match self.insert(self.handle.to_stored(object), options).await {
            Err(error) if error.reason == Reason::AlreadyExists => Ok(Attempt::Lost),
            outcome => outcome.map(Attempt::Done),
        }
    }

    async fn replace(&self, stored: &pintle_store::Object, edit: &Edit<'_>, options: &WriteOptions) -> Result<Attempt> {
        let (facet, dry_run) = (self.facet()?, options.dry_run);
        let old = self.load(stored).await?;
        self.check_uid(edit, ObjectMeta::within(&old).uid(), dry_run)?;
        let shown = facet.show(self.handle, &old)?;
        let mut proposed = self.propose(edit, Some(&shown), options).await?;
        let request = self.admission(Operation::Update, self.name, Some(&shown), options)?;
        self.mutate(&request, &mut proposed).await?;
        let mut new = facet.absorb(self.handle, proposed, &old)?;
        self.check_version(&mut new, stored)?;

        let reservation = self.reserve(&mut new, Some(&old), dry_run).await?;
        let outcome = catching_panics(async {
            self.prepare_and_validate_update(&mut new, &old)?;
            self.validate_shown(&request, facet.show(self.handle, &new)?).await?;
            self.store_update(stored, &mut new, &old, dry_run).await
        });
        let outcome = outcome.await;
        reservation.settle(self, matches!(outcome, Ok(Attempt::Done(_)))).await;
        outcome
    }

    fn check_version(&self, new: &mut Value, stored: &pintle_store::Object) -> Result<()> {
        match parse_version(ObjectMeta::within(new).resource_version()).map_err(ApiError::unknown)? {
            0 if self.handle.strategy.manners().unconditional_update => {
                ObjectMeta::within_mut(new).set_resource_version(itoa::Buffer::new().format(stored.revision()));
                Ok(())
            }
            0 => {
                let errors = Errors::collect(|at| {
                    at.field("metadata.resourceVersion").invalid(0, "must be specified for an update")
                });
                Err(ApiError::invalid(self.handle.qualified(), self.name, errors))
            }
            version if version == stored.revision() => Ok(()),
            _ => Err(ApiError::conflict(self.handle.qualified(), self.name, MODIFIED)),
        }
    }

    fn prepare_and_validate_update(&self, new: &mut Value, old: &Value) -> Result<()> {
        let (strategy, door) = (&self.handle.strategy, self.subresource);
        self.settle_namespace(new)?;
        let before = ObjectMeta::within(old);
        if ObjectMeta::within(new).generation() != before.generation() {
            ObjectMeta::within_mut(new).set_generation(before.generation());
        }
        strategy.prepare_update(door, new, old);
        keep_system_fields(ObjectMeta::within_mut(new), before);

        let errors = Errors::collect(|at| {
            meta::validate_generic(Object::of(new), meta::PATH_SEGMENT, at);
            meta::validate_generic_update(Object::of(new), Object::of(old), at);
            self.validate_with_others(new, Some(old), at);
            self.with_context(|context| strategy.validate_update(door, new, old, context, at));
        });
        self.handle.unless_valid(new, errors)?;
        let mut warnings = Vec::new();
        strategy.warn_update(door, new, old, &mut warnings);
        self.warnings.extend(warnings);
        strategy.canonicalize(new);
        Ok(())
    }

    async fn store_update(
        &self,
        stored: &pintle_store::Object,
        new: &mut Value,
        old: &Value,
        dry_run: bool,
    ) -> Result<Attempt> {
        pintle_patch::keep_timestamps_if_unchanged(new, old);
        if !dry_run && !ObjectMeta::within(new).self_link().is_empty() {
            ObjectMeta::within_mut(new).clear_self_link();
        }
        let encoded = self.encode(new).await?;
        let outcome = if dry_run {
            Ok(encoded.into_bytes())
        } else if self.has_outlived_its_finalizers(new, old) {
            // The client sees its own last words, and watchers the object as it was.
            self.remove(stored, old).await.map(|_| encoded.into_bytes())
        } else if encoded.is_same_as(stored) && !self.handle.objects.is_stale(stored) {
            Ok(stored.bytes())
        } else {
            self.write(encoded, Some(stored.revision())).await.map(|object| object.bytes())
        };
        match outcome {
            Ok(resting) => Ok(Attempt::Done(resting)),
            Err(Error::Conflict | Error::NotFound) => Ok(Attempt::Lost),
            Err(error) => Err(self.store_error(error, self.name)),
        }
    }

    fn has_outlived_its_finalizers(&self, new: &Value, old: &Value) -> bool {
        let before = ObjectMeta::within(old);
        before.deletion_timestamp().is_some()
            && before.deletion_grace_period_seconds().unwrap_or_default() == 0
            && ObjectMeta::within(new).finalizers().is_empty()
            && !self.is_held_back(new)
    }
}

/// A client may leave out what the server set.
fn keep_system_fields(new: &mut ObjectMeta, old: &ObjectMeta) {
    new.fill_uid(old.uid());
    new.set_creation_timestamp(old.creation_timestamp());
    if let Some(time) = old.deletion_timestamp() {
        new.set_deletion_timestamp(time);
    }
    if let Some(seconds) = old.deletion_grace_period_seconds() {
        new.fill_deletion_grace_period_seconds(seconds);
    }
}
