//! What clients and probes are told when the disk is full or fails.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::disk::{Disk, Mishap, Step};
use super::{Programs, serve};
use crate::control_plane::ControlPlane;
use crate::json::items;

const OBJECTS: &str = "/api/v1/namespaces/default/configmaps";

struct Scene {
    server: ControlPlane,
    disk: Disk,
    acknowledged: Vec<String>,
    attempts: usize,
}

pub fn full_disk(programs: &Programs) -> Result<()> {
    let mut scene = Scene::start(programs)?;
    scene.disk.fill(true);
    scene.write_until_refused("the disk that holds the data directory is full")?;
    scene.check_reads()?;
    ["/livez", "/readyz"].iter().try_for_each(|probe| scene.server.get(probe).map(drop))?;

    scene.server.restart_server().context("cannot start on a full disk")?;
    scene.check_reads()?;
    scene.write_until_refused("is full")?;
    scene.disk.repair();
    scene.write_and_lose_power()
}

pub fn failed_sync(programs: &Programs) -> Result<()> {
    let mut scene = Scene::start(programs)?;
    scene.disk.plan(Mishap::LastingFailure, Step::Sync, "store.db-wal", 0);
    for _ in 0..2 {
        let error = scene.write()?.context("a write was acknowledged without a sync")?;
        ensure!(error.contains("the write may or may not have happened"), "{error}");
    }
    scene.check_reads()?;
    ensure!(scene.server.get("/readyz").is_err(), "the server says that it is ready");
    scene.disk.repair();
    scene.write_and_lose_power()
}

impl Scene {
    fn start(programs: &Programs) -> Result<Scene> {
        let disk = Disk::mount(1)?;
        let server = serve(&programs.pintle, &format!("--data-dir={}", disk.path().display()))?;
        let mut scene = Scene { server, disk, acknowledged: Vec::new(), attempts: 0 };
        ensure!(scene.write()?.is_none(), "the first write failed");
        Ok(scene)
    }

    /// Gives the message of a failure.
    fn write(&mut self) -> Result<Option<String>> {
        self.attempts += 1;
        let name = format!("{:04}", self.attempts);
        let mut curl = self.server.curl(OBJECTS);
        curl.args(["--no-fail", "--json", &json!({"metadata": {"name": name}}).to_string()]);
        let answer: Value = serde_json::from_slice(&curl.output()?.stdout)?;
        if answer["kind"] == "ConfigMap" {
            self.acknowledged.push(name);
            return Ok(None);
        }
        ensure!(answer["code"] == 500, "{answer}");
        Ok(Some(answer["message"].to_string()))
    }

    /// The files may have some room left inside.
    fn write_until_refused(&mut self, message: &str) -> Result<()> {
        for _ in 0..100 {
            match self.write()? {
                Some(error) if error.contains(message) => return Ok(()),
                Some(error) => bail!("the refusal is unclear: {error}"),
                None => {}
            }
        }
        bail!("no write was refused")
    }

    fn check_reads(&self) -> Result<()> {
        let list = self.server.get_json(OBJECTS)?;
        let names: Vec<_> = items(&list["items"]).iter().map(|it| &it["metadata"]["name"]).collect();
        ensure!(json!(names) == json!(self.acknowledged), "the server has {names:?}, not {:?}", self.acknowledged);
        Ok(())
    }

    fn write_and_lose_power(&mut self) -> Result<()> {
        if let Some(error) = self.write()? {
            bail!("the server has not recovered: {error}");
        }
        self.server.get("/readyz")?;
        self.server.stop_server()?;
        self.disk.power_cycle();
        self.server.start_server()?;
        self.check_reads()
    }
}
