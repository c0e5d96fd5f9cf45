//! `scheduling.k8s.io`.

mod priority_class;

pub use priority_class::is_system_priority_class;

use crate::Served;

pub const SERVED: &[Served] = &[Served::new("scheduling.k8s.io/v1", "priorityclasses", &priority_class::RULES)];
