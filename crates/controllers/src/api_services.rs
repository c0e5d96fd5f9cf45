//! An APIService for each group version that this server serves itself.

use std::collections::BTreeSet;

use pintle_api::apiregistration_v1::APIService;
use pintle_openapi::discovery::CUSTOM_PRIORITIES;
use pintle_proxy::{MANAGED, set_availability};
use pintle_registry::options::DeleteOptions;
use pintle_registry::{Registry, Result};

use crate::ensure::{ensure, leave, named, unless_raced};

/// The priority of each group, and of the version within it. The aggregator's own group has no APIService.
const PRIORITIES: [(&str, i64, i64); 23] = [
    ("v1", 18000, 1),
    ("apps/v1", 17800, 15),
    ("events.k8s.io/v1", 17750, 15),
    ("authentication.k8s.io/v1", 17700, 15),
    ("authorization.k8s.io/v1", 17600, 15),
    ("autoscaling/v1", 17500, 15),
    ("autoscaling/v2", 17500, 30),
    ("batch/v1", 17400, 15),
    ("certificates.k8s.io/v1", 17300, 15),
    ("networking.k8s.io/v1", 17200, 15),
    ("policy/v1", 17100, 15),
    ("rbac.authorization.k8s.io/v1", 17000, 15),
    ("storage.k8s.io/v1", 16800, 15),
    ("admissionregistration.k8s.io/v1", 16700, 15),
    ("apiextensions.k8s.io/v1", 16700, 15),
    ("scheduling.k8s.io/v1", 16600, 15),
    ("coordination.k8s.io/v1", 16500, 15),
    ("node.k8s.io/v1", 16300, 15),
    ("discovery.k8s.io/v1", 16200, 15),
    ("resource.k8s.io/v1", 16200, 21),
    ("flowcontrol.apiserver.k8s.io/v1", 16100, 21),
    ("flowcontrol.apiserver.k8s.io/v1beta3", 16100, 18),
    ("flowcontrol.apiserver.k8s.io/v1beta2", 16100, 15),
];

const AVAILABLE: [&str; 3] = ["True", "Local", "Local APIServices are always available"];

pub(crate) async fn keep(registry: &Registry) -> Result<()> {
    let built_in = registry.settings.api.versions.iter().filter_map(|served| {
        let &(_, of_group, of_version) =
            PRIORITIES.iter().find(|(api_version, ..)| *api_version == served.api_version)?;
        Some(local(served.group, served.version, "onstart", (of_group, of_version)))
    });
    ensure(registry.objects(), built_in.collect::<Vec<_>>(), leave).await?;
    keep_custom(registry).await?;

    let services = registry.objects::<APIService>().list("");
    for service in services.iter().filter(|service| service.spec().service().is_none()) {
        set_availability(registry, service, AVAILABLE).await?;
    }
    Ok(())
}

fn local(group: &str, version: &str, managed: &str, (of_group, of_version): (i64, i64)) -> APIService {
    named("", &format!("{version}.{group}"), |service: &mut APIService| {
        service.metadata_mut().insert_labels(MANAGED, managed);
        let spec = service.spec_mut();
        spec.set_group(group);
        spec.set_version(version);
        spec.set_group_priority_minimum(of_group);
        spec.set_version_priority(of_version);
    })
}

fn is_managed(service: &APIService) -> bool {
    service.metadata().labels().get(MANAGED) == Some("true")
}

/// These come and go with their definitions, unless somebody has taken the label off.
async fn keep_custom(registry: &Registry) -> Result<()> {
    let summaries = registry.definitions.summaries();
    let served = summaries.iter().flat_map(|summary| {
        let versions = summary.spec().versions().iter().filter(|version| version.served());
        versions.map(|version| (summary.spec().group(), version.name()))
    });
    let served: BTreeSet<_> = served.collect();
    for service in registry.objects::<APIService>().list("").iter().filter(|service| is_managed(service)) {
        if !served.contains(&(service.spec().group(), service.spec().version())) {
            let options = DeleteOptions { uid: Some(service.metadata().uid().into()), ..DeleteOptions::default() };
            unless_raced(registry.objects::<APIService>().delete("", service.metadata().name(), &options).await)?;
        }
    }
    let wanted: Vec<_> =
        served.iter().map(|(group, version)| local(group, version, "true", CUSTOM_PRIORITIES)).collect();
    let mend = |service: &mut APIService, wanted: &APIService| {
        if is_managed(service) {
            service.set_spec(wanted.spec().clone());
        }
    };
    ensure(registry.objects(), wanted, mend).await
}
