//! Connections, from accept to shutdown.

mod corked;
mod http2;
mod idle;
mod tls;

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use pintle_auth::Peer;
use rustix::process::{Resource, getrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub use self::tls::Tls;
use crate::Server;

/// How long responses may be rendered before all other work gets a turn.
pub(crate) const SLICE: Duration = Duration::from_micros(500);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may go without a request. For HTTP/1.1 that includes sending its headers.
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
/// Large tokens need far more than hyper's default.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// For HTTP/1.1. Each group of an impersonated user is a header, and hyper's default of 100 is too few for some.
const MAX_HEADERS: usize = 1000;
/// Connections leave one file descriptor in this many to the store, the audit log and calls to other servers.
const SPARE_DESCRIPTORS: u64 = 8;
/// How long responses that are under way may take once the store has closed.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Resolves when the server stops taking requests. Its sender sees when the last connection has let go of it.
type Closing = watch::Receiver<()>;

/// What the requests of one connection share.
pub(crate) struct Connection {
    pub peer: Peer,
    pub address: IpAddr,
    /// How many of its requests came from nobody in particular.
    strangers: AtomicU32,
    is_sent_away: AtomicBool,
}

impl Connection {
    fn new(peer: Peer, address: IpAddr) -> Arc<Connection> {
        Arc::new(Connection { peer, address: address.to_canonical(), strangers: 0.into(), is_sent_away: false.into() })
    }

    /// Tells a client of HTTP/2 to make its next requests on a new connection.
    pub fn send_away(&self) {
        self.is_sent_away.store(true, Ordering::Relaxed);
    }

    pub fn note_caller(&self, is_known: bool) {
        if !is_known {
            self.strangers.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Server {
    /// Serves until `stop` resolves. Then it finishes the requests under way, ends all watches and closes the store.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (close, closing) = watch::channel(());
        let mut stop = pin!(async {
            stop.await;
            self.stopping.store(true, Ordering::Relaxed);
            tracing::info!("Shutting down: not ready, and serving for another {:?}", self.settings.shutdown_delay);
            sleep(self.settings.shutdown_delay).await;
            self.state.is_draining.store(true, Ordering::Relaxed);
            if self.settings.operations.sends_retry_after {
                self.drain().await;
            }
        });
        loop {
            tokio::select! {
                () = &mut stop => break,
                accepted = listener.accept() => match accepted {
                    // Each connection holds a receiver, as this loop does.
                    Ok(_) if close.receiver_count() as u64 > max_connections() => {
                        tracing::warn!("refusing a connection: the limit on open files allows {}", max_connections());
                    }
                    Ok((socket, from)) => drop(tokio::spawn(self.clone().converse(socket, from.ip(), closing.clone()))),
                    Err(error) => {
                        // Most likely there are no file descriptors left, and trying again at once would spin.
                        tracing::warn!("cannot accept a connection: {error}");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        drop((listener, closing));
        close.send_replace(());
        if !self.settings.operations.sends_retry_after {
            self.drain().await;
        }
        // As upstream, at least 200 watches end each second.
        let watches = self.state.end_watches.receiver_count().try_into().unwrap_or(u32::MAX);
        let period = self.settings.operations.watch_grace.min(Duration::from_millis(5) * watches);
        self.state.end_watches.send_replace(period);
        let _ = timeout(period, self.state.end_watches.closed()).await;
        let store = self.registry.store.clone();
        let _ = tokio::task::spawn_blocking(move || store.close()).await;
        let _ = timeout(LAST_WORDS, close.closed()).await;
        if let Some(auditor) = &self.settings.auditor
            && timeout(self.settings.request_timeout, auditor.flush()).await.is_err()
        {
            tracing::error!("stopping with audit events undelivered");
        }
    }

    async fn drain(&self) {
        let done = async {
            while self.writes.load(Ordering::Acquire) > 0 || Arc::strong_count(&self.state.downloads) > 1 {
                sleep(Duration::from_millis(2)).await;
            }
        };
        let _ = timeout(self.settings.request_timeout, done).await;
    }

    async fn converse(self: Arc<Self>, socket: TcpStream, from: IpAddr, mut closing: Closing) {
        let handshake = tokio::select! {
            handshake = timeout(HANDSHAKE_TIMEOUT, self.handshake(socket)) => handshake,
            _ = closing.changed() => return,
        };
        let Ok(Some(stream)) = handshake else { return };
        let tls = stream.get_ref().1;
        let connection = Connection::new(Peer::new(tls.peer_certificates().unwrap_or_default()), from);
        let shared = connection.clone();
        let (is_http2, max_streams) = (tls.alpn_protocol() == Some(b"h2"), self.settings.max_streams);
        let service = service_fn(move |request| {
            let answer = self.clone().answer(shared.clone(), request);
            async { Ok::<_, Infallible>(answer.await) }
        });
        // A client that hangs up is no error of the server's.
        let outcome = if is_http2 {
            http2::serve(stream, service, &connection, max_streams, &mut closing).await
        } else {
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
            builder.max_buf_size(MAX_HEADER_BYTES).max_header_size(MAX_HEADER_BYTES).max_headers(MAX_HEADERS);
            let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
            tokio::select! {
                outcome = &mut connection => outcome,
                _ = closing.changed() => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            }
        };
        if let Err(error) = outcome {
            tracing::debug!("a connection ended: {error}");
        }
    }

    async fn handshake(&self, socket: TcpStream) -> Option<TlsStream<TcpStream>> {
        socket.set_nodelay(true).ok()?;
        // Without probes, the watches of a node that has lost power would stay until they time out.
        let probes = socket2::TcpKeepalive::new().with_time(Duration::from_secs(180));
        socket2::SockRef::from(&socket).set_tcp_keepalive(&probes).ok()?;
        let mut first = [0];
        socket.peek(&mut first).await.ok()?;
        if first[0].is_ascii_uppercase() {
            refuse_plain_http(socket).await;
            return None;
        }
        let config = self.settings.tls.load().at(socket.local_addr().ok()?.ip().to_canonical());
        let accepted = TlsAcceptor::from(config).accept(socket).await;
        accepted.inspect_err(|error| tracing::debug!("a TLS handshake failed: {error}")).ok()
    }
}

/// Read each time, so that raising a running server's limit takes effect.
fn max_connections() -> u64 {
    getrlimit(Resource::Nofile).current.map_or(u64::MAX, |files| files - files / SPARE_DESCRIPTORS)
}

async fn refuse_plain_http(mut socket: TcpStream) {
    // Closing with the request unread would reset the connection before the client had the answer.
    let _ = socket.try_read(&mut vec![0; 4096]);
    let _ =
        socket.write_all(b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n").await;
}
