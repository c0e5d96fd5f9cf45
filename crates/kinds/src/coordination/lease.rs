use pintle_api::View;
use pintle_api::coordination_v1::{Lease, LeaseSpec};
use pintle_value::{At, names};

use crate::shared::{check, gated, meta};
use crate::table::{Column, Table};
use crate::{Door, Manners, Rules};

pub static RULES: Rules<Lease> = Rules {
    manners: Manners { create_on_update: true, unconditional_update: false, ..Manners::USUAL },
    prepare_create: |lease, _| drop_coordinated_election(lease, Lease::absent()),
    table: Table {
        columns: &[Column::NAME, Column::text("Holder", "Who holds the lease."), Column::AGE],
        reads: &["spec.holderIdentity"],
        row: |lease, row| {
            row.name(lease).cell(lease.spec().holder_identity().unwrap_or_default()).age(lease);
        },
    },
    ..Rules::new(
        |lease, _, at| {
            meta::validate_generic(lease, meta::DNS_SUBDOMAIN, at);
            validate_spec(lease.spec(), at.field("spec"));
        },
        UPDATE,
    )
};

const UPDATE: Door<Lease> = Door {
    prepare: drop_coordinated_election,
    ..Door::new(|new, old, _, at| {
        meta::validate_generic_update(new, old, at);
        validate_spec(new.spec(), at.field("spec"));
    })
};

/// The gate CoordinatedLeaderElection is off, so only a lease that has these fields may keep them.
fn drop_coordinated_election(new: &mut Lease, old: &Lease) {
    gated::drop_unless_used(new, old, &["spec", "strategy"]);
    gated::drop_unless_used(new, old, &["spec", "preferredHolder"]);
}

fn validate_spec(spec: &LeaseSpec, at: At) {
    if let Some(seconds @ ..=0) = spec.lease_duration_seconds() {
        at.field("leaseDurationSeconds").invalid(seconds, "must be greater than 0");
    }
    at.field("leaseTransitions").non_negative(spec.lease_transitions().unwrap_or(0));
    match spec.strategy() {
        Some(strategy) if strategy.contains('/') => check::name(strategy, names::qualified_name, at.field("strategy")),
        strategy => check::optional_choice(strategy, &["OldestEmulationVersion"], at.field("strategy")),
    }
    if spec.preferred_holder().is_some_and(|holder| !holder.is_empty()) && spec.strategy().is_none_or(str::is_empty) {
        at.field("preferredHolder").forbidden("may only be specified if `strategy` is defined");
    }
}
