//! What no client of the real server can cause or see, or what takes minutes. The clock is paused.

use std::net::Ipv4Addr;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Empty};
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper::service::service_fn;
use hyper_util::rt::TokioExecutor;
use pintle_auth::Peer;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::io::InspectWriter;

use super::*;
use crate::answer::contained;
use crate::response::{self, Body};

const HOUR: Duration = Duration::from_secs(3600);

async fn respond(request: Request<Incoming>) -> Response {
    let late = |end: fn() -> Bytes| {
        let chunk = sleep(HOUR).map(move |()| Ok(end()));
        response::with_body(StatusCode::OK, "text/plain", Body::Chunks(stream::once(chunk).boxed()))
    };
    match request.uri().path() {
        "/panic" => panic!("in a handler"),
        "/late-panic" => late(|| panic!("in a body")),
        "/watch" => late(|| "event".into()),
        "/endless" => {
            let chunks = stream::once(sleep(HOUR).map(|()| Ok("event".into()))).chain(stream::pending());
            response::with_body(StatusCode::OK, "text/plain", Body::Chunks(chunks.boxed()))
        }
        _ => response::text(StatusCode::OK, "ok"),
    }
}

/// The client's end, and how long the server kept its own.
fn connect() -> (DuplexStream, JoinHandle<Duration>) {
    let (near, far) = tokio::io::duplex(1 << 16);
    (near, serve_on(far))
}

fn serve_on(far: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> JoinHandle<Duration> {
    tokio::spawn(async {
        let (began, (_close, mut closing)) = (Instant::now(), tokio::sync::watch::channel(()));
        let client = Connection::new(Peer::new([b""; 0]), Ipv4Addr::LOCALHOST.into());
        let service = service_fn(|request| contained(respond(request)).map(Ok));
        let _ = serve(far, service, &client, 10, &mut closing).await;
        began.elapsed()
    })
}

struct Client(SendRequest<Empty<Bytes>>);

impl Client {
    async fn new(socket: DuplexStream) -> Client {
        let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        Client(sender)
    }

    async fn get(&mut self, path: &str) -> http::Response<Incoming> {
        self.0.send_request(Request::get(format!("https://server{path}")).body(Empty::new()).unwrap()).await.unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_only_its_own_stream() {
    let mut client = Client::new(connect().0).await;
    let doomed = client.get("/late-panic").await;
    sleep(HOUR / 2).await;
    let watch = client.get("/watch").await;
    assert_eq!(client.get("/panic").await.status(), 500);
    assert!(doomed.collect().await.is_err(), "a body that was cut short must not look whole");
    assert_eq!(watch.collect().await.unwrap().to_bytes(), "event");
    assert_eq!(client.get("/").await.status(), 200);
}

#[tokio::test(start_paused = true)]
async fn events_that_are_ready_together_leave_in_one_write() {
    let ((near, far), (note, writes)) = (tokio::io::duplex(1 << 16), std::sync::mpsc::channel());
    let (reader, writer) = tokio::io::split(far);
    serve_on(tokio::io::join(reader, InspectWriter::new(writer, move |bytes| note.send(bytes.to_vec()).unwrap())));
    let (mut client, mut watches) = (Client::new(near).await, Vec::new());
    for _ in 0..10 {
        watches.push(client.get("/endless").await);
    }
    for watch in &mut watches {
        watch.frame().await.unwrap().unwrap();
    }
    let events = writes.try_iter().map(|bytes| String::from_utf8_lossy(&bytes).matches("event").count());
    assert_eq!(events.max(), Some(10));
}

#[tokio::test(start_paused = true)]
async fn idleness_counts_from_the_end_of_the_last_stream() {
    let (socket, served) = connect();
    let mut client = Client::new(socket).await;
    for _ in 0..3 {
        sleep(Duration::from_secs(80)).await;
        client.get("/").await;
    }
    client.get("/watch").await.collect().await.unwrap();
    assert_eq!(served.await.unwrap().as_secs(), 3 * 80 + 3600 + 90);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_will_not_go_is_cut_off() {
    for sent in [&b""[..], b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0"] {
        let (mut socket, served) = connect();
        socket.write_all(sent).await.unwrap();
        assert_eq!(served.await.unwrap().as_secs(), 100);
    }
}
