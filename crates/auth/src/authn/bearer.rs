//! The two places where a request carries a bearer token.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{CONNECTION, HeaderMap, HeaderValue, SEC_WEBSOCKET_PROTOCOL, UPGRADE};

/// How a WebSocket subprotocol that carries a token begins.
pub const TOKEN_PROTOCOL: &str = "base64url.bearer.authorization.k8s.io.";

/// The word after `Bearer` and one space. It is empty if more spaces follow.
pub(super) fn in_authorization(value: &[u8]) -> Option<&[u8]> {
    let (scheme, rest) = value.trim_ascii().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| first_word(rest))
}

pub(super) fn first_word(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b' ', text).unwrap_or(text.len())]
}

/// A token that a browser, which cannot set headers on a WebSocket, offered as a subprotocol.
pub(super) struct ProtocolToken {
    pub token: Vec<u8>,
    pub other_protocols: HeaderValue,
}

pub(super) fn in_websocket_protocol(headers: &HeaderMap) -> Result<Option<ProtocolToken>, &'static str> {
    let is_websocket = headers.get(UPGRADE).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let asks_upgrade = |value| items(value).any(|item| item.eq_ignore_ascii_case(b"upgrade"));
    if !is_websocket || !headers.get(CONNECTION).is_some_and(asks_upgrade) {
        return Ok(None);
    }
    let protocols = headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter().flat_map(items);
    let (tokens, others): (Vec<_>, Vec<_>) =
        protocols.partition(|protocol| protocol.starts_with(TOKEN_PROTOCOL.as_bytes()));
    let encoded = match tokens.as_slice() {
        [] => return Ok(None),
        [protocol] => &protocol[TOKEN_PROTOCOL.len()..],
        _ => return Err("multiple base64.bearer.authorization tokens specified"),
    };
    let token = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| "invalid base64.bearer.authorization token encoding")?;
    if str::from_utf8(&token).is_err() {
        return Err("invalid base64.bearer.authorization token");
    }
    // The server must answer with one of the offered protocols, and must not echo the token.
    let other_protocols = HeaderValue::from_bytes(&others.join(&b',')).ok().filter(|_| !others.is_empty());
    let other_protocols = other_protocols.ok_or("missing additional subprotocol")?;
    Ok((!token.is_empty()).then_some(ProtocolToken { token, other_protocols }))
}

fn items(value: &HeaderValue) -> impl Iterator<Item = &[u8]> {
    value.as_bytes().split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}
