//! Calls to whichever member of an etcd cluster answers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::Uri;
use pintle_grpc::{Channel, Error, Result};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

/// Longer than etcd's own limit on a request, which is 7 s by default, so that etcd says why if it can.
pub(crate) const WRITE_PATIENCE: Duration = Duration::from_secs(15);
/// How long a read goes on trying the members in turn.
pub(crate) const READ_PATIENCE: Duration = Duration::from_secs(10);
const DIAL_PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(100);

/// A member that is cut off from the others then refuses calls and ends watches, instead of falling silent.
const METADATA: &[(&str, &str)] = &[("hasleader", "true")];

/// The gRPC codes with which etcd turns a request down: a bad argument, no such lease, no permission, too much
/// load or data, a revision out of range, no identity.
const REFUSALS: [u8; 6] = [3, 5, 7, EXHAUSTED, OUT_OF_RANGE, 16];
const EXHAUSTED: u8 = 8;
pub(crate) const OUT_OF_RANGE: u8 = 11;

pub(crate) fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Status { code, .. } if REFUSALS.contains(code))
}

/// etcd checks its quota again as it applies a write, and then reports no room but keeps the write. Only the
/// message tells that from an overload or an oversized request, which are refused before anything is proposed.
pub(crate) fn may_have_happened(error: &Error) -> bool {
    match error {
        Error::NotSent(_) => false,
        Error::Status { code: EXHAUSTED, message } => message.contains("database space exceeded"),
        other => !is_refusal(other),
    }
}

/// A connection, and its number among all that the client has tried.
#[derive(Clone)]
pub(crate) struct Link {
    pub channel: Channel,
    number: usize,
}

pub struct Client {
    endpoints: Vec<Uri>,
    dialer: pintle_client::Client,
    current: watch::Sender<Option<Link>>,
    attempts: AtomicUsize,
    dialling: Mutex<()>,
}

impl Client {
    /// Dials nothing yet. An endpoint without a scheme is taken to use TLS if `is_secure`.
    pub fn new(endpoints: &[String], dialer: pintle_client::Client, is_secure: bool) -> Result<Client, String> {
        let parse = |text: &String| {
            let (scheme, host) = text.split_once("://").unwrap_or((if is_secure { "https" } else { "http" }, text));
            if scheme == "http" && is_secure {
                return Err(format!("{text:?} would not use the TLS files that are given for etcd"));
            }
            let url = format!("{scheme}://{host}").parse::<Uri>().ok();
            url.filter(|url| matches!(scheme, "http" | "https") && url.port().is_some())
                .ok_or_else(|| format!("{text:?} is not an http or https URL with a port"))
        };
        let endpoints = endpoints.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        if endpoints.is_empty() {
            return Err("there is no etcd endpoint".into());
        }
        Ok(Client {
            endpoints,
            dialer,
            current: watch::Sender::new(None),
            attempts: 0.into(),
            dialling: Mutex::new(()),
        })
    }

    /// The current connection, or one to the next member.
    pub(crate) async fn link(&self) -> Result<Link> {
        let current = || self.current.borrow().clone();
        if let Some(link) = current() {
            return Ok(link);
        }
        let dial = async {
            let _alone = self.dialling.lock().await;
            if let Some(link) = current() {
                return Ok(link);
            }
            let number = self.attempts.fetch_add(1, Ordering::Relaxed);
            let endpoint = &self.endpoints[number % self.endpoints.len()];
            let stream = self.dialer.connect(endpoint).await.map_err(|error| Error::NotSent(error.to_string()))?;
            let link = Link { channel: Channel::over(stream, endpoint.clone(), METADATA).await?, number };
            self.current.send_replace(Some(link.clone()));
            Ok(link)
        };
        timeout(DIAL_PATIENCE, dial)
            .await
            .unwrap_or_else(|_| Err(Error::NotSent("no connection was made in time".into())))
    }

    /// Has later calls go to the next member. Those under way on this connection carry on.
    pub(crate) fn give_up(&self, link: &Link) {
        self.current.send_if_modified(|current| current.take_if(|current| current.number == link.number).is_some());
    }

    pub(crate) async fn given_up(&self, link: &Link) {
        let is_another = |current: &Option<Link>| current.as_ref().is_none_or(|current| current.number != link.number);
        let _ = self.current.subscribe().wait_for(is_another).await;
    }

    async fn attempt(&self, method: &'static str, request: &[u8], patience: Duration) -> Result<Bytes> {
        let link = self.link().await?;
        let outcome = timeout(patience, link.channel.call(method, request)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::Broken("there was no answer in time".into())));
        if outcome.as_ref().is_err_and(|error| !is_refusal(error)) {
            self.give_up(&link);
        }
        outcome
    }

    async fn persist(
        &self,
        method: &'static str,
        request: &[u8],
        patience: Duration,
        repeats: fn(&Error) -> bool,
    ) -> Result<Bytes> {
        let deadline = Instant::now() + READ_PATIENCE;
        let mut attempts = 0;
        loop {
            attempts += 1;
            match self.attempt(method, request, patience).await {
                Err(error) if repeats(&error) && Instant::now() < deadline => {}
                outcome => return outcome,
            }
            if attempts >= self.endpoints.len() {
                sleep(PAUSE).await;
            }
        }
    }

    /// For a request that does no harm if it is repeated. `patience` is for each attempt.
    pub(crate) async fn read(&self, method: &'static str, request: &[u8], patience: Duration) -> Result<Bytes> {
        self.persist(method, request, patience, |error| !is_refusal(error)).await
    }

    /// Tries again only for as long as nothing has been sent.
    pub(crate) async fn write(&self, method: &'static str, request: &[u8]) -> Result<Bytes> {
        self.persist(method, request, WRITE_PATIENCE, |error| matches!(error, Error::NotSent(_))).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_write_that_etcd_may_have_proposed_is_in_doubt() {
        for (code, message, expected) in [
            (8, "etcdserver: mvcc: database space exceeded", true),
            (8, "etcdserver: too many requests", false),
            (3, "etcdserver: request is too large", false),
            (5, "etcdserver: requested lease not found", false),
            (14, "etcdserver: request timed out", true),
        ] {
            assert_eq!(may_have_happened(&Error::Status { code, message: message.into() }), expected, "{message}");
        }
    }
}
