//! The standard list of conditions in a status.

use std::collections::BTreeSet;

use pintle_api::meta_v1::Condition;
use pintle_value::{At, names};

const MAX_REASON_BYTES: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 32 << 10;

/// `at` is the place of the list.
pub fn validate(conditions: &[Condition], at: At) {
    let mut seen = BTreeSet::new();
    for (condition, at) in at.each(conditions) {
        if !seen.insert(condition.r#type()) {
            at.field("type").duplicate(condition.r#type());
        }
        validate_one(condition, at);
    }
}

fn validate_one(condition: &Condition, at: At) {
    at.field("type").invalid_each(condition.r#type(), names::qualified_name(condition.r#type()));
    at.field("status").one_of(condition.status(), &["False", "True", "Unknown"]);
    if condition.observed_generation() < 0 {
        at.field("observedGeneration")
            .invalid(condition.observed_generation(), "must be greater than or equal to zero");
    }
    if condition.last_transition_time().is_none() {
        at.field("lastTransitionTime").required("");
    }
    reason(condition.reason(), at.field("reason"));
    if condition.message().len() > MAX_MESSAGE_BYTES {
        at.field("message").too_long(MAX_MESSAGE_BYTES);
    }
}

fn reason(reason: &str, at: At) {
    if reason.is_empty() {
        return at.required("");
    }
    let well_formed = reason.starts_with(|first: char| first.is_ascii_alphabetic())
        && !reason.ends_with([',', ':'])
        && reason.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte));
    if !well_formed {
        let rule = "a condition reason must start with alphabetic character, optionally followed by a string of \
                    alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
        let examples = ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"];
        at.invalid(reason, names::pattern_message(rule, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", &examples));
    }
    if reason.len() > MAX_REASON_BYTES {
        at.too_long(MAX_REASON_BYTES);
    }
}
