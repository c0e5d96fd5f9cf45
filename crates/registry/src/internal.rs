//! The server's own writes, which take the same path as a client's from admission on.

use std::marker::PhantomData;

use pintle_admission::Cluster;
use pintle_api::Typed;
use pintle_api::meta_v1::ObjectMeta;
use pintle_patch::ApplyConfig;
use pintle_schema::Struct;
use pintle_store::Change;
use pintle_value::{Str, Value};

use crate::handle::label;
use crate::options::{DeleteOptions, WriteOptions};
use crate::verbs::update::Edit;
use crate::{Boxed, Call, Registry, Reply, Result, Warnings, no_such_resource};

/// The objects of one stored kind.
pub struct Internal<'a, T> {
    trees: Trees<'a>,
    kind: PhantomData<fn() -> T>,
}

/// [`Internal`] without its type, so that its writes are compiled once for all kinds.
struct Trees<'a> {
    registry: &'a Registry,
    schema: &'static Struct,
    options: WriteOptions,
}

impl Registry {
    pub fn objects<T: Typed>(&self) -> Internal<'_, T> {
        let options = WriteOptions { manager: "kube-apiserver".into(), ..WriteOptions::default() };
        Internal { trees: Trees { registry: self, schema: T::schema(), options }, kind: PhantomData }
    }
}

impl<T: Typed> Internal<'_, T> {
    /// Writes under another field manager's name.
    pub fn managed_by(mut self, manager: &str) -> Self {
        self.trees.options.manager = manager.into();
        self
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<T> {
        self.trees.registry.get_tree(T::schema(), namespace, name).map(T::from_tree)
    }

    /// An empty namespace lists all.
    pub fn list(&self, namespace: &str) -> Vec<T> {
        (self.trees.registry as &dyn Cluster).list(namespace)
    }

    /// See [`pintle_store::Collection::observe`].
    pub fn observe(&self, observer: impl FnMut(&Change) + Send + 'static) {
        if let Some(handle) = self.trees.registry.handle_of(T::schema()) {
            handle.objects.observe(observer);
        }
    }

    pub async fn create(&self, object: T) -> Result<T> {
        self.trees.create(object.into_tree()).await.map(T::from_tree)
    }

    /// Changes the stored object through a subresource, or through the resource itself if that is empty. `change`
    /// runs again after each lost race, and its error ends the update.
    pub async fn update(
        &self,
        namespace: &str,
        name: &str,
        subresource: &str,
        change: impl Fn(&mut T) -> Result<()> + Sync,
    ) -> Result<T> {
        self.trees.update(namespace, name, subresource, &|tree| change(T::of_mut(tree))).await.map(T::from_tree)
    }

    /// Applies `config`, with force, to the status of the object that it names.
    pub async fn apply_status(&self, config: Value) -> Result<()> {
        self.trees.apply_status(config).await
    }

    pub async fn delete(&self, namespace: &str, name: &str, options: &DeleteOptions) -> Result<()> {
        self.trees.delete(namespace, name, options).await
    }
}

impl Trees<'_> {
    fn create(&self, mut object: Value) -> Boxed<'_, Value> {
        Box::pin(async move {
            let (namespace, warnings) = (Str::new(ObjectMeta::within(&object).namespace()), Warnings::default());
            let call = self.call(&namespace, "", "", &warnings)?;
            label(&mut object, call.handle.stored);
            tree_of(&call, call.create_object(object, &self.options).await?)
        })
    }

    fn update<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        subresource: &'a str,
        change: &'a (dyn Fn(&mut Value) -> Result<()> + Sync),
    ) -> Boxed<'a, Value> {
        Box::pin(async move {
            let warnings = Warnings::default();
            let call = self.call(namespace, name, subresource, &warnings)?;
            let (reply, _) = call.modify(&Edit::With(change), &self.options).await?;
            tree_of(&call, reply)
        })
    }

    fn apply_status(&self, mut config: Value) -> Boxed<'_, ()> {
        Box::pin(async move {
            let (metadata, warnings) = (ObjectMeta::within(&config).clone(), Warnings::default());
            let call = self.call(metadata.namespace(), metadata.name(), "status", &warnings)?;
            label(&mut config, call.handle.stored);
            let edit = Edit::Apply(ApplyConfig { value: config, oddities: Vec::new() });
            call.modify(&edit, &WriteOptions { force: true, ..self.options.clone() }).await.map(drop)
        })
    }

    fn delete<'a>(&'a self, namespace: &'a str, name: &'a str, options: &'a DeleteOptions) -> Boxed<'a, ()> {
        Box::pin(async move { self.call(namespace, name, "", &Warnings::default())?.delete(options).await.map(drop) })
    }

    fn call<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        subresource: &'a str,
        warnings: &'a Warnings,
    ) -> Result<Call<'a>> {
        let handle = self.registry.handle_of(self.schema).ok_or_else(no_such_resource)?;
        Ok(Call { subresource, ..self.registry.own_call(handle, namespace, name, warnings) })
    }
}

fn tree_of(call: &Call, reply: Reply) -> Result<Value> {
    match reply {
        Reply::Stored(resting) => call.handle.decode(&resting),
        Reply::Tree(_, tree) => Ok(tree),
    }
}
