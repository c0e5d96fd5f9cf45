//! ResourceQuota: what an object consumes is charged to its namespace's quotas, and refused if it does not fit. The
//! quota controller gives back what is freed.

mod ledger;
mod scope;
mod tally;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use pintle_api::View;
use pintle_api::core_v1::{Pod, ResourceQuota};
use pintle_kinds::shared::lookup::by_key;
use pintle_value::{ApiError, Quantity, Value};

use self::ledger::{Bill, Ledger};
use self::scope::{Scope, has_deadline, includes, scopes_of};
pub use self::tally::Tally;
use self::usage::{Meter, Metered, Usage, check_shares_are_stated};
use crate::config::{Shape, TEXTS, check_document};
use crate::index::{Entries, Index};
use crate::{Cluster, Operation, Plugin, Request, Result, Verdict, require};

pub struct Quotas {
    quotas: Index<ResourceQuota>,
    /// What may be consumed only where a quota covers it.
    limited: Vec<Value>,
    ledger: Ledger,
}

#[async_trait]
impl Plugin for Quotas {
    fn start(&self, cluster: &dyn Cluster) {
        self.quotas.follow(cluster, |mut quota: ResourceQuota| {
            quota.metadata_mut().clear_managed_fields();
            Some(quota)
        });
    }

    fn handles(&self, request: &Request) -> bool {
        can_consume(request) && (self.quotas.has_any(request.namespace) || self.limited_for(request).next().is_some())
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        let Some(new) = object else { return Ok(()) };
        // A plain update can only move a pod between the scopes Terminating and NotTerminating.
        if request.updates_pod("") && request.old_as().map(has_deadline) == Some(has_deadline(Pod::of(new))) {
            return Ok(());
        }
        let quotas = self.quotas.within(request.namespace).unwrap_or_default();
        let verdict = match self.bill(request, new, &quotas)? {
            bill if bill.charges.is_empty() => Ok(()),
            bill if request.dry_run => bill.enter(&mut by_key(quotas.iter().cloned())),
            bill => self.ledger.charge(request.cluster, request.namespace, bill).await?,
        };
        verdict.map_err(|why| request.forbidden(object, why))
    }
}

fn can_consume(request: &Request) -> bool {
    let resource = request.resource;
    match (request.operation, request.subresource, Metered::of(resource)) {
        (Operation::Create, "", _) => {
            resource.namespaced
                && !matches!(
                    (resource.group, resource.name),
                    ("", "bindings" | "events") | ("events.k8s.io" | "authorization.k8s.io", _)
                )
        }
        (Operation::Update, "", kind) => kind != Metered::Other,
        (Operation::Update, "resize", Metered::Pod) | (Operation::Update, "status", Metered::VolumeClaim) => true,
        _ => false,
    }
}

impl Quotas {
    pub fn new(configuration: &Value) -> Verdict<Self> {
        const TYPES: [(&str, &str); 3] = [
            ("apiserver.config.k8s.io/v1", "ResourceQuotaConfiguration"),
            ("resourcequota.admission.k8s.io/v1beta1", "Configuration"),
            ("resourcequota.admission.k8s.io/v1alpha1", "Configuration"),
        ];
        const SCOPE: Shape = Shape::Record(&[("scopeName", Shape::Text), ("operator", Shape::Text), ("values", TEXTS)]);
        const LIMITED: Shape = Shape::Record(&[
            ("apiGroup", Shape::Text),
            ("resource", Shape::Text),
            ("matchContains", TEXTS),
            ("matchScopes", Shape::List(&SCOPE)),
        ]);
        if !configuration.is_null() {
            check_document(configuration, &TYPES, &[("limitedResources", Shape::List(&LIMITED))])?;
        }
        let limited = configuration.get("limitedResources").items().to_vec();
        require(limited.iter().all(|it| !it.get("resource").is_empty()), || {
            "each of limitedResources needs a resource".into()
        })?;
        Ok(Quotas { quotas: Index::default(), limited, ledger: Ledger::default() })
    }

    fn limited_for(&self, request: &Request) -> impl Iterator<Item = &Value> {
        self.limited.iter().filter(|it| request.concerns(it.get("apiGroup").text(), it.get("resource").text()))
    }

    /// Finds every fault but a lack of room.
    fn bill(&self, request: &Request, object: &Value, quotas: &Entries<ResourceQuota>) -> Result<Bill> {
        let forbidden = |why: String| request.forbidden(Some(object), why);
        let meter = Meter::new(request.resource);
        let usage = meter.measure(object);
        let growth = growth(&usage, &request.old.map(|old| meter.measure(old)).unwrap_or_default());
        let mut bill = Bill { charges: BTreeMap::new(), refusable: request.subresource != "status" };
        let (mut covered, mut covered_scopes) = (BTreeSet::new(), BTreeSet::new());
        let mut consumes = !growth.is_empty();
        for (name, quota) in quotas.iter() {
            let (scopes, status) = (scopes_of(quota.spec()), quota.status());
            let met = scopes.iter().filter(|scope| includes(scope, meter.kind, object));
            covered_scopes.extend(met.map(|scope| scope.scope_name().to_owned()));
            let takes_in = |object| scopes.iter().all(|scope| includes(scope, meter.kind, object));
            let tracked: Vec<_> = status.hard().keys().filter(|name| meter.tracks(name)).collect();
            if tracked.is_empty() || !takes_in(object) {
                continue;
            }
            if meter.kind == Metered::Pod {
                check_shares_are_stated(Pod::of(object).spec(), &tracked)
                    .map_err(|why| forbidden(format!("failed quota: {name}: {why}")))?;
            }
            if !tracked.iter().all(|resource| status.used().contains_key(resource)) {
                return Err(forbidden(format!("status unknown for quota: {name}, resources: {}", tracked.join(","))));
            }
            covered.extend(tracked);
            // An object that has just entered the scope brings all of its usage.
            let due = if request.old.is_some_and(takes_in) { &growth } else { &usage };
            let due = due.iter().filter(|(_, amount)| amount.is_positive()).inspect(|_| consumes = true);
            let limited = due.filter(|(name, _)| status.hard().contains_key(name));
            let charge = by_key(limited.map(|(name, amount)| (name.clone(), *amount)));
            bill.charges.extend((!charge.is_empty()).then(|| (name.clone(), charge)));
        }
        let negative = names_where(&usage, |_, amount| amount.is_negative());
        require(negative.is_empty(), || format!("quota usage is negative for resource(s): {negative}"))
            .map_err(forbidden)?;
        if consumes {
            self.check_resources_are_covered(request, &usage, &covered).map_err(forbidden)?;
            self.check_scopes_are_covered(meter.kind, object, &covered_scopes).map_err(ApiError::unknown)?;
        }
        Ok(bill)
    }

    fn check_resources_are_covered(&self, request: &Request, usage: &Usage, covered: &BTreeSet<&str>) -> Verdict {
        let is_limited = |name: &str| {
            self.limited_for(request)
                .flat_map(|it| it.get("matchContains").items())
                .any(|part| name.contains(part.text()))
        };
        let bare =
            names_where(usage, |name, amount| amount.is_positive() && is_limited(name) && !covered.contains(name));
        require(bare.is_empty(), || format!("insufficient quota to consume: {bare}"))
    }

    fn check_scopes_are_covered(&self, kind: Metered, object: &Value, covered: &BTreeSet<String>) -> Verdict {
        let limited = self.limited.iter().flat_map(|it| it.get("matchScopes").items()).map(Scope::of);
        let bare = limited.filter(|scope| includes(scope, kind, object) && !covered.contains(scope.scope_name()));
        let bare = Vec::from_iter(bare.map(|scope| {
            let values: Vec<_> = scope.values().iter().map(|value| value.as_str()).collect();
            format!("{{{} {} [{}]}}", scope.scope_name(), scope.operator(), values.join(" "))
        }));
        require(bare.is_empty(), || format!("insufficient quota to match these scopes: [{}]", bare.join(" ")))
    }
}

fn growth(new: &Usage, old: &Usage) -> Usage {
    let changes = new.iter().map(|(name, amount)| (name.clone(), *amount - old.get(name).copied().unwrap_or_default()));
    by_key(changes.filter(|(_, change)| change.is_positive()))
}

fn names_where(usage: &Usage, wanted: impl Fn(&str, Quantity) -> bool) -> String {
    let names = usage.iter().filter(|(name, amount)| wanted(name, **amount)).map(|(name, _)| name.as_str());
    names.collect::<Vec<_>>().join(",")
}
