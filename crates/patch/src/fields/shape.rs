//! A type as ownership sees it. The walks in this module know the schema through this alone.

use pintle_codec::json::parse;
use pintle_schema::{Field, ListType, Struct, Type};
use pintle_value::{Str, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    BuiltIn {
        ty: Type,
        list_type: ListType,
        atomic: bool,
    },
    Custom(&'a dyn Outline),
    /// What no schema describes: the keys of a map have their own owners, and anything else is one value.
    Deduced,
}

/// A part of a custom resource's schema. See [`Shape`] for what each method says.
pub trait Outline: Send + Sync {
    fn parts(&self) -> Parts;
    fn expected(&self) -> Expected;
    fn key_names(&self) -> &[Str];
    fn declares(&self, name: &str) -> bool;
    fn entry(&self, name: &str) -> Option<Shape<'_>>;
    fn item(&self) -> Shape<'_>;
    fn default_of(&self, name: &str) -> Option<Value>;
    fn can_key(&self, object: &Value) -> bool;
}

/// How a value divides among owners.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parts {
    Whole,
    Entries,
    Items,
}

impl Parts {
    /// Where a schema allows any value, only a map has entries.
    #[inline]
    pub(super) fn is_whole_for(self, value: &Value) -> bool {
        self == Parts::Whole || (self == Parts::Entries && !matches!(value, Value::Map(_) | Value::Null))
    }
}

/// The JSON type that an applied value must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Map,
    List,
    Text,
    Number,
    Bool,
    Scalar,
    Anything,
}

impl<'a> Shape<'a> {
    pub fn root(schema: &'static Struct) -> Shape<'a> {
        Shape::BuiltIn { ty: Type::Struct(schema), list_type: ListType::Atomic, atomic: false }
    }

    pub fn element(ty: Type) -> Shape<'a> {
        Shape::BuiltIn { ty, list_type: ListType::Atomic, atomic: matches!(ty, Type::Struct(schema) if schema.atomic) }
    }

    #[inline]
    pub(crate) fn parts(self) -> Parts {
        match self {
            Shape::BuiltIn { ty: Type::Struct(_) | Type::Map(_), atomic: false, .. } | Shape::Deduced => Parts::Entries,
            Shape::BuiltIn { ty: Type::List(_) | Type::WrappedStrings, list_type, .. }
                if list_type != ListType::Atomic =>
            {
                Parts::Items
            }
            Shape::BuiltIn { .. } => Parts::Whole,
            Shape::Custom(outline) => outline.parts(),
        }
    }

    /// The fields that tell a list's items apart. If there are none, their values do.
    pub(crate) fn key_names(self) -> SmallVec<[&'a str; 4]> {
        match self {
            Shape::BuiltIn { list_type: ListType::Map(names), .. } => SmallVec::from_slice(names),
            Shape::Custom(outline) => outline.key_names().iter().map(Str::as_str).collect(),
            _ => SmallVec::new(),
        }
    }

    pub(crate) fn expected(self) -> Expected {
        match self {
            Shape::BuiltIn { ty, .. } => match ty {
                Type::Struct(_) | Type::Map(_) => Expected::Map,
                Type::List(_) | Type::WrappedStrings => Expected::List,
                Type::String | Type::Bytes | Type::Duration => Expected::Text,
                Type::Int32 | Type::Int64 | Type::Float => Expected::Number,
                Type::Bool => Expected::Bool,
                Type::Time | Type::MicroTime | Type::Quantity => Expected::Scalar,
                Type::IntOrString | Type::Raw | Type::Any | Type::Either(_) => Expected::Anything,
            },
            Shape::Custom(outline) => outline.expected(),
            Shape::Deduced => Expected::Anything,
        }
    }

    /// Whether the schema has anything to say of a map's entries.
    pub(crate) fn expects_entries(self) -> bool {
        self.expected() == Expected::Map || matches!(self, Shape::Custom(_))
    }

    #[inline]
    fn field(self, name: &str) -> Option<&'static Field> {
        if let Shape::BuiltIn { ty: Type::Struct(schema), .. } = self { schema.field(name) } else { None }
    }

    /// Whether the names of its entries are known to need no escaping.
    pub(crate) fn has_plain_names(self) -> bool {
        matches!(self, Shape::BuiltIn { ty: Type::Struct(_), .. })
    }

    /// Whether the entry is a field of a struct, as opposed to a key of a map.
    pub(crate) fn declares(self, name: &str) -> bool {
        if let Shape::Custom(outline) = self { outline.declares(name) } else { self.field(name).is_some() }
    }

    #[inline]
    pub(crate) fn entry(self, name: &str) -> Option<Shape<'a>> {
        match self {
            Shape::BuiltIn { ty: Type::Map(item), .. } => Some(Shape::element(*item)),
            Shape::BuiltIn { .. } => {
                self.field(name).map(|it| Shape::BuiltIn { ty: it.ty, list_type: it.list_type, atomic: it.atomic })
            }
            Shape::Custom(outline) => outline.entry(name),
            Shape::Deduced => Some(self),
        }
    }

    pub(crate) fn item(self) -> Shape<'a> {
        match self {
            Shape::BuiltIn { ty: Type::List(item), .. } => Shape::element(*item),
            Shape::BuiltIn { .. } => Shape::element(Type::String),
            Shape::Custom(outline) => outline.item(),
            Shape::Deduced => self,
        }
    }

    /// Whether the keys of the object's lists can be spelt out. A long default for a key that many items omit would
    /// take any amount of memory.
    pub(crate) fn can_key(self, object: &Value) -> bool {
        if let Shape::Custom(outline) = self { outline.can_key(object) } else { true }
    }

    /// What stands in for a key field that an item omits.
    pub(crate) fn default_of(self, name: &str) -> Option<Value> {
        if let Shape::Custom(outline) = self {
            return outline.default_of(name);
        }
        let field = self.field(name)?;
        match field.default {
            Some(text) => parse(text.as_bytes()).ok().map(|decoded| decoded.value),
            None => field.defaults_to_zero.then(|| field.ty.zero()),
        }
    }
}
