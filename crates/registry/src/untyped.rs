//! The server's own work on objects of any kind, custom ones included.

use std::sync::Arc;

use pintle_api::meta_v1::ObjectMeta;
use pintle_schema::Verb;
use pintle_store::Object;
use pintle_value::Value;

use crate::options::{DeleteOptions, FieldValidation, WriteOptions};
use crate::verbs::delete::Admission;
use crate::verbs::update::Edit;
use crate::{Call, Handle, PatchKind, Registry, Result, Warnings};

impl Registry {
    /// One for each collection, in the version that its objects are written in.
    pub fn stored_handles(&self) -> Vec<Arc<Handle>> {
        let names = self.definitions.summaries();
        let custom = names.iter().filter_map(|it| self.definitions.storage_handle(it.metadata().name(), &self.store));
        self.stored_built_ins().cloned().chain(custom).collect()
    }

    fn stored_built_ins(&self) -> impl Iterator<Item = &Arc<Handle>> {
        self.handles.iter().filter(|it| !it.converts() && it.resource.verbs.contains(&Verb::Watch))
    }

    pub fn handle_of_collection(&self, collection: &str) -> Option<Arc<Handle>> {
        self.stored_built_ins().find(|it| it.objects.name() == collection).cloned().or_else(|| {
            let (group, plural) = collection.split_once('/')?;
            self.definitions.storage_handle(&format!("{plural}.{group}"), &self.store)
        })
    }

    pub fn handle_of_kind(&self, api_version: &str, kind: &str) -> Option<Arc<Handle>> {
        let mut all = self.handles.iter().map(|it| it.resource).chain(self.definitions.resources());
        let resource = all.find(|it| it.kind.name == kind && it.kind.api_version == api_version)?;
        self.find(resource.group, resource.version, resource.name)
    }

    pub async fn delete_all(&self, handle: &Arc<Handle>, objects: &[Object], options: &DeleteOptions) -> Result<()> {
        self.own_call(handle, "", "", &Warnings::default()).delete_each(objects, options, Admission::Run).await
    }

    pub async fn update_metadata(
        &self,
        handle: &Arc<Handle>,
        object: &Object,
        change: impl Fn(&mut ObjectMeta) + Sync,
    ) -> Result<()> {
        let change = |tree: &mut Value| {
            change(ObjectMeta::within_mut(tree));
            Ok(())
        };
        let options = WriteOptions { manager: "kube-controller-manager".into(), ..WriteOptions::default() };
        let warnings = Warnings::default();
        let call = self.own_call(handle, object.namespace(), object.name(), &warnings);
        call.modify(&Edit::With(&change), &options).await.map(drop)
    }

    /// As `kubectl apply --server-side --force-conflicts` would.
    pub async fn apply(&self, handle: &Arc<Handle>, manifest: &Value, manager: &str) -> Result<()> {
        let (metadata, warnings) = (ObjectMeta::within(manifest), Warnings::default());
        let namespace = match metadata.namespace() {
            _ if !handle.resource.namespaced => "",
            "" => "default",
            given => given,
        };
        let (manager, validation) = (manager.into(), FieldValidation::Strict);
        let options = WriteOptions { manager, validation, force: true, ..WriteOptions::default() };
        if metadata.name().is_empty() || !handle.resource.verbs.contains(&Verb::Patch) {
            return Err(pintle_value::ApiError::bad_request("only a stored object with a name can be applied"));
        }
        let call = self.own_call(handle, namespace, metadata.name(), &warnings);
        call.patch(PatchKind::Apply, manifest.to_string().as_bytes(), &options).await.map(drop)
    }

    pub(crate) fn own_call<'a>(
        &'a self,
        handle: &'a Arc<Handle>,
        namespace: &'a str,
        name: &'a str,
        warnings: &'a Warnings,
    ) -> Call<'a> {
        Call { registry: self, handle, user: &self.own_user, namespace, name, subresource: "", warnings }
    }
}
