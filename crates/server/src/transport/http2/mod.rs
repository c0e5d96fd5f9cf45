//! One task drives an HTTP/2 connection and all its streams.
//!
//! With a task for each stream, every response and watch event would wake the connection and be written by itself.
//! Here all that is ready runs first, and what it produced leaves in one write.

mod bell;

use std::convert::Infallible;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper::service::Service;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::Instant;

use self::bell::Bell;
use super::corked::Corked;
use super::idle::{Idle, Verdict};
use super::{Closing, Connection, MAX_HEADER_BYTES, SLICE};
use crate::response::Response;

/// How much one stream may have waiting for a slow client. hyper's default is too much for thousands of watches.
const SEND_BUFFER: usize = 64 << 10;
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: u32 = 4 << 20;
/// A write outlives a stream that is reset. A connection may have this many requests for each stream that it is allowed.
const REQUESTS_PER_STREAM: usize = 4;
/// How many streams the server may reset for breaking the protocol. hyper does not promise to keep its defaults.
const MAX_BROKEN_STREAMS: usize = 1024;
/// One round reads the requests and the next sends their answers. Then other connections get their turn.
const MAX_ROUNDS: usize = 2;

type Task = BoxFuture<'static, ()>;

/// The streams that hyper has begun and the driver has yet to take.
#[derive(Clone, Default)]
struct Arrivals(Arc<Mutex<Vec<Task>>>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Arrivals {
    fn execute(&self, stream: F) {
        // A panic while a body is rendered resets that stream, and must not end the task that all of them share.
        self.0.lock().push(Box::pin(AssertUnwindSafe(stream).catch_unwind().map(drop)));
    }
}

pub(super) async fn serve<S>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send,
    service: S,
    client: &Arc<Connection>,
    max_streams: u32,
    closing: &mut Closing,
) -> hyper::Result<()>
where
    S: Service<http::Request<Incoming>, Response = Response, Error = Infallible, Future: Send + 'static>,
{
    let (arrivals, corked) = (Arrivals::default(), Corked::new(stream));
    let mut builder = Builder::new(arrivals.clone());
    builder
        .max_concurrent_streams(max_streams)
        // With the default of 20, a client that gives up on a burst of requests would lose its watches too.
        .max_pending_accept_reset_streams(max_streams as usize)
        .max_local_error_reset_streams(MAX_BROKEN_STREAMS)
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .max_send_buf_size(SEND_BUFFER)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(corked.share()), service));
    let mut streams = FuturesUnordered::<Task>::new();
    let mut closed = pin!(Some(closing.changed()));
    let (mut idle, for_streams, for_connection) = (Idle::new(), Bell::new(), Bell::new());
    // Each request holds a clone for as long as it runs.
    let max_holders = Arc::strong_count(client) + REQUESTS_PER_STREAM * max_streams as usize;

    poll_fn(|cx| {
        match idle.poll(cx, !streams.is_empty()) {
            Verdict::Keep => {}
            Verdict::SendAway => client.send_away(),
            Verdict::CutOff => return Poll::Ready(Ok(())),
        }
        // As upstream, a client without credentials is told to go after its first request. It is cut off if it stays.
        let strangers = client.strangers.load(Ordering::Relaxed);
        if strangers > max_streams || Arc::strong_count(client) > max_holders {
            return Poll::Ready(Ok(()));
        }
        let is_sent_away = client.is_sent_away.load(Ordering::Relaxed);
        if closed
            .as_mut()
            .as_pin_mut()
            .is_some_and(|closed| strangers > 0 || is_sent_away || closed.poll(cx).is_ready())
        {
            closed.set(None);
            connection.as_mut().graceful_shutdown();
        }
        let bells = [&for_streams, &for_connection];
        bells.into_iter().for_each(Bell::mute);
        let mut outcome = Poll::Pending;
        for _ in 0..MAX_ROUNDS {
            run_ready(&mut streams, &for_streams);
            outcome = connection.as_mut().poll(&mut for_connection.answer());
            let arrived = std::mem::take(&mut *arrivals.0.lock());
            if !arrived.is_empty() {
                idle.note_use();
                streams.extend(arrived);
                for_streams.ring();
            }
            if outcome.is_ready() || !bells.into_iter().any(Bell::has_rung) {
                break;
            }
        }
        bells.into_iter().for_each(|bell| bell.forward_to(cx.waker()));
        if client.strangers.load(Ordering::Relaxed) != strangers
            || client.is_sent_away.load(Ordering::Relaxed) != is_sent_away
        {
            cx.waker().wake_by_ref();
        }
        match corked.poll_uncork(cx) {
            Poll::Ready(Err(_)) => Poll::Ready(Ok(())),
            _ => outcome,
        }
    })
    .await
}

/// Sending makes a stream wake itself, and the set gives way after two of those. It has to be asked again and again.
fn run_ready(streams: &mut FuturesUnordered<Task>, bell: &Bell) {
    let began = Instant::now();
    loop {
        while let Poll::Ready(Some(())) = streams.poll_next_unpin(&mut bell.answer()) {}
        if !bell.has_rung() || began.elapsed() > SLICE {
            break;
        }
    }
}

#[cfg(test)]
mod tests;
