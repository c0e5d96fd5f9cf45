//! What a stored definition has the server offer.

use std::sync::{Arc, LazyLock, OnceLock};

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use parking_lot::Mutex;
use pintle_api::apiextensions_v1::{CustomResourceDefinition, CustomResourceDefinitionVersion, WebhookConversion};
use pintle_api::{Text, Typed, View};
use pintle_codec::DecodeError;
use pintle_codec::protobuf::{Projection, decode_resting};
use pintle_schema::{CUSTOM, Kind, Resource, Subresource, Verb};
use pintle_value::{Str, Value, object};

use crate::ScalePaths;
use crate::definition::{APPROVAL, compare_versions, has_condition};
use crate::forever::{self, Forever};
use crate::schema::Schema;

/// A definition without its schemas, which are nearly all of its size.
pub type Summary = CustomResourceDefinition;

/// The spec and the accepted names of one definition. A change to either makes a new one.
pub struct Definition {
    pub summary: Summary,
    pub versions: Vec<Version>,
    /// The whole of it, as the store holds it.
    resting: Mutex<Bytes>,
    /// One for each version.
    schemas: OnceLock<Vec<Arc<Schema>>>,
}

pub struct Version {
    pub resource: &'static Resource,
    pub spec: CustomResourceDefinitionVersion,
    pub scale: Option<ScalePaths>,
    /// What to tell each client of a deprecated version.
    pub warning: Option<String>,
}

impl Definition {
    pub fn summarize(resting: &[u8]) -> Result<Summary, DecodeError> {
        static READS: LazyLock<Option<Projection>> = LazyLock::new(|| {
            let paths = "metadata.name metadata.uid metadata.generation metadata.annotations metadata.finalizers \
                metadata.deletionTimestamp status spec.group spec.names spec.scope spec.conversion \
                spec.preserveUnknownFields spec.versions.name spec.versions.served spec.versions.storage \
                spec.versions.deprecated spec.versions.deprecationWarning spec.versions.subresources \
                spec.versions.additionalPrinterColumns spec.versions.selectableFields";
            Projection::new(Summary::schema(), paths.split(' ')).ok()
        });
        let mut summary = Summary::from_tree(decode_resting(Summary::schema(), resting, READS.as_ref())?);
        let approval = summary.metadata().annotations().get(APPROVAL).map(Str::new);
        summary.metadata_mut().clear_annotations();
        approval.inspect(|text| summary.metadata_mut().insert_annotations(APPROVAL, text.as_str()));
        Ok(summary)
    }

    /// `None` until the definition's names have been accepted.
    pub fn new(summary: &Summary, resting: Bytes) -> Option<Definition> {
        let is_offered = has_condition(summary, "NamesAccepted") || has_condition(summary, "Established");
        let versions = is_offered.then(|| Version::all(summary))?;
        Some(Definition { summary: summary.clone(), versions, resting: resting.into(), schemas: OnceLock::new() })
    }

    /// Whether this still stands for a definition that has been written again. If so, it lets go of the old bytes.
    pub fn carries_over(&self, summary: &Summary, resting: &Bytes) -> bool {
        let is_same = identity(summary) == self.identity();
        if is_same {
            *self.resting.lock() = resting.clone();
        }
        is_same
    }

    /// Stands for all that decides what is served.
    pub fn identity(&self) -> String {
        identity(&self.summary)
    }

    pub fn storage_version(&self) -> usize {
        self.versions.iter().position(|version| version.spec.storage()).unwrap_or_default()
    }

    pub fn position(&self, api_version: &str) -> Option<usize> {
        self.versions.iter().position(|version| version.resource.kind.api_version == api_version)
    }

    pub fn webhook(&self) -> Option<&WebhookConversion> {
        self.summary.spec().conversion().filter(|conversion| conversion.strategy() == "Webhook")?.webhook()
    }

    /// The `openAPIV3Schema` of each version, decoded anew. One that predates the need for it allows anything.
    pub fn sources(&self) -> Vec<Value> {
        let resting = self.resting.lock().clone();
        let reads = Projection::new(Summary::schema(), ["spec.versions.schema"]).ok();
        let whole = decode_resting(Summary::schema(), &resting, reads.as_ref()).unwrap_or_default();
        let source = |at: usize| {
            let version = whole.dig(["spec", "versions"]).items().get(at).unwrap_or(Value::null());
            let source = version.dig(["schema", "openAPIV3Schema"]);
            if source.is_null() {
                object! { "type": "object", "x-kubernetes-preserve-unknown-fields": true }
            } else {
                source.clone()
            }
        };
        (0..self.versions.len()).map(source).collect()
    }

    pub(crate) fn schema(&self, version: usize) -> &Arc<Schema> {
        &self.schemas.get_or_init(|| self.sources().iter().map(Schema::of_resource).collect())[version]
    }
}

impl Version {
    fn all(summary: &Summary) -> Vec<Version> {
        let specs = summary.spec().versions();
        let storage = specs.iter().find(|it| it.storage());
        let current = specs.iter().filter(|it| it.served() && !it.deprecated()).map(|it| it.name());
        let best = current.min_by(|left, right| compare_versions(left, right));
        specs.iter().map(|spec| Version::new(summary, spec, storage.unwrap_or(spec).name(), best)).collect()
    }

    fn new(summary: &Summary, spec: &CustomResourceDefinitionVersion, storage: &str, best: Option<&str>) -> Version {
        let scale = spec.subresources().and_then(|it| it.scale()).map(|scale| ScalePaths {
            wanted: scale.spec_replicas_path().into(),
            actual: scale.status_replicas_path().into(),
            selector: scale.label_selector_path().filter(|path| !path.is_empty()).map(Str::new),
        });
        let warning = spec.deprecated().then(|| deprecation(summary, spec, best));
        Version { resource: resource(summary, spec, storage), spec: spec.clone(), scale, warning }
    }

    pub(crate) fn has_status(&self) -> bool {
        self.resource.subresources.iter().any(|subresource| subresource.name == "status")
    }
}

fn identity(summary: &Summary) -> String {
    let metadata = summary.metadata();
    format!("{} {} {}", metadata.uid(), metadata.generation(), summary.status().accepted_names().tree())
}

/// Unless the definition has words of its own, it names the `best` current version, if that is a later one.
fn deprecation(summary: &Summary, version: &CustomResourceDefinitionVersion, best: Option<&str>) -> String {
    if let Some(own) = version.deprecation_warning() {
        return own.to_owned();
    }
    let (group, kind) = (summary.spec().group(), summary.spec().names().kind());
    let successor = best.filter(|best| compare_versions(best, version.name()).is_lt());
    let advice = successor.map(|successor| format!("; use {group}/{successor} {kind}")).unwrap_or_default();
    format!("{group}/{} {kind} is deprecated{advice}", version.name())
}

fn resource(summary: &Summary, version: &CustomResourceDefinitionVersion, storage: &str) -> &'static Resource {
    use Verb::*;
    static RESOURCES: Forever<Resource> = Forever::new();
    let (spec, names) = (summary.spec(), summary.status().accepted_names());
    let [has_status, has_scale] = ["status", "scale"].map(|name| !version.tree().dig(["subresources", name]).is_null());
    let key = format!(
        "{} {} {storage} {} {has_status} {has_scale} {}",
        spec.group(),
        version.name(),
        spec.scope(),
        names.tree()
    );
    RESOURCES.get(&key, |_| {
        let api_version = forever::text(&format!("{}/{}", spec.group(), version.name()));
        let kind_named = |name| &*Box::leak(Box::new(Kind { api_version, name: forever::text(name), root: &CUSTOM }));
        let texts = |texts: &[Text]| &*texts.iter().map(|text| forever::text(text)).collect::<Vec<_>>().leak();
        let kind = kind_named(names.kind());
        let scale = pintle_schema::kind("autoscaling/v1", "Scale").filter(|_| has_scale);
        let subresources = [("status", has_status.then_some(kind)), ("scale", scale)].into_iter();
        let subresources = subresources
            .filter_map(|(name, kind)| Some(Subresource { name, kind: kind?, verbs: &[Get, Patch, Update] }));
        let hash = digest(&SHA256, format!("{}/{storage}/{}", spec.group(), spec.names().kind()).as_bytes());
        Box::leak(Box::new(Resource {
            group: forever::text(spec.group()),
            version: forever::text(version.name()),
            name: forever::text(spec.names().plural()),
            singular: forever::text(names.singular()),
            kind,
            list_kind: Some(kind_named(names.list_kind())),
            namespaced: spec.scope() == "Namespaced",
            verbs: &[Delete, DeleteCollection, Get, List, Patch, Create, Update, Watch],
            short_names: texts(names.short_names()),
            categories: texts(names.categories()),
            storage_version_hash: forever::text(&STANDARD.encode(&hash.as_ref()[..8])),
            returns_deleted: false,
            subresources: subresources.collect::<Vec<_>>().leak(),
        }))
    })
}
