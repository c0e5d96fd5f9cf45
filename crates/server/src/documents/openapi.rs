//! `/openapi/v2` and `/openapi/v3`.

use http::StatusCode;
use http::header::{ACCEPT, LOCATION};
use pintle_codec::Format;
use pintle_custom::Definition;
use pintle_openapi::{Custom, Encoding};
use pintle_registry::{Published, Result};

use super::{JSON, cached};
use crate::pipeline::Exchange;
use crate::response::{self, Response};
use crate::{Server, negotiate};

impl Server {
    pub(super) async fn serve_openapi_index(&self, exchange: &Exchange<'_>) -> Result<Response> {
        let (cache, served) = (self.documents(), self.registry.settings.api.versions);
        let (published, aggregator) = (cache.published.clone(), self.aggregator.clone());
        let build = move || {
            let entry = |api_version| Some((format!("apis/{api_version}"), custom_hash(&published, api_version)?));
            pintle_openapi::v3_index(served, published.api_versions().filter_map(entry).chain(aggregator.openapi_v3()))
        };
        Ok(cache.get(exchange, "v3".into(), build).await?.respond(exchange, "text/plain; charset=utf-8"))
    }

    pub(super) async fn serve_openapi_v2(&self, exchange: &Exchange<'_>) -> Result<Response> {
        let Some((encoding, content_type)) =
            openapi_encoding(exchange, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf")
        else {
            return Ok(response::empty(StatusCode::NOT_ACCEPTABLE));
        };
        let (cache, served) = (self.documents(), self.registry.settings.api.versions);
        let (published, aggregator) = (cache.published.clone(), self.aggregator.clone());
        let build = move || {
            let custom = published.definitions().flat_map(|it| custom_resources(it, None));
            pintle_openapi::v2(served, custom, &aggregator.openapi_v2(), encoding)
        };
        let document = cache.get(exchange, format!("v2 {encoding:?}"), build).await?;
        Ok(document.respond(exchange, content_type))
    }

    pub(super) async fn serve_openapi_v3(&self, exchange: &Exchange<'_>, path: String) -> Result<Response> {
        let (cache, served) = (self.documents(), self.registry.settings.api.versions);
        let (published, api_version) = (cache.published.clone(), path.strip_prefix("apis/").unwrap_or("").to_owned());
        let remote = self.aggregator.find(&path).filter(|_| path.split('/').count() == 3);
        let (stand_in, hash) = remote.and_then(|remote| remote.openapi_stand_in()).unzip();
        let Some(hash) =
            hash.or_else(|| pintle_openapi::hash(served, &path)).or_else(|| custom_hash(&published, &api_version))
        else {
            return Ok(response::empty(StatusCode::NOT_FOUND));
        };
        let Some((encoding, content_type)) =
            openapi_encoding(exchange, "application/com.github.proto-openapi.spec.v3.v1.0+protobuf")
        else {
            return Ok(response::empty(StatusCode::NOT_ACCEPTABLE));
        };
        let asked = exchange.query.text("hash");
        if !asked.is_empty() && asked != hash {
            let mut response = response::empty(StatusCode::MOVED_PERMANENTLY);
            response
                .headers_mut()
                .extend(format!("/openapi/v3/{path}?hash={hash}").parse().ok().map(|to| (LOCATION, to)));
            return Ok(response);
        }
        let key = format!("v3 {path} {encoding:?}");
        let build = move || {
            let custom = published.definitions_in(&api_version).flat_map(|it| custom_resources(it, Some(&api_version)));
            let custom = || pintle_openapi::v3_from(custom, &[], encoding);
            let remote = stand_in.map(|it| pintle_openapi::v3_from([], &[it.to_v3()], encoding));
            remote.or_else(|| pintle_openapi::v3(served, &path, encoding)).unwrap_or_else(custom)
        };
        let document = cache.get(exchange, key, build).await?;
        let response = document.respond(exchange, content_type);
        Ok(if asked.is_empty() { response } else { cached(response, "public, immutable") })
    }
}

/// That of one group version, or those of all. This decodes the definition, so it is called only when its turn comes.
fn custom_resources<'a>(definition: &'a Definition, api_version: Option<&'a str>) -> impl Iterator<Item = Custom> {
    let versions = definition.versions.iter().zip(definition.sources()).filter(move |(version, _)| {
        version.spec.served() && api_version.is_none_or(|wanted| wanted == version.resource.kind.api_version)
    });
    versions.map(|(version, schema)| Custom {
        resource: version.resource,
        schema,
        prunes: !definition.summary.spec().preserve_unknown_fields(),
        selectable: version.spec.selectable_fields().iter().map(|field| field.json_path().into()).collect(),
    })
}

fn custom_hash(published: &Published, api_version: &str) -> Option<String> {
    let identities: Vec<_> = published.definitions_in(api_version).map(|it| it.identity()).collect();
    (!identities.is_empty()).then(|| pintle_openapi::hash_of((api_version, identities)))
}

/// Clients spell the protobuf type with an `@`, which is not valid in the response.
fn openapi_encoding(exchange: &Exchange, protobuf: &'static str) -> Option<(Encoding, &'static str)> {
    negotiate::best(exchange.header(ACCEPT), |clause| match clause.format() {
        Some(Format::Json) => Some((Encoding::Json, JSON)),
        _ => (clause.media_type.replace('@', ".") == protobuf).then_some((Encoding::Protobuf, protobuf)),
    })
}
