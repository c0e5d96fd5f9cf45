//! The shape of objects: what each field holds, and how each encoding and patch type treats it.

use std::fmt;

use crate::name_hash::{EMPTY_SLOT, name_hash};

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    Bool,
    Int32,
    Int64,
    Float,
    String,
    /// Base64 in JSON.
    Bytes,
    Time,
    MicroTime,
    Duration,
    Quantity,
    IntOrString,
    /// JSON text inside a message with one bytes field: `RawExtension`, `FieldsV1` and a CRD's `JSON`.
    Raw,
    /// Any JSON value, with no protobuf form: the cells of a Table.
    Any,
    Struct(&'static Struct),
    List(&'static Type),
    /// Keys are strings.
    Map(&'static Type),
    /// A list of strings that protobuf wraps in a message, as field 1: `ExtraValue` and `Verbs`.
    WrappedStrings,
    /// A struct in protobuf, of which JSON shows just one field: `JSONSchemaPropsOr{Array,Bool,StringArray}`.
    Either(&'static Struct),
}

/// How server-side apply treats a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListType {
    Atomic,
    Set,
    /// Items are told apart by these fields.
    Map(&'static [&'static str]),
}

#[derive(Debug)]
pub struct Field {
    /// The JSON name. An inline field has none.
    pub name: &'static str,
    /// Upstream's messages quote it.
    pub go_name: &'static str,
    /// The Go type as upstream's decoding errors print it, without a leading `*`: `v1.PullPolicy`, `[]string`.
    pub go_type: &'static str,
    pub ty: Type,
    /// The protobuf field number, or 0 for a field that protobuf leaves out.
    pub tag: u32,
    /// A struct whose fields JSON merges into the parent's. Protobuf nests it as usual.
    pub inline: bool,
    /// Absent differs from the zero value.
    pub pointer: bool,
    pub omit_empty: bool,
    pub omit_zero: bool,
    pub required: bool,
    /// Strategic merge patch merges this list instead of replacing it.
    pub patch_merge: bool,
    pub patch_retain_keys: bool,
    /// Strategic merge patch replaces this value whole.
    pub patch_replace: bool,
    pub patch_merge_key: Option<&'static str>,
    /// As server-side apply sees it: a list without a declared type follows its patch strategy.
    pub list_type: ListType,
    /// Server-side apply treats this map or struct as one value, by the field's marker or else by its type's.
    pub atomic: bool,
    /// The OpenAPI default as JSON text, unless that is the zero value. Apply uses it for omitted list keys.
    pub default: Option<&'static str>,
    /// OpenAPI gives the zero value as the default, and apply uses that for an omitted list key.
    pub defaults_to_zero: bool,
    /// `list_type` comes from a marker on the field, which OpenAPI shows.
    pub declares_list_type: bool,
    /// `atomic` comes from a marker on the field, which OpenAPI shows.
    pub declares_map_type: bool,
    /// The OpenAPI enum. For a list or a map, that of its elements.
    pub allowed_values: &'static [&'static str],
}

pub struct Struct {
    /// The OpenAPI name: `io.k8s.api.core.v1.PodSpec`.
    pub name: &'static str,
    /// The Rust module of its package: `core_v1`, `meta_v1`, `apiextensions_v1`.
    pub module: &'static str,
    /// `PodSpec`.
    pub go_name: &'static str,
    /// The fields as declared, inline ones included. This is JSON's order.
    pub fields: &'static [Field],
    /// The fields that have a tag, sorted by it. This is protobuf's order.
    pub by_tag: &'static [&'static Field],
    /// The fields that JSON shows, with inline structs flattened, sorted by name.
    pub by_name: &'static [&'static Field],
    /// Server-side apply treats it as one value.
    pub atomic: bool,
    /// OpenAPI's `x-kubernetes-unions`, as JSON text.
    pub unions: Option<&'static str>,
    /// No value of it takes fewer bytes as a field in protobuf, which writes even a zero unless it is a pointer.
    pub least_bytes: usize,
    /// Its own, and below the number of structs, so that a codec can keep a table of its own about them.
    pub number: usize,
    /// A hash table of positions in `by_name`. Its length is a power of two, and some slots are empty.
    pub(crate) slots: &'static [u8],
}

impl Struct {
    /// Whether it is [`crate::CUSTOM`], which keeps the fields that it does not declare.
    #[inline]
    pub fn is_open(&self) -> bool {
        std::ptr::eq(self, &crate::CUSTOM)
    }

    /// The field with this JSON name, looking through inline structs.
    #[inline]
    pub fn field(&self, name: &str) -> Option<&'static Field> {
        let mut at = name_hash(name);
        loop {
            let position = self.slots[at & (self.slots.len() - 1)];
            if position == EMPTY_SLOT {
                return None;
            }
            let field = self.by_name[usize::from(position)];
            if field.name == name {
                return Some(field);
            }
            at += 1;
        }
    }
}

/// Prints the name alone, since types can contain themselves.
impl fmt::Debug for Struct {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// A type that can stand at the top of a document.
#[derive(Debug)]
pub struct Kind {
    /// `apps/v1`, or `v1` for the core group.
    pub api_version: &'static str,
    pub name: &'static str,
    pub root: &'static Struct,
}
