//! An object of every kind, and comparing all that two servers serve.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::control_plane::{ControlPlane, output, wait_until};
use crate::json::{items, text};

const OBJECTS: &str = include_str!("objects.yaml");
const TEMPLATE: &str = "{metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: web}]}}";
const JOB: &str = "{template: {spec: {restartPolicy: Never, containers: [{name: main, image: web}]}}}";

/// The plaintext of the Secret.
pub const SECRET: &str = "words-that-must-stay-secret";

/// By path.
pub type Objects = BTreeMap<String, Value>;

/// Creates each object whose API version the server has.
pub fn fill(server: &ControlPlane, kubectl: &Path) -> Result<()> {
    let flags = "req -new -key server.key -subj /CN=e2e -out request.pem";
    output(Command::new("openssl").args(flags.split(' ')).current_dir(server.file("")))?;
    let request = BASE64_STANDARD.encode(fs::read(server.file("request.pem"))?);
    let text = [("$TEMPLATE", TEMPLATE), ("$JOB", JOB), ("$SECRET", SECRET), ("$REQUEST", &request)];
    let text = text.iter().fold(OBJECTS.to_owned(), |text, (name, value)| text.replace(name, value));
    let is_old = server.get("/apis/resource.k8s.io/v1").is_err();
    let [first, newer, custom] = text.split("\n# Part\n").collect::<Vec<_>>().try_into().ok().context("three parts")?;
    for part in [first, newer, custom].into_iter().filter(|part| !(is_old && *part == newer)) {
        if part == custom {
            wait_until("the definition is served", || Ok(server.get("/apis/example.com/v1/boats").is_ok()))?;
        }
        fs::write(server.file("objects.yaml"), format!("apiVersion: v1\nkind: List\nitems:\n{part}"))?;
        server.run(kubectl, "create --validate=false -f objects.yaml")?;
    }
    Ok(())
}

/// Everything that is stored, in every version. Also gives the resources that have no object.
pub fn read_all(server: &ControlPlane) -> Result<(Objects, Vec<String>)> {
    let index = server.get_json("/apis")?;
    let versions = items(&index["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let (mut objects, mut empty) = (Objects::new(), Vec::new());
    for base in versions.map(|it| format!("/apis/{}", text(&it["groupVersion"]))).chain(["/api/v1".into()]) {
        for resource in items(&server.get_json(&base)?["resources"]) {
            if !items(&resource["verbs"]).contains(&json!("watch")) {
                continue;
            }
            let resource = text(&resource["name"]);
            // Upstream answers 429 until its cache of a resource is filled.
            let list = output(server.curl(&format!("{base}/{resource}")).args(["--retry", "5"]));
            let list = list
                .with_context(|| server.log("server").unwrap_or_default().lines().rev().take(5).collect::<String>())?;
            let list: Value = serde_json::from_slice(&list)?;
            let listed = items(&list["items"]);
            empty.extend(listed.is_empty().then(|| resource.to_owned()));
            for object in listed {
                let within = object["metadata"]["namespace"].as_str().map(|it| format!("/namespaces/{it}"));
                let name = text(&object["metadata"]["name"]);
                objects.insert(format!("{base}{}/{resource}/{name}", within.unwrap_or_default()), object.clone());
            }
        }
    }
    Ok((objects, empty))
}

/// Without what each server writes about itself as it starts and runs.
pub fn settled(server: &ControlPlane) -> Result<Objects> {
    let (mut objects, _) = read_all(server)?;
    let is_about_server = |path: &str| path.contains("/leases/apiserver-") || path.ends_with("/services/kubernetes");
    objects.retain(|path, _| !is_about_server(path));
    Ok(objects)
}

pub fn ensure_equal(expected: &Objects, found: &Objects) -> Result<()> {
    for path in expected.keys().chain(found.keys()) {
        let [expected, found] = [expected, found].map(|objects| objects.get(path).unwrap_or(&Value::Null));
        ensure!(expected == found, "{path} differs:\n{expected}\n{found}");
    }
    Ok(())
}
