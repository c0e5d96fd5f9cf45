//! Drops the fields that a schema does not know, and the nulls that it has no use for.

use pintle_value::{At, Complaints, Errors, Quoted, Value};

use super::edit::{self, Edited, Fate};
use super::{Others, RESOURCE_FIELDS, Schema};

/// Upstream has no such limit, but a warning for each of a million fields would help nobody.
pub(super) const MAX_UNKNOWN: usize = 1000;

struct Pruning {
    unknown: Complaints,
    drops_nulls: bool,
}

impl Schema {
    /// Notes each unknown field in `oddities`.
    pub fn prune(&self, object: &mut Value, oddities: &mut Vec<String>) {
        let mut pruning = Pruning { unknown: Complaints::at_most(MAX_UNKNOWN), drops_nulls: true };
        if let Some(pruned) = pruning.value(Some(self), false, object, Errors::default().root()) {
            *object = pruned;
        }
        let mut unknown = pruning.unknown.into_texts();
        unknown.sort_unstable();
        oddities.extend(unknown.iter().map(|path| format!("unknown field {}", Quoted(path))));
    }

    pub fn has_unknown_fields(&self, value: &Value) -> bool {
        let mut pruning = Pruning { unknown: Complaints::at_most(0), drops_nulls: false };
        pruning.value(Some(self), false, value, Errors::default().root()).is_some()
    }
}

impl Pruning {
    /// With no schema, no field is known. The items of a list that `preserves` unknown fields do so too.
    fn value(&mut self, schema: Option<&Schema>, preserves: bool, value: &Value, at: At) -> Edited {
        let preserves = preserves || schema.is_some_and(|schema| schema.preserves);
        match value {
            _ if preserves && schema.is_none() => None,
            Value::Map(_) => edit::entries(value, |name, child| self.entry(schema, preserves, name, child, at)),
            Value::List(_) => {
                let items = schema.and_then(|schema| schema.items.as_deref());
                edit::items(value, |index, item| self.value(items, preserves, item, at.index(index)))
            }
            _ => None,
        }
    }

    fn entry(&mut self, holder: Option<&Schema>, preserves: bool, name: &str, value: &Value, at: At) -> Fate {
        let schema = holder.and_then(|holder| holder.entry(name));
        let is_void = |schema: &Schema| value.is_null() && !schema.nullable && schema.default.is_none();
        if self.drops_nulls && schema.is_some_and(is_void) {
            Fate::Goes
        } else if holder.is_some_and(|holder| holder.is_resource) && RESOURCE_FIELDS.contains(&name) {
            Fate::Stays
        } else if schema.is_some() || holder.is_some_and(|holder| !matches!(holder.others, Others::Unsaid)) {
            self.value(schema, false, value, at.field(name)).into()
        } else if preserves {
            Fate::Stays
        } else {
            self.unknown.add(|| at.field(name).to_string());
            Fate::Goes
        }
    }
}
