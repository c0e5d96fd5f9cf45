//! Warnings that name a field, with paths that cost nothing until one is given.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use pintle_api::Typed;
use pintle_api::meta_v1::ObjectMeta;
use pintle_value::{At, Errors, Quantity, Quoted, names};

use crate::Warnings;

/// No client shows more, and a small request must not ask for a huge answer.
const MAX_WARNINGS: usize = 1000;
const MAX_BYTES: usize = 1 << 20;

pub struct Warner<'a> {
    warnings: RefCell<&'a mut Warnings>,
    bytes: Cell<usize>,
}

/// Runs `look` at the top of an object.
pub fn collect(warnings: &mut Warnings, look: impl FnOnce(&Warner, At)) {
    look(&Warner { warnings: RefCell::new(warnings), bytes: Cell::new(0) }, Errors::default().root());
}

impl Warner<'_> {
    pub fn at(&self, at: At, message: impl Display) {
        self.say(format_args!("{at}: {message}"));
    }

    pub fn say(&self, message: impl Display) {
        self.with(|warnings| warnings.push(message.to_string()));
    }

    pub fn with(&self, add: impl FnOnce(&mut Warnings)) {
        let mut warnings = self.warnings.borrow_mut();
        let count = warnings.len();
        if count < MAX_WARNINGS && self.bytes.get() < MAX_BYTES {
            add(&mut warnings);
            self.bytes.update(|bytes| bytes + warnings.iter().skip(count).map(String::len).sum::<usize>());
        }
    }

    pub fn fractional_bytes(&self, amount: Option<Quantity>, at: At) {
        if let Some(amount) = amount.filter(|amount| super::resources::is_fractional(*amount)) {
            let shown = amount.to_string();
            self.at(at, format_args!("fractional byte value {} is invalid, must be an integer", Quoted(&shown)));
        }
    }
}

/// Warns of a name that is no DNS label, although it ends up in `uses`.
pub fn unless_dns_label(object: &impl Typed, uses: &str, warnings: &mut Warnings) {
    let problems = names::dns_label(ObjectMeta::within(object.tree()).name());
    if !problems.is_empty() {
        warnings.push(format!(
            "metadata.name: this is used in {uses}, which can result in surprising behavior; \
             a DNS label is recommended: [{}]",
            problems.join(" ")
        ));
    }
}
