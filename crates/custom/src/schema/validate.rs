//! OpenAPI's rules for values, in upstream's words.

use std::collections::HashSet;
use std::fmt::{self, Display};

use pintle_value::{At, Errors, FieldError, Quoted, Value};

use super::{Bounds, Limits, Others, Schema, Type, as_float};

/// How many checks a value has been put to or has passed. Of several alternatives that all fail, upstream reports
/// the failures of the one that came furthest by this count.
pub(super) type Progress = usize;

/// A place as the messages name it, which is nothing for the root.
pub(super) struct Name<'a>(pub At<'a>);

impl Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.parent().is_some() { self.0.fmt(out) } else { Ok(()) }
    }
}

fn should(value: &Value, at: At, rule: fmt::Arguments) {
    at.invalid(value, format_args!("{} in body should {rule}", Name(at)));
}

fn mistyped(found: &str, wanted: &str, at: At) {
    at.type_invalid(found, format_args!("{} in body must be of type {wanted}: {}", Name(at), Quoted(found)));
}

impl Schema {
    /// What is unchanged since `old` passes, so that a tighter schema does not freeze the objects that break it.
    /// Messages name places from `value` on, wherever that is.
    pub fn validate(&self, value: &Value, old: Option<&Value>, at: At) {
        let (mut errors, mut said) = (Errors::collect(|root| _ = self.check(value, old, root)), HashSet::new());
        // A junctor can repeat what its schema has found.
        errors.retain(|error| said.insert(error.to_string()));
        for mut error in errors {
            if at.parent().is_some() {
                let field = if error.field == "<nil>" { at } else { at.field(&error.field) }.to_string();
                error = FieldError { field, ..error };
            }
            at.push(error);
        }
    }

    pub(super) fn check(&self, value: &Value, old: Option<&Value>, at: At) -> Progress {
        if old == Some(value) || at.is_full() {
            return 0;
        }
        let limits = self.limits.as_deref();
        let mut progress = usize::from(self.check_type(value, at));
        if !value.is_null() {
            progress +=
                4 + limits.map_or(0, |limits| limits.check_junctors(value, at) + limits.check_scalar(value, at));
        }
        if let Value::List(items) = value {
            let predecessor = self.predecessors(old);
            for (schema, (item, at)) in self.items.iter().cycle().zip(at.each(items.iter())) {
                progress += schema.check(item, predecessor(item), at);
            }
            limits.inspect(|limits| check_count(items.len(), limits.items, "items", at));
        }
        limits.inspect(|limits| limits.check_choice(value, at));
        if value.as_map().is_some() {
            progress += self.check_entries(value, old, at);
        }
        progress
    }

    fn check_type(&self, value: &Value, at: At) -> bool {
        let (found, width) = match value {
            Value::Null => ("null", ""),
            Value::Bool(_) => ("boolean", ""),
            Value::Int(_) => ("integer", "int64"),
            Value::Float(_) => ("number", "float64"),
            Value::Str(_) => ("string", ""),
            Value::List(_) => ("array", ""),
            Value::Map(_) | Value::Raw(_) => ("object", ""),
        };
        let is_whole = || as_float(value).is_some_and(|it| it.fract() == 0.0 && it.abs() < (1_u64 << 53) as f64);
        let is_integer = || found == "integer" || is_whole();
        let (wanted, fits) = match self.ty {
            Type::Any => ("", value.is_null()),
            Type::Object => ("object", found == "object"),
            Type::Array => ("array", found == "array"),
            Type::String => ("string", found == "string"),
            Type::Boolean => ("boolean", found == "boolean"),
            Type::Integer => ("integer", is_integer()),
            Type::Number => ("number", !width.is_empty()),
            Type::IntOrString => ("integer,string", found == "string" || is_integer()),
        };
        let is_numeric = matches!(self.ty, Type::Integer | Type::Number | Type::IntOrString);
        // With a known format, upstream blames that instead of the type, and lets any string or list pass.
        match (self.limits.as_ref().and_then(|limits| limits.format), found) {
            _ if fits || (value.is_null() && self.nullable) => return true,
            (None, _) if self.ty == Type::Any => return true,
            (Some(_), "string" | "array") if !is_numeric => return true,
            (None, _) | (_, "null" | "string" | "array") => mistyped(found, wanted, at),
            (Some(format), _) => mistyped(width, format.name, at),
        }
        false
    }

    fn check_entries(&self, object: &Value, old: Option<&Value>, at: At) -> Progress {
        let mut progress = 0;
        self.limits.as_ref().inspect(|it| check_count(object.entries().len(), it.properties, "properties", at));
        for (name, value) in object.entries() {
            match self.entry(name) {
                Some(schema) => {
                    progress += schema.check(value, old.and_then(|old| old.as_map()?.get(name)), at.field(name));
                }
                None if matches!(self.others, Others::Forbidden) => {
                    at.invalid(name.as_str(), format_args!("{}.{name} in body is a forbidden property", Name(at)));
                }
                None => {}
            }
        }
        for name in self.required.iter().filter(|name| object.as_map().is_some_and(|map| map.get(name).is_none())) {
            at.field(name).required("");
        }
        progress
    }
}

fn check_count(count: usize, [least, most]: Bounds, noun: &str, at: At) {
    let shown = Value::Int(count as i64);
    if let Some(least) = least.filter(|least| (count as i64) < *least) {
        should(&shown, at, format_args!("have at least {least} {noun}"));
    }
    if let Some(most) = most.filter(|most| count as i64 > *most) {
        at.too_many(count, most.try_into().unwrap_or_default());
    }
}

impl Limits {
    fn check_scalar(&self, value: &Value, at: At) -> Progress {
        let Value::Str(text) = value else {
            as_float(value).inspect(|number| self.check_number(value, *number, at));
            return 0;
        };
        let length = || text.chars().count() as i64;
        match (self.length, self.pattern.as_deref()) {
            ([_, Some(most)], _) if length() > most => at.too_long(most.try_into().unwrap_or_default()),
            ([Some(least), _], _) if length() < least => {
                should(value, at, format_args!("be at least {least} chars long"))
            }
            (_, Some((source, pattern))) if !pattern.as_ref().is_some_and(|pattern| pattern.is_match(text)) => {
                should(value, at, format_args!("match '{source}'"));
            }
            _ => {}
        }
        self.format.filter(|format| !(format.accepts)(text)).inspect(|format| mistyped(text, format.name, at));
        usize::from(self.format.is_some())
    }

    /// As upstream, an integer is held to the whole part of each limit.
    fn check_number(&self, value: &Value, number: f64, at: At) {
        let fitted = |limit: f64| if value.as_int().is_some() { Value::Int(limit as i64) } else { Value::Float(limit) };
        if let Some(factor) = self.multiple_of.map(fitted) {
            let (size, shown) = (as_float(&factor).unwrap_or_default(), go_number(&factor));
            if size <= 0.0 {
                at.invalid(
                    &factor,
                    format_args!("factor MultipleOf declared for {} must be positive: {shown}", Name(at)),
                );
            } else if value.as_int().map_or(!is_near_whole(number / size), |int| int % size as i64 != 0) {
                should(value, at, format_args!("be a multiple of {shown}"));
            }
        }
        for (bound, side, word) in [(self.minimum, -1, "greater"), (self.maximum, 1, "less")] {
            let Some((limit, exclusive)) = bound else { continue };
            let order = value.as_int().map_or(number.partial_cmp(&limit), |int| Some(int.cmp(&(limit as i64))));
            if order.is_some_and(|order| order as i8 == side || (exclusive && order.is_eq())) {
                let or_equal = if exclusive { "" } else { " or equal to" };
                should(value, at, format_args!("be {word} than{or_equal} {}", go_number(&fitted(limit))));
            }
        }
    }

    fn check_choice(&self, value: &Value, at: At) {
        // Go converts the value to the type of the choice first.
        let is_it = |choice: &Value| match (choice, as_float(value)) {
            (Value::Int(choice), Some(number)) if value.as_int().is_none() => *choice == number as i64,
            (Value::Float(choice), Some(number)) => *choice == number,
            _ => choice == value && !value.is_null(),
        };
        if !self.choices.is_empty() && !self.choices.iter().any(is_it) {
            let texts: Vec<_> =
                self.choices.iter().map(|it| it.as_str().map_or(it.to_string(), str::to_owned)).collect();
            at.not_supported(value, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

fn is_near_whole(quotient: f64) -> bool {
    quotient.abs() < (1_u64 << 53) as f64 && (quotient - quotient.round()).abs() <= 1e-9 * quotient.abs()
}

/// Go's `%v`, which turns to an exponent much sooner than JSON does.
fn go_number(number: &Value) -> String {
    let Value::Float(float) = number else { return number.to_string() };
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..21).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => float.to_string(),
    }
}
