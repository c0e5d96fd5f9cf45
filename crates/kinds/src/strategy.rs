//! [`Rules`] with the type erased, so that the registry compiles once for all kinds.

use pintle_api::Typed;
use pintle_value::{At, Str, Value};

use crate::table::{Column, Row};
use crate::{Context, Door, Manners, Rules, Warnings};

/// See [`Rules`] for what each hook does. A `door` is the name of a subresource, or empty for the resource itself.
pub trait Strategy: Send + Sync {
    fn manners(&self) -> Manners;
    /// Drops what the codec kept of a decoded object and the kind does not know, with a note of each in `oddities`.
    fn prune(&self, _object: &mut Value, _oddities: &mut Vec<String>) -> Result<(), String> {
        Ok(())
    }
    fn apply_defaults(&self, object: &mut Value);
    fn warn_received(&self, _object: &Value, _warnings: &mut Warnings) {}
    fn prepare_create(&self, object: &mut Value, context: &Context);
    fn validate_create(&self, object: &Value, context: &Context, at: At);
    fn warn_create(&self, object: &Value, warnings: &mut Warnings);
    fn prepare_update(&self, door: &str, new: &mut Value, old: &Value);
    fn validate_update(&self, door: &str, new: &Value, old: &Value, context: &Context, at: At);
    fn warn_update(&self, door: &str, new: &Value, old: &Value, warnings: &mut Warnings);
    fn resets(&self, door: &str) -> &'static [&'static str];
    fn canonicalize(&self, object: &mut Value);
    /// `None` if the kind is not deleted gracefully.
    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64>;
    /// The name under which `field` is selected, or why it cannot be.
    fn selectable_name<'a>(&self, field: &'a str) -> Result<&'a str, String>;
    fn selectable_values(&self, object: &Value) -> Vec<(&'static str, Str)>;
    fn columns(&self) -> Vec<Column<'_>>;
    fn table_reads(&self) -> &'static [&'static str];
    fn fill_row(&self, object: &Value, row: &mut Row);
}

impl<T> Rules<T> {
    fn door(&self, name: &str) -> &Door<T> {
        self.subresources.iter().find(|(known, _)| *known == name).map_or(&self.update, |(_, door)| door)
    }
}

impl<T: Typed> Strategy for Rules<T> {
    fn manners(&self) -> Manners {
        self.manners
    }

    fn apply_defaults(&self, object: &mut Value) {
        (self.defaults)(T::of_mut(object));
    }

    fn warn_received(&self, object: &Value, warnings: &mut Warnings) {
        (self.warn_received)(T::of(object), warnings);
    }

    fn prepare_create(&self, object: &mut Value, context: &Context) {
        (self.prepare_create)(T::of_mut(object), context);
    }

    fn validate_create(&self, object: &Value, context: &Context, at: At) {
        (self.validate_create)(T::of(object), context, at);
    }

    fn warn_create(&self, object: &Value, warnings: &mut Warnings) {
        (self.warn_create)(T::of(object), warnings);
    }

    fn prepare_update(&self, door: &str, new: &mut Value, old: &Value) {
        (self.door(door).prepare)(T::of_mut(new), T::of(old));
    }

    fn validate_update(&self, door: &str, new: &Value, old: &Value, context: &Context, at: At) {
        (self.door(door).validate)(T::of(new), T::of(old), context, at);
    }

    fn warn_update(&self, door: &str, new: &Value, old: &Value, warnings: &mut Warnings) {
        (self.door(door).warn)(T::of(new), T::of(old), warnings);
    }

    fn resets(&self, door: &str) -> &'static [&'static str] {
        self.door(door).resets
    }

    fn canonicalize(&self, object: &mut Value) {
        (self.canonicalize)(T::of_mut(object));
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        self.grace_period.map(|period| period(T::of(object), requested))
    }

    fn selectable_name<'a>(&self, field: &'a str) -> Result<&'a str, String> {
        let field = self.selection.aliases.iter().find(|(alias, _)| *alias == field).map_or(field, |(_, name)| name);
        let known = field == "metadata.name"
            || (field == "metadata.namespace" && self.selection.namespace)
            || self.selection.fields.iter().any(|(name, _)| *name == field);
        if known { Ok(field) } else { Err((self.selection.refusal)(field)) }
    }

    fn selectable_values(&self, object: &Value) -> Vec<(&'static str, Str)> {
        self.selection.fields.iter().map(|(name, value)| (*name, value(T::of(object)))).collect()
    }

    fn columns(&self) -> Vec<Column<'_>> {
        self.table.columns.to_vec()
    }

    fn table_reads(&self) -> &'static [&'static str] {
        self.table.reads
    }

    fn fill_row(&self, object: &Value, row: &mut Row) {
        (self.table.row)(T::of(object), row);
    }
}
