//! A history's requests and answers as ConfigMaps over HTTP.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use pintle_client::{Client, MAX_RESPONSE_BYTES, full};
use serde_json::{Value, json};

use super::history::{Answer, At, Content, Event, KEYS, Key, Request, Revision, Selector, Version};
use crate::control_plane::ControlPlane;

const OBJECTS: &str = "/api/v1/namespaces/default/configmaps";
const PATIENCE: Duration = Duration::from_secs(3);

/// One server. A call fails only if the answer is none that the API allows.
#[derive(Clone)]
pub struct Api {
    url: String,
    client: Client,
}

impl Api {
    pub fn new(server: &ControlPlane) -> Result<Api> {
        let config = server.client_config(&server.token("admin"))?;
        Ok(Api { url: server.url().to_owned(), client: Client::new(&config)? })
    }

    /// A list comes in pages of `limit`, unless that is 0.
    pub async fn ask(&self, request: Request, limit: usize) -> Result<Answer> {
        let named = |key| format!("{OBJECTS}/{key}");
        let (method, path, body) = match request {
            Request::List(selector, at) => return self.list(selector, at, limit).await,
            Request::Get(key) => (Method::GET, named(key), Value::Null),
            Request::Create(key, content) => (Method::POST, OBJECTS.to_owned(), object(key, content, None)),
            Request::Update(old, content) => (Method::PUT, named(old.key), object(old.key, content, Some(old))),
            Request::Delete(old) => (
                Method::DELETE,
                named(old.key),
                json!({"preconditions": {"resourceVersion": old.revision.to_string()}}),
            ),
        };
        Ok(match self.call(method, &path, &body).await? {
            Ok(_) if matches!(request, Request::Delete(_)) => Answer::Deleted,
            Ok(object) => Answer::Object(version(&object)?),
            Err(answer) => answer,
        })
    }

    /// Spends a revision on another resource.
    pub async fn write_elsewhere(&self) -> Result<()> {
        let lease = json!({"metadata": {"generateName": "other-"}});
        self.call(Method::POST, "/apis/coordination.k8s.io/v1/namespaces/default/leases", &lease).await.map(drop)
    }

    async fn list(&self, selector: Selector, at: At, limit: usize) -> Result<Answer> {
        let mut start = match at {
            At::Latest => String::new(),
            At::Exactly(revision) => format!("resourceVersion={revision}&resourceVersionMatch=Exact"),
            At::NotBefore(revision) => format!("resourceVersion={revision}&resourceVersionMatch=NotOlderThan"),
        };
        let (mut first, mut versions) = (None, Vec::new());
        loop {
            let path = format!("{OBJECTS}?{}&limit={limit}&{start}", query(selector));
            let page = match self.call(Method::GET, &path, &Value::Null).await? {
                Ok(page) => page,
                Err(Answer::Expired) if first.is_some() && !matches!(at, At::Exactly(_)) => return Ok(Answer::Refused),
                Err(answer) => return Ok(answer),
            };
            let revision = revision(&page)?;
            ensure!(*first.get_or_insert(revision) == revision, "a list at {first:?} has a page at {revision}");
            for item in page["items"].as_array().context("a list has no items")? {
                versions.push(version(item)?);
            }
            match page["metadata"]["continue"].as_str() {
                Some(token) => start = format!("continue={token}"),
                None => return Ok(Answer::List(revision, versions)),
            }
        }
    }

    async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Result<Value, Answer>> {
        let request = self.request(method, path, body)?;
        let Ok(response) = self.client.fetch(request, PATIENCE, MAX_RESPONSE_BYTES).await else {
            return Ok(Err(Answer::Unknown));
        };
        if response.status().is_success() {
            return Ok(Ok(serde_json::from_slice(response.body())?));
        }
        failure(response.status(), &String::from_utf8_lossy(response.body())).map(Err)
    }

    fn request(&self, method: Method, path: &str, body: &Value) -> Result<http::Request<pintle_client::Body>> {
        let head = http::Request::builder().method(method).uri([&self.url, path].concat());
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Ok(head.header("content-type", "application/json").body(full(body))?)
    }

    /// With no revision, it starts with the current objects and a bookmark.
    pub async fn watch(&self, selector: Selector, after: Option<Revision>) -> Result<Result<Stream, Answer>> {
        let start = after.map_or("sendInitialEvents=true&resourceVersionMatch=NotOlderThan".to_owned(), |after| {
            format!("resourceVersion={after}")
        });
        let path = format!("{OBJECTS}?watch=true&allowWatchBookmarks=true&{}&{start}", query(selector));
        let opening = self.client.send(self.request(Method::GET, &path, &Value::Null)?);
        let Ok(Ok(response)) = tokio::time::timeout(PATIENCE, opening).await else { return Ok(Err(Answer::Unknown)) };
        match response.status() {
            StatusCode::OK => Ok(Ok(Stream { body: response.into_body(), unread: Vec::new() })),
            status => failure(status, "").map(Err),
        }
    }
}

pub struct Stream {
    body: Incoming,
    unread: Vec<u8>,
}

impl Stream {
    /// The next event, or why there is none.
    pub async fn next(&mut self) -> Result<Result<Event, Answer>> {
        let line = loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let rest = self.unread.split_off(end + 1);
                break std::mem::replace(&mut self.unread, rest);
            }
            let Some(Ok(frame)) = self.body.frame().await else { return Ok(Err(Answer::Unknown)) };
            self.unread.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        };
        let event: Value = serde_json::from_slice(&line)?;
        let object = &event["object"];
        Ok(Ok(match event["type"].as_str() {
            Some("ADDED") => Event::Added(version(object)?),
            Some("MODIFIED") => Event::Modified(version(object)?),
            Some("DELETED") => Event::Deleted(version(object)?),
            Some("BOOKMARK") => Event::Bookmark(revision(object)?),
            _ => return failure(object["code"].to_string().parse()?, &object.to_string()).map(Err),
        }))
    }
}

fn failure(status: StatusCode, text: &str) -> Result<Answer> {
    Ok(match status.as_u16() {
        404 => Answer::NotFound,
        409 => Answer::Conflict,
        410 => Answer::Expired,
        429 | 503 => Answer::Refused,
        500 if text.contains("is full") => Answer::Refused,
        500 | 504 => Answer::Unknown,
        _ => bail!("a server answered {status}: {text}"),
    })
}

fn query(selector: Selector) -> &'static str {
    match selector {
        Selector::All => "",
        Selector::EvenContent => "labelSelector=even%3Dtrue",
        Selector::FirstKey => "fieldSelector=metadata.name%3D0",
    }
}

/// Now and then it spans several of the disk's pages.
fn padding(content: Content) -> String {
    format!("{content} ").repeat(if content.is_multiple_of(23) { 3000 } else { content as usize % 100 })
}

fn object(key: Key, content: Content, old: Option<Version>) -> Value {
    json!({
        "metadata": {
            "name": key.to_string(),
            "resourceVersion": old.map(|old| old.revision.to_string()),
            "labels": {"even": content.is_multiple_of(2).to_string()},
        },
        "data": {"content": content.to_string(), "padding": padding(content)},
    })
}

fn number(text: &Value) -> Result<u64> {
    text.as_str().and_then(|text| text.parse().ok()).with_context(|| format!("{text} is no number in a string"))
}

fn revision(object: &Value) -> Result<Revision> {
    number(&object["metadata"]["resourceVersion"])
}

fn version(object: &Value) -> Result<Version> {
    let (key, content) = (number(&object["metadata"]["name"])? as Key, number(&object["data"]["content"])?);
    ensure!(key < KEYS && object["data"]["padding"] == padding(content), "an object is garbled: {object}");
    Ok(Version { key, content, revision: revision(object)? })
}
