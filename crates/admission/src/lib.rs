//! The admission chain and its built-in plugins.
//!
//! Invariant: a plugin sees the cluster only through [`Cluster`], and the old object only unmodified.

mod catalog;
mod chain;
mod cluster;
mod config;
mod expressions;
mod index;
mod matching;
mod metrics;
mod plugins;
mod pods;
mod request;
mod review;
mod warnings;

pub use catalog::Options;
pub use chain::Chain;
use chain::Plugin;
pub use cluster::Cluster;
pub use config::Configurations;
pub use metrics::report_metrics;
pub use plugins::quota::Tally;
pub use request::{Operation, Request, RequestOptions, stale_binding};
pub use warnings::Warnings;

type Result<T = ()> = std::result::Result<T, pintle_value::ApiError>;
/// The reason for a refusal, before it is made a 403.
type Verdict<T = ()> = std::result::Result<T, String>;

fn require(allowed: bool, why_not: impl FnOnce() -> String) -> Verdict {
    if allowed { Ok(()) } else { Err(why_not()) }
}
