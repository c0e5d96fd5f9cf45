//! From one version of a custom resource to another: by a webhook, or by changing the name of the version alone.

use std::time::Duration;

use pintle_api::View;
use pintle_api::meta_v1::ObjectMeta;
use pintle_client::Webhook;
use pintle_codec::{custom, json};
use pintle_custom::Definition;
use pintle_kinds::shared::meta;
use pintle_value::{ApiError, Errors, Str, Value, aggregate, object};

use crate::{Registry, Result};

const TIMEOUT: Duration = Duration::from_secs(30);

/// The webhook, and the version of ConversionReview that it takes.
pub(crate) struct Converter(Option<(Webhook, String)>);

impl Converter {
    pub(super) fn new(definition: &Definition) -> Converter {
        Converter(definition.webhook().and_then(|hook| {
            let known = hook.conversion_review_versions().iter().find(|it| *it == "v1" || *it == "v1beta1");
            let review = format!("apiextensions.k8s.io/{}", known.map_or("v1beta1", |it| it.as_str()));
            Some((Webhook::new(hook.client_config()?.cast(), None), review))
        }))
    }

    pub(super) fn is_remote(&self) -> bool {
        self.0.is_some()
    }

    pub(super) async fn convert_one(&self, registry: &Registry, object: &Value, to: &str) -> Result<Value> {
        Ok(self.convert(registry, vec![object.clone()], to).await?.pop().unwrap_or_default())
    }

    pub(super) async fn convert(&self, registry: &Registry, mut objects: Vec<Value>, to: &str) -> Result<Vec<Value>> {
        let Some(first) = objects.first() else { return Ok(objects) };
        // The blank that a new object is compared with is in no version.
        let Some((webhook, review)) = self.0.as_ref().filter(|_| !first.get("kind").is_null()) else {
            objects.iter_mut().for_each(|object| object.insert("apiVersion", to));
            return Ok(objects);
        };
        let subject =
            format!("conversion webhook for {}, Kind={}", first.get("apiVersion").text(), first.get("kind").text());
        let failed = |why: String| ApiError::unknown(format_args!("{subject} {why}"));
        let uid = crate::uid();
        // Upstream converts objects as they rest in etcd, which is without a resourceVersion.
        let unstamped = objects.iter().cloned().map(|mut object| {
            ObjectMeta::within_mut(&mut object).clear_resource_version();
            object
        });
        let request = object! { "uid": uid.as_str(), "desiredAPIVersion": to, "objects": Value::from_iter(unstamped) };
        let response =
            object! { "uid": "", "convertedObjects": Value::Null, "result": object! { "metadata": object! {} } };
        let body = object! { "apiVersion": review.as_str(), "kind": "ConversionReview", "request": request, "response": response };
        let answer =
            webhook.post(registry, body.to_string(), TIMEOUT).await.map_err(|why| failed(format!("failed: {why}")))?;
        let answer = json::parse(&answer).map_err(|why| failed(format!("failed: {why}")))?.value;
        let converted = read_answer(&answer, review, &uid).map_err(|why| failed(format!("failed: {why}")))?;
        if converted.len() != objects.len() {
            return Err(failed(format!("returned {} objects, expected {}", converted.len(), objects.len())));
        }
        let pairs = objects.iter().zip(converted);
        pairs.map(|(original, converted)| vet(original, converted, to).map_err(&failed)).collect()
    }
}

fn read_answer<'a>(answer: &'a Value, review: &str, uid: &str) -> Result<&'a [Value], String> {
    let (response, is_strict) = (answer.get("response"), review.ends_with("/v1"));
    let (api_version, kind) = (answer.get("apiVersion").text(), answer.get("kind").text());
    let result = |field| response.dig(["result", field]).text();
    if is_strict && (api_version, kind) != (review, "ConversionReview") {
        Err(format!("expected webhook response of {review}, Kind=ConversionReview, got {api_version}, Kind={kind}"))
    } else if response.is_null() {
        Err("no response provided".into())
    } else if is_strict && response.get("uid").text() != uid {
        Err(format!("expected response.uid=\"{uid}\", got {}", Value::from(response.get("uid").text())))
    } else if result("status") == "Success" {
        Ok(response.get("convertedObjects").items())
    } else if result("message").is_empty() {
        Err(format!("response.result.status was '{}', not 'Success'", result("status")))
    } else {
        Err(result("message").into())
    }
}

/// Of the metadata, a webhook may change only the labels and the annotations.
fn vet(original: &Value, converted: &Value, to: &str) -> Result<Value, String> {
    for (field, noun, wanted) in [("apiVersion", "groupVersion", to), ("kind", "kind", original.get("kind").text())] {
        let given = converted.get(field).text();
        if given != wanted {
            return Err(format!("returned invalid object: invalid {noun} (expected {wanted}, received {given})"));
        }
    }
    for (field, noun) in [("name", "name"), ("namespace", "namespace"), ("uid", "UID")] {
        let [before, after] = [original, converted].map(|object| Str::new(object.dig(["metadata", field]).text()));
        if before != after {
            return Err(format!("returned invalid object: must have the same {noun}: {before} != {after}"));
        }
    }
    let invalid = |why: String| format!("returned invalid metadata: {why}");
    let given = custom::conform_metadata(converted.get("metadata"), original.get("metadata"), &mut Default::default());
    let given = ObjectMeta::from_tree(given.map_err(|why| invalid(why.to_string()))?.value);
    let errors = Errors::collect(|at| {
        meta::labels(given.labels(), at.field("metadata.labels"));
        meta::annotations(given.annotations(), at.field("metadata.annotation"));
    });
    if !errors.is_empty() {
        return Err(invalid(aggregate(errors)));
    }
    let (mut metadata, mut object) = (ObjectMeta::within(original).clone(), converted.clone());
    metadata.set_labels(given.labels().clone());
    metadata.set_annotations(given.annotations().clone());
    object.insert("metadata", metadata.into_tree());
    Ok(object)
}
