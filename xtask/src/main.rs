//! Development tasks, run as `cargo xtask`.
//!
//! Invariant: a task's servers and clients reach no host but loopback, and no process that it starts outlives it.

mod bench;
mod control_plane;
mod dist;
mod e2e;
mod json;
mod schema;
mod start_order;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK

  bench [OPTIONS]        Measures a release build beside upstream's kube-apiserver and etcd. See `bench --help`.
  dist [PINTLE]          Packs a build of Pintle, its manual and packaging/ into a tarball under target.
  e2e [PINTLE]           Tests a build of Pintle with kubectl, Helm and upstream's controllers, from
                         conformance/install-reference. E2E_ONLY picks the tests by a part of their names.
  histories [OPTIONS]    Checks what clients see under faults against a model. See `histories --help`.
  sample-store PINTLE DIR
                         Writes a data directory for the test that later releases still open this format.
  schema KUBE_APISERVER  Rewrites crates/schema/data from a Linux x86-64 build of upstream's kube-apiserver, with
                         etcd in the same folder.
  start-order            Rewrites crates/pintle/start-order.ld from the functions that a release build runs as it
                         starts. Needs valgrind.

Each needs curl and openssl on the PATH.";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bench", ..] => bench::run(&workspace, &arguments),
        ["dist"] => dist::run(&workspace, None),
        ["dist", pintle] => dist::run(&workspace, Some(pintle)),
        ["e2e"] => e2e::run(&workspace, None),
        ["e2e", pintle] => e2e::run(&workspace, Some(pintle)),
        ["histories", ..] => e2e::storage::histories::run(&workspace, &arguments),
        ["sample-store", pintle, directory] => {
            let programs = e2e::storage::Programs::install(&workspace, Path::new(pintle))?;
            e2e::storage::write_sample(&programs, Path::new(directory))
        }
        ["schema", server] => schema::write_tables(Path::new(server), &workspace.join("crates/schema/data")),
        ["start-order"] => start_order::write(&workspace),
        _ => bail!(USAGE),
    }
}

/// Builds the program with a Cargo profile, and gives its path.
fn build_pintle(workspace: &Path, profile: &str, rustc_flags: &[String]) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rustc", "--package=pintle", "--bin=pintle", "--target-dir=target", "--profile", profile, "--"]);
    cargo.args(rustc_flags).current_dir(workspace);
    ensure!(cargo.status()?.success(), "cannot build Pintle");
    Ok(workspace.join("target").join(if profile == "dev" { "debug" } else { profile }).join("pintle"))
}
