//! Validation failures, each with the path of its field.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt::{self, Display};

use crate::complaints::MAX_BYTES;
use crate::{Quantity, Quoted, Value};

/// More failures than this are dropped, so that a small request cannot ask for a huge answer.
const MAX_ERRORS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    Required,
    Duplicate,
    Invalid,
    NotSupported,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
    TypeInvalid,
}

impl ErrorKind {
    /// The `reason` of a Status cause, and the words that open its message.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            ErrorKind::NotFound => ("FieldValueNotFound", "Not found"),
            ErrorKind::Required => ("FieldValueRequired", "Required value"),
            ErrorKind::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            ErrorKind::Invalid => ("FieldValueInvalid", "Invalid value"),
            ErrorKind::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            ErrorKind::Forbidden => ("FieldValueForbidden", "Forbidden"),
            ErrorKind::TooLong => ("FieldValueTooLong", "Too long"),
            ErrorKind::TooMany => ("FieldValueTooMany", "Too many"),
            ErrorKind::Internal => ("InternalError", "Internal error"),
            ErrorKind::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
        }
    }

    pub fn reason(self) -> &'static str {
        self.names().0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub kind: ErrorKind,
    pub field: String,
    /// Everything after the field: `Invalid value: 0: must be positive`.
    pub message: String,
}

impl FieldError {
    fn size(&self) -> usize {
        self.field.len() + self.message.len()
    }
}

impl Display for FieldError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.field, self.message)
    }
}

/// Joins messages as upstream does: one stands alone, and several are bracketed, without repeats.
pub fn aggregate(messages: impl IntoIterator<Item = impl Display>) -> String {
    let mut seen = HashSet::new();
    let distinct: Vec<_> =
        messages.into_iter().map(|message| message.to_string()).filter(|text| seen.insert(text.clone())).collect();
    if distinct.len() == 1 { distinct.concat() } else { format!("[{}]", distinct.join(", ")) }
}

/// Collects the failures of one validation.
#[derive(Default, Debug)]
pub struct Errors {
    found: RefCell<Vec<FieldError>>,
    bytes: Cell<usize>,
}

impl Errors {
    /// Runs `check` at the top of an object, and returns what it reported.
    pub fn collect(check: impl FnOnce(At)) -> Vec<FieldError> {
        let errors = Errors::default();
        check(errors.root());
        errors.found.into_inner()
    }

    fn is_full(&self) -> bool {
        self.found.borrow().len() >= MAX_ERRORS || self.bytes.get() >= MAX_BYTES
    }

    pub fn root(&self) -> At<'_> {
        At { errors: self, parent: None, step: Step::Root }
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    Field(&'a str),
    Index(usize),
    Key(&'a str),
}

/// A place in an object, at which failures are reported. Paths live on the stack and cost nothing until then.
///
/// ```
/// # use pintle_value::Errors;
/// let errors = Errors::collect(|at| {
///     for (port, at) in at.field("ports").each(&[80, 0]) {
///         if *port == 0 {
///             at.invalid(port, "must be positive");
///         }
///     }
/// });
/// assert_eq!(errors[0].to_string(), "ports[1]: Invalid value: 0: must be positive");
/// ```
#[derive(Clone, Copy)]
pub struct At<'a> {
    errors: &'a Errors,
    parent: Option<&'a At<'a>>,
    step: Step<'a>,
}

impl At<'_> {
    #[inline]
    fn then<'b>(&'b self, step: Step<'b>) -> At<'b> {
        At { errors: self.errors, parent: Some(self), step }
    }

    /// `name` may hold several steps: `"spec.template"`.
    #[inline]
    pub fn field<'b>(&'b self, name: &'b str) -> At<'b> {
        self.then(Step::Field(name))
    }

    #[inline]
    pub fn index(&self, index: usize) -> At<'_> {
        self.then(Step::Index(index))
    }

    #[inline]
    pub fn key<'b>(&'b self, key: &'b str) -> At<'b> {
        self.then(Step::Key(key))
    }

    /// The place that this one was reached from.
    pub fn parent(&self) -> Option<At<'_>> {
        self.parent.copied()
    }

    /// The top of the object.
    pub fn root(&self) -> At<'_> {
        self.errors.root()
    }

    /// Pairs each item with its place.
    #[inline]
    pub fn each<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = (I::Item, At<'_>)> {
        items.into_iter().enumerate().map(|(index, item)| (item, self.index(index)))
    }

    /// Whether any further failure would be dropped, so that looking for more is in vain.
    pub fn is_full(&self) -> bool {
        self.errors.is_full()
    }

    /// Runs `check` here, and says whether it reported nothing.
    pub fn passes(&self, check: impl FnOnce(At)) -> bool {
        let before = self.errors.found.borrow().len();
        check(*self);
        self.errors.found.borrow().len() == before
    }

    /// Runs `check` here, and returns its failures instead of reporting them.
    pub fn capture(&self, check: impl FnOnce(At)) -> Vec<FieldError> {
        let before = self.errors.found.borrow().len();
        check(*self);
        let captured = self.errors.found.borrow_mut().split_off(before);
        self.errors.bytes.update(|bytes| bytes - captured.iter().map(FieldError::size).sum::<usize>());
        captured
    }

    /// Reports a failure that has its path already.
    pub fn push(&self, error: FieldError) {
        if !self.errors.is_full() {
            self.errors.bytes.update(|bytes| bytes + error.size());
            self.errors.found.borrow_mut().push(error);
        }
    }

    #[cold]
    pub fn report(&self, kind: ErrorKind, value: Option<&dyn Show>, detail: &dyn Display) {
        if self.errors.is_full() {
            return;
        }
        let mut message = kind.names().1.to_owned();
        for part in [value.map(Show::show), Some(detail.to_string())].into_iter().flatten() {
            if !part.is_empty() {
                message.push_str(": ");
                message.push_str(&part);
            }
        }
        self.push(FieldError { kind, field: self.to_string(), message });
    }

    pub fn invalid(&self, value: impl Show, detail: impl Display) {
        self.report(ErrorKind::Invalid, Some(&value), &detail);
    }

    /// One failure for each of `details`, such as those that the checks in [`crate::names`] return.
    #[inline]
    pub fn invalid_each(&self, value: impl Show, details: impl IntoIterator<Item = impl Display>) {
        for detail in details {
            self.report(ErrorKind::Invalid, Some(&value), &detail);
        }
    }

    pub fn type_invalid(&self, value: impl Show, detail: impl Display) {
        self.report(ErrorKind::TypeInvalid, Some(&value), &detail);
    }

    pub fn required(&self, detail: impl Display) {
        self.report(ErrorKind::Required, None, &detail);
    }

    pub fn forbidden(&self, detail: impl Display) {
        self.report(ErrorKind::Forbidden, None, &detail);
    }

    pub fn duplicate(&self, value: impl Show) {
        self.report(ErrorKind::Duplicate, Some(&value), &"");
    }

    pub fn not_found(&self, value: impl Show) {
        self.report(ErrorKind::NotFound, Some(&value), &"");
    }

    pub fn not_supported(&self, value: impl Show, supported: &[&str]) {
        let quoted: Vec<_> = supported.iter().map(|value| Quoted(value).to_string()).collect();
        let detail = if quoted.is_empty() { String::new() } else { format!("supported values: {}", quoted.join(", ")) };
        self.report(ErrorKind::NotSupported, Some(&value), &detail);
    }

    /// Reports `value` unless it is among `supported`, and says whether it is.
    #[inline]
    pub fn one_of(&self, value: &str, supported: &[&str]) -> bool {
        let found = supported.contains(&value);
        if !found {
            self.not_supported(value, supported);
        }
        found
    }

    pub fn too_long(&self, limit: usize) {
        let unit = if limit == 1 { "byte" } else { "bytes" };
        self.report(ErrorKind::TooLong, None, &format_args!("may not be more than {limit} {unit}"));
    }

    pub fn too_many(&self, count: usize, limit: usize) {
        let unit = if limit == 1 { "item" } else { "items" };
        self.report(ErrorKind::TooMany, Some(&count), &format_args!("must have at most {limit} {unit}"));
    }

    pub fn internal(&self, detail: impl Display) {
        self.report(ErrorKind::Internal, None, &detail);
    }

    #[inline]
    pub fn non_negative(&self, value: i64) {
        if value < 0 {
            self.invalid(value, "must be greater than or equal to 0");
        }
    }

    pub fn immutable<T: PartialEq + Show>(&self, new: T, old: T) {
        if new != old {
            self.invalid(new, "field is immutable");
        }
    }
}

impl Display for At<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = self.parent.filter(|parent| !matches!(parent.step, Step::Root));
        if let Some(parent) = parent {
            parent.fmt(out)?;
        }
        match self.step {
            Step::Root => out.write_str("<nil>"),
            Step::Field(name) if parent.is_some() => write!(out, ".{name}"),
            Step::Field(name) => out.write_str(name),
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Key(key) => write!(out, "[{key}]"),
        }
    }
}

/// A value as a failure quotes it: strings in Go's quotes, and all else as JSON.
pub trait Show {
    fn show(&self) -> String;
}

/// Text that a failure quotes as it is. If it is empty, the failure has no value.
pub struct Verbatim<T>(pub T);

impl<T: Display> Show for Verbatim<T> {
    fn show(&self) -> String {
        self.0.to_string()
    }
}

macro_rules! shown_plainly {
    ($($type:ty),*) => {$(
        impl Show for $type {
            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

shown_plainly!(bool, i32, i64, u64, usize, f64);

impl Show for str {
    fn show(&self) -> String {
        Quoted(self).to_string()
    }
}

impl Show for String {
    fn show(&self) -> String {
        self.as_str().show()
    }
}

impl Show for Quantity {
    fn show(&self) -> String {
        self.to_string().show()
    }
}

impl Show for Value {
    fn show(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), Show::show)
    }
}

impl<T: Show + ?Sized> Show for &T {
    fn show(&self) -> String {
        (**self).show()
    }
}

impl<T: Show> Show for Option<T> {
    fn show(&self) -> String {
        self.as_ref().map_or_else(|| "null".to_owned(), Show::show)
    }
}

/// An empty list shows as Go's nil slice.
impl<T: Show> Show for [T] {
    fn show(&self) -> String {
        let items: Vec<_> = self.iter().map(Show::show).collect();
        if items.is_empty() { "null".to_owned() } else { format!("[{}]", items.join(",")) }
    }
}
