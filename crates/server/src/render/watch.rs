//! The frames of a watch. An event is encoded once for all the watchers that want it in the same form.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::StatusCode;
use pintle_api::meta_v1::ObjectMeta;
use pintle_codec::{Format, protobuf};
use pintle_registry::{EventType, Result, Sighting, Watching, status_kind};
use pintle_value::{ApiError, Reason};
use tokio::time::{Instant, Sleep, sleep_until};

use super::Presenter;
use crate::negotiate::Shape;
use crate::response::{self, Body, Response};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// A last bookmark comes this long before the timeout, so that the next watch starts from a fresh revision.
const LAST_BOOKMARK: Duration = Duration::from_secs(2);
/// Events that are ready together are sent together, up to about this size.
const CHUNK: usize = 32 << 10;

/// Yields one frame at a time. The length that protobuf puts before a frame is part of it.
pub(crate) struct Events {
    presenter: Presenter,
    watching: Watching,
    /// Rings for the next bookmark, or for the deadline.
    alarm: Pin<Box<Sleep>>,
    deadline: Instant,
    bookmarks: bool,
    /// The revision of the last frame: a bookmark must have something to add.
    told: u64,
    /// Only the first Table has its columns.
    has_columns: bool,
}

impl Presenter {
    pub fn events(self, watching: Watching, timeout: Duration, bookmarks: bool) -> Result<Events> {
        if self.accepted.format == Format::Yaml {
            let types = "application/json;stream=watch, application/vnd.kubernetes.protobuf;stream=watch";
            return Err(ApiError::new(
                Reason::NotAcceptable,
                format_args!("only the following media types are accepted: {types}"),
            ));
        }
        if self.accepted.shape == Shape::Table {
            self.include.clone()?;
        }
        let (deadline, told) = (Instant::now() + timeout, watching.start());
        let alarm = Box::pin(sleep_until(deadline));
        let mut events = Events { presenter: self, watching, alarm, deadline, bookmarks, told, has_columns: true };
        events.set_alarm();
        Ok(events)
    }
}

impl Events {
    pub fn format(&self) -> Format {
        self.presenter.accepted.format
    }

    pub fn into_response(mut self) -> Response {
        let content_type = match self.format() {
            Format::Protobuf => "application/vnd.kubernetes.protobuf;stream=watch",
            text => text.media_type(),
        };
        let chunks = futures_util::stream::poll_fn(move |cx| self.poll_chunk(cx));
        response::with_body(StatusCode::OK, content_type, Body::Chunks(chunks.boxed()))
    }

    /// A lone frame is sent as it is, shared with other watchers; several are copied into one.
    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes>>> {
        let first = match self.poll_next_unpin(cx) {
            Poll::Ready(Some(Ok(first))) => first,
            other => return other,
        };
        if !self.watching.has_more() || first.len() >= CHUNK {
            return Poll::Ready(Some(Ok(first)));
        }
        let (mut size, mut frames) = (first.len(), vec![first]);
        while size < CHUNK && self.watching.has_more() {
            let Poll::Ready(Some(frame)) = self.poll_next_unpin(cx)? else { break };
            size += frame.len();
            frames.push(frame);
        }
        Poll::Ready(Some(Ok(frames.concat().into())))
    }

    fn set_alarm(&mut self) {
        let now = Instant::now();
        let last = self.deadline.checked_sub(LAST_BOOKMARK).filter(|last| self.bookmarks && *last > now);
        self.alarm.as_mut().reset(last.map_or(self.deadline, |last| last.min(now + BOOKMARK_INTERVAL)));
    }

    fn encode(&mut self, sighting: Sighting) -> Result<Bytes> {
        match sighting {
            Sighting::Initial(object) => self.object_frame("ADDED", object.value()),
            Sighting::InitialEnd(revision) => self.bookmark(revision, true),
            Sighting::Change(event_type, event) => {
                self.told = event.revision;
                let name = match event_type {
                    EventType::Added => "ADDED",
                    EventType::Modified => "MODIFIED",
                    EventType::Deleted => "DELETED",
                };
                match self.sharing_key() {
                    Some(key) => event.try_frame(key << 2 | event_type as u32, || {
                        self.object_frame(name, &event_type.object(&event))
                    }),
                    None => self.object_frame(name, &event_type.object(&event)),
                }
            }
            Sighting::Failure(error) => {
                Ok(self.frame("ERROR", &self.format().encode(status_kind(), &super::status(&error))))
            }
        }
    }

    /// Stands for all that shapes a frame, apart from the event's type. Tables are few, and each has its own.
    fn sharing_key(&self) -> Option<u32> {
        let Presenter { accepted, handle, .. } = &self.presenter;
        let traits = [
            accepted.format == Format::Protobuf,
            accepted.shape == Shape::Metadata,
            accepted.meta_version.ends_with("beta1"),
        ];
        matches!(accepted.shape, Shape::Whole | Shape::Metadata)
            .then(|| traits.iter().fold(handle.form(), |key, set| key << 1 | u32::from(*set)))
    }

    fn bookmark(&mut self, revision: u64, ends_initial_events: bool) -> Result<Bytes> {
        self.told = revision;
        let root = self.presenter.handle.stored.root;
        let mut blank = pintle_kinds::blank(root);
        let metadata = ObjectMeta::within_mut(&mut blank);
        metadata.set_resource_version(itoa::Buffer::new().format(revision));
        if ends_initial_events {
            metadata.insert_annotations("k8s.io/initial-events-end", "true");
        }
        self.object_frame("BOOKMARK", &protobuf::encode(root, &blank))
    }

    fn object_frame(&mut self, event_type: &str, resting: &[u8]) -> Result<Bytes> {
        let document = self.presenter.document(resting, std::mem::take(&mut self.has_columns))?;
        Ok(self.frame(event_type, &document))
    }

    fn frame(&self, event_type: &str, document: &[u8]) -> Bytes {
        if self.format() != Format::Protobuf {
            let parts = [b"{\"type\":\"", event_type.as_bytes(), b"\",\"object\":", document.trim_ascii_end(), b"}\n"];
            return parts.concat().into();
        }
        let object = protobuf::field_size(1, document.len());
        let length = protobuf::field_size(1, event_type.len()) + protobuf::field_size(2, object);
        let mut out = Vec::with_capacity(4 + length);
        out.extend_from_slice(&(length as u32).to_be_bytes());
        protobuf::write_bytes(&mut out, 1, event_type.as_bytes());
        protobuf::write_header(&mut out, 2, object);
        protobuf::write_bytes(&mut out, 1, document);
        out.into()
    }
}

impl Stream for Events {
    type Item = Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes>>> {
        // A busy watch must time out too, and asking this costs no registration.
        if self.alarm.is_elapsed() && self.alarm.deadline() == self.deadline {
            return Poll::Ready(None);
        }
        if let Poll::Ready(sighting) = self.watching.poll_next(cx) {
            return Poll::Ready(sighting.map(|sighting| self.encode(sighting)));
        }
        while self.alarm.as_mut().poll(cx).is_ready() {
            if self.alarm.deadline() == self.deadline {
                return Poll::Ready(None);
            }
            self.set_alarm();
            if let Some(revision) = self.watching.progress().filter(|revision| *revision > self.told) {
                return Poll::Ready(Some(self.bookmark(revision, false)));
            }
        }
        Poll::Pending
    }
}
