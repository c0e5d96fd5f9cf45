//! One server under load.

use std::time::{Duration, Instant};

use anyhow::Result;
use pintle_auth::pki::Authority;
use pintle_client::{Config, Credentials, Identity};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;

use super::Options;
use super::load::{Link, Request, concurrently};
use super::process::Processes;
use super::report::{Cost, Figure, Figures};
use crate::control_plane::{ControlPlane, Extras, Server};

pub const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const CONNECTIONS: usize = 4;
/// A workload that can be repeated runs until it has used this much, so that the clock's ticks do not matter.
const ENOUGH_CPU_SECONDS: f64 = 0.5;
const AUDIT_POLICY: &str =
    "apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: RequestResponse}]";

pub struct Session<'a> {
    pub options: &'a Options,
    pub plane: ControlPlane,
    /// The user `bench`, who may do everything, but by RBAC and through flow control.
    pub link: Link,
    pub rng: StdRng,
    pub figures: Figures,
    authority: Authority,
}

impl<'a> Session<'a> {
    pub fn start(server: Server, group: &str, options: &'a Options) -> Result<Session<'a>> {
        let authority = Authority::generate("clients")?;
        let nodes = (0..options.nodes).filter(|_| matches!(group, "cluster" | "authorization"));
        let nodes = nodes.map(|at| (format!("node-{at}-"), format!("system:node:node-{at},n{at},system:nodes")));
        let users: Vec<_> = nodes.chain([("bench".to_owned(), "bench,4".to_owned())]).collect();
        let audit = if group == "audit" { "--audit-policy-file=audit.yaml --audit-log-path=audit.log" } else { "" };
        let extras = Extras {
            flags: &format!("--client-ca-file=clients.crt --enable-admission-plugins=NodeRestriction {audit}"),
            files: &[("clients.crt", &authority.credential().certificate), ("audit.yaml", AUDIT_POLICY)],
            users: &users,
            is_durable: true,
        };
        let plane = ControlPlane::start_with(server, &extras)?;
        let link = Link::new(plane.url(), &plane.client_config(&plane.token("bench"))?, CONNECTIONS)?;
        Ok(Session {
            options,
            plane,
            link,
            rng: StdRng::seed_from_u64(options.seed),
            figures: Figures::default(),
            authority,
        })
    }

    /// Lets `bench` in, and makes its namespace.
    pub async fn prepare(&self) -> Result<()> {
        let subjects = json!([{"kind": "User", "name": "bench"}, {"kind": "ServiceAccount", "namespace": "bench", "name": "default"}]);
        let binding = json!({"metadata": {"name": "bench"}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": subjects});
        self.link
            .send(&Request::post(format!("{RBAC}/clusterrolebindings"), &binding).with_token(self.plane.token("admin")))
            .await?;
        self.add_namespace("bench").await
    }

    pub async fn add_namespace(&self, name: &str) -> Result<()> {
        let named = |path: String, name| Request::post(path, &json!({"metadata": {"name": name}}));
        self.link.send_until_it_passes(&named("/api/v1/namespaces".into(), name)).await?;
        self.link.send(&named(format!("/api/v1/namespaces/{name}/serviceaccounts"), "default")).await
    }

    pub fn config(&self, token: &str) -> Result<Config> {
        self.plane.client_config(token)
    }

    pub fn config_with_certificate(&self) -> Result<Config> {
        let own = self.authority.client("bench", &[])?;
        let identity = Some(Identity::from_pem(own.certificate.as_bytes(), own.key.as_bytes())?);
        Ok(Config { credentials: Credentials { identity, authorization: None }, ..self.config("none")? })
    }

    pub fn link_with(&self, config: &Config) -> Result<Link> {
        Link::new(self.plane.url(), config, CONNECTIONS)
    }

    pub fn processes(&self) -> Processes {
        Processes(self.plane.server_pids())
    }

    pub fn note(&mut self, name: &str, figure: Figure) {
        self.figures.0.push((name.to_owned(), figure));
    }

    pub fn note_memory(&mut self, name: &str) -> Result<()> {
        let megabytes = self.processes().resident_megabytes()?;
        self.note(name, Figure::Megabytes(megabytes));
        Ok(())
    }

    /// Runs `operation` exactly `count` times, `width` at once, so that both servers end in the same state.
    pub async fn once(&self, count: usize, width: usize, operation: impl AsyncFn(usize) -> Result<()>) -> Result<Cost> {
        self.rounds(count, width, 0.0, operation).await
    }

    /// Runs it in rounds of `count`, with numbers that go on rising, until the cost is clear.
    pub async fn repeat(
        &self,
        count: usize,
        width: usize,
        operation: impl AsyncFn(usize) -> Result<()>,
    ) -> Result<Cost> {
        self.rounds(count, width, ENOUGH_CPU_SECONDS, operation).await
    }

    async fn rounds(
        &self,
        count: usize,
        width: usize,
        enough: f64,
        operation: impl AsyncFn(usize) -> Result<()>,
    ) -> Result<Cost> {
        let (processes, mut times) = (self.processes(), Vec::new());
        let (before, began) = (processes.cpu_seconds()?, Instant::now());
        while times.is_empty()
            || (processes.cpu_seconds()? - before < enough && began.elapsed() < Duration::from_secs(20))
        {
            times.extend(concurrently(times.len()..times.len() + count, width, &operation).await?);
        }
        Ok(Cost::new(times, began.elapsed(), processes.cpu_seconds()? - before))
    }

    /// Measures one request, which must be one that can be repeated.
    pub async fn measure(&mut self, name: &str, count: usize, width: usize, request: &Request) -> Result<()> {
        let cost = self.repeat(count, width, async |_| self.link.send(request).await).await?;
        self.note(name, Figure::Cost(cost));
        Ok(())
    }
}
