//! Delete and deletecollection: preconditions, grace periods and finalizers.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use pintle_admission::Operation;
use pintle_api::meta_v1::{ObjectMeta, Status};
use pintle_api::{Text, View};
use pintle_codec::protobuf::Stamp;
use pintle_kinds::Propagation;
use pintle_kinds::shared::meta::{FOREGROUND_DELETION, ORPHAN};
use pintle_store::{Error, Object, Revision};
use pintle_value::{ApiError, Reason, Time, Value};

use crate::options::{DeleteOptions, ListOptions, Policy};
use crate::{Boxed, Call, Listing, Reply, Result};

/// How many deletes of a collection are under way at once, so that they share syncs.
const CONCURRENT_DELETES: usize = 128;

/// What a delete has to do to an object.
pub(crate) enum Step {
    /// It is already on its way out, and stays as it is.
    Wait,
    /// It stays for now, with the changes made to it.
    Mark,
    /// Watchers see the changes, and then it goes.
    MarkAndRemove,
    Remove,
}

/// Whether a delete passes through admission. An eviction has done so under its own name, and the objects of a deleted
/// definition go regardless.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Admission {
    Run,
    Skip,
}

impl Call<'_> {
    /// Also says whether the object is gone.
    pub async fn delete(&self, options: &DeleteOptions) -> Result<(Reply, bool)> {
        self.warn_of_propagation(options);
        self.look("").await?;
        match self.delete_stored(options, Admission::Run).await? {
            (Reply::Stored(resting), is_gone) => Ok((self.reply(resting).await?, is_gone)),
            other => Ok(other),
        }
    }

    fn warn_of_propagation(&self, options: &DeleteOptions) {
        if options.policy.is_none() && options.orphan_dependents.is_none() {
            self.warnings.extend(self.handle.strategy.manners().propagation_warning.map(str::to_owned));
        }
    }

    pub(crate) fn delete_stored<'a>(
        &'a self,
        options: &'a DeleteOptions,
        admission: Admission,
    ) -> Boxed<'a, (Reply, bool)> {
        Box::pin(async move {
            loop {
                let stored = self.stored()?;
                let old = self.load(&stored).await?;
                self.check_preconditions(ObjectMeta::within(&old), options)?;
                let mut new = old.clone();
                let step = match self.handle.extension.as_ref().map(|it| it.plan_delete(self, &mut new, options)) {
                    Some(Ok(Some(step))) => step,
                    Some(Err(error)) => return Err(error),
                    _ => self.plan_delete(&mut new, options),
                };
                if admission == Admission::Run && !matches!(step, Step::Wait) {
                    let shown = self.handle.to_served(&old);
                    let grace_period =
                        self.handle.strategy.grace_period(&old, options.grace_period).or(options.grace_period);
                    let granted = DeleteOptions { grace_period, ..options.clone() };
                    let name = if options.of_collection { "" } else { self.name };
                    let request = self.admission(Operation::Delete, name, Some(&shown), &granted)?;
                    self.registry.admission.mutate(&request, None).await?;
                    self.registry.admission.validate(&request, None).await?;
                }
                match self.carry_out(step, stored, &mut new, options.dry_run).await? {
                    Err(Error::Conflict | Error::NotFound) => {}
                    outcome => return outcome.map_err(|error| self.store_error(error, self.name)),
                }
            }
        })
    }

    /// Answers with the objects as they were before.
    pub async fn delete_collection(&self, list: &ListOptions, options: &DeleteOptions) -> Result<Listing> {
        self.warn_of_propagation(options);
        let page = self.page(list).await?;
        let options = &DeleteOptions { of_collection: true, ..options.clone() };
        self.delete_each(&page.objects, options, Admission::Run).await?;
        Ok(self.listing(&page))
    }

    pub(crate) async fn delete_each(
        &self,
        objects: &[Object],
        options: &DeleteOptions,
        admission: Admission,
    ) -> Result<()> {
        let delete = async |at: usize| {
            let call = Call { namespace: objects[at].namespace(), name: objects[at].name(), ..*self };
            call.delete_stored(options, admission).await.err()
        };
        // Every delete that has begun runs to its end, whatever becomes of the others.
        let mut outcomes = stream::iter(0..objects.len()).map(delete).buffer_unordered(CONCURRENT_DELETES);
        let mut failure = None;
        while let Some(error) = outcomes.next().await {
            failure = failure.or(error.filter(|error| error.reason != Reason::NotFound));
        }
        failure.map_or(Ok(()), Err)
    }

    pub(crate) fn check_preconditions(&self, metadata: &ObjectMeta, options: &DeleteOptions) -> Result<()> {
        let checks = [
            ("UID", &options.uid, metadata.uid(), "deleted and then recreated"),
            ("ResourceVersion", &options.resource_version, metadata.resource_version(), "modified"),
        ];
        for (field, wanted, actual, guess) in checks {
            let Some(wanted) = wanted.as_ref().filter(|wanted| *wanted != actual) else { continue };
            let own = self.handle.extension.as_ref().and_then(|it| it.failed_precondition(self, field, wanted, actual));
            return Err(own.unwrap_or_else(|| {
                let why = format!(
                    "the {field} in the precondition ({wanted}) does not match the {field} in record ({actual}). \
                     The object might have been {guess}"
                );
                ApiError::conflict(self.handle.invalid_kind(), self.name, why)
            }));
        }
        Ok(())
    }

    fn plan_delete(&self, object: &mut Value, options: &DeleteOptions) -> Step {
        let now = Time::now();
        let requested = options.grace_period.map(|seconds| if seconds < 0 { 1 } else { seconds });
        let granted = self.handle.strategy.grace_period(object, requested);
        let metadata = ObjectMeta::within_mut(object);
        let current = metadata.deletion_grace_period_seconds().unwrap_or_default();
        let grace = match (granted, metadata.deletion_timestamp()) {
            (None, _) => None,
            (Some(seconds), None) => Some((now.plus_seconds(seconds), seconds)),
            (Some(_), Some(_)) if current == 0 => None,
            (Some(_), Some(deadline)) => {
                // A grace period can only shrink. One that is then over still leaves the last word to the kubelet.
                let Some(seconds) = requested.filter(|seconds| *seconds < current) else { return Step::Wait };
                let deadline = deadline.plus_seconds(seconds.saturating_sub(current));
                Some(if deadline < now { (now, seconds.min(1)) } else { (deadline, seconds) })
            }
        };
        set_collector_finalizers(metadata, options, self.handle.strategy.manners().propagation);
        let finalizing = !metadata.finalizers().is_empty();
        let (deadline, seconds) = match grace {
            Some(grace) => grace,
            None if finalizing => (metadata.deletion_timestamp().map_or(now, |time| time.min(now)), 0),
            None => return Step::Remove,
        };
        if metadata.deletion_timestamp().is_none() && metadata.generation() > 0 {
            metadata.set_generation(metadata.generation().saturating_add(1));
        }
        metadata.set_deletion_timestamp(deadline);
        metadata.set_deletion_grace_period_seconds(seconds);
        if finalizing || seconds > 0 { Step::Mark } else { Step::MarkAndRemove }
    }

    /// The inner error is the store's, which may only mean that another write came first.
    async fn carry_out(
        &self,
        step: Step,
        mut stored: Object,
        new: &mut Value,
        dry_run: bool,
    ) -> Result<pintle_store::Result<(Reply, bool)>> {
        let mut resting = stored.bytes();
        if matches!(step, Step::Mark | Step::MarkAndRemove) {
            let encoded = self.encode(new).await?;
            if dry_run || encoded.is_same_as(&stored) {
                resting = encoded.into_bytes();
            } else {
                match self.write(encoded, Some(stored.revision())).await {
                    Ok(marked) => (resting, stored) = (marked.bytes(), marked),
                    Err(error) => return Ok(Err(error)),
                }
            }
        }
        if matches!(step, Step::Wait | Step::Mark) {
            return Ok(Ok((Reply::Stored(resting), false)));
        }
        if !dry_run {
            match self.remove(&stored, new).await {
                Ok(revision) => resting = Stamp::new(&resting).to_vec(itoa::Buffer::new().format(revision)).into(),
                // Whoever saw the mark may have finished the job.
                Err(Error::NotFound) if matches!(step, Step::MarkAndRemove) => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok((self.farewell(resting, ObjectMeta::within(new)), true)))
    }

    pub(super) async fn remove(&self, stored: &Object, tree: &Value) -> pintle_store::Result<Revision> {
        let revision = self.handle.objects.delete(self.namespace, self.name, stored.revision()).await?;
        if let Some(extension) = &self.handle.extension {
            extension.removed(self, tree).await;
        }
        Ok(revision)
    }

    fn farewell(&self, resting: Bytes, metadata: &ObjectMeta) -> Reply {
        if self.handle.resource.returns_deleted {
            return Reply::Stored(resting);
        }
        Reply::success(Status::build(|status| {
            let (details, resource) = (status.details_mut(), self.handle.qualified());
            details.set_name(self.name);
            details.set_group(resource.group);
            details.set_kind(resource.name);
            details.set_uid(metadata.uid());
        }))
    }
}

impl Reply {
    pub(crate) fn success(mut status: Status) -> Reply {
        status.set_status("Success");
        Reply::Tree(crate::errors::status_kind(), status.into_tree())
    }
}

/// Leaves the object with the garbage collector's finalizer for the policy in force, and without the other.
pub(crate) fn set_collector_finalizers(metadata: &mut ObjectMeta, options: &DeleteOptions, usual: Propagation) {
    let is_collectors = |name: &Text| name == ORPHAN || name == FOREGROUND_DELETION;
    let present = metadata.finalizers().iter().find(|name| is_collectors(name)).map(|name| name == ORPHAN);
    let wanted = match (options.orphan_dependents, options.policy, present) {
        _ if usual == Propagation::Unsupported => None,
        (Some(true), ..) | (None, Some(Policy::Orphan), _) | (None, None, Some(true)) => Some(ORPHAN),
        (None, Some(Policy::Foreground), _) | (None, None, Some(false)) => Some(FOREGROUND_DELETION),
        (None, None, None) if usual == Propagation::Orphan => Some(ORPHAN),
        _ => None,
    };
    if present != wanted.map(|name| name == ORPHAN) {
        metadata.retain_finalizers(|name| !is_collectors(name));
        wanted.into_iter().for_each(|name| metadata.push_finalizers(name));
    }
}
