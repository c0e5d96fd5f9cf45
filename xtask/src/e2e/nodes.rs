//! Simulated nodes: they renew their leases, and report the pods that are bound to them as running.

use anyhow::Result;
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::json::items;

const NAMES: [&str; 2] = ["node-1", "node-2"];
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

pub fn register(plane: &ControlPlane) -> Result<()> {
    for name in NAMES {
        let room = json!({"cpu": "8", "memory": "32Gi", "pods": "110"});
        let status =
            json!({"capacity": room, "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}]});
        let metadata = json!({"name": name, "labels": {"kubernetes.io/hostname": name}});
        plane.send("POST", "/api/v1/nodes", &json!({"metadata": metadata, "status": status}))?;
        plane.send(
            "POST",
            LEASES,
            &json!({"metadata": {"name": name}, "spec": {"holderIdentity": name, "leaseDurationSeconds": 40}}),
        )?;
    }
    Ok(())
}

/// Does once what kubelets do all the time.
pub fn tick(plane: &ControlPlane) -> Result<()> {
    let now = jiff::Timestamp::now();
    for name in NAMES {
        plane.send("PATCH", &format!("{LEASES}/{name}"), &json!({"spec": {"renewTime": format!("{now:.6}")}}))?;
    }
    let pods = plane.get_json("/api/v1/pods?fieldSelector=spec.nodeName!=")?;
    for pod in items(&pods["items"]) {
        let text = |field: &str| pod["metadata"][field].as_str().unwrap_or_default();
        let path = format!("/api/v1/namespaces/{}/pods/{}", text("namespace"), text("name"));
        // The pod may have gone since the list; if it has not, the next tick tries again.
        let _ = match (text("deletionTimestamp"), pod["status"]["phase"].as_str()) {
            ("", Some("Pending")) => {
                plane.send("PATCH", &format!("{path}/status"), &started(pod, &format!("{now:.0}")))
            }
            ("", _) => Ok(()),
            _ => plane.send("DELETE", &path, &json!({"gracePeriodSeconds": 0})),
        };
    }
    Ok(())
}

fn started(pod: &Value, now: &str) -> Value {
    let (phase, ready) =
        if pod["spec"]["restartPolicy"] == "Never" { ("Succeeded", "False") } else { ("Running", "True") };
    json!({"status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": now}]}})
}
