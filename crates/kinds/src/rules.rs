//! The form in which a kind states its behaviour. The registry runs the hooks in the order they stand here.

use pintle_api::{Typed, authentication_v1::UserInfo};
use pintle_value::{At, Quoted, Str, Value};

use crate::shared::meta;
use crate::table::Table;

pub type Warnings = Vec<String>;

/// Whoever made a request.
pub trait Requester: Sync {
    fn user_info(&self) -> UserInfo;

    /// For a warning that only validation can find.
    fn warn(&self, _warning: String) {}
}

/// What hooks may know besides the object.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The version in the request's path, which may not be the stored one.
    pub api_version: &'a str,
    pub requester: &'a dyn Requester,
    /// `--allow-privileged`.
    pub allow_privileged: bool,
}

/// Start from [`Rules::new`], and override what the kind needs.
pub struct Rules<T: 'static> {
    pub manners: Manners,
    /// Runs on all that is decoded, and again before it is stored. It also does what upstream's conversion to its
    /// internal type and back does, such as folding a Secret's `stringData` into `data`.
    pub defaults: fn(&mut T),
    /// Warnings about a new object as it came, which are given even if it is refused.
    pub warn_received: fn(&T, &mut Warnings),
    /// Runs after mutating admission: clears status, sets the generation, drops disabled fields.
    pub prepare_create: fn(&mut T, &Context),
    pub validate_create: fn(&T, &Context, At),
    pub warn_create: fn(&T, &mut Warnings),
    /// Updates of the resource itself.
    pub update: Door<T>,
    /// The subresources that update the same object by other rules, such as `status`.
    pub subresources: &'static [(&'static str, Door<T>)],
    /// Runs last, on a valid object.
    pub canonicalize: fn(&mut T),
    /// For a kind that is deleted gracefully: the seconds that it gets, given those that were asked for.
    pub grace_period: Option<fn(&T, Option<i64>) -> i64>,
    pub selection: Selection<T>,
    pub table: Table<T>,
}

impl<T: Typed> Rules<T> {
    pub const fn new(validate_create: fn(&T, &Context, At), update: Door<T>) -> Rules<T> {
        Rules {
            manners: Manners::USUAL,
            defaults: |_| {},
            warn_received: |_, _| {},
            prepare_create: |_, _| {},
            validate_create,
            warn_create: |_, _| {},
            update,
            subresources: &[],
            canonicalize: |_| {},
            grace_period: None,
            selection: Selection::METADATA,
            table: Table::NAME_AND_TIME,
        }
    }
}

/// One way to update an object. Each hook takes the new object and then the old one.
pub struct Door<T> {
    /// Puts back what this door may not change, and counts the generation.
    pub prepare: fn(&mut T, &T),
    /// The registry checks the metadata too, so upstream's repeats of those failures are made here.
    pub validate: fn(&T, &T, &Context, At),
    pub warn: fn(&T, &T, &mut Warnings),
    /// Dotted paths that no manager comes to own through this door. They are upstream's reset fields.
    pub resets: &'static [&'static str],
}

impl<T: Typed> Door<T> {
    pub const fn new(validate: fn(&T, &T, &Context, At)) -> Door<T> {
        Door { prepare: |_, _| {}, validate, warn: |_, _, _| {}, resets: &[] }
    }

    /// For a door that checks nothing beyond the metadata.
    pub const METADATA: Door<T> = Door::new(|new, old, _, at| meta::validate_update(new, old, at));
}

/// What a delete does about dependents when neither the request nor the object's finalizers say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    Background,
    Orphan,
    /// The kind never gets the garbage collector's finalizers.
    Unsupported,
}

/// Where the verbs differ between kinds.
#[derive(Clone, Copy, Debug)]
pub struct Manners {
    /// A PUT may create the object.
    pub create_on_update: bool,
    /// A PUT needs no resourceVersion.
    pub unconditional_update: bool,
    pub propagation: Propagation,
    /// The warning for a delete that does not say what to do about dependents.
    pub propagation_warning: Option<&'static str>,
}

impl Manners {
    pub const USUAL: Manners = Manners {
        create_on_update: false,
        unconditional_update: true,
        propagation: Propagation::Background,
        propagation_warning: None,
    };
}

type Getter<T> = fn(&T) -> Str;

/// What a field selector may name, besides `metadata.name`.
pub struct Selection<T: 'static> {
    /// Stored with each object.
    pub fields: &'static [(&'static str, Getter<T>)],
    /// Other names for those fields.
    pub aliases: &'static [(&'static str, &'static str)],
    /// Whether `metadata.namespace` is allowed.
    pub namespace: bool,
    /// The message for any other field.
    pub refusal: fn(&str) -> String,
}

impl<T> Selection<T> {
    pub const METADATA: Selection<T> = Selection {
        refusal: |field| {
            format!(r#"{} is not a known field selector: only "metadata.name", "metadata.namespace""#, Quoted(field))
        },
        ..Selection::of(&[])
    };

    pub const fn of(fields: &'static [(&'static str, Getter<T>)]) -> Selection<T> {
        Selection {
            fields,
            aliases: &[],
            namespace: true,
            refusal: |field| format!("field label not supported: {field}"),
        }
    }
}

/// Links a served version to the version that its objects are stored in. Neither function sets `apiVersion`.
pub struct Conversion {
    pub stored_api_version: &'static str,
    /// The served version's own defaults, which come before `to_stored`.
    pub defaults: fn(&mut Value),
    pub to_stored: fn(&Value) -> Value,
    pub from_stored: fn(&Value) -> Value,
    /// If present, all the fields that a selector may name in this version, each with its stored name.
    pub field_names: Option<&'static [(&'static str, &'static str)]>,
}
