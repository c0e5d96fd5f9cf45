use std::borrow::Cow;

use parking_lot::Mutex;

/// What a reply carries in its `Warning` headers, and what the request's audit event should be annotated with.
#[derive(Default)]
pub struct Warnings {
    texts: Mutex<Vec<String>>,
    annotations: Mutex<Vec<(Cow<'static, str>, String)>>,
}

impl Warnings {
    pub fn add(&self, warning: impl Into<String>) {
        self.texts.lock().push(warning.into());
    }

    pub fn extend(&self, warnings: impl IntoIterator<Item = String>) {
        self.texts.lock().extend(warnings);
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.texts.lock())
    }

    pub fn annotate(&self, key: impl Into<Cow<'static, str>>, value: impl Into<String>) {
        self.annotations.lock().push((key.into(), value.into()));
    }

    pub fn take_annotations(&self) -> Vec<(Cow<'static, str>, String)> {
        std::mem::take(&mut self.annotations.lock())
    }
}
