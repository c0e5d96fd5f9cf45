//! Makes the IPAddresses agree with the Services, after a crash between their two writes or a client's meddling.

use futures_util::future::join_all;
use pintle_api::Typed;
use pintle_api::networking_v1::IPAddress;
use pintle_kinds::shared::ip;
use pintle_store::Scope;
use pintle_value::{Reason, Time};

use super::addresses::{MANAGED_BY, delete, record};
use crate::{Boxed, Registry, Result, no_such_resource};

impl Registry {
    /// A record that is younger than `grace_seconds` may belong to a Service that is still being written.
    pub fn repair_cluster_ips(&self, grace_seconds: i64) -> Boxed<'_, ()> {
        Box::pin(async move {
            let records = &self.handle_of(IPAddress::schema()).ok_or_else(no_such_resource)?.objects;
            let held: Vec<_> =
                self.ledger.books().addresses.iter().map(|(address, service)| (*address, service.clone())).collect();
            let missing = held.iter().filter(|(address, _)| records.get("", &address.to_string()).is_none());
            let restored = join_all(missing.map(|(address, service)| async {
                self.objects().create(record(*address, service.namespace(), service.name())).await.map(drop)
            }));

            let settled = Time::now().plus_seconds(-grace_seconds);
            let mut all = records.list(&Scope::all().into()).objects;
            all.retain(|it| {
                it.label(MANAGED_BY.0) == Some(MANAGED_BY.1)
                    && ip::parse(it.name()).is_some_and(|it| !self.ledger.holds(it))
            });
            let spare = all.iter().filter_map(|it| self.objects::<IPAddress>().get("", it.name()));
            let leaked: Vec<_> =
                spare.filter(|it| it.metadata().creation_timestamp().is_none_or(|time| time <= settled)).collect();
            let (restored, removed) = tokio::join!(restored, join_all(leaked.iter().map(|it| delete(self, it))));

            let raced = |reason| matches!(reason, Reason::AlreadyExists | Reason::NotFound | Reason::Conflict);
            restored
                .into_iter()
                .chain(removed)
                .filter_map(Result::err)
                .find(|error| !raced(error.reason))
                .map_or(Ok(()), Err)
        })
    }
}
