//! The rules of TokenRequest, which is the body of a subresource and so has no [`Rules`](crate::Rules) of its own.

use pintle_api::authentication_v1::TokenRequest;
use pintle_value::At;

const LONGEST_TOKEN_SECONDS: i64 = 1 << 32;

pub fn default_token_request(request: &mut TokenRequest) {
    request.spec_mut().fill_expiration_seconds(3600);
}

pub fn validate_token_request(request: &TokenRequest, at: At) {
    validate_lifetime(request.spec().expiration_seconds().unwrap_or_default(), at.field("spec.expirationSeconds"));
}

/// How long a service account's token may last.
pub(crate) fn validate_lifetime(seconds: i64, at: At) {
    if seconds < 600 {
        at.invalid(seconds, "may not specify a duration less than 10 minutes");
    } else if seconds > LONGEST_TOKEN_SECONDS {
        at.invalid(seconds, "may not specify a duration larger than 2^32 seconds");
    }
}
