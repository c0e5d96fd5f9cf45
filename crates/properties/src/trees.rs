//! Comparisons of trees as JSON sees them, where `1.0` is `1`.

use pintle_codec::json;
use pintle_value::Value;

pub fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Int(int), Value::Float(float)) | (Value::Float(float), Value::Int(int)) => *int as f64 == *float,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| is_same(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left.iter().zip(right.iter()).all(|(left, right)| left.0 == right.0 && is_same(&left.1, &right.1))
        }
        _ => left == right,
    }
}

#[track_caller]
pub fn assert_same(left: &Value, right: &Value) {
    assert!(is_same(left, right), "\n left: {left}\nright: {right}");
}

/// The tree of text that the product wrote.
#[track_caller]
pub fn reread(text: impl AsRef<[u8]>) -> Value {
    let text = text.as_ref();
    json::parse(text).unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(text))).value
}

/// Whether `test` holds for the tree or for anything in it.
pub fn has(tree: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(tree) || tree.children().any(|it| has(it, test))
}

/// Whether serde_json reads the same. It may round a float's last digit otherwise.
pub fn agrees(own: &Value, other: &serde_json::Value) -> bool {
    use serde_json::Value as Other;
    match (own, other) {
        (Value::Null, Other::Null) => true,
        (Value::Bool(own), Other::Bool(other)) => own == other,
        (Value::Int(own), Other::Number(other)) if other.is_i64() => other.as_i64() == Some(*own),
        (Value::Int(own), Other::Number(_)) => agrees(&Value::Float(*own as f64), other),
        (Value::Float(own), Other::Number(other)) => {
            other.as_f64().is_some_and(|other| (own - other).abs() <= own.abs() * 1e-14 + f64::MIN_POSITIVE)
        }
        (Value::Str(own), Other::String(other)) => own == other,
        (Value::List(own), Other::Array(other)) => {
            own.len() == other.len() && own.iter().zip(other).all(|(own, other)| agrees(own, other))
        }
        (Value::Map(own), Other::Object(other)) => {
            own.len() == other.len()
                && own.iter().all(|(key, own)| other.get(key.as_str()).is_some_and(|other| agrees(own, other)))
        }
        _ => false,
    }
}
