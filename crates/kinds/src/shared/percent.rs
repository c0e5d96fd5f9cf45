//! Fields that hold a count or a percentage.

use pintle_api::IntOrString;
use pintle_value::{At, names};

/// The number in a well-formed percentage.
fn percentage(value: IntOrString) -> Option<i64> {
    let IntOrString::Str(text) = value else { return None };
    let digits = text.strip_suffix('%').filter(|digits| !digits.is_empty())?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().unwrap_or(i64::MAX))
}

/// The count or the percentage. Other text counts as the number that it spells, or zero.
pub fn amount(value: IntOrString) -> i64 {
    match value {
        IntOrString::Int(count) => count,
        IntOrString::Str(text) => percentage(value).or_else(|| text.parse().ok()).unwrap_or(0),
    }
}

pub fn non_negative(value: IntOrString, at: At) {
    match value {
        IntOrString::Int(count) => at.non_negative(count),
        IntOrString::Str(_) if percentage(value).is_some() => {}
        IntOrString::Str(_) => {
            let rule = "a valid percent string must be a numeric string followed by an ending '%'";
            at.invalid(value, names::pattern_message(rule, "[0-9]+%", &["1%", "93%"]));
        }
    }
}

pub fn at_most_whole(value: IntOrString, at: At) {
    if percentage(value) > Some(100) {
        at.invalid(value, "must not be greater than 100%");
    }
}
