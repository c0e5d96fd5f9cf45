use bytes::Bytes;
use pintle_admission::Operation;
use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Object, View};
use pintle_codec::protobuf::decode_resting;
use pintle_kinds::shared::meta;
use pintle_schema::Verb;
use pintle_store::Error;
use pintle_value::{ApiError, Errors, Reason, Str, Time, Value};

use crate::options::{WriteOptions, parse_version};
use crate::{Body, Boxed, Call, Reply, Result, catching_panics, random};

/// How many generated names are tried before giving up.
const NAME_ATTEMPTS: usize = 8;

impl Call<'_> {
    pub async fn create(&self, body: Body<'_>, options: &WriteOptions) -> Result<Reply> {
        let object = body.decode(self, options.validation)?;
        // Reviews are answered even while etcd is away.
        if !matches!(self.handle.resource.group, "authentication.k8s.io" | "authorization.k8s.io") {
            self.catch_up("").await?;
        }
        self.create_object(object, options).await
    }

    /// `object` is of the kind that the call's path names, and says so.
    pub(crate) fn create_object<'a>(&'a self, mut object: Value, options: &'a WriteOptions) -> Boxed<'a, Reply> {
        Box::pin(async move {
            let facet = self.facet()?;
            facet.apply_defaults(self.handle, &mut object)?;
            if self.subresource.is_empty() {
                forget_system_fields(ObjectMeta::within_mut(&mut object));
            }
            self.settle_namespace(&mut object)?;
            let name = Str::new(if self.name.is_empty() { ObjectMeta::within(&object).name() } else { self.name });
            self.drop_repeated_owners(&mut object, "");
            facet.manager(self.handle).update(None, &mut object, &options.manager, Time::now());
            self.mutate(&self.admission(Operation::Create, &name, None, options)?, &mut object).await?;

            match &self.handle.extension {
                Some(extension) if !facet.verbs.contains(&Verb::Get) => extension.act(self, object, options).await,
                _ => self.reply(self.insert_named(self.handle.to_stored(object), options).await?).await,
            }
        })
    }

    /// Generates a name if the object has none.
    async fn insert_named(&self, object: Value, options: &WriteOptions) -> Result<Bytes> {
        let metadata = ObjectMeta::within(&object);
        let prefix = Str::new(metadata.generate_name());
        let generated = metadata.name().is_empty() && !prefix.is_empty();
        let mut attempts = if generated { NAME_ATTEMPTS } else { 1 };
        loop {
            let mut candidate = object.clone();
            if generated {
                let own = self.handle.extension.as_ref().and_then(|extension| extension.generate_name(&prefix));
                ObjectMeta::within_mut(&mut candidate).set_name(&own.unwrap_or_else(|| random::name(&prefix)));
            }
            attempts -= 1;
            match self.insert(candidate, options).await {
                Err(error) if error.reason == Reason::AlreadyExists && attempts > 0 => {}
                Err(error) if error.reason == Reason::AlreadyExists => {
                    return Err(self.explain_existing(error, &prefix));
                }
                outcome => return outcome,
            }
        }
    }

    fn explain_existing(&self, mut error: ApiError, prefix: &str) -> ApiError {
        if !prefix.is_empty() {
            error.message.push_str(", the server was not able to generate a unique name for the object");
            error = error.retry_after(1);
        }
        let existing = self.handle.objects.get(self.namespace, &error.details_mut().name);
        let existing = existing.and_then(|object| decode_resting(self.handle.stored.root, object.value(), None).ok());
        if existing.is_some_and(|object| ObjectMeta::within(&object).deletion_timestamp().is_some()) {
            error.message.insert_str(0, "object is being deleted: ");
        }
        error
    }

    /// Takes a named object of the stored kind from mutating admission to the store.
    pub(super) async fn insert(&self, mut object: Value, options: &WriteOptions) -> Result<Bytes> {
        let metadata = ObjectMeta::within_mut(&mut object);
        forget_system_fields(metadata);
        metadata.set_creation_timestamp(Time::now());
        metadata.set_uid(&random::uid());
        let reservation = self.reserve(&mut object, None, options.dry_run).await?;
        let outcome = catching_panics(self.validate_and_insert(&mut object, options)).await;
        reservation.settle(self, outcome.is_ok()).await;
        outcome
    }

    async fn validate_and_insert(&self, object: &mut Value, options: &WriteOptions) -> Result<Bytes> {
        self.settle_namespace(object)?;
        self.prepare_and_validate(object)?;
        let name = Str::new(ObjectMeta::within(object).name());
        let request = self.admission(Operation::Create, &name, None, options)?;
        self.registry.admission.validate(&request, Some(&self.handle.to_served(object))).await?;

        let encoded = self.encode(object).await?;
        self.refuse_if_terminating(&name)?;
        let outcome = if options.dry_run {
            self.handle.objects.get(self.namespace, &name).map_or(Ok(encoded.into_bytes()), |_| Err(Error::Exists))
        } else if parse_version(ObjectMeta::within(object).resource_version()).is_ok_and(|version| version != 0) {
            return Err(ApiError::unknown("resourceVersion should not be set on objects to be created"));
        } else {
            self.write(encoded, None).await.map(|stored| stored.bytes())
        };
        outcome.map_err(|error| self.store_error(error, &name))
    }

    fn prepare_and_validate(&self, object: &mut Value) -> Result<()> {
        let strategy = &self.handle.strategy;
        let mut warnings = Vec::new();
        strategy.warn_received(object, &mut warnings);
        self.warnings.extend(std::mem::take(&mut warnings));
        let mut errors = self.with_context(|context| {
            strategy.prepare_create(object, context);
            Errors::collect(|at| {
                self.validate_with_others(object, None, at);
                strategy.validate_create(object, context, at);
            })
        });
        // Not every kind's rules keep a name fit for a key.
        if errors.is_empty() {
            errors = Errors::collect(|at| meta::validate_generic(Object::of(object), meta::PATH_SEGMENT, at));
        }
        self.handle.unless_valid(object, errors)?;
        strategy.warn_create(object, &mut warnings);
        self.warnings.extend(warnings);
        strategy.canonicalize(object);
        Ok(())
    }
}

fn forget_system_fields(metadata: &mut ObjectMeta) {
    metadata.clear_uid();
    metadata.clear_creation_timestamp();
    metadata.clear_deletion_timestamp();
    metadata.clear_deletion_grace_period_seconds();
    metadata.clear_self_link();
}
