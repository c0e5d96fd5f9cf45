//! One request's way through the server, from its arrival to the last byte of its response.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONNECTION, CONTENT_LENGTH, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode, Version};
use pintle_metrics::Raised;
use pintle_registry::options::Query;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use super::metrics::{IN_FLIGHT, IN_QUEUE, Series};
use super::seating::Place;
use super::{streamed, trace};
use crate::pipeline::Exchange;
use crate::resources::timed_out;
use crate::response::{self, Body, Response};
use crate::target::Target;
use crate::transport::Connection;
use crate::{Server, render};

const CLASS_HEADERS: [HeaderName; 2] = [
    HeaderName::from_static("x-kubernetes-pf-flowschema-uid"),
    HeaderName::from_static("x-kubernetes-pf-prioritylevel-uid"),
];

pub(crate) struct Passage {
    began: Instant,
    timeout: Duration,
    /// When its caller was known, when it had a seat, and when its response began.
    steps: [Option<Instant>; 3],
    /// For a write, where to send the news that it has timed out, while it goes on.
    early: Option<oneshot::Sender<Response>>,
    has_timed_out: bool,
    is_dry_run: bool,
    uids: Option<[HeaderValue; 2]>,
    held: Option<(Place, Option<Raised>)>,
}

/// A request whose response has begun. It is counted, and traced if it was slow, when this is dropped.
pub(super) struct Ending {
    passage: Passage,
    series: &'static Series,
    status: StatusCode,
    pub bytes: usize,
    /// Absent for a request that is meant to last.
    caller: Option<(Parts, IpAddr, Option<HeaderValue>)>,
}

impl Server {
    pub(crate) fn begin_passage(&self, query: &Query, early: Option<oneshot::Sender<Response>>) -> Passage {
        let asked = query.get("timeout").and_then(|text| pintle_value::parse_duration(text).ok()?.try_into().ok());
        let most = self.settings.request_timeout;
        Passage {
            began: Instant::now(),
            timeout: asked.filter(|nanos| *nanos > 0).map_or(most, |nanos| Duration::from_nanos(nanos).min(most)),
            steps: [None; 3],
            early,
            has_timed_out: false,
            is_dry_run: query.get("dryRun").is_some(),
            uids: None,
            held: None,
        }
    }

    /// The answer to a request that goes no further, whoever sent it.
    pub(crate) fn turn_back(&self, head: &Parts, target: &Target) -> Option<Box<Response>> {
        if self.settings.operations.edge.is_preflight(head) {
            return Some(Box::new(response::empty(StatusCode::NO_CONTENT)));
        }
        let is_probe = || ["/healthz", "/livez", "/readyz"].iter().any(|probe| target.path.starts_with(probe));
        let refuses = self.settings.operations.sends_retry_after && self.state.is_draining.load(Ordering::Relaxed);
        (refuses && !is_probe()).then(|| {
            let mut response = too_many("The apiserver is shutting down, please try again later.\n", 5);
            if head.version < Version::HTTP_2 {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Box::new(response)
        })
    }

    /// Runs `work` once there is room for it, and for no longer than the request may take.
    pub(crate) async fn regulate(
        &self,
        exchange: &Exchange<'_>,
        passage: &mut Passage,
        mut work: Pin<&mut (dyn Future<Output = Response> + Send)>,
    ) -> Response {
        let (target, kind) = (exchange.target, usize::from(exchange.target.is_mutating()));
        passage.steps[0] = Some(Instant::now());
        let queued = IN_QUEUE[kind].raise(1);
        let place = self.state.seating.admit(&self.registry, exchange, passage.timeout / 4, &mut passage.uids).await;
        passage.steps[1] = Some(Instant::now());
        drop(queued);
        let Some(place) = place else {
            self.series(exchange.head, target).terminate(StatusCode::TOO_MANY_REQUESTS);
            return too_many("Too many requests, please try again later.\n", 1);
        };
        passage.held = Some((place, (!target.is_long_running()).then(|| IN_FLIGHT[kind].raise(1))));
        if target.is_long_running() {
            return work.await;
        }
        if let Ok(response) = timeout_at((passage.began + passage.timeout).into(), &mut work).await {
            return response;
        }
        passage.has_timed_out = true;
        self.series(exchange.head, target).terminate(StatusCode::GATEWAY_TIMEOUT);
        let mut error = timed_out();
        error.details_mut();
        let response = render::error(&error, exchange.header(ACCEPT), false);
        let Some(early) = passage.early.take() else {
            exchange.audit.inspect(|record| record.failed(&error));
            return response;
        };
        let _ = early.send(response);
        work.await
    }

    /// A response that is streamed keeps its seat to the end, unless it is meant to last.
    pub(crate) fn conclude(
        &self,
        mut passage: Passage,
        head: Parts,
        target: &Target,
        connection: &Connection,
        response: Response,
    ) -> Response {
        let (operations, (mut parts, body)) = (&self.settings.operations, response.into_parts());
        operations.edge.add_headers(&head, &mut parts.headers);
        for (name, uid) in CLASS_HEADERS.into_iter().zip(passage.uids.take().into_iter().flatten()) {
            parts.headers.insert(name, uid);
        }
        if operations.edge.sends_away() {
            connection.send_away();
        }
        passage.steps[2] = Some(Instant::now());
        let (series, deadline, lasts) =
            (self.series(&head, target), passage.began + passage.timeout, target.is_long_running());
        passage.held.take_if(|_| lasts);
        let status = if passage.has_timed_out { StatusCode::GATEWAY_TIMEOUT } else { parts.status };
        let caller = (!lasts).then(|| (head, connection.address, parts.headers.get("audit-id").cloned()));
        let mut ending = Ending { passage, series, status, bytes: 0, caller };
        let body = match body {
            // A large answer that nothing else shares keeps its seat until it is read, which bounds their memory.
            Body::Whole(bytes) if bytes.len() > streamed::MAX_PIECE && bytes.is_unique() => {
                parts.headers.insert(CONTENT_LENGTH, bytes.len().into());
                Body::Chunks(stream::iter([Ok(bytes)]).boxed())
            }
            body => body,
        };
        let body = match body {
            Body::Whole(bytes) => {
                ending.bytes = bytes.len();
                Body::Whole(bytes)
            }
            Body::Chunks(mut chunks) if lasts => {
                if !operations.watch_grace.is_zero() && target.verb == "watch" {
                    chunks = chunks.take_until(streamed::turn_to_end(self.state.end_watches.subscribe())).boxed();
                }
                Body::Chunks(streamed::lasting(chunks, ending, series.long_running.raise(1)))
            }
            Body::Chunks(chunks) => {
                Body::Chunks(streamed::limited(chunks, ending, deadline, self.state.downloads.clone()))
            }
        };
        Response::from_parts(parts, body)
    }
}

impl Ending {
    pub fn time_out(&mut self) {
        self.series.terminate(StatusCode::GATEWAY_TIMEOUT);
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let Passage { began, steps, is_dry_run, .. } = self.passage;
        let total = began.elapsed();
        let queued = steps[0].zip(steps[1]).map_or(Duration::ZERO, |(known, seated)| seated - known);
        self.series.record(self.status, is_dry_run, total, queued, self.bytes);
        if let Some((head, client, id)) = self.caller.as_ref().filter(|_| total > trace::THRESHOLD) {
            trace::log(head, *client, id.as_ref(), total, steps.map(|step| step.map(|at| at - began)));
        }
    }
}

fn too_many(text: &'static str, retry_seconds: u16) -> Response {
    let mut response = response::text(StatusCode::TOO_MANY_REQUESTS, text);
    response.headers_mut().insert(RETRY_AFTER, retry_seconds.into());
    response
}
