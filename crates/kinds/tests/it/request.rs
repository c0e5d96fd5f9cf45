//! Takes an object through a kind's hooks, in the registry's order.

use pintle_api::authentication_v1::UserInfo;
use pintle_api::meta_v1::ObjectMeta;
use pintle_kinds::{Context, Requester, Served, Warnings};
use pintle_schema::{Resource, Struct};
use pintle_value::{Errors, Value};

pub struct Target {
    pub resource: &'static Resource,
    pub served: &'static Served,
}

pub struct Outcome {
    /// In the stored version.
    pub object: Value,
    pub errors: Vec<String>,
    pub warnings: Warnings,
}

struct Tester;

impl Requester for Tester {
    fn user_info(&self) -> UserInfo {
        UserInfo::build(|user| user.set_username("tester"))
    }
}

impl Target {
    /// The resource that serves objects like this one.
    pub fn of(object: &Value) -> Target {
        let wanted = (object.get("apiVersion").text(), object.get("kind").text());
        let resource = pintle_schema::resources().find(|it| (it.kind.api_version, it.kind.name) == wanted).unwrap();
        Target { resource, served: pintle_kinds::served(resource) }
    }

    pub fn stored_schema(&self) -> &'static Struct {
        let version = self.served.conversion.map_or(self.served.api_version, |it| it.stored_api_version);
        pintle_schema::kind(version, self.resource.kind.name).unwrap().root
    }

    /// Decodes, converts and defaults, as a request's body is.
    pub fn receive(&self, body: &Value) -> Value {
        let decoded = pintle_codec::json::decode(self.resource.kind.root, body.to_string().as_bytes()).unwrap();
        assert!(decoded.oddities.is_empty(), "{:?}", decoded.oddities);
        let mut object = decoded.value;
        if let Some(conversion) = self.served.conversion {
            (conversion.defaults)(&mut object);
            object = (conversion.to_stored)(&object);
        }
        self.served.strategy.apply_defaults(&mut object);
        if self.resource.namespaced {
            ObjectMeta::within_mut(&mut object).fill_namespace("default");
        }
        object
    }

    /// A stored object as this version serves it.
    pub fn present(&self, stored: &Value) -> Value {
        self.served.conversion.map_or_else(|| stored.clone(), |conversion| (conversion.from_stored)(stored))
    }

    fn context(&self) -> Context<'static> {
        Context { api_version: self.served.api_version, requester: &Tester, allow_privileged: true }
    }

    pub fn create(&self, body: &Value) -> Outcome {
        let (strategy, mut object) = (self.served.strategy, self.receive(body));
        let mut early = Warnings::new();
        strategy.warn_received(&object, &mut early);
        strategy.prepare_create(&mut object, &self.context());
        let errors = Errors::collect(|at| strategy.validate_create(&object, &self.context(), at));
        let mut outcome = self.finish(object, errors, |object, warnings| strategy.warn_create(object, warnings));
        outcome.warnings.extend(early);
        outcome
    }

    pub fn update(&self, door: &str, body: &Value, old: &Value) -> Outcome {
        let (strategy, mut object) = (self.served.strategy, self.receive(body));
        assert!(door.is_empty() || self.resource.subresources.iter().any(|it| it.name == door));
        strategy.prepare_update(door, &mut object, old);
        let errors = Errors::collect(|at| strategy.validate_update(door, &object, old, &self.context(), at));
        self.finish(object, errors, |object, warnings| strategy.warn_update(door, object, old, warnings))
    }

    fn finish(&self, mut object: Value, errors: Vec<impl ToString>, warn: impl Fn(&Value, &mut Warnings)) -> Outcome {
        let mut warnings = Warnings::new();
        if errors.is_empty() {
            warn(&object, &mut warnings);
            self.served.strategy.canonicalize(&mut object);
            self.served.strategy.apply_defaults(&mut object);
        }
        Outcome { object, errors: errors.iter().map(ToString::to_string).collect(), warnings }
    }
}
