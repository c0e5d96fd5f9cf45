//! Resources within a custom resource, whose type and metadata are held to the usual rules.

use pintle_api::{Object, View};
use pintle_codec::Room;
use pintle_codec::custom::{conform_metadata, oddity_at};
use pintle_kinds::shared::meta;
use pintle_value::{At, Complaints, Errors, Value, names};

use super::Schema;
use super::edit::{self, Edited};
use super::prune::MAX_UNKNOWN;

impl Schema {
    /// Makes the metadata of each embedded resource canonical, or says why it cannot be.
    pub fn conform_embedded(&self, object: &mut Value, oddities: &mut Vec<String>) -> Result<(), String> {
        let (mut conformed, mut found) = (None, Complaints::at_most(MAX_UNKNOWN));
        let errors = Errors::collect(|at| conformed = self.conformed(object, &mut found, &mut Room::default(), at));
        oddities.extend(found.into_texts());
        if let Some(error) = errors.first() {
            return Err(error.to_string());
        }
        conformed.into_iter().for_each(|conformed| *object = conformed);
        Ok(())
    }

    fn conformed(&self, value: &Value, oddities: &mut Complaints, room: &mut Room, at: At) -> Edited {
        match value {
            _ if !self.holds.embedded => None,
            Value::List(_) => {
                edit::items(value, |index, item| self.items.as_ref()?.conformed(item, oddities, room, at.index(index)))
            }
            _ => edit::entries(value, |name, child| match name {
                "apiVersion" | "kind" if self.is_embedded && child.as_str().is_none() => {
                    at.field(name).invalid(child, "must be a string");
                    None.into()
                }
                "metadata" if self.is_embedded => {
                    let at = at.field(name);
                    let decoded =
                        conform_metadata(child, Value::null(), room).map_err(|why| at.invalid(child, why)).ok();
                    let metadata = decoded.map(|decoded| {
                        decoded.oddities.iter().for_each(|oddity| oddities.add(|| oddity_at(at, oddity)));
                        decoded.value
                    });
                    metadata.filter(|metadata| metadata != child).into()
                }
                _ => {
                    self.entry(name).and_then(|it| it.conformed(child, oddities, room, self.place_of(name, &at))).into()
                }
            }),
        }
    }

    pub fn validate_embedded(&self, value: &Value, at: At) {
        self.visit(value, |schema| schema.holds.embedded, at, &|schema, value, at| {
            if schema.is_embedded && value.as_map().is_some() {
                validate_resource(value, at);
            }
        });
    }

    /// Calls `visitor` with each value whose schema `is_wanted`, as long as those above it are too.
    pub(super) fn visit(
        &self,
        value: &Value,
        is_wanted: fn(&Schema) -> bool,
        at: At,
        visitor: &dyn Fn(&Schema, &Value, At),
    ) {
        if !is_wanted(self) {
            return;
        }
        visitor(self, value, at);
        for (name, child) in value.entries() {
            self.entry(name).inspect(|schema| schema.visit(child, is_wanted, self.place_of(name, &at), visitor));
        }
        for (item, at) in at.each(value.items()) {
            self.items.as_ref().inspect(|schema| schema.visit(item, is_wanted, at, visitor));
        }
    }

    fn place_of<'a>(&self, name: &'a str, at: &'a At) -> At<'a> {
        if self.property(name).is_some() { at.field(name) } else { at.key(name) }
    }
}

fn validate_resource(resource: &Value, at: At) {
    for name in ["apiVersion", "kind"] {
        let at = at.field(name);
        match resource.as_map().and_then(|map| map.get(name)) {
            None => at.required(""),
            Some(Value::Str(text)) if text.is_empty() => at.invalid("", "must not be empty"),
            Some(Value::Str(text)) if name == "kind" => validate_kind(text, at),
            Some(Value::Str(text)) if text.matches('/').count() > 1 => {
                at.invalid(text.as_str(), format_args!("unexpected GroupVersion string: {text}"));
            }
            Some(Value::Str(_)) => {}
            Some(other) => at.invalid(other, "must be a string"),
        }
    }
    let given = resource.get("metadata");
    match conform_metadata(given, Value::null(), &mut Room::default()) {
        Ok(decoded) => {
            let mut named = Object::new();
            named.tree_mut().insert("metadata", decoded.value);
            named.metadata_mut().fill_name("unnamed");
            meta::validate_generic(&named, meta::PATH_SEGMENT, at);
        }
        Err(why) => at.field("metadata").invalid(given, why),
    }
}

pub(crate) fn validate_kind(kind: &str, at: At) {
    let problems = names::dns_1035_label(&kind.to_lowercase());
    if !problems.is_empty() {
        at.invalid(kind, format_args!("may have mixed case, but should otherwise match: {}", problems.join(",")));
    }
}

#[cfg(test)]
mod tests {
    use pintle_value::{Map, object};

    use super::*;

    #[test]
    fn a_long_key_is_not_repeated_for_every_resource_below_it() {
        let resources = object! { "items": object! { "x-kubernetes-embedded-resource": true } };
        let schema = Schema::of_part(&object! { "additionalProperties": resources });
        let list: Value = std::iter::repeat_n(object! { "metadata": object! { "odd": 1 } }, 200).collect();
        let (key, mut oddities) = ("k".repeat(100_000), Vec::new());
        schema.conform_embedded(&mut Map::from_iter([(&*key, list)]).into(), &mut oddities).unwrap();
        assert!(oddities[1] == format!(r#"unknown field "[{key}][1].metadata.odd""#));
        assert!(oddities.concat().len() < 5 << 20);
    }
}
