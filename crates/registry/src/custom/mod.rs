//! Custom resources. They go through the same verbs as built-in ones; what is here is how they come to be served,
//! and how an object gets from the version that it rests in to the one that is asked for.

mod conversion;
mod definitions;
mod member;
mod ownership;
mod tenure;

use async_trait::async_trait;
pub use definitions::{Definitions, Published};
pub(crate) use member::Member;
use pintle_store::Scope;
use pintle_value::{ApiError, Value};
pub(crate) use tenure::Tenure;

use crate::extensions::Extension;
use crate::options::DeleteOptions;
use crate::verbs::delete::Admission;
use crate::{Call, Registry, Result, Warnings};

pub(crate) struct Instances;

#[async_trait]
impl Extension for Instances {
    async fn removed(&self, call: &Call<'_>, _: &Value) {
        if call.is_terminating() {
            call.registry.definitions.note_deletion_progress();
        }
    }
}

impl Call<'_> {
    fn is_terminating(&self) -> bool {
        self.handle.custom.as_ref().is_some_and(|member| member.family.is_terminating())
    }

    /// An object that is made after its definition's deletion would outlive it, unseen.
    pub(crate) fn refuse_if_terminating(&self, name: &str) -> Result<()> {
        let why = "create not allowed while custom resource definition is terminating";
        if self.is_terminating() { Err(ApiError::forbidden(self.handle.qualified(), name, why)) } else { Ok(()) }
    }
}

impl Registry {
    /// Deletes every object of a definition, without admission, and says whether all are gone.
    pub async fn delete_instances(&self, definition: &str) -> Result<bool> {
        let Some(handle) = &self.definitions.storage_handle(definition, &self.store) else { return Ok(true) };
        let (all, warnings) = (Scope::default().into(), &Warnings::default());
        let call = self.own_call(handle, "", "", warnings);
        call.look("").await?;
        call.delete_each(&handle.objects.list(&all).objects, &DeleteOptions::default(), Admission::Skip).await?;
        Ok(handle.objects.list(&all).objects.is_empty())
    }
}
