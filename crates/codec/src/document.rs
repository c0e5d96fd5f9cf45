//! Configuration files, which have no schema in the table and are checked against a [`Shape`].

use pintle_value::{Quoted, Value};

type Verdict<T = ()> = Result<T, String>;

/// What a document must look like. A misspelt field would otherwise leave a rule unenforced.
pub enum Shape {
    Any,
    Text,
    Int,
    Bool,
    List(&'static Shape),
    Map(&'static Shape),
    Record(&'static [(&'static str, Shape)]),
}

pub const TEXTS: Shape = Shape::List(&Shape::Text);

impl Shape {
    pub fn check(&self, value: &Value, path: &str) -> Verdict {
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        match (self, value) {
            (Shape::Any, _) | (_, Value::Null) | (Shape::Text, Value::Str(_)) | (Shape::Int, Value::Int(_)) => Ok(()),
            (Shape::Bool, Value::Bool(_)) => Ok(()),
            (Shape::List(item), Value::List(items)) => {
                items.iter().enumerate().try_for_each(|(at, value)| item.check(value, &format!("{path}[{at}]")))
            }
            (Shape::Map(item), Value::Map(map)) => {
                map.iter().try_for_each(|(key, value)| item.check(value, &below(key)))
            }
            (Shape::Record(fields), Value::Map(map)) => map.iter().try_for_each(|(key, value)| {
                let field = fields.iter().find(|(name, _)| key == name);
                field.ok_or_else(|| format!("unknown field {}", Quoted(&below(key))))?.1.check(value, &below(key))
            }),
            _ => {
                let wanted = match self {
                    Shape::Text => "a string",
                    Shape::Int => "a whole number",
                    Shape::Bool => "true or false",
                    Shape::List(_) => "a list",
                    _ => "a map",
                };
                Err(format!("{} must be {wanted}", if path.is_empty() { "the document" } else { path }))
            }
        }
    }
}

/// Checks that a document is one of `types` (each an apiVersion and a kind), and has no fields but `fields`.
pub fn check_document(document: &Value, types: &[(&str, &str)], fields: &'static [(&'static str, Shape)]) -> Verdict {
    if !types.contains(&(document.get("apiVersion").text(), document.get("kind").text())) {
        let types: Vec<_> = types.iter().map(|(version, kind)| format!("{kind} of {version}")).collect();
        return Err(format!("the kind and apiVersion must be {}", types.join(" or ")));
    }
    let mut rest = document.clone();
    rest.remove("apiVersion");
    rest.remove("kind");
    Shape::Record(fields).check(&rest, "")
}

/// YAML or JSON, in which no key may be repeated.
pub fn parse(file: &[u8]) -> Verdict<Value> {
    let decoded = crate::yaml::parse(file).map_err(|error| error.to_string())?;
    decoded.oddities.first().map_or(Ok(decoded.value.clone()), |repeated| Err(repeated.to_string()))
}
