//! How spec, status and generation pass through creates and updates. Most of these fit a hook as they are.

use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Typed, View};
use pintle_schema::Struct;
use pintle_value::{At, Value};

use crate::{Context, Door};

/// For `prepare_create`: a new object has no status.
pub fn clear<T: Typed>(object: &mut T, _: &Context) {
    put(object, "status", Value::Null);
}

/// For `prepare_create`: a new object has no status, and is in its first generation.
pub fn start<T: Typed>(object: &mut T, context: &Context) {
    clear(object, context);
    first_generation(object, context);
}

pub fn first_generation<T: Typed>(object: &mut T, _: &Context) {
    ObjectMeta::within_mut(object.tree_mut()).set_generation(1);
}

pub fn keep_status<T: Typed>(new: &mut T, old: &T) {
    keep(T::schema(), new.tree_mut(), old.tree(), "status");
}

pub fn keep_spec<T: Typed>(new: &mut T, old: &T) {
    keep(T::schema(), new.tree_mut(), old.tree(), "spec");
}

/// Keeps the spec, and the metadata that belongs to whoever owns the spec.
pub fn keep_spec_and_metadata<T: Typed>(new: &mut T, old: &T) {
    keep_spec(new, old);
    keep_metadata(ObjectMeta::within_mut(new.tree_mut()), ObjectMeta::within(old.tree()));
}

fn keep_metadata(new: &mut ObjectMeta, old: &ObjectMeta) {
    for field in
        ["deletionTimestamp", "generation", "selfLink", "labels", "annotations", "finalizers", "ownerReferences"]
    {
        keep(ObjectMeta::schema(), new.tree_mut(), old.tree(), field);
    }
}

pub fn next_generation<T: Typed>(new: &mut T, old: &T) {
    let generation = ObjectMeta::within(old.tree()).generation().saturating_add(1);
    ObjectMeta::within_mut(new.tree_mut()).set_generation(generation);
}

pub fn is_new_generation<T: Typed>(new: &T, old: &T) -> bool {
    ObjectMeta::within(new.tree()).generation() != ObjectMeta::within(old.tree()).generation()
}

/// Starts a new generation if the meaning of the spec has changed.
pub fn count_generation<T: Typed>(new: &mut T, old: &T) {
    if !pintle_api::same_field(new, old, "spec") {
        next_generation(new, old);
    }
}

pub fn keep_status_and_count<T: Typed>(new: &mut T, old: &T) {
    keep_status(new, old);
    count_generation(new, old);
}

/// The usual door of a resource that has a status and counts generations.
pub const fn spec_door<T: Typed>(validate: fn(&T, &T, &Context, At)) -> Door<T> {
    Door { prepare: keep_status_and_count, resets: &["status"], ..Door::new(validate) }
}

/// The usual door of a status subresource.
pub const fn status_door<T: Typed>(validate: fn(&T, &T, &Context, At)) -> Door<T> {
    Door { prepare: keep_spec, resets: &["spec"], ..Door::new(validate) }
}

/// Sets a field by its JSON name, keeping the tree canonical. Null unsets it.
pub fn put<T: Typed>(holder: &mut T, field: &str, value: Value) {
    put_in(T::schema(), holder.tree_mut(), field, value);
}

// These two are not generic, so that they are compiled once for all kinds.

fn put_in(schema: &Struct, holder: &mut Value, field: &str, value: Value) {
    if let Some(field) = schema.field(field) {
        field.put(holder, value);
    }
}

fn keep(schema: &Struct, new: &mut Value, old: &Value, field: &str) {
    put_in(schema, new, field, old.get(field).clone());
}
