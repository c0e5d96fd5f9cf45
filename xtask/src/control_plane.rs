//! Runs Pintle, or upstream's kube-apiserver with its etcd, on loopback with the same flags and throwaway keys.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use pintle_client::{Authorization, Client, Config, Credentials, Trust};
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(180);

/// Each has a kubeconfig `NAME.conf`, whose token is its name.
const USERS: [(&str, &str); 3] = [
    ("admin", "admin,1,system:masters"),
    ("manager", "system:kube-controller-manager,2"),
    ("scheduler", "system:kube-scheduler,3"),
];

#[derive(Clone, Copy)]
pub enum Server<'a> {
    Pintle(&'a Path),
    /// With `etcd` in the same folder.
    Upstream(&'a Path),
    /// Either, with flags that name its store and override the usual ones.
    With(&'a Path, &'a str),
}

/// What a control plane has beyond the usual.
#[derive(Default)]
pub struct Extras<'a> {
    pub flags: &'a str,
    /// Written to its folder before it starts.
    pub files: &'a [(&'a str, &'a str)],
    /// Each a token's name, and the rest of its line in the token file.
    pub users: &'a [(String, String)],
    /// Whether etcd syncs its writes, as Pintle always does.
    pub is_durable: bool,
}

/// Dropping it stops its processes, the last started first, and removes their files.
pub struct ControlPlane {
    processes: Vec<Process>,
    home: TempDir,
    url: String,
    /// Where upstream's etcd listens.
    etcd: Option<String>,
    /// Other users of the machine can reach loopback, so each token ends in this.
    secret: String,
    /// The server's program and flags, and its place among the processes.
    server: (PathBuf, String, usize),
    /// How long its last start took, up to its first answer that it is ready.
    pub start_time: Duration,
}

impl ControlPlane {
    /// Returns once the server is ready.
    pub fn start(server: Server) -> Result<Self> {
        Self::start_with(server, &Extras::default())
    }

    pub fn start_with(server: Server, extras: &Extras) -> Result<Self> {
        let [client_port, peer_port, port] = free_ports()?;
        let home = tempfile::tempdir()?;
        let secret =
            String::from_utf8(output(Command::new("openssl").args(["rand", "-hex", "16"]))?)?.trim().to_owned();
        let (url, start_time) = (format!("https://127.0.0.1:{port}"), Duration::ZERO);
        let mut plane = ControlPlane {
            processes: Vec::new(),
            home,
            url,
            etcd: None,
            secret,
            server: Default::default(),
            start_time,
        };
        plane.write_credentials(extras.users)?;
        extras.files.iter().try_for_each(|(name, text)| fs::write(plane.file(name), text))?;
        let (binary, storage) = match server {
            Server::Pintle(binary) => (binary, "--data-dir=data".to_owned()),
            Server::With(binary, flags) => (binary, flags.to_owned()),
            Server::Upstream(binary) => {
                let url = format!("http://127.0.0.1:{client_port}");
                let flags = format!(
                    "--data-dir=etcd --unsafe-no-fsync={} --quota-backend-bytes=8589934592
                     --listen-client-urls={url} --advertise-client-urls={url}
                     --listen-peer-urls=http://127.0.0.1:{peer_port}",
                    !extras.is_durable
                );
                plane.spawn("etcd", &binary.with_file_name("etcd"), &flags)?;
                (binary, format!("--etcd-servers={}", plane.etcd.insert(url)))
            }
        };
        // The endpoint reconciler refuses to advertise a loopback address.
        let defaults = format!(
            "--bind-address=127.0.0.1 --secure-port={port} --advertise-address=127.0.0.1
             --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/12 --authorization-mode=Node,RBAC
             --tls-cert-file=server.crt --tls-private-key-file=server.key --token-auth-file=tokens.csv
             --service-account-issuer=https://kubernetes.default.svc.cluster.local
             --service-account-key-file=server.key --service-account-signing-key-file=server.key {}",
            extras.flags
        );
        // Given twice, some flags would add up.
        let kept = defaults.split_whitespace().filter(|it| it.split('=').next().is_none_or(|it| !storage.contains(it)));
        let flags = format!("{} {storage}", kept.collect::<Vec<_>>().join(" "));
        plane.server = (binary.to_owned(), flags, plane.processes.len());
        plane.start_server()?;
        Ok(plane)
    }

    pub fn start_server(&mut self) -> Result<()> {
        let is_ready = self.readiness_probe()?;
        let ((binary, flags, place), began) = (self.server.clone(), Instant::now());
        self.spawn("server", &binary, &flags)?;
        self.processes[place..].rotate_right(1);
        // Pintle answers nothing until it is ready, so for it the first request that connects is the last.
        while TcpStream::connect(self.url.trim_start_matches("https://")).is_err() && began.elapsed() < PATIENCE {
            ensure!(self.processes[place].0.try_wait()?.is_none(), "the server ended: {}", self.log("server")?);
            sleep(Duration::from_millis(1));
        }
        let ready = wait_until("the server is ready", is_ready);
        self.start_time = began.elapsed();
        ready.with_context(|| self.log("server").unwrap_or_default())
    }

    /// It asks from this process, since starting curl can take as long as starting Pintle.
    fn readiness_probe(&self) -> Result<impl Fn() -> Result<bool> + use<>> {
        let (config, url) = (self.client_config(&self.token("admin"))?, format!("{}/readyz", self.url));
        let ask = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            Ok(runtime.block_on(Client::new(&config)?.get(&url, Duration::from_secs(60), 1 << 20)).is_ok())
        };
        // The caller may be inside a runtime, which cannot run another.
        Ok(move || thread::scope(|scope| scope.spawn(&ask).join()).unwrap_or(Ok(false)))
    }

    pub fn client_config(&self, token: &str) -> Result<Config> {
        let credentials = Credentials { identity: None, authorization: Some(Authorization::bearer(token)?) };
        Ok(Config { trust: Trust::of_bundle(&fs::read(self.file("server.crt"))?)?, credentials, ..Config::default() })
    }

    /// Kills the server, and starts it again on its data.
    pub fn restart_server(&mut self) -> Result<()> {
        self.stop_server()?;
        self.start_server()
    }

    pub fn stop_server(&mut self) -> Result<()> {
        self.processes[self.server.2].0.kill()?;
        Ok(self.processes.remove(self.server.2).0.wait().map(drop)?)
    }

    /// Asks the server to stop, and waits until it has.
    pub fn terminate_server(&mut self) -> Result<()> {
        self.end_server_with("TERM")
    }

    pub fn end_server_with(&mut self, signal_name: &str) -> Result<()> {
        signal(self.processes[self.server.2].0.id(), signal_name)?;
        Ok(self.processes.remove(self.server.2).0.wait().map(drop)?)
    }

    /// Those of the server and, for upstream, of its etcd.
    pub fn server_pids(&self) -> Vec<u32> {
        self.processes[..=self.server.2].iter().map(|process| process.0.id()).collect()
    }

    /// The command that backs up the store into the file that is added to it.
    pub fn backup_command(&self) -> Command {
        let program = &self.server.0;
        let mut command =
            Command::new(self.etcd.as_ref().map_or(program.clone(), |_| program.with_file_name("etcdctl")));
        match &self.etcd {
            Some(url) => command.args(["--endpoints", url, "snapshot", "save"]),
            None => command.args(["backup", "--data-dir"]).arg(self.file("data")),
        };
        command
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self, name: &str) -> String {
        format!("{name}{}", self.secret)
    }

    /// Starts a program in the control plane's folder, with its output in a log of this name.
    pub fn spawn(&mut self, name: &str, program: &Path, flags: &str) -> Result<()> {
        let log = File::create(self.file(&format!("{name}.log")))?;
        let mut command = Command::new(program.canonicalize().with_context(|| format!("cannot find {program:?}"))?);
        command.args(flags.split_whitespace()).current_dir(&self.home).env_clear().stdout(log.try_clone()?).stderr(log);
        self.processes.push(Process(command.spawn().with_context(|| format!("cannot start {program:?}"))?));
        Ok(())
    }

    /// Runs a client such as kubectl as the administrator, and gives what it prints.
    pub fn run(&self, program: &Path, arguments: &str) -> Result<String> {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.home);
        command.env_clear().env("HOME", self.home.path()).env("KUBECONFIG", "admin.conf").env("PATH", "/usr/bin:/bin");
        Ok(String::from_utf8(output(&mut command)?)?)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn log(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.file(&format!("{name}.log")))?)
    }

    pub fn get(&self, path: &str) -> Result<Vec<u8>> {
        output(&mut self.curl(path))
    }

    pub fn get_json(&self, path: &str) -> Result<Value> {
        serde_json::from_slice(&self.get(path)?).with_context(|| format!("{path} is not JSON"))
    }

    /// A PATCH is a merge patch.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<()> {
        let content_type =
            format!("Content-Type: application/{}json", if method == "PATCH" { "merge-patch+" } else { "" });
        output(self.curl(path).args(["-X", method, "-H", &content_type, "-d", &body.to_string()])).map(drop)
    }

    pub fn curl(&self, path: &str) -> Command {
        let mut command = self.anonymous_curl(path);
        command.args(["-H", "@admin.header"]);
        command
    }

    pub fn anonymous_curl(&self, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args("-q -fsS --noproxy * --max-time 60 --cacert server.crt".split(' '));
        command.arg(format!("{}{path}", self.url)).current_dir(&self.home);
        command
    }

    /// The certificate signs itself, and so is its own authority.
    fn write_credentials(&self, more_users: &[(String, String)]) -> Result<()> {
        let flags = "req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=server -addext subjectAltName=IP:127.0.0.1";
        output(Command::new("openssl").args(flags.split(' ')).current_dir(&self.home))?;
        let secret = &self.secret;
        let users = USERS.into_iter().chain(more_users.iter().map(|(name, user)| (name.as_str(), user.as_str())));
        fs::write(
            self.file("tokens.csv"),
            users.map(|(name, user)| format!("{name}{secret},{user}\n")).collect::<String>(),
        )?;
        fs::write(self.file("admin.header"), format!("Authorization: Bearer admin{secret}"))?;
        for (name, _) in USERS {
            let config = json!({
                "apiVersion": "v1", "kind": "Config", "current-context": name,
                "clusters": [{"name": name, "cluster": {"server": self.url, "certificate-authority": "server.crt"}}],
                "users": [{"name": name, "user": {"token": format!("{name}{secret}")}}],
                "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            });
            fs::write(self.file(&format!("{name}.conf")), config.to_string())?;
        }
        Ok(())
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        while self.processes.pop().is_some() {}
    }
}

/// A child that is killed when this is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Either call fails only if the process is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while !holds()? {
        if Instant::now() > deadline {
            bail!("gave up waiting until {what}");
        }
        sleep(Duration::from_millis(200));
    }
    Ok(())
}

pub fn signal(pid: u32, name: &str) -> Result<()> {
    output(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")])).map(drop)
}

/// Holds each port until all are chosen, so that they differ.
pub fn free_ports() -> Result<[u16; 3]> {
    let [first, second, third] = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0"));
    let port = |listener: &std::io::Result<TcpListener>| Some(listener.as_ref().ok()?.local_addr().ok()?.port());
    let port = |listener| port(listener).context("cannot find a free port");
    Ok([port(&first)?, port(&second)?, port(&third)?])
}

/// What a command that must succeed prints. A failure holds all that it printed.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let printed = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success(), "{:?} {:?}: {printed}", command.get_program(), command.get_args());
    Ok(output.stdout)
}
