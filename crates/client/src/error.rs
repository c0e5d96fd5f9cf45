//! Failures, in the words of Go's libraries, since clients see them inside a Status.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Response};
use pintle_value::Quoted;
use rustls::CertificateError;

/// How much of a failed response's text is quoted.
const MAX_QUOTED_BYTES: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    /// Whether the same request might succeed a moment later.
    pub(crate) transient: bool,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Error {
        Error { message: message.to_string(), transient: false }
    }

    pub(crate) fn within(mut self, context: impl std::fmt::Display) -> Error {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// As `Post "https://…": cause`.
    pub(crate) fn requesting(self, method: &Method, url: &str) -> Error {
        let (first, rest) = method.as_str().split_at_checked(1).unwrap_or_default();
        self.within(format_args!("{first}{} {}", rest.to_lowercase(), Quoted(url)))
    }

    pub(crate) fn deadline() -> Error {
        Error::new("context deadline exceeded")
    }

    /// The most telling cause in a chain.
    pub(crate) fn of(error: &(dyn std::error::Error + 'static)) -> Error {
        if let Some(own) = error.downcast_ref::<Error>() {
            return own.clone();
        }
        if let Some(error) = error.downcast_ref::<io::Error>() {
            return Error::of_io(error);
        }
        match (error.source(), error.downcast_ref::<hyper::Error>()) {
            (Some(source), _) => Error::of(source),
            (None, Some(error)) if error.is_incomplete_message() => Error::new("EOF"),
            (None, _) => Error::new(error),
        }
    }

    fn of_io(error: &io::Error) -> Error {
        if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Error::of_tls(error);
        }
        let message = match error.kind() {
            ErrorKind::UnexpectedEof => "EOF".into(),
            ErrorKind::TimedOut => "i/o timeout".into(),
            _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
        };
        Error { message, transient: error.kind() == ErrorKind::ConnectionReset }
    }

    fn of_tls(error: &rustls::Error) -> Error {
        use CertificateError::*;
        let why = match error {
            rustls::Error::InvalidCertificate(why) => why,
            rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) => {
                return Error::new("tls: first record does not look like a TLS handshake");
            }
            rustls::Error::AlertReceived(_) => return Error::new(format_args!("remote error: tls: {error}")),
            _ => return Error::new(format_args!("tls: {error}")),
        };
        let why = match why {
            UnknownIssuer | BadSignature => "certificate signed by unknown authority".into(),
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                "certificate has expired or is not yet valid".into()
            }
            NotValidForNameContext { expected, presented } => {
                // Each is printed as `DnsName("a.b")` or `IpAddress(10.0.0.1)`.
                let names = presented.iter().filter_map(|name| Some(name.split_once('(')?.1.trim_matches(['"', ')'])));
                match names.collect::<Vec<_>>().join(", ").as_str() {
                    "" => format!("certificate is not valid for any names, but wanted to match {}", expected.to_str()),
                    names => format!("certificate is valid for {names}, not {}", expected.to_str()),
                }
            }
            Other(why) => why.to_string(),
            other => other.to_string(),
        };
        Error::new(format_args!("tls: failed to verify certificate: x509: {why}"))
    }

    /// For a response that is not a success.
    pub(crate) fn of_response(response: &Response<Bytes>) -> Error {
        let (code, body) = (response.status().as_u16(), response.body());
        let is_text = response.headers().get(CONTENT_TYPE).is_none_or(|it| it.as_bytes().starts_with(b"text/"));
        let text = String::from_utf8_lossy(body.get(..MAX_QUOTED_BYTES).unwrap_or(body));
        let said = if is_text { text.trim() } else { "unknown" };
        let status = pintle_codec::json::parse(body).map(|parsed| parsed.value).unwrap_or_default();
        let is_status = status.get("kind").text() == "Status" && status.get("status").text() == "Failure";
        let message = if is_status { status.get("message").text().into() } else { describe_status(code, said) };
        let transient = code == 429 || code >= 500 && (code != 503 || response.headers().contains_key(RETRY_AFTER));
        Error { message, transient }
    }
}

/// Words for a refusal that is not a Status, and whose body `said` this. Matches upstream's `NewGenericServerResponse`.
pub fn describe_status(code: u16, said: &str) -> String {
    String::from(match code {
        400 => "the server rejected our request for an unknown reason",
        401 => "the server has asked for the client to provide credentials",
        403 | 406 | 415 => said,
        404 => "the server could not find the requested resource",
        405 => "the server does not allow this method on the requested resource",
        409 => "the server reported a conflict",
        422 => "the server rejected our request due to an error in our request",
        429 => "the server has received too many requests and has asked us to try again later",
        503 => "the server is currently unable to handle the request",
        504 => {
            "the server was unable to return a response in the time allotted, but may still be processing the \
                 request"
        }
        500.. => return format!("an error on the server ({}) has prevented the request from succeeding", Quoted(said)),
        _ => return format!("the server responded with the status code {code} but did not return more information"),
    })
}
