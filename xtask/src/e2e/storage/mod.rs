//! The tests of storage: taking over upstream's data, sharing it, moving it, encrypting it and keeping it under faults.

mod disk;
mod disk_faults;
mod etcd;
mod faults;
pub mod histories;
mod kms;
mod objects;
mod rotation;
mod sample;
mod takeover;
mod transfer;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
pub use disk_faults::{failed_sync, full_disk};
pub use faults::faults;
pub use rotation::{BackEnd, rotation};
pub use sample::write_sample;
pub use takeover::takeover;
pub use transfer::transfer;

use crate::control_plane::{ControlPlane, Server, output};

#[derive(Clone)]
pub struct Programs {
    pub pintle: PathBuf,
    pub upstream: PathBuf,
    pub kubectl: PathBuf,
    pub etcd: PathBuf,
}

impl Programs {
    pub fn install(workspace: &Path, pintle: &Path) -> Result<Programs> {
        let current = super::install_current(workspace)?;
        Ok(Programs {
            pintle: pintle.canonicalize()?,
            upstream: current.join("kube-apiserver"),
            kubectl: current.join("kubectl"),
            etcd: current.join("etcd"),
        })
    }
}

fn serve(binary: &Path, flags: &str) -> Result<ControlPlane> {
    ControlPlane::start(Server::With(binary, flags))
}

/// The store's tests that are ignored for want of an etcd.
pub fn contract(programs: &Programs, workspace: &Path) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("test --workspace --test it -- --ignored etcd".split(' ')).env("ETCD", &programs.etcd);
    output(cargo.current_dir(workspace)).map(drop)
}
