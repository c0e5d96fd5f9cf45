//! How a path shows the stored object: as it is, in another version, or as its Scale.

use std::sync::OnceLock;

use pintle_api::View;
use pintle_codec::Decoded;
use pintle_kinds::Conversion;
use pintle_kinds::authentication::default_token_request;
use pintle_patch::{Converter, FieldManager, Version};
use pintle_schema::{Kind, Verb};
use pintle_value::Value;

use crate::handle::label;
use crate::{Handle, Result, scale};

/// A resource itself, or one of its subresources.
pub(crate) struct Facet {
    pub name: &'static str,
    pub kind: &'static Kind,
    pub verbs: &'static [Verb],
    manager: OnceLock<FieldManager>,
}

impl Facet {
    pub fn new(name: &'static str, kind: &'static Kind, verbs: &'static [Verb]) -> Facet {
        Facet { name, kind, verbs, manager: OnceLock::new() }
    }

    pub fn is_scale(&self) -> bool {
        self.name == "scale"
    }

    fn shows_own_kind(&self, handle: &Handle) -> bool {
        std::ptr::eq(self.kind, handle.resource.kind)
    }

    pub fn apply_defaults(&self, handle: &Handle, object: &mut Value) -> Result<()> {
        if let Some(member) = handle.custom.as_ref().filter(|_| self.shows_own_kind(handle)) {
            return member.own().complete(object);
        }
        match handle.conversion {
            _ if self.name == "token" => default_token_request(View::of_mut(object)),
            _ if !self.shows_own_kind(handle) => {}
            Some(conversion) => (conversion.defaults)(object),
            None => handle.strategy.apply_defaults(object),
        }
        Ok(())
    }

    pub fn show(&self, handle: &Handle, stored: &Value) -> Result<Value> {
        if self.is_scale() { scale::show(handle, stored, self.kind) } else { Ok(handle.to_served(stored)) }
    }

    /// The stored object that results when what was shown of `old` has become `shown`.
    pub fn absorb(&self, handle: &Handle, shown: Value, old: &Value) -> Result<Value> {
        if self.is_scale() { scale::absorb(handle, &shown, old) } else { Ok(handle.to_stored(shown)) }
    }

    pub fn manager(&self, handle: &Handle) -> &FieldManager {
        self.manager.get_or_init(|| {
            let converter = match &handle.custom {
                Some(member) => Some(member.converter(None)),
                None => Versions::of(handle, self.name).map(|it| Box::new(it) as Box<dyn Converter>),
            };
            self.manager_with(handle, converter)
        })
    }

    pub fn manager_with(&self, handle: &Handle, converter: Option<Box<dyn Converter>>) -> FieldManager {
        if !self.shows_own_kind(handle) {
            return FieldManager::new(Version::of(self.kind), self.name, None);
        }
        let resets = handle.strategy.resets(self.name);
        let own = handle.custom.as_ref().map_or(Version::of(self.kind), |member| member.own().ownership());
        FieldManager::new(Version { resets, ..own }, self.name, converter)
    }

    /// Drops what the codec kept of a decoded object and its schema does not know.
    pub fn prune(&self, handle: &Handle, decoded: &mut Decoded) -> Result<(), String> {
        if self.shows_own_kind(handle) {
            handle.strategy.prune(&mut decoded.value, &mut decoded.oddities)
        } else {
            Ok(())
        }
    }
}

/// The versions of a resource that has several.
struct Versions {
    stored: &'static Kind,
    others: Vec<(&'static Kind, &'static Conversion)>,
    resets: &'static [&'static str],
}

impl Versions {
    fn of(handle: &Handle, door: &str) -> Option<Versions> {
        let resets = handle.strategy.resets(door);
        let others: Vec<_> = pintle_kinds::conversions(handle.resource.name)
            .filter_map(|(api_version, conversion)| {
                Some((pintle_schema::kind(api_version, handle.stored.name)?, conversion))
            })
            .collect();
        (!others.is_empty()).then_some(Versions { stored: handle.stored, others, resets })
    }
}

impl Converter for Versions {
    fn version(&self, api_version: &str) -> Option<Version> {
        let kind = self
            .others
            .iter()
            .map(|(kind, _)| *kind)
            .chain([self.stored])
            .find(|kind| kind.api_version == api_version)?;
        Some(Version { resets: self.resets, ..Version::of(kind) })
    }

    fn convert(&self, object: &Value, from: &'static Kind, to: &'static Kind) -> Value {
        let conversion = |kind| self.others.iter().find(|(other, _)| std::ptr::eq(*other, kind)).map(|it| it.1);
        let stored = conversion(from).map_or_else(|| object.clone(), |it| (it.to_stored)(object));
        let mut converted = conversion(to).map(|it| (it.from_stored)(&stored)).unwrap_or(stored);
        label(&mut converted, to);
        converted
    }
}
