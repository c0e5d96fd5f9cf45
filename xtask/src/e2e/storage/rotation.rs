//! Turning encryption on and changing its key, as Kubernetes' documentation has it done.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use super::etcd::{Etcd, holds};
use super::kms::Plugin;
use super::objects::SECRET;
use super::takeover::KEY;
use super::{Programs, serve};
use crate::control_plane::{ControlPlane, wait_until};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const COUNT: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum BackEnd {
    Embedded,
    Etcd,
}

pub fn rotation(programs: &Programs, back_end: BackEnd) -> Result<()> {
    let etcd = Etcd::start(&programs.etcd, 1)?;
    let (plugin, data) = (Plugin::start(&etcd.file("kms.sock"))?, etcd.file("data"));
    let store = match back_end {
        BackEnd::Embedded => format!("--data-dir={}", data.display()),
        BackEnd::Etcd => etcd.flags(0),
    };
    let configure = |providers: &str| etcd.encryption(&format!("{{resources: [secrets], providers: [{providers}]}}"));
    let start =
        |providers: &str, flags: &str| serve(&programs.pintle, &format!("{store} {} {flags}", configure(providers)?));
    let (old, new) = (format!("{{aescbc: {KEY}}}"), &plugin.provider);
    // Says whether any was written.
    let replace_all = |server: &ControlPlane| {
        let before = server.run(&programs.kubectl, "get secrets -o json")?;
        fs::write(server.file("secrets.json"), &before)?;
        server.run(&programs.kubectl, "replace --validate=false -f secrets.json")?;
        anyhow::Ok(server.run(&programs.kubectl, "get secrets -o json")? != before)
    };
    let contents = |server: &ControlPlane| server.run(&programs.kubectl, "get secrets -o jsonpath={..data}");

    let server = serve(&programs.pintle, &store)?;
    for at in 0..COUNT {
        let secret = json!({"metadata": {"name": format!("s{at}")}, "stringData": {"key": SECRET.repeat(1 + 20 * at)}});
        server.send("POST", SECRETS, &secret)?;
    }
    let expected = contents(&server)?;
    drop(server);

    let server = start(&format!("{old}, identity: {{}}"), "--encryption-provider-config-automatic-reload")?;
    ensure!(replace_all(&server)? && !replace_all(&server)?, "each Secret must be written once");
    drop(server);

    let server = start(new, "")?;
    let refusal = server.run(&programs.kubectl, "get secrets").err().map(|error| error.to_string()).unwrap_or_default();
    ensure!(refusal.contains("secrets/default/s0") && refusal.contains("aescbc:v1:old"), "without its key: {refusal}");
    let overwrite = server.send("POST", SECRETS, &json!({"metadata": {"name": "s0"}}));
    ensure!(overwrite.is_err(), "a Secret that cannot be read was overwritten");
    drop(server);

    let server = start(&old, "--encryption-provider-config-automatic-reload")?;
    configure(&format!("{new}, {old}"))?;
    wait_until("the configuration is reloaded", || Ok(server.log("server")?.contains("reloaded the encryption")))?;
    ensure!(replace_all(&server)?, "no Secret was written under the new provider");
    drop(server);

    plugin.rotate();
    let server = start(new, "--etcd-compaction-interval=200ms")?;
    ensure!(contents(&server)? == expected && expected.matches("key").count() >= COUNT, "the Secrets have changed");
    ensure!(
        replace_all(&server)? && !replace_all(&server)?,
        "each Secret must be written once under the plugin's new key"
    );
    if back_end == BackEnd::Etcd {
        plugin.rotate();
        return wait_until("the server has noticed the plugin's new key", || replace_all(&server));
    }
    wait_until("the files hold no plaintext", || Ok(!holds(&data, SECRET)? && !holds(&data, "k8s:enc:aescbc")?))
}
