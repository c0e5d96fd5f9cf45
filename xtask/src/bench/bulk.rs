//! Work that is mostly the moving of bytes: the output of a command, and a backup.

use std::time::Instant;

use anyhow::{Result, ensure};
use http::header::{CONNECTION, UPGRADE};
use http::{HeaderValue, StatusCode};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use pintle_client::{Client, Config, full};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::back_end::{Answer, BackEnd};
use super::load::Request;
use super::objects::{self, PODS};
use super::report::Figure;
use super::session::Session;
use crate::control_plane::output;

const MEGABYTES: usize = 64;
const SPDY: &str = "SPDY/3.1";

/// Both servers pass SPDY on as bytes, so the kubelet need not frame its output.
pub async fn exec(session: &mut Session<'_>) -> Result<()> {
    session.prepare().await?;
    let kubelet = BackEnd::start(pour).await?;
    let status = json!({
        "addresses": [{"type": "InternalIP", "address": kubelet.address.ip().to_string()}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.address.port()}},
    });
    let pod =
        json!({"metadata": {"name": "pod"}, "spec": {"nodeName": "node", "containers": [{"name": "a", "image": "a"}]}});
    session
        .link
        .send(&Request::post("/api/v1/nodes", &json!({"metadata": {"name": "node"}, "status": status})))
        .await?;
    session.link.send(&Request::post(PODS, &pod)).await?;
    let client = Client::new(&Config { http1_only: true, ..session.config(&session.plane.token("bench"))? })?;
    let url = format!("{}{PODS}/pod/exec?command=cat&stdout=true", session.plane.url());
    let run = async |_| {
        let head = http::Request::post(&url).header(CONNECTION, "Upgrade").header(UPGRADE, SPDY);
        let stream = hyper::upgrade::on(client.send(head.body(full(""))?).await?).await?;
        let (mut stream, mut piece) = (TokioIo::new(stream), vec![0; 1 << 20]);
        for _ in 0..MEGABYTES {
            stream.read_exact(&mut piece).await?;
        }
        Ok(())
    };
    let cost = session.repeat(2, 1, run).await?;
    session.note("1 MB of a command's output", Figure::Cost(cost.shared_by(MEGABYTES)));
    Ok(())
}

async fn pour(request: http::Request<Incoming>) -> Answer {
    tokio::spawn(async {
        let (mut stream, piece) = (TokioIo::new(hyper::upgrade::on(request).await.ok()?), vec![b'x'; 1 << 20]);
        for _ in 0..MEGABYTES {
            stream.write_all(&piece).await.ok()?;
        }
        stream.shutdown().await.ok()
    });
    let mut answer = http::Response::default();
    *answer.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    answer
        .headers_mut()
        .extend([(CONNECTION, "Upgrade"), (UPGRADE, SPDY)].map(|(name, it)| (name, HeaderValue::from_static(it))));
    Ok(answer)
}

/// `pintle backup` beside `etcdctl snapshot save`.
pub async fn backup(session: &mut Session<'_>) -> Result<()> {
    session.prepare().await?;
    let create = Request::post(PODS, &objects::pod(&mut session.rng, "app"));
    session.link.send_all(session.options.pods, |_| create.clone()).await?;
    let (file, began) = (session.plane.file("backup"), Instant::now());
    output(session.plane.backup_command().arg(&file))?;
    session.note("back up the pods", Figure::Time(began.elapsed()));
    ensure!(file.metadata()?.len() > 1000 * session.options.pods as u64, "the backup is too small to hold the pods");
    Ok(())
}
