//! The tests that need upstream's own programs: kubectl, Helm, the controller manager and the scheduler.

mod aggregation;
mod clients;
mod controllers;
mod kubeadm;
mod newcomers;
mod nodes;
pub mod storage;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use self::storage::BackEnd;
use self::storage::histories::{self, Store};
use crate::control_plane::{ControlPlane, Server, output};

type Test<'a> = (&'a str, &'a dyn Fn() -> Result<()>);

pub fn run(workspace: &Path, pintle: Option<&str>) -> Result<()> {
    let pintle = match pintle {
        Some(path) => PathBuf::from(path),
        None => crate::build_pintle(workspace, "dev", &[])?,
    };
    let (current, older) = (install_current(workspace)?, install(workspace, "older")?);
    let fresh = || ControlPlane::start(Server::Pintle(&pintle));
    let programs = &storage::Programs::install(workspace, &pintle)?;
    let tests: &[Test] = &[
        ("kubectl 1.34", &|| clients::kubectl(fresh()?, &current.join("kubectl"))),
        ("kubectl 1.29", &|| clients::kubectl(fresh()?, &older.join("kubectl"))),
        ("Helm 4", &|| clients::helm(&fresh()?, &current.join("helm"))),
        ("Helm 3.14", &|| clients::helm(&fresh()?, &older.join("helm"))),
        ("envtest, on etcd 3.4", &|| newcomers::envtest(&programs.pintle, &older)),
        ("the tarball, with kubectl and Python", &|| {
            newcomers::tarball(workspace, &pintle, [&current, &install(workspace, "python")?])
        }),
        ("upstream's flags", &|| kubeadm::knows_every_flag(programs)),
        ("kubeadm 1.34", &|| kubeadm::set_up_a_cluster(programs, &current.join("kubeadm"))),
        ("kubeadm 1.29", &|| kubeadm::set_up_a_cluster(programs, &older.join("kubeadm"))),
        ("upstream's controllers", &|| controllers::run_as_on_upstream(&pintle, &current)),
        ("an aggregated server", &|| aggregation::run(&pintle, &current)),
        ("the store on etcd", &|| storage::contract(programs, workspace)),
        ("takeover from 1.34", &|| storage::takeover(programs, &programs.upstream)),
        ("takeover from 1.29", &|| storage::takeover(programs, &older.join("kube-apiserver"))),
        ("three servers under faults", &|| storage::faults(programs)),
        ("histories, embedded", &|| histories::quick(programs, Store::Embedded, 10)),
        ("histories on etcd", &|| histories::quick(programs, Store::Etcd, 5)),
        ("import, backup, restore and export", &|| storage::transfer(programs)),
        ("key rotation, embedded", &|| storage::rotation(programs, BackEnd::Embedded)),
        ("key rotation on etcd", &|| storage::rotation(programs, BackEnd::Etcd)),
    ];
    let mut on_simulated_disks: &[Test] = &[
        ("histories on a bad disk", &|| histories::quick(programs, Store::Disk, 6)),
        ("a full disk", &|| storage::full_disk(programs)),
        ("a failed sync", &|| storage::failed_sync(programs)),
    ];
    if let Err(error) = std::fs::File::options().read(true).write(true).open("/dev/fuse") {
        println!("skipping the tests of disk faults, which need /dev/fuse: {error}");
        on_simulated_disks = &[];
    }
    let only = std::env::var("E2E_ONLY").unwrap_or_default();
    let tests: Vec<_> = tests.iter().chain(on_simulated_disks).filter(|(name, _)| name.contains(&only)).collect();
    ensure!(!tests.is_empty(), "no test has {only:?} in its name");
    let mut failed = 0;
    for (name, test) in &tests {
        let outcome = test();
        failed += usize::from(outcome.is_err());
        println!("{name}: {}", outcome.map_or_else(|error| format!("FAILED: {error:#}"), |()| "ok".to_owned()));
    }
    println!("{} passed, {failed} failed", tests.len() - failed);
    ensure!(failed == 0, "end-to-end tests failed");
    Ok(())
}

/// Gives the folder that holds upstream's programs.
pub fn install_current(workspace: &Path) -> Result<PathBuf> {
    install(workspace, "current")
}

fn install(workspace: &Path, part: &str) -> Result<PathBuf> {
    let folder = output(Command::new(workspace.join("conformance/install-reference")).arg(part))?;
    Ok(Path::new(String::from_utf8(folder)?.trim_end()).join("bin"))
}
