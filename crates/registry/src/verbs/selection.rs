//! Which objects a list or watch covers.

use std::collections::HashMap;
use std::sync::Arc;

use pintle_custom::Custom;
use pintle_store::{LabelSketch, Object, Scope};
use pintle_value::{ApiError, fields, labels};

use crate::handle::INDEXED_FIELD;
use crate::options::ListOptions;
use crate::{Call, Handle, Result};

/// The selectors, under the names that stored objects use.
pub(crate) struct Selection {
    labels: labels::Selector,
    fields: fields::Selector,
    /// What is asked of a custom resource's own fields, which its header does not have.
    content: Option<(Arc<Handle>, fields::Selector)>,
}

impl Selection {
    pub fn new(call: &Call, options: &ListOptions) -> Result<Selection> {
        let mut fields = options.fields.clone();
        for requirement in &mut fields.0 {
            let field = requirement.field.as_str();
            let stored_name = match call.handle.conversion.and_then(|conversion| conversion.field_names) {
                Some(names) => {
                    let found = names.iter().find(|(served, _)| *served == field);
                    found.map(|(_, stored)| *stored).ok_or_else(|| format!("field label not supported: {field}"))
                }
                None => call.handle.strategy.selectable_name(field),
            };
            requirement.field = stored_name.map_err(ApiError::bad_request)?.into();
        }
        let is_content = |it: &mut fields::Requirement| call.handle.is_custom() && !it.field.starts_with("metadata.");
        let content = fields::Selector(fields.0.extract_if(.., is_content).collect());
        let content = (!content.is_empty()).then(|| (call.handle.clone(), content));
        Ok(Selection { labels: options.labels.clone(), fields, content })
    }

    /// The part of the selection that the store can find without a scan.
    pub fn scope(&self, namespace: &str) -> Scope {
        let exact = |field| self.fields.exact(field).map(str::to_owned);
        Scope {
            namespace: if namespace.is_empty() {
                exact("metadata.namespace").unwrap_or_default()
            } else {
                namespace.into()
            },
            name: exact("metadata.name"),
            field: exact(INDEXED_FIELD).map(|value| (INDEXED_FIELD.to_owned(), value)),
        }
    }

    pub fn needed_labels(&self) -> LabelSketch {
        let exact = self.labels.0.iter().filter(|term| term.operator == labels::Operator::In && term.values.len() == 1);
        LabelSketch::of(exact.map(|term| (&term.key, &term.values[0])))
    }

    pub fn is_everything(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    pub fn reads_content(&self) -> bool {
        self.content.is_some()
    }

    /// An object that does not decode is selected, so that it is reported and not passed over.
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_header(object)
            && self.content.as_ref().is_none_or(|(handle, content)| {
                let Ok(tree) = handle.decode(object.value()) else { return true };
                content.0.iter().all(|it| (Custom::selectable_value(&tree, &it.field) == it.value) == it.equal)
            })
    }

    fn matches_labels(&self, object: &Object) -> bool {
        /// Each look-up scans the object's labels, which for more terms than this could be quadratic.
        const FEW: usize = 32;
        if self.labels.0.len() <= FEW {
            return self.labels.matches(|key| object.label(key));
        }
        let labels: HashMap<_, _> = object.labels().collect();
        self.labels.matches(|key| labels.get(key).copied())
    }

    pub fn matches_header(&self, object: &Object) -> bool {
        self.matches_labels(object)
            && self.fields.matches(|field| match field {
                "metadata.name" => object.name(),
                "metadata.namespace" => object.namespace(),
                _ => object.field(field),
            })
    }
}
