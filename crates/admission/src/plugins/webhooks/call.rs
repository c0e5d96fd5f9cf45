//! One call to one webhook.

use std::time::{Duration, Instant};

use pintle_api::admission_v1::{AdmissionResponse, AdmissionReview};
use pintle_api::meta_v1::Status;
use pintle_api::{Typed, View};
use pintle_codec::json;
use pintle_kinds::shared::embedded;
use pintle_schema::Kind;
use pintle_value::{ApiError, Cause, Details, Quoted, Value, names};

use super::Webhook;
use crate::metrics::{self, FAILED_OPEN, REJECTIONS, WEBHOOKS};
use crate::review::Versioned;
use crate::{Request, Result, Verdict, require};

const JSON_PATCH: &str = "JSONPatch";

/// Both versions have the same fields.
static REVIEWS: [Kind; 2] = [review_kind("admission.k8s.io/v1"), review_kind("admission.k8s.io/v1beta1")];

const fn review_kind(api_version: &'static str) -> Kind {
    Kind { api_version, name: "AdmissionReview", root: &pintle_schema::structs::admission_v1::ADMISSION_REVIEW }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Mutating,
    Validating,
}

impl Role {
    /// As metrics name it.
    fn step(self) -> &'static str {
        if self == Role::Mutating { "admit" } else { "validating" }
    }
}

impl Webhook {
    /// The JSON patch of a webhook that allows the request, which may be empty. Nothing, if the call failed and that is
    /// to be ignored.
    pub(super) async fn call(&self, request: &Request<'_>, shown: &Versioned, role: Role) -> Result<Option<Value>> {
        let name = Quoted(self.name());
        if request.dry_run && !matches!(self.definition.side_effects(), Some("None" | "NoneOnDryRun")) {
            return Err(ApiError::bad_request(format_args!("admission webhook {name} does not support dry run")));
        }
        let began = Instant::now();
        // The outer error is a denial, and the inner one a failed call.
        let answer = match self.send(request, shown, role).await {
            Ok(response) => self.heed(request, &response, role).map(|()| patch_of(&response, role)),
            Err(why) => Ok(Err(why)),
        };
        self.note_failure(answer.as_ref().ok().and_then(|patch| patch.as_ref().err()));
        let outcome =
            answer.and_then(|patch| patch.map(Some).or_else(|why| self.fail(request, &why, role).map(|()| None)));
        metrics::time(&WEBHOOKS, self.name(), role.step(), request, began, &outcome);
        outcome
    }

    fn note_failure(&self, why: Option<&String>) {
        let mut failures = self.failures.lock();
        *failures = why.map(|why| (failures.0 + 1, why.clone())).unwrap_or_default();
    }

    pub(super) fn count_rejection(&self, request: &Request, role: Role, error_type: &str, code: u16) {
        let code = code.min(600).to_string();
        REJECTIONS.with([self.name(), role.step(), request.operation.name(), error_type, &code]).add(1);
    }

    fn fail(&self, request: &Request, why: &str, role: Role) -> Result {
        let (name, step) = (self.name(), role.step());
        let message = format!("failed calling webhook {}: {why}", Quoted(name));
        if self.definition.failure_policy() == Some("Ignore") {
            tracing::warn!("Failed calling webhook, failing open {name}: {message}");
            FAILED_OPEN.with([name, step]).add(1);
            return Ok(());
        }
        tracing::warn!("Failed calling webhook, failing closed {name}: {message}");
        self.count_rejection(request, role, "calling_webhook_error", 500);
        Err(ApiError::internal(message))
    }

    fn heed(&self, request: &Request, response: &AdmissionResponse, role: Role) -> Result {
        for (key, value) in response.audit_annotations().iter() {
            let key = format!("{}/{key}", self.name());
            if names::qualified_name(&key).is_empty() {
                request.warnings.annotate(key, value);
            }
        }
        request.warnings.extend(response.warnings().iter().map(ToString::to_string));
        if response.allowed() {
            return Ok(());
        }
        let denial = self.denial(response.status());
        self.count_rejection(request, role, "no_error", denial.code);
        Err(denial)
    }

    async fn send(&self, request: &Request<'_>, shown: &Versioned, role: Role) -> Verdict<AdmissionResponse> {
        let known = |version: &str| REVIEWS.iter().find(|kind| kind.api_version.rsplit('/').next() == Some(version));
        let kind = self.definition.admission_review_versions().iter().find_map(|version| known(version));
        let kind = kind.ok_or("could not create admission objects: webhook does not accept v1 or v1beta1")?;
        self.back_end.check().map_err(|why| format!("could not get REST client: {why}"))?;

        let uid = request.cluster.generate_uid();
        let timeout = Duration::from_secs(self.definition.timeout_seconds().unwrap_or(10).unsigned_abs());
        let answer = self.back_end.post(request.cluster, encode(kind, &uid, request, shown), timeout).await;
        let review = answer.map_err(|error| error.to_string()).and_then(|answer| decode(kind, &answer));
        let review = review.map_err(|why| format!("failed to call webhook: {why}"))?;
        let response = verify(kind, &uid, &review, role);
        let mut response = response.map_err(|why| format!("received invalid webhook response: {why}"))?.clone();
        if !is_v1(kind) {
            response.set_patch_type(JSON_PATCH);
        }
        Ok(response)
    }

    /// The webhook's own Status, made a failure that names it.
    fn denial(&self, status: Option<&Status>) -> ApiError {
        let status = status.unwrap_or(View::absent());
        let denied = format!("admission webhook {} denied the request", Quoted(self.name()));
        let message = match [status.message(), status.reason()].into_iter().find(|text| !text.is_empty()) {
            Some(explanation) => format!("{denied}: {explanation}"),
            None => format!("{denied} without explanation"),
        };
        let details = status.details().map(|details| {
            let causes = details.causes().iter().map(|cause| Cause {
                reason: cause.reason().into(),
                message: cause.message().into(),
                field: cause.field().into(),
            });
            Box::new(Details {
                name: details.name().into(),
                group: details.group().into(),
                kind: details.kind().into(),
                uid: details.uid().into(),
                causes: causes.collect(),
                retry_after_seconds: details.retry_after_seconds().clamp(0, u16::MAX.into()) as u16,
            })
        });
        let code = u16::try_from(status.code().max(400)).ok().filter(|code| *code < 1000).unwrap_or(500);
        ApiError { code, details, relayed_reason: status.reason().into(), ..ApiError::unknown(message) }
    }
}

fn is_v1(kind: &Kind) -> bool {
    kind.api_version.ends_with("/v1")
}

fn encode(kind: &Kind, uid: &str, request: &Request, shown: &Versioned) -> Vec<u8> {
    let as_json = |object: &Option<Value>| {
        object.as_ref().map_or(Value::Null, |object| {
            let mut text = Vec::with_capacity(2048);
            json::write_object(&mut text, shown.kind, object);
            Value::Raw(String::from_utf8_lossy(&text).as_ref().into())
        })
    };
    let mut asked = shown.admission_request(request);
    asked.set_uid(uid);
    asked.tree_mut().insert("object", as_json(&shown.object));
    asked.tree_mut().insert("oldObject", as_json(&shown.old));
    pintle_codec::Format::Json.encode(kind, AdmissionReview::build(|review| review.set_request(asked)).tree())
}

fn decode(kind: &Kind, answer: &[u8]) -> Verdict<AdmissionReview> {
    require(!answer.is_empty(), || {
        "0-length response with status code: 200 and content type: application/json".into()
    })?;
    let format = match answer.trim_ascii_start().first() {
        Some(b'{') => pintle_codec::Format::Json,
        _ => pintle_codec::Format::Yaml,
    };
    let review = format.decode(AdmissionReview::schema(), answer).map_err(|error| match format.type_meta(answer) {
        Err(error) => format!("couldn't get version/kind; json parse error: {error}"),
        Ok(_) => error.to_string(),
    });
    let review = AdmissionReview::from_tree(review?.value);
    let named = |version: &str, kind: &str| format!("{}.{kind}", version.rsplit('/').next().unwrap_or(version));
    let is_other = |given: &str, own: &str| !given.is_empty() && given != own;
    if is_other(review.api_version(), kind.api_version) || is_other(review.kind(), kind.name) {
        let (given, own) = (named(review.api_version(), review.kind()), named(kind.api_version, kind.name));
        return Err(format!("converting ({given}) to ({own}): unknown conversion"));
    }
    Ok(review)
}

/// Matches upstream's `VerifyAdmissionResponse`, which asks little of v1beta1.
fn verify<'a>(kind: &Kind, uid: &str, review: &'a AdmissionReview, role: Role) -> Verdict<&'a AdmissionResponse> {
    let response = review.response().ok_or("webhook response was absent")?;
    if !is_v1(kind) {
        return Ok(response);
    }
    require(response.uid() == uid, || {
        format!("expected response.uid={}, got {}", Quoted(uid), Quoted(response.uid()))
    })?;
    require(!review.api_version().is_empty() && !review.kind().is_empty(), || {
        let version = if review.api_version().is_empty() { "/" } else { review.api_version() };
        format!(
            "expected webhook response of {}, Kind={}, got {version}, Kind={}",
            kind.api_version,
            kind.name,
            review.kind()
        )
    })?;
    let fault = match (role, !response.patch().is_empty(), response.patch_type()) {
        (Role::Validating, true, _) => "validating webhook may not return response.patch",
        (Role::Validating, _, Some(_)) => "validating webhook may not return response.patchType",
        (_, true, None) => "webhook returned response.patch but not response.patchType",
        (_, false, Some(_)) => "webhook returned response.patchType but not response.patch",
        (_, _, Some("")) => r#"webhook returned invalid response.patchType of """#,
        _ => return Ok(response),
    };
    Err(fault.into())
}

/// A patch that cannot be read makes the call a failed one. One that can, but does not apply, is no matter for the
/// failure policy.
fn patch_of(response: &AdmissionResponse, role: Role) -> Verdict<Value> {
    if role == Role::Validating || response.patch().is_empty() {
        return Ok(Value::Null);
    }
    let operations = embedded::objects(&response.patch().decode(), "jsonpatch.Patch", "jsonpatch.Operation")
        .map_err(|why| format!("received undecodable patch in webhook response: {why}"))?;
    match response.patch_type() {
        Some(other) if other != JSON_PATCH && !operations.items().is_empty() => {
            Err(format!("unsupported patch type {}", Quoted(other)))
        }
        _ => Ok(operations),
    }
}
