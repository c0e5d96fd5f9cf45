//! TaintNodesByCondition and DefaultTolerationSeconds, and how lists of tolerations are joined.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use pintle_api::View;
use pintle_api::core_v1::{Node, Pod, Taint, Toleration};
use pintle_value::Value;

use crate::{Options, Plugin, Request, Result};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Default)]
pub struct NotReadyAtFirst;

#[async_trait]
impl Plugin for NotReadyAtFirst {
    fn handles(&self, request: &Request) -> bool {
        request.creates("", "nodes")
    }

    async fn mutate(&self, _: &Request<'_>, object: Option<&mut Value>) -> Result {
        if let Some(node) = object.map(Node::of_mut)
            && !node.spec().taints().iter().any(|taint| taint.key() == NOT_READY && taint.effect() == "NoSchedule")
        {
            node.spec_mut().push_taints(Taint::build(|taint| {
                taint.set_key(NOT_READY);
                taint.set_effect("NoSchedule");
            }));
        }
        Ok(())
    }
}

pub struct DefaultTolerations([Toleration; 2]);

impl DefaultTolerations {
    pub fn new(options: &Options) -> Self {
        let waits = [(NOT_READY, options.not_ready_seconds), (UNREACHABLE, options.unreachable_seconds)];
        DefaultTolerations(waits.map(|(key, seconds)| {
            Toleration::build(|toleration| {
                toleration.set_key(key);
                toleration.set_operator("Exists");
                toleration.set_effect("NoExecute");
                toleration.set_toleration_seconds(seconds);
            })
        }))
    }
}

#[async_trait]
impl Plugin for DefaultTolerations {
    fn handles(&self, request: &Request) -> bool {
        request.writes("", "pods")
    }

    async fn mutate(&self, _: &Request<'_>, object: Option<&mut Value>) -> Result {
        let Some(pod) = object.map(Pod::of_mut) else { return Ok(()) };
        for default in &self.0 {
            let speaks_of_it =
                |own: &Toleration| ["", default.key()].contains(&own.key()) && matches!(own.effect(), "" | "NoExecute");
            if !pod.spec().tolerations().iter().any(speaks_of_it) {
                pod.spec_mut().push_tolerations(default);
            }
        }
        Ok(())
    }
}

/// Both lists, without the tolerations that another one makes redundant. Matches `MergeTolerations`.
pub fn merge_tolerations(first: &[Toleration], second: &[Toleration]) -> Vec<Toleration> {
    let (mut later, mut earlier, mut seen) = (Cover::default(), Cover::default(), HashSet::new());
    let mut survivors = Vec::new();
    for toleration in first.iter().chain(second).rev() {
        survivors.extend((!later.includes(toleration)).then_some(toleration));
        later.add(toleration);
    }
    let mut merged = Vec::new();
    for toleration in survivors.into_iter().rev() {
        if !earlier.includes(toleration) && seen.insert(toleration.tree().to_string()) {
            earlier.add(toleration);
            merged.push(toleration.clone());
        }
    }
    merged
}

/// Tolerations by key, effect and the value that they need, if any. The two that last longest stand for all, since
/// one of them may be the very toleration that is asked about.
#[derive(Default)]
struct Cover<'a>(HashMap<(&'a str, &'a str, Option<&'a str>), Vec<&'a Toleration>>);

fn endurance(toleration: &Toleration) -> i128 {
    toleration.toleration_seconds().filter(|_| toleration.effect() == "NoExecute").map_or(i128::MAX, i128::from)
}

impl<'a> Cover<'a> {
    fn add(&mut self, toleration: &'a Toleration) {
        let value = match toleration.operator() {
            "Exists" => None,
            "Equal" | "" => Some(toleration.value()),
            _ => return,
        };
        let best = self.0.entry((toleration.key(), toleration.effect(), value)).or_default();
        if !best.contains(&toleration) {
            best.insert(best.partition_point(|it| endurance(it) >= endurance(toleration)), toleration);
            best.truncate(2);
        }
    }

    /// Whether a different toleration tolerates all that this one does.
    fn includes(&self, toleration: &'a Toleration) -> bool {
        let value = (toleration.operator() == "Equal").then(|| toleration.value());
        let reaches = [(toleration.key(), value), (toleration.key(), None), ("", None)];
        let classes =
            reaches.into_iter().flat_map(|(key, value)| [(key, toleration.effect(), value), (key, "", value)]);
        let mut others = classes.filter_map(|class| self.0.get(&class)).flatten();
        others.any(|other| *other != toleration && endurance(other) >= endurance(toleration))
    }
}
