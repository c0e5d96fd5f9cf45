//! PodNodeSelector: a namespace's annotation, or the cluster's default, confines its pods to some nodes.

use std::collections::BTreeMap;

use async_trait::async_trait;
use pintle_api::View;
use pintle_api::core_v1::{Namespace, Pod};
use pintle_kinds::shared::lookup::by_key;
use pintle_value::labels::{Operator, Requirement};
use pintle_value::{ApiError, Value};

use crate::cluster::not_found;
use crate::config::Shape;
use crate::{Plugin, Request, Result, Verdict};

const SECTION: &str = "podNodeSelectorPluginConfig";

type Labels = BTreeMap<String, String>;

/// The cluster's default, and for each namespace all the labels that its pods may select by.
pub struct NodeSelectors(Value);

impl NodeSelectors {
    pub fn new(configuration: &Value) -> Verdict<Self> {
        Shape::Record(&[(SECTION, Shape::Map(&Shape::Text))]).check(configuration, "")?;
        let selectors = configuration.get(SECTION);
        selectors.entries().iter().try_for_each(|(_, selector)| parse(selector.text()).map(drop))?;
        Ok(NodeSelectors(selectors.clone()))
    }

    /// Returns the labels that the namespace demands.
    fn check(&self, request: &Request, pod: &Pod) -> Result<Labels> {
        let (name, own) = (request.namespace, pod.spec().node_selector());
        let namespace = request.cluster.get::<Namespace>("", name).ok_or_else(|| not_found("namespaces", name))?;
        let annotation = namespace.metadata().annotations().get("scheduler.alpha.kubernetes.io/node-selector");
        let demanded = parse(annotation.unwrap_or(self.0.get("clusterDefaultNodeSelector").text()));
        let (demanded, allowed) =
            (demanded.map_err(ApiError::unknown)?, parse(self.0.get(name).text()).unwrap_or_default());
        let refuse = |why| Err(ApiError::forbidden(request.qualified(), pod.metadata().name(), why));
        if demanded.iter().any(|(key, value)| own.get(key).is_some_and(|own| own != value)) {
            return refuse("pod node label selector conflicts with its namespace node label selector");
        }
        let is_allowed = |(key, value): (&str, &str)| allowed.get(key).is_some_and(|allowed| allowed == value);
        let all_allowed = own.iter().all(is_allowed) && demanded.iter().all(|(key, value)| is_allowed((key, value)));
        if !allowed.is_empty() && !all_allowed {
            return refuse("pod node label selector labels conflict with its namespace whitelist");
        }
        Ok(demanded)
    }
}

fn parse(selector: &str) -> Verdict<Labels> {
    let label = |term: &str| match term.split('=').collect::<Vec<_>>()[..] {
        [key, value] => {
            let (key, value) = (key.trim(), value.trim());
            Requirement::new(key, Operator::In, vec![value.into()]).map(|_| (key.to_owned(), value.to_owned()))
        }
        ref parts => Err(format!("invalid selector: [{}]", parts.join(" "))),
    };
    selector.split(',').filter(|_| !selector.is_empty()).map(label).collect::<Verdict<Vec<_>>>().map(by_key)
}

#[async_trait]
impl Plugin for NodeSelectors {
    fn handles(&self, request: &Request) -> bool {
        request.creates("", "pods")
    }

    async fn mutate(&self, request: &Request<'_>, object: Option<&mut Value>) -> Result {
        let Some(pod) = object.map(Pod::of_mut) else { return Ok(()) };
        self.check(request, pod)?.into_iter().for_each(|(key, value)| pod.spec_mut().insert_node_selector(&key, value));
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, object: Option<&Value>) -> Result {
        object.map_or(Ok(()), |pod| self.check(request, Pod::of(pod)).map(drop))
    }
}
