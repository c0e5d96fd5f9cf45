//! As much of a gRPC client as etcd, KMS plugins and konnectivity need. Messages are bytes.
//!
//! Invariant: nothing is ever sent twice, and a failure says whether the request may have arrived.

use bytes::{Buf, Bytes, BytesMut};
use h2::client::SendRequest;
use h2::{RecvStream, SendStream};
use http::{HeaderMap, HeaderValue, Request, Uri};
use pintle_codec::protobuf::wire::Malformed;
use tokio::io::{AsyncRead, AsyncWrite};

/// A compression flag and a length go before each message.
const FRAME_HEADER: usize = 5;
const WINDOW_BYTES: u32 = 4 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotSent(String),
    /// The request may have been carried out.
    #[error("{0}")]
    Broken(String),
    #[error("{message}")]
    Status { code: u8, message: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<h2::Error> for Error {
    fn from(error: h2::Error) -> Error {
        Error::Broken(error.to_string())
    }
}

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Error {
        Error::Broken("the answer is malformed".into())
    }
}

/// One connection, which clones share. It closes when they and their calls are gone.
#[derive(Clone)]
pub struct Channel {
    sender: SendRequest<Bytes>,
    origin: Uri,
    metadata: &'static [(&'static str, &'static str)],
}

impl Channel {
    /// `metadata` goes with every call.
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        origin: Uri,
        metadata: &'static [(&'static str, &'static str)],
    ) -> Result<Channel> {
        let mut settings = h2::client::Builder::new();
        settings.initial_window_size(WINDOW_BYTES).initial_connection_window_size(4 * WINDOW_BYTES).enable_push(false);
        let (sender, connection) = settings.handshake(stream).await.map_err(not_sent)?;
        tokio::spawn(connection);
        Ok(Channel { sender, origin, metadata })
    }

    /// A call with one answer. `method` is `/package.Service/Method`.
    pub async fn call(&self, method: &'static str, message: &[u8]) -> Result<Bytes> {
        let mut answers = self.start(method, message, true).await?;
        let answer = answers.next().await?.ok_or_else(|| Error::Broken("there was no answer".into()))?;
        while answers.next().await?.is_some() {}
        Ok(answer)
    }

    /// A call that stays open, for as many answers as come.
    pub async fn subscribe(&self, method: &'static str, message: &[u8]) -> Result<Answers> {
        self.start(method, message, false).await
    }

    /// A call in which both sides go on sending.
    pub async fn converse(&self, method: &'static str, message: &[u8]) -> Result<(Requests, Answers)> {
        let mut answers = self.start(method, message, false).await?;
        Ok((answers.requests.take().ok_or_else(|| not_sent("the call has ended"))?, answers))
    }

    async fn start(&self, method: &'static str, message: &[u8], is_last: bool) -> Result<Answers> {
        let mut target = self.origin.clone().into_parts();
        target.path_and_query = Some(http::uri::PathAndQuery::from_static(method));
        let mut head = Request::post(Uri::from_parts(target).map_err(not_sent)?).body(()).map_err(not_sent)?;
        for (name, value) in [("content-type", "application/grpc"), ("te", "trailers")].iter().chain(self.metadata) {
            head.headers_mut().insert(*name, HeaderValue::from_static(value));
        }
        let frame = framed(message)?;
        let mut sender = self.sender.clone().ready().await.map_err(not_sent)?;
        let (response, mut requests) = sender.send_request(head, false).map_err(not_sent)?;
        requests.send_data(frame, is_last)?;
        let (head, body) = response.await?.into_parts();
        if !head.status.is_success() {
            return Err(Error::Broken(format!("the answer is HTTP {}, and not gRPC", head.status)));
        }
        status(&head.headers).transpose()?;
        Ok(Answers { body, buffer: BytesMut::new(), requests: Some(Requests(requests)) })
    }
}

/// Dropping it cancels the call.
pub struct Answers {
    body: RecvStream,
    buffer: BytesMut,
    /// Holds this side of the call open.
    requests: Option<Requests>,
}

pub struct Requests(SendStream<Bytes>);

impl Requests {
    /// Waits for as long as the peer takes no more.
    pub async fn send(&mut self, message: &[u8]) -> Result<()> {
        let mut rest = framed(message)?;
        while !rest.is_empty() {
            self.0.reserve_capacity(rest.len());
            let room = std::future::poll_fn(|cx| self.0.poll_capacity(cx)).await;
            let room = room.ok_or_else(|| Error::Broken("the call has ended".into()))??;
            self.0.send_data(rest.split_to(room.min(rest.len())), false)?;
        }
        Ok(())
    }
}

impl Answers {
    /// None once the call has ended well. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(&[compression, a, b, c, d]) = self.buffer.first_chunk() {
                if compression != 0 {
                    return Err(Error::Broken("the answer is compressed, or is not gRPC".into()));
                }
                let length = u32::from_be_bytes([a, b, c, d]) as usize;
                if self.buffer.len() - FRAME_HEADER >= length {
                    self.buffer.advance(FRAME_HEADER);
                    let message = self.buffer.split_to(length).freeze();
                    if self.buffer.is_empty() {
                        // Or the buffer would stay as large as the largest message.
                        self.buffer = BytesMut::new();
                    }
                    return Ok(Some(message));
                }
            }
            let Some(data) = self.body.data().await.transpose()? else {
                return match self.body.trailers().await?.as_ref().and_then(status).transpose()? {
                    Some(()) if self.buffer.is_empty() => Ok(None),
                    _ => Err(Error::Broken("the answer was cut short".into())),
                };
            };
            self.body.flow_control().release_capacity(data.len())?;
            self.buffer.extend_from_slice(&data);
        }
    }
}

fn framed(message: &[u8]) -> Result<Bytes> {
    let length = u32::try_from(message.len()).map_err(not_sent)?;
    Ok([&[0][..], &length.to_be_bytes(), message].concat().into())
}

fn not_sent(error: impl ToString) -> Error {
    Error::NotSent(error.to_string())
}

fn status(headers: &HeaderMap) -> Option<Result<()>> {
    const UNKNOWN: u8 = 2;
    let code = headers.get("grpc-status")?.to_str().ok().and_then(|code| code.parse().ok()).unwrap_or(UNKNOWN);
    let message = headers.get("grpc-message").map_or(&[][..], HeaderValue::as_bytes);
    let message = percent_encoding::percent_decode(message).decode_utf8_lossy().replace(char::is_control, " ");
    Some(if code == 0 { Ok(()) } else { Err(Error::Status { code, message }) })
}

/// Every value of a message's field that holds bytes or messages.
pub fn repeated(message: &[u8], tag: u32) -> Result<Vec<&[u8]>, Malformed> {
    let (mut cursor, mut values) = (pintle_codec::protobuf::wire::Cursor(message), Vec::new());
    while let Some((found, payload)) = cursor.next()? {
        if found == tag {
            values.push(payload.bytes()?);
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Calls a server that answers with these DATA frames, and then with this status if there is one.
    async fn outcome(frames: &[&'static [u8]], code: Option<u16>) -> String {
        let ((near, far), frames) = (tokio::io::duplex(1 << 16), frames.to_vec());
        tokio::spawn(async move {
            let mut connection = h2::server::handshake(far).await.unwrap();
            let (_request, mut reply) = connection.accept().await.unwrap().unwrap();
            let mut body = reply.send_response(http::Response::new(()), false).unwrap();
            frames.into_iter().for_each(|frame| body.send_data(Bytes::from_static(frame), false).unwrap());
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-message", HeaderValue::from_static("no%20room%0Aleft"));
            trailers.extend(code.map(|code| (http::HeaderName::from_static("grpc-status"), code.into())));
            body.send_trailers(trailers).unwrap();
            connection.accept().await;
        });
        let channel = Channel::over(near, Uri::from_static("http://localhost"), &[]).await.unwrap();
        let answer = channel.call("/Service/Method", b"").await;
        answer.map_or_else(|error| error.to_string(), |answer| String::from_utf8_lossy(&answer).into())
    }

    #[tokio::test]
    async fn only_whole_plain_messages_and_a_good_status_make_an_answer() {
        const HELLO: &[u8] = b"\0\0\0\0\x02hi";
        for (frames, code, expected) in [
            (&[&HELLO[..3], &HELLO[3..6], &HELLO[6..]][..], Some(0), "hi"),
            (&[HELLO], Some(8), "no room left"),
            (&[], Some(0), "there was no answer"),
            (&[HELLO], None, "the answer was cut short"),
            (&[HELLO, &HELLO[..6]], Some(0), "the answer was cut short"),
            (&[b"\x01\0\0\0\x02hi"], Some(0), "the answer is compressed, or is not gRPC"),
        ] {
            assert_eq!(outcome(frames, code).await, expected, "{frames:?}");
        }
    }
}
