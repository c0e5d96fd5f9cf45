//! The reverse proxy: one request out, its answer back, and a tunnel after an upgrade.

use std::any::Any;
use std::fmt;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{Either, select};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::header::{AUTHORIZATION, CONNECTION, EXPECT, HOST, LOCATION, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use pintle_auth::TOKEN_PROTOCOL;
use pintle_client::{Body, Client, Stream, full};
use pintle_value::ApiError;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::time::timeout;

/// The most that a stream holds in each direction.
pub(crate) const CHUNK_BYTES: usize = 32 << 10;
/// Just under what rustls takes in one write.
const SPLICE_BYTES: usize = 60 << 10;
/// How long a back end may go on sending after its client has ended.
pub(crate) const BACK_END_GRACE: Duration = Duration::from_secs(5);
/// How long a client may take to read the last of what was sent to it.
const CLIENT_GRACE: Duration = Duration::from_secs(60);
const MAX_EXCERPT_BYTES: usize = 50_000;
const HOP_BY_HOP: &str = "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade";

/// A response's body. An error cuts it short.
pub type Chunks = BoxStream<'static, Result<Bytes, ApiError>>;

/// A client's request.
pub struct Inbound<'a> {
    pub head: &'a Parts,
    /// Decoded, as the authorizer saw it.
    pub path: &'a str,
    pub body: Option<Incoming>,
    pub peer: IpAddr,
    /// A tunnel keeps this until it closes.
    pub hold: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Debug)]
pub enum Failure {
    /// The back end is known to be down, and was not tried.
    Unavailable,
    Unreachable(String),
    Redirected,
    /// The back end neither switched protocols as asked nor refused to.
    BadUpgrade(StatusCode),
    /// The request cannot be put into the form that the back end needs.
    Unsendable(String),
}

impl Failure {
    pub fn code(&self) -> StatusCode {
        match self {
            Failure::Unavailable | Failure::Unreachable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Failure::Redirected => StatusCode::BAD_GATEWAY,
            Failure::BadUpgrade(_) | Failure::Unsendable(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Unavailable => write!(out, "service unavailable"),
            Failure::Unreachable(why) => write!(out, "error trying to reach service: {why}"),
            Failure::Redirected => {
                write!(out, "the backend attempted to redirect this request, which is not permitted")
            }
            Failure::BadUpgrade(code) => write!(out, "invalid upgrade response: status code {}", code.as_u16()),
            Failure::Unsendable(why) => write!(out, "{why}"),
        }
    }
}

impl Inbound<'_> {
    /// The protocol that the client wants to switch to.
    pub(crate) fn upgrade(&self) -> Option<&HeaderValue> {
        let is_asked = list(&self.head.headers, CONNECTION).any(|option| option.eq_ignore_ascii_case("upgrade"));
        self.head.headers.get(UPGRADE).filter(|_| is_asked && self.head.extensions.get::<OnUpgrade>().is_some())
    }

    /// The same request for `url`, without what is meant for this server alone.
    pub(crate) fn outbound(&mut self, url: &str) -> Result<Request<Body>, Failure> {
        let body = self.body.take().map_or_else(|| full(""), |body| body.map_err(Into::into).boxed_unsync());
        let request = Request::builder().method(&self.head.method).uri(url).body(body);
        let mut request =
            request.map_err(|why| Failure::Unsendable(format!("cannot make the back end's URL: {why}")))?;
        let headers = request.headers_mut();
        *headers = passed_on(&self.head.headers, |name| {
            ![AUTHORIZATION, EXPECT, HOST, SEC_WEBSOCKET_PROTOCOL].contains(name)
                && !["impersonate-", "x-remote-"].iter().any(|prefix| name.as_str().starts_with(prefix))
        });
        let protocols = list(&self.head.headers, SEC_WEBSOCKET_PROTOCOL).filter(|it| !it.starts_with(TOKEN_PROTOCOL));
        set(headers, SEC_WEBSOCKET_PROTOCOL, &protocols.collect::<Vec<_>>().join(", "));
        let (forwarded_for, peer) = (HeaderName::from_static("x-forwarded-for"), self.peer.to_string());
        let hops: Vec<_> = list(&self.head.headers, forwarded_for.clone()).chain([peer.as_str()]).collect();
        set(headers, forwarded_for, &hops.join(", "));
        headers.extend(self.upgrade().into_iter().flat_map(switching_to));
        Ok(request)
    }

    /// Sends what [`Inbound::outbound`] made. A redirect comes back as it is, for the caller to judge.
    pub(crate) async fn relay(&mut self, client: &Client, request: Request<Body>) -> Result<Response<Chunks>, Failure> {
        match send(client, request).await? {
            Answer::Plain(response) => Ok(response),
            Answer::Switched(headers, back) => {
                self.once_upgraded(|front| splice(front, back));
                let mut response = empty(StatusCode::SWITCHING_PROTOCOLS);
                *response.headers_mut() = headers;
                Ok(response)
            }
        }
    }

    /// Runs `tunnel` on the client's connection, if it is then answered with a 101.
    pub(crate) fn once_upgraded<F>(&mut self, tunnel: impl FnOnce(Box<dyn Stream>) -> F + Send + 'static)
    where
        F: Future<Output = ()> + Send,
    {
        let (Some(upgrade), hold) = (self.head.extensions.get::<OnUpgrade>().cloned(), self.hold.take()) else {
            return;
        };
        tokio::spawn(async move {
            if let Ok(front) = upgrade.await {
                tunnel(Box::new(TokioIo::new(front))).await;
            }
            drop(hold);
        });
    }
}

pub(crate) enum Answer {
    Plain(Response<Chunks>),
    /// The back end has agreed to the very protocol that it was asked for.
    Switched(HeaderMap, Box<dyn Stream>),
}

pub(crate) async fn send(client: &Client, request: Request<Body>) -> Result<Answer, Failure> {
    let asked = request.headers().get(UPGRADE).cloned();
    let mut response = client.send(request).await.map_err(|why| Failure::Unreachable(why.to_string()))?;
    let (code, mut headers) = (response.status(), passed_on(response.headers(), |name| !is_cors(name)));
    let granted = response.headers().get(UPGRADE).filter(|_| code == StatusCode::SWITCHING_PROTOCOLS);
    match (asked, granted) {
        (Some(asked), Some(granted)) if asked.as_bytes().eq_ignore_ascii_case(granted.as_bytes()) => {
            headers.extend(switching_to(granted));
            let back = hyper::upgrade::on(&mut response).await.map_err(|why| Failure::Unreachable(why.to_string()))?;
            Ok(Answer::Switched(headers, Box::new(TokioIo::new(back))))
        }
        (asked, _) if code.is_informational() || asked.is_some() && code.as_u16() < 400 => {
            Err(Failure::BadUpgrade(code))
        }
        _ => {
            let mut response = Response::new(chunks(response.into_body()));
            (*response.status_mut(), *response.headers_mut()) = (code, headers);
            Ok(Answer::Plain(response))
        }
    }
}

pub(crate) fn empty(code: StatusCode) -> Response<Chunks> {
    let mut response = Response::new(stream::empty().boxed());
    *response.status_mut() = code;
    response
}

/// Reads until the body ends, fails, or has given more than `limit` bytes.
pub(crate) async fn read_past(body: &mut Chunks, limit: usize) -> (Vec<u8>, Option<ApiError>) {
    let mut start = Vec::new();
    while start.len() <= limit {
        match body.next().await {
            Some(Ok(chunk)) => start.extend_from_slice(&chunk),
            ending => return (start, ending.and_then(Result::err)),
        }
    }
    (start, None)
}

/// The start of a refusal, for a message.
pub(crate) async fn excerpt(mut body: Chunks) -> String {
    let (mut start, _) = read_past(&mut body, MAX_EXCERPT_BYTES).await;
    start.truncate(MAX_EXCERPT_BYTES);
    String::from_utf8_lossy(&start).into_owned()
}

pub(crate) fn chunks(body: Incoming) -> Chunks {
    body.into_data_stream().map_err(ApiError::unknown).boxed()
}

pub(crate) fn is_redirect<T>(response: &Response<T>) -> bool {
    response.status().is_redirection() && response.headers().contains_key(LOCATION)
}

/// The items of a header that is a list.
pub(crate) fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

/// Text that is empty, or that no header can hold, removes the header.
pub(crate) fn set(headers: &mut HeaderMap, name: HeaderName, text: &str) {
    match text.parse().ok().filter(|_| !text.is_empty()) {
        Some(value) => headers.insert(name, value),
        None => headers.remove(name),
    };
}

pub(crate) fn switching_to(protocol: &HeaderValue) -> [(HeaderName, HeaderValue); 2] {
    [(CONNECTION, HeaderValue::from_static("Upgrade")), (UPGRADE, protocol.clone())]
}

/// The `wanted` headers, except those that concern one connection only.
fn passed_on(headers: &HeaderMap, wanted: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let mut kept: HeaderMap =
        headers.iter().filter(|(name, _)| wanted(name)).map(|(name, value)| (name.clone(), value.clone())).collect();
    for name in HOP_BY_HOP.split(' ').chain(list(headers, CONNECTION)) {
        kept.remove(name);
    }
    kept
}

/// A back end must not open this server's origin to other sites.
fn is_cors(name: &HeaderName) -> bool {
    name.as_str().starts_with("access-control-allow-")
}

/// Copies in both directions, each as fast as its reader takes it. An end passes to the other side.
async fn splice(front: impl Stream, back: impl Stream) {
    let ((mut from_front, to_front), (mut from_back, to_back)) = (tokio::io::split(front), tokio::io::split(back));
    // A copy flushes whenever its source runs dry, so gathering delays nothing.
    let (mut to_front, mut to_back) =
        (BufWriter::with_capacity(SPLICE_BYTES, to_front), BufWriter::with_capacity(SPLICE_BYTES, to_back));
    let upwards = async {
        let _ = tokio::io::copy(&mut from_front, &mut to_back).await;
        let _ = to_back.shutdown().await;
        let _ = tokio::io::copy(&mut from_front, &mut tokio::io::sink()).await;
    };
    let downwards = async {
        let _ = tokio::io::copy(&mut from_back, &mut to_front).await;
        let _ = to_front.shutdown().await;
    };
    both_ways(upwards, downwards, BACK_END_GRACE).await;
}

/// Runs both directions of a tunnel. To close a connection with bytes unread would reset it, and its peer would
/// lose the last that it was sent. So `upwards` must read until the client ends, and `downwards` then has `grace`.
pub(crate) async fn both_ways(upwards: impl Future<Output = ()>, downwards: impl Future<Output = ()>, grace: Duration) {
    let (upwards, downwards) = (pin!(upwards), pin!(downwards));
    let _ = match select(upwards, downwards).await {
        Either::Left(((), rest)) => timeout(grace, rest).await,
        Either::Right(((), rest)) => timeout(CLIENT_GRACE, rest).await,
    };
}
