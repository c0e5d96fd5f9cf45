//! A schema as the owners of fields see it.

use pintle_patch::{Expected, Outline, Parts, Shape};
use pintle_schema::structs::meta_v1::OBJECT_META;
use pintle_value::{Str, Value};

use super::{ListType, Others, RESOURCE_FIELDS, Schema, Type};

impl Outline for Schema {
    fn parts(&self) -> Parts {
        match self.ty {
            Type::Object | Type::Any if !self.atomic_map => Parts::Entries,
            Type::Array if !matches!(self.list, ListType::Atomic) => Parts::Items,
            _ => Parts::Whole,
        }
    }

    fn expected(&self) -> Expected {
        let has_format = self.limits.as_ref().is_some_and(|it| it.format.is_some_and(|format| format.name != "byte"));
        match self.ty {
            Type::Object => Expected::Map,
            Type::Array => Expected::List,
            Type::String if has_format => Expected::Scalar,
            Type::String => Expected::Text,
            Type::Integer | Type::Number => Expected::Number,
            Type::Boolean => Expected::Bool,
            Type::Any | Type::IntOrString => Expected::Anything,
        }
    }

    fn key_names(&self) -> &[Str] {
        if let ListType::Map(names) = &self.list { names } else { &[] }
    }

    fn declares(&self, name: &str) -> bool {
        self.property(name).is_some() || (self.is_resource && RESOURCE_FIELDS.contains(&name))
    }

    fn entry(&self, name: &str) -> Option<Shape<'_>> {
        let is_free_form = self.within_preserving || (self.properties.is_empty() && !self.is_resource);
        match (name, Schema::entry(self, name), &self.others) {
            ("metadata", ..) if self.is_resource => Some(Shape::root(&OBJECT_META)),
            ("apiVersion" | "kind", ..) if self.is_resource => Some(Shape::element(pintle_schema::Type::String)),
            (_, Some(schema), _) => Some(Shape::Custom(schema)),
            (_, _, Others::Allowed) => Some(Shape::Deduced),
            (_, _, Others::Unsaid) if is_free_form => Some(Shape::Deduced),
            _ => None,
        }
    }

    fn item(&self) -> Shape<'_> {
        self.items.as_deref().map_or(Shape::Deduced, |items| Shape::Custom(items))
    }

    fn default_of(&self, name: &str) -> Option<Value> {
        self.property(name)?.default.as_ref().map(|default| default.value.clone())
    }

    fn can_key(&self, object: &Value) -> bool {
        self.has_room_for_keys(object)
    }
}
