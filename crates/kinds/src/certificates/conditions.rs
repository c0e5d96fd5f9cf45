//! A signing request's conditions. Only `approval` may give a verdict, and nothing may take one back.

use pintle_api::certificates_v1::CertificateSigningRequestCondition as Condition;
use pintle_value::{At, Time};

use crate::shared::lookup::by_key;
use crate::shared::seen::Seen;
use crate::shared::{check, limit};

const VERDICTS: [&str; 2] = ["Approved", "Denied"];
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];

pub fn of_type<'a>(conditions: &'a [Condition], wanted: &str) -> impl Iterator<Item = &'a Condition> {
    conditions.iter().filter(move |condition| condition.r#type() == wanted)
}

/// Undoes edits to a verdict. Adding or removing one is left for validation to refuse.
pub fn restore_verdicts(new: &mut [Condition], old: &[Condition]) {
    for verdict in VERDICTS {
        if of_type(new, verdict).count() == of_type(old, verdict).count() {
            let edited = new.iter_mut().filter(|condition| condition.r#type() == verdict);
            edited.zip(of_type(old, verdict)).for_each(|(new, old)| new.clone_from(old));
        }
    }
}

pub fn fill_times(new: &mut [Condition], old: &[Condition]) {
    let now = Time::now();
    let since =
        by_key(old.iter().rev().filter_map(|it| Some(((it.r#type(), it.status()), it.last_transition_time()?))));
    for condition in new {
        condition.fill_last_update_time(now);
        let transition = since.get(&(condition.r#type(), condition.status())).copied();
        condition.fill_last_transition_time(transition.unwrap_or(now));
    }
}

/// Whatever is wrong with `old` in the same way is let through.
pub fn validate(new: &[Condition], old: &[Condition], at: At) {
    let has = |wanted| of_type(old, wanted).next().is_some();
    let (blanks_allowed, both_allowed) = (has(""), VERDICTS.into_iter().all(has));
    let mut verdicts = Seen::default();
    for (condition, at_condition) in at.each(new) {
        let name = condition.r#type();
        if !blanks_allowed {
            check::required(name, at_condition.field("type"));
        }
        let statuses: &[&str] = if FINAL.contains(&name) { &["True"] } else { &["False", "True", "Unknown"] };
        check::required_choice(condition.status(), statuses, at_condition.field("status"));
        if VERDICTS.contains(&name) && !both_allowed {
            verdicts.insert(name);
            if VERDICTS.iter().all(|verdict| verdicts.contains(verdict)) {
                at.invalid(name, "Approved and Denied conditions are mutually exclusive");
            }
        }
    }
    if limit::repeats(old.iter().map(Condition::r#type)).next().is_none() {
        limit::unique(new.iter().map(Condition::r#type), "type", at);
    }
    for name in FINAL.into_iter().filter(|name| of_type(new, name).count() < of_type(old, name).count()) {
        at.forbidden(format_args!("updates may not remove a condition of type \"{name}\""));
    }
}

pub fn refuse_new_verdicts(new: &[Condition], old: &[Condition], at: At) {
    for name in VERDICTS.into_iter().filter(|name| of_type(new, name).count() > of_type(old, name).count()) {
        at.forbidden(format_args!("updates may not add a condition of type \"{name}\""));
    }
}
