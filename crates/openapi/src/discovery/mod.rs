//! The discovery documents. Each tree has exactly the members that upstream's JSON has.

mod local;
mod remote;

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;

use pintle_schema::{GroupVersion, Resource, Verb};
use pintle_value::{Str, Value, object};

use self::local::{aggregated_entry, legacy_entries};
pub use self::remote::{read_aggregated, read_legacy};
use crate::insert_unless_empty;

/// The two paths that list groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// `/api`, which has the core group.
    Api,
    /// `/apis`, which has all others.
    Apis,
}

/// The versions of `apidiscovery.k8s.io`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregatedVersion {
    V2,
    /// Upstream 1.34 does not offer this by default.
    V2Beta1,
}

/// A resource, with the verbs that it has at present.
#[derive(Clone, Copy)]
pub struct Offer {
    pub resource: &'static Resource,
    pub verbs: &'static [Verb],
}

/// The priority of a group version that has no APIService to say otherwise: of its group, and within that.
pub const CUSTOM_PRIORITIES: (i64, i64) = (1000, 100);
/// It has no APIService, and comes before all others.
const AGGREGATOR_GROUP: &str = "apiregistration.k8s.io";

/// What an APIService says of a group version.
pub struct Registration {
    pub group: Str,
    pub version: Str,
    pub priorities: (i64, i64),
    pub origin: Origin,
}

pub enum Origin {
    /// This server made the APIService, which counts only while the group version is served.
    Own,
    /// Somebody says that this server serves it, which `/apis` repeats even if untrue.
    Claimed,
    /// An aggregated server, with its resources unless it fails.
    Remote(Option<Value>),
}

/// All that is served, in the order that clients should prefer it.
pub struct Catalog(Vec<Group>);

/// Where each group is in a catalog, and each version in its group, until they are sorted.
type Places = HashMap<Str, (usize, HashMap<Str, usize>)>;

struct Group {
    name: Str,
    versions: Vec<Version>,
}

struct Version {
    name: Str,
    api_version: Str,
    priorities: (i64, i64),
    resources: Resources,
}

enum Resources {
    Local(Vec<Offer>),
    /// Absent while the server fails.
    Remote(Option<Value>),
    /// Nobody serves it.
    None,
}

impl Catalog {
    /// The built-in API, and then the `custom` resources, of which those of one group version come together.
    pub fn new(served: &'static [GroupVersion], custom: impl IntoIterator<Item = Offer>) -> Catalog {
        let built_in = served
            .iter()
            .flat_map(|version| version.resources)
            .map(|resource| Offer { resource, verbs: resource.verbs });
        let (mut catalog, mut places) = (Catalog(Vec::new()), HashMap::new());
        for offer in built_in.chain(custom) {
            match &mut catalog.entry(&mut places, offer.resource.group, offer.resource.version).resources {
                Resources::Local(offers) => offers.push(offer),
                other => *other = Resources::Local(vec![offer]),
            }
        }
        catalog
    }

    /// Adds the aggregated APIs, and puts all in the order of their priorities. `compare_versions` breaks ties.
    pub fn register(&mut self, registrations: Vec<Registration>, compare_versions: fn(&str, &str) -> Ordering) {
        let within = |group: &Group| group.versions.iter().map(|it| it.name.clone()).zip(0..).collect();
        let mut places: Places = (0..).zip(&self.0).map(|(place, it)| (it.name.clone(), (place, within(it)))).collect();
        for Registration { group, version, priorities, origin } in registrations {
            if matches!(origin, Origin::Own) && !places.get(&group).is_some_and(|it| it.1.contains_key(&version)) {
                continue;
            }
            let entry = self.entry(&mut places, &group, &version);
            entry.priorities = priorities;
            if let Origin::Remote(resources) = origin {
                entry.resources = Resources::Remote(resources);
            }
        }
        for Group { versions, .. } in &mut self.0 {
            versions.sort_by(|left, right| {
                right.priorities.1.cmp(&left.priorities.1).then(compare_versions(&left.name, &right.name))
            });
        }
        self.0.sort_by_cached_key(|group| (Reverse(group.lead().0), group.name.clone()));
    }

    fn entry(&mut self, places: &mut Places, group: &str, version: &str) -> &mut Version {
        let (place, within) = places.entry(group.into()).or_insert_with(|| {
            self.0.push(Group { name: group.into(), versions: Vec::new() });
            (self.0.len() - 1, HashMap::new())
        });
        let versions = &mut self.0[*place].versions;
        let place = *within.entry(version.into()).or_insert_with(|| {
            versions.push(Version {
                name: version.into(),
                api_version: [group, version].join("/").trim_start_matches('/').into(),
                priorities: if group == AGGREGATOR_GROUP { (18000, 15) } else { CUSTOM_PRIORITIES },
                resources: Resources::None,
            });
            versions.len() - 1
        });
        &mut versions[place]
    }

    fn find(&self, group: &str, version: &str) -> Option<&Version> {
        self.0.iter().find(|it| it.name == group)?.versions.iter().find(|it| it.name == version)
    }

    /// Each group's name, with one of its versions.
    pub fn group_versions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|group| group.versions.iter().map(|version| (&*group.name, &*version.name)))
    }

    /// `/api`. The address is a host and a port.
    pub fn api_versions(&self, server_address: &str) -> Value {
        let versions = self.under(Root::Api).flat_map(|group| &group.versions).map(|version| &*version.name);
        let address = object! { "clientCIDR": "0.0.0.0/0", "serverAddress": server_address };
        object! {
            "kind": "APIVersions",
            "versions": versions.collect::<Value>(),
            "serverAddressByClientCIDRs": Value::from_iter([address]),
        }
    }

    /// `/apis`. Here upstream breaks ties by the names of the APIServices, and not by those of the groups.
    pub fn group_list(&self) -> Value {
        let mut groups: Vec<_> = self.under(Root::Apis).collect();
        groups.sort_by_cached_key(|group| (group.name != AGGREGATOR_GROUP, Reverse(group.lead())));
        let groups: Value = groups.into_iter().map(group_entry).collect();
        object! { "kind": "APIGroupList", "apiVersion": "v1", "groups": groups }
    }

    /// `/apis/GROUP`.
    pub fn group(&self, name: &str) -> Option<Value> {
        let mut group = self.under(Root::Apis).find(|group| group.name == name).map(group_entry)?;
        group.insert("kind", "APIGroup");
        group.insert("apiVersion", "v1");
        Some(group)
    }

    /// `/apis/GROUP/VERSION`, or `/api/VERSION` if the group is empty.
    pub fn resource_list(&self, group: &str, version: &str) -> Option<Value> {
        let served = self.find(group, version)?;
        let Resources::Local(offers) = &served.resources else { return None };
        let resources: Value = offers.iter().flat_map(legacy_entries).collect();
        let mut list =
            object! { "kind": "APIResourceList", "groupVersion": &*served.api_version, "resources": resources };
        // As upstream does for its oldest clients, the core group leaves this out.
        if !group.is_empty() {
            list.insert("apiVersion", "v1");
        }
        Some(list)
    }

    /// `/api` or `/apis` as an APIGroupDiscoveryList, which has every version and resource at once.
    pub fn aggregated(&self, root: Root, version: AggregatedVersion) -> Value {
        let items = self.under(root).filter_map(|group| {
            let mut metadata = object! {};
            insert_unless_empty(&mut metadata, "name", &*group.name);
            let versions = group.versions.iter().filter_map(|served| {
                let (resources, freshness) = match &served.resources {
                    Resources::Local(offers) => (offers.iter().map(aggregated_entry).collect(), "Current"),
                    Resources::Remote(Some(resources)) => (resources.clone(), "Current"),
                    Resources::Remote(None) => (Value::Null, "Stale"),
                    Resources::None => return None,
                };
                let mut entry = object! { "version": &*served.name, "freshness": freshness };
                insert_unless_empty(&mut entry, "resources", resources);
                Some(entry)
            });
            let versions: Value = versions.collect();
            (!versions.is_empty()).then(|| object! { "metadata": metadata, "versions": versions })
        });
        let api_version = match version {
            AggregatedVersion::V2 => "apidiscovery.k8s.io/v2",
            AggregatedVersion::V2Beta1 => "apidiscovery.k8s.io/v2beta1",
        };
        object! {
            "kind": "APIGroupDiscoveryList",
            "apiVersion": api_version,
            "metadata": object! {},
            "items": items.collect::<Value>(),
        }
    }

    fn under(&self, root: Root) -> impl Iterator<Item = &Group> {
        self.0.iter().filter(move |group| group.name.is_empty() == (root == Root::Api))
    }
}

impl Group {
    /// The priority and the name of its foremost APIService.
    fn lead(&self) -> (i64, Reverse<String>) {
        let services = self.versions.iter().map(|it| (it.priorities.0, Reverse(format!("{}.{}", it.name, self.name))));
        services.max().unwrap_or_default()
    }
}

fn group_entry(group: &Group) -> Value {
    let entry = |served: &Version| object! { "groupVersion": &*served.api_version, "version": &*served.name };
    object! {
        "name": &*group.name,
        "versions": group.versions.iter().map(entry).collect::<Value>(),
        "preferredVersion": group.versions.first().map(entry),
    }
}
