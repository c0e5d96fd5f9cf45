//! `--egress-selector-config-file`.

use std::path::Path;

use anyhow::{Context, Error, Result, bail, ensure};
use pintle_client::{Client, Config, Credentials, Gateway, Identity, Network};
use pintle_codec::document::Shape::{List, Record, Text};
use pintle_codec::document::{Shape, check_document, parse};
use pintle_value::Value;

use crate::files;

const KIND: &str = "EgressSelectorConfiguration";
const VERSIONS: [&str; 4] = [
    "apiserver.k8s.io/v1beta1",
    "apiserver.k8s.io/v1alpha1",
    "apiserver.config.k8s.io/v1beta1",
    "apiserver.config.k8s.io/v1alpha1",
];
const TLS: Shape = Record(&[("caBundle", Text), ("clientKey", Text), ("clientCert", Text)]);
const TRANSPORT: Shape =
    Record(&[("tcp", Record(&[("url", Text), ("tlsConfig", TLS)])), ("uds", Record(&[("udsName", Text)]))]);
const SELECTION: Shape =
    Record(&[("name", Text), ("connection", Record(&[("proxyProtocol", Text), ("transport", TRANSPORT)]))]);

/// Must come before any connection is opened, to etcd too.
pub fn configure(path: &Path) -> Result<()> {
    let routes = files::load("egress-selector-config-file", path, read)?;
    Ok(pintle_client::route_egress(routes)?)
}

fn read(file: &[u8]) -> Result<Vec<(Network, Gateway)>> {
    let document = parse(file).map_err(Error::msg)?;
    let fields = &[("egressSelections", List(&SELECTION))];
    check_document(&document, &VERSIONS.map(|version| (version, KIND)), fields).map_err(Error::msg)?;
    let (mut seen, mut routes) = (Vec::new(), Vec::new());
    for (at, selection) in document.get("egressSelections").items().iter().enumerate() {
        let name = selection.get("name").text();
        let network = match name.to_lowercase().as_str() {
            "cluster" => Network::Cluster,
            "controlplane" | "master" => Network::ControlPlane,
            "etcd" => Network::Etcd,
            _ => bail!("egressSelections[{at}].name must be cluster, controlplane or etcd, and not {name:?}"),
        };
        ensure!(!seen.contains(&network), "egressSelections[{at}].name repeats {name:?}");
        seen.push(network);
        let gateway =
            gateway(selection.get("connection")).with_context(|| format!("egressSelections[{at}].connection"))?;
        routes.extend(gateway.map(|gateway| (network, gateway)));
    }
    Ok(routes)
}

fn gateway(connection: &Value) -> Result<Option<Gateway>> {
    let (tcp, uds) = (connection.dig(["transport", "tcp"]), connection.dig(["transport", "uds"]));
    let socket =
        || Some(uds.get("udsName").text()).filter(|it| !it.is_empty()).context("transport.uds.udsName is required");
    Ok(Some(match (connection.get("proxyProtocol").text(), !tcp.is_null(), !uds.is_null()) {
        ("Direct", false, false) => return Ok(None),
        ("Direct", ..) => bail!("Direct takes no transport"),
        ("HTTPConnect", true, false) => over_tcp(tcp)?,
        ("HTTPConnect", false, true) => Gateway::UnixConnect(socket()?.into()),
        ("HTTPConnect", ..) => bail!("HTTPConnect takes either transport.tcp or transport.uds"),
        ("GRPC", false, true) => Gateway::UnixGrpc(socket()?.into()),
        ("GRPC", ..) => bail!("GRPC takes transport.uds, and no other"),
        (other, ..) => bail!("proxyProtocol must be Direct, HTTPConnect or GRPC, and not {other:?}"),
    }))
}

fn over_tcp(tcp: &Value) -> Result<Gateway> {
    let (url, tls) = (tcp.get("url").text(), tcp.get("tlsConfig"));
    let file = |name| Some(tls.get(name).text()).filter(|it| !it.is_empty()).map(Path::new);
    let mut config = Config { http1_only: true, ..Config::default() };
    match url.split_once("://") {
        Some(("http", _)) => ensure!(tls.is_null(), "an http:// url takes no tlsConfig"),
        Some(("https", _)) => {
            let pair = file("clientCert").zip(file("clientKey"));
            let (chain, key) = pair.context("an https:// url needs tlsConfig.clientCert and tlsConfig.clientKey")?;
            config.credentials = Credentials { identity: Some(Identity::from_files(chain, key)?), authorization: None };
            if let Some(path) = file("caBundle") {
                config.trust = files::authorities("egress-selector-config-file's caBundle", path)?;
            }
        }
        _ => bail!("transport.tcp.url must start with http:// or https://"),
    }
    Ok(Gateway::Connect(url.parse().context("transport.tcp.url")?, Client::new(&config)?.into()))
}
