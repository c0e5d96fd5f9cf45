//! Responses that are rendered while they are sent.

use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use pintle_metrics::Raised;
use pintle_registry::Result;
use pintle_value::{ApiError, Reason};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::passage::Ending;
use crate::transport::SLICE;

/// A watch that sends this much at once is catching up, which is as much work as a list.
const BACKLOG_BYTES: usize = 32 << 10;
/// What the transport has been handed cannot be taken back at a deadline, so it is handed no more than this at once.
pub(super) const MAX_PIECE: usize = 128 << 10;

type Chunks = BoxStream<'static, Result<Bytes>>;

struct Paced {
    chunks: Chunks,
    ending: Ending,
    /// Smaller chunks are not worth a look at the clock.
    timed_bytes: usize,
    resumed: Instant,
    pause: Option<BoxFuture<'static, ()>>,
    /// Whom to tell of a time-out.
    waker: Option<Waker>,
}

impl Paced {
    fn new(chunks: Chunks, ending: Ending, timed_bytes: usize) -> Paced {
        Paced { chunks, ending, timed_bytes, resumed: Instant::now(), pause: None, waker: None }
    }

    fn poll(&mut self, cx: &mut Context) -> Poll<Option<Result<Bytes>>> {
        if let Some(pause) = &mut self.pause {
            ready!(pause.poll_unpin(cx));
            (self.pause, self.resumed) = (None, Instant::now());
        }
        let chunk = ready!(self.chunks.poll_next_unpin(cx));
        if let Some(Ok(bytes)) = &chunk {
            self.ending.bytes += bytes.len();
            // Waking oneself would not do: a busy worker looks at its sockets only once in 61 turns. This resumes
            // after it has looked, and has run what it found.
            if bytes.len() >= self.timed_bytes && self.resumed.elapsed() > SLICE {
                self.pause = Some(tokio::task::yield_now().boxed());
            }
        }
        Poll::Ready(chunk)
    }
}

pub(super) fn lasting(chunks: Chunks, ending: Ending, counted: Raised) -> Chunks {
    let mut paced = Paced::new(chunks, ending, BACKLOG_BYTES);
    let poll = move |cx: &mut Context| {
        let _held = &counted;
        paced.poll(cx)
    };
    stream::poll_fn(poll).boxed()
}

/// A response is not polled while its client reads nothing, so a task takes its seat and its items at the deadline.
pub(super) fn limited(chunks: Chunks, ending: Ending, deadline: Instant, download: Arc<()>) -> Chunks {
    let shared = Arc::new(Mutex::new(Some((Paced::new(in_pieces(chunks), ending, 0), download))));
    let watched = Arc::downgrade(&shared);
    let watchdog = tokio::spawn(async move {
        tokio::time::sleep_until(deadline.into()).await;
        if let Some((mut paced, _)) = watched.upgrade().and_then(|shared| shared.lock().take()) {
            paced.ending.time_out();
            paced.waker.take().into_iter().for_each(Waker::wake);
        }
    });
    let watchdog = Watchdog(watchdog.abort_handle());
    let poll = move |cx: &mut Context| {
        let _held = &watchdog;
        let Some((paced, _)) = &mut *shared.lock() else {
            return Poll::Ready(Some(Err(ApiError::new(Reason::Timeout, "the response took too long"))));
        };
        let chunk = paced.poll(cx);
        if chunk.is_pending() {
            paced.waker = Some(cx.waker().clone());
        }
        chunk
    };
    stream::poll_fn(poll).boxed()
}

/// The pieces are copies, as a slice would keep the whole alive.
fn in_pieces(mut chunks: Chunks) -> Chunks {
    let mut rest = Bytes::new();
    let poll = move |cx: &mut Context| {
        if rest.is_empty() {
            match ready!(chunks.poll_next_unpin(cx)) {
                Some(Ok(chunk)) if chunk.len() > MAX_PIECE => rest = chunk,
                other => return Poll::Ready(other),
            }
        }
        Poll::Ready(Some(Ok(Bytes::copy_from_slice(&rest.split_to(rest.len().min(MAX_PIECE))))))
    };
    stream::poll_fn(poll).boxed()
}

struct Watchdog(AbortHandle);

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Resolves at some moment of the period over which a shutdown ends the watches.
pub(super) async fn turn_to_end(mut period: watch::Receiver<Duration>) {
    let _ = period.changed().await;
    let delay = period.borrow().mul_f64(rand::random());
    tokio::time::sleep(delay).await;
}
