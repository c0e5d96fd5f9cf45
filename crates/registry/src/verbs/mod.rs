//! The verbs, as methods of [`crate::Call`].

mod connect;
mod create;
pub(crate) mod delete;
mod get;
pub(crate) mod list;
mod selection;
pub(crate) mod update;
pub(crate) mod watch;
