//! The failures that several verbs share, in upstream's words.

use pintle_schema::{Kind, structs};
use pintle_store::Error;
use pintle_value::{ApiError, Reason};

use crate::Call;

pub(crate) const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";

/// The answer to a path that names nothing.
pub fn no_such_resource() -> ApiError {
    let mut error = ApiError::new(Reason::NotFound, "the server could not find the requested resource");
    error.details_mut();
    error
}

pub(crate) fn too_large_version(wanted: u64, current: u64) -> ApiError {
    ApiError::new(Reason::Timeout, format_args!("Timeout: Too large resource version: {wanted}, current: {current}"))
        .with_cause("ResourceVersionTooLarge", "Too large resource version", "")
        .retry_after(1)
}

impl Call<'_> {
    pub(crate) fn store_error(&self, error: Error, name: &str) -> ApiError {
        let resource = self.handle.qualified();
        match error {
            Error::Exists => ApiError::already_exists(resource, name),
            Error::NotFound => ApiError::not_found(resource, name),
            Error::Conflict => ApiError::conflict(resource, name, MODIFIED),
            Error::InvalidKey => ApiError::bad_request(error),
            Error::TooLarge { .. } => ApiError::too_large(error),
            Error::Compacted { .. } => {
                ApiError::new(Reason::Expired, "The resourceVersion for the provided list is too old.")
            }
            Error::Overloaded => ApiError::new(Reason::TooManyRequests, error).retry_after(1),
            Error::Closed => ApiError::new(Reason::ServiceUnavailable, "the server is shutting down"),
            Error::Unavailable(why) => ApiError::new(Reason::ServiceUnavailable, why),
            Error::FutureRevision { .. }
            | Error::Unreadable { .. }
            | Error::DiskFull
            | Error::OutcomeUnknown(_)
            | Error::Locked(_)
            | Error::NewerFormat { .. }
            | Error::Damaged { .. }
            | Error::Io(_) => ApiError::internal(error),
        }
    }
}

pub fn status_kind() -> &'static Kind {
    static STATUS: Kind = Kind { api_version: "v1", name: "Status", root: &structs::meta_v1::STATUS };
    &STATUS
}

/// Refuses a name that could not be part of a key.
pub fn check_name(name: &str) -> crate::Result<()> {
    match pintle_value::names::path_segment(name).join(";") {
        problems if problems.is_empty() => Ok(()),
        problems => Err(ApiError::bad_request(format_args!(
            "Name parameter invalid: {}: {problems}",
            pintle_value::Quoted(name)
        ))),
    }
}

/// For a name that comes in a body, where it can be missing.
pub(crate) fn require_name(name: &str) -> crate::Result<()> {
    if name.is_empty() { Err(ApiError::bad_request("Name parameter required.")) } else { check_name(name) }
}
