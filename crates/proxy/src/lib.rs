//! Requests that another server answers: aggregated APIs, kubelets, pods and Services.
//!
//! Invariant: no credential of a client leaves this server, and a client's bytes pass unread only once the back end
//! has agreed to an upgrade. The caller has authorized the request.

mod aggregation;
mod browse;
mod nodes;
mod relay;
mod streams;
mod websocket;

pub use aggregation::{AggregationSettings, Aggregator, MANAGED, Remote, set_availability};
pub use nodes::{KubeletSettings, Nodes};
pub use relay::{Chunks, Failure, Inbound};
