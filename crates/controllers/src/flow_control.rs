//! The default FlowSchemas and priority levels, and each FlowSchema's Dangling condition.

use futures_util::future::try_join_all;
use pintle_api::Typed;
use pintle_api::flowcontrol_v1::{
    FlowSchema, NonResourcePolicyRule, PolicyRulesWithSubjects, PriorityLevelConfiguration, ResourcePolicyRule, Subject,
};
use pintle_api::meta_v1::ObjectMeta;
use pintle_auth::user;
use pintle_registry::{Registry, Result};
use pintle_value::Quoted;

use crate::ensure::{ensure, ensure_condition, named};

const AUTO_UPDATE: &str = "apf.kubernetes.io/autoupdate-spec";

/// Name, shares, lendable percent, and the number of queues with the size of a hand, if it queues.
type Level = (&'static str, i64, i64, Option<(i64, i64)>);

const LIMITED_LEVELS: [Level; 7] = [
    ("catch-all", 5, 0, None),
    ("global-default", 20, 50, Some((128, 6))),
    ("leader-election", 10, 0, Some((16, 4))),
    ("node-high", 40, 25, Some((64, 6))),
    ("system", 30, 33, Some((64, 6))),
    ("workload-high", 40, 50, Some((128, 6))),
    ("workload-low", 100, 90, Some((128, 6))),
];

#[derive(Clone, Copy)]
enum Who {
    User(&'static str),
    Group(&'static str),
    SystemAccounts,
}

#[derive(Clone, Copy)]
enum What {
    Everything,
    Probes,
    Elections,
    Heartbeats,
}

const ANYONE: &[Who] = &[Who::Group(user::UNAUTHENTICATED), Who::Group(user::AUTHENTICATED)];
const NODES: &[Who] = &[Who::Group(user::NODES)];
const MANAGER: Who = Who::User("system:kube-controller-manager");
const SCHEDULER: Who = Who::User("system:kube-scheduler");

/// Name, precedence, priority level, what tells flows apart, and whose requests for what.
type Schema = (&'static str, i64, &'static str, &'static str, &'static [Who], What);

const SCHEMAS: [Schema; 11] = [
    ("exempt", 1, "exempt", "", &[Who::Group(user::MASTERS)], What::Everything),
    ("probes", 2, "exempt", "", ANYONE, What::Probes),
    (
        "system-leader-election",
        100,
        "leader-election",
        "ByUser",
        &[MANAGER, SCHEDULER, Who::SystemAccounts],
        What::Elections,
    ),
    ("system-node-high", 400, "node-high", "ByUser", NODES, What::Heartbeats),
    ("system-nodes", 500, "system", "ByUser", NODES, What::Everything),
    ("kube-controller-manager", 800, "workload-high", "ByNamespace", &[MANAGER], What::Everything),
    ("kube-scheduler", 800, "workload-high", "ByNamespace", &[SCHEDULER], What::Everything),
    ("kube-system-service-accounts", 900, "workload-high", "ByNamespace", &[Who::SystemAccounts], What::Everything),
    ("service-accounts", 9000, "workload-low", "ByUser", &[Who::Group("system:serviceaccounts")], What::Everything),
    ("global-default", 9900, "global-default", "ByUser", ANYONE, What::Everything),
    ("catch-all", 10000, "catch-all", "ByUser", ANYONE, What::Everything),
];

pub(crate) async fn keep(registry: &Registry) -> Result<()> {
    const PRODUCER: &str = "api-priority-and-fairness-config-producer-v1";
    let exempt = automatic("exempt", |level: &mut PriorityLevelConfiguration| {
        level.spec_mut().set_type("Exempt");
        level.spec_mut().exempt_mut().set_nominal_concurrency_shares(0);
        level.spec_mut().exempt_mut().set_lendable_percent(0);
    });
    tokio::try_join!(
        ensure(
            registry.objects().managed_by(PRODUCER),
            LIMITED_LEVELS.map(limited_level).into_iter().chain([exempt]),
            mend
        ),
        ensure(registry.objects().managed_by(PRODUCER), SCHEMAS.map(flow_schema), mend),
    )?;

    let objects = registry.objects::<FlowSchema>().managed_by("api-priority-and-fairness-config-consumer-v1");
    let judge = async |schema: FlowSchema| {
        let level = schema.spec().priority_level_configuration().name();
        let (dangling, reason, finding) = match registry.objects::<PriorityLevelConfiguration>().get("", level) {
            Some(_) => ("False", "Found", "and it exists"),
            None => ("True", "NotFound", "but there is no such object"),
        };
        let message = format!(
            "This FlowSchema references the PriorityLevelConfiguration object named {} {finding}",
            Quoted(level)
        );
        ensure_condition(&objects, &schema, ["Dangling", dangling, reason, &message]).await
    };
    try_join_all(objects.list("").into_iter().map(judge)).await.map(drop)
}

/// The spec is the server's until the administrator turns the annotation off. The exempt level's shares are always
/// the administrator's.
fn mend<T: Typed>(own: &mut T, wanted: &T) {
    let is_automatic = ObjectMeta::within(own.tree()).annotations().get(AUTO_UPDATE) == Some("true");
    if is_automatic && wanted.tree().dig(["spec", "exempt"]).is_null() {
        own.tree_mut().insert("spec", wanted.tree().get("spec").clone());
    }
}

fn automatic<T: Typed>(name: &str, fill: impl FnOnce(&mut T)) -> T {
    let mut object = named("", name, fill);
    ObjectMeta::within_mut(object.tree_mut()).insert_annotations(AUTO_UPDATE, "true");
    object
}

fn limited_level((name, shares, lendable, queues): Level) -> PriorityLevelConfiguration {
    automatic(name, |level: &mut PriorityLevelConfiguration| {
        level.spec_mut().set_type("Limited");
        let limited = level.spec_mut().limited_mut();
        limited.set_nominal_concurrency_shares(shares);
        limited.set_lendable_percent(lendable);
        limited.limit_response_mut().set_type(if queues.is_some() { "Queue" } else { "Reject" });
        if let Some((queues, hand_size)) = queues {
            let queuing = limited.limit_response_mut().queuing_mut();
            queuing.set_queues(queues);
            queuing.set_hand_size(hand_size);
            queuing.set_queue_length_limit(50);
        }
    })
}

fn flow_schema((name, precedence, level, distinguisher, who, what): Schema) -> FlowSchema {
    automatic(name, |schema: &mut FlowSchema| {
        let spec = schema.spec_mut();
        spec.priority_level_configuration_mut().set_name(level);
        spec.set_matching_precedence(precedence);
        if !distinguisher.is_empty() {
            spec.distinguisher_method_mut().set_type(distinguisher);
        }
        let mut rules = rules(what);
        rules.set_subjects(who.iter().copied().map(subject));
        spec.push_rules(rules);
    })
}

fn subject(who: Who) -> Subject {
    Subject::build(|subject| match who {
        Who::User(name) => {
            subject.set_kind("User");
            subject.user_mut().set_name(name);
        }
        Who::Group(name) => {
            subject.set_kind("Group");
            subject.group_mut().set_name(name);
        }
        Who::SystemAccounts => {
            subject.set_kind("ServiceAccount");
            subject.service_account_mut().set_namespace("kube-system");
            subject.service_account_mut().set_name("*");
        }
    })
}

fn rules(what: What) -> PolicyRulesWithSubjects {
    let resources = |verbs: &str, group: &str, resources: &str, cluster_scope| {
        ResourcePolicyRule::build(|rule| {
            rule.set_verbs(verbs.split(' '));
            rule.push_api_groups(group);
            rule.set_resources(resources.split(' '));
            rule.set_cluster_scope(cluster_scope);
            rule.push_namespaces("*");
        })
    };
    let paths = |verb: &str, paths: &str| {
        NonResourcePolicyRule::build(|rule| {
            rule.push_verbs(verb);
            rule.set_non_resource_urls(paths.split(' '));
        })
    };
    let leases = |verbs| resources(verbs, "coordination.k8s.io", "leases", false);
    PolicyRulesWithSubjects::build(|rules| match what {
        What::Everything => {
            rules.push_resource_rules(resources("*", "*", "*", true));
            rules.push_non_resource_rules(paths("*", "*"));
        }
        What::Probes => rules.push_non_resource_rules(paths("get", "/healthz /readyz /livez")),
        What::Elections => rules.push_resource_rules(leases("get create update")),
        What::Heartbeats => rules.set_resource_rules([resources("*", "", "nodes nodes/status", true), leases("*")]),
    })
}
