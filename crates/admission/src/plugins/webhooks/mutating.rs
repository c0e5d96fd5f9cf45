//! Mutating webhooks are called one after another, in up to two rounds.

use std::sync::Arc;

use pintle_api::View;
use pintle_api::admissionregistration_v1::{MutatingWebhook, MutatingWebhookConfiguration};
use pintle_codec::json;
use pintle_patch::JsonPatch;
use pintle_value::{ApiError, Quoted, Value};

use super::call::Role;
use super::{Webhook, Webhooks};
use crate::index::Entries;
use crate::review::Versioned;
use crate::{Cluster, Request, Result, Verdict};

pub struct Mutating(Webhooks);

impl Mutating {
    pub fn new(configuration: &Value) -> Verdict<Mutating> {
        Webhooks::new(configuration).map(Mutating)
    }

    pub fn start(&self, cluster: &dyn Cluster) {
        self.0.follow::<MutatingWebhookConfiguration>(cluster);
    }

    pub fn failing(&self) -> Vec<Value> {
        self.0.failing("mutating")
    }

    /// Nothing, if no webhook could apply.
    pub fn rounds(&self, request: &Request) -> Option<Rounds> {
        let configurations = self.0.handles(request).then(|| self.0.configurations.within(""))??;
        Some(Rounds { configurations, round: 0, willing: Vec::new(), due: Vec::new(), changed: false, output: None })
    }
}

/// What one request's first round leaves for its second. Webhooks go by their positions.
pub struct Rounds {
    configurations: Arc<Entries<Arc<[Webhook]>>>,
    round: u8,
    /// Those that ask to be called again, and have seen the object as it now is.
    willing: Vec<usize>,
    /// Those that ask to be called again, and have not.
    due: Vec<usize>,
    changed: bool,
    output: Option<Value>,
}

impl Rounds {
    /// Runs the next round, and says whether any webhook has changed the object so far.
    pub async fn run(&mut self, request: &Request<'_>, object: Option<&mut Value>) -> Result<bool> {
        if self.output.as_ref() != object.as_deref() {
            self.due.append(&mut self.willing);
        }
        let configurations = self.configurations.clone();
        let webhooks: Vec<_> = configurations.values().flat_map(|webhooks| webhooks.iter()).collect();
        let (mut shown, mut patched) = (Versioned::of(request, object.as_deref()), false);
        for (index, webhook) in webhooks.into_iter().enumerate() {
            if (self.round > 0 && !self.due.contains(&index)) || !webhook.applies(request, &mut shown).await? {
                continue;
            }
            let step = Step { webhook, request, round: self.round, index };
            let outcome = step.consult(&mut shown).await;
            step.annotate("mutation", &format!(r#""mutated":{}"#, outcome == Ok(true)));
            if outcome? {
                (self.changed, patched) = (true, true);
                self.due.append(&mut self.willing);
            }
            if webhook.definition.cast::<MutatingWebhook>().reinvocation_policy() == Some("IfNeeded") {
                self.willing.push(index);
            }
        }
        if let Some(object) = object {
            if patched {
                shown.convert(request, request.resource).await?;
                *object = shown.object.unwrap_or_default();
            }
            self.output = Some(object.clone());
        }
        self.round += 1;
        Ok(self.changed)
    }
}

struct Step<'a> {
    webhook: &'a Webhook,
    request: &'a Request<'a>,
    round: u8,
    index: usize,
}

impl Step<'_> {
    /// Says whether the webhook changed the object.
    async fn consult(&self, shown: &mut Versioned) -> Result<bool> {
        let Some(operations) = self.webhook.call(self.request, shown, Role::Mutating).await? else {
            self.request.warnings.annotate(self.key("failed-open.mutation"), self.webhook.name());
            return Ok(false);
        };
        if operations.items().is_empty() {
            return Ok(false);
        }
        let count =
            |_: &ApiError| self.webhook.count_rejection(self.request, Role::Mutating, "apiserver_internal_error", 0);
        self.apply(&operations, shown).inspect_err(count)
    }

    fn apply(&self, operations: &Value, shown: &mut Versioned) -> Result<bool> {
        let Some(object) = &mut shown.object else {
            return Err(ApiError::internal(format_args!(
                "admission webhook {} attempted to modify the object, which is not supported for this operation",
                Quoted(self.webhook.name())
            )));
        };
        let patch = JsonPatch::new(operations.clone()).map_err(ApiError::internal)?;
        let edited = patch.apply(object).map_err(ApiError::internal)?;
        if edited.as_map().is_none() || ["apiVersion", "kind"].iter().any(|key| names_other(&edited, object, key)) {
            return Err(ApiError::unknown("the patched object is not of the kind that was sent"));
        }
        let mut patched = json::conform(shown.kind.root, &edited, object).map_err(ApiError::internal)?.value;
        patched.insert("apiVersion", shown.kind.api_version);
        patched.insert("kind", shown.kind.name);
        self.annotate("patch", &format!(r#""patch":{operations},"patchType":"JSONPatch""#));
        let changed = patched != *object;
        self.request.cluster.apply_defaults(shown.resource, self.request.subresource, &mut patched)?;
        *object = patched;
        Ok(changed)
    }

    fn key(&self, topic: &str) -> String {
        format!("{topic}.webhook.admission.k8s.io/round_{}_index_{}", self.round, self.index)
    }

    fn annotate(&self, topic: &str, members: &str) {
        let [configuration, name] = [&self.webhook.configuration, self.webhook.name()].map(Value::from);
        let value = format!(r#"{{"configuration":{configuration},"webhook":{name},{members}}}"#);
        self.request.warnings.annotate(self.key(topic), value);
    }
}

fn names_other(edited: &Value, original: &Value, key: &str) -> bool {
    !edited.get(key).is_empty() && edited.get(key) != original.get(key)
}
