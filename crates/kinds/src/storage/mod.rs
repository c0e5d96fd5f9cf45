//! `storage.k8s.io`.

mod attachment;
mod capacity;
mod classes;
mod csi_driver;
mod csi_node;

pub use classes::DEFAULT_CLASS_MARKS;
use pintle_api::{Dict, Text};
use pintle_value::At;

use crate::{Manners, Served};

const VERSION: &str = "storage.k8s.io/v1";

pub const SERVED: &[Served] = &[
    Served::new(VERSION, "csidrivers", &csi_driver::RULES),
    Served::new(VERSION, "csinodes", &csi_node::RULES),
    Served::new(VERSION, "csistoragecapacities", &capacity::RULES),
    Served::new(VERSION, "storageclasses", &classes::STORAGE),
    Served::new(VERSION, "volumeattachments", &attachment::RULES),
    Served::new(VERSION, "volumeattributesclasses", &classes::ATTRIBUTES),
];

/// Those of all but the classes.
const MANNERS: Manners = Manners { unconditional_update: false, ..Manners::USUAL };
const MAX_MAP_BYTES: usize = 256 << 10;

fn validate_map_size(map: &Dict<Text>, at: At) {
    if map.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_MAP_BYTES {
        at.too_long(MAX_MAP_BYTES);
    }
}
