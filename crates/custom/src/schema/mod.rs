//! A structural schema, compiled for what is done to every object: pruning, defaulting, validation and ownership.

mod defaults;
mod edit;
pub(crate) mod embedded;
pub(crate) mod formats;
mod junctors;
mod lists;
mod outline;
mod prune;
mod validate;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use pintle_codec::json::expand;
use pintle_syntax::Pattern;
use pintle_value::{Str, Value, json};

use self::defaults::Fallback;
use self::formats::Format;
use crate::weak_table::WeakTable;

pub(crate) const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
pub(crate) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(crate) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(crate) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(crate) const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub(crate) const MAP_TYPE: &str = "x-kubernetes-map-type";
pub(crate) const RULES: &str = "x-kubernetes-validations";
/// What a resource has whether or not its schema says so.
pub(crate) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
pub(crate) const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Keywords that make no difference here, so that schemas which differ only in them are shared.
const IGNORED: [&str; 5] = ["description", "title", "example", "externalDocs", RULES];
const STRUCTURE: [&str; 13] = [
    "type",
    "nullable",
    "default",
    "properties",
    "additionalProperties",
    "items",
    "required",
    PRESERVES,
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    LIST_KEYS,
    MAP_TYPE,
];

pub(crate) struct Schema {
    /// Stands for all that is here and below, and stays the same from one run to the next.
    pub digest: u64,
    ty: Type,
    nullable: bool,
    preserves: bool,
    /// Whether it or a schema above it preserves unknown fields, which is what ownership asks.
    within_preserving: bool,
    /// It is the root, or an embedded resource.
    is_resource: bool,
    is_embedded: bool,
    atomic_map: bool,
    list: ListType,
    default: Option<Box<Fallback>>,
    /// Sorted by name.
    properties: Box<[(Str, Arc<Schema>)]>,
    /// The positions of the properties that have a default.
    defaulted: Box<[usize]>,
    others: Others,
    items: Option<Arc<Schema>>,
    required: Box<[Str]>,
    limits: Option<Box<Limits>>,
    /// What can be found here or below, so that a walk skips the rest.
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

enum ListType {
    Atomic,
    Set,
    Map(Box<[Str]>),
}

/// `additionalProperties`.
enum Others {
    Unsaid,
    Forbidden,
    Allowed,
    Typed(Arc<Schema>),
}

#[derive(Clone, Copy, Default)]
struct Holds {
    defaults: bool,
    defaulted_keys: bool,
    embedded: bool,
    unique_items: bool,
}

/// What most schemas go without.
struct Limits {
    format: Option<Format>,
    /// With its text. One that is malformed, in a definition from before they were checked, matches nothing.
    pattern: Option<Arc<(Str, Option<Pattern>)>>,
    choices: Box<[Value]>,
    /// Each with whether it is exclusive.
    minimum: Option<(f64, bool)>,
    maximum: Option<(f64, bool)>,
    multiple_of: Option<f64>,
    length: Bounds,
    items: Bounds,
    properties: Bounds,
    all_of: Box<[Arc<Schema>]>,
    any_of: Box<[Arc<Schema>]>,
    one_of: Box<[Arc<Schema>]>,
    not: Option<Arc<Schema>>,
}

type Bounds = [Option<i64>; 2];

pub(crate) fn is_set(source: &Value, keyword: &str) -> bool {
    source.get(keyword).as_bool() == Some(true)
}

/// The `default` of a schema, or one of its `enum`, which it carries as text.
pub(crate) fn parsed(raw: &Value) -> Value {
    expand(raw).map(|value| value.into_owned()).unwrap_or_default()
}

fn as_float(value: &Value) -> Option<f64> {
    if let Value::Float(float) = value { Some(*float) } else { value.as_int().map(|int| int as f64) }
}

impl Schema {
    pub fn of_resource(source: &Value) -> Arc<Schema> {
        Schema::compile(source, true, false)
    }

    pub fn of_part(source: &Value) -> Arc<Schema> {
        Schema::compile(source, false, false)
    }

    /// Real definitions repeat large parts, such as a pod's spec, within and among themselves.
    fn compile(source: &Value, is_root: bool, within_preserving: bool) -> Arc<Schema> {
        static SHARED: WeakTable<u64, Schema> = WeakTable::new();
        let schema = Schema::new(source, is_root, within_preserving || is_set(source, PRESERVES));
        SHARED.share(schema.digest, || schema)
    }

    fn new(source: &Value, is_root: bool, within_preserving: bool) -> Schema {
        let child = |source: &Value| Schema::compile(source, false, within_preserving);
        let names = |keyword| source.get(keyword).items().iter().map(|name| Str::new(name.text())).collect();
        let is_limit = |keyword: &str| !STRUCTURE.contains(&keyword) && !IGNORED.contains(&keyword);
        let mut schema = Schema {
            digest: 0,
            ty: match source.get("type").text() {
                _ if is_set(source, INT_OR_STRING) => Type::IntOrString,
                "object" => Type::Object,
                "array" => Type::Array,
                "string" => Type::String,
                "integer" => Type::Integer,
                "number" => Type::Number,
                "boolean" => Type::Boolean,
                _ => Type::Any,
            },
            nullable: is_set(source, "nullable"),
            preserves: is_set(source, PRESERVES),
            within_preserving,
            is_resource: is_root || is_set(source, EMBEDDED),
            is_embedded: !is_root && is_set(source, EMBEDDED),
            atomic_map: source.get(MAP_TYPE).text() == "atomic",
            list: match source.get(LIST_TYPE).text() {
                "set" => ListType::Set,
                "map" => ListType::Map(names(LIST_KEYS)),
                _ => ListType::Atomic,
            },
            default: Fallback::new(parsed(source.get("default"))),
            properties: source.get("properties").entries().iter().map(|(name, it)| (name.clone(), child(it))).collect(),
            defaulted: Box::default(),
            others: match source.get("additionalProperties") {
                Value::Bool(true) => Others::Allowed,
                Value::Bool(false) => Others::Forbidden,
                typed @ Value::Map(_) => Others::Typed(child(typed)),
                _ => Others::Unsaid,
            },
            items: source.get("items").as_map().map(|_| child(source.get("items"))),
            required: names("required"),
            limits: source.entries().iter().any(|(keyword, _)| is_limit(keyword)).then(|| Limits::new(source).into()),
            holds: Holds::default(),
        };
        schema.defaulted =
            (0..schema.properties.len()).filter(|at| schema.properties[*at].1.default.is_some()).collect();
        let holds = Holds {
            defaulted_keys: schema.defaulted_keys().next().is_some()
                || schema.children().any(|it| it.holds.defaulted_keys),
            defaults: schema.children().any(|child| child.default.is_some() || child.holds.defaults),
            embedded: schema.is_embedded || schema.children().any(|child| child.holds.embedded),
            unique_items: !matches!(schema.list, ListType::Atomic) || schema.children().any(|it| it.holds.unique_items),
        };
        (schema.holds, schema.digest) = (holds, schema.digest_of(source, is_root));
        schema
    }

    fn digest_of(&self, source: &Value, is_root: bool) -> u64 {
        let (mut hasher, mut text) = (DefaultHasher::new(), Vec::new());
        for (keyword, value) in source.entries().iter().filter(|(keyword, _)| !IGNORED.contains(&keyword.as_str())) {
            keyword.hash(&mut hasher);
            let is_child = matches!(keyword.as_str(), "properties" | "additionalProperties" | "items");
            if !is_child || value.as_map().is_none() {
                json::write_value(&mut text, value);
                text.push(b',');
            }
        }
        (text, is_root, self.within_preserving).hash(&mut hasher);
        self.properties.iter().for_each(|(name, _)| name.hash(&mut hasher));
        self.children().for_each(|child| child.digest.hash(&mut hasher));
        hasher.finish()
    }

    fn children(&self) -> impl Iterator<Item = &Schema> {
        self.properties.iter().map(|(_, property)| &**property).chain(self.typed_others()).chain(self.items.as_deref())
    }

    fn defaulted_properties(&self) -> impl Iterator<Item = &(Str, Arc<Schema>)> {
        self.defaulted.iter().map(|at| &self.properties[*at])
    }

    fn typed_others(&self) -> Option<&Schema> {
        if let Others::Typed(schema) = &self.others { Some(schema) } else { None }
    }

    pub fn property(&self, name: &str) -> Option<&Schema> {
        let at = self.properties.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()?;
        Some(&self.properties[at].1)
    }

    /// The schema of a property, or else of any other key.
    fn entry(&self, name: &str) -> Option<&Schema> {
        self.property(name).or_else(|| self.typed_others())
    }
}

impl Limits {
    fn new(source: &Value) -> Limits {
        static PATTERNS: WeakTable<Str, (Str, Option<Pattern>)> = WeakTable::new();
        let bound = |keyword, exclusive| as_float(source.get(keyword)).map(|it| (it, is_set(source, exclusive)));
        let bounds = |keywords: [&str; 2]| keywords.map(|keyword| source.get(keyword).as_int());
        let parts = |keyword| source.get(keyword).items().iter().map(Schema::of_part).collect();
        Limits {
            format: Format::named(source.get("format").text()),
            pattern: source
                .get("pattern")
                .as_str()
                .map(|text| PATTERNS.share(text.into(), || (text.into(), Pattern::new(text).ok()))),
            choices: source.get("enum").items().iter().map(parsed).collect(),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: as_float(source.get("multipleOf")),
            length: bounds(["minLength", "maxLength"]),
            items: bounds(["minItems", "maxItems"]),
            properties: bounds(["minProperties", "maxProperties"]),
            all_of: parts("allOf"),
            any_of: parts("anyOf"),
            one_of: parts("oneOf"),
            not: source.get("not").as_map().map(|_| Schema::of_part(source.get("not"))),
        }
    }
}
