//! Rules that several API groups use.

pub mod address;
pub mod cells;
pub mod check;
pub mod conditions;
pub mod diff;
pub mod embedded;
pub mod expression;
pub mod gated;
pub mod ip;
pub mod key_pair;
pub mod limit;
pub mod lookup;
pub mod meta;
pub mod node_selector;
pub mod percent;
pub mod port;
pub mod resources;
pub mod seen;
pub mod selector;
pub mod status;
pub mod syntax;
pub mod warn;
pub mod webhook;
