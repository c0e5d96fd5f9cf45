//! The rules of a custom resource, in one of its versions.

use std::sync::{Arc, OnceLock};

use pintle_api::meta_v1::ObjectMeta;
use pintle_api::{Object, View};
use pintle_cel::rules::Rules;
use pintle_kinds::shared::{meta, status};
use pintle_kinds::table::{Column, Row};
use pintle_kinds::{Context, Manners, Strategy, Warnings};
use pintle_patch::Plain;
use pintle_value::{ApiError, At, ErrorKind, Errors, Quoted, Str, Value, names};

use crate::columns::Columns;
use crate::schema::Schema;
use crate::{Definition, Version};

pub struct Custom {
    pub definition: Arc<Definition>,
    position: usize,
    columns: OnceLock<Columns>,
    rules: OnceLock<Option<Rules>>,
}

impl Custom {
    /// `position` is among the definition's versions.
    pub fn new(definition: Arc<Definition>, position: usize) -> Custom {
        Custom { definition, position, columns: OnceLock::new(), rules: OnceLock::new() }
    }

    pub fn version(&self) -> &Version {
        &self.definition.versions[self.position]
    }

    fn schema(&self) -> &Arc<Schema> {
        self.definition.schema(self.position)
    }

    /// An object of another kind is left as it is, for validation to refuse.
    fn is_of_kind(&self, object: &Value) -> bool {
        object.get("kind").text() == self.version().resource.kind.name
    }

    fn printer(&self) -> &Columns {
        self.columns.get_or_init(|| Columns::new(self.version().spec.additional_printer_columns()))
    }

    /// Equal for versions that prune and default alike.
    pub fn digest(&self) -> u64 {
        self.schema().digest.wrapping_add(self.definition.summary.spec().preserve_unknown_fields().into())
    }

    /// Whether it has all of its defaults.
    pub fn is_complete(&self, object: &Value) -> bool {
        self.schema().has_all_defaults(object)
    }

    /// Gives an object that is to be written its defaults, unless they would make it far too large to store.
    pub fn complete(&self, object: &mut Value) -> Result<(), ApiError> {
        if self.is_of_kind(object) && self.schema().apply_defaults(object).is_err() {
            return Err(ApiError::too_large("the defaults in its schema make the object larger than could be stored"));
        }
        Ok(())
    }

    /// This version as the owners of fields see it.
    pub fn ownership(&self) -> pintle_patch::Version {
        let outline = Some(self.schema().clone() as _);
        pintle_patch::Version { outline, ..pintle_patch::Version::of(self.version().resource.kind) }
    }

    /// The value that a field selector sees.
    pub fn selectable_value(object: &Value, field: &str) -> String {
        Some(object.dig(field.split('.')))
            .filter(|it| !it.is_null())
            .map(|it| Plain(it).to_string())
            .unwrap_or_default()
    }

    fn validate(&self, door: &str, new: &Value, old: Option<&Value>, context: &Context, at: At) {
        let schema = self.schema();
        let errors = at.capture(|at| {
            if at.passes(|at| self.validate_type(new, at)) {
                self.validate_values(door, new, old, at);
            }
            if door != "status" {
                schema.validate_embedded(new, at);
            }
            let repeats = at.capture(|at| schema.validate_uniqueness(new, at));
            let had_repeats = |old| !Errors::collect(|at| schema.validate_uniqueness(old, at)).is_empty();
            if !repeats.is_empty() && !old.is_some_and(had_repeats) {
                repeats.into_iter().for_each(|error| at.push(error));
            }
        });
        use ErrorKind::*;
        let is_misshapen =
            errors.iter().any(|it| matches!(it.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid));
        errors.into_iter().for_each(|error| at.push(error));
        match self.rules.get_or_init(|| Rules::compile(&self.definition.sources()[self.position])) {
            None => {}
            Some(_) if is_misshapen => at.invalid(
                Value::Null,
                "some validation rules were not checked because the object was invalid; correct the existing errors \
                 to complete validation",
            ),
            Some(rules) => {
                let mut warnings = Vec::new();
                rules.validate(new, old, at, &mut warnings);
                warnings.into_iter().for_each(|warning| context.requester.warn(warning));
            }
        }
    }

    fn validate_type(&self, object: &Value, at: At) {
        let kind = self.version().resource.kind;
        for (field, wanted) in [("kind", kind.name), ("apiVersion", kind.api_version)] {
            if object.get(field).text() != wanted {
                at.field(field).invalid(object.get(field).text(), format_args!("must be {wanted}"));
            }
        }
    }

    fn validate_values(&self, door: &str, new: &Value, old: Option<&Value>, at: At) {
        match old {
            Some(old) => meta::validate_generic_update(Object::of(new), Object::of(old), at),
            None => meta::validate_generic(Object::of(new), meta::DNS_SUBDOMAIN, at),
        }
        let (schema, scale) = (self.schema(), self.version().scale.as_ref());
        if door != "status" {
            schema.validate(new, old, at);
            scale.inspect(|scale| scale.validate_spec(new, at));
        } else if let Some((schema, status)) = schema.property("status").zip(status_of(new)) {
            schema.validate(status, old.and_then(status_of), at.field("status"));
        }
        scale.inspect(|scale| scale.validate_status(new, at));
    }
}

fn status_of(object: &Value) -> Option<&Value> {
    object.as_map()?.get("status")
}

fn copy_status(to: &mut Value, from: &Value) {
    match status_of(from) {
        Some(status) => to.insert("status", status.clone()),
        None => drop(to.remove("status")),
    }
}

fn warn_of_finalizers(new: &Value, old: &Value, warnings: &mut Warnings) {
    let names = |object| ObjectMeta::within(object).finalizers().iter().map(|name| name.as_str());
    let known: std::collections::BTreeSet<_> = names(old).collect();
    let is_vague = |name: &str| {
        names::qualified_name(name).is_empty()
            && !Errors::collect(|at| meta::standard_or_qualified_finalizer(name, at)).is_empty()
    };
    warnings.extend(names(new).filter(|name| !known.contains(name) && is_vague(name)).map(|name| {
        let hint = if name.contains('.') { " including a path (/)" } else { "" };
        format!(
            "metadata.finalizers: {}: prefer a domain-qualified finalizer name{hint} to avoid accidental \
             conflicts with other finalizer writers",
            Quoted(name)
        )
    }));
}

impl Strategy for Custom {
    fn manners(&self) -> Manners {
        Manners { unconditional_update: false, ..Manners::USUAL }
    }

    fn prune(&self, object: &mut Value, oddities: &mut Vec<String>) -> Result<(), String> {
        if !self.is_of_kind(object) {
            return Ok(());
        }
        if !self.definition.summary.spec().preserve_unknown_fields() {
            self.schema().prune(object, oddities);
        }
        self.schema().conform_embedded(object, oddities)
    }

    /// A stored object that has no room for its defaults goes without, so that it can still be listed and deleted.
    fn apply_defaults(&self, object: &mut Value) {
        let _ = self.complete(object);
    }

    fn prepare_create(&self, object: &mut Value, context: &Context) {
        if self.version().has_status() {
            object.remove("status");
        }
        status::first_generation(Object::of_mut(object), context);
    }

    fn validate_create(&self, object: &Value, context: &Context, at: At) {
        self.validate("", object, None, context, at);
    }

    fn warn_create(&self, object: &Value, warnings: &mut Warnings) {
        warn_of_finalizers(object, Value::null(), warnings);
    }

    fn prepare_update(&self, door: &str, new: &mut Value, old: &Value) {
        if door == "status" {
            let given = std::mem::replace(new, old.clone());
            ObjectMeta::within_mut(new).set_managed_fields(ObjectMeta::within(&given).managed_fields().to_vec());
            return copy_status(new, &given);
        }
        if self.version().has_status() {
            copy_status(new, old);
        }
        let is_content = |(name, _): &&(Str, Value)| name != "metadata";
        if !new.entries().iter().filter(is_content).eq(old.entries().iter().filter(is_content)) {
            status::next_generation(Object::of_mut(new), Object::of(old));
        }
    }

    fn validate_update(&self, door: &str, new: &Value, old: &Value, context: &Context, at: At) {
        self.validate(door, new, Some(old), context, at);
    }

    fn warn_update(&self, _: &str, new: &Value, old: &Value, warnings: &mut Warnings) {
        warn_of_finalizers(new, old, warnings);
    }

    fn resets(&self, door: &str) -> &'static [&'static str] {
        match door {
            "status" => &["spec"],
            _ if self.version().has_status() => &["status"],
            _ => &[],
        }
    }

    fn canonicalize(&self, _: &mut Value) {}

    fn grace_period(&self, _: &Value, _: Option<i64>) -> Option<i64> {
        None
    }

    fn selectable_name<'a>(&self, field: &'a str) -> Result<&'a str, String> {
        let Version { resource, spec, .. } = self.version();
        let is_known = field == "metadata.name"
            || (field == "metadata.namespace" && resource.namespaced)
            || spec.selectable_fields().iter().any(|it| it.json_path().strip_prefix('.') == Some(field));
        if is_known { Ok(field) } else { Err(format!("field label not supported: {field}")) }
    }

    /// None are stored: they differ between versions, and a definition can add some later.
    fn selectable_values(&self, _: &Value) -> Vec<(&'static str, Str)> {
        Vec::new()
    }

    fn columns(&self) -> Vec<Column<'_>> {
        self.printer().headers()
    }

    fn table_reads(&self) -> &'static [&'static str] {
        &[]
    }

    fn fill_row(&self, object: &Value, row: &mut Row) {
        self.printer().fill(object, row);
    }
}
