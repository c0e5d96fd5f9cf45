//! From a resource's path and method to its verb.

use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, StatusCode};
use http_body::Body as _;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use pintle_registry::options::{DeleteOptions, ListOptions, WriteOptions};
use pintle_registry::{Body, Call, Handle, PatchKind, PatchType, Result, no_such_resource};
use pintle_schema::Verb;
use pintle_value::{ApiError, Reason, fields};

use crate::bulky::BULKY_BYTES;
use crate::negotiate::{self, route_error};
use crate::pipeline::Exchange;
use crate::proxied::{inbound, relayed};
use crate::render::Presenter;
use crate::response::{self, Response};
use crate::target::ResourcePath;
use crate::{Server, websocket};

const MAX_BODY_BYTES: usize = 3 << 20;

impl Server {
    pub(crate) async fn serve_resource(
        &self,
        exchange: &Exchange<'_>,
        path: ResourcePath<'_>,
        body: &mut Option<Incoming>,
    ) -> Result<Response> {
        let (api, handle) = (self.registry.settings.api, self.registry.find(path.group, path.version, path.resource));
        let Some(handle) = &handle.filter(|it| it.is_custom() || api.shows(it.resource, path.subresource)) else {
            return unknown_path(path.group);
        };
        let namespace = if path.resource == "namespaces" && !handle.is_custom() { "" } else { path.namespace };
        let path = ResourcePath { namespace, ..path };
        let Some(verb) = (if handle.is_custom() { route_custom } else { route })(handle, path, exchange)? else {
            return Ok(response::page_not_found());
        };
        let call = Call {
            registry: &self.registry,
            handle,
            user: exchange.user,
            namespace,
            name: path.name,
            subresource: path.subresource,
            warnings: exchange.warnings,
        };
        if path.is_connection() {
            if path.subresource == "log" {
                negotiate::plain_output(exchange.header(ACCEPT)).map_err(|_| negotiate::only_accepted())?;
            }
            check_parameters(&call, exchange)?;
            return Box::pin(self.nodes.serve(&call, exchange.query, inbound(exchange, body.take())))
                .await
                .map(relayed);
        }
        let is_text_only = handle.is_custom();
        let has_table = has_table(handle, path.subresource);
        let presenter =
            Presenter::new(handle, negotiate::output(exchange.header(ACCEPT), has_table, is_text_only)?, exchange);
        if let Some(warning) = deprecation(handle)
            && (verb != Verb::Patch || patch_kind(handle, exchange.header(CONTENT_TYPE)).is_ok())
        {
            exchange.warnings.add(warning.to_owned());
            exchange.warnings.annotate("k8s.io/deprecated", "true");
        }
        check_parameters(&call, exchange)?;

        let (query, agent, content_type) = (exchange.query, exchange.header(USER_AGENT), exchange.header(CONTENT_TYPE));
        let created_if = |created| if created { StatusCode::CREATED } else { StatusCode::OK };
        match verb {
            Verb::Get => presenter.reply(StatusCode::OK, call.get(query.text("resourceVersion")).await?),
            Verb::List => presenter.listing(call.list(list_options(exchange, false)?).await?),
            Verb::Watch => self.watch(&call, exchange, presenter).await,
            Verb::Create => {
                let (format, bytes) = (negotiate::input(content_type, is_text_only)?, self.read(exchange, body).await?);
                let options = WriteOptions::for_create(query, agent)?;
                let reply = self.process(&bytes, pin!(call.create(Body { format, bytes: &bytes }, &options))).await?;
                presenter.reply(StatusCode::CREATED, reply)
            }
            Verb::Update => {
                let (bytes, options) = (self.read(exchange, body).await?, WriteOptions::for_update(query, agent)?);
                let body = Body { format: negotiate::input(content_type, is_text_only)?, bytes: &bytes };
                let (reply, created) = self.process(&bytes, pin!(call.update(body, &options))).await?;
                presenter.reply(created_if(created), reply)
            }
            Verb::Patch => {
                let (kind, bytes) = (patch_kind(handle, content_type)?, self.read(exchange, body).await?);
                let options = WriteOptions::for_patch(query, agent, kind)?;
                let (reply, created) = self.process(&bytes, pin!(call.patch(kind, &bytes, &options))).await?;
                presenter.reply(created_if(created), reply)
            }
            Verb::Delete => {
                let options = self.delete_options(exchange, body).await?;
                let (reply, gone) = call.delete(&options).await?;
                let cascading = !gone && options.orphan_dependents == Some(false);
                presenter.reply(if cascading { StatusCode::ACCEPTED } else { StatusCode::OK }, reply)
            }
            Verb::DeleteCollection => {
                let (list, options) = (list_options(exchange, false)?, self.delete_options(exchange, body).await?);
                presenter.listing(call.delete_collection(list, &options).await?)
            }
        }
    }

    async fn watch(&self, call: &Call<'_>, exchange: &Exchange<'_>, presenter: Presenter) -> Result<Response> {
        let mut options = list_options(exchange, true)?.clone();
        if !call.name.is_empty() {
            match options.fields.exact("metadata.name") {
                Some(name) if name == call.name => {}
                None if options.fields.is_empty() => {
                    options.fields.0.push(fields::Requirement {
                        field: "metadata.name".into(),
                        value: call.name.into(),
                        equal: true,
                    });
                }
                _ => return Err(ApiError::bad_request("fieldSelector metadata.name doesn't match requested name")),
            }
        }
        let timeout = match options.timeout_seconds.unwrap_or_default() {
            0 => self.settings.min_watch_timeout.mul_f64(1.0 + rand::random::<f64>()),
            seconds => Duration::from_secs(seconds.clamp(0, u32::MAX.into()).unsigned_abs()),
        };
        let events = presenter.events(call.watch(&options).await?, timeout, options.bookmarks)?;
        let inbound = inbound(exchange, None);
        if inbound.is_websocket() { websocket::accept(inbound, events) } else { Ok(events.into_response()) }
    }

    async fn delete_options(&self, exchange: &Exchange<'_>, body: &mut Option<Incoming>) -> Result<DeleteOptions> {
        let bytes = self.read(exchange, body).await?;
        let body = match &bytes[..] {
            [] => None,
            bytes => Some(Body { format: negotiate::input(exchange.header(CONTENT_TYPE), false)?, bytes }),
        };
        self.process(&bytes, pin!(async { DeleteOptions::parse(exchange.query, body) })).await
    }

    async fn process<T>(&self, body: &[u8], work: Pin<&mut (dyn Future<Output = T> + Send)>) -> T {
        if body.len() < BULKY_BYTES { work.await } else { self.turns.take(work).await }
    }

    async fn read(&self, exchange: &Exchange<'_>, body: &mut Option<Incoming>) -> Result<Bytes> {
        let Some(body) = body else { return Ok(Bytes::new()) };
        let too_large = || ApiError::too_large(format_args!("limit is {MAX_BODY_BYTES}"));
        // A client that is refused while it still sends may never see the answer, so a body that is not far past
        // the limit is read up to it.
        if body.size_hint().lower() > 4 * MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        match tokio::time::timeout(self.settings.request_timeout, gather(body)).await {
            Ok(Ok(bytes)) => {
                if let Some(record) = exchange.audit {
                    self.process(&bytes, pin!(async { record.read(exchange.head, &bytes, &self.registry) })).await;
                }
                Ok(bytes)
            }
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err(ApiError::bad_request(format_args!("cannot read the body: {error}"))),
            Err(_) => Err(timed_out()),
        }
    }
}

/// Frames are copied as they come. Kept, each would hold on to the buffer that it arrived in, however short it was.
async fn gather(body: &mut Incoming) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>> {
    let (mut body, mut gathered) = (Limited::new(body, MAX_BODY_BYTES), Vec::new());
    while let Some(frame) = body.frame().await {
        match frame?.into_data() {
            Ok(whole) if gathered.is_empty() && body.is_end_stream() => return Ok(whole),
            Ok(part) => gathered.extend_from_slice(&part),
            Err(_trailers) => {}
        }
    }
    Ok(gathered.into())
}

/// Under a group that is served, upstream's router answers with a Status.
pub(crate) fn unknown_path(group: &str) -> Result<Response> {
    let is_served = pintle_schema::GROUP_VERSIONS.iter().any(|it| it.group == group);
    if is_served { Err(no_such_resource()) } else { Ok(response::page_not_found()) }
}

pub(crate) fn timed_out() -> ApiError {
    ApiError::new(Reason::Timeout, "Timeout: request did not complete within the allotted timeout")
}

pub(crate) fn method_not_allowed() -> ApiError {
    route_error(Reason::MethodNotAllowed, "the server does not allow this method on the requested resource")
}

/// The verb that was authorized, if the resource has it at this path.
fn route(handle: &Handle, path: ResourcePath, exchange: &Exchange) -> Result<Option<Verb>> {
    let verbs = handle.verbs(path.subresource).ok_or_else(no_such_resource)?;
    let (named, scoped) = (!path.name.is_empty(), !path.namespace.is_empty());
    let everywhere = handle.resource.namespaced && !scoped;
    let exists = (!path.overlong || path.subresource == "proxy")
        && (handle.resource.namespaced || !scoped)
        && (!everywhere || (!named && verbs.contains(&Verb::List)))
        && (!named || handle.resource.verbs.contains(&Verb::Get))
        && (!path.verb_in_path || (exchange.target.verb == "watch" && verbs.contains(&Verb::Watch)));
    if !exists {
        return Err(no_such_resource());
    }
    if exchange.target.verb == "watch" && verbs.contains(&Verb::List) && !verbs.contains(&Verb::Watch) {
        exchange.warnings.extend(deprecation(handle).map(str::to_owned));
        return Err(ApiError::method_not_supported(handle.qualified(), "watch"));
    }
    let method = &exchange.head.method;
    if path.subresource == "proxy" && matches!(*method, Method::HEAD | Method::OPTIONS) {
        return Ok(Some(Verb::Get));
    }
    let fits = |verb: &Verb| match verb {
        Verb::List | Verb::Watch | Verb::Get => method == Method::GET,
        Verb::Create => !everywhere && named != path.subresource.is_empty(),
        Verb::Update | Verb::Patch | Verb::Delete => named,
        Verb::DeleteCollection => !everywhere,
    };
    let verb = verbs.iter().copied().find(|verb| verb.as_str() == exchange.target.verb);
    verb.filter(fits).map(Some).ok_or_else(method_not_allowed)
}

/// Upstream has no router for these, and so refuses in other words. `None` is a path that it does not know at all.
fn route_custom(handle: &Handle, path: ResourcePath, exchange: &Exchange) -> Result<Option<Verb>> {
    let asked = exchange.target.verb;
    let is_everywhere = path.namespace.is_empty() && matches!(asked, "list" | "watch");
    if handle.resource.namespaced == path.namespace.is_empty() && !is_everywhere {
        return Ok(None);
    }
    let verbs = handle.verbs(path.subresource).ok_or_else(|| ApiError::not_found(handle.qualified(), path.name))?;
    match verbs.iter().find(|verb| verb.as_str() == asked) {
        Some(Verb::Update | Verb::Patch) if path.name.is_empty() => Err(ApiError::bad_request("name must be provided")),
        Some(verb) => Ok(Some(*verb)),
        None => Err(ApiError::method_not_supported(handle.qualified(), asked)),
    }
}

fn has_table(handle: &Handle, subresource: &str) -> bool {
    let lacks_one = matches!(
        (handle.resource.name, subresource),
        ("resourceclaims" | "apiservices", "status") | (_, "approval" | "ephemeralcontainers" | "resize")
    );
    !lacks_one && handle.verbs(subresource).is_some_and(|verbs| verbs.contains(&Verb::Get))
}

pub(crate) fn deprecation(handle: &Handle) -> Option<&str> {
    match (handle.resource.group, handle.resource.name) {
        ("", "endpoints") => Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"),
        ("", "componentstatuses") => Some("v1 ComponentStatus is deprecated in v1.19+"),
        _ => handle.deprecation(),
    }
}

fn check_parameters(call: &Call, exchange: &Exchange) -> Result<()> {
    if let Some(timeout) = exchange.query.get("timeout").filter(|timeout| !timeout.is_empty()) {
        pintle_value::parse_duration(timeout).map_err(|why| {
            ApiError::bad_request(format_args!("invalid timeout specified in the request URL - {why}"))
        })?;
    }
    pintle_registry::check_name(call.name)
}

fn list_options<'a>(exchange: &Exchange<'a>, watch: bool) -> Result<&'a ListOptions> {
    let options = exchange.target.list.as_ref().ok_or_else(method_not_allowed)?.as_ref().map_err(Clone::clone)?;
    options.check(exchange.query, watch).map(|()| options)
}

fn patch_kind(handle: &Handle, content_type: &str) -> Result<PatchKind> {
    Ok(match negotiate::media_type(content_type) {
        "application/json-patch+json" => PatchKind::Edit(PatchType::Json),
        "application/merge-patch+json" => PatchKind::Edit(PatchType::Merge),
        "application/strategic-merge-patch+json" if !handle.is_custom() => PatchKind::Edit(PatchType::Strategic),
        "application/apply-patch+yaml" => PatchKind::Apply,
        _ if handle.is_custom() => {
            let types = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
            return Err(negotiate::unsupported(types));
        }
        _ => return Err(route_error(Reason::UnsupportedMediaType, "415: Unsupported Media Type")),
    })
}
