//! Two Pintles and one upstream allocate addresses and ports and keep the `kubernetes` Service, while etcd's leader and
//! one of the Pintles are killed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::etcd::Etcd;
use super::{Programs, serve};
use crate::control_plane::{ControlPlane, signal, wait_until};
use crate::json::{items, text};

const BASE: &str = "/api/v1/namespaces/default";
/// Small, so that the servers often choose the same address or port.
const RANGES: &str = "--service-cluster-ip-range=10.96.0.0/25 --service-node-port-range=30000-30126";
/// Of all writers together.
const SERVICES: usize = 105;

#[derive(Default)]
struct Load {
    /// The paths of the objects whose creation was acknowledged.
    created: Mutex<Vec<String>>,
    names: AtomicUsize,
    /// How many rounds each server has completed without a failure.
    rounds: [AtomicUsize; 3],
    is_over: AtomicBool,
}

pub fn faults(programs: &Programs) -> Result<()> {
    let mut etcd = Etcd::start(&programs.etcd, 3)?;
    let leader = etcd.leader().context("etcd has no leader")?;
    let start = |(at, binary): (usize, &std::path::PathBuf)| {
        let address = format!("--endpoint-reconciler-type=lease --advertise-address=192.0.2.{}", at + 1);
        serve(binary, &format!("{} {RANGES} {address}", etcd.flags(leader + at / 2)))
    };
    let servers = [&programs.pintle, &programs.pintle, &programs.upstream].into_iter().enumerate().map(start);
    let servers = servers.collect::<Result<Vec<_>>>()?;
    let survivor = &servers[1];
    let endpoints = || {
        let found = survivor.get_json(&format!("{BASE}/endpoints/kubernetes"))?;
        anyhow::Ok(Vec::from_iter(items(&found["subsets"][0]["addresses"]).iter().map(|it| it["ip"].clone())))
    };
    wait_until("all servers are endpoints", || Ok(endpoints()?.len() == 3))?;

    let load = Load::default();
    let advance = |servers: &[usize]| {
        let goals: Vec<_> = servers.iter().map(|at| (&load.rounds[*at], load.rounds[*at].load(Relaxed) + 12)).collect();
        wait_until("writes succeed", || Ok(goals.iter().all(|(done, goal)| done.load(Relaxed) >= *goal)))
    };
    scope(|threads| {
        let (load, servers) = (&load, &servers);
        for (at, server) in servers.iter().enumerate() {
            threads.spawn(move || load.write(server, at));
        }
        let mut strike = || {
            advance(&[0, 1, 2])?;
            etcd.kill(etcd.leader().unwrap_or(leader));
            advance(&[0, 1, 2])?;
            signal(servers[0].server_pids()[0], "KILL")?;
            advance(&[1, 2])
        };
        let struck = strike();
        load.is_over.store(true, Relaxed);
        struck
    })?;

    for server in &servers[1..] {
        load.check(server)?;
    }
    wait_until("the dead server is no endpoint", || Ok(endpoints()? == ["192.0.2.2", "192.0.2.3"]))?;

    (0..3).for_each(|at| etcd.kill(at));
    wait_until("the server says that etcd is away", || Ok(survivor.get("/readyz/etcd").is_err()))?;
    (0..3).try_for_each(|at| etcd.start_member(at))?;
    wait_until("the server is ready again", || Ok(survivor.get("/readyz").is_ok()))?;
    load.check(survivor)
}

impl Load {
    fn write(&self, server: &ControlPlane, at: usize) {
        while !self.is_over.load(Relaxed) {
            match self.round(server) {
                Ok(()) => _ = self.rounds[at].fetch_add(1, Relaxed),
                Err(_) => sleep(Duration::from_millis(200)),
            }
        }
    }

    fn round(&self, server: &ControlPlane) -> Result<()> {
        let number = self.names.fetch_add(1, Relaxed);
        let service = json!({"type": "NodePort", "ports": [{"port": 80}]});
        for (resource, spec) in
            [("configmaps", Value::Null), ("services", service)].iter().take(1 + usize::from(number < SERVICES))
        {
            let object = json!({"metadata": {"name": format!("o{number}")}, "spec": spec});
            server.send("POST", &format!("{BASE}/{resource}"), &object)?;
            self.created.lock().push(format!("{resource}/o{number}"));
        }
        Ok(())
    }

    fn check(&self, server: &ControlPlane) -> Result<()> {
        let (mut found, mut held) = (BTreeSet::new(), BTreeSet::new());
        for resource in ["configmaps", "services"] {
            for object in items(&server.get_json(&format!("{BASE}/{resource}"))?["items"]) {
                found.insert(format!("{resource}/{}", text(&object["metadata"]["name"])));
                for claim in [&object["spec"]["clusterIP"], &object["spec"]["ports"][0]["nodePort"]] {
                    ensure!(claim.is_null() || held.insert(claim.to_string()), "{claim} was given out twice");
                }
            }
        }
        let created = self.created.lock();
        created.iter().try_for_each(|path| found.get(path).map(drop).with_context(|| format!("{path} is lost")))?;
        Ok(())
    }
}
