use pintle_api::storage_v1::{CSINode, CSINodeDriver};
use pintle_value::{At, names};

use crate::shared::lookup::by_key;
use crate::shared::seen::Seen;
use crate::shared::{check, limit, meta};
use crate::table::{Column, Table};
use crate::{Context, Door, Rules, volume};

const MAX_ID_BYTES: usize = 256;

pub static RULES: Rules<CSINode> = Rules {
    manners: super::MANNERS,
    table: Table {
        columns: &[Column::NAME, Column::integer("Drivers", "The number of drivers on the node."), Column::AGE],
        reads: &["spec.drivers.name"],
        row: |node, row| {
            row.name(node).count(node.spec().drivers().len()).age(node);
        },
    },
    ..Rules::new(validate, Door::new(validate_update))
};

fn validate(node: &CSINode, _: &Context, at: At) {
    meta::validate(node, meta::DNS_SUBDOMAIN, at);
    let (drivers, at) = (node.spec().drivers(), at.field("spec.drivers"));
    at.each(drivers).for_each(|(driver, at)| validate_driver(driver, at));
    limit::unique(drivers.iter().map(CSINodeDriver::name), "name", at);
}

fn validate_driver(driver: &CSINodeDriver, at: At) {
    volume::csi_driver_name(driver.name(), at.field("name"));
    if check::required(driver.node_id(), at.field("nodeID")) && driver.node_id().len() > MAX_ID_BYTES {
        at.field("nodeID").invalid(driver.node_id(), format_args!("must be {MAX_ID_BYTES} characters or less"));
    }
    at.field("allocatable.count").non_negative(driver.allocatable().and_then(|it| it.count()).unwrap_or(0));
    let mut seen = Seen::default();
    for key in driver.topology_keys() {
        check::required(key, at);
        if !seen.insert(key.as_str()) {
            at.duplicate(key);
        }
        check::name(key, names::qualified_name, at);
    }
}

/// Drivers may come and go, but not change.
fn validate_update(new: &CSINode, old: &CSINode, context: &Context, at: At) {
    check::twice(at, |at| validate(new, context, at));
    let known = by_key(old.spec().drivers().iter().map(|driver| (driver.name(), driver)));
    for driver in new.spec().drivers() {
        at.field("spec.drivers").immutable(driver, known.get(driver.name()).unwrap_or(&driver));
    }
}
